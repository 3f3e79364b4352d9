"""The listing of a library's `Memory` folder, sorted into what each file is."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from memlib.backends.store import Content, Entry, Offline, Store
from memlib.errors import NoLibrary
from memlib.format.names import MEMORY, digest, folded, stamp_of
from memlib.format.patterns import pattern
from memlib.format.times import write_time
from memlib.lazy import cached_property
from memlib.local.invocation import runnable

if TYPE_CHECKING:
    from memlib.format.manifest import Manifest
    from memlib.format.tombstone import Tombstone


ALARM = 15
"""With more addenda than this in the root, a reader is told to absorb."""

_CORE = pattern(r"00\W.*index|01\Wlong\W?term|02\Wshort\W?term")


class Root:
    """One listing of the library's folder. Other writers change it, so take a new one before acting on it."""

    def __init__(self, store: Store, entries: Sequence[Entry] | None = None) -> None:
        self.store = store
        listed = store.list(store.root) if entries is None else entries
        self.entries: Sequence[Entry] = sorted(listed, key=lambda entry: (entry.name, entry.id))
        self.files = [entry for entry in self.entries if entry.kind != "folder"]

    @cached_property
    def addenda(self) -> list[Entry]:
        """The files whose names are those of addenda."""
        return [entry for entry in self.files if stamp_of(entry.name)]

    @property
    def leases(self) -> list[Entry]:
        """The files that may be a pass's lease, under whatever name a sync client gave it."""
        return [entry for entry in self.files if folded(entry.name).startswith("absorbing")]

    def open_manifests(self) -> list["Manifest"]:
        """Read the manifests of the passes that are running or were interrupted. A damaged lease is left out."""
        from memlib.format.manifest import MAX_MANIFEST_BYTES, NewerFormat, read_manifest

        manifests = []
        for content in self.store.read_many(self.leases, MAX_MANIFEST_BYTES):
            with suppress(ValueError, NewerFormat):
                manifests.append(read_manifest(content.data)[1] if isinstance(content, Content) else None)
        return [manifest for manifest in manifests if manifest]

    @cached_property
    def forgotten(self) -> list[Entry]:
        """The files that may hold tombstones."""
        return [entry for entry in self.files if entry.name.lower().removeprefix("copy of ").startswith("forgotten")]

    @property
    def forgotten_version(self) -> str:
        """A digest that changes with the tombstones, and costs no read."""
        return digest(repr([(entry.name, entry.size, entry.modified.timestamp()) for entry in self.forgotten]))

    @cached_property
    def tombstones(self) -> Sequence["Tombstone"]:
        """What has been forgotten, oldest first. A library that has none imports nothing for them."""
        if not self.forgotten:
            return ()
        from memlib.view.tombstones import tombstones_in

        return tombstones_in(self.store, self.forgotten)

    @property
    def is_library(self) -> bool:
        """Whether a core file is here. One is enough: the others may not have been synced yet."""
        return any(_CORE.match(folded(entry.name)) for entry in self.files)

    @property
    def memory_folder(self) -> Entry | None:
        """The library's folder, if this is the folder above it. A link is listed as a file of unknown size."""
        links = (entry for entry in self.files if entry.name == MEMORY and entry.kind == "file" and entry.size is None)
        return self.folder(MEMORY) or next(links, None)

    def folder(self, name: str, id: str | None = None) -> Entry | None:
        """Return the folder with this ID, else the oldest with this name."""
        folders = [entry for entry in self.entries if entry.kind == "folder"]
        found = [entry for entry in folders if entry.id == id] or [e for e in folders if folded(e.name) == folded(name)]
        return min(found, key=lambda entry: (entry.created or entry.modified, entry.id), default=None)


def find_root(store: Store) -> Root:
    """List the library at a project folder or at its `Memory` folder. Raises `NoLibrary`."""
    root = Root(store)
    if not root.is_library and (memory := root.memory_folder):
        root = Root(store.within(memory))
    if not root.is_library:
        raise NoLibrary(
            f"There is no library at {store.location}: no core file such as 00-index.md is in it or in its {MEMORY} "
            "folder. Nothing was written. Check the location, wait for it to sync, or build one with "
            f"{runnable('init')}."
        )
    return root


def memory_store(store: Store) -> Store:
    """Return the store at a location's `Memory` folder, making that unless it is there or is the location itself."""
    root = Root(store)
    path = store.stat(store.root).name if store.traits.stable_ids else store.location
    if root.is_library or re.split(r"[/\\#]", path)[-1] == MEMORY:
        return store
    return store.within(root.memory_folder or store.make_folder(store.root, MEMORY))


def local_copy(offline: Offline, undated: str = "") -> str:
    """Word what is read while the store cannot be reached: a local copy, with its time or else with `undated`."""
    age = f" from {write_time(offline.as_of, 'minutes')}" if offline.as_of else undated
    return f"a local copy{age}"
