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
from memlib.commands.editor.audit import bulk_notices, corrections_by, written_by
from memlib.commands.editor.sheet import sheets_of
from memlib.commands.editor.steps import Rewrite, Step
from memlib.english.rewrites import CitedItem, replacements_of
from memlib.errors import AuditFailed, BadInput, MemlibError
from memlib.format.addendum import Disposition, Note
from memlib.format.keys import name_key
from memlib.format.manifest import Judgement, Notice, Rewording
from memlib.format.markdown import excerpt, one_line
from memlib.format.names import SHORT_TERM_FILE
from memlib.format.state import split_time
from memlib.passes.audit import PROMOTED
from memlib.view.slots import Slot, Subject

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
        yield from self._write()
        items = {item.id: item for item in self._rewrite.sheet.items}
        for step in (step for step in self._rewrite.steps if step.verb in ("confirm", "drop", "promote", "carry-up")):
            for id in (id for id in step.ids if id in self._places):
                yield f"{self._decide(step, self._places.pop(id))}: {excerpt(items[id].text)}"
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

    def _decide(self, step: Step, place: int) -> str:
        """Carry out a step on the item at this place, and return what was done to it."""
        draft, state, editor, slot = self._draft, self._draft.state, self._rewrite.editor, self._entry.slots[place]
        if step.verb == "confirm":
            slot.time, slot.edited = max(slot.time, self._now), True
            return "confirmed"
        if step.verb == "drop":
            state.remove(self._entry, place, f"dropped by {editor}: {self._why(step)}")
            return "dropped"
        done, kept = (PROMOTED, draft.promoted) if step.verb == "promote" else ("carried up", draft.carried_up)
        state.remove(self._entry, place, f"{done} by {editor}")
        kept.append(state.departures[-1])
        return done

    def _why(self, step: Step) -> str:
        """Return the reason for a drop, and settle the drop lines that it cites."""
        drops = [drop for drop in self._rewrite.sheet.drops if drop.id in step.ids]
        for drop in drops:
            self._draft.state.settle(drop.note, drop.text)
        reasons = [one_line(step.text)[:MAX_REASON], *(f"{drop.note} drops {excerpt(drop.text)}" for drop in drops)]
        return "; ".join(filter(None, reasons))

    def _write(self) -> Iterator[str]:
        """Put the written items in the place of those that they cite, and yield each change in words."""
        draft, entry, written = self._draft, self._entry, written_by(self._rewrite)
        cited = replacements_of(written)
        if any(source.id not in self._places for source in cited):
            text = "a block that was moved changed an item that the rewrite cites, so nothing was reworded"
            draft.state.notices.append(Notice(self._rewrite.sheet.name, text))
            return
        for source, replacements in cited.items():
            into = ", ".join(excerpt(new.text) for new in replacements)
            draft.state.remove(entry, self._places[source.id], f"merged into {into} by {self._rewrite.editor}")
        for new in written:
            place = self._free_place(new.sources)
            entry.set(place, new.text)
            # The newest time, since a fresh line must not be retired along with a stale one that it was joined to.
            entry.slots[place].time, entry.slots[place].edited = max(source.time for source in new.sources), True
            draft.rewordings.append(Rewording(entry.subject, new.text, tuple(source.text for source in new.sources)))
            yield f"wrote {excerpt(new.text)} from {', '.join(excerpt(source.text) for source in new.sources)}"

    def _free_place(self, sources: Sequence[CitedItem]) -> int:
        slots = self._entry.slots
        own = (self._places[source.id] for source in sources)
        place = next((place for place in own if slots[place].text is None), len(slots))
        if place == len(slots):
            slots.append(Slot(None, None, sources[0].time, None, sources[0].group))
        return place
