"""Cutting what is unread of a conversation into windows that a model has room for."""

import hashlib
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.commands.distill.conversation import PROMPT_MARK, Conversation, Speaker, own_words
from memlib.english.evidence import is_small_talk
from memlib.english.secrets import secrets_of, without_secrets

MAX_TURNS = 80
"""The most turns of one window."""
MAX_CHARACTERS = 24_000
"""The most characters of one window, however much room a model has: from more than this it picks out less."""
WHOLE = sys.maxsize
"""Stands for the number of characters read, once all of a turn has been."""
_LABEL_ROOM = len("\n\n[99999] Assistant: ")


class TurnPart(NamedTuple):
    """A turn's own words without their secrets, or as much of them as one window takes."""

    number: int
    speaker: Speaker
    time: datetime
    words: str
    """The words of the whole turn, of which this part runs from `start` to `end`."""
    start: int
    end: int
    digests: tuple[str, ...]
    """The digests by which the turn is known again."""
    matters: bool
    """Whether the user opened this exchange with more than small talk."""


class Window(NamedTuple):
    """The consecutive turns that a model is shown at once."""

    parts: Sequence[TurnPart]
    secrets: frozenset[str]
    """The passwords and keys that were found anywhere in the conversation."""

    def part(self, number: int) -> TurnPart | None:
        return next((part for part in self.parts if part.number == number), None)

    @property
    def matters(self) -> bool:
        """Whether any of it is more than small talk, and so worth sending."""
        return any(part.matters and part.words for part in self.parts)

    @property
    def turns(self) -> str:
        """Which turns it holds, in words, such as "turn 3 to 8"."""
        first, last = self.parts[0], self.parts[-1]
        rest = f" from character {first.start}" if first.start else ""
        return f"turn {first.number}{rest}" + (f" to {last.number}" if last.number > first.number else "")

    @property
    def material(self) -> str:
        """The text that the model is sent."""
        shown = [PROMPT_MARK]
        for part in self.parts:
            if part.words:
                shown.append(f"[{part.number}] {part.speaker.title()}: {part.words[part.start : part.end].strip()}")
        return "\n\n".join(shown)

    @property
    def read(self) -> dict[str, int]:
        """How many characters of each turn, by its digests, have been read once this window has."""
        return {
            digest: part.end if part.end < len(part.words) else WHOLE for part in self.parts for digest in part.digests
        }


def unread_windows(
    conversation: Conversation, characters_read: Callable[[Sequence[str]], int], room: int
) -> Iterator[Window]:
    """Yield what is unread of a conversation, in windows of at most `room` characters.

    `characters_read` says how much was read before of the turn that has these digests.
    """
    digests = list(_turn_digests(conversation))
    starts = [characters_read(each) for each in digests]
    if all(start == WHOLE for start in starts):
        return
    room = min(room, MAX_CHARACTERS) - len(PROMPT_MARK)
    own = [own_words(turn.text.encode(errors="replace").decode()) for turn in conversation.turns]
    secrets = frozenset(secret for words in own for secret in secrets_of(words))

    parts: list[TurnPart] = []
    used = 0
    time, matters = conversation.time, False
    for at, turn in enumerate(conversation.turns):
        time = turn.time or time
        if turn.speaker == "user":
            matters = not is_small_talk(own[at])
        if starts[at] == WHOLE:
            continue
        words = without_secrets(own[at], secrets)
        for start, end in _spans(words, starts[at], room - _LABEL_ROOM):
            cost = end - start + _LABEL_ROOM
            if parts and (used + cost > room or len(parts) == MAX_TURNS):
                yield Window(parts, secrets)
                parts, used = [], 0
            parts.append(TurnPart(at + 1, turn.speaker, time, words, start, end, digests[at], matters))
            used += cost
    yield Window(parts, secrets)


def _turn_digests(conversation: Conversation) -> Iterator[tuple[str, ...]]:
    """Yield, for each turn, the digests by which a later run knows it again.

    A turn with a time is the same turn in any file. One without is known by all that led up to it, or by its file.
    """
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


def _spans(words: str, start: int, most: int) -> Iterator[tuple[int, int]]:
    """Cut the words from `start` into spans of at most this length, where possible after a line, sentence or word."""
    while len(words) - start > most:
        half = start + most // 2
        ends = (re.match(rf"(?s).*{end}", words[half : start + most]) for end in (r"\n", r"(?:[.!?] |。)", " "))
        end = next((half + found.end() for found in ends if found), start + most)
        yield start, end
        start = end
    yield start, len(words)
