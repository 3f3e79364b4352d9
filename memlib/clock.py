"""Time and chance, in one object that tests can replace."""

import os
import time
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo


class Clock:
    """The system's time and randomness."""

    def now(self) -> datetime:
        """Return the present moment, in the local time zone."""
        return datetime.now(UTC).astimezone()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def token(self) -> str:
        """Return six random hex digits, to make a name unique."""
        return os.urandom(3).hex()

    def attempts(self, patience: float) -> Iterator[int]:
        """Count attempts, the first at once and the rest with back-off, until `patience` seconds were slept."""
        attempt, slept, pause = 0, 0.0, 0.02
        yield attempt
        while slept < patience:
            self.sleep(pause)
            attempt += 1
            slept += pause
            pause = min(pause * 2, 5.0)
            yield attempt


class ZonedClock(Clock):
    """Another clock, whose present is given in the time zone that the user has set."""

    def __init__(self, clock: Clock, zone: tzinfo) -> None:
        self._clock, self._zone = clock, zone

    def now(self) -> datetime:
        return self._clock.now().astimezone(self._zone)

    def sleep(self, seconds: float) -> None:
        self._clock.sleep(seconds)

    def token(self) -> str:
        return self._clock.token()
