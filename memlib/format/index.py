"""The format of `00-index.md`: the routing table, the folders' IDs, the external pointers and the log of passes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain, count
from typing import NamedTuple

from memlib.format.document import Splice
from memlib.format.items import without_bullet
from memlib.format.keys import name_key
from memlib.format.mark import MAX_LINE, PASS_ID, pass_number
from memlib.format.markdown import Piece, cells, one_line, pieces, plain, table_row, tables, unescape, with_cell
from memlib.format.patterns import pattern
from memlib.format.times import LONG_AGO, read_time
from memlib.lazy import cached_property

FORMAT = 2
"""The library's format. A library of format 1 is read in the same way, but its index does not teach the markers."""
POINTERS = "External Pointers"
LOG = "Absorption Log"
ALIASES = "Subject Aliases"
LOG_ROWS = 30
ROUTING_COLUMNS = ("#", "File", "ID", "Read")
BY_LISTING = "*(resolve by listing)*"

_FORMAT = pattern(r"<!-- memlib library format (\d+) -->")
_LINK = pattern(r"\[\[([^\[\]|#]+)[^\[\]]*\]\]|\[([^\[\]]+)\](?:\(((?:[^()]|\([^()]*\))*)\))?")
_CORE_FILE = pattern(r"(?:.*/)?(?:\d\d[-_ ][^\W\d].*\.md|0[12][-_ ](?:long|short)[-_ ]term)", re.IGNORECASE)
_FILE = pattern(r"(?:.*/)?(\d{1,9})[-_ .].*")
_LOGGED = pattern(rf"pass ({PASS_ID}) \((\w+)(?: of ({PASS_ID}))?\) wrote ([\d, ]*\d|nothing)")
_FIGURE = pattern(r"([a-z][a-z -]{0,60}[a-z]) (\d{1,9})(?=,|$)")
_MEANS = " is another name for "
_ALIAS = pattern(rf"(?:`([^`]+)`|([^`]+?)){_MEANS}(?:`([^`]+)`|([^`]+?)(?:[.:;](?: |$)|$))")
_OTHER_TITLES = {POINTERS: ("pointers", "externallinks"), LOG: ("log", "passlog", "absorblog", "absorptions")}


class RoutingRow(NamedTuple):
    """A row of the routing table: a core file, and when to read it."""

    number: int
    name: str
    id: str | None
    read: str


class Alias(NamedTuple):
    """A line of the index which says that the subject `old` is another name for `new`."""

    old: str
    new: str
    line: str


class LogRow(NamedTuple):
    """A row of the log. One that was written by hand has only its cells."""

    line: int
    date: str
    addenda: str
    notes: str
    pass_id: str | None = None
    kind: str = ""
    wrote: tuple[int, ...] = ()
    undoes: str | None = None

    @property
    def time(self) -> datetime:
        return read_time(self.date) or LONG_AGO

    @property
    def figures(self) -> dict[str, int]:
        """The counts that the row gives, by name."""
        return {name: int(value) for name, value in _FIGURE.findall(self.notes.partition(": ")[2])}


def read_index(lines: Sequence[str]) -> "Index":
    """Parse an index. One command reads the same text many times, so the result is shared, and is read-only."""
    return _shared_index(tuple(lines))


@lru_cache(maxsize=8)
def _shared_index(lines: tuple[str, ...]) -> "Index":
    return Index(lines)


