"""Moving a pass's addenda into the archive. Only the very text that was absorbed may stay there."""

from collections.abc import Sequence

from memlib.absorb.lease import Lease
from memlib.absorb.plan import last_resort
from memlib.backends.errors import NameTaken, NotFound, StoreError, Unreachable
from memlib.backends.store import Entry, Move, Store
from memlib.format.encoding import NotText, read_text
from memlib.format.manifest import Absorbed, Manifest
from memlib.format.names import note_digest, stamp_of
from memlib.format.note import MAX_BYTES
from memlib.layout.archive import Archive
from memlib.layout.root import Root


def archive_addenda(lease: Lease, manifest: Manifest, archive: Archive) -> Manifest:
    """Archive what still waits, and return the manifest with the outcome, which the lease then holds too.

    A note that has changed stays in the root or goes back there, and is marked as not archived.
    """
    store, notes = lease.store, list(manifest.addenda)
    arrived: dict[int, Entry] = {}
    for _ in range(2):
        moves = _moves(store, notes, archive, skip=set(arrived))
        lease.check()
        results = dict(zip(moves, store.move_many(list(moves.values())), strict=True))
        arrived |= {place: result for place, result in results.items() if isinstance(result, Entry)}
        failures = {place: result for place, result in results.items() if isinstance(result, StoreError)}
        if error := next((each for each in failures.values() if not isinstance(each, (NameTaken, NotFound))), None):
            raise error
        clashes = [place for place, failure in failures.items() if isinstance(failure, NameTaken)]
        if not clashes:
            break
        for place in clashes:
            notes[place] = notes[place]._replace(archive_name=last_resort(notes[place].name, manifest.pass_id, place))
        lease.write(manifest._replace(addenda=tuple(notes)))

    # An earlier run may have moved the others, and been killed before it could check them.
    others = {place: note for place, note in enumerate(notes) if place not in arrived}
    found = archive.find(note.archive_name for note in others.values())
    for place, note in others.items():
        same = [
            entry for entry in found.get(note.archive_name, ()) if entry.id == note.id or not store.traits.stable_ids
        ]
        if same:
            arrived[place] = same[0]
    intact = _intact(store, {place: (entry, notes[place]) for place, entry in arrived.items()})
    for place in arrived.keys() - intact:
        lease.check()
        _put_back(store, arrived[place], notes[place], manifest.pass_id)

    manifest = manifest._replace(addenda=tuple(n._replace(archived=place in intact) for place, n in enumerate(notes)))
    if manifest != lease.manifest:
        lease.write(manifest)
    return manifest


def _moves(store: Store, notes: Sequence[Absorbed], archive: Archive, skip: set[int]) -> dict[int, Move]:
    assert archive.folder
    listed = {entry.id: entry for entry in Root(store).addenda}
    waiting = {place: (listed[n.id], n) for place, n in enumerate(notes) if n.id in listed and place not in skip}
    intact = _intact(store, waiting)
    return {
        place: Move(entry, archive.folder.id, n.archive_name)
        for place, (entry, n) in waiting.items()
        if place in intact
    }


def _intact(store: Store, candidates: dict[int, tuple[Entry, Absorbed]]) -> set[int]:
    """The candidates whose file holds the text that the manifest covers."""
    intact = set()
    contents = store.read_many([entry for entry, _ in candidates.values()], MAX_BYTES)
    for (place, (_, note)), content in zip(candidates.items(), contents, strict=True):
        if isinstance(content, Unreachable):
            raise content
        stamp = stamp_of(note.name)
        try:
            if (
                stamp
                and not isinstance(content, StoreError)
                and note_digest(stamp, read_text(content.data)) == note.digest
            ):
                intact.add(place)
        except NotText:
            continue
    return intact


def _put_back(store: Store, entry: Entry, note: Absorbed, pass_id: str) -> None:
    try:
        store.move(entry, store.root, note.name)
    except NameTaken:
        store.move(entry, store.root, f"{note.name.removesuffix('.md')} ({pass_id}).md")
