"""The view that a receipt needs: the library around one new note, at a cost that a filing can bear.

On a cloud it reads this machine's copy. Where much is waiting, it applies only the notes of the new one's own subjects,
and of those that a plain search of the text finds closest to it.
"""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import chain, islice
from math import log

from memlib.backends.errors import Unreachable
from memlib.backends.store import Content, Entry, Store
from memlib.english.keywords import keywords
from memlib.english.terms import MAX_TERMS, sought
from memlib.errors import TryLater
from memlib.format.addendum import GENERAL, MAX_NOTE_BYTES, Note, clean_subject
from memlib.format.items import VERBS, split_tag
from memlib.format.keys import stem_as_written
from memlib.format.names import INDEX, LONG_TERM, SHORT_TERM, folded
from memlib.format.state import State, as_item, group_name, item_reference, split_earlier
from memlib.lazy import cached_property
from memlib.view.catalogue import Catalogue
from memlib.view.core import MAX_CORE_BYTES, Core
from memlib.view.lines import waiting_lines
from memlib.view.notes import NoteFile, items_of, parse_notes, read_note_files
from memlib.view.root import Root
from memlib.view.statements import Statement
from memlib.view.view import View

DOWNLOADS = 3
"""How many files a receipt may fetch from a cloud. For the others it makes do with this machine's copy."""
MOST_WAITING = 500
"""With more addenda than this waiting, merely reading them would hold up a filing."""
ROOM = 100_000
"""How many bytes of state and waiting notes are worked out, unless the note's own subjects have more."""
SMALL = 100_000
"""With no more bytes of them than this, all are worked out."""
COMMON = 60
"""A word that is found more often than this does not tell which lines are close to a note."""

_NO_COPY = "This machine has no copy of the library yet, which reading the context makes."
_USUAL_HEADING = re.compile(r"\n## -> (?:long|short|drop-from-short|index) \| (?!.* (?:--?|–|—) )(.+)".encode())
"""A block's heading as memlib and the index spell it, without a remark after its subject."""
_REACHING = [word.encode() for word in (*VERBS, "[corrected", "[answer", "(ref ")]
"""The words by which a note can end a line of another subject than its own."""

Owner = int | str
"""What all the names of one subject have in common, as `Routing.owner` gives it."""


class _Narrowed(View):
    """A view whose verdicts count only for the subjects that it `covers`. Unless much is waiting, that is all."""

    def covers(self, subject: str | None) -> bool:
        """Whether all that waits about a subject is applied."""
        return self._bounds.has(subject)

    def _files_to_apply(self) -> Iterable[NoteFile]:
        return (file for file in self.waiting_files if file[0].id not in self._bounds.left_out)

    def _stored_state(self) -> State:
        state = self.core.state
        return state._replace(entries=[entry for entry in state.entries if self._bounds.has(entry.subject)])

    def _may_resume(self) -> bool:
        return False

    @cached_property
    def _bounds(self) -> "_Bounds":
        raise NotImplementedError


class Focus(_Narrowed):
    """A library with one note added that its listing does not have yet."""

    def __init__(self, stored: Content, root: Root, now: datetime, outdated: int = 0) -> None:
        super().__init__(root, now)
        self._stored, self._outdated = stored, outdated
        [self.note] = parse_notes([(stored.entry, stored)], now, root.tombstones).notes
        """The new note, as every read will see it."""

    @classmethod
    def on(cls, stored: Content, root: Root, now: datetime) -> "Focus":
        """Return the view around a note. Raises `TryLater` where reading the library would cost too much."""
        if len(root.addenda) > MOST_WAITING:
            raise TryLater("Too many addenda are waiting.")
        local, outdated = local_root(root, DOWNLOADS)
        with suppress(Unreachable):
            view = cls(stored, local, now, outdated)
            if view.core.files:
                return view
        raise TryLater(_NO_COPY)

    @property
    def own(self) -> list[Statement]:
        """What the new note says that is current."""
        values = (each for statement in self.concordance.notable for each in statement.with_values())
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

    @cached_property
    def waiting_files(self) -> Sequence[NoteFile]:
        return [*_peeked(self.root), (self._stored.entry, self._stored)]

    @cached_property
    def _bounds(self) -> "_Bounds":
        subjects = [block.subject for block in self.note.addendum.blocks]
        return _Bounds(self.core, self.waiting_files[:-1], subjects, _text_of(self.note))


class _Cited(_Narrowed):
    """A library in which some references are to be looked up. It covers the subjects whose text has them."""

    def __init__(self, refs: Sequence[str], root: Root, now: datetime) -> None:
        super().__init__(root, now)
        self._refs = refs

    @cached_property
    def waiting_files(self) -> Sequence[NoteFile]:
        return _peeked(self.root)

    @cached_property
    def _bounds(self) -> "_Bounds":
        return _Bounds(self.core, self.waiting_files, self._subjects())

    def _subjects(self) -> Iterator[str]:
        missing = set(self._refs)
        for subject, ref in self._references():
            if ref in missing:
                missing.remove(ref)
                yield subject
            if not missing:
                return

    def _references(self) -> Iterator[tuple[str, str]]:
        """Yield the subject and reference of most lines and items, those first that are quickest to work out."""
        catalogue = self.core.catalogue
        yield from ((line.about or "", line.ref) for line in catalogue.lines(catalogue.find("ref", self._refs)))
        for subject, item in ((entry.subject, item) for entry in self.core.state.entries for item in entry.items):
            yield subject, item_reference(subject, group_name(item.group), split_earlier(item.text)[0])
        for note in (note for file in reversed(self.waiting_files) for note in parse_notes([file], self.now).notes):
            yield from ((line.about or "", line.ref) for line in waiting_lines([note], self.core.routing))
            for block in (block for block in note.addendum.blocks if block.disposition == "short"):
                items = map(as_item, items_of(note, block))
                yield from ((block.subject, item_reference(block.subject, "", item)) for item in items)


