"""Changes to the user's files: all drafted in memory, then written one at a time, each over the bytes that were read.

A ledger in memlib's own folder says which files, folders and empty objects were made on the way, so that they can go
again. It holds none of the user's settings. Without it, uninstalling leaves those empty things behind.
"""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memlib.commands.install.json_settings import Origins
from memlib.commands.install.outcome import Change
from memlib.errors import MemlibError, TryLater
from memlib.local import folders, platforms

_FORMAT = 1
_MADE = "made"


class ChangedMeanwhile(TryLater):
    """A client wrote its settings between memlib's reading and writing."""


class File:
    """A file as it was read, and as it is to be. None stands for no file."""

    def __init__(self, path: Path, real: Path, origins: Origins) -> None:
        self.path, self.real, self.origins = path, real, origins
        self.before = self.after = _read(real)
        self.parts: list[str] = []

    @property
    def text(self) -> str:
        return (self.after or b"").decode("utf-8-sig")

    @property
    def change(self) -> Change:
        if self.before is None:
            return Change("create", str(self.path), self.parts)
        return Change("remove" if self.after is None else "change", str(self.path), self.parts)

    def write(self, text: str, part: str) -> None:
        """Take new text. A file that was made for memlib's entries goes with the last of them."""
        if text != self.text:
            data = (BOM_UTF8 if (self.before or b"").startswith(BOM_UTF8) else b"") + text.encode()
            self.put(None if _MADE in self.origins and not text else data, part)

    def put(self, data: bytes | None, part: str) -> None:
        if data != self.after:
            self.after = data
            self.parts.append(part)


class Draft:
    def __init__(self) -> None:
        self._files: dict[Path, File] = {}
        self._ledger_path = folders.INSTALL_LEDGER.path()
        self._ledger: dict[str, Origins] = {}
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            kept = json.loads(self._ledger_path.read_bytes())
            if kept["format"] == _FORMAT:
                self._ledger = {path: dict(origins) for path, origins in kept["paths"].items()}

    @contextmanager
    def editing(self, path: Path) -> Iterator[File]:
        """The file, following links. A failure to read or understand it becomes a refusal that names it."""
        real = Path(os.path.realpath(path))
        try:
            if real not in self._files:
                self._files[real] = File(path, real, dict(self._ledger.get(str(real), {})))
            yield self._files[real]
        except (OSError, ValueError, RecursionError) as error:
            cause = getattr(error, "strerror", None) or error
            raise MemlibError(
                f"{path} cannot be used: {cause}. Nothing was changed. Mend it, then run this again."
            ) from None

    @property
    def _changed(self) -> list[File]:
        return [file for file in self._files.values() if file.after != file.before]

    def changes(self) -> list[Change]:
        """What `commit` will do. Refuses if a file may not be written."""
        for file in self._changed:
            folder = next(folder for folder in file.real.parents if folder.exists())
            locked = file.before is not None and platforms.is_read_only(file.real.stat())
            if locked or not os.access(folder, os.W_OK):
                raise MemlibError(
                    f"{file.real if locked else folder} is read-only, so nothing was changed. Make it writable, then "
                    "run this again."
                )
        return [file.change for file in self._changed]

    def commit(self, *, removing: bool) -> None:
        """Raises `ChangedMeanwhile`. After any failure every file is whole, and a new draft finishes the work."""
        for file in self._changed:
            try:
                if removing:
                    _store(file)
                    self._forget(file)
                else:
                    self._remember(file)
                    _store(file)
            except OSError as error:
                raise MemlibError(
                    f"{error.filename or file.path} cannot be written: {error.strerror}. Other files may have been "
                    "changed already. Mend that, then run this again."
                ) from None

    def _remember(self, file: File) -> None:
        self._ledger |= {str(folder): {_MADE: None} for folder in file.real.parents if not folder.exists()}
        self._ledger[str(file.real)] = file.origins | ({_MADE: None} if file.before is None else {})
        self._save()

    def _forget(self, file: File) -> None:
        self._ledger.pop(str(file.real), None)
        with suppress(OSError):  # The first folder that holds anything ends it.
            for folder in file.real.parents:
                if str(folder) not in self._ledger:
                    break
                folder.rmdir()
                del self._ledger[str(folder)]
        self._save()

    def _save(self) -> None:
        if self._ledger:
            platforms.write_durably(self._ledger_path, json.dumps({"format": _FORMAT, "paths": self._ledger}).encode())
        else:
            self._ledger_path.unlink(missing_ok=True)


def _read(path: Path) -> bytes | None:
    try:
        if path.exists() and not path.is_file():
            raise ValueError("it is not a file")
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _store(file: File) -> None:
    def check() -> None:
        if _read(file.real) != file.before:
            raise ChangedMeanwhile(f"{file.path} keeps changing, and was left as it is. Quit the client and try again.")

    if file.after is None:
        check()
        file.real.unlink()
        return
    # Clients add tokens to these files, so a new one is its owner's alone.
    platforms.write_durably(file.real, file.after, private=file.before is None, check=check)
