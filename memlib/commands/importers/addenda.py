"""Packing new items into few addenda, each of one period and under the size limit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.commands.importers.documents import ImportedItem
from memlib.commands.importers.known import WRITER, heading_of
from memlib.format.addendum import MAX_NOTE_BYTES

MAX_PERIODS = 12
_ROOM = MAX_NOTE_BYTES - 64 * 1024


class NewItem(NamedTuple):
    subject: str
    time: datetime
    item: ImportedItem


class Packed(NamedTuple):
    body: str
    said: datetime
    """The earliest of its items' times, so that no imported value overrules one that was said after it."""


def pack(items: Sequence[NewItem], title: str) -> Iterator[Packed]:
    """A period is a day, or as many more as it takes to have no more than `MAX_PERIODS` of them."""
    days, width = {item.time.toordinal() for item in items}, 1
    while len({day // width for day in days}) > MAX_PERIODS:
        width *= 2
    periods = defaultdict(list)
    for item in items:
        periods[item.time.toordinal() // width].append(item)
    for period in sorted(periods):
        for part in _within_the_limit(periods[period]):
            yield Packed(_body(part, title), min(item.time for item in part))


def _within_the_limit(items: Sequence[NewItem]) -> Iterator[list[NewItem]]:
    part: list[NewItem] = []
    size = 0
    for new in items:
        is_in_the_same_place = part and (part[-1].subject, part[-1].item.headings) == (new.subject, new.item.headings)
        above = "" if is_in_the_same_place else f"\n## -> long | {new.subject}\n\n\n{heading_of(new.item)}\n\n"
        cost = len(f"{above}{new.item.text}\n".encode())
        if part and size + cost > _ROOM:
            yield part
            part, size = [], 0
        part.append(new)
        size += cost
    yield part


def _body(items: Sequence[NewItem], title: str) -> str:
    blocks: defaultdict[str, list[ImportedItem]] = defaultdict(list)
    for subject, _, item in items:
        blocks[subject].append(item)
    lines = [f"# Addendum — {title}", "", f"Session: {WRITER}. Mode: connected. Subject: imported memory."]
    for subject, block in blocks.items():
        lines += ["", f"## -> long | {subject}"]
        above = None
        for item in sorted(block, key=lambda item: bool(item.headings)):
            if (heading := heading_of(item)) != above:
                lines += ["", heading, ""] if heading else [""]
            lines.append(item.text)
            above = heading
    return "\n".join(lines) + "\n"
