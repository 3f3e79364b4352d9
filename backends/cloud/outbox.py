"""Files that could not be delivered, kept durably until they can. Unlike the cache, this must not be deleted."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from memlib.backends import disk, traces
from memlib.backends.cloud.wrapper import Wrapper
from memlib.backends.errors import NameTaken, NoSpace, StoreError
from memlib.backends.store import Content, Entry, Remnant, Revise, Store, UnsavedText, numbered, outcome
from memlib.errors import TryLater
from memlib.local import platforms

FORMAT = 1
_PREFIX = "outbox:"


class Parcel(NamedTuple):
    """One file of the outbox: a line of JSON with `format`, `folder` and `name`, then the bytes as they are."""

    path: Path
    folder: str
    name: str
    data: bytes

    @property
    def entry(self) -> Entry:
        queued = datetime.fromtimestamp(int(self.path.name.partition("-")[0]) / 1e9, UTC)
        return Entry(_PREFIX + self.path.name, self.name, self.folder, "file", len(self.data), queued)

    def save(self) -> None:
        header = json.dumps({"format": FORMAT, "folder": self.folder, "name": self.name}).encode()
        platforms.write_durably(self.path, header + b"\n" + self.data, private=True)


class WithOutbox(Wrapper):
    def __init__(self, inner: Store, folder: Path) -> None:
        super().__init__(inner)
        self._folder = folder

    def queue(self, folder: str, name: str, data: bytes) -> bool:
        path = self._folder / f"{time.time_ns()}-{os.urandom(4).hex()}.queued"
        try:
            Parcel(path, folder, name, data).save()
        except OSError as error:
            raise NoSpace(
                f"The store cannot be reached and {self._folder} cannot be written: {error.strerror}."
            ) from None
        return True

    def queued(self) -> Sequence[str]:
        return [parcel.name for parcel in self._parcels(self.root)]

    def unsaved(self) -> Sequence[UnsavedText]:
        return [UnsavedText(parcel.name, parcel.data) for parcel in self._parcels(self.root)]

    def revise_unsaved(self, revise: Revise) -> None:
        if not self.queued():
            return
        with disk.failures("change the outbox", str(self._folder)), platforms.locked(self._folder):
            for parcel in self._parcels(self.root):
                if (data := revise(parcel.name, parcel.data)) is None:
                    parcel.path.unlink()
                elif data != parcel.data:
                    parcel._replace(data=data).save()
            platforms.sync_folder(self._folder)

    def erase_traces(self, entries: Sequence[Entry]) -> Sequence[Remnant]:
        remnants = [*traces.delete_temporaries(self._folder.glob(".*.tmp"))]
        remnants += (
            Remnant(f"The queued file {path} is damaged or from a newer memlib.", "Open it, and edit or delete it.")
            for path in sorted(self._folder.glob("*.queued"))
            if not _open(path) and path.exists()
        )
        return [*self.inner.erase_traces(entries), *remnants]

    def list(self, folder: str) -> Sequence[Entry]:
        """While offline, what waits here is shown as if it had arrived, so that readers do not miss it."""
        entries = self.inner.list(folder)
        if self.offline:
            return [*entries, *(parcel.entry for parcel in self._parcels(folder))]
        return entries

    def read(self, entry: Entry, limit: int) -> Content:
        if entry.id.startswith(_PREFIX) and (parcel := _open(self._folder / entry.id.removeprefix(_PREFIX))):
            return Content(entry, parcel.data)
        return self.inner.read(entry, limit)

    def read_many(self, entries: Sequence[Entry], limit: int) -> Sequence[Content | StoreError]:
        stored = iter(self.inner.read_many([entry for entry in entries if not entry.id.startswith(_PREFIX)], limit))
        return [outcome(self.read, entry, limit) if entry.id.startswith(_PREFIX) else next(stored) for entry in entries]

    def refresh(self) -> Sequence[str]:
        notices = [*self.inner.refresh()]
        if any(self._folder.glob("*.queued")):
            try:
                with platforms.locked(self._folder):
                    notices += self._deliver_all()
            except TimeoutError:
                pass  # Another process is delivering them.
        return notices

    def _parcels(self, folder: str) -> Iterator[Parcel]:
        """Yield the readable files that wait for this folder of the store, oldest first."""
        for path in sorted(self._folder.glob("*.queued")):
            parcel = _open(path)
            if parcel and parcel.folder == folder:
                yield parcel

    def _deliver_all(self) -> Iterator[str]:
        for path in sorted(self._folder.glob("*.queued")):
            parcel = _open(path)
            if not parcel:
                yield f"{path} is damaged or from a newer memlib, and was not delivered. Open it to see its text."
                continue
            try:
                name = self._deliver(parcel)
            except TryLater:
                return
            except StoreError as error:
                yield f"The queued {parcel.name} cannot be delivered: {error} It is kept in {path}."
            else:
                path.unlink()
                yield f"Delivered the queued {name}."

    def _deliver(self, parcel: Parcel) -> str:
        """Look first: the attempt before it was queued, or a delivery that was killed, may have landed."""
        checksum = self.checksum(parcel.data)
        for name in numbered(parcel.name):
            found = self.inner.find(parcel.folder, name)
            if not found:
                created = outcome(self.inner.create, parcel.folder, name, parcel.data)
                if isinstance(created, StoreError) and not isinstance(created, NameTaken):
                    raise created
                found = [created] if isinstance(created, Entry) else self.inner.find(parcel.folder, name)
                if isinstance(created, Entry) and created.checksum != checksum:
                    if self.inner.read(created, len(parcel.data)).data != parcel.data:
                        raise StoreError(f"{name} does not read back as it was sent.")
                    break
            if any(entry.checksum == checksum for entry in found):
                break
        return name


def _open(path: Path) -> Parcel | None:
    try:
        line, _, data = path.read_bytes().partition(b"\n")
        header = json.loads(line)
        return Parcel(path, header["folder"], header["name"], data) if header["format"] == FORMAT else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
