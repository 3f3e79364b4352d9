"""Current state: the stored items with notes applied.

An item ends only when somebody says so: by a drop, a marker, a tick or its own `until` date. One that is merely
followed by another with its label becomes an earlier value of that, and stays in sight for `EARLIER_DAYS`.
`additions` has what a new item does to the others, and `drops` which item a drop line means.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import groupby
from typing import NamedTuple

from memlib.english.expiry import expiry
from memlib.english.labels import is_specific, says_open
from memlib.english.phrases import is_task
from memlib.format.addendum import GENERAL, Block, Note
from memlib.format.answers import answer_in
from memlib.format.items import (
    checkbox,
    is_earlier,
    is_stated,
    join_headings,
    says_always,
    with_headings,
    without_bullet,
)
from memlib.format.keys import name_key, subject_key
from memlib.format.manifest import Departure, Notice
from memlib.format.markdown import bare_name, excerpt, one_line
from memlib.format.references import reference_in
from memlib.format.state import (
    CARRY,
    UNMATCHED_DROP,
    CarriedFrom,
    EarlierValue,
    Group,
    State,
    as_heading,
    as_item,
    is_within,
    item_reference,
    quoted,
    quoted_heading,
    read_earlier,
    takes_children,
    under,
)
from memlib.format.times import local_day, start_of
from memlib.view.additions import Addition, marker_meant
from memlib.view.drops import is_near, meant_by
from memlib.view.lines import Sameness, sameness
from memlib.view.notes import items_of, numbered_items
from memlib.view.routing import Routing
from memlib.view.slots import ItemPlace, Slot, Subject, label_of, scope_of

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
    heading: str = ""
    """The sub-headings and lead-in line that it stood under."""
    was_carried_up: bool = False
    """Whether it had lapsed before, and leaves only the carried-up lines that are in sight."""

    @property
    def is_carried_up(self) -> bool:
        """Whether the short-term file keeps it, as it does the user's own words."""
        return self.was_carried_up or is_stated(self.departure.text)

    @property
    def origin(self) -> CarriedFrom:
        """What is written beside it when it is carried up."""
        return CarriedFrom(self.departure.subject or GENERAL, self.has_ended, self.heading)

    @property
    def ref(self) -> str:
        """Its reference."""
        return item_reference(self.origin.subject, self.heading, self.departure.text)

    @property
    def sameness(self) -> Sameness:
        return sameness(self.ref, self.departure.text)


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
        self._routing, self.zone = routing, zone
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
            entry.load(stored.items)
            for group in (group for group in stored.ends if group and group not in entry.groups):
                entry.groups[group] = None
                if not group[-1].is_quoted and is_specific(group[-1].title):
                    self._sub_headings[routing.family(bare_name(group[-1].title))].append((entry, group))
        self._lapsed = _lapsed_by_subject(state)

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
                        self.confirm(answer.ref, note.time, note.read_at, answer.quote)

    def give_notice(self, note: Note, text: str) -> None:
        """Record something about a note that its writer should know."""
        self.notices.append(Notice(note.name, text))

    # Finding a subject's entry

    def place_of(self, subject: str) -> tuple[Subject | None, Group]:
        """Return a subject's own entry, else the one hand-written sub-heading that has its name."""
        if entry := self._entry(subject):
            return entry, ()
        family = self._sub_headings.get(self._routing.family(subject), ())
        same = [place for place in family if self._routing.same_subject(bare_name(place[1][-1].title), subject)]
        return same[0] if len(same) == 1 else (None, ())

    def lapsed_from(self, subject: str) -> list[Subject]:
        """Return the carried-up lines that have lapsed from a subject's state, which a note can still end."""
        return [each for each in self._lapsed if self._routing.same_owner(each.subject, subject or GENERAL)]

    def _entry(self, subject: str) -> Subject | None:
        if entry := self.entries.get(name_key(subject)):
            return entry
        family = self._families[self._routing.owner(subject)]
        same = [entry for entry in family if self._routing.same_owner(entry.subject, subject)]
        return same[0] if len(same) == 1 else None

    def _new_entry(self, subject: str) -> Subject:
        entry = self.entries[name_key(subject)] = Subject(subject, self._routing.other_names(subject))
        self._families[self._routing.owner(subject)].append(entry)
        return entry

    # Adding and confirming

    def _add_block(self, note: Note, subject: str, items: Sequence[tuple[int, str]]) -> None:
        """Add a block's items, each given with the number of its line, under the sub-headings among them."""
        if not items:
            return
        entry, base = self.place_of(subject)
        entry = entry or self._new_entry(self._routing.name(subject))
        for group, run in groupby(_grouped(note, entry, base, items), lambda each: each[0]):
            numbered = [item for _, item in run]
            labels = Counter(label_of(text) for _, text in numbered)
            for number, text in numbered:
                addition = Addition(self, note, entry, group, text, marker_meant(text, labels[label_of(text)]))
                if slot := addition.make():
                    ref = entry.ref(slot, slot.text or "")
                    self.filed.append(Filed(note, number, entry, ref, text, addition.followed))

    def attach(self, entry: Subject, slot: Slot, earlier: Sequence[EarlierValue]) -> None:
        """Put earlier values under an item, or after it where it cannot have child lines."""
        if earlier and takes_children(slot.text or ""):
            entry.put_under(slot, earlier)
            return
        for value in earlier:
            entry.add(value.as_item, slot.time, None, slot.group)

    def confirm(self, ref: str, time: datetime, now: datetime | None = None, quote: str = "") -> None:
        """Confirm the item that somebody says still holds. An earlier value becomes an item again."""
        for entry in self.entries.values():
            for place, value in entry.with_reference(ref, quote):
                slot = entry.slots[place]
                if value:
                    slot.detach(value)
                    entry.add(value.text, time, None, slot.group)
                    continue
                if left_over := read_earlier(slot.text or ""):
                    entry.set(place, left_over.text)
                entry.confirm(place, time, now or time)

    # Leaving

    def remove(
        self, entry: Subject, place: int, reason: str, *, has_ended: bool = False, note: Note | None = None
    ) -> None:
        """Take an item out of state, and record why. Its earlier values stay, each as an item of its own."""
        slot = entry.slots[place]
        departure = Departure(entry.subject, slot.text or "", reason)
        was_carried_up = entry in self._lapsed
        self.departures.append(Leaving(departure, slot.time, has_ended, note, entry.heading_of(slot), was_carried_up))
        if quoted_heading(slot.text or ""):
            entry.groups.pop(slot.group, None)
        entry.set(place, None)
        for value in slot.earlier:
            entry.add(value.as_item, slot.time, None, slot.group)
        slot.earlier = ()

    def remove_earlier(
        self,
        entry: Subject,
        slot: Slot,
        value: EarlierValue,
        reason: str,
        *,
        has_ended: bool = False,
        note: Note | None = None,
    ) -> None:
        """Take one of an item's earlier values out of state, and record why."""
        slot.detach(value)
        departure = Departure(entry.subject, value.text if has_ended else value.as_item, reason)
        self.departures.append(Leaving(departure, start_of(value.day), has_ended, note, entry.heading_of(slot)))

    def end(self, entry: Subject, at: ItemPlace, reason: str, note: Note | None) -> None:
        """End an item or an earlier value. `note` has withdrawn it, and is None where it was only said again."""
        if at.earlier:
            self.remove_earlier(entry, entry.slots[at.place], at.earlier, reason, has_ended=True, note=note)
        else:
            self.remove(entry, at.place, reason, has_ended=True, note=note)

    def pass_over(self, departure: Departure, note: Note, group: Group) -> None:
        """Account for an item of a note that is never stored."""
        self.departures.append(Leaving(departure, note.time, True, None, join_headings(each.title for each in group)))

    def expire(self, today: date) -> None:
        """Remove what is ticked, what has passed its own `until` date, and the earlier values whose time is up."""
        for entry in self.entries.values():
            # An item that leaves adds its earlier values at the end, where this loop comes to them too.
            for place, text in entry.live():
                self._lapse_earlier(entry, entry.slots[place], today)
                if checkbox(text) and "[ ]" not in text:
                    self.remove(entry, place, "it is ticked", has_ended=True)
                elif reason := self._why_spent(entry, place, text, today):
                    self.remove(entry, place, reason)
        self.remove_emptied_headings()

    def remove_emptied_headings(self) -> None:
        """Remove each note's sub-heading or lead-in whose last item has left."""
        for entry in self.entries.values():
            emptied = {slot.group for slot in entry.slots if slot.text is None and slot.group}
            for place, text in reversed(list(entry.live())) if emptied else ():
                had_items = quoted_heading(text) and any(is_within(each, entry.slots[place].group) for each in emptied)
                if had_items and not entry.heads_items(place):
                    self.remove(entry, place, "nothing is left under it", has_ended=True)

    def _why_spent(self, entry: Subject, place: int, text: str, today: date) -> str | None:
        """Return the reason why an item's time is up, if it is."""
        slot = entry.slots[place]
        if text.startswith(UNMATCHED_DROP) or is_earlier(text):
            is_old = today - self._day(slot.time) > EARLIER_DAYS
            return _LAPSED if is_old and (text.startswith(UNMATCHED_DROP) or _may_lapse(entry, slot, text)) else None
        if "until" not in text.lower() or text.startswith(CARRY):
            return None
        until = expiry(text, self._day(slot.time))
        if until and until < today and _may_lapse(entry, slot, text) and not entry.heads_items(place):
            return f"its own date, {until}, has passed"
        return None

    def _lapse_earlier(self, entry: Subject, slot: Slot, today: date) -> None:
        """Let go of the earlier values that were followed over `EARLIER_DAYS` ago."""
        # An item that an editor has merged has the earlier values of several labels.
        followed: dict[str | None, date] = {}
        for value in slot.earlier:
            label = label_of(value.text)
            day = followed.get(label) or self._day(slot.time)
            if today - day > EARLIER_DAYS and _may_lapse(entry, slot, value.text):
                self.remove_earlier(entry, slot, value, _LAPSED)
            followed[label] = value.day or day

    def _day(self, time: datetime) -> date:
        return local_day(time, self.zone) or date.min

    # Drops

    def settle(self, name: str, line: str) -> None:
        """Withdraw what was kept of this note's drop line, for which an editor has found the item."""
        start = _UNMATCHED.format(excerpt(line))
        self.notices = [notice for notice in self.notices if notice.file != name or not notice.text.startswith(start)]
        for entry in self.entries.values():
            for place, text in entry.live():
                if text == report_of(line) and not entry.slots[place].stored:
                    entry.set(place, None)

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
        others = [entry for entry in self.entries.values() if entry is not own]
        lapsed = self._lapsed if reference_in(line) else self.lapsed_from(own.subject if own else subject)
        meant = meant_by(line, own, group, lapsed, others, is_general=subject_key(subject) == GENERAL)
        for entry, at in reversed(meant):
            # A reference shows that its writer has seen the item, whatever their clock says.
            if reference_in(line) or entry.slots[at.place].is_older_than(note):
                self.end(entry, at, f"dropped by {note.name}", note)
            else:
                self.give_notice(
                    note, f"the drop {excerpt(line)} may be older than the item that it means, which stays"
                )
        if meant:
            return
        self.unmatched.append((note, own.subject if own else subject, line))
        self.give_notice(note, f"{_UNMATCHED.format(excerpt(line))} of {subject}, so nothing was removed")
        if own and is_near(line, own) and own.peers(report_of(line), group)[0] is None:
            own.add(report_of(line), note.time, note, group if group in own.groups else ())


