"""What a context may show, part by part, with the most important first."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import zip_longest

from memlib.backends.errors import StoreError
from memlib.commands.context.budget import Candidate, Part
from memlib.format.episode import Episode, as_prose, cited_in, directory_key, episode_label, place_of
from memlib.format.items import is_stated
from memlib.format.markdown import is_hint, is_structure, one_line, without_marks
from memlib.format.names import LONG_TERM, SHORT_TERM
from memlib.format.record import STANDING
from memlib.format.state import CARRIED_UP, full_name, is_only_a_date, quoted
from memlib.format.times import LONG_AGO, write_day
from memlib.view.episodes import live_episodes, newest_episodes
from memlib.view.facts import fact_in
from memlib.view.lines import Line
from memlib.view.root import Root
from memlib.view.state import CurrentState, label_of, wording
from memlib.view.view import View


def parts_of(view: View, most: int) -> list[Part]:
    """The standing lines come first. Any other part gets at most `most` record lines to choose from."""
    core, state, facts = view.core, view.state, view.facts

    standing: dict[str, list[Line]] = {name: [] for name in STANDING}
    stated, others = [], []
    for line in _newest_first(filter(facts.holds, view.lines)):
        if line.standing:
            standing[line.standing] += [] if is_hint(line.text) else [line]
        elif is_stated(line.text) or fact_in(line):
            stated.append(line)
        elif line.time > LONG_AGO and not line.text.startswith("#"):
            others.append(line)
    for section in standing.values():
        section.sort(key=lambda line: not (line.time > LONG_AGO or is_stated(line.text)))
    in_turn = (line for row in zip_longest(*standing.values()) for line in row if line)
    conflicts = [
        Candidate(
            f"- To settle with the user: they corrected {old.key} to “{old.value}”, but later said “{new.value}”."
        )
        for old, new in facts.conflicts
    ]
    stated, others = _once(stated), _once(others)
    routes = [Candidate(f"- {row.name}: {row.read}") for row in core.rows if row.number >= 3]
    record = f"`memlib read {LONG_TERM}`" + (" or a subject file" if routes else "")
    return [
        Part(
            "The user and their standing rules",
            0.27,
            [_shown(line, line.standing or "") for line in in_turn],
            "standing line",
            record,
        ),
        Part("Current state, newest first", 0.33, _state(state), "state item", f"`memlib read {SHORT_TERM}`"),
        Part(
            "Facts and the user's own words, newest first",
            0.24,
            [*conflicts, *map(_shown, stated[:most])],
            "fact",
            record,
            len(stated[most:]),
        ),
        Part(CARRIED_UP, 0.04, _carried_up(state, stated), "carried-up line", f"`memlib read {SHORT_TERM}`"),
        Part("Subject files: read one when the work touches it", 0.06, routes, "subject file", "`memlib index`"),
        Part(
            "Also on record, newest first",
            0.06,
            [*map(_shown, others[:most])],
            "other record line",
            record,
            len(others[most:]),
        ),
    ]


def _newest_first(lines: Iterable[Line]) -> list[Line]:
    """Lines of one entry keep their order. Of two entries of one time, the one that stands later is newer."""
    entries: dict[tuple[datetime, str], list[Line]] = {}
    for line in lines:
        entries.setdefault((line.time, line.digest or line.source), []).append(line)
    return [line for key in sorted(entries, key=lambda key: key[0])[::-1] for line in entries[key]]


def _shown(line: Line, group: str = "") -> Candidate:
    text = quoted(line.text.split("\n")) if is_structure(line.text.partition("\n")[0]) else line.text.strip()
    day = write_day(line.time) if line.time > LONG_AGO else ""
    return Candidate(cited_in(text)[0], group, ", ".join(filter(None, (line.owner if group else line.subject, day))))


def _once(lines: Sequence[Line]) -> list[Line]:
    newest = {(line.text, line.subject): line for line in reversed(lines)}
    return [line for line in lines if newest[line.text, line.subject] is line]


def _state(state: CurrentState) -> list[Candidate]:
    items = [
        (slot.time, slot.note.stamp.key if slot.note else "", full_name(entry.subject, slot.group), slot.text)
        for entry in state.entries.values()
        for place, slot in enumerate(entry.slots)
        if slot.text is not None and not is_only_a_date(slot.text) and not (slot.group and entry.heads_items(place))
    ]
    # A drop that matched nothing still says that something is over.
    items += (
        (note.time, note.stamp.key, subject, f"- Reported as resolved: {one_line(without_marks(line))}")
        for note, subject, line in state.unmatched
    )
    items.sort(key=lambda item: item[:2], reverse=True)
    return [
        Candidate(text, subject or "general", write_day(time) if time > LONG_AGO else "")
        for time, _, subject, text in items
    ]


def _carried_up(state: CurrentState, stated: Sequence[Line]) -> list[Candidate]:
    """Return the carried-up lines that still hold, other than those whose words or label the `stated` lines show."""
    carried = [each for each in state.carried_up() if not each.is_replaced]
    if not carried:
        return []
    labels, shown = {label_of(line.text) for line in stated}, {wording(line.text) for line in stated}
    candidates = []
    for text, time, *_ in carried:
        if wording(text) not in shown and (label_of(text) or "") not in labels:
            candidates.append(Candidate(text, aside=write_day(time) if time > LONG_AGO else ""))
        shown.add(wording(text))
    return candidates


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
