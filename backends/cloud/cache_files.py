"""The cache's files. Any of them may be missing or damaged, which only costs a download."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from memlib.backends import traces
from memlib.backends.store import Entry, Remnant

FORMAT = 1
KEPT_FOR = 30 * 24 * 3600
_SWEPT_EVERY = 24 * 3600


class Kept(NamedTuple):
    entries: Sequence[Entry]
    data: bytes
    time: datetime
    """When this was last known to be current."""


class CacheFiles:
    """One file a key: a line of JSON that describes entries, then any content as it is."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, key: str) -> Path:
        return self._folder / hashlib.sha256(key.encode()).hexdigest()[:32]

    def get(self, key: str) -> Kept | None:
        try:
            path = self._path(key)
            line, _, data = path.read_bytes().partition(b"\n")
            header = json.loads(line)
            if header["format"] != FORMAT or header["sha256"] != hashlib.sha256(data).hexdigest():
                return None
            return Kept([*map(_entry, header["entries"])], data, datetime.fromtimestamp(path.stat().st_mtime, UTC))
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def put(self, key: str, entries: Sequence[Entry], data: bytes = b"", as_of: datetime | None = None) -> None:
        header = {"format": FORMAT, "sha256": hashlib.sha256(data).hexdigest(), "entries": entries}
        path = self._path(key)
        # Not `write_durably`, which waits for the disk twice for each file. The hash shows one that a crash tore.
        temporary = path.with_suffix(f".{os.urandom(4).hex()}")
        with suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            temporary.write_bytes(json.dumps(header, default=datetime.isoformat).encode() + b"\n" + data)
            if as_of:
                os.utime(temporary, (as_of.timestamp(),) * 2)
            temporary.replace(path)

    def confirm(self, key: str) -> None:
        with suppress(OSError):
            os.utime(self._path(key))

    def remove(self, key: str) -> None:
        with suppress(OSError):
            self._path(key).unlink()

    def clear(self) -> Sequence[Remnant]:
        return [*traces.delete(self._folder.glob("*"))]

    def sweep(self) -> None:
        """Once a day, delete what has not been used for a month, such as notes that are now in the archive."""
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
