"""The checked-out branch: catch up with its remote, and commit and push one change at a time.

What is pushed is always built on the remote's tip, so the user's unpushed commits stay private. The local branch
moves only after the push has succeeded.
"""

from __future__ import annotations

import os
import posixpath
import random
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import TypeVar

from memlib.backends.errors import Changed, Denied, NameTaken, NotFound, OutcomeUnknown, StoreError, Unreachable
from memlib.backends.git.draft import CommitDraft
from memlib.backends.git.remote import Remote
from memlib.backends.git.repository import SIGNATURE, SUBMODULE, Blob, Edits, GitCommit, Repository, ancestors
from memlib.backends.git.update import BranchUpdate, FileUpdate, await_index, land, repair
from memlib.backends.git.worktree import in_the_way, leaves, survey
from memlib.backends.store import Revise, numbered

T = TypeVar("T")

RACE_PATIENCE = 60.0
"""Seconds for which a change is redone while other writers keep coming first."""
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}

QUEUE, MERGE = "queue ", "merge "
"""How the subjects start of the two kinds of commit that memlib makes but does not push."""


class Branch:
    """The branch as it stands during one turn of `Repository.writing`. Raises `Denied` if it must be left alone."""

    def __init__(self, repository: Repository, root: str) -> None:
        self._repository = repository
        self._root = root
        self.notices: list[str] = []
        for marker, command in _UNFINISHED.items():
            if (repository.git_dir / marker).exists():
                raise Denied(
                    f"{repository.top} is in the middle of a {command}, so memlib writes nothing there. "
                    f"Finish it, or run `git {command} --abort`."
                )
        self._ref = checked_out(repository)
        if not self._ref:
            raise Denied(
                f"{repository.top} has a detached HEAD, so memlib writes nothing there. Run `git switch <branch>`."
            )
        if repair(repository, self._ref):
            self.notices.append("Finished a git commit that an earlier run had left half done.")
        self._tip = repository.resolve(self._ref)
        self._remote = Remote.of(repository, self._ref)
        self._fetched = False
        self._leave_unpublished_branch_local()

    def refresh(self) -> None:
        """Fetch and catch up, or raise `Unreachable`. A queue that cannot be delivered yet is a notice."""
        self._fetch()
        self._synchronise()

    def write(self, plan: Callable[[CommitDraft], T], doubtful: Callable[[T], bool]) -> T:
        """Draft a change, commit it and push it, all again after each lost race. Returns what `plan` does.

        The first try saves a fetch by trusting the last one. A push proves that trust, but a refusal or an empty draft
        does not, and neither does a result that is `doubtful`: those are checked against a fresh fetch.
        """
        if self._remote and self._remote.tip is None:
            self._fetch()
        for _ in self._tries():
            try:
                foundation = self._synchronise()
            except Unreachable:
                # If the file's own uncommitted edits are what is in the way, that refusal says more.
                with suppress(NameTaken, NotFound, Changed):
                    plan(CommitDraft(self._repository, self._tip, self._root))
                raise
            unproven = self._remote is not None and not self._fetched
            draft = CommitDraft(self._repository, self._tip, self._root)
            try:
                result = plan(draft)
            except (NameTaken, NotFound, Changed):
                if not unproven:
                    raise
                self._fetch()
                continue
            if unproven and (not draft.edits or doubtful(result)):
                self._fetch()
            elif not draft.edits or self._commit(draft, foundation):
                return result
        raise AssertionError("the tries end by raising")

    def queue(self, path: str, data: bytes) -> bool:
        """Commit a new file here alone, for `refresh` to deliver. False if there is no remote to deliver to."""
        repository = self._repository
        if self._remote is None:
            return False
        for _ in self._tries():
            draft = CommitDraft(repository, self._tip, self._root)
            for name in numbered(path):
                if not os.path.lexists(repository.top / name):
                    break
                committed = repository.blobs_at(self._tip, [name]).get(name)
                if committed and committed.id == repository.blob_id(data):
                    return True
            draft.create(name, data)
            if self._land_queued(name, draft, self._remote):
                break
        return True

    def revise_queue(self, paths: Sequence[str], revise: Revise) -> None:
        """Commit what `revise` makes of each queued file.

        Only a file's last text is delivered, so the earlier one stays in this repository's history alone.
        """
        repository = self._repository
        for path in paths:
            for _ in self._tries():
                blob = repository.blobs_at(self._tip, [path])[path]
                [old] = repository.contents([blob.id])
                if (new := revise(posixpath.basename(path), old)) == old:
                    break
                draft = CommitDraft(repository, self._tip, self._root)
                if new is None:
                    draft.trash(path)
                else:
                    draft.replace(path, blob.id, new)
                assert self._remote, "only a branch with a remote has a queue"
                if self._land_queued(path, draft, self._remote):
                    break

    def _land_queued(self, path: str, draft: CommitDraft, remote: Remote) -> bool:
        draft.store_blobs()
        message = f"{QUEUE}{path}\n\nThis could not be pushed to {remote.label}. memlib delivers it later."
        return self._land(self._repository.commit([self._tip], draft.edits, message), draft)

    def _commit(self, draft: CommitDraft, foundation: str | None) -> bool:
        """Commit the draft on `foundation`, push it, and show it here. Returns False if another writer came first."""
        repository, remote = self._repository, self._remote
        await_index(repository)
        draft.store_blobs()
        parent = foundation
        shared = draft.committed if foundation == self._tip else repository.blobs_at(foundation, draft.edits)
        earlier = {path: blob for path, blob in draft.found.items() if blob != shared.get(path)}
        if earlier and draft.keeps_found:
            what = next(iter(earlier)) if len(earlier) == 1 else f"{len(earlier)} files"
            parent = repository.commit([parent], earlier, f"record {what} as found, before a change")
        commit = repository.commit([parent], draft.edits, draft.message)
        if remote is None:
            return self._land(commit, draft)
        local = commit
        if foundation != self._tip:
            local = repository.commit([self._tip, commit], draft.edits, MERGE + remote.label)
        if not self._push(remote, commit):
            return False
        try:
            if not self._land(local, draft):
                self._catch_up(remote)
        except (OSError, StoreError) as error:
            raise OutcomeUnknown(
                f"The change was pushed to {remote.label}, but {repository.top} does not show it yet: {error}"
            ) from error
        return True

    def _land(self, commit: str, draft: CommitDraft) -> bool:
        return self._move(BranchUpdate(self._ref, self._tip, commit, draft.steps, exact=True, root=self._root))

    def _move(self, update: BranchUpdate) -> bool:
        landed = land(self._repository, update)
        self._tip = update.new if landed else self._repository.resolve(self._ref)
        return landed

    def _synchronise(self) -> str | None:
        """Deliver the queue and catch up with the last fetch. Returns the commit to build the next change on."""
        if (remote := self._remote) is None:
            return self._tip
        divergence = None
        try:
            divergence = self._deliver(remote)
        except (Unreachable, OutcomeUnknown) as error:
            self.notices.append(f"Queued files are still waiting. {error}")
        return self._catch_up(remote, divergence).foundation

    def _deliver(self, remote: Remote) -> Divergence:
        """Push the queued files, each under the first of its names that is free on the remote."""
        repository = self._repository
        for _ in self._tries():
            divergence = Divergence(repository, self._tip, remote.tip)
            commit, names = divergence.foundation, []
            for path, blob in divergence.waiting.items():
                for name in numbered(path):
                    holder = repository.blobs_at(commit, [name]).get(name)
                    if holder == blob:
                        break
                    if holder is None and (name == path or not os.path.lexists(repository.top / name)):
                        commit = repository.commit([commit], {name: blob}, f"create {name}")
                        break
                names.append(name if name == path else f"{path} as {name}")
            if not names or commit is None or commit == remote.tip:
                break
            if self._push(remote, commit):
                self.notices.append(f"Delivered to {remote.label} from the queue: {', '.join(names)}.")
        return divergence

    def _catch_up(self, remote: Remote, divergence: Divergence | None = None) -> Divergence:
        """Bring the branch and the working tree up to the remote's last known tip."""
        for _ in self._tries():
            divergence = divergence or Divergence(self._repository, self._tip, remote.tip)
            if not divergence.behind:
                return divergence
            target = divergence.join(remote.label)
            steps = divergence.steps(target, remote.label)
            if self._move(BranchUpdate(self._ref, self._tip, target, steps, exact=False, root=self._root)):
                return divergence
            divergence = None
        raise AssertionError("the tries end by raising")

    def _push(self, remote: Remote, commit: str) -> bool:
        pushed = remote.push(commit)
        self._fetched = True
        return pushed

    def _fetch(self) -> None:
        if self._remote is None:
            return
        self._remote.fetch()
        self._fetched = True
        branches = self._remote.branches
        if self._repository.managed and branches and self._remote.tip is None:
            # The remote was empty when it was cloned, or its HEAD names a branch that it lacks.
            name = "main" if "main" in branches else branches[0]
            section = f"branch.{self._ref.removeprefix('refs/heads/')}"
            self._repository.git.run("config", f"{section}.merge", f"refs/heads/{name}")
            self._repository.read_settings()
            self._remote = Remote.of(self._repository, self._ref)
        self._leave_unpublished_branch_local()

    def _leave_unpublished_branch_local(self) -> None:
        """Stop using the remote if it lacks this branch.

        A branch that the user has not put on a remote that has others is not ours to publish.
        """
        remote = self._remote
        if remote and self._tip and not remote.tip and remote.branches and not self._repository.managed:
            self._remote = None
            self.notices.append(
                f"There is no {remote.label}, so changes are committed but not pushed. "
                "To share them, publish the branch with `git push -u`."
            )

    def _tries(self) -> Iterator[None]:
        """Yield once for each try, until `RACE_PATIENCE` runs out. Random pauses keep rivals from colliding in step."""
        deadline = time.monotonic() + RACE_PATIENCE
        for lost in count():
            yield
            if time.monotonic() > deadline:
                raise Unreachable(
                    f"Other writers kept coming first for {RACE_PATIENCE:g} seconds, or a stale lock blocks "
                    f"{self._ref} on the remote. Nothing was changed; try again."
                )
            time.sleep(random.uniform(0, min(0.02 * lost * lost, 1.0)))


