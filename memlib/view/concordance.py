"""The concordance: all that is current, ready to be asked by word, subject or time without reading all of it.

What the record alone says is `Settled`, and is cached. A `Concordance` lays over that the few statements that are
worked out anew by each view: state, and the lines that the waiting notes add or touch.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence, Set
from datetime import date, datetime
from itertools import islice, takewhile
from operator import attrgetter
from typing import Literal, NamedTuple, TypeVar

from memlib.english.keywords import keywords
from memlib.format.addendum import GENERAL
from memlib.format.names import digest
from memlib.format.state import said_in
from memlib.lazy import cached_property
from memlib.view.answers import Answers
from memlib.view.cache import Cache
from memlib.view.catalogue import Catalogue, Shelf, Sort, instant, time_of
from memlib.view.facts import Facts
from memlib.view.lines import UNPLACED, Line
from memlib.view.routing import Routing
from memlib.view.statements import Statement, line_statement, record_statements

T = TypeVar("T")
R = TypeVar("R")

COMMON = 25
"""A word or subject that more lines than this have in common says too little about two of them to be followed up."""

MOST_FRESH = 1
"""With more fresh statements than this for each stored line, checking a cached result costs as much as making it."""

Handle = Statement | int
"""A statement, or the place of a settled one, which is read only when it is asked for."""

_Query = tuple[Literal["rare", "latest", "items"], str]
"""Something that was asked of a concordance, with the word or subject that it was asked about."""


class Settled(NamedTuple):
    """What is current in the record, before any waiting note."""

    version: str
    ordinary: bytes
    """By place, whether the line is shown just as it stands."""
    notable: dict[int, Statement]
    """By place, the other statements."""


def stored_answers(catalogue: Catalogue) -> Answers:
    """Return what the record's answers say."""
    return catalogue.cache.get(
        "answers", catalogue.version, lambda: Answers(catalogue.lines(catalogue.of_sort(Sort.ANSWER)))
    )


def settled(catalogue: Catalogue, routing: Routing, today: date) -> Settled:
    """Return what is current in the record. Only a fact's first day makes the date matter."""
    started = max((day for day in catalogue.columns.starts if day <= today), default=None)
    version = f"{catalogue.version} {routing.version} {started}"

    def work() -> Settled:
        sorts, answers = catalogue.columns.sorts, stored_answers(catalogue)
        special = catalogue.lines({*catalogue.of_sort(Sort.SPECIAL), *catalogue.copies()})
        lines = catalogue.around(special, answers.by_reference)
        ordinary, notable = bytearray(map(Sort.ORDINARY.__eq__, sorts)), {}
        for line in lines:
            ordinary[line.place] = False
        for each in record_statements(lines, Facts(lines, routing, today=today, answers=answers)):
            if sorts[each.place] == Sort.ORDINARY and each == line_statement(catalogue.line(each.place)):
                ordinary[each.place] = True
            else:
                notable[each.place] = each
        return Settled(version, bytes(ordinary), notable)

    return catalogue.cache.get("settled", version, work)


