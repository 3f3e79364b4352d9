"""A git repository: its objects, refs and settings, and finding or cloning the one that a location names.

Paths here start at the top of the working tree and use `/`.
"""

from __future__ import annotations

import hashlib
import os
import posixpath
import re
import shutil
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from memlib.backends.errors import BadName, Changed, NotFound, Unreachable, Unreadable
from memlib.backends.git.command import Git, quoted_lines, terminated, without_password
from memlib.local import folders
from memlib.local.platforms import locked

FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
SIGNATURE = "memlib: "
"""The start of the subject of every commit that memlib makes."""
STALE_LOCK_SECONDS = 10.0
"""The age at which a ref's lock has lost its process. Git holds one for milliseconds."""
_MOST_NAMED_PATHS = 40
_WAITS_FOR_A_TURN = 4

CLONE_TIMEOUT = 300.0
# Git's own rule: a colon before any slash makes a URL. One letter before it is a Windows drive.
_URL = re.compile(r"[^/\\:]{2,}:")


class Blob(NamedTuple):
    """A file as git records it: its mode, and the ID of its bytes."""

    mode: str
    id: str


Edits = Mapping[str, Blob | None]
"""What each path holds after a change; None for nothing."""


class StagedFile(NamedTuple):
    """A path's entry in the user's index."""

    id: str
    sparse: bool
    """Whether git has been told to leave the path out of the working tree."""


class GitCommit(NamedTuple):
    """A commit's message, and what it changed."""

    message: str
    edits: Edits
    """The changes against its parent. Empty for a merge."""


