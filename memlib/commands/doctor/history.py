"""What the archive's manifests say together, and applying their passes again to a core file that lacks them."""

from collections.abc import Iterable, Iterator, Sequence, Set
from datetime import datetime

from memlib.commands.doctor.findings import Problem, problem, repairable
from memlib.errors import TryLater
from memlib.format.amounts import listed
from memlib.format.document import Document
from memlib.format.index import LOG_ROWS, Index
from memlib.format.manifest import Change, Manifest
from memlib.format.mark import Mark, pass_number
from memlib.format.movables import movables_for
from memlib.format.names import INDEX_FILE, manifest_name
from memlib.format.record import Record
from memlib.format.references import wording
from memlib.format.splices import splices_for
from memlib.format.state import said_in, split_time
from memlib.format.times import LONG_AGO, read_time
from memlib.local.invocation import runnable
from memlib.passes.commit import log_change
from memlib.passes.staleness import PATIENCE, lineage, missed_pass
from memlib.view.archive import Archive
from memlib.view.core import Core, CoreFile

_WAIT = "If the pass was made on another machine a moment ago, let it sync. Otherwise"


class PassHistory:
    """Every pass, oldest first, without the parts of its manifest that only a commit needs."""

    def __init__(self, archive: Archive, core: Core) -> None:
        lean = {manifest.pass_id: _without_lost_split(_lean(manifest), core) for manifest in archive.all_manifests()}
        self.passes = sorted(lean.values(), key=lambda manifest: (pass_number(manifest.pass_id), manifest.pass_id))
        undone = {manifest.undoes for manifest in self.passes}
        self.standing = [each for each in self.passes if each.pass_id not in undone and not each.undoes]
        """The passes that are no undo, and have not been undone."""
        self.began = min((read_time(manifest.time) or LONG_AGO for manifest in self.passes), default=None)

    def departures(self) -> dict[str, datetime]:
        """Return when each item last left state, by its wording."""
        return {
            wording(said_in(departure.text)): read_time(manifest.time) or LONG_AGO
            for manifest in self.standing
            for departure in manifest.departures
        }

    def lineage(self, number: int, mark: Mark) -> set[str]:
        """Return the passes that wrote this file, one upon another, until it bore this `Last absorbed` value."""
        return lineage(self.passes, number, mark)

    def written_since(self, number: int, mark: Mark) -> list[Manifest]:
        """Return the standing passes that wrote this file and may be missing from a version with this mark."""
        previous = {each.pass_id: e.previous for each in self.passes for e in each.files if e.number == number}
        found_it = (pass_number(pass_id) for pass_id, value in previous.items() if value == mark.value)
        first = pass_number(mark.pass_id) or min(found_it, default=1)
        later = {pass_id for pass_id in previous if pass_id != mark.pass_id and pass_number(pass_id) >= first}
        return [each for each in self.standing if each.pass_id in later]

    def changes_since(self, file: CoreFile, missed: str | None = None, then: Sequence[Change] = ()) -> list[Change]:
        """Return the changes that this version of the file lacks, from pass `missed` on at least, and `then`."""
        number, mark = file.number, file.mark
        shown = self.lineage(number, mark)
        undos = [each for each in self.passes if each.undoes in shown]
        due = {each.pass_id for each in self.written_since(number, mark)}
        if missed:
            due |= {each.pass_id for each in self.standing if pass_number(each.pass_id) >= pass_number(missed)} - shown
        passes = [*undos, *(each for each in self.standing if each.pass_id in due)]
        return self.replayed(file, [*(change for each in passes for change in each.changes_to(number)), *then])

    def replayed(self, file: CoreFile, changes: Sequence[Change]) -> list[Change]:
        """Return several passes' changes as those of one pass on this version of the file."""
        return list(_fitted(net(_without_moved(changes)), Record(file.document.lines), self.of_kind("entry")))

    def of_kind(self, *kinds: str) -> Iterator[Change]:
        """Yield the standing passes' changes of these kinds, oldest first."""
        return (change for each in self.standing for change in each.changes if change.kind in kinds)


