"""A pass from start to end."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from memlib.absorb.commit import Commit
from memlib.absorb.edits import edit_file, edit_files
from memlib.absorb.lease import Holder, Lease, find_leases
from memlib.absorb.outcome import PassResult, diff_of, result_of
from memlib.absorb.plan import plan_pass
from memlib.absorb.snapshot import Snapshot, take_snapshot
from memlib.backends.errors import Denied, StoreError
from memlib.backends.store import Entry
from memlib.clock import Clock
from memlib.errors import TryLater
from memlib.format.manifest import Manifest
from memlib.format.mark import new_pass_id, pass_number
from memlib.layout.core import Core
from memlib.layout.root import Root
from memlib.layout.waiting import read_notes

_NEEDS_RIGHTS = (
    "A pass has to edit the core files and move addenda. Filing does not, and still works: the notes wait safely until "
    "`memlib absorb` runs somewhere that has those rights."
)


def absorb(root: Root, clock: Clock, holder: Holder | None = None) -> PassResult:
    """Finish any pass that was interrupted, then absorb what waits. With nothing to do, nothing is written."""
    store, finished = root.store, list[PassResult]()
    if store.offline:
        raise TryLater(f"{store.offline.cause} A pass needs the store itself, so nothing was written. Try again later.")
    while True:
        if not find_leases(root) and not _has_readable_note(root, clock):
            snapshot = take_snapshot(root, clock.now())
            if not (snapshot.notes or _plan(snapshot, clock).changes):
                return PassResult(held=snapshot.held, pending=len(root.addenda), finished=finished)
        with _under_lease(root, clock, holder or Holder()) as lease:
            if lease.manifest is None:
                return replace(_new_pass(lease), finished=finished)
            core = Core(Root(store))
            core.require_whole()
            commit = Commit(lease, lease.manifest, core, {})
            pending = len(commit.run().addenda)
            finished.append(result_of(commit.manifest, pending))
        root = Root(store)


def dry_run(root: Root, clock: Clock) -> PassResult:
    """What a pass would do now, audited, with its diff. Nothing is written."""
    if any(found.manifest for found in find_leases(root)):
        raise TryLater(
            "A pass is running or was interrupted, so there is no settled base. `memlib absorb` finishes it."
        )
    snapshot = take_snapshot(root, clock.now())
    manifest, edits = edit_files(snapshot, _plan(snapshot, clock))
    edits[0] = edit_file(snapshot.core.files[0], manifest.changes_to(0), manifest)
    diff = "".join(diff_of(edits[number]) for number in sorted(edits))
    return replace(result_of(manifest, len(root.addenda)), pass_id=None, held=snapshot.held, diff=diff)


def _has_readable_note(root: Root, clock: Clock) -> bool:
    return any(read_notes(root.store, [entry], clock.now()).notes for entry in root.addenda)


def _plan(snapshot: Snapshot, clock: Clock) -> Manifest:
    number = max((pass_number(row.pass_id) for row in snapshot.core.index.passes), default=0) + 1
    return plan_pass(snapshot, new_pass_id(number, clock.token()), clock.now())


def _new_pass(lease: Lease) -> PassResult:
    snapshot = take_snapshot(Root(lease.store), lease.clock.now())
    core, plan = snapshot.core, _plan(snapshot, lease.clock)
    if not (plan.addenda or plan.changes):
        return PassResult(held=snapshot.held, pending=len(core.root.addenda))
    manifest, edits = edit_files(snapshot, plan)
    _require_rights([core.files[0].entry, core.archive, *(edit.base.entry for edit in edits.values())])
    lease.write(manifest)
    commit = Commit(lease, manifest, core, edits)
    pending = len(commit.run().addenda)
    return replace(result_of(commit.manifest, pending), held=snapshot.held)


def _require_rights(entries: Iterable[Entry | None]) -> None:
    if names := [entry.name for entry in entries if entry and not entry.writable]:
        raise Denied(f"{', '.join(names)} cannot be written: read-only or, in git, edited and not yet committed.")


@contextmanager
def _under_lease(root: Root, clock: Clock, holder: Holder) -> Iterator[Lease]:
    """Hold the lease, and add to any failure of the store what it means for the pass."""
    lease = None
    try:
        with Lease.held(root, clock, holder) as lease:
            yield lease
    except (StoreError, TryLater) as error:
        begun = lease and lease.begun
        if begun or isinstance(error, StoreError):
            state = "The pass is unfinished and nothing is lost: the next `memlib absorb` completes it."
            advice = [state if begun else "No core file was changed.", _NEEDS_RIGHTS * isinstance(error, Denied)]
            error.args = (" ".join([str(error), *advice]).rstrip(),)
        raise
