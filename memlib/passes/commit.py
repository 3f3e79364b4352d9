"""Committing a manifest: core files one at a time, then the archive, then the log. Every step can be run twice."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from memlib.backends.errors import Changed, NameTaken, NotFound, StoreError
from memlib.backends.store import Entry
from memlib.backends.verified import send
from memlib.errors import TryLater
from memlib.format.document import Document
from memlib.format.encoding import Encoding
from memlib.format.index import BY_LISTING, Index, log_row, read_index
from memlib.format.manifest import Change, Creation, FileEdit, Manifest
from memlib.format.mark import Mark, pass_number
from memlib.format.names import (
    ARCHIVE,
    INDEX_FILE,
    SHORT_TERM_FILE,
    START_UP_FILES,
    digest,
)
from memlib.format.splices import splices_for
from memlib.format.state import split_earlier
from memlib.format.times import LONG_AGO, read_time
from memlib.passes.edits import Edit, edit_file
from memlib.passes.lease import Lease
from memlib.passes.moves import Archiver, relocate
from memlib.passes.staleness import stale
from memlib.passes.versions import without_recorded
from memlib.view.archive import Archive
from memlib.view.core import MAX_CORE_BYTES, Core, CoreFile, CoreFileError, core_file, read_again
from memlib.view.root import Root

RACE_PATIENCE = 1.0
"""Seconds beyond the store's lag for which to try again, when somebody else writes a core file first."""


