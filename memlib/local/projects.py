"""Which project a directory belongs to.

A project is a git repository, with its subfolders and worktrees, wherever it is cloned. Without one it is the
directory itself. Hooks ask on every prompt, so git's own files are read and git is never run.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from memlib.format.patterns import pattern
from memlib.format.projects import folder_address, project_subject, remote_address, short_name

MAX_CLONES = 5
"""So many clones of clones on one machine are followed back to the first."""
_REMOTE = pattern(r'(?ims)^\s*\[remote\s+"([^"\n]*)"\](.*?)(?=^\s*\[|\Z)')
_URL = pattern(r'(?im)^\s*url\s*=\s*"?(.*?)"?(?:\s+[#;].*)?\s*$')


class Project(NamedTuple):
    """A repository, or a directory that is in none."""

    address: str
    """What identifies it: its remote, as in `github.com/ida/kiln`, or else the path of its first folder."""
    folders: tuple[str, ...]
    """The addresses of the folders that it is known to have on this machine."""
    is_repository: bool = False

    @property
    def subject(self) -> str:
        """The subject of its lines."""
        return project_subject(self.address)

    @property
    def names(self) -> list[str]:
        """What people call it. Other projects may be called the same."""
        return list(dict.fromkeys(filter(None, map(short_name, (self.address, *self.folders)))))


class _Checkout(NamedTuple):
    """A folder that holds a repository's files."""

    folder: Path
    originals: tuple[Path, ...]
    """The folders on this machine of which it is a worktree or a clone, the first of all coming last."""
    remote: str | None
    """The address of its remote on another machine."""

    @property
    def address(self) -> str:
        return self.remote or folder_address(str((self.folder, *self.originals)[-1]))


def project_of(directory: str | os.PathLike[str], remote: str | None = None) -> Project:
    """Return the project of a directory, which need not exist, and may be a path of another system.

    `remote` is the repository's URL where a transcript records it, which still holds when the directory is gone.
    """
    path = os.fspath(directory)
    folder = None if _is_foreign(path) else _resolved(path)
    checkout = next(_checkouts(folder), None) if folder else None
    if checkout:
        folders = tuple(folder_address(str(each)) for each in (checkout.folder, *checkout.originals))
        project = Project(checkout.address, folders, is_repository=True)
    else:
        address = folder_address(str(folder or path))
        project = Project(address, (address,))
    recorded = remote_address(remote) if remote else None
    return project._replace(address=recorded, is_repository=True) if recorded else project


def nearest_folder(directory: Path, folders: Sequence[str]) -> str | None:
    """Return the nearest of these folders that holds a directory, be it in another worktree or clone.

    A folder within the directory's repository is nearer than any around it.
    """
    here = _resolved(str(directory))
    checkouts = list(_checkouts(here))
    inside = len(here.relative_to(checkouts[0].folder).parts) if checkouts else 0
    same = [here, *(original / here.relative_to(each.folder) for each in checkouts for original in each.originals)]
    ranks = []
    for given in folders:
        folder = _resolved(given)
        theirs = next(_checkouts(folder), None) if checkouts else None
        twins = [
            theirs.folder / here.relative_to(each.folder)
            for each in checkouts
            if theirs and each.address.casefold() == theirs.address.casefold()
        ]
        for path in (path for path in (*same, *twins) if path.is_relative_to(folder)):
            steps = len(path.relative_to(folder).parts)
            rank = (0, steps) if steps <= inside else (1, -len(folder.parts))
            ranks.append((rank, path != here, given))
    return min(ranks)[-1] if ranks else None


def _is_foreign(path: str) -> bool:
    """Whether a path cannot be one of this machine, such as a Windows path on Linux."""
    is_of_windows = bool(PureWindowsPath(path.removeprefix("/")).drive)
    return "\0" in path or (path.startswith("/") and not path.startswith("//") if os.name == "nt" else is_of_windows)


def _resolved(path: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _checkouts(directory: Path) -> Iterator[_Checkout]:
    """Yield the checkouts around a directory, the innermost first: a submodule, and then its superproject."""
    home = _resolved("~")
    for folder in (directory, *directory.parents):
        # People keep their dotfiles in a repository at home, which does not make one project of all that they have.
        if (folder != home or folder == directory) and (git := _git_folder(folder)):
            yield _checkout(folder, git)


def _checkout(folder: Path, git: Path) -> _Checkout:
    """Follow a checkout back through its main worktree and the folders that it was cloned from."""
    originals: list[Path] = []
    remote, source = None, folder
    for _ in range(MAX_CLONES):
        if shared := _text(git / "commondir"):
            git = _resolved(git / shared)
            source = _main_worktree(git)
            originals.append(source)
        url = _remote_url(git)
        remote = remote_address(url)
        path = re.sub(r"^file://(?:/(?=\w:))?", "", url)
        if remote or not url or "://" in path or "::" in path or _is_foreign(path):
            break
        git = _resolved(source / os.path.expanduser(path))
        source = git.parent if git.name == ".git" else git
        if source in (folder, *originals):
            break
        originals.append(source)
        git = _git_folder(source) or git
    return _Checkout(folder, tuple(originals), remote)


def _git_folder(folder: Path) -> Path | None:
    """Return where git keeps its own files for a checkout. A worktree and a submodule only point there."""
    git = folder / ".git"
    if os.path.exists(git / "HEAD"):
        return git
    label, _, path = _text(git).partition(": ")
    return _resolved(folder / path) if label == "gitdir" else None


def _main_worktree(git: Path) -> Path:
    """Return the folder of a repository's first checkout. A bare repository, which has none, stands for itself."""
    return git.parent if _git_folder(git.parent) == git else git


def _remote_url(git: Path) -> str:
    """Return the URL of the remote `origin`, or else of the first, or an empty text."""
    found = ((name, _URL.search(section)) for name, section in _REMOTE.findall(_text(git / "config")))
    urls = {name: url[1].replace("\\\\", "\\") for name, url in found if url}
    return urls.get("origin") or next(iter(urls.values()), "")


def _text(path: Path) -> str:
    """Return the text of one of git's files, or an empty one where it cannot be read."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").replace("\0", "").strip()
    except OSError:
        return ""
