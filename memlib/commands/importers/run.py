"""Running an import: `recognise → read everything → file the memory → distil the conversations`.

Nothing is written until the whole input has been read, so an input that is refused leaves the library as it was.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from memlib.clock import Clock
from memlib.commands.distill.conversation import Conversation
from memlib.commands.distill.run import Distilled, distill
from memlib.commands.importers.chats import conversations_in, not_summarised
from memlib.commands.importers.files import SUPPORTED_FORMATS, FileFormat, FoundFile, SourceFile, files_at, recognise
from memlib.commands.importers.filing import MemoryImport
from memlib.commands.importers.instructions import CustomInstructions
from memlib.commands.importers.items import path_of, whole_path
from memlib.commands.importers.memories import documents_in
from memlib.commands.importers.report import Imported, Skips, Unimportable
from memlib.config import Config
from memlib.errors import BadInput, MemlibError, TryLater
from memlib.format.record import headline_words
from memlib.local import folders, platforms
from memlib.local.invocation import runnable
from memlib.models import configured_model
from memlib.progress import OnStep
from memlib.view.root import Root

_CHAT_FORMATS = (FileFormat.EXPORT, FileFormat.TRANSCRIPT)


def import_path(
    root: Root, config: Config, clock: Clock, library: str, path: Path, *, dry_run: bool, progress: OnStep
) -> Imported:
    """Add to the library what is new in the file, folder or archive at `path`.

    Raises `BadInput` where the input cannot be read, is past a limit or holds nothing, and `TryLater` where the store
    cannot be reached or another import is running. What was filed before an error stays, and a rerun goes on there.
    """
    if root.store.offline:
        raise TryLater(
            "The store cannot be reached, so what it has is not known. Nothing was imported. Try again later."
        )
    run = _Import(root, config, clock, whole_path(path), dry_run, progress)
    with ExitStack() as stack:
        if not dry_run:
            _lock_library(stack, root.store.location)
        try:
            files = stack.enter_context(files_at(path, run.skips))
            found = recognise(files, run.skips)
            run.read(found, files)
        except OSError as error:
            raise BadInput(f"{path} cannot be read: {error.strerror}. Nothing was written. Check the path.") from None
        except Unimportable as cause:
            raise BadInput(f"{cause} Nothing was written.") from None
        if not (run.memory.read or run.memory.endings or run.conversations):
            raise _nothing_in(path, run.skips)
        try:
            run.write()
        except MemlibError as error:
            error.add_note(f"Addenda of memory filed before that: {len(run.addenda)}. Import again to go on.")
            raise
    formats = list(dict.fromkeys(each.format.value for each in found))
    return run.report(library, formats)


def _lock_library(stack: ExitStack, location: str) -> None:
    """Hold this library's import lock until the stack closes. Two imports at once would find the same items new."""
    folder = folders.IMPORT_LOCKS.for_library(location)
    platforms.make_folders(folder)
    try:
        stack.enter_context(platforms.locked(folder))
    except TimeoutError:
        raise TryLater("Another import into this library is running. Nothing was written. Try again later.") from None


def _nothing_in(path: Path, skips: Skips) -> BadInput:
    causes = [f"{skipped.place}: {skipped.cause}." for skipped in skips.all()[:5]]
    opening = f"No memory and no turns were found in {path}. Nothing was written."
    formats = f"{SUPPORTED_FORMATS} For any other transcript, use {runnable('distill PATH')}."
    return BadInput("\n".join([opening, *causes, formats]))


class _Import:
    """One import, in its three steps: `read`, `write` and `report`."""

    def __init__(
        self, root: Root, config: Config, clock: Clock, top: PurePosixPath, dry_run: bool, progress: OnStep
    ) -> None:
        self._store, self._config, self._clock, self._dry_run = root.store, config, clock, dry_run
        self._top, self._progress = top, progress
        self._chats: list[FoundFile] = []
        self._distilled = Distilled()
        self._notices: Sequence[str] = ()
        self.skips = Skips()
        self.memory = MemoryImport(root, clock, top, self.skips)
        self._instructions = CustomInstructions()
        self.conversations = 0
        self.addenda: list[str] = []

    def read(self, found: Sequence[FoundFile], files: Sequence[SourceFile]) -> None:
        """Read the whole input, to find the new items and count the conversations. Writes nothing."""
        self._chats = [each for each in found if each.format in _CHAT_FORMATS]
        memories = [each for each in found if each.format not in _CHAT_FORMATS]
        on_read = self._byte_counter("Reading memory", memories)
        self.memory.add(documents_in(self._top, memories, self._clock.now(), self.skips, on_read))
        if self._chats and self._dry_run:
            self._distill(self._count_conversations())
        elif self._chats:
            for _ in self._count_conversations():
                pass
        self.memory.add(self._instructions.documents(self._top))
        if memories or self.memory.read:
            self.memory.follow([path_of(file, self._top) for file in files])
            self._notices = self.memory.notices()

    def _count_conversations(self) -> Iterator[Conversation]:
        """Yield the conversations for the first time, counting them and recording what is skipped."""
        on_read = self._byte_counter("Reading conversations", self._chats)
        for conversation in conversations_in(self._chats, self.skips, on_read, self._instructions.take_from):
            self.conversations += 1
            yield conversation

    def _byte_counter(self, step: str, files: Sequence[FoundFile]) -> Callable[[int], None]:
        """Return a callback that adds up the bytes read of these files, and reports them as a step's progress."""
        done, total = 0, sum(file.size for _, file in files)

        def on_read(size: int) -> None:
            nonlocal done
            done += size
            self._progress(step, min(done, total), total)

        return on_read

    def write(self) -> None:
        """File the new items, and then distil the conversations. Does nothing in a dry run."""
        if self._dry_run:
            return
        for name in self.memory.file():
            self.addenda.append(name)
        if self.conversations and self.memory.read and not configured_model(self._config):
            self._distilled.failed.append(
                "The conversations were left out, since they need a language model. Set `model.provider` with "
                f"{runnable('config')}, and import again."
            )
        elif self.conversations:
            self._distill(self._reread_conversations())

    def _reread_conversations(self) -> Iterator[Conversation]:
        """Yield the conversations again, since they may be too many to keep. Their skips are recorded already."""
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
        """Return what was done. The facts that distilling refused count as skipped."""
        distilled, new = self._distilled, [item for _, item in self.memory.comparison.new]
        for verdict in distilled.refused:
            self.skips.leave_out(f"{verdict.source}, turn {verdict.turn}, {verdict.key}", verdict.reason or "")
        return Imported(
            library=library,
            dry_run=self._dry_run,
            formats=formats,
            added=len(new),
            known=self.memory.comparison.known,
            subjects=dict(Counter(item.subject for item in new).most_common()),
            conversations=self.conversations,
            turns=distilled.turns,
            windows=distilled.windows,
            facts=len(distilled.kept),
            episodes=len(distilled.episodes),
            addenda=[*self.addenda, *distilled.addenda],
            skipped=self.skips.all(),
            failed=distilled.failed,
            superseded=[headline_words(line.text) for line, _ in self.memory.endings],
            withdrawn=sum(item.role == "withdrawn" for item in new),
            notices=self._notices,
        )
