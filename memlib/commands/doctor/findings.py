"""What can be wrong with a library, the repair that goes with it, and accepting it as it is."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from memlib.format.manifest import Change, Relocation
from memlib.format.names import digest


class Finding(NamedTuple):
    """Something about a library that needs a person, in words for the user."""

    id: str
    """The short ID to fix or accept it by. It stays the same for as long as the matter does."""
    kind: str
    file: str
    """The file that `text` speaks of. Without one, `text` is a sentence of its own."""
    text: str
    remedy: str
    fixable: bool = False
    """Whether memlib can repair it."""
    restores_text: bool = False
    """Whether the repair puts text back, which needs the user's yes."""
    acceptable: bool = True
    """Whether it can be left as it is. A question is answered instead, and an unreachable store is no choice."""

    @property
    def cause(self) -> str:
        """What is wrong, as a sentence."""
        return f"{self.file}: {self.text}." if self.file else self.text

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".rstrip()


class Problem(NamedTuple):
    """A finding, with the changes and moves that would mend it without losing anything."""

    finding: Finding
    changes: Sequence[Change] = ()
    moves: Sequence[Relocation] = ()
    marks: Sequence[int] = ()
    """The files that need a new `Last absorbed` value, even if nothing else in them changes."""
    extent: object = None
    """What can change while the ID stays, such as a file's size. An acceptance holds only for the same extent."""

    @property
    def acceptances(self) -> list[str]:
        """The names of the files in the archive that would mark it as accepted. The last is the one to write."""
        exact = [] if self.extent is None else [f"accepted-{self.finding.id}-{digest(str(self.extent))[:6]}.md"]
        return [f"accepted-{self.finding.id}.md", *exact] if self.finding.acceptable else []

    def is_accepted(self, archived: Container[str]) -> bool:
        """Whether one of these names in the archive accepts it."""
        return any(name in archived for name in self.acceptances)


def problem(
    kind: str, file: str, text: str, remedy: str, key: str = "", *, extent: object = None, acceptable: bool = True
) -> Problem:
    """Return a problem that only a person can mend. `key` tells it from another of its kind in the same file."""
    id = digest(f"{kind}|{file}|{key}")[:6]
    return Problem(Finding(id, kind, file, text, remedy, acceptable=acceptable), extent=extent)


def repairable(
    found: Problem,
    changes: Sequence[Change] = (),
    moves: Sequence[Relocation] = (),
    marks: Sequence[int] = (),
    *,
    restores_text: bool,
) -> Problem:
    """Return the problem with the repair that `--fix` makes."""
    finding = found.finding._replace(fixable=True, restores_text=restores_text)
    return Problem(finding, changes, moves, marks, found.extent)
