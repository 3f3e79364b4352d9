"""`absorb`: the pass that merges the waiting addenda into the core files."""

from dataclasses import replace

from memlib.clock import Clock
from memlib.commands.absorb.draft import Draft, Drafter
from memlib.commands.absorb.plan import edit_files, plan_pass
from memlib.commands.absorb.snapshot import Snapshot, take_snapshot
from memlib.errors import Outdated
from memlib.format.manifest import Manifest
from memlib.format.names import digest
from memlib.passes import run as passes
from memlib.passes.lease import Holder, find_leases
from memlib.passes.result import PassResult, result_of
from memlib.passes.run import Pass, PassOutcome, PassPlan, fresh_view, refuse_open_pass, require_online, run_pass
from memlib.view.notes import read_notes
from memlib.view.root import Root
from memlib.view.view import View

_NO_BASE = "there is no settled base"


class AbsorbPass(Pass):
    """Absorb what waits, as `drafter` drafts it. The draft may give the pass another kind, such as `retire`."""

    kind = "absorb"
    draft: Draft
    """The last draft, which the result reports on even where it left nothing to do."""
    manifest: Manifest
    """That draft's changes, before the audit."""

    def __init__(self, clock: Clock, drafter: Drafter = Draft, shown: str | None = None) -> None:
        super().__init__(clock)
        self._drafter, self._shown = drafter, shown

    def plan(self, view: View) -> PassPlan | None:
        snapshot = take_snapshot(view)
        if self._shown not in (None, _basis(snapshot)):
            raise Outdated("The waiting notes have changed since the preview, so none was absorbed. Look at a new one.")
        self.draft = self._drafter(snapshot, self.clock.now())
        self.manifest = plan_pass(self.draft, self.new_id(view.core), self.clock.now())
        if not (self.manifest.addenda or self.manifest.changes or self.manifest.moves):
            return None
        return PassPlan(view.core, *edit_files(self.draft.snapshot, self.manifest))


def absorb(
    root: Root, clock: Clock, holder: Holder | None = None, drafter: Drafter = Draft, shown: str | None = None
) -> PassResult:
    """Finish any pass that was interrupted, then absorb what waits. With nothing to do, nothing is written.

    Raises `Outdated` if `shown` is the `basis` of a dry run that had other notes.
    """
    require_online(root)
    job = AbsorbPass(clock, drafter, shown)
    # Taking the lease is a write, so it is taken only for a reason. The cheapest reasons are tried first.
    has_work = find_leases(root) or _has_readable_note(root, clock) or job.plan(job.read(root))
    done, finished = run_pass(job, root, holder) if has_work else PassOutcome(None, [])
    if done and done.manifest.moves and shown is None:
        # That pass brought notes back from the archive, and they should not have to wait for another day.
        job = AbsorbPass(clock)
        again = run_pass(job, Root(root.store), holder)
        finished = [*finished, done, *again.finished]
        done = again.own
    draft = job.draft
    if done:
        result = result_of(*done)
    else:
        result = PassResult(pending=len(draft.core.root.addenda), judgements=draft.judgements, kind=draft.kind)
    return replace(result, held=draft.snapshot.held, finished=[result_of(*each) for each in finished])


def dry_run(root: Root, clock: Clock, drafter: Drafter = Draft) -> PassResult:
    """Return what `absorb` would do, audited, with its diff. Nothing is written."""
    job = AbsorbPass(clock, drafter)
    plan = passes.dry_run(job, root, otherwise=_NO_BASE)
    result = result_of(plan.manifest if plan else job.manifest, len(root.addenda))
    snapshot, diff = job.draft.snapshot, plan.diff() if plan else ""
    return replace(result, pass_id=None, held=snapshot.held, diff=diff, basis=_basis(snapshot))


def finish_open_passes(root: Root, clock: Clock) -> list[PassResult]:
    """Finish the interrupted passes, if any, and return their results. `root` is then out of date."""
    finished = passes.finish_open_passes(root, clock) if find_leases(root) else []
    return [result_of(*each) for each in finished]


def settled_snapshot(root: Root, clock: Clock) -> Snapshot:
    """Take a snapshot without the lease. Raises `TryLater` while a pass is open."""
    refuse_open_pass(root, _NO_BASE)
    return take_snapshot(fresh_view(root, clock))


def _basis(snapshot: Snapshot) -> str:
    """Digest the notes that a pass takes, and the pass that it follows."""
    return digest(repr([snapshot.core.index.last_number, *(note.digest for note in snapshot.notes)]))


def _has_readable_note(root: Root, clock: Clock) -> bool:
    return any(read_notes(root.store, [entry], clock.now()).notes for entry in root.addenda)