class Commit:
    """Carry out the manifest that the lease holds.

    `edits` spares planning again where the pass is this run's own. It is empty for an interrupted pass.
    """

    def __init__(self, lease: Lease, manifest: Manifest, core: Core, edits: Mapping[int, Edit]) -> None:
        self._lease, self._core, self._edits = lease, core, edits
        self._store = lease.store
        self.manifest = manifest
        self._sizes = {number: len(file.data) for number, file in core.files.items()}

    def run(self) -> Root:
        """Make every write, and return the last listing of the root.

        Raises `TryLater` where the store lags, leaving the pass open.
        """
        folder = self._archive_folder()
        has_ended = self._has_ended(folder)
        if not has_ended:
            # Text must be somewhere at every instant. So an undone note returns to the root before its lines leave the
            # core files, and a conflict copy is archived only after its lines have arrived.
            relocate(self._lease, self.manifest, folder, to_archive=False)
            for record in self.manifest.files:
                self._write(record)
            self._lease.begun = True
            self.manifest = Archiver(self._lease, self.manifest, folder).run()
            if not self.manifest.undoes:
                relocate(self._lease, self.manifest, folder, to_archive=True)
        root = Root(self._store)
        if not has_ended:
            self._replace(
                self._core.files[INDEX_FILE], [*self._index_changes(), log_change(self.manifest, self._sizes)], None
            )
        if self.manifest.undoes:
            # The file of a split that is undone can leave only once no row names it.
            relocate(self._lease, self.manifest, folder, to_archive=True)
        self._lease.archive(folder, self.manifest.pass_id)
        return root

    def _archive_folder(self) -> Entry:
        """Return the archive folder, which is made if it is missing."""
        if folder := self._core.archive:
            return folder
        with suppress(NameTaken):
            return self._store.make_folder(self._store.root, ARCHIVE)
        raise CoreFileError(
            f"{ARCHIVE} is a file, or a link that leads out of the library, and not the archive folder. Nothing was "
            "written. Rename or remove it."
        )

    def _has_ended(self, folder: Entry) -> bool:
        """Return whether the pass is complete already.

        A lease may outlive its pass: after a kill at the last step, or when a sync client brings it back.
        """
        index, pass_id = self._core.index, self.manifest.pass_id
        is_older_than_log = bool(index.passes) and pass_number(pass_id) < pass_number(index.passes[0].pass_id)
        return self._is_logged(index) or (is_older_than_log and bool(Archive(self._store, folder).manifests([pass_id])))

    def _is_logged(self, index: Index) -> bool:
        return any(row.pass_id == self.manifest.pass_id for row in index.passes)

    def _index_changes(self) -> list[Change]:
        """Return the pass's changes to the index, without a second row for a file that was routed meanwhile."""
        routed = [f"`{row.name}`" for row in self._core.index.rows]
        return [
            change
            for change in self.manifest.changes_to(INDEX_FILE)
            if change.kind != "route" or change.old or not any(name in change.new for name in routed)
        ]

    def _write(self, record: FileEdit) -> None:
        """Bring one core file up to the pass, starting it first if the pass creates it."""
        file = self._core.files.get(record.number)
        if creation := next((new for new in self.manifest.creations if new.number == record.number), None):
            file = self._created(creation, file)
        if not file:
            raise CoreFileError(f"The unfinished pass writes to {record.name}. Put its row back in the routing table.")
        self._replace(file, self.manifest.changes_to(record.number), record)

    def _created(self, creation: Creation, file: CoreFile | None) -> CoreFile:
        """Return the file that the pass starts, and put its ID into the manifest's routing row."""
        if file and file.name != creation.name:
            raise CoreFileError(
                f"The unfinished pass starts {creation.name}, but {file.name} has taken that number. Give it another."
            )
        file = file or _create(self._lease, self.manifest, creation, is_resumed=not self._edits)
        if not self._core.holds_foreign_ids and (manifest := _with_id(self.manifest, file.entry.id)) != self.manifest:
            self.manifest = manifest
            self._lease.write(manifest)
        return file

    def _replace(self, file: CoreFile, changes: Sequence[Change], record: FileEdit | None) -> None:
        """Write a file once, and wait until that shows. `record` is None for the index.

        Only a lost race leads to another write. A lagging read never does, since that could double the text.
        """
        sent: Edit | None = None
        for attempt in self._lease.verified.attempts(RACE_PATIENCE):
            if attempt:
                file = read_again(self._store, file)
            if sent is None and not self._shows(file, changes, record):
                if self._is_behind(file, record):
                    continue
                sent = self._send(file, changes, record)
                if sent is None:
                    continue
                file = read_again(self._store, file)
            if (sent and file.data == sent.data) or self._shows(file, changes, record):
                self._sizes[file.number] = len(file.data)
                return
        if sent is None and self._is_behind(file, record):
            what = f"{file.name} is older than the version that pass {self.manifest.pass_id} was planned on"
            raise stale(what, read_time(self.manifest.time) or LONG_AGO, self._lease.clock.now())
        raise TryLater(f"{file.name} does not show this pass's text yet: the store lags, or someone is editing it.")

    def _is_behind(self, file: CoreFile, record: FileEdit | None) -> bool:
        """Return whether the file is older than the plan's base. Writing on it would hide that it lacks a pass."""
        if record is None:
            return read_index(file.document.lines).last_number < self.manifest.follows
        return pass_number(file.mark.pass_id) < pass_number(Mark(record.previous).pass_id)

    def _shows(self, file: CoreFile, changes: Sequence[Change], record: FileEdit | None) -> bool:
        """Return whether the file has this pass, perhaps with someone's edit on top.

        The `Last absorbed` mark alone is no proof, since it could be part of a torn write.
        """
        if record is None:
            return self._is_logged(read_index(file.document.lines))
        marked, own, lines = file.mark.pass_id, self.manifest.pass_id, file.document.lines
        if undone := self.manifest.undoes:
            # Another machine's pass may share its number with the undo, or with the undone pass. It did not know of
            # the undo, so the file that it marked may still hold the undone text.
            is_overtaken = pass_number(marked) in (pass_number(undone), pass_number(own))
            return marked != undone and not (is_overtaken and splices_for(file.number, lines, changes))
        if marked != own and pass_number(marked) <= pass_number(own):
            return False
        if digest(file.document.text) == record.after:
            return True
        additions = [change._replace(old="") for change in without_recorded(lines, changes) if change.new]
        return not splices_for(file.number, lines, additions)

    def _send(self, file: CoreFile, changes: Sequence[Change], record: FileEdit | None) -> Edit | None:
        """Replace the file if it is still this version, and return the edit, or None if it has changed.

        The manifest always describes a write before it is made.
        """
        edit = self._edits.get(file.number)
        if edit is None or edit.base is not file:
            edit = edit_file(file, changes, self.manifest)
        if record and edit.record not in self.manifest.files:
            files = tuple(edit.record if old.number == file.number else old for old in self.manifest.files)
            self.manifest = self.manifest._replace(files=files)
            self._lease.write(self.manifest)
        self._lease.check()
        had_begun, self._lease.begun = self._lease.begun, True
        try:
            send(self._store.replace, file.entry, edit.data, in_place=self._core.holds_foreign_ids)
        except StoreError as error:
            self._lease.begun = had_begun
            if isinstance(error, Changed):
                return None
            raise
        return edit


