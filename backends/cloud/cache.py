"""A local copy of what was read, keyed by ID. It spares downloads, and serves reads while offline."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from memlib.backends import disk
from memlib.backends.cloud.login import Vault
from memlib.backends.cloud.wrapper import StoreWrapper
from memlib.backends.errors import LoginLapsed, NotFound, StoreError, Unreachable
from memlib.backends.store import Content, Entry, Move, Offline, Remnant, Store, check_size, or_raise, outcome
from memlib.local import platforms

FORMAT = 1
KEPT_FOR = 30 * 24 * 3600
_SWEPT_EVERY = 24 * 3600


@dataclass
class _Connection:
    """Whether the store has answered in this use, or is taken for offline. All views of an account share it."""

    answered: bool = False
    offline: Offline | None = None
    has_lapsed: bool = False
    """Whether it is offline because its login has lapsed."""


class CachedStore(StoreWrapper):
    """A store that keeps what it reads, and serves that while the service cannot be reached or the login has lapsed.

    A use goes offline only at its first request. Later, old answers would be mixed with new ones.
    """

    def __init__(self, inner: Store, folder: Path, vault: Vault) -> None:
        super().__init__(inner)
        self._files, self._vault = CacheFiles(folder), vault
        self._connection = _Connection()

    @property
    def offline(self) -> Offline | None:  # type: ignore[override]
        return self._connection.offline

    def refresh(self) -> Sequence[str]:
        self._connection.answered, self._connection.offline, self._connection.has_lapsed = False, None, False
        return self.inner.refresh()

    def stay_local(self) -> None:
        self._connection.offline = Offline("The store was not asked.", None)

    def local_copy(self) -> Self:
        other = super().local_copy()
        other._connection = _Connection()
        other.stay_local()
        return other

    def list(self, folder: str) -> Sequence[Entry]:
        return self._described("list", folder, lambda: self.inner.list(folder))

    def stat(self, id: str) -> Entry:
        return self._described("stat", id, lambda: [self.inner.stat(id)])[0]

    def _described(self, call: str, id: str, ask: Callable[[], Sequence[Entry]]) -> Sequence[Entry]:
        """Ask the store for entries and keep them, or while offline return the kept ones."""
        key = f"{call} {id}"
        if not self.offline:
            try:
                entries = ask()
            except NotFound as error:
                if id == self.root:
                    example = f"{self._vault.scheme}:/Notes"
                    error.add(advice=f"A path starts with a slash, as in {example}. Anything else is taken for an ID.")
                raise
            except Unreachable as error:
                if isinstance(error, LoginLapsed):
                    self._connection.has_lapsed = True
                    self._vault.note_lapse(True)
                if self._connection.answered:
                    raise
                self._connection.offline = Offline(str(error), None)
            else:
                if not self._connection.answered:
                    self._vault.note_lapse(False)
                    self._files.sweep()
                self._connection.answered = True
                self._files.put(key, entries)
                return entries
        return self._kept_offline(key).entries

    def _kept_offline(self, key: str) -> CacheRecord:
        """Return what is kept under the key, or raise `Unreachable`.

        The age that is reported is that of the oldest thing served.
        """
        offline, kept = self.offline, self._files.get(key)
        assert offline
        if not kept:
            raise self._failure(f"{offline.cause} This machine has no copy to read instead.")
        self._connection.offline = offline._replace(as_of=min(kept.time, offline.as_of or kept.time))
        return kept

    def peek(self, entry: Entry, limit: int) -> bytes | None:
        kept = self._files.get(f"file {entry.id}")
        return kept.data if kept and len(kept.data) <= limit else None

    def read(self, entry: Entry, limit: int) -> Content:
        return or_raise(self.read_many([entry], limit)[0])

    def read_many(self, entries: Sequence[Entry], limit: int) -> Sequence[Content | StoreError]:
        results = {place: hit for place, entry in enumerate(entries) if (hit := outcome(self._hit, entry, limit))}
        misses = [place for place in range(len(entries)) if place not in results]
        for place, content in zip(misses, self.inner.read_many([entries[at] for at in misses], limit), strict=True):
            results[place] = content
            if isinstance(content, Content):
                self._files.put(f"file {content.entry.id}", [content.entry], content.data)
        return [results[place] for place in range(len(entries))]

    def _hit(self, entry: Entry, limit: int) -> Content | None:
        """Return the kept bytes if they are this entry's, or while offline whatever version was kept."""
        key = f"file {entry.id}"
        kept = self._files.get(key)
        if kept and _identity(entry) and _identity(kept.entries[0]) == _identity(entry):
            if not self.offline:
                self._files.confirm(key)
        elif self.offline:
            kept = self._kept_offline(key)
            entry = kept.entries[0]
        else:
            return None
        check_size(entry.name, len(kept.data), limit)
        return Content(entry, kept.data)

    def find(self, folder: str, name: str) -> Sequence[Entry]:
        self._require_online()
        return self.inner.find(folder, name)

    def find_many(self, folder: str, names: Sequence[str]) -> dict[str, Sequence[Entry]]:
        self._require_online()
        return self.inner.find_many(folder, names)

    def create(self, folder: str, name: str, data: bytes) -> Entry:
        self._require_online()
        return self._written(self.inner.create(folder, name, data), data)

    def replace(self, entry: Entry, data: bytes, *, in_place: bool = False) -> Entry:
        self._require_online()
        return self._written(self.inner.replace(entry, data), data)

    def make_folder(self, folder: str, name: str) -> Entry:
        self._require_online()
        return self.inner.make_folder(folder, name)

    def move(self, entry: Entry, folder: str, name: str) -> Entry:
        self._require_online()
        moved = self.inner.move(entry, folder, name)
        self._amend_listings([entry], [moved])
        return moved

    def move_many(self, moves: Sequence[Move]) -> Sequence[Entry | StoreError]:
        self._require_online()
        results = self.inner.move_many(moves)
        made = [(move.entry, new) for move, new in zip(moves, results, strict=True) if isinstance(new, Entry)]
        self._amend_listings([old for old, _ in made], [new for _, new in made])
        return results

    def trash(self, entry: Entry) -> None:
        self._remove(self.inner.trash, entry)

    def erase(self, entry: Entry) -> None:
        self._remove(self.inner.erase, entry)

    def erase_traces(self, entries: Sequence[Entry]) -> Sequence[Remnant]:
        """Empty the cache, and erase the store's traces.

        The whole account's cache goes, since nothing says which library a file of it once belonged to.
        """
        remnants = self._files.clear()
        self._require_online()
        return [*self.inner.erase_traces(entries), *remnants]

    def _remove(self, remove: Callable[[Entry], None], entry: Entry) -> None:
        self._require_online()
        remove(entry)
        self._files.remove(f"file {entry.id}")
        self._amend_listings([entry], [])

    def _require_online(self) -> None:
        if self.offline:
            raise self._failure(self.offline.cause)

    def _failure(self, message: str) -> Unreachable:
        return LoginLapsed(message) if self._connection.has_lapsed else Unreachable(message)

    def _written(self, entry: Entry, data: bytes) -> Entry:
        """Note a write in the cache. What was sent counts as the stored bytes only where the store's hash says so."""
        if entry.checksum and entry.checksum == self.checksum(data):
            self._files.put(f"file {entry.id}", [entry], data)
        self._amend_listings([entry], [entry])
        return entry

    def _amend_listings(self, gone: Sequence[Entry], new: Sequence[Entry]) -> None:
        """Put this machine's own writes into the kept listings, in case it goes offline before it lists again."""
        ids = {entry.id for entry in gone}
        for folder in {entry.parent for entry in (*gone, *new)}:
            if kept := self._files.get(f"list {folder}"):
                entries = [e for e in kept.entries if e.id not in ids] + [e for e in new if e.parent == folder]
                self._files.put(f"list {folder}", entries, as_of=kept.time)


