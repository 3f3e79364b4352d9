"""What earlier imports have brought into a library, and which file each line came from.

It is told from the library's files alone, so that any machine adds the same items, and only once.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from posixpath import basename
from typing import NamedTuple

from memlib.commands.importers.addenda import TITLE, WRITER, heading_line
from memlib.commands.importers.items import ImportedItem
from memlib.format.addendum import Note, in_order
from memlib.format.answers import answer_in
from memlib.format.items import with_headings
from memlib.format.keys import name_key, subject_key
from memlib.format.markdown import one_line
from memlib.format.names import stamp_of
from memlib.format.references import wording
from memlib.view.archive import Archive
from memlib.view.core import Core
from memlib.view.lines import Line, waiting_lines
from memlib.view.notes import read_notes
from memlib.view.view import View

_READ_BATCH = 32


class LineKey(NamedTuple):
    """What a line and the item that it was made from have in common."""

    subject: str
    heading: str
    words: str

    @classmethod
    def of_item(cls, item: ImportedItem) -> "LineKey":
        return cls(subject_key(item.subject), _heading_key(item.headings), wording(item.text))

    @classmethod
    def of_line(cls, line: Line) -> "LineKey":
        return cls(subject_key(line.subject or ""), name_key(line.heading), wording(line.text))


class FileName(NamedTuple):
    """A file that was imported, as an import mark names it."""

    machine: str
    path: str

    @property
    def is_on_this_disk(self) -> bool:
        return os.path.lexists(os.path.expanduser(self.path))


class Inventory:
    """The lines that imports have filed, without those that a later import has superseded.

    The addenda show what was imported, however the record was edited, so a line that the user has deleted or ended
    does not return. The record serves where they are gone.
    """

    def __init__(self, view: View) -> None:
        self.held: dict[LineKey, Line] = {}
        self.ended: dict[LineKey, datetime] = {}
        """When an import found that a line had left its file."""
        self.files: defaultdict[FileName, set[LineKey]] = defaultdict(set)
        """All the lines that each file has given, be they held or ended."""
        self.unmarked: list[Line] = []
        """The lines whose file is not known: those filed by other writers, or before imports had marks."""
        self._by_name: defaultdict[str, set[FileName]] = defaultdict(set)
        notes = sorted({note.digest: note for note in _import_notes(view.core, view.now)}.values(), key=in_order)
        digests = {"", *(note.digest for note in notes)}
        only_in_the_record = [line for line in view.core.record_lines() if line.digest not in digests]
        self._replay([*only_in_the_record, *waiting_lines(notes, view.core.routing)])
        self._by_words: defaultdict[tuple[str, str], list[Line]] = defaultdict(list)
        for line in self.unmarked:
            for words in _rows(line.text):
                self._by_words[subject_key(line.subject or ""), words].append(line)

    def _replay(self, lines: Iterable[Line]) -> None:
        by_reference: dict[str, LineKey] = {}
        unmarked: dict[LineKey, Line] = {}
        for line in (line for line in lines if not line.is_heading or line.text.startswith("- ")):
            if answer := answer_in(line.text):
                if line.title.startswith(TITLE) and (key := by_reference.get(answer.ref)):
                    self.ended[key] = line.time
                    self.held.pop(key, None)
                continue
            key = by_reference[line.ref] = LineKey.of_line(line)
            if line.imported:
                self.held[key] = line
                self.ended.pop(key, None)
                file = FileName(line.imported.machine, line.imported.path)
                self.files[file].add(key)
                self._by_name[basename(file.path)].add(file)
            else:
                unmarked[key] = line
        self.unmarked = list(unmarked.values())

    def namesakes(self, file: FileName) -> set[FileName]:
        """Return the other files that were imported under this one's last name."""
        return self._by_name.get(basename(file.path), set()) - {file}

    def unmarked_copies(self, item: ImportedItem) -> list[list[Line]]:
        """Return, for each row of an item, the unmarked lines that have it where an import used to file it."""
        former = item.former
        subject, heading = (
            subject_key(former.subject or item.subject),
            _heading_key(tuple(dict.fromkeys(former.headings))),
        )
        found = (self._by_words.get((subject, words), ()) for words in _rows(former.text or item.text))
        # A line that reads as a lead-in has no heading of its own.
        return [
            [each for each in lines if each.is_heading or name_key(each.heading).startswith(heading)] for lines in found
        ]


@lru_cache(maxsize=256)
def _heading_key(headings: tuple[str, ...]) -> str:
    """Return the key of these headings as the library will read them back."""
    return name_key(with_headings([heading_line(headings), "- "])[1] or "") if headings else ""


def _rows(text: str) -> list[str]:
    """Return the words on each row of an item, without the quotation marks that take a word's authority away."""
    rows = (one_line(row.replace("“", "").replace("”", "")).removeprefix("- ") for row in text.split("\n"))
    return list(filter(None, rows))


def starts_with(text: str, start: str) -> bool:
    """Whether an item opens with all the rows of another."""
    return _rows(text)[: len(_rows(start))] == _rows(start)


def _import_notes(core: Core, now: datetime) -> Iterator[Note]:
    """Yield the addenda of imports, the waiting ones and then the archived ones.

    In this order, a note that a pass takes from the root meanwhile is in the archive by the time that is listed.
    """
    store = core.root.store
    for listing in (lambda: core.root.addenda, Archive(store, core.archive).everything):
        entries = [entry for entry in listing() if entry.kind != "folder" and stamp_of(entry.name)]
        for start in range(0, len(entries), _READ_BATCH):
            notes = read_notes(store, entries[start : start + _READ_BATCH], now).notes
            yield from (note for note in notes if note.addendum.writer == WRITER)
