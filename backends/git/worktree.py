"""Reading the working tree: what a person sees there, and how it compares with what is committed.

Each function takes many files for a handful of git commands.
"""

from __future__ import annotations

import hashlib
import json
import os
import posixpath
import re
import stat
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from memlib.backends.errors import NotFound, StoreError, TooLarge, Unreadable
from memlib.backends.git.command import quoted_lines, store_errors, terminated
from memlib.backends.git.repository import EXECUTABLE, FILE, LINK, Blob, Repository, ancestors
from memlib.backends.store import outcome
from memlib.local.platforms import is_read_only

KEEP_FILE = ".gitkeep"
"""The file that stands in an empty folder, since git stores none."""
_CHUNK = 1 << 16

_MOST_BYTES_HASHED = 8 << 20
"""The largest file for which a listing gives a version: the library may share its folder with videos."""

_SAME_EVENT_SECONDS = 60


class PathState(NamedTuple):
    """What one path holds in the working tree, and what in a commit."""

    on_disk: Blob | None
    """The file's exact bytes, where there is a file."""
    committed: Blob | None
    converted: bool = False
    """Whether the two differ only by what a checkout does: line ends and filters."""

    @property
    def current(self) -> Blob | None:
        """What the store holds at this path."""
        return self.committed if self.converted else self.on_disk

    @property
    def edited(self) -> bool:
        """Whether a committed file has uncommitted changes."""
        return None not in (self.on_disk, self.committed) and self.current != self.committed


def survey(repository: Repository, tip: str | None, paths: Collection[str]) -> dict[str, PathState]:
    """Compare the paths with a commit. A file that cannot be read raises `OSError`."""
    on_disk = {path: disk_blob(repository, path) for path in paths}
    return compare(repository, on_disk, repository.blobs_at(tip, paths))


def compare(
    repository: Repository, on_disk: Mapping[str, Blob | None], committed: Mapping[str, Blob]
) -> dict[str, PathState]:
    """Tell edits from conversions, by content: git's own verdict is blind to files marked `assume-unchanged`."""
    seen, doubtful = {}, []
    for path, file in on_disk.items():
        blob = committed.get(path)
        if file and blob:
            if file.id == blob.id:
                file = blob
            elif file.mode != LINK:
                file = file._replace(mode=EXECUTABLE if blob.mode == EXECUTABLE else FILE)
                doubtful.append(path)
        seen[path] = PathState(file, blob)
    if doubtful:
        filtered = repository.git.attempt("hash-object", "--stdin-paths", stdin=quoted_lines(doubtful)).text.split()
        cleaned = dict(zip(doubtful, filtered, strict=False))
        for path in doubtful:
            # A checkout may have had core.autocrlf set on its command line alone, so CRLF is tried in any case.
            if committed[path].id in (cleaned.get(path), _id_with_plain_line_ends(repository, path)):
                seen[path] = seen[path]._replace(converted=True)
    return seen


def disk_blob(repository: Repository, path: str) -> Blob | None:
    """Return the exact bytes of the file or link at a path; None for nothing, a folder, or a path through a link."""
    file = repository.top / path
    try:
        status = file.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if in_the_way(repository, path):
        return None
    if stat.S_ISLNK(status.st_mode):
        return Blob(LINK, repository.blob_id(link_text(file)))
    if not stat.S_ISREG(status.st_mode):
        return None
    with file.open("rb") as stream:
        return Blob(FILE, repository.blob_id_of(status.st_size, iter(lambda: stream.read(_CHUNK), b"")))


def link_text(link: Path) -> bytes:
    """Return a symbolic link's target, as the bytes that git stores."""
    return os.fsencode(os.readlink(link))


def in_the_way(repository: Repository, path: str) -> str | None:
    """Return the file or link that stands where the path needs a folder."""
    for folder in ancestors(path):
        place = os.path.join(repository.top, folder)
        if os.path.islink(place) or os.path.isfile(place):
            return folder
    return None


def leaves(repository: Repository, path: str) -> tuple[list[str], list[str]]:
    """Return the files and links, and the empty folders, at or below a path."""
    place = repository.top / path
    if place.is_symlink() or not place.is_dir():
        return [path] if os.path.lexists(place) else [], []
    below = [leaves(repository, f"{path}/{name}") for name in sorted(os.listdir(place))]
    if not below:
        return [], [path]
    return [file for files, _ in below for file in files], [folder for _, folders in below for folder in folders]


def ignoring_rules(repository: Repository, paths: Collection[str]) -> dict[str, str]:
    """Return the rule, and where it stands, for each path that git is told to ignore.

    A keep file goes by its folder.
    """
    if not paths:
        return {}
    # The leading dot keeps a name that starts with a colon from being read as pathspec magic.
    asked = {f"./{path.removesuffix('/' + KEEP_FILE)}": path for path in paths}
    result = repository.git.attempt("check-ignore", "-z", "--stdin", "--verbose", "--no-index", stdin=terminated(asked))
    if result.code > 1:
        raise repository.git.failure("check-ignore", result)
    fields = iter(result.fields)
    return {
        asked[path]: f"`{pattern}` in {source}, line {line}"
        for source, line, pattern, path in zip(fields, fields, fields, fields, strict=True)
        if not pattern.startswith("!")
    }


def filters(repository: Repository, paths: Collection[str]) -> dict[str, str]:
    """Return the filter's name for each path that git would pass through one."""
    fields = repository.git.run("check-attr", "-z", "--stdin", "filter", stdin=terminated(paths)).fields
    found = zip(fields[::3], fields[2::3], strict=True)
    return {path: name for path, name in found if name not in ("unspecified", "unset")}


