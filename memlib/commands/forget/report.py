"""What forgetting will remove, or has removed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from memlib.backends.store import Remnant
from memlib.format.amounts import counted
from memlib.format.items import without_bullet
from memlib.format.names import ARCHIVE, EPISODES
from memlib.format.state import split_time


class Place(NamedTuple):
    """One line that holds the text."""

    file: str
    """The file's path in the library."""
    text: str
    """The line as it stood."""
    left: str = ""
    """What stays of the line. Empty where it goes whole."""


@dataclass(frozen=True)
class Forgotten:
    """The preview or the result of a forget."""

    values: Sequence[str]
    """The texts that are looked for: the one given, or every value that the key has had."""
    places: Sequence[Place]
    done: bool = False
    """Whether it was carried out. For a preview, nothing was written."""
    unreached: Sequence[Remnant] = ()
    """The copies that memlib cannot remove, each with its remedy."""
    notices: Sequence[str] = ()
    pass_id: str | None = None

    def lines(self) -> Iterator[str]:
        """Word the preview: each line under the first file that has it, with what stays of it."""
        seen: set[str] = set()
        for file, group in groupby(self.places, lambda place: place.file):
            places = [*group]
            new = {_shown(place.text): _shown(place.left) for place in places if _shown(place.text) not in seen}
            seen.update(new)
            copies = len(places) - len(new)
            yield f"{file} ({counted(copies, 'line')} as above)" if copies else file
            for text, left in new.items():
                yield from (f"  was: {text}", f"  now: {left}") if left else (f"  goes: {text}",)
        yield f"To forget: {self._extent}." if self.places else "No line holds it. Only a tombstone will be written."

    def report(self) -> Iterator[str]:
        """Word the result: how much was forgotten, and what was not reached."""
        yield f"Forgotten: {self._extent} (pass {self.pass_id})."
        yield from (f"Not reached: {each.what} {each.remedy}" for each in self.unreached)

    @property
    def _extent(self) -> str:
        return f"{counted(len(self.places), 'line')} in {counted(len({place.file for place in self.places}), 'file')}"


def _shown(line: str) -> str:
    return without_bullet(split_time(line)[0]).strip()


OWN_FOLDERS = (ARCHIVE, EPISODES)
"""The folders that memlib names, which the user is never told to rename."""
ELSEWHERE = (
    "Your assistants' own transcripts, files that you imported or carried text to, your other libraries and any backup "
    "still hold what they held. Delete it there.",
    "Another machine clears its cache and search index when it next uses the library.",
)
"""What every forget says of the copies that are beyond this library and this machine."""
