"""The parts of one item's text: its bullet, its provenance tag, its label, and its claim to supersede another.

A claim names the earlier line in words such as `supersedes: mem-….md "some of its words"`.
"""

import re
from datetime import datetime
from functools import lru_cache
from typing import Literal, NamedTuple

from memlib.format.markdown import BULLET_MARK, TAG_NAMES, unescape
from memlib.format.names import Stamp, stamp_of
from memlib.format.patterns import pattern
from memlib.format.times import day_in

Origin = Literal["corrected", "stated", "inferred"]
"""Where a line came from, as its provenance tag says."""
RANK: dict[Origin, int] = {"inferred": 0, "stated": 1, "corrected": 2}

_BULLET = pattern(rf"[ \t>]*(?:{BULLET_MARK}[ \t]+)?(?:\[[ xX]\][ \t]+)?")
_MARGIN = pattern(r"^[\s>*+-]+")
# A tag may be escaped by an export or set in bold or code. Followed by a target it is a link's text.
_TAG = rf"[*_`]{{0,2}}\\?\[({TAG_NAMES})\\?\](?![(\[])[*_`]{{0,2}}"
_LEADING_TAG = pattern(_TAG + r":?[ \t]*", re.IGNORECASE)
_TRAILING_TAG = pattern(r"[ \t]" + _TAG + r"[ \t.]*$", re.IGNORECASE)
_LABEL = pattern(r"([*_]{0,2})([^\W_][^:：\"“”«»„`\[\]<>|;,!?]{0,47}?)\1?(?::[*_]{0,2}(?:[ \t]+|$)|：)")
MAX_LABEL_WORDS = 5


def without_bullet(line: str) -> str:
    """Return a line without its indent, quotation marks, bullet and checkbox."""
    if line[:2] == "- " and line[2:3].isalpha():
        return line[2:]
    bullet = _BULLET.match(line)
    return line[bullet.end() :] if bullet else line


def split_tag(line: str) -> tuple[Origin | None, str]:
    """Split a line into its provenance tag, if it has one, and its text without bullet and tag."""
    text = without_bullet(line)
    if "]" not in text:
        return None, text
    if tag := _LEADING_TAG.match(text):
        text = text[tag.end() :]
    elif tag := _TRAILING_TAG.search(text):
        text = text[: tag.start()]
    else:
        return None, text
    origin: Origin = tag[1].lower()  # type: ignore[assignment]
    return origin, text


def is_stated(item: str) -> bool:
    """Whether any line of the item is tagged as the user's own words."""
    lines = item.split("\n") if "]" in item else ()
    return any(split_tag(_MARGIN.sub("", line))[0] in ("stated", "corrected") for line in lines)


@lru_cache(maxsize=4096)
def split_label(text: str) -> tuple[str | None, str]:
    """Split untagged text into the short name before a colon, if it has one, and the rest."""
    found = _LABEL.match(text) if ":" in text[:54] or "：" in text[:54] else None
    if not found or len(found[2].split()) > MAX_LABEL_WORDS or ". " in found[2] or "(" in found[2].rpartition(")")[2]:
        return None, text
    return found[2].replace("\\", "").strip(" *"), text[found.end() :]


VERBS = ("supersedes", "supercedes", "replaces", "corrects", "overrides")
"""The verbs of a claim. Every claim has one of them, in some inflection."""
VERB = r"(?<![^\W_])(?:(super[sc]ed(?:es|ing))|replaces|corrects|overrides)(?![^\W_])"
"""The source of a pattern for one of them as a whole word."""

_VERB = pattern(VERB + r"[*_`]*( ?[:：])?", re.I)
# What stands before a verb that opens a remark of its own, rather than going on with a sentence.
_SET_OFF = pattern(r"(?:^|[(\[.;,:!—–|\"”]|\s--?|->|→)[\s*_`\\]*(?:(?:this|which)(?: line| entry| note)? )?$", re.I)
_QUOTED = pattern(r'"([^"]+)"|“([^”]+)”|„([^“”]+)[“”]|«([^»]+)»|(?<!\w)[\'‘](.+?)[\'’](?!\w)')
_ADDENDUM_NAME = pattern(r"\bmem[-_ –]?\d[\w:+–-]*", re.IGNORECASE)
_AN_ENTRY = pattern(
    r"[\W_]*(?:(?:the|my|our|an?|earlier|previous|old|of|from|in|\S*\d\S*|[A-Z][a-z]+) )*(?:entry|addendum|note|line)\b"
)
_CHATTER = pattern(r"\W*(?:said|source)\W*:", re.IGNORECASE)


