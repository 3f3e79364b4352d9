"""The days that a line names, and what they mean for it today. This only marks and ranks: it never hides a line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from memlib.english.phrases import is_task
from memlib.english.words import WEEKDAYS, own_text, read
from memlib.format.patterns import pattern

# Each month in English, German, Spanish, French, Italian, Portuguese and Dutch, where the spelling differs.
_MONTH_NAMES = (
    "january jan januar jänner enero janvier gennaio janeiro januari",
    "february feb februar febrero février febbraio fevereiro februari",
    "march mar märz marzo mars março maart",
    "april apr abril avril aprile",
    "may mai mayo maggio maio mei",
    "june jun juni junio juin giugno junho",
    "july jul juli julio juillet luglio julho",
    "august aug agosto août augustus",
    "september sep sept septiembre septembre settembre setembro",
    "october oct oktober okt octubre octobre ottobre outubro",
    "november nov noviembre novembre novembro",
    "december dec dezember dez diciembre décembre dicembre dezembro",
)
MONTH_NUMBERS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_DAY, _YEAR = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th|er)?", r"(?:,? (?:de )?(?P<year>\d{4}))?"
_FORMS = (
    pattern(r"(?<![\w/-])(?P<year>\d{4})[-/年](?P<month>\d\d?)[-/月](?P<day>\d\d?)(?![\d-])"),
    pattern(r"(?<![\w.,])(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})?(?!\d)"),
    pattern(rf"(?<![\w.,:#]){_DAY}\.? (?:of |de )?(?P<month>[^\W\d]{{3,10}})\b\.?{_YEAR}"),
    pattern(rf"\b(?P<month>[A-Z][a-z]{{2,8}})\.? (?:the )?{_DAY}\b(?![.,:]\d){_YEAR}"),
)
_RELATIVE = pattern(
    r"\b(?:yesterday|today|tonight|tomorrow|(?:next|last|this) (?:week|weekend|month)"
    rf"|(?:on|by|next|last|this) (?:{'|'.join(WEEKDAYS)}))\b",
    re.IGNORECASE,
)
_FROM = pattern(r"\bfrom:? (?:\w+day,? )?(?:the )?$", re.IGNORECASE)
_DIGIT = pattern(r"\d")
_NEAR = 20
"""A date starts and ends within so many characters of a digit."""
_TIMINGS = {"coming": "coming {}", "overdue": "overdue since {}", "passed": "its date, {}, has passed"}

LOOKS_BACK = timedelta(days=120)
"""A day without a year that lies this little before the line was said is past, and not most of a year ahead."""
LONGEST = 600
"""Dates are looked for this far into a line."""


class NamedDay(NamedTuple):
    """A day that a text names, and where."""

    day: date
    start: int


class Timing(NamedTuple):
    """What its dates say about a state item today."""

    kind: Literal["coming", "overdue", "passed"]
    day: date
    """The next of its days, or the last if all have passed."""

    @property
    def words(self) -> str:
        """How every read says it."""
        return _TIMINGS[self.kind].format(self.day)


def named_days(text: str, said: date) -> list[NamedDay]:
    """Return the calendar days in a text. `said` supplies a missing year."""
    return sorted(_named_days(text[:LONGEST], said), key=lambda each: each.start)


def _named_days(text: str, said: date) -> Iterator[NamedDay]:
    # Every form stays near its digits, and is slow to try at each letter elsewhere.
    first, last = _DIGIT.search(text), _DIGIT.search(text[::-1])
    if not (first and last):
        return
    for form in _FORMS:
        for found in form.finditer(text, max(first.start() - _NEAR, 0), len(text) - last.start() + _NEAR):
            if day := _day_in(found, said):
                yield NamedDay(day, found.start())


def _day_in(found: re.Match[str], said: date) -> date | None:
    month = int(found["month"]) if found["month"].isdigit() else MONTH_NUMBERS.get(found["month"].lower())
    years = [int(found["year"])] if found["year"] else range(said.year - 1, said.year + 2)
    for year in years if month else ():
        with suppress(ValueError):
            day = date(year, month or 0, int(found["day"]))
            if found["year"] or said - day <= LOOKS_BACK:
                return day
    return None


def with_plain_days(text: str, said: date) -> str:
    """Return a text with each day that it names written as `2026-11-03`, so that two spellings compare as one."""

    def plain(found: re.Match[str]) -> str:
        # At the end of a sentence, `4.2.` is as likely a version.
        day = None if re.fullmatch(r"\d\d?\.\d\.", found[0]) else _day_in(found, said)
        return f" {day}{'.' if found[0][-1] == '.' and found[0][-2].isalpha() else ''} " if day else found[0]

    for form in _FORMS:
        text = form.sub(plain, text)
    for word, days in (("yesterday", -1), ("today", 0), ("tomorrow", 1)):
        text = re.sub(rf"(?i)\b{word}\b", str(said + timedelta(days)), text)
    return text


@lru_cache(maxsize=8192)
def timing(item: str, said: date, today: date) -> Timing | None:
    """Return whether an item is coming up, overdue or past, or None where it names no day that it waits for."""
    text = own_text(item)[0][:LONGEST]
    # In `sent on 2 March`, the day reports what was done, and the item is no staler for its having passed.
    days = [day for day, start in named_days(text, said) if day > said or not _reports(text[:start])]
    if not days and "tomorrow" in text.lower():
        days = [said + timedelta(days=1)]
    if not days:
        return None
    if ahead := [day for day in days if day >= today]:
        return Timing("coming", min(ahead))
    return Timing("overdue" if is_task(item) else "passed", max(days))


def _reports(before: str) -> bool:
    """Whether the words before a date say that something was done then, rather than that it is due then."""
    words = read(before.rpartition(",")[2])
    is_limit = bool(words) and words[-1].text in ("for", "by", "until", "to", "before", "due")
    return not is_limit and any(word.kind == "verb" or word.text == "since" for word in words)


def first_day(line: str, said: date) -> date | None:
    """Return the day in a line's `from <date>`, if that was still ahead when the line was said."""
    if "rom" not in line:
        return None
    return next((day for day, start in named_days(line, said) if day > said and _FROM.search(line[:start])), None)


def vague_day(line: str, said: date) -> str | None:
    """Return the words by which a line names a day only in relation to when it was said, such as `tomorrow`."""
    found = _RELATIVE.search(line[:LONGEST])
    return found[0] if found and not named_days(line, said) else None
