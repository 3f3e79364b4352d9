"""The contract between memlib and a place that holds files. A store knows nothing of memory."""

from __future__ import annotations

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import Literal, NamedTuple, TypeVar

from memlib.backends.errors import BadName, Changed, NotFound, StoreError, TooLarge, Unreachable
from memlib.errors import TryLater

T = TypeVar("T")
Revise = Callable[[str, bytes], bytes | None]
"""A function from a file's name and bytes to the bytes that it is to hold, or None if it is to go."""

_LONGEST_EXPORT = 50_000_000


class Entry(NamedTuple):
    """A file or folder as the store last described it."""

    id: str
    name: str
    parent: str
    kind: Literal["file", "folder", "document"]
    """What it is. A document is in the store's native format: reading exports it, and it cannot be replaced."""
    size: int | None
    modified: datetime
    created: datetime | None = None
    """When it came to this store, or a later time, by the store's own clock."""
    version: str | None = None
    """A tag that changes whenever the content does. `read`, `create` and `replace` set it; a listing may not."""
    checksum: str | None = None
    """The store's own hash of the bytes that it holds, comparable with `Store.checksum`."""
    writable: bool = True
    """False where the store can tell beforehand that a write would be denied."""


class Content(NamedTuple):
    """A file's bytes, with the entry whose version belongs to exactly those bytes."""

    entry: Entry
    data: bytes


class Move(NamedTuple):
    """A request to put an entry in a folder under a name."""

    entry: Entry
    folder: str
    name: str


class Offline(NamedTuple):
    """Why reads are being served from a local copy, and when that copy was last known to be current."""

    cause: str
    as_of: datetime | None


class UnsavedText(NamedTuple):
    """A file that this machine holds and the store does not."""

    name: str
    data: bytes


class Remnant(NamedTuple):
    """Somewhere that removed text may still be, beyond memlib's reach. Both parts are sentences for the user."""

    what: str
    remedy: str


@dataclass(frozen=True)
class Traits:
    """The differences between stores that shared code branches on."""

    stable_ids: bool
    """IDs are opaque and survive a rename or move. Otherwise an ID is the path from the root, with `/`."""
    exclusive_create: bool
    """`create` refuses a taken name atomically. Otherwise one folder can hold a name twice."""
    lag: float
    """Seconds for which it is worth polling before a write that does not show yet is left for a later run."""


