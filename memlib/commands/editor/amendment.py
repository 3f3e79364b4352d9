"""The amendment of the rules' draft with the rewrites that passed their checks.

Editing happens outside the lease, so each rewrite's base is checked again under it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from memlib.commands.absorb.draft import Draft, Drafter
from memlib.commands.absorb.snapshot import Snapshot
from memlib.commands.editor.audit import bulk_notices, corrections_by, lines_named, written_by
from memlib.commands.editor.sheet import SheetValue, sheets_of
from memlib.commands.editor.steps import Rewrite, Step
from memlib.english.rewrites import CitedLine, WrittenItem, replacements_of
from memlib.errors import AuditFailed, BadInput, MemlibError
from memlib.format.addendum import GENERAL, Disposition, Note
from memlib.format.items import is_stated, says_always
from memlib.format.keys import name_key
from memlib.format.manifest import Judgement, Notice, Rewording
from memlib.format.markdown import excerpt, one_line, without_marks
from memlib.format.names import SHORT_TERM_FILE
from memlib.format.state import EarlierValue, split_time
from memlib.passes.audit import PROMOTED
from memlib.view.slots import Subject

NOBODY, MODEL = "nobody", "model"
"""The two readers that are not somebody's name."""
USER = "the user"
"""The editor who decides on each item in person."""


class BaseChanged(MemlibError):
    """The library is no longer what the editor was shown."""


class CheckedRewrites(NamedTuple):
    """The rewrites that a pass is to make, and the judgements on those that were turned down."""

    accepted: Sequence[Rewrite] = ()
    turned_down: Sequence[Judgement] = ()

    def drafter(self, *, unattended: bool = False, start: Drafter = Draft) -> Drafter:
        """Return the drafter of a pass that makes the accepted rewrites on the draft that `start` gives.

        A rewrite whose base has changed raises `BaseChanged`; or, unattended, leaves its subject to the rules.
        """

        def draft(snapshot: Snapshot, now: datetime) -> Draft:
            rules = start(snapshot, now)
            bases = {sheet.base for sheet in sheets_of(rules)} if self.accepted else set()
            outdated = [each for each in self.accepted if each.sheet.base not in bases]
            if outdated and not unattended:
                raise base_changed(each.sheet.name for each in outdated)
            current = [each for each in self.accepted if each.sheet.base in bases]
            result = amended(rules, current, now)
            result.state.notices += bulk_notices([each for each in current if each.editor != USER])
            result.judgements += self.turned_down
            result.judgements += (refused(each, ["the subject changed while it was edited"]) for each in outdated)
            return result

        return draft

    def read_by(self, reader: str, reject: Mapping[str, str]) -> "CheckedRewrites":
        """Apply the verdict of a reader who has seen the packet. `reject` has the findings, by subject."""
        reader = one_line(reader)
        self._check_rejections(reader, reject)
        findings = {name_key(subject): why for subject, why in reject.items()}
        accepted, turned_down = [], list(self.turned_down)
        for unread in self.accepted:
            rewrite = unread._replace(reader="" if reader == NOBODY else reader)
            why = findings.get(name_key(rewrite.sheet.name))
            if why is None:
                accepted.append(rewrite)
            else:
                turned_down.append(rejected(rewrite, why))
        return CheckedRewrites(accepted, turned_down)

    def _check_rejections(self, reader: str, reject: Mapping[str, str]) -> None:
        edited = {name_key(each.sheet.name): each.sheet.name for each in self.accepted}
        if unknown := [subject for subject in reject if name_key(subject) not in edited]:
            raise BadInput(
                f"{unknown[0]} has no rewrite to reject, so nothing was written. "
                f"The subjects with one are: {', '.join(edited.values()) or 'none'}."
            )
        if reject and reader == NOBODY:
            raise BadInput("A rejection needs the name of its reader. Nothing was written.")


def refused(rewrite: Rewrite, faults: Sequence[str]) -> Judgement:
    """Return the judgement that records the audit's refusal of a rewrite."""
    return Judgement(rewrite.sheet.name, rewrite.editor, "refused", findings="\n".join(map(one_line, faults)))


def rejected(rewrite: Rewrite, findings: str) -> Judgement:
    """Return the judgement that records the reader's rejection of a rewrite."""
    return Judgement(rewrite.sheet.name, rewrite.editor, "rejected", rewrite.reader, one_line(findings))


def base_changed(names: Iterable[str]) -> BaseChanged:
    """Return the error for a plan whose base has changed. `names` says what changed."""
    return BaseChanged(
        f"The plan was made on a base that has changed since ({', '.join(dict.fromkeys(names))}), so it was refused "
        "and nothing was written. Get a fresh plan, and make the edits there."
    )


