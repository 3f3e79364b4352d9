"""Finding a forgotten value in a text: as whole words, whatever their case, form, escapes and line breaks."""

import html
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple, get_args
from urllib.parse import unquote

from memlib.format.answers import Ruling
from memlib.format.mark import PASS_ID
from memlib.format.patterns import pattern
from memlib.format.record import BY_A_DROP, BY_AN_ANSWER, SECTIONS
from memlib.format.references import REFERENCE
from memlib.format.tombstone import SealedValue, Tombstone

GAP = "(forgotten)"
"""What stands in the place of a value."""
SHORT = 6
"""A value of fewer letters and digits than this could be spelt by chance, so its spacing counts."""

_STOP, _FILLER = "\0", "\1"
_DAY = r"\d{4}\\?-\d\d\\?-\d\d"
# The library's own words and figures. No value is found in them, or across them.
_STRUCTURE = pattern(
    rf"""(?=[<\[(.mps0-9SM ])(?:
      <!--\ (?:/?mem\ \w{{12}}(?:\ \|\ \S+\ \|)?|(?:as\ of|memlib|tombstone)\ [^<>\n]*)
    | \[(?i:stated|corrected|inferred)\\?\] | \((?:forgotten|subject|turn\ \d+)\)
    | \bmem\\?-{_DAY}T\d+Z(?:-[0-9a-f]{{12}}\b)? | \bpass[ -]{PASS_ID} | {_DAY}T[\d:.]+Z(?:-\w{{12}}-\w{{6}}\b)?
    | \b0[012]-(?:index|long-term|short-term) | \.md\b
    | \b(?:Session:|Subject:|Mode:\ (?:dis)?connected|said:)
    | \ (?:below\ is\ superseded\ by|below\ has\ a\ newer\ value,\ in|is\ another\ name\ for)(?=\ )
    ) | ^(?:
      (?:\\?\#){{1,6}}\ +(?:{_DAY}(?=\ ·)|Addendum|Episode|(?:\\?-\\?>|→)\ *[\w\\-]+|Carried\ up\ from\ state\ notes
        |(?:{"|".join(map(re.escape, SECTIONS))})$|(?=\S))
    | >\ \*\*Corrected\ {_DAY} | -\ {_DAY}:(?=.*(?:\ was\ “|\ is\ superseded\ by\ (?:“|the\ \w+\ that\ ended\ it)))
    | [>*_ ]*(?i:last\ absorbed)[*_]*:.* | \|[^|\n]*\|[^|\n]*\|\ pass\ {PASS_ID}\ \(.* | \|\ \d\d\ \|
    | memlib:\ \d+$ | (?:filed|writer|source|directory|title|subject):(?=\ )
    | [ \t>]*(?:[-*+]|\d{{1,2}}[.)])(?=\ )
    )""",
    re.VERBOSE | re.MULTILINE,
)
# The words of library format 2. `spelling` is sealed and so still counts them, but no occurrence is cut out of them.
_LATER_STRUCTURE = pattern(
    rf"""(?i:[(（](?:also|now|no[\ _-]longer)\\?[)）])(?=[*_]*[:：])
    | (?i:\(always\\?\))(?=[*_.!"”\ ]*(?:$|<!--|\(|below\ ))
    | (?<=[-*+]\ )earlier\ \\?\((?:{_DAY}|undated)\\?\): | (?<=[-*+]\ )Reported\ as\ resolved:
    | \[answer\\?\]\ (?:{"|".join(map(re.escape, get_args(Ruling)))}): | (?<=”\ )and(?=\ “)
    | \(ref\ {REFERENCE}\)(?:,\ as\ of\ [\d:.TZ-]+)?(?:,\ because\ of(?=\ “))?
    | <!--\ (?:lapsed|ended)\ in(?=\ ) | \*\*Later\ value\ {_DAY}
    | below\ has\ a\ later\ value,\ in | which\ does\ not\ withdraw\ this\ one
    | below\ no\ longer\ has\ the\ value | and\ has\ ended(?=\ \()
    | (?<=superseded\ by\ )(?:{re.escape(BY_AN_ANSWER)}|{re.escape(BY_A_DROP)})""",
    re.VERBOSE | re.MULTILINE,
)
_ESCAPE = pattern(r'\\\\|(?:\\u[0-9a-fA-F]{4})+|\\[nrt](?=[^"\n]{0,2000}")|&#?\w{2,8};|(?:%[0-9A-Fa-f]{2})+')
_UNSPACED = "\u0e00-\u0eff\u1100-\u11ff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9d"
_MARKS = f"{_FILLER}\u00ad\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u200b-\u200d\u3099\u309a"
_SIGN = rf"{_STOP}+|[A-Za-z][+#]+(?!\w)|[{_UNSPACED}][{_MARKS}]*"
_WORD = pattern(rf"{_SIGN}|[^\W_{_UNSPACED}]++(?:[{_MARKS}]+[^\W_{_UNSPACED}]*)*")
_LETTERS_OR_DIGITS = pattern(rf"{_SIGN}|\d++[{_MARKS}]*|[^\W\d_{_UNSPACED}]++(?:[{_MARKS}]+[^\W\d_{_UNSPACED}]*)*")
_INVISIBLE = dict.fromkeys(map(ord, f"{_FILLER}\u00ad\u200b\u200c\u200d\u0307"))
_FILE_NUMBER = pattern(r"(?<![\w-])\d\d-(?=[\w-]{1,200}\.md\b)")
_CUT = pattern(r" ?\[?…")
_IN_A_FIGURE = pattern(r"\d\\?[-.,:/]\d")
_IN_A_WORD = pattern(r"[^\W_]\\?[-_'’][^\W_]")


