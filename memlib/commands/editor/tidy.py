"""The check for subjects whose state has grown, or gone unconfirmed, so far that somebody should tidy it."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from memlib.config import Config
from memlib.format.markdown import one_line
from memlib.format.times import LONG_AGO, read_time, write_time
from memlib.local import activity
from memlib.local.invocation import runnable
from memlib.view.state import CurrentState

REST = timedelta(days=7)
"""How long a subject that was judged on this machine is left alone, whatever came of it."""
STALE_ITEMS = 3
BYTES_PER_ITEM = 300
"""The size that counts as one item, so that long items and earlier values weigh as much as many short items."""


class DueSubject(NamedTuple):
    """A subject that is due for a tidy, with the numbers of its items and of its stale ones."""

    subject: str
    items: int
    stale: int


class TidyCheck(NamedTuple):
    """The limits beyond which a subject of one library is due for a tidy."""

    location: str
    now: datetime
    items: int
    days: int

    @classmethod
    def of(cls, location: str, now: datetime, config: Config) -> "TidyCheck":
        return cls(location, now, config.get("tidy.items"), config.get("tidy.days"))

    def due(self, state: CurrentState) -> list[DueSubject]:
        """Return the subjects that are due, the worst first."""
        found, cut_off = [], self.now - timedelta(days=min(self.days, 100_000))
        for entry in state.entries.values():
            slots = [slot for slot in entry.slots if slot.text is not None]
            stale = sum(slot.time <= cut_off for slot in slots)
            texts = [*(slot.text or "" for slot in slots), *(each.text for slot in slots for each in slot.earlier)]
            weight = max(len(slots), sum(map(len, texts)) // BYTES_PER_ITEM)
            if (weight > self.items or stale >= STALE_ITEMS) and not self._is_resting(entry.subject):
                found.append(DueSubject(entry.subject, len(slots), stale))
        return sorted(found, key=lambda due: -due.items - due.stale)

    def offer(self, state: CurrentState) -> str:
        """Word a request to an assistant to tidy the worst subject. Return an empty text if none is due."""
        due = self.due(state)
        if not due:
            return ""
        subject, items, stale = due[0]
        name = one_line(subject)[:80] or "general"
        unconfirmed = f", {stale} unconfirmed for {self.days} days" if stale else ""
        return (
            f"State for “{name}” is due for a tidy ({items} items{unconfirmed}). At a pause in the work, do it: "
            f"call memory_plan with that subject, or run {runnable('absorb --plan-out FILE --subject SUBJECT')}."
        )

    def note_done(self, subjects: Iterable[str]) -> None:
        """Record on this machine that these subjects were judged, so that they rest for a while."""
        for subject in subjects:
            activity.keep("tidied", f"{self.location}|{subject}", time=write_time(self.now))

    def _is_resting(self, subject: str) -> bool:
        last = read_time(str(activity.kept("tidied", f"{self.location}|{subject}").get("time"))) or LONG_AGO
        return self.now - last < REST
