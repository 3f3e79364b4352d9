"""Telling whoever waits how far long work has come, however deep in a command that work is."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
OnStep = Callable[[str, int, int], object]
"""A function that is told a step's name, how much of it is done, and how much there is."""
OnCount = Callable[[int, int], None]
"""The same for work that has only one step, which needs no name."""

MANY = 500
"""Work on fewer things than this is over too soon to be reported."""

reporter: ContextVar[OnStep | None] = ContextVar("reporter", default=None)
"""The function that a front end has set to be told of every step."""


def tracked(step: str, things: Sequence[T]) -> Iterator[T]:
    """Yield the things, and report each as progress of this step."""
    report = reporter.get() if len(things) >= MANY else None
    for done, thing in enumerate(things, 1):
        yield thing
        if report:
            report(step, done, len(things))
