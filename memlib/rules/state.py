"""Current state: the stored items with notes applied. A wrong removal is a fault; an item that stays is not."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache

from memlib.format.addendum import GENERAL, Block
from memlib.format.items import is_specific, name_key, split_label, split_tag
from memlib.format.manifest import Departure, Notice
from memlib.format.markdown import excerpt, one_line, pieces, unescape
from memlib.format.note import Note
from memlib.format.patterns import pattern
from memlib.format.state import CARRY, State, StateItem, as_item, quoted
from memlib.rules.drops import DropIndex
from memlib.rules.expiry import expiry
from memlib.rules.routing import Routing, subject_key

_BULLET = pattern(r"^\s*(?:[-*+•]|\\[-*])\s")
_INSIDE_NUMBER = pattern(r"(?<=\d)\W(?=\d)")


@dataclass(slots=True)
class Slot:
    """A place in an entry: what the file has there, and what stands there now."""

    stored: StateItem | None
    text: str | None
    time: datetime
    note: Note | None = None
    """The note that last set or confirmed it."""


@lru_cache(maxsize=4096)
def wording(text: str) -> str:
    """An item's words, so that a repeat is known whatever its bullet, escapes and spacing."""
    return one_line(unescape(_BULLET.sub("", text, count=1))).rstrip(".")


@lru_cache(maxsize=4096)
def label_of(text: str) -> str | None:
    """The key of the item's specific label."""
    first = text.partition("\n")[0]
    if (":" not in first and "：" not in first) or text.startswith(CARRY):
        return None
    label = split_label(split_tag(first)[1])[0]
    return name_key(_INSIDE_NUMBER.sub("x", label)) if label and is_specific(label) else None


