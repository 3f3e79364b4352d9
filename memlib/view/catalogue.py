"""The catalogue of the record: each line by its place, and the look-ups that find a few lines among years of them.

The record is read in parts, and each part is cached under its own text. A pass or a hand edit changes few parts, so
only those are parsed again. Whatever is here depends on the record's files alone.
"""

import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate, chain, compress, count, pairwise, repeat
from operator import or_
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from memlib.english.dates import first_day, named_days
from memlib.english.keywords import LONGEST, keywords
from memlib.format.answers import answer_in
from memlib.format.items import is_earlier, is_stated, says_always
from memlib.format.keys import name_key
from memlib.format.markdown import is_hint
from memlib.format.names import LONG_TERM_FILE, digest, stamp_key
from memlib.format.record import ARCHITECTURE, CORRECTIONS_LOG, Position, Record, cut_into_parts, section_name
from memlib.format.state import said_in
from memlib.format.times import LONG_AGO
from memlib.lazy import cached_property
from memlib.progress import tracked
from memlib.view.cache import Cache
from memlib.view.facts import fact_in, key_of
from memlib.view.lines import Line, is_remembered, runs_of, stored_lines

if TYPE_CHECKING:
    from memlib.view.core import CoreFile

Facet = Literal["ref", "key", "digest", "title", "day", "day of its note"]
"""What a line can be found by, other than its words."""
Shelf = tuple[str | None, str | None]
"""A group of the record's lines, named by what they share: the subject that they are `about`, and their section."""

_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_DAY = timedelta(days=1)
_NUMBER = Line._fields.index("number")


class Sort(IntEnum):
    """What it takes to tell whether a line is current, and how it is shown. Nearly all lines are ordinary."""

    SILENT = 0
    """It says nothing by itself, or a note says that it is superseded."""
    ORDINARY = 1
    """It holds and is shown as it is, unless another line names it or repeats it."""
    SPECIAL = 2
    """It is a fact, a pin, an earlier value or imported, has a day on which it starts, or is about the library."""
    ANSWER = 3


def instant(time: datetime) -> int:
    """Return a time as a number that sorts alike."""
    return (time - _EPOCH) // _MICROSECOND


def time_of(instant: int) -> datetime:
    """Return the time that an `instant` stands for."""
    return _EPOCH + instant * _MICROSECOND


class _Part(NamedTuple):
    """What the catalogue needs of one part of a file, with a value for each line in each column."""

    end: Position
    sorts: bytes
    stated: bytes
    times: "array[int]"
    shelves: list[Shelf]
    facets: dict[Facet, "array[int]"]
    """The `_code` of each line's value, moved to the upper half of a number."""
    words: str
    """Each line's keywords, on a line of their own."""
    fact_keys: set[str]
    starts: set[date]
    workings: list[int]
    long: list[int]
    corrections: int


class _Source(NamedTuple):
    """Where a part is."""

    name: str
    """A digest of all that its lines depend on."""
    file: int
    start: int
    end: int
    position: Position


class Columns(NamedTuple):
    """What is known of every line without reading its text. Most fields have one value for each line, by its place."""

    sources: list[tuple[Any, ...]]
    """The fields of each part's `_Source`."""
    firsts: list[int]
    """The place of each part's first line, and after those the number of lines."""
    sorts: bytes
    stated: bytes
    """Whether each is the user's own word."""
    times: Sequence[int]
    """The `instant` of each."""
    by_time: Sequence[int]
    """The places, oldest first."""
    shelves: dict[Shelf, Sequence[int]]
    """The places on each shelf, oldest first."""
    shelf_of: Sequence[int]
    """Which of those each line is on, counted from 0."""
    facets: dict[Facet, Sequence[int]]
    """In order, a number for each line whose upper half is the `_code` of its value and whose lower is its place."""
    fact_keys: set[str]
    starts: set[date]
    """The days on which facts take effect that were filed ahead."""
    workings: set[int]
    """The places of what the library says of its own workings, such as a probe's findings."""
    long: list[int]
    """The places of the lines that go on beyond their keywords."""
    corrections: int
    """How many rows the Corrections Log has."""


