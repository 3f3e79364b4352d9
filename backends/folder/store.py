"""A folder on this machine, perhaps kept in step with a cloud by a sync client.

A version is a hash of the content, because sync clients set times as they please.
Reads and changes take the lock of the file's folder, which orders all memlib processes on this machine. Other
programs ignore it, so `replace` compares as late as it can.
"""

from __future__ import annotations

import hashlib
import os
import stat
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path

from memlib.backends import disk
from memlib.backends.disk import failures, legible
from memlib.backends.errors import BadName, Changed, Denied, NameTaken, NotFound, StoreError, TooLarge, Unreadable
from memlib.backends.folder import journal
from memlib.backends.store import (
    Content,
    Entry,
    Move,
    Remnant,
    Revise,
    Store,
    Traits,
    UnsavedText,
    check_name,
    or_raise,
    outcome,
)
from memlib.lazy import cached_property
from memlib.local import platforms

_HEADROOM = 50_000_000
"""The growth in bytes beyond which a file has changed, and need not be read. One that is torn may have grown less."""


def connect(target: str, home: Path, *, create: bool) -> Store:
    """Open the folder at this path. Unless `create` is set, one that does not exist is `NotFound`."""
    if not target or "\0" in target:
        raise BadName(f"{target!r} is not the path of a folder.")
    with failures("open", target):
        path = Path(os.path.abspath(os.path.expanduser(target)))
        if create and not path.exists():
            disk.require_writable(str(next(filter(Path.exists, path.parents), path)))
            platforms.make_folders(path)
        if not stat.S_ISDIR(path.stat().st_mode):
            raise NotFound(f"{legible(str(path))} is a file, not a folder. Give the path of a folder.")
        return FolderStore(str(path), home.absolute())


