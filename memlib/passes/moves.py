"""Moving a pass's files into the archive and out of it. Only the very text that was absorbed may stay there."""

from collections.abc import Mapping, Sequence

from memlib.backends.errors import NameTaken, NotFound, StoreError
from memlib.backends.store import Content, Entry, Move, Store, read_all
from memlib.backends.verified import GRACE
from memlib.errors import TryLater
from memlib.format.addendum import MAX_NOTE_BYTES
from memlib.format.encoding import NotText, read_text
from memlib.format.manifest import MAX_MANIFEST_BYTES, AbsorbedNote, Manifest, Relocation
from memlib.format.names import digest, last_resort, tagged
from memlib.passes.lease import Lease
from memlib.view.archive import Archive, holds_note
from memlib.view.root import Root


class Archiver:
    """Move a pass's addenda into the archive, and check each one there.

    Notes are known by their place in the manifest. Each is looked for until it is settled one way or the other.
    """

    def __init__(self, lease: Lease, manifest: Manifest, folder: Entry) -> None:
        self._lease, self._store, self._manifest, self._folder = lease, lease.store, manifest, folder
        self._notes = list(manifest.addenda)
        self._archived: dict[int, bool] = {}
        """For each note that is settled, whether it is in the archive."""
        self._moved: dict[int, Entry] = {}

    def run(self) -> Manifest:
        """Archive the notes, and return the manifest with the outcome, which the lease then holds too.

        A note that has changed stays in the root or goes back there, and is marked as not archived.
        """
        for _ in self._lease.verified.attempts(GRACE):
            left_waiting = self._move()
            self._check_arrivals()
            self._record()
            self._archived = dict.fromkeys(left_waiting, False) | self._archived
            if len(self._archived) == len(self._notes):
                break
        if self._moved.keys() - self._archived.keys():
            raise TryLater("The archive does not show the moved addenda yet, so the store is lagging.")
        self._notes = [note._replace(archived=self._archived.get(at, False)) for at, note in enumerate(self._notes)]
        self._record()
        return self._manifest

    def _unsettled(self) -> dict[int, AbsorbedNote]:
        return {place: note for place, note in enumerate(self._notes) if place not in self._archived}

    def _move(self) -> list[int]:
        """Move the notes that are as they were. Returns those whose file in the root now holds other text."""
        listed = {entry.id: entry for entry in Root(self._store).addenda}
        unmoved = {place: note for place, note in self._unsettled().items() if place not in self._moved}
        waiting = {place: listed[note.id] for place, note in unmoved.items() if note.id in listed}
        intact = self._compare(waiting, self._store.root)
        moves = {at: Move(waiting[at], self._folder.id, unmoved[at].archive_name) for at in intact if intact[at]}
        if moves:
            self._lease.check()
            for place, result in zip(moves, self._store.move_many(list(moves.values())), strict=True):
                if isinstance(result, Entry):
                    self._moved[place] = result
                elif isinstance(result, NameTaken):
                    name = last_resort(unmoved[place].archive_name, self._manifest.pass_id, place)
                    self._notes[place] = unmoved[place]._replace(archive_name=name)
                elif not isinstance(result, NotFound):
                    raise result
        return [place for place in intact if not intact[place]]

    def _check_arrivals(self) -> None:
        """Settle the notes that show in the archive, and put back any whose text has changed.

        An earlier run may have moved a note and been killed before it could check it, so those are looked for too.
        """
        arrived = {place: entry for place, entry in self._moved.items() if place not in self._archived}
        others = {place: note for place, note in self._unsettled().items() if place not in arrived}
        found = Archive(self._store, self._folder).files_of([*others.values()])
        for place, note in others.items():
            if note in found:
                arrived[place], self._notes[place] = found[note], note._replace(archive_name=found[note].name)
        for place, is_intact in self._compare(arrived, self._folder.id).items():
            if not is_intact:
                self._put_back(arrived[place], self._notes[place].name)
            self._archived[place] = is_intact

    def _compare(self, entries: Mapping[int, Entry], folder: str) -> dict[int, bool]:
        """Return whether each file holds the text that the manifest covers. One not in the folder is left out."""
        intact = {}
        contents = read_all(self._store, list(entries.values()), MAX_NOTE_BYTES)
        for place, (_, content) in zip(entries, contents, strict=True):
            has_left = content.entry.parent != folder if isinstance(content, Content) else isinstance(content, NotFound)
            if not has_left:
                intact[place] = holds_note(content, self._notes[place])
        return intact

    def _put_back(self, entry: Entry, name: str) -> None:
        """Move a changed note back to the root, and wait until it shows there.

        This needs no lease: the root is always a safe place, and whoever took over cannot know of a late move.
        """
        try:
            entry = self._store.move(entry, self._store.root, name)
        except NameTaken:
            entry = self._store.move(entry, self._store.root, tagged(name, self._lease.terms.token))

        def is_back() -> bool:
            return any(found.id == entry.id for found in self._store.find(self._store.root, entry.name))

        if not self._lease.verified.until(is_back):
            raise TryLater(f"{name} changed during the pass and does not show in the root again yet.")

    def _record(self) -> None:
        """Write the notes' names and outcomes to the lease, if they have changed."""
        self._manifest = self._manifest._replace(addenda=tuple(self._notes))
        if self._manifest != self._lease.manifest:
            self._lease.write(self._manifest)


