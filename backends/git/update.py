"""Move the branch to a commit, and bring the working tree and the user's index in step.

A journal is written first, and every later step can be repeated, so `repair` finishes what a kill cut short.
"""

from __future__ import annotations

import errno
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from memlib.backends.errors import Denied, OutcomeUnknown, StoreError
from memlib.backends.git.command import terminated
from memlib.backends.git.repository import EXECUTABLE, LINK, SUBMODULE, Blob, Repository, ancestors, clear_stale_locks
from memlib.backends.git.worktree import disk_blob, in_the_way, leaves
from memlib.clock import Clock
from memlib.local.platforms import replace, sync_folder, write_durably

INDEX_PATIENCE = 5.0
"""Seconds to wait for a git command of the user's to release the index."""
_OUR_LOCK = b"memlib holds this lock. If memlib was killed, its next run removes it.\n"


class FileUpdate(NamedTuple):
    """What one path in the working tree is to become."""

    path: str
    before: str | None
    """The ID of the exact bytes that may be overwritten. Any others are a person's newer edit, and stay."""
    after: Blob | None


class BranchUpdate(NamedTuple):
    """A move of a branch from one commit to another, with the changes to the working tree that go with it."""

    branch: str
    old: str | None
    new: str
    steps: Sequence[FileUpdate]
    exact: bool
    """Whether to write the blobs' own bytes, not what a checkout would make of them."""
    root: str
    """The folder that stays even when it is empty."""


def land(repository: Repository, update: BranchUpdate) -> bool:
    """Carry out an update. Returns False, with nothing changed, if someone else has moved the branch."""
    files = _prepare(repository, update)
    with _index_locked(repository), repository.steady():
        write_durably(_journal(repository), json.dumps(update).encode())
        try:
            moved = _move_branch(repository, update)
        except StoreError:
            _journal(repository).unlink()
            raise
        if moved:
            try:
                _bring_in_step(repository, update, files)
            except (OSError, StoreError) as error:
                raise OutcomeUnknown(
                    f"The change is committed, but the files in {repository.top} do not show it yet: {error} "
                    "memlib finishes this on its next run."
                ) from error
        _journal(repository).unlink()
    return moved


def repair(repository: Repository, branch: str) -> bool:
    """Finish the update of a run that was killed. Returns whether there was one."""
    if not _journal(repository).exists():
        if _index_lock_is_ours(repository):
            _index_lock(repository).unlink()
        return False
    update = BranchUpdate(*json.loads(_journal(repository).read_bytes()))
    steps = [FileUpdate(path, before, after and Blob(*after)) for path, before, after in update.steps]
    clear_stale_locks(repository.git_dir / "HEAD.lock", repository.common_dir / f"{update.branch}.lock")
    with _index_locked(repository), repository.steady():
        # Forward, never back: the killed run's own `git update-ref` may still be on its way.
        if update.branch == branch:
            with suppress(StoreError):
                _move_branch(repository, update)
        tip = repository.resolve("HEAD")
        if repository.merge_base(tip, update.new) == update.new:
            committed = repository.blobs_at(tip, [step.path for step in steps])
            update = update._replace(steps=[step for step in steps if committed.get(step.path) == step.after])
            _bring_in_step(repository, update, _prepare(repository, update))
        _journal(repository).unlink()
    return True


def await_index(repository: Repository) -> None:
    """Wait until no git command holds the user's index; else raise `Denied`."""
    if all(_index_lock(repository).exists() for _ in Clock().attempts(INDEX_PATIENCE)):
        raise _index_busy(repository)


def _move_branch(repository: Repository, update: BranchUpdate) -> bool:
    result = repository.git.attempt("update-ref", "-m", "memlib", update.branch, update.new, update.old or "")
    if result.code and repository.resolve(update.branch) == update.old:
        raise repository.git.failure("update-ref", result)
    return not result.code


