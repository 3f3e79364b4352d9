"""`undo`: taking the last pass back, so that its addenda wait again and the core files are as they were."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from memlib.backends.store import Content
from memlib.clock import Clock
from memlib.errors import MemlibError
from memlib.format.addendum import MAX_NOTE_BYTES
from memlib.format.index import Index
from memlib.format.manifest import Change, Manifest, Relocation
from memlib.format.markdown import excerpt
from memlib.format.names import INDEX_FILE, digest, folded, manifest_name, tagged
from memlib.format.record import Record
from memlib.local.invocation import runnable
from memlib.passes.lease import Holder
from memlib.passes.moves import relocation
from memlib.passes.run import (
    Pass,
    PassPlan,
    run_pass,
)
from memlib.view.archive import Archive, holds_note
from memlib.view.core import Core, CoreFile
from memlib.view.root import Root
from memlib.view.view import View

UNDOABLE = ("absorb", "retire", "split", "alias")


@dataclass(frozen=True)
class Undone:
    """What an undo did."""

    pass_id: str
    """The pass that was taken back."""
    files: Sequence[str]
    """The core files that it restored."""
    waiting: Sequence[str]
    """The addenda that are in the root again."""
    archived: Sequence[str] = ()
    """The name in the archive of the subject file that the pass had started."""
    library: str = ""
    """The name of the library."""


class CannotUndo(MemlibError):
    """The last pass cannot be taken back without losing something."""

    def __init__(self, cause: str, next_step: str = "") -> None:
        super().__init__(f"{cause} Nothing was changed. {next_step}".rstrip())


def undo(root: Root, clock: Clock, holder: Holder | None = None, *, only: str | None = None, name: str = "") -> Undone:
    """Reverse the last pass that still stands, which must be `only` if that is given.

    If an undo was interrupted, finishing it is all that is done. `name` is the library's, for the result.
    """
    job = UndoPass(clock, only)
    manifest = next(filter(job.is_done_by, run_pass(job, root, holder).manifests))
    waiting = [move.new_name for move in manifest.moves if not move.to_archive]
    archived = [move.new_name for move in manifest.moves if move.to_archive]
    return Undone(manifest.undoes, [file.name for file in manifest.files], waiting, archived, name)


class UndoPass(Pass):
    """Reverse the last pass that still stands, or raise `CannotUndo`."""

    kind = "undo"

    def __init__(self, clock: Clock, only: str | None = None) -> None:
        super().__init__(clock)
        self._only = only

    def is_done_by(self, finished: Manifest) -> bool:
        return bool(finished.undoes) and self._only in (None, finished.undoes)

    def plan(self, view: View) -> PassPlan:
        core = view.core
        archive = Archive(core.root.store, core.archive)
        if self._only is not None:
            _require_last(core.index, self._only)
        last = _last_pass(core, archive)
        for record in last.files:
            if record.number not in core.files:
                raise CannotUndo(f"Pass {last.pass_id} wrote to {record.name}, which the routing table no longer has.")
            if digest(core.files[record.number].document.text) != record.after:
                _refuse_later_edits(core.files[record.number], last)
        started = {new.number for new in last.creations}
        records = [record for record in last.files if record.number not in started]
        manifest = self.new_manifest(core)._replace(
            changes=tuple(_reversed_changes(core, last, started)),
            moves=(
                *_returning_notes(core, archive, last),
                *(_move_to_archive(core.files[number], last) for number in started),
            ),
            undoes=last.pass_id,
            restores=tuple(records),
        )
        # Text has to return before it leaves. An absorption's returns first in any case, with its addenda.
        in_order = records if last.kind == "absorb" else reversed(records)
        return PassPlan.of(core, manifest, [core.files[record.number] for record in in_order])


def _reversed_changes(core: Core, last: Manifest, started: Collection[int]) -> Iterator[Change]:
    """Yield the opposite of each change, except in the files that the pass `started`, whose rows go.

    An entry's heading comes back by itself, with its items. A new file's row goes whatever it says by now.
    """
    for change in last.changes:
        if change.new != change.old and change.kind not in ("heading", "route") and change.file not in started:
            yield change._replace(new=change.old, old=change.new)
    yield from (
        Change("route", INDEX_FILE, "", core.index.lines[core.index.row_cells[number][0]]) for number in started
    )


def _move_to_archive(file: CoreFile, last: Manifest) -> Relocation:
    return relocation(file.name, file.data, True, f"undone-{last.pass_id}-{file.name}")


def _require_last(index: Index, pass_id: str) -> None:
    """Raise `CannotUndo` unless this is the last pass that still stands."""
    standing = [row.pass_id for row in index.standing_passes]
    if any(row.undoes == pass_id for row in index.passes if row.undoes):
        raise CannotUndo(f"Pass {pass_id} has been undone already.")
    if pass_id not in standing:
        raise CannotUndo(f"The log has no pass {pass_id!r} to undo.", f"{runnable('log')} lists the passes.")
    if pass_id != standing[-1]:
        raise CannotUndo(f"Pass {standing[-1]} came after pass {pass_id}.", "Passes are undone from the last one back.")


def _last_pass(core: Core, archive: Archive) -> Manifest:
    """Return the manifest of the last pass that still stands, provided that it can be undone."""
    if not core.index.standing_passes:
        raise CannotUndo("The log has no pass of memlib's to undo.")
    row = core.index.standing_passes[-1]
    if row.kind == "forget" or any(tombstone.follows(row.pass_id) for tombstone in core.root.tombstones):
        raise CannotUndo("Something was forgotten, and neither a forget nor a pass before it can be undone.")
    if row.kind not in UNDOABLE:
        kinds = ", ".join(UNDOABLE)
        raise CannotUndo(
            f"The last pass is {row.pass_id} ({row.kind}). Only these kinds can be undone: {kinds}; and no pass can "
            "once another kind has followed it.",
            f"{runnable('log')} lists the passes, and {runnable('read PASS-ID')} has every line that one added or "
            "removed, to file again or to take out by hand.",
        )
    manifests = archive.manifests([row.pass_id or ""])
    if not manifests:
        raise CannotUndo(f"The manifest absorbed/{manifest_name(row.pass_id or '')} is missing or damaged.")
    return manifests[0]


def _refuse_later_edits(file: CoreFile, last: Manifest) -> None:
    """Raise `CannotUndo` if the pass's own text has been edited. An edit elsewhere survives the undo."""
    if file.mark.pass_id != last.pass_id:
        raise CannotUndo(f"Somebody has absorbed into {file.name} by hand since pass {last.pass_id}.")
    if last.kind == "split":
        raise CannotUndo(f"{file.name} has been edited since the split, so the entries cannot go back to their places.")
    text = "\n" + "\n".join(file.document.lines) + "\n"
    marked = {entry.digest for entry in Record(file.document.lines).marked}
    for change in last.changes_to(file.number):
        is_there = change.note in marked if change.kind == "entry" else change.kind in ("item", "carry-up")
        if change.new and is_there and f"\n{change.new}\n" not in text:
            raise CannotUndo(f"Undoing would destroy a later edit of {_shown(change)} in {file.name}.")


