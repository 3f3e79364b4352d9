"""The sweep: finding forgotten text in every file of a library, and removing it in an order that a kill cannot spoil.

A note is known by the digest of its text. So whatever holds that digest is rewritten first, while the note can still
tell what its digest was.
"""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial
from itertools import chain
from typing import Literal, NamedTuple

from memlib import templates
from memlib.backends.errors import Changed, Denied, NotFound, StoreError, Unreachable
from memlib.backends.store import Content, Entry, Remnant, numbered
from memlib.commands.absorb.snapshot import line_digests
from memlib.commands.forget.manifests import Renumbering, revised_manifest
from memlib.commands.forget.sieve import Sieve
from memlib.format import manifest
from memlib.format.addendum import Note, read_note
from memlib.format.encoding import Encoding, NotText, decode, readable
from memlib.format.manifest import Manifest, read_manifest, write_manifest
from memlib.format.markdown import pieces
from memlib.format.names import BRIEFING, FORGOTTEN, INDEX, LONG_TERM, SHORT_TERM, folded, is_lease_name, stamp_of
from memlib.format.tombstone import HEADER, Tombstone
from memlib.passes.lease import Lease
from memlib.passes.redaction import rewrite
from memlib.progress import tracked
from memlib.view.core import MAX_CORE_BYTES, Core
from memlib.view.occurrences import SHORT, occurrences
from memlib.view.tombstones import LineEdit, Spared, redact, redact_note, stretches, without

BATCH = 64
_SETTLED = timedelta(minutes=1)
"""A file that was written longer ago than this gets another time from any further write."""
MOST_KEPT = 32 * 2**20
"""How many bytes of notes are kept in memory, rather than read again. They are small, and slow for their size."""
FileRole = Literal["other", "manifest", "core", "note"]


class LibraryFile(NamedTuple):
    """One file that was read: its path in the library, how it is to be redacted, and its content."""

    path: str
    role: FileRole
    content: Content


class LibraryFiles:
    """Every file below the root, and the core files wherever they are, whoever put them there.

    The folders are listed at once. Iterating reads the files, the notes first, and what cannot be read is put in
    `unread`. Where they are to be gone through `twice`, the notes are kept in memory for the second time.
    Those that are listed exactly as one in `left_out` are not read.
    """

    def __init__(self, core: Core, *, twice: bool = False, left_out: Set[Entry] = frozenset()) -> None:
        self._kept: dict[int, Sequence[Content | StoreError]] = {}
        self._room = MOST_KEPT if twice else 0
        self.core, self._store = core, core.root.store
        self.unread: dict[str, StoreError] = {}
        self.folders: list[str] = []
        listed = {file.entry.id: (file.name, file.entry) for file in core.files.values()}
        self._core_ids = set(listed)
        listed |= {entry.id: (path, entry) for path, entry in self._below(core.root.entries, "")}
        wanted = [each for each in listed.values() if each[1] not in left_out]
        self._roles = {entry.id: self._role(entry) for _, entry in wanted}
        self.entries = sorted(wanted, key=lambda each: (self._roles[each[1].id] != "note", each[0]))

    def _below(self, entries: Sequence[Entry], folder: str) -> Iterator[tuple[str, Entry]]:
        """Yield the path and entry of each file among these entries and in their folders."""
        for entry in (entry for entry in entries if entry.name != ".git"):
            path = folder + entry.name
            if entry.kind != "folder":
                yield path, entry
                continue
            self.folders.append(path)
            try:
                yield from self._below(self._store.list(entry.id), f"{path}/")
            except StoreError as error:
                self._skip(path, error)

    def _role(self, entry: Entry) -> FileRole:
        if entry.id in self._core_ids:
            return "core"
        if folded(entry.name).startswith(("pass-", "absorbing")):
            return "manifest"
        return "note" if stamp_of(entry.name) else "other"

    def _skip(self, path: str, error: StoreError) -> None:
        """Note why a file cannot be read. One that is gone needs no note, and an unreachable store ends it all."""
        if isinstance(error, Unreachable):
            raise error
        if not isinstance(error, NotFound):
            self.unread[path] = error

    def __iter__(self) -> Iterator[LibraryFile]:
        contents = chain.from_iterable(map(self._batch, range(0, len(self.entries), BATCH)))
        for (path, entry), content in zip(tracked("Searching the files", self.entries), contents, strict=True):
            if isinstance(content, Content):
                yield LibraryFile(path, self._roles[entry.id], content)
            else:
                self._skip(path, content)

    def _batch(self, start: int) -> Sequence[Content | StoreError]:
        if start in self._kept:
            return self._kept.pop(start)
        entries = [entry for _, entry in self.entries[start : start + BATCH]]
        has_manifest = any(self._roles[entry.id] == "manifest" for entry in entries)
        contents = self._store.read_many(entries, manifest.MAX_MANIFEST_BYTES if has_manifest else MAX_CORE_BYTES)
        self._room -= sum(len(each.data) for each in contents if isinstance(each, Content))
        if self._room >= 0 and self._roles[entries[-1].id] == "note":
            self._kept[start] = contents
        return contents


