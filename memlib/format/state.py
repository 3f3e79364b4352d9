"""The format of current state, `02-short-term.md`: one entry per subject, made of items and sub-headings."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

from memlib.format.document import content_end
from memlib.format.items import EARLIER, HEADING_SEPARATOR, is_earlier, is_lead_in, join_headings, lead_in_title
from memlib.format.keys import name_key
from memlib.format.mark import read_mark
from memlib.format.markdown import Piece, bare_name, indent, is_hint, is_structure, pieces, plain
from memlib.format.patterns import pattern
from memlib.format.record import read_subject, write_subject
from memlib.format.references import reference
from memlib.format.times import LONG_AGO, day_in, read_time, write_time


class SubHeading(NamedTuple):
    """A heading inside an entry. One that came from a note is quoted, so that it cannot become structure.

    Its `repr` is part of the digests that name a sheet and a stale item, so the class and its fields keep their names.
    """

    is_quoted: bool
    level: int
    title: str


Group = tuple[SubHeading, ...]
"""The sub-headings that an item stands under, outermost first."""


def under(group: Group, heading: SubHeading) -> Group:
    """Return the group that a heading opens after this one. A quoted heading is deeper than any other."""
    return (*(outer for outer in group if outer[:2] < heading[:2]), heading)


def quoted_heading(item: str) -> SubHeading | None:
    """Return the heading that a state item is, if it is one."""
    piece = pieces([item[2:]])[0] if item.startswith("> #") and "\n" not in item else None
    if not piece or piece.kind != "heading":
        return None
    was_lead_in = item.startswith(_LEAD_IN) and is_lead_in(piece.title)
    return SubHeading(True, piece.level, lead_in_title(piece.title) if was_lead_in else plain(piece.title))


def as_heading(lead_in: str) -> str:
    """Return a note's lead-in line as state stores it."""
    return _LEAD_IN + _OWN_BULLET.sub("", lead_in, count=1).strip()


def is_within(group: Group, outer: Group) -> bool:
    """Whether a group is `outer` or lies inside it."""
    return group[: len(outer)] == outer


def unquoted(group: Group) -> Group:
    """Return a group without its quoted headings."""
    return tuple(heading for heading in group if not heading.is_quoted)


@lru_cache(maxsize=1024)
def group_name(group: Group) -> str:
    return " / ".join(heading.title for heading in group)


def full_name(subject: str, group: Group) -> str:
    """Name a group together with its subject, as in `Kitchen / Tiles`."""
    return f"{subject} / {group_name(group)}" if group else subject


def write_group(group: Group) -> str:
    """Write a group as the `anchor` of a change."""
    return "\n".join(f"{'> ' if quoted else ''}{'#' * level} {title}" for quoted, level, title in group)


def read_group(anchor: str) -> Group:
    """Read the group that `write_group` wrote."""
    lines = ((line.startswith(">"), *line.removeprefix("> ").partition(" ")) for line in anchor.split("\n") if line)
    return tuple(SubHeading(quoted, len(marks), title) for quoted, marks, _, title in lines)


CARRIED_UP = "Carried up from state notes"
CARRY = "> **Carry to** "
_LEAD_IN = "> ###### "

_TIME = pattern(
    r"(?: |\n(?:> )?)(?:<!-- (?P<how>lapsed|ended) in (?P<place>[^<>\n]*) --> )?"
    r"<!-- as of (?P<time>\S+) -->(?=[ \t]*$)",
    re.MULTILINE,
)
_EARLIER_CHILD = pattern(rf"\n+([ \t]+)[-*+] +({EARLIER}.*(?:\n\1[ \t].*|\n(?=\n\1[ \t]))*)")
_EARLIER = pattern(EARLIER)
_OWN_BULLET = pattern(r"^\s*(?:[-*+•]|\\[-*]|\d{1,3}[.)])\s+")
UNMATCHED_DROP = "- Reported as resolved: "
"""How an item starts that keeps a drop line which matched nothing, until somebody says what it meant."""
_DATE = r"\d{4}-\d\d-\d\d|\d\d?\w{0,2} \w{3,9}\.?,? \d{4}|\w{3,9}\.? \d\d?\w{0,2},? \d{4}"
_DATED = rf"(?i)(?: ?[(—–·,]| -+) ?(?:(?:state )?as of |updated )?({_DATE})\)?$"
_AS_WRITTEN = " (subject)"
_AS_OF = pattern(r"[*_(]*+(?:state|status)?[*_ ]*+(?:as of|last confirmed|updated)\b(.{0,30})", re.IGNORECASE)


