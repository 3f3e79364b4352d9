"""`doctor`: examining a library, repairing it in a pass, and accepting findings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from memlib.backends.errors import NameTaken
from memlib.clock import Clock
from memlib.commands.doctor import checklist
from memlib.commands.doctor.conflicts import conflict_copies
from memlib.commands.doctor.dates import future_dates
from memlib.commands.doctor.findings import FIX, Finding, Problem, problem, repairable
from memlib.commands.doctor.history import PassHistory, caught_up, net, stale_files
from memlib.commands.doctor.record import RecordCheck
from memlib.commands.doctor.revived import remove_revived, revived_problems, unfinished_forgets
from memlib.errors import BadInput, TryLater
from memlib.format.manifest import Manifest, Notice
from memlib.format.mark import pass_number
from memlib.format.markdown import one_line
from memlib.format.times import write_day
from memlib.passes.edits import in_writing_order
from memlib.passes.lease import Holder, Lease, find_leases, is_live
from memlib.passes.run import (
    Pass,
    PassPlan,
    run_pass,
)
from memlib.view.archive import Archive
from memlib.view.core import Core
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
    """The findings that need a person."""
    notices: Sequence[Notice]
    accepted: Sequence[Finding]
    """The findings that somebody has asked to keep quiet."""
    fixed: Sequence[Finding]


class Examination:
    """The problems and notices of a library at one moment.

    While a pass is open, its files are between two states and are not judged.
    """

    def __init__(self, core: Core, clock: Clock, holder: Holder, *, under_lease: bool = False) -> None:
        self.core = core
        self.archive = Archive(core.root.store, core.archive)
        self._listing = self.archive.everything()
        self.history = PassHistory(self.archive, self.core)
        self.notices: list[Notice] = []
        names = {entry.name for entry in self._listing}
        found = list(self._problems(clock, holder, under_lease))
        self.accepted = [each.finding for each in found if _acceptance(each.finding.id) in names]
        self.problems = [each for each in found if each.finding not in self.accepted]

    def _problems(self, clock: Clock, holder: Holder, under_lease: bool) -> Iterator[Problem]:
        core, now = self.core, clock.now()
        for text in core.problems:
            cause, _, remedy = text.partition(". ")
            name = next((row.name for row in core.rows if row.name in text), "a core file")
            yield problem("core file", name, cause.removeprefix(f"{name} "), remedy or "Restore it.")
        if core.problems:
            return
        view = View(core.root, now, core)
        yield from checklist.layout_problems(core, self.history)
        yield from checklist.health_problems(view)
        self.notices += [*checklist.notices(view), *future_dates(view)]
        leases = [] if under_lease else find_leases(core.root)
        for lease in leases:
            if is_live(lease, now, holder):
                self.notices.append(Notice(lease.entry.name, "a pass is running, so the record was not checked"))
            else:
                remedy = f"`memlib absorb` or {FIX} finishes it."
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


def doctor(
    root: Root, clock: Clock, *, fix: bool = False, agree: Agree = lambda _: False, holder: Holder | None = None
) -> Report:
    """Check the library and, with `fix`, repair what can be repaired.

    Text is restored only where `agree` says so of those findings.
    """
    holder = holder or Holder()
    seen = Examination(_read_online(root), clock, holder)
    answers: dict[str, bool] = {}
    tried: dict[str, Finding] = {}
    # One repair can bring another matter into view: a finished pass a stale file, and that a vanished entry.
    for _ in range(ROUNDS if fix else 0):
        unasked = [each.finding for each in seen.problems if each.restores_text and each.finding.id not in answers]
        if unasked:
            answers |= dict.fromkeys((finding.id for finding in unasked), agree(unasked))
        fixable = (each.finding for each in seen.problems if each.fixable)
        due = {finding.id: finding for finding in fixable if answers.get(finding.id, True)}
        if due.keys() <= tried.keys():
            break
        tried |= due
        run_pass(RepairPass(clock, holder, seen, set(due)), seen.core.root, holder)
        seen = Examination(_read_online(Root(root.store)), clock, holder)
    findings = [each.finding for each in seen.problems]
    fixed = [finding for id, finding in tried.items() if all(id != other.id for other in findings)]
    return Report(findings, seen.notices, seen.accepted, fixed)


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
        return View(root, self.clock.now(), _read_online(root))

    def plan(self, view: View) -> PassPlan | None:
        core = view.core
        again = Examination(core, self.clock, self._holder, under_lease=True)
        due = [each for each in again.problems if each.finding.id in self._ids]
        changes = net(change for each in due for change in each.changes)
        numbers = {*(change.file for change in changes), *(number for each in due for number in each.marks)}
        # A new mark on a file that stays stale would hide that it is.
        stale = (each for each in again.problems if each.finding.kind == "stale" and each not in due)
        left_stale = {number for each in stale for number in each.marks or core.files}
        if not due or numbers & left_stale:
            return None
        # The log may be an older copy, so the archive and the other files can know of later passes.
        known = [*(each.pass_id for each in again.history.passes), *(file.mark.pass_id for file in core.files.values())]
        manifest = self.new_manifest(core, after=max(map(pass_number, known), default=0))._replace(
            changes=tuple(changes),
            notices=tuple(Notice(each.finding.file, f"repaired: {each.finding.text}") for each in due),
            moves=tuple(move for each in due for move in each.moves),
        )
        return PassPlan.of(core, manifest, [core.files[number] for number in in_writing_order(numbers)])


def _read_online(root: Root) -> Core:
    if offline := root.store.offline:
        raise TryLater(f"{offline.cause} The store itself has to be checked, so try again later.")
    return Core(root)


def accept(root: Root, clock: Clock, ids: Sequence[str]) -> None:
    """Keep these findings quiet from now on, on every machine. Each is a small file in the archive."""
    seen = Examination(_read_online(root), clock, Holder())
    known = {finding.id: finding for finding in [*(each.finding for each in seen.problems), *seen.accepted]}
    if unknown := [id for id in ids if id not in known]:
        raise BadInput(f"No finding has the ID {unknown[0]!r}, so nothing was accepted. `memlib doctor` lists them.")
    if not seen.archive.folder:
        raise BadInput(f"Accepted findings are kept in absorbed/, which is missing. Run {FIX} first.")
    for finding in (known[id] for id in ids if known[id] not in seen.accepted):
        what = one_line(f"{finding.file}: {finding.text}")
        text = f"Accepted on {write_day(clock.now())}. Delete this file to see the finding again.\n\n> {what}\n"
        with suppress(NameTaken):
            root.store.create(seen.archive.folder.id, _acceptance(finding.id), text.encode("utf-8", "replace"))


def _acceptance(id: str) -> str:
    """Return the name of the file in the archive that marks a finding as accepted."""
    return f"accepted-{id}.md"
