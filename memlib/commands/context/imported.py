"""How imported lines share a context: what their tool always loaded first, then each file in turn, the newest first.

A queue yields a file's lines in order, each with a running cost. `budget.py` always takes the next line from the queue
whose cost is lowest, so a cheaper line is shown sooner.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from datetime import datetime
from posixpath import basename
from typing import NamedTuple

from memlib.commands.context.page import Pick, size
from memlib.commands.context.subjects import SubjectLines
from memlib.format.import_mark import Role
from memlib.format.patterns import pattern
from memlib.view.statements import Statement

Queue = Iterator[tuple[int, Pick]]

SHORTEST = 200
"""However many files share the room, a line keeps so many bytes."""
FIRST_LINE, EACH_NEWER_FILE = 300, 10
"""What a file's first line counts as, whatever its length, and what each newer file adds to that."""
_WEIGHTS: dict[Role, int] = {"index": 2, "log": 6}
_NOTE_WEIGHT = 16
_LEADING = ("index", "rule", "summary")
_LINK = pattern(r"([^/()]+\.md)\)")


def role_of(statement: Statement) -> Role | None:
    """Return what an imported line was to its source. Facts and the user's own words rank as if they had been filed."""
    is_plain = statement.imported and not (statement.fact or statement.is_stated)
    return statement.imported.role if statement.imported and is_plain else None


class _File(NamedTuple):
    """The lines that one subject has from one file, or from all its daily notes."""

    subject: SubjectLines
    places: list[int]
    """In the order of their claim on the room."""

    @property
    def first(self) -> Statement:
        return self.subject.statements[self.places[0]]


class ImportedFiles:
    """The imported lines of a page's subjects, by file. `limit` is the bytes after which any line is cut short."""

    def __init__(self, subjects: Sequence[SubjectLines], budget: int, limit: int) -> None:
        lines = (line for subject in subjects for line in subject.statements.notable.values())
        indexes = (line.text for line in lines if role_of(line) == "index")
        linked = {name for text in indexes for name in _LINK.findall(text)}
        self._of = {subject: _files_of(subject, linked) for subject in subjects}
        files = sorted((file for each in self._of.values() for file in each), key=_time)
        self._newer = {(file.subject, file.places[0]): rank for rank, file in enumerate(reversed(files))}
        self._limit = limit
        self._note_limit = min(limit, max(SHORTEST, budget // max(len(files), 1) // 2))

    def queues(self, subject: SubjectLines) -> Iterator[Queue]:
        """Yield a queue for each file that a subject has lines from."""
        return (self._queue(file, file.places) for file in self._of[subject])

    def essentials(self, subject: SubjectLines) -> Iterator[Queue]:
        """Yield the same queues without the account of how each rule came about."""
        for file in self._of[subject]:
            yield self._queue(file, file.places[:1] if role_of(file.first) == "rule" else file.places)

    def accounts(self, subject: SubjectLines) -> set[int]:
        """Return the places of the lines that `essentials` leaves out."""
        return {place for file in self._of[subject] if role_of(file.first) == "rule" for place in file.places[1:]}

    def indexes(self, subject: SubjectLines) -> Iterator[Queue]:
        """Yield the queues of the files that a subject's source put before its assistant at every start."""
        return (self._queue(file, file.places) for file in self._of[subject] if role_of(file.first) == "index")

    def rules(self, subject: SubjectLines) -> Iterator[Pick]:
        """Yield a subject's rules in short, the newest first."""
        files = [file for file in self._of[subject] if role_of(file.first) == "rule"]
        return (Pick(subject, file.places[0], self._limit) for file in sorted(files, key=_time, reverse=True))

    def _queue(self, file: _File, places: Sequence[int]) -> Queue:
        is_note = role_of(file.first) in ("summary", "note")
        total = FIRST_LINE + EACH_NEWER_FILE * self._newer[file.subject, file.places[0]] if is_note else 0
        for place in places:
            statement = file.subject.statements[place]
            role = role_of(statement) or "note"
            limit = self._limit if role in ("index", "rule") else self._note_limit
            if place != file.places[0]:
                total += _WEIGHTS.get(role, _NOTE_WEIGHT) * max(min(size(statement.text), limit), SHORTEST // 4)
            yield total, Pick(file.subject, place, limit)


def _time(file: _File) -> datetime:
    return file.first.time


def _files_of(subject: SubjectLines, linked: Set[str]) -> list[_File]:
    """Sort a subject's imported lines by file. In each, what sums it up leads, and then the newest of the rest.

    An index has summed up the files that it has `linked` already, so their own summaries come last.
    """
    ranked = defaultdict(list)
    for place, statement in subject.statements.notable.items():
        if statement.imported and (role := role_of(statement)):
            path = statement.imported.path
            is_repeat = role == "summary" and basename(path) in linked
            age = 0 if role == "index" else -statement.time.timestamp()
            ranked["" if role == "log" else path].append((is_repeat, role not in _LEADING, age, place))
    return [_File(subject, [rank[-1] for rank in sorted(each)]) for each in ranked.values()]
