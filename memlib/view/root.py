"""The listing of a library's `Memory` folder, sorted into what each file is."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from memlib.backends.store import Entry, Store
from memlib.errors import NoLibrary
from memlib.format.names import MEMORY, digest, folded, stamp_of
from memlib.format.patterns import pattern

if TYPE_CHECKING:
    from memlib.format.tombstone import Tombstone


ALARM = 15
"""With more addenda than this in the root, a reader is told to absorb."""

_CORE = pattern(r"00\W.*index|01\Wlong\W?term|02\Wshort\W?term")


class Root:
    """One listing. Take a new one before acting on it (§8.2)."""

    def __init__(self, store: Store, entries: Sequence[Entry] | None = None) -> None:
        self.store = store
        listed = store.list(store.root) if entries is None else entries
        self.entries: Sequence[Entry] = sorted(listed, key=lambda entry: (entry.name, entry.id))
        self.files = [entry for entry in self.entries if entry.kind != "folder"]

    @cached_property
    def addenda(self) -> list[Entry]:
        return [entry for entry in self.files if stamp_of(entry.name)]

    @property
    def leases(self) -> list[Entry]:
        return [entry for entry in self.files if folded(entry.name).startswith("absorbing")]

    @cached_property
    def forgotten(self) -> list[Entry]:
        """The files that may hold tombstones."""
        return [entry for entry in self.files if entry.name.lower().removeprefix("copy of ").startswith("forgotten")]

    @property
    def forgotten_version(self) -> str:
        """Changes with the tombstones, and costs no read."""
        return digest(repr([(entry.name, entry.size, entry.modified.timestamp()) for entry in self.forgotten]))

    @cached_property
    def tombstones(self) -> Sequence["Tombstone"]:
        """Oldest first. A library that has none loads nothing for them."""
        if not self.forgotten:
            return ()
        from memlib.view.tombstones import tombstones_in

        return tombstones_in(self.store, self.forgotten)

    @property
    def is_library(self) -> bool:
        """One core file is enough: the others may not have been synced yet."""
        return any(_CORE.match(folded(entry.name)) for entry in self.files)

    @property
    def memory_folder(self) -> Entry | None:
        """In a project folder, the library's own. It may be a link, which is listed as a file of unknown size."""
        links = (entry for entry in self.files if entry.name == MEMORY and entry.kind == "file" and entry.size is None)
        return self.folder(MEMORY) or next(links, None)

    def folder(self, name: str, id: str | None = None) -> Entry | None:
        """The folder with this ID, else the oldest with this name."""
        folders = [entry for entry in self.entries if entry.kind == "folder"]
        found = [entry for entry in folders if entry.id == id] or [e for e in folders if folded(e.name) == folded(name)]
        return min(found, key=lambda entry: (entry.created or entry.modified, entry.id), default=None)


def find_root(store: Store) -> Root:
    """The library at a project folder or at its `Memory` folder. Raises `NoLibrary`."""
    root = Root(store)
    if not root.is_library and (memory := root.memory_folder):
        root = Root(store.within(memory))
    if not root.is_library:
        raise NoLibrary(
            f"There is no library at {store.location}: no core file such as 00-index.md is in it or in its {MEMORY} "
            "folder. Nothing was written. Check the location, wait for it to sync, or build one with `memlib init`."
        )
    return root


def memory_store(store: Store) -> Store:
    """The store at the location's `Memory` folder, which is made if it is neither there nor the location itself."""
    root = Root(store)
    path = store.stat(store.root).name if store.traits.stable_ids else store.location
    if root.is_library or re.split(r"[/\\#]", path)[-1] == MEMORY:
        return store
    return store.within(root.memory_folder or store.make_folder(store.root, MEMORY))
