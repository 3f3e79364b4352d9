"""The order in which things were said, where a wrong clock has dated them.

Time alone cannot tell, so a note says in its `after` field what its writer found in the library that was dated later
than its own clock. `found_ahead` works that out for a note that is being filed, and the rest acts on it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from memlib.backends.errors import StoreError
from memlib.backends.store import Entry
from memlib.format.addendum import CLOCK_SLACK, TICK, Note, in_order
from memlib.format.encoding import NotText, read_text
from memlib.format.index import read_index
from memlib.format.names import INDEX, folded, manifest_name, stamp_of, untagged
from memlib.format.times import write_time
from memlib.view.root import Root

if TYPE_CHECKING:
    from memlib.format.tombstone import Tombstone

MOST_NAMED = 30
"""How many waiting notes, and how many forgets, one note names."""
_MAX_INDEX_BYTES = 5 * 1024 * 1024


def found_ahead(root: Root, now: datetime, body: str) -> list[str]:
    """Return the `after` field of a note that is filed now, which names what a reader might take for newer than it.

    That is each waiting note and the last pass, if they are dated ahead of now, and each recent forget that would take
    text out of this body.
    """
    ahead = (untagged(entry.name) for entry in root.addenda if _is_ahead(entry, now))
    found = [name for name in ahead if " " not in name][-MOST_NAMED:]
    with suppress(StoreError):
        found += _forgets_of(body, root.tombstones[-MOST_NAMED:])
    if (last_pass := max(_times_of_passes(root), default=now)) > now:
        # The log gives only the minute.
        found.append(write_time(last_pass + timedelta(minutes=1)))
    return found


def _forgets_of(body: str, tombstones: Sequence["Tombstone"]) -> Iterator[str]:
    for tombstone in tombstones:
        from memlib.view.tombstones import redact

        if redact(body, tombstone).edits:
            yield manifest_name(tombstone.pass_id)


def _is_ahead(entry: Entry, now: datetime) -> bool:
    """Whether a waiting note is dated after now, and not merely named for the next free minute."""
    stamp = stamp_of(entry.name)
    if not (stamp and stamp.time):
        return False
    is_written_later = entry.modified > now + TICK and abs(entry.modified - stamp.time) < CLOCK_SLACK
    return is_written_later or stamp.time > now + CLOCK_SLACK


def _times_of_passes(root: Root) -> Iterator[datetime]:
    """Yield the times in the log, as far as this machine has the index without a request."""
    for entry in (entry for entry in root.files if folded(entry.name) == INDEX):
        with suppress(NotText):
            text = read_text(root.store.peek(entry, _MAX_INDEX_BYTES) or b"")
            yield from (row.time for row in read_index(text.split("\n")).passes)


def in_sequence(notes: Sequence[Note]) -> list[Note]:
    """Return notes oldest first, each after those that it names, and with times that agree with that order.

    A named note that is dated in the future is the one with the wrong time. Otherwise the one that names it moves.
    """
    ordered = sorted(notes, key=in_order)
    if not any(note.addendum.after or _counts_from_arrival(note) for note in ordered):
        return ordered
    named = _known_before(ordered)
    sequence, times = _named_first(named), [note.time for note in ordered]
    for at in sequence:
        times[at] = max([times[at], *(times[other] for other in named[at] if not ordered[other].is_ahead)])
    for at in reversed(sequence):
        for other in named[at]:
            times[other] = min(times[other], times[at])
    return [ordered[at]._replace(time=times[at]) for at in sorted(sequence, key=times.__getitem__)]


def _known_before(notes: Sequence[Note]) -> list[list[int]]:
    """Return for each note the places of the notes that are known to have come before it.

    Those are the ones that it names. A note whose time was put back to its arrival could get in front of older ones.
    So it also comes after each note that memlib filed with an earlier date, unless that one names it.
    """
    places = {note.name: at for at, note in enumerate(notes)}
    places = {untagged(name): at for name, at in places.items()} | places
    known = [{places[name] for name in note.addendum.after if name in places} for note in notes]
    filed: list[int] = []
    for at in sorted(range(len(notes)), key=lambda at: notes[at].addendum.time or notes[at].written):
        if _counts_from_arrival(notes[at]):
            known[at].update(other for other in filed[-MOST_NAMED:] if at not in known[other])
        filed += [at] if notes[at].addendum.time else []
    return [sorted(each) for each in known]


def _counts_from_arrival(note: Note) -> bool:
    return note.time < ((note.guessed and note.addendum.time) or note.written)


def _named_first(named: Sequence[Sequence[int]]) -> list[int]:
    """Return the places in order, except that each comes after those that it names. A circle is cut anywhere."""
    sequence, entered = dict[int, None](), set[int]()
    stack = list(reversed(range(len(named))))
    while stack:
        if stack[-1] in entered:
            sequence.setdefault(stack.pop())
        else:
            entered.add(stack[-1])
            stack += reversed([other for other in named[stack[-1]] if other not in entered])
    return list(sequence)
