"""What a note's state item does to the items that have its label."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from memlib.english.words import named_values
from memlib.format.addendum import Note
from memlib.format.items import Marker, checkbox, is_earlier, is_stated, marker_of, origin_of
from memlib.format.manifest import Departure
from memlib.format.markdown import excerpt
from memlib.format.references import wording
from memlib.format.state import EarlierValue, Group, can_be_earlier, read_earlier, said_in, split_earlier
from memlib.format.times import local_day
from memlib.view.slots import ItemPlace, Slot, Subject, after_label, is_one_of_many, quotations_in, reads_alike

if TYPE_CHECKING:
    from memlib.view.state import CurrentState


def marker_meant(text: str, with_its_label: int) -> Marker | None:
    """Return an item's marker, or the one that goes without saying. `with_its_label` counts its note's like items."""
    if marker := marker_of(text):
        return marker
    if with_its_label > 1 or is_one_of_many(text):
        return "also"
    return "now" if origin_of(text) == "corrected" else None


class _Value(NamedTuple):
    """An item, an earlier value or a lapsed line that has the new item's label."""

    entry: Subject
    at: ItemPlace
    text: str


class Addition:
    """One item of a note on its way into an entry. Changes nothing until `make`."""

    def __init__(
        self, state: "CurrentState", note: Note, entry: Subject, group: Group, text: str, marker: Marker | None
    ) -> None:
        self._state, self._note, self._entry, self._group, self._marker = state, note, entry, group, marker
        # A writer may copy an item from the short-term file, with its earlier values.
        self._text, self._earlier = split_earlier(text)
        self._place, peers = entry.peers(self._text, group, reach=marker in ("now", "no longer"))
        if marker == "also" and peers:
            # One more value acts only on those that it repeats, and a subject may have hundreds of `Open:` items.
            peers = list(filter(entry.may_repeat(self._text).__contains__, peers))
        self._peers = [place for place in peers if self._has_say_over(entry.slots[place])]
        self._in_lists = entry.lead_ins() if self._peers else {}
        self._free: list[int] = []
        """The places that it has emptied, of which it takes one."""
        self.followed: list[str] = []
        """The items that became its earlier values."""

    def make(self) -> Slot | None:
        """Set or confirm the item, and act on its marker. Returns its slot, or None if it has only ended a value."""
        if self._marker == "no longer" and self._end_named():
            self._leave_out(f"it ended a value, in {self._note.name}")
            return None
        if checkbox(self._text):
            self._end_unticked()
        is_known = self._end_repeats()
        if self._marker == "now":
            self._end_all()
        elif not self._marker and not is_known:
            self._follow()
        slot = self._put()
        if marker_of(self._text) == "also" and is_known:
            # The latest value is only one more, so those that it followed hold too.
            for value in (*self._earlier, *slot.earlier):
                self._entry.add(value.text, slot.time, None, slot.group)
            slot.earlier = ()
        else:
            self._state.attach(self._entry, slot, [value for value in self._earlier if value not in slot.earlier])
        return slot

    def _has_say_over(self, slot: Slot) -> bool:
        """Whether it may act on an item: not on one of its own note, nor as an inference on the user's word."""
        is_outranked = origin_of(self._text) == "inferred" and is_stated(slot.text or "")
        return not (is_outranked or (slot.note and slot.note.digest == self._note.digest))

    def _older(self) -> list[int]:
        """Return the other items with its label that are still there, and are older than its note."""
        slots = self._entry.slots
        return [place for place in self._peers if slots[place].text and slots[place].is_older_than(self._note)]

    def _values(self) -> Iterator[_Value]:
        """Yield the older values of its label. An item comes after its earlier values, so all can be ended in turn."""
        entry = self._entry
        for place in self._older() if self._place is None else [*self._older(), self._place]:
            slot = entry.slots[place]
            values = [_Value(entry, ItemPlace(place, value), value.text) for value in slot.earlier]
            yield from (each for each in values if origin_of(self._text) != "inferred" or not is_stated(each.text))
            if place != self._place:
                yield _Value(entry, ItemPlace(place), slot.text or "")
        for lapsed in self._state.lapsed_from(entry.subject):
            for place in lapsed.peers(self._text, self._group)[1]:
                slot = lapsed.slots[place]
                if self._has_say_over(slot) and slot.is_older_than(self._note):
                    yield _Value(lapsed, ItemPlace(place), slot.text or "")

    def _end(self, value: _Value, reason: str, *, is_repeat: bool = False) -> None:
        self._state.end(value.entry, value.at, reason, None if is_repeat else self._note)
        if value.entry is self._entry and not value.at.earlier:
            self._free.append(value.at.place)

    def _leave_out(self, reason: str) -> None:
        """Account for an item that has done its work without being stored."""
        text = "\n".join([self._text, *(f"  {value.as_item}" for value in self._earlier)])
        self._state.pass_over(Departure(self._entry.subject, text, reason), self._note, self._group)
        self._earlier = []

    # Ending values

    def _end_all(self) -> None:
        self._tell_of_newer_items()
        for value in list(self._values()):
            self._end(value, f"replaced by a later item of the same label in {self._note.name}")

    def _end_named(self) -> bool:
        """End the value that a `(no longer)` item names. Returns whether there was one."""
        values = list(self._values())
        named = named_values([after_label(value.text) for value in values], after_label(self._text))
        for at in named:
            self._end(values[at], f"ended by {self._note.name}")
        return bool(named)

    def _end_unticked(self) -> None:
        """End the item that a ticked one repeats."""
        for at, _ in reversed(self._entry.quoted_by(quotations_in(self._text), self._group)):
            slot = self._entry.slots[at.place]
            if not checkbox(slot.text or "") and slot.is_older_than(self._note):
                self._state.end(self._entry, at, f"ticked in {self._note.name}", self._note)

    def _end_repeats(self) -> bool:
        """Let a value that is said again stand once. Returns whether it was a current one."""
        is_known = self._place is not None
        for value in [each for each in self._values() if _says_the_same(self._text, each.text)]:
            slot = value.entry.slots[value.at.place]
            is_current = value.entry is self._entry and not (value.at.earlier or is_earlier(value.text))
            if is_stated(self._text) or not is_stated(value.text):
                if is_current and self._marker != "now":
                    self._earlier, slot.earlier = [*self._earlier, *slot.earlier], ()
                if not (is_current and slot.earlier):
                    self._end(value, f"said again in {self._note.name}", is_repeat=True)
            elif is_current and self._place is None and self._marker != "now":
                self._place, slot.edited = value.at.place, True
                self._leave_out("the user has said the same")
            is_known = is_known or is_current
        return is_known

    # Following values

    def _follow(self) -> None:
        """Make the older items its earlier values, unless they were written as a list."""
        entry = self._entry
        written = [entry.slots[place].writing for place in self._peers if not is_earlier(entry.slots[place].text or "")]
        if len(set(written)) < len(written):
            return
        self._tell_of_newer_items()
        for place in sorted(filter(self._may_follow, self._older()), key=lambda at: entry.slots[at].time, reverse=True):
            slot, text = entry.slots[place], entry.slots[place].text or ""
            value = read_earlier(text) or EarlierValue(text, local_day(slot.time, self._state.zone))
            self._earlier += [value, *slot.earlier]
            self.followed.append(value.text)
            self._free.append(place)
            slot.earlier = ()
            entry.set(place, None)

    def _may_follow(self, place: int) -> bool:
        """Whether an item can become an earlier value without losing its checkbox, its heading or its shape."""
        slot, text = self._entry.slots[place], self._entry.slots[place].text or ""
        keeps_heading = self._fits(slot) and place not in self._in_lists
        return keeps_heading and checkbox(text) is None and can_be_earlier(text)

    def _tell_of_newer_items(self) -> None:
        if any(not self._entry.slots[place].is_older_than(self._note) for place in self._peers):
            text = f"{excerpt(self._text)} may be older than the item of the same label in state, so both stay"
            self._state.give_notice(self._note, text)

    # Its own place

    def _fits(self, slot: Slot) -> bool:
        """Whether it may stand where this item does. `(now)` under no heading takes that of what it replaces."""
        return reads_alike(slot.group, self._group) or (self._marker == "now" and not self._group)

    def _put(self) -> Slot:
        """Confirm the item that it repeats, or put it where one that it has ended or followed stood, or at the end."""
        entry, note = self._entry, self._note
        free = [place for place in self._free if self._fits(entry.slots[place]) and place not in self._in_lists]
        if self._place is not None:
            slot = entry.slots[self._place]
            slot.note = note if slot.time < note.time else slot.note
            entry.confirm(self._place, note.time, note.read_at)
        elif free:
            slot = entry.slots[free[0]]
            entry.set(free[0], self._text)
            slot.time, slot.note = note.time, note
        else:
            slot = entry.slots[entry.add(self._text, note.time, note, self._group)]
        return slot


def _says_the_same(new: str, old: str) -> bool:
    """Whether a new item says all that an old one with its label does."""
    old = said_in(old)
    if (marker_of(new) == "no longer") != (marker_of(old) == "no longer") or checkbox(new) != checkbox(old):
        return False
    return wording(new) == wording(old) or (
        "\n" not in old + new and wording(after_label(new)) == wording(after_label(old))
    )