class FolderStore(Store):
    """A folder on this machine, and everything below it.

    Nothing outside the root is read or written: a symbolic link that leads there is listed as a file, no more.
    """

    root = "."
    traits = Traits(stable_ids=False, exclusive_create=True, lag=2.0)

    def __init__(self, location: str, home: Path) -> None:
        self.location = location
        self.local_folder = location
        self._home = home
        self._tree = FolderTree(location)

    @cached_property
    def synced(self) -> bool:  # type: ignore[override]
        from memlib.local.sync_clients import clients_syncing

        return bool(clients_syncing(self.location))

    def within(self, folder: Entry) -> Store:
        """Open the store at that folder.

        A symbolic link is followed here, wherever it leads: the user chose it as the root.
        """
        return connect(os.path.join(self.location, *parts_of(folder.id)), self._home, create=False)

    def list(self, folder: str) -> Sequence[Entry]:
        """List the folder, and delete the drafts that killed processes left in it."""
        entries: dict[str, Entry] = {}
        with failures("list", self._tree.shown(folder), Unreadable):
            path = self._tree.follow(folder)
            writable = disk.is_writable(path, os.stat(path))
            prefix = os.path.join(path, "")
            for name in os.listdir(path):
                if disk.is_draft(name):
                    disk.sweep(prefix + name)
                    continue
                with suppress(FileNotFoundError):
                    entry = self._tree.describe(folder, name, prefix + name, writable)
                    if entry.id not in entries or not is_stub(name):
                        entries[entry.id] = entry
        return list(entries.values())

    def find(self, folder: str, name: str) -> Sequence[Entry]:
        check_name(name)
        with failures("look in", self._tree.shown(folder), Unreadable):
            return self._tree.find(folder, self._tree.follow(folder), name)

    def stat(self, id: str) -> Entry:
        *parents, name = parts_of(id) or [""]
        with failures("find", self._tree.shown(id), Unreadable):
            if not name:
                return self._tree.describe(".", "", self._tree.base, True)._replace(
                    id=".", name=legible(Path(self.location).name)
                )
            parent = "/".join(parents) or "."
            for entry in self._tree.find(parent, self._tree.follow(parent), name):
                return entry
        raise NotFound(f"{legible(self._tree.shown(id))} does not exist. Check the path.")

    def read(self, entry: Entry, limit: int) -> Content:
        with failures("read", self._tree.shown(entry.id), Unreadable):
            path = self._tree.follow(entry.id)
            folder = os.path.dirname(path)
            with platforms.locked(folder):
                status, data = _read(path, limit)
            writable = disk.is_writable(path, status) and disk.is_writable(folder, os.stat(folder))
            return Content(_holding(entry.id, status, data)._replace(writable=writable), data)

    def peek(self, entry: Entry, limit: int) -> bytes | None:
        with suppress(OSError, StoreError):
            path = self._tree.follow(entry.id)
            if not platforms.is_placeholder(os.stat(path)):
                # The lock and the version cost more than the bytes, and only a torn file needs them.
                data = disk.read_whole(path, limit)[1]
                return self.read(entry, limit).data if journal.is_torn(data) else data
        return None

    def create(self, folder: str, name: str, data: bytes) -> Entry:
        id = child(folder, name)
        with failures("create", self._tree.shown(id)):
            return _holding(id, disk.publish(self._tree.vacancy(folder, name), data), data)

    def replace(self, entry: Entry, data: bytes, *, in_place: bool = False) -> Entry:
        """Give the file new bytes if it is still `entry.version`; else raise `Changed`.

        The file keeps its owner and mode, and with `in_place` its inode.
        """
        with failures("write", self._tree.shown(entry.id)):
            path = self._tree.follow(entry.id)
            folder = os.path.dirname(path)

            def unchanged() -> tuple[os.stat_result, bytes]:
                with suppress(TooLarge):
                    status, current = _read(path, (entry.size or 0) + _HEADROOM)
                    if _version(current) == entry.version:
                        return status, current
                raise Changed(f"{legible(path)} has changed since it was read, so it was left as it is.")

            with platforms.locked(folder):
                status, old = unchanged()
                disk.require_writable(folder, path)
                if in_place:
                    journal.rewrite(path, old, data, self._home, unchanged)
                else:
                    with disk.draft(folder, data, like=status) as draft:
                        platforms.replace(draft, path, unchanged)
                with disk.published(path):
                    platforms.sync_folder(folder)
                    return _holding(entry.id, os.stat(path), data)

    def make_folder(self, folder: str, name: str) -> Entry:
        with failures("make the folder", self._tree.shown(child(folder, name))):
            path = self._tree.vacancy(folder, name)
            os.mkdir(path)
            with disk.published(path):
                platforms.sync_folder(os.path.dirname(path))
                return self._tree.describe(folder, name, path, True)

    def move(self, entry: Entry, folder: str, name: str) -> Entry:
        return or_raise(self.move_many([Move(entry, folder, name)])[0])

    def move_many(self, moves: Sequence[Move]) -> Sequence[Entry | StoreError]:
        touched: dict[str, None] = {}
        results = [outcome(self._move, move, touched) for move in moves]
        try:
            for folder in touched:
                # A folder that is gone was itself moved, later in this batch.
                with disk.published(folder), suppress(FileNotFoundError):
                    platforms.sync_folder(folder)
        except StoreError as error:
            return [error if isinstance(result, Entry) else result for result in results]
        return results

    def trash(self, entry: Entry) -> None:
        """Delete for good, as a plain folder has no bin. Of a symbolic link, only the link goes."""
        with failures("delete", self._tree.shown(entry.id)):
            folder, path = self._tree.place(entry.id)
            with platforms.locked(folder):
                status = os.lstat(path)
                disk.require_writable(folder, *([] if stat.S_ISLNK(status.st_mode) else [path]))
                if stat.S_ISDIR(status.st_mode):
                    import shutil

                    disk.require_writable(*(inner for inner, _, _ in os.walk(path)))
                    with disk.published(path):
                        shutil.rmtree(path)
                else:
                    os.unlink(path)
            with disk.published(path):
                platforms.sync_folder(folder)

    def refresh(self) -> Sequence[str]:
        return list(journal.recover(self._tree.base, self._home))

    def unsaved(self) -> Sequence[UnsavedText]:
        return list(journal.rescued_texts(self._home))

    def revise_unsaved(self, revise: Revise) -> None:
        journal.revise_rescued(self._home, revise)

    def erase_traces(self, entries: Sequence[Entry]) -> Sequence[Remnant]:
        root = Path(self._tree.base)
        with failures("tidy", self.location):
            return [
                *journal.clear(self._tree.base, self._home),
                *disk.delete_temporaries(disk.drafts_below(root)),
                *disk.repository_remnants(root),
                *disk.sync_client_remnants(root),
            ]

    def _move(self, move: Move, touched: dict[str, None]) -> Entry:
        """Move with one rename, so that a file which another writer puts at the old path is never the one removed."""
        entry, folder, name = move
        with failures(f"move {legible(entry.id)} to", self._tree.shown(child(folder, name))):
            origin, source = self._tree.place(entry.id)
            os.lstat(source)
            target = self._tree.vacancy(folder, name)
            destination = os.path.dirname(target)
            if target.startswith(source + os.sep):
                raise BadName(f"Cannot move {legible(source)} into itself.")
            disk.require_writable(origin)
            with platforms.locked(min(origin, destination)), platforms.locked(max(origin, destination)):
                platforms.rename_exclusively(source, target)
            touched.update({destination: None, origin: None})
            with disk.published(target):
                return self._tree.describe(folder, name, target, True)