def _id_with_plain_line_ends(repository: Repository, path: str) -> str | None:
    with (repository.top / path).open("rb") as stream:
        start = stream.read(_CHUNK)
        return repository.blob_id((start + stream.read()).replace(b"\r\n", b"\n")) if b"\r\n" in start else None


class FileDescription(NamedTuple):
    """What the working tree and history say of one path, from which the store makes an entry."""

    is_folder: bool
    size: int | None
    modified: datetime
    version: str | None = None
    writable: bool = True
    converted: bool = False


def describe(repository: Repository, paths: Collection[str]) -> dict[str, FileDescription]:
    """Describe those of the paths that exist. A link is described as a file without a version."""
    statuses, on_disk = {}, {}
    with repository.steady():
        for path in paths:
            with suppress(FileNotFoundError, NotADirectoryError):
                status = statuses[path] = os.lstat(os.path.join(repository.top, path))
                if stat.S_ISREG(status.st_mode) and status.st_size <= _MOST_BYTES_HASHED:
                    with suppress(PermissionError):
                        on_disk[path] = disk_blob(repository, path)
        return _against_history(repository, statuses, on_disk)


def read(
    repository: Repository, paths: Collection[str], limit: int
) -> dict[str, tuple[FileDescription, bytes] | StoreError]:
    """Return each file's bytes: as committed where the checkout has only converted them, else as they stand."""
    with repository.steady():
        loaded = {path: outcome(_load, repository, path, limit) for path in paths}
        files = {path: file for path, file in loaded.items() if not isinstance(file, StoreError)}
        descriptions = _against_history(
            repository,
            {path: status for path, (status, _) in files.items()},
            {path: Blob(FILE, repository.blob_id(data)) for path, (_, data) in files.items()},
        )
    results: dict[str, tuple[FileDescription, bytes] | StoreError] = {}
    converted = {}
    for path, file in loaded.items():
        if isinstance(file, StoreError):
            results[path] = file
        elif not descriptions[path].converted:
            results[path] = descriptions[path]._replace(size=len(file[1])), file[1]
        elif (descriptions[path].size or 0) > limit:
            results[path] = _too_large(path, limit)
        else:
            converted[path] = descriptions[path].version or ""
    for path, data in zip(converted, repository.contents(list(converted.values())), strict=True):
        results[path] = descriptions[path], data
    return results


@store_errors()
def _load(repository: Repository, path: str, limit: int) -> tuple[os.stat_result, bytes]:
    file = repository.top / path
    if not os.path.lexists(file):
        raise NotFound(f"There is no file {path} in {repository.top}.")
    status = file.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable(f"{path or file} is not an ordinary file, so it cannot be read.")
    if status.st_size > limit or len(data := file.read_bytes()) > limit:
        raise _too_large(path, limit)
    return status, data


def _too_large(path: str, limit: int) -> TooLarge:
    return TooLarge(f"{path} is over the limit of {limit:,} bytes, so it was not read.")


def _against_history(
    repository: Repository, statuses: Mapping[str, os.stat_result], on_disk: Mapping[str, Blob | None]
) -> dict[str, FileDescription]:
    tip = repository.resolve("HEAD") if on_disk else None
    committed = repository.blobs_at(tip, on_disk)
    seen = compare(repository, on_disk, committed)
    converted = [path for path in seen if seen[path].converted]
    sizes = dict(zip(converted, repository.sizes([committed[path].id for path in converted]), strict=True))
    unedited = {path for path in committed if not seen[path].edited}
    times: dict[str, int] = {}
    for folder in {posixpath.dirname(path) for path in unedited}:
        times |= commit_times(repository, tip or "HEAD", folder)

    descriptions = {}
    for path, status in statuses.items():
        is_folder = stat.S_ISDIR(status.st_mode)
        description = FileDescription(
            is_folder,
            None if is_folder else sizes.get(path, status.st_size),
            modified(status.st_mtime, times.get(path) if path in unedited else None),
            writable=not is_read_only(status) and (path in unedited or path not in committed),
        )
        if (file := seen.get(path)) and file.current:
            description = description._replace(version=file.current.id, converted=file.converted)
        descriptions[path] = description
    return descriptions


def modified(on_disk: float, committed: int | None = None) -> datetime:
    """Return the file's own time, unless it is so much later than its commit that a checkout must have set it."""
    checked_out = committed is not None and on_disk - committed > _SAME_EVENT_SECONDS
    return datetime.fromtimestamp(committed if committed is not None and checked_out else on_disk, UTC)


def commit_times(repository: Repository, tip: str, folder: str) -> dict[str, int]:
    """Return when each file directly in the folder was last committed. A cache leaves only new commits to be read.

    A checkout stamps each file with its own time, so history has to be asked.
    """
    cache = repository.own_dir / f"times-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}.json"
    try:
        known_tip, times = json.loads(cache.read_bytes())
    except (OSError, ValueError):
        known_tip, times = None, {}
    if known_tip == tip:
        return dict(times)
    span = [tip, f"^{known_tip}"] if known_tip else [tip]
    pattern = posixpath.join(re.sub(r"[*?\[\\]", r"\\\g<0>", folder), "*")
    options = ("--reverse", "--name-status", "--format=%x01%at", "--ignore-missing")
    fields, time = iter(repository.log(*options, *span, "--", f":(glob){pattern}")), 0
    for field in fields:
        if field.startswith("\x01"):
            time = int(field[1:] or 0)
        elif field.strip() == "D":
            times.pop(next(fields), None)
        else:
            times[next(fields)] = time
    with suppress(OSError):
        repository.own_dir.mkdir(exist_ok=True)
        cache.write_text(json.dumps([tip, times]), encoding="ascii")
    return dict(times)
