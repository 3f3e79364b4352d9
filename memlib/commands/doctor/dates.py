"""Dates in the future, which a wrong clock has left in the library."""

from collections.abc import Iterator
from datetime import datetime

from memlib.format.addendum import CLOCK_SLACK
from memlib.format.manifest import Notice
from memlib.format.names import FORGOTTEN, INDEX_FILE, SHORT_TERM_FILE
from memlib.format.times import write_time
from memlib.view.view import View

_ADVICE = "a clock is or was wrong, so check each machine's; whatever is filed later outranks that date"


def future_dates(view: View) -> Iterator[Notice]:
    """Yield a notice for each file that has a date in the future, which names the latest."""
    latest = {file: time for time, file in sorted(_dates(view)) if time > view.now + CLOCK_SLACK}
    for file, time in latest.items():
        yield Notice(file, f"it has a date in the future, {write_time(time, 'minutes')}: {_ADVICE}")


def _dates(view: View) -> Iterator[tuple[datetime, str]]:
    """Yield the time of every pass, entry, state item and tombstone, each with the name of its file."""
    core = view.core
    yield from ((row.time, core.files[INDEX_FILE].name) for row in core.index.passes)
    for number, record in core.records.items():
        yield from ((entry.time, core.files[number].name) for entry in record.marked)
    items = (item for entry in core.state.entries for item in entry.items if item.is_dated)
    yield from ((item.time, core.files[SHORT_TERM_FILE].name) for item in items)
    yield from ((each.time, FORGOTTEN) for each in core.root.tombstones)
