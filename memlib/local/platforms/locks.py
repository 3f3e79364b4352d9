"""Locking a folder against the other threads and processes of this machine."""

import errno
import hashlib
import os
import sys
import time
from _thread import get_ident
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memlib.local.platforms.system import UNSUPPORTED

LOCK_PATIENCE = 30.0
"""Seconds to wait for a lock. Holders keep one for milliseconds, so after this the holder is stopped or hung."""

_held: set[tuple[int, int, int]] = set()


@contextmanager
def locked(folder: Path | str) -> Iterator[None]:
    """Exclude every other thread and process on this machine that locks this folder, which must exist.

    Nothing is put in the folder, a kill releases the lock, and its holder may take it again.
    Raises `TimeoutError` after `LOCK_PATIENCE`.
    """
    status = os.stat(folder)
    holder = (get_ident(), status.st_dev, status.st_ino or hash(os.path.realpath(folder)))
    if holder in _held:
        yield
        return
    release = _lock_folder(folder) or _lock_stand_in(folder)
    _held.add(holder)
    try:
        yield
    finally:
        _held.discard(holder)
        release()


def _lock_folder(folder: Path | str) -> Callable[[], None] | None:
    """Lock the folder itself and return the release, or None where folders cannot be locked."""
    if sys.platform == "win32":
        return None
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    deadline, pause = time.monotonic() + LOCK_PATIENCE, 0.0005
    try:
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return lambda: os.close(descriptor)
            time.sleep(pause)
            pause = min(pause * 2, 0.01)
        raise TimeoutError(errno.ETIMEDOUT, "another process has kept the folder locked", os.fspath(folder))
    except BaseException as error:
        os.close(descriptor)
        if isinstance(error, OSError) and error.errno in UNSUPPORTED:
            return None
        raise


def _lock_stand_in(folder: Path | str) -> Callable[[], None]:
    import tempfile

    import filelock

    digest = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(folder)))).hexdigest()[:24]
    lock = filelock.FileLock(Path(tempfile.gettempdir(), f"memlib-{digest}.lock"))
    lock.acquire(timeout=LOCK_PATIENCE, poll_interval=0.005)
    return lock.release
