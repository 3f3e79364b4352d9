"""The lines of the record and of the waiting long blocks, each with its subject, time and source."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from memlib.format.addendum import Note
from memlib.format.keys import name_key
from memlib.format.names import LONG_TERM_FILE
from memlib.format.record import CORRECTIONS_LOG, STANDING, SUPERSEDING, RecordEntry, RecordItem, section_name
from memlib.format.times import LONG_AGO
from memlib.view.notes import numbered_items
from memlib.view.routing import Routing, file_subject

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
    """Whether a note in the record says that it is superseded."""
    title: str = ""
    """The title of its entry or addendum."""
    number: int = 0
    """Where it starts in its core file or waiting addendum, counted from 1."""

    @property
    def owner(self) -> str | None:
        """For a line of a standing section, the name of the sub-heading that it stands under."""
        return self.subject if self.standing and self.subject and not standing_section(self.subject) else None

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
        stored_line(item, number, name)
        for number, (name, items) in records.items()
        for item in items
        if is_remembered(item)
    ]


def is_remembered(item: RecordItem) -> bool:
    """Whether an item is a line of the record, unlike a superseding note or a row of the corrections log."""
    return bool(item.entry and item.entry.subject is not None) or item.section not in (CORRECTIONS_LOG, SUPERSEDING)


def stored_line(item: RecordItem, file: int, name: str) -> Line:
    """Return an item of the record file with this number and name as a line."""
    entry = item.entry or _NO_ENTRY
    subject: str | None
    if entry.subject is not None:
        subject, standing = entry.subject, standing_section(entry.subject)
    elif file == LONG_TERM_FILE:
        subject, standing = item.about, item.section if item.section in STANDING else None
    else:
        subject, standing = file_subject(name) or item.about, None
    source = entry.source, entry.digest or ""
    return Line(
        item.text, file, entry.time, subject, standing, *source, False, item.superseded, entry.title, item.line + 1
    )


def waiting_lines(notes: Iterable[Note], routing: Routing) -> list[Line]:
    """Return the lines of the notes' long blocks."""
    lines: list[Line] = []
    for note in notes:
        for block in (block for block in note.addendum.blocks if block.disposition == "long"):
            place = (routing.route(block.subject).number, note.time, block.subject, standing_section(block.subject))
            lines += (
                Line("\n".join(item), *place, note.name, note.digest, True, False, note.addendum.title, number)
                for number, item in numbered_items(note, block)
            )
    return lines


@cache
def standing_section(subject: str) -> str | None:
    """Return the standing section that a subject names, if it names one."""
    name = section_name(subject)
    return name if name in STANDING else None
