"""The days that other tools' notes bear: in a file's name, in a field, or at the start of a line."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from memlib.commands.distill.conversation import time_of
from memlib.format.markdown import one_line
from memlib.format.times import day_in, read_time, start_of

_YEAR = r"(?<!\d)(?P<year>(?:19|20)\d\d)"
_YEAR_FIRST = re.compile(
    rf"{_YEAR}(?:[-_./ 年](\d\d?)[-_./ 月](\d\d?)(?!\d)日?|(\d\d)(\d\d)(?:\d{{4}}|\d{{6}})?(?!\d))"
)
_YEAR_LAST = re.compile(rf"(?<!\d)(\d\d?)([-_./])(\d\d?)\2{_YEAR}(?!\d)")
_WORDED = re.compile(r"(?:[^\W\d]+,? )?(?:\d\d?\w{0,2} [^\W\d]+|[^\W\d]+\.? \d\d?\w{0,2}),? \d{4}")
_PERIOD = re.compile(rf"{_YEAR}-(?:W(?P<week>\d\d?)|(?P<month>\d\d))")
_IN_FOLDERS = re.compile(rf"(?:^|/){_YEAR}[-/](\d\d?)(?:[-_ ]+[^\W\d]+)?/(?:\2-)?(\d\d?)(?:[-_ ][^/]*)?$")
_OPENING_DAY = re.compile(r"(?:\d+[.)]|-) [\W_]*(\d{4}-\d\d-\d\d)(?![\d–]|-\d)")
_ZONE = re.compile(r":\d\d(?:\.\d+)? ?(?:Z|[+-]\d\d:?\d\d)$")


class NamedDay(NamedTuple):
    """The day in a file's name."""

    time: datetime
    opens_the_name: bool
    is_the_whole_name: bool
    is_a_period: bool = False
    """Whether the name is that of a week or a month, of which this is the first day."""


def day_of_file(path: PurePosixPath, *, day_first: bool | None) -> NamedDay | None:
    """Return the day in a file's name, or in its folders, as in `2025/03/17.md`. A week or a month gives its first.

    `03-04-2025` is read by `day_first`, and not at all where that is None.
    """
    name = path.stem
    with suppress(ValueError):
        if found := _YEAR_FIRST.search(name):
            day = date(*(int(part) for part in found.groups() if part))
        elif found := _YEAR_LAST.search(name):
            first, second = int(found[1]), int(found[3])
            is_day_first = first > 12 or first == second or (second <= 12 and (found[2] == "." or day_first))
            if is_day_first is None:
                return None
            day = date(int(found["year"]), *((second, first) if is_day_first else (first, second)))
        elif found := _PERIOD.fullmatch(name):
            year, week = int(found["year"]), found["week"]
            day = date.fromisocalendar(year, int(week), 1) if week else date(year, int(found["month"]), 1)
        elif (found := _WORDED.match(name)) and (worded := day_in(found[0])):
            day = worded.date()
        elif found := _IN_FOLDERS.search(str(path.with_suffix(""))):
            return NamedDay(start_of(date(*map(int, found.groups()))), True, name.isdigit())
        else:
            return None
        return NamedDay(start_of(day), found.start() == 0, found[0] == name, "week" in found.groupdict())
    return None


def has_day_first(paths: Iterable[PurePosixPath]) -> bool | None:
    """Return whether these files' names put the day before the month, or None if no name shows it, or they differ."""
    found = filter(None, (_YEAR_LAST.search(path.stem) for path in paths))
    orders = {int(each[1]) > 12 for each in found if max(int(each[1]), int(each[3])) > 12}
    return orders.pop() if len(orders) == 1 else None


def time_in_field(value: str) -> datetime | None:
    """Read a field's date. A time without a zone gives only its day, which is then that day everywhere."""
    if re.fullmatch(r"\d{10}|\d{13}", value):
        return time_of(int(value))
    if _ZONE.search(value) and (time := read_time(value)):
        return time.astimezone(UTC)
    named = day_of_file(PurePosixPath(one_line(value.replace("/", "-")) + ".md"), day_first=None)
    return named.time if named else day_in(value)


def day_opening(item: str) -> datetime | None:
    """Return the day that opens an item, as in a log's `- [2025-04-18 22:33] Chose SQLite`."""
    found = _OPENING_DAY.match(item)
    return day_in(found[1]) if found else None
