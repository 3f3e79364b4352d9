"""What the answers in the record and the waiting notes say together."""

from collections.abc import Iterable
from datetime import datetime
from typing import TypeVar

from memlib.format.answers import Answer, answer_in
from memlib.format.keys import subject_key
from memlib.view.lines import Line

K = TypeVar("K")


class Answers:
    """The answers among some lines, by the reference that each is about. Where two disagree, the later one counts."""

    def __init__(self, lines: Iterable[Line] = ()) -> None:
        self.kept: dict[str, datetime] = {}
        """When somebody last said that a line still holds, whatever had been filed until then."""
        self.ended: dict[str, datetime] = {}
        """When somebody last said that it no longer holds."""
        self.pins: dict[str, bool] = {}
        self.subjects: dict[frozenset[str], bool] = {}
        """For the keys of two subjects, whether they are one."""
        self.latest: dict[str, datetime] = {}
        """When anything was last said of a line."""
        self._decided: dict[str | frozenset[str], datetime] = {}
        """When each of the `pins` and `subjects` was decided."""
        self.add(lines)

    def add(self, lines: Iterable[Line]) -> None:
        """Take in the answers among further lines."""
        for line in lines:
            if answer := answer_in(line.text):
                self._add(answer, max(answer.as_of or line.time, line.time))

    def _add(self, answer: Answer, time: datetime) -> None:
        _raise(self.latest, answer.ref, time)
        if answer.ruling == "still holds":
            _raise(self.kept, answer.ref, time)
        elif answer.ruling == "no longer holds":
            _raise(self.ended, answer.ref, time)
        elif answer.ref:
            if _raise(self._decided, answer.ref, time):
                self.pins[answer.ref] = answer.ruling == "pinned"
        elif _raise(self._decided, pair := frozenset(map(subject_key, (answer.quote, answer.other))), time):
            self.subjects[pair] = answer.ruling == "same subject"

    def holds_despite(self, ref: str, later: datetime) -> bool:
        """Whether somebody who could know of what was filed at this time has said that the line still holds."""
        return ref in self.kept and self.kept[ref] >= later


def _raise(times: dict[K, datetime], key: K, time: datetime) -> bool:
    """Give a key this time unless it has a later one. Returns whether it has this one now."""
    times[key] = max(time, times.get(key, time))
    return times[key] == time
