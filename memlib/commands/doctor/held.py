"""Setting a held file aside: out of the way of passes, and whole in the archive."""

from itertools import count
from typing import NamedTuple

from memlib.backends.store import Entry
from memlib.backends.verified import Verified
from memlib.clock import Clock
from memlib.errors import BadInput, TryLater
from memlib.format.names import ARCHIVE
from memlib.local.invocation import runnable
from memlib.passes.run import require_online
from memlib.view.archive import Archive
from memlib.view.view import View


class SetAside(NamedTuple):
    """A file that was held, and its path in the library now."""

    file: str
    moved_to: str

    def __str__(self) -> str:
        return f"{self.file} is now {self.moved_to}, unchanged. Once mended, it can go back under its old name."


def set_aside(view: View, clock: Clock, name: str) -> SetAside:
    """Move a held file into the archive, under a name that is no addendum's. Raises `BadInput` unless it is held.

    This needs no lease, since no pass touches a held file.
    """
    require_online(view.root)
    store, folder = view.root.store, view.core.archive
    entry = _held_entry(view, name)
    if not folder:
        raise BadInput(f"{ARCHIVE}/ is missing, so nothing was moved. {runnable('doctor --fix')} creates it.")
    archive = Archive(store, folder)
    names = (f"set-aside-{f'{number}-' if number > 1 else ''}{name}" for number in count(1))
    free = next(each for each in names if not archive.find([each]))
    moved = store.move(entry, folder.id, free)
    if not any(store.stat(moved.id).parent == folder.id for _ in Verified(store, clock).attempts()):
        raise TryLater(f"{name} was moved to {ARCHIVE}/{free}, but does not show there yet. Look again later.")
    return SetAside(name, f"{ARCHIVE}/{free}")


def _held_entry(view: View, name: str) -> Entry:
    """Return the held file of this name. On a store that allows it, a sound note may have the same one."""
    sound = {note.id for note in view.notes}
    if any(held.file == name for held in view.held):
        return next(entry for entry in view.root.addenda if entry.name == name and entry.id not in sound)
    raise BadInput(f"No held file is named {name!r}, so nothing was moved. {runnable('status')} lists those that are.")
