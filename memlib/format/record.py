"""The format of the durable record: `01-long-term.md` and the subject files."""

import re
from collections.abc import Iterator, Sequence, Set
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from memlib.format.document import content_end
from memlib.format.items import split_tag, with_headings, without_claim
from memlib.format.keys import name_key
from memlib.format.markdown import Piece, one_line, pieces, plain, unescape
from memlib.format.names import stamp_of
from memlib.format.patterns import pattern
from memlib.format.times import LONG_AGO, day_in, read_time, write_day, write_time
from memlib.lazy import cached_property

IDENTITY, DOCTRINE = "Identity", "Operating Doctrine"
STANDING = (IDENTITY, DOCTRINE, "Standing Positions", "People")
RECORD_SINCE = "Record since"
CORRECTIONS_LOG = "Corrections Log"
ARCHITECTURE = "Memory System Architecture"
SECTIONS = (*STANDING, "Tooling", ARCHITECTURE, RECORD_SINCE, CORRECTIONS_LOG)
CORRECTION_NOTE = "> **Corrected "
LATER_VALUE_NOTE = "> **Later value "
NOTES = (CORRECTION_NOTE, LATER_VALUE_NOTE)
"""How the notes start that a pass puts above an entry. They are structure, and no lines of the record."""
SUPERSEDING = "Superseding note"
"""The `section` of a note that supersedes a line below it. Such a note is structure, and no line of the record."""
_BELOW = " below is superseded by "
BY_AN_ANSWER, BY_A_DROP = "the answer that ended it", "the note that ended it in state"
"""What a superseding note names, where no later line has taken the place of the one that has ended."""
_UNDER = " It stands under "
FOR_FORMAT_1 = " Its marker ended it; this note tells an older memlib."
"""The end of a superseding note that only a memlib without markers acts on."""