class CarriedFrom(NamedTuple):
    """Where in state a carried-up item stood."""

    subject: str
    has_ended: bool
    """Whether somebody said that it no longer holds. Otherwise it has only lapsed, and stays in sight."""
    heading: str = ""
    """The sub-headings and lead-in line that it stood under."""

    @property
    def group(self) -> Group:
        """Its heading as a group."""
        return tuple(SubHeading(True, 0, title) for title in self.heading.split(HEADING_SEPARATOR) if title)


class EarlierValue(NamedTuple):
    """An item that a later one with its label has followed, without anybody saying that it has ended."""

    text: str
    """The item as it was."""
    day: date | None
    """When it was said."""

    @property
    def as_item(self) -> str:
        """The value as an item of its own."""
        return f"- earlier ({self.day or 'undated'}): {own_item(self.text)[2:]}"


class StateItem(NamedTuple):
    """One item of an entry, on the lines `start` up to `end`."""

    text: str
    """Its text as stored, without its time."""
    time: datetime
    """When it was last confirmed."""
    start: int
    end: int
    group: Group = ()
    is_dated: bool = True
    """Whether it or its entry has a time. If not it takes the file's, which moves with every pass."""
    origin: CarriedFrom | None = None
    """For a carried-up item, where it stood. Earlier releases did not say."""


class StateEntry(NamedTuple):
    """One subject's state."""

    subject: str
    items: list[StateItem]
    start: int
    ends: dict[Group, int]
    """Where a new item of each group goes: after that group's own text and before the next sub-heading."""


class State(NamedTuple):
    """The parsed short-term file."""

    entries: list[StateEntry]
    """The subjects' entries. Bullets above the first heading make an entry with an empty subject."""
    carried_up: StateEntry | None
    level: int
    """The heading level of an entry."""


def read_state(lines: Sequence[str]) -> State:
    """Parse the short-term file. Its entries may be at any heading level."""
    parts = pieces(lines, open_fences=False)
    headings = [part for part in parts if part.kind == "heading"]
    if headings and headings[0].level == 1:
        headings = headings[1:]  # The file's title.
    carried_up = next((heading for heading in headings if is_carried_up(heading.title)), None)
    level = _entry_level(headings, carried_up)
    starts = {heading.start for heading in headings if heading.level <= level or heading is carried_up}

    entries = _entries(lines, parts, starts)
    carried = next((entry for entry in entries[1:] if carried_up and entry.start == carried_up.start), None)
    subjects = [entry for entry in entries if entry is not carried and (entry.subject or entry.items)]
    return State(subjects, carried, level)


def _entry_level(headings: Sequence[Piece], carried_up: Piece | None) -> int:
    """Return the level of the outermost headings, but not level 1 if any heading has level 2."""
    outermost = min((heading.level for heading in headings if heading is not carried_up), default=2)
    return max(outermost, 2) if any(heading.level == 2 for heading in headings) else outermost


def _entries(lines: Sequence[str], parts: Sequence[Piece], starts: set[int]) -> list[StateEntry]:
    """Read the entries whose headings start at these lines, after one for the bullets above them all."""
    sections: list[tuple[Piece, list[Piece]]] = [(Piece("heading", 0, 0), [])]
    for part in parts:
        if part.start in starts:
            sections.append((part, []))
        elif len(sections) > 1 or (part.kind == "bullet" and not read_mark(lines[part.start : part.end]).value):
            sections[-1][1].append(part)
    file_day = day_in(read_mark(lines).value) or LONG_AGO
    ends = [heading.start for heading, _ in sections[1:]] + [len(lines)]
    return [_entry(lines, heading, own, end, file_day) for (heading, own), end in zip(sections, ends, strict=True)]


