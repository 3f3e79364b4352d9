"""Reading the memory that other tools keep: Markdown, a knowledge graph, claude.ai's memories and a SQLite table.

No model is needed, and the words are kept.
"""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path, PurePosixPath

from memlib.commands.distill.conversation import Fields, as_object, scalar_text, time_of
from memlib.commands.distill.gate import USER, is_asserted
from memlib.commands.importers.files import READ_ERRORS, FileFormat, FoundFile, SourceFile, cause_of
from memlib.commands.importers.items import MAX_HEADING, ImportedDocument, ImportedItem, clean, items_in, subject_from
from memlib.commands.importers.records import JsonRecord, read_records
from memlib.commands.importers.report import Skips
from memlib.english.names import GENERIC_FILE_NAMES, SUBJECT_BY_FILE_NAME
from memlib.format.addendum import GENERAL
from memlib.format.encoding import NotText, read_text
from memlib.format.front_matter import read_front_matter
from memlib.format.items import Origin
from memlib.format.keys import name_key
from memlib.format.markdown import bullet, one_line
from memlib.format.times import day_in, read_time, write_day

MAX_MARKDOWN_BYTES = 10 << 20
JOURNAL = "journal"

_SUBJECT_BY_TYPE = {"user": "Identity", "feedback": "Operating Doctrine"}
_TIME_FIELDS = ("modified", "updated", "date", "created")
_BOOKKEEPING = re.compile(
    rf"(?i)(?:title|name|permalink|{'|'.join(_TIME_FIELDS)}):"
    r"|\s*(?:metadata:\s*$|(?:node_)?type: \S+\s*$|originSessionId:)"
)
_TYPE = re.compile(r"(?m)^\s*type: [\"']?(\w+)")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_GRAPH_KEYS = ("type", "entityType", "observations", "relationType")
_CLAUDE_KEYS = ("conversations_memory", "project_memories")
_TABLE_NAMES = "SELECT name FROM sqlite_master WHERE type = 'table'"


def documents_in(
    files: Sequence[FoundFile], skips: Skips, on_read: Callable[[int], None]
) -> Iterator[ImportedDocument]:
    """Read each file in its format. `on_read` is told the size of each piece that has been read."""
    for format, file in files:
        if format is FileFormat.GRAPH:
            yield from _read_graph(read_records(file, _GRAPH_KEYS, skips, on_read), file.modified, skips)
        elif format is FileFormat.MEMORIES:
            yield from _read_claude_memories(read_records(file, _CLAUDE_KEYS, skips, on_read), file.modified, skips)
        else:
            read = _read_markdown if format is FileFormat.MARKDOWN else _read_facts_table
            yield from read(file, skips)
            on_read(file.size)


def _read_markdown(file: SourceFile, skips: Skips) -> Iterator[ImportedDocument]:
    """Read Markdown by the conventions of Claude Code, OpenClaw, basic-memory and the structured folder.

    A file is read the same alone as in its folder, so that importing both adds it once.
    """
    name, stem = str(file.name), file.name.stem
    if (text := _file_text(file, skips)) is None:
        return
    lines = text.split("\n")
    end, understood = read_front_matter(lines, 0) or (0, None)
    header, fields = lines[:end], understood or {}

    title = one_line(clean(fields.get("title") or fields.get("name") or ""))[:MAX_HEADING]
    day = day_in(stem[:10]) if _DAY.match(stem) else None
    shared_subject = _subject_by_type(header) or (JOURNAL if day and not title else None)
    # Under a subject that many files share, a heading says which file an item came from.
    headings = (title or stem,) if title or shared_subject else ()

    items = list(items_in("\n".join(lines[end:]), name, headings, end + 1))
    if properties := _properties(header, is_understood=understood is not None):
        items.insert(0, ImportedItem(f"{name}, front matter", headings, bullet(properties)))
    if not items:
        skips.leave_out(name, "it is empty")
        return

    times = (read_time(fields.get(key, "")) for key in _TIME_FIELDS)
    said = next(filter(None, times), day)
    subject = shared_subject or subject_from(title or _subject_by_name(file.name))
    yield ImportedDocument(subject, items, said or file.modified, is_dated=bool(said), is_named_by_file=not headings)


def _file_text(file: SourceFile, skips: Skips) -> str | None:
    """Return a file's text, or record why it cannot be read and return None."""
    try:
        with file.open() as stream:
            data = stream.read(MAX_MARKDOWN_BYTES + 1)
        if len(data) > MAX_MARKDOWN_BYTES:
            raise NotText(f"is over the limit of {MAX_MARKDOWN_BYTES >> 20} MB: split it")
        return clean(read_text(data))
    except NotText as cause:
        skips.damaged(str(file.name), f"it {cause}")
    except READ_ERRORS as error:
        skips.damaged(str(file.name), cause_of(error))
    return None


