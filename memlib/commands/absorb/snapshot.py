"""Everything that a plan is made from, read once."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, NamedTuple

from memlib.backends.store import Content, read_all
from memlib.format.addendum import MAX_NOTE_BYTES, Note, read_addendum
from memlib.format.index import Index
from memlib.format.manifest import ABSORBED_BEFORE, AbsorbedNote, Manifest, Notice, Relocation
from memlib.format.mark import pass_number
from memlib.format.names import digest, folded, last_resort, spare_name, stamp_key, stamp_of
from memlib.passes.moves import relocation
from memlib.view.archive import Archive, digest_of
from memlib.view.core import Core
from memlib.view.notes import read_notes
from memlib.view.view import View

if TYPE_CHECKING:
    from memlib.format.tombstone import Tombstone

IN_THE_RECORD = "already in the record"
"""The reason for skipping a long block that somebody has merged by hand."""


class Snapshot(NamedTuple):
    """The core files, the waiting notes and what the archive knows of them, as a pass found them."""

    core: Core
    notes: Sequence[Note]
    held: Sequence[Notice]
    previous: Manifest | None
    """The manifest of the last pass."""
    covered: Sequence[str]
    """The digests of notes known to have been absorbed, oldest first."""
    taken_names: frozenset[str]
    """The folded names in the archive that a waiting note might be given."""
    archived: dict[str, list[Note]]
    """By stamp, the archived notes that share a stamp with a waiting note, or that one says it continues."""
    strays: Sequence[Relocation] = ()
    """The moves that bring back notes which are in the archive although they should wait."""
    sent_back: Collection[str] = ()
    """The digests of the notes that an undo sent back, where a pass may have run without knowing of it."""


def take_snapshot(view: View) -> Snapshot:
    """Read the waiting notes, and what the archive knows of them. The core files must be whole and up to date."""
    core, now = view.core, view.now
    archive = Archive(core.root.store, core.archive)
    notes, waiting = view.notes, {note.digest for note in view.notes}
    last = archive.manifests([row.pass_id or "" for row in core.index.standing_passes if row.kind == "absorb"][-1:])
    previous = last[0] if last else None

    found = archive.find(_names_to_look_up(notes))
    archived = defaultdict[str, list[Note]](list)
    for twin in read_notes(archive.store, [entry for entries in found.values() for entry in entries], now).notes:
        archived[twin.stamp.key] += [twin, *_as_redacted(twin, core.root.tombstones)]

    covered = covered_after(previous) if previous else []
    repeats = {twin.digest for note in notes for twin in archived[note.stamp.key] if _starts_with(note, twin)}
    # The same text is in the archive, but only a manifest can tell whether it was merged or merely moved there.
    doubtful = repeats.difference(covered)
    if any(row.undoes for row in core.index.passes):
        # A pass on another machine may not have known of the undo, and have handed on its notes as absorbed.
        doubtful |= waiting.intersection(covered)
    strays, sent_back = list(not_put_back(archive, previous, waiting)), set[str]()
    if doubtful or may_hide_notes(core.index):
        history = AbsorbedNotes(archive, core.index)
        covered = sorted(doubtful & history.absorbed) + [each for each in covered if each not in doubtful]
        strays += history.strays(waiting)
        sent_back = history.sent_back
    taken_names, strays = frozenset(map(folded, found)), [*dict.fromkeys(strays)]
    return Snapshot(core, notes, view.held, previous, covered, taken_names, archived, strays, sent_back)


def _names_to_look_up(notes: Sequence[Note]) -> list[str]:
    """Return the names in the archive that bear on these notes: those that they continue, and those they may get."""
    stamps = [stamp for note in notes for name in note.addendum.continues if (stamp := stamp_of(name))]
    names = [f"{stamp.stem}.md" for stamp in stamps]
    names += (f"{name}.md" for note in notes for name in note.addendum.continues)
    for note in notes:
        names += [note.name, f"{note.stamp.stem}.md", spare_name(note.stamp, note.digest)]
    return names


def _as_redacted(twin: Note, tombstones: Sequence["Tombstone"]) -> Iterator[Note]:
    """Yield an archived note as each forget would leave it, since one on another machine may have redacted a copy."""
    for tombstone in tombstones:
        from memlib.view.tombstones import redact_note

        text, edits = redact_note(twin.text, tombstone)
        if edits:
            yield (twin := twin._replace(addendum=read_addendum(text)))


def _starts_with(note: Note, twin: Note) -> bool:
    """Whether a note has the text of another, perhaps with more after it."""
    return note.text.startswith(twin.text.rstrip("\n"))


def covered_after(manifest: Manifest) -> list[str]:
    """Return the digests of the notes known to be absorbed once this pass is done, oldest first."""
    return list(dict.fromkeys([*manifest.covered.split(), *(note.digest for note in manifest.addenda)]))


class AbsorbedNotes:
    """Which notes the passes have absorbed, and which an undo has sent back.

    This reads every manifest in the archive, so an ordinary pass must not need it.
    """

    def __init__(self, archive: Archive, index: Index) -> None:
        self._archive = archive
        # The archive may not show an undo yet.
        notes, undone = {}, {row.undoes for row in index.passes}
        for manifest in archive.all_manifests():
            notes[manifest.pass_id] = [(note._replace(spans=(), taken=""), note.is_repeat) for note in manifest.addenda]
            undone.add(manifest.undoes)
        self.absorbed: set[str] = set()
        """The notes that a pass has taken since any undo sent them back."""
        # An undo has the next number, and takes out the text even where a pass elsewhere had put it in too.
        for pass_id in sorted(notes, key=lambda id: (pass_number(id) + (id in undone), id in undone)):
            taken = (note.digest for note, is_repeat in notes[pass_id] if not is_repeat)
            if pass_id in undone:
                self.absorbed.difference_update(taken)
            else:
                self.absorbed.update(taken)
        self.sent_back = {note.digest for id in notes.keys() & undone for note, _ in notes[id]} - self.absorbed
        """The notes that an undo sent back, and that no pass has taken since."""
        self._copies = [note for each in notes.values() for note, _ in each if note.digest in self.sent_back]

    def strays(self, waiting: Collection[str]) -> Iterator[Relocation]:
        """Yield a move to the root for each note that an undo sent back, and that is archived but not absorbed."""
        settled = {None, *waiting, *self.absorbed}
        found = self._archive.find(note.archive_name for note in self._copies if note.digest not in waiting)
        files = [entry for entries in found.values() for entry in entries]
        for _, content in read_all(self._archive.store, files, MAX_NOTE_BYTES):
            # The note may have grown while it waited, so its text is judged as it is now.
            if isinstance(content, Content) and digest_of(content) not in settled:
                yield relocation(content.entry.name, content.data, False, content.entry.name)


def may_hide_notes(index: Index) -> bool:
    """Whether the last pass was an undo, whose moves may have gone astray, or a pass ran without knowing of one."""
    if index.passes and index.passes[-1].undoes:
        return True
    spans = [range(pass_number(row.undoes), pass_number(row.pass_id) + 1) for row in index.passes if row.undoes]
    return any(pass_number(row.pass_id) in span for row in index.standing_passes for span in spans)


def not_put_back(archive: Archive, previous: Manifest | None, waiting: Collection[str]) -> Iterator[Relocation]:
    """Yield a move to the root for each changed note that the last pass, on a lagging read, believed it had moved."""
    own = archive.files_of([note for note in previous.addenda if not note.archived] if previous else [])
    for note, (entry, content) in zip(own, read_all(archive.store, [*own.values()], MAX_NOTE_BYTES), strict=True):
        if isinstance(content, Content) and digest_of(content) not in {None, note.digest, *waiting}:
            yield relocation(entry.name, content.data, False, entry.name)


def archive_names(snapshot: Snapshot, pass_id: str) -> Iterator[str]:
    """Yield the name that each note gets in the archive. It keeps its own where that is free."""
    taken = set(snapshot.taken_names)
    for place, note in enumerate(snapshot.notes):
        spare = spare_name(note.stamp, note.digest)
        name = next(n for n in (note.name, spare, last_resort(spare, pass_id, place)) if folded(n) not in taken)
        taken.add(folded(name))
        yield name


def line_digests(note: Note) -> dict[int, str]:
    """Return a short digest for each line of the note's blocks that is not blank, by the line's number."""
    lines = note.addendum.lines
    return {
        number: digest(f"{block.disposition}|{block.subject}|{lines[number].rstrip()}")[:8]
        for block in note.addendum.blocks
        for number in block.numbers
        if lines[number].strip()
    }


def unfinished(snapshot: Snapshot) -> list[AbsorbedNote]:
    """Return the notes that earlier passes could not archive, but whose lines they took and nobody has undone."""
    previous = snapshot.previous
    notes = [*previous.unfinished, *(note for note in previous.addenda if not note.archived)] if previous else []
    return [note for note in notes if note.digest not in snapshot.sent_back]


def without_repeats(snapshot: Snapshot) -> Iterator[Note]:
    """Yield each waiting note, with the lines skipped that must not be applied again."""
    covered = set(snapshot.covered)
    earlier = unfinished(snapshot)
    by_hand = _merged_by_hand(snapshot)
    seen: dict[str, list[Note]] = {}
    for note, in_archive in zip(snapshot.notes, archive_names(snapshot, ""), strict=True):
        taken: set[int] = set()
        if note.digest in covered:
            taken.update(range(len(note.addendum.lines)))
        for old in earlier:
            if stamp_key(old.name) == note.stamp.key:
                taken.update(_still_there(old.taken.split(), line_digests(note)))
        for twin in [*snapshot.archived.get(note.stamp.key, ()), *seen.get(note.stamp.key, ())]:
            if twin.digest in covered and _starts_with(note, twin):
                taken.update(_still_there(list(line_digests(twin).values()), line_digests(note)))
        covered.add(note.digest)
        seen.setdefault(note.stamp.key, []).append(note)
        addendum = note.addendum.without(taken, ABSORBED_BEFORE) if taken else note.addendum
        for block in addendum.blocks if note.stamp.key in by_hand else ():
            lines = {line.strip() for line in addendum.text_of(block.numbers)} - {""}
            if block.disposition == "long" and lines <= by_hand[note.stamp.key]:
                addendum = addendum.without(set(block.numbers), IN_THE_RECORD)
        # Where the spare name is taken too, a copy of this very note has it.
        spare = "" if in_archive == note.name else spare_name(note.stamp, note.digest)
        yield note._replace(addendum=addendum, archive_name=spare)


def _still_there(old: Sequence[str], new: dict[int, str]) -> list[int]:
    """Return the lines that an earlier version had too. With under half of them left, it is another note."""
    numbers = list(new)
    runs = SequenceMatcher(None, old, list(new.values()), autojunk=len(old) > 2000).get_matching_blocks()
    same = [numbers[at] for run in runs for at in range(run.b, run.b + run.size)]
    return same if len(same) * 2 >= len(old) else []


def _merged_by_hand(snapshot: Snapshot) -> dict[str, set[str]]:
    """Return the lines of the hand-written entries that may name a waiting addendum, by its stamp."""
    lines: dict[str, set[str]] = {}
    catalogue = snapshot.core.catalogue
    for line in catalogue.lines(catalogue.find("day of its note", {note.stamp.key[:8] for note in snapshot.notes})):
        if line.source and not line.digest:
            lines.setdefault(stamp_key(line.source), set()).update(map(str.strip, line.text.split("\n")))
    return lines