class Catalogue:
    """The lines of these record files. A line's place is its number among them all, counted from 0."""

    def __init__(self, files: Mapping[int, "CoreFile"], cache: Cache) -> None:
        self._files, self.cache = files, cache
        self.version = repr([(number, file.name, file.fingerprint) for number, file in files.items()])
        self._rows: dict[str, list[tuple[Any, ...]]] = {}
        self._parts: dict[str, _Part] = {}
        self._lines: dict[int, Line] = {}
        self.columns = cache.get("columns", self.version, self._build_columns)

    def line(self, place: int) -> Line:
        """Return the line in a place. Only its own part of the record is loaded."""
        if place not in self._lines:
            part = bisect_right(self.columns.firsts, place) - 1
            source = _Source(*self.columns.sources[part])
            row = self._rows_of(source)[place - self.columns.firsts[part]]
            self._lines[place] = Line._make((*row[:_NUMBER], row[_NUMBER] + source.start, *row[_NUMBER + 1 :], place))
        return self._lines[place]

    def lines(self, places: Iterable[int] | None = None) -> list[Line]:
        """Return the lines in these places, or all, in the order of the files."""
        return list(map(self.line, range(len(self.columns.sorts)) if places is None else sorted(places)))

    def shelf(self, place: int) -> Shelf:
        """Return the shelf that a line is on."""
        return list(self.columns.shelves)[self.columns.shelf_of[place]]

    def line_at(self, file: int, number: int) -> Line | None:
        """Return the last line that starts no later than at this number of a file."""
        places = range(len(self.columns.sorts))
        after = bisect_right(places, (file, number), key=lambda place: (self.line(place).file, self.line(place).number))
        return self.line(after - 1) if after and self.line(after - 1).file == file else None

    def of_sort(self, sort: Sort) -> Iterator[int]:
        """Yield the places of the lines of one sort."""
        return compress(count(), map(sort.value.__eq__, self.columns.sorts))

    def find(self, facet: Facet, values: Iterable[str | None]) -> set[int]:
        """Return the places of the lines that have one of these values. Rarely, another line is among them."""
        column, found = self.columns.facets[facet], set[int]()
        for code in map(_code, filter(None, values)) if column else ():
            start, end = bisect_left(column, code), bisect_left(column, code + 2**32)
            found.update(number - code for number in column[start:end])
        return found

    def copies(self) -> Iterator[int]:
        """Yield the place of each line that has the reference of an earlier one."""
        return (second % 2**32 for first, second in pairwise(self.columns.facets["ref"]) if (first ^ second) < 2**32)

    def around(self, lines: Sequence[Line], refs: Iterable[str] = ()) -> list[Line]:
        """Return the stored lines on which the verdicts on these lines and references depend, or that depend on them.

        A line meets only its copies and, where its key is some fact's, the lines with that key.
        """
        fact_keys = self.columns.fact_keys | {name_key(fact.key) for fact in filter(None, map(fact_in, lines))}
        found, refs = set[int](), set(refs)
        while lines or refs:
            keys = fact_keys & {key_of(line.text) for line in lines}
            new = (self.find("ref", refs | {line.ref for line in lines}) | self.find("key", keys)) - found
            found |= new
            fact_keys -= keys
            lines, refs = self.lines(new), set()
        return self.lines(found)

    def having(self, word: str) -> Sequence[int]:
        """Return the places of the lines that have a keyword, oldest first."""
        places, slices = self._words
        return places[slices[word] >> 32 : slices[word] % 2**32] if word in slices else ()

    @cached_property
    def _words(self) -> tuple[Sequence[int], dict[str, int]]:
        """The places of the lines with each keyword, in one array, and by keyword which slice of that is its own.

        A slice is one number, whose upper half is its start and whose lower half is its end.
        """
        return self.cache.get("words", self.version, self._build_words)

    def _build_words(self) -> tuple[Sequence[int], dict[str, int]]:
        parts = (self._part(_Source(*source)) for source in self.columns.sources)
        words = "".join(part.words for part in parts).split("\n")
        places: dict[str, list[int]] = defaultdict(list)
        for place in self.columns.by_time:
            for word in words[place].split():
                places[word].append(place)
        slices = (start << 32 | end for start, end in pairwise(accumulate(map(len, places.values()), initial=0)))
        return memoryview(array("I", chain.from_iterable(places.values()))), dict(zip(places, slices, strict=True))

    def _build_columns(self) -> Columns:
        sources = list(self._sources())
        parts = list(map(self._part, sources))
        self.cache.keep_only({name for source in sources for name in (source.name, f"{source.name}-lines")})
        firsts = list(accumulate((len(part.sorts) for part in parts), initial=0))
        times = array("q", b"".join(part.times for part in parts))
        by_time = array("I", sorted(range(len(times)), key=times.__getitem__))
        shelf_of, shelves = [shelf for part in parts for shelf in part.shelves], defaultdict(list)
        for place in by_time:
            shelves[shelf_of[place]].append(place)
        numbers = dict(zip(shelves, count()))
        codes = {facet: chain.from_iterable([part.facets[facet] for part in parts]) for facet in get_args(Facet)}
        return Columns(
            sources=list(map(tuple, sources)),
            firsts=firsts,
            sorts=b"".join(part.sorts for part in parts),
            stated=b"".join(part.stated for part in parts),
            times=memoryview(times),
            by_time=memoryview(by_time),
            shelves={shelf: memoryview(array("I", places)) for shelf, places in shelves.items()},
            shelf_of=memoryview(array("I", map(numbers.__getitem__, shelf_of))),
            facets={facet: memoryview(array("Q", sorted(map(or_, each, count())))) for facet, each in codes.items()},
            fact_keys={key for part in parts for key in part.fact_keys},
            starts={day for part in parts for day in part.starts},
            workings={first + at for first, part in zip(firsts, parts, strict=False) for at in part.workings},
            long=[first + at for first, part in zip(firsts, parts, strict=False) for at in part.long],
            corrections=sum(part.corrections for part in parts),
        )

    def _sources(self) -> Iterator[_Source]:
        """Yield each part of each file. What a part says depends on where the one before it has left off."""
        for number, file in self._files.items():
            lines, position = file.document.lines, Position()
            parts = cut_into_parts(lines) if self.cache.folder else [(0, len(lines))]
            for start, end in tracked(f"Reading {file.name}", parts):
                name = digest("\n".join([f"{number} {file.name} {position}", *lines[start:end]]))
                yield (source := _Source(name, number, start, end, position))
                position = self._part(source).end

    def _part(self, source: _Source) -> _Part:
        if source.name not in self._parts:
            self._parts[source.name] = self.cache.get(source.name, source.name, lambda: self._parse(source))
        return self._parts[source.name]

    def _rows_of(self, source: _Source) -> list[tuple[Any, ...]]:
        if source.name not in self._rows:
            if (rows := self.cache.load(f"{source.name}-lines", source.name)) is not None:
                self._rows[source.name] = rows
            else:
                self._parse(source)
        return self._rows[source.name]

    def _parse(self, source: _Source) -> _Part:
        """Parse a part, and keep its lines' fields apart from what is returned, since few readers need both."""
        file = self._files[source.file]
        record = Record(file.document.lines[source.start : source.end], source.position)
        lines: list[Line] = []
        workings: list[int] = []
        for run in (run for run in runs_of(record.items) if is_remembered(run[0])):
            new = stored_lines(run, source.file, file.name)
            if (source.file, run[0].section) == (LONG_TERM_FILE, ARCHITECTURE) or _is_architecture(new[0].about):
                workings += range(len(lines), len(lines) + len(new))
            lines += new
        self._rows[source.name] = [line[:-1] for line in lines]
        self.cache.save(f"{source.name}-lines", source.name, self._rows[source.name])

        facts = list(map(fact_in, lines))
        is_special = (bool(fact) or at in workings for at, fact in enumerate(facts))
        logged = (item for item in record.items if item.section == CORRECTIONS_LOG and not is_hint(item.text))
        return _Part(
            end=record.end,
            sorts=bytes(map(_sort_of, lines, is_special)),
            stated=bytes(is_stated(said_in(line.text)) for line in lines),
            times=array("q", (instant(line.time) for line in lines)),
            shelves=[(line.about, line.standing) for line in lines],
            facets={facet: array("Q", map(_code, map(_value, repeat(facet), lines))) for facet in get_args(Facet)},
            words="".join(" ".join(keywords(said_in(line.text))) + "\n" for line in lines),
            fact_keys={name_key(fact.key) for fact in facts if fact},
            starts={fact.starts for fact in facts if fact and fact.starts},
            workings=workings,
            long=[at for at, line in enumerate(lines) if len(line.text) > LONGEST],
            corrections=sum(1 for _ in logged) if source.file == LONG_TERM_FILE else 0,
        )


