"""Telling which words are a speaker's own statement, and whether a key and value drawn from them can be a fact."""

import re
import unicodedata

from memlib.english.evidence import MOMENTS
from memlib.format.patterns import pattern

_PASTED = pattern(
    r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^[ \t]*>[^\n]*"
    r"|(?i:\b(?:translate|proofread|(?:rephrase|summari[sz]e) (?:this|the following))\b[^\n:.]{0,40}:\s.*"
    r"|(?<!\bI )\b(?:said|says|wrote|writes|replied|texted):\s+[^\n]*)"
)
_QUOTATION = pattern(
    r"""(?<!\w)["“„][^"“”\n]{1,400}["”“]|«[^»\n]{1,400}»|`[^`\n]{1,400}`|(?<!\w)['‘](?=\w)[^\n]{1,400}?['’](?!\w)"""
)
_FIRST_PERSON = pattern(r"\b(?:I|[Mm]y|[Ii]ch|[Mm]eine?|[Ii]k|[Jj]e|[Ss]oy)\b")
_GAP = "\n…\n"

_SECRET_KEY = pattern(
    r"(?:^|_)(?:pass(?:word|wd|phrase|code)s?|pwd|pin_(?:code|number)|secret|credentials?"
    r"|(?:api|access|secret|private|ssh)_?key|(?:seed|recovery)_phrase)$"
)
# These have everyday meanings too, as in `auth_token: JWT`.
_PERHAPS_SECRET_KEY = pattern(r"(?:^|_)(?:pin|token)$")
_CODE = pattern(r"\d{4}|\S{16}|(?=\S*\d)\S{6}")
_EVENT_KEY = pattern(
    r"(?:^|_)(?:timers?|reminders?|weather|asked|mood|todays?|tonight|tomorrow|now|thanks|greeting)(?:_|$)"
    r"|(?:^|_)(?:last|current|latest)_(?!name$)"
)
_MOMENTARY_VALUE = pattern(rf"(?i)\b(?:{MOMENTS}|currently|minutes|o['’]clock)\b")


def quotable(words: str) -> str:
    """Return the words without code blocks, quotations and texts to work on, in which "I" is somebody else."""
    unpasted = _PASTED.sub(_GAP, unicodedata.normalize("NFC", words))
    return _QUOTATION.sub(_without_speech, unpasted)


def _without_speech(quotation: re.Match[str]) -> str:
    """Return a gap for a quotation in the first person. Any other, or a title, is returned as it is."""
    text = quotation[0]
    is_title = text.istitle() and len(text.split()) > 1
    return _GAP if _FIRST_PERSON.search(text) and not is_title else text


def names_a_secret(key: str, value: str) -> bool:
    """Return whether a snake_case key says that its value is a password, a key or a code."""
    return bool(_SECRET_KEY.search(key) or (_PERHAPS_SECRET_KEY.search(key) and _CODE.search(value)))


def names_an_event(key: str) -> bool:
    """Return whether a snake_case key names something passing, such as `weather` or `last_order`."""
    return bool(_EVENT_KEY.search(key))


def is_momentary_value(value: str) -> bool:
    """Return whether a value holds only at one moment, as "in ten minutes" does."""
    return bool(_MOMENTARY_VALUE.search(value))
