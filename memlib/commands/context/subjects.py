"""What is current, sorted by subject: the material of a context."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from itertools import chain

from memlib.backends.errors import StoreError
from memlib.commands.context.statements import SubjectStatements, order, placed, shown_subject
from memlib.english.dates import Timing
from memlib.english.wishes import names_rules
from memlib.format.addendum import GENERAL
from memlib.format.items import HEADING_SEPARATOR
from memlib.format.markdown import bare_name
from memlib.format.projects import address_in
from memlib.format.record import ARCHITECTURE, section_name
from memlib.format.references import wording
from memlib.format.state import CARRIED_UP
from memlib.lazy import cached_property
from memlib.view.archive import Archive
from memlib.view.catalogue import Shelf
from memlib.view.concordance import Handle
from memlib.view.projects import Workplace
from memlib.view.statements import Statement
from memlib.view.view import View


@dataclass(eq=False)
class SubjectLines:
    """All that is current under the names of one subject."""

    name: str
    now: datetime
    statements: SubjectStatements
    is_included: bool = False
    """Whether these are the pinned lines or standing rules of another library."""

    @property
    def holds_rules(self) -> bool:
        """Whether it is named as one that says how to work with the user, in any project."""
        return names_rules(self.name) and not address_in(self.name)

    @cached_property
    def latest(self) -> datetime:
        """When something was last said about it."""
        statements = self.statements
        return max(map(statements.time, (*statements.notable, *statements.record[-1:])))

    @cached_property
    def timings(self) -> dict[int, Timing]:
        """What their dates say today, by the places of the statements that have any."""
        found = ((place, each.timing(self.now)) for place, each in self.statements.notable.items())
        return {place: timing for place, timing in found if timing}


def by_subject(view: View, statements: Iterable[Statement], shelves: Iterable[Shelf] = ()) -> list[SubjectLines]:
    """Sort statements, and the ordinary lines on these shelves, into subjects, the most recently mentioned first."""
    routing, source = view.core.routing, view.concordance
    families: dict[int | str, list[str]] = defaultdict(list)

    @cache
    def name_of(name: str) -> str:
        family = families[routing.family(name)]
        if known := next((each for each in family if routing.same_subject(each, name)), None):
            return known
        family.append(routing.name(name))
        return family[-1]

    given = sorted(map(placed, statements), key=partial(order, source=source))
    firsts: list[tuple[Handle, str]] = [(each, _subject_of(each)) for each in given]
    stored = [(source.shelves[shelf], shown_subject(*shelf) or GENERAL) for shelf in shelves]
    firsts += ((places[0], name) for places, name in stored)
    # A subject goes by the name of its first line.
    members: dict[str, tuple[list[Statement], list[list[int]]]] = {
        name_of(name): ([], []) for _, name in sorted(firsts, key=lambda first: order(first[0], source))
    }
    for statement in given:
        members[name_of(_subject_of(statement))][0].append(statement)
    for places, name in stored:
        members[name_of(name)][1].append(places)
    names = chain.from_iterable(families.values())
    subjects = (SubjectLines(name, view.now, SubjectStatements(source, *members[name])) for name in names)
    return sorted(subjects, key=lambda subject: subject.latest, reverse=True)


def _subject_of(statement: Statement) -> str:
    return statement.subject or (CARRIED_UP if statement.kind == "carried" else GENERAL)


def all_subjects(view: View) -> list[SubjectLines]:
    """Return all that is `remembered` and every ordinary line, by subject."""
    return by_subject(view, remembered(view, view.notable), view.concordance.shelves)


def remembered(view: View, statements: Iterable[Statement]) -> list[Statement]:
    """Return the statements but for what the library says of its own workings, and imported markup."""
    workings = view.core.catalogue.columns.workings

    def is_apart(each: Statement) -> bool:
        return each.place in workings or section_name(each.subject or "") == ARCHITECTURE or _is_markup(each)

    return [each for each in statements if not is_apart(each) or each.is_stated or each.pinned]


def _is_markup(statement: Statement) -> bool:
    return statement.imported is not None and statement.imported.role == "markup"


def included(view: View, library: str, directory: str | None) -> list[SubjectLines]:
    """Return what a library gives to the context of one that includes it: its pinned lines and standing rules."""
    workplace = Workplace(directory, view.core.routing)
    found = []
    for subject in all_subjects(view):
        pinned = [each for each in subject.statements.notable.values() if each.pinned]
        lines = subject.statements if subject.holds_rules else SubjectStatements(view.concordance, pinned)
        if lines and (workplace.is_here(subject.name) or not workplace.is_project(subject.name)):
            found.append(SubjectLines(f"{subject.name} (in the library {library})", view.now, lines, is_included=True))
    return found


def about(view: View, subject: str) -> list[Statement]:
    """Return what is current under any name of a subject, or under a section or heading that has its name."""
    routing = view.core.routing

    @cache
    def is_meant(name: str, section: str | None, heading: str) -> bool:
        titles = map(bare_name, heading.split(HEADING_SEPARATOR)) if heading else ()
        is_own = any(routing.is_called(each, subject) for each in (name, section) if each)
        return is_own or any(routing.same_subject(title, subject) for title in titles)

    statements = _with_subjects(view, remembered(view, view.statements))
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
