"""Reading addenda as notes. A bad file stops no other."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from memlib.backends.errors import NotFound, StoreError
from memlib.backends.store import Content, Entry, Store, read_all
from memlib.format.addendum import CLOCK_SLACK, MAX_NOTE_BYTES, Block, Note, read_note
from memlib.format.encoding import NotText
from memlib.format.manifest import Notice
from memlib.format.markdown import pieces
from memlib.format.names import digest
from memlib.view.order import in_sequence

if TYPE_CHECKING:
    from memlib.format.tombstone import Tombstone

NoteFile = tuple[Entry, Content | StoreError]
"""An addendum as it was listed, with its bytes or the reason why they cannot be had."""


class Notes(NamedTuple):
    """What some addenda hold."""

    notes: list[Note]
    """Those that can be absorbed, oldest first."""
    held: list[Notice]
    """The files that cannot be absorbed as they are, each with its cause."""


def read_notes(store: Store, entries: Sequence[Entry], now: datetime) -> Notes:
    """Read and parse these addenda as they are stored. For those that wait, ask a `View`."""
    return parse_notes(read_note_files(store, entries), now)


def read_note_files(store: Store, entries: Sequence[Entry]) -> list[NoteFile]:
    """Read these addenda. One that has gone since the listing was archived meanwhile, and is left out."""
    files = read_all(store, entries, MAX_NOTE_BYTES, partial=True)
    return [(entry, content) for entry, content in files if not isinstance(content, NotFound)]


def parse_notes(files: Iterable[NoteFile], now: datetime, tombstones: Sequence["Tombstone"] = ()) -> Notes:
    """Parse addenda, without the text that these tombstones cover."""
    notes, held = [], []
    for entry, content in files:
        if isinstance(content, StoreError):
            held.append(Notice(entry.name, f"it cannot be read: {content}"))
            continue
        if tombstones:
            from memlib.view.tombstones import screened_note

            content = screened_note(content, tombstones, now)
        try:
            note = note_in(Content(entry, content.data), now)
        except NotText as cause:
            held.append(Notice(entry.name, f"it {cause}"))
            continue
        if note.addendum.time and any(abs(entry.modified - each.time) < CLOCK_SLACK for each in tombstones):
            # The forget may have rewritten the file, whose time then says nothing of the writer's clock.
            note = note if note.guessed else note._replace(written=note.addendum.time)
        notes.append(note)
    return Notes(in_sequence(notes), held)


def note_in(content: Content, now: datetime) -> Note:
    """Parse one addendum as it is stored. Raises `NotText`."""
    entry, data = content
    exported = entry.kind == "document"
    return read_note(entry.name, entry.id, data, entry.modified, now, exported=exported, arrived=entry.created)


def version_of(content: Content) -> str:
    """Return a text that changes with a file's name or bytes."""
    return f"{content.entry.name} {content.entry.version or digest(content.data.decode('latin-1'))}"


def numbered_items(note: Note, block: Block) -> list[tuple[int, list[str]]]:
    """Return a block's items as lines, each with the number of its first line in the note. A rule is no item."""
    lines = note.addendum.text_of(block.numbers)
    return [
        (block.numbers[each.start] + 1, lines[each.start : each.end]) for each in pieces(lines) if each.kind != "rule"
    ]


def items_of(note: Note, block: Block) -> list[list[str]]:
    """Return a block's items as lines."""
    return [lines for _, lines in numbered_items(note, block)]
