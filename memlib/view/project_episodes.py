"""Which episodes are a project's, and what they show about the subjects that earlier releases gave to projects.

Those releases tied an episode to its very directory, and filed a project's facts under that directory's bare name.
"""

import os
from collections import defaultdict
from collections.abc import Sequence

from memlib.backends.store import Entry
from memlib.format.episode import Episode, episode_label, place_of
from memlib.format.projects import folder_address, is_called, is_folder, project_subject
from memlib.lazy import cached_property
from memlib.view.episodes import newest_episodes, read_episodes
from memlib.view.projects import Workplace
from memlib.view.root import Root

MAX_PLACES = 40
"""Of so many directories and projects, the latest first, one episode is read to learn whose they are."""
MAX_BY_HAND = 30
"""Only its header ties a hand-written episode to a project, so the newest of those have to be read."""


class ProjectEpisodes:
    """Some files of episodes, as seen from a workplace. As few of them as possible are read."""

    def __init__(self, root: Root, entries: Sequence[Entry], workplace: Workplace) -> None:
        self._root, self._workplace = root, workplace
        self._by_hand: list[Entry] = []
        self._by_place: dict[str, list[Entry]] = defaultdict(list)
        for entry in sorted(entries, key=lambda entry: entry.name, reverse=True):
            label = episode_label(entry.name)
            (self._by_place[label.place] if label else self._by_hand).append(entry)

    def newest(self, most: int) -> tuple[list[Episode], int]:
        """Return the project's newest episodes, and how many it has in all."""
        named = [entry for place in self._own_places() for entry in self._by_place.get(place, ())]
        by_hand = [each for _, each in newest_episodes(self._root, self._by_hand, MAX_BY_HAND) if self._is_here(each)]
        episodes = [*(each for _, each in newest_episodes(self._root, named, most)), *by_hand]
        episodes.sort(key=lambda each: each.time, reverse=True)
        return episodes[:most], len({entry.name for entry in named}) + len(by_hand)

    def claims_to(self, name: str) -> set[bool]:
        """Return whose facts an earlier release filed under a folder's name, going by the episodes of such folders.

        The set has True if some were this project's, and False if some were another's.
        """
        old = ((each, folder_address(each.directory or "")) for each in self._samples.values() if not each.project)
        return {self._is_here(each) for each, folder in old if is_called(project_subject(folder), name)}

    def _own_places(self) -> set[str]:
        project, directory = self._workplace.project, os.path.expanduser(self._workplace.directory or "")
        if not project:
            return set()
        places = set(map(place_of, (project.address, *project.folders, directory, os.path.abspath(directory))))
        # A repository may also have episodes that are tied to a subfolder, or to a folder that has a remote by now.
        samples = self._samples if project.is_repository else {}
        return places | {place for place, episode in samples.items() if self._is_here(episode)}

    @cached_property
    def _samples(self) -> dict[str, Episode]:
        """The first episode of each place."""
        firsts = {place: entries[-1] for place, entries in list(self._by_place.items())[:MAX_PLACES]}
        read = {entry.name: episode for entry, episode in read_episodes(self._root, list(firsts.values()))}
        return {place: read[entry.name] for place, entry in firsts.items() if entry.name in read}

    def _is_here(self, episode: Episode) -> bool:
        directory = episode.directory or ""
        directory = os.path.expanduser(directory) if directory.isprintable() else directory
        address = episode.project or (folder_address(directory) if is_folder(directory) else None)
        return bool(address and self._workplace.is_here(project_subject(address)))
