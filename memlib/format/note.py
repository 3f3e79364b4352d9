"""A note: an addendum together with its identity and its time."""

from datetime import datetime, timedelta
from typing import NamedTuple

from memlib.format.addendum import Addendum, read_addendum
from memlib.format.encoding import NotText, read_text
from memlib.format.names import Stamp, note_digest, stamp_of

MAX_BYTES = 1024 * 1024
_POINTERS = (".gdoc", ".gsheet", ".gslides", ".paper", ".url", ".webloc", ".desktop")


class Note(NamedTuple):
    name: str
    id: str
    stamp: Stamp
    digest: str
    time: datetime
    guessed: bool
    """Its writer's date cannot be right, so `time` is the store's."""
    addendum: Addendum

    @property
    def text(self) -> str:
        return "\n".join(self.addendum.lines)


def read_note(name: str, id: str, data: bytes, modified: datetime, now: datetime, *, exported: bool = False) -> Note:
    """Parse a file whose name is an addendum's. Raises `NotText` with the cause where it must be held."""
    stamp = stamp_of(name) or Stamp(name, None)
    if name.lower().endswith(_POINTERS) and not exported:
        raise NotText("is only a pointer to a cloud document: download that as Markdown and put it here instead")
    text = read_text(data)
    if not text.strip():
        raise NotText("is empty")
    addendum = read_addendum(text)
    time = addendum.time or stamp.time
    if time is None or time > now + timedelta(days=1):
        return Note(name, id, stamp, note_digest(stamp, text), min(modified, now), True, addendum)
    return Note(name, id, stamp, note_digest(stamp, text), time, False, addendum)


def in_order(note: Note) -> tuple[datetime, str, int, str]:
    """Oldest first. Of two notes of one minute, the one that got a suffix came second."""
    return note.time, note.stamp.key, len(note.name), note.name + note.digest
