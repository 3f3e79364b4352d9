"""A file's items, grouped into passages: the items that were written together, and so explain one another."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple

from memlib.format.addendum import Note
from memlib.format.episode import Episode
from memlib.format.index import POINTERS, Index
from memlib.format.manifest import Manifest
from memlib.format.markdown import is_hint, pieces, plain
from memlib.format.names import FIRST_SUBJECT_FILE
from memlib.format.record import CORRECTIONS_LOG, RECORD_SINCE, SUPERSEDING, Record, item_key, note_key
from memlib.format.state import State, full_name, is_only_a_date, split_earlier
from memlib.format.times import LONG_AGO, read_time
from memlib.view.lines import is_remembered, standing_section, stored_lines
from memlib.view.notes import numbered_items

Kind = Literal["record", "state", "drop", "carried", "correction", "pointer", "episode", "retired"]


class PassageItem(NamedTuple):
    """One item, to be indexed."""

    line: int
    """Where it starts, counted from 1."""
    text: str
    superseding_note: str | None = None


class Passage(NamedTuple):
    """Items that were written together, with what they have in common."""

    kind: Kind
    items: Sequence[PassageItem]
    time: datetime
    subject: str | None = None
    title: str = ""
    note: str = ""
    """The name of the addendum that it came from."""
    digest: str = ""
    standing: str | None = None
    number: int = 0
    """For a part of the record, the number of its core file."""
    has_facts: bool = False
    """Whether the view takes its items for lines, which may be facts."""


def of_record(number: int, name: str, lines: Sequence[str]) -> Iterator[Passage]:
    """Yield a record file's entries, and each line that stands in none by itself."""
    notes: dict[str, str] = {}
    for (section, entry, _), run in groupby(Record(lines).items, attrgetter("section", "entry", "about")):
        found = list(run)
        if section == SUPERSEDING:
            notes |= {note_key(note.text): note.text for note in found}
        items = [
            PassageItem(item.line + 1, item.text, notes[item_key(item.text)] if item.superseded else None)
            for item in found
            if (entry and entry.digest) or not is_hint(item.text)
        ]
        line = stored_lines(found[:1], number, name)[0]
        about = line.source, line.digest, line.standing, number, is_remembered(found[0])
        if entry:
            title = plain(lines[entry.start]).lstrip("# ").removesuffix(entry.source).partition(" · ")[2]
            yield Passage("record", items, line.time, line.subject, title, *about)
        else:
            kind: Kind = "correction" if section == CORRECTIONS_LOG else "record"
            title = "" if section == RECORD_SINCE else section
            yield from (Passage(kind, [item], line.time, line.subject, title, *about) for item in items)


def of_state(state: State) -> Iterator[Passage]:
    """Yield each item of the short-term file by itself."""
    for entry in filter(None, [*state.entries, state.carried_up]):
        kind: Kind = "carried" if entry is state.carried_up else "state"
        for item in (item for item in entry.items if not is_only_a_date(item.text)):
            subject = full_name(entry.subject, item.group) if kind == "state" and entry.subject else None
            yield Passage(kind, [PassageItem(item.start + 1, split_earlier(item.text)[0])], item.time, subject)


def of_index(index: Index) -> Iterator[Passage]:
    """Yield the index's routing rows and pointers. The rest of it is instructions, with an invented example."""
    routes = [index.row_cells[row.number][0] for row in index.rows if row.number >= FIRST_SUBJECT_FILE]
    for at in [*routes, *(index.table(POINTERS) or range(0))[2:]]:
        yield Passage("pointer", [PassageItem(at + 1, index.lines[at])], LONG_AGO)


def of_note(note: Note) -> Iterator[Passage]:
    """Yield an addendum's long blocks, and each of its other items by itself."""
    for block in note.addendum.blocks:
        items = [PassageItem(number, "\n".join(lines)) for number, lines in numbered_items(note, block)]
        about = (note.time, block.subject, note.addendum.title, note.name, note.digest)
        if block.is_library_wide:
            yield from (Passage("pointer", [item], *about) for item in items)
        elif block.disposition in ("long", "index"):
            yield Passage(
                "record", items, *about, standing_section(block.subject), has_facts=block.disposition == "long"
            )
        else:
            yield from (Passage("drop" if block.disposition == "drop" else "state", [item], *about) for item in items)


def of_episode(episode: Episode, start: int) -> Iterator[Passage]:
    """Yield an episode's summary. `start` is the index of the summary's first line in its file."""
    lines = episode.summary.split("\n")
    found = (piece for piece in pieces(lines) if piece.kind != "rule")
    if items := [PassageItem(start + piece.start + 1, "\n".join(lines[piece.start : piece.end])) for piece in found]:
        yield Passage("episode", items, episode.time)


def of_manifest(manifest: Manifest, lines: Sequence[str]) -> Iterator[Passage]:
    """Yield the items that a pass took out of state."""
    places = {line[2:]: number for number, line in enumerate(lines, 1) if line.startswith("> ")}
    for departure in manifest.departures:
        item = PassageItem(places.get(departure.text.partition("\n")[0], 1), departure.text)
        yield Passage("retired", [item], read_time(manifest.time) or LONG_AGO, departure.subject)