def _read(path: str, limit: float = float("inf")) -> tuple[os.stat_result, bytes]:
    """Read a file whole, repairing it first if it is torn.

    Under the lock no write is in progress, so a file that is torn was left by a kill.
    """
    try:
        status, data = disk.read_whole(path, limit)
    except FileNotFoundError:
        require_downloaded(path)
        raise
    if journal.is_torn(data):
        journal.repair(path, data)
        return disk.read_whole(path, limit)
    return status, data


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _arrived(status: os.stat_result) -> datetime:
    """Return a time by which a file was here. A sync client can set the time of its content, but not this one."""
    return datetime.fromtimestamp(max(status.st_ctime, 0), UTC)


def _holding(id: str, status: os.stat_result, data: bytes) -> Entry:
    """Return the entry of a file that is known to hold these bytes."""
    parent, _, name = id.rpartition("/")
    return Entry(
        id, legible(name), parent or ".", "file", len(data), modified(status), _arrived(status), _version(data)
    )


class FolderTree:
    """Turns IDs into the paths and entries of a folder on disk, without ever leaving it.

    An ID is the path from the root.
    """

    def __init__(self, location: str) -> None:
        self.location = location
        self.base = os.path.realpath(location)

    def shown(self, id: str) -> str:
        """Return the path by which a message names this ID."""
        return self.location if id == "." else os.path.join(self.location, id)

    def _contains(self, path: str) -> bool:
        return path == self.base or path.startswith(os.path.join(self.base, ""))

    def follow(self, id: str) -> str:
        """Return the real path that an ID leads to, which is inside the root."""
        steps = list(accumulate(parts_of(id), os.path.join, initial=self.base))
        if not any(map(platforms.may_be_link, steps[1:])):
            return steps[-1]
        if not self._contains(path := os.path.realpath(steps[-1])):
            raise BadName(
                f"{legible(self.shown(id))} is reached by a symbolic link that leads out of the library, so memlib "
                "will not use it. Replace the link with the file or folder itself."
            )
        return path

    def place(self, id: str) -> tuple[str, str]:
        """Return the real folder that holds an entry, and the entry's own path, even if it is a link."""
        if not (parts := parts_of(id)):
            raise Denied(f"{legible(self.location)} is the store's root, which cannot be moved or deleted.")
        folder = self.follow("/".join(parts[:-1]) or ".")
        path = os.path.join(folder, parts[-1])
        require_downloaded(path)
        return folder, path

    def vacancy(self, folder: str, name: str) -> str:
        """Return the path for a new entry, if the folder takes one and no spelling of the name is in use."""
        check_name(name)
        if disk.is_draft(name) or is_stub(name) or not platforms.can_name(name):
            raise BadName(f"A file in this folder cannot be named {name!r}. Choose another name.")
        path = self.follow(folder)
        if self.find(folder, path, name):
            raise NameTaken(f"{legible(os.path.join(path, name))} already exists. Choose another name.")
        disk.require_writable(path)
        return os.path.join(path, name)

    def find(self, folder: str, path: str, name: str) -> Sequence[Entry]:
        """Return the entries that hold the name in any Unicode spelling. `path` is where `folder` leads."""
        writable = disk.is_writable(path, os.stat(path))
        spellings = dict.fromkeys([name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)])
        # Keyed by inode, because macOS answers to every spelling with the same file.
        found: dict[int, Entry] = {}
        for spelling in () if disk.is_draft(name) or not platforms.can_name(name) else spellings:
            for candidate in spelling, _stub(spelling):
                inner = os.path.join(path, candidate)
                if os.path.lexists(inner):
                    with suppress(FileNotFoundError):
                        found.setdefault(os.lstat(inner).st_ino, self.describe(folder, candidate, inner, writable))
                    break
        if not found:
            os.stat(os.path.join(path, "."))  # Absence means something only in a folder that can be searched.
        return list(found.values())

    def describe(self, folder: str, name: str, path: str, in_writable_folder: bool) -> Entry:
        """Return the entry for the name in `folder`, whose real path is `path`."""
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode) and self._contains(os.path.realpath(path)):
            with suppress(OSError):
                status = os.stat(path)
        is_folder, is_file = stat.S_ISDIR(status.st_mode), stat.S_ISREG(status.st_mode)
        if is_file and is_stub(name):
            name, is_file = name[1:].removesuffix(".icloud"), False
        return Entry(
            id=child(folder, name),
            name=legible(name),
            parent=folder,
            kind="folder" if is_folder else "file",
            size=status.st_size if is_file else None,
            modified=modified(status),
            created=_arrived(status) if is_file else None,
            writable=(is_folder or (is_file and in_writable_folder)) and disk.is_writable(path, status),
        )