def log_change(manifest: Manifest, sizes: Mapping[int, int]) -> Change:
    """Return the pass's row in the log. `sizes` has those of the core files afterwards, where they are known."""
    kinds = Counter(change.kind for change in manifest.changes if change.new)
    figures = {
        "entries": kinds["entry"],
        "items set": kinds["item"],
        "items removed": len(manifest.departures),
        "corrections": kinds["correction"],
    }
    if followed := sum(map(_follows_an_item, manifest.changes)):
        figures["items followed"] = followed
    if kinds["move"]:
        figures["entries moved"] = kinds["move"]
    if sizes:
        figures["short-term bytes"] = sizes[SHORT_TERM_FILE]
        figures["start-up bytes"] = sum(sizes[number] for number in START_UP_FILES)
    kind = f"undo of {manifest.undoes}" if manifest.undoes else manifest.kind
    wrote = [record.number for record in manifest.files]
    time = read_time(manifest.time) or LONG_AGO
    return Change("log", INDEX_FILE, log_row(manifest.pass_id, kind, time, len(manifest.addenda), wrote, figures))


def _follows_an_item(change: Change) -> bool:
    """Whether a change puts an item in the place of one that becomes its earlier value."""
    return change.kind == "item" and len(split_earlier(change.new)[1]) > len(split_earlier(change.old)[1])


def unwritten_file(creation: Creation, encoding: Encoding) -> CoreFile:
    """Return a file that a pass starts, with only its header, as the base of the pass's edit."""
    document = Document(creation.header, encoding)
    entry = Entry("", creation.name, "", "file", None, LONG_AGO)
    return CoreFile(creation.number, entry, document.encode(document.text), document)


def _create(lease: Lease, manifest: Manifest, creation: Creation, *, is_resumed: bool) -> CoreFile:
    """Create the file, and return it as it reads back.

    An earlier run may have made it, so one that lags is waited for and not made twice.
    """
    store = lease.store
    if is_resumed and (found := _awaited(lease, creation, None)):
        return found
    encoding = next(record.encoding for record in manifest.files if record.number == creation.number)
    data = edit_file(unwritten_file(creation, encoding), manifest.changes_to(creation.number), manifest).data
    lease.check()
    had_begun, lease.begun = lease.begun, True
    entry = None
    try:
        entry = send(store.create, store.root, creation.name, data)
    except NameTaken:
        pass
    except StoreError:
        lease.begun = had_begun
        raise
    if found := _awaited(lease, creation, entry):
        return found
    raise TryLater(f"{creation.name} does not show yet, so the store is lagging.")


def _awaited(lease: Lease, creation: Creation, entry: Entry | None) -> CoreFile | None:
    """Wait for a new file, by its entry or else by its name. Returns None if it does not show."""
    store = lease.store

    def read() -> CoreFile | None:
        found = [entry] if entry else store.find(store.root, creation.name)
        return core_file(creation.number, creation.name, store.read(found[0], MAX_CORE_BYTES)) if found else None

    return lease.verified.until(read, despite=(NotFound,))


def _with_id(manifest: Manifest, id: str) -> Manifest:
    """Return the manifest with the new file's ID in its row, which could not be known before the file was made."""
    changes = (
        change._replace(new=change.new.replace(BY_LISTING, f"`{id}`")) if change.kind == "route" else change
        for change in manifest.changes
    )
    return manifest._replace(changes=tuple(changes))
