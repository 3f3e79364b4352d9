"""The index's SQLite file. It is derived from the library, so any fault in it is cured by building it anew."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import date, datetime, time, tzinfo
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar
from zlib import crc32

from memlib.commands.search.passages import Kind, Passage, PassageItem
from memlib.english.forms import has_forms, identifiers
from memlib.english.terms import indexed
from memlib.english.wishes import is_wish
from memlib.errors import MemlibError
from memlib.format.answers import answer_in
from memlib.format.items import is_stated, split_tag, written_label
from memlib.format.names import digest
from memlib.format.projects import short_subject
from memlib.lazy import cached_property
from memlib.local import platforms
from memlib.view.facts import fact_in, key_of
from memlib.view.lines import Line
from memlib.view.slots import label_of

T = TypeVar("T")

VERSION = 6
"""The index's format. Raise it whenever the same files would be indexed differently."""
GAP = 3
"""The unused IDs between passages, so that an item's neighbours are simply those with the nearest IDs."""
HISTORY = 2**40
"""The first ID of the archive's items, so that an ordinary search never touches them."""
END = 2**62
"""An ID above every item's."""
DAMAGE = (sqlite3.DatabaseError, UnicodeDecodeError)
"""What a damaged file raises. The second comes where SQLite's message quotes bytes of the file that are not UTF-8."""

LONGEST_GIST = 2000
FEW_COPIES = 8
"""How many copies of a line are ranked. It takes more than one, since one may have ended while another holds."""

ItemRole = Literal["own", "markup"]
"""What sets an item apart: that it is the user's own word, rule or preference, or only the markup of an import."""

_SCHEMA = f"""
CREATE TABLE files (key TEXT PRIMARY KEY, name TEXT, place TEXT, version TEXT, start INTEGER) WITHOUT ROWID;
CREATE TABLE passages (
    id INTEGER PRIMARY KEY, file TEXT, hash TEXT, line INTEGER, size INTEGER,
    kind TEXT, time TEXT, subject TEXT, title TEXT, note TEXT, digest TEXT, standing TEXT, number INTEGER, ref TEXT,
    instant REAL, characters INTEGER);
CREATE INDEX passages_by_instant ON passages (instant, size, characters);
CREATE INDEX passages_by_file ON passages (file);
CREATE INDEX passages_by_digest ON passages (digest);
CREATE TABLE items (
    id INTEGER PRIMARY KEY, passage INTEGER, offset INTEGER, text TEXT, heading TEXT, noted TEXT, key TEXT,
    gist TEXT, role TEXT);
CREATE INDEX items_by_gist ON items (gist);
CREATE INDEX items_by_role ON items (role, gist) WHERE role IS NOT NULL;
CREATE INDEX items_by_key ON items (key) WHERE key IS NOT NULL;
CREATE TABLE words (word TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE verdicts (name TEXT PRIMARY KEY, version TEXT, json BLOB, checksum INTEGER);
CREATE VIRTUAL TABLE terms USING fts5 (
    text, about, content='', columnsize=0, tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'");
PRAGMA user_version = {VERSION};
"""
_ITEMS = """
SELECT items.id, passage, text, items.key, name, place, start + line + offset, kind, time, subject, note, digest,
    standing, number, noted, heading, ref, gist, role
FROM items JOIN passages ON passages.id = passage JOIN files ON files.key = file
"""


class IndexedItem(NamedTuple):
    """One item as the index has it, with its file and what its passage says of it."""

    id: int
    passage: int
    text: str
    key: str | None
    """What it has in common with the items that bear on it: see `_key`."""
    file: str
    place: str
    """Where its file is: `core`, `waiting`, `episode` or `archive`."""
    line: int
    kind: Kind
    time: datetime
    subject: str | None
    note: str
    digest: str
    standing: str | None
    number: int
    """For a line of the record, the number of its core file."""
    superseding_note: str | None
    heading: str
    ref: str | None
    """For a state item, its reference, as far as its own file tells."""
    gist: str
    """The digest of its `gist`, which its copies share and under which its vector is kept."""
    role: ItemRole | None

    @property
    def is_line(self) -> bool:
        """Whether it is a line of the record or of a long block."""
        return self.kind in ("record", "probe")

    def as_line(self) -> Line:
        """Return the item as the view has it, if it is a line."""
        source = self.note, self.digest, self.place == "waiting", bool(self.superseding_note)
        place = self.number, self.time, self.subject, self.standing
        return Line(self.text, *place, *source, number=self.line, heading=self.heading)

    @property
    def label(self) -> str | None:
        """The words before the colon in its first line, if it has a label."""
        return written_label(self.text)


