"""Every call that differs between Linux, macOS and Windows: files, locks, places and processes.

Failures are plain `OSError`s.
"""

import errno
import hashlib
import os
import stat
import sys
import time
from _thread import get_ident
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

UNSUPPORTED = {errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EBADF, errno.ENOLCK}
"""The error codes by which a file system says that it lacks a call.

Network mounts, FUSE, exFAT and old kernels each use their own.
"""


@cache
def c_library() -> Any:
    """Return the system's C library, for the calls that `os` lacks."""
    import ctypes

    if sys.platform == "win32":
        return ctypes.WinDLL("kernel32", use_last_error=True)
    return ctypes.CDLL(None, use_errno=True)


# Files: writing and renaming them so that a crash tears nothing, and what a name or a status means here.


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


def write_disposable(path: Path, data: bytes, *, modified: float | None = None) -> None:
    """Make or replace a hint or a cached copy. Readers see the old file or the new one, but a crash may spoil it.

    Unlike `write_durably` it never waits for the disk, so a hook can afford it. A missing folder is made for its owner
    alone. `modified` is the time to give the file, in seconds since the epoch.
    """
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.urandom(4).hex()}")
    draft.write_bytes(data)
    if modified is not None:
        os.utime(draft, (modified, modified))
    draft.replace(path)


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
    """Open a file without hanging on a pipe or a device, or following a link at the path's end. It suits `opener=`."""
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
    """Run a rename, and on Windows retry it for about two seconds.

    Windows refuses one while a sync client or a virus scanner has the file open, which is seldom long.
    """
    if sys.platform == "win32":
        for pause in 0.01, 0.03, 0.1, 0.3, 0.6, 1.0:
            with suppress(PermissionError):
                return rename()
            time.sleep(pause)
    return rename()


def may_be_link(path: str) -> bool:
    """Return whether the path may be a link. On Windows any may: only resolving it whole reveals a junction."""
    return sys.platform == "win32" or os.path.islink(path)


def is_read_only(status: os.stat_result) -> bool:
    """Return whether the mode forbids writing to everyone. On a Windows folder that bit only marks a custom icon."""
    return not status.st_mode & 0o222 and not (sys.platform == "win32" and stat.S_ISDIR(status.st_mode))


def is_confined(path: str, status: os.stat_result) -> bool:
    """Of a path that cannot be written, return whether a sandbox or its mount is the cause, and not its permissions."""
    if sys.platform == "win32":
        return False
    is_permitted = status.st_uid == os.geteuid() and status.st_mode & stat.S_IWUSR
    return bool(is_permitted or os.statvfs(path).f_flag & os.ST_RDONLY)


def is_placeholder(status: os.stat_result) -> bool:
    """Return whether a sync client keeps the file's bytes in the cloud until someone reads it."""
    if sys.platform == "darwin":
        return bool(status.st_flags & 0x40000000)  # SF_DATALESS
    if sys.platform == "win32":
        return bool(status.st_file_attributes & 0x401000)  # RECALL_ON_DATA_ACCESS, OFFLINE
    return False


def can_name(name: str) -> bool:
    """Return whether a file can have this name. Windows takes some for a device or a stream, and trims others."""
    if sys.platform != "win32":
        return True
    stem = name.partition(".")[0].rstrip().upper()
    device = stem in ("CON", "PRN", "AUX", "NUL") or (stem[:3] in ("COM", "LPT") and stem[3:] in list("123456789"))
    return not (device or name.endswith((".", " ")) or any(c in '<>:"|?*' or c < " " for c in name))


# Locks against the other threads and processes of this machine.

LOCK_PATIENCE = 30.0
"""Seconds to wait for a lock. Holders keep one for milliseconds, so after this the holder is stopped or hung."""

_held: set[tuple[int, int, int]] = set()
"""The folder locks that this process holds, each as its thread, device and inode."""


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
    with _lock_folder(folder) or lock_file(_stand_in(folder), LOCK_PATIENCE):
        _held.add(holder)
        try:
            yield
        finally:
            _held.discard(holder)


