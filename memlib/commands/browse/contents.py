"""State, the record and the waiting addenda as values, for a person to look through."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from memlib.backends.errors import NotFound
from memlib.format.addendum import GENERAL
from memlib.format.manifest import Notice
from memlib.format.markdown import is_hint
from memlib.format.record import SUPERSEDING
from memlib.format.state import CARRIED_UP, group_name, is_only_a_date
from memlib.format.times import LONG_AGO
from memlib.view.core import Core
from memlib.view.lines import Line
from memlib.view.view import View


class ShownItem(NamedTuple):
    text: str
    group: str
    """The sub-headings that it stands under."""
    confirmed: datetime | None
    stale: bool
    waiting: str | None
    """The waiting addendum that sets or confirms it."""


class SubjectState(NamedTuple):
    name: str
    items: Sequence[ShownItem]
    stale: int


class ShownLine(NamedTuple):
    text: str
    superseded: bool


class ShownEntry(NamedTuple):
    """A dated entry of the record, or the lines of a section that stand in none."""

    title: str
    subject: str | None
    time: datetime | None
    line: int
    source: str | None
    """The addendum that it came from, by the name that `read` takes."""
    items: Sequence[ShownLine]


class WaitingAddendum(NamedTuple):
    name: str
    id: str
    title: str
    subjects: Sequence[str]
    writer: str | None
    time: datetime


class Waiting(NamedTuple):
    addenda: Sequence[WaitingAddendum]
    """Oldest first."""
    held: Sequence[Notice]
    open_pass: bool
    """Whether a pass is running or was interrupted."""


def state_by_subject(view: View, days: int) -> list[SubjectState]:
    """State with the waiting addenda applied. An item is stale once nobody has confirmed it for `days`."""
    core, now = view.core, view.now
    subjects = []
    for entry in view.state.entries.values():
        stale = {place for place, slot in entry.open_items() if slot.time <= now - timedelta(days=days)}
        items = [
            ShownItem(
                text, group_name(slot.group), _known(slot.time), place in stale, slot.note.name if slot.note else None
            )
            for place, text in entry.live()
            for slot in [entry.slots[place]]
            if not (is_only_a_date(text) or entry.heads_items(place))
        ]
        subjects += [SubjectState(entry.subject or GENERAL, items, len(stale))] if items else []
    subjects.sort(key=lambda subject: subject.name.casefold())
    carried = core.state.carried_up.items if core.state.carried_up else []
    items = [ShownItem(item.text, "", _known(item.time), False, None) for item in carried]
    return [*subjects, SubjectState(CARRIED_UP, items, 0)] if items else subjects


def entries_of(core: Core, number: int, name_of: Callable[[Line], str | None]) -> list[ShownEntry]:
    """A record file's undated sections, then its entries, newest first. `name_of` finds a line's addendum."""
    if number not in core.records:
        advice = " ".join(core.problems) or "`memlib index` shows the routing table."
        raise NotFound(f"The library has no readable record file numbered {number:02d}. {advice}")
    items = (item for item in core.records[number].items if item.section != SUPERSEDING and not is_hint(item.text))
    undated, dated = [], []
    for (section, about, entry), run in groupby(items, lambda item: (item.section, item.about, item.entry)):
        found = list(run)
        lines = [ShownLine(item.text, item.superseded) for item in found]
        if entry:
            source = name_of(Line("", number, entry.time, entry.subject, None, entry.source, entry.digest))
            dated.append(ShownEntry(entry.title, entry.subject, _known(entry.time), entry.start + 1, source, lines))
        else:
            undated.append(ShownEntry(section, about, None, found[0].line + 1, None, lines))
    return undated + sorted(dated, key=lambda entry: (entry.time or LONG_AGO, entry.line), reverse=True)


def waiting(view: View) -> Waiting:
    addenda = [
        WaitingAddendum(note.name, note.id, text.title, [*{b.subject: 0 for b in text.blocks}], text.writer, note.time)
        for note in view.notes
        for text in [note.addendum]
    ]
    return Waiting(addenda, view.held, bool(view.root.leases))


def _known(time: datetime) -> datetime | None:
    return time if time > LONG_AGO else None
