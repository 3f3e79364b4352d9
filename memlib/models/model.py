"""What memlib needs of a language model. A model only proposes; code checks and commits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, TypeVar

from memlib.errors import MemlibError

if TYPE_CHECKING:
    from pydantic import BaseModel

R = TypeVar("R", bound="BaseModel")


class ModelError(MemlibError):
    """The model cannot be used. The message gives the cause and the next step, and never a key."""


class NoAnswer(ModelError):
    """The model is unreachable, took too long or refused, so asking again now is pointless."""


class BadReply(ModelError):
    """The model's reply is not JSON, was cut off, or does not fit the schema."""


class Model(Protocol):
    """A language model that answers in JSON."""

    name: str
    """The provider and model, such as `ollama:llama3.2`. It never holds a key, so it can be stored."""
    destination: str
    """Where text goes, in words for a user."""
    room: int
    """About how many characters of instructions and material fit."""

    def ask(self, instructions: str, material: str, reply: type[R]) -> R:
        """Return the model's answer, validated against the schema of `reply`. Raises `NoAnswer` or `BadReply`."""
