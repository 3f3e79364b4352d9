"""Notes that were absorbed before, wholly or in part: delivered twice, grown since, or merged by hand."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from memlib.absorb.snapshot import Snapshot
from memlib.format.manifest import ABSORBED_BEFORE, Absorbed
from memlib.format.names import digest, stamp_of
from memlib.format.note import Note

IN_THE_RECORD = "already in the record"


def line_digests(note: Note) -> dict[int, str]:
    """A short digest for each line of the note's blocks that is not blank, by the line's number."""
    lines = note.addendum.lines
    return {
        number: digest(f"{block.disposition}|{block.subject}|{lines[number].rstrip()}")[:8]
        for block in note.addendum.blocks
        for number in block.numbers
        if lines[number].strip()
    }


def unfinished(snapshot: Snapshot) -> list[Absorbed]:
    """The notes that earlier passes took lines from but could not archive."""
    previous = snapshot.previous
    return [*previous.unfinished, *(note for note in previous.addenda if not note.archived)] if previous else []


def without_repeats(snapshot: Snapshot) -> Iterator[Note]:
    """Each waiting note, with the lines skipped that must not be applied again."""
    covered = set(snapshot.covered)
    earlier = unfinished(snapshot)
    by_hand = _merged_by_hand(snapshot)
    seen: dict[str, list[Note]] = {}
    for note in snapshot.notes:
        taken: set[int] = set()
        if note.digest in covered:
            taken.update(range(len(note.addendum.lines)))
        for old in earlier:
            if stamp_key(old.name) == note.stamp.key:
                taken.update(_still_there(old.taken.split(), line_digests(note)))
        for twin in [*snapshot.archived.get(note.stamp.key, ()), *seen.get(note.stamp.key, ())]:
            if twin.digest in covered and note.text.startswith(twin.text.rstrip("\n")):
                taken.update(_still_there(list(line_digests(twin).values()), line_digests(note)))
        covered.add(note.digest)
        seen.setdefault(note.stamp.key, []).append(note)
        addendum = note.addendum.without(taken, ABSORBED_BEFORE) if taken else note.addendum
        for block in addendum.blocks if note.stamp.key in by_hand else ():
            lines = {line.strip() for line in addendum.text_of(block.numbers)} - {""}
            if block.disposition == "long" and lines <= by_hand[note.stamp.key]:
                addendum = addendum.without(set(block.numbers), IN_THE_RECORD)
        yield note._replace(addendum=addendum)


def stamp_key(name: str) -> str:
    stamp = stamp_of(name)
    return stamp.key if stamp else ""


def _still_there(old: Sequence[str], new: dict[int, str]) -> list[int]:
    """The lines that an earlier version had too. With under half of them left, it is another note of that name."""
    numbers = list(new)
    runs = SequenceMatcher(None, old, list(new.values()), autojunk=len(old) > 2000).get_matching_blocks()
    same = [numbers[at] for run in runs for at in range(run.b, run.b + run.size)]
    return same if len(same) * 2 >= len(old) else []


def _merged_by_hand(snapshot: Snapshot) -> dict[str, set[str]]:
    """By stamp, the lines of hand-written entries that name an addendum."""
    lines: dict[str, set[str]] = {}
    for record in snapshot.core.records.values():
        for item in record.items:
            if item.entry and item.entry.source and not item.entry.digest:
                lines.setdefault(stamp_key(item.entry.source), set()).update(map(str.strip, item.text.split("\n")))
    return lines
