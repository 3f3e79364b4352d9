"""`doctor`: examining a library, repairing it in a pass, and accepting findings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from memlib.clock import Clock
from memlib.commands.doctor import checklist, health, signs
from memlib.commands.doctor.conflicts import conflict_copies
from memlib.commands.doctor.dates import future_dates
from memlib.commands.doctor.findings import Finding, Problem, problem, repairable
from memlib.commands.doctor.history import PassHistory, caught_up, net, require_manifests, stale_files
from memlib.commands.doctor.record import RecordCheck
from memlib.commands.doctor.revived import remove_revived, revived_problems, unfinished_forgets
from memlib.errors import BadInput, MemlibError, TryLater
from memlib.format.manifest import Manifest, Notice
from memlib.format.mark import pass_number
from memlib.local import activity
from memlib.local.invocation import runnable
from memlib.passes.edits import in_writing_order
from memlib.passes.lease import Holder, Lease, find_leases, is_live
from memlib.passes.run import (
    Pass,
    PassPlan,
    run_pass,
)
from memlib.view.archive import Archive
from memlib.view.core import Core
from memlib.view.questions import Ask
from memlib.view.root import Root
from memlib.view.view import View

Agree = Callable[[Sequence[Finding]], bool]
"""A function that is shown the findings whose repair restores text, and says whether to make those repairs."""
ROUNDS = 4
"""The most repair passes that one run makes."""


@dataclass(frozen=True)
class Report:
    """What `doctor` found and did."""

    findings: Sequence[Finding]
    """What is wrong with the files."""
    notices: Sequence[Notice]
    accepted: Sequence[Finding]
    """The findings that somebody has asked to keep quiet."""
    fixed: Sequence[Finding]
    reminders: Sequence[Finding] = ()
    """What else needs the user, such as an open question. With `findings`, this is the account of `health`."""


class Examination:
    """The problems and notices of a library's files at one moment.

    While a pass is open, its files are between two states and are not judged.
    """

    def __init__(self, view: View, clock: Clock, holder: Holder, *, under_lease: bool = False) -> None:
        self.view, self.core = view, view.core
        self.archive = Archive(view.root.store, self.core.archive)
        self._listing = self.archive.everything()
        self.history = PassHistory(self.archive, self.core)
        self.notices: list[Notice] = []
        self.unchecked = ""
        """Why the record was not checked, where no problem says so."""
        self.evident = list(signs.faults(view))
        """The problems that show without reading the archive."""
        names = {entry.name for entry in self._listing}
        self.found = list(self._problems(clock, holder, under_lease))
        self.problems = [each for each in self.found if not each.is_accepted(names)]
        """Those `found` that nobody has accepted."""

    def _problems(self, clock: Clock, holder: Holder, under_lease: bool) -> Iterator[Problem]:
        view, core, now = self.view, self.core, clock.now()
        if core.problems:
            yield from self.evident
            return
        yield from checklist.layout_problems(core, self.history)
        yield from self.evident
        yield from checklist.probe_problems(view)
        self.notices += [*checklist.notices(view), *future_dates(view)]
        leases = [] if under_lease else find_leases(core.root)
        for lease in leases:
            if is_live(lease, now, holder):
                self.notices.append(Notice(lease.entry.name, "a pass is running, so the record was not checked"))
                self.unchecked = "A pass is running, so the record was not checked against the archive."
            else:
                remedy = f"{runnable('absorb')} or {runnable('doctor --fix')} finishes it."
                found = problem("unfinished pass", lease.entry.name, "a pass was interrupted", remedy, str(lease.terms))
                yield repairable(found, restores_text=False)
        if leases:
            return
        yield from unfinished_forgets(core)
        behind = [
            *revived_problems(core, self.history, now),
            *conflict_copies(core, self.history, now),
            *stale_files(core, self.archive, self.history),
        ]
        yield from behind
        # What such files lack would be reported a second time, entry by entry.
        if not behind:
            check = RecordCheck(core, self.archive, self.history, now)
            yield from check.entries()
            yield from check.archived_notes(self._listing)
            self.notices += check.notices


def examine(view: View, clock: Clock, holder: Holder | None = None) -> Examination:
    """Examine a library, and note on this machine whether anything is wrong, so that `status` looks too."""
    seen, location = Examination(view, clock, holder or Holder()), view.root.store.location
    evident = {each.finding.id for each in seen.evident}
    has_more = any(each.finding.id not in evident for each in seen.problems)
    activity.keep("faults", location, **({"found": True} if has_more else {}))
    return seen


def doctor(
    root: Root,
    clock: Clock,
    *,
    fix: bool = False,
    agree: Agree = lambda _: False,
    holder: Holder | None = None,
    ask: Ask = lambda _: (),
) -> Report:
    """Check the library and, with `fix`, repair what can be repaired.

    Text is restored only where `agree` says so of those findings.
    """
    holder = holder or Holder()
    seen = examine(_read_online(root, clock), clock, holder)
    answers: dict[str, bool] = {}
    tried: dict[str, Finding] = {}
    # One repair can bring another matter into view: a finished pass a stale file, and that a vanished entry.
    for _ in range(ROUNDS if fix else 0):
        fixable = [each.finding for each in seen.problems if each.finding.fixable]
        if unasked := [finding for finding in fixable if finding.restores_text and finding.id not in answers]:
            answers |= dict.fromkeys((finding.id for finding in unasked), agree(unasked))
        due = {finding.id: finding for finding in fixable if answers.get(finding.id, True)}
        if due.keys() <= tried.keys():
            break
        tried |= due
        seen = _repair(seen, set(due), clock, holder)
    findings = [each.finding for each in seen.problems]
    fixed = [finding for id, finding in tried.items() if all(id != other.id for other in findings)]
    reminders, accepted = health.sort_out(seen.view, signs.reminders(seen.view, ask(seen.view)))
    accepted += (each.finding for each in seen.found if each.finding not in findings)
    return Report(findings, seen.notices, accepted, fixed, reminders)


def fix(root: Root, clock: Clock, id: str) -> Finding:
    """Repair one finding, even where that restores text, and return it."""
    holder = Holder()
    seen = examine(_read_online(root, clock), clock, holder)
    finding = health.with_id([*seen.problems, *signs.reminders(seen.view, ())], id, "repaired").finding
    if not finding.fixable:
        raise BadInput(f"memlib cannot repair this, so nothing was changed. {finding}")
    if any(each.finding.id == id for each in _repair(seen, {id}, clock, holder).problems):
        raise MemlibError(
            f"This cannot be repaired by itself, and still stands. {finding.cause} Repair the other findings first, "
            f"or all at once with {runnable('doctor --fix')}."
        )
    return finding


def accept(root: Root, clock: Clock, ids: Sequence[str], ask: Ask = lambda _: ()) -> list[Finding]:
    """Keep these findings quiet on every machine until they change, and return them."""
    view = _read_online(root, clock)
    found = Examination(view, clock, Holder()).found
    return health.accept(view, [*found, *signs.reminders(view, ask(view))], ids)


def _repair(seen: Examination, ids: set[str], clock: Clock, holder: Holder) -> Examination:
    """Make one repair pass, and examine what it leaves."""
    root = seen.core.root
    run_pass(RepairPass(clock, holder, seen, ids), root, holder)
    return examine(_read_online(Root(root.store), clock), clock, holder)


class RepairPass(Pass):
    """Repair the findings with these IDs, as far as a second examination under the lease still finds them."""

    kind = "repair"

    def __init__(self, clock: Clock, holder: Holder, seen: Examination, ids: set[str]) -> None:
        super().__init__(clock)
        self._holder, self._seen, self._ids = holder, seen, ids

    def resume(self, core: Core, manifest: Manifest) -> Manifest:
        return caught_up(core, manifest, self._seen.history)

    def prepare(self, lease: Lease, root: Root) -> Root:
        """Remove forgotten text from every file first, so that no repair can spread it."""
        if not self._seen.core.root.tombstones:
            return super().prepare(lease, root)
        remove_revived(lease, root, self._seen.history)
        return Root(root.store)

    def read(self, root: Root) -> View:
        """Read the core files as they are: stale or doubled ones are what this pass is for."""
        return _read_online(root, self.clock)

    def plan(self, view: View) -> PassPlan | None:
        core = view.core
        again = Examination(view, self.clock, self._holder, under_lease=True)
        due = [each for each in again.problems if each.finding.id in self._ids]
        changes = net(change for each in due for change in each.changes)
        numbers = {*(change.file for change in changes), *(number for each in due for number in each.marks)}
        # A new mark on a file that stays stale would hide that it is.
        stale = (each for each in again.problems if each.finding.kind == "stale" and each not in due)
        left_stale = {number for each in stale for number in each.marks or core.files}
        if not due or numbers & left_stale:
            return None
        require_manifests(core, again.history, numbers, self.clock.now())
        # The log may be an older copy, so the archive and the other files can know of later passes.
        known = [*(each.pass_id for each in again.history.passes), *(file.mark.pass_id for file in core.files.values())]
        manifest = self.new_manifest(core, after=max(map(pass_number, known), default=0))._replace(
            changes=tuple(changes),
            notices=tuple(Notice(each.finding.file, f"repaired: {each.finding.text}") for each in due),
            moves=tuple(move for each in due for move in each.moves),
        )
        return PassPlan.of(core, manifest, [core.files[number] for number in in_writing_order(numbers)])


def _read_online(root: Root, clock: Clock) -> View:
    if offline := root.store.offline:
        raise TryLater(f"{offline.cause} The store itself has to be checked, so try again later.")
    return View(root, clock.now(), Core(root))
