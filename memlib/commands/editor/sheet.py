"""The sheet: one subject as the rules would leave it, with a short ID for everything that an editor may decide on.

In a sheet's text every line of the library's own stands behind a prefix, so that none can pass for a step.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import count, islice
from typing import NamedTuple, TypeVar

from memlib.commands.absorb.draft import Draft
from memlib.english.keywords import keywords
from memlib.english.particulars import meaning
from memlib.english.rewrites import CitedLine
from memlib.errors import BadInput
from memlib.format.addendum import GENERAL, Disposition, Note
from memlib.format.keys import name_key
from memlib.format.markdown import one_line
from memlib.format.names import digest
from memlib.format.state import UNMATCHED_DROP, Group, as_item, group_name
from memlib.format.times import local_day
from memlib.view.concordance import Concordance
from memlib.view.lines import Line
from memlib.view.notes import items_of
from memlib.view.related import related
from memlib.view.slots import Subject
from memlib.view.statements import Statement
from memlib.view.view import View

RECORD_LINES, RELATED_LINES = 20, 10
"""The most lines that a sheet shows of its subject's record, and of those elsewhere that may finish its items."""
RELATED_CANDIDATES = 50
"""How many of the lines that share most words with a sheet's items are compared with them."""
_ROW_BYTES = 60
"""The bytes that a row takes beside its text."""


class SheetValue(NamedTuple):
    """An earlier value, or a `Reported as resolved` item. It stays unless a step names it."""

    id: str
    text: str
    day: date | None
    ref: str


class SheetItem(NamedTuple):
    """A state item on a sheet."""

    id: str
    text: str
    time: datetime
    group: Group
    block: str
    """The ID of the block that brings it in this pass, if one does."""
    ref: str = ""
    earlier: tuple[SheetValue, ...] = ()

    def __repr__(self) -> str:
        # A sheet's `base` is a digest of this text. Plan files and submissions store it, so it must not change.
        id, text, time, group, block, *_ = self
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
    """A line on its way to the record."""

    id: str
    line: Line


