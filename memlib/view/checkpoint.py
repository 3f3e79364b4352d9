"""State with the waiting notes applied, resumed from where an earlier read had got to."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from memlib.format.addendum import Note
from memlib.format.names import SHORT_TERM_FILE
from memlib.format.state import State
from memlib.format.times import zone_of
from memlib.view.cache import Cache
from memlib.view.core import Core
from memlib.view.state import CurrentState

WORTH_KEEPING = 10
"""Fewer notes than this are applied about as fast as the result could be kept."""


def state_after(notes: Sequence[Note], stored: State, core: Core, now: datetime, *, may_resume: bool) -> CurrentState:
    """Return the stored state with these notes applied in turn, and nothing expired yet.

    `may_resume` only where `stored` is the whole of the short-term file.
    """
    zone, file = zone_of(now), core.files.get(SHORT_TERM_FILE)
    is_kept = may_resume and len(notes) >= WORTH_KEEPING and _latest(stored, notes) <= now
    cache = Cache.of(core.root) if is_kept else Cache()
    basis = repr([file and file.fingerprint, core.routing.version, str(zone or time.tzname), now.utcoffset()])
    shared: list[Any] = [core.routing, *filter(None, [zone]), *notes]

    def version(count: int) -> str:
        dated = ((each.name, each.digest, each.time, each.written, each.guessed) for each in notes[:count])
        return repr([basis, *dated]) if cache.folder else ""

    count = cache.load("applied", basis) or 0
    state: CurrentState | None = cache.load("state", version(count), shared)
    if not state:
        state, count = CurrentState(stored, core.routing, zone), 0
    for note in notes[count:]:
        state.apply(note)
    if cache.folder and len(notes) - count >= WORTH_KEEPING:
        cache.save("state", version(len(notes)), state, shared)
        cache.save("applied", basis, len(notes))
    return state


def _latest(stored: State, notes: Sequence[Note]) -> datetime:
    """Return the latest time of any note or item. While that is ahead, what a note does depends on when it is read."""
    items = (item.time for entry in filter(None, (*stored.entries, stored.carried_up)) for item in entry.items)
    return max([*items, *(max(note.time, note.written) for note in notes)])
