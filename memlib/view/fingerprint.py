"""Telling cheaply whether any of a library's files has changed, for a reader that keeps what it has parsed."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from stat import S_ISDIR

from memlib.backends.errors import Unreachable
from memlib.backends.store import Content, Store
from memlib.view.core import MAX_CORE_BYTES

_SECOND = 10**9
_FINE_TICK, _COARSE_TICK = _SECOND // 20, 2 * _SECOND
"""How long after a write another may get the same time. FAT counts in steps of two seconds."""


def fingerprint(store: Store) -> object:
    """Return a value that equals an earlier one only if no file has changed since. Hidden folders are skipped."""
    # Only POSIX has a change time, which shows an edit that keeps the file's size and modification time.
    if os.name == "posix" and store.local_folder:
        try:
            return _on_disk(store.local_folder)
        except OSError:
            pass  # A file went while it was listed, or a link leads nowhere. The store knows what to make of that.
    return [*_listed(store, store.root)]


def _on_disk(path: str) -> object:
    """Return the change times below a folder, or a value that equals no other while a write is too recent to tell."""
    times, folders, now = dict[str, int](), dict[str, object](), time.time_ns()
    folder = os.open(path, os.O_RDONLY)
    try:
        for name in os.listdir(folder):
            status = os.stat(name, dir_fd=folder)
            times[name] = status.st_ctime_ns
            if S_ISDIR(status.st_mode) and name[0] != "." and not os.path.islink(inner := os.path.join(path, name)):
                folders[name] = _on_disk(inner)
    finally:
        os.close(folder)
    newest = max(times.values(), default=0)
    is_settled = abs(now - newest) > (_FINE_TICK if newest % _SECOND else _COARSE_TICK)
    return (times, folders) if is_settled else object()


def _listed(store: Store, folder: str) -> Iterator[object]:
    """Yield the listings below a folder, and the version of each file that is listed without one."""
    entries = sorted(store.list(folder), key=lambda entry: entry.id)
    yield entries
    unversioned = [entry for entry in entries if entry.kind != "folder" and not entry.version]
    for content in store.read_many(unversioned, MAX_CORE_BYTES):
        yield content.entry.version if isinstance(content, Content) else str(content)
    for entry in entries:
        if entry.kind == "folder" and entry.name[0] != ".":
            with suppress(Unreachable):  # Offline, the local copy may lack a folder.
                yield from _listed(store, entry.id)