class Concordance:
    """Finds current statements by word, subject, reference or time.

    It has the `fresh` statements, which a view has just worked out, and the cached ones of the `record`. Of those it
    leaves out the `revised` lines, which the view has judged anew. None has its `later` lines filled in yet.
    With only `fresh` ones it serves for any list of statements.
    """

    def __init__(
        self,
        fresh: Sequence[Statement],
        routing: Routing,
        record: tuple[Catalogue, Settled] | None = None,
        revised: Sequence[Line] = (),
    ) -> None:
        self._fresh, self.routing, self._revised = fresh, routing, revised
        self.catalogue, self._settled = record or (Catalogue({}, Cache()), Settled("", b"", {}))
        self._ordinary, self._kept = bytearray(self._settled.ordinary), dict(self._settled.notable)
        for line in revised:
            self._ordinary[line.place] = False
            self._kept.pop(line.place, None)
        self.notable = sorted([*self._kept.values(), *fresh], key=attrgetter("place"))
        """Every statement that is more than an ordinary line of the record, and some that are not."""
        self._shown = bytearray(self._ordinary)
        for place in self._kept:
            self._shown[place] = True
        self._queries: set[_Query] = set()
        self._versions: dict[_Query, int] = {}
        self._marks: dict[int, tuple[int, Statement]] = {}
        """By a statement's `id`, its mark, and the statement itself so that no other gets that `id`."""

    # The ordinary lines

    def at(self, handle: Handle) -> Statement:
        """Return the statement that a handle stands for."""
        if not isinstance(handle, int):
            return handle
        if handle not in self._kept:
            self._kept[handle] = line_statement(self.catalogue.line(handle))
        return self._kept[handle]

    def order(self, handle: Handle) -> tuple[int, int]:
        """Return the key that sorts handles oldest first."""
        if isinstance(handle, int):
            return self.catalogue.columns.times[handle], handle
        return instant(handle.time), handle.place

    def is_small_talk(self, handle: Handle) -> bool:
        """Whether a handle is an ordinary line that is not the user's word, as far as that shows without reading it."""
        return isinstance(handle, int) and bool(self._ordinary[handle]) and not self.catalogue.columns.stated[handle]

    def ordinary(self, places: Iterable[int] | None = None) -> list[Statement]:
        """Return the statements that are not `notable`, or those of them in these places."""
        chosen = range(len(self._ordinary)) if places is None else sorted(places)
        return list(map(self.at, filter(self._ordinary.__getitem__, chosen)))

    @cached_property
    def shelves(self) -> dict[Shelf, list[int]]:
        """The places of the statements that are not `notable`, oldest first. No shelf is empty."""
        is_ordinary, shelves = self._ordinary.__getitem__, self.catalogue.columns.shelves
        return {shelf: kept for shelf, places in shelves.items() if (kept := list(filter(is_ordinary, places)))}

    def oldest(self) -> list[tuple[str | None, datetime]]:
        """Return each shelf's subject, with the time of its first line."""
        times = self.catalogue.columns.times
        return [(subject, time_of(times[places[0]])) for (subject, _), places in self.shelves.items()]

    def with_references(self, refs: Set[str]) -> list[Statement]:
        """Return what has one of these references, be it an earlier value or one side of a conflict."""
        found = [*self.ordinary(self.catalogue.find("ref", refs)), *self.notable]
        return [each for statement in found for each in statement.with_values() if each.ref in refs]

    def newest(self, most: int, is_wanted: Callable[[Statement], bool]) -> list[Statement]:
        """Return so many of the newest statements. `is_wanted` is asked of the fresh ones."""
        places = islice(filter(self._shown.__getitem__, reversed(self.catalogue.columns.by_time)), most)
        return sorted([*map(self.at, places), *filter(is_wanted, self._fresh)], key=self.order)[-most:]

    # The queries, which `cached` keeps track of

    def rare(self, word: str) -> list[Handle]:
        """Return the statements that have a keyword, or none if it is too common."""
        self._queries.add(("rare", word))
        places = self._rare_places(word)
        return [] if places is None else [*sorted(places), *self._fresh_having.get(word, ())]

    def latest(self, word: str, since: datetime, owner: int | str | None = None) -> list[Handle]:
        """Return the last `COMMON` statements with a keyword, as far as they are not older. `owner` is whose."""
        self._queries.add(("latest", word))
        times, start = self.catalogue.columns.times, instant(since)
        places: Iterable[int] = filter(self._shown.__getitem__, reversed(self.catalogue.having(word)))
        fresh = [each for each in self._fresh_having.get(word, ()) if each.time >= since]
        if owner is not None:
            shelf_of, theirs = self.catalogue.columns.shelf_of, self._shelves_of.get(owner, ())
            places = (place for place in (places if theirs else ()) if shelf_of[place] in theirs)
            fresh = [each for each in fresh if self._owners[each.subject] == owner]
        stored = takewhile(lambda place: times[place] >= start, islice(places, COMMON))
        handles: list[Handle] = [*stored, *fresh]
        return sorted(handles, key=self.order)[-COMMON:]

    def items(self, subject: str) -> Sequence[Statement]:
        """Return a subject's state items."""
        self._queries.add(("items", subject))
        return self._items.get(subject, ())

    def _rare_places(self, word: str) -> list[int] | None:
        places = list(islice(filter(self._shown.__getitem__, self.catalogue.having(word)), COMMON + 1))
        return places if len(places) + len(self._fresh_having.get(word, ())) <= COMMON else None

    @cached_property
    def _fresh_having(self) -> dict[str, list[Statement]]:
        found = defaultdict(list)
        texts = [each.text for each in self._fresh]
        kept = self.cached("keywords", lambda text, _: tuple(keywords(text)), texts, str)
        for each, words in zip(self._fresh, kept, strict=True):
            for word in words:
                found[word].append(each)
        return found

    @cached_property
    def _items(self) -> dict[str, list[Statement]]:
        found = defaultdict(list)
        for each in (each for each in self._fresh if each.kind == "item"):
            found[each.subject or GENERAL].append(each)
        return found

    @cached_property
    def _owners(self) -> dict[str | None, int | str]:
        subjects = {*(subject for subject, _ in self.catalogue.columns.shelves), *(s.subject for s in self._fresh)}
        return {subject: self.routing.owner(subject or GENERAL) for subject in subjects}

    @cached_property
    def _shelves_of(self) -> dict[int | str, set[int]]:
        found: dict[int | str, set[int]] = defaultdict(set)
        for number, (subject, _) in enumerate(self.catalogue.columns.shelves):
            found[self._owners[subject]].add(number)
        return found

    # Keeping results for the next view

    def cached(
        self, name: str, work: Callable[[T, R | None], R], arguments: Iterable[T], key: Callable[[T], Hashable]
    ) -> list[R]:
        """Return what `work` gives for each argument, from the cache unless one of its queries has another answer now.

        Beside its queries, `work` may depend only on the settled record and on what `key` gives for its argument.
        It is also given its last result, if there is one, to spare it some of the work.
        """
        cache = self.catalogue.cache
        if not cache.folder or len(self._fresh) > MOST_FRESH * len(self._ordinary):
            return [work(argument, None) for argument in arguments]
        old: dict[Hashable, tuple[dict[_Query, int], R]] = cache.load(name, self._settled.version) or {}
        new, results, has_changed, outer = {}, [], False, self._queries
        for argument in arguments:
            known = old.get(own := key(argument))
            if not known or any(self._version(query) != version for query, version in known[0].items()):
                self._queries, has_changed = set(), True
                result = work(argument, known[1] if known else None)
                known = {query: self._version(query) for query in self._queries}, result
            new[own] = known
            results.append(known[1])
        self._queries = outer
        if has_changed:
            cache.save(name, self._settled.version, new)
        return results

    def mark(self, statement: Statement) -> int:
        """Return a number that is a statement's own for as long as it and the settled record stay the same."""
        is_settled = statement.place != UNPLACED and self._kept.get(statement.place) is statement
        if is_settled:
            return statement.place
        if id(statement) not in self._marks:
            self._marks[id(statement)] = int(digest(repr(statement)), 16), statement
        return self._marks[id(statement)][0]

    def marks(self, statements: Iterable[Statement]) -> tuple[int, ...]:
        return tuple(map(self.mark, statements))

    def _version(self, query: _Query) -> int:
        """Return a number that changes with all that the fresh and the revised statements do to a query's answer."""
        if query not in self._versions:
            kind, about = query
            fresh = (self._items if kind == "items" else self._fresh_having).get(about, ())
            revised = () if kind == "items" else self._revised_having.get(about, ())
            if kind == "rare" and self._rare_places(about) is None:
                self._versions[query] = 0
            else:
                self._versions[query] = hash((tuple(revised), *map(self.mark, fresh)))
        return self._versions[query]

    @cached_property
    def _revised_having(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for line in self._revised:
            for word in keywords(said_in(line.text)):
                found[word].append(line.place)
        return found
