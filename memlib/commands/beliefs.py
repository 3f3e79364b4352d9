"""What a library believes, for a person to read: its subjects, the lines of each, and what the waiting notes change."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

from memlib.backends.errors import StoreError
from memlib.commands.context.subjects import SubjectLines, about, all_subjects
from memlib.commands.facts import Sources
from memlib.english.dates import Timing
from memlib.format.addendum import GENERAL
from memlib.format.items import Origin, origin_of
from memlib.format.keys import name_key, subject_key
from memlib.format.manifest import Departure
from memlib.format.names import LONG_TERM_FILE
from memlib.format.references import wording
from memlib.format.said import said_under
from memlib.format.state import CARRIED_UP, UNMATCHED_DROP
from memlib.format.times import LONG_AGO, known_time, read_time
from memlib.lazy import cached_property
from memlib.view.archive import Archive
from memlib.view.lines import Line
from memlib.view.slots import is_one_of_many, label_of
from memlib.view.statements import Statement, StatementKind, is_shown, line_statement
from memlib.view.view import View

SAMPLE = 2
"""How many of a subject's lines its summary has."""
RECENT_PASSES = 30
"""How many passes are read for a subject's finished items, which only their manifests keep."""
_ENDINGS = ("dropped", "ticked", "it is ticked", "replaced")
"""How the reason for an item's departure starts where somebody has ended it."""


class Belief(NamedTuple):
    """One line or state item, with how it stands and where it came from."""

    ref: str
    kind: StatementKind
    text: str
    """As it is stored."""
    subject: str
    merged_into: str | None
    """The name that its subject goes by now, if that is another."""
    heading: str
    origin: Origin | None
    time: datetime | None
    key: str | None
    """Its key, if it is a fact."""
    is_only_value: bool
    """Whether it is a fact whose key has no other value that may hold."""
    pinned: bool
    timing: Timing | None
    is_earlier: bool
    """Whether a later value has followed it, and nobody has said what that means for it."""
    earlier: Sequence["Belief"]
    disputed_by: Sequence["Belief"]
    """For a correction, the other values that the user has stated since."""
    outdated_by: Sequence[str]
    """The later lines that may outdate it."""
    is_unchecked: bool
    """Whether only a model has read it, and nobody has confirmed it."""
    quote: str | None
    """The words that a model drew it from."""
    source: str | None
    """Its note, by the name that `read` takes."""
    title: str
    """The title of that note."""
    imported_from: str | None


class SubjectSummary(NamedTuple):
    """A subject in brief."""

    name: str
    lines: int
    latest: datetime | None
    sample: Sequence[Belief]
    """Its pinned lines, and then its newest."""


class Subjects(NamedTuple):
    """What a library knows of, and which of its lines have a day."""

    subjects: Sequence[SubjectSummary]
    """The most recently mentioned first."""
    overdue: Sequence[Belief]
    coming: Sequence[Belief]
    """The nearest first."""


class SubjectBeliefs(NamedTuple):
    """All that is believed about one subject, each part newest first."""

    name: str
    state: Sequence[Belief]
    record: Sequence[Belief]
    ended: Sequence[Belief]
    """The lines of the record that no longer hold, and the items that have lately been finished or replaced."""


class Replacement(NamedTuple):
    old: Belief
    new: Belief


class Changes(NamedTuple):
    """What the next pass will write down. Every read has it already."""

    added: Sequence[Belief]
    replaced: Sequence[Replacement]
    closed: Sequence[Belief]


