"""What was worked out from a library, kept on this machine for the next command.

Each value is stored with a version that names all that it was made from, so an edit needs nobody's notice. A value that
is missing, damaged or of another version is worked out again, and a cache that cannot be written is done without.
"""

import io
import os
import pickle
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from memlib.format.names import digest
from memlib.local import folders
from memlib.local.platforms import write_disposable
from memlib.view.root import Root

T = TypeVar("T")

WORTH_CACHING = 100_000
"""A library with fewer bytes than this, waiting notes included, is worked out about as fast as it could be loaded."""

_HEADER_BYTES = 16
_PLAIN = {
    *(("datetime", name) for name in ("date", "datetime", "timedelta", "timezone")),
    *(("array", name) for name in ("array", "_array_reconstructor")),
    *(("builtins", name) for name in ("dict", "list")),
    ("collections", "defaultdict"),
    ("memlib.view.answers", "Answers"),
    ("memlib.view.slots", "Slot"),
    ("memlib.view.slots", "Subject"),
    ("memlib.view.state", "CurrentState"),
}


class Cache:
    """Values by name, each in a file of this folder. Without a folder nothing is kept."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder

    @classmethod
    def of(cls, root: Root) -> "Cache":
        """Return a library's cache. A new tombstone or another build of memlib starts an empty one."""
        if sum(entry.size or 0 for entry in root.files) < WORTH_CACHING:
            return cls()
        return cls(folders.VIEWS.for_library(root.store.location) / digest(_build() + root.forgotten_version))

    def get(self, name: str, version: str, work: Callable[[], T]) -> T:
        """Return the value of this name and version. Unless it is kept, `work` gives it, and it is kept from now on."""
        value: T | None = self.load(name, version)
        if value is None:
            self.save(name, version, value := work())
        return value

    def load(self, name: str, version: str, shared: Sequence[object] = ()) -> Any:
        """Return a value if it is kept, whole and of this version, and else None. `save` describes `shared`."""
        if not self.folder:
            return None
        try:
            with open(os.path.join(self.folder, name), "rb", buffering=0) as file:
                data = file.read()
        except OSError:
            return None
        if data[:_HEADER_BYTES] != _header(version, memoryview(data)[_HEADER_BYTES:]):
            return None
        with suppress(pickle.UnpicklingError):
            return _Unpickler(data, shared).load()
        return None

    def save(self, name: str, version: str, value: object, shared: Sequence[object] = ()) -> None:
        """Keep a value in place of any other version of it.

        Where it holds one of the `shared` objects, only that one's position is kept, and `load` puts in the reader's.
        A `memoryview` of numbers is loaded without being copied, which suits a long column.
        """
        if not self.folder:
            return
        data = _pickled(value, shared)
        with suppress(OSError):
            if not self.folder.exists():
                import shutil

                shutil.rmtree(self.folder.parent, ignore_errors=True)
            write_disposable(self.folder / name, _header(version, data) + data)

    def keep_only(self, names: Set[str]) -> None:
        """Delete every other value, so that no text stays here that the library has lost."""
        with suppress(OSError):
            for path in self.folder.iterdir() if self.folder else ():
                if path.name not in names:
                    path.unlink(missing_ok=True)


def _pickled(value: object, shared: Sequence[object]) -> bytes:
    """Return a value's pickle, followed by the columns that it holds. It names each by its distance from the end."""
    stream, columns = io.BytesIO(), list[memoryview]()

    def set_aside(column: memoryview) -> tuple[Any, ...]:
        columns.append(column)
        return _column, (sum(each.nbytes for each in columns), column.nbytes, column.format)

    pickler = _SharingPickler(stream, shared) if shared else pickle.Pickler(stream, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = {memoryview: set_aside}
    pickler.dump(value)
    return b"".join([stream.getbuffer(), *reversed(columns)])


def _column(data: bytes, distance: int, size: int, type_code: Any) -> Sequence[int]:
    column: Sequence[int] = memoryview(data)[-distance:][:size].cast(type_code)
    return column


class _SharingPickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, shared: Sequence[object]) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self._positions = {id(each): position for position, each in enumerate(shared)}

    def persistent_id(self, value: object) -> int | None:
        return self._positions.get(id(value))


class _Unpickler(pickle.Unpickler):
    """Loads plain values only, so that a file which somebody else has put in the cache cannot run code."""

    def __init__(self, data: bytes, shared: Sequence[object]) -> None:
        stream = io.BytesIO(data)
        stream.seek(_HEADER_BYTES)
        super().__init__(stream)
        self._data, self._shared = data, shared

    def persistent_load(self, position: int) -> object:
        return self._shared[position]

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _column.__name__):
            return partial(_column, self._data)
        if (module, name) in _PLAIN:
            return super().find_class(module, name)
        if module.startswith(("memlib.view.", "memlib.format.")):
            found = super().find_class(module, name)
            if isinstance(found, type) and issubclass(found, tuple):
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is no plain value.")


def _header(version: str, data: bytes | memoryview) -> bytes:
    return digest(version).encode() + zlib.crc32(data).to_bytes(4)


@cache
def _build() -> str:
    """Return a text that changes with Python and with memlib's source, on which all that is kept depends."""
    package = str(Path(__file__).parents[1])
    return repr([sys.version, package, *sorted(_sources(package))])


def _sources(folder: str) -> Iterator[tuple[str, int, int]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(".py"):
                yield entry.name, entry.stat().st_size, entry.stat().st_mtime_ns
            elif entry.is_dir() and entry.name != "__pycache__":
                yield from _sources(entry.path)
