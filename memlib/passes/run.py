"""The frame of every pass: take the lease, finish interrupted passes, prepare, read, plan, commit.

A command that edits core files subclasses `Pass`, and hands an instance to `run_pass` or `dry_run`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from memlib.backends.errors import Denied, StoreError
from memlib.clock import Clock
from memlib.errors import TryLater
from memlib.format.manifest import Manifest
from memlib.format.mark import new_pass_id
from memlib.format.names import INDEX_FILE
from memlib.format.times import write_time
from memlib.local.invocation import runnable
from memlib.passes.commit import Commit
from memlib.passes.edits import Edit, diff_of, edit_file
from memlib.passes.lease import Holder, Lease, find_leases
from memlib.passes.moves import with_new_names
from memlib.passes.redaction import redact_late_notes
from memlib.passes.staleness import check_fresh
from memlib.view.archive import Archive
from memlib.view.core import Core, CoreFile
from memlib.view.root import Root
from memlib.view.view import View

NOTHING_CHANGED = "No core file was changed."


class PassPlan(NamedTuple):
    """All that a pass is going to do, as plain data."""

    core: Core
    """The core files that it was planned on."""
    manifest: Manifest
    edits: Mapping[int, Edit]
    """The audited new bytes of each file, by number. The index is edited only at the commit, with the log's row."""

    @classmethod
    def of(cls, core: Core, manifest: Manifest, files: Iterable[CoreFile]) -> "PassPlan":
        """Plan to make the manifest's changes to these files, in this order. Raises `AuditFailed`."""
        edits = {file.number: edit_file(file, manifest.changes_to(file.number), manifest) for file in files}
        return cls(core, manifest._replace(files=tuple(edit.record for edit in edits.values())), edits)

    def diff(self) -> str:
        """Return the changes to the core files as a unified diff, without the log's new row."""
        index = edit_file(self.core.files[INDEX_FILE], self.manifest.changes_to(INDEX_FILE), self.manifest)
        edits = {**self.edits, INDEX_FILE: index}
        return "".join(diff_of(edits[number]) for number in sorted(edits))


class Committed(NamedTuple):
    """A pass that has ended."""

    manifest: Manifest
    pending: int
    """How many addenda were waiting afterwards."""


class PassOutcome(NamedTuple):
    """What one call of `run_pass` committed."""

    own: Committed | None
    """The pass that was asked for. None where it had nothing to do."""
    finished: Sequence[Committed]
    """The interrupted passes that were finished first, in that order."""

    @property
    def manifests(self) -> list[Manifest]:
        """The manifest of the pass that was asked for, if any, and then those of the interrupted ones."""
        return [each.manifest for each in (self.own, *self.finished) if each]


class Pass(ABC):
    """One kind of change to the core files. A subclass gives `kind` and `plan`, and the other steps have defaults.

    `run_pass` calls the steps under the lease, in the order in which they stand here.
    """

    kind: str
    """What the log and the manifest call the pass."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock

    def resume(self, core: Core, manifest: Manifest) -> Manifest:
        """Return the manifest by which to finish an interrupted pass of any kind, or raise to leave it open."""
        return _unchanged(core, manifest)

    def prepare(self, lease: Lease, root: Root) -> Root:
        """Make the writes that must come before planning, and return a listing that shows them."""
        return redact_late_notes(lease, root)

    def is_done_by(self, finished: Manifest) -> bool:
        """Return whether this interrupted pass, which has just been finished, was all that the user wants."""
        return False

    def read(self, root: Root) -> View:
        """Read the library to plan on. Raises unless its core files are whole and up to date."""
        return fresh_view(root, self.clock)

    @abstractmethod
    def plan(self, view: View) -> PassPlan | None:
        """Return what the pass is to do, or None where there is nothing. Writes nothing to the library."""

    def before_commit(self) -> None:  # noqa: B027
        """Make the writes outside the core files that must wait until the plan has passed its audit."""

    def new_id(self, core: Core, after: int = 0) -> str:
        """Draw an ID whose number follows that of the log's last pass, and `after` too."""
        return new_pass_id(max(core.index.last_number, after) + 1, self.clock.token())

    def new_manifest(self, core: Core, after: int = 0) -> Manifest:
        """Start an empty manifest, with a new ID and the present time."""
        return Manifest(self.new_id(core, after), self.kind, write_time(self.clock.now()))


def run_pass(job: Pass, root: Root, holder: Holder | None = None) -> PassOutcome:
    """Finish any interrupted pass, then plan and commit this one. Raises `TryLater` while another one runs."""
    with _fresh_lease(root, job.clock, holder, job.resume) as (lease, listing, finished):
        listing = job.prepare(lease, listing)
        if any(job.is_done_by(each.manifest) for each in finished):
            return PassOutcome(None, finished)
        plan = job.plan(job.read(listing))
        if plan is None:
            return PassOutcome(None, finished)
        job.before_commit()
        manifest = plan.manifest._replace(follows=plan.core.index.last_number)
        if root.store.synced:
            manifest = with_new_names(manifest)
        return PassOutcome(_commit(lease, plan._replace(manifest=manifest)), finished)


