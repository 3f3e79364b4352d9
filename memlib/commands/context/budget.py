"""What a context keeps when not everything fits. This only ranks: what is left out is counted, and can be fetched.

People state the essentials first, so neither the newest lines nor the oldest can simply be cut.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from heapq import merge, nlargest
from itertools import chain, groupby, islice, zip_longest
from operator import attrgetter
from typing import TypeVar

from memlib.commands.context.imported import ImportedFiles, Queue, role_of
from memlib.commands.context.page import BRIEF, NAME, ContextPage, Listing, Pick, size
from memlib.commands.context.statements import SubjectStatements
from memlib.commands.context.subjects import SubjectLines
from memlib.english.phrases import is_task
from memlib.format.keys import subject_key
from memlib.format.patterns import pattern
from memlib.format.times import LONG_AGO
from memlib.lazy import cached_property
from memlib.view.projects import Workplace
from memlib.view.routing import THE_USER
from memlib.view.statements import SHOWN_EARLIER, Statement
from memlib.view.view import View

T = TypeVar("T")

FIRST_WORDS = 5
"""So many lines of a subject's first note count as its first words."""
BEFORE_THE_LATEST = 3
"""So many of its facts and first words come before the user's latest word on a subject."""
MOST_FOLLOW_UPS = 3
FOLLOW_UP_REACH = 200
"""So many of the user's latest lines on a subject are searched for those that follow up on its first words."""
JUST_FILED = 3
"""So many of the library's newest lines need no share, since a conversation often goes on from them."""
RECENT = timedelta(days=14)
STALE = timedelta(days=30)
OWN_EARLIER = 10
"""How many earlier values a fact about the user is shown with. A rule is shown with all."""

# What a byte of each kind of line counts as in its subject's share. The lighter a kind, the more of it is shown.
FOLLOW_UP, ESSENTIAL, STATED, LIVE, MINOR = 1, 3, 4, 16, 40

_LONG_WORD = pattern(r"[^\W\d_]{7,}")
"""A word that is long enough to name something, in any language."""
_OVERFLOW = "The user's own subjects, rules and pins do not all fit here. Fetch the rest before you act.\n"


@dataclass(frozen=True)
class Extras:
    """What a context shows besides the subjects' lines."""

    offer: Listing
    recalled: Listing
    episodes: Listing
    files: Listing
    questions: Listing
    projects: Listing

    @property
    def above(self) -> list[Listing]:
        return [self.offer, self.recalled]

    @property
    def below(self) -> list[Listing]:
        return [self.episodes, self.files, self.projects, self.questions]