def is_carried_up(title: str) -> bool:
    """Whether a heading is that of the section `Carried up from state notes`, in any usual spelling."""
    key = name_key(title).lstrip("0123456789")
    return (key == "carriedup" or key.startswith("carriedupfrom")) and not title.endswith(_AS_WRITTEN)


def _read_title(title: str) -> tuple[str, datetime | None]:
    """Return the subject in an entry's heading, without its numbering, and the date that follows it."""
    if title.endswith(_AS_WRITTEN):
        return title.removesuffix(_AS_WRITTEN), None
    title = re.sub(r"^\d\d?[.)] ", "", bare_name(title))
    dated = re.compile(_DATED).search(title, max(1, len(title) - 60)) if title.rstrip(")")[-2:].isdigit() else None
    day = day_in(dated[1]) if dated else None
    return bare_name(title[: dated.start()]) if dated and day else title, day


def _entry(lines: Sequence[str], heading: Piece, parts: Sequence[Piece], end: int, file_day: datetime) -> StateEntry:
    subject, day = _read_title(plain(heading.title))
    items: list[StateItem] = []
    group: Group = ()
    ends: dict[Group, int] = {}
    start = heading.end
    for part in parts:
        stored = "\n".join(lines[part.start : part.end])
        text, time = split_time(stored)
        if sub := _sub_heading(part, text):
            ends.setdefault(group, content_end(lines, start, part.start))
            group, start = under(group, sub), part.end
        if part.kind in ("heading", "rule") or (not time and is_hint(text)):
            continue
        if not time and not items and (as_of := _AS_OF.match(text)):
            day = day_in(as_of[1]) or day
        is_dated, origin = bool(time or day), carried_from(stored)
        items.append(StateItem(text, time or day or file_day, part.start, part.end, group, is_dated, origin))
    ends.setdefault(group, content_end(lines, start, end))
    return StateEntry(subject, items, heading.start, ends)


def _sub_heading(part: Piece, text: str) -> SubHeading | None:
    if part.kind == "heading":
        return SubHeading(False, part.level, plain(part.title))
    return quoted_heading(text) if part.kind == "quotation" else None


def is_only_a_date(text: str) -> bool:
    """Whether an item is just an entry's `State as of …` line, which its other items carry as their time."""
    as_of = _AS_OF.fullmatch(text)
    return bool(as_of and len(as_of[1].split()) <= 3 and day_in(as_of[1]))


def split_time(stored: str) -> tuple[str, datetime | None]:
    """Split an item into its text and its time. memlib adds the time last, so an earlier look-alike is the writer's."""
    found = list(_TIME.finditer(stored)) if "<!-- as of " in stored else []
    time = read_time(found[-1]["time"]) if found else None
    return (stored[: found[-1].start()] + stored[found[-1].end() :], time) if time else (stored, None)


def with_time(text: str, time: datetime, carried: CarriedFrom | None = None) -> str:
    """Add its `as of` comment to an item, on a line of its own where it would break the last line."""
    comment = f"<!-- as of {write_time(time)} -->"
    if carried:
        place = join_headings([write_subject(carried.subject).replace("›", "&rsaquo;"), write_subject(carried.heading)])
        comment = f"<!-- {'ended' if carried.has_ended else 'lapsed'} in {place} --> {comment}"
    if text.startswith(">") and "\n" in text:
        return f"{text}\n> {comment}"
    last = text.rpartition("\n")[2]
    return f"{text}\n{comment}" if last.startswith("|") or is_structure(last) else f"{text} {comment}"


