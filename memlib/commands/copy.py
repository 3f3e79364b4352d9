"""`copy`: copying a library to another store. The source is only read, and an interrupted copy can be run again."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from memlib.backends import open_store, path_of
from memlib.backends.errors import BadName, NotFound, StoreError
from memlib.backends.store import Content, Entry, Store, or_raise
from memlib.backends.verified import Verified
from memlib.clock import Clock
from memlib.config import Config, check_location
from memlib.errors import BadInput, TryLater
from memlib.format.index import id_splices
from memlib.format.manifest import MAX_MANIFEST_BYTES, Notice
from memlib.format.names import ARCHIVE, INDEX_FILE, MEMORY, folded, is_lease_name
from memlib.local.folders import data_home
from memlib.local.invocation import runnable
from memlib.progress import OnCount
from memlib.view.core import Core, CoreFile
from memlib.view.root import Root, memory_store

MARKER = "copying.md"
BATCH = 16


@dataclass(frozen=True)
class Copied:
    """The result of a copy."""

    location: str
    files: int
    """How many files were verified in the new place."""
    written: int
    """How many of those this run had to write."""
    notices: Sequence[Notice]
    left_behind: Sequence[Notice]
    """The files that could not be read, each with its cause."""


class _SourceEntry(NamedTuple):
    """A file or folder of the source, with the names of the folders that lead to it."""

    folders: tuple[str, ...]
    entry: Entry


def open_target(root: Root, location: str) -> Store:
    """Open the store to copy to, making its folder if need be. Raises `BadInput` for a place within the library."""
    check_location(location)
    if (path := path_of(location)) is not None:
        refuse_nesting(root.store.location, os.path.abspath(os.path.expanduser(path)))
    return open_store(location, data_home(), create=True)


def switch_to(location: str, config: Config, name: str | None, new_name: str) -> list[str]:
    """Make the library's configured `name` lead to the copy, or without one register `new_name`. Returns notices."""
    if name:
        config.set(f"libraries.{name}.location", location)
    elif (registered := config.register(new_name, location)) != config.get("default"):
        return [f"The copy is named {registered}, and is not the default library: give it with --library."]
    return []


def refuse_nesting(source: str, target: str) -> None:
    """Refuse a target within the source. Both are paths, so this can be asked before anything is made there."""
    paths = (path_of(location) or location for location in (target, source))
    inner, outer = (path.replace("\\", "/").rstrip("/") + "/" for path in paths)
    if inner.startswith(outer) or f"{inner}{MEMORY}/" == outer:
        raise BadInput(f"{target} is this library's own place, so nothing was written. Choose a folder outside it.")


def copy_library(root: Root, target: Store, clock: Clock, progress: OnCount) -> Copied:
    """Copy every file of the library to the target, and read each back.

    The index goes last, with the new IDs, so the copy is no library until it is whole.
    """
    if root.store.offline:
        raise TryLater(f"{root.store.offline.cause} A local copy may be out of date, so nothing was copied.")
    core = _settled(root)
    items = list(_source_entries(core))
    if target.traits.stable_ids and target.root in {root.store.root, *(item.entry.id for item in items)}:
        refuse_nesting(target.location, target.location)
    copy = _Copy(target, clock)
    refuse_nesting(root.store.location, copy.store.location)
    marker = copy.begin(core)
    for _ in range(3):
        copy.files(core, items, progress)
        latest = _settled(Root(root.store))
        if _fingerprint(latest) == _fingerprint(core):
            break
        core, items = latest, list(_source_entries(latest))
    else:
        raise TryLater("The library keeps changing while it is copied. Run the same command again when it is quiet.")
    copy.index(core)
    copy.store.trash(marker)
    return Copied(copy.store.location, len(copy.placed), copy.written, copy.notices, list(copy.left_behind.values()))


def _settled(root: Root) -> Core:
    """Read the core files. Raises unless they are whole and no pass is under way."""
    core = Core(root)
    core.require_whole()
    if any(is_lease_name(entry.name) for entry in root.leases):
        raise TryLater(
            f"A pass is running or was interrupted, so the copy stopped. Run {runnable('absorb')}, then copy again."
        )
    return core


def _besides_index(core: Core) -> list[tuple[int, CoreFile]]:
    """Return the core files that are copied byte for byte, with their numbers."""
    return [(number, file) for number, file in core.files.items() if number != INDEX_FILE]


