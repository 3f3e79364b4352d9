"""A conversation as distilling takes it, whichever client or export it came from."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from memlib.format.times import read_time

Fields = dict[str, Any]
"""A JSON object or database row from another program, in which any field may be missing or of any type."""
Speaker = Literal["user", "assistant"]
SPEAKERS: dict[str, Speaker] = {"user": "user", "human": "user", "assistant": "assistant", "model": "assistant"}
"""By the role that a source gives."""


@dataclass(frozen=True, slots=True)
class Turn:
    """What one side said. Tool results, attachments, summaries and hook text are nobody's turn: leave them out."""

    speaker: Speaker
    text: str
    time: datetime | None = None
    """With a time zone. None where the source does not say."""


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    """The same each time that this conversation is read, however it has grown."""
    source: str
    """How a person finds it again, in one short line, such as a file's name. It is stored in the library."""
    turns: tuple[Turn, ...]
    """Oldest first. The first is cited as turn 1."""
    time: datetime
    """Stands in for the time of turns that have none."""
    directory: str | None = None
    """The working directory, which its episodes are tied to."""
    damaged: tuple[str, ...] = ()
    """Each record that could not be read, such as "line 7 is not JSON"."""


def as_object(value: object) -> Fields:
    """Return a JSON value if it is an object, and an empty object otherwise."""
    return value if isinstance(value, dict) else {}


def time_of(value: object) -> datetime | None:
    """A time that a source gives in ISO 8601, or in seconds or milliseconds since 1970."""
    if isinstance(value, int | float):
        with suppress(OverflowError, OSError, ValueError):
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
    return read_time(value) if isinstance(value, str) else None
