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
from memlib.format.names import SHORT_TERM, SHORT_TERM_FILE, digest, manifest_name
from memlib.format.record import write_entry
from memlib.format.state import StateItem, with_time
from memlib.format.times import LONG_AGO
from memlib.passes.audit import PROMOTED
from memlib.view.lines import Line, standing_section
from memlib.view.state import wording
from memlib.view.view import View

LeavingItem = tuple[Departure, datetime]
"""An item that leaves state, with the time at which it was last confirmed."""


class Draft:
    """What the rules make of a snapshot's notes, for an editor to amend before it is planned.

    `notes` stands in for the snapshot's where an editor has changed a block's disposition or subject.
    """

    def __init__(self, snapshot: Snapshot, now: datetime, notes: Sequence[Note] | None = None) -> None:
        self.snapshot, self.core = snapshot, snapshot.core
        self.notes = list(without_repeats(snapshot) if notes is None else notes)
        self.view = View(self.core.root, now, self.core, self.notes)
        self.state = self.view.with_notes(self.notes).state
        """The draft's own state, which an editor amends."""
        self.kind = "absorb"
        self.promoted: list[LeavingItem] = []
        self.carried_up: list[LeavingItem] = []
        self.drained: list[tuple[str, StateItem]] = []
        """The carried-up items that go to the record, each with its subject."""
        self.superseded: list[tuple[Line, Line]] = []
        """Each earlier line with the waiting one that corrects it."""
        self.judgements: list[Judgement] = []
        self.rewordings: list[Rewording] = []


Drafter = Callable[[Snapshot, datetime], Draft]
"""A function that drafts a pass. `Draft` itself is the one that has no editor."""


class Promotions(NamedTuple):
    """The changes that keep items which leave state: in the record, or among the carried-up lines."""

    changes: list[Change]
    lines: list[Line]
    """The lines that the record gains."""
    drained: list[Departure]


def promotions(draft: Draft, pass_id: str, now: datetime) -> Promotions:
    """Work out where the items go that leave state and must be kept.

    The user's own words never leave with an item, unless the record has them. Nothing is stored twice.
    """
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
    state_lines = draft.core.lines(SHORT_TERM_FILE)
    entries, lines = _entries(draft, promoted, pass_id, now)
    changes = [*entries, *(change for line in lines for change in _overtaken(draft, line))]
    for subject, item in draft.drained:
        changes.append(Change("carry-up", SHORT_TERM_FILE, "", "\n".join(state_lines[item.start : item.end]), subject))
    for departure, time in _new(carried, kept):
        text = with_time(departure.text.lstrip(), time)
        changes.append(Change("carry-up", SHORT_TERM_FILE, text, subject=departure.subject))
    return Promotions(changes, lines, [departure for departure, _ in drained])


def _new(leaving: Sequence[LeavingItem], kept: set[str]) -> Iterator[LeavingItem]:
    """Yield the items whose wording is not among those `kept`, and add it there."""
    for departure, time in leaving:
        if wording(departure.text) not in kept:
            kept.add(wording(departure.text))
            yield departure, time


def _overtaken(draft: Draft, line: Line) -> list[Change]:
    """Mark a promoted line as superseded if a later state item has replaced it, lest it become current again."""
    entry = draft.state.place_of(line.subject or "")[0]
    later = [entry.slots[place] for place in entry.peers(line.text, ())[1]] if entry else []
    newer = [Line(slot.text or "", SHORT_TERM_FILE, slot.time, line.subject, None, SHORT_TERM) for slot in later]
    return [change for new in newer[:1] if new.time > line.time for change in superseding(line, new)]


def _entries(
    draft: Draft, items: Sequence[LeavingItem], pass_id: str, now: datetime
) -> tuple[list[Change], list[Line]]:
    """Write the record's entries for promoted items, and return them with their lines.

    An entry bears the time of its items, so that an old value does not overrule a newer one in the record.
    """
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
