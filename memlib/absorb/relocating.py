"""The moves of a pass other than archiving: notes that go back to the root, and conflict copies that leave it."""

from collections.abc import Sequence

from memlib.absorb.lease import Lease
from memlib.backends.errors import NameTaken, NotFound, StoreError, Unreachable
from memlib.backends.store import Content, Entry, Move, Store
from memlib.errors import TryLater
from memlib.format.encoding import NotText, read_text
from memlib.format.manifest import MAX_BYTES, Manifest, Relocation
from memlib.format.names import digest


def relocation(name: str, data: bytes, to_archive: bool, new_name: str) -> Relocation:
    return Relocation(name, _digest(data), to_archive, new_name)


def relocate(lease: Lease, manifest: Manifest, archive: Entry, *, to_archive: bool) -> None:
    """Move each file that still has the text that was planned for, and wait until it shows in its new place.

    One that this run has not moved is waited for in full, since a lagging store can show it where it used to be.
    If it is in neither place then, it is left to `doctor`: somebody has removed it.
    """
    store = lease.store
    source, target = (store.root, archive.id) if to_archive else (archive.id, store.root)
    pending = [move for move in manifest.moves if move.to_archive == to_archive]
    taken: set[Relocation] = set()
    seen: set[Relocation] = set()

    def spare(move: Relocation) -> str:
        return f"{move.new_name.removesuffix('.md')} ({manifest.pass_id}).md"

    for _ in lease.clock.attempts(store.traits.lag + 0.1) if pending else ():
        found = locate(store, source, [(move, move.name) for move in pending])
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
        arrived = locate(store, target, due)
        if not (pending := [move for move in pending if move not in arrived]):
            return
    if late := [move.new_name for move in pending if move in seen]:
        raise TryLater(f"{late[0]} does not show where it was moved to yet, so the store is lagging.")


def locate(store: Store, folder: str, wanted: Sequence[tuple[Relocation, str]]) -> dict[Relocation, Entry]:
    """Where the folder has a file of this name with the relocation's text."""
    named = store.find_many(folder, list({name: None for _, name in wanted})) if wanted else {}
    candidates = [(move, entry) for move, name in wanted for entry in named[name]]
    found = {}
    for (move, entry), content in zip(candidates, store.read_many([e for _, e in candidates], MAX_BYTES), strict=True):
        if isinstance(content, Unreachable):
            raise content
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
