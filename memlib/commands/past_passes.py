"""The passes that a library has had: the figures of each, and what one made of every line. Nothing here writes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from memlib.backends.errors import NotFound
from memlib.format.index import LogRow
from memlib.format.manifest import Departure, Judgement, Manifest, Notice, Span
from memlib.format.mark import PASS_ID, pass_number
from memlib.format.patterns import pattern
from memlib.format.times import LONG_AGO, read_time
from memlib.local.invocation import runnable
from memlib.view.archive import Archive
from memlib.view.core import readable_core
from memlib.view.root import Root

if TYPE_CHECKING:
    pass

_PASS_ID = pattern(PASS_ID)


class PastPass(NamedTuple):
    """One pass with its figures, each None where nothing recorded it.

    Only the index's log has the sizes, so only recent passes do.
    """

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
    """What a pass made of the lines of one addendum."""

    name: str
    source: str
    """Where the addendum is now, by the name that `read` takes."""
    lines: Mapping[str, int]
    """How many of its lines met each fate."""
    spans: Sequence[Span]


class Accounting(NamedTuple):
    """What a pass made of the lines of its addenda, and what it took out of state."""

    pass_id: str
    kind: str
    time: datetime | None
    lines: Mapping[str, int]
    addenda: Sequence[NoteAccount]
    departures: Sequence[Departure]
    judgements: Sequence[Judgement]
    notices: Sequence[Notice]


def past_passes(root: Root) -> list[PastPass]:
    """List the rows of the log, and unless offline the passes that only the archive still has, oldest first."""
    core = readable_core(root)
    passes, logged = [*map(_logged, core.index.log)], {row.pass_id for row in core.index.passes}
    undone = {row.undoes for row in core.index.passes if row.undoes}
    for manifest in () if root.store.offline else Archive(root.store, core.archive).all_manifests():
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


def accounting(root: Root, pass_id: str) -> Accounting:
    """Read a pass's accounting from its manifest. Raises `NotFound` where the archive lacks that."""
    core = readable_core(root)
    archive = Archive(root.store, core.archive)
    found = archive.manifests([pass_id]) if _PASS_ID.fullmatch(pass_id) else []
    if not found or not core.archive:
        raise NotFound(
            f"The archive has no manifest of pass {pass_id!r}. Wait for it to sync, or run {runnable('doctor')}."
        )
    manifest = found[0]
    paths = {entry.name: f"{core.archive.name}/{entry.name}" for entry in archive.everything()}
    addenda = [
        NoteAccount(note.name, paths.get(note.archive_name, note.name), _lines_by_fate(note.spans), note.spans)
        for note in manifest.addenda
    ]
    return Accounting(
        pass_id=pass_id,
        kind=manifest.kind,
        time=read_time(manifest.time),
        lines=_lines_by_fate([span for note in addenda for span in note.spans]),
        addenda=addenda,
        departures=manifest.departures,
        judgements=manifest.judgements,
        notices=manifest.notices,
    )


def _lines_by_fate(spans: Sequence[Span]) -> dict[str, int]:
    lines = Counter[str]()
    for span in spans:
        lines[span.fate] += span.last - span.first + 1
    return dict(lines)
