"""An import: `recognise → read everything → file the memory → distil the conversations`.

Nothing is written until the whole input has been read, so an input that is refused leaves the library as it was.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from memlib.clock import Clock
from memlib.commands.distill.conversation import Conversation
from memlib.commands.distill.run import Distilled, distill
from memlib.commands.importers.chats import conversations_in, not_summarised
from memlib.commands.importers.files import SourceFile, files_at
from memlib.commands.importers.known import Known
from memlib.commands.importers.memories import Sorted, documents_in, file_items, sort_out
from memlib.commands.importers.recognising import FORMATS, Kind, recognise
from memlib.commands.importers.report import Imported, Skips, Unimportable
from memlib.config import Config
from memlib.errors import BadInput, MemlibError, TryLater
from memlib.format.encoding import readable
from memlib.local import folders, platforms
from memlib.models import configured_model
from memlib.view.redaction import without
from memlib.view.root import Root

Progress = Callable[[str, int, int], object]
_CHATS = (Kind.EXPORT, Kind.TRANSCRIPT)


def import_path(
    root: Root, config: Config, clock: Clock, library: str, path: Path, *, dry_run: bool, progress: Progress
) -> Imported:
    if root.store.offline:
        raise TryLater(
            "The store cannot be reached, so what it has is not known. Nothing was imported. Try again later."
        )
    run = _Import(root, config, clock, dry_run, progress)
    with ExitStack() as stack:
        if not dry_run:
            _take_turn(stack, root.store.location)
        try:
            files = stack.enter_context(files_at(path, run.skips))
            found = recognise(files, run.skips)
            run.read(found, alone=len(files) == 1 and not path.is_dir())
        except OSError as error:
            raise BadInput(f"{path} cannot be read: {error.strerror}. Nothing was written. Check the path.") from None
        except Unimportable as cause:
            raise BadInput(f"{cause} Nothing was written.") from None
        if not (run.memory.read or run.conversations):
            raise _nothing_in(path, run.skips)
        try:
            run.write(readable(path.resolve().name))
        except MemlibError as error:
            error.add_note(f"Addenda of memory filed before that: {len(run.addenda)}. Import again to go on.")
            raise
    return run.report(library, [*dict.fromkeys(kind.value for kind, _ in found)])


def _take_turn(stack: ExitStack, location: str) -> None:
    """Two imports at once would both find the same items new."""
    folder = folders.IMPORT_LOCKS.for_library(location)
    platforms.make_folders(folder)
    try:
        stack.enter_context(platforms.locked(folder))
    except TimeoutError:
        raise TryLater("Another import into this library is running. Nothing was written. Try again later.") from None


def _nothing_in(path: Path, skips: Skips) -> BadInput:
    causes = [f"{skipped.place}: {skipped.cause}." for skipped in skips.all()[:5]]
    return BadInput("\n".join([f"No memory and no turns were found in {path}. Nothing was written.", *causes, FORMATS]))


class _Import:
    def __init__(self, root: Root, config: Config, clock: Clock, dry_run: bool, progress: Progress) -> None:
        self._store, self._config, self._clock, self._dry_run = root.store, config, clock, dry_run
        self._progress, self._tombstones = progress, root.tombstones
        self._chats: list[tuple[Kind, SourceFile]] = []
        self._distilled = Distilled()
        self.skips, self.memory, self.conversations = Skips(), Sorted(), 0
        self.addenda: list[str] = []

    def read(self, found: Sequence[tuple[Kind, SourceFile]], *, alone: bool) -> None:
        self._chats = [(kind, file) for kind, file in found if kind in _CHATS]
        if memories := [(kind, file) for kind, file in found if kind not in _CHATS]:
            now = self._clock.now()
            documents = documents_in(memories, self.skips, self._meter("Reading memory", memories))
            known = Known(Root(self._store), now)
            self.memory = sort_out(documents, known, self._is_forgotten, now, self.skips, alone=alone)
        if self._chats and self._dry_run:
            self._distill(self._counted())
        elif self._chats:
            for _ in self._counted():
                pass

    def _is_forgotten(self, text: str, said: datetime | None) -> bool:
        return without(text, [each for each in self._tombstones if each.covers(said)]) != text

    def _counted(self) -> Iterator[Conversation]:
        on_read = self._meter("Reading conversations", self._chats)
        for conversation in conversations_in(self._chats, self.skips, on_read):
            self.conversations += 1
            yield conversation

    def _meter(self, step: str, files: Sequence[tuple[Kind, SourceFile]]) -> Callable[[int], None]:
        done, total = 0, sum(file.size for _, file in files)

        def on_read(size: int) -> None:
            nonlocal done
            done += size
            self._progress(step, min(done, total), total)

        return on_read

    def write(self, source: str) -> None:
        if self._dry_run:
            return
        # An addendum has the earliest of its items' times, so none may have items from both sides of a tombstone.
        eras = defaultdict(list)
        for item in self.memory.new:
            eras[sum(not each.covers(item.time) for each in self._tombstones)].append(item)
        for era in sorted(eras):
            for name in file_items(self._store, self._clock, eras[era], without(source, self._tombstones)):
                self.addenda.append(name)
        if self.conversations and self.memory.read and not configured_model(self._config):
            self._distilled.failed.append(
                "The conversations were left out, since they need a language model. Set `model.provider` with "
                "`memlib config`, and import again."
            )
        elif self.conversations:
            self._distill(self._in_turn())

    def _in_turn(self) -> Iterator[Conversation]:
        for done, conversation in enumerate(conversations_in(self._chats, Skips(), lambda _: None)):
            self._progress("Distilling", done, self.conversations)
            yield conversation
        self._progress("Distilling", self.conversations, self.conversations)

    def _distill(self, conversations: Iterator[Conversation]) -> None:
        root = Root(self._store)
        unread = not_summarised(conversations, root)
        self._distilled = distill(root, self._config, self._clock, unread, dry_run=self._dry_run)
        if self._distilled.queued:
            raise TryLater("The store cannot be reached. What was kept is queued, and goes there at its next use.")

    def report(self, library: str, formats: Sequence[str]) -> Imported:
        distilled = self._distilled
        for verdict in distilled.refused:
            self.skips.leave_out(f"{verdict.source}, turn {verdict.turn}, {verdict.key}", verdict.reason or "")
        return Imported(
            library=library,
            dry_run=self._dry_run,
            formats=formats,
            added=len(self.memory.new),
            known=self.memory.known,
            subjects=dict(Counter(item.subject for item in self.memory.new).most_common()),
            conversations=self.conversations,
            turns=distilled.turns,
            windows=distilled.windows,
            facts=len(distilled.kept),
            episodes=len(distilled.episodes),
            addenda=[*self.addenda, *distilled.addenda],
            skipped=self.skips.all(),
            failed=distilled.failed,
        )
