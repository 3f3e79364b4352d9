"""The other forms in which a word may be written: inflected, inside a compound, or spelt another way.

Forms are told by their letters alone, so this works for any language. It errs at times, and so a form counts for less
than the word itself.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from memlib.english import vocabulary
from memlib.english.terms import indexed, is_unspaced
from memlib.format.patterns import pattern

ENDING = 3
"""The most letters in an inflection's ending, or in a particle that is joined to a word's front."""
PART = 4
"""The fewest letters in a beginning such as `kube`, or in a part of a compound."""
MOST_FORMS = 40

_IDENTIFIER = pattern(r"(?<![A-Za-z\d])[A-Za-z\d]*?(?:[a-z\d][A-Z]|[A-Z]{2}[a-z]{2})[A-Za-z\d]*")
_HUMP = pattern(r"[A-Z](?:(?<=[a-z\d].)|(?<=[A-Z].)(?=[a-z]{2}))")
_GROUPED_NUMBER = pattern(r"(?<![\d.,])\d{1,3}(?:[,.'’\u00a0\u202f]\d{3})+(?!\d)")
_UMLAUT = pattern("(?<=[aou])e")


def identifiers(text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each identifier such as `refreshAccessToken`, in lower case, with its parts."""
    for name in _IDENTIFIER.findall(text) if _HUMP.search(text) else ():
        yield name.lower(), indexed(_HUMP.sub(r" \g<0>", name))


def with_plain_numbers(text: str) -> str:
    """Return a text in which `4,200` is written `4200`."""
    return (
        _GROUPED_NUMBER.sub(lambda number: re.sub(r"\D", "", number[0]), text) if any(map(str.isdigit, text)) else text
    )


def spellings(word: str) -> list[str]:
    """Return the phrases that write the very same word: `4 200` for `4200`, and `muller` for `mueller`."""
    if word.isascii() and word.isdigit():
        return [f"{int(word):,}".replace(",", " ")] if 3 < len(word) < 20 and word[0] != "0" else []
    if len(word) <= PART or not word.isascii() or _is_known_english(word):
        return []
    with_e = (f"{word[: vowel.end()]}e{word[vowel.end() :]}" for vowel in re.finditer("[aou](?=[^e])", word))
    return [each for each in (_UMLAUT.sub("", word), *with_e) if each != word]


def has_forms(word: str) -> bool:
    """Whether a word is of the kind that can be told in another form."""
    return 3 <= len(word) <= 60 and not word[0].isdigit() and not is_unspaced(word)


def other_forms(word: str, known: str) -> list[str]:
    """Return a word's likely forms. `known` has a library's words, each between spaces."""
    if not has_forms(word):
        return []
    shared = _shared_letters(word)
    root = word[: max(shared, len(word) - ENDING)]
    found = {each for each in _words_with(root, known) if each != word and _is_form(each, word, shared)}
    return [*sorted(found, key=lambda each: (len(each), each))[:MOST_FORMS], *_parts(word)]


def _shared_letters(word: str) -> int:
    """Return how many first letters two inflections must share.

    English words need most, since the index has their endings cut already. Other scripts have shorter words.
    """
    if _is_known_english(word):
        return 5
    return PART if word.isascii() or len(word) > 5 else 3


def _is_form(other: str, word: str, shared: int) -> bool:
    common = sum(takewhile(bool, map(str.__eq__, word, other)))
    if common >= shared and max(len(word), len(other)) - common <= ENDING:
        return True
    before, found, after = other.partition(word)
    if not found:
        # An inflected part of a compound: `versicherungen` for `krankenversicherung`.
        return len(word) > 2 * PART + 1 and other.find(word[:-ENDING]) >= ENDING
    if _joins_particles(word):
        return len(word) >= PART or len(before + after) <= ENDING
    if not before:
        return len(word) >= PART
    if len(before) < ENDING or len(word) < PART:
        return False
    return len(word) > PART or not (after or _is_known_english(other))


def _parts(word: str) -> list[str]:
    """Return the ends of a word that may be words themselves: a compound's last part, or all after a particle."""
    if _joins_particles(word):
        return [word[start:] for start in range(1, ENDING + 1) if len(word) - start >= 3]
    return [] if _is_known_english(word) else [word[start:] for start in range(PART, len(word) - PART - 1)]


def _joins_particles(word: str) -> bool:
    """Whether a word is in Hebrew or Arabic script, which write `in`, `and` and `the` as letters at its front."""
    return "\u0590" <= word[0] <= "\u06ff"


def _is_known_english(word: str) -> bool:
    """Whether a word, or one that it is an inflection of, is on the lists of English words."""
    lists = vocabulary.COMMON, vocabulary.EVERYDAY, vocabulary.PROGRAMMING, vocabulary.EMPTY
    return any(base in words for base in vocabulary.bases(word) for words in lists)


def _words_with(letters: str, known: str) -> Iterator[str]:
    end = 0
    while (at := known.find(letters, end)) >= 0:
        end = known.index(" ", at)
        yield known[known.rindex(" ", 0, at) + 1 : end]
