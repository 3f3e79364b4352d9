"""The steps of a forget, in turn: preview, queue, lease, tombstone, sweep, log, traces. Any can be run twice."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain

from memlib.backends.errors import NameTaken, NotFound, StoreError
from memlib.backends.store import Content, Entry, Remnant, UnsavedText, outcome
from memlib.backends.verified import GRACE, send
from memlib.clock import Clock
from memlib.commands.forget import report, target
from memlib.commands.forget.notices import notices_for
from memlib.commands.forget.report import Forgotten, Place
from memlib.commands.forget.spellings import with_spellings
from memlib.commands.forget.sweep import LibraryFile, LibraryFiles, Sweep, plain_rewrite, text_in
from memlib.errors import BadInput, MemlibError, TryLater
from memlib.format.addendum import TICK
from memlib.format.document import Document, Splice
from memlib.format.encoding import NotText, decode
from memlib.format.manifest import Manifest
from memlib.format.names import FORGOTTEN, folded, stamp_of
from memlib.format.times import write_time
from memlib.format.tombstone import HEADER, Tombstone, read_tombstones, write_tombstone
from memlib.passes.edits import in_writing_order
from memlib.passes.lease import Lease
from memlib.passes.redaction import rewrite
from memlib.passes.run import NOTHING_CHANGED, Pass, PassPlan, run_pass
from memlib.passes.staleness import check_fresh
from memlib.view.archive import Archive
from memlib.view.core import MAX_CORE_BYTES, Core, readable_core
from memlib.view.notes import note_in
from memlib.view.root import Root
from memlib.view.tombstones import due_for_note, stretches, without
from memlib.view.view import View

KIND = "forget"
ROUNDS = 5
"""How often the sweep starts over because a file changed under it."""
UNFINISHED = "Forgetting is not complete: run the same forget again."


class Forget(Pass):
    """The removal of a fact or a text. Creating it works out `preview`, and writes nothing.

    To carry it out, call `redact_unsaved` and `run`, clear this machine's data folders, and call `erase_traces`.
    """

    kind = KIND

    def __init__(self, root: Root, clock: Clock, key: str | None, text: str | None, subject: str | None) -> None:
        if bool(key and key.strip()) == (text is not None) or (subject and not key):
            raise BadInput("Give either a key, with a subject if need be, or a text. Nothing was forgotten.")
        if offline := root.store.offline:
            raise TryLater(f"{offline.cause} Forgetting needs the store itself. Nothing was written. Try again later.")
        super().__init__(clock)
        self._store = root.store
        view = View(root, clock.now())
        view.core.require_index()
        files = LibraryFiles(view.core, twice=text is None)
        unsaved = [_as_library_file(each, clock.now()) for each in root.store.unsaved()]
        if text is None:
            self._target = target.by_key(key or "", subject, view, chain(files, unsaved), clock.now())
        else:
            self._target = target.by_text(text, root.tombstones, clock.now())
        self._tombstone, sieve = with_spellings(self._target.tombstone, self._target.values), self._target.sieve
        # A document would keep its text, which for years of record is memory that the sweep needs.
        texts = chain((decode(file.data)[0] for file in view.core.files.values()), (note.text for note in view.notes))
        for stretch, _ in chain.from_iterable(map(stretches, texts)):
            if not sieve or sieve.passes(stretch):
                self._tombstone = with_spellings(self._tombstone, self._target.values, stretch)
        self._target = target.with_references(self._target._replace(tombstone=self._tombstone), view)
        self._tombstone = self._target.tombstone
        self._written_ids: set[str] = set()

        sweep = self._sweep(files)
        self._known_clean = sweep.settled()
        self._previewed_ids = {each.file.content.entry.id for each in sweep.rewrites}
        self._unsaved_places = [place for file in unsaved for place in self._places_in_unsaved(file)]
        self.preview = Forgotten(
            self._target.values,
            places=[*_places(sweep), *self._unsaved_places],
            unreached=sweep.unreached,
            notices=[*notices_for(self._target, view, sweep)],
        )
        self._result = self.preview

    def _places_in_unsaved(self, file: LibraryFile) -> list[Place]:
        _, edits = plain_rewrite(file.content.data, self._tombstone_for(file), is_note=file.role == "note")
        return [Place(file.path, edit.old, edit.new or "") for edit in edits]

    def _sweep(self, files: LibraryFiles) -> Sweep:
        """Plan the sweep of these files. The user has seen what goes, so when a line was said does not count."""
        root, now = files.core.root, self.clock.now()
        waiting = {entry.id for entry in root.addenda}

        def due(file: LibraryFile) -> list[tuple[Tombstone, None]]:
            tombstones, entry = [self._tombstone_for(file)], file.content.entry
            if entry.id in waiting:
                # Once it is rewritten, its file's time no longer shows that it is older than an earlier forget.
                with suppress(NotText):
                    tombstones += due_for_note(note_in(file.content, now), entry.modified, root.tombstones)
            return [(each, None) for each in tombstones]

        return Sweep(files, due, now, self._target.sieve)

    def _tombstone_for(self, file: LibraryFile) -> Tombstone:
        """Return the tombstone, once it has the spellings in this file too. It has the core files' from the start."""
        if file.role != "core" and (decoded := text_in(file.content.data)):
            self._tombstone = with_spellings(self._tombstone, self._target.values, decoded[0])
        return self._tombstone

    def redact_unsaved(self) -> None:
        """Remove the text from what this machine has not delivered.

        Do this before the queue is delivered, so that the store's history never gets the text.
        """
        self._store.revise_unsaved(
            lambda name, data: plain_rewrite(data, self._tombstone, is_note=bool(stamp_of(name)))[0]
        )

    def run(self, root: Root) -> None:
        """Write the tombstone, redact every file and log the pass, all under the lease."""
        self._store = root.store
        try:
            run_pass(self, root)
        except MemlibError as error:
            if self._tombstone.pass_id:
                if error.written == NOTHING_CHANGED:
                    # The sweep edits core files before the pass itself begins.
                    error.written = ""
                error.add(advice=UNFINISHED)
            raise

    def resume(self, core: Core, manifest: Manifest) -> Manifest:
        return manifest if manifest.kind == KIND else super().resume(core, manifest)

    def read(self, root: Root) -> View:
        """Read the core files, of which only the index has to be there. Raises unless they are up to date."""
        core = readable_core(root)
        check_fresh(core, Archive(root.store, core.archive), self.clock.now())
        return View(root, self.clock.now(), core)

    def prepare(self, lease: Lease, root: Root) -> Root:
        """Write the tombstone, and then remove the text from every file."""
        pass_id = self.new_id(self.read(root).core)
        self._tombstone = self._tombstone._replace(time=self.clock.now(), pass_id=pass_id)
        self._write_tombstone(lease, root)
        places: list[Place] = []
        for _ in range(ROUNDS):
            sweep = self._sweep(LibraryFiles(Core(Root(self._store)), left_out=self._known_clean))
            written, is_complete = sweep.write(lease)
            self._written_ids |= {entry.id for entry in written}
            places += _places(sweep)
            if is_complete and not self._was_listed_too_early(sweep.files):
                missing = (Remnant(text, "Then forget again.") for text in sweep.files.core.problems)
                places = [*dict.fromkeys([*places, *self._unsaved_places])]
                self._result = replace(self.preview, places=places, unreached=[*sweep.unreached, *missing])
                return Root(self._store)
        raise TryLater("Files keep changing while they are redacted.")

    def _was_listed_too_early(self, files: LibraryFiles) -> bool:
        """Whether a lagging listing lacks a file that had the text in the preview, and that is still there."""
        unlisted = self._previewed_ids - self._written_ids - {entry.id for _, entry in files.entries}
        return any(not isinstance(outcome(self._store.stat, id), NotFound) for id in sorted(unlisted))

    def _write_tombstone(self, lease: Lease, root: Root) -> None:
        """Add the tombstone to the library's file of them, or else start such a file, and wait until it shows."""
        line = write_tombstone(self._tombstone, without(self._target.name, [self._tombstone]))
        shared = [each for each in root.forgotten if folded(each.name) == FORGOTTEN and each.kind == "file"]
        # A sync client may lose one of several edits to a file.
        for entry in () if self._store.synced else shared:
            with suppress(NotText):
                entry, data = self._store.read(entry, MAX_CORE_BYTES)
                old = Document.of(data)
                if any(each.time > entry.modified + TICK for each in read_tombstones(old.text)):
                    continue  # Only the file's time tells when that one was really made.
                text = old.spliced([Splice(len(old.lines), len(old.lines), [line.rstrip()])])[0]
                rewrite(lease, entry, old.encode(text))
                return
        is_taken = self._store.synced or self._store.find(self._store.root, FORGOTTEN)
        name = f"forgotten-{self._tombstone.pass_id}.md" if is_taken else FORGOTTEN
        lease.check()
        with suppress(NameTaken):
            send(self._store.create, self._store.root, name, (HEADER + line).encode())

        def is_shown() -> bool:
            return any(each.pass_id == self._tombstone.pass_id for each in Root(self._store).tombstones)

        if not lease.verified.until(is_shown, grace=GRACE):
            raise TryLater(f"{name} does not show yet, so the store is lagging.")

    def plan(self, view: View) -> PassPlan:
        """Plan a pass that only marks the core files, so that an older copy is known for stale when it comes back."""
        core = view.core
        manifest = Manifest(self._tombstone.pass_id, KIND, write_time(self._tombstone.time))
        changed = (
            number
            for number, file in core.files.items()
            if file.entry.writable and (self._target.is_repeat or file.entry.id in self._written_ids)
        )
        return PassPlan.of(core, manifest, [core.files[number] for number in in_writing_order(changed)])

    def erase_traces(self, root: Root) -> Forgotten:
        """Have the store erase old versions and its own copies, and return the result of the whole forget."""
        try:
            files = LibraryFiles(Core(root))
            remnants = self._store.erase_traces(self._with_old_versions(files))
        except (StoreError, TryLater) as error:
            error.add(written="The library's files are clean, but old versions may remain.", advice=UNFINISHED)
            raise
        folders = (
            Remnant(f"The name of the folder {path} holds the text.", "Rename it.")
            for path in files.folders
            if path.rpartition("/")[2] not in report.OWN_FOLDERS and without(path, [self._tombstone]) != path
        )
        return replace(
            self._result,
            done=True,
            unreached=[*self._result.unreached, *folders, *remnants],
            notices=[*self._result.notices, *report.ELSEWHERE],
            pass_id=self._tombstone.pass_id,
        )

    def _with_old_versions(self, files: LibraryFiles) -> list[Entry]:
        """Return the files whose old versions may hold the text: those redacted, the root's, and the core files.

        A killed run has not said which files it wrote, so after one they all count.
        """
        ids = self._written_ids | {entry.id for entry in files.core.root.files}
        ids |= {file.entry.id for file in files.core.files.values()}
        return [entry for _, entry in files.entries if self._target.is_repeat or entry.id in ids]


def _as_library_file(unsaved: UnsavedText, now: datetime) -> LibraryFile:
    """Describe a text that only this machine holds as a file, so that it is searched like the others."""
    name, data = unsaved
    entry = Entry("", name, "", "file", len(data), now)
    return LibraryFile(f"{name} (on this machine)", "note" if stamp_of(name) else "other", Content(entry, data))


def _places(sweep: Sweep) -> Iterator[Place]:
    """Yield the lines that a sweep changes. What a person knows comes first: the core files and the notes."""
    for change in sorted(sweep.rewrites, key=lambda each: (each.file.role != "core", "/" in each.file.path)):
        yield from dict.fromkeys(Place(change.file.path, edit.old, edit.new or "") for edit in change.edits)
