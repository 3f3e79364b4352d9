"""Statements: every line and item that holds, in the one shape in which all reads show them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from memlib.english.dates import Timing, first_day, timing
from memlib.english.words import own_text
from memlib.format.addendum import GENERAL
from memlib.format.answers import answer_in
from memlib.format.import_mark import ImportMark
from memlib.format.items import is_stated, join_headings, lead_in_title, says_always, split_label
from memlib.format.markdown import is_hint
from memlib.format.record import headline
from memlib.format.references import reference
from memlib.format.state import (
    UNMATCHED_DROP,
    is_only_a_date,
    item_reference,
    read_earlier,
    said_in,
)
from memlib.format.times import LONG_AGO, local_day, start_of, zone_of
from memlib.view.answers import Answers
from memlib.view.core import Core
from memlib.view.facts import Fact, Facts
from memlib.view.lines import UNPLACED, Line, Sameness, sameness
from memlib.view.slots import Slot, Subject, label_of

if TYPE_CHECKING:
    from memlib.view.state import CurrentState

SHOWN_EARLIER = 3
"""How many earlier values are shown with a statement, where not all are. The rest are counted."""

StatementKind = Literal["record", "item", "carried", "report"]
"""A line of the record, a state item, the user's words that have lapsed from state, or a drop that matched nothing."""


class Statement(NamedTuple):
    """A line or item that nobody has ended, with all that must be shown beside it."""

    kind: StatementKind
    text: str
    """As it was written, without the opening of an earlier value."""
    subject: str | None
    heading: str
    """The headings and lead-in line that it stands under."""
    time: datetime
    """When it was said, or for an item last confirmed."""
    ref: str
    source: str = ""
    """The name of its addendum. A stored item has none."""
    digest: str = ""
    """The digest of that addendum."""
    fact: Fact | None = None
    standing: str | None = None
    pinned: bool = False
    is_earlier: bool = False
    """Whether a later value has followed it, and nobody has said what that means for it."""
    earlier: tuple["Statement", ...] = ()
    """Its earlier values, newest first."""
    disputed_by: tuple["Statement", ...] = ()
    """For a correction, the other values that the user has stated since."""
    later: tuple["Statement", ...] = ()
    """For a fact, the later lines that may outdate it and that nobody has answered for, newest first."""
    title: str = ""
    """The title of its note. A stored item has none."""
    is_in_state: bool = False
    """Whether it stands in state, from where only a drop removes it."""
    disputes: str = ""
    """For a value that the user has stated since a correction, the value of that."""
    unchecked: str | None = None
    """For a fact that only a model has read and nobody has confirmed, the words that it was drawn from."""
    imported: ImportMark | None = None
    """What another tool knew of it, if it was imported."""
    place: int = UNPLACED
    """The place of its line, if that is in the record."""

    @property
    def sameness(self) -> Sameness:
        return sameness(self.ref, self.text)

    @property
    def is_stated(self) -> bool:
        """Whether it is the user's own word."""
        return is_stated(self.text)

    @property
    def value(self) -> str:
        """What it says after its key or label, on one line."""
        return self.fact.value if self.fact else split_label(own_text(self.text)[0])[1]

    @property
    def _label(self) -> str | None:
        """The key of its label. An item that was merged may have earlier values of several."""
        return None if self.fact else label_of(self.text)

    def with_values(self) -> tuple["Statement", ...]:
        """Return it, and the values that are shown with it."""
        return (self, *self.earlier, *self.disputed_by)

    def timing(self, now: datetime) -> Timing | None:
        """Return what its dates say today. Of the record, only a line `from` a day that is ahead has any."""
        said = local_day(self.time, zone_of(now)) or now.date()
        if self.kind == "item":
            return None if self.is_earlier else timing(self.text, said, now.date())
        starts = first_day(self.text, said) if self.kind == "record" else None
        return Timing("coming", starts) if starts and starts > now.date() else None

    def remarks(self, most: int | None = SHOWN_EARLIER) -> str:
        """Word what follows its text in any read: earlier values (pinned ones always), a conflict, later lines."""
        shown = [each for at, each in enumerate(self.earlier) if most is None or at < most or each.pinned]
        values = [each.value if each._label in (self._label, None) else own_text(each.text)[0] for each in shown]
        if len(shown) < len(self.earlier):
            values.append(f"and {len(self.earlier) - len(shown)} more")
        remarks = ["an earlier value, not withdrawn"] if self.is_earlier else []
        remarks += [] if self.unchecked is None else [f"unconfirmed, and maybe not about the user: “{self.unchecked}”"]
        remarks += [f"earlier, not withdrawn: {'; '.join(values)}"] if values else []
        remarks += (f"in conflict: the user later said {each.value}" for each in self.disputed_by)
        remarks += [f"in conflict: the user's earlier correction says {self.disputes}"] if self.disputes else []
        remarks += (f"may be outdated by the later {_citation(each)}" for each in self.later[:most])
        return "".join(f" ({remark})" for remark in remarks)


