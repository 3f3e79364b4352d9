"""Notes that are in the archive, or count as absorbed, although an undo or a change has sent them back to wait."""

from collections.abc import Collection, Iterator

from memlib.absorb.relocating import relocation
from memlib.backends.store import Content
from memlib.format.index import Index
from memlib.format.manifest import Manifest, Relocation
from memlib.format.mark import pass_number
from memlib.format.note import MAX_BYTES
from memlib.layout.archive import Archive, digest_of


class Takings:
    """Read from every manifest in the archive, so an ordinary pass must not need it."""

    def __init__(self, archive: Archive, index: Index) -> None:
        self._archive = archive
        # The archive may not show an undo yet.
        notes, undone = {}, {row.undoes for row in index.passes}
        for manifest in archive.all_manifests():
            notes[manifest.pass_id] = [(note._replace(spans=(), taken=""), note.is_repeat) for note in manifest.addenda]
            undone.add(manifest.undoes)
        self.absorbed: set[str] = set()
        """The notes that a pass has taken since any undo sent them back."""
        # An undo has the next number, and takes out the text even where a pass elsewhere had put it in too.
        for pass_id in sorted(notes, key=lambda id: (pass_number(id) + (id in undone), id in undone)):
            taken = (note.digest for note, is_repeat in notes[pass_id] if not is_repeat)
            (self.absorbed.difference_update if pass_id in undone else self.absorbed.update)(taken)
        sent_back = {note.digest for id in notes.keys() & undone for note, _ in notes[id]} - self.absorbed
        self._sent_back = [note for each in notes.values() for note, _ in each if note.digest in sent_back]

    def ways_back(self, waiting: Collection[str]) -> Iterator[Relocation]:
        """For the notes that an undo sent back, and that are in the archive although no pass has taken them since."""
        settled = {None, *waiting, *self.absorbed}
        found = self._archive.find(note.archive_name for note in self._sent_back if note.digest not in waiting)
        for content in self._archive.store.read_many([e for entries in found.values() for e in entries], MAX_BYTES):
            # The note may have grown while it waited, so its text is judged as it is now.
            if isinstance(content, Content) and digest_of(content) not in settled:
                yield relocation(content.entry.name, content.data, False, content.entry.name)


def may_hide_notes(index: Index) -> bool:
    """Whether the last pass was an undo, whose moves may have gone astray, or a pass ran without knowing of one."""
    if index.passes and index.passes[-1].undoes:
        return True
    spans = [range(pass_number(row.undoes), pass_number(row.pass_id) + 1) for row in index.passes if row.undoes]
    return any(pass_number(row.pass_id) in span for row in index.standing_passes for span in spans)


def not_put_back(archive: Archive, previous: Manifest | None, waiting: Collection[str]) -> Iterator[Relocation]:
    """For the notes that the last pass found changed and believed it had moved back, on a read that lagged."""
    changed = {note.archive_name: note for note in previous.addenda if not note.archived} if previous else {}
    found = [(changed[name], entry) for name, entries in archive.find(changed).items() for entry in entries]
    own = [(note, entry) for note, entry in found if entry.id == note.id or not archive.store.traits.stable_ids]
    for (note, entry), content in zip(own, archive.store.read_many([e for _, e in own], MAX_BYTES), strict=True):
        if isinstance(content, Content) and digest_of(content) not in {None, note.digest, *waiting}:
            yield relocation(entry.name, content.data, False, entry.name)
