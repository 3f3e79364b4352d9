"""The steps that bring a hand-kept or older library up to date. What is left to do is read off the files."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from memlib.backends.store import Store
from memlib.backends.verified import Verified
from memlib.clock import Clock
from memlib.commands.absorb.run import absorb, settled_snapshot
from memlib.commands.doctor.checklist import probe_problems
from memlib.commands.doctor.signs import LARGE_START_UP_BYTES
from memlib.commands.file import file_note
from memlib.commands.init import NO_TRIGGER
from memlib.commands.probe import probe
from memlib.commands.upgrade.gaps import (
    ADOPTION,
    CARRYING_UP,
    LEGEND,
    NEW_FORMAT,
    PROTOCOL,
    SUBJECTS,
    Gap,
    changes_for,
    gaps,
    keeps_its_tables,
)
from memlib.commands.upgrade.guesses import guess_changes
from memlib.errors import MemlibError, TryLater
from memlib.format.amounts import counted
from memlib.format.compose import compose_body
from memlib.format.index import FORMAT, LogRow
from memlib.format.manifest import Notice
from memlib.format.mark import pass_number
from memlib.format.names import INDEX_FILE, LONG_TERM_FILE
from memlib.format.record import ARCHITECTURE
from memlib.format.times import write_day
from memlib.local.activity import hooks_fired
from memlib.local.invocation import command_line, runnable
from memlib.passes.edits import in_writing_order
from memlib.passes.lease import find_leases
from memlib.passes.run import Committed, Pass, PassPlan, between_passes, require_online, run_pass
from memlib.view.archive import Archive
from memlib.view.core import Core
from memlib.view.notes import read_notes
from memlib.view.root import Root
from memlib.view.view import View

_KINDS = {"upgrade": "Upgraded to v2", "adoption": "Adopted by memlib", "format": "Given a new library format"}
"""The kinds of pass that this makes, each with the words that record it."""
OLDER_MEMLIBS = "an older memlib, on any machine, then refuses this library"


class UpgradeStep(NamedTuple):
    """One step of an upgrade, and what has come of it."""

    number: int
    """The step's place, from 1 to 8. Adoption is 9, and the library format 10."""
    title: str
    outcome: Literal["done", "to do", "already so", "left to you"]
    """How the step stands. `to do` occurs only in a dry run."""
    detail: str = ""
    command: str | None = None
    """What to run, where the step is left to the user."""


@dataclass(frozen=True)
class Upgraded:
    """What an upgrade did, or in a dry run would do."""

    steps: Sequence[UpgradeStep]
    changed: bool
    """Whether anything was written, or in a dry run would be."""
    notices: Sequence[Notice] = ()
    held: Sequence[Notice] = ()
    diff: str | None = None
    """In a dry run, the upgrade's own changes to the core files."""


def upgrade(root: Root, clock: Clock, name: str, agree: Callable[[str], bool]) -> Upgraded:
    """Absorb what waits, add what the core files lack, and record that in an addendum.

    `agree` is shown the sections that need a yes to go into the index. With nothing to do, nothing is written.
    """
    require_online(root)
    store, core = root.store, Core(root)
    core.require_whole()
    offered = [gap.text for gap in gaps(core, adopt=True) if gap.step in (ADOPTION, NEW_FORMAT)]
    adopt = bool(offered and agree("\n\n".join(offered)))
    missing = gaps(core, adopt=adopt)
    if not (missing or _is_unfinished(core, clock)):
        return Upgraded(list(_steps(core, missing)), changed=False)
    first = absorb(root, clock)
    made = run_pass(UpgradePass(clock, adopt=adopt), Root(store)).own if missing else None
    if _unrecorded(Core(Root(store)), clock):
        # Under the lease, so that two runs cannot both file it.
        with between_passes(Root(store), clock):
            _file_record(store, clock, name, made)
    last = absorb(Root(store), clock)
    absorbed = sum(len(each.absorbed) for each in (*first.finished, first))
    steps = _steps(Core(Root(store)), missing, "done", absorbed)
    return Upgraded(list(steps), True, [*first.notices, *last.notices], last.held)


