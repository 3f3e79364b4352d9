"""From the text after `git:` to a repository and a folder in it."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
from pathlib import Path

from memlib.backends.errors import BadName, NotFound, Unreachable
from memlib.backends.git.command import Git, without_password
from memlib.backends.git.repository import Repository
from memlib.local.platforms import locked

CLONE_TIMEOUT = 300.0
# Git's own rule: a colon before any slash makes a URL. One letter before it is a Windows drive.
_URL = re.compile(r"[^/\\:]{2,}:")


def remote_of(target: str, home: Path) -> tuple[str, str] | None:
    """The URL or bare repository that a target names, and the folder after its `#`. None for a working tree."""
    if _URL.match(target) and not os.path.exists(target):
        url, _, folder = target.partition("#")
        if url.startswith("-"):
            raise BadName(f"{url!r} is not a URL: git would take it for an option.")
        return url, _checked(folder)
    for end in [len(target), *(found.start() for found in re.finditer("#", target))]:
        path = _absolute(target[:end])
        # A bare repository on a disk that is not mounted now is offline, not missing.
        if _is_bare(path) or (not path.exists() and _clone_folder(str(path), home).exists()):
            return str(path), _checked(target[end + 1 :])
    return None


def open_working_tree(target: str | Path, *, create: bool) -> tuple[Repository, str]:
    """The repository around a folder, and the folder's path in it. `create` makes what is missing of either."""
    place = _absolute(target)
    if holder := next((folder for folder in (place, *place.parents) if _is_bare(folder)), None):
        raise BadName(f"{place} is among git's own files. For a folder in a bare repository, use git:{holder}#folder.")
    if place.exists() and not place.is_dir():
        raise NotFound(f"{place} is a file, not a folder.")
    if create:
        place.mkdir(parents=True, exist_ok=True)
    elif not place.is_dir():
        raise NotFound(f"There is no folder {place}.")
    repository = _discover(place, managed=False)
    if repository is None and create:
        with locked(place):
            if _discover(place, managed=False) is None:
                Git(place).run("init", "--quiet")
        repository = _discover(place, managed=False)
    if repository is None:
        raise NotFound(f"{place} is not in a git repository. Run `git init` there, or leave out `git:`.")
    return repository, "/".join(place.parts[len(repository.top.parts) :])


def open_clone(url: str, home: Path) -> Repository:
    """memlib's own clone of a remote, made on first use."""
    place = _clone_folder(url, home)
    if not place.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        with locked(place.parent):
            if not place.exists():
                _clone(url, place)
    if not (place / ".git").exists() or (repository := _discover(place, managed=True)) is None:
        raise NotFound(f"memlib's clone in {place} is damaged. Move it away, and memlib clones again.")
    return repository


def clear_workshop(clone: Path) -> Path:
    """Remove what a killed `_clone` left beside this clone. The caller holds the lock of the folder around both."""
    workshop = clone.parent / "cloning"
    shutil.rmtree(workshop, ignore_errors=True)
    return workshop


def _clone(url: str, place: Path) -> None:
    """Clone under another name first, so that a kill leaves no half of a clone in use."""
    workshop = clear_workshop(place)
    template, clone = workshop / "template", workshop / os.urandom(4).hex()
    (template / "info").mkdir(parents=True)
    # This file outranks the repository's own attributes, so the clone's files are the blobs' exact bytes.
    # `filter` must stay visible, since writes are refused under it. Git LFS is switched off by its settings instead.
    (template / "info" / "attributes").write_bytes(b"* -text -ident -working-tree-encoding\n")
    no_lfs = (f"--config=filter.lfs.{setting}" for setting in ("process=", "smudge=", "clean=", "required=false"))
    options = ("--quiet", "--origin=origin", "--no-tags", f"--template={template}", *no_lfs)
    try:
        result = Git(workshop).attempt("clone", *options, "--", url, str(clone), timeout=CLONE_TIMEOUT)
        if result.code:
            missing = re.search("not found|does not exist|not appear to be a git repository", result.errors)
            raise (NotFound if missing else Unreachable)(
                f"Cannot clone {without_password(url)}: {result.cause}. "
                "Check the address, and that `git clone` works without asking for a password."
            )
        clone.rename(place)
    finally:
        shutil.rmtree(workshop, ignore_errors=True)


def _discover(place: Path, *, managed: bool) -> Repository | None:
    git = Git(place)
    result = git.attempt("rev-parse", "--show-object-format", "--show-toplevel", "--git-dir", "--git-common-dir")
    if "not a git repository" in result.errors:
        return None
    if result.code:
        raise git.failure("rev-parse", result)
    hash_name, *folders = result.text.split("\n")
    if len(folders) != 3:
        raise BadName(f"The path of the repository around {str(place)!r} holds a line break. Rename that folder.")
    top, git_dir, common_dir = ((place / folder).resolve() for folder in folders)
    return Repository(top, git_dir, common_dir, hash_name, managed=managed)


def _clone_folder(url: str, home: Path) -> Path:
    name = re.sub(r"\W+", "-", re.split(r"[/\\:]", url.rstrip("/"))[-1].removesuffix(".git"))[:30]
    return _absolute(home) / "git" / f"{name}-{hashlib.sha256(os.fsencode(url)).hexdigest()[:12]}"


def _is_bare(path: Path) -> bool:
    return os.path.isfile(path / "HEAD") and os.path.isdir(path / "objects") and os.path.isdir(path / "refs")


def _absolute(path: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _checked(folder: str) -> str:
    parts = [part for part in folder.split("/") if part not in ("", ".")]
    if "\\" in folder or any(part.lower() in ("..", ".git") for part in parts):
        raise BadName(f"#{folder} leads out of the repository's files. Name a folder in it, such as #notes/Memory.")
    return "/".join(parts)
