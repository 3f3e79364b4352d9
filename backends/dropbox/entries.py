"""Dropbox's metadata as entries, and its ways with names and hashes."""

from __future__ import annotations

import hashlib
import posixpath
import unicodedata
from datetime import UTC, datetime
from typing import Any

from memlib.backends.store import Entry

ROOT = "/"
"""Dropbox gives the top folder no ID, so its path serves as one."""
_NO_TIME = datetime.fromtimestamp(0, UTC)
"""Dropbox keeps no time for a folder."""
ROOT_ENTRY = Entry(ROOT, "Dropbox", ROOT, "folder", None, _NO_TIME)
_BLOCK = 4 * 1024 * 1024


class Describer:
    """Metadata names no parent, only a path. So the folders seen so far are remembered by their paths.

    A folder that has not been seen is given by its path, which every call takes in place of an ID.
    """

    def __init__(self) -> None:
        self._folders: dict[str, str] = {}

    def entry(self, metadata: Any, parent: str | None = None) -> Entry:
        """`parent` is the folder that the request named, if it named one."""
        # A file in a shared folder that is not mounted has no path.
        above = posixpath.dirname(metadata.path_lower or "")
        if parent:
            self._folders[above] = parent
        parent = parent or self._folders.get(above, above)
        writable = not (metadata.sharing_info and metadata.sharing_info.read_only)
        if not hasattr(metadata, "rev"):
            self._folders[metadata.path_lower] = metadata.id
            return Entry(metadata.id, metadata.name, parent, "folder", None, _NO_TIME, writable=writable)
        modified = metadata.server_modified.replace(tzinfo=UTC)
        if not metadata.is_downloadable:
            # The size, hash and rev are a stub's, and need not follow the text. Without a version it is never cached.
            return Entry(metadata.id, metadata.name, parent, "document", None, modified, writable=writable)
        entry = Entry(metadata.id, metadata.name, parent, "file", metadata.size, modified, writable=writable)
        return entry._replace(version=metadata.rev, checksum=metadata.content_hash)


def child(folder: str, name: str) -> str:
    """The address of a name in a folder, be that an ID or a path."""
    return f"{folder.rstrip('/')}/{name}"


def name_key(name: str) -> str:
    """Names with one key are one name to Dropbox."""
    return unicodedata.normalize("NFC", name).lower()


def content_hash(data: bytes) -> str:
    blocks = (hashlib.sha256(data[start : start + _BLOCK]).digest() for start in range(0, len(data), _BLOCK))
    return hashlib.sha256(b"".join(blocks)).hexdigest()
