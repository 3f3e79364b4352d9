"""The lines of the record and of the waiting long blocks, each with its subject, time and source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from memlib.format.addendum import Note
from memlib.format.record import CORRECTIONS_LOG, STANDING, SUPERSEDING, RecordItem, section_name
from memlib.format.times import LONG_AGO
from memlib.view.routing import Routing, file_subject
from memlib.view.state import items_of


@dataclass(slots=True, eq=False)
class Line:
    """One item of the record, or of a long block that still waits."""

    text: str
    file: int
    time: datetime
    subject: str | None
    """None for a hand-written line whose subject is unknown."""
    standing: str | None
    """The standing section that it is in, or that it was filed under."""
    source: str = ""
    digest: str = ""
    waiting: bool = False
    superseded: bool = False
    """Set by `Facts`: it no longer holds, for whatever reason."""
    noted: bool = False
    """A note in the record says that it is superseded."""
    title: str = ""
    """Of its entry or addendum."""

    @property
    def owner(self) -> str | None:
        """For a line of a standing section, the name of the sub-heading that it stands under."""
        return self.subject if self.standing and self.subject and not standing_section(self.subject) else None


def record_lines(records: Mapping[int, tuple[str, Sequence[RecordItem]]]) -> list[Line]:
    """Every item of the record files, given by number with their names. The corrections log holds no facts."""
    lines = []
    for number, (name, items) in records.items():
        known = None if number == 1 else file_subject(name)
        for text, _, section, entry, about, noted in items:
            if entry and entry.subject is not None:
                standing = standing_section(entry.subject)
                line = Line(text, number, entry.time, entry.subject, standing, entry.source, entry.digest or "")
            elif section not in (CORRECTIONS_LOG, SUPERSEDING):
                standing = section if number == 1 and section in STANDING else None
                time, source = (entry.time, entry.source) if entry else (LONG_AGO, "")
                line = Line(text, number, time, known or about, standing, source)
            else:
                continue
            line.noted, line.title = noted, entry.title if entry else ""
            lines.append(line)
    return lines


def waiting_lines(notes: Iterable[Note], routing: Routing) -> list[Line]:
    lines: list[Line] = []
    for note in notes:
        for block in (block for block in note.addendum.blocks if block.disposition == "long"):
            place = (routing.route(block.subject).number, note.time, block.subject, standing_section(block.subject))
            texts = map("\n".join, items_of(note, block))
            lines += (Line(text, *place, note.name, note.digest, True, title=note.addendum.title) for text in texts)
    return lines


@cache
def standing_section(subject: str) -> str | None:
    name = section_name(subject)
    return name if name in STANDING else None
