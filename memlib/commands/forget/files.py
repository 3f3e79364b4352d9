"""Every file of a library, whoever put it there and however it was saved."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from memlib.backends.errors import NotFound, StoreError, Unreachable
from memlib.backends.store import Content, Entry
from memlib.format import manifest
from memlib.format.encoding import Encoding, NotText, decode
from memlib.format.manifest import Manifest, read_manifest
from memlib.format.names import folded, stamp_of
from memlib.view.core import MAX_CORE_BYTES, Core

BATCH = 64
Role = Literal["other", "manifest", "core", "note"]


class LibraryFile(NamedTuple):
    path: str
    role: Role
    content: Content


class LibraryFiles:
    """Every file below the root, and the core files wherever they are. Iterating reads them, the notes first."""

    def __init__(self, core: Core) -> None:
        self.core, self._store = core, core.root.store
        self.unread: dict[str, StoreError] = {}
        self.folders: list[str] = []
        listed = {file.entry.id: (file.name, file.entry) for file in core.files.values()}
        self._core_ids = set(listed)
        listed |= {entry.id: (path, entry) for path, entry in self._below(core.root.entries, "")}
        self.entries = sorted(listed.values(), key=lambda each: (self._role(each[1]) != "note", each[0]))

    def _below(self, entries: Sequence[Entry], folder: str) -> Iterator[tuple[str, Entry]]:
        for entry in (entry for entry in entries if entry.name != ".git"):
            path = folder + entry.name
            if entry.kind != "folder":
                yield path, entry
                continue
            self.folders.append(path)
            try:
                yield from self._below(self._store.list(entry.id), f"{path}/")
            except StoreError as error:
                self._skip(path, error)

    def _role(self, entry: Entry) -> Role:
        if entry.id in self._core_ids:
            return "core"
        is_manifest = folded(entry.name).startswith(("pass-", "absorbing"))
        return "manifest" if is_manifest else "note" if stamp_of(entry.name) else "other"

    def _skip(self, path: str, error: StoreError) -> None:
        if isinstance(error, Unreachable):
            raise error
        if not isinstance(error, NotFound):
            self.unread[path] = error

    def __iter__(self) -> Iterator[LibraryFile]:
        for start in range(0, len(self.entries), BATCH):
            batch = self.entries[start : start + BATCH]
            limit = (
                manifest.MAX_MANIFEST_BYTES
                if any(self._role(entry) == "manifest" for _, entry in batch)
                else MAX_CORE_BYTES
            )
            for (path, entry), content in zip(batch, self._store.read_many([e for _, e in batch], limit), strict=True):
                if isinstance(content, Content):
                    yield LibraryFile(path, self._role(entry), content)
                else:
                    self._skip(path, content)


def manifest_in(file: LibraryFile) -> Manifest | None:
    with suppress(ValueError):
        return read_manifest(file.content.data)[1] if file.role == "manifest" else None
    return None


def text_in(data: bytes) -> tuple[str, Callable[[str], bytes]] | None:
    """A file's text, even if it was cut off or a crash left zeros around it, and how to write it back."""
    with suppress(NotText):
        text, encoding = decode(data)
        return text, encoding.encode
    start, end = len(data) - len(data.lstrip(b"\0")), len(data.rstrip(b"\0"))
    for first, last in (*((0, len(data) - cut) for cut in (1, 2, 3)), (start, end)):
        with suppress(NotText):
            text, encoding = decode(data[first:last])
            return text, _between(data[:first], encoding, data[last:])
    return None


def _between(head: bytes, encoding: Encoding, tail: bytes) -> Callable[[str], bytes]:
    return lambda text: head + encoding.encode(text) + tail
