"""Filing an episode in `episodes/`. None is ever replaced."""

from collections.abc import Iterator
from contextlib import suppress

from memlib.backends.errors import NameTaken, OutcomeUnknown
from memlib.backends.store import Entry, Store
from memlib.backends.verified import GRACE, Verified, send
from memlib.clock import Clock
from memlib.english.secrets import without_secrets
from memlib.format.addendum import MAX_NOTE_BYTES
from memlib.format.compose import encode
from memlib.format.episode import Episode, episode_label, episode_name, write_episode
from memlib.format.names import EPISODES
from memlib.view.episodes import archived_episodes, files_in, folders_named
from memlib.view.root import Root


def folder_in(store: Store, parent: str, name: str, clock: Clock) -> Entry:
    """Return the folder of this name, making it if it is not there."""

    def existing() -> Entry | None:
        return next(iter(folders_named(store.find(parent, name), name)), None)

    if folder := existing():
        return folder
    with suppress(NameTaken):
        if folder := send(store.make_folder, parent, name):
            return folder
    if folder := Verified(store, clock).until(existing, grace=GRACE):
        return folder
    raise OutcomeUnknown(f"The folder {name} cannot be made. If a file has that name, rename it.")


def file_episode(root: Root, episode: Episode, clock: Clock | None = None) -> Entry:
    """Store an episode and verify it, unless one of this time and source is there already, live or archived.

    Nobody reads an episode as it is filed, so any secret in it is taken out.
    """
    episode = episode._replace(source=without_secrets(episode.source), summary=without_secrets(episode.summary))
    store, clock = root.store, clock or Clock()
    name, data = episode_name(episode), encode(write_episode(episode))
    folder = root.folder(EPISODES) or folder_in(store, store.root, EPISODES, clock)
    if filed := next(_same_episodes(root, folder, name), None):
        return filed
    verified = Verified(store, clock)
    created = None
    with suppress(NameTaken):
        created = send(store.create, folder.id, name, data)
    if created and verified.has_checksum(created, data):
        return created
    if created:
        shown = verified.read_back(lambda: [created], lambda stored: stored == data, MAX_NOTE_BYTES)
    else:
        # It is not known who made the file, so any text will do: it may be another run's summary of the conversation.
        shown = verified.read_back(lambda: _same_episodes(root, folder, name), bool, MAX_NOTE_BYTES)
    if shown:
        return shown
    raise OutcomeUnknown(f"{EPISODES}/{name} was sent, but the store does not show it.")


def _same_episodes(root: Root, folder: Entry, name: str) -> Iterator[Entry]:
    """Yield the episodes of the same time and source as this name, those of the very name first."""
    yield from root.store.find(folder.id, name)
    label = episode_label(name)
    assert label
    folders = {each.id: each for each in (folder, *folders_named(root.entries, EPISODES))}
    live = files_in(root.store, list(folders.values()))
    yield from (entry for entry in [*live, *archived_episodes(root)] if f"-{label.identity}-" in entry.name)
