"""`briefing.md`: a dated copy of the budgeted context, for assistants that have no memlib."""

from datetime import datetime
from typing import Any

from memlib.backends.store import Entry
from memlib.commands.context.page import size
from memlib.commands.context.text import context
from memlib.format.addendum import MAX_NOTE_BYTES
from memlib.format.names import BRIEFING, folded
from memlib.format.times import write_time
from memlib.view.root import Root
from memlib.view.view import View

_OURS = "<!-- memlib briefing format 1"


def find_briefing(root: Root) -> Entry | None:
    """Return the root's `briefing.md`, whoever wrote it. Of several, that is the oldest."""
    named = [entry for entry in root.files if folded(entry.name) == BRIEFING and entry.kind == "file"]
    return min(named, key=lambda entry: (entry.created or entry.modified, entry.id), default=None)


def is_ours(data: bytes) -> bool:
    """Whether memlib wrote the briefing that has these bytes."""
    return _OURS.encode() in data[:200]


def write_briefing(
    root: Root,
    now: datetime,
    name: str,
    budget: int,
    *,
    create: bool = False,
    **settings: Any,
) -> Entry | None:
    """Bring the briefing up to the last pass, under the ID that it has. Without `create`, only if there is one.

    A file of that name that memlib did not write is somebody's own: it is left alone, and None is returned. The
    `settings` are those of `context`.
    """
    found = find_briefing(root)
    if not (found or create):
        return None
    view = View(root, now)
    core = view.core
    marker = f"{_OURS}, after pass {core.index.passes[-1].pass_id if core.index.passes else 'none'} -->"
    old = root.store.read(found, MAX_NOTE_BYTES) if found else None
    if old and not is_ours(old.data):
        return None
    if old and marker.encode() in old.data and not create:
        return old.entry
    head = (
        f"{marker}\n**Briefing as of {write_time(now, 'minutes')}.** memlib rewrites this file, so do not edit it. "
        "Any `mem-…` file in this folder may be newer: count those and read them.\n\n"
    )
    shown = context(view, name, max(budget - size(head), 1), is_a_copy=True, **settings)
    data = (head + shown.text).encode()
    if old:
        return root.store.replace(old.entry, data, in_place=True)
    return root.store.create(root.store.root, BRIEFING, data)
