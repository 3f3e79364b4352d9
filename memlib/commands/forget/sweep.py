"""Finding forgotten text in every file of a library, and removing it in an order that a kill cannot spoil.

A note is known by the digest of its text, so whatever holds that digest is rewritten while the note can still tell it.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial

from memlib import templates
from memlib.backends.errors import Changed, Denied, NotFound
from memlib.backends.store import Content, Entry, Remnant, numbered
from memlib.commands.absorb.snapshot import line_digests
from memlib.commands.forget.files import LibraryFile, LibraryFiles, manifest_in, text_in
from memlib.commands.forget.manifests import Renumbering, revised_manifest
from memlib.format import manifest
from memlib.format.addendum import Note, read_note
from memlib.format.encoding import NotText, readable
from memlib.format.manifest import Manifest, read_manifest, write_manifest
from memlib.format.markdown import pieces
from memlib.format.names import BRIEFING, FORGOTTEN, INDEX, LEASE, LONG_TERM, SHORT_TERM, folded
from memlib.format.tombstone import HEADER, Tombstone
from memlib.passes.lease import Lease
from memlib.passes.redaction import rewrite
from memlib.view.occurrences import SHORT, occurrences
from memlib.view.redaction import LineEdit, Spared, redact, without
from memlib.view.tombstones import redact_note

_IN_WRITING_ORDER = ("other", "manifest", "core", "note")


Due = Callable[[LibraryFile], Sequence[tuple[Tombstone, Spared | None]]]
"""The tombstones that apply to a file, each with the lines that it leaves alone."""


@dataclass
class RedactedFile:
    file: LibraryFile
    name: str
    data: bytes
    edits: Sequence[LineEdit]


def _is_bare_lease(file: LibraryFile) -> bool:
    with suppress(ValueError):
        return file.role == "manifest" and not read_manifest(file.content.data)[1]
    return False


def _name_without(name: str, tombstones: Sequence[Tombstone]) -> str:
    if folded(name) in (LEASE, BRIEFING, FORGOTTEN):
        return name
    return without(name, [each._replace(key="", cue="") for each in tombstones]) or name


def plain_rewrite(data: bytes, tombstone: Tombstone, *, is_note: bool) -> tuple[bytes, Sequence[LineEdit]]:
    if not (found := text_in(data)):
        return data, ()
    text, edits = redact_note(found[0], tombstone) if is_note else redact(found[0], tombstone)
    return found[1](text) if edits else data, edits


class Sweep:
    """What has to change. Making one only reads."""

    def __init__(self, files: LibraryFiles, due: Due, now: datetime) -> None:
        self.files, self._now = files, now
        self._renumbering = Renumbering()
        self.unreached: list[Remnant] = []
        planned = (self._planned(file, due(file)) for file in files)
        self.rewrites = [
            each for each in planned if (each.name, each.data) != (each.file.content.entry.name, each.file.content.data)
        ]
        self.rewrites.sort(key=lambda each: _IN_WRITING_ORDER.index(each.file.role))
        self.unreached += (
            Remnant(f"{path} could not be searched: {error}", "Look into it yourself, or mend that and forget again.")
            for path, error in files.unread.items()
        )

    def _planned(self, file: LibraryFile, due: Sequence[tuple[Tombstone, Spared | None]]) -> RedactedFile:
        (entry, data), tombstones = file.content, [tombstone for tombstone, _ in due]
        edits: list[LineEdit] = []
        if found := manifest_in(file):
            data = self._manifest(data, found, tombstones, edits)
        elif _is_bare_lease(file):
            pass
        elif not (decoded := text_in(data)):
            self._search_bytes(file, tombstones)
        elif file.role == "note":
            data = self._note(file.content, tombstones, edits)
        else:
            text = decoded[0]
            for each, spared in due:
                text, more = redact(text, each, None, sparing_own_lines(text, spared))
                edits += more
            text = self._renumbering.applied(text)
            data = data if text == decoded[0] else decoded[1](text)
        name = _name_without(entry.name, tombstones)
        if name != entry.name:
            edits.append(LineEdit(-1, entry.name, name))
        return RedactedFile(file, self._renumbering.applied(name), data, edits)

    def _note(self, content: Content, tombstones: Sequence[Tombstone], edits: list[LineEdit]) -> bytes:
        (entry, data), gone = content, list[int]()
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
        numbers, digests = list(range(len(old.addendum.lines))), line_digests(new)
        for line in gone:
            del numbers[line - 1]
        now_at = {number: at for at, number in enumerate(numbers)}
        self._renumbering.notes[old.digest] = new.digest
        self._renumbering.removed[old.digest] = gone
        self._renumbering.lines |= {
            digest: digests.get(now_at.get(number, -1), "") for number, digest in line_digests(old).items()
        }

    def _manifest(self, data: bytes, old: Manifest, tombstones: Sequence[Tombstone], edits: list[LineEdit]) -> bytes:
        @cache
        def revise(text: str, subject: str | None) -> str:
            for each in tombstones:
                text, more = redact(f"{text}\n", each, subject, sparing_own_lines(text))
                text = text.removesuffix("\n")
                edits.extend(more)
            return text

        new = revised_manifest(old, revise, self._renumbering)
        return data if new == old else write_manifest(read_manifest(data)[0], new)

    def _search_bytes(self, file: LibraryFile, tombstones: Sequence[Tombstone]) -> None:
        """A file that is not text cannot be edited, and any short value is in it by chance."""
        for each in tombstones:
            long = each._replace(values=tuple(v for v in each.values if v.length >= SHORT and not v.is_everyday))
            if occurrences(file.content.data.replace(b"\0", b"").decode(errors="replace"), long):
                what = f"{file.path} holds the text, but is not a text file, so it was left as it is."
                self.unreached.append(Remnant(what, "Edit it with its own program, or delete it."))

    def write(self, lease: Lease) -> tuple[list[Entry], bool]:
        """The files that were written, and whether that is all. It stops at one that has changed since it was read."""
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
        (entry, data), store = planned.file.content, lease.store
        if planned.name != entry.name:
            lease.check()
            name = next(name for name in numbered(planned.name) if not store.find(entry.parent, name))
            entry, stored = store.read(store.rename(entry, name), manifest.MAX_MANIFEST_BYTES)
            if stored != data:
                raise Changed(f"{name} has changed since it was read.")
        in_place = planned.file.role == "core" and self.files.core.holds_foreign_ids
        return entry if planned.data == data else rewrite(lease, entry, planned.data, in_place=in_place)


def sparing_own_lines(text: str, also: Spared | None = None) -> Spared:
    """A user may really say what an example says, so an example's line is memlib's only inside a fence."""

    def is_spared(at: int, line: str) -> bool:
        sentences, examples = _own_lines()
        if line in sentences or (also and also(at, line)):
            return True
        return line in examples and at in _fenced(readable(text).split("\n"))

    return is_spared


@cache
def _own_lines() -> tuple[set[str], set[str]]:
    sentences, examples = set(HEADER.split("\n")), set[str]()
    for lines in map(templates.lines_of, (INDEX, LONG_TERM, SHORT_TERM)):
        fenced = _fenced(lines)
        for at, line in enumerate(lines):
            (examples if at in fenced else sentences).add(line)
    return sentences - {""}, examples


def _fenced(lines: Sequence[str]) -> set[int]:
    fences = (piece for piece in pieces(lines, open_fences=False) if piece.kind == "fence")
    return {at for fence in fences for at in range(fence.start, fence.end)}
