"""The parts of one item's text: its bullet, its provenance tag, its label, and its claim to supersede another.

A claim names the earlier line in words such as `supersedes: mem-….md "some of its words"`.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import zip_longest
from typing import Literal, NamedTuple

from memlib.format.markdown import BULLET_MARK, TAG_NAMES, pieces, plain, unescape
from memlib.format.names import Stamp, stamp_of
from memlib.format.patterns import pattern
from memlib.format.references import reference_in
from memlib.format.times import day_in

Origin = Literal["corrected", "stated", "inferred"]
"""Where a line came from, as its provenance tag says."""
RANK: dict[Origin, int] = {"inferred": 0, "stated": 1, "corrected": 2}

Marker = Literal["also", "now", "no longer"]
"""What a writer says of a value, in brackets after its key: one more, the only one, or one that has ended."""

EARLIER = r"earlier \\?\((\d{4}-\d\d-\d\d|undated)\\?\): "
"""The source of a pattern for the words that open an earlier value. Its group is the day on which that was said."""

_BULLET = pattern(rf"[ \t>]*(?:{BULLET_MARK}[ \t]+)?(?:{EARLIER})?(?:\[([ xX])\][ \t]+)?")
_MARGIN = pattern(r"^[\s>*+-]+")
# A tag may be escaped by an export or set in bold or code. Followed by a target it is a link's text.
_TAG = rf"[*_`]{{0,2}}\\?\[({TAG_NAMES})\\?\](?![(\[])[*_`]{{0,2}}"
_LEADING_TAG = pattern(_TAG + r":?[ \t]*", re.IGNORECASE)
_TRAILING_TAG = pattern(r"[ \t]" + _TAG + r"[ \t.]*$", re.IGNORECASE)
_LABEL = pattern(
    r"([*_]{0,2})([^\W_][^:：\"“”«»„`\[\]<>|;,!?]{0,47}?)\1?"
    r"(?:[ ]?[*_]{0,2}\\?[(（][ *_]{0,2}(?i:(also|now|no[ _-]longer))[ *_]{0,2}\\?[)）][*_]{0,2}[ \xa0\u202f]?)?"
    r"(?::[*_]{0,2}(?:[ \t]+|$)|：)"
)
_ALWAYS = pattern(r"[ \t]*[*_]{0,2}\\?\(always\\?\)[*_]{0,2}(?=[\s.!\"”]*$)", re.IGNORECASE)
# The day on which another tool stored a fact does not say whose it is, so it must not keep two values apart.
_IMPORTED = pattern(r"^§(?:§ .*| (?:Stored on \d{4}-\d\d-\d\d$)?)")
MAX_LABEL_WORDS = 5
HEADING_SEPARATOR = " › "


def without_bullet(line: str) -> str:
    """Return a line without its indent, quotation marks, bullet, checkbox and the opening of an earlier value."""
    if line[:2] == "- " and line[2:3].isalpha() and not line.startswith("- earlier"):
        return line[2:]
    bullet = _BULLET.match(line)
    return line[bullet.end() :] if bullet else line


def is_earlier(item: str) -> bool:
    """Whether an item is written as an earlier value: `- earlier (2020-03-01): …`."""
    return "earlier " in item[:24] and bool((found := _BULLET.match(item)) and found[1])


def checkbox(item: str) -> bool | None:
    """Return whether an item's checkbox is ticked, or None if it has none."""
    found = _BULLET.match(item) if "[" in item[:16] else None
    return found[2] != " " if found and found[2] else None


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


def origin_of(item: str) -> Origin | None:
    """Return the provenance tag of an item's first line."""
    return split_tag(item.partition("\n")[0])[0]


def is_stated(item: str) -> bool:
    """Whether any line of the item is tagged as the user's own words."""
    lines = item.split("\n") if "]" in item else ()
    return any(split_tag(_MARGIN.sub("", line))[0] in ("stated", "corrected") for line in lines)


