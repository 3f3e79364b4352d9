"""The files of `episodes/`, and of `absorbed/episodes/`, to which old ones move. None is ever replaced."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from memlib.backends.errors import NotFound, Unreachable
from memlib.backends.store import Content, Entry, Store
from memlib.format.addendum import MAX_NOTE_BYTES
from memlib.format.encoding import NotText, read_text
from memlib.format.episode import Episode, episode_label, read_episode, time_by_name
from memlib.format.names import ARCHIVE, EPISODES, folded
from memlib.view.core import Core
from memlib.view.root import Root


def live_episodes(root: Root) -> list[Entry]:
    return files_in(root.store, folders_named(root.entries, EPISODES))


def archived_episodes(root: Root, archive: Entry | None = None) -> list[Entry]:
    archive = archive or root.folder(ARCHIVE) or Core(root).archive
    return files_in(root.store, folders_named(root.store.find(archive.id, EPISODES), EPISODES)) if archive else []


def folders_named(entries: Sequence[Entry], name: str) -> list[Entry]:
    """Two machines can each make the folder, and some stores then keep both."""
    return [entry for entry in entries if entry.kind == "folder" and folded(entry.name) == name]


def files_in(store: Store, folders: Sequence[Entry]) -> list[Entry]:
    found: list[Entry] = []
    for folder in folders:
        with suppress(NotFound):
            found += (e for e in store.list(folder.id) if e.kind != "folder" and not e.name.startswith("."))
    return found


def read_episodes(root: Root, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Episode]]:
    """A file that is gone, empty, too large or not text is left out, as is what was forgotten."""
    store = root.store
    for entry, content in zip(entries, store.read_many(entries, MAX_NOTE_BYTES) if entries else (), strict=True):
        if isinstance(content, Unreachable) and not store.offline:
            raise content
        if isinstance(content, Content) and root.tombstones:
            from memlib.view.tombstones import screened_episode

            content = screened_episode(content, root.tombstones)
        with suppress(NotText):
            text = read_text(content.data) if isinstance(content, Content) else ""
            if (episode := read_episode(text, entry.name, entry.modified)[0]).summary:
                yield entry, episode


def newest_episodes(root: Root, entries: Sequence[Entry], most: int) -> list[tuple[Entry, Episode]]:
    """Newest first, without a sync client's copies. No more than `most` files are read."""
    once: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: (len(entry.name), entry.name)):
        label = episode_label(entry.name)
        once.setdefault(label.identity if label else entry.id, entry)
    newest = sorted(once.values(), key=lambda entry: time_by_name(entry.name, entry.modified), reverse=True)[:most]
    found = {episode: entry for entry, episode in reversed([*read_episodes(root, newest)])}
    return sorted(((entry, episode) for episode, entry in found.items()), key=lambda pair: pair[1].time, reverse=True)