def manifest_in(file: LibraryFile) -> Manifest | None:
    """Return the manifest that the file holds, if it is one that can be read."""
    with suppress(ValueError):
        return read_manifest(file.content.data)[1] if file.role == "manifest" else None
    return None


def text_in(data: bytes) -> tuple[str, Callable[[str], bytes]] | None:
    """Return a file's text and a function that encodes a new one alike, or None if it is not text.

    That includes a file that was cut off in a character, or that a crash left with zeros around its text.
    """
    with suppress(NotText):
        text, encoding = decode(data)
        return text, encoding.encode
    without_cut_character = [(0, len(data) - cut) for cut in (1, 2, 3)]
    without_zeros = (len(data) - len(data.lstrip(b"\0")), len(data.rstrip(b"\0")))
    for first, last in (*without_cut_character, without_zeros):
        with suppress(NotText):
            text, encoding = decode(data[first:last])
            return text, _between(data[:first], encoding, data[last:])
    return None


def _between(head: bytes, encoding: Encoding, tail: bytes) -> Callable[[str], bytes]:
    return lambda text: head + encoding.encode(text) + tail


_IN_WRITING_ORDER = ("other", "manifest", "core", "note")


Due = Callable[[LibraryFile], Sequence[tuple[Tombstone, Spared | None]]]
"""A function from a file to the tombstones that apply to it, each with the lines that it leaves alone."""


@dataclass
class RedactedFile:
    """One file with the name and bytes that it is to have, and the edits that lead to them."""

    file: LibraryFile
    name: str
    data: bytes
    edits: Sequence[LineEdit]

    @property
    def is_changed(self) -> bool:
        entry, data = self.file.content
        return (self.name, self.data) != (entry.name, data)


def _is_bare_lease(file: LibraryFile) -> bool:
    """Return whether the file is the lease of a pass that has no plan yet, and so holds no text."""
    with suppress(ValueError):
        return file.role == "manifest" and not read_manifest(file.content.data)[1]
    return False


def _name_without(name: str, tombstones: Sequence[Tombstone]) -> str:
    """Return a file's name without the forgotten text. The names that memlib looks for stay as they are."""
    if is_lease_name(name) or folded(name) in (BRIEFING, FORGOTTEN):
        return name
    return without(name, [each.values_only() for each in tombstones]) or name


def plain_rewrite(data: bytes, tombstone: Tombstone, *, is_note: bool) -> tuple[bytes, Sequence[LineEdit]]:
    """Return a file's bytes without the forgotten text, and the edits. Digests in it are not renumbered."""
    if not (found := text_in(data)):
        return data, ()
    text, edits = redact_note(found[0], tombstone) if is_note else redact(found[0], tombstone)
    return found[1](text) if edits else data, edits