def _peeked(root: Root) -> list[NoteFile]:
    """Read the waiting addenda. Most are only searched, and a peek costs half of a read."""
    peeked = {entry: root.store.peek(entry, MAX_NOTE_BYTES) for entry in root.addenda}
    files: list[NoteFile] = [(entry, Content(entry, data)) for entry, data in peeked.items() if data is not None]
    return files + read_note_files(root.store, [entry for entry, data in peeked.items() if data is None])


class _Bounds:
    """Which subjects to work out, chosen without parsing the waiting notes: these, and the closest to a text."""

    def __init__(self, core: Core, files: Sequence[NoteFile], subjects: Iterable[str], text: str = "") -> None:
        self._owner = cache(core.routing.owner)
        self._texts: dict[Owner, list[bytes]] = defaultdict(list)
        """By subject, all its text, as `_searchable` gives it."""
        subjects_of = self._add_notes(files)
        for entry in core.state.entries:
            self._texts[self._owner(entry.subject)].append(_searchable("\n".join(item.text for item in entry.items)))
        sizes = Counter({owner: sum(map(len, texts)) for owner, texts in self._texts.items()})
        self._has_all = sizes.total() <= SMALL
        own = set() if self._has_all else set(map(self._owner, subjects))
        self._chosen, room = set(own), ROOM - sum(sizes[owner] for owner in own)
        closest = [] if self._has_all else self._closest(text, core.catalogue)
        # A correction may mean a line that names no subject.
        for owner in [self._owner(""), self._owner(GENERAL), *closest]:
            if owner not in self._chosen and sizes[owner] <= max(room, 0):
                self._chosen.add(owner)
                room -= sizes[owner]
        self.left_out = {id for id, owners in subjects_of.items() if not (self._has_all or owners & self._chosen)}
        """The IDs of the waiting notes that have no bearing on the chosen subjects."""

    def has(self, subject: str | None) -> bool:
        """Whether a subject is among those chosen."""
        return self._has_all or self._owner(subject or "") in self._chosen

    def _add_notes(self, files: Iterable[NoteFile]) -> dict[str, set[Owner]]:
        """Add each note's text to its subjects. Returns those, by ID, for the notes that surely touch no others."""
        subjects_of = {}
        for entry, content in files:
            text = content.data.lower() if isinstance(content, Content) else b""
            names = _USUAL_HEADING.findall(text)
            owners = {self._owner(clean_subject(name.decode(errors="replace"))) for name in set(names)}
            for owner in owners or [self._owner(GENERAL)]:
                self._texts[owner].append(text)
            is_plain = len(names) == text.count(b"\n## ") == text.count(b"->") and not any(
                word in text for word in _REACHING
            )
            if names and is_plain:
                subjects_of[entry.id] = owners
        return subjects_of

    def _closest(self, said: str, record: Catalogue) -> list[Owner]:
        """Return the subjects that have a rare word of a text, by how much their best line shares."""
        texts = {owner: b"\n".join([*each, b""]) for owner, each in self._texts.items()}
        scores: dict[tuple[Owner, int], float] = defaultdict(float)
        for word in sorted(keywords(said)):
            stored = record.having(word)
            for line in record.lines(stored) if len(stored) <= COMMON else ():
                scores[self._owner(line.about or ""), -1 - line.place] += log(2 * COMMON / len(stored))
        for word in _words_in(said):
            found = (
                ((owner, start) for start in _lines_with(_searchable(word), text)) for owner, text in texts.items()
            )
            places = list(islice(chain.from_iterable(found), COMMON + 1))
            if len(places) <= COMMON:
                for place in places:
                    scores[place] += log(2 * COMMON / len(places))
        best_first = sorted(scores, key=scores.__getitem__, reverse=True)
        return list(dict.fromkeys(owner for owner, _ in best_first))


def _text_of(note: Note) -> str:
    addendum = note.addendum
    lines = (split_tag(line)[1] for block in addendum.blocks for line in addendum.text_of(block.numbers))
    return " ".join([addendum.title, *lines])


def _words_in(text: str) -> list[str]:
    """Return the beginnings of a text's words, as they are written and as their other forms begin."""
    starts = [word.strip(string.punctuation)[:5] for word in text.lower().split() if not word.isascii()][:MAX_TERMS]
    capitals = (start.capitalize() for start in starts if not start[:1].isascii())
    stems = (stem_as_written(word)[:5] for word in sought(text))
    return [word for word in dict.fromkeys([*stems, *starts, *capitals]) if word]


def _searchable(text: str) -> bytes:
    """Return a text as UTF-8 with its ASCII letters in lower case, which is far quicker to make than all of them."""
    return text.encode(errors="replace").lower()


def _lines_with(word: bytes, text: bytes) -> Iterator[int]:
    """Yield where each line ends that has this word. The text must end in a line end."""
    end = 0
    while (at := text.find(word, end)) >= 0:
        end = text.index(b"\n", at)
        yield end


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
    if not root.is_library:
        raise TryLater(_NO_COPY)
    local, outdated = local_root(root)
    with suppress(Unreachable):
        view = _Cited(refs, local, now)
        found = [[each for each in view.with_reference(ref) if view.covers(each.subject)] for ref in refs]
        if all(found):
            return view
    return View(root if outdated else local, now)


def _is_current(local: Store, entry: Entry) -> bool:
    [kept] = local.read_many([entry], MAX_CORE_BYTES)
    return isinstance(kept, Content) and kept.entry.version == entry.version
