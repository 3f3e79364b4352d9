"""The files of `episodes/`, and of `absorbed/episodes/`, to which old ones move. None is ever replaced."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from memlib.backends.errors import NotFound
from memlib.backends.store import Content, Entry, Store, read_all
from memlib.format.addendum import MAX_NOTE_BYTES
from memlib.format.encoding import NotText, read_text
from memlib.format.episode import Episode, episode_label, read_episode, time_by_name
from memlib.format.names import ARCHIVE, EPISODES, folded
from memlib.view.core import Core
from memlib.view.root import Root


def live_episodes(root: Root) -> list[Entry]:
    """List the files in `episodes/`."""
    return files_in(root.store, folders_named(root.entries, EPISODES))


def archived_episodes(root: Root, archive: Entry | None = None) -> list[Entry]:
    """List the files in `absorbed/episodes/`. A caller that knows the `archive` folder spares a look-up."""
    archive = archive or root.folder(ARCHIVE) or Core(root).archive
    return files_in(root.store, folders_named(root.store.find(archive.id, EPISODES), EPISODES)) if archive else []


def folders_named(entries: Sequence[Entry], name: str) -> list[Entry]:
    """Return the folders of this name. Two machines can each make one, and some stores then keep both."""
    return [entry for entry in entries if entry.kind == "folder" and folded(entry.name) == name]


def files_in(store: Store, folders: Sequence[Entry]) -> list[Entry]:
    """List the files in these folders, without hidden ones. A folder that has gone is empty."""
    found: list[Entry] = []
    for folder in folders:
        with suppress(NotFound):
            found += (e for e in store.list(folder.id) if e.kind != "folder" and not e.name.startswith("."))
    return found


def read_episodes(root: Root, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Episode]]:
    """Read these files as episodes, without what was forgotten.

    A file that is gone, empty, too large or not text is left out.
    """
    if not entries:
        return
    for entry, content in read_all(root.store, entries, MAX_NOTE_BYTES, partial=True):
        if not isinstance(content, Content):
            continue
        if root.tombstones:
            from memlib.view.tombstones import screened_episode

            content = screened_episode(content, root.tombstones)
        with suppress(NotText):
            episode, _ = read_episode(read_text(content.data), entry.name, entry.modified)
            if episode.summary:
                yield entry, episode


def newest_episodes(root: Root, entries: Sequence[Entry], most: int) -> list[tuple[Entry, Episode]]:
    """Read up to `most` episodes, newest first, without a sync client's copies. No more files than that are read."""
    once: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: (len(entry.name), entry.name)):
        label = episode_label(entry.name)
        once.setdefault(label.identity if label else entry.id, entry)
    newest = sorted(once.values(), key=lambda entry: time_by_name(entry.name, entry.modified), reverse=True)[:most]
    found = {episode: entry for entry, episode in reversed([*read_episodes(root, newest)])}
    return sorted(((entry, episode) for episode, entry in found.items()), key=lambda pair: pair[1].time, reverse=True)