class Entry:
    """One subject's items. The look-ups are built when a note first touches the subject."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.slots: list[Slot] = []
        self._by_wording: dict[str, int] | None = None
        self._by_label: dict[str | None, dict[int, None]] = defaultdict(dict)
        self._drops: DropIndex | None = None

    def live(self) -> Iterator[tuple[int, str]]:
        return ((place, slot.text) for place, slot in enumerate(self.slots) if slot.text is not None)

    def peers(self, text: str) -> tuple[int | None, Iterable[int]]:
        """The item that this text repeats, and the other items that have its label."""
        if self._by_wording is None:
            self._by_wording = {}
            for place, stored in self.live():
                self._by_wording[wording(stored)] = place
                self._by_label[label_of(stored)][place] = None
        repeat, label = self._by_wording.get(wording(text)), label_of(text)
        return repeat, (place for place in self._by_label[label] if place != repeat) if label else ()

    def meant_by(self, drop: str) -> int | None:
        if self._drops is None:
            self._drops = DropIndex()
            for place, text in self.live():
                self._drops.add(place, text)
        return self._drops.match(drop)

    def set(self, place: int, text: str | None) -> None:
        old, self.slots[place].text = self.slots[place].text, text
        if self._by_wording is not None:
            if old is not None:
                self._by_wording.pop(wording(old), None)
                self._by_label[label_of(old)].pop(place)
            if text is not None:
                self._by_wording[wording(text)] = place
                self._by_label[label_of(text)][place] = None
        if self._drops is not None:
            if old is not None:
                self._drops.remove(place)
            if text is not None:
                self._drops.add(place, text)


class CurrentState:
    """Apply notes oldest first. What leaves is in `departures`, and what was unclear in `notices`."""

    def __init__(self, state: State, routing: Routing) -> None:
        self._routing = routing
        self.entries: dict[str, Entry] = {}
        self.departures: list[tuple[Departure, datetime]] = []
        """Each with the time at which the item was last confirmed."""
        self.notices: list[Notice] = []
        self.unmatched: list[tuple[Note, str, str]] = []
        """The drop lines that removed nothing, each with its note and subject."""
        self._families: dict[int | str, list[Entry]] = defaultdict(list)
        for stored in state.entries:
            entry = self.entries.get(name_key(stored.subject)) or self._new_entry(stored.subject)
            entry.slots += (Slot(item, item.text, item.time) for item in stored.items)

    def apply(self, note: Note) -> None:
        """Drops go first, so that a note cannot remove what it adds."""
        blocks = note.addendum.blocks
        for block in (block for block in blocks if block.disposition == "drop"):
            for lines in items_of(note, block):
                self._drop(note, block.subject, "\n".join(lines))
        for block in blocks:
            if block.disposition == "short":
                for lines in items_of(note, block):
                    self._add(note, block.subject, as_item(lines))
            elif block.disposition == "carry":
                carried = quoted(["", *note.addendum.text_of(block.numbers)])
                self._add(note, block.subject, f"{CARRY}{block.target}\n{carried}")

    def expire(self, today: date) -> None:
        for entry in self.entries.values():
            for place, text in list(entry.live()):
                until = None if text.startswith(CARRY) else expiry(text, entry.slots[place].time.date())
                if until and until < today:
                    self._remove(entry, place, f"its own date, {until}, has passed")

    def _new_entry(self, subject: str) -> Entry:
        entry = self.entries[name_key(subject)] = Entry(subject)
        self._families[self._routing.family(subject)].append(entry)
        return entry

    def _entry(self, subject: str) -> Entry | None:
        if entry := self.entries.get(name_key(subject)):
            return entry
        family = self._families[self._routing.family(subject)]
        same = [entry for entry in family if self._routing.same_subject(entry.subject, subject)]
        return same[0] if len(same) == 1 else None

    def _add(self, note: Note, subject: str, text: str) -> None:
        entry = self._entry(subject) or self._new_entry(subject)
        place, peers = entry.peers(text)
        older = self._replaced(note, entry, peers, text)
        for peer in older:
            self._remove(entry, peer, f"replaced by a later item of the same label in {note.name}")
        if place is None:
            place = older[0] if older else len(entry.slots)
            entry.slots += [] if older else [Slot(None, None, note.time)]
            entry.set(place, text)
        elif entry.slots[place].time >= note.time:
            return
        entry.slots[place].time, entry.slots[place].note = note.time, note

    def _replaced(self, note: Note, entry: Entry, peers: Iterable[int], text: str) -> list[int]:
        """Items that were written together under one label are a list, in which nothing replaces anything."""
        by_writing: dict[str | datetime, int] = {}
        for peer in peers:
            slot = entry.slots[peer]
            writing = slot.note.digest if slot.note else slot.time
            if writing == note.digest or writing in by_writing:
                return []
            by_writing[writing] = peer
        older = [peer for peer in by_writing.values() if _may_remove(note, entry.slots[peer])]
        if len(older) < len(by_writing):
            self._notice(note, f"{excerpt(text)} may be older than the item of the same label in state, so both stay")
        return older

    def _drop(self, note: Note, subject: str, line: str) -> None:
        own = self._entry(subject)
        # A writer that names no subject may mean any.
        entries = self.entries.values() if subject_key(subject) == GENERAL else [own] if own else []
        meant = [(entry, place) for entry in entries if (place := entry.meant_by(line)) is not None]
        if len(meant) != 1:
            self.unmatched.append((note, own.subject if own else subject, line))
            self._notice(note, f"the drop {excerpt(line)} clearly matches no item of {subject}, so nothing was removed")
        elif not _may_remove(note, meant[0][0].slots[meant[0][1]]):
            self._notice(note, f"the drop {excerpt(line)} may be older than the item that it means, which stays")
        else:
            self._remove(*meant[0], f"dropped by {note.name}")

    def _remove(self, entry: Entry, place: int, reason: str) -> None:
        slot = entry.slots[place]
        self.departures.append((Departure(entry.subject, slot.text or "", reason), slot.time))
        entry.set(place, None)

    def _notice(self, note: Note, text: str) -> None:
        self.notices.append(Notice(note.name, text))


def items_of(note: Note, block: Block) -> list[list[str]]:
    """A block's items, as lines. A rule between them is no item."""
    lines = note.addendum.text_of(block.numbers)
    return [lines[piece.start : piece.end] for piece in pieces(lines) if piece.kind != "rule"]


def _may_remove(note: Note, slot: Slot) -> bool:
    """A store's time says when a note arrived, not when it was written, so a guessed date gets a day's doubt."""
    return slot.time <= note.time - timedelta(days=note.guessed)
