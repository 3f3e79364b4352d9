"""`init --seed`: the first import of a new library.

A seed is the user's own document, so its tags count, and its sections go to the standing subjects that they name. It
goes to the record, but for what is plainly about the present.
"""

import io
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath

from memlib.clock import Clock
from memlib.commands.importers.addenda import TITLE, WRITER
from memlib.commands.importers.files import SourceFile, disk_file
from memlib.commands.importers.filing import MemoryImport
from memlib.commands.importers.items import ImportedItem, clean, subject_from, whole_path
from memlib.commands.importers.notes import NoteReader
from memlib.commands.importers.report import Skips
from memlib.commands.init import Built
from memlib.english.notes import is_passing
from memlib.errors import BadInput, MemlibError
from memlib.format.addendum import GENERAL
from memlib.format.amounts import counted
from memlib.format.compose import write_block, write_body
from memlib.format.items import join_headings, split_tag
from memlib.local.invocation import runnable
from memlib.view.root import Root

_NAME = "seed"


class Seed:
    """A seed that has been read, from a text or a file. Raises `BadInput` if it cannot be read."""

    def __init__(self, seed: str | os.PathLike[str], now: datetime) -> None:
        self._skips = Skips()
        file = _as_file(seed, now)
        self._top = whole_path(file.path) if file.path else PurePosixPath()
        document = NoteReader(self._top, [file], now, self._skips).read(file, is_a_seed=True)
        if not document:
            cause = self._skips.all()[0].cause.removeprefix("it ")
            raise BadInput(f"The seed {file.name} {cause}. Nothing was written. Save it as plain text or Markdown.")
        items = [_with_its_origin(item) for item in document.items]
        self._passing = [_as_state(item) for item in items if _is_passing(item)]
        self._document = document._replace(items=[item for item in items if not _is_passing(item)])

    def bring_into(
        self, built: Built, read_root: Callable[[], Root], clock: Clock, absorb: Callable[[], object]
    ) -> Built:
        """File and absorb the seed, and add to `init`'s result how that went. An adopted library is left as it is."""
        if not built.is_blank:
            advice = f"{runnable('import PATH')} brings it in."
            unused = f"The seed was not used, because core files were there already. {advice}"
            return replace(built, notices=[unused, *built.notices])
        sentences = self._file(read_root(), clock)
        notices = [*built.notices, *(f"{skipped.place}: {skipped.cause}." for skipped in self._skips.all())]
        try:
            absorb()
        except MemlibError as error:
            notices.append(f"The seed is filed, and waits for a pass. {error}")
        return replace(built, seeded=sentences, notices=notices)

    def _file(self, root: Root, clock: Clock) -> list[str]:
        """File the seed, and return sentences that say how it was sorted."""
        memory = MemoryImport(root, clock, self._top, self._skips)
        memory.add([self._document])
        list(memory.file())
        if passing := memory.screen(self._passing):
            memory.file_body(write_body(TITLE + _NAME, WRITER, GENERAL, _state_blocks(passing)))
        lasting = [item for _, item in memory.comparison.new]
        return [*_went("the record", lasting), *_went("state, as open or current", passing)]


def _as_file(seed: str | os.PathLike[str], now: datetime) -> SourceFile:
    if isinstance(seed, str):
        data = clean(seed).encode()
        return SourceFile(PurePosixPath(_NAME), len(data), now, lambda: io.BytesIO(data))
    path = Path(seed).expanduser()
    if not path.is_file():
        raise BadInput(f"The seed {path} is no file. Nothing was written. {runnable('import PATH')} takes a folder.")
    return disk_file(path.resolve(), path.name)


def _with_its_origin(item: ImportedItem) -> ImportedItem:
    """Take an item's tag for its origin, which screening would otherwise take away."""
    first, line_end, rest = item.text.partition("\n")
    origin, words = split_tag(first)
    return item._replace(text=f"- {words}{line_end}{rest}", origin=origin) if origin else item


def _is_passing(item: ImportedItem) -> bool:
    return item.role == "index" and is_passing(item.text, item.headings)


def _as_state(item: ImportedItem) -> ImportedItem:
    """Name an item's subject in state after its headings, without which it may mean something else."""
    return item._replace(subject=subject_from(join_headings(item.headings))) if item.headings else item


def _state_blocks(items: Iterable[ImportedItem]) -> Iterator[str]:
    texts = defaultdict[str, list[str]](list)
    for item in items:
        texts[item.subject].append(item.text)
    return (write_block("short", subject, lines) for subject, lines in texts.items())


def _went(where: str, items: Sequence[ImportedItem]) -> list[str]:
    counts = Counter(item.subject for item in items)
    under = ", ".join(f"{subject} ({count})" for subject, count in counts.most_common())
    return [f"Of the seed, {counted(len(items), 'item')} went to {where}: {under}."] if items else []
