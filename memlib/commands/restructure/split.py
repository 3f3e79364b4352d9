"""`split`: moving the record of a subject into a file of its own. Its state stays in short-term."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from memlib.clock import Clock
from memlib.commands.restructure.checks import fact_changes, subject_name
from memlib.errors import AuditFailed, BadInput, MemlibError
from memlib.format.encoding import read_text
from memlib.format.index import BY_LISTING, Index, RoutingRow
from memlib.format.keys import spoken_name
from memlib.format.manifest import Change, Creation, Manifest
from memlib.format.movables import Movable, movables
from memlib.format.names import (
    FIRST_SUBJECT_FILE,
    INDEX_FILE,
    LONG_TERM_FILE,
    stamp_of,
)
from memlib.format.record import RECORD_SINCE
from memlib.format.times import LONG_AGO
from memlib.local.invocation import runnable
from memlib.passes.commit import unwritten_file
from memlib.passes.edits import Edit, edit_file
from memlib.passes.lease import Holder
from memlib.passes.run import Committed, Pass, PassPlan, finish_open_passes, has_open_pass, refuse_open_pass, run_pass
from memlib.view.archive import Archive
from memlib.view.core import Core
from memlib.view.notes import read_notes
from memlib.view.root import Root
from memlib.view.routing import Routing, file_subject
from memlib.view.shares import Sign, SubjectMatcher
from memlib.view.view import View

MAX_STEM = 50
"""The most characters of the subject that go into the name of its file."""


class Selection(NamedTuple):
    """An entry or a section that could move, as the user is shown it."""

    number: int
    moves: bool
    title: str
    file: str
    bytes: int
    why: str
    """What speaks for it. Empty where nothing does, and it is listed only so that it can be added."""


class SplitEntry(NamedTuple):
    """An entry or a section that could move, with the file that it is in and the sign that it is the subject's."""

    number: int
    file: int
    part: Movable
    sign: Sign | None


class SplitEntries:
    """The parts of the record that could move to the subject's file, `target`.

    The whole record is numbered by date, so that a number means the same entry before and after it has moved.
    """

    def __init__(self, core: Core, subject: str, target: int, now: datetime) -> None:
        self._core = core
        matcher = SubjectMatcher(subject, core.routing)
        # After an alias, a subject may have a second file, and all that is in that is the subject's.
        own = {
            number
            for number in core.records
            if number >= FIRST_SUBJECT_FILE and matcher.has_name(file_subject(core.files[number].name))
        }
        parts = [
            (number, part)
            for number, record in core.records.items()
            for part in movables(record, bool if number in own - {target} else matcher.is_named_in)
        ]
        parts.sort(key=lambda each: (each[1].entry.time if each[1].entry else LONG_AGO, each[1].title, each[1].text))
        filed = _filed_under(core, [part for number, part in parts if number == LONG_TERM_FILE], now)
        self._listed: list[SplitEntry] = []
        self._arrived = {place for place, (number, _) in enumerate(parts, 1) if number == target}
        for place, (number, part) in enumerate(parts, 1):
            if number == LONG_TERM_FILE or (part.entry and part.entry.subject is not None):
                sign = matcher.sign(part, filed.get(part.entry.source, ()) if part.entry else ())
            else:
                sign = Sign("in the file of another of its names", True) if number in own else None
            if number != target and (number == LONG_TERM_FILE or (sign and sign.is_clear)):
                self._listed.append(SplitEntry(place, number, part, sign))

    def chosen(self, add: Collection[int], leave: Collection[int]) -> list[SplitEntry]:
        """Return those that clearly belong, with `add` and without `leave`, in the order in which they stand."""
        if both := sorted({*add} & {*leave}):
            raise BadInput(f"Number {both[0]} is both added and left. Nothing was written. Choose one.")
        if unknown := sorted({*add, *leave} - self._arrived - {each.number for each in self._listed}):
            raise BadInput(f"The list has no number {unknown[0]}. Nothing was written. `--dry-run --all` shows it.")
        wanted = {each.number for each in self._listed if each.sign and each.sign.is_clear}.union(add).difference(leave)
        moving = [each for each in self._listed if each.number in wanted]
        return sorted(moving, key=lambda each: (each.file, each.part.start))

    def choices(self, chosen: Sequence[SplitEntry]) -> list[Selection]:
        """Return the whole list as the user is shown it, with the chosen ones marked."""
        moving, files = {each.number for each in chosen}, self._core.files
        selections = []
        for number, file, part, sign in self._listed:
            size, why = len(part.text.encode()), sign.why if sign else ""
            selections.append(Selection(number, number in moving, part.title, files[file].name, size, why))
        return selections


