"""Reading the addenda that wait in the root."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from memlib.backends.errors import NotFound, StoreError, Unreachable
from memlib.backends.store import Entry, Store
from memlib.format.addendum import MAX_NOTE_BYTES, Note, in_order, read_note
from memlib.format.encoding import NotText
from memlib.format.manifest import Notice
from memlib.view.root import Root

if TYPE_CHECKING:
    from memlib.format.tombstone import Tombstone


class Notes(NamedTuple):
    notes: list[Note]
    """Oldest first."""
    held: list[Notice]
    """The files that cannot be absorbed as they are, each with its cause."""


def read_waiting(root: Root, now: datetime) -> Notes:
    """The notes in the root, without what was forgotten after they were said."""
    return read_notes(root.store, root.addenda, now, root.tombstones if root.addenda else ())


def read_notes(store: Store, entries: Sequence[Entry], now: datetime, tombstones: Sequence["Tombstone"] = ()) -> Notes:
    """A bad file stops no other. One that has gone since the listing was archived meanwhile, and is left out."""
    notes, held = [], []
    for entry, content in zip(entries, store.read_many(entries, MAX_NOTE_BYTES), strict=True):
        if isinstance(content, Unreachable) and not store.offline:
            raise content
        if isinstance(content, NotFound):
            continue
        if isinstance(content, StoreError):
            held.append(Notice(entry.name, f"it cannot be read: {content}"))
            continue
        if tombstones:
            from memlib.view.tombstones import screened_note

            content = screened_note(content, tombstones, now)
        try:
            exported = entry.kind == "document"
            notes.append(read_note(entry.name, entry.id, content.data, entry.modified, now, exported=exported))
        except NotText as cause:
            held.append(Notice(entry.name, f"it {cause}"))
    return Notes(sorted(notes, key=in_order), held)
