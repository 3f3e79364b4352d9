"""What this machine has distilled into a library: digests of the turns, and the one window that is being filed."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from memlib.commands.distill.gate import Verdict
from memlib.errors import MemlibError, TryLater
from memlib.format.episode import Episode
from memlib.local import folders, platforms

FORMAT = 1
# Without secure_delete, a finished window's text would stay in the file's free pages.
_SET_UP = f"""
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS turns (name TEXT PRIMARY KEY, characters INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS unfinished (id INTEGER PRIMARY KEY, window TEXT NOT NULL);
    PRAGMA user_version = {FORMAT};
"""


class Extraction(NamedTuple):
    """The facts and the episode of one window, judged by the gate and not yet filed. Its fields are stored as JSON."""

    source: str
    facts: list[Verdict]
    episode: Episode | None
    since: datetime
    """When its first turn was said."""
    read: dict[str, int]
    """How many characters of each turn, by its digests, count as read once this is filed."""
    begun: datetime
    """When filing it last began."""
    undated: tuple[int, ...] = ()
    """The turns whose time is only a stand-in, such as when their file was last touched."""
    project: str | None = None
    """The address of the conversation's project."""


_EXTRACTION_JSON = TypeAdapter(Extraction)


class Progress:
    """This machine's record of how far each turn has been distilled into one library."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def characters_read(self, digests: Sequence[str]) -> int:
        """Return how many characters have been read of the turn that has one of these digests."""
        query = f"SELECT max(characters) FROM turns WHERE name IN ({', '.join('?' * len(digests))})"
        return self._database.execute(query, digests).fetchone()[0] or 0

    def unfinished(self) -> Extraction | None:
        """Return what was last given to `begin`, unless it was finished."""
        row = self._database.execute("SELECT window FROM unfinished").fetchone()
        return _EXTRACTION_JSON.validate_json(row[0]) if row else None

    def begin(self, extraction: Extraction) -> None:
        """Keep a window's extraction, so that a run that is cut short can file it without asking the model again."""
        window = _EXTRACTION_JSON.dump_json(extraction).decode()
        with self._database:
            self._database.execute("REPLACE INTO unfinished VALUES (1, ?)", [window])

    def finish(self, read: Mapping[str, int]) -> None:
        """Count these turns as read and erase the unfinished window, in one step."""
        with self._database:
            self._database.executemany("REPLACE INTO turns VALUES (?, ?)", read.items())
            self._database.execute("DELETE FROM unfinished")


def progress_path(location: str) -> Path:
    return folders.DISTILLED.for_library(location).with_suffix(".sqlite")


@contextmanager
def open_progress(location: str, *, create: bool = True) -> Iterator[Progress]:
    """Open a library's record. Without `create`, one that is not there reads as empty, and no file is made."""
    path = progress_path(location)
    try:
        with closing(sqlite3.connect(path if create or path.exists() else ":memory:", timeout=30)) as database:
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise MemlibError(f"{path} was written by a newer memlib. Nothing was filed. Upgrade memlib.")
            database.executescript(_SET_UP)
            yield Progress(database)
    except sqlite3.Error as error:
        raise MemlibError(
            f"{path}, the record of what has been distilled, cannot be used ({error}). What was filed stays. If the "
            "file is damaged, delete it: transcripts are then read from their start."
        ) from None


@contextmanager
def lock_progress(location: str, patience: float) -> Iterator[Progress]:
    """Open a library's record for one run at a time. A kill releases it. Raises `TryLater` after `patience` seconds."""
    path = progress_path(location)
    platforms.make_folders(path.parent.parent)
    path.parent.mkdir(0o700, exist_ok=True)
    try:
        held = platforms.lock_file(path.with_suffix(".lock"), patience)
    except TimeoutError:
        raise TryLater("Another run is distilling into this library, so nothing was filed. Try again later.") from None
    with held, open_progress(location) as progress:
        yield progress


def drop_unfinished(location: str) -> None:
    """Erase the unfinished window, which is the only text that the record can hold. It then counts as unread."""
    with open_progress(location, create=False) as progress:
        progress.finish({})
