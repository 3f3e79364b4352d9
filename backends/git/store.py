"""A folder of a git working tree as a store. IDs are paths from the root; versions are blob IDs."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from memlib.backends import disk
from memlib.backends.errors import BadName, Changed, Denied, NotFound, StoreError, Unreachable
from memlib.backends.folder import FolderStore
from memlib.backends.git import worktree
from memlib.backends.git.branch import Branch, checked_out, waiting
from memlib.backends.git.command import Git, store_errors, without_password
from memlib.backends.git.draft import (
    CommitDraft,
    any_out_of_date,
    keeping_nothing,
    plan_creations,
    plan_moves,
    plan_removal,
)
from memlib.backends.git.remote import Remote, last_fetched
from memlib.backends.git.repository import Blob, Repository, ancestors, clear_partial_clones, open_working_tree
from memlib.backends.git.worktree import KEEP_FILE, FileDescription, modified
from memlib.backends.store import (
    Content,
    Entry,
    Move,
    Offline,
    Remnant,
    Revise,
    Store,
    Traits,
    UnsavedText,
    check_name,
    for_each,
    or_raise,
    outcome,
)
from memlib.clock import Clock
from memlib.local.invocation import runnable
from memlib.local.platforms import can_name, locked

T = TypeVar("T")

_HIDDEN = (".git", KEEP_FILE)
_LONGEST_NAME = 255


class GitStore(Store):
    """A folder in a git repository, and everything below it.

    Reads show the working tree. Each write is one commit, pushed before it returns where there is a remote.
    """

    root = "."
    traits = Traits(stable_ids=False, exclusive_create=True, lag=0)

    def __init__(self, repository: Repository, folder: str, url: str | None) -> None:
        """Open the store at `folder`, a path from the working tree's top. `url` is what memlib cloned, if it did."""
        self._repository = repository
        self._folder = folder
        self._url = url
        self._place = repository.top / folder
        if url is None:
            self.location = f"git:{self._place}"
            self.local_folder = str(self._place)
        else:
            self.location = f"git:{url}#{folder}".removesuffix("#")
            self.cloned_from = url, folder

    @store_errors()
    def within(self, folder: Entry) -> Store:
        path = self._existing_folder(folder.id)
        if self._url is None and path != self._folder and (self._repository.top / path / ".git").exists():
            return GitStore(*open_working_tree(self._repository.top / path, create=False), None)
        store = GitStore(self._repository, path, self._url)
        store.offline = self.offline
        return store

    @store_errors()
    def list(self, folder: str) -> Sequence[Entry]:
        path = self._existing_folder(folder)
        names = [name for name in os.listdir(self._repository.top / path) if name not in _HIDDEN]
        return [*self._describe(folder, path, names).values()]

    def find(self, folder: str, name: str) -> Sequence[Entry]:
        return self.find_many(folder, [name])[name]

    @store_errors()
    def find_many(self, folder: str, names: Sequence[str]) -> dict[str, Sequence[Entry]]:
        for name in names:
            check_name(name)
        found = self._describe(folder, self._existing_folder(folder), [name for name in names if name not in _HIDDEN])
        return {name: [found[name]] if name in found else [] for name in names}

    @store_errors()
    def stat(self, id: str) -> Entry:
        path = self._path(id)
        if description := worktree.describe(self._repository, [path]).get(path):
            return self._entry(id, description)
        raise NotFound(f"There is no {id} in {self.location}.")

    def read(self, entry: Entry, limit: int) -> Content:
        return or_raise(self.read_many([entry], limit)[0])

    @store_errors()
    def read_many(self, entries: Sequence[Entry], limit: int) -> Sequence[Content | StoreError]:
        paths = [outcome(self._path, entry.id) for entry in entries]
        files = worktree.read(self._repository, {path for path in paths if isinstance(path, str)}, limit)
        results = [path if isinstance(path, StoreError) else files[path] for path in paths]
        return [
            result if isinstance(result, StoreError) else Content(self._entry(entry.id, result[0]), result[1])
            for entry, result in zip(entries, results, strict=True)
        ]

    @store_errors()
    def create(self, folder: str, name: str, data: bytes) -> Entry:
        path = self._new_path(folder, name)
        self._write(lambda draft: draft.create(path, data))
        return self._arrived(posixpath.join(folder, name), path, self.checksum(data))

    def create_many(self, folder: str, files: Mapping[str, bytes]) -> Sequence[Entry | StoreError]:
        paths = {name: outcome(self._new_path, folder, name) for name in files}
        sound = {path: files[name] for name, path in paths.items() if isinstance(path, str)}
        done = outcome(self._write, partial(plan_creations, sound), any_out_of_date) if sound else []
        refusals = dict(zip(sound, for_each(done, len(sound)), strict=True))
        results: list[Entry | StoreError] = []
        for name, path in paths.items():
            if isinstance(path, StoreError):
                results.append(path)
            elif refusal := refusals[path]:
                results.append(refusal)
            else:
                results.append(self._arrived(posixpath.join(folder, name), path, self.checksum(files[name])))
        return results

    @store_errors()
    def replace(self, entry: Entry, data: bytes, *, in_place: bool = False) -> Entry:
        path = self._ours(self._path(entry.id))
        self._write(lambda draft: draft.replace(path, entry.version, data))
        return self._arrived(entry.id, path, self.checksum(data))

    @store_errors()
    def make_folder(self, folder: str, name: str) -> Entry:
        path = self._new_path(folder, name)
        self._write(lambda draft: draft.make_folder(path))
        return self._arrived(posixpath.join(folder, name), path, None)

    def move(self, entry: Entry, folder: str, name: str) -> Entry:
        return or_raise(self.move_many([Move(entry, folder, name)])[0])

    def move_many(self, moves: Sequence[Move]) -> Sequence[Entry | StoreError]:
        routes = [outcome(self._route, move) for move in moves]
        sound = [route for route in routes if not isinstance(route, StoreError)]
        done = outcome(self._write, partial(plan_moves, sound), any_out_of_date) if sound else []
        blobs = iter(for_each(done, len(sound)))
        results: list[Entry | StoreError] = []
        for move, route in zip(moves, routes, strict=True):
            if isinstance(route, StoreError):
                results.append(route)
            elif isinstance(blob := next(blobs), StoreError):
                results.append(blob)
            else:
                results.append(self._arrived(posixpath.join(move.folder, move.name), route[1], blob and blob.id))
        return results

    @store_errors()
    def trash(self, entry: Entry) -> None:
        """Remove a file or folder. History is the bin: what was never committed is committed first."""
        self._write(partial(plan_removal, self._own_path(entry)))

    @store_errors()
    def redact(self, entry: Entry, data: bytes, *, in_place: bool = False) -> Entry:
        """Replace a file's text without committing the old text first.

        Text that git has never seen stays out of it: an untracked file is changed on disk, and not committed.
        """
        path = self._ours(self._path(entry.id))
        if _is_untracked(self._repository, path):
            _rewrite_untracked(self._repository, path, entry.version, data)
        else:
            self._write(keeping_nothing(lambda draft: draft.replace(path, entry.version, data)))
        return self._arrived(entry.id, path, self.checksum(data))

    @store_errors()
    def erase(self, entry: Entry) -> None:
        path = self._own_path(entry)
        if _is_untracked(self._repository, path):
            (self._repository.top / path).unlink()
        else:
            self._write(keeping_nothing(partial(plan_removal, path)))

    @store_errors()
    def erase_traces(self, entries: Sequence[Entry]) -> Sequence[Remnant]:
        return _erase_traces(self._repository, self._folder, self._url)

    @store_errors()
    def unsaved(self) -> Sequence[UnsavedText]:
        blobs = self._waiting()
        contents = self._repository.contents([blob.id for blob in blobs.values()])
        return [UnsavedText(posixpath.basename(path), data) for path, data in zip(blobs, contents, strict=True)]

    @store_errors()
    def revise_unsaved(self, revise: Revise) -> None:
        if self._waiting():
            with self._repository.writing():
                Branch(self._repository, self._folder).revise_queue([*self._waiting()], revise)

    def checksum(self, data: bytes) -> str:
        return self._repository.blob_id(data)

    @contextmanager
    def scratch(self) -> Iterator[Store]:
        """Give a temporary repository, so that a trial adds no commit to the user's branch.

        A write to this one is drafted first, and whatever would refuse it is raised.
        """
        from tempfile import TemporaryDirectory

        def rehearse(draft: CommitDraft) -> None:
            draft.create(self._new_path(self.root, f"memlib-{Clock().token()}.md"), b"")
            draft.store_blobs()
            draft.edits.clear()

        self._write(rehearse)
        with store_errors(), TemporaryDirectory(prefix="memlib-", ignore_cleanup_errors=True) as folder:
            Git(Path(folder)).run("init", "--quiet")
            yield GitStore(*open_working_tree(folder, create=False), None)

    def refresh(self) -> Sequence[str]:
        notices: list[str] = []
        self.offline = None
        try:
            with store_errors(), self._repository.writing():
                branch = Branch(self._repository, self._folder)
                notices = branch.notices
                notices += self._repository.hook_notices()
                branch.refresh()
        except Unreachable as error:
            self.offline = Offline(str(error), last_fetched(self._repository))
        except StoreError as error:
            # A repository that must not or cannot be written can still be read.
            notices.append(str(error))
        return notices

    @store_errors()
    def queue(self, folder: str, name: str, data: bytes) -> bool:
        path = self._new_path(folder, name)
        with self._repository.writing():
            return Branch(self._repository, self._folder).queue(path, data)

    @store_errors()
    def queued(self) -> Sequence[str]:
        return [posixpath.basename(path) for path in self._waiting()]

    def _waiting(self) -> Mapping[str, Blob]:
        """Return the queued files below the root, by path."""
        return {
            path: blob for path, blob in waiting(self._repository).items() if self._folder in ("", *ancestors(path))
        }

    @store_errors()
    def _write(self, plan: Callable[[CommitDraft], T], doubtful: Callable[[T], bool] = lambda _: False) -> T:
        with self._repository.writing():
            result = Branch(self._repository, self._folder).write(plan, doubtful)
        self.offline = None
        return result

    @store_errors()
    def _path(self, id: str) -> str:
        """Return the path that an ID leads to, from the top of the working tree, with links followed."""
        if posixpath.isabs(id) or ".." in id.replace("\\", "/").split("/") or "\0" in id:
            raise BadName(f"{id!r} leads out of {self.location}.")
        place = Path(os.path.realpath(self._place / id))
        if not place.is_relative_to(self._place):
            raise BadName(f"{id} is a link that leads out of {self.location}, so memlib does not follow it.")
        parts = place.relative_to(self._repository.top).parts
        if any(part.lower() == ".git" for part in parts):
            raise BadName(f"{id} leads into git's own files.")
        return "/".join(parts)

    def _existing_folder(self, id: str) -> str:
        path = self._path(id)
        if not (self._repository.top / path).is_dir():
            raise NotFound(f"There is no folder {id} in {self.location}.")
        return path

    def _new_path(self, folder: str, name: str) -> str:
        check_name(name)
        if name.lower() in _HIDDEN or not can_name(name):
            raise BadName(f"The name {name!r} is reserved by git or by this system. Choose another.")
        if len(os.fsencode(name)) > _LONGEST_NAME:
            raise BadName(f"{name[:40]}… is over {_LONGEST_NAME} bytes long. Choose a shorter name.")
        return self._ours(posixpath.join(self._path(folder), name))

    def _own_path(self, entry: Entry) -> str:
        """Return the path of the entry itself, even if it is a link."""
        if self._path(entry.id) == self._folder:
            raise BadName(f"The root of {self.location} cannot be moved or removed.")
        folder, name = posixpath.split(posixpath.normpath(entry.id))
        return self._ours(posixpath.join(self._path(folder), name))

    def _route(self, move: Move) -> tuple[str, str]:
        return self._own_path(move.entry), self._new_path(move.folder, move.name)

    def _ours(self, path: str) -> str:
        """Return the path, or raise `Denied` if it lies in a repository of its own."""
        for folder in ancestors(path):
            if os.path.lexists(os.path.join(self._repository.top, folder, ".git")):
                raise Denied(f"{folder} is a repository of its own. Open it as git:{self._repository.top / folder}.")
        return path

    def _describe(self, folder: str, path: str, names: Sequence[str]) -> dict[str, Entry]:
        paths = {posixpath.join(path, name): name for name in names}
        return {
            paths[found]: self._entry(posixpath.join(folder, paths[found]), description)
            for found, description in worktree.describe(self._repository, paths).items()
        }

    def _arrived(self, id: str, path: str, version: str | None) -> Entry:
        """Describe the file, or without a version the folder, just written, even if someone has since removed it."""
        try:
            status = (self._repository.top / path).lstat()
            size, time = status.st_size, modified(status.st_mtime)
        except OSError:
            size, time = None, Clock().now()
        return self._entry(id, FileDescription(not version, size if version else None, time, version))

    def _entry(self, id: str, description: FileDescription) -> Entry:
        id = posixpath.normpath(id)
        return Entry(
            id=id,
            name=self._place.name if id == self.root else posixpath.basename(id),
            parent=posixpath.dirname(id) or self.root,
            kind="folder" if description.is_folder else "file",
            size=description.size,
            modified=description.modified,
            version=description.version,
            checksum=description.version,
            writable=description.writable,
        )