class Claim(NamedTuple):
    """An item's statement that it supersedes an earlier line, with all that it gives to find that line by."""

    own: str
    """The item's text without the claim. Empty where the claim is a bullet of its own, and speaks for its block."""
    target: str
    """What it names, as written."""
    stamps: tuple[Stamp, ...]
    day: datetime | None
    quotes: tuple[str, ...]

    @property
    def remark(self) -> str:
        """What else it says, as in `Supersedes mem-…: the north bed is shaded`."""
        return _ADDENDUM_NAME.sub("", _QUOTED.sub("", self.target))


def claims_in(item: str) -> list[Claim]:
    """Return an item's claims, at most one for each line.

    Quoted speech, and prose that merely has the verb, make none.
    """
    if not has_verb(item):
        return []
    first, *rest = item.split("\n")
    lines = [split_tag(first)[1], *(split_tag(line)[1] for line in rest if not _CHATTER.match(line))]
    if first.lstrip().startswith(">") or any(line.startswith(("```", "~~~")) for line in lines):
        return []
    parts = [_split_claim(line) for line in lines]
    own = " ".join(text for text, _ in parts).strip()
    return [_read_claim(own, target) for _, target in parts if target]


def without_claim(text: str) -> str:
    """Return one line's text without its claim."""
    return (_split_claim(text)[0] or text) if has_verb(text) else text


def has_verb(text: str) -> bool:
    """Whether the text could hold a claim. This is a cheap test that nearly all lines fail."""
    lower = text.lower()
    return "super" in lower or "replaces" in lower or "corrects" in lower or "overrides" in lower


def _split_claim(line: str) -> tuple[str, str]:
    """Split a line into the text around its claim, and what the claim names."""
    for verb in _VERB.finditer(_without_quotations(line)):
        before, target, after = line[: verb.start()], line[verb.end() :], ""
        set_off = _SET_OFF.search(before[-40:])
        if set_off and set_off[0][:1] in ("(", "[") and (end := re.search(r"[)\]]", _without_quotations(target))):
            target, after = target[: end.start()], target[end.end() :]
        if _names_a_line(verb, bool(set_off), target):
            opening = set_off[0].lstrip('"”!') if set_off else ""
            return (before.removesuffix(opening).rstrip() + after).strip(), target.strip(" *_")
    return line, ""


def _names_a_line(verb: re.Match[str], is_set_off: bool, target: str) -> bool:
    """Whether the verb is about the record. In `the new lease replaces the one of 2019-05-01` it is not."""
    named, is_entry = _read_claim("", target), bool(_AN_ENTRY.match(target))
    is_specific, is_supersedes, has_colon = bool(named.day or named.quotes), bool(verb[1]), bool(verb[2])
    if named.stamps or (is_specific and is_entry):
        return True
    if is_supersedes:
        opens_with_it = _QUOTED.match(target.lstrip()) or (named.day and target.lstrip()[:1].isdigit())
        return is_set_off and bool(has_colon or is_entry or opens_with_it)
    return is_set_off and has_colon and is_specific


def _without_quotations(text: str) -> str:
    """Return the text with its quotations blanked, and every other character in its place."""
    return _QUOTED.sub(lambda quoted: f'"{" " * (len(quoted[0]) - 2)}"', text)


def _read_claim(own: str, target: str) -> Claim:
    target = unescape(target)
    quotes = [next(filter(None, groups)) for groups in _QUOTED.findall(target)]
    stamps = tuple(filter(None, map(stamp_of, _ADDENDUM_NAME.findall(target))))
    day = day_in(_ADDENDUM_NAME.sub("", _without_quotations(target)))
    return Claim(own, target.strip(" ."), stamps, day, tuple(quote for quote in quotes if not stamp_of(quote)))
