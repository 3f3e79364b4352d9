"""The line under a distilled fact, which quotes the words that a model drew it from."""

from typing import NamedTuple

from memlib.format.patterns import pattern

_UNCHECKED = ", as a model read it"
_SAID = pattern(rf"\n\W*said: *[“\"]?(.*?)[”\"]?(?: *\(turn (\d{{1,9}})\))?({_UNCHECKED})? *(?=\n|$)")


class Said(NamedTuple):
    """What the user said, and in which turn."""

    quote: str
    turn: int | None
    is_unchecked: bool = False
    """Whether memlib could not check that the words give the fact, and are about the user."""

    @property
    def line(self) -> str:
        return f"said: “{self.quote}” (turn {self.turn}){_UNCHECKED if self.is_unchecked else ''}"


def said_under(item: str) -> Said | None:
    """Read the `said:` line of an item, if it has one."""
    found = _SAID.search(item) if "said:" in item else None
    return Said(found[1], int(found[2]) if found[2] else None, bool(found[3])) if found else None


def without_said(item: str) -> str:
    """Return an item without its `said:` line."""
    return _SAID.sub("", item)
