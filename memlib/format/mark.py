"""The `Last absorbed` line of a core file, which names the pass that wrote it last."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from memlib.format.document import Splice, paragraph_at
from memlib.format.front_matter import front_matter_end
from memlib.format.patterns import pattern
from memlib.format.times import read_time

PASS_ID = r"\d{4,}\\?-[0-9a-f]{6}"
MAX_LINE = 2000
_MARK = pattern(r"(?i)(?:^[\s>*_-]*|\*\*|[·|] )last absorbed[*_]*:[*_]*\s*+(.*?)\s*(?=(?:[·|] )?\*\*[\w ]+:\*\*|$)")
_PASS = pattern(rf"(\S+ \d\d:\d\dZ) \(pass ({PASS_ID})\)")


class Mark(NamedTuple):
    """The value of a `Last absorbed` line. It is empty for a file that has no such line."""

    value: str

    @classmethod
    def of_pass(cls, pass_id: str, time: datetime) -> "Mark":
        return cls(f"{time.astimezone(UTC):%Y-%m-%d %H:%MZ} (pass {pass_id})")

    @property
    def pass_id(self) -> str | None:
        """The pass that wrote the file last, or None where someone absorbed by hand."""
        found = _PASS.search(self.value)
        return found[2].replace("\\", "") if found else None

    @property
    def time(self) -> datetime | None:
        found = _PASS.search(self.value)
        return read_time(found[1]) if found else None


def new_pass_id(number: int, token: str) -> str:
    """Make a pass's ID. Passes are numbered, not timed, so that they stay in order when machines' clocks disagree."""
    return f"{number:04d}-{token}"


def pass_number(pass_id: str | None) -> int:
    """Return the number in a pass's ID, or 0 for none."""
    return int(pass_id.partition("-")[0]) if pass_id else 0


def read_mark(lines: Sequence[str]) -> Mark:
    found = _find(lines)
    return Mark(found[1][1] if found else "")


def mark_splice(lines: Sequence[str], mark: Mark) -> Splice:
    """Return the splice that sets the value, or adds the line below the title. An empty value removes the line."""
    if found := _find(lines):
        at, match = found
        if not mark.value:
            return Splice(at, at + 1, [])
        head, tail = lines[at][: match.start(1)], lines[at][match.end(1) :]
        gap = " " if tail[:1].strip() else ""
        return Splice(at, at + 1, [f"{head.rstrip()} {mark.value}{gap}{tail}"])
    return paragraph_at(lines, _below_title(lines), [f"**Last absorbed:** {mark.value}"])


def _below_title(lines: Sequence[str]) -> int:
    start = front_matter_end(lines, 0) or 0
    first = next((at for at in range(start, len(lines)) if lines[at].strip()), start)
    if first + 1 < len(lines) and lines[first + 1].startswith("==="):
        return first + 2
    return first + 1 if first < len(lines) and re.match(r"\s*\\?# ", lines[first]) else start


def _find(lines: Sequence[str]) -> tuple[int, re.Match[str]] | None:
    """Find the line. Only the top of the file counts: further down, the same words are somebody's text."""
    for at in range(front_matter_end(lines, 0) or 0, len(lines)):
        line = lines[at]
        if len(line) < MAX_LINE and (match := _MARK.search(line)):
            return None if "<!-- as of " in line else (at, match)
        if line.startswith(("<!-- mem ", "####")) or "<!-- as of " in line or at > 60:
            break
    return None
