"""`status`: a library's figures, and the signs that it needs attention."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memlib.clock import Clock
from memlib.commands.doctor.findings import Finding
from memlib.commands.doctor.health import health
from memlib.commands.doctor.signs import SplitProposal, split_proposals
from memlib.format.manifest import Notice
from memlib.format.names import SHORT_TERM_FILE
from memlib.local.activity import Fired, hooks_fired
from memlib.view.questions import Question
from memlib.view.view import View


@dataclass(frozen=True)
class Status:
    """How a library is doing."""

    library: str
    location: str
    pending: int
    oldest: datetime | None
    """The time of the oldest waiting note."""
    held: Sequence[Notice]
    queued: Sequence[str]
    last_pass: str | None
    last_pass_date: str | None
    start_up_bytes: int
    """The size of the index, the long-term and short-term files and the waiting addenda."""
    short_term_bytes: int
    corrections: int
    hooks: Sequence[Fired]
    """When each client's hooks last fired on this machine."""
    signs: Sequence[str]
    """What is going wrong, each with its remedy. A healthy library has none."""
    splits: Sequence[SplitProposal] = ()
    """The largest subjects, once the start-up read is too large."""
    questions: int = 0
    """How many questions are open."""
    findings: Sequence[Finding] = ()
    """The signs, each with its ID and kind."""
    unchecked: str = ""
    """Why the record was not checked against the archive. Empty where it was."""


def status(view: View, clock: Clock, name: str, asked: Sequence[Question]) -> Status:
    """Gather a library's figures, and the account of its health."""
    root, core, account = view.root, view.core, health(view, clock, asked)
    last = core.index.log[-1] if core.index.log else None
    oldest = view.notes[0].time if view.notes else None
    return Status(
        library=name,
        location=root.store.location,
        pending=len(root.addenda),
        oldest=oldest,
        held=view.held,
        queued=root.store.queued(),
        last_pass=last.pass_id if last else None,
        last_pass_date=last.date if last else None,
        start_up_bytes=core.start_up_bytes + sum(entry.size or 0 for entry in root.addenda),
        short_term_bytes=len(core.files[SHORT_TERM_FILE].data) if SHORT_TERM_FILE in core.files else 0,
        corrections=core.catalogue.columns.corrections,
        hooks=hooks_fired(),
        signs=[*map(str, account.findings)],
        splits=split_proposals(core),
        questions=len(asked),
        findings=account.findings,
        unchecked=account.unchecked,
    )