def _citation(statement: Statement) -> str:
    """Quote a statement's first line, with the heading that it stands under."""
    quote = headline(statement.text)
    return f"{quote}, under “{statement.heading}”" if statement.heading else quote


def line_statement(line: Line) -> Statement:
    """Return a line as it is shown where it is no fact, and no other line bears on it."""
    left_over = read_earlier(line.text)
    return Statement(
        "record",
        left_over.text if left_over else line.text,
        line.about,
        line.heading,
        line.time,
        line.ref,
        line.source,
        line.digest,
        standing=line.standing,
        is_earlier=bool(left_over),
        title=line.title,
        imported=line.imported,
        place=line.place,
    )


def record_statements(lines: Sequence[Line], facts: Facts) -> list[Statement]:
    """Return the record's lines that hold, in the order of `lines`. Of a line's copies, the last stands for all."""
    fact_of = {fact.line: fact for fact in facts.every}

    def statement(line: Line) -> Statement:
        bare, fact = line_statement(line), fact_of.get(line)
        is_earlier = line in facts.earlier or (bare.is_earlier and not facts.answers.kept(bare))
        pinned = _is_pinned(line, facts)
        if not (fact or pinned or is_earlier or bare.is_earlier):
            return bare
        unchecked = facts.unchecked_words(fact) if fact else None
        return bare._replace(fact=fact, pinned=pinned, is_earlier=is_earlier, unchecked=unchecked)

    earlier, disputed = defaultdict(list), defaultdict(list)
    for line, successor in facts.earlier.items():
        if successor:
            earlier[successor.line].append(statement(line))
    for correction, stated in facts.conflicts:
        disputed[correction.line].append(statement(stated.line)._replace(disputes=correction.value))
    with_another = {line for line, successor in facts.earlier.items() if successor} | {
        new.line for _, new in facts.conflicts
    }

    found: dict[Sameness, Statement] = {}
    for line in lines:
        if not facts.holds(line) or line in with_another or not is_shown(line):
            continue
        new = statement(line)
        if line in earlier or line in disputed:
            values = tuple(sorted(earlier[line], key=lambda each: each.time)[::-1])
            new = new._replace(earlier=values, disputed_by=tuple(disputed[line]))
            new = new._replace(pinned=any(each.pinned for each in new.with_values()))
        key = new.sameness
        found[key] = _as_one(found[key], new) if key in found else new
    return list(found.values())


def _as_one(first: Statement, second: Statement) -> Statement:
    """Return the later of two copies of a line, with the values that are shown with either."""
    old, new = sorted((first, second), key=lambda each: each.time)
    earlier, disputed_by = new.earlier + old.earlier, new.disputed_by + old.disputed_by
    return new._replace(earlier=earlier, disputed_by=disputed_by, pinned=new.pinned or old.pinned)


def is_shown(line: Line) -> bool:
    """Whether a line says something by itself, unlike a heading, a template's hint or an answer."""
    return not (line.is_heading or is_hint(line.text) or answer_in(line.text))


