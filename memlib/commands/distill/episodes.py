"""Filing an episode in `episodes/`. None is ever replaced."""

from collections.abc import Iterator
from contextlib import suppress

from memlib.backends.errors import NameTaken, OutcomeUnknown
from memlib.backends.store import Content, Entry, Store, outcome
from memlib.clock import Clock
from memlib.format.addendum import MAX_NOTE_BYTES
from memlib.format.compose import encode
from memlib.format.episode import Episode, episode_name, write_episode
from memlib.format.names import EPISODES
from memlib.view.episodes import archived_episodes, files_in, folders_named
from memlib.view.root import Root


def folder_in(store: Store, parent: str, name: str, clock: Clock) -> Entry:
    """The folder of this name, which is made if it is not there."""
    if not (found := folders_named(store.find(parent, name), name)):
        with suppress(NameTaken, OutcomeUnknown):
            return store.make_folder(parent, name)
    for _ in clock.attempts(store.traits.lag + 0.1):
        if found := found or folders_named(store.find(parent, name), name):
            return found[0]
    raise OutcomeUnknown(f"The folder {name} cannot be made. If a file has that name, rename it.")


def file_episode(root: Root, episode: Episode, clock: Clock | None = None) -> Entry:
    """Store an episode and prove it, unless one of this time and source is there already, live or archived."""
    store, clock = root.store, clock or Clock()
    name, data = episode_name(episode), encode(write_episode(episode))
    folder = root.folder(EPISODES) or folder_in(store, store.root, EPISODES, clock)
    if filed := next(_same(root, folder, name), None):
        return filed
    created = None
    with suppress(NameTaken, OutcomeUnknown):
        created = store.create(folder.id, name, data)
        if created.checksum and created.checksum == store.checksum(data):
            return created
    for _ in clock.attempts(store.traits.lag + 0.1):
        for entry in [created] if created else _same(root, folder, name):
            content = outcome(store.read, entry, MAX_NOTE_BYTES)
            # Where it is not known who made the file, it may be another run's summary of the same conversation.
            if isinstance(content, Content) and (content.data == data or (content.data and not created)):
                return content.entry
    raise OutcomeUnknown(f"{EPISODES}/{name} was sent, but the store does not show it.")


def _same(root: Root, folder: Entry, name: str) -> Iterator[Entry]:
    yield from root.store.find(folder.id, name)
    wanted = name.rpartition("-")[0]
    live = files_in(
        root.store, list({each.id: each for each in (folder, *folders_named(root.entries, EPISODES))}.values())
    )
    yield from (entry for entry in [*live, *archived_episodes(root)] if entry.name.startswith(wanted))
