"""One subject's statements in the order of a context. It may have years of them, of which a page shows a few."""

from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from memlib.english.keywords import keywords
from memlib.format.items import join_headings
from memlib.format.record import section_name
from memlib.format.times import LONG_AGO
from memlib.lazy import cached_property
from memlib.view.catalogue import instant
from memlib.view.concordance import Concordance, Entry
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
        self._entries: list[Entry] = [*chain.from_iterable(shelves)]
        if len(shelves) > 1:
            self._entries.sort(key=self._order)
        if not shelves:
            self._entries += given
        for statement in given if shelves else ():
            insort(self._entries, statement, key=self._order)
        self.notable = {at: each for at, each in enumerate(self._entries) if type(each) is Statement}
        """By position, all but the ordinary lines. Only these are facts, items, pinned, dated or imported."""

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, at: int) -> Statement:
        entry = self._entries[at]
        return placed(self._source.at(entry)) if isinstance(entry, int) else entry

    def __iter__(self) -> Iterator[Statement]:
        return map(self.__getitem__, range(len(self)))

    @cached_property
    def record(self) -> range:
        """The positions of the record's lines."""
        return range(len(self) - sum(each.kind != "record" for each in self.notable.values()))

    @cached_property
    def section(self) -> str | None:
        """The standing section of its first line."""
        first = self._entries[0]
        return self._source.catalogue.shelf(first)[1] if isinstance(first, int) else first.standing

    def stated(self, positions: Iterable[int]) -> list[int]:
        """Return those of these positions that have the user's own words."""
        entries, flags = self._entries, self._source.catalogue.columns.stated
        return [at for at in positions if (flags[each] if isinstance(each := entries[at], int) else each.is_stated)]

    def naming(self, word: str, positions: Iterable[int]) -> Iterator[int]:
        """Yield those of these positions whose line has a word, given in lower case, or a longer form of it."""
        sought, entries = keywords(word), self._entries
        holders = {place for each in sought for place in self._source.catalogue.having(each)}
        for at in positions:
            entry = entries[at]
            has_keyword = entry in holders if isinstance(entry, int) else not sought.isdisjoint(keywords(entry.text))
            if has_keyword and word in self[at].text.casefold():
                yield at

    @property
    def record_version(self) -> int:
        """A number that changes with the lines of its record, as long as the settled record is the same."""
        marks: list[object] = [*self._entries[: len(self.record)]]
        for at, each in self.notable.items():
            if at in self.record:
                marks[at] = self._source.mark(each) if each.place == UNPLACED else each.place
        return hash(tuple(marks))

    def _order(self, entry: Entry) -> tuple[int, int, int]:
        return order(entry, self._source)


def order(entry: Entry, source: Concordance) -> tuple[int, int, int]:
    """Sort by kind and then by time. What a source always loaded opens its subject, in the order that it had."""
    if isinstance(entry, int):
        return _ORDER["record"], *source.order(entry)
    is_index = entry.imported and entry.imported.role == "index" and not entry.fact
    return _ORDER[entry.kind], instant(LONG_AGO if is_index else entry.time), entry.place


def placed(statement: Statement) -> Statement:
    """Keep a line under its standing section, where a sub-heading names a part of that and not a person."""
    subject = shown_subject(statement.subject, statement.standing)
    if subject == statement.subject:
        return statement
    return statement._replace(subject=subject, heading=join_headings([statement.subject or "", statement.heading]))


def shown_subject(subject: str | None, section: str | None) -> str | None:
    """Return the subject under which `placed` puts a line."""
    return section if section and subject and section not in ("People", section_name(subject)) else subject
