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
from memlib.format.record import CORRECTIONS_LOG, RECORD_SINCE, STANDING, Record
from memlib.format.state import State, full_name, is_only_a_date
from memlib.format.times import LONG_AGO, read_time
from memlib.view.lines import standing_section
from memlib.view.routing import file_subject

Kind = Literal["record", "state", "drop", "carried", "correction", "pointer", "episode", "retired"]


class Passage(NamedTuple):
    kind: Kind
    items: Sequence[tuple[int, str]]
    """Each item's line, counted from 1, and its text as stored."""
    time: datetime
    subject: str | None = None
    title: str = ""
    note: str = ""
    """The name of the addendum that it came from."""
    digest: str = ""
    standing: str | None = None


def of_record(number: int, name: str, lines: Sequence[str]) -> Iterator[Passage]:
    known = None if number == 1 else file_subject(name)
    for (section, entry, about), group in groupby(Record(lines).items, attrgetter("section", "entry", "about")):
        items = [(item.line + 1, item.text) for item in group if (entry and entry.digest) or not is_hint(item.text)]
        standing = section if number == 1 and section in STANDING else None
        if entry:
            title = plain(lines[entry.start]).lstrip("# ").removesuffix(entry.source).partition(" · ")[2]
            subject, standing = (
                (entry.subject, standing_section(entry.subject)) if entry.subject else (known or about, standing)
            )
            yield Passage("record", items, entry.time, subject, title, entry.source, entry.digest or "", standing)
        else:
            # The lines of a section are a list of separate things.
            kind: Kind = "correction" if section == CORRECTIONS_LOG else "record"
            title = "" if section == RECORD_SINCE else section
            yield from (Passage(kind, [item], LONG_AGO, known or about, title, standing=standing) for item in items)


def of_state(state: State) -> Iterator[Passage]:
    for entry in filter(None, [*state.entries, state.carried_up]):
        kind: Kind = "carried" if entry is state.carried_up else "state"
        subject = entry.subject if kind == "state" else None
        yield from (
            Passage(kind, [(item.start + 1, item.text)], item.time, full_name(subject, item.group) if subject else None)
            for item in entry.items
            if not is_only_a_date(item.text)
        )


def of_index(index: Index) -> Iterator[Passage]:
    """Only what the user's library adds: the rest of the index is instructions, with an invented example."""
    routes = [index.row_cells[row.number][0] for row in index.rows if row.number >= 3]
    for at in [*routes, *(index.table(POINTERS) or range(0))[2:]]:
        yield Passage("pointer", [(at + 1, index.lines[at])], LONG_AGO)


def of_note(note: Note) -> Iterator[Passage]:
    for block in note.addendum.blocks:
        lines = note.addendum.text_of(block.numbers)
        items = [(block.numbers[at - 1] + 1, text) for at, text in _items(lines)]
        about = (note.time, block.subject, note.addendum.title, note.name, note.digest)
        if block.is_library_wide:
            yield from (Passage("pointer", [item], *about) for item in items)
        elif block.disposition in ("long", "index"):
            yield Passage("record", items, *about, standing_section(block.subject))
        else:
            yield from (Passage("drop" if block.disposition == "drop" else "state", [item], *about) for item in items)


def of_episode(episode: Episode, start: int) -> Iterator[Passage]:
    """`start` is the index of the summary's first line in its file."""
    if items := [(start + at, text) for at, text in _items(episode.summary.split("\n"))]:
        yield Passage("episode", items, episode.time)


def of_manifest(manifest: Manifest, lines: Sequence[str]) -> Iterator[Passage]:
    places = {line[2:]: number for number, line in enumerate(lines, 1) if line.startswith("> ")}
    for departure in manifest.departures:
        item = (places.get(departure.text.partition("\n")[0], 1), departure.text)
        yield Passage("retired", [item], read_time(manifest.time) or LONG_AGO, departure.subject)


def _items(lines: Sequence[str]) -> list[tuple[int, str]]:
    return [(p.start + 1, "\n".join(lines[p.start : p.end])) for p in pieces(lines) if p.kind != "rule"]