class Budget:
    """Fills a page, in the order of the claims on its room."""

    def __init__(self, view: View, page: ContextPage, extras: Extras, workplace: Workplace) -> None:
        self._view, self._page, self._extras = view, page, extras
        self._limit = max(120, page.budget // 12)
        """The bytes after which a line is cut short, unless room is left over."""
        self._rules = [each for each in page.subjects if each.holds_rules or each.is_included]
        self._own = [each for each in self._users_own() if each not in self._rules]
        self._people = [each for each in page.subjects if _is_standing(each) and each not in (*self._rules, *self._own)]
        first = dict.fromkeys([*self._own, *self._rules, *self._people])
        others = [each for each in page.subjects if each not in first]
        self._project = [each for each in others if workplace.is_here(each.name) or workplace.is_namesake(each.name)]
        self._imported = ImportedFiles(page.subjects, page.budget, self._limit)
        self._indexed = list(filter(_has_always_loaded_lines, others))
        """The other subjects that have lines which their source always loaded."""
        page.subjects = list(dict.fromkeys([*first, *self._project, *self._indexed, *others]))

    def fill(self, promises: Mapping[str, int]) -> None:
        """Fill the page of a whole library. `promises` are the characters that standing sections always get."""
        page, extras = self._page, self._extras
        if self._take_everything(self._standing()):
            return
        room = page.budget - min(sum(_size_of(pick) for pick in self._always_loaded()), page.budget // 3)
        if not self._take_the_first_claims(promises, room):
            # The reader is then told so, and must still learn what is due and which subjects there are to fetch.
            page.clear()
            page.opening += _OVERFLOW if page.budget > 4 * len(_OVERFLOW) else ""
            self._take_the_first_claims(promises, room if page.budget < BRIEF else min(room, page.budget * 4 // 5))
            page.take(self._always_loaded(), page.share_of_the_rest(0.6))
            page.take(self._due(), page.share_of_the_rest(0.5))
            page.take(self._pointers(), page.share_of_the_rest(0.8))
            page.take(pick for pick in self._standing_cut_short() if pick.holder in self._rules)
        else:
            page.take(self._always_loaded(), page.share_of_the_rest(0.6))
        here = chain.from_iterable(map(self._queues, self._project))
        at_hand = _in_turn(self._due(), self._cut_lines(extras.episodes), _shared(here))
        page.take(at_hand, page.share_of_the_rest(0.5))
        # The pointers come last in rank, but are short, and without them the rest could not be found.
        page.take(self._pointers(), page.share_of_the_rest(0.4))
        self._share_out()

    def fill_with_one_subject(self) -> None:
        """Fill a page that is about one subject, showing every earlier value where there is room."""
        page = self._page
        every_value = [Pick(each, at, None, None) for each in page.subjects for at in range(len(each.statements))]
        if not self._take_everything(every_value):
            page.take(chain(self._pinned(), _whole_lines(self._extras.recalled)))
            page.take(self._due(), page.share_of_the_rest(0.5))
            page.take(_whole_lines(self._extras.questions), page.share_of_the_rest(0.25))
            self._share_out()
            page.take(every_value)

    def _take_everything(self, fuller: Iterable[Pick]) -> bool:
        """Show all there is, if that fits. `fuller` are the lines that are shown with more than the usual."""
        page, listings = self._page, (*self._extras.above, *self._extras.below)
        lines = (Pick(subject, place) for subject in page.subjects for place in range(len(subject.statements)))
        return page.take_all(chain(lines, fuller, *map(_whole_lines, listings)))

    # First: what was pinned, and the user's own subjects and standing rules

    def _take_the_first_claims(self, promises: Mapping[str, int], room: int) -> bool:
        """Show what was promised, pinned or asked for, then standing lines up to `room`. Returns whether all fit."""
        page = self._page
        self._keep_promises(promises)
        if page.take_all(chain(self._pinned(), self._standing(), _whole_lines(self._extras.recalled)), room):
            return True
        fits = page.take(pick._replace(limit=self._limit, earlier=SHOWN_EARLIER) for pick in self._pinned())
        fits &= page.take(self._pinned())
        page.take(_whole_lines(self._extras.recalled))
        return page.take(self._standing_cut_short(), room) and page.take(self._standing(), room) and fits

    def _keep_promises(self, promises: Mapping[str, int]) -> None:
        """Show the first characters of these standing sections, fewer only where the budget cannot hold them."""
        promised = [each for each in self._page.subjects if _section_of(each) in promises and not each.is_included]
        asked = {each: min(promises[_section_of(each) or ""], self._page.budget) for each in promised}
        while not self._page.take_all(chain.from_iterable(self._first_characters(*each) for each in asked.items())):
            if self._page.is_brief:
                asked = {subject: characters * 9 // 10 for subject, characters in asked.items()}
            self._page.is_brief = True

    def _first_characters(self, subject: SubjectLines, characters: int) -> Iterator[Pick]:
        accounts = self._imported.accounts(subject)
        for place, statement in enumerate(subject.statements):
            if characters <= 0:
                return
            if place not in accounts:
                yield Pick(subject, place, size(statement.text[:characters]))
                characters -= len(statement.text)

    def _pinned(self) -> Iterator[Pick]:
        for subject in self._page.subjects:
            yield from (Pick(subject, at, None, None) for at, each in subject.statements.notable.items() if each.pinned)

    def _standing(self) -> Iterator[Pick]:
        """Yield the lines of the user's own subjects and rules, and then of the people that they keep."""
        for subjects in ([*self._rules, *self._own], self._people):
            queues = (chain(self._filed_queues(each), self._imported.essentials(each)) for each in subjects)
            for pick in _shared(chain.from_iterable(queues)):
                earlier = None if pick.holder in self._rules else OWN_EARLIER
                yield pick._replace(limit=None, earlier=earlier)

    def _standing_cut_short(self) -> Iterator[Pick]:
        return (Pick(pick.holder, pick.place, self._limit) for pick in self._standing())

    def _users_own(self) -> Iterator[SubjectLines]:
        """Yield the subjects that mean the user, be that by the name which one of those gives them."""
        subjects, routing = self._page.subjects, self._view.core.routing
        own = [each for each in subjects if routing.owner(each.name) == THE_USER]
        lines = (line for each in own for line in each.statements.notable.values())
        facts = (line.fact for line in lines if line.fact and not line.heading)
        names = [fact.value for fact in facts if subject_key(fact.key) == "name"]
        keys = {subject_key(part) for name in names for part in (name, name.partition(" ")[0])}
        yield from own
        yield from (each for each in subjects if subject_key(each.name) in keys and each not in own)

    # Second: what is due, and the project at hand

    def _due(self) -> Iterator[Pick]:
        """Yield what is overdue or coming up, the nearest to today first."""
        today = self._view.now.date()
        due = [
            (abs(timing.day - today), Pick(subject, place, self._limit))
            for subject in self._page.subjects
            for place, timing in subject.timings.items()
            if timing.kind != "passed"
        ]
        return (pick for _, pick in sorted(due, key=lambda pair: pair[0]))

    def _always_loaded(self) -> Iterator[Pick]:
        """Yield the imported lines that their source put before its assistant at every start, and its rules."""
        indexes = chain.from_iterable(map(self._imported.indexes, self._indexed))
        return _in_turn(_shared(indexes), *map(self._imported.rules, self._indexed))

    # Third: a fair share for every subject

    def _share_out(self) -> None:
        """Give the rest of the room to all subjects alike, then to what is stale, then to the ends of long lines."""
        page, subjects = self._page, self._page.subjects
        shares = _shared(chain.from_iterable(map(self._queues, subjects)))
        listings = map(self._cut_lines, (self._extras.episodes, self._extras.files))
        rest = (_in_turn(*map(ranking, subjects)) for ranking in (self._stale, self._passed))
        page.take(chain(self._just_filed(), shares, self._due(), *listings, *rest))
        page.take(chain(page.cut_short(), *map(_whole_lines, (*self._extras.above, *self._extras.below))))

    def _just_filed(self) -> Iterator[Pick]:
        lines = (
            (statement.time, Pick(subject, place, self._limit))
            for subject in nlargest(JUST_FILED, self._page.subjects, key=lambda each: each.latest)
            for place, statement in _newest_first((at, subject.statements[at]) for at in _last_places(subject))
            if statement.time > LONG_AGO and not (statement.imported or _has_passed(subject, place))
        )
        yield from (pick for _, pick in nlargest(JUST_FILED, lines, key=lambda pair: pair[0]))

    def _queues(self, subject: SubjectLines) -> Iterator[Queue]:
        return chain(self._filed_queues(subject), self._imported.queues(subject))

    def _filed_queues(self, subject: SubjectLines) -> Iterator[Queue]:
        """Yield a subject's record and its live state, each line with what the lines up to it count as together."""
        for ranked in (self._ranked_record(subject), self._live_state(subject)):
            yield self._counted(subject, ranked)

    def _ranked_record(self, subject: SubjectLines) -> Iterator[tuple[int, int]]:
        """Yield the places of a subject's record lines with their weights, the most important first."""
        leading = self._leading[subject] if subject in self._leading else _leading(subject)
        yield from leading.items()
        statements, filed = subject.statements, _filed(subject)
        stated = [place for place in statements.stated(reversed(filed)) if place not in leading]
        yield from ((place, STATED) for place in _from_both_ends(stated))
        for _, note in groupby(reversed(filed), lambda place: _note_of(statements[place])):
            rest = [place for place in note if not (place in leading or statements[place].is_stated)]
            yield from ((place, MINOR) for place in reversed(rest))

    @cached_property
    def _leading(self) -> dict[SubjectLines, dict[int, int]]:
        """The leading lines of the subjects that may have years of others, which are read only to find those."""
        large = [each for each in self._page.subjects if each.statements.has_ordinary and not each.is_included]
        version = attrgetter("statements.record_version")
        found = self._view.concordance.cached("leading", lambda subject, _: _leading(subject), large, version)
        return dict(zip(large, found, strict=True))

    def _counted(self, subject: SubjectLines, ranked: Iterable[tuple[int, int]]) -> Queue:
        total = 0
        for place, weight in ranked:
            statement = subject.statements[place]
            # A fact is no less essential for having earlier values, but an item's can be most of its line.
            remarks = "" if statement.kind == "record" else statement.remarks()
            total += weight * min(size(statement.text + remarks), self._limit)
            yield total, Pick(subject, place, self._limit)

    def _live_state(self, subject: SubjectLines) -> Iterator[tuple[int, int]]:
        """Yield the places of a subject's live items with their weights, newest first."""
        for place, item in _newest_state(subject):
            if not self._is_stale(item) and not _has_passed(subject, place):
                is_live = self._view.now - item.time <= RECENT or is_task(item.text)
                yield place, STATED if item.is_stated else LIVE if is_live else MINOR

    def _stale(self, subject: SubjectLines) -> Iterator[Pick]:
        for place, item in _newest_state(subject):
            if self._is_stale(item) and not _has_passed(subject, place):
                yield Pick(subject, place, self._limit)

    def _passed(self, subject: SubjectLines) -> Iterator[Pick]:
        return (Pick(subject, at, self._limit) for at, _ in _newest_state(subject) if _has_passed(subject, at))

    def _is_stale(self, item: Statement) -> bool:
        """Whether nobody has confirmed an item for long. The user's own words never go stale."""
        return not item.is_stated and self._view.now - item.time > STALE

    # Fourth: the pointers to the rest

    def _pointers(self) -> Iterator[Pick]:
        """Yield the names of the subjects, in turn with the subject files, the questions and an offer to tidy."""
        names = (Pick(subject, NAME) for subject in self._page.subjects)
        extras = self._extras
        listings = (extras.questions, extras.offer, extras.projects)
        return _in_turn(names, *map(_whole_lines, listings), self._cut_lines(extras.files))

    def _cut_lines(self, listing: Listing) -> Iterator[Pick]:
        return (Pick(listing, place, self._limit) for place in range(len(listing.lines)))


def _filed(subject: SubjectLines) -> Sequence[int]:
    """Return the places of a subject's record lines, but for those that rank as imported."""
    imported = {place for place, each in subject.statements.notable.items() if role_of(each)}
    return (
        [place for place in subject.statements.record if place not in imported]
        if imported
        else subject.statements.record
    )


def _leading(subject: SubjectLines) -> dict[int, int]:
    """Return the weights of a subject's essential lines and of their follow-ups by place, the most important first."""
    record, filed = subject.statements, _filed(subject)
    stated = record.stated(filed)
    weights: dict[int, int] = {}
    for rank, place in enumerate(_essentials(record, filed, stated)):
        weights.setdefault(place, ESSENTIAL)
        for later in _follow_ups(record, stated, place) if rank < FIRST_WORDS else ():
            weights.setdefault(later, FOLLOW_UP)
    return weights


def _essentials(record: SubjectStatements, filed: Sequence[int], stated: list[int]) -> list[int]:
    """Return the places of a subject's facts and first words, in turn, and of the user's latest word on it."""
    said = stated or filed
    first_words = [place for place in said[:FIRST_WORDS] if _note_of(record[place]) == _note_of(record[said[0]])]
    facts = _from_both_ends([place for place, each in record.notable.items() if each.fact])
    facts.sort(key=lambda place: not record[place].is_stated)
    essentials = list(dict.fromkeys(_in_turn(facts, first_words)))
    essentials[BEFORE_THE_LATEST:BEFORE_THE_LATEST] = stated[-1:]
    return essentials


def _follow_ups(record: SubjectStatements, stated: Sequence[int], place: int) -> list[int]:
    """Return the places of the user's latest words on what a line names, such as the medicines in it.

    A fact needs none, since its remarks quote the lines that may outdate it.
    """
    if record[place].fact:
        return []
    first, latest_first = record[place], stated[: -FOLLOW_UP_REACH - 1 : -1]
    words = _LONG_WORD.findall(first.text.partition("\n")[0].casefold())
    latest = (
        next((at for at in record.naming(word, latest_first) if record[at].time > first.time), None) for word in words
    )
    return list(dict.fromkeys(at for at in latest if at is not None))[:MOST_FOLLOW_UPS]


def _from_both_ends(places: list[int]) -> list[int]:
    """Order places from both ends to the middle: what matters was either said early, or is the latest."""
    return list(dict.fromkeys(_in_turn(places, reversed(places))))


def _newest_state(subject: SubjectLines) -> list[tuple[int, Statement]]:
    return _newest_first((at, each) for at, each in subject.statements.notable.items() if each.kind != "record")


def _last_places(subject: SubjectLines) -> list[int]:
    """Return the places of a subject's state, and of the last notes in its record that were not imported."""
    statements = subject.statements
    filed = (at for at in reversed(statements.record) if not statements[at].imported)
    notes = islice(groupby(filed, lambda at: _note_of(statements[at])), JUST_FILED)
    return [*sorted(at for _, note in notes for at in note), *range(len(statements.record), len(statements))]


def _newest_first(placed: Iterable[tuple[int, Statement]]) -> list[tuple[int, Statement]]:
    """Order statements by their notes, the newest first. Those of one note keep their order."""
    notes = [list(run) for _, run in groupby(placed, lambda pair: _note_of(pair[1]))]
    notes.sort(key=lambda run: run[0][1].time)
    return list(chain.from_iterable(reversed(notes)))


def _note_of(statement: Statement) -> tuple[datetime, str]:
    return statement.time, statement.digest


def _has_passed(subject: SubjectLines, place: int) -> bool:
    return place in subject.timings and subject.timings[place].kind == "passed"


def _size_of(pick: Pick) -> int:
    return size(pick.holder.statements[pick.place].text) if isinstance(pick.holder, SubjectLines) else 0


def _has_always_loaded_lines(subject: SubjectLines) -> bool:
    return any(role_of(line) in ("index", "rule") for line in subject.statements.notable.values())


def _section_of(subject: SubjectLines) -> str | None:
    return subject.statements.section


def _is_standing(subject: SubjectLines) -> bool:
    return bool(_section_of(subject))


def _whole_lines(listing: Listing) -> Iterator[Pick]:
    return (Pick(listing, place) for place in range(len(listing.lines)))


def _shared(queues: Iterable[Queue]) -> Iterator[Pick]:
    """Yield from whichever queue has had the least so far."""
    yield from (pick for _, pick in merge(*queues, key=lambda pair: pair[0]))


def _in_turn(*sources: Iterable[T]) -> Iterator[T]:
    """Yield the first of each source, then the second of each, and so on."""
    return (each for row in zip_longest(*sources) for each in row if each is not None)