def _filed_under(core: Core, parts: Sequence[Movable], now: datetime) -> dict[str, list[str]]:
    """Return, by name, the subjects of the archived addenda from which entries were copied by hand."""
    names = (part.entry.source for part in parts if part.entry and not part.entry.digest)
    plain_names = (name for name in names if stamp_of(name) and not re.search(r"[/\\\x00]", name))
    found = Archive(core.root.store, core.archive).find(plain_names)
    subjects = defaultdict[str, list[str]](list)
    for note in read_notes(core.root.store, [entry for named in found.values() for entry in named], now).notes:
        subjects[note.name] += (block.subject for block in note.addendum.blocks if block.disposition == "long")
    return subjects


@dataclass(frozen=True)
class Split:
    """What a split did, or in a dry run would do."""

    subject: str
    file: str
    is_new: bool
    """Whether the split starts the file."""
    moved: int
    """How many entries and sections move."""
    bytes: int
    entries: Sequence[Selection] = ()
    """All that could move. Empty where an interrupted split was finished."""
    notices: Sequence[str] = ()
    pass_id: str | None = None
    """The ID in the log. None where nothing was written."""


Review = Callable[[Split], Collection[int] | None]
"""A function that sees the list, and gives the numbers that are to move, or None to stop.

It is asked until it changes nothing.
"""


def preview(root: Root, clock: Clock, subject: str, add: Collection[int], leave: Collection[int]) -> Split:
    """Return what `split` would move. Nothing is written."""
    subject = subject_name(subject)
    refuse_open_pass(root)
    job = SplitPass(clock, subject)
    return job.planner(job.read(root)).plan(add, leave)[0]


def split(
    root: Root,
    clock: Clock,
    subject: str,
    add: Collection[int] = (),
    leave: Collection[int] = (),
    review: Review | None = None,
    holder: Holder | None = None,
) -> Split:
    """Move a subject's entries to its own file, which is started if need be.

    If a split of this subject was interrupted, finishing it is all that is done.
    """
    subject = subject_name(subject)
    if has_open_pass(root):
        finished = finish_open_passes(root, clock, holder)
        root = Root(root.store)
        if result := _already_done(Core(root), subject, finished):
            return result
    # The user is asked outside the lease, which would expire while they think.
    job = SplitPass(clock, subject)
    planner = job.planner(job.read(root))
    while True:
        result, plan = planner.plan(add, leave)
        listed = {choice.number for choice in result.entries if choice.moves}
        numbers = {choice.number for choice in result.entries}
        answer = review(result) if review else listed
        if answer is None or numbers & {*answer} == listed:
            break
        add, leave = numbers & {*answer}, numbers - {*answer}
    if answer is None or not plan.manifest.files:
        return result
    done = run_pass(SplitPass(clock, subject, add, leave, agreed=plan.manifest.changes), root, holder).own
    return replace(result, pass_id=done.manifest.pass_id if done else None)


class SplitPass(Pass):
    """Move the chosen entries to the subject's file, provided that this still makes the `agreed` changes."""

    kind = "split"

    def __init__(
        self,
        clock: Clock,
        subject: str,
        add: Collection[int] = (),
        leave: Collection[int] = (),
        agreed: Sequence[Change] = (),
    ) -> None:
        super().__init__(clock)
        self._subject, self._add, self._leave = subject, add, leave
        self._agreed = agreed

    def planner(self, view: View) -> "_SplitPlanner":
        """Return a planner that can try several choices on this one reading of the library."""
        return _SplitPlanner(view, self._subject, self.new_manifest(view.core))

    def plan(self, view: View) -> PassPlan:
        _, plan = self.planner(view).plan(self._add, self._leave)
        if plan.manifest.changes != self._agreed:
            raise MemlibError("The record has changed since it was listed, so nothing was written. Split it again.")
        return plan


def _already_done(core: Core, subject: str, finished: Sequence[Committed]) -> Split | None:
    """Return the result of this subject's split, if it is among the interrupted passes that were finished."""
    route = core.routing.route(subject)
    for manifest, _ in finished:
        if manifest.kind == SplitPass.kind and manifest.files[0].number == route.number:
            return replace(_result(subject, route.file, manifest), pass_id=manifest.pass_id)
    return None


def _result(subject: str, file: str, manifest: Manifest) -> Split:
    moved = [change.new for change in manifest.changes if change.kind == "move" and change.new]
    return Split(subject, file, bool(manifest.creations), len(moved), sum(len(text.encode()) for text in moved))