def refusal(faults: Mapping[str, Sequence[str]]) -> AuditFailed:
    """Return the error that lists the audit's faults, which are given by subject."""
    lines = "".join(f"\n  {subject}: {fault}" for subject, own in faults.items() for fault in own)
    return AuditFailed(f"The audit refused these edits, so nothing was written. Mend them and try again:{lines}")


MAX_REASON = 300


def amended(draft: Draft, rewrites: Sequence[Rewrite], now: datetime) -> Draft:
    """Return the draft with the rewrites made.

    Blocks move first and the rules run again, since a moved block changes state too. Then the items are edited.
    """
    moves = {(block.digest, block.place): (to, of) for each in rewrites for block, to, of in each.moves}
    if moves:
        draft = Draft(draft.snapshot, now, [_moved(note, moves) for note in draft.notes])
    for rewrite in rewrites:
        edits = [f"{block.note}: its {block.disposition} block is now {to} | {of}" for block, to, of in rewrite.moves]
        edits += _Amendment(draft, rewrite, now).make()
        corrections = corrections_by(rewrite)
        draft.superseded += corrections
        edits += (f"marked {excerpt(new.text)} as correcting {excerpt(old.text)}" for old, new in corrections)
        name, editor, reader = rewrite.sheet.name, rewrite.editor, rewrite.reader
        draft.judgements.append(Judgement(name, editor, "accepted", reader, rewrite.findings, "\n".join(edits)))
    return draft


def _moved(note: Note, moves: dict[tuple[str, int], tuple[Disposition, str]]) -> Note:
    blocks = list(note.addendum.blocks)
    for place, block in enumerate(blocks):
        if to := moves.get((note.digest, place)):
            blocks[place] = block._replace(disposition=to[0], subject=to[1])
    return note._replace(addendum=replace(note.addendum, blocks=tuple(blocks)))