def _prepare(repository: Repository, update: BranchUpdate) -> dict[str, Path]:
    """Write the new files outside the working tree, so that each can appear there whole."""
    folder = repository.scratch()
    blobs = {path: blob for path, _, blob in update.steps if blob and blob.mode != SUBMODULE}
    exact = {path: blob for path, blob in blobs.items() if update.exact and blob.mode != LINK}
    files = {path: folder / path for path in blobs}
    for path, data in zip(exact, repository.contents([blob.id for blob in exact.values()]), strict=True):
        files[path].parent.mkdir(parents=True, exist_ok=True)
        with files[path].open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if exact[path].mode == EXECUTABLE:
            files[path].chmod(0o755)
    if converted := {path: blob for path, blob in blobs.items() if path not in exact}:
        # The whole tree is read, since its .gitattributes files say how to convert.
        index = repository.scratch() / "index"
        repository.git.run("read-tree", update.new, index=index)
        names = terminated(converted)
        repository.git.run(
            "checkout-index", f"--prefix={folder.as_posix()}/", "-z", "--stdin", stdin=names, index=index
        )
    return files


def _bring_in_step(repository: Repository, update: BranchUpdate, files: dict[str, Path]) -> None:
    """Change the working tree and the user's index as the update says, sparing any newer edit."""
    # Removals come first, since a file may be giving way to a folder of its name.
    for step in sorted(update.steps, key=lambda step: step.after is not None):
        found = disk_blob(repository, step.path)
        if (found and found.id != step.before) or in_the_way(repository, step.path):
            continue
        target = repository.top / step.path
        if step.path in files:
            _place(repository, files[step.path], step.path, keep_permissions=update.exact)
        elif found:
            target.unlink()
        if step.after and step.after.mode == SUBMODULE:
            target.mkdir(parents=True, exist_ok=True)
    emptied = {folder for step in update.steps if not step.after for folder in ancestors(step.path)}
    for folder in sorted(emptied - {update.root, *ancestors(update.root)}, reverse=True):
        with suppress(OSError):
            (repository.top / folder).rmdir()
    for place in {(repository.top / step.path).parent for step in update.steps}:
        with suppress(FileNotFoundError, NotADirectoryError):
            sync_folder(place)

    index, copy = repository.git_dir / "index", repository.scratch() / "index"
    with suppress(FileNotFoundError):
        # The copy keeps the index's time, by which git knows which of its entries it must not trust.
        shutil.copy2(index, copy)
    repository.edit_index(copy, {step.path: step.after for step in update.steps})
    if copy.exists():
        replace(copy, index)


def _place(repository: Repository, file: Path, path: str, *, keep_permissions: bool) -> None:
    target = repository.top / path
    if target.is_dir() and not target.is_symlink():
        if leaves(repository, path)[0]:
            return
        shutil.rmtree(target)
    if keep_permissions and target.is_file() and not file.is_symlink():
        shutil.copymode(target, file)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        replace(file, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # A linked working tree can be on another disk than its git folder.
        beside = target.with_name(".memlib-arriving")
        beside.unlink(missing_ok=True)
        shutil.copy(file, beside, follow_symlinks=False)
        replace(beside, target)


@contextmanager
def _index_locked(repository: Repository) -> Iterator[None]:
    """Hold git's own lock on the index, so that the user cannot commit an index that lacks our change.

    The lock is signed, which tells one that a killed memlib left from one that a live git command holds.
    """
    if not any(_take_index_lock(repository) for _ in Clock().attempts(INDEX_PATIENCE)):
        raise _index_busy(repository)
    try:
        yield
    finally:
        _index_lock(repository).unlink(missing_ok=True)


def _take_index_lock(repository: Repository) -> bool:
    signed = repository.scratch() / "lock"
    signed.write_bytes(_OUR_LOCK)
    try:
        try:
            os.link(signed, _index_lock(repository))
        except OSError:
            # Either the lock is taken, or the disk has no hard links and it must be signed in a second step.
            with _index_lock(repository).open("xb") as lock:
                lock.write(_OUR_LOCK)
    except FileExistsError:
        return _index_lock_is_ours(repository)
    return True


def _index_lock_is_ours(repository: Repository) -> bool:
    with suppress(FileNotFoundError), _index_lock(repository).open("rb") as lock:
        return lock.read(len(_OUR_LOCK)) == _OUR_LOCK
    return False


def _index_busy(repository: Repository) -> Denied:
    return Denied(
        f"Another git command is at work in {repository.top}. Let it finish, then try again. "
        f"If none is running, delete {_index_lock(repository)}."
    )


def _index_lock(repository: Repository) -> Path:
    return repository.git_dir / "index.lock"


def _journal(repository: Repository) -> Path:
    return repository.own_dir / "landing.json"
