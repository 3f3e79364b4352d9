"""Finding the text file that a pointer names: on this machine, or in the library's own store."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memlib.backends import open_store, path_of
from memlib.backends.errors import StoreError, Unreachable
from memlib.backends.store import Entry, Store, outcome
from memlib.commands.carry.notes import CannotCarry
from memlib.format.document import Document
from memlib.format.encoding import NotText
from memlib.format.names import INDEX, SHORT_TERM
from memlib.view.core import MAX_CORE_BYTES, Core

_BY_HAND = "Add the text by hand, then file a drop for it."
_OWN = "is a file of a memory library, which only a pass may change. File the text as an ordinary note."
_SIGNS_OF_A_LIBRARY = (INDEX, SHORT_TERM)
"""The files by which a folder is known as a library's.

Only a pass may write there, so text is kept out of a sibling library too, and out of this one's synced copy.
"""
_NATIVE = (".gdoc", ".gsheet", ".gslides", ".gform", ".gdraw", ".paper", ".papert", ".url", ".webloc")
"""The endings of what a sync client leaves in the place of a native document: text, but not the document's."""


class Target(NamedTuple):
    """A file that text is to be carried to, with the store that holds it."""

    store: Store
    entry: Entry
    shown: str
    """Where the file really is, after any links."""

    @property
    def is_markdown(self) -> bool:
        return self.entry.name.lower().endswith((".md", ".markdown"))

    def read(self) -> tuple[Entry, Document]:
        """Read the file as it is now. Raises `CannotCarry` unless text can be added to it."""
        entry = self.store.stat(self.entry.id)
        if entry.kind == "folder":
            raise CannotCarry(f"{self.shown} is a folder. Point to a file in it.")
        if entry.kind == "document" or entry.name.lower().endswith(_NATIVE):
            raise CannotCarry(f"{self.shown} is a native document, not a text file. {_BY_HAND}")
        entry, data = self.store.read(entry, MAX_CORE_BYTES)
        if not entry.writable:
            raise CannotCarry(f"{self.shown} cannot be written. Make it writable.")
        try:
            return entry, Document.of(data)
        except NotText as cause:
            raise CannotCarry(f"{self.shown} {cause}. {_BY_HAND}") from None


def resolve(core: Core, address: str, home: Path) -> Target:
    """Find the file that a pointer's address names. Raises `CannotCarry` if it is missing, or is a library's.

    A relative path starts at the `Memory` folder or at the project folder.
    """
    store = core.root.store
    path = os.path.expanduser(_without_file_scheme(address))
    if os.path.isabs(path) and os.path.lexists(path):
        candidates = _on_this_machine(core, path, home)
    elif store.traits.stable_ids:
        candidates = _in_the_cloud(core, address, home)
    elif store.cloned_from:
        candidates = _in_the_repository(*store.cloned_from, address, home)
    else:
        candidates = _on_this_machine(core, path, home)
    own = None
    for target, is_own in candidates:
        if not is_own:
            return target
        own = own or target
    if own:
        raise CannotCarry(f"{own.shown} {_OWN}")
    if not store.traits.stable_ids and re.fullmatch(r"https://.*|[\w!:/-]{20,}", address) and path[0] != "/":
        raise CannotCarry(
            f"{address} is no file on this machine. If it is a cloud ID, run this on the library's cloud location "
            "with -L, or put the file's path in the pointer."
        )
    raise CannotCarry(f"{address} does not exist, and carry starts no file. Create it, or correct its pointer.")


def _without_file_scheme(address: str) -> str:
    if not address.startswith("file:///"):
        return address
    from urllib.request import url2pathname

    return url2pathname(address.removeprefix("file://"))


