"""Taking back what was written on a guess under library format 1, where any later value replaced an earlier one.

The record then called the earlier value corrected. State lost the earlier item, and any task past its `until` date.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.commands.absorb.corrections import later_value
from memlib.commands.doctor.history import PassHistory
from memlib.english.phrases import is_task
from memlib.english.words import named_values, own_text
from memlib.format.items import is_stated, marker_of, origin_of, split_label
from memlib.format.keys import name_key
from memlib.format.manifest import Change, Departure, Manifest
from memlib.format.names import LONG_TERM_FILE, SHORT_TERM_FILE
from memlib.format.patterns import pattern
from memlib.format.record import CORRECTIONS_LOG, NOTES, Record
from memlib.format.references import wording
from memlib.format.state import (
    EarlierValue,
    StateItem,
    own_item,
    split_earlier,
    split_time,
    takes_children,
    with_time,
    write_group,
    write_item,
)
from memlib.format.times import LONG_AGO, local_day, read_time
from memlib.view.archive import Archive
from memlib.view.facts import Fact
from memlib.view.slots import is_one_of_many, label_of
from memlib.view.state import EARLIER_DAYS
from memlib.view.view import View

# As format 1 wrote them.
_NOTE = pattern(r"> \*\*Corrected [\d-]+:\*\* (?P<key>.*) below has a newer value, in .*\.")
_ROW = pattern(r"- [\d-]+: (?P<key>.*?) was “(?P<value>.*)” \((?P<source>[^“”]*)\) and is now “.*” \(.*\)\.")
_REPLACED, _EXPIRED = "replaced by a later item of the same label", "its own date, "


def guess_changes(view: View) -> list[Change]:
    """Return the changes after which the files call nothing false, and lack no recent item, that nobody has ended."""
    record = _RecordGuesses(view)
    notes = (change for number, file in view.core.records.items() for change in record.note_changes(number, file))
    return [*notes, *record.row_changes(), *_state_changes(view)]


# The record


class _RecordGuesses:
    """The notes and the rows of the Corrections Log that call a value corrected although nobody has ended it."""

    def __init__(self, view: View) -> None:
        self._view, facts = view, view.facts
        self._ended = {pair.old.line for pair in facts.corrections} | view.claims.superseded
        self._followed = {pair.old.line: pair for pair in facts.displacements if pair.old.line in facts.earlier}
        self._by_key: dict[str, list[Fact]] = defaultdict(list)
        for fact in facts.every:
            self._by_key[name_key(fact.key)].append(fact)

    def note_changes(self, number: int, record: Record) -> list[Change]:
        """Return the changes to one file's notes. One above an earlier value is reworded, and any other goes."""
        changes, last_lines = [], {item.entry.start: item.line for item in record.items if item.entry}
        for at, line in enumerate(record.lines):
            if note := _NOTE.fullmatch(line):
                first = _first_below(record.lines, at)
                below = range(first + 1, last_lines.get(first, first) + 2)
                facts = [
                    fact for fact in self._with_key(note) if fact.line.file == number and fact.line.number in below
                ]
                changes.append(Change("notice", number, self._reworded(line, facts), line, *_place_of(facts)))
        # Copies of a note are found from the last to the first, so those that stay are listed too.
        changing = {change.old for change in changes if change.new != change.old}
        return [change for change in reversed(changes) if change.old in changing]

    def _reworded(self, note: str, facts: Sequence[Fact]) -> str:
        if not self._is_a_guess(facts):
            return note
        pair = self._followed.get(facts[0].line)
        return later_value(pair).new if pair else ""

    def row_changes(self) -> Iterator[Change]:
        """Yield the changes that take rows out of the log, since nothing was wrong. The manifest keeps them."""
        for item in self._view.core.records[LONG_TERM_FILE].items:
            if item.section == CORRECTIONS_LOG and (row := _ROW.fullmatch(item.text)):
                from_there = (fact for fact in self._with_key(row) if fact.line.source in ("", row["source"]))
                if self._is_a_guess([fact for fact in from_there if row["value"].startswith(fact.value)]):
                    yield Change("correction", LONG_TERM_FILE, "", item.text)

    def _with_key(self, found: re.Match[str]) -> list[Fact]:
        # Format 1 took a marker for a part of the key.
        return self._by_key[name_key(split_label(f"{found['key']}: ")[0] or "")]

    def _is_a_guess(self, facts: Sequence[Fact]) -> bool:
        return bool(facts) and not any(fact.line.noted or fact.line in self._ended for fact in facts)


def _first_below(lines: Sequence[str], note: int) -> int:
    """Find the start of the entry, or of the hand-written item, that a note stands above."""
    return next((at for at in range(note, len(lines)) if lines[at].strip() and not lines[at].startswith(NOTES)), note)


def _place_of(facts: Sequence[Fact]) -> tuple[str, str, str]:
    """Return the `subject`, `note` and `anchor` of the change that puts a note above the first of these facts."""
    return ("", facts[0].line.digest, facts[0].line.text.partition("\n")[0]) if facts else ("", "", "")


# State