class Repository:
    """One working tree and its git folder."""

    def __init__(self, top: Path, git_dir: Path, common_dir: Path, hash_name: str, *, managed: bool) -> None:
        self.git = Git(top)
        self.top = top
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.managed = managed
        """Whether this is memlib's own clone, in which no person works."""
        self.own_dir = git_dir / "memlib"
        self.settings: dict[str, str] = {}
        self._hash_name = hash_name
        self._no_id = "0" * len(self.blob_id(b""))
        self._empty_tree = hashlib.new(hash_name, b"tree 0\0").hexdigest()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Take turns with every other memlib that changes this working tree, and read the settings afresh."""
        self.own_dir.mkdir(exist_ok=True)
        with ExitStack() as turn:
            # A turn can include a slow network, so one wait for the lock may not be enough.
            for waits_left in reversed(range(_WAITS_FOR_A_TURN)):
                with suppress(TimeoutError) if waits_left else nullcontext():
                    turn.enter_context(locked(self.own_dir))
                    break
            turn.callback(shutil.rmtree, self.own_dir / "scratch", ignore_errors=True)
            self.read_settings()
            yield

    def steady(self) -> AbstractContextManager[object]:
        """Return a lock that keeps readers from the moment in which branch and working tree differ.

        It is never held over the network.
        """
        return locked(self.git_dir)

    def scratch(self) -> Path:
        """Make a folder that lasts until the end of `writing`."""
        folder = self.own_dir / "scratch" / os.urandom(6).hex()
        folder.mkdir(parents=True)
        return folder

    def read_settings(self) -> None:
        """Read git's configuration, and choose the settings with which memlib overrides it."""
        self.git.overrides = {}
        listed = (field.partition("\n") for field in self.git.run("config", "--list", "-z").fields)
        self.settings = {name: value if newline else "true" for name, newline, value in listed}
        # Git does not flush loose objects or refs unless asked to.
        self.git.overrides["core.fsync"] = "committed,reference"
        if self.settings.get("memlib.hooks", "").lower() not in ("true", "yes", "on", "1"):
            self.git.overrides["core.hooksPath"] = os.devnull
        for name, fallback in (("user.name", "memlib"), ("user.email", "memlib@localhost")):
            if not self.settings.get(name):
                self.git.overrides[name] = fallback

    def hook_notices(self) -> list[str]:
        """Return a notice that the user's git hooks are being skipped, until they have chosen."""
        folder = self.top / os.path.expanduser(self.settings.get("core.hookspath", self.common_dir / "hooks"))
        hooks = [name for name in ("pre-commit", "pre-push") if (folder / name).is_file()]
        if not hooks or "memlib.hooks" in self.settings:
            return []
        return [
            f"memlib's commits skip the git hooks in {folder} ({', '.join(hooks)}). Run `git config memlib.hooks true` "
            "to have pre-push check them, or `git config memlib.hooks false` to end this notice."
        ]

    def blob_id(self, data: bytes) -> str:
        """Return the ID that git gives these bytes."""
        return self.blob_id_of(len(data), [data])

    def blob_id_of(self, size: int, chunks: Iterable[bytes]) -> str:
        digest = hashlib.new(self._hash_name, b"blob %d\0" % size)
        for chunk in chunks:
            digest.update(chunk)
        return digest.hexdigest()

    def resolve(self, ref: str) -> str | None:
        """Return the commit that a ref names, or None if it is unborn."""
        result = self.git.attempt("rev-parse", "--quiet", "--verify", ref)
        if result.code > 1:
            raise self.git.failure("rev-parse", result)
        return result.text or None

    def merge_base(self, one: str | None, other: str | None) -> str | None:
        if one is None or other is None:
            return None
        if one == other:
            return one
        return self.git.attempt("merge-base", one, other).text or None

    def blobs_at(self, commit: str | None, paths: Collection[str]) -> dict[str, Blob]:
        """Return those of the paths that are files in the commit."""
        listed = self._listing(("ls-tree", "-z", commit), paths) if commit else ()
        return {path: Blob(mode, id) for path, (mode, kind, id) in listed if kind != "tree"}

    def staged(self, paths: Collection[str]) -> dict[str, StagedFile]:
        """Return those of the paths that the user's index holds."""
        listed = self._listing(("ls-files", "-z", "--stage", "-t"), paths)
        return {path: StagedFile(id, sparse=tag == "S") for path, (tag, _, id, _) in listed}

    def _listing(self, command: Sequence[str], paths: Collection[str]) -> Iterator[tuple[str, list[str]]]:
        wanted = set(paths)
        for batch in _pathspecs(wanted):
            for field in self.git.run(*command, "--", *batch).fields:
                description, _, path = field.partition("\t")
                if path in wanted:
                    yield path, description.split()

    def difference(self, old: str | None, new: str | None) -> Edits:
        """Return the edits that turn one commit's files into another's."""
        if old == new:
            return {}
        trees = (old or self._empty_tree, new or self._empty_tree)
        fields = self.git.run("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", *trees).fields
        return {path: _new_blob(raw) for raw, path in zip(fields[::2], fields[1::2], strict=True)}

    def commits(self, since: str | None, until: str | None) -> list[GitCommit]:
        """Return the commits that `until` has and `since` lacks, oldest first."""
        if until is None or since == until:
            return []
        span = [until, f"^{since}"] if since else [until]
        fields = iter(self.log("--reverse", "--raw", "--no-abbrev", "--format=%x01%B", *span, "--"))
        found: list[tuple[str, dict[str, Blob | None]]] = []
        for field in fields:
            if field.startswith("\x01"):
                found.append((field[1:], {}))
            elif field.lstrip().startswith(":"):
                found[-1][1][next(fields)] = _new_blob(field)
        return [GitCommit(*commit) for commit in found]

    def log(self, *arguments: str) -> list[str]:
        """Return the fields of `git log`, whatever the user's settings for it."""
        plain = ("-z", "--root", "--no-renames", "--no-follow", "--no-color", "--no-show-signature", "--encoding=UTF-8")
        return self.git.run("log", *plain, *arguments).fields

    def sizes(self, ids: Sequence[str]) -> list[int]:
        if not ids:
            return []
        lines = self.git.run("cat-file", "--batch-check", stdin="\n".join(ids).encode()).output.splitlines()
        return [_size(line) for line in lines]

    def contents(self, ids: Sequence[str]) -> list[bytes]:
        """Return the blobs' exact bytes."""
        if not ids:
            return []
        output = self.git.run("cat-file", "--batch", stdin="\n".join(ids).encode()).output
        contents, position = [], 0
        for _ in ids:
            start = output.index(b"\n", position) + 1
            end = start + _size(output[position:start])
            contents.append(output[start:end])
            position = end + 1
        return contents

    def add_blobs(self, sources: Mapping[str, bytes | Path]) -> None:
        """Store bytes, or a file's bytes, unfiltered. Raises `Changed` if a file no longer has the ID given for it."""
        if not sources:
            return
        folder = self.scratch()
        files = {id: source if isinstance(source, Path) else folder / id for id, source in sources.items()}
        for id, source in sources.items():
            if isinstance(source, bytes):
                files[id].write_bytes(source)
        stored = self.git.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=quoted_lines(files.values()))
        for (id, file), stored_id in zip(files.items(), stored.text.split(), strict=True):
            if id != stored_id:
                raise Changed(f"{file} was edited while memlib read it. Nothing was committed; try again.")

    def edit_index(self, index: Path, edits: Edits) -> None:
        """Apply the edits to an index file. Raises `BadName` for a path that git cannot hold."""
        lines = (
            f"{blob.mode} {blob.id}\t{path}" if blob else f"0 {self._no_id}\t{path}" for path, blob in edits.items()
        )
        result = self.git.run("update-index", "-z", "--index-info", stdin=terminated(lines), index=index)
        if "Ignoring path" in result.errors:
            raise BadName(f"git cannot hold that name ({result.cause}). Choose another.")

    def commit(self, parents: Sequence[str | None], edits: Edits, message: str) -> str:
        """Make a commit of the first parent's files with these edits. No ref, and nothing of the user's, changes."""
        index = self.scratch() / "index"
        if parents[0]:
            self.git.run("read-tree", parents[0], index=index)
        self.edit_index(index, edits)
        tree = self.git.run("write-tree", index=index).text
        lineage = [part for parent in parents if parent for part in ("-p", parent)]
        text = f"{SIGNATURE}{message}\n".encode(errors="replace")
        return self.git.run("commit-tree", "--no-gpg-sign", *lineage, tree, stdin=text).text


