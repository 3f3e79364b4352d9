"""Files: writing and renaming them so that a crash tears nothing, and what a name or a status means here."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from memlib.local.platforms.system import UNSUPPORTED, c_library


def write_durably(
    path: Path, data: bytes, *, private: bool = False, check: Callable[[], object] = lambda: None
) -> None:
    """Make or replace a file so that after any crash it is the old one or the new one. Makes its parents.

    A symbolic link is followed and permissions are kept. A `private` file is its owner's alone from the start.
    `check` is as for `replace`.
    """
    path = Path(os.path.realpath(path))
    make_folders(path.parent)
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    write_new(draft, data, like=path.stat() if path.exists() and not private else None, private=private)
    try:
        replace(draft, path, check)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    sync_folder(path.parent)


def make_folders(path: Path) -> None:
    """Make a folder and its missing parents, durably."""
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    path.mkdir(parents=True, exist_ok=True)
    for folder in missing:
        sync_folder(folder.parent)


def write_new(path: Path | str, data: bytes, *, like: os.stat_result | None = None, private: bool = False) -> None:
    """Write a file that must not exist and flush it to the disk, or leave nothing. `like` lends owner and mode."""
    mode = 0o600 if private or like else 0o666
    file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    try:
        with file:
            if like and sys.platform != "win32":
                # Only root may give a file away, and some mounts have neither owners nor modes.
                for owner in (-1, like.st_gid), (like.st_uid, -1):
                    with suppress(OSError):
                        os.fchown(file.fileno(), *owner)
                with suppress(OSError):
                    os.fchmod(file.fileno(), stat.S_IMODE(like.st_mode))
            file.write(data)
            sync_file(file)
    except BaseException:
        os.unlink(path)
        raise


def sync_file(file: BinaryIO) -> None:
    """Return once what was written is on the disk."""
    file.flush()
    if sys.platform == "darwin":
        import fcntl

        # There, fsync stops at the drive's cache. Network mounts refuse the stronger call.
        with suppress(OSError):
            fcntl.fcntl(file.fileno(), fcntl.F_FULLFSYNC)
            return
    os.fsync(file.fileno())


def sync_folder(folder: Path | str) -> None:
    """Return once the folder's names are on the disk, where the platform has a way to ask."""
    if sys.platform == "win32":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
    finally:
        os.close(descriptor)


def open_without_waiting(path: str, flags: int) -> int:
    """An `opener` for `open` that neither hangs on a pipe or a device nor follows a link at the path's end."""
    if sys.platform != "win32":
        flags |= os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY
    return os.open(path, flags)


def replace(source: Path | str, target: Path | str, check: Callable[[], object] = lambda: None) -> None:
    """Rename over `target` atomically. `check` runs just before each try, and stops it by raising."""

    def attempt() -> None:
        check()
        os.replace(source, target)

    _despite_scanners(attempt)


def rename_exclusively(source: str, target: str) -> None:
    """Rename, or raise `FileExistsError`. Where no one call does both, the caller's locks must cover the gap."""
    if sys.platform == "win32":
        _despite_scanners(lambda: os.rename(source, target))
        return
    import ctypes

    old, new = os.fsencode(source), os.fsencode(target)
    here, no_replace, exclusive = -100, 1, 4  # AT_FDCWD, RENAME_NOREPLACE, RENAME_EXCL
    if sys.platform == "darwin":
        name, arguments = "renamex_np", [old, new, exclusive]
    else:
        name, arguments = "renameat2", [here, old, here, new, no_replace]
    rename = getattr(c_library(), name, None)
    if rename:
        if rename(*arguments) == 0:
            return
        code = ctypes.get_errno()
        if code not in UNSUPPORTED:
            raise OSError(code, os.strerror(code), source)
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target)
    os.rename(source, target)


def _despite_scanners(rename: Callable[[], None]) -> None:
    """Windows refuses a rename while a sync client or a virus scanner has the file open, which is seldom long."""
    if sys.platform == "win32":
        for pause in 0.01, 0.03, 0.1, 0.3, 0.6, 1.0:
            with suppress(PermissionError):
                return rename()
            time.sleep(pause)
    return rename()


def may_be_link(path: str) -> bool:
    """Windows has junctions too, which only resolving the whole path reveals."""
    return sys.platform == "win32" or os.path.islink(path)


def is_read_only(status: os.stat_result) -> bool:
    """Whether the mode forbids writing to everyone. On a Windows folder that bit only marks a custom icon."""
    return not status.st_mode & 0o222 and not (sys.platform == "win32" and stat.S_ISDIR(status.st_mode))


def is_placeholder(status: os.stat_result) -> bool:
    """Whether a sync client keeps the file's bytes in the cloud until someone reads it."""
    if sys.platform == "darwin":
        return bool(status.st_flags & 0x40000000)  # SF_DATALESS
    if sys.platform == "win32":
        return bool(status.st_file_attributes & 0x401000)  # RECALL_ON_DATA_ACCESS, OFFLINE
    return False


def can_name(name: str) -> bool:
    """Whether a file can have this name. Windows would take some for a device or a stream, and trim others."""
    if sys.platform != "win32":
        return True
    stem = name.partition(".")[0].rstrip().upper()
    device = stem in ("CON", "PRN", "AUX", "NUL") or (stem[:3] in ("COM", "LPT") and stem[3:] in list("123456789"))
    return not (device or name.endswith((".", " ")) or any(c in '<>:"|?*' or c < " " for c in name))