class _LostItem(NamedTuple):
    """An item that left state on a guess."""

    subject: str
    text: str
    was_replaced: bool
    """Whether a later item took its place. Otherwise it is a task whose date had passed."""
    said: datetime
    left: datetime
    anchor: str
    """Its group, as a change gives it."""


def _state_changes(view: View) -> Iterator[Change]:
    """Yield the changes that bring the lost items back: each under its successor, or else as an item of its own."""
    lines, carried = view.core.lines(SHORT_TERM_FILE), _carried_up(view)
    earlier: dict[tuple[str, StateItem], list[EarlierValue]] = defaultdict(list)
    for lost in _lost_items(view):
        if is_stated(lost.text):
            # The user's words were carried up. Where they are not there, they are in the record or have been ended.
            if not (copy := carried.pop(wording(lost.text), None)):
                continue
            yield Change("carry-up", SHORT_TERM_FILE, "", "\n".join(lines[copy.start : copy.end]), lost.subject)
        value = EarlierValue(own_item(lost.text), local_day(lost.said, view.zone))
        if successor := _successor(view, lost):
            # An older memlib takes an item out together with the earlier values that a newer one has put under it.
            own, before = split_earlier(value.text)
            earlier[successor][:0] = [value._replace(text=own), *before]
        else:
            text = with_time(value.as_item, lost.left) if lost.was_replaced else with_time(lost.text, lost.said)
            yield Change("item", SHORT_TERM_FILE, text, "", view.core.routing.name(lost.subject), anchor=lost.anchor)
    for (subject, item), values in earlier.items():
        text, known = split_earlier(item.text)
        old, new = "\n".join(lines[item.start : item.end]), write_item(text, item.time, [*known, *values])
        yield Change("item", SHORT_TERM_FILE, new, old, subject, anchor=write_group(item.group))


def _carried_up(view: View) -> dict[str, StateItem]:
    """Return the carried-up items that are in sight and not pinned, by their wording."""
    shown = {wording(each.text) for each in view.statements if each.kind == "carried" and not each.pinned}
    section = view.core.state.carried_up
    return {wording(item.text): item for item in (section.items if section else ()) if wording(item.text) in shown}


def _successor(view: View, lost: _LostItem) -> tuple[str, StateItem] | None:
    """Return the latest stored item that has a lost one's label and can have it as a child, with its subject."""
    if not label_of(lost.text) or is_one_of_many(lost.text):
        return None
    found = [
        (entry.subject, item)
        for entry in view.core.state.entries
        if view.core.routing.same_subject(entry.subject, lost.subject)
        for item in entry.items
        if label_of(item.text) == label_of(lost.text) and lost.anchor in ("", write_group(item.group))
    ]
    return max((each for each in found if takes_children(each[1].text)), key=lambda each: each[1].time, default=None)


def _lost_items(view: View) -> list[_LostItem]:
    """Return what recent passes took out of state on a guess, oldest first, unless a later item has settled it."""
    core, lost = view.core, list[_LostItem]()

    def meet(subject: str, item: str) -> None:
        own = [each for each in lost if core.routing.same_subject(each.subject, subject)]
        for each in _settled_by(split_earlier(item)[0], own):
            lost.remove(each)

    for manifest in PassHistory(Archive(core.root.store, core.archive), core).standing:
        time = read_time(manifest.time) or LONG_AGO
        if view.now - time > EARLIER_DAYS:
            continue
        for departure in manifest.departures:
            meet(departure.subject, departure.text)
            lost += _lost_by(departure, manifest, time)
        for change in (change for change in manifest.changes if change.kind == "item" and change.new):
            meet(change.subject, split_time(change.new)[0])
    stored = {(name_key(entry.subject), wording(item.text)) for entry in core.state.entries for item in entry.items}
    return [each for each in lost if (name_key(each.subject), wording(each.text)) not in stored]


def _lost_by(departure: Departure, manifest: Manifest, time: datetime) -> Iterator[_LostItem]:
    """Yield a departure as a lost item, if it was a guess. One that the same pass brought has that pass's time."""
    subject, text, reason = departure
    was_replaced = reason.startswith(_REPLACED)
    if was_replaced or (reason.startswith(_EXPIRED) and is_task(text)):
        removals = (change for change in manifest.changes if change.kind == "item" and change.subject == subject)
        removal = next((change for change in removals if split_time(change.old)[0] == text), None)
        said = split_time(removal.old)[1] if removal else None
        yield _LostItem(subject, text, was_replaced, said or time, time, removal.anchor if removal else "")


def _settled_by(item: str, lost: Iterable[_LostItem]) -> list[_LostItem]:
    """Return the lost items that a later item of their subject says again, or ends by its marker or as a correction."""
    marker, origin = marker_of(item), origin_of(item)
    peers = [each for each in lost if wording(each.text) == wording(item) or _have_one_label(each.text, item)]
    if marker == "now" or (origin == "corrected" and not marker):
        return peers
    if marker == "no longer":
        return [peers[at] for at in named_values([_value(each.text) for each in peers], _value(item))]
    return [each for each in peers if wording(each.text) == wording(item)]


def _have_one_label(one: str, other: str) -> bool:
    return label_of(one) is not None and label_of(one) == label_of(other)


def _value(item: str) -> str:
    return split_label(own_text(item)[0])[1]
