"""`file`: storing an addendum as a new file under a free name, and reporting it stored only once that is proved."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import count, islice
from typing import NamedTuple

from memlib.backends.errors import NameTaken, NotFound, OutcomeUnknown, StoreError
from memlib.backends.store import Content, Entry
from memlib.backends.verified import Verified, send
from memlib.clock import Clock
from memlib.english.secrets import secret_in
from memlib.errors import MemlibError, TryLater
from memlib.format.addendum import MAX_NOTE_BYTES, TICK, Addendum, read_addendum
from memlib.format.compose import compose, encode
from memlib.format.encoding import read_text
from memlib.format.items import is_stated
from memlib.format.keys import subject_key
from memlib.format.markdown import excerpt
from memlib.format.names import ARCHIVE, INDEX, addendum_name, folded, note_digest, spare_name, stamp_of
from memlib.format.projects import address_in, is_called
from memlib.local.invocation import runnable
from memlib.view.archive import Archive
from memlib.view.order import found_ahead
from memlib.view.root import ALARM, Root
from memlib.view.subjects import known_subjects

MAX_TRIES = 1000
NAMES_AT_ONCE = 3


class RelatedLine(NamedTuple):
    """A current line that a note may have finished or outdated."""

    ref: str
    text: str
    """Its words on one line, after its heading and before its remarks."""
    subject: str | None
    date: date | None
    """The day on which it was said or last confirmed, in the user's time zone."""


@dataclass(frozen=True)
class Receipt:
    """Where a note was filed, and what its writer should know."""

    library: str
    location: str
    file: str
    id: str | None
    """The file's ID in the store. None while the note is queued."""
    queued: bool
    """Whether the note is safe on this machine but not in the store. It is delivered at the library's next use."""
    pending: int
    """How many addenda are waiting in the store."""
    notices: Sequence[str]
    effects: Sequence[str] = ()
    """What the note did to other lines, and what it failed to do, in sentences."""
    related: Sequence[RelatedLine] = ()
    """Up to five lines that it may have finished or outdated. `drop` with their references settles them."""


def file_note(
    root: Root, clock: Clock, library: str, body: str, *, hints: bool = True, **front_matter: str | None
) -> Receipt:
    """Store the body under memlib's front matter. No file is ever replaced. `hints` cost a read for each subject."""
    return store_note(root, clock, library, body, hints=hints, **front_matter)[0]


def store_note(
    root: Root, clock: Clock, library: str, body: str, *, hints: bool = True, **front_matter: str | None
) -> tuple[Receipt, Content]:
    """Do what `file_note` does, and also return the file, from which a receipt's effects can be worked out."""
    now = clock.now()
    text = compose(body, now, after=(), **front_matter)
    # What was said at another time cannot know of what the library holds now.
    if (after := found_ahead(root, now, body)) and abs((read_addendum(text).time or now) - now) < TICK:
        text = compose(body, now, after=after, **front_matter)
    data = encode(text)
    notices = list(_hints(read_addendum(text), root)) if hints else []
    if kind := secret_in(text):
        notices.append(
            f"The note seems to hold {kind}. It is filed as plain text that every assistant is shown, so keep secrets "
            f"in a password manager. {runnable('forget --text WORDS')} takes it out again."
        )
    pending = len(root.addenda) + 1
    if pending > ALARM:
        notices.append(f"{pending} addenda are waiting. Run {runnable('absorb')}.")
    addendum = _NewAddendum(root, clock, data)
    try:
        entry = addendum.store(now)
    except TryLater as error:
        if not root.store.queue(root.store.root, addendum.name, data):
            raise TryLater(f"{error} The note is not known to be saved, so keep it and file it again.") from error
        receipt = Receipt(library, root.store.location, addendum.name, None, True, pending - 1, [str(error), *notices])
        return receipt, Content(Entry("", addendum.name, root.store.root, "file", len(data), now), data)
    except StoreError as error:
        error.written = "Nothing was filed."
        raise
    return Receipt(library, root.store.location, entry.name, entry.id, False, pending, notices), Content(entry, data)