@lru_cache(maxsize=4096)
def split_label(text: str) -> tuple[str | None, str]:
    """Split untagged text into the short name before a colon, if it has one, and the rest. A marker is in neither."""
    found = _LABEL.match(text) if ":" in text[:70] or "：" in text[:70] else None
    if not found or len(found[2].split()) > MAX_LABEL_WORDS or ". " in found[2] or "(" in found[2].rpartition(")")[2]:
        return None, text
    return found[2].replace("\\", "").strip(" *"), text[found.end() :]


def written_label(item: str) -> str | None:
    """Return the short name before the colon in an item's first line, as it is written."""
    return split_label(split_tag(item.partition("\n")[0])[1])[0]


def marker_of(item: str) -> Marker | None:
    """Return the marker after an item's key or label."""
    if "(" not in item[:100] and "（" not in item[:100]:
        return None
    text = split_tag(item.partition("\n")[0])[1]
    found = _LABEL.match(text) if split_label(text)[0] else None
    if not (found and found[3]):
        return None
    markers: dict[str, Marker] = {"also": "also", "now": "now"}
    return markers.get(found[3].lower(), "no longer")


def says_always(item: str) -> bool:
    """Whether a line of the item ends in `(always)`, which pins it."""
    lines = item.split("\n") if "(always" in item.lower() else ()
    return any(_ALWAYS.search(without_claim(split_tag(line)[1])) for line in lines)


def without_always(text: str) -> str:
    """Return one line's text without the `(always)` at its end."""
    return _ALWAYS.sub("", text) if "(" in text else text


def with_headings(items: Sequence[str]) -> list[str | None]:
    """Return what each of these neighbouring items stands under: its headings and its lead-in line, joined by ` › `.

    An item that is itself a heading or a lead-in, and has something under it, gets None.
    """
    found: list[str | None] = []
    trail: list[tuple[int, str]] = []
    headings = lead_in = ""
    for item, following in zip_longest(items, items[1:], fillvalue=""):
        if title := _heading_in(item):
            found.append(None if following else headings)
            trail = [*(outer for outer in trail if outer[0] < title[0]), title]
            headings, lead_in = join_headings(title for _, title in trail), ""
        elif is_lead_in(item) and _is_bullet(following) and not is_lead_in(following):
            found.append(None)
            lead_in = lead_in_title(item)
        else:
            lead_in = lead_in if lead_in and _is_bullet(item) else ""
            found.append(join_headings([headings, lead_in]) if lead_in else headings)
    return found


def join_headings(titles: Iterable[str]) -> str:
    """Join the titles that a line stands under, the outermost first."""
    return HEADING_SEPARATOR.join(filter(None, titles))


def is_lead_in(item: str) -> bool:
    """Whether an item is one line that only announces the list below it: it ends in a colon, or is all in bold."""
    if item[-1:] not in ":：*_ " or "\n" in item or item.startswith((">", "|")) or checkbox(item) is not None:
        return False
    is_bold = item.startswith(("**", "__")) and item.rstrip().endswith(item[:2]) and item.count(item[:2]) == 2
    return is_bold or item.rstrip("*_ ").endswith((":", "："))


def lead_in_title(item: str) -> str:
    """Return a lead-in's words, as they are shown beside the lines below it."""
    return plain(without_bullet(item)).rstrip(":： ")


def _heading_in(item: str) -> tuple[int, str] | None:
    """Return the level and title of an item that is a heading. Of an imported one, what `import` adds is left out."""
    if "#" not in item[:4] and not item.endswith(("==", "--")):
        return None
    piece = pieces(item.split("\n"))[0]
    return (piece.level, _IMPORTED.sub("", plain(piece.title))) if piece.kind == "heading" else None


def _is_bullet(item: str) -> bool:
    return item[:2] == "- " or (bool(item) and pieces([item.partition("\n")[0]])[0].kind == "bullet")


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
    reference: str | None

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
    is_supersedes = "supersed" in lower or "superced" in lower
    return is_supersedes or "replaces" in lower or "corrects" in lower or "overrides" in lower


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
    if named.stamps or named.reference or (is_specific and is_entry):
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
    return Claim(
        own,
        target.strip(" ."),
        stamps,
        day,
        tuple(quote for quote in quotes if not stamp_of(quote)),
        reference_in(target),
    )
