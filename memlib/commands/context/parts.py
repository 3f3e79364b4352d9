"""What a context may show, part by part, with the most important first."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest

from memlib.backends.errors import StoreError
from memlib.commands.context.budget import Candidate, Part
from memlib.format.addendum import GENERAL
from memlib.format.episode import Episode, as_prose, cited_in, directory_key, episode_label, place_of
from memlib.format.markdown import is_structure
from memlib.format.names import LONG_TERM, SHORT_TERM
from memlib.format.record import STANDING
from memlib.format.state import CARRIED_UP, quoted
from memlib.format.times import LONG_AGO, write_day
from memlib.view.episodes import live_episodes, newest_episodes
from memlib.view.root import Root
from memlib.view.statements import Statement
from memlib.view.view import View


def parts_of(view: View, most: int) -> list[Part]:
    """The standing lines come first. Any other part gets at most `most` record lines to choose from."""
    core = view.core
    newest = sorted(view.statements, key=lambda each: each.time, reverse=True)
    record = [each for each in newest if each.kind == "record"]
    standing = [[each for each in record if each.standing == name] for name in STANDING]
    in_turn = (each for row in zip_longest(*standing) for each in row if each)
    stated = [each for each in record if not each.standing and (each.is_stated or each.fact)]
    others = [each for each in record if not (each.standing or each.is_stated or each.fact) and each.time > LONG_AGO]
    items = [_shown(each, each.subject or GENERAL) for each in newest if each.kind in ("item", "report")]
    carried = [_shown(each) for each in newest if each.kind == "carried"]
    routes = [Candidate(f"- {row.name}: {row.read}") for row in core.rows if row.number >= 3]
    source = f"`memlib read {LONG_TERM}`" + (" or a subject file" if routes else "")
    return [
        Part(
            "The user and their standing rules",
            0.27,
            [_shown(line, line.standing or "") for line in in_turn],
            "standing line",
            source,
        ),
        Part("Current state, newest first", 0.33, items, "state item", f"`memlib read {SHORT_TERM}`"),
        Part(
            "Facts and the user's own words, newest first",
            0.24,
            [*map(_shown, stated[:most])],
            "fact",
            source,
            len(stated[most:]),
        ),
        Part(CARRIED_UP, 0.04, carried, "carried-up line", f"`memlib read {SHORT_TERM}`"),
        Part("Subject files: read one when the work touches it", 0.06, routes, "subject file", "`memlib index`"),
        Part(
            "Also on record, newest first",
            0.06,
            [*map(_shown, others[:most])],
            "other record line",
            source,
            len(others[most:]),
        ),
    ]


def _shown(line: Statement, group: str = "") -> Candidate:
    text = quoted(line.text.split("\n")) if is_structure(line.text.partition("\n")[0]) else line.text.strip()
    day = write_day(line.time) if line.time > LONG_AGO else ""
    aside = line.subject if line.subject != group else "", line.heading, day
    return Candidate(cited_in(text)[0] + line.remarks(), group, ", ".join(filter(None, aside)))


MAX_EPISODES = 10
MAX_CHARACTERS = 8000
MAX_BY_HAND = 30
"""Only its header ties a hand-written episode to a directory, so the newest of those have to be read."""
_TITLE = "Recent conversations in this directory, as summarised"


def episodes_part(root: Root, directory: str) -> Part:
    """Episodes are an extra, so a store that cannot give them just now leaves the part empty."""
    part = Part(_TITLE, 0.2, [], "episode", "`memlib list --episodes`")
    with suppress(StoreError, OSError):
        keys = {directory_key(spell(os.path.expanduser(directory))) for spell in (os.path.abspath, os.path.realpath)}
        places = tuple(f"-{place_of(key)}" for key in keys | {directory_key(directory)})
        entries = live_episodes(root)
        here = [
            entry for entry in entries if any(place in entry.name for place in places) and episode_label(entry.name)
        ]
        by_hand = newest_episodes(root, [entry for entry in entries if not episode_label(entry.name)], MAX_BY_HAND)
        episodes = [episode for _, episode in newest_episodes(root, here, MAX_EPISODES)]
        tied = [each for _, each in by_hand if each.directory and _key(each.directory) in keys]
        newest = sorted([*episodes, *tied], key=lambda each: each.time, reverse=True)
        part.candidates = _within_the_limit(newest[:MAX_EPISODES])
        part.beyond = len({entry.name for entry in here}) + len(tied) - len(part.candidates)
    return part


def _within_the_limit(episodes: Sequence[Episode]) -> list[Candidate]:
    room, candidates = MAX_CHARACTERS - len(_TITLE) - 8, []
    for episode in episodes:
        if room < 100:
            break
        text = f"- {write_day(episode.time)}: {as_prose(episode.summary[:MAX_CHARACTERS])}"
        if len(text) + 5 >= room:
            text = f"{text[: room - 10]} […]"
        candidates.append(Candidate(text))
        room -= len(text) + 5
    return candidates


def _key(directory: str) -> str:
    return directory_key(os.path.expanduser(directory) if directory.isprintable() else directory)
