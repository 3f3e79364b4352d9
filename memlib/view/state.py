"""Current state: the stored items with notes applied.

A wrong removal is a fault, and an item that stays too long is not, so every doubt keeps the item.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from memlib.english.drops import DropIndex
from memlib.english.expiry import expiry
from memlib.english.labels import is_specific
from memlib.format.addendum import GENERAL, Note
from memlib.format.items import is_stated, split_label, split_tag
from memlib.format.keys import name_key, subject_key
from memlib.format.manifest import Departure, Notice
from memlib.format.markdown import bare_name, excerpt, one_line, unescape
from memlib.format.patterns import pattern
from memlib.format.state import (
    CARRY,
    Group,
    State,
    StateItem,
    as_item,
    group_name,
    is_only_a_date,
    is_within,
    quoted,
    quoted_heading,
    under,
    unquoted,
)
from memlib.view.notes import items_of, numbered_items
from memlib.view.routing import Routing


@lru_cache(maxsize=1024)
def scope_of(group: Group) -> tuple[str, ...]:
    """Return whose a group's items are. A heading like `Open items` names nobody."""
    return tuple(name_key(bare_name(heading.title)) for heading in group if is_specific(heading.title))


_BULLET = pattern(r"^\s*(?:[-*+•]|\\[-*])\s")
_UNMATCHED = "the drop {} clearly matches no item"
_INSIDE_NUMBER = pattern(r"(?<=\d)\W(?=\d)")


ItemPlace = tuple[str, int]
"""Where a state item is written: the digest of its note, or nothing for the short-term file, and its line."""


class CarriedUp(NamedTuple):
    """The user's own words, kept after their item left state."""

    text: str
    time: datetime
    number: int
    """Its line in the short-term file, or 0 if the next pass is yet to put it there."""
    is_replaced: bool
    """Whether a later item has taken its label."""


@dataclass(slots=True)
class Slot:
    """A place in an entry: what the file has there, and what stands there now."""

    stored: StateItem | None
    text: str | None
    time: datetime
    note: Note | None = None
    """The note that last set or confirmed it."""
    group: Group = ()
    edited: bool = False
    """Whether an editor has written or confirmed it."""


@lru_cache(maxsize=4096)
def wording(text: str) -> str:
    """Return an item's words, so that a repeat is known whatever its bullet, escapes and spacing."""
    return one_line(unescape(_BULLET.sub("", text, count=1))).rstrip(".")


@lru_cache(maxsize=4096)
def label_of(text: str) -> str | None:
    """Return the key of an item's label, if it has one that names a thing."""
    first = text.partition("\n")[0]
    if (":" not in first and "：" not in first) or text.startswith(CARRY):
        return None
    label = split_label(split_tag(first)[1])[0]
    return name_key(_INSIDE_NUMBER.sub("x", label)) if label and is_specific(label) else None


