"""The stretches of time that a query speaks of, such as `yesterday`, `in March` or `three months ago`.

Date libraries give an instant where a search needs a stretch, and `dateparser` takes longer to load than a search.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from memlib.english.dates import named_days
from memlib.english.terms import words_of
from memlib.english.words import MONTHS, NUMBERS, WEEKDAYS, word_set
from memlib.format.patterns import pattern

YEARS = 30
"""A month or a day without a year is looked for in this many years."""

DaySpan = tuple[date, date]
"""A first and a last day."""

_COUNTS = NUMBERS | {"a": 1, "couple": 2, "few": 3}
_DAYS = {"day": 1, "week": 7, "fortnight": 14, "month": 30.44, "year": 365.25}
_COUNT, _UNIT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}", "|".join(_DAYS)
_STEPS = {"last": -1, "previous": -1, "this": 0, "on": 0, "next": 1}
_NAMED_STEPS = {
    "day before yesterday": -2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "this morning": 0,
    "tonight": 0,
    "tomorrow": 1,
}
_SIGNS = word_set("yesterday today tonight tomorrow morning weekend ago back past last").union(WEEKDAYS, MONTHS, _DAYS)
"""Whatever names a time has one of these words, or a number."""
_RELATIVE = pattern(
    rf"\b(?:(?P<day>{'|'.join(_NAMED_STEPS)})"
    rf"|(?P<ago>{_COUNT}) (?:of )?(?P<unit>{_UNIT})s? (?:ago|back)"
    rf"|(?:past|last(?= (?:{_COUNT}) )) (?:(?P<past>{_COUNT}) (?:of )?)?(?P<length>{_UNIT})s?"
    rf"|(?P<step>{'|'.join(_STEPS)}) (?P<name>weekend|week|month|year|{'|'.join([*WEEKDAYS, *MONTHS])}))\b(?! \d| of\b)"
)
_TIME_WORD = pattern(
    rf"\b(?:{_UNIT}|[A-Za-z]+day|tomorrow|tonight|ago|last|next|since|recently|(?:19|20)\d\d\b|\d\d?:\d\d"
    rf"|{'|'.join(MONTHS).title()})"
)
_YEAR = pattern(r"\b(?:19|20)\d\d\b")
_MODAL = pattern(r"\bmay (?:i|we|you|he|she|it|they|be|have|not)\b|\b(?:i|we|you|he|she|it|they) may\b")


class Period(NamedTuple):
    """A time that a query names."""

    words: Sequence[str]
    """The words that name it, as `words_of` gives them."""
    spans: Sequence[DaySpan]
    is_relative: bool = False
    """Whether it is counted from today, so that the same words in an older line mean another time."""


def periods(query: str, today: date) -> list[Period]:
    """Return the times that a query names. A date gives its day, its month and its year, since memory is inexact."""
    words = words_of(query)
    # Most queries name no time, and are spared the compiling of the patterns.
    if _SIGNS.isdisjoint(words) and not any(word[0].isdigit() for word in words):
        return []
    plain = " ".join(words)
    relative = (Period(found[0].split(), [_relative_span(found, today)], True) for found in _RELATIVE.finditer(plain))
    return [*relative, *_calendar_periods(query, _MODAL.sub("", _RELATIVE.sub("", plain)), today)]


def _calendar_periods(query: str, plain: str, today: date) -> Iterator[Period]:
    named_years = [int(year) for year in _YEAR.findall(plain)]
    yield from (Period([str(year)], [_year(year)]) for year in named_years)
    years = named_years or range(today.year - YEARS, today.year + 1)
    words = plain.split()
    for month, name in enumerate(MONTHS, 1):
        if name in words:
            yield Period([name], [_month(year, month) for year in years])
    for day, _ in named_days(query, today):
        spans = []
        for year in years:
            with suppress(ValueError):  # 29 February
                spans.append((day.replace(year=year),) * 2)
        yield Period([word for word in words if re.fullmatch(rf"0?{day.day}\D*", word)][:1], spans)


def _relative_span(found: re.Match[str], today: date) -> DaySpan:
    if found["day"]:
        return _days(today, _NAMED_STEPS[found["day"]], 1)
    if found["ago"]:
        # `Three months ago` is said of anything within half a month of that.
        length = _DAYS[found["unit"]]
        slack = int(length * (1.5 if found["ago"] == "few" else 0.5))
        return _days(today, -round(_count(found["ago"]) * length) - slack, 2 * slack + 1)
    if found["length"]:
        days = round(_count(found["past"] or "a") * _DAYS[found["length"]])
        return _days(today, -days, days + 1)
    return _stepped_span(found["name"], _STEPS[found["step"]], today)


def _stepped_span(name: str, step: int, today: date) -> DaySpan:
    """Return the span of `last week`, `this March` or `next Friday`. `On Friday` is the latest one."""
    if name == "week":
        return _days(today, 7 * step - today.weekday(), 7)
    if name == "weekend":
        return _days(today, 7 * step - today.weekday() + 5, 2)
    if name == "month":
        return _month(today.year, today.month + step)
    if name == "year":
        return _year(today.year + step)
    if name in WEEKDAYS:
        since = (today.weekday() - WEEKDAYS.index(name)) % 7
        return _days(today, {-1: -(since or 7), 0: -since, 1: 7 - since}[step], 1)
    month = MONTHS.index(name) + 1
    is_this_year = step == 0 or (month - today.month) * step > 0
    return _month(today.year + (0 if is_this_year else step), month)


def _count(word: str) -> int:
    return _COUNTS.get(word) or int(word)


def _days(today: date, start: int, length: int) -> DaySpan:
    """Return so many days, the first of which is `start` days from today."""
    first = today + timedelta(start)
    return first, first + timedelta(length - 1)


def _month(year: int, month: int) -> DaySpan:
    """Return a month, whose number may run over into the year before or after."""
    first, after = (date(year + (each - 1) // 12, (each - 1) % 12 + 1, 1) for each in (month, month + 1))
    return first, after - timedelta(1)


def _year(year: int) -> DaySpan:
    return date(year, 1, 1), date(year, 12, 31)


def asks_when(query: str) -> bool:
    """Whether a query asks for a time."""
    return query[:8].lower().startswith(("when ", "how long"))


def speaks_of_time(line: str) -> bool:
    """Whether a line says when something was or will be."""
    return bool(_TIME_WORD.search(line))