def carried_from(stored: str) -> CarriedFrom | None:
    """Read where a carried-up item came from, if it says."""
    found = list(_TIME.finditer(stored)) if " --> <!-- as of " in stored else []
    if not (found and found[-1]["how"]):
        return None
    subject, _, heading = found[-1]["place"].partition(HEADING_SEPARATOR)
    subject = read_subject(subject.replace("&rsaquo;", "›"))
    return CarriedFrom(subject, found[-1]["how"] == "ended", read_subject(heading))


def item_reference(subject: str, heading: str, item: str) -> str:
    """Return a state item's reference, which it keeps as an earlier value and as a carried-up line."""
    return reference(subject, heading, own_item(said_in(item)))


def said_in(item: str) -> str:
    """Return an item as it was said, without the opening of an earlier value."""
    earlier = read_earlier(item)
    return earlier.text if earlier else item


def own_item(text: str) -> str:
    """Return an item with a plain bullet in place of whichever it has, as an earlier value reads back."""
    return text if text[:2] == "- " else "- " + _OWN_BULLET.sub("", text, count=1)


def read_earlier(item: str) -> EarlierValue | None:
    """Read an item that is written as an earlier value."""
    found = _EARLIER.search(item) if is_earlier(item) else None
    if not found:
        return None
    day = day_in(found[1])
    return EarlierValue(f"- {item[found.end() :]}", day.date() if day else None)


def split_earlier(item: str) -> tuple[str, list[EarlierValue]]:
    """Split a stored item into its own text and the earlier values among its child lines, newest first."""
    if "earlier " not in item:
        return item, []
    children = (f"- {found[2]}".replace(f"\n{found[1]}", "\n") for found in _EARLIER_CHILD.finditer(item))
    return _EARLIER_CHILD.sub("", item), list(filter(None, map(read_earlier, children)))


def split_children(item: str) -> tuple[str, list[str]]:
    """Split a stored item into its own lines and those of each earlier value under it, all as they are written."""
    return _EARLIER_CHILD.sub("", item), [found[0].lstrip("\n") for found in _EARLIER_CHILD.finditer(item)]


def write_item(text: str, time: datetime, earlier: Sequence[EarlierValue] = ()) -> str:
    """Write a state item with its time, and its earlier values as child lines."""
    children = (f"  {line}" if line else "" for value in earlier for line in value.as_item.split("\n"))
    return "\n".join([with_time(text, time), *children])


def can_be_earlier(text: str) -> bool:
    """Whether an item would read back as it is from an earlier value's child line, which a quotation would not."""
    if text.startswith("- ") and "\n" not in text and "<!--" not in text:
        return True
    written = write_item("- item", LONG_AGO, [EarlierValue(text, None)])
    is_one_item = not text.startswith(">") and len(pieces(written.split("\n"))) == 1
    return is_one_item and split_earlier(split_time(written)[0]) == ("- item", [EarlierValue(own_item(text), None)])


def takes_children(text: str) -> bool:
    """Whether a child line would stay part of this item, which a paragraph's would not."""
    return len(pieces(f"{with_time(text, LONG_AGO)}\n  - child".split("\n"))) == 1 and text[:2] in ("- ", "* ", "+ ")


def as_item(lines: Sequence[str]) -> str:
    """Return an addendum's item as state stores it: at the margin, and quoted if any of it would read as structure."""
    if len(lines) == 1 and lines[0].startswith("- "):
        return lines[0]
    margin = len(lines[0]) - len(lines[0].lstrip()) if indent(lines[0]) else 0
    lines = [line[margin:] if not line[:margin].strip() else line for line in lines]
    text = "\n".join(lines)
    if not any(map(is_structure, lines)) and len(pieces(with_time(text, LONG_AGO).split("\n"))) == 1:
        return text
    return quoted(lines)


def quoted(lines: Sequence[str]) -> str:
    """Write lines as a Markdown quotation."""
    return "\n".join(f"> {line}" if line else ">" for line in lines)


def entry_heading(subject: str) -> str:
    """Return the heading for a new entry, marked where it would not read back as this subject."""
    is_misread = is_carried_up(subject) or _read_title(subject)[0] != subject
    return subject + _AS_WRITTEN if is_misread else subject
