"""The run that the scheduler starts every hour. It decides whether a pass is due, so a missed hour costs nothing."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Protocol

from memlib.commands.schedule.absorbers import Absorbers
from memlib.commands.status import Status
from memlib.config import Config
from memlib.errors import MemlibError, TryLater
from memlib.format.times import LONG_AGO, read_time, write_time
from memlib.local import activity
from memlib.passes.result import PassResult
from memlib.passes.staleness import OlderCopy
from memlib.view.core import CoreFileError
from memlib.view.root import ALARM, Root

DAILY = timedelta(hours=23, minutes=30)
"""The time between passes. A whole day would put the pass off by an hour whenever a run came a second early."""
PATIENCE = timedelta(hours=12)
"""How long runs may be put off in a row before that counts as a failure."""
TRIES = 6
"""How many runs must be put off as well, so that a laptop which wakes twice before its network raises no alarm."""
_LEFT_BY_TWO_PASSES = ("conflict copy", "stale")
_NEW_TURN = "This machine is to absorb the synced library, once the others have had time to learn of that."


@dataclass(frozen=True)
class Run:
    """What one scheduled run did."""

    result: PassResult | None = None
    """The pass, or None where none was due, or it was put off."""
    put_off: str | None = None
    """Why the pass waits for the next run."""
    absorber: str | None = None
    """The other machine that absorbs this synced library on schedule, if one does."""


class Absorbable(Protocol):
    """The part of `Library` that a schedule needs. `Library` itself is a layer above."""

    @property
    def location(self) -> str: ...

    def status(self) -> Status: ...

    def absorb(self) -> PassResult: ...

    def doctor(self, *, fix: bool, agree: Callable[[Sequence[Any]], bool]) -> object: ...

    def _root(self) -> Root: ...


def absorbers_of(root: Root, now: datetime) -> Absorbers | None:
    """Return the claims to absorb a library, or None where no sync client keeps it and any machine may."""
    return Absorbers(root, now) if root.store.synced else None


def run(
    wanted: str | None, open_library: Callable[[str | None], Absorbable], now: datetime, take_over: bool = False
) -> Run:
    """Absorb if the daily pass is due, the root is over the alarm, or the last run did not succeed.

    In a synced folder only the machine that has the turn does, which with `take_over` is this one. The outcome is
    recorded for `status` and `context`, a library that cannot be opened included. Raises what the pass raises, except
    that `TryLater` is no failure until it persists.
    """
    _, location = Config().choose(wanted)
    try:
        library = open_library(wanted)
        location = library.location
        before = activity.kept("schedule", location)
        root = library._root()
        absorbers = absorbers_of(root, now)
        if absorbers and take_over:
            absorbers.take_turn()
        if absorbers and not absorbers.may_absorb():
            activity.note_scheduled_run(location, now, absorbed=before.get("absorbed"))
            return Run(absorber=absorbers.other.name) if absorbers.other else Run(put_off=_NEW_TURN)
        result = None
        if _is_due(before, now) or len(root.addenda) > ALARM:
            result = _absorb_in_turn(library) if absorbers else library.absorb()
        if absorbers:
            absorbers.renew_turn()
        if result:
            # Nobody waits for this run, so it fills the view's cache for the day's first reader.
            with suppress(MemlibError):
                library.status()
    except TryLater as error:
        return _put_off(location, now, error)
    except Exception as error:
        absorbed = activity.kept("schedule", location).get("absorbed")
        activity.note_scheduled_run(location, now, str(error) or repr(error), absorbed=absorbed)
        raise
    activity.note_scheduled_run(location, now, absorbed=write_time(now) if result else before["absorbed"])
    return Run(result)


def _absorb_in_turn(library: Absorbable) -> PassResult:
    """Absorb, first joining what the sync client has left of two passes, as after a machine was cut off for days."""
    try:
        return library.absorb()
    except (CoreFileError, OlderCopy):
        library.doctor(fix=True, agree=lambda findings: all(each.kind in _LEFT_BY_TWO_PASSES for each in findings))
        return library.absorb()


def _is_due(before: dict[str, Any], now: datetime) -> bool:
    """Return whether a pass is due, given the record of the last run."""
    age = now - (read_time(before.get("absorbed") or "") or LONG_AGO)
    # A time ahead of the clock must not stop the passes until it comes.
    return bool(before.get("failure") or before.get("tries")) or not timedelta() <= age < DAILY


def _put_off(location: str, now: datetime, error: TryLater) -> Run:
    """Record that the pass has to wait. Raises `MemlibError` once it has waited too long and too often."""
    before = activity.kept("schedule", location)
    since, tries = before.get("since") or write_time(now), before.get("tries", 0) + 1
    persists = tries >= TRIES and now - (read_time(since) or now) >= PATIENCE
    failure = f"It has been put off since {since}. {error}" if persists else before.get("failure")
    activity.note_scheduled_run(location, now, failure, absorbed=before.get("absorbed"), since=since, tries=tries)
    if persists:
        raise MemlibError(failure) from error
    return Run(put_off=str(error))