def report_of(line: str) -> str:
    """Return the item that keeps a drop line which matched nothing."""
    return UNMATCHED_DROP + one_line(without_bullet(line))


def _may_lapse(entry: Subject, slot: Slot, text: str) -> bool:
    """Whether time alone can take an item out of state. It cannot take an open task, or what says `(always)`."""
    return not (says_always(text) or is_task(text) or says_open(entry.heading_of(slot)))


def _lapsed_by_subject(state: State) -> list[Subject]:
    """Return the carried-up lines that nobody has ended, as one entry for each subject that they came from."""
    found: dict[str, Subject] = {}
    for item in state.carried_up.items if state.carried_up else ():
        if item.origin and not item.origin.has_ended:
            entry = found.setdefault(name_key(item.origin.subject), Subject(item.origin.subject))
            entry.slots.append(Slot(len(entry.slots), item, item.text, item.time, None, item.origin.group))
            entry.groups[item.origin.group] = None
    return list(found.values())


def _grouped(
    note: Note, entry: Subject, base: Group, items: Sequence[tuple[int, str]]
) -> Iterator[tuple[Group, tuple[int, str]]]:
    """Yield each item with its group in the entry, which gains the sub-headings that it lacks.

    A lead-in line is stored as the deepest of sub-headings, so that its list stays under it.
    """
    headings: Group = ()
    group = outside_the_list = base
    for (number, text), lead_in in zip(items, with_headings([text for _, text in items]), strict=True):
        stored = as_heading(text) if lead_in is None else text
        heading = quoted_heading(stored)
        if not heading:
            group = group if lead_in else outside_the_list
            yield group, (number, text)
            continue
        trail = under(headings, heading)
        if known := entry.known_group(base + trail):
            group = known
        else:
            group = under(entry.known_group(base + trail[:-1]) or base, heading)
            entry.groups[group] = None
            entry.add(stored, note.time, note, group)
        if lead_in is not None:
            headings, outside_the_list = trail, group
