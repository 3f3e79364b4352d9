"""A file's items, grouped into passages: the items that were written together, and so explain one another."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple

from memlib.format.addendum import Block, Note
from memlib.format.answers import answer_in
from memlib.format.episode import Episode
from memlib.format.index import POINTERS, Index
from memlib.format.items import is_earlier, with_headings
from memlib.format.manifest import Manifest
from memlib.format.markdown import pieces, plain
from memlib.format.names import FIRST_SUBJECT_FILE
from memlib.format.patterns import pattern
from memlib.format.record import ARCHITECTURE, RECORD_SINCE, SUPERSEDING, Record, item_key, note_key, section_name
from memlib.format.references import reference
from memlib.format.state import (
    Group,
    State,
    StateItem,
    full_name,
    group_name,
    is_only_a_date,
    own_item,
    read_earlier,
    split_earlier,
)
from memlib.format.times import LONG_AGO, read_time, start_of
from memlib.view.lines import Line, is_remembered, runs_of, stored_lines, waiting_lines
from memlib.view.notes import numbered_items
from memlib.view.routing import Routing
from memlib.view.statements import is_shown

Kind = Literal["record", "probe", "answer", "state", "drop", "carried", "correction", "pointer", "episode", "retired"]
"""What a passage is. A `probe` is a line of the record in which memlib has noted its own workings."""

_WITHDRAWN = "withdrawn in its source"
_OWN_LINE = pattern(
    r"\W*(?:(?:Probe of|As probed on|Upgraded to v2 on|Adopted by memlib on) \d{4}\W"
    r"|The filing-time trigger is set up on each machine)"
)


class PassageItem(NamedTuple):
    """One item, to be indexed."""

    line: int
    """Where it starts, counted from 1."""
    text: str
    heading: str = ""
    """The headings and lead-in line that it stands under."""
    superseding_note: str | None = None
    is_markup: bool = False
    """Whether it is only the tags or embeds of an imported file."""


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
    ref: str | None = None
    """For a state item, its reference, as far as its own file tells."""


def of_record(number: int, name: str, record: Record) -> Iterator[Passage]:
    """Yield the entries in a part of a record, and each line that stands in none by itself."""
    notes: dict[str, str] = {}
    for run in runs_of(record.items):
        section, entry = run[0].section, run[0].entry
        if section == SUPERSEDING:
            notes |= {note_key(note.text): note.text for note in run}
            continue
        found = stored_lines(run, number, name)
        if entry:
            title = plain(record.lines[entry.start]).lstrip("# ").removesuffix(entry.source).partition(" · ")[2]
        else:
            title = "" if section == RECORD_SINCE else section
        kind: Kind = "record" if is_remembered(run[0]) else "correction"
        for together in [found] if entry else ([line] for line in found):
            yield from _of_lines(kind, together, title, number, notes)


def _of_lines(kind: Kind, lines: Sequence[Line], title: str, number: int, notes: dict[str, str]) -> Iterator[Passage]:
    """Yield the lines of one entry, with its answers and memlib's own lines set apart. A bare heading is left out.

    Imported lines have a time of their own, so each run of them is a passage.
    """
    for _, run in groupby(lines, attrgetter("time")):
        first, *rest = run
        is_on_memlib = ARCHITECTURE in (title, section_name(first.subject or ""))
        items: dict[Kind, list[PassageItem]] = {kind: [], "probe": [], "answer": []}
        for line in first, *rest:
            note = notes.get(item_key(line.text), _WITHDRAWN) if line.noted else None
            is_markup = bool(line.imported and line.imported.role == "markup")
            item = PassageItem(line.number, line.text, line.heading, note, is_markup)
            if is_shown(line):
                items["probe" if is_on_memlib and _OWN_LINE.match(line.text) else kind].append(item)
            elif kind == "record" and answer_in(line.text):
                items["answer"].append(item)
        about = first.time, first.subject, title, first.source, first.digest, first.standing, number
        yield from (Passage(each, found, *about) for each, found in items.items() if found)


def of_state(state: State) -> Iterator[Passage]:
    """Yield each item of the short-term file by itself, and each earlier value."""
    for entry in state.entries:
        # Only their common time ties the items of a list to its lead-in.
        for _, run in groupby(entry.items, attrgetter("time", "group")):
            items = [item for item in run if not is_only_a_date(item.text)]
            for item, heading in zip(items, with_headings([item.text for item in items]), strict=True):
                for value in _values(item, heading or ""):
                    yield _of_item("state", value, item.time, entry.subject, item.group)
    for item in state.carried_up.items if state.carried_up else ():
        subject, group = (item.origin.subject, item.origin.group) if item.origin else ("", ())
        yield _of_item("carried", PassageItem(item.start + 1, item.text), item.time, subject, group)


def _values(item: StateItem, heading: str) -> Iterator[PassageItem]:
    """Yield a state item without its earlier values, and then each of those as an item of its own."""
    text, earlier = split_earlier(item.text)
    yield PassageItem(item.start + 1, text, heading)
    children = enumerate(item.text.split("\n")[1:], item.start + 2)
    numbers = (number for number, child in children if is_earlier(child.lstrip()))
    for value in earlier:
        yield PassageItem(next(numbers, item.start + 1), value.as_item, heading)


def _of_item(kind: Kind, item: PassageItem, time: datetime, subject: str, group: Group = ()) -> Passage:
    """Return the passage of one state item. An earlier value has the words and the day that it had when it was said."""
    if earlier := read_earlier(item.text):
        item, time = item._replace(text=earlier.text), start_of(earlier.day)
    ref = reference(subject, group_name(group), own_item(item.text))
    return Passage(kind, [item], time, full_name(subject, group) if subject else None, ref=ref)


def subject_names(name: str) -> set[str]:
    """Return the subjects that a state item's passage may mean: its name may go on with a sub-heading."""
    return {name, name.partition(" / ")[0]}


def of_index(index: Index) -> Iterator[Passage]:
    """Yield the index's routing rows and pointers. The rest of it is instructions, with an invented example."""
    routes = [index.row_cells[row.number][0] for row in index.rows if row.number >= FIRST_SUBJECT_FILE]
    for at in [*routes, *(index.table(POINTERS) or range(0))[2:]]:
        yield Passage("pointer", [PassageItem(at + 1, index.lines[at])], LONG_AGO)


def of_note(note: Note, routing: Routing) -> Iterator[Passage]:
    """Yield the entries that an addendum adds to the record, and each of its other items by itself."""
    for _, lines in groupby(waiting_lines([note], routing), attrgetter("subject")):
        yield from _of_lines("record", list(lines), note.addendum.title, 0, {})
    for block in note.addendum.blocks:
        if block.is_library_wide or block.disposition not in ("long", "index"):
            yield from _of_block(note, block)


def _of_block(note: Note, block: Block) -> Iterator[Passage]:
    """Yield each item of a block of pointers, drops or state. Text that is to be carried is one item, as in state."""
    kind: Kind = "pointer" if block.is_library_wide else "drop" if block.disposition == "drop" else "state"
    items = [(number, "\n".join(lines)) for number, lines in numbered_items(note, block)]
    if block.disposition == "carry":
        items = [(block.numbers[0] + 1, "\n".join(note.addendum.text_of(block.numbers)))] if items else []
    for (number, text), heading in zip(items, with_headings([text for _, text in items]), strict=True):
        item = PassageItem(number, text, heading or "")
        yield Passage(kind, [item], note.time, block.subject, note.addendum.title, note.name, note.digest)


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
        yield _of_item("retired", item, read_time(manifest.time) or LONG_AGO, departure.subject)