def dry_run(root: Root, clock: Clock) -> Upgraded:
    """Return what `upgrade` would do with the user's yes. Nothing is written."""
    snapshot = settled_snapshot(root, clock)
    core = snapshot.core
    missing = gaps(core, adopt=True)
    if not (missing or _is_unfinished(core, clock)):
        return Upgraded(list(_steps(core, missing)), changed=False, diff="")
    plan = UpgradePass(clock, adopt=True).plan(View(root, clock.now(), core))
    diff = plan.diff() if plan else ""
    return Upgraded(list(_steps(core, missing, "to do", len(snapshot.notes))), True, held=snapshot.held, diff=diff)


class UpgradePass(Pass):
    """Add to the core files what they lack. The pass is logged under the kind of the first step that it takes."""

    kind = "upgrade"

    def __init__(self, clock: Clock, *, adopt: bool) -> None:
        super().__init__(clock)
        self._adopt = adopt

    def plan(self, view: View) -> PassPlan | None:
        core = view.core
        missing = gaps(core, adopt=self._adopt)
        if not missing:
            return None
        changes = changes_for(core, missing)
        index = core.files[INDEX_FILE]
        if not keeps_its_tables(index.document, [change for change in changes if change.file == INDEX_FILE]):
            raise MemlibError(
                f"New text would hide a table of {index.name}, probably because a code fence in it is never closed. It "
                f"was not upgraded. Close the fence and run {runnable('upgrade')} again."
            )
        if any(gap.step == NEW_FORMAT for gap in missing):
            changes += guess_changes(view)
        kind = {ADOPTION: "adoption", NEW_FORMAT: "format"}.get(min(gap.step for gap in missing), self.kind)
        notices = tuple(Notice(core.files[gap.file].name, f"gained {gap.what}") for gap in missing)
        manifest = self.new_manifest(core)._replace(kind=kind, changes=tuple(changes), notices=notices)
        numbers = in_writing_order(change.file for change in changes)
        return PassPlan.of(core, manifest, [core.files[number] for number in numbers])


def _is_unfinished(core: Core, clock: Clock) -> bool:
    """Return whether an earlier run stopped before the addendum that records it was absorbed."""
    rows = _upgrade_rows(core)
    leases = find_leases(core.root)
    is_open = any(lease.manifest and lease.manifest.kind in _KINDS for lease in leases)
    if is_open or (rows and leases):
        return True
    return bool(rows and _unabsorbed(core))


def _upgrade_rows(core: Core) -> list[LogRow]:
    return [row for row in core.index.passes if row.kind in _KINDS]


def _unabsorbed(core: Core) -> list[LogRow]:
    """Return the upgrades whose record is in no core file, and never was: one that a person removed stays removed."""
    recorded = "\n".join(line for number in core.records for line in core.lines(number))
    rows = [row for row in _upgrade_rows(core) if _mention(row) not in recorded]
    since = pass_number(rows[0].pass_id) if rows else core.index.last_number
    later = (row.pass_id or "" for row in core.index.standing_passes if pass_number(row.pass_id) > since)
    manifests = Archive(core.root.store, core.archive).manifests(later)
    recorded = "\n".join(change.new for manifest in manifests for change in manifest.changes)
    return [row for row in rows if _mention(row) not in recorded]


def _unrecorded(core: Core, clock: Clock) -> list[LogRow]:
    """Return the upgrades whose record is neither absorbed nor waiting."""
    rows = _unabsorbed(core)
    notes = read_notes(core.root.store, core.root.addenda if rows else (), clock.now()).notes
    return [row for row in rows if not any(_mention(row) in note.text for note in notes)]


def _mention(row: LogRow) -> str:
    """Return the words by which the record of an upgrade is known."""
    return f"by pass {row.pass_id}"


def _file_record(store: Store, clock: Clock, name: str, made: Committed | None) -> None:
    """File the one addendum that records the upgrade, with a probe and a word on triggers if the record lacks them.

    `made` is this run's own upgrade pass, if it made one.
    """
    verified = Verified(store, clock)
    # An earlier run may have filed it a moment before it was killed, and the store may not list it yet.
    for _ in range(1) if made else verified.attempts():
        core = Core(Root(store))
        if not (rows := _unrecorded(core, clock)):
            return
    if not store.queued():
        lines = [*_what_changed(core, rows), *_probe_if_due(core, clock)]
        if not any(re.search(r"(?i)trigger", item.text) for item in core.records[LONG_TERM_FILE].items):
            lines.append(NO_TRIGGER)
        body = compose_body(ARCHITECTURE, _KINDS[rows[0].kind], "memlib", long=lines)
        receipt = file_note(Root(store), clock, name, body, writer="memlib")
        if not receipt.queued and verified.until(lambda: any(each.id == receipt.id for each in Root(store).addenda)):
            return
    raise TryLater("The library is upgraded, but the store does not show the record of it yet. Run this again later.")