def _pathspecs(paths: Collection[str]) -> list[list[str]]:
    """Return pathspecs that cover the paths, in batches that fit a command line on Windows.

    Many paths are named by their folders, so the answer may hold more than was asked.
    """
    if len(paths) > _MOST_NAMED_PATHS:
        paths = {posixpath.join(posixpath.dirname(path), "") or "./" for path in paths}
    specs = [f":(literal){path}" for path in sorted(paths)]
    return [specs[start : start + _MOST_NAMED_PATHS] for start in range(0, len(specs), _MOST_NAMED_PATHS)]


def ancestors(path: str) -> Iterator[str]:
    """Yield the folders that hold a path, innermost first, without the top."""
    while path := posixpath.dirname(path):
        yield path


def clear_stale_locks(*locks: Path) -> None:
    """Wait for ref locks that a killed run may have left, and remove those that nobody releases."""
    for lock in locks:
        deadline = time.monotonic() + STALE_LOCK_SECONDS
        with suppress(FileNotFoundError, NotADirectoryError):
            while time.time() - lock.stat().st_mtime < STALE_LOCK_SECONDS and time.monotonic() < deadline:
                time.sleep(0.02)
            lock.unlink()


def _new_blob(raw: str) -> Blob | None:
    """Return the new side of a line of git's raw diff format."""
    _, mode, _, id, status = raw.split()
    return None if status == "D" else Blob(mode, id)


