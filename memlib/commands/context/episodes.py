"""The recent conversations of the working directory, as the context shows them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import tzinfo

from memlib.backends.errors import StoreError
from memlib.commands.context.page import Listing
from memlib.format.episode import Episode, as_prose, directory_key, episode_label, place_of
from memlib.format.names import EPISODES
from memlib.format.times import local_day
from memlib.view.episodes import live_episodes, newest_episodes
from memlib.view.root import Root
from memlib.view.view import View

MAX_EPISODES = 10
MAX_CHARACTERS = 8000
MAX_BY_HAND = 30
"""Only its header ties a hand-written episode to a directory, so the newest of those have to be read."""
_TITLE = "Recent conversations in this directory, as summarised"


def episode_listing(view: View, directory: str | None) -> Listing:
    """List a directory's newest episodes. They are an extra, so a store that cannot give them just now gives none."""
    episodes: Sequence[Episode] = ()
    count = 0
    if directory and view.root.folder(EPISODES):
        with suppress(StoreError, OSError):
            episodes, count = _newest_in(view.root, directory)
    lines = _within_the_limit(episodes, view.zone)
    return Listing(f"## {_TITLE}\n", lines, "episode", "`memlib list --episodes`", count - len(lines))


def _newest_in(root: Root, directory: str) -> tuple[list[Episode], int]:
    """Return a directory's newest episodes, and how many it has in all."""
    keys = {directory_key(spell(os.path.expanduser(directory))) for spell in (os.path.abspath, os.path.realpath)}
    places = tuple(f"-{place_of(key)}" for key in keys | {directory_key(directory)})
    entries = live_episodes(root)
    here = [entry for entry in entries if any(place in entry.name for place in places) and episode_label(entry.name)]
    by_hand = newest_episodes(root, [entry for entry in entries if not episode_label(entry.name)], MAX_BY_HAND)
    episodes = [episode for _, episode in newest_episodes(root, here, MAX_EPISODES)]
    tied = [each for _, each in by_hand if each.directory and _key(each.directory) in keys]
    newest = sorted([*episodes, *tied], key=lambda each: each.time, reverse=True)
    return newest[:MAX_EPISODES], len({entry.name for entry in here}) + len(tied)


def _within_the_limit(episodes: Sequence[Episode], zone: tzinfo | None) -> list[str]:
    room, lines = MAX_CHARACTERS - len(_TITLE) - 8, []
    for episode in episodes:
        if room < 100:
            break
        text = f"- {local_day(episode.time, zone) or 'undated'}: {as_prose(episode.summary[:MAX_CHARACTERS])}"
        if len(text) + 5 >= room:
            text = f"{text[: room - 10]} […]"
        lines.append(text)
        room -= len(text) + 5
    return lines


def _key(directory: str) -> str:
    return directory_key(os.path.expanduser(directory) if directory.isprintable() else directory)
