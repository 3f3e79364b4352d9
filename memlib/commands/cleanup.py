"""Moving old episodes to the archive, where only a search of the history finds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from memlib.backends.errors import NotFound, StoreError, Unreachable
from memlib.backends.store import Entry, Move
from memlib.clock import Clock
from memlib.commands.distill.episodes import folder_in
from memlib.errors import BadInput, TryLater
from memlib.format.episode import episode_label, time_by_name
from memlib.format.manifest import Notice
from memlib.format.names import ARCHIVE, EPISODES, folded
from memlib.view.core import Core
from memlib.view.episodes import archived_episodes, live_episodes, read_episodes
from memlib.view.root import Root


@dataclass(frozen=True)
class Cleaned:
    """What a cleanup archived, kept and could not move."""

    archived: Sequence[str]
    """The names of the episodes that moved, or in a dry run would."""
    kept: int
    """The number of episodes that are too young to move."""
    failed: Sequence[Notice]
    dry_run: bool


def cleanup(root: Root, clock: Clock, days: int, *, dry_run: bool) -> Cleaned:
    """Archive the episodes that took place over `days` days ago. Each moves whole, so a rerun finishes a killed run."""
    if days < 0:
        raise BadInput(f"An age is a number of days from zero up, not {days}. Nothing was moved.")
    live, now = live_episodes(root), clock.now()
    old = _older_than(root, live, now, days)
    results = _archive(root, clock, old) if old and not dry_run else old
    if unreachable := next((each for each in results if isinstance(each, Unreachable)), None):
        raise TryLater(f"{unreachable} No episode is lost. Run the same command again to archive the rest.")
    moved = [entry.name for entry, result in zip(old, results, strict=True) if isinstance(result, Entry)]
    failed = [
        Notice(entry.name, f"it may not have been archived: {result}")
        for entry, result in zip(old, results, strict=True)
        if isinstance(result, StoreError) and not isinstance(result, NotFound)
    ]
    return Cleaned(moved, len(live) - len(old), failed, dry_run)


def _older_than(root: Root, entries: Sequence[Entry], now: datetime, days: int) -> list[Entry]:
    """Return the episodes that are over `days` days old, by name. Only those that were named by hand are read."""
    by_hand = read_episodes(root, [entry for entry in entries if not episode_label(entry.name)])
    times = {entry.id: episode.time for entry, episode in by_hand}
    age = timedelta(days=min(days, timedelta.max.days))
    old = [entry for entry in entries if now - (times.get(entry.id) or time_by_name(entry.name, entry.modified)) > age]
    return sorted(old, key=lambda entry: entry.name)


def _archive(root: Root, clock: Clock, entries: Sequence[Entry]) -> Sequence[Entry | StoreError]:
    """Move episodes to the archive, with a new name where theirs is taken. Return each one's outcome."""
    store = root.store
    archive = Core(root).archive or folder_in(store, store.root, ARCHIVE, clock)
    folder = folder_in(store, archive.id, EPISODES, clock)
    taken = {folded(entry.name) for entry in archived_episodes(root, archive)}
    moves = []
    for entry in entries:
        name = entry.name
        while folded(name) in taken:
            stem, dot, suffix = entry.name.rpartition(".")
            name = f"{stem}-{clock.token()}.{suffix}" if dot else f"{entry.name}-{clock.token()}"
        taken.add(folded(name))
        moves.append(Move(entry, folder.id, name))
    return store.move_many(moves)
