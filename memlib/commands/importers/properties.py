"""The front matter of another tool's note: what it says of the note's name, kind, date and standing.

Such a header is often not valid YAML, as when a description has a colon in it, so each property is read by itself.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.commands.importers.dates import time_in_field
from memlib.commands.importers.items import MAX_HEADING
from memlib.english.notes import EMPTY_VALUES, ENDING_FIELDS, STANDING_FIELDS, TIME_FIELDS, is_withdrawn
from memlib.format.front_matter import front_matter_end, read_front_matter
from memlib.format.keys import name_key
from memlib.format.markdown import one_line

_KEY = re.compile(r"\w[\w -]{0,40}:(?:\s|$)")
_NEXT_KEY = re.compile(rf"\n(?={_KEY.pattern})")


class Property(NamedTuple):
    """One key of the front matter, with its lines as they were written."""

    key: str
    """Its name, as `name_key` gives it."""
    text: str

    @property
    def value(self) -> str:
        """Its value on one line, without the quotation marks of YAML."""
        value = self.text.partition(":")[2]
        if value.lstrip().startswith(("'", '"', "|", ">")):
            matter = read_front_matter(f"---\nvalue:{value}\n---".split("\n"), 0)
            value = matter.fields.get("value", value) if matter and matter.fields else value
        return one_line(value)


class Properties:
    """The properties of a note. Sync tools put a header of their own above the note's, so every one is read."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.end = 0
        """The index of the line after the last header."""
        self.all: list[Property] = []
        while True:
            start = next((at for at in range(self.end, len(lines)) if lines[at].strip()), len(lines))
            end = _header_end(lines, start)
            if end is None:
                break
            self.all += _properties([line for line in lines[start + 1 : end] if line.strip() not in ("---", "...")])
            self.end = end
        self._by_key = {each.key: each for each in self.all}

    def get(self, *keys: str) -> str:
        """Return the value of the first of these keys that has one."""
        values = (self._by_key[key].value for key in keys if key in self._by_key)
        return next((value for value in values if value.casefold() not in EMPTY_VALUES), "")

    @property
    def time(self) -> datetime | None:
        """When the note was last changed, or else written."""
        return next(filter(None, (time_in_field(value) for key in TIME_FIELDS if (value := self.get(key)))), None)

    @property
    def standing(self) -> list[str]:
        """What they say of how far the note holds, such as `status: draft`. No line of it is shown without that."""
        return [one_line(self._by_key[key].text)[:MAX_HEADING] for key in STANDING_FIELDS if self.get(key)]

    @property
    def say_withdrawn(self) -> bool:
        """Whether they say that the note no longer holds: by its status, or by naming a successor."""
        return is_withdrawn(self.get("status")) or bool(self.get(*ENDING_FIELDS))


def _header_end(lines: Sequence[str], start: int) -> int | None:
    """Find the end of a header that opens at `start`. Its keys may have spaces in them, as Obsidian's do."""
    if start >= len(lines) or lines[start].strip() != "---":
        return None
    keyed = [_KEY.sub("key: ", line, count=1) if _KEY.match(line) else line for line in lines[start : start + 201]]
    end = front_matter_end(keyed, 0)
    is_closed = end is not None and keyed[end - 1].strip() in ("---", "...")
    return start + end if end and (is_closed or start == 0) else None


def _properties(lines: Sequence[str]) -> Iterator[Property]:
    """Yield each key with the lines below it. Those under `metadata` count as the note's own."""
    for text in _NEXT_KEY.split("\n".join(lines).strip()):
        name, _, rest = text.partition(":")
        if name == "metadata" and not rest.partition("\n")[0].strip():
            yield from _properties(textwrap.dedent(rest.partition("\n")[2]).split("\n"))
        elif text:
            yield Property(name_key(name), text.rstrip())
