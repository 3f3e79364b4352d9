"""The keywords by which two lines are seen to be about one thing, in any language."""

from collections.abc import Set
from functools import lru_cache
from itertools import chain

from memlib.english.dates import MONTH_NUMBERS
from memlib.english.terms import STOP_WORDS, sought
from memlib.english.words import IRREGULAR_FORMS
from memlib.format.keys import stem
from memlib.format.patterns import pattern

PREFIX = 6
"""How many letters of a word count. The rest is mostly inflection, or its ending in another language."""
LONGEST = 600
"""Keywords are looked for this far into a line."""

_PUNCTUATION = "\"'“”„«»‘’()[]<>*_`\\.,:;!?#-–—"
_EMPTY_WORDS = STOP_WORDS | {*MONTH_NUMBERS, "stated", "corrected", "inferred", "always", "now", "todo", "open"}
_NUMBER = pattern(r"\d+(?:[.,:/-]\d+)*")
_COMMON_NUMBER = pattern(r"\d\d?|\d\d?:\d\d|20\d\d(?:-\d\d-\d\d)?")
_BY_LENGTH = (0, 0.1, 0.2, 0.6, 0.9, 1)
_FIRST_SYLLABIC = "\u0e00"
"""From Thai on, a keyword is a pair of characters, and so its length says nothing."""
_QUANTITY = pattern(r"([$€£¥₹] ?)?(?<![\w.,/-])(\d+(?:[.,]\d+)*) ?([^\W\d_]+|[%°$€£¥₹])?")


@lru_cache(maxsize=32768)
def keywords(text: str) -> frozenset[str]:
    """Return the beginnings of a text's telling words, and its numbers."""
    return frozenset(chain.from_iterable(map(_keywords_in, text[:LONGEST].lower().split())))


@lru_cache(maxsize=65536)
def _keywords_in(written: str) -> tuple[str, ...]:
    """Return the keywords in what stands between two spaces."""
    bare = written.strip(_PUNCTUATION)
    if bare.isascii() and bare.isalpha():
        return () if bare in _EMPTY_WORDS else (keyword(bare),)
    numbers = (number.replace(",", ".") for number in _NUMBER.findall(bare))
    words = (word for word in sought(_NUMBER.sub(" ", bare)) if word not in _EMPTY_WORDS)
    return (*numbers, *map(keyword, words))


def keyword(word: str) -> str:
    """Return the part of a lower-case word that its inflected forms share."""
    if len(word) > PREFIX + 3:
        return word[:PREFIX]
    # Stemming is slow, and few words need it.
    start = stem(word) if word.endswith(("s", "ing", "ed", "e", "y")) or word in IRREGULAR_FORMS else word
    return (start[:4] + start[4:].rstrip("aeiouy"))[:PREFIX]


def specificity(word: str) -> float:
    """Return from 0 to 1 how likely a keyword is to name a thing.

    In every language the short words are the common ones, and so are days, times and small numbers.
    """
    if word[0].isdigit():
        return 0.3 if _COMMON_NUMBER.fullmatch(word) else 1
    return _BY_LENGTH[min(len(word), 5)] if word < _FIRST_SYLLABIC else 0.6


def has_other_amount(text: str, known: Set[tuple[str, str]]) -> bool:
    """Whether a text has another number in the unit of one of these quantities."""
    units = {unit for _, unit in known}
    return bool(units) and any(unit in units for _, unit in quantities(text) - known)


@lru_cache(maxsize=4096)
def quantities(text: str) -> frozenset[tuple[str, str]]:
    """Return a text's numbers, each with its unit: the currency sign before it, else the word or sign after it."""
    found = _QUANTITY.findall(text[:LONGEST].lower())
    each = ((number.replace(",", "."), sign.strip() or unit) for sign, number, unit in found)
    return frozenset((number, unit) for number, unit in each if unit and unit not in _EMPTY_WORDS)
