"""Absorbing what waits."""

from collections.abc import Sequence
from dataclasses import replace

from memlib.clock import Clock
from memlib.commands.absorb.draft import Draft, Drafter
from memlib.commands.absorb.plan import edit_files, plan_pass
from memlib.commands.absorb.snapshot import Snapshot, take_snapshot
from memlib.errors import TryLater
from memlib.format.manifest import Manifest
from memlib.format.mark import new_pass_id
from memlib.passes.edits import edit_file
from memlib.passes.lease import Holder, find_leases
from memlib.passes.result import PassResult, diff_of, result_of
from memlib.passes.run import Committed, Planned, require_online, run_pass
from memlib.view.notes import read_notes
from memlib.view.root import Root


def absorb(root: Root, clock: Clock, holder: Holder | None = None, drafter: Drafter = Draft) -> PassResult:
    """Finish any pass that was interrupted, then absorb what waits. With nothing to do, nothing is written."""
    planner = _Planner(clock, drafter)
    require_online(root)
    has_work = find_leases(root) or _has_readable_note(root, clock) or planner(root)
    done, finished = run_pass(root, clock, holder, planner) if has_work else (None, [])
    if done and done.manifest.moves:
        # That pass brought notes back from the archive, and they should not have to wait for another day.
        earlier = [*finished, done]
        planner = _Planner(clock, Draft)
        done, finished = run_pass(Root(root.store), clock, holder, planner)
        finished = earlier + finished
    draft = planner.draft
    idle = PassResult(pending=len(draft.core.root.addenda), judgements=draft.judgements, kind=draft.kind)
    result = result_of(*done) if done else idle
    return replace(result, held=draft.snapshot.held, finished=[result_of(*each) for each in finished])


def finish_open_passes(root: Root, clock: Clock) -> list[PassResult]:
    """Afterwards the root has to be listed again."""
    finished = run_pass(root, clock, None, lambda *_: None)[1] if find_leases(root) else []
    return [result_of(*each) for each in finished]


def settled_snapshot(root: Root, clock: Clock) -> Snapshot:
    """A snapshot taken outside the lease."""
    require_online(root)
    if any(found.manifest for found in find_leases(root)):
        raise TryLater(
            "A pass is running or was interrupted, so there is no settled base. `memlib absorb` finishes it."
        )
    return take_snapshot(root, clock.now())


def dry_run(root: Root, clock: Clock, drafter: Drafter = Draft) -> PassResult:
    """What a pass would do now, audited, with its diff. Nothing is written."""
    draft = drafter(settled_snapshot(root, clock), clock.now())
    manifest, edits = edit_files(draft.snapshot, _plan(draft, clock))
    edits[0] = edit_file(draft.core.files[0], manifest.changes_to(0), manifest)
    diff = "".join(diff_of(edits[number]) for number in sorted(edits))
    return replace(result_of(manifest, len(root.addenda)), pass_id=None, held=draft.snapshot.held, diff=diff)


class _Planner:
    """Plans from a listing, and keeps its last draft for the report."""

    draft: Draft

    def __init__(self, clock: Clock, drafter: Drafter) -> None:
        self._clock, self._drafter = clock, drafter

    def __call__(self, root: Root, _: Sequence[Committed] = ()) -> Planned | None:
        self.draft = self._drafter(take_snapshot(root, self._clock.now()), self._clock.now())
        manifest = _plan(self.draft, self._clock)
        has_work = manifest.addenda or manifest.changes or manifest.moves
        return Planned(self.draft.core, *edit_files(self.draft.snapshot, manifest)) if has_work else None


def _has_readable_note(root: Root, clock: Clock) -> bool:
    return any(read_notes(root.store, [entry], clock.now()).notes for entry in root.addenda)


def _plan(draft: Draft, clock: Clock) -> Manifest:
    return plan_pass(draft, new_pass_id(draft.core.index.last_number + 1, clock.token()), clock.now())