class Store(ABC):
    """Files and folders by ID, below one root folder. No call overwrites blindly.

    Every method raises only `StoreError`.
    """

    root: str
    """The ID of the folder that the store was opened at."""
    location: str
    """Text that opens this store at this root again, from any working directory."""
    traits: Traits
    offline: Offline | None = None
    """Set while reads are served from a local copy."""
    local_folder: str | None = None
    """The root's absolute path, if the user keeps the files on this machine. None for a cloud, or memlib's clone."""
    synced: bool = False
    """Whether a sync client carries the files to other machines, where a name that is free here may be taken."""
    cloned_from: tuple[str, str] | None = None
    """Where memlib works in a clone of its own: the repository's URL or path, and the root's path within it."""

    @abstractmethod
    def within(self, folder: Entry) -> Store:
        """Return the same store with `folder` as its root. Paths that serve as IDs start there."""

    @abstractmethod
    def list(self, folder: str) -> Sequence[Entry]:
        """Return everything directly in the folder, in no promised order, without the store's own working files."""

    @abstractmethod
    def find(self, folder: str, name: str) -> Sequence[Entry]:
        """Return the entries that hold this name, at a cost that does not grow with the folder."""

    @abstractmethod
    def stat(self, id: str) -> Entry:
        """Describe what has this ID now."""

    @abstractmethod
    def read(self, entry: Entry, limit: int) -> Content:
        """Return the file's bytes, no older than `entry`.

        Past `limit` bytes, raise `TooLarge` without fetching them.
        """

    @abstractmethod
    def create(self, folder: str, name: str, data: bytes) -> Entry:
        """Make a file that appears whole and durably. A taken name is `NameTaken`, or a second file; never replaced."""

    @abstractmethod
    def replace(self, entry: Entry, data: bytes, *, in_place: bool = False) -> Entry:
        """Give the file new bytes if it is still `entry.version`; else raise `Changed`.

        `in_place` asks a store that would swap in a new file to write into the existing one, because a sync client
        ties a cloud ID to it. Stores with stable IDs ignore it.
        """

    @abstractmethod
    def make_folder(self, folder: str, name: str) -> Entry:
        """Make an empty folder. A taken name behaves as in `create`."""

    @abstractmethod
    def move(self, entry: Entry, folder: str, name: str) -> Entry:
        """Put a file or folder in `folder` under `name`. A taken name behaves as in `create`."""

    @abstractmethod
    def trash(self, entry: Entry) -> None:
        """Remove a file, or a folder with its contents: to the store's bin where it has one."""

    def rename(self, entry: Entry, name: str) -> Entry:
        return self.move(entry, entry.parent, name)

    def find_many(self, folder: str, names: Sequence[str]) -> dict[str, Sequence[Entry]]:
        """Return, for each name, the entries that `find` gives."""
        return {name: self.find(folder, name) for name in names}

    def read_many(self, entries: Sequence[Entry], limit: int) -> Sequence[Content | StoreError]:
        """Read several files. Returns one result per entry, in order; a failure stops no other read."""
        return [outcome(self.read, entry, limit) for entry in entries]

    def create_many(self, folder: str, files: Mapping[str, bytes]) -> Sequence[Entry | StoreError]:
        """Create several files. Returns one result per name, in order; a name's refusal stops no other file."""
        return [outcome(self.create, folder, name, data) for name, data in files.items()]

    def move_many(self, moves: Sequence[Move]) -> Sequence[Entry | StoreError]:
        """Make several moves. Returns one result per move, in order; a failure stops no other move."""
        return [outcome(self.move, *move) for move in moves]

    def checksum(self, data: bytes) -> str | None:
        """Return what `Entry.checksum` would be for these bytes, or None where the store keeps no hash."""
        return None

    def enforces_versions(self, entry: Entry) -> bool:
        """Tell whether the service itself refuses a stale write, which `replace` may hide by comparing first.

        This may overwrite the file, so it is for the probe's scratch alone.
        """
        return True

    def scratch(self) -> AbstractContextManager[Store]:
        """Return a store for trial writes: this one, or one like it where every write would stay in a history."""
        return nullcontext(self)

    def peek(self, entry: Entry, limit: int) -> bytes | None:
        """Return the file's bytes if they can be had without a request to another machine."""
        content = outcome(self.read, entry, limit)
        return None if isinstance(content, StoreError) else content.data

    def local_copy(self) -> Store:
        """Return a store that reads what this machine has, however old, and sends no request. This one is unchanged.

        A store that keeps all its files on this machine returns itself.
        """
        return self

    def refresh(self) -> Sequence[str]:
        """Catch up at the start of a use: fetch, repair what a kill left, deliver the queue. Returns notices.

        Where the other side cannot be reached this sets `offline` and does not raise. Reads then serve the local
        copy, and writes raise `Unreachable`.
        """
        return ()

    def stay_local(self) -> None:  # noqa: B027
        """Serve reads from the local copy until the next `refresh`, for a caller that cannot wait for a network."""

    def queue(self, folder: str, name: str, data: bytes) -> bool:
        """Keep a file durably, after `create` failed with `TryLater`, for `refresh` to deliver exactly once.

        If by then the name holds other bytes, the file gets a numbered suffix. False: this store has no queue.
        """
        return False

    def queued(self) -> Sequence[str]:
        """Return the names of the files that wait for delivery."""
        return ()

    def unsaved(self) -> Sequence[UnsavedText]:
        """Return the texts that this machine alone holds: queued files, and those rescued from a torn write.

        This needs no network, and changes nothing.
        """
        return ()

    def revise_unsaved(self, revise: Revise) -> None:  # noqa: B027
        """Replace each text that `unsaved` gives with what `revise` makes of it. This needs no network."""

    def redact(self, entry: Entry, data: bytes, *, in_place: bool = False) -> Entry:
        """Replace a file whose old text must not survive: as `replace`, but no safety copy is made of it.

        A document gives way to a Markdown file beside it, with another ID. After a kill both may be there, and the same
        call finishes the work.
        """
        if entry.kind != "document":
            return self.replace(entry, data, in_place=in_place)
        name = entry.name.removesuffix(".md") + ".md"
        files = (file for file in self.find(entry.parent, name) if file.kind == "file")
        earlier = next((file for file in files if self.read(file, _LONGEST_EXPORT).data == data), None)
        twin = earlier or self.create(entry.parent, name, data)
        try:
            if twin.checksum != self.checksum(data):
                raise StoreError(f"{name} does not read back as it was sent, so {entry.name} was left as it is.")
            if self.read(self.stat(entry.id), _LONGEST_EXPORT).entry.version != entry.version:
                raise Changed(f"{entry.name} has changed since it was read.")
            self.erase(entry)
        except StoreError as error:
            # Unless the document is known to be there still, the twin may be all that is left of it.
            if not (earlier or isinstance(error, TryLater | NotFound)):
                outcome(self.erase, twin)
            raise
        return twin

    def erase(self, entry: Entry) -> None:
        """Remove a file for good, with its revisions. Where that is not allowed, `trash` it."""
        self.trash(entry)

    def erase_traces(self, entries: Sequence[Entry]) -> Sequence[Remnant]:
        """Erase these files' old revisions, and this machine's cache, journals and temporary files. Say what stays.

        Call it after the last write, with the files as they are now. It is safe to repeat, also after `TryLater`.
        """
        return ()


