"""The wait that a service asks for with `Retry-After`. It holds for every request, of every thread and command.

Microsoft blocks an app that goes on sending while it is throttled.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from memlib.backends.cloud.retry import PATIENCE
from memlib.backends.errors import Interrupted
from memlib.clock import Clock
from memlib.local import folders, platforms

LONGEST = 24 * 3600
"""The most seconds for which a service is obeyed."""


class Pause:
    """The time before which nothing may be sent to one service. It is kept in a file, for other processes to see."""

    def __init__(self, scheme: str, home: Path) -> None:
        self._scheme, self._clock = scheme, Clock()
        self._path = folders.CACHE.path(home) / f"{scheme}-pause.json"
        self._span = (0.0, 0.0)
        """When this process was last asked to wait, and until when. It serves where the file cannot be written."""

    def note(self, headers: Mapping[str, str]) -> None:
        """Begin the wait that a refusal's headers ask for, unless a longer one is running."""
        seconds = min(retry_after(headers), LONGEST)
        if seconds > self._remaining():
            now = self._clock.now().timestamp()
            self._span = now, now + seconds
            with suppress(OSError):
                platforms.write_disposable(self._path, json.dumps(self._span).encode())

    def wait(self) -> None:
        """Return once a request may be sent. Raises `Interrupted` at once if that is more than `PATIENCE` away."""
        while seconds := self._remaining():
            if seconds > PATIENCE:
                end = self._clock.now() + timedelta(seconds=seconds + 1)
                raise Interrupted(
                    f"The service is limiting requests, so memlib sends none to {self._scheme} until {end:%H:%M:%S}.",
                    seconds,
                )
            self._clock.sleep(seconds)

    def _remaining(self) -> float:
        spans = [self._span]
        with suppress(OSError, ValueError, TypeError):
            start, end = map(float, json.loads(self._path.read_bytes()))
            spans.append((start, end))
        # A wait that has not begun was noted before the clock was put back.
        now = self._clock.now().timestamp()
        return max((end - now for start, end in spans if start <= now < end), default=0)


def retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds for which a reply asks to wait, as a number or as a date. 0 if it does not."""
    from email.utils import parsedate_to_datetime

    asked = next((str(value).strip() for name, value in headers.items() if name.lower() == "retry-after"), "0")
    if re.fullmatch(r"\d+(\.\d+)?", asked):
        return float(asked)
    with suppress(ValueError, TypeError):
        return max(0, (parsedate_to_datetime(asked) - Clock().now()).total_seconds())
    return 0
