"""The driver of the replays: it files an invented life's notes at their times, and absorbs every night."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from memlib import Config, Library
from memlib.backends import open_store
from memlib.format.compose import compose_body
from memlib.local.folders import data_home
from tests.support import SAMPLES, FakeClock, file_without_receipt

NIGHT = timedelta(days=1, hours=3)


class Step(NamedTuple):
    """A note that was filed, with its number in the life and its receipt; or with no note, a night's pass."""

    number: int | None = None
    note: dict | None = None
    receipt: object = None
    """None for a connector's file, and in a life without `receipts`."""


class Life:
    """One sample life, to be lived in the library at `memory`."""

    def __init__(self, memory, name="six-weeks", *, receipts=True):
        self.sample = json.loads((SAMPLES / f"{name}.json").read_text(encoding="utf-8"))
        self.notes, self._memory = self.sample["notes"], Path(memory)
        self._receipts = receipts
        self.clock = FakeClock(datetime.fromisoformat(self.notes[0]["time"]))
        self.library = Library(open_store(str(memory), data_home()), Config(), clock=self.clock)

    def live(self):
        """Yield each step once it is done. The clock ends in the early hours of the day on which the life is asked."""
        for number, note in enumerate(self.notes):
            time = datetime.fromisoformat(note["time"])
            yield from self._nights_until(time)
            self.clock.time = time
            yield Step(number, note, self._file(note))
        yield from self._nights_until(datetime.fromisoformat(self.sample["asked"] + "T09:00Z"))

    def _nights_until(self, time):
        while (night := datetime.combine(self.clock.time.date(), datetime.min.time(), UTC) + NIGHT) < time:
            self.clock.time = night
            self.library.absorb()
            yield Step()

    def _file(self, note):
        blocks = {name: note.get(name, []) for name in ("long", "short", "drop")}
        if note["by"] == "tool" and not self._receipts:
            return file_without_receipt(self.library, note["subject"], note["title"], **blocks)
        if note["by"] == "tool":
            return self.library.file(note["subject"], title=note["title"], **blocks)
        body = compose_body(note["subject"], note["title"], "phone", **blocks)
        path = self._memory / f"mem-{self.clock.time:%Y-%m-%dT%H%M}Z.md"
        path.write_text(body, encoding="utf-8")
        os.utime(path, (self.clock.time.timestamp(),) * 2)
        return None
