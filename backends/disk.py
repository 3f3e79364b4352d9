"""Files on a local disk: reading and publishing them whole, wording failures, and erasing what they leave behind."""

from __future__ import annotations

import errno
import os
import stat
import time
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memlib.backends import errors
from memlib.backends.store import Remnant
from memlib.local import platforms

DRAFT_PREFIX, DRAFT_SUFFIX = ".memlib-", ".tmp"
DRAFT_LIFETIME = 24 * 3600
"""Seconds after which a draft is abandoned even if its writer cannot be seen to be dead."""

_NOT_DOWNLOADED = "its sync client has not downloaded it. Make it available offline, then try again."
_CONFINED = (
    "A sandbox or a read-only mount keeps this command from writing there, whatever the permissions. An assistant can "
    "call its memory_file tool instead, or ask to run the command outside the sandbox."
)
_NO_RIGHT = (errors.Denied, "Check its permissions, and those of its folder.")
_FULL = (errors.NoSpace, "The disk is full: free some space, then try again.")
_MEANINGS: dict[int | None, tuple[type[errors.StoreError], str]] = {
    errno.ENOENT: (errors.NotFound, "Check the path."),
    errno.ENOTDIR: (errors.NotFound, "Check the path."),
    errno.EEXIST: (errors.NameTaken, "Choose another name."),
    errno.ENOTEMPTY: (errors.NameTaken, "Choose another name."),
    errno.EACCES: _NO_RIGHT,
    errno.EPERM: _NO_RIGHT,
    errno.EROFS: (errors.Denied, _CONFINED),
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _FULL,
    errno.EFBIG: (errors.NoSpace, "Raise the limit on the size of files."),
    errno.ENAMETOOLONG: (errors.BadName, "Choose a shorter name."),
    errno.EILSEQ: (errors.BadName, "Choose another name."),
    errno.ELOOP: (errors.BadName, "Replace the symbolic link with the file itself."),
}

GRACE = 2.0
"""Seconds for which a temporary file may still belong to a write that is under way."""
REWRITE_HISTORY = (
    "memlib never rewrites history. Remove the text with `git filter-repo --replace-text`, force-push, and run "
    "`git reflog expire --expire=now --all && git gc --prune=now`."
)


def legible(name: str) -> str:
    """Return a name or path from the disk as NFC text, with U+FFFD for each byte that is not UTF-8."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", "".join("\ufffd" if "\ud800" <= c <= "\udfff" else c for c in name))


def meaning_of(error: OSError, otherwise: type[errors.StoreError]) -> tuple[type[errors.StoreError], str]:
    """Return the kind of store error that a system error is, and its remedy. An unknown one is of kind `otherwise`."""
    if isinstance(error, TimeoutError):
        return errors.Unreachable, "Try again later."
    return _MEANINGS.get(error.errno, (otherwise, "Check the disk and its sync client."))


@contextmanager
def failures(action: str, path: str, otherwise: type[errors.StoreError] = errors.Denied) -> Iterator[None]:
    """Turn the system's errors into the store's. `action` completes "Cannot ... <path>"."""
    try:
        yield
    except UnicodeEncodeError as error:
        raise errors.BadName(f"Cannot {action} {legible(path)}: the disk cannot hold that name.") from error
    except OSError as error:
        kind, remedy = meaning_of(error, otherwise)
        raise kind(f"Cannot {action} {legible(path)}: {_cause(error)}. {remedy}") from error


@contextmanager
def published(path: str) -> Iterator[None]:
    """Turn a system error into `OutcomeUnknown`, for the steps after a change to `path` became visible."""
    try:
        yield
    except OSError as error:
        raise errors.OutcomeUnknown(
            f"{legible(path)} was changed, but the disk did not confirm it: {_cause(error)}. Check it before retrying."
        ) from error


def _cause(error: OSError) -> str:
    cause = (error.strerror or str(error)).rstrip(".")
    return cause[:1].lower() + cause[1:]


def is_writable(path: str, status: os.stat_result) -> bool:
    """Tell whether the file or folder may be written.

    The mode counts for root too: whoever made a library read-only meant it.
    """
    return not platforms.is_read_only(status) and os.access(path, os.W_OK)


def require_writable(*paths: str) -> None:
    """Raise `Denied` if any of the paths is read-only."""
    for path in paths:
        if not is_writable(path, status := os.stat(path)):
            remedy = _CONFINED if platforms.is_confined(path, status) else "Give yourself write permission."
            raise errors.Denied(f"{legible(path)} is read-only, so it was left as it is. {remedy}")


def not_downloaded(path: str) -> errors.Unreadable:
    """Return the error for a placeholder that its sync client has not filled."""
    return errors.Unreadable(f"Cannot read {legible(path)}: {_NOT_DOWNLOADED}")


def read_whole(path: str, limit: float = float("inf")) -> tuple[os.stat_result, bytes]:
    """Return a regular file's status and all of its bytes. Reading a placeholder asks its sync client to fill it."""
    for _ in range(5):
        before = os.stat(path)
        if not stat.S_ISREG(before.st_mode):
            raise errors.Unreadable(f"Cannot read {legible(path)}: it is a folder, a pipe or a device, not a file.")
        if not before.st_mode & 0o444:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        if before.st_size > limit:
            raise errors.TooLarge(
                f"{legible(path)} is too large: {before.st_size:,} bytes, over the limit of {limit:,}. Split it."
            )
        try:
            with open(path, "rb", opener=platforms.open_without_waiting) as file:
                data = file.read(before.st_size + 1) or b""
                after = os.fstat(file.fileno())
        except OSError as error:
            if error.errno == errno.EDEADLK or platforms.is_placeholder(before):
                raise not_downloaded(path) from error
            raise
        if (before.st_size, before.st_mtime_ns) == (after.st_size, after.st_mtime_ns):
            if len(data) != after.st_size or (not data and platforms.is_placeholder(after)):
                raise not_downloaded(path)
            return after, data
    raise errors.Unreadable(f"Cannot read {legible(path)}: another program is still writing it. Try again later.")