def _what_changed(core: Core, rows: Sequence[LogRow]) -> Iterator[str]:
    archive = Archive(core.root.store, core.archive)
    for row in rows:
        manifests = archive.manifests([row.pass_id or ""])
        gains = [f"\n- {notice.file} {notice.text}" for manifest in manifests for notice in manifest.notices]
        yield f"{_KINDS[row.kind]} on {write_day(row.time)}, {_mention(row)}.{''.join(gains)}"


def _probe_if_due(core: Core, clock: Clock) -> list[str]:
    """Probe the store and return the lines to record, unless the record has a recent probe."""
    store = core.root.store
    if not any(probe_problems(View(core.root, clock.now(), core, notes=()))):
        return []
    for entry in core.root.entries:
        # The scratch folder of a run that was killed while it probed.
        if entry.kind == "folder" and re.fullmatch(r"memlib-probe-\d{8}-[0-9a-f]{6}", entry.name):
            store.trash(entry)
    return probe(store, clock).lines()


def _steps(
    core: Core, missing: Sequence[Gap], made: Literal["done", "to do"] | None = None, absorbed: int = 0
) -> Iterator[UpgradeStep]:
    """Yield every step with its outcome. `made` is what becomes of the `missing`, where there is anything to do."""

    due = {gap.step for gap in missing}
    if ADOPTION in due and min(due) < ADOPTION:
        # In a v1 library, the filing example is what asks for subjects.
        due.add(SUBJECTS)

    def edit(number: int, title: str) -> UpgradeStep:
        return UpgradeStep(number, title, made if made and number in due else "already so")

    def asking(number: int, title: str, warning: str = "") -> UpgradeStep:
        if made and number in due:
            return UpgradeStep(number, title, made, warning)
        if all(gap.step != number for gap in gaps(core, adopt=True)):
            return UpgradeStep(number, title, "already so")
        detail = "; ".join(filter(None, ["needs your yes", warning]))
        return UpgradeStep(number, title, "left to you", detail, command_line("upgrade --yes"))

    title, waiting = "Absorb what waits", len(core.root.addenda)
    if made and absorbed:
        yield UpgradeStep(1, title, made, counted(absorbed, "addendum", "addenda"))
    elif waiting:
        yield UpgradeStep(1, title, "left to you", f"{waiting} waiting", command_line("absorb"))
    else:
        yield UpgradeStep(1, title, "already so")
    yield edit(PROTOCOL, "Read protocol: count the addenda, and what “memory” means")
    yield edit(SUBJECTS, "A subject on every block from now on")
    title = "Filing-time trigger"
    if clients := [each.client for each in hooks_fired()]:
        yield UpgradeStep(4, title, "already so", f"hooks have fired in {', '.join(clients)}")
    else:
        yield UpgradeStep(4, title, "left to you", "once for each assistant", command_line("install CLIENT"))
    yield edit(LEGEND, "Long-term header: [inferred] and untagged lines")
    yield edit(CARRYING_UP, "Short-term: “Carried up from state notes”")
    title, size = "No split until the start-up read is too large", f"{core.start_up_bytes / 1000:,.0f} KB"
    if core.start_up_bytes > LARGE_START_UP_BYTES:
        yield UpgradeStep(
            7, title, "left to you", f"at {size} it is, and this names the subject to split", command_line("status")
        )
    else:
        yield UpgradeStep(7, title, "already so", size)
    yield UpgradeStep(8, "Record the upgrade in an addendum, and absorb it", made or "already so")
    yield asking(ADOPTION, "Index: the filing example, and only memlib absorbs")
    yield asking(NEW_FORMAT, f"Library format {FORMAT}: markers, and nothing hidden on a guess", OLDER_MEMLIBS)
