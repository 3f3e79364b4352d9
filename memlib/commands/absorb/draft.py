"""A pass before it is written out as changes: what the rules make of the notes, open to an editor's amendments."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.commands.absorb.corrections import superseding
from memlib.commands.absorb.snapshot import Snapshot, without_repeats
from memlib.format.addendum import Note
from memlib.format.items import is_stated
from memlib.format.manifest import Change, Departure, Judgement, Rewording
from memlib.format.names import SHORT_TERM, digest, manifest_name
from memlib.format.record import write_entry
from memlib.format.state import StateItem, with_time
from memlib.format.times import LONG_AGO
from memlib.passes.audit import PROMOTED
from memlib.view.lines import Line, standing_section
from memlib.view.state import wording
from memlib.view.view import View

Leaving = tuple[Departure, datetime]
"""With the time at which the item was last confirmed."""


class Draft:
    """`notes` stands in for the snapshot's where an editor has changed a block's disposition or subject."""

    def __init__(self, snapshot: Snapshot, now: datetime, notes: Sequence[Note] | None = None) -> None:
        self.snapshot, self.core = snapshot, snapshot.core
        self.notes = list(without_repeats(snapshot) if notes is None else notes)
        self.view = View(self.core.root, now, self.core, self.notes)
        self.state = self.view.with_notes(self.notes).state
        """The draft's own state, which an editor amends."""
        self.kind = "absorb"
        self.promoted: list[Leaving] = []
        self.carried_up: list[Leaving] = []
        self.drained: list[tuple[str, StateItem]] = []
        """The carried-up items that go to the record, each with its subject."""
        self.superseded: list[tuple[Line, Line]] = []
        """Each earlier line with the waiting one that corrects it."""
        self.judgements: list[Judgement] = []
        self.rewordings: list[Rewording] = []


Drafter = Callable[[Snapshot, datetime], Draft]
"""`Draft` itself is the one that has no editor."""


class Promotions(NamedTuple):
    changes: list[Change]
    lines: list[Line]
    """Those that the record gains."""
    drained: list[Departure]


def promotions(draft: Draft, pass_id: str, now: datetime) -> Promotions:
    """The user's own words never leave with an item, unless the record has them. Nothing is stored twice."""
    stated = [leaving for leaving in draft.state.departures if is_stated(leaving[0].text)]
    drained = [(Departure(subject, item.text, PROMOTED), item.time) for subject, item in draft.drained]
    promoted, carried = [*draft.promoted, *drained], [*draft.carried_up, *stated]
    if not (promoted or carried):
        return Promotions([], [], [])
    if draft.kind == "retire":
        promoted, carried = promoted + carried, []
    section = draft.core.state.carried_up
    kept = {wording(line.text) for line in draft.view.lines}
    promoted = list(_new(promoted, kept))
    kept.update(wording(item.text) for item in (section.items if section else ()))
    state_lines = draft.core.lines(2)
    entries, lines = _entries(draft, promoted, pass_id, now)
    changes = [
        *entries,
        *(change for line in lines for change in _overtaken(draft, line)),
        *(Change("carry-up", 2, "", "\n".join(state_lines[item.start : item.end]), of) for of, item in draft.drained),
        *(
            Change("carry-up", 2, with_time(d.text.lstrip(), time), subject=d.subject)
            for d, time in _new(carried, kept)
        ),
    ]
    return Promotions(changes, lines, [departure for departure, _ in drained])


def _new(leaving: Sequence[Leaving], kept: set[str]) -> Iterator[Leaving]:
    for departure, time in leaving:
        if wording(departure.text) not in kept:
            kept.add(wording(departure.text))
            yield departure, time


def _overtaken(draft: Draft, line: Line) -> list[Change]:
    """A value that a later state item has replaced must not become current again by reaching the record."""
    entry = draft.state.place_of(line.subject or "")[0]
    later = [entry.slots[place] for place in entry.peers(line.text, ())[1]] if entry else []
    newer = [Line(slot.text or "", 2, slot.time, line.subject, None, SHORT_TERM) for slot in later]
    return [change for new in newer[:1] if new.time > line.time for change in superseding(line, new)]


def _entries(draft: Draft, items: Sequence[Leaving], pass_id: str, now: datetime) -> tuple[list[Change], list[Line]]:
    """An entry bears the time of its items, so that an old value does not overrule a newer one in the record."""
    by_entry = defaultdict(list)
    for departure, time in items:
        by_entry[time if time > LONG_AGO else now, departure.subject or "general"].append(departure.text.lstrip())
    changes, lines, source = [], list[Line](), manifest_name(pass_id)
    for (time, subject), texts in sorted(by_entry.items()):
        own, file = digest(f"{pass_id}|{subject}|{time}"), draft.core.routing.route(subject).number
        entry = write_entry("Promoted from state", source, own, subject, time, [text.split("\n") for text in texts])
        changes.append(Change("entry", file, entry, subject=subject, note=own))
        lines += (Line(text, file, time, subject, standing_section(subject), source, own, True) for text in texts)
    return changes, lines
