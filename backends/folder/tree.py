"""From IDs to the paths and entries of a folder on disk, without ever leaving it. An ID is the path from the root."""

from __future__ import annotations

import os
import stat
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from memlib.backends import disk
from memlib.backends.disk import legible
from memlib.backends.errors import BadName, Denied, NameTaken
from memlib.backends.store import Entry, check_name
from memlib.local import platforms


class Tree:
    def __init__(self, location: str) -> None:
        self.location = location
        self.base = os.path.realpath(location)

    def shown(self, id: str) -> str:
        return self.location if id == "." else os.path.join(self.location, id)

    def _contains(self, path: str) -> bool:
        return path == self.base or path.startswith(os.path.join(self.base, ""))

    def follow(self, id: str) -> str:
        """The real path that an ID leads to, which is inside the root."""
        path = self.base
        if parts := parts_of(id):
            path = os.path.join(path, *parts)
            if len(parts) == 1 and not platforms.may_be_link(path):
                return path
            path = os.path.realpath(path)
        if not self._contains(path):
            raise BadName(
                f"{legible(self.shown(id))} is reached by a symbolic link that leads out of the library, so memlib "
                "will not use it. Replace the link with the file or folder itself."
            )
        return path

    def place(self, id: str) -> tuple[str, str]:
        """The real folder that holds an entry, and the entry's own path, even if it is a link."""
        if not (parts := parts_of(id)):
            raise Denied(f"{legible(self.location)} is the store's root, which cannot be moved or deleted.")
        folder = self.follow("/".join(parts[:-1]) or ".")
        path = os.path.join(folder, parts[-1])
        require_downloaded(path)
        return folder, path

    def vacancy(self, folder: str, name: str) -> str:
        """The path for a new entry, if the folder takes one and no spelling of the name is in use."""
        check_name(name)
        if disk.is_draft(name) or is_stub(name) or not platforms.can_name(name):
            raise BadName(f"A file in this folder cannot be named {name!r}. Choose another name.")
        path = self.follow(folder)
        if self.find(folder, path, name):
            raise NameTaken(f"{legible(os.path.join(path, name))} already exists. Choose another name.")
        disk.require_writable(path)
        return os.path.join(path, name)

    def find(self, folder: str, path: str, name: str) -> Sequence[Entry]:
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
            writable=(is_folder or (is_file and in_writable_folder)) and disk.is_writable(path, status),
        )


def parts_of(id: str) -> list[str]:
    parts = [part for part in id.split("/") if part not in ("", ".")]
    steps = id.replace("\\", "/").split("/")
    if not steps[0] or ".." in steps or "\0" in id or any(os.path.splitdrive(part)[0] for part in parts):
        raise BadName(f"{id!r} leads out of the library: a path must start inside it and hold no '..'.")
    return parts


def child(folder: str, name: str) -> str:
    return name if folder == "." else f"{folder}/{name}"


def _stub(name: str) -> str:
    """What older versions of iCloud leave in place of a file that they evict."""
    return f".{name}.icloud"


def is_stub(name: str) -> bool:
    return name.endswith(".icloud") and name.startswith(".") and name[1:-7] not in ("", ".", "..")


def require_downloaded(path: str) -> None:
    folder, name = os.path.split(path)
    if not os.path.lexists(path) and os.path.lexists(os.path.join(folder, _stub(name))):
        raise disk.not_downloaded(path)


def modified(status: os.stat_result) -> datetime:
    # Sync clients and archives leave times that no calendar holds, and Windows converts none after the year 3000.
    return datetime.fromtimestamp(min(max(status.st_mtime, 0), 32e9), UTC)
