"""A pass before it is written out as changes: what the rules make of the notes, open to an editor's amendments."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.commands.absorb.corrections import superseding
from memlib.commands.absorb.snapshot import Snapshot, without_repeats
from memlib.format.addendum import Note
from memlib.format.items import is_earlier
from memlib.format.manifest import Change, Departure, Judgement, Rewording
from memlib.format.names import SHORT_TERM_FILE, digest, manifest_name
from memlib.format.record import BY_A_DROP, write_entry
from memlib.format.state import (
    CarriedFrom,
    EarlierValue,
    StateItem,
    can_be_earlier,
    item_reference,
    with_time,
)
from memlib.format.times import LONG_AGO, local_day
from memlib.passes.audit import PROMOTED, PROMOTED_HEADING
from memlib.view.lines import Line, Sameness, sameness, standing_section
from memlib.view.state import Leaving
from memlib.view.view import View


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
        self.promoted: list[Leaving] = []
        self.carried_up: list[Leaving] = []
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

    The user's own words never leave with an item, unless their subject has them elsewhere. Nothing is stored twice.
    """
    drained = [_drained(draft, subject, item) for subject, item in draft.drained]
    promoted = [*draft.promoted, *drained]
    carried = [each for each in draft.state.departures if each.is_carried_up or each in draft.carried_up]
    if not (promoted or carried):
        return Promotions([], [], [])
    if draft.kind == "retire":
        promoted, carried = promoted + carried, []

    # Copies of a line are in the order of their time, so the last has the verdict on them all.
    facts = draft.view.facts_around(refs=[each.ref for each in (*promoted, *carried)])
    by_time = sorted(facts.lines, key=lambda line: line.time)
    holds = {sameness(line.ref, line.text): facts.holds(line) for line in by_time}
    promoted = [each for each in _once(promoted) if not _is_recorded(each, holds)]
    changes, lines = _entries(draft, promoted, pass_id, now)
    changes += (Change("carry-up", SHORT_TERM_FILE, "", _stored(draft, item), of) for of, item in draft.drained)
    holds |= {each.sameness: True for each in promoted}
    for entry in draft.state.entries.values():
        holds |= {sameness(entry.ref(entry.slots[at.place], text), text): True for at, text in entry.values()}
    carry_ups, replaced = _carry_ups(draft, _once(carried), holds)
    return Promotions(changes + carry_ups, lines, [*(each.departure for each in drained), *replaced])


def _once(leaving: Sequence[Leaving]) -> list[Leaving]:
    """Return each item as it left last."""
    return list({each.sameness: each for each in leaving}.values())


def _is_recorded(leaving: Leaving, holds: Mapping[Sameness, bool]) -> bool:
    """Whether an item's words are kept already, and as much in sight as they have to be."""
    return leaving.sameness in holds and (leaving.has_ended or holds[leaving.sameness])


def _carry_ups(
    draft: Draft, carried: Sequence[Leaving], holds: Mapping[Sameness, bool]
) -> tuple[list[Change], list[Departure]]:
    """Return the changes that carry items up, each in place of any copy that is there, and those copies' departures."""
    section = draft.core.state.carried_up
    stored = {
        sameness(item_reference(item.origin.subject, item.origin.heading, item.text), item.text): item
        for item in (section.items if section else ())
        if item.origin
    }
    changes, replaced = [], []
    for each in carried:
        copy, subject = stored.get(each.sameness), each.departure.subject
        new, old = with_time(each.departure.text.lstrip(), each.time, each.origin), _stored(draft, copy) if copy else ""
        if new != old and (copy or not _is_recorded(each, holds)):
            changes.append(Change("carry-up", SHORT_TERM_FILE, new, old, subject))
            if copy and copy.text != each.departure.text:
                replaced.append(Departure(subject, copy.text, "it was carried up again"))
    return changes, replaced


def _stored(draft: Draft, item: StateItem) -> str:
    return "\n".join(draft.core.lines(SHORT_TERM_FILE)[item.start : item.end])


def _drained(draft: Draft, subject: str, item: StateItem) -> Leaving:
    """Return a carried-up item on its way to the record, where it must be no more current than it was."""
    origin, text = item.origin or CarriedFrom(subject, False), item.text
    ref = item_reference(item.origin.subject if item.origin else "", origin.heading, text)
    has_ended = origin.has_ended or draft.view.answers.has_ended(ref, text, item.time)
    entry = draft.state.place_of(origin.subject)[0]
    is_followed = entry and any(entry.slots[place].time > item.time for place in entry.peers(text, origin.group)[1])
    if is_followed and not (has_ended or is_earlier(text)) and can_be_earlier(text):
        text = EarlierValue(text, local_day(item.time, draft.view.zone)).as_item
    return Leaving(Departure(origin.subject, text, PROMOTED), item.time, has_ended, heading=origin.heading)


def _entries(draft: Draft, items: Sequence[Leaving], pass_id: str, now: datetime) -> tuple[list[Change], list[Line]]:
    """Write the record's entries for promoted items, and return them with their lines.

    An entry bears the time of its items, so that an old value does not overrule a newer one in the record.
    """
    by_entry = defaultdict(list)
    for each in items:
        by_entry[each.time if each.time > LONG_AGO else now, each.origin.subject, each.heading].append(each)
    changes, lines, source = [], list[Line](), manifest_name(pass_id)
    for (time, subject, heading), leaving in sorted(by_entry.items()):
        texts = [each.departure.text.lstrip() for each in leaving]
        blocks = [text.split("\n") for text in ([f"{PROMOTED_HEADING}{heading}", *texts] if heading else texts)]
        own, file = digest(f"{pass_id}|{subject}|{time}{heading}"), draft.core.routing.route(subject).number
        entry = write_entry("Promoted from state", source, own, subject, time, blocks)
        changes.append(Change("entry", file, entry, subject=subject, note=own))
        place = file, time, subject, standing_section(subject), source, own
        for text, each in zip(texts, leaving, strict=True):
            line = Line(text, *place, waiting=True, noted=each.has_ended, heading=heading)
            lines.append(line)
            if each.has_ended:
                changes += superseding(line, line._replace(text=BY_A_DROP, time=now))
    return changes, lines
