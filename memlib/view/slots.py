"""One subject's state items, with the look-ups by which a note finds the item that it repeats, follows or drops."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from memlib.english.drops import DropIndex
from memlib.english.labels import is_specific
from memlib.english.words import own_text
from memlib.format.addendum import CLOCK_SLACK, Note
from memlib.format.items import (
    checkbox,
    is_lead_in,
    join_headings,
    lead_in_title,
    split_label,
    split_tag,
    without_always,
)
from memlib.format.keys import name_key
from memlib.format.markdown import bare_name
from memlib.format.patterns import pattern
from memlib.format.references import is_quoted, wording
from memlib.format.state import (
    CARRY,
    UNMATCHED_DROP,
    EarlierValue,
    Group,
    StateItem,
    group_name,
    is_only_a_date,
    is_within,
    item_reference,
    quoted_heading,
    said_in,
    split_earlier,
    unquoted,
)

_INSIDE_NUMBER = pattern(r"(?<=\d)\W(?=\d)")
_QUOTATIONS = pattern(r"""["“„«'‘](.+)["”“»'’]"""), pattern(r"""["“„«](.+?)["”“»]""")


@dataclass(slots=True)
class Slot:
    """A place in an entry: what the file has there, and what stands there now."""

    place: int
    stored: StateItem | None
    text: str | None
    """The item without its earlier values, or None where the place is empty."""
    time: datetime
    note: Note | None = None
    """The note that last set or confirmed it."""
    group: Group = ()
    edited: bool = False
    """Whether it has to be written again although no note has set it."""
    earlier: tuple[EarlierValue, ...] = ()
    """The items that it has followed, newest first."""

    @property
    def writing(self) -> tuple[datetime, Group]:
        """What the items that were written together have in common, as exactly as the file keeps it."""
        return self.time.replace(microsecond=0), self.group

    def is_older_than(self, note: Note) -> bool:
        """Whether a note is late enough to remove the item.

        A store's time says when a note arrived, not when it was written, so a guessed date gets a day's doubt,
        unless memlib filed the note.
        """
        if note.guessed and not note.addendum.time and note.time - timedelta(days=1) < self.time <= note.read_at:
            return False
        return note.follows(self.time)

    def detach(self, value: EarlierValue) -> None:
        """Take one of the item's earlier values from under it."""
        self.earlier, self.edited = tuple(each for each in self.earlier if each is not value), True


class ItemPlace(NamedTuple):
    """Where in a subject an item stands, or one of that item's earlier values."""

    place: int
    earlier: EarlierValue | None = None


@lru_cache(maxsize=1024)
def scope_of(group: Group) -> tuple[str, ...]:
    """Return whose a group's items are. A heading like `Open items` names nobody."""
    return tuple(name_key(bare_name(heading.title)) for heading in group if is_specific(heading.title))


def reads_alike(one: Group, other: Group) -> bool:
    """Whether an item means the same in two groups of one scope. Under a note's heading it may mean the opposite."""
    return one == other or not any(heading.is_quoted for heading in (*one, *other))


@lru_cache(maxsize=4096)
def label_of(text: str) -> str | None:
    """Return the key of an item's label, if it has one."""
    label = _label(text)
    return name_key(_INSIDE_NUMBER.sub("x", label)) if label else None


def _label(text: str) -> str | None:
    first = text.partition("\n")[0]
    if (":" not in first and "：" not in first) or text.startswith((CARRY, UNMATCHED_DROP, "> #")):
        return None
    return split_label(split_tag(first)[1])[0]


def is_one_of_many(text: str) -> bool:
    """Whether an item stands beside the others with its label unless it says otherwise, as `Open:` items do."""
    return checkbox(text) is not None or is_lead_in(text) or not is_specific(_label(text) or "")


@lru_cache(maxsize=4096)
def _words(text: str) -> str:
    """Return an item's own words as a drop line may quote them."""
    return " ".join(without_always(own_text(text)[0]).casefold().split()).strip(" .")


def after_label(item: str) -> str:
    """Return what an item says after its label."""
    return split_label(own_text(item)[0])[1]


def quotations_in(drop: str) -> set[str]:
    """Return the parts of a drop line that may be an item word for word: all of it, and what it quotes."""
    text = own_text(drop)[0]
    quoted = (found[1] for quotation in _QUOTATIONS if (found := quotation.search(text)))
    return {_words(each) for each in (text, *quoted)}


_KeysOf = Callable[[Slot, str], Iterable[str]]
"""Gives the keys by which a value is found, from its slot and its text."""


def _quotable(_: Slot, text: str) -> list[str]:
    return [_words(text)]


def _sayings(_: Slot, text: str) -> list[str]:
    return [wording(said_in(text)), wording(after_label(said_in(text)))]


class Subject:
    """One subject's items. The look-ups are built when a note first touches the subject."""

    def __init__(self, subject: str, other_names: Sequence[str] = ()) -> None:
        self.subject, self._other_names = subject, other_names
        self.slots: list[Slot] = []
        self.groups: dict[Group, None] = {}
        self._places: dict[tuple[str, str | None], dict[int, None]] | None = None
        """By wording and by label."""
        self._drops: dict[Group, DropIndex] = {}
        self._has_lead_ins: bool | None = None
        self._holders: dict[_KeysOf, dict[str, set[int]]] = {}
        """For each kind of key, the places that have or once had a value with that key."""

    def __getstate__(self) -> dict[str, object]:
        """Leave out of the cache the look-ups that are built on demand."""
        return vars(self) | {"_drops": {}, "_holders": {}}

    def load(self, items: Iterable[StateItem]) -> None:
        """Give stored items their places. Call it before any look-up."""
        for item in items:
            text, earlier = split_earlier(item.text)
            self.slots.append(Slot(len(self.slots), item, text, item.time, None, item.group, False, tuple(earlier)))

    def live(self) -> Iterator[tuple[int, str]]:
        """Yield the place and text of each item that holds."""
        return ((place, slot.text) for place, slot in enumerate(self.slots) if slot.text is not None)

    def peers(self, text: str, group: Group, *, reach: bool = False) -> tuple[int | None, list[int]]:
        """Return the item that this text repeats in a group, and the other items there that have its label.

        With `reach`, a group that has none reaches into the one inside it that has, as a writer who means them would.
        """
        if self._places is None:
            self._places = defaultdict(dict)
            for place, stored in self.live():
                for key in _keys(stored):
                    self._places[key][place] = None
        repeats, peers = (self._beside(list(self._places[key]), group, reach) if key[1] else [] for key in _keys(text))
        repeats = [place for place in repeats if reads_alike(self.slots[place].group, group)]
        repeat = repeats[-1] if repeats else None
        return repeat, [place for place in peers if place != repeat]

    def _beside(self, places: list[int], group: Group, reach: bool) -> list[int]:
        """Return the places in the group's own scope, else all if one hand-written sub-heading in it holds them."""
        if not self.groups:
            return places
        groups = [self.slots[place].group for place in places]
        own = [place for place, each in zip(places, groups, strict=True) if scope_of(each) == scope_of(group)]
        is_inside = all(
            is_within(each, group) and (reach or scope_of(each) == scope_of(unquoted(each))) for each in groups
        )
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
            if not (text.startswith((CARRY, UNMATCHED_DROP)) or is_only_a_date(text) or self.heads_items(place)):
                yield place, self.slots[place]

    def ref(self, slot: Slot, text: str) -> str:
        """Return the reference of an item, or of an earlier value, that has this text in this slot."""
        return item_reference(self.subject, group_name(slot.group), text)

    def refs(self, slot: Slot, text: str) -> list[str]:
        """Return its reference, and then those that it had under the subject's other names."""
        return [item_reference(name, group_name(slot.group), text) for name in (self.subject, *self._other_names)]

    def heading_of(self, slot: Slot) -> str:
        """Return the sub-headings and the lead-in line that an item stands under."""
        lead_in = self.lead_ins().get(slot.place)
        title = "" if lead_in is None else lead_in_title(self.slots[lead_in].text or "")
        return join_headings([*(each.title for each in slot.group), title])

    def values(self, places: Iterable[int] | None = None) -> Iterator[tuple[ItemPlace, str]]:
        """Yield every item and every earlier value, or those in these places, each with its text."""
        for place in range(len(self.slots)) if places is None else sorted(places):
            slot = self.slots[place]
            if slot.text is not None:
                yield ItemPlace(place), slot.text
                yield from ((ItemPlace(place, value), value.text) for value in slot.earlier)

    def _may_hold(self, keys_of: _KeysOf, keys: Iterable[str]) -> Set[int]:
        """Return the places in which a value may have one of these keys, so that no other needs a look."""
        if keys_of not in self._holders:
            self._holders[keys_of] = defaultdict(set)
            for at, text in self.values():
                self._index(keys_of, at.place, text)
        return {place for key in keys for place in self._holders[keys_of].get(key, ())}

    def _index(self, keys_of: _KeysOf, place: int, text: str) -> None:
        for key in keys_of(self.slots[place], text):
            self._holders[keys_of][key].add(place)

    def may_repeat(self, text: str) -> Set[int]:
        """Return the places in which a value may say the same as this text, whole or after its label."""
        return self._may_hold(_sayings, [wording(text), wording(after_label(text))])

    def text_at(self, at: ItemPlace) -> str:
        """Return the text of an item or of an earlier value."""
        return at.earlier.text if at.earlier else self.slots[at.place].text or ""

    def with_reference(self, ref: str, quote: str = "") -> list[ItemPlace]:
        """Return the items and earlier values that have a reference, and the words of any quotation."""
        values = self.values(self._may_hold(self.refs, [ref]))
        return [at for at, text in values if ref in self.refs(self.slots[at.place], text) and is_quoted(quote, text)]

    def quoted_by(self, quotations: Set[str], group: Group) -> list[tuple[ItemPlace, str]]:
        """Return the items and earlier values in a group whose words are among these quotations."""
        values = self.values(self._may_hold(_quotable, quotations))
        found = ((at, text) for at, text in values if _words(text) in quotations)
        return [(at, text) for at, text in found if is_within(self.slots[at.place].group, group)]

    def lead_ins(self) -> dict[int, int]:
        """By an item's place, return that of the lead-in line which stands above it as an item, as a person writes one.

        Only their common time ties such a list together.
        """
        found: dict[int, int] = {}
        if self._has_lead_ins is None:
            self._has_lead_ins = any(is_lead_in(text) for _, text in self.live())
        lead_in = None
        for place, text in self.live() if self._has_lead_ins else ():
            if is_lead_in(text):
                lead_in = place
            elif lead_in is not None and self.slots[place].writing == self.slots[lead_in].writing:
                found[place] = lead_in
        return found

    def confirm(self, place: int, time: datetime, now: datetime) -> None:
        """Give an item a later time, or one in place of a time in the future, together with any list that it is in."""
        lead_ins = self.lead_ins()
        lead_in = lead_ins.get(place, place)
        for slot in (self.slots[at] for at in (lead_in, *(at for at in lead_ins if lead_ins[at] == lead_in))):
            if slot.time < time or time <= now < slot.time - CLOCK_SLACK:
                slot.time, slot.edited = time, True

    def add(self, text: str, time: datetime, note: Note | None, group: Group) -> int:
        """Put an item in a new place at the end, and return that."""
        self.slots.append(Slot(len(self.slots), None, None, time, note, group, edited=True))
        self.set(len(self.slots) - 1, text)
        return len(self.slots) - 1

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
                if is_within(self.slots[place].group, group) and not text.startswith(UNMATCHED_DROP):
                    self._drops[group].add(place, text)
        meant = self._drops[group].match(drop)
        return None if meant is None or self.heads_items(meant) else meant

    def put_under(self, slot: Slot, earlier: Sequence[EarlierValue]) -> None:
        """Put earlier values under an item, before those that it has."""
        # A note that two passes have taken may have left one value in two places.
        slot.earlier, slot.edited = tuple(dict.fromkeys([*earlier, *slot.earlier])), True
        for keys_of in self._holders:
            for value in earlier:
                self._index(keys_of, slot.place, value.text)

    def set(self, place: int, text: str | None) -> None:
        """Put a text in a place, or with None empty it."""
        slot = self.slots[place]
        old, slot.text, slot.edited = slot.text, text, True
        if text and is_lead_in(text):
            self._has_lead_ins = True
        if self._places is not None:
            for key in _keys(old) if old is not None else ():
                self._places[key].pop(place)
            for key in _keys(text) if text is not None else ():
                self._places[key][place] = None
        for keys_of in self._holders if text is not None else ():
            self._index(keys_of, place, text or "")
        for group, drops in self._drops.items():
            drops.remove(place)
            if text is not None and is_within(slot.group, group) and not text.startswith(UNMATCHED_DROP):
                drops.add(place, text)


def _keys(text: str) -> tuple[tuple[str, str | None], ...]:
    return ("wording", f"={wording(text)}"), ("label", label_of(text))
