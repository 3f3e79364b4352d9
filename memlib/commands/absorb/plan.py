"""Planning a pass. This is pure: a draft and a time go in, and a manifest comes out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby

from memlib.commands.absorb.corrections import correction_changes, fact_notices, superseding
from memlib.commands.absorb.draft import Draft, promotions
from memlib.commands.absorb.snapshot import IN_THE_RECORD, Snapshot, archive_names, line_digests, unfinished
from memlib.english.secrets import secret_in
from memlib.format.addendum import Note, clean_subject
from memlib.format.answers import answer_in
from memlib.format.index import ALIASES, Alias, alias_line, pointer_row
from memlib.format.manifest import ABSORBED_BEFORE, AbsorbedNote, Change, Fate, Manifest, Notice, Span
from memlib.format.markdown import pieces
from memlib.format.names import INDEX_FILE, SHORT_TERM_FILE, digest, spare_name, stamp_key
from memlib.format.record import write_entry
from memlib.format.state import write_group, write_item
from memlib.format.times import write_time
from memlib.passes.audit import audit_lines
from memlib.passes.edits import Edit, edit_file, in_writing_order
from memlib.view.core import Core
from memlib.view.lines import entry_blocks
from memlib.view.notes import items_of
from memlib.view.routing import Routing
from memlib.view.state import CurrentState
from memlib.view.view import View

REMEMBERED_NOTES = 500
"""How many digests of absorbed notes one manifest hands on to the next."""


def plan_pass(draft: Draft, pass_id: str, now: datetime) -> Manifest:
    """Plan every change that carries out the draft, and the fate of each line of its notes. `files` is left empty."""
    snapshot, core, notes, state = draft.snapshot, draft.core, draft.notes, draft.state
    state.remove_emptied_headings()  # An editor may have emptied more.
    promoted = promotions(draft, pass_id, now)
    view = draft.view
    facts = view.facts_around(promoted.lines, [old.ref for old, _ in draft.superseded])
    times = {(line.digest, line.subject): line.time for line in view.waiting_lines}
    changes = [
        *(change for note in notes for change in lift(note, core, times)),
        *correction_changes(facts, view.claims, core.index.format),
        *(change for old, new in draft.superseded if facts.holds(old) for change in superseding(old, new)),
        *_state_changes(state, core.lines(SHORT_TERM_FILE)),
        *promoted.changes,
        *alias_changes(view),
    ]
    notices = [*notices_about(notes, snapshot), *state.notices, *fact_notices(facts, view.claims)]
    names = archive_names(snapshot, pass_id)
    # The pass that takes a held or returning note has to know which of its lines were taken before.
    to_come = {*(stamp_key(held.file) for held in snapshot.held), *(stamp_key(move.name) for move in snapshot.strays)}
    return Manifest(
        pass_id=pass_id,
        kind=draft.kind,
        time=write_time(now),
        addenda=tuple(
            AbsorbedNote(
                note.name, note.id, note.digest, name, _spans(note, core), " ".join(line_digests(whole).values())
            )
            for note, whole, name in zip(notes, snapshot.notes, names, strict=True)
        ),
        changes=tuple(changes),
        departures=(*(each.departure for each in state.departures), *promoted.drained),
        notices=tuple(sorted(notices, key=lambda notice: notice.file)),
        covered=" ".join(snapshot.covered[-REMEMBERED_NOTES:]),
        unfinished=tuple(note for note in unfinished(snapshot) if stamp_key(note.name) in to_come),
        moves=tuple(snapshot.strays),
        judgements=tuple(draft.judgements),
        rewordings=tuple(draft.rewordings),
    )


def lift(note: Note, core: Core, times: Mapping[tuple[str, str | None], datetime] | None = None) -> Iterator[Change]:
    """Yield the changes that put a note into the record: one entry for each of its subjects.

    Pointers go into their subject's entry, unless they are for the whole library. `times` has the entries' times
    as the view has them, by digest and subject.
    """
    for block in note.addendum.blocks:
        if block.is_library_wide:
            rows = (pointer_row("\n".join(item)) for item in items_of(note, block))
            # A row that is there already replaces itself, so that an undo leaves it.
            for row in rows:
                yield Change("pointer", INDEX_FILE, row, row if row in core.lines(INDEX_FILE) else "", note=note.digest)
    for blocks in entry_blocks(note):
        subject = blocks[0].subject
        texts = [note.addendum.text_of(block.numbers) for block in blocks]
        time = (times or {}).get((note.digest, subject), note.time)
        entry = write_entry(note.addendum.title or subject, note.source, note.digest, subject, time, texts)
        yield Change("entry", core.routing.route(subject).number, entry, subject=subject, note=note.digest)


def alias_changes(view: View) -> Iterator[Change]:
    """Yield a line of the index for each waiting answer that two subjects are one."""
    aliases = list(view.core.index.aliases)
    for line in view.waiting_lines:
        answer = answer_in(line.text)
        if not answer or answer.ruling != "same subject":
            continue
        routing = Routing(view.core.rows, aliases)
        old, new = (routing.name(clean_subject(name)) for name in (answer.quote, answer.other))
        if old and new and "`" not in old + new and not routing.same_subject(old, new):
            aliases.append(Alias(old, new, alias_line(old, new)))
            yield Change("line", INDEX_FILE, aliases[-1].line, "", ALIASES)


def _state_changes(state: CurrentState, lines: Sequence[str]) -> Iterator[Change]:
    """Yield a change for each item that differs from what these lines of the short-term file have."""
    for entry in state.entries.values():
        for slot in entry.slots:
            old = "\n".join(lines[slot.stored.start : slot.stored.end]) if slot.stored else ""
            if slot.text is None:
                new = ""
            elif slot.note or slot.edited:
                new = write_item(slot.text, slot.time, slot.earlier)
            else:
                new = old
            if new != old:
                digest = slot.note.digest if new and slot.note else ""
                yield Change("item", SHORT_TERM_FILE, new, old, entry.subject, digest, anchor=write_group(slot.group))


_FATES: dict[str, Fate] = {"index": "pointer", "drop": "drop"}


def _spans(note: Note, core: Core) -> tuple[Span, ...]:
    """Return the fate of every line of a note, as runs of lines that share one."""
    fates: dict[int, tuple[Fate, str]] = {number: ("skipped", why) for number, why in note.addendum.skipped.items()}
    for block in note.addendum.blocks:
        if block.disposition in ("long", "index") and not block.is_library_wide:
            fates.update(dict.fromkeys(block.numbers, ("lifted", core.routing.route(block.subject).file)))
            continue
        fate = _FATES.get(block.disposition, "state")
        fates.update(dict.fromkeys(block.numbers, (fate, block.subject)))
        for piece in pieces(note.addendum.text_of(block.numbers)) if block.disposition != "carry" else ():
            if piece.kind == "rule":
                fates[block.numbers[piece.start]] = ("skipped", "separator")
    spans = []
    # Lines that follow one another have the same distance between their number and their place in the list.
    for (_, (fate, detail)), run in groupby(enumerate(sorted(fates)), lambda at: (at[1] - at[0], fates[at[1]])):
        numbers = [number + 1 for _, number in run]
        spans.append(Span(numbers[0], numbers[-1], fate, detail))
    return tuple(spans)


def notices_about(notes: Sequence[Note], snapshot: Snapshot) -> Iterator[Notice]:
    """Yield what the user should know of these notes, such as that one repeats another or continues a lost one."""
    by_stamp = defaultdict(list)
    for note in [*snapshot.notes, *(twin for twins in snapshot.archived.values() for twin in twins)]:
        by_stamp[note.stamp.key].append(note)
    for note in notes:
        texts = [*_about_itself(note, snapshot)]
        for name in note.addendum.continues:
            texts += _about_continuing(note, name, by_stamp[stamp_key(name)], snapshot)
        yield from (Notice(note.name, text) for text in texts)


def _about_itself(note: Note, snapshot: Snapshot) -> Iterator[str]:
    reasons = set(note.addendum.skipped.values())
    if ABSORBED_BEFORE in reasons and not note.addendum.blocks:
        yield "it repeats a note that was absorbed before, so it is only archived"
        return
    yield from note.addendum.notices
    if ABSORBED_BEFORE in reasons:
        yield "it changed after part of it was absorbed, so only its new lines were taken"
    elif IN_THE_RECORD in reasons:
        yield "its long block was already merged by hand, so it was not added again"
    elif not note.addendum.blocks:
        yield "it is empty, perhaps because its words were forgotten, so it is only archived"
    # Whoever filed a note through memlib, which gives it its time, has been told already.
    if not note.addendum.time and (kind := secret_in(note.text)):
        yield f"it seems to hold {kind}, which every assistant is shown. Forgetting that text takes it out"
    if note.guessed:
        yield f"its date is impossible or over a day ahead, so the store's time was used ({write_time(note.time)})"
    twins = snapshot.archived.get(note.stamp.key, ())
    # Notes that memlib filed tell their true time, and reuse a name whenever a pass has just freed it.
    if not note.addendum.time and any(twin.name == note.name and twin.digest != note.digest for twin in twins):
        spare = spare_name(note.stamp, note.digest)
        yield f"absorbed/ holds a different note of this name, so this one is kept as {spare}"


def _about_continuing(note: Note, name: str, candidates: Sequence[Note], snapshot: Snapshot) -> list[str]:
    """Say what is amiss with the note that this one continues, which is how an overwritten note is found."""
    others = [other for other in candidates if other.digest != note.digest]
    if not others:
        if any(stamp_key(held.file) == stamp_key(name) for held in snapshot.held):
            return [f"it continues {name}, which is held"]
        return [f"it continues {name}, which is neither waiting nor in absorbed/, so that note may have been lost"]
    same_subject = snapshot.core.routing.same_subject
    theirs = [block.subject for other in others for block in other.addendum.blocks]
    if not any(same_subject(block.subject, subject) for block in note.addendum.blocks for subject in theirs):
        return [f"it continues {name}, which is about another subject, so the note that it means may be overwritten"]
    return []


def edit_files(snapshot: Snapshot, plan: Manifest) -> tuple[Manifest, dict[int, Edit]]:
    """Apply a plan to the core files in memory, and audit that. Returns it with its `files`, and the edits."""
    files = snapshot.core.files
    numbers = in_writing_order(change.file for change in plan.changes)
    edits = {number: edit_file(files[number], plan.changes_to(number), plan) for number in numbers}
    after = {number: edits[number].data if number in edits else file.data for number, file in files.items()}
    audit_lines(plan, {note.digest: note.text for note in snapshot.notes}, after)
    converted = [
        Notice(edit.base.name, "Windows-1252 cannot hold its new text, so the file is now UTF-8")
        for edit in edits.values()
        if edit.record.encoding.codec == "cp1252"
        and digest(edit.data.decode("cp1252", "surrogateescape")) != edit.record.after
    ]
    records = tuple(edit.record for edit in edits.values())
    return plan._replace(files=records, notices=(*plan.notices, *converted)), edits
