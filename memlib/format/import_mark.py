"""The line that an import puts above the items of one file, which says when they were written and what they are.

    ##### §§ 2025-03-17 · log · ~/notes/2025-03-17.md · 5f0c2a

It is a heading, so that a person sees it, and so that it ends the headings of the file before it.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple, cast, get_args

from memlib.format.markdown import one_line, unescape
from memlib.format.patterns import pattern
from memlib.format.times import read_time, write_time

Role = Literal["index", "rule", "summary", "note", "log", "markup", "withdrawn"]
"""What an imported item was to its source.

An `index` is what the source's own tool always loads, a `summary` a note's description of itself, and a `rule` that of
a note on how to work. A `log` is the note of one day. `markup` is tags, embeds, queries and blank fields. What is
`withdrawn` no longer holds.
"""

_OPENING = "##### §§ "
_MARK = pattern(rf"{_OPENING}(\S+) · ({'|'.join(get_args(Role))}) · (.*) · (\S+)\s*")


class ImportMark(NamedTuple):
    """Where and when some imported items were written."""

    time: datetime
    role: Role
    path: str
    """The path of their file, as `written_path` gives it."""
    machine: str
    """An opaque name for the machine that has the file."""

    @property
    def text(self) -> str:
        time = write_time(self.time).removesuffix("T00:00:00Z")
        return f"{_OPENING}{time} · {self.role} · {self.path} · {self.machine}"


def written_path(path: str) -> str:
    """Return a path as a mark holds it: on one line, and with nothing that Markdown would hide or change."""
    return one_line(path.replace("\\", "/").replace("<", "‹"))


def import_marks(items: Iterable[str]) -> Iterator[ImportMark | None]:
    """Yield the mark that each of an entry's items stands under, if it stands under one."""
    mark = None
    for item in items:
        if item.startswith(_OPENING):
            found = _MARK.fullmatch(unescape(item))
            time = read_time(found[1]) if found else None
            mark = ImportMark(time, cast(Role, found[2]), found[3], found[4]) if found and time else None
        yield mark