def outcome(operation: Callable[..., T], *arguments: object) -> T | StoreError:
    """Run the operation, and return its result, or its `StoreError` as a value."""
    try:
        return operation(*arguments)
    except StoreError as error:
        return error


def for_each(results: Sequence[T] | StoreError, count: int) -> Sequence[T | StoreError]:
    """Return one result for each member of a batch, where a failure of the whole is that of each member."""
    return [results] * count if isinstance(results, StoreError) else results


def or_raise(result: T | StoreError) -> T:
    """Return a result of `outcome` or of a batch, or raise it if it is an error."""
    if isinstance(result, StoreError):
        raise result
    return result


def read_all(
    store: Store, entries: Sequence[Entry], limit: int, *, partial: bool = False
) -> Iterator[tuple[Entry, Content | StoreError]]:
    """Read many files, and yield each entry with its content or with its own failure.

    A store that cannot be reached is no one file's failure, so that raises. With `partial` it does not while the
    store is offline, for a caller that makes do with what the local copy has.
    """
    for entry, content in zip(entries, store.read_many(entries, limit), strict=True):
        if isinstance(content, Unreachable) and not (partial and store.offline):
            raise content
        yield entry, content


def numbered(path: str) -> Iterator[str]:
    """Yield the name or path, then `name (1).md`, `name (2).md` and so on."""
    stem, suffix = posixpath.splitext(path)
    yield path
    for number in count(1):
        yield f"{stem} ({number}){suffix}"


def check_size(name: str, size: int | None, limit: int) -> None:
    """Raise `TooLarge` if the size is known and over the limit."""
    if (size or 0) > limit:
        raise TooLarge(f"{name} is over the limit of {limit:,} bytes.")


def check_name(name: str) -> None:
    """Raise `BadName` for what is a path rather than a name."""
    if name in ("", ".", "..") or any(character in name for character in "/\\\0"):
        raise BadName(f"{name!r} is not a file name: it must not be empty or '..', or hold a slash.")
