"""The format of an episode: a dated summary of part of a conversation, tied to the project that it took place in."""

import posixpath
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from memlib.format.encoding import readable
from memlib.format.front_matter import read_front_matter, write_front_matter
from memlib.format.markdown import TAG_NAMES, one_line
from memlib.format.names import digest, folded
from memlib.format.patterns import pattern
from memlib.format.times import day_in, read_time, write_time

FORMAT = 2
"""Format 2 adds `project`. An episode without one is written as format 1."""
_NAME = pattern(r"(\d{4}-\d\d-\d\dT\d{6}Z)-([0-9a-f]{12})-([0-9a-f]{6})(?![0-9a-f])")
_TITLE = "# Episode — "
_SOURCES = "Seen in episodes: "
_TAG_OR_COMMENT = pattern(rf"\\?\[\s{{0,3}}(?:{TAG_NAMES})\s{{0,3}}\\?\]|<!--|-->", re.IGNORECASE)
_CONTROL = pattern("[\x00-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]")


class Episode(NamedTuple):
    """A summary of part of a conversation."""

    time: datetime
    directory: str | None
    """The conversation's working directory, or None if it had none."""
    source: str
    """What it summarises. With the time, this is its identity."""
    summary: str
    project: str | None = None
    """The address of that directory's project. Earlier releases recorded none."""


class EpisodeLabel(NamedTuple):
    """What the name of an episode says, so that a listing is enough to choose among thousands."""

    time: datetime
    identity: str
    place: str
    """The digest of its project, or where it names none, of its directory."""


def episode_name(episode: Episode) -> str:
    """Return an episode's file name, made of its time, its identity and a digest of its project.

    A digest of its directory follows where that differs, since an older memlib looks for episodes by that alone.
    """
    stamp = write_time(episode.time).replace(":", "")
    identity = digest(f"{write_time(episode.time, 'milliseconds')}\n{one_line(episode.source)}")
    places = dict.fromkeys(map(place_of, (episode.project or episode.directory, episode.directory)))
    return f"{stamp}-{identity}-{'-'.join(places)}.md"


def episode_label(name: str) -> EpisodeLabel | None:
    """Read an episode's file name. Return None for a name that memlib did not give."""
    found = _NAME.match(name)
    time = found and read_time(found[1])
    return EpisodeLabel(time, found[2], found[3]) if found and time else None


def place_of(directory: str | None) -> str:
    """Return the short digest that stands for a project or a directory in an episode's name."""
    return digest(directory_key(directory))[:6]


def directory_key(directory: str | None) -> str:
    """Return a key that is the same for the usual spellings of one path, on whichever system it was written."""
    return posixpath.normpath(folded(directory).replace("\\", "/")) if directory else ""


def time_by_name(name: str, modified: datetime) -> datetime:
    """Return when an episode took place, as far as a listing shows."""
    label = episode_label(name)
    return label.time if label else day_in(name) or modified.astimezone(UTC)


def write_episode(episode: Episode) -> str:
    fields = {
        "memlib": str(FORMAT if episode.project else 1),
        "said": write_time(episode.time, "milliseconds"),
        "directory": episode.directory,
        "project": episode.project,
        "source": one_line(episode.source),
    }
    summary = readable(episode.summary).replace("\0", "").strip()
    return f"{write_front_matter(fields)}{_TITLE}{write_time(episode.time, 'minutes')}\n\n{summary}\n"


def read_episode(text: str, name: str, modified: datetime) -> tuple[Episode, int]:
    """Parse an episode, and return it with the index of its summary's first line.

    Any text is an episode, with or without a header.
    """
    lines = text.split("\n")
    start = next((at for at, line in enumerate(lines) if line.strip()), 0)
    header = read_front_matter(lines, start)
    fields, start = (header.fields or {}, header.end) if header else ({}, start)
    while start < len(lines) and (not lines[start].strip() or re.fullmatch(rf"{_TITLE}[\dTZ:-]+", lines[start])):
        start += 1
    time = read_time(fields.get("said") or fields.get("date") or "") or time_by_name(name, modified)
    summary = "\n".join(lines[start:]).rstrip()
    return Episode(time, fields.get("directory"), fields.get("source", ""), summary, fields.get("project")), start


def as_prose(text: str) -> str:
    """Return a model's text as one line that has no provenance tag and opens no comment."""
    text, count = _CONTROL.sub(" ", text), 1
    while count:
        text, count = _TAG_OR_COMMENT.subn(" ", one_line(text))
    return text


def citing(text: str, names: Sequence[str]) -> str:
    """Add to an item's text a line that names the episodes that it was drawn from."""
    return f"{text}\n{_SOURCES}{', '.join(names)}"


def cited_in(item: str) -> tuple[str, str]:
    """Split an item into its text without the line that `citing` added, and the names on that line."""
    text, _, names = item.partition(f"\n  {_SOURCES}")
    return (item, "") if "\n" in names else (text, names)
