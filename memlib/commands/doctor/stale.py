"""Core files that an older copy has replaced, and applying the missed passes to them again."""

from collections.abc import Iterable, Iterator

from memlib.commands.doctor.findings import FIX, Problem, listed, problem, repairable
from memlib.commands.doctor.history import PassHistory, net
from memlib.format.document import Document
from memlib.format.index import LOG_ROWS, Index
from memlib.format.manifest import Change, Manifest
from memlib.format.mark import Mark, pass_number
from memlib.format.names import INDEX_FILE
from memlib.format.splices import splices_for
from memlib.passes.commit import log_change
from memlib.passes.staleness import missed_pass
from memlib.view.archive import Archive
from memlib.view.core import Core

_WAIT = "If the pass was made on another machine a moment ago, let it sync. Otherwise"


def stale_files(core: Core, archive: Archive, history: PassHistory) -> Iterator[Problem]:
    """Yield a problem for each core file that lacks a pass, with the changes that apply the pass again."""
    index, document = core.index, core.files[INDEX_FILE].document
    unlogged = _unlogged(index, history)
    ahead = [
        file.mark.pass_id or "" for file in core.files.values() if pass_number(file.mark.pass_id) > index.last_number
    ]
    if missing := sorted({*ahead, *(each.pass_id for each in unlogged)}):
        changes = net(_index_changes(unlogged))
        text = f"its log lacks pass {listed(missing)}, so it is an older copy"
        found = problem("stale", core.files[INDEX_FILE].name, text, f"{_WAIT} {FIX} logs it again.", missing[-1])
        yield repairable(found, changes, restores_text=True)
        index = Index(
            Document(document.spliced(splices_for(INDEX_FILE, document.lines, changes))[0], document.encoding).lines
        )
    for file in core.files.values():
        if file.number != INDEX_FILE and (missed := missed_pass(file, index, archive)):
            text = f"it does not show what pass {missed.pass_id} wrote, so it is an older copy"
            remedy = f"{_WAIT} {FIX} applies the missed passes again, and keeps what else the file holds."
            changes = history.changes_since(file, missed.pass_id)
            found = problem("stale", file.name, text, remedy, missed.pass_id or "")
            yield repairable(found, changes, marks=[file.number], restores_text=True)


def _unlogged(index: Index, history: PassHistory) -> list[Manifest]:
    """Return the archived passes that the log lacks although they are recent enough for it."""
    logged = {row.pass_id for row in index.passes}
    oldest = pass_number(index.passes[0].pass_id) if len(index.passes) >= LOG_ROWS else -1
    recent = history.passes[1 - LOG_ROWS :]
    return [each for each in recent if each.pass_id not in logged and pass_number(each.pass_id) > oldest]


def _index_changes(passes: Iterable[Manifest]) -> list[Change]:
    return [change for each in passes for change in (*each.changes_to(INDEX_FILE), log_change(each, {}))]


def caught_up(core: Core, manifest: Manifest, history: PassHistory) -> Manifest:
    """Return an interrupted pass's manifest, widened to cover the earlier passes that its files have lost meanwhile."""
    files, changes = [], list(manifest.changes)
    if core.index.last_number < manifest.follows:
        others = [each for each in _unlogged(core.index, history) if each.pass_id != manifest.pass_id]
        own = net([*_index_changes(others), *manifest.changes_to(INDEX_FILE)])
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
