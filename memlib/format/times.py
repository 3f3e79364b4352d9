"""The reading and writing of times in a library's files, which are always in UTC."""

from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from memlib.format.patterns import pattern

LONG_AGO = datetime.min.replace(tzinfo=UTC)
"""The time of text that has no date."""

_DAY = pattern(r"(?<!\d)(\d{4})\\?[-/.](\d\d?)\\?[-/.](\d\d?)(?!\d)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WORDED_DAY = pattern(r"(?:(\d\d?)\w{0,2} ([a-z]{3})[a-z]*\.?|\b([a-z]{3})[a-z]*\.? (\d\d?)\w{0,2}),? (\d{4})")


def write_time(time: datetime, precision: str = "seconds") -> str:
    return time.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


@lru_cache(maxsize=1024)
def write_day(time: datetime) -> str:
    return time.astimezone(UTC).date().isoformat()


def earliest_today(now: datetime) -> date:
    """Return the earlier of the local and the UTC date, so that nothing expires before its day is over in both."""
    return min(now.date(), now.astimezone(UTC).date())


def is_unconfirmed(time: datetime, now: datetime, days: int) -> bool:
    """Whether an item of this time has gone so many days unconfirmed. Nobody can have confirmed it in the future."""
    return time <= now - timedelta(days=min(days, 100_000)) or time > now + timedelta(days=min(days, 1))


def read_time(text: str) -> datetime | None:
    """Parse an ISO 8601 date or time, or return None. One without a zone is UTC."""
    try:
        time = datetime.fromisoformat(text.strip())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def day_in(text: str) -> datetime | None:
    """Return the start of the first day that the text names without ambiguity, if it names one."""
    try:
        if day := _DAY.search(text):
            return datetime(int(day[1]), int(day[2]), int(day[3]), tzinfo=UTC)
        if day := _WORDED_DAY.search(text.lower()):
            return datetime(int(day[5]), _MONTHS.index(day[2] or day[3]) + 1, int(day[1] or day[4]), tzinfo=UTC)
    except ValueError:
        pass
    return None


def zone_of(now: datetime) -> tzinfo | None:
    """Return the user's time zone, given the present in it. None is the machine's, as `astimezone` takes it.

    The machine gives the present with a fixed offset, which would be wrong across a change to summer time.
    """
    is_the_machines = isinstance(now.tzinfo, timezone) and now.utcoffset() == now.astimezone().utcoffset()
    return None if is_the_machines else now.tzinfo


def known_time(time: datetime) -> datetime | None:
    """Return the time, or None for text that has no date."""
    return time if time > LONG_AGO else None


def local_day(time: datetime, zone: tzinfo | None) -> date | None:
    """Return the day of a time in the user's zone, or None for text that has no date."""
    return _in_zone(time, zone).date() if time > LONG_AGO else None


def local_time(time: datetime, zone: tzinfo | None) -> str | None:
    """Write a time in the user's zone, to the minute and with its offset. Text that has no date gives None."""
    if time <= LONG_AGO:
        return None
    if _is_only_a_day(time):
        return write_day(time)
    return _in_zone(time, zone).isoformat(" ", "minutes").replace("+00:00", "Z")


def _is_only_a_day(time: datetime) -> bool:
    """Whether a time is midnight UTC, which stands for a day without a time, and is that day everywhere."""
    return time.tzinfo is UTC and time.time() == LONG_AGO.time()


def _in_zone(time: datetime, zone: tzinfo | None) -> datetime:
    try:
        return time if _is_only_a_day(time) else time.astimezone(zone)
    except (OverflowError, OSError, ValueError):
        return time


def start_of(day: date | None) -> datetime:
    """Return the time that stands for a day of which no more is known."""
    return datetime(day.year, day.month, day.day, tzinfo=UTC) if day else LONG_AGO