class Beliefs:
    """Reads a view's lines as beliefs."""

    def __init__(self, view: View) -> None:
        self._view, self._sources = view, Sources(view.core, view.notes)

    def subjects(self) -> Subjects:
        """Sum up every subject, and list what is overdue and what is coming."""
        subjects = all_subjects(self._view)
        dated = [(timing, each.statements[at]) for each in subjects for at, timing in each.timings.items()]
        dated.sort(key=_day)
        overdue, coming = (
            self._all(statement for timing, statement in dated if timing.kind == kind) for kind in ("overdue", "coming")
        )
        return Subjects([*map(self._summary, subjects)], overdue, coming)

    def about(self, subject: str) -> SubjectBeliefs:
        """Return what is and was believed under any name of a subject. An unknown subject has no lines."""
        view, routing = self._view, self._view.core.routing
        unowned = (each for each in view.notable if each.kind == "carried" and not each.subject)
        current = _newest_first(unowned if subject == CARRIED_UP else about(view, subject))
        refs = {value.ref for each in current for value in each.with_values()}
        own = {name for name in {line.about for line in view.lines} if routing.is_called(name or GENERAL, subject)}
        past = (line for line in view.lines if line.about in own and view.facts.has_ended(line) and is_shown(line))
        ended = {line.ref: line_statement(line) for line in past if line.ref not in refs}
        listed = {wording(value.text) for each in (*current, *ended.values()) for value in each.with_values()}
        finished = {wording(each.text): each for each in self._finished(subject) if wording(each.text) not in listed}
        return SubjectBeliefs(
            routing.name(subject),
            state=self._all(each for each in current if each.kind != "record"),
            record=self._all(each for each in current if each.kind == "record"),
            ended=self._all(_newest_first([*ended.values(), *finished.values()])),
        )

    def with_references(self, refs: Collection[str]) -> dict[str, Belief]:
        """Return the current lines among these, by reference."""
        wanted = set(refs)
        notable = (value for each in self._view.notable for value in each.with_values() if value.ref in wanted)
        found = {each.ref: each for each in (*self._view.concordance.with_references(wanted), *notable)}
        return {ref: self._belief(each) for ref, each in found.items()}

    def changes(self) -> Changes:
        """Compare what holds with the waiting notes and without them."""
        view = self._view
        before, after = _by_reference(view.with_notes([])), _by_reference(view)
        added = {ref: each for ref, each in after.items() if ref not in before}
        gone = [each for ref, each in before.items() if ref not in after]
        gone += self._departed(gone)

        named = {old.ref: added.get(new.ref) for old, new in view.claims.upheld}
        labelled = {_label(each): each for each in added.values() if _label(each)}
        fates = [(old, named.get(old.ref) or labelled.get(_label(old))) for old in gone]
        successors = {new.ref for _, new in fates if new}
        return Changes(
            added=self._all(each for ref, each in added.items() if ref not in successors),
            replaced=[Replacement(self._belief(old), self._belief(new)) for old, new in fates if new],
            closed=self._all(old for old, new in fates if not new),
        )

    def _finished(self, subject: str) -> list[Statement]:
        """Return a subject's items that recent passes and the waiting notes end, each with the time of that."""
        view, passes = self._view, self._view.core.index.passes[-RECENT_PASSES:]
        undone = {row.undoes for row in passes}
        past: list[tuple[Departure, datetime]] = []
        # A cloud's archive is out of reach offline.
        with suppress(StoreError):
            archive = Archive(view.root.store, view.core.archive)
            for manifest in archive.manifests(
                row.pass_id for row in passes if row.pass_id and row.pass_id not in undone
            ):
                past += ((each, read_time(manifest.time) or LONG_AGO) for each in manifest.departures)
        past += ((each.departure, each.note.time if each.note else view.now) for each in view.state.departures)
        return [
            Statement("item", text, name, "", time, "")
            for (name, text, reason), time in past
            if reason.startswith(_ENDINGS) and view.core.routing.is_called(name or GENERAL, subject)
            if text and not text.startswith(UNMATCHED_DROP)
        ]

    def _departed(self, known: Sequence[Statement]) -> list[Statement]:
        """Return the other items that leave state: those whose day is over, and those that came and went."""
        seen = {wording(each.text) for each in known}
        departures = (each for each in self._view.state.departures if wording(each.departure.text) not in seen)
        return [
            Statement("item", each.departure.text, each.departure.subject, "", each.time, "") for each in departures
        ]

    def _summary(self, subject: SubjectLines) -> SubjectSummary:
        statements = subject.statements
        candidates = sorted({*statements.notable, *statements.record[-SAMPLE:]})
        sample = _newest_first(statements[at] for at in candidates)[:SAMPLE]
        return SubjectSummary(subject.name, len(statements), known_time(subject.latest), self._all(sample))

    def _all(self, statements: Iterable[Statement]) -> list[Belief]:
        return [*map(self._belief, statements)]

    def _belief(self, statement: Statement) -> Belief:
        fact, said = statement.fact, said_under(statement.text)
        line = Line("", LONG_TERM_FILE, statement.time, statement.subject, None, statement.source, statement.digest)
        subject = statement.subject or GENERAL
        name = self._view.core.routing.name(subject)
        return Belief(
            ref=statement.ref,
            kind=statement.kind,
            text=statement.text,
            subject=subject,
            merged_into=name if subject_key(name) != subject_key(subject) else None,
            heading=statement.heading,
            origin=origin_of(statement.text),
            time=known_time(statement.time),
            key=fact.key if fact else None,
            is_only_value=bool(fact) and self._values[self._key(statement)] == 1,
            pinned=statement.pinned,
            timing=statement.timing(self._view.now),
            is_earlier=statement.is_earlier,
            earlier=self._all(statement.earlier),
            disputed_by=self._all(statement.disputed_by),
            outdated_by=[each.text for each in statement.later],
            is_unchecked=statement.unchecked is not None,
            quote=said.quote if said else None,
            source=self._sources.name_of(line),
            title=statement.title,
            imported_from=statement.imported.path if statement.imported else None,
        )

    @cached_property
    def _values(self) -> Counter[tuple[object, str]]:
        """How many values each key of each subject has."""
        return Counter(self._key(value) for each in self._view.notable for value in each.with_values() if value.fact)

    def _key(self, statement: Statement) -> tuple[object, str]:
        owner = self._view.core.routing.owner(statement.subject or GENERAL)
        return owner, name_key(statement.fact.key if statement.fact else "")


def _by_reference(view: View) -> dict[str, Statement]:
    return {value.ref: value for each in view.statements for value in each.with_values()}


def _label(statement: Statement) -> tuple[str, ...]:
    """Return what a line shares with one that takes its place. It is empty for a line that names no single thing."""
    label = label_of(statement.text)
    if not label or is_one_of_many(statement.text):
        return ()
    return statement.kind, name_key(statement.subject or ""), statement.heading, label


def _newest_first(statements: Iterable[Statement]) -> list[Statement]:
    """Sort by time, pinned lines first. The lines of one note keep their order."""
    return sorted(statements, key=lambda each: (each.pinned, each.time), reverse=True)


def _day(dated: tuple[Timing, Statement]) -> date:
    return dated[0].day
