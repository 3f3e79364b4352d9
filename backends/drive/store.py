"""Google Drive as a store, without the retries, cache and outbox that all cloud stores share."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

from memlib.backends.drive import reads, writes
from memlib.backends.drive.api import SCHEME, DriveApi, DriveCall, entry_of, md5
from memlib.backends.drive.reads import DriveSearch, all_named
from memlib.backends.drive.writes import move_all
from memlib.backends.errors import NotFound, StoreError
from memlib.backends.store import Content, Entry, Move, Remnant, Store, Traits, or_raise


class DriveStore(Store):
    """A folder in Google Drive, and everything below it."""

    traits = Traits(stable_ids=True, exclusive_create=False, lag=20)

    def __init__(self, api: DriveApi, root: str) -> None:
        self._api = api
        self._creator = writes.FileCreator(api)
        self._trashed: set[str] = set()
        self._open_at(root)

    def _open_at(self, root: str) -> None:
        key = self._api.resource_keys.get(root)
        self.root, self.location = root, f"{SCHEME}:{root}?resourcekey={key}" if key else f"{SCHEME}:{root}"

    def within(self, folder: Entry) -> DriveStore:
        other = copy(self)
        other._open_at(folder.id)
        return other

    def list(self, folder: str) -> Sequence[Entry]:
        files = DriveSearch(self._api, folder).results()
        # A search cannot tell an empty folder from one that is gone, or from a file.
        if not files and (entry := self.stat(folder)).kind != "folder":
            raise NotFound(f"{entry.name} is not a folder. Give the link or ID of a folder.")
        return [entry_of(file) for file in files if not file["trashed"]]

    def find(self, folder: str, name: str) -> Sequence[Entry]:
        return self.find_many(folder, [name])[name]

    def find_many(self, folder: str, names: Sequence[str]) -> dict[str, Sequence[Entry]]:
        """Find the names. A search by name can lag for minutes, so the root, which stays small, is listed instead."""
        if folder == self.root:
            listed = DriveSearch(self._api, folder).results()
            found = {name: [file for file in listed if file["name"] == name] for name in names}
        else:
            found = all_named(self._api, folder, names)
        return {name: [entry_of(file) for file in files if not file["trashed"]] for name, files in found.items()}

    def stat(self, id: str) -> Entry:
        return entry_of(self._api.describe(id))

    def read(self, entry: Entry, limit: int) -> Content:
        """Read a file.

        One that someone else has trashed since `entry` is still read; one that this store trashed is not. A download
        does not say whether the file is in the trash, and asking would double the cost of every read.
        """
        return reads.read(self._api, self.stat(entry.id) if entry.id in self._trashed else entry, limit)

    def create(self, folder: str, name: str, data: bytes) -> Entry:
        return self._creator.create(folder, name, data)

    def make_folder(self, folder: str, name: str) -> Entry:
        return self._creator.create(folder, name, None)

    def replace(self, entry: Entry, data: bytes, *, in_place: bool = False) -> Entry:
        return writes.replace(self._api, entry, data)

    def enforces_versions(self, entry: Entry) -> bool:
        """Tell whether Drive itself refuses a stale write. This overwrites the file, which must be scratch."""
        return writes.enforces_versions(self._api, entry)

    def move(self, entry: Entry, folder: str, name: str) -> Entry:
        return or_raise(self.move_many([Move(entry, folder, name)])[0])

    def move_many(self, moves: Sequence[Move]) -> Sequence[Entry | StoreError]:
        return move_all(self._api, moves)

    def trash(self, entry: Entry) -> None:
        self.stat(entry.id)
        self._trashed.add(entry.id)
        request = self._api.files().update(fileId=entry.id, body={"trashed": True}, fields="id", supportsAllDrives=True)
        self._api.send(DriveCall(request, entry.name, [entry.id]), write=True)

    def erase(self, entry: Entry) -> None:
        if not writes.delete_file(self._api, entry):
            self.trash(entry)

    def erase_traces(self, entries: Sequence[Entry]) -> Sequence[Remnant]:
        return writes.erase_traces(self._api, entries)

    def checksum(self, data: bytes) -> str:
        return md5(data)