def _on_this_machine(core: Core, path: str, home: Path) -> Iterator[tuple[Target, bool]]:
    """Yield each local file that the path may mean, and whether it is in a library."""
    memory = path_of(core.root.store.location) or ""
    for start in (memory, os.path.dirname(memory)):
        joined = os.path.join(start, path.replace("\\", "/"))
        if os.path.isfile(joined) or os.path.isdir(joined):
            real = Path(os.path.realpath(joined))
            folder = open_store(str(real.parent), home)
            is_own = any(
                all(os.path.exists(parent / name) for name in _SIGNS_OF_A_LIBRARY)
                or (os.path.isdir(memory) and os.path.samefile(parent, memory))
                for parent in real.parents
            )
            yield Target(folder, folder.stat(real.name or "."), str(real)), is_own


def _in_the_repository(url: str, memory: str, address: str, home: Path) -> Iterator[tuple[Target, bool]]:
    """Yield each file of a cloned library's repository that the address may mean, and whether it is in the library."""
    top = open_store(f"git:{url}", home)
    for start in (memory, posixpath.dirname(memory)):
        path = posixpath.normpath(posixpath.join(start, address))
        if entry := _existing(outcome(top.stat, path)):
            is_own = not memory or path.startswith(f"{memory}/")
            yield Target(top, entry, f"{path} in the library's repository"), is_own


def _in_the_cloud(core: Core, address: str, home: Path) -> Iterator[tuple[Target, bool]]:
    """Yield each file of the account that the ID, link or path may mean, and whether it is in a library."""
    store = core.root.store
    # An ID may or may not have its drive in front. A core file that was moved is the library's wherever it is.
    own = {id.rpartition("/")[2] for id in (store.root, *(file.entry.id for file in core.files.values()))}
    scheme = store.location.partition(":")[0]
    link = re.match(r"https://(?:drive|docs)\.google\.com/.*?(?:/d/|[?&]id=)([\w-]+)", address)
    address = link[1] if link else address.removeprefix(f"{scheme}:")
    *folders, name = address.split("/")
    if address.startswith("/"):
        top = outcome(open_store, f"{scheme}:/{'/'.join(folders[1:])}", home)
        entries = [] if isinstance(top, StoreError) else [_walk(top, top.root, [name])]
    else:
        entries = [_existing(outcome(store.stat, address))]
        starts = () if entries[0] else (store.root, store.stat(store.root).parent)
        entries += (_walk(store, start, [*folders, name]) for start in starts)
    for entry in filter(None, entries):
        above = list(_folders_above(store, entry))
        path = "/".join([*(folder.name for folder in reversed(above)), entry.name])
        is_own = any(each.id.rpartition("/")[2] in own for each in (entry, *above)) or any(
            all(store.find(folder.id, name) for name in _SIGNS_OF_A_LIBRARY) for folder in above
        )
        yield Target(store, entry, f"{path} ({scheme}:{entry.id})"), is_own


def _walk(store: Store, start: str, names: list[str]) -> Entry | None:
    """Follow a path of names from the folder `start`, and return what is at its end, if anything."""
    entry = _existing(outcome(store.stat, start))
    for name in (name for name in names if name not in ("", ".")):
        if not entry or entry.kind != "folder":
            return None
        found = [_existing(outcome(store.stat, entry.parent))] if name == ".." else store.find(entry.id, name)
        if len(found) > 1:
            raise CannotCarry(f"{entry.name} holds {len(found)} files named {name}. Put the ID in the pointer.")
        entry = found[0] if found else None
    return entry


def _folders_above(store: Store, entry: Entry) -> Iterator[Entry]:
    """Yield the folders that hold the entry, nearest first, as far up as this account may look."""
    seen = {entry.id, ""}
    while entry.parent not in seen and (folder := _existing(outcome(store.stat, entry.parent))):
        seen.add(entry.parent)
        yield (entry := folder)


def _existing(found: Entry | StoreError) -> Entry | None:
    """Return the entry, or None for a failure to find it. A store that cannot be reached raises."""
    if isinstance(found, Unreachable):
        raise found
    return None if isinstance(found, StoreError) else found
