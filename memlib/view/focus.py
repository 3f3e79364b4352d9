"""The view that a receipt needs: the library around one new note, at little cost."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property

from memlib.backends.errors import Unreachable
from memlib.backends.store import Content, Entry, Store
from memlib.errors import TryLater
from memlib.format.names import INDEX, LONG_TERM, SHORT_TERM, folded
from memlib.view.core import MAX_CORE_BYTES
from memlib.view.notes import NoteFile, parse_notes, read_note_files
from memlib.view.root import Root
from memlib.view.statements import Statement
from memlib.view.view import View

DOWNLOADS = 3
"""How many files a receipt may fetch from a cloud. For the others it makes do with this machine's copy."""


class Focus(View):
    """A library with one note added that its listing does not have yet."""

    def __init__(self, stored: Content, root: Root, now: datetime, outdated: int = 0) -> None:
        super().__init__(root, now)
        self._stored, self._outdated = stored, outdated
        [self.note] = parse_notes([(stored.entry, stored)], now, root.tombstones).notes
        """The new note, as every read will see it."""

    @classmethod
    def on(cls, stored: Content, root: Root, now: datetime) -> "Focus":
        """Return the view around a note, after at most `DOWNLOADS` requests. Raises `TryLater` if that is too few."""
        local, outdated = local_root(root, DOWNLOADS)
        view = cls(stored, local, now, outdated)
        try:
            _ = view.core
        except Unreachable:
            raise TryLater("This machine has no copy of the library yet, which reading the context makes.") from None
        return view

    @cached_property
    def waiting_files(self) -> Sequence[NoteFile]:
        return [*read_note_files(self.root.store, self.root.addenda), (self._stored.entry, self._stored)]

    @property
    def own(self) -> list[Statement]:
        """What the new note says that is current."""
        values = (each for statement in self.statements for each in statement.with_values())
        return [each for each in values if each.digest == self.note.digest]

    @property
    def is_screened(self) -> bool:
        """Whether a tombstone keeps part of the new note out."""
        if not self.root.tombstones:
            return False
        return parse_notes([(self._stored.entry, self._stored)], self.now).notes[0].text != self.note.text

    @property
    def unread(self) -> int:
        """How many files could not be read, or only in an older copy."""
        return self._outdated or len(self.core.problems)


def local_root(root: Root, downloads: int = 0) -> tuple[Root, int]:
    """Return the same listing over this machine's copy of the files, and how many of those are missing or outdated.

    The most important `downloads` of them are fetched first.
    """
    local = root.store.local_copy()
    if local is root.store:
        return root, 0
    first = [entry for name in (INDEX, SHORT_TERM, LONG_TERM) for entry in root.files if folded(entry.name) == name]
    subject_files = [entry for entry in root.files if entry.name[:1].isdigit() and entry not in first]
    needed = [*root.forgotten, *first, *subject_files, *reversed(root.addenda)]
    outdated = [entry for entry in needed if not _is_current(local, entry)]
    # A file without a checksum, such as a native document, takes several requests.
    wanted = [entry for entry in outdated if entry.checksum][:downloads]
    fetched = [each for each in root.store.read_many(wanted, MAX_CORE_BYTES) if isinstance(each, Content)]
    return Root(local, root.entries), len(outdated) - len(fetched)


def view_with(refs: Sequence[str], root: Root, now: datetime) -> View:
    """Return a view in which to look these references up: of this machine's copy, unless that lacks one of them."""
    local, outdated = local_root(root)
    with suppress(Unreachable):
        view = View(local, now)
        if not outdated or all(map(view.with_reference, refs)):
            return view
    return View(root, now)


def _is_current(local: Store, entry: Entry) -> bool:
    [kept] = local.read_many([entry], MAX_CORE_BYTES)
    return isinstance(kept, Content) and kept.entry.version == entry.version
