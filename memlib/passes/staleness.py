"""Telling when the store shows a core file as it was before a pass that has already ended."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from memlib.errors import MemlibError, TryLater
from memlib.format.index import Index, LogRow
from memlib.format.manifest import Manifest
from memlib.format.mark import Mark, pass_number
from memlib.format.names import INDEX_FILE
from memlib.local.invocation import runnable
from memlib.view.archive import Archive
from memlib.view.core import Core, CoreFile

PATIENCE = timedelta(hours=12)
"""How long a file that is behind is taken for one that lags, and not for an older copy that has come back."""


class OlderCopy(MemlibError):
    """An older copy of a core file has taken its place."""


def check_fresh(core: Core, archive: Archive, now: datetime) -> None:
    """Raise `TryLater` where a core file is behind, or `OlderCopy` once it has been behind for twelve hours."""
    for file in (file for file in core.files.values() if file.number != INDEX_FILE):
        if pass_number(file.mark.pass_id) > core.index.last_number:
            index = core.files[INDEX_FILE].name
            what = f"{file.name} names pass {file.mark.pass_id}, which the log in {index} does not have"
            raise stale(what, file.mark.time or now, now)
        if missed := missed_pass(file, core.index, archive):
            raise stale(f"{file.name} does not show what pass {missed.pass_id} wrote", missed.time, now)


def missed_pass(file: CoreFile, index: Index, archive: Archive) -> LogRow | None:
    """Return the log's row of a pass that wrote the file and that this version lacks, if there is one."""
    mark = file.mark
    if undoing := next((row for row in index.passes if row.undoes and row.undoes == mark.pass_id), None):
        return undoing
    writers = [row for row in index.standing_passes if file.number in row.wrote]
    if not writers:
        return None
    if mark.pass_id:
        is_logged = any(row.pass_id == mark.pass_id for row in writers)
        if pass_number(mark.pass_id) < pass_number(writers[-1].pass_id) + (not is_logged):
            return writers[-1]
        return _missed_twin(file, index, writers, archive)
    # A value that no pass found before means that someone has absorbed by hand since.
    manifests = archive.manifests(row.pass_id or "" for row in writers)
    earlier = {edit.previous for manifest in manifests for edit in manifest.files if edit.number == file.number}
    return writers[-1] if mark.value in earlier or not manifests else None


def _missed_twin(file: CoreFile, index: Index, writers: Sequence[LogRow], archive: Archive) -> LogRow | None:
    """Return a pass that the file lacks although it bears a later number.

    Two passes of one number did not see each other, so a later number does not prove that the file has both.
    """
    numbers = Counter(pass_number(row.pass_id) for row in index.passes)
    repaired = max((pass_number(row.pass_id) for row in writers if row.kind == "repair"), default=0)
    fork = min((number for number, count in numbers.items() if count > 1 and number > repaired), default=None)
    since = {row.pass_id or "": row for row in writers if fork and pass_number(row.pass_id) >= fork}
    manifests = archive.manifests(since) if len(since) > 1 else []
    if len(manifests) < len(since):
        return None
    shown = lineage(manifests, file.number, file.mark)
    return next((row for pass_id, row in since.items() if pass_id not in shown), None)


def lineage(manifests: Iterable[Manifest], number: int, mark: Mark) -> set[str]:
    """Return the passes that wrote this file, one upon another, until it bore this `Last absorbed` value."""
    previous = {each.pass_id: edit.previous for each in manifests for edit in each.files if edit.number == number}
    found = set()
    while mark.pass_id in previous:
        found.add(mark.pass_id)
        mark = Mark(previous.pop(mark.pass_id))
    return found


def stale(what: str, since: datetime, now: datetime) -> MemlibError:
    """Return the error for a file that has been behind `since` then: `TryLater`, until patience runs out."""
    if abs(now - since) < PATIENCE:
        return TryLater(f"{what}. The store is probably still catching up, so nothing was written. Try again later.")
    return OlderCopy(
        f"{what}, and that was over twelve hours ago, so an older copy has taken its place. Nothing was written. "
        f"Run {runnable('doctor --fix')} to apply the pass again from its manifest."
    )