class Occurrence(NamedTuple):
    """The stretch of a text that spells a forgotten value, and whether that value is an everyday word."""

    start: int
    end: int
    is_everyday: bool


def spelling(text: str) -> list[str]:
    """Return a value's words in the form in which they are compared. Tombstones seal this, so it must not change."""
    words = [_folded(word) for word in _WORD.findall(_bare(text))]
    kept = [at for at, word in enumerate(words) if word != _STOP]
    return words[kept[0] : kept[-1] + 1] if kept else []


def sealed(tombstone: Tombstone, words: Sequence[str], is_everyday: bool = False) -> SealedValue:
    """Seal a value's words for a tombstone, which can then recognise the value without holding it."""
    return SealedValue(sum(map(len, words)), tombstone.seal(_joined(words)), is_everyday)


def _joined(words: Sequence[str]) -> str:
    whole = "".join(words)
    return " ".join(words) if len(whole) < SHORT and whole.isascii() else whole


def occurrences(text: str, tombstone: Tombstone) -> list[Occurrence]:
    """Find a tombstone's values in a text with LF line ends, in the text's order. They may overlap."""
    bare, found = _bare(text), list[Occurrence]()
    if long := [value for value in tombstone.values if value.length >= SHORT]:
        # Nothing this long is there by chance, so it also counts where letters and digits meet, as in `pin482913`.
        found += _spelt(_words(bare, _LETTERS_OR_DIGITS), long, tombstone)
    if short := [value for value in tombstone.values if value.length < SHORT]:
        found += (each for each in _spelt(_words(bare, _WORD), short, tombstone) if not _is_part(bare, each))
    if tombstone.spelled and "…" in text:
        found += _cut_short(bare, tombstone.spelled)
    trimmed = (_outside_structure(text, _past_file_number(text, each)) for each in found)
    return sorted(each for each in trimmed if each.start < each.end)


def _outside_structure(text: str, found: Occurrence) -> Occurrence:
    """Leave out of an occurrence whichever of its ends is among memlib's own words, such as a marker."""
    start, end, _ = found
    line_end = text.find("\n", end)
    for own in _LATER_STRUCTURE.finditer(text, text.rfind("\n", 0, start) + 1, len(text) if line_end < 0 else line_end):
        if own.start() <= start < own.end():
            start = next((at for at in range(own.end(), end) if text[at].isalnum()), end)
        if own.start() < end <= own.end():
            end = start + len(text[start : own.start()].rstrip(" \\“”"))
    return found._replace(start=start, end=end)


def _past_file_number(text: str, found: Occurrence) -> Occurrence:
    """Leave a core file's number out of an occurrence: the file is known by it, even where a value opens with it."""
    number = _FILE_NUMBER.match(text, found.start)
    return found._replace(start=number.end()) if number else found


class _Words(NamedTuple):
    """The words of a text, as they stand and as they are compared."""

    matches: Sequence[re.Match[str]]
    folded: Sequence[str]
    at_offset: Mapping[int, int]
    """Which word starts after so many letters and digits."""

    def occurrence(self, first: int, end: int, is_everyday: bool = False) -> Occurrence:
        return Occurrence(self.matches[first].start(), self.matches[end - 1].end(), is_everyday)


@lru_cache(maxsize=2)  # A text meets each tombstone in turn.
def _words(text: str, word: re.Pattern[str]) -> _Words:
    matches = list(word.finditer(text))
    folded = [_folded(match[0]) for match in matches]
    return _Words(matches, folded, {offset: at for at, offset in enumerate(accumulate(map(len, folded), initial=0))})


def _spelt(words: _Words, values: Sequence[SealedValue], tombstone: Tombstone) -> Iterator[Occurrence]:
    """Yield the runs of words that spell one of the values. Only a run that has a value's length is sealed."""
    wanted = {value.digest: value for value in values}
    for length in {value.length for value in values}:
        for offset, first in words.at_offset.items():
            end = words.at_offset.get(offset + length)
            if end and (value := wanted.get(tombstone.seal(_joined(words.folded[first:end])))):
                yield words.occurrence(first, end, value.is_everyday)


def _is_part(text: str, found: Occurrence) -> bool:
    """Whether an occurrence is a piece of a date, a decimal or an ID, as `4` is of `4.5`."""
    start, end, _ = found
    is_tiny = end - start < 3
    edges = text[max(start - 3, 0) : start + 1], text[end - 1 : end + 3]
    return any(_IN_A_FIGURE.search(edge) or (is_tiny and _IN_A_WORD.search(edge)) for edge in edges)


def _cut_short(text: str, values: Sequence[str]) -> Iterator[Occurrence]:
    """Yield each start of a value that stands at the end of an excerpt."""
    words = _words(text, _WORD)
    for end in (at for at, match in enumerate(words.matches, 1) if _CUT.search(text, match.end(), match.end() + 4)):
        for first in range(max(end - 40, 0), end):
            start = "".join(words.folded[first:end])
            if len(start) > 2 and any(value.startswith(start) for value in values):
                yield words.occurrence(first, end)


@lru_cache(maxsize=1)
def _bare(text: str) -> str:
    """Return the text without structure and escapes, each character in its place."""
    text = _STRUCTURE.sub(lambda found: _STOP * len(found[0]), text.replace(_STOP, " "))
    return _ESCAPE.sub(_unescaped, text)


def _unescaped(found: re.Match[str]) -> str:
    escape = found[0]
    if escape[0] == "\\":
        meant = bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "replace") if escape[1] == "u" else " "
    else:
        meant = html.unescape(escape) if escape[0] == "&" else unquote(escape)
    return meant.replace(_STOP, " ").ljust(len(escape), _FILLER)


@lru_cache(maxsize=16384)
def _folded(word: str) -> str:
    if word[0] == _STOP:
        return _STOP
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold()).translate(_INVISIBLE)