def _sort_of(line: Line, is_special: bool) -> Sort:
    if answer_in(line.text):
        return Sort.ANSWER
    if is_special or line.imported or is_earlier(line.text) or says_always(line.text) or _may_start_later(line):
        return Sort.SPECIAL
    return Sort.SILENT if line.noted or line.is_heading or is_hint(line.text) else Sort.ORDINARY


def _may_start_later(line: Line) -> bool:
    """Whether a line is `from` a day that was ahead when it was said, in any time zone."""
    if "rom" not in line.text:
        return False
    if line.time <= LONG_AGO + _DAY:
        return bool(named_days(line.text, date(2000, 1, 1)))
    return any(first_day(line.text, line.time.date() + days * _DAY) for days in (-1, 0, 1))


def _value(facet: Facet, line: Line) -> str:
    match facet:
        case "ref":
            return line.ref
        case "key":
            return key_of(line.text) or ""
        case "digest":
            return line.digest
        case "title":
            return name_key(line.title)
        case "day":
            return str(line.time.date())
        case "day of its note":
            return _day_of_note(line.source)


@lru_cache(maxsize=16)
def _day_of_note(name: str) -> str:
    return stamp_key(name)[:8]


@lru_cache(maxsize=1024)
def _is_architecture(subject: str | None) -> bool:
    return section_name(subject or "") == ARCHITECTURE


def _code(value: str) -> int:
    return zlib.crc32(value.encode(errors="replace")) << 32
