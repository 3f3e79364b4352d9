"""Filing for callers that may repeat a call whose answer they never got.

This machine keeps a marker for each recent note: its time, written before the note is, and then what its receipt
said. Whether the note arrived, and whether it still stands, is asked of the library. In doubt it is filed again, since
a duplicate loses nothing.
"""

import json
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import date, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple, Protocol

from memlib.backends.errors import NotFound
from memlib.clock import Clock
from memlib.commands.browse import FileText, ListedFile
from memlib.commands.file import Receipt, RelatedLine
from memlib.errors import MemlibError, TryLater
from memlib.format.addendum import Addendum, read_addendum
from memlib.format.answers import answer_in
from memlib.format.compose import compose, whole_body
from memlib.format.keys import subject_key
from memlib.format.names import LONG_TERM, digest, stamp_of
from memlib.format.record import STANDING, section_name
from memlib.format.references import wording
from memlib.format.times import LONG_AGO, read_time, write_time
from memlib.local import folders, platforms
from memlib.view.root import Root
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

    def file_addendum(
        self, addendum: str, *, subject: str | None, writer: str | None, pin: Sequence[str]
    ) -> Receipt: ...

    def list(self, *, archived: bool = False) -> Sequence[ListedFile]: ...

    def read(self, name: str) -> FileText: ...

    def route(self, subject: str) -> Route: ...

    def _root(self) -> Root: ...


class _RecentNote(NamedTuple):
    """A note that was filed lately."""

    file: ListedFile
    text: str
    addendum: Addendum


class _Marker(NamedTuple):
    """When a note was sent, and once it was filed, what its receipt said."""

    sent: datetime
    file: str = ""
    effects: Sequence[str] = ()
    related: Sequence[RelatedLine] = ()

    @classmethod
    def read(cls, path: Path) -> "_Marker":
        """Read a marker. A missing or damaged one gives a time long ago."""
        with suppress(OSError, ValueError, TypeError):
            time, _, receipt = path.read_text(encoding="ascii").partition("\n")
            file, effects, lines = json.loads(receipt) if receipt else ("", [], [])
            related = [
                RelatedLine(ref, text, subject, day and date.fromisoformat(day)) for ref, text, subject, day in lines
            ]
            return cls(read_time(time) or LONG_AGO, file, effects, related)
        return cls(LONG_AGO)

    def write(self, path: Path) -> None:
        receipt = json.dumps([self.file, self.effects, self.related], default=date.isoformat)
        platforms.write_disposable(path, f"{write_time(self.sent, 'milliseconds')}\n{receipt}".encode())


def file_once(
    library: FilingLibrary, text: str, writer: str, subject: str | None = None, *, pin: Sequence[str] = ()
) -> Receipt:
    """File a whole addendum, unless it was just filed and nothing since has changed what it says.

    A repeat gets the effects and related lines of the first call.
    """
    body = whole_body(text)
    folder = folders.RECENT_FILINGS.path()
    key = digest("\n".join([library.location, writer, subject or "", body, *pin]))
    path, now = folder / f"{key}.sent", Clock().now()
    with ExitStack() as stack:
        with suppress(OSError):
            # A few lasting locks, since one for each note could not safely be cleared away.
            lock = folder / "locks" / key[:2]
            folder.mkdir(0o700, parents=True, exist_ok=True)
            platforms.make_folders(lock)
            stack.enter_context(platforms.locked(lock))
            now, marker = Clock().now(), _Marker.read(path)
            with suppress(MemlibError):
                if now - marker.sent < WINDOW and (receipt := _earlier_receipt(library, body, subject, marker)):
                    return receipt
            _Marker(now).write(path)
            _clear_markers(folder, before=now - WINDOW)
        receipt = library.file_addendum(body, subject=subject, writer=writer, pin=pin)
        with suppress(OSError):
            _Marker(now, receipt.file, receipt.effects, receipt.related).write(path)
        return receipt


def _clear_markers(folder: Path, before: datetime) -> None:
    for marker in folder.glob("*.sent"):
        with suppress(OSError):
            if marker.stat().st_mtime < before.timestamp():
                marker.unlink()


def _earlier_receipt(library: FilingLibrary, body: str, subject: str | None, marker: _Marker) -> Receipt | None:
    """Return a receipt for the note that was sent then, if it is there and no later note overrides it."""
    recent = _filed_since(library, marker.sent)
    subjects = [block.subject for block in read_addendum(compose(body, marker.sent, subject=subject)).blocks]
    copies = (note for note in recent if note.text.endswith(body))
    ours = next((note for note in copies if [block.subject for block in note.addendum.blocks] == subjects), None)
    if not ours:
        # Where its references were written out, the note is known only by its name.
        named = [note for note in recent if note.file.name.rpartition("/")[2] == marker.file]
        ours = next((note for note in named if "(ref " in note.text), None)
    if not ours:
        return None
    if any(_overrides(library, note.addendum, ours.addendum) for note in recent if note.text != ours.text):
        return None
    root = library._root()
    name = ours.file.name.rpartition("/")[2]
    queued = name in root.store.queued()
    id = None if queued else ours.file.id
    place = library.name, library.location, name, id, queued
    return Receipt(*place, len(root.addenda), [REPEAT], marker.effects, marker.related)


def _filed_since(library: FilingLibrary, time: datetime) -> list[_RecentNote]:
    """Return every writer's notes from this time on, waiting or archived.

    A note that gives only its minute counts if that is the same minute.
    """
    minute = time.replace(second=0, microsecond=0)
    texts: dict[ListedFile, str] = {}
    # A pass may archive a note between the listing and the reading, and a new note may take its name. The second
    # listing then has it in the archive, where it stays.
    for _ in range(2):
        for file in _listing(library):
            stamp = stamp_of(file.name.rpartition("/")[2])
            if stamp and stamp.time and stamp.time >= minute and file not in texts:
                with suppress(NotFound):
                    texts[file] = library.read(file.name).text
    notes = (_RecentNote(file, text, read_addendum(text)) for file, text in texts.items())
    return [note for note in notes if (note.addendum.time or time) >= time]


def _listing(library: FilingLibrary) -> Sequence[ListedFile]:
    try:
        return library.list(archived=True)
    except TryLater:  # Offline, the archive may never have been listed.
        return library.list()


def _overrides(library: FilingLibrary, later: Addendum, earlier: Addendum) -> bool:
    """Tell whether one note gives the other's label a new value, or may end or restore what the other says."""
    for new, old in product(later.blocks, earlier.blocks):
        values = _labelled(earlier.text_of(old.numbers))
        new_values = _labelled(later.text_of(new.numbers))
        changes = any(values.get(label, text) != text for label, text in new_values.items())
        drops = {new.disposition, old.disposition} == {"short", "drop"}
        answers = any(map(answer_in, later.text_of(new.numbers)))
        if (changes or drops or answers) and _related(library, new.subject, old.subject):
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
