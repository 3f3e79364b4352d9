"""What a person sees in the working tree, and how it compares with what is committed."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from memlib.backends.git.command import quoted_lines, terminated
from memlib.backends.git.repository import EXECUTABLE, FILE, LINK, Blob, Repository, ancestors

KEEP_FILE = ".gitkeep"
"""Git stores no empty folder, so this file stands in one."""
_CHUNK = 1 << 16


class Seen(NamedTuple):
    """One path, in the working tree and in a commit."""

    on_disk: Blob | None
    """The file's exact bytes, where there is a file."""
    committed: Blob | None
    converted: bool = False
    """The two differ only by what a checkout does: line ends and filters."""

    @property
    def current(self) -> Blob | None:
        """What the store holds at this path."""
        return self.committed if self.converted else self.on_disk

    @property
    def edited(self) -> bool:
        """Whether a committed file has uncommitted changes."""
        return None not in (self.on_disk, self.committed) and self.current != self.committed


def survey(repository: Repository, tip: str | None, paths: Collection[str]) -> dict[str, Seen]:
    """Compare the paths with a commit. A file that cannot be read raises `OSError`."""
    on_disk = {path: disk_blob(repository, path) for path in paths}
    return compare(repository, on_disk, repository.blobs_at(tip, paths))


def compare(
    repository: Repository, on_disk: Mapping[str, Blob | None], committed: Mapping[str, Blob]
) -> dict[str, Seen]:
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
        seen[path] = Seen(file, blob)
    if doubtful:
        filtered = repository.git.attempt("hash-object", "--stdin-paths", stdin=quoted_lines(doubtful)).text.split()
        cleaned = dict(zip(doubtful, filtered, strict=False))
        for path in doubtful:
            # A checkout may have had core.autocrlf set on its command line alone, so CRLF is tried in any case.
            if committed[path].id in (cleaned.get(path), _id_with_plain_line_ends(repository, path)):
                seen[path] = seen[path]._replace(converted=True)
    return seen


def disk_blob(repository: Repository, path: str) -> Blob | None:
    """The exact bytes of the file or link at a path; None for nothing, a folder, or a path through a link."""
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
    return os.fsencode(os.readlink(link))


def in_the_way(repository: Repository, path: str) -> str | None:
    """The file or link that stands where the path needs a folder."""
    for folder in ancestors(path):
        place = os.path.join(repository.top, folder)
        if os.path.islink(place) or os.path.isfile(place):
            return folder
    return None


def leaves(repository: Repository, path: str) -> tuple[list[str], list[str]]:
    """The files and links, and the empty folders, at or below a path."""
    place = repository.top / path
    if place.is_symlink() or not place.is_dir():
        return [path] if os.path.lexists(place) else [], []
    below = [leaves(repository, f"{path}/{name}") for name in sorted(os.listdir(place))]
    if not below:
        return [], [path]
    return [file for files, _ in below for file in files], [folder for _, folders in below for folder in folders]


def ignoring_rules(repository: Repository, paths: Collection[str]) -> dict[str, str]:
    """For each path that git is told to ignore, the rule and where it stands. A keep file goes by its folder."""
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
    """For each path that git would pass through a filter, the filter's name."""
    fields = repository.git.run("check-attr", "-z", "--stdin", "filter", stdin=terminated(paths)).fields
    found = zip(fields[::3], fields[2::3], strict=True)
    return {path: name for path, name in found if name not in ("unspecified", "unset")}


def _id_with_plain_line_ends(repository: Repository, path: str) -> str | None:
    with (repository.top / path).open("rb") as stream:
        start = stream.read(_CHUNK)
        return repository.blob_id((start + stream.read()).replace(b"\r\n", b"\n")) if b"\r\n" in start else None
