"""A pass before it is written out as changes: what the rules make of the notes, open to an editor's amendments."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.commands.absorb.corrections import superseding
from memlib.commands.absorb.snapshot import Snapshot, without_repeats
from memlib.format.addendum import GENERAL, Note
from memlib.format.items import is_stated
from memlib.format.keys import name_key
from memlib.format.manifest import Change, Departure, Judgement, Rewording
from memlib.format.names import SHORT_TERM_FILE, digest, manifest_name
from memlib.format.record import write_entry
from memlib.format.references import reference, wording
from memlib.format.state import CarriedFrom, EarlierValue, StateItem, carried_from, own_item, read_earlier, with_time
from memlib.format.times import LONG_AGO
from memlib.passes.audit import PROMOTED
from memlib.view.lines import Line, standing_section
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
    stated = [leaving for leaving in draft.state.departures if is_stated(leaving.departure.text)]
    drained = [_drained(draft, subject, item) for subject, item in draft.drained]
    promoted, carried = [*draft.promoted, *drained], [*draft.carried_up, *stated]
    if not (promoted or carried):
        return Promotions([], [], [])
    if draft.kind == "retire":
        promoted, carried = promoted + carried, []

    kept = {_identity(line.about, line.text) for line in draft.view.lines}
    promoted = list(_new(promoted, kept))
    for entry in draft.state.entries.values():
        kept.update(_identity(entry.subject, text) for _, text in entry.values())
    changes, lines = _entries(draft, promoted, pass_id, now)
    changes += (Change("carry-up", SHORT_TERM_FILE, "", _stored(draft, item), of) for of, item in draft.drained)
    for departure, time, has_ended, _ in _new(carried, kept):
        text = with_time(departure.text.lstrip(), time, CarriedFrom(departure.subject or GENERAL, has_ended))
        changes.append(Change("carry-up", SHORT_TERM_FILE, text, subject=departure.subject))
    return Promotions(changes, lines, [each.departure for each in drained])


def _stored(draft: Draft, item: StateItem) -> str:
    return "\n".join(draft.core.lines(SHORT_TERM_FILE)[item.start : item.end])


def _drained(draft: Draft, subject: str, item: StateItem) -> Leaving:
    """Return a carried-up item on its way to the record, where it must be no more current than it was."""
    origin = carried_from(_stored(draft, item))
    subject, text = origin.subject if origin else subject, item.text
    answered = draft.view.facts.answers.ended
    refs = {reference(name, "", own_item((read_earlier(text) or item).text)) for name in (subject, "")}
    has_ended = bool(origin and origin.has_ended) or any(answered.get(ref, LONG_AGO) > item.time for ref in refs)
    entry = draft.state.place_of(subject)[0]
    if entry and not has_ended and any(entry.slots[place].time > item.time for place in entry.peers(text, ())[1]):
        text = EarlierValue(text, item.time.date() if item.time > LONG_AGO else None).as_item
    return Leaving(Departure(subject, text, PROMOTED), item.time, has_ended)


def _identity(subject: str | None, text: str) -> tuple[str, str]:
    return name_key(subject or GENERAL), wording(text)


def _new(leaving: Sequence[Leaving], kept: set[tuple[str, str]]) -> Iterator[Leaving]:
    """Yield the items that are not among those `kept`, and add them there."""
    for each in leaving:
        if (identity := _identity(each.departure.subject, each.departure.text)) not in kept:
            kept.add(identity)
            yield each


def _entries(draft: Draft, items: Sequence[Leaving], pass_id: str, now: datetime) -> tuple[list[Change], list[Line]]:
    """Write the record's entries for promoted items, and return them with their lines.

    An entry bears the time of its items, so that an old value does not overrule a newer one in the record.
    """
    by_entry = defaultdict(list)
    for each in items:
        by_entry[each.time if each.time > LONG_AGO else now, each.departure.subject or GENERAL].append(each)
    changes, lines, source = [], list[Line](), manifest_name(pass_id)
    for (time, subject), leaving in sorted(by_entry.items()):
        texts = [each.departure.text.lstrip() for each in leaving]
        own, file = digest(f"{pass_id}|{subject}|{time}"), draft.core.routing.route(subject).number
        entry = write_entry("Promoted from state", source, own, subject, time, [text.split("\n") for text in texts])
        changes.append(Change("entry", file, entry, subject=subject, note=own))
        for text, each in zip(texts, leaving, strict=True):
            line = Line(text, file, time, subject, standing_section(subject), source, own, True, each.has_ended)
            lines.append(line)
            if each.has_ended:
                changes += superseding(line, line._replace(text="- a note that ended it in state", time=now))
    return changes, lines
