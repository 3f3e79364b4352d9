"""The format of `forgotten.md`. Each line is a tombstone, which can recognise a forgotten text but not reveal it."""

import hashlib
import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from memlib.format.addendum import CLOCK_SLACK
from memlib.format.manifest import NewerFormat
from memlib.format.mark import pass_number
from memlib.format.markdown import unescape
from memlib.format.names import manifest_name
from memlib.format.patterns import pattern
from memlib.format.times import read_time, write_time

FORMAT = 2
"""Format 2 adds `references`. A tombstone without them is written as format 1, which an older memlib reads too."""
HEADER = (
    "# Forgotten\n\n"
    "Each line keeps out what was said before its time. It holds salted digests, never the text. Do not edit it.\n\n"
)
OPENING = "<!-- tombstone "
_DATA = pattern(rf"{OPENING}(\{{[^<>]*\}})\s*-->")


class SealedValue(NamedTuple):
    """A forgotten value, as a salted digest."""

    length: int
    """The number of its letters and digits."""
    digest: str
    is_everyday: bool = False
    """Whether it is as common as `black` or `4`, and so counts only where the key is spoken of."""


class Tombstone(NamedTuple):
    """The record of one `forget`: when it ran, and digests of what it removed."""

    time: datetime
    pass_id: str
    salt: str
    values: tuple[SealedValue, ...] = ()
    key: str = ""
    """The digest of the forgotten key. Empty where a text was forgotten."""
    cue: str = ""
    """The digest of the key's word that shows that a line speaks of it."""
    subjects: tuple[str, ...] = ()
    """The digests of the subjects that had the key."""
    anywhere: bool = True
    """Whether the key is forgotten under every subject. False where other subjects keep it."""
    references: tuple[tuple[str, str], ...] = ()
    """For each cited line that had the text, the digest of its reference, and its new one, or nothing if it went."""
    spelled: tuple[str, ...] = ()
    """The values' letters and digits, by which one that is cut short is found. These are never stored."""

    def seal(self, text: str) -> str:
        """Return the salted digest of a text."""
        return hashlib.sha256(f"{self.salt}{text}".encode("utf-8", "surrogatepass")).hexdigest()[:16]

    def covers(self, said: datetime | None) -> bool:
        """Whether text that was said at this time is older than the tombstone. Text of unknown age counts as old."""
        return said is None or said < self.time

    def for_text_of(self, said: datetime, now: datetime, after: Collection[str] = ()) -> "Tombstone | None":
        """Return the tombstone as it applies to a text of this time, or None where the text is newer.

        `after` has the passes that the text's writer had found in the library. A tombstone that is dated in the future
        cannot tell what is older, so it keeps out the values that it has sealed, and no others of its key.
        """
        if not self.covers(said) or manifest_name(self.pass_id) in after:
            return None
        return self.values_only() if self.time > now + CLOCK_SLACK else self

    def values_only(self) -> "Tombstone":
        """Return the tombstone without its key, so that it finds only the values that were forgotten."""
        return self._replace(key="", cue="")

    def follows(self, pass_id: str | None) -> bool:
        """Whether the tombstone was made after this pass."""
        return pass_number(pass_id) < pass_number(self.pass_id)


def write_tombstone(tombstone: Tombstone, name: str) -> str:
    """Write a tombstone's line. `name` tells a person what was forgotten."""
    time = write_time(tombstone.time, "milliseconds")
    fields = {"format": FORMAT if tombstone.references else 1, **tombstone._asdict(), "time": time}
    del fields["spelled"]
    if not tombstone.references:
        del fields["references"]
    return f"- {time} · {name} {OPENING}{json.dumps(fields, separators=(',', ':'))} -->\n"


def read_tombstones(text: str) -> Iterator[Tombstone]:
    """Yield the tombstones in the text of `forgotten.md`. A damaged line is left out. Raises `NewerFormat`."""
    for data in _DATA.findall(unescape(text)):
        with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            yield _read_tombstone(data)


def _read_tombstone(data: str) -> Tombstone:
    fields = json.loads(data)
    if fields["format"] > FORMAT:
        raise NewerFormat("A newer memlib has forgotten something in this library. Upgrade memlib.")
    pass_number(fields["pass_id"])  # Raises where the ID is damaged.
    time = read_time(fields["time"])
    if time is None:
        raise ValueError("the tombstone has no time")
    return Tombstone(
        time=time,
        pass_id=str(fields["pass_id"]),
        salt=str(fields["salt"]),
        values=tuple(SealedValue(int(length), str(digest), bool(flag)) for length, digest, flag in fields["values"]),
        key=str(fields["key"]),
        cue=str(fields["cue"]),
        subjects=tuple(map(str, fields["subjects"])),
        anywhere=bool(fields["anywhere"]),
        references=tuple((str(old), str(new)) for old, new in fields.get("references", ())),
    )
