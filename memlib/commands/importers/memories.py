"""Reading the memory that other tools keep: Markdown, a knowledge graph, claude.ai's memories and a SQLite table.

No model is needed, and the words are kept.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path, PurePosixPath

from memlib.commands.distill.conversation import Fields, as_object, scalar_text, time_of
from memlib.commands.distill.gate import USER, is_asserted
from memlib.commands.importers.files import FileFormat, FoundFile, SourceFile
from memlib.commands.importers.items import (
    FormerPlace,
    ImportedDocument,
    ImportedItem,
    clean,
    items_in,
    path_of,
    subject_from,
)
from memlib.commands.importers.notes import NoteReader
from memlib.commands.importers.records import JsonRecord, read_records
from memlib.commands.importers.report import Skips
from memlib.format.addendum import GENERAL
from memlib.format.items import Origin
from memlib.format.keys import name_key
from memlib.format.markdown import bullet, one_line
from memlib.format.record import IDENTITY
from memlib.format.times import LONG_AGO

_GRAPH_KEYS = ("type", "entityType", "observations", "relationType")
_THE_USERS_ENTITY = "default_user"
"""The name by which the reference server's prompt tells an assistant to know the user."""
_CLAUDE_KEYS = ("conversations_memory", "project_memories")
_TABLE_NAMES = "SELECT name FROM sqlite_master WHERE type = 'table'"


def documents_in(
    top: PurePosixPath, files: Sequence[FoundFile], now: datetime, skips: Skips, on_read: Callable[[int], None]
) -> Iterator[ImportedDocument]:
    """Read each file at or below `top` in its format. `on_read` is told the size of each piece that has been read."""
    notes = NoteReader(top, [file for format, file in files if format is FileFormat.MARKDOWN], now, skips)
    for format, file in files:
        if format is FileFormat.MARKDOWN:
            yield from filter(None, [notes.read(file)])
            on_read(file.size)
            continue
        if format is FileFormat.GRAPH:
            items = _read_graph(read_records(file, _GRAPH_KEYS, skips, on_read), skips)
        elif format is FileFormat.MEMORIES:
            items = _read_claude_memories(read_records(file, _CLAUDE_KEYS, skips, on_read), skips)
        else:
            items = _read_facts_table(file, skips)
            on_read(file.size)
        yield ImportedDocument(str(file.name), path_of(file, top), file.modified, list(items))


def _read_graph(records: Iterable[JsonRecord], skips: Skips) -> Iterator[ImportedItem]:
    """Read the reference MCP memory server's graph, which has a line of JSON for each entity or relation.

    An entity is a subject, and a relation belongs to the entity that it starts from.
    """
    for place, fields in records:
        if fields.get("type") == "relation" or "relationType" in fields:
            words = [one_line(_json_text(fields.get(key))) for key in ("from", "relationType", "to")]
            if all(words):
                yield _entity_item(place, words[0], " ".join(words))
            else:
                skips.damaged(place, "the relation lacks its from, to or relationType")
        elif (name := one_line(_json_text(fields.get("name")))) and fields.get("type", "entity") == "entity":
            yield from _entity_items(place, name, fields, skips)
        else:
            skips.damaged(place, "it is neither a relation nor an entity with a name")


def _entity_items(place: str, name: str, fields: Fields, skips: Skips) -> Iterator[ImportedItem]:
    """Yield an item for each of an entity's observations, and then one that names it and its type."""
    kind = one_line(_json_text(fields.get("entityType")))
    observations = fields.get("observations")
    if observations is None:
        skips.damaged(place, "the entity has no list of observations")
    if not isinstance(observations, list):
        observations = [observations] if observations else []
    for observation in observations:
        if text := _json_text(observation):
            yield _entity_item(place, name, text)
        elif not isinstance(observation, str):
            skips.damaged(place, "an observation is not text")
    yield _entity_item(place, name, f"{name} ({kind})" if kind else name)


def _entity_item(place: str, name: str, text: str) -> ImportedItem:
    subject = subject_from(name)
    owner = IDENTITY if name == _THE_USERS_ENTITY else subject
    return ImportedItem(place, (), bullet(text), owner, former=FormerPlace(subject))


def _json_text(value: object) -> str:
    return clean(value).strip() if isinstance(value, str) else ""


def _read_claude_memories(records: Iterable[JsonRecord], skips: Skips) -> Iterator[ImportedItem]:
    """Read what claude.ai's model wrote about the user and each project. The export names a project by its ID alone."""
    for place, fields in records:
        texts = [(GENERAL, "conversations_memory", fields.get("conversations_memory"))]
        projects = fields.get("project_memories") or {}
        if not isinstance(projects, dict):
            skips.damaged(place, "its project_memories is not an object")
        texts += [(subject_from(f"project {id[:8]}"), clean(id), text) for id, text in as_object(projects).items()]
        for subject, key, text in texts:
            if isinstance(text, str):
                for item in items_in(clean(text), f"{place}, {key}"):
                    is_always_loaded = subject == GENERAL and item.role == "note"
                    yield item._replace(subject=subject, role="index" if is_always_loaded else item.role)
            elif text is not None:
                skips.damaged(f"{place}, {key}", "it is not text")