def _properties(header: Sequence[str], *, is_understood: bool) -> str:
    """Return what front matter says beyond naming and dating its file, such as a description or tags."""
    lines = (line for line in header if line.strip() not in ("---", "...", ""))
    return "\n".join(line for line in lines if not (is_understood and _BOOKKEEPING.match(line))).strip()


def _subject_by_type(header: Sequence[str]) -> str | None:
    """Return the standing subject that a `type` in the front matter means, if it means one."""
    declared = _TYPE.search("\n".join(header))
    return _SUBJECT_BY_TYPE.get(declared[1]) if declared else None


def _subject_by_name(path: PurePosixPath) -> str:
    """Return the subject that a file's name gives, or its folder's where the file's says nothing."""
    names = (name for name in (path.stem, path.parent.name) if name_key(name) not in GENERIC_FILE_NAMES)
    name = next(names, GENERAL)
    return SUBJECT_BY_FILE_NAME.get(name.casefold()) or re.sub(r"[_-]+", " ", name)


def _read_graph(records: Iterable[JsonRecord], time: datetime, skips: Skips) -> Iterator[ImportedDocument]:
    """Read the reference MCP memory server's graph, which has a line of JSON for each entity or relation.

    An entity is a subject, and a relation belongs to the entity that it starts from.
    """
    for place, fields in records:
        if fields.get("type") == "relation" or "relationType" in fields:
            words = [one_line(_json_text(fields.get(key))) for key in ("from", "relationType", "to")]
            if all(words):
                relation = ImportedItem(place, (), bullet(" ".join(words)))
                yield ImportedDocument(subject_from(words[0]), [relation], time)
            else:
                skips.damaged(place, "the relation lacks its from, to or relationType")
        elif (name := one_line(_json_text(fields.get("name")))) and fields.get("type", "entity") == "entity":
            yield ImportedDocument(subject_from(name), list(_entity_items(place, name, fields, skips)), time)
        else:
            skips.damaged(place, "it is neither a relation nor an entity with a name")


def _entity_items(place: str, name: str, fields: Fields, skips: Skips) -> Iterator[ImportedItem]:
    """Yield an item that names the entity and its type, and one for each of its observations."""
    kind = one_line(_json_text(fields.get("entityType")))
    yield ImportedItem(place, (), bullet(f"{name} ({kind})" if kind else name))
    observations = fields.get("observations")
    if observations is None:
        skips.damaged(place, "the entity has no list of observations")
    if not isinstance(observations, list):
        observations = [observations] if observations else []
    for observation in observations:
        if text := _json_text(observation):
            yield ImportedItem(place, (), bullet(text))
        elif not isinstance(observation, str):
            skips.damaged(place, "an observation is not text")


def _json_text(value: object) -> str:
    return clean(value).strip() if isinstance(value, str) else ""


def _read_claude_memories(records: Iterable[JsonRecord], time: datetime, skips: Skips) -> Iterator[ImportedDocument]:
    """Read what claude.ai's model wrote about the user and each project. The export names a project by its ID alone."""
    for place, fields in records:
        texts = [(GENERAL, "conversations_memory", fields.get("conversations_memory"))]
        projects = fields.get("project_memories") or {}
        if not isinstance(projects, dict):
            skips.damaged(place, "its project_memories is not an object")
        texts += [(subject_from(f"project {id[:8]}"), clean(id), text) for id, text in as_object(projects).items()]
        for subject, key, text in texts:
            if isinstance(text, str):
                yield ImportedDocument(subject, list(items_in(clean(text), f"{place}, {key}")), time)
            elif text is not None:
                skips.damaged(f"{place}, {key}", "it is not text")


def _read_facts_table(file: SourceFile, skips: Skips) -> Iterator[ImportedDocument]:
    """Read the latest value of each key in a SQLite database's `facts` table."""
    name = str(file.name)
    if not file.path:
        skips.damaged(name, "a database cannot be read inside an archive: unpack it and import the file")
        return
    latest: dict[str, ImportedDocument] = {}
    try:
        with closing(_connect(file.path)) as database:
            for key, document in _FactsDatabase(database, file, skips).facts():
                if key in latest:
                    skips.leave_out(name, "an earlier value of a key that has a later one")
                if key not in latest or document.time >= latest[key].time:
                    latest[key] = document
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

    def facts(self) -> Iterator[tuple[str, ImportedDocument]]:
        """Yield each usable row's key and document. Older tables lack columns, so every row is read whole."""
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
                yield key, self._document(place, row, key, value)

    def _document(self, place: str, row: Fields, key: str, value: str) -> ImportedDocument:
        said = time_of(row.get("updated_at")) or time_of(row.get("created_at"))
        # With its day, a value that returns after another is a new item.
        headings = (f"Stored on {write_day(said)}",) if said else ()
        item = ImportedItem(place, headings, bullet(f"{key}: {value}"), self._origin(row, key, value))
        return ImportedDocument(USER, [item], said or self._file.modified, is_dated=bool(said))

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
