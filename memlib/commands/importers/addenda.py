"""Telling which imported items are new to a library, and filing those in few addenda.

What a library has is told from its files alone, so that any machine adds the same items, and only once.
"""

import hashlib
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from memlib.backends.store import Store
from memlib.clock import Clock
from memlib.commands.file import file_note
from memlib.commands.importers.items import (
    MAX_HEADING,
    ImportedDocument,
    ImportedItem,
    IsForgotten,
    items_in,
    screen_items,
    without_authority,
)
from memlib.commands.importers.report import Skips, Unimportable
from memlib.english.secrets import without_secrets
from memlib.errors import TryLater
from memlib.format.addendum import MAX_NOTE_BYTES, Note
from memlib.format.compose import write_block, write_body
from memlib.format.keys import subject_key
from memlib.format.markdown import one_line, without_marks
from memlib.format.names import stamp_of
from memlib.format.times import LONG_AGO, write_time
from memlib.view.archive import Archive
from memlib.view.core import Core
from memlib.view.facts import fact_in
from memlib.view.lines import Line
from memlib.view.notes import read_notes
from memlib.view.root import Root
from memlib.view.view import View

WRITER = "memlib-import"
HEADING = "##### § "
"""Opens the line that gives an item's headings. No disposition starts with this sign, so what follows it is text."""
MAX_TEXT = 20 << 20
"""The most bytes of one import. It all goes into the record, whose files have a size limit."""
MAX_PERIODS = 12
"""The most spans of time that one import's addenda are divided among."""

_ADDENDUM_ROOM = MAX_NOTE_BYTES - 64 * 1024
_READ_BATCH = 32
# Fewer characters than this can stand under two subjects by chance.
_DISTINCTIVE_LENGTH = 40
_ITEM_START = re.compile(r"\n(?=\S)")


class NewItem(NamedTuple):
    """An item that the library lacks, with the subject and time that it will be filed under."""

    subject: str
    time: datetime
    item: ImportedItem


@dataclass
class Comparison:
    """The result of comparing imported items with what a library has."""

    new: list[NewItem] = field(default_factory=list)
    known: int = 0
    """The number of items that the library has already."""
    read: int = 0
    """The number of all items, including those that are left out."""


class ImportedAddendum(NamedTuple):
    """An addendum of new items, ready to be filed."""

    body: str
    said: datetime
    """The earliest of its items' times, so that no imported value overrules one that was said after it."""


class Inventory:
    """How often each item stands under each subject and heading of a library.

    The addenda show what was imported, however the record was edited. The record serves where they are gone.
    """

    def __init__(self, root: Root, now: datetime) -> None:
        self._counts: defaultdict[str, Counter[bytes]] = defaultdict(Counter)
        self._view = View(root, now)
        self._imported = counted = set[str]()
        core = self._view.core
        for note in _all_notes(core, now):
            if note.addendum.writer == WRITER and note.digest not in counted:
                counted.add(note.digest)
                for block in note.addendum.blocks:
                    self._count(block.subject, note.addendum.text_of(block.numbers))
        for record in core.records.values():
            for entry in record.marked:
                if entry.digest not in counted:
                    self._count(entry.subject or "", record.lines[entry.body.start : entry.body.stop])

    def _count(self, subject: str, lines: Sequence[str]) -> None:
        heading = ""
        for text in _ITEM_START.split("\n".join(lines).strip()):
            if text.startswith(HEADING):
                heading = text
            elif text:
                self._counts[subject_key(subject)][_item_key(heading, text)] += 1

    def has_under_another_subject(self, subject: str, items: Sequence[ImportedItem]) -> bool:
        """Return whether one other subject has all these items, and they are too many words to be there by chance."""
        keys = {_item_key(_heading_line(item), item.text) for item in items}
        is_distinctive = sum(len(_heading_line(item) + item.text) for item in items) >= _DISTINCTIVE_LENGTH
        others = (counts for other, counts in self._counts.items() if other != subject_key(subject))
        return is_distinctive and any(keys <= counts.keys() for counts in others)

    def would_contest_a_correction(self, new: NewItem) -> bool:
        """Return whether a fact is later than the user's own correction of its key, and has the rank to contest it."""
        fact = fact_in(Line(new.item.text, 1, new.time, new.subject, None))
        if not fact or fact.origin == "inferred":
            return False
        corrections = (old.line for old in self._view.facts.rivals(fact) if old.origin == "corrected")
        return any(line.time <= new.time and line.digest not in self._imported for line in corrections)

    def add(self, subject: str, items: Sequence[ImportedItem]) -> tuple[list[ImportedItem], int]:
        """Count one document's items in. Return those that are new, and the number that were there already.

        An item that has grown at its end counts as there already, and its further lines are items of their own.
        """
        counts, seen = self._counts[subject_key(subject)], Counter[bytes]()
        new, known = [], 0
        pending = list(reversed(items))
        while pending:
            item = pending.pop()
            *prefixes, (key, _) = _prefix_keys(_heading_line(item), item.text)
            known_lines = next((length for prefix, length in reversed(prefixes) if counts[prefix]), 0)
            if known_lines and not counts[key]:
                pending += reversed(_added_items(item, known_lines))
                known += 1
                continue
            seen[key] += 1
            if seen[key] > counts[key]:
                counts[key] = seen[key]
                new.append(item)
            else:
                known += 1
        return new, known


def _all_notes(core: Core, now: datetime) -> Iterator[Note]:
    """Yield the waiting notes and then the archived ones.

    In this order, a note that a pass takes from the root meanwhile is in the archive by the time that is listed.
    """
    store = core.root.store
    for listing in (lambda: core.root.addenda, Archive(store, core.archive).everything):
        entries = [entry for entry in listing() if entry.kind != "folder" and stamp_of(entry.name)]
        for start in range(0, len(entries), _READ_BATCH):
            yield from read_notes(store, entries[start : start + _READ_BATCH], now).notes