OPENING = pattern(r"<!-- mem ([0-9a-f]{12}) \| (\S+) \| (.*) -->\s*$")
_CLOSING = pattern(r"<!-- /mem ([0-9a-f]{12}) -->")
_ENDS_A_PART = "0"
END_OF_A_PART = rf"\n<!-- /mem [0-9a-f]{{11}}{_ENDS_A_PART} -->"
"""A pattern for the marker after which `cut_into_parts` cuts, for readers that cut a record before they parse it."""
_ESCAPES = (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"))


class RecordEntry(NamedTuple):
    """A dated entry. One that was written by hand has no digest, and its subject is unknown."""

    start: int
    """The line of its heading."""
    body: range
    time: datetime
    source: str
    digest: str | None = None
    subject: str | None = None
    title: str = ""


class RecordItem(NamedTuple):
    """One bullet, paragraph or other piece of a record, with where it stands."""

    text: str
    line: int
    section: str
    """The section that it is in: one of `SECTIONS`, or any other heading as it is written."""
    entry: RecordEntry | None
    about: str | None = None
    """The sub-heading that it stands under in a standing section."""
    superseded: bool = False
    """Whether a note above it, or above its entry, says that it is superseded."""
    headings: tuple[str, ...] = ()
    """The hand-written headings above it, other than the file's title, its standard section, `about` and its entry."""


def write_entry(
    title: str, name: str, digest: str, subject: str, time: datetime, blocks: Sequence[Sequence[str]]
) -> str:
    """Write an entry that holds the blocks verbatim.

    No text can contain its own digest, so none can end the entry early.
    """
    heading = one_line(f"{write_day(time)} · {title} · {name}").replace("<!--", "\\<!--")
    precision = "milliseconds" if time.microsecond else "seconds"
    lines = [f"#### {heading}", f"<!-- mem {digest} | {write_time(time, precision)} | {write_subject(subject)} -->", ""]
    for block in blocks:
        closer = pieces(block)[-1].closer
        lines += [*block, closer, ""] if closer else [*block, ""]
    return "\n".join([*lines, f"<!-- /mem {digest} -->"])


def quotation(item: str) -> str:
    """Quote an item's words on one line. They are never cut short, so that whatever redacts the item finds them too."""
    first, _, rest = item.partition("\n")
    return "“" + one_line(f"{split_tag(first)[1]} {rest}").replace("<!--", "\\<!--") + "”"


def headline(item: str) -> str:
    """Quote an item's first line, without what it says that it supersedes."""
    return quotation(without_claim(item.partition("\n")[0]))


def headline_words(item: str) -> str:
    """Return an item's `headline` without its quotation marks."""
    return headline(item)[1:-1]


def successor(item: str) -> str:
    """Name what supersedes a line. Only another line is quoted."""
    return item if item in (BY_AN_ANSWER, BY_A_DROP) else headline(item)


def write_superseding(old: str, new: str, source: str, time: datetime, heading: str = "") -> str:
    """Write the note that goes above a superseded item's entry.

    It names the item by its words and its heading, so it holds in any file.
    """
    note = f"{CORRECTION_NOTE}{write_day(time)}:** {quotation(old)}{_BELOW}{successor(new)} ({source})."
    return note + f"{_UNDER}“{heading}”.".replace("<!--", "\\<!--") if heading else note


def _heading_key(note: str) -> str:
    """Return the key of the heading that a superseding note says its item stands under."""
    return name_key(_squeezed(note).partition(_squeezed(f").{_UNDER}"))[2])


def note_key(note: str) -> str:
    """Return a superseding note's key, which equals the `item_key` of the item that it is about."""
    return _squeezed(note.partition(":**")[2]).partition(_squeezed(_BELOW))[0]


def item_key(item: str) -> str:
    """Return the key by which a superseding note names this item."""
    return _squeezed(quotation(item)).partition(_squeezed(_BELOW))[0]


def is_successor(note: str, item: str) -> bool:
    """Whether a superseding note names this item as the one that holds now."""
    return _squeezed(_BELOW + headline(item)) in _squeezed(note)


def is_superseding(text: str) -> bool:
    """Whether a text is a note that `write_superseding` wrote, and that has an effect."""
    words = _squeezed(text) if text.startswith(CORRECTION_NOTE) else ""
    return _squeezed(_BELOW) in words and not words.endswith(_squeezed(FOR_FORMAT_1))


def _squeezed(text: str) -> str:
    """Return text without what a formatter or an export may change."""
    return re.sub(r"""[\s\\>*_"“”]""", "", unescape(text))


def write_subject(subject: str) -> str:
    """Escape a subject, so that it can stand in a comment."""
    for character, escape in _ESCAPES:
        subject = subject.replace(character, escape)
    return subject


def read_subject(marker: str) -> str:
    """Return the subject that an entry's opening marker holds in escaped form."""
    for character, escape in reversed(_ESCAPES):
        marker = marker.replace(escape, character)
    return marker


@lru_cache(maxsize=1024)
def section_name(title: str) -> str:
    """Return the name in `SECTIONS` that a heading means, in any numbering, case or ending; else its own title."""
    key = name_key(re.sub(r"^[\d.) §]+|[(—–:].*| - .*", "", plain(title)))
    if key.startswith(name_key(RECORD_SINCE)) or key in ("record", "therecord"):
        return RECORD_SINCE
    if key in ("corrections", "correctionlog"):
        return CORRECTIONS_LOG
    return next((name for name in SECTIONS if name_key(name) == key), plain(title))


class Position(NamedTuple):
    """What a point between two entries stands under: its section, its sub-heading, and the headings that lead there."""

    section: str = ""
    section_level: int = 0
    about: str | None = None
    about_level: int = 0
    trail: tuple[tuple[int, str], ...] = ()
    """The level and title of each heading, the outermost first."""


def cut_into_parts(lines: Sequence[str]) -> list[tuple[int, int]]:
    """Return where each part of a record starts and ends. Read in turn, the parts give the items of the whole.

    A part ends with one entry in 16, chosen by its digest, so an edit in one part leaves the others' text as it was.
    """
    ends = [end + 1 for _, opening, end in _marked_spans(lines) if opening[1].endswith(_ENDS_A_PART)]
    return list(pairwise([0, *ends, len(lines)]))


class Record:
    """The structure of a record file, or of one part of it. A part's `start` is the `end` of the part before.

    Whatever stands between an entry's markers is text, never structure.
    """

    def __init__(self, lines: Sequence[str], start: Position | None = None) -> None:
        self.lines, self._walk = lines, _Walk(start or Position())
        self.marked = list(_marked_entries(lines))
        """The entries that memlib wrote, each between its two markers."""

    @cached_property
    def _outline(self) -> list[Piece | RecordEntry]:
        outline: list[Piece | RecordEntry] = []
        at = 0
        for entry in self.marked:
            if any(self.lines[at : entry.start]):
                outline += pieces(self.lines, at, entry.start, open_fences=False)
            outline.append(entry)
            at = entry.body.stop + 1
        return outline + pieces(self.lines, at, open_fences=False)

    @cached_property
    def headings(self) -> list[Piece]:
        """The headings that stand outside the marked entries."""
        return [part for part in self._outline if isinstance(part, Piece) and part.kind == "heading"]

    @cached_property
    def items(self) -> list[RecordItem]:
        """Every item in the order of the file, superseding notes included, and the file's own header left out."""
        items: list[RecordItem] = []
        place = self._walk
        notes: list[str] = []  # The superseding notes that stand right above the next part.
        for part in self._outline:
            if isinstance(part, RecordEntry):
                place.entry = None
                items += self._entry_items(part, place.section, notes)
            elif self.lines[part.start].startswith(NOTES):
                found = self._superseding(part)
                items += found
                notes += (note.text for note in found)
                continue
            elif part.kind == "heading":
                place.enter(part, notes)
            elif part.kind == "rule" or self.lines[part.start].startswith("<!--"):
                continue
            else:
                above = notes + place.entry_notes if place.entry else notes
                item = self._item(part, place.section, place.entry, place.about, set(map(note_key, above)))
                items.append(item._replace(headings=place.headings))
            notes = []
        return [item for item in items if item.entry or item.section in SECTIONS or not _is_legend(item.text)]

    @property
    def end(self) -> Position:
        """Where the text after these lines stands."""
        _ = self.items
        return self._walk.position

    def items_of(self, digests: Set[str]) -> list[RecordItem]:
        """Return the items of the entries that have these digests, without their sections and superseding notes."""
        return [item for entry in self.marked if entry.digest in digests for item in self._entry_items(entry, "", ())]

    def _entry_items(self, entry: RecordEntry, section: str, notes: Sequence[str]) -> list[RecordItem]:
        found = (piece for piece in pieces(self.lines, entry.body.start, entry.body.stop) if piece.kind != "rule")
        keys = set(map(note_key, notes))
        items = [self._item(piece, section, entry, None, keys) for piece in found]
        noted = [item_key(item.text) for item in items if item.superseded]
        if len(noted) == len(set(noted)):
            return items
        # The entry has the same words twice, so the heading has to tell which are meant.
        headings = with_headings([item.text for item in items])
        named = {(note_key(note), _heading_key(note)) for note in notes}
        return [
            item._replace(superseded=(item_key(item.text), name_key(heading or "")) in named)
            for item, heading in zip(items, headings, strict=True)
        ]

    def _item(
        self, piece: Piece, section: str, entry: RecordEntry | None, about: str | None, noted: Set[str]
    ) -> RecordItem:
        text = "\n".join(self.lines[piece.start : piece.end])
        superseded = bool(noted) and item_key(text) in noted
        return RecordItem(text, piece.start, section, entry, about, superseded)

    def _superseding(self, piece: Piece) -> list[RecordItem]:
        """Return the superseding notes in one quotation, which an editor may have wrapped or run together."""
        starts = [at for at in range(piece.start, piece.end) if self.lines[at].startswith(NOTES)]
        texts = ((start, "\n".join(self.lines[start:end])) for start, end in pairwise([*starts, piece.end]))
        return [RecordItem(text, start, SUPERSEDING, None) for start, text in texts if is_superseding(text)]

    def section(self, name: str) -> Piece | None:
        """Find the heading of the section of this name."""
        return next((heading for heading in self.headings if section_name(heading.title) == name), None)

    def section_end(self, heading: Piece) -> int:
        """Find where to append to a section.

        A block pasted by hand may bring headings, so only the last entry counts.
        """
        peers = [other for other in self.headings if other.start > heading.start and other.level <= heading.level]
        limit = next((peer.start for peer in peers if section_name(peer.title) in SECTIONS), len(self.lines))
        starts = [entry.start for entry in self.marked] + [h.start for h in self.headings if _hand_written_entry(h)]
        last = max((start for start in starts if heading.start < start < limit), default=heading.start)
        end = next((peer.start for peer in peers if peer.start > last), limit)
        return content_end(self.lines, heading.end, end)


class _Walk:
    """Where a walk through a record has got to: its section, its sub-heading and its hand-written entry."""

    def __init__(self, start: Position) -> None:
        self.section, self._section_level, self.about, self._about_level, self._trail = start
        self.entry: RecordEntry | None = None
        self.entry_notes: list[str] = []
        self._entry_level = 0

    @property
    def position(self) -> Position:
        return Position(self.section, self._section_level, self.about, self._about_level, self._trail)

    @property
    def headings(self) -> tuple[str, ...]:
        titles = (plain(title) for level, title in self._trail if level > 1)
        return tuple(title for title in titles if section_name(title) not in (*SECTIONS, self.about))

    def enter(self, heading: Piece, notes: list[str]) -> None:
        """Move past a heading, which has these superseding notes above it."""
        self._trail = tuple(outer for outer in self._trail if outer[0] < heading.level)
        if dated := _hand_written_entry(heading):
            self.entry, self._entry_level, self.entry_notes = dated, heading.level, notes
            return
        self._trail += ((heading.level, heading.title),)
        if self.entry and heading.level > self._entry_level:
            return
        self.entry = None
        name = section_name(heading.title)
        if self.section not in SECTIONS or heading.level <= self._section_level:
            self.section, self._section_level, self.about = name, heading.level, None
        elif self.section in STANDING and (self.about is None or heading.level <= self._about_level):
            self.about, self._about_level = name, heading.level


def _is_legend(text: str) -> bool:
    """Whether this is part of a file's own header, which names its layer and explains the tags."""
    return bool(re.search(r"(?is)last absorbed\W*:|^\W*layer\W*:|\[stated\\?\].*\[inferred\\?\]", text[:600]))


def _marked_spans(lines: Sequence[str]) -> Iterator[tuple[int, re.Match[str], int]]:
    """Yield the line of each entry's opening marker, that marker, and the line of its closing one."""
    openings: dict[str, tuple[int, re.Match[str]]] = {}
    closed = []
    for at, line in enumerate(lines):
        if not line.startswith("<!-- "):
            continue
        if opening := OPENING.match(line):
            openings[opening[1]] = at, opening
        elif (closing := _CLOSING.match(line)) and closing[1] in openings:
            closed.append((*openings.pop(closing[1]), at))
    done = 0
    for at, opening, end in sorted(closed, key=lambda found: found[0]):
        if at >= done:
            yield at, opening, end
            done = end + 1


def _marked_entries(lines: Sequence[str]) -> Iterator[RecordEntry]:
    done = 0
    for at, opening, end in _marked_spans(lines):
        # Formatters put a blank line between a heading and what follows it.
        start = next((n for n in (at - 1, at - 2) if n >= done and lines[n].startswith("#")), at)
        heading, _, source = lines[start].rpartition(" · ") if start < at else ("", "", "")
        time = read_time(opening[2]) or LONG_AGO
        subject, title = read_subject(opening[3]), heading.partition(" · ")[2]
        yield RecordEntry(start, range(at + 1, end), time, source.strip(), opening[1], subject, title)
        done = end + 1


def _hand_written_entry(heading: Piece) -> RecordEntry | None:
    """Return the entry that a heading opens, if it starts with a date."""
    title = plain(heading.title) if heading.title.lstrip("*_")[:1].isdigit() else ""
    day = day_in(title[:20])
    if not day:
        return None
    source = title[title.rfind("mem-") :] if "mem-" in title else ""
    stamp = stamp_of(source)
    time = stamp.time if stamp and stamp.time and stamp.time.date() == day.date() else day
    title = title.removesuffix(source).partition(" · ")[2].strip(" ·")
    return RecordEntry(heading.start, range(heading.end, heading.end), time, source, title=title)