def checked_out(repository: Repository) -> str:
    """Return the full name of the checked-out branch, born or not; empty on a detached HEAD."""
    return repository.git.attempt("symbolic-ref", "--quiet", "HEAD").text


def waiting(repository: Repository) -> Mapping[str, Blob]:
    """Return the queued files by path, as of the last fetch or push."""
    repository.read_settings()
    ref = checked_out(repository)
    remote = Remote.of(repository, ref) if ref else None
    return Divergence(repository, repository.resolve(ref), remote.tip).waiting if remote else {}


class Divergence:
    """What a local branch and its remote have each done since their last shared commit, and how to join them.

    No file's text is ever merged. The queue has no record of its own: a queued file is one that a local `queue` commit
    added and that the remote's history has never held. So it is delivered once, whoever pushes it and wherever a kill
    falls.
    """

    def __init__(self, repository: Repository, local: str | None, published: str | None) -> None:
        self._repository = repository
        self._local = local
        self._published = published
        self._base = repository.merge_base(local, published)
        self._unpushed = repository.commits(self._base, local)
        self._incoming = repository.commits(self._base, published)
        self._ours = repository.difference(self._base, local)

        self._history: dict[str, set[str | None]] = defaultdict(set)
        for commit in self._incoming:
            for path, blob in commit.edits.items():
                self._history[path].add(_id(blob))
        queued = {
            path: blob
            for commit in self._unpushed
            for path, blob in commit.edits.items()
            if blob and commit.message.startswith(f"{SIGNATURE}{QUEUE}{path}\n") and self._ours.get(path) == blob
        }
        self._delivered = {path for path, blob in queued.items() if self._has_arrived(path, blob)}
        self.waiting = {path: blob for path, blob in queued.items() if path not in self._delivered}
        # Whatever memlib's own clone has beyond the remote and the queue was erased there on purpose.
        erased = repository.managed and self._ours != self.waiting
        self.behind = published is not None and (self._base != published or erased)

    @property
    def foundation(self) -> str | None:
        """The commit on which to build what is pushed. It leads to none of the user's unpushed commits."""
        if self._published is None and (self._repository.managed or _all_start(self._unpushed, "")):
            return self._local
        return self._published

    def join(self, label: str) -> str:
        """Return a commit that has the remote's tip and every unpushed commit of the user's.

        Conflicts are `Unreachable`.
        """
        repository, local, published = self._repository, self._local, self._published
        assert published is not None
        if repository.managed:
            kept: Edits = self.waiting
        else:
            kept = {
                path: blob
                for path, blob in self._ours.items()
                if path not in self._delivered and not self._was_published(path, blob)
            }
        disposable = repository.managed or _all_start(self._unpushed, QUEUE, MERGE)
        if not kept and disposable:
            return published
        if self._base is None and not disposable and not _all_start(self._incoming, ""):
            raise self._blocked(label, "the two have no commit in common", "Check that this is the right remote")
        theirs = repository.difference(self._base, published)
        if conflicts := _conflicts(kept, theirs):
            raise self._blocked(label, f"both have changed {conflicts[0]}", "Run `git pull` there and settle it")
        return repository.commit([local, published], {**repository.difference(local, published), **kept}, MERGE + label)

    def steps(self, target: str, label: str) -> list[FileUpdate]:
        """Return the updates that take the working tree to `target`. Uncommitted work in the way is `Unreachable`."""
        repository = self._repository
        edits = repository.difference(self._local, target)
        # A run that was killed after its push can leave an untracked note that the remote has added and moved.
        seen = survey(repository, self._local, edits.keys() | self._history.keys())
        staged = repository.staged(seen)
        steps = []
        for path, file in seen.items():
            after = edits.get(path, file.committed)
            safe = {_id(file.committed), _id(after), *self._history.get(path, ())}
            spare = file.on_disk is None or bool({_id(file.current), _id(file.on_disk)} & safe)
            spare &= (staged[path].id if path in staged else None) in safe
            if path in edits and not (spare and self._has_room(path, edits)):
                raise self._blocked(
                    label, f"that would overwrite uncommitted work at {path}", "Commit it and run `git pull` there"
                )
            if path in edits or (spare and file.on_disk and file.current != after):
                steps.append(FileUpdate(path, _id(file.on_disk), after))
        return steps

    def _has_room(self, path: str, edits: Edits) -> bool:
        """Tell whether nothing that stays stands where the path needs a folder, or inside where it needs a file."""
        blob = edits[path]
        if blob is None or blob.mode == SUBMODULE:
            return True
        obstacles = {in_the_way(self._repository, path), *leaves(self._repository, path)[0]} - {None, path}
        return all(obstacle in edits and edits[obstacle] is None for obstacle in obstacles if obstacle)

    def _was_published(self, path: str, blob: Blob | None) -> bool:
        return _id(blob) in self._history.get(path, ())

    def _has_arrived(self, path: str, blob: Blob) -> bool:
        stem, suffix = posixpath.splitext(path)
        spelling = re.compile(rf"{re.escape(stem)}( \(\d+\))?{re.escape(suffix)}")
        return any(blob.id in ids and spelling.fullmatch(other) for other, ids in self._history.items())

    def _blocked(self, label: str, cause: str, remedy: str) -> Unreachable:
        return Unreachable(
            f"Cannot bring {self._repository.top} up to date with {label}: {cause}. Nothing was changed. {remedy}."
        )


def _conflicts(ours: Edits, theirs: Edits) -> list[str]:
    """Return the paths that the sides changed differently, or where one has made a file and the other a folder."""
    conflicts = {path for path, blob in ours.items() if theirs.get(path, blob) != blob}
    for one, other in ((ours, theirs), (theirs, ours)):
        conflicts |= {folder for path, blob in one.items() if blob for folder in ancestors(path) if other.get(folder)}
    return sorted(conflicts)


def _all_start(commits: Iterable[GitCommit], *verbs: str) -> bool:
    """Tell whether memlib made all these commits, each with a subject that starts with one of the verbs."""
    return all(commit.message.startswith(tuple(SIGNATURE + verb for verb in verbs)) for commit in commits)


def _id(blob: Blob | None) -> str | None:
    return blob.id if blob else None
