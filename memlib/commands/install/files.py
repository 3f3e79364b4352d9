"""The files that `install` changes: all prepared in memory, then written one at a time over the bytes that were read.

A ledger in the data home says which files, folders and empty objects were made on the way, so that they can go again.
It holds none of the user's settings. Without it, uninstalling leaves those empty things behind.
"""

import io
import json
import os
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple
from zipfile import ZipFile, ZipInfo

from memlib.commands.install.clients import NAME
from memlib.commands.install.settings import Origins
from memlib.errors import BadInput, MemlibError, TryLater
from memlib.local import folders, platforms
from memlib.templates import render

Output = str | os.PathLike[str] | None
"""Where the user wants a skill's ZIP, if not in the data home."""

_FORMAT = 1
_MADE = "made"
"""The ledger's key for a file or folder that did not exist before `install`."""
MARK = "Written by memlib install. Delete this line to keep your own edits."
"""Stands in a comment in each file that is memlib's as a whole."""


class SetupChange(NamedTuple):
    """What installing or uninstalling does to one file."""

    action: Literal["create", "change", "remove"]
    path: str
    parts: Sequence[str]
    """memlib's own entries, in words. The rest of a settings file may hold secrets, so it is never shown."""


@dataclass(frozen=True)
class Setup:
    """What installing or uninstalling did, or in a dry run would do."""

    client: str
    dry_run: bool
    changes: Sequence[SetupChange]
    proofs: Sequence[str] = ()
    """What was run to see that the installed commands work."""
    steps: Sequence[str] = ()
    """What is left for the user to do."""
    notices: Sequence[str] = ()
    instruction: str | None = None
    """The connector's standing instruction."""


class ChangedMeanwhile(TryLater):
    """Raised when a client wrote its settings between memlib's reading and writing."""


class PendingFile:
    """One file's bytes as they were read (`before`) and as they are to be (`after`). None stands for no file."""

    def __init__(self, path: Path, real: Path, origins: Origins) -> None:
        self.path, self.real, self.origins = path, real, origins
        self.before = self.after = _read(real)
        self.parts: list[str] = []

    @property
    def text(self) -> str:
        return (self.after or b"").decode("utf-8-sig")

    @property
    def change(self) -> SetupChange:
        if self.before is None:
            return SetupChange("create", str(self.path), self.parts)
        return SetupChange("remove" if self.after is None else "change", str(self.path), self.parts)

    def write(self, text: str, part: str) -> None:
        """Set the file's new text, and describe the change as `part`.

        A file that was made for memlib's entries goes with the last of them.
        """
        if text == self.text:
            return
        if not text and _MADE in self.origins:
            self.put(None, part)
        else:
            bom = BOM_UTF8 if (self.before or b"").startswith(BOM_UTF8) else b""
            self.put(bom + text.encode(), part)

    def put(self, data: bytes | None, part: str) -> None:
        """Set the file's new bytes, or with None have it deleted, and describe the change as `part`."""
        if data != self.after:
            self.after = data
            self.parts.append(part)


