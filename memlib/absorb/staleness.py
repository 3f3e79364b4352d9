"""Telling when the store shows an earlier state than a pass has already left (§8.5)."""

from datetime import datetime, timedelta

from memlib.errors import MemlibError, TryLater
from memlib.format.index import LogRow
from memlib.format.mark import pass_number
from memlib.layout.archive import Archive
from memlib.layout.core import Core, CoreFile

PATIENCE = timedelta(hours=12)


def check_fresh(core: Core, archive: Archive, now: datetime) -> None:
    """Raise `TryLater` where a core file is behind, or `MemlibError` once it has been behind for twelve hours."""
    passes = core.index.passes
    last = pass_number(passes[-1].pass_id) if passes else 0
    for file in (file for file in core.files.values() if file.number):
        if pass_number(file.mark.pass_id) > last:
            what = f"{file.name} names pass {file.mark.pass_id}, which the log in {core.files[0].name} does not have"
            raise _stale(what, file.mark.time or now, now)
        writers = [row for row in passes if file.number in row.wrote]
        if writers and _is_behind(file, writers, archive):
            raise _stale(f"{file.name} does not show what pass {writers[-1].pass_id} wrote", writers[-1].time, now)


def _is_behind(file: CoreFile, writers: list[LogRow], archive: Archive) -> bool:
    mark = file.mark
    if mark.pass_id:
        is_logged = any(row.pass_id == mark.pass_id for row in writers)
        return pass_number(mark.pass_id) < pass_number(writers[-1].pass_id) + (not is_logged)
    # A value that no pass found before means that someone has absorbed by hand since.
    manifests = archive.manifests(row.pass_id or "" for row in writers)
    earlier = {edit.previous for manifest in manifests for edit in manifest.files if edit.number == file.number}
    return mark.value in earlier or not manifests


def _stale(what: str, since: datetime, now: datetime) -> MemlibError:
    if now - since < PATIENCE:
        return TryLater(f"{what}. The store is probably still catching up, so nothing was written. Try again later.")
    return MemlibError(
        f"{what}, and that was over twelve hours ago, so an older copy has taken its place. Nothing was written. "
        "Run `memlib doctor --fix` to apply the pass again from its manifest."
    )