def _heading_line(item: ImportedItem) -> str:
    return HEADING + " › ".join(item.headings) if item.headings else ""


def _item_key(heading: str, text: str) -> bytes:
    """Return a digest of an item under its heading, whatever its spacing."""
    key, _ = _prefix_keys(heading, text)[-1]
    return key


def _prefix_keys(heading: str, text: str) -> list[tuple[bytes, int]]:
    """Return, for each line with words, the key of the item as far as that line, and the number of lines so far."""
    digest = hashlib.sha256(one_line(heading).encode(errors="replace"))
    keys = []
    for number, line in enumerate(text.split("\n"), 1):
        if words := one_line(line):
            digest.update(f"\n{words}".encode(errors="replace"))
            keys.append((digest.digest(), number))
    return keys


def _added_items(item: ImportedItem, known_lines: int) -> list[ImportedItem]:
    """Return the lines that were added to an item's end, as items. New children name their parent in their heading."""
    lines = item.text.split("\n")
    added = textwrap.dedent("\n".join(lines[known_lines:])).strip()
    is_child = without_marks(added) != added
    headings = item.headings
    if is_child:
        headings += (one_line(without_marks(lines[0]))[:MAX_HEADING],)
    parts = items_in(added, item.place, headings)
    return [part._replace(place=item.place, text=without_authority(part.text)) for part in parts]


def compare(
    documents: Iterable[ImportedDocument],
    inventory: Inventory,
    is_forgotten: IsForgotten,
    now: datetime,
    skips: Skips,
    *,
    alone: bool,
) -> Comparison:
    """Find the items that are new to the library. Raises `Unimportable` past `MAX_TEXT`.

    A file that is imported `alone` may be a copy, under another name, of one that was imported before.
    """
    result, size = Comparison(), 0
    for document in documents:
        result.read += len(document.items)
        size += sum(len(item.text.encode()) + 1 for item in document.items)
        if size > MAX_TEXT:
            raise Unimportable(
                f"The input has over the limit of {MAX_TEXT >> 20} MB of memory. Import a part at a time."
            )
        items = list(screen_items(document, is_forgotten, skips))
        if alone and document.is_named_by_file and inventory.has_under_another_subject(document.subject, items):
            result.known += len(items)
            continue
        # A time in the future would outrank all that is said until then.
        time = min(document.time, now) if document.time > LONG_AGO else now
        new, known = inventory.add(document.subject, items)
        for each in (NewItem(document.subject, time, item) for item in new):
            if inventory.would_contest_a_correction(each):
                skips.leave_out(each.item.place, "you have corrected this key, and only `memlib correct` changes it")
            else:
                result.new.append(each)
        result.known += known
    return result


def file_items(store: Store, clock: Clock, items: Sequence[NewItem], source: str) -> Iterator[str]:
    """File the items, and yield each addendum's name once it is stored. Raises `TryLater` if one is only queued."""
    source = one_line(without_secrets(source))
    for body, said in pack(items, f"Imported from {source}"):
        receipt = file_note(
            Root(store), clock, "", body, hints=False, writer=WRITER, source=source, said=write_time(said)
        )
        if receipt.queued:
            raise TryLater(f"The store cannot be reached, so {receipt.file} is queued and the import has stopped.")
        yield receipt.file


def pack(items: Sequence[NewItem], title: str) -> Iterator[ImportedAddendum]:
    """Put the items into addenda, oldest first, each of one period and under the size limit."""
    for period in _by_period(items):
        for part in _split_by_size(period):
            yield ImportedAddendum(_body(part, title), min(item.time for item in part))


def _by_period(items: Sequence[NewItem]) -> list[list[NewItem]]:
    """Group the items by day, or by as many days as it takes to have no more than `MAX_PERIODS` groups."""
    days = {item.time.toordinal() for item in items}
    width = 1
    while len({day // width for day in days}) > MAX_PERIODS:
        width *= 2
    periods = defaultdict(list)
    for item in items:
        periods[item.time.toordinal() // width].append(item)
    return [periods[period] for period in sorted(periods)]


def _split_by_size(items: Sequence[NewItem]) -> Iterator[list[NewItem]]:
    """Cut the items into runs that each fit in an addendum, with the headings that will stand above them."""
    part: list[NewItem] = []
    size = 0
    for new in items:
        cost = len(new.item.text.encode()) + 1
        is_in_the_same_place = part and (part[-1].subject, part[-1].item.headings) == (new.subject, new.item.headings)
        if not is_in_the_same_place:
            above = write_block("long", new.subject, ["", _heading_line(new.item), ""])
            cost += len(above.encode()) + 1
        if part and size + cost > _ADDENDUM_ROOM:
            yield part
            part, size = [], 0
        part.append(new)
        size += cost
    yield part


def _body(items: Sequence[NewItem], title: str) -> str:
    by_subject: defaultdict[str, list[ImportedItem]] = defaultdict(list)
    for subject, _, item in items:
        by_subject[subject].append(item)
    blocks = [write_block("long", subject, _block_lines(items)) for subject, items in by_subject.items()]
    return write_body(title, WRITER, "imported memory", blocks)


def _block_lines(items: Sequence[ImportedItem]) -> list[str]:
    """Return the items under their headings. Those that have none come first, so that they stand under none."""
    lines: list[str] = []
    for heading, group in groupby(sorted(items, key=lambda item: bool(item.headings)), _heading_line):
        if lines:
            lines.append("")
        if heading:
            lines += [heading, ""]
        lines += (item.text for item in group)
    return lines
