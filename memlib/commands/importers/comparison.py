"""Comparing a source with what earlier imports brought in: which items are new, and which lines have left it.

A line is superseded only where its own file shows that it has gone. Where the file is not known, it is only named.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from pathlib import PurePosixPath

from memlib.commands.importers.addenda import TITLE, Ending, NewItem
from memlib.commands.importers.inventory import FileName, Inventory, LineKey, starts_with
from memlib.commands.importers.items import ImportedDocument, ImportedItem
from memlib.commands.importers.markdown_file import BOOKKEEPING
from memlib.commands.importers.report import Skips
from memlib.format.import_mark import ImportMark
from memlib.format.items import is_lead_in, without_bullet
from memlib.format.keys import subject_key
from memlib.format.times import LONG_AGO
from memlib.lazy import cached_property
from memlib.view.facts import fact_in, key_of
from memlib.view.lines import Line
from memlib.view.occurrences import GAP
from memlib.view.view import View

# Fewer characters than this can stand under two subjects by chance.
_DISTINCTIVE_LENGTH = 40


class Comparison:
    """One import's documents, set against a library. `name_of` gives the name that a mark has for a path."""

    def __init__(self, view: View, name_of: Callable[[PurePosixPath], FileName], skips: Skips) -> None:
        self._view, self._name_of, self._skips = view, name_of, skips
        self.new: list[NewItem] = []
        self.known = 0
        """The number of items that the library has already."""
        self._present: set[LineKey] = set()
        """The lines that the source still has."""
        self._subjects: set[str] = set()
        self._followed: set[LineKey] = set()
        """The lines of the files that were read whole, or are gone."""
        self._outgrown: list[Line] = []

    @cached_property
    def _inventory(self) -> Inventory:
        return Inventory(self._view)

    def add(self, document: ImportedDocument, *, alone: bool) -> None:
        """Take in one screened document. One that is imported `alone` may be a copy of another under a new name."""
        file, keys = self._name_of(document.path), [LineKey.of_item(item) for item in document.items]
        names = self._names_of(file, set(keys), document.modified)
        own = {key for each in names for key in self._inventory.files.get(each, ())}
        may_be_a_copy = alone and document.is_named_by_file and not (document.shares_its_subject or own)
        if may_be_a_copy and self._is_a_copy(keys):
            self.known += len(keys)
            return
        if not self._skips.has_damage_in(document.name):
            self._followed |= own
        # A file's subject depends on the folder that it is imported with, so its own lines are known without that.
        by_place = sorted(own, key=self._inventory.held.__contains__) if document.is_named_by_file else ()
        filed_as = {key[1:]: key for key in by_place}
        under_this_name, taken = self._inventory.files.get(file, set()), set()
        for item, key in zip(document.items, keys, strict=True):
            key = key if key in own else filed_as.get(key[1:], key)
            self._subjects |= {key.subject, subject_key(item.former.subject)}
            is_in_another_file = key in self._present and key not in taken
            if is_in_another_file or self._is_known(item, key, document.modified, is_own=key in under_this_name):
                self.known += 1
            else:
                self._take(item, document, file)
                taken.add(key)

    def _is_known(self, item: ImportedItem, key: LineKey, modified: datetime, *, is_own: bool) -> bool:
        """Return whether the library has an item, and note which of its lines the source thereby still has."""
        inventory = self._inventory
        if line := inventory.held.get(key):
            was_withdrawn = line.imported is not None and line.imported.role == "withdrawn"
            if item.role != "withdrawn" or was_withdrawn:
                self._present.add(key)
            return not (is_own and was_withdrawn and item.role != "withdrawn")
        if key in inventory.ended:
            # An old copy of the source must not bring back what its owner has since taken out.
            return item.role == "withdrawn" or not (is_own or modified > inventory.ended[key])
        return bool(inventory.unmarked) and self._is_known_unmarked(item)

    def _is_known_unmarked(self, item: ImportedItem) -> bool:
        """Return whether lines without a mark have all of an item. One that it has outgrown or withdrawn will end."""
        ended, is_withdrawn = self._inventory.ended, item.role == "withdrawn"
        rows = self._inventory.unmarked_copies(item)
        held = [[line for line in lines if LineKey.of_line(line) not in ended] for lines in rows]
        is_known = bool(rows) and all(rows if is_withdrawn else held)
        if is_known and not is_withdrawn:
            self._present.update(LineKey.of_line(line) for lines in held for line in lines)
        elif held:
            imported = (line for line in held[0] if line.title.startswith(TITLE))
            self._outgrown += (line for line in imported if starts_with(item.former.text or item.text, line.text))
        return is_known

    def _take(self, item: ImportedItem, document: ImportedDocument, file: FileName) -> None:
        # A time in the future would outrank all that is said until then.
        time = item.said or document.modified
        time = min(time, self._view.now) if time > LONG_AGO else self._view.now
        if self._contests_a_correction(item, time):
            self._skips.leave_out(item.place, "you have corrected this key, and only a correction changes it")
            return
        self._present.add(LineKey.of_item(item))
        self.new.append(NewItem(ImportMark(time.replace(microsecond=0), item.role, file.path, file.machine), item))

    def _contests_a_correction(self, item: ImportedItem, time: datetime) -> bool:
        """Return whether a fact is later than the user's own correction of its key, and has the rank to contest it."""
        fact = fact_in(Line(item.text, 1, time, item.subject, None))
        if not fact or fact.origin == "inferred":
            return False
        corrections = (old.line for old in self._view.facts.rivals(fact) if old.origin == "corrected")
        return any(line.time <= time and not line.title.startswith(TITLE) for line in corrections)

    def _names_of(self, file: FileName, keys: Collection[LineKey], modified: datetime) -> Iterator[FileName]:
        """Yield a file's name, and those that it had before it was moved, or has on another machine.

        Such a one ends alike, is not on this disk, and has given mostly lines that this one has, and none newer.
        """
        yield file
        lines = self._inventory.held
        for other in self._inventory.namesakes(file):
            held = [key for key in self._inventory.files[other] if key in lines]
            is_alike = bool(held) and sum(key in keys for key in held) * 2 >= len(held)
            is_elsewhere = is_alike and (other.machine != file.machine or not other.is_on_this_disk)
            if is_elsewhere and all(lines[key].time <= modified for key in held):
                yield other

    def _is_a_copy(self, keys: Sequence[LineKey]) -> bool:
        """Return whether one other subject has all these items, and they are too many words to be there by chance."""
        words = {key.words for key in keys}
        subjects: dict[str, set[str]] = {}
        for key in (*self._inventory.held, *map(LineKey.of_line, self._inventory.unmarked)):
            if key.words in words and key.subject != keys[0].subject:
                subjects.setdefault(key.subject, set()).add(key.words)
        return sum(len(key.heading + key.words) for key in keys) >= _DISTINCTIVE_LENGTH and words in subjects.values()

    def follow_deletions(self, top: PurePosixPath, listed: Collection[PurePosixPath]) -> None:
        """Take note of the files below `top` that were imported before, and that it no longer has."""
        folder, names = self._name_of(top), set(map(self._name_of, listed))
        for file, keys in self._inventory.files.items():
            name = file.path.removeprefix(f"{folder.path}/")
            is_below = file.machine == folder.machine and name != file.path
            if is_below and not (file in names or file.is_on_this_disk or self._skips.has_damage_in(name)):
                self._followed |= keys

    def endings(self) -> list[Ending]:
        """Return the lines that have changed or left their files, each with the new item that has its label."""
        followed = (line for key, line in self._inventory.held.items() if key in self._followed)
        left = [line for line in dict.fromkeys([*followed, *self._outgrown]) if self._has_left(line)]
        # An answer ends every copy of a line, and one that somebody else has filed is not the source's to end.
        filed = {line.ref for line in self._view.lines if not line.title.startswith(TITLE)} if left else ()
        labelled = {
            (*LineKey.of_item(item)[:2], key_of(item.text)): item.text for _, item in self.new if key_of(item.text)
        }
        return [
            Ending(line, labelled.get((*LineKey.of_line(line)[:2], key_of(line.text))))
            for line in left
            if line.ref not in filed
        ]

    def strays(self, title: str) -> list[Line]:
        """Return the lines from a source of this title that this one lacks, and whose own file is not at hand."""
        others = (line for key, line in self._inventory.held.items() if key not in self._followed)
        found = [
            line
            for line in (*self._inventory.unmarked, *others)
            if line.title == title and subject_key(line.subject or "") in self._subjects and self._has_left(line)
            if not (line.is_heading or _was_only_structure(line) or line in self._outgrown)
        ]
        current = {each.ref for statement in self._view.statements for each in statement.with_values()} if found else ()
        return [line for line in found if line.ref in current]

    def _has_left(self, line: Line) -> bool:
        """Whether the source lacks a line. Of one that has had words forgotten, that cannot be told."""
        return LineKey.of_line(line) not in self._present and GAP not in f"{line.subject}{line.heading}{line.text}"


def _was_only_structure(line: Line) -> bool:
    """Whether a line is a title in bold or a bookkeeping field, which only imports without marks filed as lines."""
    return not line.imported and (is_lead_in(without_bullet(line.text)) or key_of(line.text) in BOOKKEEPING)
