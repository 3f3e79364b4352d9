"""The retire pass, in which each stale item is kept, confirmed, promoted or dropped. Addenda go on waiting."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from memlib.commands.absorb.draft import Draft
from memlib.commands.absorb.snapshot import Snapshot
from memlib.commands.editor.amendment import CheckedRewrites
from memlib.commands.editor.sheet import Sheet, SheetItem, sheet_named, sheets_of
from memlib.commands.editor.steps import Rewrite, Step, Verb
from memlib.errors import BadInput
from memlib.format.addendum import GENERAL
from memlib.format.names import digest
from memlib.format.references import wording
from memlib.format.state import StateItem, full_name, is_within
from memlib.format.times import LONG_AGO, is_unconfirmed, known_time
from memlib.local.invocation import runnable
from memlib.view.archive import Archive
from memlib.view.core import Core

ALL = "all"
TASK = (
    "Nobody has confirmed these items for a long time. For each, ask whether it is still true and would still change "
    "what somebody does. Use only keep, promote and drop."
)


@dataclass(frozen=True)
class StaleItem:
    """A state item that nobody has confirmed for a long time."""

    id: str
    """A short ID, which stays the same for as long as the item does."""
    subject: str
    text: str
    confirmed: datetime | None
    earlier: Sequence[str] = ()
    """Its earlier values, which go where it goes."""
    day: date | None = None
    """The user's day on which it was confirmed."""


@dataclass(frozen=True)
class Stale:
    """The items that have gone this many days unconfirmed."""

    days: int
    items: Sequence[StaleItem]
    carried_up: Sequence[str]
    """The carried-up items, which a retire pass moves to the record."""


def retire_draft(snapshot: Snapshot, now: datetime) -> Draft:
    """Make the draft that a retire pass starts from."""
    draft = Draft(snapshot._replace(notes=(), held=(), strays=()), now)
    draft.kind, draft.drained = "retire", _carried_up(snapshot.core)
    for slot in (slot for entry in draft.state.entries.values() for _, slot in entry.open_items()):
        # An undated item would take the date of every pass, and so never grow stale.
        slot.edited = bool(slot.stored and not slot.stored.is_dated and slot.time > LONG_AGO)
    return draft


def _carried_up(core: Core) -> list[tuple[str, StateItem]]:
    """Return the carried-up items with their subjects. For one that names none, only a manifest can tell."""
    items = core.state.carried_up.items if core.state.carried_up else []
    subjects = {} if all(item.origin for item in items) else Archive(core.root.store, core.archive).subjects_left()
    named = ((item.origin.subject if item.origin else subjects.get(wording(item.text)), item) for item in items)
    return [(subject or GENERAL, item) for subject, item in named]


def stale_sheets(snapshot: Snapshot, now: datetime, days: int, subject: str | None) -> list[Sheet]:
    """Make sheets with only their stale items. One that a waiting note confirms, replaces or drops is not stale."""
    if not 0 <= days <= 100_000:
        raise BadInput(f"Give the days as a number from 0 to 100,000, not {days}. Nothing was written.")
    draft, with_notes = Draft(snapshot._replace(notes=()), now), Draft(snapshot, now)
    untouched = {
        (entry.subject, slot.text, slot.time)
        for entry in with_notes.state.entries.values()
        for _, slot in entry.open_items()
        if is_unconfirmed(slot.time, now, days)
    }
    group = draft.state.place_of(subject)[1] if subject else ()
    sheets = []
    for sheet in [sheet_named(draft, subject)] if subject else sheets_of(draft):
        own = (item for item in sheet.items if is_within(item.group, group))
        if items := [item for item in own if (sheet.subject, item.text, item.time) in untouched]:
            sheets.append(sheet._replace(view=with_notes.view, items=items, unshown=len(sheet.items) - len(items)))
    return sheets


def stale_list(core: Core, sheets: Sequence[Sheet], days: int) -> Stale:
    """List the items of stale sheets for the user, each with its ID."""
    items = []
    for sheet in sheets:
        for item in sheet.items:
            confirmed = known_time(item.time)
            subject, earlier = full_name(sheet.name, item.group), [value.text for value in item.earlier]
            items.append(StaleItem(_id(sheet, item), subject, item.text, confirmed, earlier, sheet.day(item.time)))
    carried_up = core.state.carried_up.items if core.state.carried_up else []
    return Stale(days, items, [item.text for item in carried_up])


def _id(sheet: Sheet, item: SheetItem) -> str:
    return digest(repr((sheet.subject, item.group, item.text, item.time)))[:8]


def decided(
    sheets: Sequence[Sheet], decisions: Mapping[Verb, Collection[str]], days: int, editor: str
) -> CheckedRewrites:
    """Turn the user's decisions into rewrites.

    `decisions` has the IDs for each verb. `all` stands for the items that are not named.
    """
    verbs = {id: verb for verb, ids in decisions.items() for id in ids}
    if twice := [id for verb, ids in decisions.items() for id in ids if verbs[id] != verb]:
        raise BadInput(f"There is more than one decision for {twice[0]}, so nothing was written. Give one.")
    if unknown := sorted(verbs.keys() - {ALL} - {_id(sheet, item) for sheet in sheets for item in sheet.items}):
        raise BadInput(
            f"No item that has gone {days} days unconfirmed has the ID {unknown[0]}, so nothing was written. It may "
            f"have changed since it was listed: {runnable('retire --days', str(days))} lists them again."
        )
    reason = f"nobody had confirmed it for {days} days"
    rewrites = []
    for sheet in sheets:
        steps = [Step(verbs.get(_id(sheet, item), verbs.get(ALL, "keep")), (item.id,), reason) for item in sheet.items]
        rewrites.append(Rewrite(sheet, steps, editor))
    return CheckedRewrites([each for each in rewrites if each.changes_anything])