def _size(header: bytes) -> int:
    id, *_, size = header.decode().split()
    if not size.isdigit():
        raise Unreadable(f"The repository has lost object {id}. Run `git fsck`, or clone it again.")
    return int(size)


def remote_of(target: str, home: Path) -> tuple[str, str] | None:
    """Return the URL or bare repository that a target names, and the folder after its `#`. None for a working tree."""
    if _URL.match(target) and not os.path.exists(target):
        url, _, folder = target.partition("#")
        if url.startswith("-"):
            raise BadName(f"{url!r} is not a URL: git would take it for an option.")
        return url, _checked_folder(folder)
    for end in [len(target), *(found.start() for found in re.finditer("#", target))]:
        path = _absolute(target[:end])
        # A bare repository on a disk that is not mounted now is offline, not missing.
        if _is_bare(path) or (not path.exists() and _clone_folder(str(path), home).exists()):
            return str(path), _checked_folder(target[end + 1 :])
    return None


def open_working_tree(target: str | Path, *, create: bool) -> tuple[Repository, str]:
    """Return the repository around a folder, and the folder's path in it. `create` makes what is missing of either."""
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
    """Return memlib's own clone of a remote, made on first use."""
    place = _clone_folder(url, home)
    if not place.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        with locked(place.parent):
            if not place.exists():
                _clone(url, place)
    if not (place / ".git").exists() or (repository := _discover(place, managed=True)) is None:
        raise NotFound(f"memlib's clone in {place} is damaged. Move it away, and memlib clones again.")
    return repository


def clear_partial_clones(clone: Path) -> Path:
    """Remove what a killed `_clone` left beside this clone. The caller holds the lock of the folder around both."""
    partial_clones = clone.parent / "cloning"
    shutil.rmtree(partial_clones, ignore_errors=True)
    return partial_clones


def _clone(url: str, place: Path) -> None:
    """Clone under another name first, so that a kill leaves no half of a clone in use."""
    partial_clones = clear_partial_clones(place)
    template, clone = partial_clones / "template", partial_clones / os.urandom(4).hex()
    (template / "info").mkdir(parents=True)
    # This file outranks the repository's own attributes, so the clone's files are the blobs' exact bytes.
    # `filter` must stay visible, since writes are refused under it. Git LFS is switched off by its settings instead.
    (template / "info" / "attributes").write_bytes(b"* -text -ident -working-tree-encoding\n")
    no_lfs = (f"--config=filter.lfs.{setting}" for setting in ("process=", "smudge=", "clean=", "required=false"))
    options = ("--quiet", "--origin=origin", "--no-tags", f"--template={template}", *no_lfs)
    try:
        result = Git(partial_clones).attempt("clone", *options, "--", url, str(clone), timeout=CLONE_TIMEOUT)
        if result.code:
            missing = re.search("not found|does not exist|not appear to be a git repository", result.errors)
            raise (NotFound if missing else Unreachable)(
                f"Cannot clone {without_password(url)}: {result.cause}. "
                "Check the address, and that `git clone` works without asking for a password."
            )
        clone.rename(place)
    finally:
        shutil.rmtree(partial_clones, ignore_errors=True)


def _discover(place: Path, *, managed: bool) -> Repository | None:
    """Return the repository around a folder, if there is one."""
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
    return folders.CLONES.path(_absolute(home)) / f"{name}-{hashlib.sha256(os.fsencode(url)).hexdigest()[:12]}"


def _is_bare(path: Path) -> bool:
    return os.path.isfile(path / "HEAD") and os.path.isdir(path / "objects") and os.path.isdir(path / "refs")


def _absolute(path: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _checked_folder(folder: str) -> str:
    parts = [part for part in folder.split("/") if part not in ("", ".")]
    if "\\" in folder or any(part.lower() in ("..", ".git") for part in parts):
        raise BadName(f"#{folder} leads out of the repository's files. Name a folder in it, such as #notes/Memory.")
    return "/".join(parts)