def _is_untracked(repository: Repository, path: str) -> bool:
    """Tell whether this is a file that is neither committed nor staged."""
    is_known = repository.staged([path]) or repository.blobs_at(repository.resolve("HEAD"), [path])
    return not is_known and (repository.top / path).is_file()


def _rewrite_untracked(repository: Repository, path: str, version: str | None, data: bytes) -> None:
    """Replace a file on disk alone, so that git gets no copy of its text."""
    folder = FolderStore(str(repository.top), repository.own_dir)
    entry = folder.stat(path)
    content = folder.read(entry, entry.size or 0)
    if repository.blob_id(content.data) != version:
        raise Changed(f"{path} has changed since it was read. Nothing was written.")
    folder.replace(content.entry, data)


def _erase_traces(repository: Repository, folder: str, url: str | None) -> Sequence[Remnant]:
    """Erase this machine's temporary files, and return what git's history keeps.

    Catching up finishes what a kill left in the working tree, and the end of the turn clears the scratch files.
    """
    top, root = repository.top, repository.top / folder
    with repository.writing():
        Branch(repository, folder).refresh()
        remote = Remote.of(repository, checked_out(repository))
    remnants = [*disk.delete_temporaries(disk.drafts_below(root))]
    if url:
        with locked(top.parent):
            clear_partial_clones(top)
        return [
            Remnant(
                f"The git history of {without_password(url)}, and of every clone, keeps the earlier text.",
                f"Work in a fresh clone. {disk.REWRITE_HISTORY} A host may keep old commits until you ask it not to.",
            ),
            Remnant(
                f"memlib's own clone in {top} keeps it in its history, reflog and objects.",
                f"After the rewrite, and once {runnable('status')} shows nothing queued, delete that folder.",
            ),
            *remnants,
        ]
    remnants.append(
        Remnant(f"The git history, reflog and objects of {top} keep the earlier text.", disk.REWRITE_HISTORY)
    )
    if remote:
        remnants.append(
            Remnant(
                f"The git history of {remote.label}, and of every other clone, keeps the earlier text.",
                "After the force-push, clone afresh on other machines. A host may keep old commits until you ask it "
                "not to.",
            )
        )
    return [*remnants, *disk.sync_client_remnants(root)]
