"""Looking things up in `absorbed/` by name, so that the cost does not grow with the archive."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from memlib.backends.errors import StoreError
from memlib.backends.store import Content, Entry, Store, read_all
from memlib.format.encoding import NotText, read_text
from memlib.format.manifest import MAX_MANIFEST_BYTES, AbsorbedNote, Manifest, read_manifest
from memlib.format.names import manifest_name, note_digest, spare_name, stamp_of
from memlib.format.references import wording


class Archive:
    """The `absorbed/` folder of a library. Without that folder it is simply empty."""

    def __init__(self, store: Store, folder: Entry | None) -> None:
        self.store = store
        self.folder = folder

    def find(self, names: Iterable[str]) -> dict[str, Sequence[Entry]]:
        """Return those of the names that are taken, each with the files that have it."""
        wanted = list(dict.fromkeys(names))
        found = self.store.find_many(self.folder.id, wanted) if self.folder and wanted else {}
        return {name: entries for name, entries in found.items() if entries}

    def files_of(self, notes: Sequence[AbsorbedNote]) -> dict[AbsorbedNote, Entry]:
        """Return the file of each of these notes that is here, whatever its text is by now.

        A move that is sent twice finds its name taken by itself. So where IDs last, a note is also looked for under the
        names that it has given up.
        """
        has_ids = self.store.traits.stable_ids
        names = {note: [note.archive_name, *(_first_names(note) if has_ids else ())] for note in notes}
        found = self.find(name for each in names.values() for name in each)
        candidates = ((note, entry) for note in notes for name in names[note] for entry in found.get(name, ()))
        return {note: entry for note, entry in candidates if entry.id == note.id or not has_ids}

    def everything(self) -> Sequence[Entry]:
        """List the whole archive by name. The cost grows with its size, so a daily pass must not need this."""
        return sorted(self.store.list(self.folder.id), key=lambda entry: entry.name) if self.folder else []

    def manifests(self, pass_ids: Iterable[str]) -> list[Manifest]:
        """Read the manifests of these passes, as far as they are there and whole."""
        found = self.find(map(manifest_name, pass_ids))
        manifests = self._read([entries[0] for entries in found.values()])
        # A sync client can put another pass's lease in the place of one that is about to be archived.
        return [manifest for manifest in manifests if manifest_name(manifest.pass_id) in found]

    def all_manifests(self) -> Iterator[Manifest]:
        """Yield every manifest, oldest first. A few are read at a time, since years of them may not fit in memory."""
        entries = [entry for entry in self.everything() if entry.name.startswith("pass-")]
        for start in range(0, len(entries), 16):
            yield from self._read(entries[start : start + 16])

    def subjects_left(self) -> dict[str, str]:
        """Return the subject that each item has left, by the item's `wording`. This reads every manifest."""
        return {wording(each.text): each.subject for manifest in self.all_manifests() for each in manifest.departures}

    def _read(self, entries: Sequence[Entry]) -> Iterator[Manifest]:
        for _, content in read_all(self.store, entries, MAX_MANIFEST_BYTES):
            with suppress(ValueError):
                if isinstance(content, Content) and (manifest := read_manifest(content.data)[1]):
                    yield manifest


def _first_names(note: AbsorbedNote) -> list[str]:
    stamp = stamp_of(note.name)
    return [note.name, spare_name(stamp, note.digest)] if stamp else [note.name]


def holds_note(content: Content | StoreError, note: AbsorbedNote) -> bool:
    """Whether a file has the very text that a manifest covers."""
    return isinstance(content, Content) and digest_of(content, note.name) == note.digest


def digest_of(content: Content, name: str | None = None) -> str | None:
    """Return the digest of the note in a file, under its own name or this one. None where it holds no note."""
    stamp = stamp_of(name or content.entry.name)
    try:
        return stamp and note_digest(stamp, read_text(content.data))
    except NotText:
        return None
