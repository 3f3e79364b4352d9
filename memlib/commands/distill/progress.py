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
    """What one window yields, between the gate and the library."""

    source: str
    facts: list[Verdict]
    episode: Episode | None
    since: datetime
    """When its first turn was said."""
    read: dict[str, int]
    begun: datetime
    undated: tuple[int, ...] = ()
    """The turns whose time is only a stand-in, such as when their file was last touched."""


_HARVEST = TypeAdapter(Extraction)


class Progress:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def read(self, names: Sequence[str]) -> int:
        """How many characters have been read of the turn that has one of these names."""
        query = f"SELECT max(characters) FROM turns WHERE name IN ({', '.join('?' * len(names))})"
        return self._database.execute(query, names).fetchone()[0] or 0

    def unfinished(self) -> Extraction | None:
        """What was last given to `begin`, unless it was finished."""
        row = self._database.execute("SELECT window FROM unfinished").fetchone()
        return _HARVEST.validate_json(row[0]) if row else None

    def begin(self, harvest: Extraction) -> None:
        with self._database:
            self._database.execute("REPLACE INTO unfinished VALUES (1, ?)", [_HARVEST.dump_json(harvest).decode()])

    def finish(self, read: Mapping[str, int]) -> None:
        """In one step, count these turns as read and erase the unfinished window."""
        with self._database:
            self._database.executemany("REPLACE INTO turns VALUES (?, ?)", read.items())
            self._database.execute("DELETE FROM unfinished")


def progress_path(location: str) -> Path:
    return folders.DISTILLED.for_library(location).with_suffix(".sqlite")


@contextmanager
def opened(location: str, *, create: bool = True) -> Iterator[Progress]:
    """Without `create`, a record that is not there is an empty one, and stays away."""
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
def exclusively(location: str, patience: float) -> Iterator[Progress]:
    """The record, for one run at a time. A kill releases it. Raises `TryLater` after `patience` seconds."""
    path = progress_path(location)
    platforms.make_folders(path.parent.parent)
    path.parent.mkdir(0o700, exist_ok=True)
    try:
        held = platforms.lock_file(path.with_suffix(".lock"), patience)
    except TimeoutError:
        raise TryLater("Another run is distilling into this library, so nothing was filed. Try again later.") from None
    with held, opened(location) as progress:
        yield progress


def drop_unfinished(location: str) -> None:
    """Erase the only text that the record can hold. That window counts as unread."""
    with opened(location, create=False) as progress:
        progress.finish({})