class _Amendment:
    """One rewrite's changes to its subject's entry."""

    def __init__(self, draft: Draft, rewrite: Rewrite, now: datetime) -> None:
        self._draft, self._rewrite, self._now = draft, rewrite, now
        self._entry = draft.state.entries.get(name_key(rewrite.sheet.subject)) or Subject("")
        self._items = {item.id: item for item in rewrite.sheet.items}
        places = defaultdict(list)
        for place, slot in self._entry.open_items():
            places[slot.text, slot.group].append(place)
        found = ((item, places[item.text, item.group]) for item in rewrite.sheet.items)
        self._places = {item.id: own.pop(0) for item, own in found if own}
        """The place of each item in the entry.

        One is missing only where a moved block took it along, or replaced it.
        """

    def make(self) -> Iterator[str]:
        """Make the changes, and yield each in words."""
        steps = [step for step in self._rewrite.steps if step.verb in ("confirm", "drop", "promote", "carry-up")]
        values = {value.id: value for value in self._rewrite.sheet.values}
        # The values come first, since an item that leaves or is rewritten takes along those that it still has.
        for step in steps:
            for id in (id for id in step.ids if id in values):
                yield from self._decide_on_value(step, values[id])
        yield from self._write()
        for step in steps:
            for id in (id for id in step.ids if id in self._places):
                yield f"{self._decide(step, id)}: {excerpt(self._items[id].text)}"
        self._keep_dates()

    def _keep_dates(self) -> None:
        """Give each item a time of its own if the entry's first item is changed.

        A hand-written entry is dated by its first item. Without that, the others would pass for fresh.
        """
        slots = self._entry.slots
        if slots and slots[0].stored and slots[0].stored.is_dated and (slots[0].text is None or slots[0].edited):
            lines = self._draft.core.lines(SHORT_TERM_FILE)
            for _, slot in self._entry.open_items():
                if slot.stored and not split_time("\n".join(lines[slot.stored.start : slot.stored.end]))[1]:
                    slot.edited = True

    def _decide(self, step: Step, id: str) -> str:
        """Carry out a step on an item, and return what was done to it."""
        draft, state, editor, place = self._draft, self._draft.state, self._rewrite.editor, self._places.pop(id)
        slot = self._entry.slots[place]
        if step.verb == "confirm":
            state.confirm(self._items[id].ref, self._now)
            return "confirmed"
        if step.verb == "drop":
            # Retiring is by age, and an item's earlier values are older still.
            for value in slot.earlier if draft.kind == "retire" else ():
                if not says_always(value.text):
                    state.remove_earlier(self._entry, slot, value, f"it lapsed with the item that {editor} dropped")
            state.remove(self._entry, place, self._why(step), has_ended=self._may_end(slot.text or ""))
            return "dropped"
        done, kept = (PROMOTED, draft.promoted) if step.verb == "promote" else ("carried up", draft.carried_up)
        earlier, slot.earlier, first = slot.earlier, (), len(state.departures)
        state.remove(self._entry, place, f"{done} by {editor}")
        for value in earlier:
            state.remove_earlier(self._entry, slot, value, f"{done} by {editor}")
        kept += state.departures[first:]
        return done

    def _decide_on_value(self, step: Step, value: SheetValue) -> Iterator[str]:
        """Confirm or drop an earlier value or a report, and yield that in words."""
        state, entry = self._draft.state, self._entry
        for place, earlier in entry.with_reference(value.ref)[:1]:
            if step.verb == "confirm":
                state.confirm(value.ref, self._now)
            elif earlier:
                slot, has_ended = entry.slots[place], self._may_end(earlier.text)
                state.remove_earlier(entry, slot, earlier, self._why(step), has_ended=has_ended)
            else:
                state.remove(entry, place, self._why(step), has_ended=True)
            yield f"{'confirmed' if step.verb == 'confirm' else 'dropped'}: {excerpt(value.text)}"

    def _may_end(self, text: str) -> bool:
        """Whether this editor's drop ends an item. If not, the item only lapses, and is carried up in sight."""
        return not (self._rewrite.is_unattended and is_stated(text))

    def _why(self, step: Step) -> str:
        """Return the reason for a drop, and settle the drop lines that it cites."""
        sheet = self._rewrite.sheet
        drops = {drop.id: drop for drop in sheet.drops if drop.id in step.ids}
        for drop in drops.values():
            self._draft.state.settle(drop.note, drop.text)
        reports = [report.id for report in sheet.reports if report.id in step.ids and len(step.targets) > 1]
        reasons = [
            one_line(step.text)[:MAX_REASON],
            *(f"{drop.note} drops {excerpt(drop.text)}" for drop in drops.values()),
            *_citations(lines_named(sheet, (id for id in (*step.citations, *reports) if id not in drops))),
        ]
        return f"dropped by {self._rewrite.editor}: {'; '.join(filter(None, reasons))}"

    def _write(self) -> Iterator[str]:
        """Put the written items in the place of those that they replace, and yield each change in words."""
        draft, entry, written = self._draft, self._entry, written_by(self._rewrite)
        replaced = replacements_of(written)
        if any(source.id not in self._places for source in replaced):
            text = "a block that was moved changed an item that the rewrite cites, so nothing was reworded"
            draft.state.notices.append(Notice(self._rewrite.sheet.name, text))
            return
        inherited: dict[str, list[EarlierValue]] = defaultdict(list)
        for source, replacements in replaced.items():
            slot, into = entry.slots[self._places[source.id]], ", ".join(excerpt(new.text) for new in replacements)
            inherited[replacements[0].text] += slot.earlier
            slot.earlier = ()
            draft.state.remove(entry, self._places[source.id], f"merged into {into} by {self._rewrite.editor}")
        for new in written:
            yield self._put(new, inherited.pop(new.text, []))

    def _put(self, new: WrittenItem, earlier: Sequence[EarlierValue]) -> str:
        """Put a written item into state with these earlier values, and return that in words."""
        draft, entry, sources = self._draft, self._entry, [self._items[source.id] for source in new.sources]
        free = [self._places[item.id] for item in sources if entry.slots[self._places[item.id]].text is None]
        # The newest time, since a fresh line must not be retired along with a stale one that it was joined to.
        time = max(item.time for item in sources)
        place = free[0] if free else entry.add(new.text, time, None, sources[0].group)
        entry.set(place, new.text)
        entry.slots[place].time, entry.slots[place].edited = time, True
        draft.state.attach(entry, entry.slots[place], earlier)
        draft.rewordings.append(Rewording(entry.subject, new.text, tuple(item.text for item in sources)))
        wrote = f"wrote {excerpt(new.text)} from {', '.join(excerpt(item.text) for item in sources)}"
        left_out = [f"left out: {new.reason[:MAX_REASON]}"] if new.reason else []
        return "; ".join([wrote, *_citations(new.cited), *left_out])


def _citations(lines: Iterable[CitedLine]) -> list[str]:
    """Quote cited lines, so that the manifest can be read without looking anything up."""
    return [f"citing “{one_line(without_marks(line.text))}” ({one_line(line.place) or GENERAL})" for line in lines]
