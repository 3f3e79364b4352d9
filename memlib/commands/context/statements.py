"""One subject's statements in the order of a context. It may have years of them, of which a page shows a few."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain

from memlib.english.keywords import keywords
from memlib.format.items import join_headings
from memlib.format.record import section_name
from memlib.format.times import LONG_AGO
from memlib.lazy import cached_property
from memlib.view.catalogue import instant, time_of
from memlib.view.concordance import Concordance, Handle
from memlib.view.lines import UNPLACED
from memlib.view.statements import Statement, StatementKind

_ORDER: dict[StatementKind, int] = {"record": 0, "item": 1, "report": 1, "carried": 2}


class SubjectStatements:
    """A subject's statements as one sequence: its record, its state, and what has lapsed from state, each oldest first.

    The `given` statements must be in that order. `shelves` have the places of the subject's ordinary lines, which are
    read from the `source` only when they are asked for.
    """

    def __init__(self, source: Concordance, given: Sequence[Statement], shelves: Sequence[list[int]] = ()) -> None:
        self._source, self.has_ordinary = source, bool(shelves)
        self._handles: list[Handle] = [*chain.from_iterable(shelves)]
        if len(shelves) > 1:
            self._handles.sort(key=self._order)
        self.notable: dict[int, Statement] = {}
        """By position, all but the ordinary lines. Only these are facts, items, pinned, dated or imported."""
        at = 0
        for statement in given:
            at = bisect(self._handles, self._order(statement), at, key=self._order)
            self._handles.insert(at, statement)
            self.notable[at] = statement
            at += 1

    def __len__(self) -> int:
        return len(self._handles)

    def __getitem__(self, at: int) -> Statement:
        handle = self._handles[at]
        return placed(self._source.at(handle)) if isinstance(handle, int) else handle

    def __iter__(self) -> Iterator[Statement]:
        return map(self.__getitem__, range(len(self)))

    @cached_property
    def record(self) -> range:
        """The positions of the record's lines."""
        return range(len(self) - sum(each.kind != "record" for each in self.notable.values()))

    @cached_property
    def section(self) -> str | None:
        """The standing section of its first line."""
        first = self._handles[0]
        return self._source.catalogue.shelf(first)[1] if isinstance(first, int) else first.standing

    def time(self, at: int) -> datetime:
        """Return the time of the statement in a position, without reading its line."""
        handle = self._handles[at]
        return time_of(self._source.catalogue.columns.times[handle]) if isinstance(handle, int) else handle.time

    def stated(self, positions: Iterable[int]) -> list[int]:
        """Return those of these positions that have the user's own words."""
        handles, flags = self._handles, self._source.catalogue.columns.stated
        return [at for at in positions if (flags[each] if isinstance(each := handles[at], int) else each.is_stated)]

    def naming(self, word: str, positions: Iterable[int]) -> Iterator[int]:
        """Yield those of these positions whose line has a word, given in lower case, or a longer form of it."""
        sought, handles = keywords(word), self._handles
        holders = {place for each in sought for place in self._source.catalogue.having(each)}
        for at in positions:
            handle = handles[at]
            has_keyword = handle in holders if isinstance(handle, int) else not sought.isdisjoint(keywords(handle.text))
            if has_keyword and word in self[at].text.casefold():
                yield at

    @property
    def record_version(self) -> int:
        """A number that changes with the lines of its record, as long as the settled record is the same."""
        marks: list[object] = [*self._handles[: len(self.record)]]
        for at, each in self.notable.items():
            if at in self.record:
                marks[at] = self._source.mark(each) if each.place == UNPLACED else each.place
        return hash(tuple(marks))

    def _order(self, handle: Handle) -> tuple[int, int, int]:
        return order(handle, self._source)


def order(handle: Handle, source: Concordance) -> tuple[int, int, int]:
    """Sort by kind and then by time. What a source always loaded opens its subject, in the order that it had."""
    if isinstance(handle, int):
        return _ORDER["record"], *source.order(handle)
    is_index = handle.imported and handle.imported.role == "index" and not handle.fact
    return _ORDER[handle.kind], instant(LONG_AGO if is_index else handle.time), handle.place


def placed(statement: Statement) -> Statement:
    """Keep a line under its standing section, where a sub-heading names a part of that and not a person."""
    subject = shown_subject(statement.subject, statement.standing)
    if subject == statement.subject:
        return statement
    return statement._replace(subject=subject, heading=join_headings([statement.subject or "", statement.heading]))


def shown_subject(subject: str | None, section: str | None) -> str | None:
    """Return the subject under which `placed` puts a line."""
    return section if section and subject and section not in ("People", section_name(subject)) else subject
