"""A tombstone: enough to know a forgotten text again, and nothing to read it from. Each is a line of `forgotten.md`."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from memlib.format.manifest import NewerFormat
from memlib.format.mark import pass_number
from memlib.format.markdown import unescape
from memlib.format.patterns import pattern
from memlib.format.times import read_time, write_time

FORMAT = 1
HEADER = (
    "# Forgotten\n\n"
    "Each line keeps out what was said before its time. It holds salted digests, never the text. Do not edit it.\n\n"
)
OPENING = "<!-- tombstone "
_DATA = pattern(rf"{OPENING}(\{{[^<>]*\}})\s*-->")


class SealedValue(NamedTuple):
    length: int
    """Of its letters and digits."""
    digest: str
    is_everyday: bool = False
    """Such as `black` or `4`, which counts only where the key is spoken of."""


class Tombstone(NamedTuple):
    time: datetime
    pass_id: str
    salt: str
    values: tuple[SealedValue, ...] = ()
    key: str = ""
    """A digest, as are the next two. Empty where a text was forgotten."""
    cue: str = ""
    """The word of the key that shows that a line speaks of it."""
    subjects: tuple[str, ...] = ()
    """Those that had the key."""
    anywhere: bool = True
    """False where other subjects keep the key."""
    spelled: tuple[str, ...] = ()
    """The values' letters and digits, by which one that is cut short is found. These are never stored."""

    def seal(self, text: str) -> str:
        return hashlib.sha256(f"{self.salt}{text}".encode("utf-8", "surrogatepass")).hexdigest()[:16]

    def covers(self, said: datetime | None) -> bool:
        """Text of unknown age counts as old."""
        return said is None or said < self.time

    def follows(self, pass_id: str | None) -> bool:
        return pass_number(pass_id) < pass_number(self.pass_id)


def write_tombstone(tombstone: Tombstone, name: str) -> str:
    """`name` tells a person what was forgotten."""
    time = write_time(tombstone.time, "milliseconds")
    fields = {"format": FORMAT, **tombstone._asdict(), "time": time}
    del fields["spelled"]
    return f"- {time} · {name} {OPENING}{json.dumps(fields, separators=(',', ':'))} -->\n"


def read_tombstones(text: str) -> Iterator[Tombstone]:
    """A damaged line is left out. Raises `NewerFormat`."""
    for data in _DATA.findall(unescape(text)):
        with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            fields = json.loads(data)
            if fields["format"] > FORMAT:
                raise NewerFormat("A newer memlib has forgotten something in this library. Upgrade memlib.")
            pass_number(fields["pass_id"])
            if time := read_time(fields["time"]):
                values = tuple(
                    SealedValue(int(length), str(digest), bool(flag)) for length, digest, flag in fields["values"]
                )
                texts = (str(fields[name]) for name in ("pass_id", "salt", "key", "cue"))
                pass_id, salt, key, cue = texts
                subjects = tuple(map(str, fields["subjects"]))
                yield Tombstone(time, pass_id, salt, values, key, cue, subjects, bool(fields["anywhere"]))
