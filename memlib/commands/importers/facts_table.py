"""A SQLite `facts` table of keys and values, beside the log of `interactions` and the `forgotten` keys."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from memlib.commands.distill.conversation import time_of
from memlib.commands.distill.gate import USER, is_asserted
from memlib.commands.importers.documents import ImportedDocument, ImportedItem, clean
from memlib.commands.importers.files import SourceFile
from memlib.commands.importers.report import Skips
from memlib.format.items import Origin
from memlib.format.keys import name_key
from memlib.format.markdown import bullet, one_line
from memlib.format.times import write_day

Row = dict[str, Any]
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"


def read_facts_table(file: SourceFile, skips: Skips) -> Iterator[ImportedDocument]:
    name = str(file.name)
    if not file.path:
        skips.damaged(name, "a database cannot be read inside an archive: unpack it and import the file")
        return
    found: dict[str, ImportedDocument] = {}
    try:
        with closing(_connect(file.path)) as database:
            for key, document in _Table(database, file, skips).facts():
                if key in found:
                    skips.leave_out(name, "an earlier value of a key that has a later one")
                found[key] = max(document, found.get(key, document), key=lambda each: each.time)
    except sqlite3.Error as error:
        skips.damaged(name, f"SQLite cannot read all of it: {error}")
    yield from found.values()


def _connect(path: Path) -> sqlite3.Connection:
    """Even a read-only connection leaves files beside a database in WAL mode, unless that is opened as immutable."""
    is_in_use = any(Path(f"{path}{suffix}").exists() for suffix in ("-wal", "-journal"))
    database = sqlite3.connect(f"{path.as_uri()}?{'mode=ro' if is_in_use else 'immutable=1'}", uri=True)
    database.text_factory = lambda data: clean(data.decode(errors="surrogateescape"))
    database.row_factory = lambda cursor, row: {c[0].lower(): v for c, v in zip(cursor.description, row, strict=True)}
    return database


class _Table:
    def __init__(self, database: sqlite3.Connection, file: SourceFile, skips: Skips) -> None:
        self._database, self._file, self._skips = database, file, skips
        self._tables = {row["name"].lower() for row in database.execute(_TABLES)}

    def facts(self) -> Iterator[tuple[str, ImportedDocument]]:
        """Older tables lack columns, so every row is read whole."""
        name = self._file.name
        if "facts" not in self._tables:
            self._skips.leave_out(str(name), "the database has no facts table")
            return
        for table in sorted(self._tables & {"conversations", "interactions", "fact_history"}):
            self._skips.leave_out(f"{name}, table {table}", "of a database, only the current facts are imported")
        tombstones = self._database.execute("SELECT * FROM forgotten") if "forgotten" in self._tables else ()
        forgotten = {name_key(str(row.get("key"))): row for row in tombstones}
        for number, row in enumerate(self._database.execute("SELECT * FROM facts"), 1):
            place, key, value = f"{name}, row {number}", one_line(_text(row.get("key"))), _text(row.get("value"))
            if not (key and value):
                self._skips.damaged(place, "its key or value is empty, or is not text")
            elif name_key(key) in forgotten and not _is_said_again(row, forgotten[name_key(key)]):
                self._skips.leave_out(place, "the database lists its key as forgotten")
            else:
                said = time_of(row.get("updated_at")) or time_of(row.get("created_at"))
                # With its day, a value that returns after another is a new item.
                headings = (f"Stored on {write_day(said)}",) if said else ()
                item = ImportedItem(place, headings, bullet(f"{key}: {value}"), self._origin(row, key, value))
                yield key, ImportedDocument(USER, [item], said or self._file.modified, is_dated=bool(said))

    def _origin(self, row: Row, key: str, value: str) -> Origin:
        """`stated` is the column's default, so it counts only where the user's words in the cited row bear it out."""
        if row.get("origin") == "corrected":
            return "corrected"
        if row.get("origin") != "stated" or "interactions" not in self._tables:
            return "inferred"
        source = None
        with suppress(sqlite3.OperationalError):
            source = self._database.execute(
                "SELECT * FROM interactions WHERE id = ?", [row.get("source_id")]
            ).fetchone()
        said = _text(source.get("user_input")) if source else ""
        return "stated" if said != "[redacted]" and is_asserted(key, value, said) else "inferred"


def _is_said_again(row: Row, tombstone: Row) -> bool:
    source, through = row.get("source_id"), tombstone.get("through_id")
    if isinstance(source, int) and isinstance(through, int):
        return source > through
    said, forgotten = time_of(row.get("created_at")), time_of(tombstone.get("forgotten_at"))
    return row.get("origin") == "corrected" and bool(said and forgotten and said > forgotten)


def _text(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""
