"""What an import tells its caller."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

MAX_SKIPPED = 200_000


class Unimportable(Exception):
    """The input is past a limit. The message gives the cause and the next step."""


class Skipped(NamedTuple):
    place: str
    cause: str
    damaged: bool
    """It could not be read, as against being left out on purpose."""
    times: int


class Skips:
    def __init__(self) -> None:
        self._seen: Counter[tuple[str, str, bool]] = Counter()

    def leave_out(self, place: str, cause: str, times: int = 1) -> None:
        if times:
            self._add((place, cause, False), times)

    def damaged(self, place: str, cause: str) -> None:
        self._add((place, cause, True), 1)

    def _add(self, what: tuple[str, str, bool], times: int) -> None:
        self._seen[what] += times
        if len(self._seen) > MAX_SKIPPED:
            raise Unimportable(f"Over {MAX_SKIPPED:,} parts of the input cannot be used, such as {what[0]}: {what[1]}.")

    def all(self) -> list[Skipped]:
        """The damaged come first."""
        return sorted((Skipped(*what, times) for what, times in self._seen.items()), key=lambda one: not one.damaged)


@dataclass(frozen=True)
class Imported:
    """In a dry run, the figures are those of what would be done."""

    library: str
    dry_run: bool
    formats: Sequence[str]
    added: int
    """The items of existing memory that were new to the library."""
    known: int
    """Those that it had already."""
    subjects: dict[str, int]
    conversations: int
    turns: int
    """Those that were new."""
    windows: int
    """The calls to the model."""
    facts: int
    """What distilling kept of the conversations."""
    episodes: int
    addenda: Sequence[str]
    skipped: Sequence[Skipped]
    failed: Sequence[str]
    """What a later import will read again, and why."""
