"""The sheet: one subject as the rules would leave it, with a short ID for everything that an editor may decide on.

In a sheet's text every line of the library's own stands behind a prefix, so that none can pass for a step.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

from memlib.commands.absorb.draft import Draft
from memlib.english.particulars import meaning
from memlib.errors import BadInput
from memlib.format.addendum import GENERAL, Disposition, Note
from memlib.format.keys import name_key
from memlib.format.markdown import is_hint, one_line
from memlib.format.names import digest
from memlib.format.state import Group, as_item, group_name
from memlib.format.times import LONG_AGO, write_day
from memlib.view.lines import Line
from memlib.view.notes import items_of
from memlib.view.slots import Subject

EARLIER_LINES = 8
_ROW_BYTES = 60
"""The bytes that a row takes beside its text."""


class SheetItem(NamedTuple):
    """A state item on a sheet."""

    id: str
    text: str
    time: datetime
    group: Group
    block: str
    """The ID of the block that brings it in this pass, if one does."""

    def __repr__(self) -> str:
        # A sheet's `base` is a digest of this text. Plan files and submissions store it, so it must not change.
        id, text, time, group, block = self
        return f"Item({id=}, {text=}, {time=}, {group=}, {block=})"


class SheetDrop(NamedTuple):
    """A drop line that the rules could not match."""

    id: str
    text: str
    note: str

    def __repr__(self) -> str:
        # Frozen for the same reason as `SheetItem.__repr__`.
        id, text, note = self
        return f"Drop({id=}, {text=}, {note=})"


class SheetLine(NamedTuple):
    """A line that is in the record, or on its way there."""

    id: str
    line: Line


class NoteBlock(NamedTuple):
    """A block of a waiting note."""

    id: str
    note: str
    digest: str
    place: int
    """Its index among the blocks of its note."""
    disposition: Disposition
    subject: str
    texts: Sequence[str]
    lines: Sequence[SheetLine]
    """The lines of a long block. Empty for any other."""


class Sheet(NamedTuple):
    """What an editor is shown of one subject."""

    subject: str
    """The subject as its state entry is headed. Empty for bullets above the first heading."""
    base: str
    """A digest of the subject's whole sheet. It changes with anything that the editor was shown."""
    items: Sequence[SheetItem]
    drops: Sequence[SheetDrop] = ()
    blocks: Sequence[NoteBlock] = ()
    earlier: Sequence[SheetLine] = ()
    """The record's lines that a long line is most likely to correct."""
    unshown: int = 0
    """How many more items the subject has, which are not for this editor."""

    @property
    def name(self) -> str:
        return self.subject or GENERAL

    @property
    def ids(self) -> list[str]:
        lines = [line for block in self.blocks for line in block.lines]
        return [row.id for rows in (self.items, self.drops, self.blocks, lines, self.earlier) for row in rows]

    def parts(self, room: int) -> list["Sheet"]:
        """Split the sheet into parts of about this many bytes.

        An item or block too large for any is left to the rules.
        """
        drops, earlier = _runs(self.drops, room // 5)[0], _runs(self.earlier, room // 5)[0]
        rows: list[SheetItem | NoteBlock] = [*self.items, *self.blocks]
        runs = _runs(rows, room - sum(map(_size, drops)) - sum(map(_size, earlier)))
        return [
            self._replace(
                items=[row for row in run if isinstance(row, SheetItem)],
                blocks=[row for row in run if isinstance(row, NoteBlock)],
                drops=drops,
                earlier=earlier,
                unshown=self.unshown // len(runs),
            )
            for run in runs
        ]


R = TypeVar("R", bound=SheetItem | SheetDrop | SheetLine | NoteBlock)


def _size(row: SheetItem | SheetDrop | SheetLine | NoteBlock) -> int:
    if isinstance(row, NoteBlock):
        quoted = "".join(row.texts) if is_only_quoted(row) else ""
        return _ROW_BYTES + sum(map(_size, row.lines)) + len(quoted.encode())
    text = row.line.text if isinstance(row, SheetLine) else row.text
    return _ROW_BYTES + len(text.encode()) + 4 * text.count("\n")


def is_only_quoted(block: NoteBlock) -> bool:
    """Whether the block's lines are shown nowhere else: as neither items nor long lines."""
    return block.disposition in ("drop", "index")


def _runs(rows: Iterable[R], room: int) -> list[list[R]]:
    """Divide rows into runs that each fit the room, leaving out any row that is too large alone."""
    runs: list[list[R]] = [[]]
    used = 0
    for row in (row for row in rows if _size(row) <= room):
        if used + _size(row) > room:
            runs.append([])
            used = 0
        runs[-1].append(row)
        used += _size(row)
    return runs


def sheets_of(draft: Draft, only: str | None = None) -> list[Sheet]:
    """Make a sheet for each subject that has state or that a note is about.

    With `only`, make just the sheets that this name may mean.
    """
    state, same = draft.state, draft.core.routing.same_subject
    names = {name_key(entry.subject): entry.subject for entry in state.entries.values()}

    def key_of(subject: str) -> str:
        entry = state.place_of(subject)[0]
        key = name_key(entry.subject if entry else subject)
        names.setdefault(key, subject)
        return key

    places, drops, record = defaultdict(list), defaultdict(list), defaultdict(list)
    for note in draft.notes:
        for place, block in enumerate(note.addendum.blocks):
            if block.disposition != "carry" and not block.is_library_wide:
                places[key_of(block.subject)].append((note, place))
    for note, subject, text in state.unmatched:
        drops[key_of(subject)].append((text, note.name))
    for line in draft.view.lines:
        record[line.digest if line.waiting else ""].append(line)

    sheets = []
    for key, subject in names.items():
        if only is not None and not (name_key(only) == name_key(subject or GENERAL) or same(subject or GENERAL, only)):
            continue
        blocks = list(_blocks(places[key], record))
        items = list(_items(state.entries[key], blocks)) if key in state.entries else []
        unmatched = [SheetDrop(f"d{n}", *drop) for n, drop in enumerate(drops[key], 1)]
        earlier = _earlier(draft, subject, blocks, record[""])
        if items or blocks:
            sheets.append(_sheet(subject, items, unmatched, blocks, earlier))
    return sheets


def _sheet(
    subject: str, items: list[SheetItem], drops: list[SheetDrop], blocks: list[NoteBlock], earlier: list[SheetLine]
) -> Sheet:
    """Put a sheet together, with its base. Plan files store the base, so the text that is hashed must not change."""
    texts = [(block.digest, block.place, block.texts) for block in blocks]
    shown = subject, items, drops, texts, [each.line.text for each in earlier]
    return Sheet(subject, digest(repr(shown)), items, drops, blocks, earlier)


def sheet_named(draft: Draft, subject: str) -> Sheet:
    """Make the sheet of one subject. Raises `BadInput` if it has none.

    For a subject that is a hand-written sub-heading, this is the sheet of the entry that holds it.
    """
    entry, group = draft.state.place_of(subject)
    subject = entry.subject if entry and group else subject
    if sheets := sheets_of(draft, subject):
        return next((sheet for sheet in sheets if name_key(sheet.name) == name_key(subject)), sheets[0])
    names = ", ".join(sheet.name for sheet in sheets_of(draft)) or "none"
    raise BadInput(f"{subject} has no state, and no note about it waits. The subjects that have are: {names}.")


def _items(entry: Subject, blocks: Sequence[NoteBlock]) -> Iterator[SheetItem]:
    brought = {(block.digest, text): block.id for block in blocks if not block.lines for text in block.texts}
    for number, (_, slot) in enumerate(entry.open_items(), 1):
        text = slot.text or ""
        block = brought.get((slot.note.digest, text), "") if slot.note else ""
        yield SheetItem(f"s{number}", text, slot.time, slot.group, block)


def _blocks(places: Sequence[tuple[Note, int]], waiting: dict[str, list[Line]]) -> Iterator[NoteBlock]:
    count = 0
    for number, (note, place) in enumerate(places, 1):
        block = note.addendum.blocks[place]
        is_short = block.disposition == "short"
        texts = [as_item(lines) if is_short else "\n".join(lines) for lines in items_of(note, block)]
        own = {line.text: line for line in waiting[note.digest] if line.subject == block.subject}
        lines = [own[text] for text in texts if text in own] if block.disposition == "long" else []
        quoted = [SheetLine(f"l{n}", line) for n, line in enumerate(lines, count + 1)]
        count += len(lines)
        yield NoteBlock(f"b{number}", note.name, note.digest, place, block.disposition, block.subject, texts, quoted)


def _earlier(draft: Draft, subject: str, blocks: Sequence[NoteBlock], record: Sequence[Line]) -> list[SheetLine]:
    """Choose the record's current lines that share most words with the blocks' long lines."""
    words = {word for block in blocks for quoted in block.lines for word in meaning(quoted.line.text)}
    same = draft.core.routing.same_subject
    current = (line for line in record if draft.view.facts.holds(line) and not is_hint(line.text)) if words else ()
    own = (line for line in current if line.standing or line.subject is None or same(line.subject, subject))
    shared = [(len(words & meaning(line.text)), line) for line in own]
    best = sorted((pair for pair in shared if pair[0]), key=lambda pair: (pair[0], pair[1].time))[-EARLIER_LINES:]
    return [SheetLine(f"r{n}", line) for n, (_, line) in enumerate(reversed(best), 1)]


def sheet_text(sheet: Sheet) -> str:
    """Write a sheet as text: the steps that would change nothing, among the lines that are only for reading."""
    items = [_continued(f"keep {item.id} ({_about(item)}): {shown_text(item.text)}") for item in sheet.items]
    drops = [_quoted(f"{drop.id} (a drop that matched no item): {shown_text(drop.text)}") for drop in sheet.drops]
    blocks = []
    for block in sheet.blocks:
        blocks.append(f"block {block.id} ({_aside(block.note)}): {block.disposition} | {one_line(block.subject)}")
        blocks += (_quoted(f"{id}: {shown_text(line.text)}") for id, line in block.lines)
        if is_only_quoted(block):
            blocks += map(_quoted, block.texts)
    earlier = [_quoted(f"{id} (in the record): {shown_text(line.text)}") for id, line in sheet.earlier]
    return "\n\n".join("\n".join(rows) for rows in (items, drops, blocks, earlier) if rows)


def _about(item: SheetItem) -> str:
    day = write_day(item.time) if item.time > LONG_AGO else "undated"
    when = f"new in {item.block}" if item.block else day
    return f"{when}, under {_aside(group_name(item.group))}" if item.group else when


def _aside(text: str) -> str:
    return one_line(text).replace("(", "[").replace(")", "]")


def shown_text(text: str) -> str:
    """Return an item without its own bullet or number."""
    return re.sub(r"^(?:[-*+•]|\d{1,3}[.)]) ", "", text.strip())


def _continued(text: str) -> str:
    return text.replace("\n", "\n    | ")


def _quoted(text: str) -> str:
    return "\n".join(f"    > {line}" for line in text.split("\n"))