class RecordRow(NamedTuple):
    """A current line of the record, as a sheet shows it."""

    id: str
    statement: Statement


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
    view: View
    """The library, any line of which a step may cite."""
    items: Sequence[SheetItem]
    drops: Sequence[SheetDrop] = ()
    blocks: Sequence[NoteBlock] = ()
    reports: Sequence[SheetValue] = ()
    record: Sequence[RecordRow] = ()
    """The subject's record, the lines that bear most on the items and blocks first."""
    unshown: int = 0
    """How many more items the subject has, which are not for this editor."""
    related_room: int = 4000
    """The bytes that the related lines may take."""

    @property
    def name(self) -> str:
        return self.subject or GENERAL

    @property
    def values(self) -> list[SheetValue]:
        """The items' earlier values, then the reports."""
        return [*(value for item in self.items for value in item.earlier), *self.reports]

    @property
    def long_lines(self) -> list[SheetLine]:
        return [line for block in self.blocks for line in block.lines]

    @property
    def ids(self) -> list[str]:
        kinds = self.items, self.values, self.drops, self.blocks, self.long_lines, self.record
        return [row.id for rows in kinds for row in rows]

    def day(self, time: datetime) -> date | None:
        """Return the user's day at a time."""
        return local_day(time, self.view.zone)

    def statement(self, id: str) -> Statement | None:
        """Return the current line that a reference, or the ID of a record row, names."""
        shown = [row.statement for row in self.record if row.id == id]
        return next(iter(shown or self.view.with_reference(id)), None)

    def line(self, id: str) -> CitedLine | None:
        """Return the line that an ID or a reference names, if there is one."""
        today = self.view.now.date()
        rows = [
            *((each.id, each.text, self.day(each.time), group_name(each.group)) for each in self.items),
            *((each.id, each.text, each.day, "") for each in self.values),
            *((each.id, each.text, today, "") for each in self.drops),
            *((id, _headed(line.heading, line.text), self.day(line.time), "") for id, line in self.long_lines),
        ]
        for own, text, day, heading in rows:
            if own == id:
                return CitedLine(id, text, day or today, f"{self.subject}\n{heading}".strip())
        if not (found := self.statement(id)):
            return None
        return CitedLine(id, _headed(found.heading, found.text), self.day(found.time) or today, found.subject or "")

    def related(self) -> list[Statement]:
        """Return the lines that the sheet does not show otherwise, and that may finish its items."""
        if not self.items:
            return []
        refs, oldest = {item.ref for item in self.items}, min(item.time for item in self.items)
        shown = refs | {row.statement.ref for row in self.record} | {line.ref for _, line in self.long_lines}
        shown |= {report.ref for report in self.reports}
        items = [each for each in self.view.statements if each.ref in refs]
        words = frozenset().union(*(keywords(each.text) for each in items))
        later = (each for each in self.view.statements if each.time >= oldest and each.kind != "report")
        sharing = [each for each in later if each.ref not in shown and words & keywords(each.text)]
        sharing.sort(key=lambda each: (len(words & keywords(each.text)), each.time), reverse=True)
        routing = self.view.core.routing
        found = (each for each in sharing[:RELATED_CANDIDATES] if related([each], Concordance([*items, each], routing)))
        rows = [RecordRow("", each) for each in islice(found, RELATED_LINES)]
        return [row.statement for row in _runs(rows, self.related_room)[0]]

    def parts(self, room: int) -> list["Sheet"]:
        """Split the sheet into parts of about this many bytes.

        An item or block too large for any is left to the rules.
        """
        drops, record = _runs(self.drops, room // 5)[0], _runs(self.record, room // 4)[0]
        reports = _runs(self.reports, room // 10)[0]
        room -= sum(_size(row) for rows in (drops, record, reports) for row in rows)
        rows: list[SheetItem | NoteBlock] = [*self.items, *self.blocks]
        runs = _runs(rows, room - room // 10)
        return [
            self._replace(
                items=[row for row in run if isinstance(row, SheetItem)],
                blocks=[row for row in run if isinstance(row, NoteBlock)],
                drops=drops,
                reports=() if number else reports,
                record=record,
                unshown=self.unshown // len(runs),
                related_room=room - sum(map(_size, run)),
            )
            for number, run in enumerate(runs)
        ]


SheetRow = SheetItem | SheetValue | SheetDrop | SheetLine | RecordRow | NoteBlock
R = TypeVar("R", bound=SheetRow)


def _size(row: SheetRow) -> int:
    match row:
        case NoteBlock():
            text, inner = "".join(row.texts) if is_only_quoted(row) else "", sum(map(_size, row.lines))
        case SheetItem():
            text, inner = row.text, sum(map(_size, row.earlier))
        case SheetLine():
            text, inner = row.line.text, 0
        case RecordRow():
            text, inner = _in_full(row.statement), 0
        case _:
            text, inner = row.text, 0
    return _ROW_BYTES + inner + len(text.encode(errors="replace")) + 4 * text.count("\n")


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

    places, drops, waiting, record = defaultdict(list), defaultdict(list), defaultdict(list), defaultdict(list)
    for note in draft.notes:
        for place, block in enumerate(note.addendum.blocks):
            if block.disposition != "carry" and not block.is_library_wide:
                places[key_of(block.subject)].append((note, place))
    for note, subject, text in state.unmatched:
        drops[key_of(subject)].append((text, note.name))
    for line in (line for line in draft.view.lines if line.waiting):
        waiting[line.digest].append(line)
    for each in (each for each in draft.view.statements if each.kind == "record" and each.digest not in waiting):
        record[None if each.standing else each.subject].append(each)

    sheets = []
    for key, subject in names.items():
        if only is not None and not (name_key(only) == name_key(subject or GENERAL) or same(subject or GENERAL, only)):
            continue
        blocks = list(_blocks(places[key], waiting))
        items, reports = _items(state.entries.get(key) or Subject(""), blocks, draft.view)
        unmatched = [SheetDrop(f"d{n}", *drop) for n, drop in enumerate(drops[key], 1)]
        if items or blocks or reports:
            sheet = Sheet(subject, "", draft.view, items, unmatched, blocks, reports)
            own = [each for name in record if name and same(name, sheet.name) for each in record[name]]
            sheet = sheet._replace(record=_record(sheet, own, record[None]))
            shown = [*(value.text for value in sheet.values), *sorted(row.statement.text for row in sheet.record)]
            sheets.append(sheet._replace(base=base_of(sheet, shown)))
    return sheets


def base_of(sheet: Sheet, other_texts: list[str]) -> str:
    """Return the digest of a sheet's items, drops and blocks, and of the other texts that it gives IDs.

    Plan files store it, so the text that is hashed must not change.
    """
    blocks = [(block.digest, block.place, block.texts) for block in sheet.blocks]
    return digest(repr((sheet.subject, sheet.items, sheet.drops, blocks, other_texts)))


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


def _items(entry: Subject, blocks: Sequence[NoteBlock], view: View) -> tuple[list[SheetItem], list[SheetValue]]:
    """Return an entry's items, and its reports."""
    brought = {(block.digest, text): block.id for block in blocks if not block.lines for text in block.texts}
    items, value_ids = [], (f"e{number}" for number in count(1))
    for number, (_, slot) in enumerate(entry.open_items(), 1):
        text = slot.text or ""
        block = brought.get((slot.note.digest, text), "") if slot.note else ""
        earlier = tuple(SheetValue(next(value_ids), *each, entry.ref(slot, each.text)) for each in slot.earlier)
        items.append(SheetItem(f"s{number}", text, slot.time, slot.group, block, entry.ref(slot, text), earlier))
    reported = ((entry.slots[place], text) for place, text in entry.live() if text.startswith(UNMATCHED_DROP))
    reports = [
        SheetValue(next(value_ids), text, local_day(slot.time, view.zone), entry.ref(slot, text))
        for slot, text in reported
    ]
    return items, reports


def _blocks(places: Sequence[tuple[Note, int]], waiting: dict[str, list[Line]]) -> Iterator[NoteBlock]:
    ids = (f"l{number}" for number in count(1))
    for number, (note, place) in enumerate(places, 1):
        block = note.addendum.blocks[place]
        is_short = block.disposition == "short"
        texts = [as_item(lines) if is_short else "\n".join(lines) for lines in items_of(note, block)]
        own = {line.text: line for line in waiting[note.digest] if line.subject == block.subject}
        lines = [own[text] for text in texts if text in own] if block.disposition == "long" else []
        quoted = [SheetLine(next(ids), line) for line in lines]
        yield NoteBlock(f"b{number}", note.name, note.digest, place, block.disposition, block.subject, texts, quoted)


def _record(sheet: Sheet, own: Sequence[Statement], general: Sequence[Statement]) -> list[RecordRow]:
    """Choose the record's lines to show: those that share most words with the long lines, then with the items.

    `general` are the lines of no one subject, which are shown only where a long line may correct them.
    """
    long_words = {word for _, line in sheet.long_lines for word in meaning(line.text)}
    item_words = {word for item in sheet.items for word in meaning(item.text)}

    def bearing(each: Statement) -> tuple[int, int, datetime]:
        return len(long_words & meaning(each.text)), len(item_words & meaning(each.text)), each.time

    is_the_users = (each.standing and name_key(each.standing) == name_key(sheet.name) for each in general)
    fitting = [each for each, is_own in zip(general, is_the_users, strict=True) if is_own or bearing(each)[0]]
    best = sorted([*own, *fitting], key=bearing)[-RECORD_LINES:]
    return [RecordRow(f"r{number}", each) for number, each in enumerate(reversed(best), 1)]


def sheet_text(sheet: Sheet) -> str:
    """Write a sheet as text: today's date, its own rows, and the lines elsewhere that may finish its items."""
    today = _quoted(f"Today is {sheet.view.now:%A %Y-%m-%d}.")
    elsewhere = "\n".join(
        _quoted(f"{each.ref} ({_aside(each.subject or GENERAL)}, {_day(sheet, each.time)}): {_in_full(each)}")
        for each in sheet.related()
    )
    return "\n\n".join(filter(None, [today, own_rows(sheet), elsewhere]))


def own_rows(sheet: Sheet) -> str:
    """Write the steps that would change nothing, among the subject's lines that are only for reading."""
    refs = {item.ref for item in sheet.items}
    statements = {each.ref: each for each in sheet.view.statements if each.ref in refs}
    items = []
    for item in sheet.items:
        items.append(_kept(item, _about(sheet, item, statements.get(item.ref))))
        items += (_kept(each, f"earlier value of {item.id}, {each.day or 'undated'}") for each in item.earlier)
    items += (_kept(each, f"{each.day}, matched no item") for each in sheet.reports)
    drops = [_quoted(f"{drop.id} (a drop that matched no item): {shown_text(drop.text)}") for drop in sheet.drops]
    blocks = []
    for block in sheet.blocks:
        blocks.append(f"block {block.id} ({_aside(block.note)}): {block.disposition} | {one_line(block.subject)}")
        blocks += (_quoted(f"{id}: {_headed(line.heading, line.text)}") for id, line in block.lines)
        if is_only_quoted(block):
            blocks += map(_quoted, block.texts)
    record = [
        _quoted(f"{id} (in the record, {_day(sheet, each.time)}, ref {each.ref}): {_in_full(each)}")
        for id, each in sheet.record
    ]
    return "\n\n".join("\n".join(rows) for rows in (items, drops, blocks, record) if rows)


def _kept(row: SheetItem | SheetValue, about: str) -> str:
    return f"keep {row.id} ({about}): {shown_text(row.text)}".replace("\n", "\n    | ")


def _about(sheet: Sheet, item: SheetItem, statement: Statement | None) -> str:
    about = [f"new in {item.block}" if item.block else _day(sheet, item.time)]
    if item.group:
        about.append(f"under {_aside(group_name(item.group))}")
    if statement and statement.pinned:
        about.append("pinned")
    if timing := statement and statement.timing(sheet.view.now):
        about.append(timing.words)
    return ", ".join(about)


def _day(sheet: Sheet, time: datetime) -> str:
    return str(sheet.day(time) or "undated")


def _in_full(statement: Statement) -> str:
    return _headed(statement.heading, statement.text) + statement.remarks()


def _headed(heading: str, text: str) -> str:
    return f"{heading}: {shown_text(text)}" if heading else shown_text(text)


def _aside(text: str) -> str:
    return one_line(text).replace("(", "[").replace(")", "]")


def shown_text(text: str) -> str:
    """Return an item without its own bullet or number."""
    return re.sub(r"^(?:[-*+•]|\d{1,3}[.)]) ", "", text.strip())


def _quoted(text: str) -> str:
    return "\n".join(f"    > {line}" for line in text.split("\n"))
