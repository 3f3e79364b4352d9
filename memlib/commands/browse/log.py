"""Past passes: their figures, and what became of each line."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.backends.errors import NotFound
from memlib.format.index import LogRow
from memlib.format.manifest import Departure, Judgement, Manifest, Notice, Span
from memlib.format.mark import PASS_ID, pass_number
from memlib.format.patterns import pattern
from memlib.format.times import LONG_AGO, read_time
from memlib.view.archive import Archive
from memlib.view.core import Core

_PASS_ID = pattern(PASS_ID)


class PastPass(NamedTuple):
    """A figure is None where nothing recorded it. Only the index's log has the sizes, so only recent passes do."""

    pass_id: str | None
    """None for a row of the log that was written by hand."""
    kind: str
    time: datetime | None
    addenda: int | None
    corrections: int | None
    short_term_bytes: int | None = None
    start_up_bytes: int | None = None
    undone: bool = False


class NoteAccount(NamedTuple):
    name: str
    source: str
    """Where the addendum is now, by the name that `read` takes."""
    lines: Mapping[str, int]
    """How many of its lines met each fate."""
    spans: Sequence[Span]


class Accounting(NamedTuple):
    pass_id: str
    kind: str
    time: datetime | None
    lines: Mapping[str, int]
    addenda: Sequence[NoteAccount]
    departures: Sequence[Departure]
    judgements: Sequence[Judgement]
    notices: Sequence[Notice]


def every_pass(core: Core) -> list[PastPass]:
    """Oldest first: the rows of the log, and unless offline the passes that only the archive still has."""
    passes, logged = [*map(_logged, core.index.log)], {row.pass_id for row in core.index.passes}
    undone = {row.undoes for row in core.index.passes if row.undoes}
    store = core.root.store
    for manifest in () if store.offline else Archive(store, core.archive).all_manifests():
        if manifest.pass_id not in logged:
            passes.append(_archived(manifest))
            undone.add(manifest.undoes)
    # The log gives a time to the minute, so the number decides within one.
    passes.sort(key=lambda each: ((each.time or LONG_AGO).replace(second=0), pass_number(each.pass_id)))
    return [each._replace(undone=each.pass_id in undone) for each in passes]


def _logged(row: LogRow) -> PastPass:
    corrections, short_term, start_up = map(row.figures.get, ("corrections", "short-term bytes", "start-up bytes"))
    addenda = int(row.addenda) if row.addenda.isdecimal() and len(row.addenda) < 10 else None
    return PastPass(row.pass_id, row.kind or "by hand", read_time(row.date), addenda, corrections, short_term, start_up)


def _archived(manifest: Manifest) -> PastPass:
    corrections = sum(change.kind == "correction" for change in manifest.changes if change.new)
    return PastPass(manifest.pass_id, manifest.kind, read_time(manifest.time), len(manifest.addenda), corrections)


def accounting(core: Core, pass_id: str) -> Accounting:
    archive = Archive(core.root.store, core.archive)
    found = archive.manifests([pass_id]) if _PASS_ID.fullmatch(pass_id) else []
    if not found or not core.archive:
        raise NotFound(f"The archive has no manifest of pass {pass_id!r}. Wait for it to sync, or run `memlib doctor`.")
    manifest = found[0]
    paths = {entry.name: f"{core.archive.name}/{entry.name}" for entry in archive.everything()}
    addenda = [
        NoteAccount(note.name, paths.get(note.archive_name, note.name), _lines(note.spans), note.spans)
        for note in manifest.addenda
    ]
    return Accounting(
        pass_id=pass_id,
        kind=manifest.kind,
        time=read_time(manifest.time),
        lines=_lines([span for note in addenda for span in note.spans]),
        addenda=addenda,
        departures=manifest.departures,
        judgements=manifest.judgements,
        notices=manifest.notices,
    )


def _lines(spans: Sequence[Span]) -> dict[str, int]:
    lines = Counter[str]()
    for span in spans:
        lines[span.fate] += span.last - span.first + 1
    return dict(lines)
