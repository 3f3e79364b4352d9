"""The recent conversations of the project at hand, as the context shows them."""

from collections.abc import Sequence
from datetime import tzinfo

from memlib.commands.context.page import Listing
from memlib.commands.context.project import ProjectAtHand
from memlib.format.episode import Episode, as_prose
from memlib.format.times import local_day

MAX_EPISODES = 10
MAX_CHARACTERS = 8000
_TITLE = "Recent conversations in this project, as summarised"


def episode_listing(project: ProjectAtHand, zone: tzinfo | None) -> Listing:
    """List a project's newest episodes."""
    episodes, count = project.newest_episodes(MAX_EPISODES)
    lines = _within_the_limit(episodes, zone)
    return Listing(f"## {_TITLE}\n", lines, "episode", "list --episodes", count - len(lines))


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