class Index:
    """The parsed index."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self._headings = [part for part in pieces(lines, open_fences=False) if part.kind == "heading"]
        self.name = self._library_name()
        self.format_line = next((line for at, line in enumerate(lines) if _states_format(line, at)), None)
        stated_format = _FORMAT.search(self.format_line or "")
        self.format = int(stated_format[1]) if stated_format else 1

        self.unread_rows: list[str] = []
        """The routing rows that name no numbered file, or one that an earlier row names."""
        self.row_cells: dict[int, tuple[int, int | None]] = {}
        """Each routing row's line, and the column of its ID."""
        self.rows = list(self._read_routing())
        self.folders = {name_key(row[0]): _id(row[1]) for _, row in self._rows("Folders") if len(row) > 1}
        self.pointers = [row for _, row in self._rows(POINTERS)]

        self.log = [_log_row(line, row) for line, row in self._rows(LOG)]
        self.passes = sorted((row for row in self.log if row.pass_id), key=lambda row: pass_number(row.pass_id))
        """The rows of the log that memlib wrote, oldest first."""
        self.last_number = pass_number(self.passes[-1].pass_id) if self.passes else 0
        undone = {row.undoes for row in self.passes}
        self.standing_passes = [row for row in self.passes if row.pass_id not in undone and not row.undoes]
        """The passes whose effect the files should show: those that were not undone."""

    @cached_property
    def aliases(self) -> list[Alias]:
        """The subjects' other names.

        Bullets of this form count wherever they stand, so that a person can keep them beside the routing table.
        """
        lines = (line for line in self.lines if _MEANS in line and line.startswith(("- ", "* ", "+ ", "\\- ")))
        found = ((_ALIAS.match(unescape(without_bullet(line[:MAX_LINE]))), line) for line in lines)
        return [Alias(plain(m[1] or m[2]), plain(m[3] or m[4]), line) for m, line in found if m]

    @property
    def routing_section(self) -> str:
        """The title of the section that holds the routing table, or is to hold it."""
        return next((name for name in ("Routing", "Core Files") if self.section(name)), "Core Files and Routing")

    def route_row(self, number: int, name: str, id: str, read: str) -> str:
        """Write a row for the routing table, in the columns that it has."""
        table = self.table(self.routing_section)
        header = [name_key(cell) for cell in (cells(self.lines[table[0]]) if table else ROUTING_COLUMNS)]
        file = _file_column(header)
        if file is None and table:
            file = self._column_of_files(table, len(header))
        id_column, read_column = _id_and_read_columns(header)
        row = {0: f"{number:02d}", read_column: read, id_column: id}
        row[min(1, len(header) - 1) if file is None else file] = f"`{name}`"
        return table_row([row.get(column, "") for column in range(len(header))])

    def section(self, name: str) -> tuple[Piece, int] | None:
        """Find the first heading that holds the name, and where its section ends."""
        for place, heading in enumerate(self._headings):
            title = name_key(heading.title).lstrip("0123456789")
            if (name_key(name) in title or title in _OTHER_TITLES.get(name, ())) and (place or heading.level > 1):
                ends = (later.start for later in self._headings[place + 1 :] if later.level <= heading.level)
                return heading, next(ends, len(self.lines))
        return None

    def table(self, name: str) -> range | None:
        """Find the lines of the first table in the section of this name."""
        section = self.section(name)
        return next(tables(self.lines, section[0].end, section[1]), None) if section else None

    def _rows(self, name: str) -> list[tuple[int, list[str]]]:
        return [(at, cells(self.lines[at])) for at in (self.table(name) or range(0))[2:]]

    def _library_name(self) -> str:
        """Return the file's title without its closing `Index` or `Memory Index`."""
        if not self._headings or self._headings[0].level != 1:
            return ""
        return re.sub(r"(?i)(^|\s*[—–:|-]+\s*|\s+)(memory )?index$", "", plain(self._headings[0].title[:500]))

    def _read_routing(self) -> Iterator[RoutingRow]:
        """Yield the rows of every routing table, and fill `row_cells` and `unread_rows` on the way."""
        seen: dict[int, str] = {}
        for table, header, file in self._routing_tables():
            id, read = _id_and_read_columns(header)
            for at in table[2:]:
                row = cells(self.lines[at]) + [""] * len(header)
                name = _file_name(row[file])
                given = filter(None, (_FILE.fullmatch(name), re.fullmatch(r"(\d{1,9})", plain(row[0]))))
                numbers = [int(number[1]) for number in given]
                if not numbers or not name or "<" in name or name in seen.values():
                    self.unread_rows.append(self.lines[at])
                    continue
                # Two files may have been given one number. The second then goes by its row's, or by one of its own.
                number = next(n for n in chain(numbers, count(numbers[0] + 1000, 1000)) if n not in seen)
                seen[number] = name
                self.row_cells[number] = at, id
                yield RoutingRow(number, name, None if id is None else _id(row[id]), plain(row[read]))

    def _routing_tables(self) -> Iterator[tuple[range, list[str], int]]:
        """Yield each table that routes to files, with its header and the column that names the files.

        Beside the routing section's own, that is every table that has a File column or names numbered files, outside
        the pointers and the log.
        """
        routing, others = (self.table("Routing"), self.table("Core Files")), (self.table(POINTERS), self.table(LOG))
        for table in tables(self.lines, 0, len(self.lines)):
            header = [name_key(cell) for cell in cells(self.lines[table[0]])]
            file = _file_column(header)
            if file is None and table not in others:
                file = self._column_of_files(table, len(header))
            if table in routing:
                yield table, header, min(1, len(header) - 1) if file is None else file
            elif file is not None and table not in others:
                yield table, header, file

    def _column_of_files(self, table: range, width: int) -> int | None:
        """Find the first column in which most rows name a numbered core file."""
        rows = [cells(self.lines[at]) + [""] * width for at in table[2:]]
        named = (sum(bool(_CORE_FILE.fullmatch(_file_name(row[n]))) for row in rows) for n in range(width))
        return next((column for column, files in enumerate(named) if 2 * files > len(rows)), None)


