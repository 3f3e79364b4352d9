"""What a library has already, told from its files alone, so that any machine adds the same and only once."""

import hashlib
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from memlib.commands.importers.documents import MAX_HEADING, ImportedItem, items_in
from memlib.format.addendum import Note
from memlib.format.keys import subject_key
from memlib.format.markdown import one_line, without_marks
from memlib.format.names import stamp_of
from memlib.view.archive import Archive
from memlib.view.core import Core
from memlib.view.notes import read_notes
from memlib.view.root import Root

WRITER = "memlib-import"
# No disposition starts with this sign, so whatever follows it is text.
HEADING = "##### § "
_BATCH = 32
_TELLING = 40
_ITEM_START = re.compile(r"\n(?=\S)")


def heading_of(item: ImportedItem) -> str:
    return HEADING + " › ".join(item.headings) if item.headings else ""


class Known:
    """How often each item stands under each subject and heading."""

    def __init__(self, root: Root, now: datetime) -> None:
        """The addenda show what was imported, however the record was edited. The record serves where they are gone."""
        self._counts: defaultdict[str, Counter[bytes]] = defaultdict(Counter)
        core, counted = Core(root), set()
        for note in _notes(core, now):
            if note.addendum.writer == WRITER and note.digest not in counted:
                counted.add(note.digest)
                for block in note.addendum.blocks:
                    self._add(block.subject, note.addendum.text_of(block.numbers))
        for record in core.records.values():
            for entry in (entry for entry in record.marked if entry.digest not in counted):
                self._add(entry.subject or "", record.lines[entry.body.start : entry.body.stop])

    def _add(self, subject: str, lines: Sequence[str]) -> None:
        heading = ""
        for text in _ITEM_START.split("\n".join(lines).strip()):
            if text.startswith(HEADING):
                heading = text
            elif text:
                self._counts[subject_key(subject)][_prefixes(heading, text)[-1][0]] += 1

    def has_under_another_name(self, subject: str, items: Sequence[ImportedItem]) -> bool:
        """Whether another subject has all of these, and they are too many words to be there by chance."""
        keys = {_prefixes(heading_of(item), item.text)[-1][0] for item in items}
        is_telling = sum(len(heading_of(item) + item.text) for item in items) >= _TELLING
        others = (counts for other, counts in self._counts.items() if other != subject_key(subject))
        return is_telling and any(keys <= counts.keys() for counts in others)

    def take_new(self, subject: str, items: Sequence[ImportedItem]) -> Iterator[ImportedItem | None]:
        """What is new of one document, which is known from now on, and None for each item that was there."""
        counts, seen = self._counts[subject_key(subject)], Counter[bytes]()
        to_do = [*reversed(items)]
        while to_do:
            item = to_do.pop()
            *starts, (key, _) = _prefixes(heading_of(item), item.text)
            had = next((end for start, end in reversed(starts) if counts[start]), 0)
            if had and not counts[key]:
                to_do += reversed([*_grown_part(item, had)])
                yield None
                continue
            seen[key] += 1
            yield item if seen[key] > counts[key] else None
            counts[key] = max(counts[key], seen[key])


def _notes(core: Core, now: datetime) -> Iterator[Note]:
    """The root comes first: a note that a pass takes from it meanwhile is in the archive by the time that is listed."""
    store = core.root.store
    for listing in (lambda: core.root.addenda, Archive(store, core.archive).everything):
        entries = [entry for entry in listing() if entry.kind != "folder" and stamp_of(entry.name)]
        for start in range(0, len(entries), _BATCH):
            yield from read_notes(store, entries[start : start + _BATCH], now).notes


def _prefixes(heading: str, text: str) -> list[tuple[bytes, int]]:
    """For each line with words, a digest of the item up to it, whatever its spacing, and the number of lines so far."""
    digest, found = hashlib.sha256(one_line(heading).encode(errors="replace")), []
    for number, line in enumerate(text.split("\n"), 1):
        if words := one_line(line):
            digest.update(f"\n{words}".encode(errors="replace"))
            found.append((digest.digest(), number))
    return found


def _grown_part(item: ImportedItem, had: int) -> Iterator[ImportedItem]:
    """The lines that were added to the end of an item. New children name their parent in their heading."""
    lines = item.text.split("\n")
    added = textwrap.dedent("\n".join(lines[had:])).strip()
    is_child = without_marks(added) != added
    above = (*item.headings, one_line(without_marks(lines[0]))[:MAX_HEADING]) if is_child else item.headings
    return (part._replace(place=item.place) for part in items_in(added, item.place, above))
