"""Importing memory that exists already. It needs no model and keeps its words."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from memlib.backends.store import Store
from memlib.clock import Clock
from memlib.commands.file import file_note
from memlib.commands.importers import graph
from memlib.commands.importers.addenda import NewItem, pack
from memlib.commands.importers.documents import ImportedDocument
from memlib.commands.importers.exports import MEMORY_KEYS, read_memories
from memlib.commands.importers.facts_table import read_facts_table
from memlib.commands.importers.files import SourceFile
from memlib.commands.importers.known import WRITER, Known
from memlib.commands.importers.notes import read_markdown
from memlib.commands.importers.recognising import Kind
from memlib.commands.importers.records import records
from memlib.commands.importers.report import Skips, Unimportable
from memlib.commands.importers.screening import IsForgotten, screened
from memlib.english.secrets import without_secrets
from memlib.errors import TryLater
from memlib.format.markdown import one_line
from memlib.format.times import LONG_AGO, write_time
from memlib.view.root import Root

MAX_TEXT = 20 << 20
"""The most bytes of one import. It all goes into the record, whose files have a size limit."""


@dataclass
class Sorted:
    new: list[NewItem] = field(default_factory=list)
    known: int = 0
    read: int = 0
    """All items, those that are left out too."""


def documents_in(
    files: Sequence[tuple[Kind, SourceFile]], skips: Skips, on_read: Callable[[int], None]
) -> Iterator[ImportedDocument]:
    for kind, file in files:
        if kind is Kind.GRAPH:
            yield from graph.read_graph(records(file, graph.KEYS, skips, on_read), file.modified, skips)
        elif kind is Kind.MEMORIES:
            yield from read_memories(records(file, MEMORY_KEYS, skips, on_read), file.modified, skips)
        else:
            read = read_markdown if kind is Kind.MARKDOWN else read_facts_table
            yield from read(file, skips)
            on_read(file.size)


def sort_out(
    documents: Iterable[ImportedDocument],
    known: Known,
    is_forgotten: IsForgotten,
    now: datetime,
    skips: Skips,
    *,
    alone: bool,
) -> Sorted:
    """Which items are new. A file that is imported `alone` may be a copy under another name."""
    result, size = Sorted(), 0
    for document in documents:
        result.read += len(document.items)
        size += sum(len(item.text.encode()) + 1 for item in document.items)
        if size > MAX_TEXT:
            raise Unimportable(
                f"The input has over the limit of {MAX_TEXT >> 20} MB of memory. Import a part at a time."
            )
        items = [*screened(document, is_forgotten, skips)]
        if alone and document.is_named_by_file and known.has_under_another_name(document.subject, items):
            result.known += len(items)
            continue
        # A time in the future would outrank all that is said until then.
        time = min(document.time, now) if document.time > LONG_AGO else now
        for item in known.take_new(document.subject, items):
            if item:
                result.new.append(NewItem(document.subject, time, item))
            else:
                result.known += 1
    return result


def file_items(store: Store, clock: Clock, items: Sequence[NewItem], source: str) -> Iterator[str]:
    """File the items, and give each addendum's name once it is stored."""
    source = one_line(without_secrets(source))
    for body, said in pack(items, f"Imported from {source}"):
        receipt = file_note(
            Root(store), clock, "", body, hints=False, writer=WRITER, source=source, said=write_time(said)
        )
        if receipt.queued:
            raise TryLater(f"The store cannot be reached, so {receipt.file} is queued and the import has stopped.")
        yield receipt.file