def lock_file(path: Path, patience: float) -> AbstractContextManager[object]:
    """Take a lock through a file, which is made if need be. Leaving the returned context releases it, as a kill does.

    This is for long work, such as distilling. Unlike `locked`, it excludes its own holder too, and the caller says
    after how many seconds it raises `TimeoutError`.
    """
    import filelock

    return filelock.FileLock(path).acquire(patience, poll_interval=0.005)


def _lock_folder(folder: Path | str) -> AbstractContextManager[object] | None:
    """Lock the folder itself until the returned context is left. Returns None where folders cannot be locked."""
    if sys.platform == "win32":
        return None
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    deadline, pause = time.monotonic() + LOCK_PATIENCE, 0.0005
    try:
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                held = ExitStack()
                held.callback(os.close, descriptor)
                return held
            time.sleep(pause)
            pause = min(pause * 2, 0.01)
        raise TimeoutError(errno.ETIMEDOUT, "another process has kept the folder locked", os.fspath(folder))
    except BaseException as error:
        os.close(descriptor)
        if isinstance(error, OSError) and error.errno in UNSUPPORTED:
            return None
        raise


def _stand_in(folder: Path | str) -> Path:
    """Return the temporary file that is locked in place of a folder that cannot be."""
    import tempfile

    digest = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(folder)))).hexdigest()[:24]
    return Path(tempfile.gettempdir(), f"memlib-{digest}.lock")


# Places: memlib's own folders, and those that sync clients keep.


class SyncedFolder(NamedTuple):
    """A folder that a cloud service's client keeps in step."""

    service: str
    path: Path


def config_dir() -> Path:
    """Return where the platform expects memlib's settings. It may not exist yet."""
    import platformdirs

    return platformdirs.user_config_path("memlib", appauthor=False)


def data_dir() -> Path:
    """Return where the platform expects memlib's clones, journals and queues. It may not exist yet."""
    import platformdirs

    return platformdirs.user_data_path("memlib", appauthor=False)


def synced_folders() -> list[SyncedFolder]:
    """Return the folders that the clouds' desktop apps keep in step on this machine, each once."""
    home = Path.home()
    drives = [home / "Google Drive" / "My Drive", home / "My Drive"]
    onedrives, dropboxes = sorted(home.glob("OneDrive*")), [home / "Dropbox"]
    settings = [home / ".dropbox"]
    if sys.platform == "darwin":
        cloud = home / "Library" / "CloudStorage"
        drives[:0] = sorted(cloud.glob("GoogleDrive-*/My Drive"))
        onedrives[:0] = sorted(cloud.glob("OneDrive*"))
        dropboxes[:0] = sorted(cloud.glob("Dropbox*"))
    elif sys.platform == "win32":
        drives[:0] = [Path(f"{letter}:/My Drive") for letter in "GHIJKLMNOPQRSTUVWXYZDEF"]
        onedrives[:0] = _paths_in("OneDrive", "OneDriveConsumer", "OneDriveCommercial")
        settings = [folder / "Dropbox" for folder in _paths_in("APPDATA", "LOCALAPPDATA")]
    if not any(map(os.path.isdir, drives)):
        drives = [home / "Google Drive", home / "GoogleDrive"]
    dropboxes[:0] = [path for folder in settings for path in _dropbox_paths(folder / "info.json")]
    found: dict[str, SyncedFolder] = {}
    icloud = [home / "Library" / "Mobile Documents" / "com~apple~CloudDocs", home / "iCloudDrive"]
    places = {"Google Drive": drives, "OneDrive": onedrives, "Dropbox": dropboxes}
    for service, paths in (places | {"iCloud Drive": icloud, "Nextcloud": [home / "Nextcloud"]}).items():
        for path in filter(os.path.isdir, paths):
            found.setdefault(os.path.realpath(path), SyncedFolder(service, path))
    return list(found.values())


