"""`carrying-<ID>.json`, which is in the root from before a text is added to its file until it has left state."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from memlib.backends.errors import NotFound
from memlib.backends.store import Entry
from memlib.format.manifest import NewerFormat
from memlib.view.core import MAX_CORE_BYTES, Core

MARKER_FORMAT = 1


class Marker(NamedTuple):
    """`carrying-<ID>.json`, which is in the root from before a text is added to its file until it has left state."""

    entry: Entry
    id: str
    file: str = ""
    """The name of the file that the text is for. Empty where the marker is damaged."""
    occurrences: int = 0
    """How often that file had the text before."""
    follows: int = 0
    """The number of the last pass at that time."""


def read_markers(core: Core) -> Iterator[Marker]:
    """Yield the markers in the root. Raises `NewerFormat` for one that a newer memlib wrote."""
    for entry in core.root.files:
        if named := re.fullmatch(r"carrying-([0-9a-f]{6})\.json", entry.name):
            marker = Marker(entry, named[1])
            with suppress(NotFound, ValueError, KeyError, TypeError):
                fields = json.loads(core.root.store.read(entry, MAX_CORE_BYTES).data)
                if fields["format"] > MARKER_FORMAT:
                    raise NewerFormat("A newer memlib was carrying a text. Nothing was written. Upgrade memlib.")
                marker = Marker(entry, named[1], fields["file"], int(fields["occurrences"]), int(fields["follows"]))
            yield marker


def write_marker(core: Core, id: str, file: str, occurrences: int) -> Entry:
    """Record that text `id` is about to be added to a file which has it this often already."""
    fields = {"format": MARKER_FORMAT, "file": file, "occurrences": occurrences, "follows": core.index.last_number}
    return core.root.store.create(core.root.store.root, f"carrying-{id}.json", json.dumps(fields).encode())
