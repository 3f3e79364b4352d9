"""Describe and read what stands in the working tree, many files for a handful of git commands."""

from __future__ import annotations

import os
import posixpath
import stat
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from memlib.backends.errors import NotFound, StoreError, TooLarge, Unreadable
from memlib.backends.git.command import store_errors
from memlib.backends.git.repository import FILE, Blob, Repository
from memlib.backends.git.times import commit_times, modified
from memlib.backends.git.worktree import compare, disk_blob
from memlib.backends.store import outcome
from memlib.local.platforms import is_read_only

_MOST_BYTES_HASHED = 8 << 20
"""A listing leaves out the version of a larger file: the library may share its folder with videos."""


class Description(NamedTuple):
    is_folder: bool
    size: int | None
    modified: datetime
    version: str | None = None
    writable: bool = True
    converted: bool = False


def describe(repository: Repository, paths: Collection[str]) -> dict[str, Description]:
    """Those of the paths that exist. A link is described as a file without a version."""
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
) -> dict[str, tuple[Description, bytes] | StoreError]:
    """Each file's bytes: as committed where the checkout has only converted them, else as they stand."""
    with repository.steady():
        loaded = {path: outcome(_load, repository, path, limit) for path in paths}
        files = {path: file for path, file in loaded.items() if not isinstance(file, StoreError)}
        descriptions = _against_history(
            repository,
            {path: status for path, (status, _) in files.items()},
            {path: Blob(FILE, repository.blob_id(data)) for path, (_, data) in files.items()},
        )
    results: dict[str, tuple[Description, bytes] | StoreError] = {}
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
) -> dict[str, Description]:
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
        description = Description(
            is_folder,
            None if is_folder else sizes.get(path, status.st_size),
            modified(status.st_mtime, times.get(path) if path in unedited else None),
            writable=not is_read_only(status) and (path in unedited or path not in committed),
        )
        if (file := seen.get(path)) and file.current:
            description = description._replace(version=file.current.id, converted=file.converted)
        descriptions[path] = description
    return descriptions