def _paths_in(*variables: str) -> list[Path]:
    """Return the paths in those of the environment variables that are set."""
    return [Path(value) for value in map(os.environ.get, variables) if value]


def _dropbox_paths(info: Path) -> list[Path]:
    """Return the folder of each account in Dropbox's `info.json`, or none if that cannot be read."""
    import json

    try:
        return [Path(account["path"]) for account in json.loads(info.read_bytes()).values()]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []


# Processes: which machine they run on, whether one is alive, and the line that starts one from a shell.


@cache
def pid_space_id() -> str:
    """Return an opaque name for the space in which a process ID means one process: this machine and PID namespace."""
    marks = _host_marks()
    if sys.platform not in ("win32", "darwin"):
        with suppress(OSError):
            marks.append(os.readlink("/proc/self/ns/pid"))
    return _opaque(marks)


def host_id() -> str:
    """Return an opaque name for this machine, which is the same in a sandbox and in a restarted container."""
    return _opaque(_host_marks())


def _opaque(marks: list[str]) -> str:
    return hashlib.sha256(ascii(["memlib", *marks]).encode()).hexdigest()[:12]


def _host_marks() -> list[str]:
    marks: list[str] = []
    if sys.platform == "win32":
        import winreg

        marks.append(os.environ.get("COMPUTERNAME", ""))
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, r"SOFTWARE\Microsoft\Cryptography") as key:
            marks.append(winreg.QueryValueEx(key, "MachineGuid")[0])
    elif sys.platform == "darwin":
        import ctypes

        # A Mac's host name changes with the network, so it is only the last resort.
        uuid, no_timeout = ctypes.create_string_buffer(16), ctypes.create_string_buffer(16)
        marks.append(os.uname().nodename if c_library().gethostuuid(uuid, no_timeout) else uuid.raw.hex())
    else:
        marks.append(os.uname().nodename)
        with suppress(OSError):
            marks.append(Path("/etc/machine-id").read_bytes().hex())
    return marks


def process_alive(pid: int) -> bool:
    """Return whether a process with this ID is running here. One that has ended but is not yet collected is dead."""
    if not 0 < pid < 2**31:
        return False
    if sys.platform == "win32":
        import ctypes

        # os.kill would end the process on Windows, whatever the signal.
        synchronize, access_denied, still_running = 0x100000, 5, 0x102
        kernel = c_library()
        kernel.OpenProcess.restype = ctypes.c_void_p
        handle = kernel.OpenProcess(synchronize, False, pid)
        if not handle:
            return ctypes.get_last_error() == access_denied
        try:
            return bool(kernel.WaitForSingleObject(ctypes.c_void_p(handle), 0) == still_running)
        finally:
            kernel.CloseHandle(ctypes.c_void_p(handle))
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    with suppress(OSError):
        return not _process_state(pid).startswith((b"Z", b"X"))
    return True


def _process_state(pid: int) -> bytes:
    if sys.platform == "linux":
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].strip()
    import subprocess

    return subprocess.run(["/bin/ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout.strip()


def shell_line(command: list[str], *, powershell: bool) -> str:
    """Quote a command as one line for a shell. On Windows that is PowerShell if `powershell` is set, else Git Bash."""
    import re
    import shlex

    if sys.platform != "win32" or not powershell:
        return shlex.join(command)
    line = " ".join(word if re.fullmatch(r"[\w:\\/.-]+", word) else powershell_quoted(word) for word in command)
    # PowerShell takes a quoted program for a string unless & comes first.
    return f"& {line}" if line.startswith("'") else line


def powershell_quoted(word: str) -> str:
    """Quote a word for PowerShell, which takes curly quotes for straight ones."""
    return "'" + "".join(letter * 2 if letter in "'‘’‚‛" else letter for letter in word) + "'"
