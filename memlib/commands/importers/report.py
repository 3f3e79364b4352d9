"""What an import tells its caller."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

MAX_SKIPPED = 200_000


class Unimportable(Exception):
    """The input is refused as a whole, as when it is past a limit. The message gives the cause and the next step."""


class Skipped(NamedTuple):
    """A part of the input that was not imported, and why."""

    place: str
    cause: str
    damaged: bool
    """Whether it could not be read, as against being left out on purpose."""
    times: int


class Skips:
    """Collects the parts of the input that are not imported. Raises `Unimportable` once there are too many."""

    def __init__(self) -> None:
        self._seen: Counter[tuple[str, str, bool]] = Counter()
        self._damaged: set[str] = set()

    def leave_out(self, place: str, cause: str, times: int = 1) -> None:
        """Record something that is left out on purpose."""
        if times:
            self._add(place, cause, False, times)

    def damaged(self, place: str, cause: str) -> None:
        """Record something that cannot be read."""
        self._damaged.add(place)
        self._add(place, cause, True, 1)

    def has_damage_in(self, name: str) -> bool:
        """Return whether any part of a file, or a folder above it, could not be read."""
        return any(f"{name}/".startswith(f"{place}/") or place.startswith(f"{name},") for place in self._damaged)

    def _add(self, place: str, cause: str, damaged: bool, times: int) -> None:
        self._seen[place, cause, damaged] += times
        if len(self._seen) > MAX_SKIPPED:
            raise Unimportable(f"Over {MAX_SKIPPED:,} parts of the input cannot be used, such as {place}: {cause}.")

    def all(self) -> list[Skipped]:
        """Return all that was recorded, the damaged parts first."""
        skipped = [Skipped(place, cause, damaged, times) for (place, cause, damaged), times in self._seen.items()]
        return sorted(skipped, key=lambda each: not each.damaged)


@dataclass(frozen=True)
class Imported:
    """What an import did. In a dry run, the figures are those of what would be done."""

    library: str
    dry_run: bool
    formats: Sequence[str]
    added: int
    """The number of items of existing memory that were new to the library."""
    known: int
    """The number of items that it had already."""
    subjects: dict[str, int]
    """The number of new items under each subject, the largest first."""
    conversations: int
    turns: int
    """The number of turns that were new."""
    windows: int
    """The number of calls to the model."""
    facts: int
    """The number of facts that distilling kept of the conversations."""
    episodes: int
    addenda: Sequence[str]
    skipped: Sequence[Skipped]
    failed: Sequence[str]
    """What a later import will read again, and why."""
    superseded: Sequence[str] = ()
    """The lines that an earlier import brought in, and that have since changed or left their file."""
    withdrawn: int = 0
    """The number of new items that their source marks as no longer holding. They are kept as history."""
    notices: Sequence[str] = ()
    """What the user should know beyond that."""