@contextmanager
def draft(folder: str, data: bytes, like: os.stat_result | None = None) -> Iterator[str]:
    """Yield the path of a durable hidden file with these bytes, and delete it afterwards.

    Its name says whose it is, in case a kill leaves it.
    """
    name = f"{DRAFT_PREFIX}{platforms.pid_space_id()}-{os.getpid()}-{os.urandom(4).hex()}{DRAFT_SUFFIX}"
    path = os.path.join(folder, name)
    platforms.write_new(path, data, like=like)
    try:
        yield path
    finally:
        with suppress(OSError):
            os.unlink(path)


def is_draft(name: str) -> bool:
    """Tell whether a file of this name was made by `draft`."""
    return name.startswith(DRAFT_PREFIX) and name.endswith(DRAFT_SUFFIX)


def sweep(path: str) -> None:
    """Delete this draft if nobody will publish it."""
    with suppress(OSError, ValueError):
        folder, name = os.path.split(path)
        machine, pid, _ = name.removeprefix(DRAFT_PREFIX).split("-")
        orphaned = machine == platforms.pid_space_id() and not platforms.process_alive(int(pid))
        expired = time.time() - os.lstat(path).st_mtime > DRAFT_LIFETIME
        if (orphaned or expired) and is_writable(folder, os.stat(folder)):
            os.unlink(path)


def publish(path: str, data: bytes) -> os.stat_result:
    """Make a new file appear whole and durably, or raise `FileExistsError`."""
    folder = os.path.dirname(path)
    with draft(folder, data) as source, platforms.locked(folder):
        status = os.stat(source)
        try:
            os.link(source, path)
        except FileExistsError:
            raise
        except OSError:
            # exFAT and cloud mounts have no hard links, and each says so differently. A real fault recurs below.
            # Here only the lock, which memlib's readers take too, hides the file until it is whole.
            platforms.write_new(path, data)
    with published(path):
        platforms.sync_folder(folder)
    return status


def delete_files(paths: Iterable[Path]) -> Iterator[Remnant]:
    """Delete the files, and yield those that stay."""
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            yield Remnant(f"{legible(str(path))} cannot be deleted ({error.strerror}).", "Delete it yourself.")


def delete_temporaries(paths: Iterable[Path]) -> Iterator[Remnant]:
    """Delete temporary files, once any that are fresh have had `GRACE`, and yield those that stay.

    A writer that is still not done by then fails, with nothing written.
    """
    found, deadline = [*paths], time.monotonic() + GRACE
    while any(map(_is_fresh, found)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return delete_files(found)


def _is_fresh(path: Path) -> bool:
    try:
        return time.time() - path.lstat().st_mtime < GRACE
    except OSError:
        return False


def drafts_below(root: Path) -> Iterator[Path]:
    """Yield every draft below the folder, whichever process or machine began it."""
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        yield from (Path(folder, name) for name in names if is_draft(name))


def repository_remnants(root: Path) -> Iterator[Remnant]:
    """Yield a remnant for each git repository that the folder lies in."""
    for folder in root, *root.parents:
        if os.path.exists(folder / ".git"):
            yield Remnant(
                f"The git repository at {legible(str(folder))}, and its remotes, keep any text of the library "
                "that was ever staged or committed.",
                f"Commit the changed files. {REWRITE_HISTORY}",
            )


def sync_client_remnants(root: Path) -> Iterator[Remnant]:
    """Yield a remnant for each sync client that syncs the folder."""
    from memlib.local.sync_clients import clients_syncing

    for client in sorted(clients_syncing(root)):
        yield Remnant(
            f"{client} syncs this folder, and may keep earlier versions and deleted files.",
            f"Once it has synced, delete the changed files' old versions and the library's deleted files in {client}.",
        )
