"""Whether the user's words bear a candidate out: finding its quote in a turn, and its value in the quote."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from memlib.english.words import SENTENCE, read, word_set
from memlib.format.keys import stem
from memlib.format.markdown import one_line
from memlib.format.patterns import pattern

MAX_QUOTE = 200

_CLAUSE_BREAK = pattern(
    r"(?i)[,;:](?!\d)|[—()，；]| [-–] | (?:but|so|because|although|though)\b"
    r"| (?:and|since|as|(?:remember|know|mention|forget|given)(?: that)?) (?=(?:i|my|we|our)\b)"
)
# In these scripts a word's edges are not marked, so any stretch can be one.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W_{_UNSPACED}]"
_PIECE = pattern(rf"[{_UNSPACED}]|(?:{_LETTER}|[\u0300-\u036f\u0900-\u0dff])+[+#]*")
_GROUPED_DIGITS = pattern(r"\d+(?:[ ,-]\d+)+")
_DOTTED_NUMBER = pattern(r"\d+(?:\.\d+)+")
_CYRILLIC_ENDING = pattern("(?<=[а-я]{4})[аеиоуыья]+$")
_NEGATION = pattern(
    r"(?i)\b(?:no|not|non|never|none|without|cannot|nor|avoid\w*|stop\w*|free|dislikes?|hates?)\b|n['’]t\b"
)
_NUMBERS = {
    stem(word): str(number)
    for number, word in enumerate("zero one two three four five six seven eight nine ten eleven twelve".split())  # noqa: SIM905
}
_FRAMING = frozenset(map(stem, word_set("user prefer use yes true false none called named dislike")))
YES_OR_NO = word_set("yes no true false none never")


class Evidence(NamedTuple):
    quote: str
    """As the user wrote it."""
    sentence: str
    """The whole sentence that the value is in, which a quote may have cropped."""
    clause: str
    """The part of that sentence which has most of the value."""
    lead: str
    """What that clause says before the value."""


def passage(quote: str, words: str) -> tuple[int, int] | None:
    """Where the quote stands, word for word. Case, spacing and punctuation may differ."""
    wanted = [piece.casefold() for piece in _PIECE.findall(unicodedata.normalize("NFC", quote))]
    if not wanted:
        return None
    pieces = list(_PIECE.finditer(words))
    said = [piece[0].casefold() for piece in pieces]
    for at, first in enumerate(said):
        if first == wanted[0] and said[at : at + len(wanted)] == wanted:
            return pieces[at].start(), pieces[at + len(wanted) - 1].end()
    return None


def evidence(key: str, value: str, words: str, span: tuple[int, int]) -> Evidence | None:
    """The passage, or a short part of it, if that bears the value out."""
    start, end = span
    quote = next((each for each in _short(words[start:end]) if _bears_out(each, key, value)), None)
    if quote is None:
        return None
    around = [each[0] for each in SENTENCE.finditer(words) if each.start() < end and each.end() > start]
    sentence = one_line(next((each for each in around if _bears_out(each, key, value)), "".join(around)))
    wanted = _claimed(key, value) or stems(f"{key} {value}")
    clauses = [each.strip() for each in _CLAUSE_BREAK.split(sentence)]
    clause = max(clauses, key=lambda each: (len(wanted & stems(each)), each in quote or quote in each))
    first = next((piece.start() for piece in _PIECE.finditer(clause) if _stem(piece[0]) in wanted), 0)
    return Evidence(quote, sentence, clause, clause[:first])


def is_negative(text: str) -> bool:
    return bool(_NEGATION.search(text))


def stems(text: str) -> set[str]:
    return set(map(_stem, _PIECE.findall(text)))


def _stem(word: str) -> str:
    bare = _CYRILLIC_ENDING.sub("", stem(word))
    return _NUMBERS.get(bare, bare)


def _short(passage: str) -> Iterator[str]:
    """The passage, or else each sentence and each stretch of it that is short enough to be a quote."""
    if len(whole := one_line(passage)) <= MAX_QUOTE:
        yield whole
        return
    for sentence in map(one_line, SENTENCE.findall(passage)):
        starts = [0] if len(sentence) <= MAX_QUOTE else [piece.start() for piece in _PIECE.finditer(sentence)]
        for start in starts:
            stretch = sentence[start : start + MAX_QUOTE + 1]
            if len(stretch) > MAX_QUOTE:
                stretch = stretch.rpartition(" ")[0] or stretch[:-1]
            yield stretch


def _bears_out(quote: str, key: str, value: str) -> bool:
    """Each telling word of the value is in the quote. For a bare yes or no, it is those of the key."""
    denies = is_negative(value) or value.casefold() == "false"
    if denies and not is_negative(quote):
        return False
    if any(number not in quote for number in _DOTTED_NUMBER.findall(value)):
        return False
    said = stems(quote) | {re.sub(r"\D", "", number) for number in _GROUPED_DIGITS.findall(quote)}
    if claimed := _claimed(key, value):
        return claimed <= said
    if value.casefold() in YES_OR_NO:
        named = _telling(key.replace("_", " "))
        return bool(named) and named <= said and denies == is_negative(quote)
    return passage(value, quote) is not None


def _claimed(key: str, value: str) -> set[str]:
    """What the value adds to its key: `sesame allergy` under `allergy` claims only the sesame."""
    telling = _telling(value)
    return (telling - _telling(key.replace("_", " "))) or telling


def _telling(text: str) -> set[str]:
    words = (word.text for word in read(text) if word.kind in ("noun", "verb", "number") or word.capital)
    return stems(" ".join(word.removesuffix("'s") for word in words)) - _FRAMING
