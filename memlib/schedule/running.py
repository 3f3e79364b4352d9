"""What the scheduler calls every hour. It decides for itself whether a pass is due, so a missed hour costs nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from memlib import activity
from memlib.absorb.outcome import PassResult
from memlib.errors import MemlibError, TryLater
from memlib.format.times import LONG_AGO, read_time, write_time
from memlib.layout.root import ALARM

DAILY = timedelta(hours=23, minutes=30)
"""Under a day, or a run that came a second early would put the pass off by an hour every day."""
PATIENCE = timedelta(hours=12)
"""How long runs may be put off in a row before that counts as a failure."""
TRIES = 6
"""And how many, so that a laptop which wakes twice before its network does raises no alarm."""


@dataclass(frozen=True)
class Run:
    result: PassResult | None = None
    """None where no pass was due, or it was put off."""
    put_off: str | None = None
    """Why the pass waits for the next run."""


def run(location: str, now: datetime, pending: Callable[[], int], absorb: Callable[[], PassResult]) -> Run:
    """Absorb if the daily pass is due, the root is over the alarm, or the last run did not succeed.

    The outcome is recorded for `status` and `context`. Raises what the pass raises, but `TryLater` only if it persists.
    """
    before = activity.kept("schedule", location)
    absorbed = before.get("absorbed")
    # A time ahead of the clock must not stop the passes until it comes.
    fresh = timedelta() <= now - (read_time(absorbed or "") or LONG_AGO) < DAILY
    try:
        if fresh and not (before.get("failure") or before.get("tries")) and pending() <= ALARM:
            activity.note_scheduled_run(location, now, absorbed=absorbed)
            return Run()
        result = absorb()
    except TryLater as error:
        since, tries = before.get("since") or write_time(now), before.get("tries", 0) + 1
        persists = tries >= TRIES and now - (read_time(since) or now) >= PATIENCE
        failure = f"It has been put off since {since}. {error}" if persists else before.get("failure")
        activity.note_scheduled_run(location, now, failure, absorbed=absorbed, since=since, tries=tries)
        if persists:
            raise MemlibError(failure) from error
        return Run(put_off=str(error))
    except Exception as error:
        activity.note_scheduled_run(location, now, str(error) or repr(error), absorbed=absorbed)
        raise
    activity.note_scheduled_run(location, now, absorbed=write_time(now))
    return Run(result)
