"""The outbox: files that wait, durably, until they can be delivered. Unlike the cache, it must not be deleted."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from memlib.backends import disk
from memlib.backends.cloud.wrapper import StoreWrapper
from memlib.backends.errors import NameTaken, NoSpace, StoreError
from memlib.backends.store import Content, Entry, Remnant, Revise, Store, UnsavedText, numbered, outcome
from memlib.errors import TryLater
from memlib.local import platforms

FORMAT = 1
_PREFIX = "outbox:"


class QueuedFile(NamedTuple):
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


class OutboxStore(StoreWrapper):
    """A store that queues files on this machine, and delivers each of them once at a later `refresh`."""

    def __init__(self, inner: Store, folder: Path) -> None:
        super().__init__(inner)
        self._folder = folder

    def queue(self, folder: str, name: str, data: bytes) -> bool:
        path = self._folder / f"{time.time_ns()}-{os.urandom(4).hex()}.queued"
        try:
            QueuedFile(path, folder, name, data).save()
        except OSError as error:
            raise NoSpace(
                f"The store cannot be reached and {self._folder} cannot be written: {error.strerror}."
            ) from None
        return True

    def queued(self) -> Sequence[str]:
        return [file.name for file in self._waiting_files(self.root)]

    def unsaved(self) -> Sequence[UnsavedText]:
        return [UnsavedText(file.name, file.data) for file in self._waiting_files(self.root)]

    def revise_unsaved(self, revise: Revise) -> None:
        if not self.queued():
            return
        with disk.failures("change the outbox", str(self._folder)), platforms.locked(self._folder):
            for file in self._waiting_files(self.root):
                if (data := revise(file.name, file.data)) is None:
                    file.path.unlink()
                elif data != file.data:
                    file._replace(data=data).save()
            platforms.sync_folder(self._folder)

    def erase_traces(self, entries: Sequence[Entry]) -> Sequence[Remnant]:
        remnants = [*disk.delete_temporaries(self._folder.glob(".*.tmp"))]
        remnants += (
            Remnant(f"The queued file {path} is damaged or from a newer memlib.", "Open it, and edit or delete it.")
            for path in sorted(self._folder.glob("*.queued"))
            if not _load(path) and path.exists()
        )
        return [*self.inner.erase_traces(entries), *remnants]

    def list(self, folder: str) -> Sequence[Entry]:
        """List the folder. While offline, what waits here is shown too, so that readers do not miss it."""
        entries = self.inner.list(folder)
        if self.offline:
            return [*entries, *(file.entry for file in self._waiting_files(folder))]
        return entries

    def read(self, entry: Entry, limit: int) -> Content:
        if entry.id.startswith(_PREFIX) and (file := _load(self._folder / entry.id.removeprefix(_PREFIX))):
            return Content(entry, file.data)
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

    def _waiting_files(self, folder: str) -> Iterator[QueuedFile]:
        """Yield the readable files that wait for this folder of the store, oldest first."""
        for path in sorted(self._folder.glob("*.queued")):
            file = _load(path)
            if file and file.folder == folder:
                yield file

    def _deliver_all(self) -> Iterator[str]:
        """Deliver the files oldest first, until the store cannot be reached. Yields notices."""
        for path in sorted(self._folder.glob("*.queued")):
            file = _load(path)
            if not file:
                yield f"{path} is damaged or from a newer memlib, and was not delivered. Open it to see its text."
                continue
            try:
                name = self._deliver(file)
            except TryLater as error:
                # That the store cannot be reached at all is said by whatever reads it next.
                if error.written:
                    yield str(error)
                return
            except StoreError as error:
                yield f"The queued {file.name} cannot be delivered: {error} It is kept in {path}."
            else:
                path.unlink()
                yield f"Delivered the queued {name}."

    def _deliver(self, file: QueuedFile) -> str:
        """Create the file under the first of its names that is free, and return that name.

        It looks first, since the attempt before it was queued, or a delivery that was killed, may have landed.
        """
        checksum = self.checksum(file.data)
        for name in numbered(file.name):
            found = self.inner.find(file.folder, name)
            if not found:
                created = outcome(self.inner.create, file.folder, name, file.data)
                if isinstance(created, TryLater):
                    created.add(written=f"The queued {name} is still waiting.")
                if isinstance(created, StoreError) and not isinstance(created, NameTaken):
                    raise created
                found = [created] if isinstance(created, Entry) else self.inner.find(file.folder, name)
                if isinstance(created, Entry) and created.checksum != checksum:
                    if self.inner.read(created, len(file.data)).data != file.data:
                        raise StoreError(f"{name} does not read back as it was sent.")
                    break
            if any(entry.checksum == checksum for entry in found):
                break
        return name


def _load(path: Path) -> QueuedFile | None:
    """Read a file of the outbox. None if it is gone, damaged or of another format."""
    try:
        line, _, data = path.read_bytes().partition(b"\n")
        header = json.loads(line)
        return QueuedFile(path, header["folder"], header["name"], data) if header["format"] == FORMAT else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