class Subject:
    """One subject's items. The look-ups are built when a note first touches the subject."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.slots: list[Slot] = []
        self.groups: dict[Group, None] = {}
        self._places: dict[tuple[str, str | None], dict[int, None]] | None = None
        """By wording and by label."""
        self._drops: dict[Group, DropIndex] = {}

    def live(self) -> Iterator[tuple[int, str]]:
        """Yield the place and text of each item that holds."""
        return ((place, slot.text) for place, slot in enumerate(self.slots) if slot.text is not None)

    def peers(self, text: str, group: Group) -> tuple[int | None, list[int]]:
        """Return the item that this text repeats in a group, and the other items there that have its label."""
        if self._places is None:
            self._places = defaultdict(dict)
            for place, stored in self.live():
                for key in _keys(stored):
                    self._places[key][place] = None
        repeats, peers = (self._beside(list(self._places[key]), group) if key[1] else [] for key in _keys(text))
        repeat = repeats[-1] if repeats else None
        return repeat, [place for place in peers if place != repeat]

    def _beside(self, places: list[int], group: Group) -> list[int]:
        """Return the places in the group's own scope, else all if one hand-written sub-heading in it holds them."""
        if not self.groups:
            return places
        groups = [self.slots[place].group for place in places]
        own = [place for place, each in zip(places, groups, strict=True) if scope_of(each) == scope_of(group)]
        is_inside = all(is_within(each, group) and scope_of(each) == scope_of(unquoted(each)) for each in groups)
        return own or (places if is_inside and len(set(map(scope_of, groups))) == 1 else [])

    def known_group(self, group: Group) -> Group | None:
        """Return the entry's group that has the same titles, however they are marked."""
        name = group_name(group).lower()
        return next((each for each in self.groups if group_name(each).lower() == name), None)

    def heads_items(self, place: int) -> bool:
        """Whether this item is a quoted sub-heading that others stand under."""
        slot = self.slots[place]
        others = (self.slots[other].group for other, _ in self.live() if other != place)
        return bool(quoted_heading(slot.text or "")) and any(is_within(group, slot.group) for group in others)

    def open_items(self) -> Iterator[tuple[int, Slot]]:
        """Yield the items that say how something stands, unlike a sub-heading, a date or text to be carried."""
        for place, text in self.live():
            if not (text.startswith(CARRY) or is_only_a_date(text) or self.heads_items(place)):
                yield place, self.slots[place]

    def meant_by(self, drop: str, group: Group) -> int | None:
        """Return the place of the one item that a drop line clearly means."""
        # Most drops give their item's label, which spares reading all the other items.
        repeat, peers = self.peers(drop, group)
        if not (group or any(self.groups)) and repeat is None and len(peers) == 1:
            labelled = DropIndex()
            labelled.add(peers[0], self.slots[peers[0]].text or "")
            if labelled.match(drop, by_topic=False) is not None and not self.heads_items(peers[0]):
                return peers[0]
        if group not in self._drops:
            self._drops[group] = DropIndex()
            for place, text in self.live():
                if is_within(self.slots[place].group, group):
                    self._drops[group].add(place, text)
        meant = self._drops[group].match(drop)
        return None if meant is None or self.heads_items(meant) else meant

    def set(self, place: int, text: str | None) -> None:
        """Put a text in a place, or with None empty it."""
        slot = self.slots[place]
        old, slot.text = slot.text, text
        if self._places is not None:
            for key in _keys(old) if old is not None else ():
                self._places[key].pop(place)
            for key in _keys(text) if text is not None else ():
                self._places[key][place] = None
        for group, drops in self._drops.items():
            drops.remove(place)
            if text is not None and is_within(slot.group, group):
                drops.add(place, text)


def _keys(text: str) -> tuple[tuple[str, str | None], ...]:
    return ("wording", f"={wording(text)}"), ("label", label_of(text))


