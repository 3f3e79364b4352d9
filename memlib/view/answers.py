"""What the answers in the record and the waiting notes say together."""

from collections.abc import Iterable
from datetime import datetime
from operator import itemgetter
from typing import Protocol

from memlib.format.answers import Answer, Ruling, answer_in
from memlib.format.keys import subject_key
from memlib.format.references import is_quoted
from memlib.view.lines import Line


class Cited(Protocol):
    """A line or a statement, as far as an answer names it."""

    @property
    def ref(self) -> str: ...

    @property
    def text(self) -> str: ...


class Answers:
    """The answers among some lines. Where two disagree, the later one counts.

    An answer is about the line that has its reference and its quotation, since two lines may share the first by chance.
    """

    def __init__(self, lines: Iterable[Line] = ()) -> None:
        self.by_reference: dict[str, list[tuple[datetime, Answer]]] = {}
        """The answers about lines, oldest first, each with the time from which it counts."""
        self.subjects: dict[frozenset[str], bool] = {}
        """For the keys of two subjects, whether they are one."""
        self._decided: dict[frozenset[str], datetime] = {}
        """When each of the `subjects` was decided."""
        self.add(lines)

    def add(self, lines: Iterable[Line]) -> None:
        """Take in the answers among further lines."""
        for line in lines:
            if answer := answer_in(line.text):
                self._add(answer, max(answer.as_of or line.time, line.time))

    def _add(self, answer: Answer, time: datetime) -> None:
        if answer.ref:
            answers = self.by_reference.setdefault(answer.ref, [])
            answers.append((time, answer))
            answers.sort(key=itemgetter(0))
            return
        pair = frozenset(map(subject_key, (answer.quote, answer.other)))
        if time >= self._decided.get(pair, time):
            self._decided[pair], self.subjects[pair] = time, answer.ruling == "same subject"

    def latest(self, ref: str) -> datetime | None:
        """Return when anything was last said under a reference."""
        return self.by_reference[ref][-1][0] if ref in self.by_reference else None

    def kept(self, line: Cited) -> datetime | None:
        """Return when somebody last said that a line still holds, whatever had been filed until then."""
        return self._last(line.ref, line.text, "still holds")[0] if self.by_reference else None

    def holds_despite(self, line: Cited, later: datetime) -> bool:
        """Whether somebody who could know of what was filed at this time has said that the line still holds."""
        kept = self.kept(line)
        return kept is not None and kept >= later

    def has_ended(self, ref: str, text: str, since: datetime) -> bool:
        """Whether somebody has said after this time that a line no longer holds."""
        ended = self._last(ref, text, "no longer holds")[0]
        return ended is not None and ended > since

    def pin(self, ref: str, text: str) -> bool | None:
        """Return whether a line was last pinned or unpinned, or None if it was neither."""
        ruling = self._last(ref, text, "pinned", "unpinned")[1]
        return None if ruling is None else ruling == "pinned"

    def _last(self, ref: str, text: str, *rulings: Ruling) -> tuple[datetime, Ruling] | tuple[None, None]:
        for time, answer in reversed(self.by_reference.get(ref, ())):
            if answer.ruling in rulings and is_quoted(answer.quote, text):
                return time, answer.ruling
        return None, None
