"""The lines of the record and of the waiting long blocks, each with its subject, time and source."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from memlib.format.addendum import Block, Note
from memlib.format.import_mark import ImportMark, import_marks
from memlib.format.items import join_headings, with_headings
from memlib.format.keys import name_key
from memlib.format.names import LONG_TERM_FILE
from memlib.format.record import CORRECTIONS_LOG, STANDING, SUPERSEDING, RecordEntry, RecordItem, section_name
from memlib.format.references import reference, wording
from memlib.format.state import own_item, read_earlier, said_in
from memlib.format.times import LONG_AGO
from memlib.view.notes import numbered_items
from memlib.view.routing import Routing, file_subject

UNPLACED = 2**32
"""The place of whatever is not in the record. It is after all that is."""

_NO_ENTRY = RecordEntry(0, range(0), LONG_AGO, "")


class Line(NamedTuple):
    """One item of the record, or of a long block that still waits. Whether it still holds is for `Facts` to say."""

    text: str
    file: int
    """The number of the core file that it is in, or will go to."""
    time: datetime
    subject: str | None
    """None for a hand-written line whose subject is unknown."""
    standing: str | None
    """The standing section that it is in, or that it was filed under."""
    source: str = ""
    """The name of the addendum that it came from."""
    digest: str = ""
    """The digest of that addendum. A hand-written line has none."""
    waiting: bool = False
    noted: bool = False
    """Whether a note in the record says that it is superseded, or the source that it was imported from did."""
    title: str = ""
    """The title of its entry or addendum."""
    number: int = 0
    """Where it starts in its core file or waiting addendum, counted from 1."""
    heading: str = ""
    """The headings and the lead-in line that it stands under, without which it may mean something else."""
    is_heading: bool = False
    """Whether it is itself a heading or a lead-in, which is shown with the lines below it and not alone."""
    imported: ImportMark | None = None
    """Which file of another tool it came from, and what it was there."""
    place: int = UNPLACED
    """Its position among all the record's lines, if the `Catalogue` gave it. This field stays the last."""

    @property
    def ref(self) -> str:
        """Its reference."""
        earlier = read_earlier(self.text)
        return reference(self.about or "", self.heading, earlier.text if earlier else self.text)

    @property
    def about(self) -> str | None:
        """Its subject, or without one its standing section."""
        return self.subject or self.standing

    @property
    def identity(self) -> str:
        """What every copy of the line has in common: in its addendum, in the record and in the archive."""
        if self.digest:
            return f"{self.digest} {name_key(self.subject or '')} {self.text}"
        return f"{self.file} {self.number}"


Sameness = tuple[str, str]
"""A key that is equal for the copies of one line: their reference and their words."""


def sameness(ref: str, text: str) -> Sameness:
    """Return a reference with its line's words, since among years of lines a few have one reference by chance."""
    return ref, wording(own_item(said_in(text)))


def combined(stored: Sequence[Line], waiting: Iterable[Line]) -> list[Line]:
    """Return the record's lines, then the waiting ones that are not there already.

    A pass writes one entry for each subject of a note, file by file, so each subject is judged by itself. Of a note
    that waits under two names, the first copy counts.
    """
    lines = list(stored)
    recorded = {
        (digest, name_key(subject or "")) for digest, subject in {(each.digest, each.subject) for each in stored}
    }
    first_copies: dict[str, str] = {}
    for line in waiting:
        is_first = first_copies.setdefault(line.digest, line.source) == line.source
        if is_first and (line.digest, name_key(line.subject or "")) not in recorded:
            lines.append(line)
    return lines


def record_lines(records: Mapping[int, tuple[str, Sequence[RecordItem]]]) -> list[Line]:
    """Return the lines of record files, which are given by number, each with its name and items."""
    return [
        line
        for number, (name, items) in records.items()
        for run in runs_of(items)
        if is_remembered(run[0])
        for line in stored_lines(run, number, name)
    ]


def runs_of(items: Sequence[RecordItem]) -> Iterator[list[RecordItem]]:
    """Yield a record's items in runs that share their section, their entry and the hand-written headings above."""
    return (list(run) for _, run in groupby(items, attrgetter("section", "entry", "about", "headings")))


def is_remembered(item: RecordItem) -> bool:
    """Whether an item is a line of the record, unlike a superseding note or a row of the corrections log."""
    return bool(item.entry and item.entry.subject is not None) or item.section not in (CORRECTIONS_LOG, SUPERSEDING)


def stored_lines(run: Sequence[RecordItem], file: int, name: str) -> list[Line]:
    """Return one run of items as lines, given the number and name of their file."""
    first, entry = run[0], run[0].entry or _NO_ENTRY
    subject: str | None
    if entry.subject is not None:
        subject, standing = entry.subject, standing_section(entry.subject)
    elif file == LONG_TERM_FILE:
        subject, standing = first.about, first.section if first.section in STANDING else None
    else:
        subject, standing = file_subject(name) or first.about, None
    place = file, entry.time, subject, standing, entry.source, entry.digest or "", False
    above = join_headings(first.headings)
    lines = []
    for item, own in zip(run, with_headings([item.text for item in run]), strict=True):
        heading = join_headings([above, own or ""]) if above else own or ""
        lines.append(Line(item.text, *place, item.superseded, entry.title, item.line + 1, heading, own is None))
    return _as_imported(lines)


def _as_imported(lines: list[Line]) -> list[Line]:
    """Give each of an entry's lines the time and the standing of the import mark above it. Most entries have none."""
    if not lines or not lines[0].text.startswith(("#", "- [answer]")):
        return lines
    return [
        line._replace(time=min(mark.time, line.time), noted=line.noted or mark.role == "withdrawn", imported=mark)
        if mark
        else line
        for line, mark in zip(lines, import_marks(line.text for line in lines), strict=True)
    ]


def waiting_lines(notes: Iterable[Note], routing: Routing) -> list[Line]:
    """Return the lines that the notes will add to the record."""
    lines: list[Line] = []
    for note in notes:
        for blocks in entry_blocks(note):
            subject = blocks[0].subject
            place = (
                routing.route(subject).number,
                note.time,
                subject,
                standing_section(subject),
                note.source,
                note.digest,
            )
            items = [(number, "\n".join(item)) for block in blocks for number, item in numbered_items(note, block)]
            entry = [
                Line(text, *place, True, False, note.addendum.title, number, heading or "", heading is None)
                for (number, text), heading in zip(items, with_headings([text for _, text in items]), strict=True)
            ]
            lines += _as_imported(entry)
    return lines


def entry_blocks(note: Note) -> list[list[Block]]:
    """Return a note's blocks for each entry that it gets in the record: one for each subject, with its pointers."""
    by_subject: dict[str, list[Block]] = {}
    for block in note.addendum.blocks:
        if block.disposition in ("long", "index") and not block.is_library_wide:
            by_subject.setdefault(name_key(block.subject), []).append(block)
    return list(by_subject.values())


@cache
def standing_section(subject: str) -> str | None:
    """Return the standing section that a subject names, if it names one."""
    name = section_name(subject)
    return name if name in STANDING else None
