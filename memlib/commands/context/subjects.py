"""What is current, sorted by subject: the material of a context."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property

from memlib.backends.errors import StoreError
from memlib.english.dates import Timing
from memlib.format.addendum import GENERAL
from memlib.format.items import join_headings
from memlib.format.markdown import bare_name
from memlib.format.names import LONG_TERM_FILE
from memlib.format.projects import address_in
from memlib.format.record import ARCHITECTURE, section_name
from memlib.format.references import wording
from memlib.format.state import CARRIED_UP
from memlib.format.times import LONG_AGO
from memlib.view.archive import Archive
from memlib.view.projects import Workplace
from memlib.view.statements import Statement, StatementKind
from memlib.view.view import View

_RULES = ("preferences", "preference", "rules", "instructions", "doctrine", "positions")
_ORDER: dict[StatementKind, int] = {"record": 0, "item": 1, "report": 1, "carried": 2}


@dataclass(eq=False)
class SubjectLines:
    """All that is current under the names of one subject."""

    name: str
    now: datetime
    statements: list[Statement] = field(default_factory=list)
    """Its record, then its state, then what has lapsed from that. Each of the three is oldest first."""
    is_included: bool = False
    """Whether these are the pinned lines or standing rules of another library."""

    @property
    def holds_rules(self) -> bool:
        """Whether it is named as one that says how to work with the user, in any project."""
        return re.split(r"[\W_]+", self.name.casefold())[-1] in _RULES and not address_in(self.name)

    @cached_property
    def latest(self) -> datetime:
        """When something was last said about it."""
        return max(each.time for each in self.statements)

    @cached_property
    def timings(self) -> dict[int, Timing]:
        """What their dates say today, by the places of the statements that have any."""
        found = enumerate(each.timing(self.now) for each in self.statements)
        return {place: timing for place, timing in found if timing}


def by_subject(view: View, statements: Iterable[Statement]) -> list[SubjectLines]:
    """Sort statements into their subjects, and return those with the most recently mentioned first."""
    routing = view.core.routing
    families: dict[int | str, list[SubjectLines]] = defaultdict(list)

    @cache
    def subject_named(name: str) -> SubjectLines:
        family = families[routing.family(name)]
        if known := next((each for each in family if routing.same_subject(each.name, name)), None):
            return known
        family.append(SubjectLines(routing.name(name), view.now))
        return family[-1]

    for statement in sorted(map(_placed, statements), key=_order):
        unnamed = CARRIED_UP if statement.kind == "carried" else GENERAL
        subject_named(statement.subject or unnamed).statements.append(statement)
    subjects = (subject for family in families.values() for subject in family)
    return sorted(subjects, key=lambda subject: subject.latest, reverse=True)


def _order(statement: Statement) -> tuple[int, datetime]:
    """Sort by kind and then by time. What a source always loaded opens its subject, in the order that it had."""
    is_index = statement.imported and statement.imported.role == "index" and not statement.fact
    return _ORDER[statement.kind], LONG_AGO if is_index else statement.time


def _placed(statement: Statement) -> Statement:
    """Keep a line under its standing section, where a sub-heading names a part of that and not a person."""
    section, subject = statement.standing, statement.subject
    if not (section and subject) or section in ("People", section_name(subject)):
        return statement
    return statement._replace(subject=section, heading=join_headings([subject, statement.heading]))


def remembered(view: View) -> list[Statement]:
    """Return all that is current, but for what the library says of its own workings, and imported markup."""
    record = view.core.records.get(LONG_TERM_FILE)
    workings = {item.text for item in record.items if item.section == ARCHITECTURE} if record else set()
    names = {name for name in {each.subject for each in view.statements} if section_name(name or "") == ARCHITECTURE}
    return [
        each
        for each in view.statements
        if not (each.subject in names or each.text in workings or _is_markup(each)) or each.is_stated or each.pinned
    ]


def _is_markup(statement: Statement) -> bool:
    return statement.imported is not None and statement.imported.role == "markup"


def included(view: View, library: str, directory: str | None) -> list[SubjectLines]:
    """Return what a library gives to the context of one that includes it: its pinned lines and standing rules."""
    workplace = Workplace(directory, view.core.routing)
    found = []
    for subject in by_subject(view, remembered(view)):
        lines = [each for each in subject.statements if subject.holds_rules or each.pinned]
        if lines and (workplace.is_here(subject.name) or not workplace.is_project(subject.name)):
            found.append(SubjectLines(f"{subject.name} (in the library {library})", view.now, lines, is_included=True))
    return found


def about(view: View, subject: str) -> list[Statement]:
    """Return what is current under any name of a subject, or under a section or heading that has its name."""
    routing = view.core.routing

    @cache
    def is_meant(name: str, section: str | None, heading: str) -> bool:
        titles = map(bare_name, heading.split(" › ")) if heading else ()
        is_own = any(routing.is_called(each, subject) for each in (name, section) if each)
        return is_own or any(routing.same_subject(title, subject) for title in titles)

    statements = _with_subjects(view, remembered(view))
    return [each for each in statements if is_meant(each.subject or GENERAL, each.standing, each.heading)]


def _with_subjects(view: View, statements: Sequence[Statement]) -> Sequence[Statement]:
    """Give their subjects to the lines that library format 1 carried up, which only the manifests can tell."""

    def lacks_subject(statement: Statement) -> bool:
        return statement.kind == "carried" and not statement.subject

    if not any(map(lacks_subject, statements)):
        return statements
    subjects: dict[str, str] = {}
    # A cloud's archive is out of reach offline, and the lines are then under the general subject.
    with suppress(StoreError):
        subjects = Archive(view.root.store, view.core.archive).subjects_left()
    return [
        each._replace(subject=subjects.get(wording(each.text)) or GENERAL) if lacks_subject(each) else each
        for each in statements
    ]
