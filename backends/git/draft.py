"""Drafting one commit: its edits are checked against the working tree before anything is committed.

A plan is a function that fills a draft. `Branch.write` runs it again on a new draft after each lost race.
"""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from memlib.backends.disk import require_writable
from memlib.backends.errors import BadName, Changed, Denied, NameTaken, NotFound, StoreError
from memlib.backends.git.command import store_errors
from memlib.backends.git.repository import FILE, LINK, Blob, Edits, Repository, ancestors
from memlib.backends.git.update import FileUpdate
from memlib.backends.git.worktree import KEEP_FILE, PathState, filters, ignoring_rules, leaves, link_text, survey
from memlib.backends.store import outcome


class CommitDraft:
    """The edits of one commit that is not made yet. An operation that raises leaves the draft as it was."""

    def __init__(self, repository: Repository, tip: str | None, root: str) -> None:
        self._repository = repository
        self._tip = tip
        self._root = root
        self._seen: dict[str, PathState] = {}
        self._refusals: dict[str, str] = {}
        self._new_bytes: dict[str, bytes] = {}
        self._descriptions: list[str] = []
        self.edits: dict[str, Blob | None] = {}
        self.keeps_found = True
        """Whether text that the edits replace is first committed and published, if it never was."""

    def create(self, path: str, data: bytes) -> None:
        self._claim(path)
        self._require([path])
        self._record({path: self._blob(FILE, data)}, f"create {path}")

    def make_folder(self, path: str) -> None:
        self._claim(path)
        self._require([keep := f"{path}/{KEEP_FILE}"])
        self._record({keep: self._blob(FILE, b"")}, f"make folder {path}")

    def replace(self, path: str, version: str | None, data: bytes) -> None:
        self._require([path])
        seen = self._seen[path]
        if seen.current is None:
            raise NotFound(f"There is no file {path} in {self._repository.top}.")
        if seen.current.id != version:
            raise Changed(f"{path} has changed since it was read. Nothing was written.")
        if seen.edited:
            raise Denied(
                f"{path} has uncommitted edits in {self._repository.top}. Nothing was written. "
                "Commit them, or discard them with `git restore`, then try again."
            )
        require_writable(str(self._repository.top / path))
        if (blob := self._blob(seen.current.mode, data)) != seen.committed:
            self._record({path: blob}, f"update {path}")

    def move(self, source: str, destination: str) -> Blob | None:
        """Move a file or folder. Returns the blob that arrives, or None for a folder."""
        files = self._files(source)
        self._claim(destination)
        if source in ancestors(destination):
            raise BadName(f"{source} cannot be moved into itself.")
        arrivals = {destination + path.removeprefix(source): blob for path, blob in files.items()}
        self._require(arrivals)
        self._record({**dict.fromkeys(files), **arrivals}, f"move {source} to {destination}")
        return arrivals.get(destination)

    def trash(self, path: str) -> None:
        self._record(dict.fromkeys(self._files(path)), f"remove {path}")

    def keep_folders(self, folders: Iterable[str]) -> None:
        """Give a keep file to each of these folders that the edits would leave empty."""
        for folder in set(folders) - {self._root}:
            if not any(blob and folder in ancestors(path) for path, blob in self.edits.items()):
                touched = {part for path in self.edits for part in (path, *ancestors(path))}
                names = os.listdir(self._repository.top / folder)
                if all(posixpath.join(folder, name) in touched for name in names):
                    self.inspect([keep := posixpath.join(folder, KEEP_FILE)])
                    self.edits.setdefault(keep, self._blob(FILE, b""))

    def inspect(self, paths: Iterable[str]) -> None:
        """Look at the paths. Naming many beforehand saves a round of git commands for each."""
        repository = self._repository
        seen = survey(repository, self._tip, {path for path in paths if path not in self._seen})
        self._seen |= seen
        for path, rule in ignoring_rules(repository, [path for path in seen if not seen[path].committed]).items():
            self._refusals[path] = f"git is told to ignore it ({rule}). Change that rule, or keep the library elsewhere"
        for path, staged in repository.staged(seen).items():
            if staged.sparse:
                self._refusals[path] = "it is left out of the checkout. Add its folder with `git sparse-checkout add`"
            elif staged.id not in [blob.id for blob in (seen[path].committed, seen[path].on_disk) if blob]:
                self._refusals[path] = "it has staged edits. Commit or unstage them, then try again"

    @property
    def message(self) -> str:
        first, *others = self._descriptions
        return "\n".join([f"{first} and {len(others)} more", "", first, *others]) if others else first

    @property
    def found(self) -> Edits:
        """What the edited paths held before, committed or not."""
        return {path: self._seen[path].current for path in self.edits}

    @property
    def committed(self) -> Edits:
        return {path: self._seen[path].committed for path in self.edits}

    @property
    def steps(self) -> list[FileUpdate]:
        on_disk = {path: self._seen[path].on_disk for path in self.edits}
        return [FileUpdate(path, file.id if file else None, self.edits[path]) for path, file in on_disk.items()]

    def store_blobs(self) -> None:
        """Put the new bytes into the repository, and those found that were never committed.

        Raises `Denied` where a filter applies: these bytes would bypass it, and it may be what encrypts them.
        """
        for path, name in filters(self._repository, self.edits).items():
            raise Denied(
                f"Nothing was written to {path}: git is told to filter it (`filter={name}`), and memlib would commit "
                "it as plain text. Open the library as a folder, without `git:`, and commit it yourself; or exempt "
                "its folder with `-filter` in .gitattributes."
            )
        sources: dict[str, bytes | Path] = {}
        for path, blob in self.found.items():
            if self.keeps_found and blob and blob != self._seen[path].committed:
                file = self._repository.top / path
                sources[blob.id] = link_text(file) if blob.mode == LINK else file
        self._repository.add_blobs({**sources, **self._new_bytes})

    def _files(self, path: str) -> dict[str, Blob]:
        """Return the file at a path, or all below it, as the draft has left them.

        An empty folder counts as its keep file.
        """
        if self.edits.get(path):
            paths, empty = [path], list[str]()
        else:
            paths, empty = leaves(self._repository, path)
            if paths != [path]:
                paths += [other for other in self.edits if path in ancestors(other)]
        keeps = [f"{folder}/{KEEP_FILE}" for folder in empty]
        if any(".git" in other.split("/") for other in paths):
            raise Denied(f"{path} holds a git repository of its own, so memlib leaves it alone.")
        self._require(paths + keeps)
        current = {other: self.edits.get(other, self._seen[other].current) for other in paths}
        current |= {keep: self._blob(FILE, b"") for keep in keeps if keep not in self.edits}
        if files := {other: blob for other, blob in current.items() if blob}:
            return files
        raise NotFound(f"There is no {path} in {self._repository.top}.")

    def _claim(self, path: str) -> None:
        """Check that the path's folder exists and that its name is free."""
        place = self._repository.top / path
        if not place.parent.is_dir():
            raise NotFound(f"There is no folder {place.parent}.")
        if self.edits[path] if path in self.edits else os.path.lexists(place):
            raise NameTaken(f"{path} already exists in {self._repository.top}.")

    def _require(self, paths: Collection[str]) -> None:
        """Refuse paths that must not be committed, or that could be committed but then not be written."""
        self.inspect(paths)
        for path in paths:
            if path in self._refusals:
                raise Denied(f"Nothing was written to {path}: {self._refusals[path]}.")
            folder = next(folder for folder in (self._repository.top / path).parents if folder.is_dir())
            require_writable(str(folder))

    def _blob(self, mode: str, data: bytes) -> Blob:
        id = self._repository.blob_id(data)
        self._new_bytes[id] = data
        return Blob(mode, id)

    def _record(self, edits: Edits, description: str) -> None:
        self.edits |= edits
        self._descriptions.append(description)