def _fingerprint(core: Core) -> object:
    """Return a value that changes when a core file or a waiting note does."""
    return [file.data for file in core.files.values()], [(e.id, e.size, e.modified) for e in core.root.addenda]


def _source_entries(core: Core) -> Iterator[_SourceEntry]:
    """Yield everything below the root, and any core file that was moved out of it."""
    store, outside = core.root.store, {file.entry.id: file.entry for file in core.files.values()}
    pending: list[tuple[tuple[str, ...], Sequence[Entry]]] = [((), core.root.entries)]
    seen = set()
    while pending:
        folders, entries = pending.pop(0)
        # Of two files of one name the core file, else the older, keeps it.
        for entry in sorted(
            entries, key=lambda e: (e.id not in outside, e.kind != "file", e.created or e.modified, e.id)
        ):
            outside.pop(entry.id, None)
            if entry.kind == "folder" and entry.id not in seen and entry.name != ".git" and len(folders) < 20:
                seen.add(entry.id)
                name = ARCHIVE if core.archive and entry.id == core.archive.id else entry.name
                pending.append(((*folders, name), store.list(entry.id)))
            yield _SourceEntry(folders, entry)
    yield from (_SourceEntry((), entry) for entry in outside.values())


class _Copy:
    """The library that is being made in the target store."""

    def __init__(self, target: Store, clock: Clock) -> None:
        self._clock = clock
        self.store = memory_store(target)
        self._project = None if self.store.location == target.location else target.root
        self._folders: dict[tuple[str, ...], tuple[str, dict[str, Entry]]] = {}
        self.placed: dict[str, Entry] = {}
        """Each source file's copy, by the source's ID."""
        self.written = 0
        self.notices: list[Notice] = []
        self.left_behind: dict[str, Notice] = {}

    def begin(self, core: Core) -> Entry:
        """Write the marker, or find that of an interrupted copy. Refuses a target that holds another library.

        The marker is what tells an interrupted copy, which may be updated, from somebody's library.
        """
        text = f"memlib is copying {core.root.store.location} here. If it stopped, run `memlib copy` again.\n"
        root, data = Root(self.store), text.encode("utf-8", "replace")
        marker = next((entry for entry in root.files if entry.name == MARKER), None)
        if marker and self.store.read(marker, MAX_MANIFEST_BYTES).data == data:
            return marker
        if marker or (root.is_library and not self._is_copy(Core(root), core)):
            raise BadInput(
                f"{self.store.location} holds a library already, so nothing was written. Choose another place."
            )
        return self.store.create(self.store.root, MARKER, data)

    def files(self, core: Core, items: Sequence[_SourceEntry], progress: OnCount) -> None:
        """Copy every file but the index, in batches."""
        source, numbers = core.root.store, {file.entry.id: number for number, file in core.files.items()}
        files = [item for item in items if item.entry.kind != "folder" and numbers.get(item.entry.id) != INDEX_FILE]
        self._folder((ARCHIVE,))
        self.placed, self.left_behind = {}, {}
        claimed = {("", folded(core.files[INDEX_FILE].name)), ("", MARKER)}
        for start in range(0, len(files), BATCH):
            batch = files[start : start + BATCH]
            read = [*zip(batch, source.read_many([item.entry for item in batch], MAX_MANIFEST_BYTES), strict=True)]
            self._create_new(read, claimed)
            for item, content in read:
                if isinstance(content, Content):
                    self._place(item, content.data, claimed, is_core=item.entry.id in numbers)
                elif isinstance(content, TryLater):
                    raise content
                elif not isinstance(content, NotFound):
                    self.left_behind[item.entry.id] = Notice("/".join([*item.folders, item.entry.name]), str(content))
            progress(start + len(batch), len(files))

    def index(self, core: Core) -> None:
        """Write the index, with the IDs of the copies."""
        index = core.files[INDEX_FILE]
        ids = {number: self.placed[file.entry.id].id for number, file in _besides_index(core)}
        data = self._index_bytes(core, ids)
        self._place(_SourceEntry((), index.entry), data, set(), is_core=True)
        if core.index.pointers:
            self.notices.append(Notice(index.name, "its external pointers still lead to files in the old store"))

    def _index_bytes(self, core: Core, ids: Mapping[int, str]) -> bytes:
        project = (self._project if self.store.traits.stable_ids else "..") or "(the parent of Memory)"
        splices = id_splices(
            core.index, ids, {"memory": self.store.root, ARCHIVE: self._folder((ARCHIVE,))[0], "project": project}
        )
        document = core.files[INDEX_FILE].document
        return document.encode(document.spliced(splices)[0])

    def _is_copy(self, other: Core, core: Core) -> bool:
        """Return whether the library that is there is a finished copy, which nobody has edited."""
        ours = {number: file.data for number, file in _besides_index(core)}
        theirs = {number: file.data for number, file in _besides_index(other)}
        ids = {number: file.entry.id for number, file in _besides_index(other)}
        is_whole = INDEX_FILE in other.files and other.archive is not None
        return is_whole and ours == theirs and other.files[INDEX_FILE].data == self._index_bytes(core, ids)

    def _place(self, item: _SourceEntry, data: bytes, claimed: set[tuple[str, str]], *, is_core: bool) -> None:
        """Give one file its copy, under the first name that is free or already holds its bytes.

        Names are tried in the same order on every run, so a rerun finds its own files.
        """
        folder, listed = self._folder(item.folders)
        for name in _names(item.entry):
            key, there = ("/".join(item.folders), folded(name)), listed.get(folded(name))
            if key in claimed or (there and there.kind != "file"):
                continue
            if not (there and self._holds(there, data)):
                if there and not is_core:
                    continue
                try:
                    there = listed[folded(name)] = self._write(folder, name, data, there)
                except BadName:
                    if name == _portable(name):
                        raise
                    continue
            if name != item.entry.name and (notice := Notice(item.entry.name, f"it is now {name}")) not in self.notices:
                self.notices.append(notice)
            claimed.add(key)
            self.placed[item.entry.id] = there
            return

    def _create_new(
        self, read: Sequence[tuple[_SourceEntry, Content | StoreError]], claimed: set[tuple[str, str]]
    ) -> None:
        """Send at once the files whose own name is free. `_place` then checks them, and sees to the rest."""
        for folders in dict.fromkeys(item.folders for item, _ in read):
            folder, listed = self._folder(folders)
            new: dict[str, tuple[str, bytes]] = {}
            for item, content in read:
                name = next(_names(item.entry))
                is_free = folded(name) not in listed and ("/".join(folders), folded(name)) not in claimed
                if item.folders == folders and isinstance(content, Content) and is_free:
                    new.setdefault(folded(name), (name, content.data))
            for key, made in zip(new, self.store.create_many(folder, dict(new.values())), strict=True):
                if not isinstance(made, BadName):
                    listed[key] = or_raise(made)
                    self.written += 1

    def _write(self, folder: str, name: str, data: bytes, outdated: Entry | None) -> Entry:
        if outdated:
            entry = self.store.replace(self.store.read(outdated, MAX_MANIFEST_BYTES).entry, data)
        else:
            entry = self.store.create(folder, name, data)
        self.written += 1
        if Verified(self.store, self._clock).until(lambda: self._holds(entry, data), despite=(NotFound,)):
            return entry
        raise StoreError(f"{name} does not read back as it was written, so the copy stopped. The source is unchanged.")

    def _holds(self, entry: Entry, data: bytes) -> bool:
        if entry.checksum:
            return entry.checksum == self.store.checksum(data)
        return self.store.read(entry, MAX_MANIFEST_BYTES).data == data

    def _folder(self, path: tuple[str, ...]) -> tuple[str, dict[str, Entry]]:
        """Return the ID of a folder of the copy, which is made if need be, and what it holds by folded name."""
        if path not in self._folders:
            id = self.store.root
            if path:
                parent, listed = self._folder(path[:-1])
                name = _portable(path[-1])
                if folded(name) not in listed:
                    listed[folded(name)] = self.store.make_folder(parent, name)
                id = listed[folded(name)].id
            self._folders[path] = id, {folded(entry.name): entry for entry in self.store.list(id)}
        return self._folders[path]


def _names(entry: Entry) -> Iterator[str]:
    """Yield the names to try: the file's own, then one that every store can hold, then that with a number."""
    name = f"{entry.name}.md" if entry.kind == "document" and not entry.name.endswith(".md") else entry.name
    yield from (name, _portable(name))
    stem, extension = posixpath.splitext(_portable(name))
    yield from (f"{stem} ({number}){extension}" for number in count(1))


def _portable(name: str) -> str:
    return re.sub(r'["*:<>?/\\|\x00-\x1f]', "-", name).strip(" ~").rstrip(".") or "unnamed"