def _without_lost_split(manifest: Manifest, core: Core) -> Manifest:
    """Return the manifest, without a split's removals if the file that it started is gone.

    Such a split has moved nothing away, so no replay may take its text out of another file.
    """
    for new in manifest.creations:
        if new.number not in core.files and all(entry.name != new.name for entry in core.root.files):
            return manifest._replace(changes=tuple(manifest.changes_to(new.number)))
    return manifest


def _lean(manifest: Manifest) -> Manifest:
    """Return the manifest without the parts that only a commit needs, since years of them are held in memory."""
    return manifest._replace(
        addenda=tuple(note._replace(spans=(), taken="") for note in manifest.addenda),
        files=tuple(edit._replace(reversals=()) for edit in manifest.files),
        covered="",
        restores=(),
    )


def net(changes: Iterable[Change]) -> list[Change]:
    """Combine several passes' changes into those of one.

    Text that came and went is left out, and text that came back stays.
    """
    result: dict[object, Change] = {}
    for change in changes:
        earlier = result.pop(_key(change, change.old), None) if change.old else None
        change = change._replace(old=earlier.old) if earlier else change
        if change.new and not change.old and (removal := result.pop(("gone", _key(change, change.new)), None)):
            change = change._replace(old=removal.old)
        if change.new or change.old:
            result.setdefault(_key(change, change.new) if change.new else ("gone", _key(change, change.old)), change)
    return list(result.values())


def _key(change: Change, text: str) -> object:
    if change.kind == "entry":
        return change.kind, change.note, change.subject
    return change.kind, change.file, change.subject, change.anchor, split_time(text)[0]


def identity(change: Change) -> tuple[str, str]:
    """Return what an entry is known by in any file and with any text: its note and subject, else its title."""
    return (change.note, change.subject) if change.note else ("", change.anchor)


def _without_moved(changes: Iterable[Change]) -> list[Change]:
    """Return one file's changes, without the entries that came and then moved on, and the notes above those."""
    kept: list[Change] = []
    gone: set[tuple[str, str]] = set()
    lines: set[tuple[str, str]] = set()
    for change in reversed(list(changes)):
        if change.kind == "move" and change.old:
            gone.add(identity(change))
            lines.update((change.note, line) for line in change.old.split("\n"))
        is_entry = change.kind in ("entry", "move") and change.new and identity(change) in gone
        is_note = change.kind == "notice" and {(change.note, change.new), (change.note, change.anchor)} <= lines
        if not (is_entry or is_note):
            kept.append(change)
    return kept[::-1]


def _fitted(changes: Sequence[Change], record: Record, entries: Iterable[Change]) -> Iterator[Change]:
    """Yield the changes, with each moved entry as this copy has it: perhaps without a later note, or a later edit.

    One with a line that neither the move nor its pass's `entries` had was edited in this copy, and so it stays.
    """
    leaving = [change for change in changes if change.kind == "move" and not change.new]
    yield from (change for change in changes if change.kind != "move" or change.new)
    if not leaving:
        return
    known = {identity(change): set[str]() for change in leaving}
    for change in (*leaving, *entries):
        if identity(change) in known:
            known[identity(change)].update(f"{change.old}\n{change.new}".split("\n"))
    for part in movables_for(record, leaving):
        change = part.leaving(leaving[0].file)
        if known.get(identity(change), set()) >= {line for line in part.text.split("\n") if line.strip()}:
            yield change


def stale_files(core: Core, archive: Archive, history: PassHistory) -> Iterator[Problem]:
    """Yield a problem for each core file that lacks a pass, with the changes that apply the pass again."""
    index, document = core.index, core.files[INDEX_FILE].document
    unlogged = _unlogged(index, history)
    ahead = [
        file.mark.pass_id or "" for file in core.files.values() if pass_number(file.mark.pass_id) > index.last_number
    ]
    if missing := sorted({*ahead, *(each.pass_id for each in unlogged)}):
        changes = net(_index_changes(unlogged, history))
        text = f"its log lacks pass {listed(missing)}, so it is an older copy"
        found = problem(
            "stale",
            core.files[INDEX_FILE].name,
            text,
            f"{_WAIT} {runnable('doctor --fix')} logs it again.",
            missing[-1],
        )
        yield repairable(found, changes, restores_text=True)
        index = Index(
            Document(document.spliced(splices_for(INDEX_FILE, document.lines, changes))[0], document.encoding).lines
        )
    for file in core.files.values():
        if file.number != INDEX_FILE and (missed := missed_pass(file, index, archive)):
            text = f"it does not show what pass {missed.pass_id} wrote, so it is an older copy"
            remedy = (
                f"{_WAIT} {runnable('doctor --fix')} applies the missed passes again, and keeps what else the file "
                "holds."
            )
            changes = history.changes_since(file, missed.pass_id)
            found = problem("stale", file.name, text, remedy, missed.pass_id or "")
            yield repairable(found, changes, marks=[file.number], restores_text=True)


