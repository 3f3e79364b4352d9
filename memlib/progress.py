"""Telling whoever waits how far long work has come, however deep in a command that work is."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

MANY = 500
"""Work on fewer things than this is over too soon to be reported."""

reporter: ContextVar[Callable[[str, int, int], object] | None] = ContextVar("reporter", default=None)
"""What a front end has set to be called with a step's name, how much of it is done, and how much there is."""


def tracked(step: str, things: Sequence[T]) -> Iterator[T]:
    """Yield the things, and report each as progress of this step."""
    report = reporter.get() if len(things) >= MANY else None
    for done, thing in enumerate(things, 1):
        yield thing
        if report:
            report(step, done, len(things))
