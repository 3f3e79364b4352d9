"""What a person should hear about the notes of a pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from memlib.absorb.repeats import IN_THE_RECORD, stamp_key
from memlib.absorb.snapshot import Snapshot
from memlib.format.manifest import ABSORBED_BEFORE, Notice
from memlib.format.names import spare_name
from memlib.format.note import Note
from memlib.format.times import write_time


def notices_about(notes: Sequence[Note], snapshot: Snapshot) -> Iterator[Notice]:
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
        yield "it has a header and no text"
    if note.guessed:
        yield f"its date is impossible or over a day ahead, so the store's time was used ({write_time(note.time)})"
    twins = snapshot.archived.get(note.stamp.key, ())
    # Notes that memlib filed tell their true time, and reuse a name whenever a pass has just freed it.
    if not note.addendum.time and any(twin.name == note.name and twin.digest != note.digest for twin in twins):
        spare = spare_name(note.stamp, note.digest)
        yield f"absorbed/ holds a different note of this name, so this one is kept as {spare}"


def _about_continuing(note: Note, name: str, candidates: Sequence[Note], snapshot: Snapshot) -> list[str]:
    """This check is how an overwritten note is found (§6)."""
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