def _unlogged(index: Index, history: PassHistory) -> list[Manifest]:
    """Return the archived passes that the log lacks although they are recent enough for it."""
    logged = {row.pass_id for row in index.passes}
    oldest = pass_number(index.passes[0].pass_id) if len(index.passes) >= LOG_ROWS else -1
    recent = history.passes[1 - LOG_ROWS :]
    return [each for each in recent if each.pass_id not in logged and pass_number(each.pass_id) > oldest]


def _index_changes(passes: Iterable[Manifest], history: PassHistory) -> Iterator[Change]:
    """Yield these passes' changes to the index, but not the removal of a row that a later pass has put back."""
    for manifest in passes:
        later = (each for each in history.standing if pass_number(each.pass_id) > pass_number(manifest.pass_id))
        put_back = {change.new for each in later for change in each.changes_to(INDEX_FILE) if change.new}
        yield from (change for change in manifest.changes_to(INDEX_FILE) if change.new or change.old not in put_back)
        yield log_change(manifest, {})


def require_manifests(core: Core, history: PassHistory, numbers: Set[int], now: datetime) -> None:
    """Raise `TryLater` while a manifest that a repair of these files needs may still be on its way.

    A repair without it would mark a file or the log as up to date, although that lacks the pass's text.
    """
    known = {each.pass_id for each in history.passes}
    for pass_id, times in _named_passes(core, numbers):
        if pass_id not in known and any(time and abs(now - time) < PATIENCE for time in times):
            raise TryLater(
                f"absorbed/{manifest_name(pass_id)} has not arrived yet, and the repair needs it. Try again later. "
                "After twelve hours the repair goes ahead without it."
            )


def _named_passes(core: Core, numbers: Set[int]) -> Iterator[tuple[str, list[datetime | None]]]:
    """Yield the logged passes that wrote these files, and those that a file names although the log lacks them.

    Each comes with the times at which it may have ended. Its own may be by a wrong clock, so its file's count too.
    """
    index = core.files[INDEX_FILE].entry
    for row in core.index.standing_passes:
        if row.pass_id and not numbers.isdisjoint(row.wrote):
            yield row.pass_id, [row.time, *([index.modified, index.created] if row == core.index.passes[-1] else [])]
    for file in core.files.values():
        if (pass_id := file.mark.pass_id) and pass_number(pass_id) > core.index.last_number:
            yield pass_id, [file.mark.time, file.entry.modified, file.entry.created]


def caught_up(core: Core, manifest: Manifest, history: PassHistory) -> Manifest:
    """Return an interrupted pass's manifest, widened to cover the earlier passes that its files have lost meanwhile."""
    files, changes = [], list(manifest.changes)
    if core.index.last_number < manifest.follows:
        others = [each for each in _unlogged(core.index, history) if each.pass_id != manifest.pass_id]
        own = net([*_index_changes(others, history), *manifest.changes_to(INDEX_FILE)])
        changes = [*(change for change in changes if change.file != INDEX_FILE), *own]
        manifest = manifest._replace(follows=core.index.last_number)
    for record in manifest.files:
        file = core.files.get(record.number)
        if file and pass_number(file.mark.pass_id) < pass_number(Mark(record.previous).pass_id):
            own = history.changes_since(file, then=manifest.changes_to(file.number))
            changes = [*(change for change in changes if change.file != file.number), *own]
            record = record._replace(previous=file.mark.value)
        files.append(record)
    return manifest._replace(files=tuple(files), changes=tuple(changes))
