"""The terms that search indexes and looks for.

Text and queries become plain words in the same way before SQLite sees them, so that any text is a valid query.
"""

import re
import unicodedata

from memlib.english.words import IRREGULAR_FORMS, word_set
from memlib.format.keys import stem
from memlib.format.patterns import pattern

MAX_TERMS = 48

_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i", "’": "'"})
_ACCENTS = pattern("[\u0300-\u036f]")
_LANGUAGES = pattern(r"\b([cf])(\+\+|#)")
_ASCII_WORD = pattern("[a-z0-9]+")
UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""The ranges of Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: scripts in which a space does not end every word."""
_RARE_HAN = "\U00020000-\U0003ffff"
_UNSPACED = pattern(f"([{UNSPACED_SCRIPTS}{_RARE_HAN}]+)")
STOP_WORDS = word_set(
    """a about after all also am an and any are as at be been before being both but by can could d did didn do does
    doesn doing don done during each for from had has have having he her here hers him his how i if in into is isn it
    its just kind kinds ll m many me might more most much must my no nor not of on or other our out over re s she should
    so some such t than that the their them then there these they this those to too type types up us ve very was wasn
    we were what when where which while who whom whose why will with would you your"""
)


class _Spacing(dict[int, int]):
    """A table for `str.translate` that turns all but letters, digits and marks into spaces."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LNM" and not 0xFE00 <= code <= 0xFE0F else 32
        return self[code]


_SPACING = _Spacing()


def words_of(text: str) -> list[str]:
    """Return a text's words without case and accents. A run of an unspaced script is one word."""
    if not text.isascii():
        bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
        text = unicodedata.normalize("NFC", bare).translate(_LETTERS)
    text = text.lower()
    if "+" in text or "#" in text:
        text = _LANGUAGES.sub(lambda name: name[1] + ("sharp" if name[2] == "#" else "plusplus"), text)
    return _ASCII_WORD.findall(text) if text.isascii() else _UNSPACED.sub(r" \1 ", text.translate(_SPACING)).split()


def indexed(text: str) -> list[str]:
    """Return the terms that a text can be found by."""
    words = words_of(text)
    if not text.isascii() and _UNSPACED.search(" ".join(words)):
        words = [part for word in words for part in ([*_pairs(word), *word] if _is_run(word) else [word])]
    return list(map(IRREGULAR_FORMS.get, words, words))


def sought(query: str) -> list[str]:
    """Return the terms that a query looks for. Its common words count only where it has no others."""
    words = words_of(query)
    telling = [word for word in words if word not in STOP_WORDS] or words
    parts = (part for word in telling for part in (_pairs(word) if _is_run(word) else [word]))
    return list(dict.fromkeys(IRREGULAR_FORMS.get(part, part) for part in parts))[:MAX_TERMS]


def stems_of(text: str) -> set[str]:
    """Return the stems of a text's terms."""
    return set(map(stem, indexed(text)))


def is_unspaced(word: str) -> bool:
    """Whether a word is in a script that is found by its pairs of characters."""
    return not word.isascii() and bool(_UNSPACED.fullmatch(word))


def _is_run(word: str) -> bool:
    return len(word) > 1 and is_unspaced(word)


def _pairs(run: str) -> list[str]:
    return re.findall("(?=(..))", run)
