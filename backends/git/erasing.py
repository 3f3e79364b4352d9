"""Removing text from a working tree without handing git a copy of it, and saying what history keeps."""

from __future__ import annotations

from collections.abc import Sequence

from memlib.backends import traces
from memlib.backends.errors import Changed
from memlib.backends.folder import FolderStore
from memlib.backends.git.branch import Branch, checked_out
from memlib.backends.git.command import without_password
from memlib.backends.git.opening import clear_workshop
from memlib.backends.git.remote import Remote
from memlib.backends.git.repository import Repository
from memlib.backends.store import Remnant
from memlib.local.platforms import locked


def is_untracked(repository: Repository, path: str) -> bool:
    """Whether this is a file that is neither committed nor staged."""
    is_known = repository.staged([path]) or repository.blobs_at(repository.resolve("HEAD"), [path])
    return not is_known and (repository.top / path).is_file()


def rewrite_untracked(repository: Repository, path: str, version: str | None, data: bytes) -> None:
    folder = FolderStore(str(repository.top), repository.own_dir)
    entry = folder.stat(path)
    content = folder.read(entry, entry.size or 0)
    if repository.blob_id(content.data) != version:
        raise Changed(f"{path} has changed since it was read. Nothing was written.")
    folder.replace(content.entry, data)


def erase_traces(repository: Repository, folder: str, url: str | None) -> Sequence[Remnant]:
    """Catching up finishes what a kill left in the working tree, and the end of the turn clears the scratch files."""
    top, root = repository.top, repository.top / folder
    with repository.writing():
        Branch(repository, folder).refresh()
        remote = Remote.of(repository, checked_out(repository))
    remnants = [*traces.delete_temporaries(traces.drafts(root))]
    if url:
        with locked(top.parent):
            clear_workshop(top)
        return [
            Remnant(
                f"The git history of {without_password(url)}, and of every clone, keeps the earlier text.",
                f"Work in a fresh clone. {traces.REWRITE_HISTORY} A host may keep old commits until you ask it not to.",
            ),
            Remnant(
                f"memlib's own clone in {top} keeps it in its history, reflog and objects.",
                "After the rewrite, and once `memlib status` shows nothing queued, delete that folder.",
            ),
            *remnants,
        ]
    remnants.append(
        Remnant(f"The git history, reflog and objects of {top} keep the earlier text.", traces.REWRITE_HISTORY)
    )
    if remote:
        remnants.append(
            Remnant(
                f"The git history of {remote.label}, and of every other clone, keeps the earlier text.",
                "After the force-push, clone afresh on other machines. A host may keep old commits until you ask it "
                "not to.",
            )
        )
    return [*remnants, *traces.in_sync_clients(root)]
