"""What the answers in the record and the waiting notes say together."""

from collections.abc import Iterable
from datetime import datetime

from memlib.format.answers import answer_in
from memlib.format.keys import subject_key
from memlib.view.lines import Line


class Answers:
    """The answers among some lines, by the reference that each is about. Where two disagree, the later one counts."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self.kept: dict[str, datetime] = {}
        """When somebody last said that a line still holds, whatever had been filed until then."""
        self.ended: dict[str, datetime] = {}
        """When somebody last said that it no longer holds."""
        self.pins: dict[str, bool] = {}
        self.subjects: dict[frozenset[str], bool] = {}
        """For the keys of two subjects, whether they are one."""
        self.latest: dict[str, datetime] = {}
        """When anything was last said of a line."""
        found = ((answer.as_of or line.time, answer) for line in lines if (answer := answer_in(line.text)))
        for time, answer in sorted(found, key=lambda each: each[0]):
            self.latest[answer.ref] = time
            if answer.ruling == "still holds":
                self.kept[answer.ref] = time
            elif answer.ruling == "no longer holds":
                self.ended[answer.ref] = time
            elif answer.ref:
                self.pins[answer.ref] = answer.ruling == "pinned"
            else:
                self.subjects[frozenset(map(subject_key, (answer.quote, answer.other)))] = (
                    answer.ruling == "same subject"
                )

    def holds_despite(self, ref: str, later: datetime) -> bool:
        """Whether somebody who could know of what was filed at this time has said that the line still holds."""
        return ref in self.kept and self.kept[ref] >= later
