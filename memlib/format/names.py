"""The names of a library's files, and the stamps and digests that identify an addendum."""

import hashlib
import re
import unicodedata
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from memlib.format.patterns import pattern

MEMORY = "Memory"
INDEX = "00-index.md"
LONG_TERM = "01-long-term.md"
SHORT_TERM = "02-short-term.md"
ARCHIVE = "absorbed"
EPISODES = "episodes"
BRIEFING = "briefing.md"
FORGOTTEN = "forgotten.md"
LEASE = "absorbing.md"
ABSORBER = "absorber-"
"""How the file's name starts that says which machine absorbs on schedule."""

# A core file is known by the number that opens its name, since a person may change the rest.
INDEX_FILE = 0
LONG_TERM_FILE = 1
SHORT_TERM_FILE = 2
FIRST_SUBJECT_FILE = 3
START_UP_FILES = (INDEX_FILE, LONG_TERM_FILE, SHORT_TERM_FILE)
"""The core files that every library has, and that are read at the start of every conversation."""

_ADDENDUM = pattern(
    r"mem[-_ –]?(?:(?P<year>\d{4})\D?(?P<month>\d\d?)\D?(?P<day>\d\d?)|\d\d?\D\d\d?\D\d{4})"
    r"(?:[T_ -]{0,2}(?P<hour>\d\d?)[^\dZ(]?(?P<minute>\d\d)(?:[^\dZ(+]?(?P<second>\d\d)(?!\d))?"
    r"(?:Z|(?P<offset>[+-](?:0\d|1[0-4]))\D?(?P<offset_minutes>[034][05])(?!\d))?)?",
    re.IGNORECASE,
)
_COPY_OF = pattern(r"^(?:copy (?:\(\d+\) )?of )+", re.IGNORECASE)
# An editor's backup or a download in progress is a second copy of a note, not another note.
_WORKING_COPY = pattern(r"(~|\.(swp|tmp|part|partial|crdownload))$", re.IGNORECASE)
_TAGS = pattern(r" \(.*\)(?=\.md$)")


class Stamp(NamedTuple):
    """The time in an addendum's name, as in `mem-2026-10-06T1905Z`."""

    stem: str
    """The name up to the end of its stamp, without whatever suffix it was given."""
    time: datetime | None
    """The time that it gives, or None where that is impossible."""

    @property
    def key(self) -> str:
        """The stamp's digits, which are the same for every spelling of it."""
        return "".join(filter(str.isdigit, self.stem))


@lru_cache(maxsize=1024)
def stamp_of(name: str) -> Stamp | None:
    """Read the stamp in an addendum's name. Return None where the name is not an addendum's."""
    found = _ADDENDUM.match(name) or _ADDENDUM.match(_COPY_OF.sub("", name))
    if not found or _WORKING_COPY.search(name):
        return None
    year, month, day, hour, minute, second, hours, minutes = (int(part or 0) for part in found.groups())
    offset = timedelta(hours=hours, minutes=-minutes if hours < 0 else minutes)
    try:
        return Stamp(found[0], datetime(year, month, day, hour, minute, second, tzinfo=UTC) - offset)
    except (ValueError, OverflowError):
        return Stamp(found[0], None)


def addendum_name(time: datetime, suffix: str = "") -> str:
    """Return the name of an addendum of this minute. A suffix sets it apart from those that other machines file."""
    return f"mem-{time.astimezone(UTC):%Y-%m-%dT%H%M}Z{suffix and '-'}{suffix}.md"


def digest(text: str) -> str:
    """Return a short hash of a text. Files store it, so it must not change."""
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:12]


def note_digest(stamp: Stamp, text: str) -> str:
    """Return a note's identity: a digest of its stamp and its text, whatever its suffix, encoding and line ends."""
    return digest(stamp.key + "\n" + text.rstrip("\n"))


def spare_name(stamp: Stamp, note: str) -> str:
    """Return the archive name of the note with this digest, for when its own name is taken there."""
    return f"{stamp.stem}-{note}.md"


def lease_name(token: str) -> str:
    """Return a name for a lease that no other machine's has."""
    return f"absorbing-{token}.md"


def is_lease_name(name: str) -> bool:
    """Whether memlib gives a lease this name."""
    return bool(re.fullmatch(r"absorbing(-[0-9a-f]{12})?\.md", folded(name)))


def manifest_name(pass_id: str) -> str:
    return f"pass-{pass_id}.md"


def folded(name: str) -> str:
    """Return a file name as stores that ignore case compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def last_resort(name: str, pass_id: str, place: int) -> str:
    """Return an archive name that nothing else can have, for when the spare name is taken too."""
    return f"{name.removesuffix('.md')}-{pass_id}-{place}.md"


def tagged(name: str, tag: str) -> str:
    """Return a file's name with a tag in brackets, which leaves an addendum's stamp as it is."""
    return f"{name.removesuffix('.md')} ({tag}).md"


def untagged(name: str) -> str:
    """Return a file's name without the tags in brackets at its end."""
    return _TAGS.sub("", name)


def stamp_key(name: str) -> str:
    """Return the key of a name's stamp, or an empty text where the name is not an addendum's."""
    stamp = stamp_of(name)
    return stamp.key if stamp else ""
