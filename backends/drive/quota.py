"""Keeping under Drive's quota, which allows each user of an app 325,000 units a minute.

Past it Drive refuses everything for up to a minute, without saying for how long. That is 1,625 downloads, which a
large library's archive reaches in seconds.
"""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from memlib.clock import Clock
from memlib.local import folders, platforms

BLOCK = 5_000
"""The units that are entered in the ledger at a time. An everyday command spends less, and never opens it."""
BLOCKS_A_MINUTE = 58
"""This leaves a tenth of the quota for what is not entered yet, and for the user's other machines."""
_MINUTE = 60


def cost_of(request: Any) -> int:
    """Return the units that Drive charges for one of the SDK's requests."""
    if "alt=media" in request.uri:
        return 200
    if request.methodId.endswith(".list"):
        return 100
    return 5 if request.method == "GET" else 50


class Quota:
    """Slows requests down to the quota. The ledger is a file, so that a command knows what the last one spent."""

    def __init__(self, home: Path) -> None:
        self._path = folders.CACHE.path(home) / "gdrive-quota.json"
        self._clock, self._lock = Clock(), Lock()
        self._units = 0
        """What has been spent since the last block was entered."""
        self._ledger: list[float] = []
        """When each of the latest blocks was entered, oldest first."""

    def spend(self, units: int) -> None:
        """Count the units, and return once the quota has room for them. Meanwhile the other threads wait too."""
        with self._lock:
            blocks, self._units = divmod(self._units + units, BLOCK)
            for _ in range(blocks):
                self._enter_block()

    def _enter_block(self) -> None:
        with suppress(OSError, ValueError, TypeError):
            self._ledger = sorted({*self._ledger, *map(float, json.loads(self._path.read_bytes()))})
        now = self._clock.now().timestamp()
        recent = [time for time in self._ledger if now - _MINUTE < time <= now]
        if len(recent) >= BLOCKS_A_MINUTE:
            self._clock.sleep(recent[-BLOCKS_A_MINUTE] + _MINUTE - now)
        self._ledger = [*recent, self._clock.now().timestamp()]
        with suppress(OSError):
            platforms.write_disposable(self._path, json.dumps(self._ledger).encode())
