"""Bringing documents into a library: screening them, comparing them with what it has, and filing the difference."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath

from memlib.clock import Clock
from memlib.commands.file import file_note
from memlib.commands.importers.addenda import TITLE, WRITER, Ending, pack
from memlib.commands.importers.comparison import Comparison
from memlib.commands.importers.inventory import FileName
from memlib.commands.importers.items import ImportedDocument, ImportedItem, screen_items, whole_path
from memlib.commands.importers.report import Skips, Unimportable
from memlib.english.secrets import without_secrets
from memlib.errors import TryLater
from memlib.format.amounts import counted
from memlib.format.import_mark import written_path
from memlib.format.markdown import excerpt, one_line
from memlib.format.names import digest
from memlib.format.references import with_reference
from memlib.local.invocation import runnable
from memlib.local.platforms import host_id
from memlib.view.root import Root
from memlib.view.tombstones import without
from memlib.view.view import View

MAX_TEXT = 20 << 20
"""The most bytes of one import. It all goes into the record, whose files have a size limit."""
_MOST_STRAYS = 10


class MemoryImport:
    """The import of the existing memory at the path `top`. Only `file` writes."""

    def __init__(self, root: Root, clock: Clock, top: PurePosixPath, skips: Skips) -> None:
        self._store, self._tombstones = root.store, root.tombstones
        self._clock, self._top, self._skips = clock, top, skips
        self._machine, self._home = digest(host_id())[:6], str(whole_path(Path.home()))
        self._source = one_line(self._screened(top.name or "a text"))
        self.comparison = Comparison(View(Root(root.store), clock.now()), self._name_of, skips)
        self.endings: list[Ending] = []
        self._size = 0
        self.read = 0
        """The number of all items, including those that are left out."""

    def add(self, documents: Iterable[ImportedDocument]) -> None:
        """Find what is new in these documents. Raises `Unimportable` past `MAX_TEXT`."""
        for document in documents:
            self.read += len(document.items)
            self._size += sum(len(item.text.encode()) + 1 for item in document.items)
            if self._size > MAX_TEXT:
                raise Unimportable(
                    f"The input has over the limit of {MAX_TEXT >> 20} MB of memory. Import a part at a time."
                )
            self.comparison.add(document._replace(items=self.screen(document.items)), alone=document.path == self._top)

    def follow(self, listed: Collection[PurePosixPath]) -> None:
        """Find the lines that have left the source, once all documents are added, given the paths of all its files."""
        self.comparison.follow_deletions(self._top, listed)
        self.endings = self.comparison.endings()

    def screen(self, items: Iterable[ImportedItem]) -> list[ImportedItem]:
        """Return items as they may stand in this library."""
        return list(screen_items(items, self._is_forgotten, self._skips))

    def _is_forgotten(self, text: str, said: datetime | None) -> bool:
        return bool(self._tombstones) and without(text, [t for t in self._tombstones if t.covers(said)]) != text

    def _screened(self, name: str) -> str:
        return without(without_secrets(name), self._tombstones)

    def _name_of(self, path: PurePosixPath) -> FileName:
        """Return a file's name in the library. The home folder is `~`, as it is on the user's other machines."""
        name = f"~{str(path).removeprefix(self._home)}" if f"{path}/".startswith(f"{self._home}/") else str(path)
        return FileName(self._machine, written_path(self._screened(name)))

    def file(self) -> Iterator[str]:
        """File the difference, and yield each addendum's name once it is stored."""
        return map(self.file_body, pack(TITLE + self._source, self.comparison.new, self.endings))

    def file_body(self, body: str) -> str:
        """File one addendum, and return its name. Raises `TryLater` if it is only queued."""
        receipt = file_note(Root(self._store), self._clock, "", body, hints=False, writer=WRITER, source=self._source)
        if receipt.queued:
            raise TryLater(f"The store cannot be reached, so {receipt.file} is queued and the import has stopped.")
        return receipt.file

    def notices(self) -> Sequence[str]:
        """Name the lines that may have left the source, but cannot be superseded on that guess."""
        strays = self.comparison.strays(TITLE + self._source)
        if not strays:
            return []
        named = "".join(f"\n  {with_reference(excerpt(line.text), line.ref)}" for line in strays[:_MOST_STRAYS])
        more = f"\n  and {len(strays) - _MOST_STRAYS} more" if len(strays) > _MOST_STRAYS else ""
        return [
            f"This source lacks {counted(len(strays), 'line')} that came from one called {self._source}. That may have "
            f"been another, so nothing was superseded. {runnable('file --drop REF')} ends a line:{named}{more}"
        ]