def dry_run(job: Pass, root: Root, *, otherwise: str = "nothing was planned") -> PassPlan | None:
    """Return the audited plan that `run_pass` would commit. Takes no lease, and writes nothing."""
    refuse_open_pass(root, otherwise)
    return job.plan(job.read(root))


@contextmanager
def between_passes(root: Root, clock: Clock, holder: Holder | None = None) -> Iterator[Sequence[Committed]]:
    """Hold the lease without making a pass. Interrupted passes are finished first, and are what it yields."""
    with _fresh_lease(root, clock, holder, _unchanged) as (lease, listing, finished):
        redact_late_notes(lease, listing)
        yield finished


def finish_open_passes(root: Root, clock: Clock, holder: Holder | None = None) -> Sequence[Committed]:
    """Finish the interrupted passes, and return them. `root` is out of date afterwards."""
    with between_passes(root, clock, holder) as finished:
        return finished


def fresh_view(root: Root, clock: Clock) -> View:
    """Return a view that a pass can be built on. Raises unless its core files are whole and show every logged pass."""
    now = clock.now()
    core = Core(root)
    core.require_whole()
    check_fresh(core, Archive(root.store, core.archive), now)
    return View(root, now, core)


def require_online(root: Root) -> None:
    """Raise `TryLater` where only a local copy of the store can be read."""
    if offline := root.store.offline:
        raise TryLater(f"{offline.cause} A pass needs the store itself, so nothing was written. Try again later.")


def has_open_pass(root: Root) -> bool:
    """Return whether a pass is being committed or was interrupted, which leaves the files between two states."""
    require_online(root)
    return any(found.manifest for found in find_leases(root))


def refuse_open_pass(root: Root, consequence: str = "nothing was planned") -> None:
    """Raise `TryLater`, with this consequence in its message, while a pass is open."""
    if has_open_pass(root):
        raise TryLater(f"A pass is running or was interrupted, so {consequence}. {runnable('absorb')} finishes it.")


def _unchanged(core: Core, manifest: Manifest) -> Manifest:
    core.require_whole()
    return manifest


@contextmanager
def _fresh_lease(
    root: Root, clock: Clock, holder: Holder | None, resume: Callable[[Core, Manifest], Manifest]
) -> Iterator[tuple[Lease, Root, list[Committed]]]:
    """Take leases until one holds no interrupted pass. Yield it, a listing taken under it, and the passes finished.

    A pass ends by moving its lease into the archive, which is why each interrupted one uses a lease up.
    """
    require_online(root)
    store = root.store
    finished: list[Committed] = []
    while True:
        with _held_lease(root, clock, holder or Holder()) as lease:
            if lease.manifest is None:
                yield lease, lease.listing or Root(store), finished
                return
            core = Core(Root(store))
            finished.append(_commit(lease, PassPlan(core, resume(core, lease.manifest), {})))
        root = Root(store)


@contextmanager
def _held_lease(root: Root, clock: Clock, holder: Holder) -> Iterator[Lease]:
    """Hold the lease, and add to any failure of the store what it means for the pass."""
    lease = None
    try:
        with Lease.held(root, clock, holder) as lease:
            yield lease
    except (StoreError, TryLater) as error:
        if lease and lease.begun:
            error.add(
                written=f"The pass is unfinished and nothing is lost: the next {runnable('absorb')} completes it."
            )
        elif isinstance(error, StoreError):
            error.add(written=NOTHING_CHANGED)
        if isinstance(error, Denied):
            error.add(
                advice=(
                    "A pass has to edit the core files and move addenda. Filing does not, and still works: the notes "
                    f"wait safely until {runnable('absorb')} runs somewhere that has those rights."
                )
            )
        raise


def _commit(lease: Lease, plan: PassPlan) -> Committed:
    """Put the manifest into the lease, so that anybody can finish the pass, and then carry it out."""
    core, manifest, edits = plan
    if manifest != lease.manifest:
        entries = [core.files[INDEX_FILE].entry, core.archive, *(edit.base.entry for edit in edits.values())]
        if names := [entry.name for entry in entries if entry and not entry.writable]:
            raise Denied(f"{', '.join(names)} cannot be written. Make it writable or, in git, commit your edit.")
        lease.write(manifest)
    commit = Commit(lease, manifest, core, edits)
    pending = len(commit.run().addenda)
    return Committed(commit.manifest, pending)
