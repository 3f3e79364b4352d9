"""What `doctor` finds, and the repair that goes with it."""

from collections.abc import Sequence
from typing import NamedTuple

from memlib.format.manifest import Change, Relocation
from memlib.format.names import digest

FIX = "`memlib doctor --fix`"


class Finding(NamedTuple):
    """Something wrong with a library, in words for the user."""

    id: str
    """The short ID to accept it by. It stays the same for as long as the matter does."""
    kind: str
    file: str
    text: str
    remedy: str


class Problem(NamedTuple):
    """A finding, with the changes and moves that would mend it without losing anything."""

    finding: Finding
    changes: Sequence[Change] = ()
    moves: Sequence[Relocation] = ()
    marks: Sequence[int] = ()
    """The files that need a new `Last absorbed` value, even if nothing else in them changes."""
    fixable: bool = False
    restores_text: bool = False
    """Whether the repair puts text back, which needs the user's yes."""


def problem(kind: str, file: str, text: str, remedy: str, key: str = "") -> Problem:
    """Return a problem that only a person can mend. `key` tells it from another of its kind in the same file."""
    return Problem(Finding(digest(f"{kind}|{file}|{key}")[:6], kind, file, text, remedy))


def repairable(
    found: Problem,
    changes: Sequence[Change] = (),
    moves: Sequence[Relocation] = (),
    marks: Sequence[int] = (),
    *,
    restores_text: bool,
) -> Problem:
    """Return the problem with the repair that `--fix` makes."""
    return Problem(found.finding, changes, moves, marks, True, restores_text)
