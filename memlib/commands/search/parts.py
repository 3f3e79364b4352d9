"""Cutting a record into parts by its bytes, so that years of entries that have not changed need not even be decoded.

The cuts are those of `cut_into_parts`: after one entry in 16, chosen by its digest.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from memlib.format.encoding import Encoding, readable
from memlib.format.record import END_OF_A_PART, Position, Record
from memlib.view.core import CoreFile

_CUT = re.compile(rf"{END_OF_A_PART}.*\n".encode())
_OPENING = re.compile(rb"(?m)^<!-- mem ([0-9a-f]{12}) ")


class Part(NamedTuple):
    """A run of a record's entries."""

    key: str
    """A name that changes with all that its items depend on."""
    start: int
    """The number of lines before it."""
    end: str
    """The `Position` at which it leaves off, as JSON."""
    record: Record | None
    """Its structure, unless it was known."""


def parts_of(file: CoreFile, prefix: str, known: Mapping[str, str]) -> Iterator[Part]:
    """Yield a record's parts, whose keys open with `prefix`. `known` has the `end` of those that are indexed."""
    data = file.data
    if file.document.encoding != Encoding("utf-8") or b"\r" in data:
        data = readable(file.document.text).encode()
    start, line, position, keys = 0, 0, json.dumps(Position()), set()

    def key_of(end: int) -> str:
        hash = hashlib.sha256(f"{file.name} {position}".encode(errors="replace") + data[start:end])
        key = f"{prefix} {hash.hexdigest()[:16]}"
        while key in keys:  # The same text stands in the file twice.
            key += "+"
        return key

    while start < len(data):
        end = _next_cut(data, start)
        if (key := key_of(end)) not in known:
            end = _outside_every_entry(data, start, end)
            key = key_of(end)
        record = None if key in known else _record(data[start:end], position)
        position = json.dumps(record.end) if record else known[key]
        yield Part(key, line, position, record)
        keys.add(key)
        start, line = end, line + data.count(b"\n", start, end)


def _next_cut(data: bytes, start: int) -> int:
    found = _CUT.search(data, start)
    return found.end() if found else len(data)


def _outside_every_entry(data: bytes, start: int, end: int) -> int:
    """Return the first cut from `end` on that no entry goes across, as one does that quotes another."""
    while start < end:
        closings = (data.find(b"\n<!-- /mem " + each[1], each.end()) for each in _OPENING.finditer(data, start, end))
        last = max(closings, default=-1)
        start, end = end, _next_cut(data, last) if last >= end - 1 else end
    return end


def _record(data: bytes, position: str) -> Record:
    start = Position(*json.loads(position))
    lines = readable(data.decode(errors="surrogateescape")).removesuffix("\n").split("\n")
    return Record(lines, start._replace(trail=tuple((level, title) for level, title in start.trail)))