def _states_format(line: str, at: int) -> bool:
    """Whether a line gives the library's format. Where a note's text may be, it must stand alone."""
    return bool(_FORMAT.search(line) if at < 20 and not line.startswith(("|", "- ")) else _FORMAT.fullmatch(line))


def with_format(line: str | None) -> str:
    """Return the line that gives the library's format with the newest one in it, or else a new such line."""
    comment = f"<!-- memlib library format {FORMAT} -->"
    return _FORMAT.sub(comment, line) if line else comment


def _file_column(header: Sequence[str]) -> int | None:
    return next((n for n, name in enumerate(header) if name in ("file", "filename", "corefile")), None)


def _id_and_read_columns(header: Sequence[str]) -> tuple[int | None, int]:
    id = next((n for n, name in enumerate(header) if name.endswith("id")), None)
    return id, next((n for n, name in enumerate(header) if "read" in name or "when" in name), len(header) - 1)


def _file_name(cell: str) -> str:
    return plain(_LINK.sub(_linked_file, cell))


def _linked_file(link: re.Match[str]) -> str:
    """Return a link's target, or its text where it leads to the web or to no file."""
    if link[1]:
        page = link[1].rstrip("\\ ")
        return page if page.lower().endswith((".md", ".txt", ".markdown")) else f"{page}.md"
    target = re.sub(r'#.*| ".*', "", link[3] or "").strip("<> ").removeprefix("./")
    if not target or re.match(r"[\w+]+:|//|www\.", target):
        return link[2]
    from urllib.parse import unquote

    return unquote(target)


def _id(cell: str) -> str | None:
    """Return the ID in a cell, or None if the cell holds words such as "resolve by listing"."""
    code = re.fullmatch(r"`([^`<]+)`", cell)
    text = code[1] if code else re.sub(r"\\(.)", r"\1", cell)
    return text if code or re.fullmatch(r"[\w.][\w!:./-]+", text) else None


def _log_row(line: int, row: Sequence[str]) -> LogRow:
    date, addenda, *notes = [*map(plain, row), "", ""]
    found = _LOGGED.search(" ".join([addenda, *notes]))
    by_hand = LogRow(line, date, addenda, " ".join(notes).strip())
    if not found:
        return by_hand
    wrote = tuple(int(number) for number in re.findall(r"\d+", found[4]))
    return by_hand._replace(pass_id=found[1], kind=found[2], wrote=wrote, undoes=found[3])


def log_row(
    pass_id: str, kind: str, time: datetime, addenda: int, wrote: Sequence[int], figures: dict[str, int]
) -> str:
    """Write the log's row for a pass."""
    files = ", ".join(f"{number:02d}" for number in sorted(wrote)) or "nothing"
    counts = ", ".join(f"{name} {value}" for name, value in figures.items())
    notes = f"pass {pass_id} ({kind}) wrote {files}: {counts}"
    return table_row([f"{time.astimezone(UTC):%Y-%m-%d %H:%MZ}", str(addenda), notes])


def alias_line(old: str, new: str) -> str:
    """Write the line which says that `old` is another name for `new`."""
    return f"- `{old}`{_MEANS}`{new}`. They are one subject: file it, and look for it, under the second name."


def pointer_row(item: str) -> str:
    """Write `pointer: Title · ID · note` as a row. Text of any other form keeps all its words in the first cell."""
    text = re.sub(r"(?i)^[*_]*pointer[*_]*:[*_]*\s*", "", one_line(without_bullet(item)))
    return table_row([*text.split(" · ", 2), "", ""][:3])


def id_splices(index: Index, files: Mapping[int, str], folders: Mapping[str, str]) -> Iterator[Splice]:
    """Yield splices that put new IDs in the routing table and the table of folders, and change nothing else.

    `folders` may have `memory`, `absorbed`, and `project` for the first row where that is neither.
    """
    places = {index.row_cells[number]: id for number, id in files.items() if number in index.row_cells}
    for place, line in enumerate((index.table("Folders") or range(0))[2:]):
        name = name_key(cells(index.lines[line])[0])
        if id := folders.get(name if name in ("memory", "absorbed") else "project" if place == 0 else ""):
            places[line, 1] = id
    for (line, column), id in places.items():
        if column is not None:
            yield Splice(line, line + 1, [with_cell(index.lines[line], column, f"`{id}`")])
