"""Telling when the store shows an earlier state than a pass has already left (§8.5)."""

from datetime import datetime, timedelta

from memlib.errors import MemlibError, TryLater
from memlib.format.index import Index, LogRow
from memlib.format.mark import pass_number
from memlib.layout.archive import Archive
from memlib.layout.core import Core, CoreFile

PATIENCE = timedelta(hours=12)


def check_fresh(core: Core, archive: Archive, now: datetime) -> None:
    """Raise `TryLater` where a core file is behind, or `MemlibError` once it has been behind for twelve hours."""
    for file in (file for file in core.files.values() if file.number):
        if pass_number(file.mark.pass_id) > core.index.last_number:
            what = f"{file.name} names pass {file.mark.pass_id}, which the log in {core.files[0].name} does not have"
            raise stale(what, file.mark.time or now, now)
        if missed := missed_pass(file, core.index, archive):
            raise stale(f"{file.name} does not show what pass {missed.pass_id} wrote", missed.time, now)


def missed_pass(file: CoreFile, index: Index, archive: Archive) -> LogRow | None:
    """The last pass that wrote the file, if the file is from before it."""
    mark = file.mark
    if undoing := next((row for row in index.passes if row.undoes and row.undoes == mark.pass_id), None):
        return undoing
    writers = [row for row in index.standing_passes if file.number in row.wrote]
    if not writers:
        return None
    if mark.pass_id:
        is_logged = any(row.pass_id == mark.pass_id for row in writers)
        return writers[-1] if pass_number(mark.pass_id) < pass_number(writers[-1].pass_id) + (not is_logged) else None
    # A value that no pass found before means that someone has absorbed by hand since.
    manifests = archive.manifests(row.pass_id or "" for row in writers)
    earlier = {edit.previous for manifest in manifests for edit in manifest.files if edit.number == file.number}
    return writers[-1] if mark.value in earlier or not manifests else None


def stale(what: str, since: datetime, now: datetime) -> MemlibError:
    if now - since < PATIENCE:
        return TryLater(f"{what}. The store is probably still catching up, so nothing was written. Try again later.")
    return MemlibError(
        f"{what}, and that was over twelve hours ago, so an older copy has taken its place. Nothing was written. "
        "Run `memlib doctor --fix` to apply the pass again from its manifest."
    )
