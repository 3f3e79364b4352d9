"""Folding a sync client's conflict copy back into its core file. Text is only added, and the copy is archived whole."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from memlib.backends.store import Content, outcome
from memlib.commands.doctor.findings import Problem, problem, repairable
from memlib.commands.doctor.history import PassHistory
from memlib.format.addendum import GENERAL
from memlib.format.document import Document
from memlib.format.encoding import NotText
from memlib.format.index import LOG_ROWS, POINTERS, Index
from memlib.format.keys import name_key
from memlib.format.manifest import Change
from memlib.format.mark import pass_number, read_mark
from memlib.format.markdown import is_hint, pieces
from memlib.format.names import INDEX_FILE, LONG_TERM_FILE, SHORT_TERM_FILE, digest
from memlib.format.record import CORRECTIONS_LOG, RECORD_SINCE, SECTIONS, SUPERSEDING, Record, write_entry
from memlib.format.references import wording
from memlib.format.splices import joined
from memlib.format.state import (
    EarlierValue,
    StateItem,
    read_state,
    said_in,
    split_earlier,
    split_time,
    with_time,
    write_group,
    write_item,
)
from memlib.format.times import LONG_AGO, start_of
from memlib.local.invocation import runnable
from memlib.passes.moves import relocation
from memlib.view.core import MAX_CORE_BYTES, Core, CoreFile
from memlib.view.routing import file_subject

FOLDED = "From conflict copies"
"""The heading for folded text that has no other place."""


def conflict_copies(core: Core, history: PassHistory, now: datetime) -> Iterator[Problem]:
    """Yield a problem for each conflict copy, with the changes that add what it alone holds."""
    folded: defaultdict[int, set[str]] = defaultdict(set)
    for entry, file in core.conflict_copies():
        content = outcome(core.root.store.read, entry, MAX_CORE_BYTES)
        text = f"it looks like a sync client's conflict copy of {file.name}, and stops every pass"
        try:
            lines = Document.of(content.data).lines if isinstance(content, Content) else None
        except NotText:
            lines = None
        if lines is None or not isinstance(content, Content):
            yield problem("conflict copy", entry.name, text, "It cannot be read. Move it out of the folder.")
            continue
        fold = {INDEX_FILE: _fold_index, SHORT_TERM_FILE: _fold_state}.get(file.number, _fold_record)
        changes = list(fold(_ConflictCopy(entry.name, lines, now, folded[file.number]), file, core, history))
        marks = []
        if file.number != INDEX_FILE:
            marks.append(file.number)
            # The copy may itself be older than a pass on its machine, which neither side then shows.
            shown, since = history.lineage(file.number, file.mark), history.written_since(file.number, read_mark(lines))
            missed = [change for each in since if each.pass_id not in shown for change in each.changes_to(file.number)]
            changes += history.replayed(file, missed)
        remedy = (
            f"{runnable('doctor --fix')} adds what it alone holds to {file.name} and archives it. If it is a file of "
            "its own, route it."
        )
        version = digest("\n".join(lines))
        move = relocation(entry.name, content.data, True, f"conflict-{version}-{entry.name}")
        found = problem("conflict copy", entry.name, text, remedy, extent=version)
        yield repairable(found, changes, [move], marks, restores_text=True)


class _ConflictCopy:
    def __init__(self, name: str, lines: Sequence[str], now: datetime, folded: set[str]) -> None:
        self.name, self.lines, self.now = name, lines, now
        self.folded = folded
        """The `wording` of the record's lines that other copies of its file bring, and then of its own too."""

    def text(self, start: int, end: int) -> str:
        return "\n".join(self.lines[start:end])


def _fold_record(copy: _ConflictCopy, file: CoreFile, core: Core, history: PassHistory) -> Iterator[Change]:
    """Yield the changes that add what only the copy of a record file holds.

    Whole entries come back as they are, a section's lines go to that section, and the rest keep their subject.
    """
    theirs, number = Record(copy.lines), file.number
    present = {(entry.digest, entry.subject) for record in core.records.values() for entry in record.marked}
    for entry in theirs.marked:
        if (entry.digest, entry.subject) not in present:
            text = copy.text(entry.start, entry.body.stop + 1)
            text = text if text.startswith("#") else f"#### {FOLDED}\n{text}"
            yield Change("entry", number, text, subject=entry.subject or "", note=entry.digest or "")
    moved = [Record(change.old.split("\n")) for change in history.of_kind("move") if change.file == number]
    known = {wording(item.text) for record in (core.records[number], *moved) for item in record.items}
    known |= copy.folded
    rest: dict[tuple[str, str, datetime], list[str]] = {}
    for item in theirs.items:
        is_restored = item.entry and item.entry.digest and (item.entry.digest, item.entry.subject) not in present
        if is_restored or item.section == SUPERSEDING:
            continue
        if wording(item.text) in known or is_hint(item.text) or read_mark([item.text]).value:
            continue
        copy.folded.add(wording(item.text))
        if item.section == CORRECTIONS_LOG and not item.entry:
            yield Change("correction", number, item.text)
        elif item.section in SECTIONS and item.section != RECORD_SINCE and not item.entry:
            yield Change("line", number, item.text, subject=item.section)
        else:
            origin = item.entry
            above = copy.lines[origin.start].lstrip("# ") if origin else item.section
            subject = (origin and origin.subject) or (GENERAL if number == LONG_TERM_FILE else file_subject(file.name))
            rest.setdefault((above, subject, origin.time if origin else copy.now), []).append(item.text)
    for (above, subject, time), texts in rest.items():
        note = digest("\n".join([above, *texts]))
        entry_text = write_entry(f"Another version of “{above}”", copy.name, note, subject, time, [joined(texts)])
        yield Change("entry", number, entry_text, subject=subject, note=note)