class IndexedFile(NamedTuple):
    """A file, or a part of a record, to be indexed."""

    key: str
    name: str
    place: str
    version: str
    passages: Iterable[Passage]


class Database:
    """An open index. A new file gets the tables, and one of another version raises `sqlite3.DatabaseError`.

    It keeps times and no days, so that it holds in any time zone.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.sql = connection
        self._added_words: set[str] = set()
        connection.execute("PRAGMA secure_delete = ON")
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version != VERSION:
            if version or connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                raise sqlite3.DatabaseError("the index is of another version")
            connection.executescript(f"BEGIN; {_SCHEMA} COMMIT;")

    def versions(self, kind: str) -> dict[str, str]:
        """Return the version at which each file was indexed whose key opens with this word, by that key."""
        return dict(self.sql.execute("SELECT key, version FROM files WHERE key GLOB ?", (f"{kind} *",)))

    def move(self, starts: Mapping[str, int]) -> None:
        """Note the line at which each of these parts of a file starts now."""
        self.sql.executemany("UPDATE files SET start = ?2 WHERE key = ?1 AND start != ?2", starts.items())

    def update(self, key: str, name: str, place: str, version: str, passages: Iterable[Passage]) -> None:
        """Bring one file up to date."""
        self.replace([key], [IndexedFile(key, name, place, version, passages)])

    def forget(self, key: str) -> None:
        """Take a file and its items out of the index."""
        self.replace([key], [])

    def replace(self, keys: Iterable[str], files: Iterable[IndexedFile]) -> None:
        """Put these files in place of those with the keys. A passage that has only moved keeps its rows."""
        old: dict[str, list[int]] = defaultdict(list)
        for key in keys:
            for id, hash in self.sql.execute("SELECT id, hash FROM passages WHERE file = ?", (key,)):
                old[hash].append(id)
            self.sql.execute("DELETE FROM files WHERE key = ?", (key,))
        is_archive = False
        for file in files:
            self._add_file(file, old)
            is_archive = file.place == "archive"
        for id in (id for left in old.values() for id in left):
            self._remove(id)
        if not is_archive:
            self.sql.execute("DELETE FROM verdicts")  # They may quote a line that has just gone.

    def _add_file(self, file: IndexedFile, old: dict[str, list[int]]) -> None:
        """Add a file, and take out of `old` the passages that it has too. Those are given by their hashes."""
        low, high = (HISTORY, END) if file.place == "archive" else (0, HISTORY)
        last = self.sql.execute("SELECT max(id) FROM items WHERE id >= ? AND id < ?", (low, high)).fetchone()[0] or low
        moved = []
        for passage in (passage for passage in file.passages if passage.items):
            line = passage.items[0][0]
            hash = digest(repr([[(at - line, *rest) for at, *rest in passage.items], passage.kind, *passage[2:]]))
            if old.get(hash):
                moved.append((file.key, line, old[hash].pop(0)))
            else:
                self._add(last + GAP, file.key, hash, passage)
                last += GAP + len(passage.items) - 1
        self.sql.executemany("UPDATE passages SET file = ?, line = ? WHERE id = ?", moved)
        self.sql.execute("REPLACE INTO files VALUES (?, ?, ?, ?, 0)", file[:4])

    def _add(self, id: int, file: str, hash: str, passage: Passage) -> None:
        line, characters = passage.items[0].line, sum(len(item.text) for item in passage.items)
        place = id, file, hash, line, len(passage.items)
        fields = (*place, passage.kind, passage.time.isoformat(), *passage[3:], passage.time.timestamp(), characters)
        self.sql.execute(f"INSERT INTO passages VALUES ({', '.join('?' * len(fields))})", fields)
        rows = [
            (own, id, item.line - line, item.text, item.heading, item.superseding_note, *_marks(item, passage))
            for own, item in enumerate(passage.items, id)
        ]
        self.sql.executemany("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        terms = _terms(id, passage.items, passage.kind, passage.subject, passage.title)
        self.sql.executemany("INSERT INTO terms (rowid, text, about) VALUES (?, ?, ?)", terms)
        words = set(" ".join(f"{text} {about}" for _, text, about in terms).split()) - self._added_words
        self.sql.executemany("INSERT OR IGNORE INTO words VALUES (?)", zip(filter(has_forms, words)))
        self._added_words |= words

    def _remove(self, id: int) -> None:
        """Take a passage out. The full-text table keeps no text of its own, so it is told what it was given."""
        size, *about = self.sql.execute(
            "SELECT size, kind, subject, title FROM passages WHERE id = ?", (id,)
        ).fetchone()
        span = id, id + size - 1
        rows = self.sql.execute("SELECT offset, text, heading FROM items WHERE id BETWEEN ? AND ? ORDER BY id", span)
        terms = _terms(id, [PassageItem(*row) for row in rows], *about)
        self.sql.executemany("INSERT INTO terms (terms, rowid, text, about) VALUES ('delete', ?, ?, ?)", terms)
        self.sql.execute("DELETE FROM items WHERE id BETWEEN ? AND ?", span)
        self.sql.execute("DELETE FROM passages WHERE id = ?", (id,))

    def holders(self, phrases: Sequence[str], columns: str, *, history: bool) -> set[int]:
        """Return the items that have one of these phrases, in any English inflection.

        A phrase is made of terms, and so has no quotation mark and stays text.
        """
        if not phrases:
            return set()
        wanted = " OR ".join(f'"{phrase}"' for phrase in phrases)
        query = "SELECT rowid AS id FROM terms WHERE terms MATCH ? AND rowid < ?"
        return set(self._numbers(query, f"{{{columns}}}:({wanted})", id_limit(history)))

    @cached_property
    def words(self) -> str:
        """The words of all that was ever indexed, each between spaces."""
        return f" {self.sql.execute('SELECT group_concat(word, char(32)) FROM words').fetchone()[0] or ''} "

    def with_beginning(self, beginning: str, since: datetime) -> list[IndexedItem]:
        """Return the items outside the archive that have this number or a word that begins so, and a few others.

        Lines of the record from before `since` are left out. The index has only a word's stem, which may be shorter
        than the beginning: `run` for `running`.
        """
        terms = [f'"{beginning}"']
        if not beginning[:1].isdigit():
            stems = (beginning[:end] for end in range(2, len(beginning)))
            terms = [f'"{beginning}"*', *(f'"{stem}{ending}"' for stem in stems for ending in ("", "e", "i"))]
        holders = f"SELECT rowid FROM terms WHERE terms MATCH ? AND rowid < {HISTORY}"
        wanted = f"items.id IN ({holders}) AND (+instant >= ? OR kind NOT IN ('record', 'probe'))"
        return list(self._items(wanted, f"text:({' OR '.join(terms)})", since.timestamp()))

    def count(self, *, history: bool) -> int:
        """Count the items, with `history` those of the archive too."""
        query = "SELECT total(size) FROM passages WHERE +id < ?"
        return int(self.sql.execute(query, (id_limit(history),)).fetchone()[0])

    def usual_length(self) -> float:
        """Return the mean number of characters in an item outside the archive."""
        query = f"SELECT total(characters) / total(size) FROM passages WHERE +id < {HISTORY}"
        return float(self.sql.execute(query).fetchone()[0] or 1)

    def said_in(self, first: date, last: date, zone: tzinfo | None, *, history: bool) -> set[int]:
        """Return the items of these days, and of those between, in a time zone. An undated item is of no day."""
        # Windows cannot tell the local time of days before 1970 or after 3000.
        first, last = (min(max(day, date(1970, 1, 3)), date(2999, 1, 1)) for day in (first, last))
        bounds = datetime.combine(first, time.min, zone).timestamp(), datetime.combine(last, time.max, zone).timestamp()
        query = "SELECT id, size FROM passages WHERE instant BETWEEN ? AND ? AND +id < ?"
        return {id + step for id, size in self.sql.execute(query, (*bounds, id_limit(history))) for step in range(size)}

    @cached_property
    def own(self) -> set[int]:
        """The items outside the archive that are the user's own words, rules or preferences."""
        query = f"SELECT id FROM items WHERE role = 'own' AND +id < {HISTORY}"
        return set(self.kept("own", "", lambda: {"ids": self._numbers(query)})["ids"])

    def passage_bounds(self) -> tuple[list[int], list[int]]:
        """Return the ID of each passage, which is that of its first item, in rising order, and its number of items."""
        query = "SELECT json_group_array(id), json_group_array(size) FROM (SELECT id, size FROM passages ORDER BY id)"
        starts, sizes = map(json.loads, self.sql.execute(query).fetchone())
        return starts, sizes

    def _numbers(self, query: str, *values: object) -> list[int]:
        """Return the column `id` of a query. Fetching it as one text takes a third of the time that rows do."""
        return list(json.loads(self.sql.execute(f"SELECT json_group_array(id) FROM ({query})", values).fetchone()[0]))

    def different(self, ids: Sequence[int], most: int) -> list[int]:
        """Return as many of the first IDs as it takes to have `most` different lines, and a few copies of each."""
        found: list[int] = []
        copies: Counter[tuple[object, ...]] = Counter()
        for start in range(0, len(ids), most):
            batch = ids[start : start + most]
            query = "SELECT items.id, gist, subject, heading FROM items JOIN passages ON passages.id = passage"
            lines = {row[0]: row[1:] for row in self.sql.execute(f"{query} WHERE items.id IN ({_listed(batch)})")}
            for id in batch:
                copies[lines[id]] += 1
                if copies[lines[id]] <= FEW_COPIES:
                    found.append(id)
                if len(copies) == most:
                    return found
        return found

    def items(self, ids: Collection[int]) -> list[IndexedItem]:
        """Return the items with these IDs."""
        return list(self._items(f"items.id IN ({_listed(ids)})"))

    def with_gists(self, gists: Iterable[str]) -> list[IndexedItem]:
        """Return the items whose gists have these digests."""
        return list(self._items("gist IN (SELECT value FROM json_each(?))", json.dumps(list(gists))))

    def from_note(self, column: Literal["note", "digest"], value: str) -> list[IndexedItem]:
        """Return the items that came from the addendum of this name or digest, wherever they stand."""
        passages = self.sql.execute(f"SELECT id, size FROM passages WHERE {column} = ?", (value,))
        return self.items([id + step for id, size in passages for step in range(size)])

    def copies(self, item: IndexedItem) -> list[IndexedItem]:
        """Return the items outside the archive that have this one's addendum and words."""
        of_note = "passages.digest = ? AND items.id BETWEEN passages.id AND passages.id + size - 1"
        return list(self._items(f"{of_note} AND text = ? AND place != 'archive'", item.digest, item.text))

    def with_key(self, key: str) -> list[IndexedItem]:
        """Return the items outside the archive that have this key."""
        return list(self._items(f"items.key = ? AND items.id < {HISTORY}", key))

    def answers(self) -> list[IndexedItem]:
        """Return the answers about lines, in the record and in the waiting addenda."""
        return list(self._items(f"items.key GLOB 'answer *' AND +items.id < {HISTORY}"))

    def kept(self, name: str, version: str, judge: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Return the verdicts that are kept under a name and version, or else call `judge` and keep its result.

        Raises `sqlite3.DatabaseError` if they are damaged.
        """
        query = "SELECT CAST(json AS BLOB), checksum FROM verdicts WHERE name = ? AND version = ?"
        if row := self.sql.execute(query, (name, version)).fetchone():
            if crc32(row[0] or b"") != row[1]:
                raise sqlite3.DatabaseError("the verdicts are damaged")
            return dict(json.loads(row[0]))
        verdicts = judge()
        data = json.dumps(verdicts).encode()
        self.sql.execute("REPLACE INTO verdicts VALUES (?, ?, ?, ?)", (name, version, data, crc32(data)))
        return verdicts

    def _items(self, condition: str, *values: object) -> Iterator[IndexedItem]:
        for row in self.sql.execute(f"{_ITEMS} WHERE {condition}", values):
            yield IndexedItem._make((*row[:8], datetime.fromisoformat(row[8]), *row[9:]))


def id_limit(history: bool) -> int:
    """Return the ID below which a search stays."""
    return END if history else HISTORY


def _listed(ids: Iterable[int]) -> str:
    return ", ".join(map(str, ids))


def _terms(
    id: int, items: Sequence[PassageItem], kind: Kind, subject: str | None, title: str
) -> list[tuple[int, str, str]]:
    """Return each item's ID, the terms of its text, and those of its subject, title and heading. An answer has none."""
    if kind == "answer":
        return []
    headings = {item.heading for item in items}
    name = short_subject(subject)
    about = {heading: _searchable(f"{name} {title} {heading}") for heading in headings}
    return [(own, _searchable(item.text), about[item.heading]) for own, item in enumerate(items, id)]


def _searchable(text: str) -> str:
    """Return a text's terms, and after them the parts of its identifiers."""
    return " ".join([*indexed(text), *(part for _, parts in identifiers(text) for part in parts)])


def gist(item: str) -> str:
    """Return an item's words on one line, without bullet and tag. A very long item is cut short."""
    first, _, rest = item.partition("\n")
    return " ".join(f"{split_tag(first)[1]} {rest}"[:LONGEST_GIST].encode(errors="replace").decode().split())


def _marks(item: PassageItem, passage: Passage) -> tuple[str | None, str, ItemRole | None]:
    """Return an item's key, the digest of its gist, and its role."""
    words = gist(item.text)
    is_own = passage.kind in ("record", "state", "carried") and (is_stated(item.text) or is_wish(words))
    return _key(item, passage), digest(words), "markup" if item.is_markup else "own" if is_own else None


def _key(item: PassageItem, passage: Passage) -> str | None:
    """Return an item's key, if it has one.

    That is `fact` or, for another line of the record, `label`, with the name before its colon; `state` with an item's
    label; or `answer` with the reference that it is about.
    """
    if ":" not in item.text and "：" not in item.text:
        return None
    if passage.kind in ("state", "retired", "carried"):
        return (label := label_of(item.text)) and f"state {label}"
    if passage.kind == "answer":
        answer = answer_in(item.text)
        return f"answer {answer.ref}" if answer and answer.ref else None
    if passage.kind != "record" or not (key := key_of(item.text)):
        return None
    is_fact = fact_in(Line(item.text, 0, passage.time, passage.subject, passage.standing))
    return f"fact {key}" if is_fact else f"label {key}"


def with_database(folder: Path, use: Callable[[Database], T], *, anew: bool = False) -> T:
    """Run `use` in one transaction, alone: other processes wait their turn, however long a first index takes.

    A damaged or outdated file is deleted and `use` run again. Where no file can be kept, it runs in memory.
    """
    path = folder / "index.sqlite"
    with suppress(OSError, sqlite3.Error), ExitStack() as stack:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        while True:
            with suppress(TimeoutError):
                stack.enter_context(platforms.locked(folder))
                break
        if not anew:
            with suppress(*DAMAGE):
                return _run(path, use)
        for stale in folder.glob("index.sqlite*"):
            stale.unlink()
        return _run(path, use)
    try:
        return _run(":memory:", use)
    except sqlite3.OperationalError as error:
        raise MemlibError(f"This Python's SQLite cannot search ({error}). Use one that has FTS5.") from None


def empty_database(folder: Path) -> None:
    """Replace the index by a new, empty file, so that no free page or journal keeps a line."""
    with_database(folder, lambda _: None, anew=True)


def _run(path: Path | str, use: Callable[[Database], T]) -> T:
    with closing(sqlite3.connect(path)) as connection, connection:
        return use(Database(connection))
