"""Reading a library's tombstones, and its files as they stand once those are applied."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from memlib.backends.errors import Unreachable
from memlib.backends.store import Content, Entry, Store
from memlib.format.addendum import read_note
from memlib.format.encoding import NotText, decode, read_text
from memlib.format.episode import read_episode
from memlib.format.tombstone import Tombstone, read_tombstones
from memlib.view.occurrences import GAP
from memlib.view.redaction import Redacted, redact

MAX_TOMBSTONES_BYTES = 50 * 1024 * 1024


def tombstones_in(store: Store, entries: Sequence[Entry]) -> list[Tombstone]:
    """Oldest first, and each once, however many copies a sync client has made."""
    found: set[Tombstone] = set()
    for content in store.read_many(entries, MAX_TOMBSTONES_BYTES):
        if isinstance(content, Unreachable) and not store.offline:
            raise content
        with suppress(NotText):
            found.update(read_tombstones(read_text(content.data)) if isinstance(content, Content) else ())
    return sorted(found)


def redact_note(text: str, tombstone: Tombstone) -> Redacted:
    """A note is never left empty, which would have it held."""
    redacted = redact(text, tombstone)
    is_emptied = redacted.edits and not redacted.text.strip()
    return redacted._replace(text=f"# Addendum — {GAP}\n") if is_emptied else redacted


def time_of_note(content: Content, now: datetime) -> datetime:
    """Where a note gives only its minute, the store's time places it within that. Raises `NotText`."""
    entry = content.entry
    note = read_note(entry.name, entry.id, content.data, entry.modified, now, exported=entry.kind == "document")
    if note.guessed or note.addendum.time:
        return note.time
    return min(max(note.time, entry.modified), note.time + timedelta(minutes=1))


def time_of_episode(content: Content) -> datetime:
    """Raises `NotText`."""
    return read_episode(read_text(content.data), content.entry.name, content.entry.modified)[0].time


def screened_note(content: Content, tombstones: Sequence[Tombstone], now: datetime) -> Content:
    """The note as a pass will leave it: without what was forgotten after it was said."""
    with suppress(NotText):
        return _screened(content, tombstones, time_of_note(content, now))
    return content


def screened_episode(content: Content, tombstones: Sequence[Tombstone]) -> Content:
    with suppress(NotText):
        return _screened(content, tombstones, time_of_episode(content))
    return content


def _screened(content: Content, tombstones: Sequence[Tombstone], said: datetime) -> Content:
    text, encoding = decode(content.data)
    for tombstone in tombstones:
        text = redact_note(text, tombstone).text if tombstone.covers(said) else text
    return content._replace(data=encoding.encode(text))
