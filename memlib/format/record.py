"""The durable record: `01-long-term.md` and the subject files."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from memlib.format.document import content_end
from memlib.format.items import split_tag, without_claim
from memlib.format.keys import name_key
from memlib.format.markdown import Piece, one_line, pieces, plain, unescape
from memlib.format.names import stamp_of
from memlib.format.patterns import pattern
from memlib.format.times import LONG_AGO, day_in, read_time, write_day, write_time

STANDING = ("Identity", "Operating Doctrine", "Standing Positions", "People")
RECORD_SINCE = "Record since"
CORRECTIONS_LOG = "Corrections Log"
ARCHITECTURE = "Memory System Architecture"
SECTIONS = (*STANDING, "Tooling", ARCHITECTURE, RECORD_SINCE, CORRECTIONS_LOG)
CORRECTION_NOTE = "> **Corrected "
SUPERSEDING = "Superseding note"
"""The `section` of a note that supersedes a line below it. Such a note is structure, and no line of the record."""
_BELOW = " below is superseded by "

OPENING = pattern(r"<!-- mem ([0-9a-f]{12}) \| (\S+) \| (.*) -->\s*$")
_CLOSING = pattern(r"<!-- /mem ([0-9a-f]{12}) -->")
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
    text: str
    line: int
    section: str
    """One of `SECTIONS`, or any other heading as it is written."""
    entry: RecordEntry | None
    about: str | None = None
    """In a standing section, the sub-heading that it stands under."""
    superseded: bool = False
    """Whether a note above it, or above its entry, says so."""


def write_entry(
    title: str, name: str, digest: str, subject: str, time: datetime, blocks: Sequence[Sequence[str]]
) -> str:
    """An entry holding the blocks verbatim. No text can contain its own digest, so none can end the entry early."""
    for character, escape in _ESCAPES:
        subject = subject.replace(character, escape)
    heading = one_line(f"{write_day(time)} · {title} · {name}").replace("<!--", "\\<!--")
    precision = "milliseconds" if time.microsecond else "seconds"
    lines = [f"#### {heading}", f"<!-- mem {digest} | {write_time(time, precision)} | {subject} -->", ""]
    for block in blocks:
        closer = pieces(block)[-1].closer
        lines += [*block, closer, ""] if closer else [*block, ""]
    return "\n".join([*lines, f"<!-- /mem {digest} -->"])


def quotation(item: str) -> str:
    """An item's words on one line. They are never cut short, so that whatever redacts the item finds them too."""
    first, _, rest = item.partition("\n")
    return "“" + one_line(f"{split_tag(first)[1]} {rest}").replace("<!--", "\\<!--") + "”"


def headline(item: str) -> str:
    """The quotation of an item's first line, without what it says that it supersedes."""
    return quotation(without_claim(item.partition("\n")[0]))


def write_superseding(old: str, new: str, source: str, time: datetime) -> str:
    """The note that goes above an earlier item's entry. It names the item by its words, so it holds in any file."""
    return f"{CORRECTION_NOTE}{write_day(time)}:** {quotation(old)}{_BELOW}{headline(new)} ({source})."


def note_key(note: str) -> str:
    """What a superseding note has in common with the `item_key` of the item that it is about."""
    return _squeezed(note.partition(":**")[2]).partition(_squeezed(_BELOW))[0]


def item_key(item: str) -> str:
    return _squeezed(quotation(item)).partition(_squeezed(_BELOW))[0]


def is_successor(note: str, item: str) -> bool:
    """Whether a superseding note names this item as the one that holds now."""
    return _squeezed(_BELOW + headline(item)) in _squeezed(note)


def is_superseding(text: str) -> bool:
    return text.startswith(CORRECTION_NOTE) and _squeezed(_BELOW) in _squeezed(text)


def _squeezed(text: str) -> str:
    """Text without what a formatter or an export may change."""
    return re.sub(r"""[\s\\>*_"“”]""", "", unescape(text))


def read_subject(marker: str) -> str:
    for character, escape in reversed(_ESCAPES):
        marker = marker.replace(escape, character)
    return marker


def section_name(title: str) -> str:
    """The spec's name for a heading that is one of its sections, however it is numbered, cased or continued."""
    key = name_key(re.sub(r"^[\d.) §]+|[(—–:].*| - .*", "", plain(title)))
    if key.startswith(name_key(RECORD_SINCE)) or key in ("record", "therecord"):
        return RECORD_SINCE
    if key in ("corrections", "correctionlog"):
        return CORRECTIONS_LOG
    return next((name for name in SECTIONS if name_key(name) == key), plain(title))