def _shown(change: Change) -> str:
    return excerpt(change.new.partition("\n")[0].partition(" <!--")[0])


def _returning_notes(core: Core, archive: Archive, last: Manifest) -> Iterator[Relocation]:
    """Yield the moves that bring the pass's addenda back to the root, each under a free name.

    Raises `CannotUndo` unless every one is in the archive, since its lines would leave the core files for nowhere.
    """
    found = archive.find(note.archive_name for note in last.addenda)
    entries = [entry for named in found.values() for entry in named]
    contents = [each for each in archive.store.read_many(entries, MAX_NOTE_BYTES) if isinstance(each, Content)]
    by_name: dict[str, list[Content]] = {}
    for content in contents:
        by_name.setdefault(folded(content.entry.name), []).append(content)
    taken = {folded(entry.name) for entry in core.root.entries}
    for note in last.addenda:
        same = [each for each in by_name.get(folded(note.archive_name), ()) if holds_note(each, note)]
        if not same:
            raise CannotUndo(f"{note.name} is not in absorbed/ as the pass took it, so its lines would be lost.")
        names = (tagged(note.name, str(number)) if number else note.name for number in count())
        name = next(name for name in names if folded(name) not in taken)
        taken.add(folded(name))
        yield relocation(note.archive_name, same[0].data, False, name)