def _is_pinned(line: Line, facts: Facts) -> bool:
    """Whether a line is pinned. A value that has replaced a pinned one is, until somebody says otherwise."""
    while True:
        if facts.answers.by_reference and (pin := facts.answers.pin(line.ref, line.text)) is not None:
            return pin
        if says_always(line.text):
            return True
        replaced = facts.replaced.get(line)
        if not replaced or facts.holds(replaced.line):
            return False
        line = replaced.line


def item_statements(state: "CurrentState", answers: Answers) -> Iterator[Statement]:
    """Yield the state items, subject by subject, and then the drop lines that matched nothing and were not kept."""
    from memlib.view.state import report_of

    reported = set()
    for entry in state.entries.values():
        lead_ins = entry.lead_ins()
        for place, text in entry.live():
            if place in lead_ins.values() or is_only_a_date(text) or entry.heads_items(place):
                continue
            slot = entry.slots[place]
            lead_in = lead_in_title(entry.slots[lead_ins[place]].text or "") if place in lead_ins else ""
            heading = join_headings([*(each.title for each in slot.group), lead_in])
            item = _item(entry, slot, text, heading, answers)
            if slot.earlier:
                earlier = tuple(_item(entry, slot, each.as_item, heading, answers) for each in slot.earlier)
                item = item._replace(earlier=earlier, pinned=any(each.pinned for each in (item, *earlier)))
            reported.add(item.text)
            yield item
    for note, subject, line in state.unmatched:
        text = report_of(line)
        ref = reference(subject, "", text)
        if text not in reported and not answers.has_ended(ref, text, LONG_AGO):
            yield Statement("report", text, subject, "", note.time, ref, note.name, note.digest)


def _item(entry: Subject, slot: Slot, text: str, heading: str, answers: Answers) -> Statement:
    """Return a slot's item, or one of its earlier values, as a statement."""
    ref = entry.ref(slot, text)
    pinned = _is_item_pinned(entry.refs(slot, text) if answers.by_reference else (), text, answers)
    subject = entry.subject or GENERAL
    if earlier := read_earlier(text):
        time = start_of(earlier.day)
        return Statement(
            "item", earlier.text, subject, heading, time, ref, pinned=pinned, is_earlier=True, is_in_state=True
        )
    kind: StatementKind = "report" if text.startswith(UNMATCHED_DROP) else "item"
    source = (slot.note.name, slot.note.digest) if slot.note else ("", "")
    title = slot.note.addendum.title if slot.note else ""
    return Statement(
        kind, text, subject, heading, slot.time, ref, *source, pinned=pinned, title=title, is_in_state=True
    )


def _is_item_pinned(refs: Sequence[str], text: str, answers: Answers) -> bool:
    pins = (answers.pin(ref, text) for ref in refs)
    return next((pin for pin in pins if pin is not None), says_always(text))


def carried_statements(core: Core, state: "CurrentState", answers: Answers) -> Iterator[Statement]:
    """Yield the user's words that have lapsed from state, or will with the next pass, without anybody ending them.

    Earlier releases kept neither the subject of a carried-up line nor why it left, so those have no subject.
    """
    section = core.state.carried_up
    stored = sorted(section.items if section else (), key=lambda item: item.time)
    carried = [(item.time, item.text, item.origin) for item in stored]
    carried += ((each.time, each.departure.text, each.origin) for each in state.departures if each.is_carried_up)
    latest: dict[Sameness, Statement | None] = {}
    for time, item, origin in carried:
        earlier, text = read_earlier(item), said_in(item)
        subject, heading = (origin.subject, origin.heading) if origin else (None, "")
        ref = item_reference(subject or "", heading, text)
        has_ended = (origin and origin.has_ended) or answers.has_ended(ref, text, time)
        pinned = _is_item_pinned([ref], text, answers)
        statement = Statement("carried", text, subject, heading, time, ref, pinned=pinned)
        is_earlier = bool(earlier) and not answers.holds_despite(statement, time)
        latest[statement.sameness] = None if has_ended else statement._replace(is_earlier=is_earlier)
    yield from filter(None, latest.values())