class CurrentState:
    """State by subject, to which notes are applied oldest first. `View.state` is the one that is current.

    What leaves is in `departures`, and what was unclear in `notices`.
    """

    def __init__(self, state: State, routing: Routing) -> None:
        self._routing = routing
        self.entries: dict[str, Subject] = {}
        self.departures: list[tuple[Departure, datetime]] = []
        """Each with the time at which the item was last confirmed."""
        self.notices: list[Notice] = []
        self.unmatched: list[tuple[Note, str, str]] = []
        """The drop lines that removed nothing, each with its note and subject."""
        self._stored_carried_up = state.carried_up.items if state.carried_up else []
        self._filed: list[tuple[ItemPlace, Slot, str | None]] = []
        """Each item that a note set or confirmed, with its slot and the text that the slot then had."""
        self._families: dict[int | str, list[Subject]] = defaultdict(list)
        self._sub_headings: dict[int | str, list[tuple[Subject, Group]]] = defaultdict(list)
        for stored in state.entries:
            entry = self.entries.get(name_key(stored.subject)) or self._new_entry(stored.subject)
            entry.slots += (Slot(item, item.text, item.time, None, item.group) for item in stored.items)
            for group in (group for group in stored.ends if group and group not in entry.groups):
                entry.groups[group] = None
                if not group[-1].is_quoted and is_specific(group[-1].title):
                    self._sub_headings[routing.family(bare_name(group[-1].title))].append((entry, group))

    def apply(self, note: Note) -> None:
        """Apply a note's drops and then its items, so that a note cannot remove what it adds."""
        blocks = note.addendum.blocks
        for block in (block for block in blocks if block.disposition == "drop"):
            headings: Group = ()
            for lines in items_of(note, block):
                if heading := quoted_heading(as_item(lines)) if lines[0].lstrip().startswith("#") else None:
                    headings = under(headings, heading)
                    entry, group = self._drop_place(block.subject, headings)
                    if entry and scope_of(headings) and group in entry.groups:
                        continue
                self._drop(note, block.subject, "\n".join(lines), headings)
        for block in blocks:
            if block.disposition == "short":
                items = [(number, as_item(lines)) for number, lines in numbered_items(note, block)]
                self._add_block(note, block.subject, items)
            elif block.disposition == "carry":
                carried = quoted(["", *note.addendum.text_of(block.numbers)])
                self._add_block(note, block.subject, [(0, f"{CARRY}{block.target}\n{carried}")])

    def expire(self, today: date) -> None:
        """Remove the items whose own `until` date has passed."""
        for entry in self.entries.values():
            for place, text in list(entry.live()):
                until = None if text.startswith(CARRY) else expiry(text, entry.slots[place].time.date())
                if until and until < today and not entry.heads_items(place):
                    self.remove(entry, place, f"its own date, {until}, has passed")

    def carried_up(self) -> list[CarriedUp]:
        """Return the user's own words that have left state, or will with the next pass, newest first."""
        items = [(item.time, item.text, item.start + 1) for item in self._stored_carried_up]
        items += ((time, departure.text, 0) for departure, time in self.departures if is_stated(departure.text))
        labels = {label_of(text) for entry in self.entries.values() for _, text in entry.live()} if items else set()
        carried = []
        for time, text, number in sorted(items, reverse=True):
            carried.append(CarriedUp(text, time, number, (label_of(text) or "") in labels))
            labels.add(label_of(text))
        return carried

    def ended(self) -> set[ItemPlace]:
        """Return where the items stand that no longer hold, in the short-term file and in the notes."""
        slots = (slot for entry in self.entries.values() for slot in entry.slots)
        stored = [slot.stored.start + 1 for slot in slots if slot.stored and slot.text != slot.stored.text]
        stored += (each.number for each in self.carried_up() if each.is_replaced)
        return {("", number) for number in stored} | {place for place, slot, text in self._filed if slot.text != text}

    def settle(self, name: str, line: str) -> None:
        """Withdraw the notice about this note's drop line, for which an editor has found the item."""
        start = _UNMATCHED.format(excerpt(line))
        self.notices = [notice for notice in self.notices if notice.file != name or not notice.text.startswith(start)]

    def _new_entry(self, subject: str) -> Subject:
        entry = self.entries[name_key(subject)] = Subject(subject)
        self._families[self._routing.family(subject)].append(entry)
        return entry

    def _entry(self, subject: str) -> Subject | None:
        if entry := self.entries.get(name_key(subject)):
            return entry
        family = self._families[self._routing.family(subject)]
        same = [entry for entry in family if self._routing.same_subject(entry.subject, subject)]
        return same[0] if len(same) == 1 else None

    def place_of(self, subject: str) -> tuple[Subject | None, Group]:
        """Return a subject's own entry, else the one hand-written sub-heading that has its name."""
        if entry := self._entry(subject):
            return entry, ()
        family = self._sub_headings.get(self._routing.family(subject), ())
        same = [place for place in family if self._routing.same_subject(bare_name(place[1][-1].title), subject)]
        return same[0] if len(same) == 1 else (None, ())

    def _drop_place(self, subject: str, headings: Group) -> tuple[Subject | None, Group]:
        """Return where a drop line looks: under its own sub-headings, if they say whose item it means."""
        entry, group = self.place_of(subject)
        if entry and scope_of(headings):
            return entry, entry.known_group(group + headings) or group + headings
        return entry, group

    def _add_block(self, note: Note, subject: str, items: list[tuple[int, str]]) -> None:
        """Add a block's items, each given with the number of its line, under the sub-headings among them."""
        if not items:
            return
        entry, base = self.place_of(subject)
        entry, group = entry or self._new_entry(self._routing.name(subject)), base
        headings: Group = ()
        for number, text in items:
            if not (heading := quoted_heading(text)):
                slot = self._add(note, entry, group, text)
                self._filed.append(((note.digest, number), slot, slot.text))
                continue
            headings = under(headings, heading)
            if known := entry.known_group(base + headings):
                group = known
            else:
                outer = entry.known_group(base + headings[:-1]) or base
                group = under(outer, heading)
                entry.groups[group] = None
                entry.slots.append(Slot(None, None, note.time, note, group))
                entry.set(len(entry.slots) - 1, text)

    def _add(self, note: Note, entry: Subject, group: Group, text: str) -> Slot:
        """Set or confirm one item, in the place of the earlier ones with its label. Returns its slot."""
        place, peers = entry.peers(text, group)
        older = self._replaced(note, entry, peers, text)
        for peer in older:
            self.remove(entry, peer, f"replaced by a later item of the same label in {note.name}")
        if place is None:
            place = older[0] if older else len(entry.slots)
            entry.slots += [] if older else [Slot(None, None, note.time, None, group)]
            entry.set(place, text)
        elif entry.slots[place].time >= note.time:
            return entry.slots[place]
        slot = entry.slots[place]
        slot.time, slot.note = note.time, note
        return slot

    def _replaced(self, note: Note, entry: Subject, peers: Iterable[int], text: str) -> list[int]:
        """Return the peers that a new item replaces. Those written together under one label are a list, and stay."""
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

    def _drop(self, note: Note, subject: str, line: str, headings: Group) -> None:
        """Remove the item that a drop line means, or give notice that it is unclear."""
        own, group = self._drop_place(subject, headings)
        # A writer that names no subject may mean any.
        entries = self.entries.values() if subject_key(subject) == GENERAL else [own] if own else []
        meant = [
            (entry, place)
            for entry in entries
            if (place := entry.meant_by(line, group if entry is own else ())) is not None
        ]
        if len(meant) != 1:
            self.unmatched.append((note, own.subject if own else subject, line))
            self._notice(note, f"{_UNMATCHED.format(excerpt(line))} of {subject}, so nothing was removed")
        elif not _may_remove(note, meant[0][0].slots[meant[0][1]]):
            self._notice(note, f"the drop {excerpt(line)} may be older than the item that it means, which stays")
        else:
            self.remove(*meant[0], f"dropped by {note.name}")

    def remove(self, entry: Subject, place: int, reason: str) -> None:
        """Take an item out of state, and record why."""
        slot = entry.slots[place]
        self.departures.append((Departure(entry.subject, slot.text or "", reason), slot.time))
        entry.set(place, None)
        if quoted_heading(self.departures[-1][0].text):
            entry.groups.pop(slot.group, None)

    def _notice(self, note: Note, text: str) -> None:
        self.notices.append(Notice(note.name, text))


def _may_remove(note: Note, slot: Slot) -> bool:
    """Whether a note is late enough to remove an item.

    A store's time says when a note arrived, not when it was written, so a guessed date gets a day's doubt.
    """
    return slot.time <= note.time - timedelta(days=note.guessed)
