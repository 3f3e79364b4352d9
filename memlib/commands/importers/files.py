"""The files at a path: one file, a folder or a ZIP archive. Nothing is unpacked to disk, and no link is followed."""

import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from memlib.commands.importers.report import Skips, Unimportable
from memlib.format.encoding import readable
from memlib.format.names import INDEX, LONG_TERM
from memlib.format.times import LONG_AGO
from memlib.local.platforms import open_without_waiting

MAX_UNPACKED = 4 << 30
MAX_FILES = 200_000
READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError)
_NOT_NOTES = ("node_modules", "__MACOSX", "__pycache__")


class SourceFile(NamedTuple):
    name: PurePosixPath
    """From the folder or archive that was given."""
    size: int
    modified: datetime
    open: Callable[[], IO[bytes]]
    path: Path | None = None
    """None inside an archive."""


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be read: {error.strerror}"
    return "its bytes are not what the archive's header says, so the archive is damaged"


@contextmanager
def files_at(path: Path, skips: Skips) -> Iterator[list[SourceFile]]:
    """Raises `OSError` where the path itself cannot be read."""
    if path.is_dir():
        os.scandir(path).close()
        yield _at_most(_in_folder(path, skips))
        return
    if not path.is_file():
        path.stat()
        raise Unimportable(f"{path} is neither a file nor a folder. Save its content to a file, and import that.")
    file = _file(path.resolve(), path.name)
    with file.open() as stream:
        if stream.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            yield [file]
            return
        try:
            archive = zipfile.ZipFile(stream)
        except (*READ_ERRORS, ValueError):
            raise Unimportable(f"{path} is a ZIP archive that is cut off or damaged. Download it again.") from None
        # `zipfile` never gives more of a member than its header claims, so false sizes do not get round this.
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise Unimportable(
                f"{path} unpacks to over the limit of {MAX_UNPACKED >> 30} GB. If you trust it, unpack it and import "
                "the folder."
            )
        yield _at_most(_in_archive(archive, skips))


def _at_most(files: Iterator[SourceFile]) -> list[SourceFile]:
    found = list(islice(files, MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise Unimportable(f"The input has over the limit of {MAX_FILES:,} files. Import a part of it at a time.")
    return sorted(found, key=lambda file: file.name)


def _file(path: Path, name: str) -> SourceFile:
    status = path.stat()
    opener = partial(open, path, "rb", opener=open_without_waiting)
    modified = datetime.fromtimestamp(max(status.st_mtime, 0), UTC)
    return SourceFile(PurePosixPath(readable(name)), status.st_size, modified, opener, path)  # type: ignore[arg-type]


def _in_folder(top: Path, skips: Skips) -> Iterator[SourceFile]:
    top = top.resolve()
    folders = [top]
    while folders:
        folder = folders.pop()
        try:
            paths = sorted(folder.iterdir())
        except OSError as error:
            skips.damaged(readable(folder.relative_to(top).as_posix()), cause_of(error))
            continue
        if {INDEX, LONG_TERM} <= {path.name for path in paths}:
            skips.leave_out(readable(folder.name), "it is a memlib library, which `memlib copy` moves")
            continue
        for path in paths:
            name = readable(path.relative_to(top).as_posix())
            try:
                if _is_hidden(path.name):
                    skips.leave_out(name, "it is hidden, or a program's own")
                elif path.is_symlink() or (path.is_dir() and path.resolve() != path):
                    skips.leave_out(name, "it is a link, and links are not followed")
                elif path.is_dir():
                    folders.append(path)
                elif path.is_file():
                    yield _file(path, name)
                else:
                    skips.leave_out(name, "it is not a regular file")
            except OSError as error:
                skips.damaged(name, cause_of(error))


def _in_archive(archive: zipfile.ZipFile, skips: Skips) -> Iterator[SourceFile]:
    for member in (member for member in archive.infolist() if not member.filename.endswith("/")):
        name = PurePosixPath(member.filename.replace("\\", "/"))
        if _is_hidden(name.name) or any(part in _NOT_NOTES or part == ".trash" for part in name.parts):
            skips.leave_out(str(name), "it is hidden, or a program's own")
        elif stat.S_ISLNK(member.external_attr >> 16):
            skips.leave_out(str(name), "it is a link, and links are not followed")
        # Other methods are unpacked without a bound on memory.
        elif member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            skips.damaged(str(name), "it is encrypted, or not packed with deflate: unpack it and import the folder")
        else:
            modified = LONG_AGO
            with suppress(ValueError):
                modified = datetime(*member.date_time, tzinfo=UTC)
            yield SourceFile(name, member.file_size, modified, partial(archive.open, member))


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _NOT_NOTES
