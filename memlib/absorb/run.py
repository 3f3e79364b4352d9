"""Absorbing what waits."""

from collections.abc import Sequence
from dataclasses import replace

from memlib.absorb.edits import edit_file, edit_files
from memlib.absorb.lease import Holder, find_leases
from memlib.absorb.outcome import PassResult, diff_of, result_of
from memlib.absorb.passes import Committed, Planned, require_online, run_pass
from memlib.absorb.plan import plan_pass
from memlib.absorb.repeats import unfinished
from memlib.absorb.snapshot import Snapshot, take_snapshot
from memlib.clock import Clock
from memlib.errors import TryLater
from memlib.format.manifest import Manifest
from memlib.format.mark import new_pass_id
from memlib.layout.root import Root
from memlib.layout.waiting import read_notes


def absorb(root: Root, clock: Clock, holder: Holder | None = None) -> PassResult:
    """Finish any pass that was interrupted, then absorb what waits. With nothing to do, nothing is written."""
    snapshots: list[Snapshot] = []

    def plan(root: Root, _: Sequence[Committed] = ()) -> Planned | None:
        snapshots[:] = [take_snapshot(root, clock.now())]
        manifest = _plan(snapshots[0], clock)
        has_work = manifest.addenda or manifest.changes or manifest.moves
        return Planned(snapshots[0].core, *edit_files(snapshots[0], manifest)) if has_work else None

    require_online(root)
    has_work = find_leases(root) or _has_readable_note(root, clock) or plan(root)
    done, finished = run_pass(root, clock, holder, plan) if has_work else (None, [])
    if done and done.manifest.moves:
        # That pass brought notes back from the archive, and they should not have to wait for another day.
        earlier = [*finished, done]
        done, finished = run_pass(Root(root.store), clock, holder, plan)
        finished = earlier + finished
    result = result_of(*done) if done else PassResult(pending=len(snapshots[0].core.root.addenda))
    return replace(result, held=snapshots[0].held, finished=[result_of(*each) for each in finished])


def dry_run(root: Root, clock: Clock) -> PassResult:
    """What a pass would do now, audited, with its diff. Nothing is written."""
    require_online(root)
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
    pass_id = new_pass_id(snapshot.core.index.last_number + 1, clock.token())
    plan = plan_pass(snapshot, pass_id, clock.now())
    # The pass that takes a returning note has to know which of its lines were taken before.
    returning = [note for note in unfinished(snapshot) if any(note.archive_name == m.name for m in snapshot.strays)]
    return plan._replace(moves=tuple(snapshot.strays), unfinished=(*plan.unfinished, *returning))
