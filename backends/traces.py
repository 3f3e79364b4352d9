"""Text that outlives a file on this machine: in temporary files, and in what other programs keep of its folder."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from memlib.backends import disk
from memlib.backends.store import Remnant
from memlib.local import platforms

GRACE = 2.0
"""Seconds for which a temporary file may still belong to a write that is under way."""
REWRITE_HISTORY = (
    "memlib never rewrites history. Remove the text with `git filter-repo --replace-text`, force-push, and run "
    "`git reflog expire --expire=now --all && git gc --prune=now`."
)
_SYNC_MARKS = {
    "Dropbox": ".dropbox.cache",
    "Google Drive": ".shortcut-targets-by-id",
    "iCloud": "com~apple~CloudDocs",
    "Nextcloud": ".sync_*.db",
    "Syncthing": ".stfolder",
}
"""What each client keeps at the top of the folder that it syncs."""


def delete(paths: Iterable[Path]) -> Iterator[Remnant]:
    """Delete the files, and yield those that stay."""
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            yield Remnant(f"{disk.legible(str(path))} cannot be deleted ({error.strerror}).", "Delete it yourself.")


def delete_temporaries(paths: Iterable[Path]) -> Iterator[Remnant]:
    """A writer that is still not done after `GRACE` fails, with nothing written."""
    found, deadline = [*paths], time.monotonic() + GRACE
    while any(map(_is_fresh, found)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return delete(found)


def _is_fresh(path: Path) -> bool:
    try:
        return time.time() - path.lstat().st_mtime < GRACE
    except OSError:
        return False


def drafts(root: Path) -> Iterator[Path]:
    """Every draft below the folder, whichever process or machine began it."""
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        yield from (Path(folder, name) for name in names if disk.is_draft(name))


def in_repositories(root: Path) -> Iterator[Remnant]:
    for folder in root, *root.parents:
        if os.path.exists(folder / ".git"):
            yield Remnant(
                f"The git repository at {disk.legible(str(folder))}, and its remotes, keep any text of the library "
                "that was ever staged or committed.",
                f"Commit the changed files. {REWRITE_HISTORY}",
            )


def in_sync_clients(root: Path) -> Iterator[Remnant]:
    synced = platforms.synced_folders()
    clients = {client for client, folder in synced if root.is_relative_to(os.path.realpath(folder))}
    for folder in root, *root.parents:
        clients |= {client for client, mark in _SYNC_MARKS.items() if any(folder.glob(mark))}
    for client in sorted(clients):
        yield Remnant(
            f"{client} syncs this folder, and may keep earlier versions and deleted files.",
            f"Once it has synced, delete the changed files' old versions and the library's deleted files in {client}.",
        )