class Sweep:
    """The plan for removing forgotten text from every file. Writes nothing until `write`.

    `rewrites` has the files that must change, in the order of writing, and `unreached` those that may keep the text.
    With a `sieve`, only the text that passes it is searched.
    """

    def __init__(self, files: LibraryFiles, due: Due, now: datetime, sieve: Sieve | None = None) -> None:
        self.files, self._now, self._sieve = files, now, sieve
        self._renumbering = Renumbering()
        self.unreached: list[Remnant] = []
        self._clean_notes: set[str] = set()
        planned = (self._planned(file, due(file)) for file in files if self._may_change(file))
        self.rewrites = [each for each in planned if each.is_changed]
        self.rewrites.sort(key=lambda each: _IN_WRITING_ORDER.index(each.file.role))
        self.unreached += (
            Remnant(f"{path} could not be searched: {error}", "Look into it yourself, or mend that and forget again.")
            for path, error in files.unread.items()
        )

    def _may_change(self, file: LibraryFile) -> bool:
        """Whether a file may hold the text, or the digest of a note that has lost it."""
        if not self._sieve or file.role == "core" or not (decoded := text_in(file.content.data)):
            return True
        name, text = file.content.entry.name, decoded[0]
        with_digests = name if file.role == "note" else f"{name} {text}"
        may_change = self._renumbering.bears_on(with_digests) or self._sieve.passes(f"{name}\n{text}")
        if file.role == "note" and not may_change:
            self._clean_notes.add(file.content.entry.id)
        return may_change

    def settled(self) -> set[Entry]:
        """Return the old notes that hold nothing, as they were listed. Any later write shows in a listing."""
        listed = (entry for _, entry in self.files.entries if entry.id in self._clean_notes)
        return {entry for entry in listed if entry.modified < self._now - _SETTLED}

    def _passes(self, text: str) -> bool:
        return not self._sieve or self._sieve.passes(text)

    def _redacted(self, text: str, due: Sequence[tuple[Tombstone, Spared | None]], edits: list[LineEdit]) -> str:
        """Return a text redacted and with the notes' new digests, and add to `edits`. A record goes in stretches."""
        parts, first = [], 0
        for stretch, subject in [(text, None)] if any(spared for _, spared in due) else stretches(text):
            new = stretch
            for tombstone, spared in due if self._passes(stretch) else ():
                new, more = redact(new, tombstone, subject, sparing_own_lines(new, spared))
                edits += (edit._replace(line=first + edit.line) for edit in more)
            parts.append(self._renumbering.applied(new))
            first += readable(stretch).count("\n")
        return "".join(parts)

    def _planned(self, file: LibraryFile, due: Sequence[tuple[Tombstone, Spared | None]]) -> RedactedFile:
        """Redact one file in memory, in the way that its role calls for."""
        entry, data = file.content
        tombstones = [tombstone for tombstone, _ in due]
        edits: list[LineEdit] = []
        if found := manifest_in(file):
            data = self._manifest(data, found, due, edits)
        elif _is_bare_lease(file):
            pass
        elif not (decoded := text_in(data)):
            self._search_bytes(file, tombstones)
        elif file.role == "note":
            data = self._note(file.content, tombstones, edits)
        else:
            text = self._redacted(decoded[0], due, edits)
            data = data if text == decoded[0] else decoded[1](text)
        name = _name_without(entry.name, tombstones)
        if name != entry.name:
            edits.append(LineEdit(-1, entry.name, name))
        return RedactedFile(file, self._renumbering.applied(name), data, edits)

    def _note(self, content: Content, tombstones: Sequence[Tombstone], edits: list[LineEdit]) -> bytes:
        """Return a note's redacted bytes, add to `edits`, and record what that does to its digests."""
        entry, data = content
        gone: list[int] = []
        for each in tombstones:
            data, more = plain_rewrite(data, each, is_note=True)
            edits += more
            gone += (edit.line + 1 for edit in reversed(more) if edit.new is None)
        if edits:
            with suppress(NotText):
                read = partial(read_note, entry.name, "", modified=entry.modified, now=self._now, exported=True)
                self._renumber(read(content.data), read(data), gone)
        return data

    def _renumber(self, old: Note, new: Note, gone: list[int]) -> None:
        """Record a note's new digests. `gone` has the lines that went in turn, counted from 1."""
        numbers, digests = list(range(len(old.addendum.lines))), line_digests(new)
        for line in gone:
            del numbers[line - 1]
        now_at = {number: at for at, number in enumerate(numbers)}
        self._renumbering.notes[old.digest] = new.digest
        self._renumbering.removed[old.digest] = gone
        self._renumbering.lines |= {
            digest: digests.get(now_at.get(number, -1), "") for number, digest in line_digests(old).items()
        }

    def _manifest(
        self, data: bytes, old: Manifest, due: Sequence[tuple[Tombstone, Spared | None]], edits: list[LineEdit]
    ) -> bytes:
        """Return a manifest's redacted bytes, and add to `edits`."""

        @cache
        def revise(text: str, subject: str | None) -> str:
            for each, spared in due if self._passes(text) else ():
                text, more = redact(f"{text}\n", each, subject, sparing_own_lines(text, spared))
                text = text.removesuffix("\n")
                edits.extend(more)
            return text

        new = revised_manifest(old, revise, self._renumbering)
        return data if new == old else write_manifest(read_manifest(data)[0], new, is_open=False)

    def _search_bytes(self, file: LibraryFile, tombstones: Sequence[Tombstone]) -> None:
        """Report a file that is not text, and so cannot be edited, if it holds a value.

        Short values do not count, since any of them is in such a file by chance.
        """
        for each in tombstones:
            long = each._replace(values=tuple(v for v in each.values if v.length >= SHORT and not v.is_everyday))
            if occurrences(file.content.data.replace(b"\0", b"").decode(errors="replace"), long):
                what = f"{file.path} holds the text, but is not a text file, so it was left as it is."
                self.unreached.append(Remnant(what, "Edit it with its own program, or delete it."))

    def write(self, lease: Lease) -> tuple[list[Entry], bool]:
        """Write the redacted files. Returns those that were written, and whether that is all of them.

        It stops at a file that has changed since it was read.
        """
        written = []
        for each in self.rewrites:
            try:
                written.append(self._write(lease, each))
            except (Changed, NotFound):
                return written, False
            except Denied as error:
                remedy = "Make it writable and forget again, or edit it yourself."
                self.unreached.append(Remnant(f"{each.file.path} still holds the text: {error}", remedy))
        return written, True

    def _write(self, lease: Lease, planned: RedactedFile) -> Entry:
        entry, data = planned.file.content
        store = lease.store
        if planned.name != entry.name:
            lease.check()
            name = next(name for name in numbered(planned.name) if not store.find(entry.parent, name))
            entry, stored = store.read(store.rename(entry, name), manifest.MAX_MANIFEST_BYTES)
            if stored != data:
                raise Changed(f"{name} has changed since it was read.")
        in_place = planned.file.role == "core" and self.files.core.holds_foreign_ids
        return entry if planned.data == data else rewrite(lease, entry, planned.data, in_place=in_place)


def sparing_own_lines(text: str, also: Spared | None = None) -> Spared:
    """Return a test for the lines of `text` to leave alone: those of memlib's templates, and what `also` spares.

    A user may really say what an example says, so an example's line is memlib's only inside a fence.
    """

    def is_spared(at: int, line: str) -> bool:
        sentences, examples = _own_lines()
        if line in sentences or (also and also(at, line)):
            return True
        return line in examples and at in _fenced(readable(text).split("\n"))

    return is_spared


@cache
def _own_lines() -> tuple[set[str], set[str]]:
    """Return the lines of memlib's templates: those outside fences, and the examples inside them."""
    sentences, examples = set(HEADER.split("\n")), set[str]()
    for lines in map(templates.lines_of, (INDEX, templates.OUTDATED_INDEX, LONG_TERM, SHORT_TERM)):
        fenced = _fenced(lines)
        for at, line in enumerate(lines):
            (examples if at in fenced else sentences).add(line)
    return sentences - {""}, examples


def _fenced(lines: Sequence[str]) -> set[int]:
    """Return the numbers of the lines that are in a fence."""
    fences = (piece for piece in pieces(lines, open_fences=False) if piece.kind == "fence")
    return {at for fence in fences for at in range(fence.start, fence.end)}