def plan_removal(path: str, draft: CommitDraft) -> None:
    """Draft the removal of a file or folder, keeping the folder that held it."""
    draft.trash(path)
    draft.keep_folders([posixpath.dirname(path)])


def plan_creations(files: Mapping[str, bytes], draft: CommitDraft) -> Sequence[StoreError | None]:
    """Draft new files. Returns each one's refusal, or None, in order."""
    outcome(store_errors()(draft.inspect), files)
    return [outcome(store_errors()(draft.create), path, data) for path, data in files.items()]


def plan_moves(routes: Sequence[tuple[str, str]], draft: CommitDraft) -> Sequence[Blob | StoreError | None]:
    """Draft moves from source to destination. Returns what `CommitDraft.move` gives for each, or its refusal."""
    # A file that cannot be read spoils this joint look, and then fails again in its own move alone.
    outcome(store_errors()(draft.inspect), [path for route in routes for path in route])
    results = [outcome(store_errors()(draft.move), *route) for route in routes]
    moved = [source for (source, _), result in zip(routes, results, strict=True) if not isinstance(result, StoreError)]
    draft.keep_folders(map(posixpath.dirname, moved))
    return results


def any_out_of_date(results: Sequence[object]) -> bool:
    """Tell whether any result is a refusal that a fresh fetch might change."""
    return any(isinstance(result, NameTaken | NotFound) for result in results)


def keeping_nothing(plan: Callable[[CommitDraft], None]) -> Callable[[CommitDraft], None]:
    """Return the plan, without the commit that would first publish the text that it replaces."""

    def forgetful(draft: CommitDraft) -> None:
        draft.keeps_found = False
        plan(draft)

    return forgetful
