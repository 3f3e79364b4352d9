"""The kept vectors, by their text's digest and their model. The file holds no text, and has a lock of its own."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Set
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from memlib.commands.search.database import DAMAGE
from memlib.commands.search.embeddings.embedder import Unavailable
from memlib.local import platforms

T = TypeVar("T")
Rows = list[tuple[str, bytes]]

_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS vectors (digest TEXT, model TEXT, vector BLOB, PRIMARY KEY (digest, model));
"""
# Going by rowid reads each page once.
_SOME = """
SELECT digest, vector FROM vectors
WHERE rowid IN (SELECT vectors.rowid FROM json_each(?2) CROSS JOIN vectors ON digest = value AND model = ?1)
"""


class DamagedVector(Exception):
    """A kept row does not hold a vector of its model."""


class Vectors:
    """A library's file of vectors. A damaged one is begun anew, and one that cannot be kept raises `Unavailable`.

    Each call is one short transaction, so what was added survives a kill.
    """

    def __init__(self, index_folder: Path) -> None:
        self._path = index_folder / "vectors" / "vectors.sqlite"

    def keep_only(self, digests: Set[str]) -> None:
        """Overwrite and delete the vectors of every other text."""

        def prune(sql: sqlite3.Connection) -> None:
            gone = [row for row in sql.execute("SELECT digest FROM vectors") if row[0] not in digests]
            sql.executemany("DELETE FROM vectors WHERE digest = ?", gone)

        if self._path.exists():
            self._run(prune)

    def count(self) -> int:
        """Count the kept vectors, without waiting for the lock or making the file."""
        with suppress(sqlite3.Error), closing(sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True)) as sql:
            return int(sql.execute("SELECT count(*) FROM vectors").fetchone()[0])
        return 0

    def read(self, model: str, digests: Collection[str], use: Callable[[Iterator[Rows]], T]) -> T:
        """Give `use` a model's vectors of these texts, in parts. It may raise `DamagedVector`."""

        def read(sql: sqlite3.Connection) -> T:
            rows = sql.execute(_SOME, (model, json.dumps(sorted(digests))))
            return use(iter(lambda: rows.fetchmany(256), []))

        return self._run(read)

    def add(self, model: str, vectors: Iterable[tuple[str, bytes]], *, alone: bool = False) -> None:
        """Keep these vectors of a model, each given with its text's digest. `alone` drops every other model's."""
        rows = [(digest, model, vector) for digest, vector in vectors]

        def add(sql: sqlite3.Connection) -> None:
            if alone:
                sql.execute("DELETE FROM vectors WHERE rowid IN (SELECT rowid FROM vectors WHERE model != ?)", (model,))
            sql.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)

        self._run(add)

    def _run(self, use: Callable[[sqlite3.Connection], T]) -> T:
        """Run `use` under the lock, and once more on a new file if this one is damaged."""
        folder = self._path.parent
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            with platforms.locked(folder):
                try:
                    return self._transaction(use)
                except (*DAMAGE, DamagedVector) as error:
                    # A full disk is no reason to throw away what took hours, or money, to embed.
                    if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                        raise
                for damaged in folder.glob(f"{self._path.name}*"):
                    damaged.unlink()
                return self._transaction(use)
        except (OSError, sqlite3.Error) as error:
            raise Unavailable(f"Vectors cannot be kept in {folder} ({error}). Make it writable.") from None

    def _transaction(self, use: Callable[[sqlite3.Connection], T]) -> T:
        with closing(sqlite3.connect(self._path)) as sql, sql:
            sql.executescript(_SCHEMA)
            return use(sql)
