"""An episode: a dated summary of part of a conversation, tied to the directory that it took place in."""

import posixpath
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from memlib.format.encoding import readable
from memlib.format.front_matter import read_front_matter, write_front_matter
from memlib.format.markdown import one_line
from memlib.format.names import digest, folded
from memlib.format.patterns import pattern
from memlib.format.times import day_in, read_time, write_time

FORMAT = 1
_NAME = pattern(r"(\d{4}-\d\d-\d\dT\d{6}Z)-([0-9a-f]{12})-[0-9a-f]{6}(?![0-9a-f])")
_TITLE = "# Episode — "
_SOURCES = "Seen in episodes: "
_TAG_OR_COMMENT = pattern(r"\\?\[\s{0,3}(?:stated|corrected|inferred)\s{0,3}\\?\]|<!--|-->", re.IGNORECASE)
_CONTROL = pattern("[\x00-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]")


class Episode(NamedTuple):
    time: datetime
    directory: str | None
    """None for a conversation that had no working directory."""
    source: str
    """What it summarises. With the time, this is its identity."""
    summary: str


class Label(NamedTuple):
    """What the name of an episode says, so that a listing is enough to choose among thousands."""

    time: datetime
    identity: str


def episode_name(episode: Episode) -> str:
    stamp = write_time(episode.time).replace(":", "")
    identity = digest(f"{write_time(episode.time, 'milliseconds')}\n{one_line(episode.source)}")
    return f"{stamp}-{identity}-{place_of(episode.directory)}.md"


def episode_label(name: str) -> Label | None:
    """None for a name that memlib did not give."""
    found = _NAME.match(name)
    time = found and read_time(found[1])
    return Label(time, found[2]) if found and time else None


def place_of(directory: str | None) -> str:
    return digest(directory_key(directory))[:6]


def directory_key(directory: str | None) -> str:
    """The same for the usual spellings of one path, on whichever system it was written."""
    return posixpath.normpath(folded(directory).replace("\\", "/")) if directory else ""


def time_by_name(name: str, modified: datetime) -> datetime:
    """When an episode took place, as far as a listing shows."""
    label = episode_label(name)
    return label.time if label else day_in(name) or modified.astimezone(UTC)


def write_episode(episode: Episode) -> str:
    fields = {
        "memlib": str(FORMAT),
        "said": write_time(episode.time, "milliseconds"),
        "directory": episode.directory,
        "source": one_line(episode.source),
    }
    summary = readable(episode.summary).replace("\0", "").strip()
    return f"{write_front_matter(fields)}{_TITLE}{write_time(episode.time, 'minutes')}\n\n{summary}\n"


def read_episode(text: str, name: str, modified: datetime) -> tuple[Episode, int]:
    """The episode, and the index of its summary's first line. Any text is one, with or without a header."""
    lines = text.split("\n")
    start = next((at for at, line in enumerate(lines) if line.strip()), 0)
    header = read_front_matter(lines, start)
    fields, start = (header.fields or {}, header.end) if header else ({}, start)
    while start < len(lines) and (not lines[start].strip() or re.fullmatch(rf"{_TITLE}[\dTZ:-]+", lines[start])):
        start += 1
    time = read_time(fields.get("said") or fields.get("date") or "") or time_by_name(name, modified)
    return Episode(time, fields.get("directory"), fields.get("source", ""), "\n".join(lines[start:]).rstrip()), start


def as_prose(text: str) -> str:
    """A model's text as one line that has no provenance tag and opens no comment."""
    text, count = _CONTROL.sub(" ", text), 1
    while count:
        text, count = _TAG_OR_COMMENT.subn(" ", one_line(text))
    return text


def citing(text: str, names: Sequence[str]) -> str:
    """An item's text, with the episodes that it was drawn from on a line of their own."""
    return f"{text}\n{_SOURCES}{', '.join(names)}"


def cited_in(item: str) -> tuple[str, str]:
    """An item without the line that `citing` added, and the names on that line."""
    text, _, names = item.partition(f"\n  {_SOURCES}")
    return (item, "") if "\n" in names else (text, names)