class PendingFiles:
    """The changes to all the files. Nothing is written until `commit`."""

    def __init__(self) -> None:
        self._files: dict[Path, PendingFile] = {}
        self._ledger_path = folders.INSTALL_LEDGER.path()
        self._ledger: dict[str, Origins] = {}
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            kept = json.loads(self._ledger_path.read_bytes())
            if kept["format"] == _FORMAT:
                self._ledger = {path: dict(origins) for path, origins in kept["paths"].items()}

    @contextmanager
    def editing(self, path: Path) -> Iterator[PendingFile]:
        """Give the file to edit, following links. A failure to read or parse it becomes a refusal that names it."""
        real = Path(os.path.realpath(path))
        try:
            if real not in self._files:
                self._files[real] = PendingFile(path, real, dict(self._ledger.get(str(real), {})))
            yield self._files[real]
        except (OSError, ValueError, RecursionError) as error:
            cause = getattr(error, "strerror", None) or error
            raise MemlibError(
                f"{path} cannot be used: {cause}. Nothing was changed. Mend it, then run this again."
            ) from None

    @property
    def _changed(self) -> list[PendingFile]:
        return [file for file in self._files.values() if file.after != file.before]

    def changes(self) -> list[SetupChange]:
        """Return what `commit` will do. Refuses if a file may not be written."""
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
        """Write or delete each changed file, and keep the ledger in step. Raises `ChangedMeanwhile`.

        After any failure every file is whole, and preparing the changes again finishes the work.
        """
        for file in self._changed:
            try:
                if removing:
                    _write_or_delete(file)
                    self._drop_from_ledger(file)
                else:
                    self._add_to_ledger(file)
                    _write_or_delete(file)
            except OSError as error:
                raise MemlibError(
                    f"{error.filename or file.path} cannot be written: {error.strerror}. Other files may have been "
                    "changed already. Mend that, then run this again."
                ) from None

    def _add_to_ledger(self, file: PendingFile) -> None:
        self._ledger |= {str(folder): {_MADE: None} for folder in file.real.parents if not folder.exists()}
        self._ledger[str(file.real)] = file.origins | ({_MADE: None} if file.before is None else {})
        self._save_ledger()

    def _drop_from_ledger(self, file: PendingFile) -> None:
        """Strike the file from the ledger, and remove the empty folders that were made for it."""
        self._ledger.pop(str(file.real), None)
        with suppress(OSError):  # The first folder that holds anything ends it.
            for folder in file.real.parents:
                if str(folder) not in self._ledger:
                    break
                folder.rmdir()
                del self._ledger[str(folder)]
        self._save_ledger()

    def _save_ledger(self) -> None:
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


def _write_or_delete(file: PendingFile) -> None:
    def check() -> None:
        if _read(file.real) != file.before:
            raise ChangedMeanwhile(f"{file.path} keeps changing, and was left as it is. Quit the client and try again.")

    if file.after is None:
        check()
        file.real.unlink()
        return
    # Clients add tokens to these files, so a new one is its owner's alone.
    platforms.write_durably(file.real, file.after, private=file.before is None, check=check)


# The skill: a file in a client's skill folder, or a ZIP that the user uploads.


def skill_text(name: str, body: str) -> str:
    """Return a skill's `SKILL.md`, with the mark by which memlib knows its own."""
    return render("skill.md", name=name, mark=f"<!-- {MARK} -->", body=body.strip())


def skill_path(skills: Path) -> Path:
    """Return where memlib's skill goes in a client's skill folder."""
    return skills / NAME / "SKILL.md"


def zip_path(client: str, output: Output = None) -> Path:
    """Return where the skill's ZIP for this client goes."""
    if output:
        return Path(output).expanduser().absolute()
    archives = folders.SKILL_ARCHIVES.path()
    return archives.with_name(archives.name.replace("*", client))


def put_skill(pending: PendingFiles, path: Path, text: str | None) -> bool:
    """Write the skill, or with None remove it. Returns False if the user's own is there, which stays."""
    return put_own(pending, path, text, f"skill {NAME}")


def put_own(pending: PendingFiles, path: Path, text: str | None, part: str) -> bool:
    """Write a file that has the `MARK`, or with None remove it. Returns False if one without it is there."""
    with pending.editing(path) as file:
        if _is_users_own(file):
            return False
        file.put(None if text is None else text.encode(), part)
        return True


def put_zip(pending: PendingFiles, path: Path, name: str, body: str) -> None:
    """Write a skill as a ZIP. Raises `BadInput` if another file is there.

    The same skill always gives the same bytes. It is not compressed, so its mark shows in them.
    """
    archive = io.BytesIO()
    with ZipFile(archive, "w") as writing:
        member = ZipInfo(f"{name}/SKILL.md")
        member.external_attr = 0o100644 << 16
        writing.writestr(member, skill_text(name, body))
    with pending.editing(path) as file:
        if _is_users_own(file) or not (file.before or b"PK").startswith(b"PK"):
            raise BadInput(f"{path} is there already, so nothing was changed. Name another file with --output.")
        file.put(archive.getvalue(), f"skill {name}")


def _is_users_own(file: PendingFile) -> bool:
    return bool(file.before) and MARK.encode() not in (file.before or b"")
