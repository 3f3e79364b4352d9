"""Finding and reading the core files: by the index's IDs, and by name where an ID does not resolve."""

import re
import zlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from memlib.backends.errors import NotFound, StoreError, Unreachable
from memlib.backends.store import Content, Entry, Store, outcome, read_all
from memlib.errors import MemlibError
from memlib.format.document import Document
from memlib.format.encoding import NotText
from memlib.format.index import FORMAT, RoutingRow, read_index
from memlib.format.manifest import NewerFormat
from memlib.format.mark import Mark, read_mark
from memlib.format.names import (
    ARCHIVE,
    INDEX,
    INDEX_FILE,
    LONG_TERM,
    LONG_TERM_FILE,
    SHORT_TERM,
    SHORT_TERM_FILE,
    START_UP_FILES,
    folded,
)
from memlib.format.patterns import pattern
from memlib.format.record import Record
from memlib.format.state import State, read_state
from memlib.lazy import cached_property
from memlib.local.invocation import runnable
from memlib.view.lines import Line
from memlib.view.root import Root
from memlib.view.routing import Routing

if TYPE_CHECKING:
    from memlib.view.catalogue import Catalogue

MAX_CORE_BYTES = 50 * 1024 * 1024
_STARTING_ROWS = (
    RoutingRow(INDEX_FILE, INDEX, None, ""),
    RoutingRow(LONG_TERM_FILE, LONG_TERM, None, ""),
    RoutingRow(SHORT_TERM_FILE, SHORT_TERM, None, ""),
)
_SPARE_NUMBERS = 1000
"""Added to the number of a split's new file, where somebody has given that number to another meanwhile."""
_EXTENSIONS = pattern(r"(\.md|\.txt|\.markdown|\.gdoc)*$")


class CoreFileError(MemlibError):
    """A core file is missing, unreadable or doubled."""


class CoreFile(NamedTuple):
    """The index, the long-term file, the short-term file or a subject file, as it was read."""

    number: int
    entry: Entry
    data: bytes
    document: Document

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def fingerprint(self) -> tuple[object, ...]:
        """A value that changes with its bytes."""
        return self.entry.version, len(self.data), zlib.crc32(self.data)

    @property
    def mark(self) -> Mark:
        """Its `Last absorbed` line. No pass marks the index, so there those words are somebody's text."""
        return Mark("") if self.number == INDEX_FILE else read_mark(self.document.lines)


class Core:
    """The core files as they are stored, and in `problems` what is wrong with any that could not be read."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self.files: dict[int, CoreFile] = {}
        self.problems: list[str] = []
        self._read(_STARTING_ROWS[:1])
        self.index = read_index(self.lines(INDEX_FILE))
        if self.index.format > FORMAT:
            raise NewerFormat("This library is in a newer format. Nothing was written. Upgrade memlib.")
        self.rows = sorted(({row.number: row for row in (*_STARTING_ROWS, *self.index.rows)}).values())
        self.coming_rows = list(self._coming_rows())
        """The rows that an open split has yet to write. Until then, some text may be in their files alone."""
        self.rows = sorted([*self.rows, *self.coming_rows])
        self._read(self.rows[1:])
        self.routing = Routing(self.rows, self.index.aliases)

    def _coming_rows(self) -> Iterator[RoutingRow]:
        routed, numbers = {folded(row.name) for row in self.rows}, {row.number for row in self.rows}
        files = self.root.files if self.root.leases else []
        unrouted = {
            entry.name: entry for entry in files if entry.name[0].isdigit() and folded(entry.name) not in routed
        }
        for manifest in self.root.open_manifests() if unrouted else ():
            for new in manifest.creations:
                if entry := unrouted.pop(new.name, None):
                    number = new.number + _SPARE_NUMBERS if new.number in numbers else new.number
                    yield RoutingRow(number, new.name, entry.id, new.read)

    def lines(self, number: int) -> Sequence[str]:
        """Return a file's lines, or none if it could not be read."""
        return self.files[number].document.lines if number in self.files else []

    @cached_property
    def state(self) -> State:
        return read_state(self.lines(SHORT_TERM_FILE))

    @cached_property
    def records(self) -> dict[int, Record]:
        """The long-term file and the subject files, by number."""
        return {
            number: Record(self.lines(number)) for number in self.files if number not in (INDEX_FILE, SHORT_TERM_FILE)
        }

    @cached_property
    def catalogue(self) -> "Catalogue":
        """The lines of those files."""
        from memlib.view.cache import Cache
        from memlib.view.catalogue import Catalogue

        files = {number: file for number, file in self.files.items() if number not in (INDEX_FILE, SHORT_TERM_FILE)}
        return Catalogue(files, Cache.of(self.root))

    def record_lines(self) -> list[Line]:
        return self.catalogue.lines()

    @property
    def archive(self) -> Entry | None:
        return self.root.folder(ARCHIVE, self.index.folders.get(ARCHIVE))

    @property
    def holds_foreign_ids(self) -> bool:
        """Whether this is a cloud library seen through a synced folder, so that its files' identity must be kept."""
        ids = (row.id for row in self.rows if row.id)
        return not self.root.store.traits.stable_ids and any(not _is_path(id) for id in ids)

    @property
    def start_up_bytes(self) -> int:
        """The size of the core files that are read at every start."""
        return sum(len(file.data) for number, file in self.files.items() if number in START_UP_FILES)

    def conflict_copies(self) -> Iterator[tuple[Entry, CoreFile]]:
        """Yield each file named like a core file plus a suffix, which is how sync clients keep the losing side."""
        known = {file.entry.id for file in self.files.values()}
        routed = {folded(row.name) for row in self.rows}
        for entry in self.root.files:
            name = folded(entry.name)
            if entry.id in known or not name[:1].isdigit() or not name.endswith(".md"):
                continue
            for file in self.files.values():
                suffix = name.removeprefix(_stem(file.name))
                if suffix != name and not suffix[0].isalnum() and name not in routed:
                    yield entry, file
                    break

    def require_index(self) -> None:
        """Raise unless the index could be read."""
        if INDEX_FILE not in self.files:
            raise MemlibError(self.problems[0])

    def require_whole(self) -> None:
        """Raise `CoreFileError` unless a pass can rely on these files."""
        copies = [
            f"{copy.name} looks like a sync client's conflict copy of {file.name}. {runnable('doctor --fix')} folds "
            "it in. If it is a file of its own, add it to the routing table instead."
            for copy, file in self.conflict_copies()
        ]
        if self.problems or copies:
            raise CoreFileError("\n".join([*self.problems, *copies, "Nothing was written."]))

    def _read(self, rows: Sequence[RoutingRow]) -> None:
        found = {}
        for row in rows:
            try:
                found[row.number] = _resolve(self.root, row)
            except CoreFileError as error:
                self.problems.append(str(error))
        contents = read_all(self.root.store, list(found.values()), MAX_CORE_BYTES)
        for number, (entry, content) in zip(found, contents, strict=True):
            try:
                self.files[number] = core_file(number, entry.name, content)
            except CoreFileError as error:
                self.problems.append(str(error))


