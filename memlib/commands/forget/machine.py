"""Clearing what this machine has derived from a library. Each machine does so when it meets a new tombstone."""

from datetime import datetime

from memlib.commands.distill.progress import drop_unfinished
from memlib.commands.editor.submissions import Submissions
from memlib.commands.search.searcher import Searcher, empty_every_index
from memlib.config import data_home
from memlib.errors import MemlibError
from memlib.local import activity
from memlib.passes.staleness import check_fresh
from memlib.view.archive import Archive
from memlib.view.core import Core
from memlib.view.root import Root


def clear_after_forgetting(root: Root, searcher: Searcher, now: datetime) -> None:
    _clear(root, searcher, now)
    empty_every_index(data_home())


def _clear(root: Root, searcher: Searcher, now: datetime) -> None:
    """Until the forget has reached every core file, this is due again, since the text can be read in again."""
    location, home = root.store.location, data_home()
    activity.drop_texts()
    Submissions(home, location).clear()
    drop_unfinished(location)
    for marker in (home / "retries").glob("*.sent"):
        marker.unlink(missing_ok=True)
    searcher.purge()
    if _is_settled(root, now):
        activity.keep("tombstones", location, seen=root.forgotten_version)


def catch_up(root: Root, searcher: Searcher, now: datetime) -> None:
    """For a machine other than the one that forgot. A file of that name that holds no tombstone clears nothing."""
    if root.tombstones:
        root.store.erase_traces([])
        _clear(root, searcher, now)
    else:
        activity.keep("tombstones", root.store.location, seen=root.forgotten_version)


def _is_settled(root: Root, now: datetime) -> bool:
    core = Core(root)
    try:
        check_fresh(core, Archive(root.store, core.archive), now)
    except MemlibError:
        return False
    last = core.index.passes[-1].pass_id if core.index.passes else None
    return not any(tombstone.follows(last) for tombstone in root.tombstones)
