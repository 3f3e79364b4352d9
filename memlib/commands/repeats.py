"""Filing for callers that may repeat a call whose answer they never got.

This machine keeps only a digest of each recent note, written before the note is. Whether the note then arrived, and
whether it still stands, is asked of the library. In doubt it is filed again, since a duplicate loses nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple, Protocol

from memlib.clock import Clock
from memlib.commands.browse import FileText, ListedFile
from memlib.commands.file import Receipt
from memlib.commands.status import Status
from memlib.errors import MemlibError, TryLater
from memlib.format.addendum import Addendum, read_addendum
from memlib.format.compose import compose, whole_body
from memlib.format.keys import subject_key
from memlib.format.names import LONG_TERM, digest, stamp_of
from memlib.format.record import STANDING, section_name
from memlib.format.references import wording
from memlib.format.times import LONG_AGO, read_time, write_time
from memlib.local import folders, platforms
from memlib.view.routing import Route
from memlib.view.slots import label_of

WINDOW = timedelta(minutes=10)
"""How long the same note counts as a repeat. After that it is meant anew."""
REPEAT = "This same note came a moment ago, so no second copy was made."


class FilingLibrary(Protocol):
    """The part of `Library` that `file_once` needs. `Library` itself is a layer above."""

    @property
    def name(self) -> str: ...

    @property
    def location(self) -> str: ...

    def file_addendum(self, addendum: str, *, subject: str | None, writer: str | None) -> Receipt: ...

    def list(self, *, archived: bool = False) -> Sequence[ListedFile]: ...

    def read(self, name: str) -> FileText: ...

    def route(self, subject: str) -> Route: ...

    def status(self) -> Status: ...


class _RecentNote(NamedTuple):
    """A note that was filed lately."""

    file: ListedFile
    text: str
    addendum: Addendum


def file_once(library: FilingLibrary, text: str, writer: str, subject: str | None = None) -> Receipt:
    """File a whole addendum, unless it was just filed and nothing since has changed what it says."""
    body = whole_body(text)
    folder = folders.RECENT_FILINGS.path()
    key = digest("\n".join([library.location, writer, subject or "", body]))
    with ExitStack() as stack:
        with suppress(OSError):
            # A few lasting locks, since one for each note could not safely be cleared away.
            lock = folder / "locks" / key[:2]
            platforms.make_folders(lock)
            stack.enter_context(platforms.locked(lock))
            now = Clock().now()
            marker = folder / f"{key}.sent"
            sent = _sent_at(marker)
            with suppress(MemlibError):
                if now - sent < WINDOW and (receipt := _earlier_receipt(library, body, subject, sent)):
                    return receipt
            marker.write_text(write_time(now, "milliseconds"), encoding="ascii")
            _clear_markers(folder, before=now - WINDOW)
        return library.file_addendum(body, subject=subject, writer=writer)


def _sent_at(marker: Path) -> datetime:
    """Read when the note of a marker was sent. A missing or damaged marker gives a time long ago."""
    with suppress(OSError, ValueError):
        return read_time(marker.read_text(encoding="ascii")) or LONG_AGO
    return LONG_AGO


def _clear_markers(folder: Path, before: datetime) -> None:
    for marker in folder.glob("*.sent"):
        with suppress(OSError):
            if marker.stat().st_mtime < before.timestamp():
                marker.unlink()


def _earlier_receipt(library: FilingLibrary, body: str, subject: str | None, sent: datetime) -> Receipt | None:
    """Return a receipt for the note that was sent then, if it is there and no later note overrides it."""
    recent = list(_filed_since(library, sent))
    subjects = [block.subject for block in read_addendum(compose(body, sent, subject=subject)).blocks]
    copies = (note for note in recent if note.text.endswith(body))
    ours = next((note for note in copies if [block.subject for block in note.addendum.blocks] == subjects), None)
    if not ours:
        return None
    if any(_overrides(library, note.addendum, ours.addendum) for note in recent if note.text != ours.text):
        return None
    status = library.status()
    name = ours.file.name.rpartition("/")[2]
    queued = name in status.queued
    id = None if queued else ours.file.id
    return Receipt(library.name, library.location, name, id, queued, status.pending, [REPEAT])


def _filed_since(library: FilingLibrary, time: datetime) -> Iterator[_RecentNote]:
    """Yield every writer's notes from this time on, waiting or archived.

    A note that gives only its minute counts if that is the same minute.
    """
    minute = time.replace(second=0, microsecond=0)
    try:
        files = library.list(archived=True)
    except TryLater:  # Offline, the archive may never have been listed.
        files = library.list()
    for file in files:
        stamp = stamp_of(file.name.rpartition("/")[2])
        if stamp and stamp.time and stamp.time >= minute:
            # By name, which still finds it if a pass has archived it since the listing.
            text = library.read(file.name).text
            addendum = read_addendum(text)
            if (addendum.time or time) >= time:
                yield _RecentNote(file, text, addendum)


def _overrides(library: FilingLibrary, later: Addendum, earlier: Addendum) -> bool:
    """Tell whether one note gives the other's label a new value, or either drops state that the other may have set."""
    for new, old in product(later.blocks, earlier.blocks):
        values = _labelled(earlier.text_of(old.numbers))
        new_values = _labelled(later.text_of(new.numbers))
        changes = any(values.get(label, text) != text for label, text in new_values.items())
        drops = {new.disposition, old.disposition} == {"short", "drop"}
        if (changes or drops) and _related(library, new.subject, old.subject):
            return True
    return False


def _labelled(lines: Sequence[str]) -> dict[str, str]:
    """Map each label among the lines to its line's wording."""
    return {label: wording(line) for line in lines if (label := label_of(line))}


def _related(library: FilingLibrary, one: str, other: str) -> bool:
    """Tell whether two subjects share labels: they are one, or aliases, or one is a standing section."""
    if subject_key(one) == subject_key(other) or {section_name(one), section_name(other)} & {*STANDING}:
        return True
    file = library.route(one).file
    return file != LONG_TERM and file == library.route(other).file
