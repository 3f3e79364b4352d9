"""Current state: the stored items with notes applied.

An item ends only when somebody says so: by a drop, a marker, a tick or its own `until` date. One that is merely
followed by another with its label becomes an earlier value of that, and stays in sight for `EARLIER_DAYS`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cache
from itertools import groupby
from typing import NamedTuple

from memlib.english.drops import closes
from memlib.english.expiry import expiry
from memlib.english.labels import is_specific
from memlib.english.words import content, named_values, own_text, read, stems
from memlib.format.addendum import GENERAL, Block, Note
from memlib.format.answers import answer_in
from memlib.format.items import (
    Marker,
    checkbox,
    is_earlier,
    is_lead_in,
    is_stated,
    marker_of,
    says_always,
    split_label,
    split_tag,
    without_bullet,
)
from memlib.format.keys import name_key, subject_key
from memlib.format.manifest import Departure, Notice
from memlib.format.markdown import bare_name, excerpt, one_line
from memlib.format.references import reference_in, wording
from memlib.format.state import (
    CARRY,
    UNMATCHED_DROP,
    EarlierValue,
    Group,
    State,
    as_item,
    own_item,
    quoted,
    quoted_heading,
    read_earlier,
    takes_children,
    under,
)
from memlib.format.times import local_day, start_of
from memlib.view.notes import items_of, numbered_items
from memlib.view.routing import Routing
from memlib.view.slots import ItemPlace, Slot, Subject, is_one_of_many, label_of, quotations_in, scope_of

EARLIER_DAYS = timedelta(days=30)
"""How long an earlier value, or a drop line that matched nothing, stays in state."""

_LAPSED = f"it lapsed after {EARLIER_DAYS.days} days"
_UNMATCHED = "the drop {} clearly matches no item"


class Leaving(NamedTuple):
    """An item that leaves state."""

    departure: Departure
    time: datetime
    """When it was last confirmed."""
    has_ended: bool = False
    """Whether somebody said that it no longer holds."""
    note: Note | None = None
    """The note that said so."""


class Filed(NamedTuple):
    """What became of one item of a note."""

    note: Note
    number: int
    """Its line in the note."""
    entry: Subject
    ref: str
    text: str
    followed: Sequence[str] = ()
    """The items that became its earlier values."""


class CurrentState:
    """State by subject, to which notes are applied oldest first. `View.state` is the one that is current.

    What leaves is in `departures`, and what was unclear in `notices`. `zone` is the one in which days are counted.
    """

    def __init__(self, state: State, routing: Routing, zone: tzinfo | None = UTC) -> None:
        self._routing, self._zone = routing, zone
        self.entries: dict[str, Subject] = {}
        self.departures: list[Leaving] = []
        self.notices: list[Notice] = []
        self.filed: list[Filed] = []
        self.unmatched: list[tuple[Note, str, str]] = []
        """The drop lines that removed nothing, each with its note and subject."""
        self._families: dict[int | str, list[Subject]] = defaultdict(list)
        self._sub_headings: dict[int | str, list[tuple[Subject, Group]]] = defaultdict(list)
        for stored in state.entries:
            entry = self.entries.get(name_key(stored.subject)) or self._new_entry(stored.subject)
            entry.slots += map(Slot.of, stored.items)
            for group in (group for group in stored.ends if group and group not in entry.groups):
                entry.groups[group] = None
                if not group[-1].is_quoted and is_specific(group[-1].title):
                    self._sub_headings[routing.family(bare_name(group[-1].title))].append((entry, group))

    def apply(self, note: Note) -> None:
        """Apply a note's drops and then its items, so that a note cannot remove what it adds."""
        blocks = note.addendum.blocks
        for block in (block for block in blocks if block.disposition == "drop"):
            self._drop_block(note, block)
        for block in blocks:
            if block.disposition == "short":
                items = [(number, as_item(lines)) for number, lines in numbered_items(note, block)]
                self._add_block(note, block.subject, items)
            elif block.disposition == "carry":
                carried = quoted(["", *note.addendum.text_of(block.numbers)])
                number = block.numbers[0] + 1 if block.numbers else 0
                self._add_block(note, block.subject, [(number, f"{CARRY}{block.target}\n{carried}")])
            elif block.disposition == "long":
                for answer in filter(None, map(answer_in, note.addendum.text_of(block.numbers))):
                    if answer.ruling == "still holds":
                        self._confirm(note, answer.ref)

    def expire(self, today: date) -> None:
        """Remove what is ticked, what has passed its own `until` date, and the earlier values whose time is up."""
        for entry in self.entries.values():
            for place, text in list(entry.live()):
                slot = entry.slots[place]
                self._lapse_earlier(entry, slot, today)
                until = None if text.startswith((CARRY, UNMATCHED_DROP)) else expiry(text, self._day(slot.time))
                if checkbox(text) and "[ ]" not in text:
                    self.remove(entry, place, "it is ticked", has_ended=True)
                elif until and until < today and not entry.heads_items(place):
                    self.remove(entry, place, f"its own date, {until}, has passed")
                elif _is_left_over(text) and today - self._day(slot.time) > EARLIER_DAYS:
                    self.remove(entry, place, _LAPSED)

    def remove(
        self, entry: Subject, place: int, reason: str, *, has_ended: bool = False, note: Note | None = None
    ) -> None:
        """Take an item out of state, and record why. Its earlier values stay, each as an item of its own."""
        slot = entry.slots[place]
        self._leave(entry, slot.text or "", slot.time, reason, has_ended, note)
        if quoted_heading(slot.text or ""):
            entry.groups.pop(slot.group, None)
        entry.set(place, None)
        for value in slot.earlier:
            entry.add(value.as_item, slot.time, None, slot.group)
        slot.earlier = ()

    def settle(self, name: str, line: str) -> None:
        """Withdraw what was kept of this note's drop line, for which an editor has found the item."""
        start = _UNMATCHED.format(excerpt(line))
        self.notices = [notice for notice in self.notices if notice.file != name or not notice.text.startswith(start)]
        for entry in self.entries.values():
            for place in [place for place, text in entry.live() if text == report_of(line)]:
                if not entry.slots[place].stored:
                    entry.set(place, None)

    # Finding a subject's entry

    def place_of(self, subject: str) -> tuple[Subject | None, Group]:
        """Return a subject's own entry, else the one hand-written sub-heading that has its name."""
        if entry := self._entry(subject):
            return entry, ()
        family = self._sub_headings.get(self._routing.family(subject), ())
        same = [place for place in family if self._routing.same_subject(bare_name(place[1][-1].title), subject)]
        return same[0] if len(same) == 1 else (None, ())

    def _entry(self, subject: str) -> Subject | None:
        if entry := self.entries.get(name_key(subject)):
            return entry
        family = self._families[self._routing.owner(subject)]
        same = [entry for entry in family if self._routing.same_owner(entry.subject, subject)]
        return same[0] if len(same) == 1 else None

    def _new_entry(self, subject: str) -> Subject:
        entry = self.entries[name_key(subject)] = Subject(subject)
        self._families[self._routing.owner(subject)].append(entry)
        return entry

    # Adding items

    def _add_block(self, note: Note, subject: str, items: list[tuple[int, str]]) -> None:
        """Add a block's items, each given with the number of its line, under the sub-headings among them."""
        if not items:
            return
        entry, base = self.place_of(subject)
        entry, group = entry or self._new_entry(self._routing.name(subject)), base
        headings: Group = ()
        for is_heading, run in groupby(items, lambda item: bool(quoted_heading(item[1]))):
            if not is_heading:
                self._add_run(note, entry, group, list(run))
                continue
            for _, text in run:
                heading = quoted_heading(text)
                assert heading
                headings = under(headings, heading)
                if known := entry.known_group(base + headings):
                    group = known
                else:
                    group = under(entry.known_group(base + headings[:-1]) or base, heading)
                    entry.groups[group] = None
                    entry.add(text, note.time, note, group)

    def _add_run(self, note: Note, entry: Subject, group: Group, items: Sequence[tuple[int, str]]) -> None:
        """Add the items that a note has under one sub-heading. Several with one label each mean `(also)`."""
        labels = Counter(label_of(text) for _, text in items)
        for number, text in items:
            marker = marker_of(text)
            if not marker and split_tag(text.partition("\n")[0])[0] == "corrected" and not is_one_of_many(text):
                marker = "now"
            elif not marker and (labels[label_of(text)] > 1 or is_one_of_many(text)):
                marker = "also"
            self._add(note, number, entry, group, text, marker)

    def _add(self, note: Note, number: int, entry: Subject, group: Group, text: str, marker: Marker | None) -> None:
        """Set or confirm one item, and do to the others with its label what its marker says."""
        place, peers = entry.peers(text, group)
        peers = [peer for peer in peers if not _is_from(entry.slots[peer], note)]
        if marker == "no longer" and self._end_named(note, entry, peers, text):
            self._leave(entry, text, note.time, f"it ended a value, in {note.name}", True)
            return
        if checkbox(text):
            self._end_unticked(note, entry, text)
        ended = self._end_repeats(note, entry, peers, text)
        peers = [peer for peer in peers if entry.slots[peer].text is not None]
        older = [] if marker in ("also", "no longer") else self._older(note, entry, peers, text, is_bare=not marker)
        followed = [] if marker else [entry.slots[peer].text or "" for peer in older]
        if marker == "now":
            self._end_all(note, entry, older if place is None else [*older, place], keeping=place)
        earlier = self._take_as_earlier(entry, older) if followed else []

        if place is None or (is_lead_in(text) and entry.slots[place].time < note.time):
            place = self._put(note, entry, group, text, free=[*older, *ended])
        slot = entry.slots[place]
        if slot.time < note.time:
            slot.time, slot.note = note.time, note
        self._attach(entry, slot, earlier)
        self.filed.append(Filed(note, number, entry, entry.ref(slot, slot.text or ""), text, followed))

    def _put(self, note: Note, entry: Subject, group: Group, text: str, free: Sequence[int]) -> int:
        """Put a new item where one that it follows stood, else at the end. Returns its place."""
        if not free:
            return entry.add(text, note.time, note, group)
        entry.set(free[0], text)
        entry.slots[free[0]].time, entry.slots[free[0]].note = note.time, note
        return free[0]

    def _older(self, note: Note, entry: Subject, peers: Sequence[int], text: str, *, is_bare: bool) -> list[int]:
        """Return the peers that a new item comes after. For a bare one that is none if they were written as a list."""
        writings = {slot.note.digest if slot.note else slot.time for slot in (entry.slots[peer] for peer in peers)}
        if is_bare and len(writings) < len(peers):
            return []
        older = [peer for peer in peers if _may_remove(note, entry.slots[peer])]
        if len(older) < len(peers):
            self._notice(note, f"{excerpt(text)} may be older than the item of the same label in state, so both stay")
        return older

    def _take_as_earlier(self, entry: Subject, places: Sequence[int]) -> list[EarlierValue]:
        """Empty these places, and return their items and those items' own earlier values, newest first."""
        values: list[EarlierValue] = []
        for place in sorted(places, key=lambda place: entry.slots[place].time, reverse=True):
            slot = entry.slots[place]
            values += [EarlierValue(own_item(slot.text or ""), local_day(slot.time, self._zone)), *slot.earlier]
            slot.earlier = ()
            entry.set(place, None)
        return values

    def _attach(self, entry: Subject, slot: Slot, earlier: Sequence[EarlierValue]) -> None:
        """Put earlier values under an item, or after it where it cannot have child lines."""
        if earlier and takes_children(slot.text or ""):
            slot.earlier, slot.edited = (*earlier, *slot.earlier), True
            return
        for value in earlier:
            entry.add(value.as_item, slot.time, None, slot.group)

    # Ending items

    def _end_all(self, note: Note, entry: Subject, places: Iterable[int], keeping: int | None) -> None:
        """End these items with their earlier values, as `(now)` does."""
        for place in places:
            everything = [ItemPlace(place, value) for value in entry.slots[place].earlier]
            for at in everything if place == keeping else [*everything, ItemPlace(place)]:
                self._end(note, entry, at, f"replaced by a later item of the same label in {note.name}")

    def _end_named(self, note: Note, entry: Subject, peers: Sequence[int], text: str) -> bool:
        """End the value that a `(no longer)` item names. Returns whether there was one."""
        values = [
            (at, each) for at, each in entry.values() if at.place in peers and _may_remove(note, entry.slots[at.place])
        ]
        named = [values[at][0] for at in named_values([_value(each) for _, each in values], _value(text))]
        for at in reversed(named):
            self._end(note, entry, at, f"ended by {note.name}")
        return bool(named)

    def _end_unticked(self, note: Note, entry: Subject, text: str) -> None:
        """End the item that a ticked one repeats."""
        for at, _ in reversed(entry.quoted_by(quotations_in(text), ())):
            if not checkbox(entry.slots[at.place].text or "") and _may_remove(note, entry.slots[at.place]):
                self._end(note, entry, at, f"ticked in {note.name}")

    def _end_repeats(self, note: Note, entry: Subject, peers: Sequence[int], text: str) -> list[int]:
        """Let a value that is said again, with a marker or after another, stand once. Returns the emptied places."""
        is_marked, emptied = bool(marker_of(text)), []
        for place in (peer for peer in peers if _may_remove(note, entry.slots[peer])):
            slot = entry.slots[place]
            for value in [value for value in slot.earlier if _repeats(text, value.text)]:
                self._end(note, entry, ItemPlace(place, value), f"said again in {note.name}", is_repeat=True)
            if is_marked and _repeats(text, slot.text or ""):
                # `(also)` on the latest value says that those before it hold too.
                for value in slot.earlier if marker_of(text) == "also" else ():
                    self._restore(entry, slot, value, slot.time)
                if not slot.earlier:
                    self._end(note, entry, ItemPlace(place), f"said again in {note.name}", is_repeat=True)
                    emptied.append(place)
        return emptied

    def _end(self, note: Note, entry: Subject, at: ItemPlace, reason: str, *, is_repeat: bool = False) -> None:
        """End an item or an earlier value, on a note's word."""
        slot, by = entry.slots[at.place], None if is_repeat else note
        if not at.earlier:
            self.remove(entry, at.place, reason, has_ended=True, note=by)
            return
        slot.earlier, slot.edited = tuple(value for value in slot.earlier if value is not at.earlier), True
        self._leave(entry, at.earlier.text, start_of(at.earlier.day), reason, True, by)

    def _lapse_earlier(self, entry: Subject, slot: Slot, today: date) -> None:
        """Let go of the earlier values that were followed over `EARLIER_DAYS` ago, unless they say `(always)`."""
        followed = self._day(slot.time)
        for value in slot.earlier:
            if today - followed > EARLIER_DAYS and not says_always(value.text):
                slot.earlier, slot.edited = tuple(each for each in slot.earlier if each is not value), True
                self._leave(entry, value.as_item, start_of(value.day), _LAPSED)
            followed = value.day or followed

    def _leave(
        self, entry: Subject, text: str, time: datetime, reason: str, has_ended: bool = False, note: Note | None = None
    ) -> None:
        self.departures.append(Leaving(Departure(entry.subject, text, reason), time, has_ended, note))

    # Answers

    def _confirm(self, note: Note, ref: str) -> None:
        """Confirm the item that an answer says still holds. An earlier value becomes an item again."""
        for entry in self.entries.values():
            for place, value in entry.with_reference(ref):
                slot, lead_ins = entry.slots[place], entry.lead_ins()
                if value:
                    self._restore(entry, slot, value, note.time)
                    continue
                if left_over := read_earlier(slot.text or ""):
                    entry.set(place, left_over.text)
                # Only their common time ties the items of a list to its lead-in.
                lead_in = lead_ins.get(place)
                together = (
                    [place] if lead_in is None else [lead_in, *(at for at in lead_ins if lead_ins[at] == lead_in)]
                )
                for each in (entry.slots[at] for at in together):
                    each.time, each.edited = max(each.time, note.time), True

    def _restore(self, entry: Subject, slot: Slot, value: EarlierValue, time: datetime) -> None:
        """Make an earlier value an item of its own."""
        slot.earlier, slot.edited = tuple(each for each in slot.earlier if each is not value), True
        entry.add(value.text, time, None, slot.group)

    # Drops

    def _drop_block(self, note: Note, block: Block) -> None:
        headings: Group = ()
        for lines in items_of(note, block):
            if heading := quoted_heading(as_item(lines)) if lines[0].lstrip().startswith("#") else None:
                headings = under(headings, heading)
                entry, group = self._drop_place(block.subject, headings)
                if entry and scope_of(headings) and group in entry.groups:
                    continue
            self._drop(note, block.subject, "\n".join(lines), headings)

    def _drop_place(self, subject: str, headings: Group) -> tuple[Subject | None, Group]:
        """Return where a drop line looks: under its own sub-headings, if they say whose item it means."""
        entry, group = self.place_of(subject)
        if entry and scope_of(headings):
            return entry, entry.known_group(group + headings) or group + headings
        return entry, group

    def _drop(self, note: Note, subject: str, line: str, headings: Group) -> None:
        """End the item that a drop line means, or give notice that it is unclear."""
        own, group = self._drop_place(subject, headings)
        meant = self._meant(line, own, group, is_general=subject_key(subject) == GENERAL)
        if not meant:
            self.unmatched.append((note, own.subject if own else subject, line))
            self._notice(note, f"{_UNMATCHED.format(excerpt(line))} of {subject}, so nothing was removed")
            if own:
                self._report(note, own, group, line)
        for entry, at in reversed(meant):
            # A reference shows that its writer has seen the item, whatever their clock says.
            if reference_in(line) or _may_remove(note, entry.slots[at.place]):
                self._end(note, entry, at, f"dropped by {note.name}")
            else:
                self._notice(note, f"the drop {excerpt(line)} may be older than the item that it means, which stays")

    def _meant(
        self, line: str, own: Subject | None, group: Group, *, is_general: bool
    ) -> list[tuple[Subject, ItemPlace]]:
        """Return what a drop line clearly means: by its reference, else by its exact words, else by its sense.

        Only a reference or the exact words reach another subject, unless the writer has named none.
        """
        entries = list(self.entries.values())
        if (ref := reference_in(line)) and (
            found := [(each, at) for each in entries for at in each.with_reference(ref)]
        ):
            return found
        quotations = quotations_in(line)
        exact = [(own, *each) for each in own.quoted_by(quotations, group)] if own else []
        meant_in = cache(lambda entry: entry.meant_by(line, group if entry is own else ()))
        if not exact and (len(quotations) > 1 or not own or meant_in(own) is None):
            exact = [
                (entry, *each) for entry in entries if entry is not own for each in entry.quoted_by(quotations, ())
            ]
        if len(exact) == 1:
            entry, at, text = exact[0]
            return [(entry, at)] if closes(line, text) and not entry.heads_items(at.place) else []
        candidates = entries if is_general else [own] if own else []
        places = [(entry, meant_in(entry)) for entry in candidates]
        found = [(entry, entry.closest_value(place, line)) for entry, place in places if place is not None]
        return found if len(found) == 1 and not ref else []

    def _report(self, note: Note, entry: Subject, group: Group, line: str) -> None:
        """Keep a drop line that matched nothing, if it has a word in common with an item that it might mean."""
        said, text = content(read(own_text(line)[0])), report_of(line)
        is_near = any(said.intersection(stems(slot.text or "")) for _, slot in entry.open_items())
        if is_near and not reference_in(line) and entry.peers(text, group)[0] is None:
            entry.add(text, note.time, note, group if group in entry.groups else ())

    def _notice(self, note: Note, text: str) -> None:
        self.notices.append(Notice(note.name, text))

    def _day(self, time: datetime) -> date:
        return local_day(time, self._zone) or date.min


def _is_left_over(text: str) -> bool:
    """Whether an item only waits for an answer: an earlier value by itself, or a drop line that matched nothing."""
    return text.startswith(UNMATCHED_DROP) or (is_earlier(text) and not says_always(text))


def report_of(line: str) -> str:
    """Return the item that keeps a drop line which matched nothing."""
    return UNMATCHED_DROP + one_line(without_bullet(line))


def _is_from(slot: Slot, note: Note) -> bool:
    return bool(slot.note and slot.note.digest == note.digest)


def _value(item: str) -> str:
    return split_label(own_text(item)[0])[1]


def _repeats(new: str, old: str) -> bool:
    """Whether a new item says all that an old one with its label does, and is as much the user's word."""
    is_same = wording(new) == wording(old) or ("\n" not in old and wording(_value(new)) == wording(_value(old)))
    return is_same and (is_stated(new) or not is_stated(old))


def _may_remove(note: Note, slot: Slot) -> bool:
    """Whether a note is late enough to remove an item.

    A store's time says when a note arrived, not when it was written, so a guessed date gets a day's doubt.
    """
    return slot.time <= note.time - timedelta(days=note.guessed)