class _SplitPlanner:
    """Plan the split of one subject, as often as asked, on one reading of the library."""

    def __init__(self, view: View, subject: str, manifest: Manifest) -> None:
        self._core = core = view.core
        self._subject = subject = core.routing.name(subject)
        self._manifest = manifest
        self._routing, route = core.routing, core.routing.route(subject)
        if route.number >= FIRST_SUBJECT_FILE:
            self._target = core.files[route.number]
        else:
            new = _creation(core, subject)
            self._target = unwritten_file(new, core.files[LONG_TERM_FILE].document.encoding)
            row = Change("route", INDEX_FILE, core.index.route_row(new.number, new.name, BY_LISTING, new.read))
            self._manifest = self._manifest._replace(changes=(row,), creations=(new,))
            index = edit_file(core.files[INDEX_FILE], [row], self._manifest)
            self._routing = Routing(Index(read_text(index.data).split("\n")).rows, core.index.aliases)
            if (route := self._routing.route(subject)).number != new.number:
                raise BadInput(
                    f"A new row would not lead “{subject}” to {new.name}: {route.reason}. Nothing was written. "
                    f"Mend the routing table in {core.files[INDEX_FILE].name}, or give the subject a name with "
                    f"{runnable('alias OLD NEW')}."
                )
        self._entries = SplitEntries(core, subject, self._target.number, view.now)

    def plan(self, add: Collection[int], leave: Collection[int]) -> tuple[Split, PassPlan]:
        """Return the result and the audited plan for this choice of entries."""
        core, target, chosen = self._core, self._target, self._entries.chosen(add, leave)
        moves = (move for each in chosen for move in (each.part.arriving(target.number), each.part.leaving(each.file)))
        manifest = self._manifest._replace(changes=(*moves, *self._manifest.changes))
        # The target is written first: the text arrives before it leaves.
        sources = [core.files[number] for number in sorted({each.file for each in chosen})]
        plan = PassPlan.of(core, manifest, [target, *sources] if manifest.changes else [])
        _audit(chosen, target.number, plan.edits)
        result = replace(
            _result(self._subject, target.name, manifest),
            entries=self._entries.choices(chosen),
            notices=list(fact_changes(core, plan.edits, self._routing)),
        )
        return result, plan


def _creation(core: Core, subject: str) -> Creation:
    """Choose the number, name, routing text and header of the subject's new file."""
    spoken = spoken_name(unicodedata.normalize("NFC", subject))
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" or c in "+#" else " " for c in spoken.lower())
    stem = "-".join(kept.split())
    numbered = [entry.name for entry in core.root.files if re.match(r"\d\d[-_ ].+\.md$", entry.name)]
    for name in numbered:
        is_its_own = int(name[:2]) >= FIRST_SUBJECT_FILE and core.routing.same_subject(file_subject(name), subject)
        if is_its_own and core.routing.route(name).number == LONG_TERM_FILE:
            raise BadInput(
                f"{name} is there already, but not in the routing table. Nothing was written. "
                f"{runnable('doctor --fix')} adds its row, and then this command gathers the subject's entries into "
                "it."
            )
    # A number that the log still speaks of is not used again.
    used = [*(row.number for row in core.rows), *(n for row in core.index.standing_passes for n in row.wrote)]
    number = max(*(n for n in used if n < 1000), *(int(name[:2]) for name in numbered)) + 1
    name = f"{number:02d}-{stem[:MAX_STEM].rstrip('-') or 'subject'}.md"
    # In a Read cell, "and" or a comma would make the one name several, and catch other subjects.
    read = f"when the work touches {subject}"
    if stem and len(Routing([RoutingRow(number, "", None, read)]).subjects) != 1:
        read = f"when the work touches {stem}"
    title = subject.replace("<!--", "\\<!--")
    text = core.files[LONG_TERM_FILE].document.usual_line_end().join([f"# {title}", "", f"## {RECORD_SINCE}", ""])
    return Creation(number, name, read, text)


def _audit(chosen: Sequence[SplitEntry], target: int, edits: Mapping[int, Edit]) -> None:
    """Check from the raw bytes that all that was chosen leaves, and stands in the subject's file."""
    for number in edits.keys() - {target}:
        before, after, arrived = (
            Counter(filter(str.strip, read_text(data).split("\n")))
            for data in (edits[number].base.data, edits[number].data, edits[target].data)
        )
        moved = Counter(line for each in chosen if each.file == number for line in each.part.text.split("\n"))
        lost = (line for line in before - after if line not in arrived and "last absorbed" not in line.lower())
        faults = [f"would be lost: {line}" for line in lost]
        faults += (f"would not move: {line}" for line in moved - (before - after) if line.strip())
        if faults:
            raise AuditFailed("\n  ".join(["The audit refused this split, so nothing was written:", *faults[:20]]))