def _identity(entry: Entry) -> str | None:
    """Return what tells whether a file's bytes have changed. Its hash decides, since a move may change its version."""
    return entry.checksum or entry.version


class CacheRecord(NamedTuple):
    """What the cache holds under one key: entries, and for a file its bytes."""

    entries: Sequence[Entry]
    data: bytes
    time: datetime
    """When this was last known to be current."""


class CacheFiles:
    """The cache's folder, with one file for each key: a line of JSON that describes entries, then any content as it is.

    Any file may be missing or damaged, which only costs a download.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, key: str) -> Path:
        return self._folder / hashlib.sha256(key.encode()).hexdigest()[:32]

    def get(self, key: str) -> CacheRecord | None:
        """Return the record under the key, or None if it is missing or damaged."""
        try:
            path = self._path(key)
            line, _, data = path.read_bytes().partition(b"\n")
            header = json.loads(line)
            if header["format"] != FORMAT or header["sha256"] != hashlib.sha256(data).hexdigest():
                return None
            return CacheRecord(
                [*map(_entry, header["entries"])], data, datetime.fromtimestamp(path.stat().st_mtime, UTC)
            )
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def put(self, key: str, entries: Sequence[Entry], data: bytes = b"", as_of: datetime | None = None) -> None:
        """Keep a record, as current at `as_of` or else now. A failure is ignored."""
        header = {"format": FORMAT, "sha256": hashlib.sha256(data).hexdigest(), "entries": entries}
        # The hash shows a record that a crash tore.
        record = json.dumps(header, default=datetime.isoformat).encode() + b"\n" + data
        with suppress(OSError):
            platforms.write_disposable(self._path(key), record, modified=as_of.timestamp() if as_of else None)

    def confirm(self, key: str) -> None:
        """Mark the record as current now."""
        with suppress(OSError):
            os.utime(self._path(key))

    def remove(self, key: str) -> None:
        with suppress(OSError):
            self._path(key).unlink()

    def clear(self) -> Sequence[Remnant]:
        """Delete every file, and return those that stay."""
        return [*disk.delete_files(self._folder.glob("*"))]

    def sweep(self) -> None:
        """Delete what has not been used for a month, such as notes that are now in the archive. Acts once a day."""
        marker, now = self._folder / "swept", time.time()
        with suppress(OSError):
            if not marker.exists() or marker.stat().st_mtime < now - _SWEPT_EVERY:
                marker.touch()
                for path in self._folder.iterdir():
                    if path.stat().st_mtime < now - KEPT_FOR:
                        path.unlink()


def _entry(fields: list[Any]) -> Entry:
    entry = Entry(*fields)
    modified, created = fields[5:7]
    return entry._replace(
        modified=datetime.fromisoformat(modified), created=created and datetime.fromisoformat(created)
    )
