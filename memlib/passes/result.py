"""The result that commands give for a pass."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from memlib.format.manifest import Departure, Judgement, Manifest, Notice
from memlib.format.state import split_time


@dataclass(frozen=True)
class PassResult:
    """What a pass did, or in a dry run would do."""

    pass_id: str | None = None
    """The ID in the log. None where there was nothing to do, and in a dry run."""
    absorbed: Sequence[str] = ()
    entries: Mapping[str, int] = field(default_factory=dict)
    """The number of new entries in each record file."""
    items: Mapping[str, int] = field(default_factory=dict)
    """The number of state items that were set or confirmed for each subject."""
    pointers: int = 0
    removed: Sequence[Departure] = ()
    carried_up: Sequence[str] = ()
    corrections: Sequence[str] = ()
    notices: Sequence[Notice] = ()
    held: Sequence[Notice] = ()
    """The addenda that need a person before they can be absorbed."""
    pending: int = 0
    """How many addenda are waiting afterwards."""
    finished: Sequence["PassResult"] = ()
    """Earlier passes, such as an interrupted one, that were completed first."""
    diff: str | None = None
    """In a dry run, the changes to the core files."""
    judgements: Sequence[Judgement] = ()
    """Who edited each subject, who read the result, and what came of it."""
    kind: str = "absorb"
    """The kind in the log: `absorb`, or such as `retire` or `split` for a pass that absorbs nothing."""
    basis: str = ""
    """In a dry run, a digest of the notes that it shows. `Library.absorb` takes it as `shown`."""


def result_of(manifest: Manifest, pending: int) -> PassResult:
    """Sum up a manifest, after whose pass `pending` addenda are waiting."""
    names = {record.number: record.name for record in manifest.files}
    new = [change for change in manifest.changes if change.new]
    changed = [
        Notice(note.name, "it changed or moved during the pass; the next pass takes whatever is new in it")
        for note in manifest.addenda
        if not note.archived
    ]
    returned = [
        Notice(move.new_name, "it should have been waiting, but was in the archive, so it was brought back")
        for move in manifest.moves
        if manifest.kind == "absorb"
    ]
    return PassResult(
        pass_id=manifest.pass_id,
        absorbed=[note.name for note in manifest.addenda],
        entries=dict(sorted(Counter(names[change.file] for change in new if change.kind == "entry").items())),
        items=dict(Counter(change.subject for change in new if change.kind == "item")),
        pointers=sum(change.kind == "pointer" for change in new),
        removed=manifest.departures,
        carried_up=[split_time(change.new)[0] for change in new if change.kind == "carry-up"],
        corrections=[change.new.removeprefix("- ") for change in new if change.kind == "correction"],
        notices=[*manifest.notices, *changed, *returned],
        pending=pending,
        judgements=manifest.judgements,
        kind=manifest.kind,
    )
