"""Finding the files to import: those in a folder or ZIP archive, or one alone, and the format of each.

Nothing is unpacked to disk, and no link is followed.
"""

import io
import json
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from enum import Enum
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from memlib.commands.distill.transcripts import CLIENTS, is_transcript
from memlib.commands.importers.report import Skips, Unimportable
from memlib.format.encoding import readable
from memlib.format.names import INDEX, LONG_TERM
from memlib.format.times import LONG_AGO
from memlib.local.platforms import open_without_waiting

MAX_UNPACKED = 4 << 30
MAX_FILES = 200_000
READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError)
SUPPORTED_FORMATS = (
    f"memlib imports ChatGPT and claude.ai exports (ZIP, folder or JSON), the transcripts of {CLIENTS}, Claude "
    "Code memory folders, OpenClaw, basic-memory, the reference MCP server's JSONL, a structured memory folder, a "
    "SQLite facts table, and Markdown files and folders."
)

_PROGRAM_FOLDERS = ("node_modules", "__MACOSX", "__pycache__")
_HIDDEN = "it is hidden, or a program's own"
_LINK = "it is a link, and links are not followed"
_HEAD_BYTES = 256 * 1024
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdown")
_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".db", ".sqlite", ".sqlite3")
_TEXT_SUFFIXES = (".txt", ".log")
_EXPORT = re.compile(r"conversations(?:\W.*)?\.json")
_PACKED_TRANSCRIPT = re.compile(r".*\.jsonl\.(?:gz|xz|zst)")
_OPENCLAW_FILES = {
    "AGENTS.md",
    "SOUL.md",
    "USER.md",
    "IDENTITY.md",
    "TOOLS.md",
    "HEARTBEAT.md",
    "BOOTSTRAP.md",
    "DREAMS.md",
}
_BESIDE_AN_EXPORT = ("chat.html", "user.json", "users.json")
_DAILY_NOTE = re.compile(r"(?:.*/)?memory/\d{4}-\d\d-\d\d[^/]*\.md")


class SourceFile(NamedTuple):
    """One file of the input, on disk or inside an archive."""

    name: PurePosixPath
    """Its path from the folder or archive that was given."""
    size: int
    modified: datetime
    open: Callable[[], IO[bytes]]
    path: Path | None = None
    """Where it is on disk. None inside an archive."""


class FileFormat(Enum):
    """A format that can be imported. Its value is the name that a report gives it."""

    MARKDOWN = "Markdown"
    GRAPH = "MCP memory server"
    FACTS_TABLE = "SQLite facts table"
    MEMORIES = "claude.ai memories"
    EXPORT = "chat export"
    TRANSCRIPT = "transcript"


class FoundFile(NamedTuple):
    """A file to import, with its format."""

    format: FileFormat
    file: SourceFile


# What only a file of each JSON format has.
_SIGNS = {
    FileFormat.MEMORIES: r'"(?:conversations_memory|project_memories)"\s*:',
    FileFormat.GRAPH: r'"(?:entityType|relationType)"\s*:|"type"\s*:\s*"(?:entity|relation)"',
    FileFormat.EXPORT: (
        r'"(?:chat_messages|current_node)"\s*:'
        r'|"mapping"\s*:\s*\{\s*"[^"]*"\s*:\s*\{\s*"(?:id|parent)"'
    ),
}


def cause_of(error: Exception) -> str:
    """Word one of the `READ_ERRORS` as the cause of a skip."""
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be read: {error.strerror}"
    return "its bytes are not what the archive's header says, so the archive is damaged"


@contextmanager
def files_at(path: Path, skips: Skips) -> Iterator[list[SourceFile]]:
    """List the files at a path, sorted by name. Those of an archive can be opened until the block ends.

    Raises `OSError` where the path itself cannot be read, and `Unimportable` past a limit or for a damaged archive.
    """
    if path.is_dir():
        os.scandir(path).close()
        yield _sorted_within_limit(_in_folder(path, skips))
        return
    if not path.is_file():
        path.stat()
        raise Unimportable(f"{path} is neither a file nor a folder. Save its content to a file, and import that.")
    file = disk_file(path.resolve(), path.name)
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
        yield _sorted_within_limit(_in_archive(archive, skips))


