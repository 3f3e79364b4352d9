"""The git store: a folder in a working tree of the user's, or in memlib's own clone of a URL or bare repository.

`store` turns IDs into paths, and `worktree` reads them. A write is a `draft`, which `branch` commits and pushes
through `remote`, and `update` then shows in the working tree. `repository` holds the objects and refs, and runs git
through `command`.
"""

from pathlib import Path

from memlib.backends.errors import BadName, NotFound, Unreachable
from memlib.backends.git.command import store_errors, without_password
from memlib.backends.git.repository import open_clone, open_working_tree, remote_of
from memlib.backends.git.store import GitStore
from memlib.backends.store import Store


@store_errors()
def connect(target: str, home: Path, *, create: bool) -> Store:
    """Open a path or a URL. The folder must exist unless `create` is set; else `NotFound` is raised."""
    if not target or "\0" in target:
        raise BadName("git: must be followed by a path or a URL, such as git:~/notes.")
    remote = remote_of(target, home)
    if remote is None:
        return GitStore(*open_working_tree(target, create=create), None)
    url, folder = remote
    repository = open_clone(url, home)
    store = GitStore(repository, folder, url)
    place = repository.top / folder
    if not place.is_dir() or repository.resolve("HEAD") is None:
        store.refresh()
    if place.resolve() != place:
        raise BadName(f"{folder} in {without_password(url)} is a link. Name the folder that it leads to.")
    if create:
        place.mkdir(parents=True, exist_ok=True)
    elif not place.is_dir():
        if store.offline:
            raise Unreachable(store.offline.cause)
        raise NotFound(f"There is no folder {folder} in {without_password(url)}.")
    return store
