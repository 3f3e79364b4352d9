"""Clearing what this machine has derived from a library, by walking the registry in `local/folders.py`.

The machine that forgets does so at once. Every other machine does so when it first meets the new tombstone.
"""

import shutil
from collections.abc import Callable
from datetime import datetime

from memlib.commands.distill.progress import drop_unfinished
from memlib.commands.search.searcher import Searcher, empty_every_index
from memlib.errors import MemlibError
from memlib.local import activity, folders
from memlib.local.folders import ClearedByCommand, ClearedByStore, DataFolder, DeleteMatching, LeftAlone
from memlib.passes.staleness import check_fresh
from memlib.view.archive import Archive
from memlib.view.core import Core
from memlib.view.root import Root

CLEARERS: dict[DataFolder, Callable[[str, Searcher], None]] = {
    folders.ACTIVITY: lambda location, searcher: activity.drop_texts(),
    folders.DISTILLED: lambda location, searcher: drop_unfinished(location),
    folders.SEARCH_INDEX: lambda location, searcher: searcher.purge(),
}
"""The code for each folder that is `ClearedByCommand`. It is given the library's location and its searcher."""


def clear_after_forgetting(root: Root, searcher: Searcher, now: datetime) -> None:
    """Clear the data folders of the machine that forgot. Its store's own folders are cleared with the traces."""
    _clear_folders(root, searcher, now)
    empty_every_index(folders.data_home())


def catch_up(root: Root, searcher: Searcher, now: datetime) -> None:
    """Clear the data folders of a machine that has just met another machine's tombstone.

    A file that is named like the tombstones' but holds none clears nothing.
    """
    if root.tombstones:
        root.store.erase_traces([])
        _clear_folders(root, searcher, now)
    else:
        _note_caught_up(root)


def _clear_folders(root: Root, searcher: Searcher, now: datetime) -> None:
    """Do to each data folder what the registry says.

    This stays due until the forget has reached every core file, since till then the text can be read in again.
    """
    location = root.store.location
    for folder in folders.FOLDERS:
        match folder.on_forget:
            case DeleteMatching(pattern):
                _delete_matching(folder, pattern.format(library=folder.for_library(location).name))
            case ClearedByCommand():
                CLEARERS[folder](location, searcher)
            case ClearedByStore() | LeftAlone():
                pass
    if _has_reached_core_files(root, now):
        _note_caught_up(root)


def _delete_matching(folder: DataFolder, pattern: str) -> None:
    for path in folder.path().glob(pattern):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def _note_caught_up(root: Root) -> None:
    activity.keep("tombstones", root.store.location, seen=root.forgotten_version)


def _has_reached_core_files(root: Root, now: datetime) -> bool:
    """Return whether the core files, as this machine sees them, are fresh and show the pass of every tombstone."""
    core = Core(root)
    try:
        check_fresh(core, Archive(root.store, core.archive), now)
    except MemlibError:
        return False
    last = core.index.passes[-1].pass_id if core.index.passes else None
    return not any(tombstone.follows(last) for tombstone in root.tombstones)