def relocation(name: str, data: bytes, to_archive: bool, new_name: str) -> Relocation:
    """Describe the move of a file with this text, into the archive or out of it, for a manifest."""
    return Relocation(name, _digest(data), to_archive, new_name)


def with_new_names(manifest: Manifest) -> Manifest:
    """Return the manifest, with each file that leaves the archive going to a name that the root has never had.

    A sync client passes on a move as a deletion and a creation. If a note went back to its old name while another
    machine archived it, each machine's deletion would take the other's copy.
    """
    moves = (
        move if move.to_archive else move._replace(new_name=tagged(move.new_name, manifest.pass_id))
        for move in manifest.moves
    )
    return manifest._replace(moves=tuple(moves))


def relocate(lease: Lease, manifest: Manifest, archive: Entry, *, to_archive: bool) -> None:
    """Move each file that still has the text that was planned for, and wait until it shows in its new place.

    One that this run has not moved is waited for in full, since a lagging store can show it where it used to be.
    If it is in neither place then, it is left to `doctor`: somebody has removed it.
    """
    store = lease.store
    source, target = (store.root, archive.id) if to_archive else (archive.id, store.root)
    pending = [move for move in manifest.moves if move.to_archive == to_archive]
    if not pending:
        return
    taken: set[Relocation] = set()
    seen: set[Relocation] = set()

    def spare(move: Relocation) -> str:
        return tagged(move.new_name, manifest.pass_id)

    for _ in lease.verified.attempts(GRACE):
        found = _locate(store, source, [(move, move.name) for move in pending])
        if found:
            lease.check()
            lease.begun = True
        seen.update(found)
        moves = [Move(entry, target, spare(move) if move in taken else move.new_name) for move, entry in found.items()]
        for move, result in zip(found, store.move_many(moves), strict=True):
            if isinstance(result, NameTaken):
                taken.add(move)
            elif not isinstance(result, Entry | NotFound):
                raise result
        due = [(move, name) for move in pending if move in seen for name in (move.new_name, spare(move))]
        arrived = _locate(store, target, due)
        if not (pending := [move for move in pending if move not in arrived]):
            return
    if late := [move.new_name for move in pending if move in seen]:
        raise TryLater(f"{late[0]} does not show where it was moved to yet, so the store is lagging.")


def _locate(store: Store, folder: str, wanted: Sequence[tuple[Relocation, str]]) -> dict[Relocation, Entry]:
    """Return the entry of each relocation for which the folder has a file of the given name with its text."""
    named = store.find_many(folder, list({name: None for _, name in wanted})) if wanted else {}
    candidates = [(move, entry) for move, name in wanted for entry in named[name]]
    contents = read_all(store, [entry for _, entry in candidates], MAX_MANIFEST_BYTES)
    found = {}
    for (move, _), (entry, content) in zip(candidates, contents, strict=True):
        if _has(content, move):
            found[move] = entry
    return found


def _has(content: Content | StoreError, move: Relocation) -> bool:
    return isinstance(content, Content) and _digest(content.data) == move.digest


def _digest(data: bytes) -> str:
    try:
        return digest(read_text(data))
    except NotText:
        return digest(data.hex())
