"""Cutting what is unread of a conversation into windows that a model has room for."""

import hashlib
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.commands.distill.conversation import Conversation, Speaker
from memlib.commands.distill.own_words import PROMPT_MARK, own_words
from memlib.english.evidence import is_small_talk
from memlib.english.secrets import secrets_of, without_secrets

MAX_TURNS = 80
MAX_CHARACTERS = 24_000
"""However much room a model has: from more than this it picks out less."""
WHOLE = sys.maxsize
_LABEL = len("\n\n[99999] Assistant: ")


class TurnPart(NamedTuple):
    """A turn's own words without their secrets, or as much of them as one window takes."""

    number: int
    speaker: Speaker
    time: datetime
    words: str
    """The whole turn's."""
    start: int
    end: int
    names: tuple[str, ...]
    """Digests by which the turn is known again."""
    matters: bool
    """Whether the user opened this exchange with more than small talk."""


class Window(NamedTuple):
    parts: Sequence[TurnPart]
    secrets: frozenset[str]

    def part(self, number: int) -> TurnPart | None:
        return next((part for part in self.parts if part.number == number), None)

    @property
    def matters(self) -> bool:
        return any(part.matters and part.words for part in self.parts)

    @property
    def turns(self) -> str:
        first, last = self.parts[0], self.parts[-1]
        rest = f" from character {first.start}" if first.start else ""
        return f"turn {first.number}{rest}" + (f" to {last.number}" if last.number > first.number else "")

    @property
    def material(self) -> str:
        shown = (f"[{p.number}] {p.speaker.title()}: {p.words[p.start : p.end].strip()}" for p in self.parts if p.words)
        return "\n\n".join([PROMPT_MARK, *shown])

    @property
    def read(self) -> dict[str, int]:
        """How many characters of each turn have been read once this window has."""
        return {name: p.end if p.end < len(p.words) else WHOLE for p in self.parts for name in p.names}


def windows(conversation: Conversation, read: Callable[[Sequence[str]], int], room: int) -> Iterator[Window]:
    """`read` says how many characters of the turn with these names were read before. No window is over `room`."""
    named = list(_names(conversation))
    starts = [read(names) for names in named]
    if all(start == WHOLE for start in starts):
        return
    room = min(room, MAX_CHARACTERS) - len(PROMPT_MARK)
    own = [own_words(turn.text.encode(errors="replace").decode()) for turn in conversation.turns]
    secrets = frozenset(secret for words in own for secret in secrets_of(words))
    parts: list[TurnPart] = []
    time, matters, used = conversation.time, False, 0
    for number, (turn, words, names, start) in enumerate(zip(conversation.turns, own, named, starts, strict=True), 1):
        time = turn.time or time
        if turn.speaker == "user":
            matters = not is_small_talk(words)
        if start == WHOLE:
            continue
        words = without_secrets(words, secrets)
        for begin, end in _cuts(words, start, room - _LABEL):
            if parts and (used + end - begin + _LABEL > room or len(parts) == MAX_TURNS):
                yield Window(parts, secrets)
                parts, used = [], 0
            parts.append(TurnPart(number, turn.speaker, time, words, begin, end, names, matters))
            used += end - begin + _LABEL
    yield Window(parts, secrets)


def _names(conversation: Conversation) -> Iterator[tuple[str, ...]]:
    """A turn with a time is itself in any file. One without is known by all that led up to it, or by its file."""
    seen: Counter[str] = Counter()
    lead_up = ""
    for turn in conversation.turns:
        said = _digest(turn.speaker, turn.text, turn.time.timestamp() if turn.time else "")
        seen[said] += 1
        lead_up = _digest(lead_up, said)
        if turn.time:
            yield (_digest(said, seen[said]),)
        else:
            yield lead_up, _digest(conversation.id, said, seen[said])


def _digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:24]


def _cuts(words: str, start: int, most: int) -> Iterator[tuple[int, int]]:
    """Spans of at most this length that end, where they can, with a line, a sentence or a word."""
    while len(words) - start > most:
        half = start + most // 2
        ends = (re.match(rf"(?s).*{end}", words[half : start + most]) for end in (r"\n", r"(?:[.!?] |。)", " "))
        end = next((half + found.end() for found in ends if found), start + most)
        yield start, end
        start = end
    yield start, len(words)