class Record:
    """One record file's structure. Whatever stands between an entry's markers is text, never structure."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self.marked = list(_marked_entries(lines))

    @cached_property
    def _outline(self) -> list[Piece | RecordEntry]:
        outline: list[Piece | RecordEntry] = []
        at = 0
        for entry in self.marked:
            outline += [*pieces(self.lines, at, entry.start, open_fences=False), entry]
            at = entry.body.stop + 1
        return outline + pieces(self.lines, at, open_fences=False)

    @cached_property
    def headings(self) -> list[Piece]:
        return [part for part in self._outline if isinstance(part, Piece) and part.kind == "heading"]

    @cached_property
    def items(self) -> list[RecordItem]:
        items: list[RecordItem] = []
        section, section_level = "", 0
        entry, entry_level = None, 0
        about, about_level = None, 0
        above: list[str] = []
        above_entry: list[str] = []
        for part in self._outline:
            if isinstance(part, Piece) and self.lines[part.start].startswith(CORRECTION_NOTE):
                notes = self._superseding(part)
                items += notes
                above += (note.text for note in notes)
                continue
            if isinstance(part, RecordEntry):
                entry = None
                found = pieces(self.lines, part.body.start, part.body.stop)
                items += (self._item(piece, section, part, None, above) for piece in found if piece.kind != "rule")
            elif part.kind != "heading":
                if part.kind == "rule" or self.lines[part.start].startswith("<!--"):
                    continue
                items.append(self._item(part, section, entry, about, above + above_entry if entry else above))
            elif dated := _hand_written_entry(part):
                entry, entry_level, above_entry = dated, part.level, above
            elif entry is None or part.level <= entry_level:
                entry, name = None, section_name(part.title)
                if section not in SECTIONS or part.level <= section_level:
                    section, section_level, about = name, part.level, None
                elif section in STANDING and (about is None or part.level <= about_level):
                    about, about_level = name, part.level
            above = []
        return [item for item in items if item.entry or item.section in SECTIONS or not _is_legend(item.text)]

    def _item(
        self, piece: Piece, section: str, entry: RecordEntry | None, about: str | None, notes: Sequence[str]
    ) -> RecordItem:
        text = "\n".join(self.lines[piece.start : piece.end])
        superseded = bool(notes) and item_key(text) in map(note_key, notes)
        return RecordItem(text, piece.start, section, entry, about, superseded)

    def _superseding(self, piece: Piece) -> list[RecordItem]:
        """The superseding notes in one quotation, which an editor may have wrapped or run together."""
        starts = [at for at in range(piece.start, piece.end) if self.lines[at].startswith(CORRECTION_NOTE)]
        texts = ((start, "\n".join(self.lines[start:end])) for start, end in pairwise([*starts, piece.end]))
        return [RecordItem(text, start, SUPERSEDING, None) for start, text in texts if is_superseding(text)]

    def section(self, name: str) -> Piece | None:
        return next((heading for heading in self.headings if section_name(heading.title) == name), None)

    def section_end(self, heading: Piece) -> int:
        """Where to append to a section. A block pasted by hand may bring headings, so only the last entry counts."""
        peers = [other for other in self.headings if other.start > heading.start and other.level <= heading.level]
        limit = next((peer.start for peer in peers if section_name(peer.title) in SECTIONS), len(self.lines))
        starts = [entry.start for entry in self.marked] + [h.start for h in self.headings if _hand_written_entry(h)]
        last = max((start for start in starts if heading.start < start < limit), default=heading.start)
        end = next((peer.start for peer in peers if peer.start > last), limit)
        return content_end(self.lines, heading.end, end)


def _is_legend(text: str) -> bool:
    """Whether this is part of a file's own header, which names its layer and explains the tags."""
    return bool(re.search(r"(?is)last absorbed\W*:|^\W*layer\W*:|\[stated\\?\].*\[inferred\\?\]", text[:600]))


def _marked_entries(lines: Sequence[str]) -> Iterator[RecordEntry]:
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
        if at < done:
            continue
        # Formatters put a blank line between a heading and what follows it.
        start = next((n for n in (at - 1, at - 2) if n >= done and lines[n].startswith("#")), at)
        heading, _, source = lines[start].rpartition(" · ") if start < at else ("", "", "")
        time = read_time(opening[2]) or LONG_AGO
        subject, title = read_subject(opening[3]), heading.partition(" · ")[2]
        yield RecordEntry(start, range(at + 1, end), time, source.strip(), opening[1], subject, title)
        done = end + 1


def _hand_written_entry(heading: Piece) -> RecordEntry | None:
    title = plain(heading.title) if heading.title.lstrip("*_")[:1].isdigit() else ""
    day = day_in(title[:20])
    if not day:
        return None
    source = title[title.rfind("mem-") :] if "mem-" in title else ""
    stamp = stamp_of(source)
    time = stamp.time if stamp and stamp.time and stamp.time.date() == day.date() else day
    title = title.removesuffix(source).partition(" · ")[2].strip(" ·")
    return RecordEntry(heading.start, range(heading.end, heading.end), time, source, title=title)
