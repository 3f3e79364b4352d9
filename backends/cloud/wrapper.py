"""The base of the stores that wrap another to add one thing: retries, the cache or the outbox."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from typing import Self

from memlib.backends.errors import StoreError
from memlib.backends.store import Content, Entry, Move, Offline, Remnant, Revise, Store, UnsavedText


class StoreWrapper(Store):
    """A store that passes every call on to `inner`. A subclass overrides those that it adds to.

    `redact` and `create_many` are not passed on: they are made of calls that each wrapper has to see.
    """

    def __init__(self, inner: Store) -> None:
        self._wrap(inner)

    def _wrap(self, inner: Store) -> None:
        self.inner, self.root, self.location, self.traits = inner, inner.root, inner.location, inner.traits

    def within(self, folder: Entry) -> Self:
        """Return a copy of the wrapper around the store at that folder.

        The copy shares the wrapper's mutable state, since it is the same account.
        """
        other = copy(self)
        other._wrap(self.inner.within(folder))
        return other

    def local_copy(self) -> Self:
        other = copy(self)
        other._wrap(self.inner.local_copy())
        return other

    @property
    def offline(self) -> Offline | None:  # type: ignore[override]
        return self.inner.offline

    def list(self, folder: str) -> Sequence[Entry]:
        return self.inner.list(folder)

    def find(self, folder: str, name: str) -> Sequence[Entry]:
        return self.inner.find(folder, name)

    def find_many(self, folder: str, names: Sequence[str]) -> dict[str, Sequence[Entry]]:
        return self.inner.find_many(folder, names)

    def stat(self, id: str) -> Entry:
        return self.inner.stat(id)

    def read(self, entry: Entry, limit: int) -> Content:
        return self.inner.read(entry, limit)

    def read_many(self, entries: Sequence[Entry], limit: int) -> Sequence[Content | StoreError]:
        return self.inner.read_many(entries, limit)

    def peek(self, entry: Entry, limit: int) -> bytes | None:
        return self.inner.peek(entry, limit)

    def create(self, folder: str, name: str, data: bytes) -> Entry:
        return self.inner.create(folder, name, data)

    def replace(self, entry: Entry, data: bytes, *, in_place: bool = False) -> Entry:
        return self.inner.replace(entry, data)

    def make_folder(self, folder: str, name: str) -> Entry:
        return self.inner.make_folder(folder, name)

    def move(self, entry: Entry, folder: str, name: str) -> Entry:
        return self.inner.move(entry, folder, name)

    def move_many(self, moves: Sequence[Move]) -> Sequence[Entry | StoreError]:
        return self.inner.move_many(moves)

    def trash(self, entry: Entry) -> None:
        self.inner.trash(entry)

    def erase(self, entry: Entry) -> None:
        self.inner.erase(entry)

    def erase_traces(self, entries: Sequence[Entry]) -> Sequence[Remnant]:
        return self.inner.erase_traces(entries)

    def unsaved(self) -> Sequence[UnsavedText]:
        return self.inner.unsaved()

    def revise_unsaved(self, revise: Revise) -> None:
        self.inner.revise_unsaved(revise)

    def checksum(self, data: bytes) -> str | None:
        return self.inner.checksum(data)

    def enforces_versions(self, entry: Entry) -> bool:
        return self.inner.enforces_versions(entry)

    def stay_local(self) -> None:
        self.inner.stay_local()

    def refresh(self) -> Sequence[str]:
        return self.inner.refresh()