def _fold_state(copy: _ConflictCopy, file: CoreFile, core: Core, history: PassHistory) -> Iterator[Change]:
    """Yield the changes that add what only the copy of short-term holds.

    An item that a pass has accounted for since it was last confirmed stays gone.
    """
    theirs, ours, departed = read_state(copy.lines), core.state, history.departures()
    name = core.routing.name
    known = {
        (name_key(name(entry.subject)), wording(value.text))
        for entry in ours.entries
        for item in entry.items
        for value in _values(item)
    }

    def is_new(subject: str, value: EarlierValue, time: datetime) -> bool:
        left = departed.get(wording(value.text))
        return (name_key(subject), wording(value.text)) not in known and not (left and left >= time)

    for entry in (entry._replace(subject=name(entry.subject)) for entry in theirs.entries):
        for item in entry.items:
            own, *earlier = _values(item)
            earlier = [value for value in earlier if is_new(entry.subject, value, start_of(value.day))]
            if is_new(entry.subject, own, item.time):
                texts = [write_item(split_earlier(item.text)[0], item.time, earlier)]
            else:
                texts = [with_time(value.as_item, item.time) for value in earlier]
            for text in (text if item.time > LONG_AGO else split_time(text)[0] for text in texts):
                subject = entry.subject or GENERAL
                yield Change("item", SHORT_TERM_FILE, text, subject=subject, anchor=write_group(item.group))
    carried = {_carried_key(item) for item in ours.carried_up.items} if ours.carried_up else set()
    for item in theirs.carried_up.items if theirs.carried_up else ():
        if _carried_key(item) not in carried:
            yield Change("carry-up", SHORT_TERM_FILE, copy.text(item.start, item.end))
    first_entry = min((entry.start for entry in theirs.entries if entry.subject), default=len(copy.lines))
    for text in _prose(copy, file, min(first_entry, theirs.carried_up.start if theirs.carried_up else first_entry)):
        if not text.startswith(("- ", "* ")):
            yield Change("item", SHORT_TERM_FILE, with_time(text, copy.now), subject=GENERAL)


def _values(item: StateItem) -> list[EarlierValue]:
    """Return what an item says, and then its earlier values."""
    text, earlier = split_earlier(item.text)
    return [EarlierValue(said_in(text), None), *earlier]


def _carried_key(item: StateItem) -> tuple[str, str]:
    return name_key(item.origin.subject) if item.origin else "", wording(said_in(item.text))


def _fold_index(copy: _ConflictCopy, file: CoreFile, core: Core, history: PassHistory) -> Iterator[Change]:
    """Yield the changes that add the routes, pointers, log rows and prose that only the copy of the index holds."""
    theirs, ours, own = Index(copy.lines), core.index, set(file.document.lines)
    routed = {row.name for row in ours.rows}
    for row in theirs.rows:
        if row.name not in routed and any(entry.name == row.name for entry in core.root.files):
            yield Change("route", INDEX_FILE, copy.lines[theirs.row_cells[row.number][0]])
    for at in (theirs.table(POINTERS) or range(0))[2:]:
        if copy.lines[at] not in own:
            yield Change("pointer", INDEX_FILE, copy.lines[at])
    logged = {row.pass_id for row in ours.passes} | {manifest.pass_id for manifest in history.passes}
    oldest = pass_number(ours.passes[0].pass_id) if len(ours.passes) >= LOG_ROWS else -1
    for logged_row in theirs.log:
        is_due = not logged_row.pass_id or (
            logged_row.pass_id not in logged and pass_number(logged_row.pass_id) > oldest
        )
        if is_due and copy.lines[logged_row.line] not in own:
            yield Change("log", INDEX_FILE, copy.lines[logged_row.line])
    for text in _prose(copy, file, len(copy.lines)):
        if not text.lstrip().startswith("|"):
            yield Change("line", INDEX_FILE, text, subject=FOLDED)


def _prose(copy: _ConflictCopy, file: CoreFile, end: int) -> Iterator[str]:
    """Yield the copy's paragraphs and bullets before line `end` that hold a line which the file lacks."""
    own = {line.strip() for line in file.document.lines}
    for piece in pieces(copy.lines, 0, end, open_fences=False):
        lines = [line for line in copy.lines[piece.start : piece.end] if not read_mark([line]).value]
        if piece.kind not in ("heading", "rule") and any(line.strip() not in own for line in lines):
            yield "\n".join(lines)
