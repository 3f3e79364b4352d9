"""The time that a waiting entry gets in the record.

The values of a key take effect in the order of their times, which a wrong clock would turn round. So an entry is dated
just after any stored line that has one of its keys and that its note is known to follow.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import groupby
from operator import attrgetter

from memlib.format.addendum import Note
from memlib.format.times import LONG_AGO
from memlib.view.facts import key_of
from memlib.view.lines import Line


def with_entry_times(lines: Sequence[Line], notes: Sequence[Note]) -> Sequence[Line]:
    """Return the lines, with each waiting entry dated after the stored lines that it is known to follow.

    The waiting lines are last among them, and come from these notes.
    """
    first = min((note.time for note in notes), default=None)
    later = defaultdict(list)
    for line in (line for line in lines if line.time >= first and not line.waiting) if first else ():
        later[key_of(line.text)].append(line.time)
    if not later:
        return lines
    by_digest, moved = {note.digest: note for note in notes}, dict[str | None, datetime]()
    dated = [line for line in lines if not line.waiting]
    for (digest, _), group in groupby((line for line in lines if line.waiting), attrgetter("digest", "subject")):
        entry = list(group)
        keys = {key_of(line.text) for line in entry} - {None}
        times = [time for key in keys for time in later[key] if by_digest[digest].follows(time)]
        latest = max([*times, *(moved.get(key, LONG_AGO) for key in keys)], default=LONG_AGO)
        if latest > entry[0].time:
            entry = [line._replace(time=latest + timedelta(milliseconds=1)) for line in entry]
            moved |= dict.fromkeys(keys, entry[0].time)
        dated += entry
    return dated