class _NewAddendum:
    """A note on its way into the store. `name` is the file name that was tried last."""

    def __init__(self, root: Root, clock: Clock, data: bytes) -> None:
        self._root, self._store, self._data = root, root.store, data
        self._clock, self._verified = clock, Verified(root.store, clock)
        self.name = ""

    def store(self, now: datetime) -> Entry:
        """Create the file under a free name, and return it once it is proved."""
        names = self._unique_names(now) if self._store.synced else self._free_minutes(now)
        for self.name in islice(names, MAX_TRIES):
            try:
                created = send(self._store.create, self._store.root, self.name, self._data)
            except NameTaken:
                continue
            return self._prove(created)
        raise MemlibError("Other writers keep taking the next free name, so nothing was filed. Try again.")

    def _unique_names(self, now: datetime) -> Iterator[str]:
        """Yield names that no other machine will choose. Of three files with one name, a sync client may lose one."""
        while True:
            yield addendum_name(now, self._clock.token())

    def _free_minutes(self, now: datetime) -> Iterator[str]:
        """Yield the names from this minute on that no file has, be it waiting or archived.

        On a cloud, a look into the archive would cost a request. There the minute of the last pass counts as taken.
        """
        taken = {folded(entry.name) for entry in self._root.entries}
        archive = Archive(self._store, self._root.folder(ARCHIVE))
        if self._store.traits.stable_ids:
            taken.update(folded(addendum_name(each.modified)) for each in self._root.files if each.name == INDEX)
            archive = Archive(self._store, None)
        for start in count(step=NAMES_AT_ONCE):
            names = [addendum_name(now + timedelta(minutes=start + minutes)) for minutes in range(NAMES_AT_ONCE)]
            names = [name for name in names if folded(name) not in taken]
            with suppress(StoreError):
                taken.update(map(folded, archive.find(names)))
            yield from (name for name in names if folded(name) not in taken)

    def _prove(self, created: Entry | None) -> Entry:
        """Wait until the note shows. It is never sent again, since it may have landed."""
        if created and self._verified.has_checksum(created, self._data):
            return created
        shown = self._verified.read_back(
            lambda: self._candidates(created), lambda stored: stored == self._data, MAX_NOTE_BYTES
        )
        if not shown:
            raise OutcomeUnknown(f"{self.name} was sent, but the store does not show it.")
        return shown._replace(name=self.name)

    def _candidates(self, created: Entry | None) -> Iterator[Entry]:
        """Yield the files that may be this note.

        A pass may have archived it already, and another writer may have reused its name.
        """
        if created:
            yield created
        else:
            yield from self._store.find(self._store.root, self.name)
        stamp = stamp_of(self.name)
        assert stamp
        spare = spare_name(stamp, note_digest(stamp, read_text(self._data)))
        for folder in self._store.find(self._store.root, ARCHIVE):
            try:
                found = self._store.find_many(folder.id, [self.name, spare])
            except NotFound:
                continue
            yield from (entry for entries in found.values() for entry in entries)


def _hints(addendum: Addendum, root: Root) -> Iterator[str]:
    """Yield sentences about what the writer may not have meant, such as a new subject that is close to a known one."""
    yield from (f"{notice[0].upper()}{notice[1:]}." for notice in addendum.notices)
    for block in (block for block in addendum.blocks if block.disposition == "short"):
        for line in filter(is_stated, addendum.text_of(block.numbers)):
            yield f"{excerpt(line)} is [stated] but filed as short, for state. If it will last, file it as long."
    for subject in dict.fromkeys(block.subject for block in addendum.blocks):
        if near := _near_subject(subject, root):
            yield f"The subject “{subject}” is new, and close to “{near}”. Use that name if they are the same."


def _near_subject(subject: str, root: Root) -> str | None:
    """Return the known subject that a new one may be a slip for.

    Subjects with other numbers in them are meant to differ, and so are projects. A short name may mean a project.
    """
    if address_in(subject):
        return None
    key, projects = subject_key(subject), set()
    names_by_key = {}
    for name in known_subjects(root):
        other = subject_key(name)
        if other == key:
            return None
        if is_called(name, subject):
            projects.add(name)
        elif _digits(other) == _digits(key) and not address_in(name):
            names_by_key[other] = name
    if projects:
        return "” or “".join(sorted(projects))
    from difflib import get_close_matches

    if close := get_close_matches(key, names_by_key, n=1, cutoff=0.8):
        return names_by_key[close[0]]
    for other, name in names_by_key.items():
        same_start = key.startswith(other) or other.startswith(key)
        same_words = set(subject.casefold().split()) == set(name.casefold().split())
        if min(len(key), len(other)) >= 4 and (same_start or same_words):
            return name
    return None


def _digits(key: str) -> list[str]:
    return [character for character in key if character.isdigit()]
