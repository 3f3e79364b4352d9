"""Checking the record against the archive: what was absorbed must still stand, and what is archived must be merged."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain

from memlib.backends.store import Entry
from memlib.commands.absorb.plan import lift
from memlib.commands.doctor.findings import Problem, problem, repairable
from memlib.commands.doctor.history import PassHistory, identity
from memlib.format.addendum import MAX_NOTE_BYTES, Note
from memlib.format.amounts import listed
from memlib.format.items import without_bullet
from memlib.format.manifest import Change, Notice, Relocation
from memlib.format.markdown import excerpt, one_line, pieces, unescape
from memlib.format.names import (
    ARCHIVE,
    INDEX_FILE,
    LONG_TERM_FILE,
    stamp_of,
)
from memlib.format.record import Record
from memlib.format.state import split_time
from memlib.lazy import cached_property
from memlib.local.invocation import runnable
from memlib.passes.moves import relocation
from memlib.view.archive import Archive
from memlib.view.core import Core
from memlib.view.notes import read_notes

BATCH = 200
"""How many archived notes are read at a time."""


def _words(lines: Sequence[str]) -> set[str]:
    """Return each line that says something, as someone who moved it by hand would have kept it."""
    bare = (one_line(unescape(without_bullet(split_time(line)[0]))).rstrip(".") for line in lines)
    return {line for line in bare if any(map(str.isalnum, line)) and not line.startswith(("```", "~~~"))}


class RecordCheck:
    """A comparison of the core files with the archive. `notices` gathers what is no problem but worth a word."""

    def __init__(self, core: Core, archive: Archive, history: PassHistory, now: datetime) -> None:
        self._core, self._archive, self._history, self._now = core, archive, history, now
        # The index's example of an addendum is no place for a line to stand.
        index = (
            core.lines(INDEX_FILE)[each.start : each.end]
            for each in pieces(core.lines(INDEX_FILE))
            if each.kind != "fence"
        )
        others = (core.lines(number) for number in core.files if number != INDEX_FILE)
        self._standing = _words([*chain(*index, *others)])
        self.notices: list[Notice] = []

    def entries(self) -> Iterator[Problem]:
        """Yield a problem for each absorbed entry of which nothing is left.

        One of which something is left was edited by a person, and gets a notice.
        """
        core = self._core
        marked = {
            (entry.digest, entry.subject): (number, entry)
            for number, record in core.records.items()
            for entry in record.marked
        }
        # An entry that a split has moved is due in its new file, as it was when it moved.
        written = {identity(change): change for change in self._history.of_kind("entry", "move") if change.new}
        for key, change in written.items():
            change = _without_notes_above(change)
            heading, *body = change.new.split("\n")
            body = body[1:-1] if change.note else body
            number, entry = marked.get(key, (change.file if change.file in core.records else LONG_TERM_FILE, None))
            lines, name, wanted = core.lines(number), core.files[number].name, _words(body)
            left = _words(lines[entry.body.start : entry.body.stop]) if entry else wanted & self._standing
            if wanted <= left or wanted <= self._standing:
                continue
            # A line that other entries have too is no sign that this one is still there.
            own = left if entry else left - self._in_entries
            if own:
                self.notices.append(Notice(name, f"the entry {excerpt(heading)} has been edited since it was absorbed"))
                continue
            remains = "\n".join(lines[entry.start : entry.body.stop + 1]) if entry else ""
            notes = [] if entry or not change.note else self._correction_notes(change, number)
            text = f"the entry {excerpt(heading)} was absorbed here and has vanished"
            remedy = (
                f"{runnable('doctor --fix')} restores it from the archive. If you removed it on purpose, accept this."
            )
            found = problem("vanished entry", name, text, remedy, "|".join(key))
            yield repairable(found, [change._replace(file=number, old=remains), *notes], restores_text=True)

    def _correction_notes(self, restored: Change, number: int) -> Iterator[Change]:
        """Yield the changes that move an entry's correction notes to where it is restored.

        Left behind, they would seem to mean the next entry.
        """
        for change in (change for each in self._history.standing for change in each.changes):
            if change.kind == "notice" and change.new and change.note == restored.note:
                yield Change("notice", number, "", change.new)
                yield change._replace(file=number)

    @cached_property
    def _in_entries(self) -> set[str]:
        """The lines that stand in any marked entry."""
        records = self._core.records.values()
        return _words([record.lines[at] for record in records for entry in record.marked for at in entry.body])

    def archived_notes(self, listing: Sequence[Entry]) -> Iterator[Problem]:
        """Yield a problem for archived notes that were never merged, and one for those that have gone missing."""
        absorbed = {note.digest: note for each in self._history.standing for note in each.addenda}
        expected = {digest: note.archive_name for digest, note in absorbed.items() if note.archived}
        lifted = {change.note for each in self._history.standing for change in each.changes if change.new}
        departed = _words(
            [line for each in self._history.standing for d in each.departures for line in d.text.split("\n")]
        )
        taken_once = {note.digest for each in self._history.passes for note in each.addenda}
        names, changes, moves = [], list[Change](), list[Relocation]()
        entries = [entry for entry in listing if stamp_of(entry.name) and entry.kind != "folder"]
        for start in range(0, len(entries), BATCH):
            for note in read_notes(self._archive.store, entries[start : start + BATCH], self._now).notes:
                expected.pop(note.digest, None)
                if note.digest in absorbed:
                    continue
                lost = [] if note.digest in lifted else self._unmerged(note, "long", self._standing)
                # State from before memlib's first pass was rewritten by hand, and cannot be told from lost state.
                is_recent = self._history.began is not None and note.time >= self._history.began
                # One that an undo sent back to wait can be archived again by a request of the pass that lands late.
                is_undone = note.digest in taken_once
                if is_undone or (is_recent and self._unmerged(note, "short", self._standing, departed)):
                    content = self._archive.store.read(next(e for e in entries if e.id == note.id), MAX_NOTE_BYTES)
                    moves.append(relocation(content.entry.name, content.data, False, content.entry.name))
                elif lost:
                    changes += lift(note._replace(addendum=note.addendum.only(lost)), self._core)
                else:
                    continue
                names.append(note.name)
        if names:
            text = f"it holds notes that were never merged, whose text is nowhere in the core files: {listed(names)}"
            remedy = (
                f"{runnable('doctor --fix')} adds the long blocks to the record, or puts a note back in the root if "
                "its state is due too."
            )
            found = problem("archived unmerged", ARCHIVE, text, remedy, "|".join(names))
            yield repairable(found, changes, moves, restores_text=True)
        if expected:
            for note in read_notes(self._archive.store, self._core.root.addenda, self._now).notes:
                expected.pop(note.digest, None)
        if missing := sorted(expected.values()):
            text = f"notes that a pass archived are missing or changed: {listed(missing)}"
            remedy = "Restore from the store's trash or history. The pass's manifest has the text that was taken."
            yield problem("missing from archive", ARCHIVE, text, remedy, "|".join(missing))

    def _unmerged(self, note: Note, disposition: str, *places: set[str]) -> list[int]:
        """Return the places in the note of this disposition's blocks of which no line is in any of `places`."""
        blocks = enumerate(note.addendum.blocks)
        words = {
            at: _words(note.addendum.text_of(block.numbers)) for at, block in blocks if block.disposition == disposition
        }
        return [at for at, lines in words.items() if lines and all(place.isdisjoint(lines) for place in places)]


def _without_notes_above(change: Change) -> Change:
    """Return a moved entry from its heading on. Its notes are restored from the passes that wrote them."""
    if change.kind != "move":
        return change
    lines = change.new.split("\n")
    marked = Record(lines).marked
    return change._replace(kind="entry", new="\n".join(lines[marked[0].start :]), anchor="") if marked else change