def _sorted_within_limit(files: Iterator[SourceFile]) -> list[SourceFile]:
    found = list(islice(files, MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise Unimportable(f"The input has over the limit of {MAX_FILES:,} files. Import a part of it at a time.")
    return sorted(found, key=lambda file: file.name)


def disk_file(path: Path, name: str) -> SourceFile:
    """Describe the file at this whole path, which an import calls `name`."""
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
            skips.leave_out(readable(folder.name), "it is a memlib library, which is copied and not imported")
            continue
        for path in paths:
            name = readable(path.relative_to(top).as_posix())
            try:
                if _is_hidden(path.name):
                    skips.leave_out(name, _HIDDEN)
                elif path.is_symlink() or (path.is_dir() and path.resolve() != path):
                    skips.leave_out(name, _LINK)
                elif path.is_dir():
                    folders.append(path)
                elif path.is_file():
                    yield disk_file(path, name)
                else:
                    skips.leave_out(name, "it is not a regular file")
            except OSError as error:
                skips.damaged(name, cause_of(error))


def _in_archive(archive: zipfile.ZipFile, skips: Skips) -> Iterator[SourceFile]:
    for member in archive.infolist():
        if member.filename.endswith("/"):
            continue
        name = PurePosixPath(member.filename.replace("\\", "/"))
        if _is_hidden(name.name) or any(part in _PROGRAM_FOLDERS or part == ".trash" for part in name.parts):
            skips.leave_out(str(name), _HIDDEN)
        elif stat.S_ISLNK(member.external_attr >> 16):
            skips.leave_out(str(name), _LINK)
        # Other methods are unpacked without a bound on memory.
        elif member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            skips.damaged(str(name), "it is encrypted, or not packed with deflate: unpack it and import the folder")
        else:
            modified = LONG_AGO
            with suppress(ValueError):
                modified = datetime(*member.date_time, tzinfo=UTC)
            yield SourceFile(name, member.file_size, modified, partial(archive.open, member))


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _PROGRAM_FOLDERS


def recognise(files: Sequence[SourceFile], skips: Skips) -> list[FoundFile]:
    """Return the files that hold memory or conversations, judged by their first bytes and by the files beside them."""
    found = []
    for file in files:
        try:
            if format := _format_of(file, is_alone=len(files) == 1):
                found.append(FoundFile(format, file))
            else:
                skips.leave_out(str(file.name), "it is in no format that memlib imports")
        except READ_ERRORS as error:
            skips.damaged(str(file.name), cause_of(error))
    folders = _ToolFolders(files, found)
    wanted = []
    for each in found:
        if cause := folders.cause_to_leave_out(each):
            skips.leave_out(str(each.file.name), cause)
        else:
            wanted.append(each)
    return wanted


def _format_of(file: SourceFile, *, is_alone: bool) -> FileFormat | None:
    """Return a file's format by its name, or else by its first bytes. A file that was given alone may have any name."""
    name = file.name.name.lower()
    if name.removesuffix(".txt").endswith(_MARKDOWN_SUFFIXES):
        return FileFormat.MARKDOWN
    if _EXPORT.fullmatch(name):
        return FileFormat.EXPORT
    if _PACKED_TRANSCRIPT.fullmatch(name):
        return FileFormat.TRANSCRIPT
    if not (is_alone or name.endswith(_DATA_SUFFIXES + _TEXT_SUFFIXES)):
        return None
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES)
    if head.startswith(b"SQLite format 3\0"):
        return FileFormat.FACTS_TABLE
    # This comes before the signs, since a conversation can quote any format.
    if is_transcript(io.BytesIO(head), name):
        return FileFormat.TRANSCRIPT
    text = head.decode(json.detect_encoding(head), "replace").lstrip()
    opens_like_json = text.startswith(("{", "["))
    if (name.endswith(_DATA_SUFFIXES) or (is_alone and opens_like_json)) and (format := _format_by_sign(text)):
        return format
    if opens_like_json and file.size > len(head):
        with file.open() as stream:
            if is_transcript(stream, name):
                return FileFormat.TRANSCRIPT
    return FileFormat.EXPORT if is_alone and opens_like_json else None


def _format_by_sign(text: str) -> FileFormat | None:
    """Return the format whose sign comes first in some JSON, since a conversation can quote any format later on."""
    starts = {format: sign.start() for format, source in _SIGNS.items() if (sign := re.search(source, text))}
    return min(starts, key=lambda format: starts[format], default=None)


class _ToolFolders:
    """The folders of the input that belong to a known tool, whose settings, logs and attachments are not memory."""

    def __init__(self, files: Sequence[SourceFile], found: Sequence[FoundFile]) -> None:
        names = {file.name for _, file in found}
        self._structured = _structured_folders(names)
        self._workspaces = _openclaw_workspaces(names)
        self._indexed = {name.parent for name in names if name.name == "MEMORY.md"}
        self._chats = _chat_folders(files, found)

    def cause_to_leave_out(self, found: FoundFile) -> str | None:
        name = found.file.name
        if (
            found.format is FileFormat.MARKDOWN
            and not self._is_in_memory(name)
            and not self._chats.isdisjoint(name.parents)
        ):
            return "it may be a chat's attachment or a client's setting: import it by its own path to keep it"
        for folder in name.parents:
            first = name.parts[len(folder.parts)]
            if folder in self._structured and first in ("sessions", "index.sqlite"):
                return "it is the tool's own log or search index"
            is_memory = first.lower() in ("memory", "memory.md", "user.md") and "dreaming" not in name.parts
            if folder in self._workspaces and not is_memory:
                return "it is in OpenClaw's workspace but is not memory: import it by its own path to keep it"
        return None

    def _is_in_memory(self, name: PurePosixPath) -> bool:
        homes = (self._indexed, self._structured, self._workspaces)
        return "memory" in name.parts or any(not folders.isdisjoint(name.parents) for folders in homes)


def _structured_folders(names: set[PurePosixPath]) -> set[PurePosixPath]:
    """Return the folders that have `shared/soul.md`, `episodes/live`, or both `shared` and `profile.md`."""
    folders = set()
    for name in names:
        for folder in name.parents:
            below = name.parts[len(folder.parts) :]
            has_profile = below[0] == "shared" and folder / "profile.md" in names
            if has_profile or below[:2] in (("shared", "soul.md"), ("episodes", "live")):
                folders.add(folder)
    return folders


def _openclaw_workspaces(names: set[PurePosixPath]) -> set[PurePosixPath]:
    """Return the folders that have `SOUL.md`, or another of OpenClaw's files beside its daily notes."""
    with_own_file = {name.parent for name in names if name.name in _OPENCLAW_FILES}
    with_daily_notes = {name.parent.parent for name in names if _DAILY_NOTE.fullmatch(str(name))}
    with_soul = {name.parent for name in names if name.name == "SOUL.md"}
    return with_own_file & (with_daily_notes | with_soul)


def _chat_folders(files: Sequence[SourceFile], found: Sequence[FoundFile]) -> set[PurePosixPath]:
    """Return the folders that are a whole chat export, or the home of a client that keeps its transcripts there."""
    with_export = {file.name.parent for format, file in found if format is FileFormat.EXPORT}
    with_extras = {file.name.parent for file in files if file.name.name in _BESIDE_AN_EXPORT}
    transcripts = [
        file.name for format, file in found if format is FileFormat.TRANSCRIPT and ".jsonl" in file.name.name
    ]
    homes = {
        folder.parent for name in transcripts for folder in name.parents if folder.name in ("projects", "sessions")
    }
    return (with_export & with_extras) | homes