def core_file(number: int, name: str, content: Content | StoreError) -> CoreFile:
    """Decode what was read of a core file. Raises `CoreFileError` where it cannot be used."""
    if isinstance(content, StoreError):
        raise CoreFileError(f"{name} is unreadable: {content}")
    try:
        document = Document.of(content.data)
    except NotText as error:
        raise CoreFileError(f"{name} is unreadable: it {error}. Restore it, or wait for it to sync.") from None
    if number in START_UP_FILES and document.is_blank:
        raise CoreFileError(f"{name} is unreadable: it is empty. Restore it, or wait for it to sync.")
    return CoreFile(number, content.entry, content.data, document)


def read_again(store: Store, file: CoreFile) -> CoreFile:
    """Read a core file as the store has it now."""
    return core_file(file.number, file.name, store.read(store.stat(file.entry.id), MAX_CORE_BYTES))


def _resolve(root: Root, row: RoutingRow) -> Entry:
    """Find the one file that a routing row means. Raises `CoreFileError`."""
    found = _by_id(root, row) or _by_name(root, row)
    if not found:
        raise CoreFileError(
            f"{row.name} is missing from {root.store.location}. Wait for it to sync, or restore it. "
            + (
                f"{runnable('init --complete', root.store.location)} starts an empty one."
                if row.number in START_UP_FILES
                else "Or take its row out of the index."
            )
        )
    if len(found) > 1:
        raise CoreFileError(
            f"There are {len(found)} files named {row.name} and no ID to tell which is meant. Keep one."
        )
    if found[0].kind == "document" or folded(found[0].name).endswith(".gdoc"):
        raise CoreFileError(
            f"{row.name} has been converted to a native document, which cannot be edited safely. Download it as "
            f"Markdown, upload that as {row.name} with conversion off, and remove the document."
        )
    return found[0]


def _by_id(root: Root, row: RoutingRow) -> list[Entry]:
    stable_ids = root.store.traits.stable_ids
    # Where IDs are paths, a row's name is one too, and it is the only way to a file in a subfolder.
    id = row.name if not stable_ids and "/" in row.name else row.id
    if not id or row.number == INDEX_FILE:
        return []
    if listed := [entry for entry in root.files if entry.id == id]:
        return listed
    if _is_path(id) == stable_ids:
        return []
    found = outcome(root.store.stat, id)
    if isinstance(found, Unreachable):
        raise found
    if isinstance(found, StoreError) and not isinstance(found, NotFound) and id == row.name:
        raise CoreFileError(f"The routing table names {row.name}, which cannot be used: {found}")
    return [found] if isinstance(found, Entry) and found.kind != "folder" else []


def _by_name(root: Root, row: RoutingRow) -> list[Entry]:
    name = folded(row.name)
    exact = [entry for entry in root.files if folded(entry.name) == name]
    near = exact or [entry for entry in root.files if entry.name[:1] == name[:1] and _stem(entry.name) == _stem(name)]
    if not near and row.number == INDEX_FILE:
        near = [entry for entry in root.files if re.match(r"00\W.*index\.md$", folded(entry.name))]
    return [entry for entry in near if entry.kind == "file"] or near


def _stem(name: str) -> str:
    return _EXTENSIONS.sub("", folded(name), count=1)


def _is_path(id: str) -> bool:
    return bool(re.search(r"(?i)\.(md|txt|markdown)$", id))


def readable_core(root: Root) -> Core:
    """Read the core files, and raise unless the index is among them."""
    core = Core(root)
    core.require_index()
    return core