def _read_facts_table(file: SourceFile, skips: Skips) -> Iterator[ImportedItem]:
    """Read the latest value of each key in a SQLite database's `facts` table."""
    name = str(file.name)
    if not file.path:
        skips.damaged(name, "a database cannot be read inside an archive: unpack it and import the file")
        return
    latest: dict[str, ImportedItem] = {}
    try:
        with closing(_connect(file.path)) as database:
            for key, item in _FactsDatabase(database, file, skips).facts():
                if key in latest:
                    skips.leave_out(name, "an earlier value of a key that has a later one")
                if key not in latest or (item.said or LONG_AGO) >= (latest[key].said or LONG_AGO):
                    latest[key] = item
    except sqlite3.Error as error:
        skips.damaged(name, f"SQLite cannot read all of it: {error}")
    yield from latest.values()


def _connect(path: Path) -> sqlite3.Connection:
    """Open a database for reading, with each row as a dictionary.

    Even a read-only connection leaves files beside a database in WAL mode, unless that is opened as immutable.
    """
    is_in_use = any(Path(f"{path}{suffix}").exists() for suffix in ("-wal", "-journal"))
    mode = "mode=ro" if is_in_use else "immutable=1"
    database = sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)
    database.text_factory = lambda data: clean(data.decode(errors="surrogateescape"))
    database.row_factory = _named_row
    return database


def _named_row(cursor: sqlite3.Cursor, row: Sequence[object]) -> Fields:
    return {column[0].lower(): value for column, value in zip(cursor.description, row, strict=True)}


class _FactsDatabase:
    """A `facts` table of keys and values, perhaps beside a log of `interactions` and a table of `forgotten` keys."""

    def __init__(self, database: sqlite3.Connection, file: SourceFile, skips: Skips) -> None:
        self._database, self._file, self._skips = database, file, skips
        self._tables = {row["name"].lower() for row in database.execute(_TABLE_NAMES)}

    def facts(self) -> Iterator[tuple[str, ImportedItem]]:
        """Yield each usable row's key and item. Older tables lack columns, so every row is read whole."""
        name = self._file.name
        if "facts" not in self._tables:
            self._skips.leave_out(str(name), "the database has no facts table")
            return
        for table in sorted(self._tables & {"conversations", "interactions", "fact_history"}):
            self._skips.leave_out(f"{name}, table {table}", "of a database, only the current facts are imported")
        tombstones = self._database.execute("SELECT * FROM forgotten") if "forgotten" in self._tables else ()
        forgotten = {name_key(str(row.get("key"))): row for row in tombstones}
        for number, row in enumerate(self._database.execute("SELECT * FROM facts"), 1):
            place = f"{name}, row {number}"
            key, value = one_line(_cell_text(row.get("key"))), _cell_text(row.get("value"))
            if not (key and value):
                self._skips.damaged(place, "its key or value is empty, or is not text")
            elif name_key(key) in forgotten and not _is_said_again(row, forgotten[name_key(key)]):
                self._skips.leave_out(place, "the database lists its key as forgotten")
            else:
                yield key, self._item(place, row, key, value)

    def _item(self, place: str, row: Fields, key: str, value: str) -> ImportedItem:
        said = time_of(row.get("updated_at")) or time_of(row.get("created_at"))
        return ImportedItem(place, (), bullet(f"{key}: {value}"), USER, said=said, origin=self._origin(row, key, value))

    def _origin(self, row: Fields, key: str, value: str) -> Origin:
        """Return where a fact's words came from.

        `stated` is the column's default, so it counts only where the user's words in the cited row bear it out.
        """
        if row.get("origin") == "corrected":
            return "corrected"
        if row.get("origin") != "stated" or "interactions" not in self._tables:
            return "inferred"
        cited = None
        with suppress(sqlite3.OperationalError):
            cited = self._database.execute("SELECT * FROM interactions WHERE id = ?", [row.get("source_id")]).fetchone()
        said = _cell_text(cited.get("user_input")) if cited else ""
        return "stated" if said != "[redacted]" and is_asserted(key, value, said) else "inferred"


def _is_said_again(row: Fields, tombstone: Fields) -> bool:
    """Return whether a fact was given anew after its key was forgotten."""
    source, through = row.get("source_id"), tombstone.get("through_id")
    if isinstance(source, int) and isinstance(through, int):
        return source > through
    said, forgotten = time_of(row.get("created_at")), time_of(tombstone.get("forgotten_at"))
    return row.get("origin") == "corrected" and bool(said and forgotten and said > forgotten)


def _cell_text(value: object) -> str:
    return scalar_text(value).strip()