def parts_of(id: str) -> list[str]:
    """Split an ID into its names. Raises `BadName` if it leads out of the root."""
    parts = [part for part in id.split("/") if part not in ("", ".")]
    steps = id.replace("\\", "/").split("/")
    if not steps[0] or ".." in steps or "\0" in id or any(os.path.splitdrive(part)[0] for part in parts):
        raise BadName(f"{id!r} leads out of the library: a path must start inside it and hold no '..'.")
    return parts


def child(folder: str, name: str) -> str:
    """Return the ID of a name in a folder."""
    return name if folder == "." else f"{folder}/{name}"


def _stub(name: str) -> str:
    """Return the name that older versions of iCloud leave in place of a file that they evict."""
    return f".{name}.icloud"


def is_stub(name: str) -> bool:
    return name.endswith(".icloud") and name.startswith(".") and name[1:-7] not in ("", ".", "..")


def require_downloaded(path: str) -> None:
    """Raise `Unreadable` if iCloud has left only a stub in the file's place."""
    folder, name = os.path.split(path)
    if not os.path.lexists(path) and os.path.lexists(os.path.join(folder, _stub(name))):
        raise disk.not_downloaded(path)


def modified(status: os.stat_result) -> datetime:
    """Return the file's modification time, within the range that every platform can convert."""
    # Sync clients and archives leave times that no calendar holds, and Windows converts none after the year 3000.
    return datetime.fromtimestamp(min(max(status.st_mtime, 0), 32e9), UTC)
