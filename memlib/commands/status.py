"""`status`: a library's figures, and the signs that it needs attention."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from shlex import quote
from typing import NamedTuple

from memlib.backends import login_notice
from memlib.format.amounts import counted
from memlib.format.index import LogRow
from memlib.format.manifest import Notice
from memlib.format.names import INDEX_FILE, LONG_TERM_FILE, SHORT_TERM_FILE
from memlib.local.activity import Fired, flush_warnings, hooks_fired, schedule_warnings
from memlib.view.core import MAX_CORE_BYTES, Core, CoreFile
from memlib.view.questions import Question, questions
from memlib.view.root import ALARM, local_copy
from memlib.view.view import View

LARGE_START_UP_BYTES = 135_000
"""A start-up read above this size crowds a conversation, so a split is proposed."""
NEARLY_FULL = MAX_CORE_BYTES * 3 // 5
"""A core file above this size gets a warning. At 30 notes a day, years are left until passes have to stop."""
OVERDUE = timedelta(days=3)
WORTH_A_FILE = 5_000
"""The fewest bytes of a subject for which a split is proposed."""
MOST_PROPOSALS = 3


class SplitProposal(NamedTuple):
    """A subject to split off, with what it takes up in the long-term file."""

    subject: str
    bytes: int
    entries: int
    command: str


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


def status(view: View, name: str, days: int) -> Status:
    """Gather a library's figures and signs. An item that nobody has confirmed for `days` is a question."""
    root, core, now = view.root, view.core, view.now
    last = core.index.log[-1] if core.index.log else None
    corrections = core.catalogue.columns.corrections
    oldest = view.notes[0].time if view.notes else None
    splits, asked = _proposals(core), questions(view, days)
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
        corrections=corrections,
        hooks=hooks_fired(),
        signs=[
            *filter(None, [login_notice(root.store.location)]),
            *schedule_warnings(root.store.location, now),
            *flush_warnings(root.store.location),
            *_signs(core, _longest_wait(view), corrections, splits),
            *_unsettled(asked),
        ],
        splits=splits,
        questions=len(asked),
    )


def _longest_wait(view: View) -> timedelta:
    """Return how long ago the first waiting note was filed. An imported or distilled one was said long before that."""
    return view.now - min((max(note.time, note.stamp.time or note.time) for note in view.notes), default=view.now)


def _unsettled(asked: Sequence[Question]) -> Iterator[str]:
    """Yield a sign for the conflicts, and one for the other questions that put the user's own words in doubt."""
    conflicts = sum(question.kind == "conflict" for question in asked)
    doubts = sum(any(each.is_stated for each in question.statements) for question in asked) - conflicts
    if conflicts:
        count = counted(conflicts, "correction conflicts", "corrections conflict")
        yield f"{count} with what the user said later. Run `memlib review`."
    if doubts:
        count = counted(doubts, "open question is", "open questions are")
        yield f"{count} about the user's own words. Run `memlib review`."


def _proposals(core: Core) -> list[SplitProposal]:
    """Propose the largest subjects for files of their own, once the start-up read is too large."""
    if core.start_up_bytes <= LARGE_START_UP_BYTES or LONG_TERM_FILE not in core.files:
        return []
    subjects = [*core.routing.subjects, *(entry.subject for entry in core.state.entries)]

    def largest() -> list[tuple[str, int, int]]:
        from memlib.view.shares import shares

        return [(*share,) for share in shares(core.records[LONG_TERM_FILE], core.routing, subjects)[:MOST_PROPOSALS]]

    version = f"{core.catalogue.version} {core.routing.version} {subjects}"
    found = core.catalogue.cache.get("shares", version, largest)
    return [SplitProposal(*share, _split_command(share[0])) for share in found if share[1] >= WORTH_A_FILE]


def _split_command(subject: str) -> str:
    return f"memlib split {'-- ' if subject.startswith('-') else ''}{quote(subject)}"


def only_grows(passes: Sequence[LogRow]) -> bool:
    """Whether short-term has grown in each of the last three passes, with nothing removed or on its way out."""
    figures = [row.figures for row in passes if row.kind == "absorb"][-4:]
    sizes = [0] * (4 - len(figures)) + [each.get("short-term bytes", 0) for each in figures]
    removed = sum(each.get("items removed", 0) + each.get("items followed", 0) for each in figures[-3:])
    is_fed = all(each.get("items set") for each in figures[-3:])
    return is_fed and not removed and all(earlier < later for earlier, later in pairwise(sizes))


def _signs(core: Core, longest_wait: timedelta, corrections: int, splits: Sequence[SplitProposal]) -> Iterator[str]:
    """Yield a sentence for each thing that is going wrong, with its remedy."""
    root, offline = core.root, core.root.store.offline
    if offline:
        yield f"{offline.cause} This is {local_copy(offline)}."
    yield from core.problems
    yield from (
        f"{copy.name} looks like a conflict copy of {file.name}, and stops every pass."
        for copy, file in core.conflict_copies()
    )
    if root.leases:
        yield "A pass is running or was interrupted. `memlib absorb` finishes an interrupted one."
    if len(root.addenda) > ALARM:
        yield f"More than {ALARM} addenda are waiting, so the core files are behind. Run `memlib absorb`."
    elif longest_wait > OVERDUE:
        yield f"An addendum has waited {longest_wait.days} days. Run `memlib absorb`, best once a day."
    if only_grows(core.index.standing_passes):
        yield "Short-term has grown for three passes with nothing dropped. `memlib retire` lists what is stale."
    if core.start_up_bytes > LARGE_START_UP_BYTES:
        yield f"The start-up read is {core.start_up_bytes // 1000} KB. Consider giving a large subject its own file."
    yield from map(_near_the_limit, (file for file in core.files.values() if len(file.data) > NEARLY_FULL))
    for each in splits:
        long_term = core.files[LONG_TERM_FILE].name
        yield f"“{each.subject}” takes {each.bytes // 1000} KB of {long_term}. To move it: {each.command}"
    if not corrections and len(core.index.log) >= 20:
        yield "Twenty passes have logged no correction. Read the record: a memory that is never wrong is not noticing."


def _near_the_limit(file: CoreFile) -> str:
    remedies = {
        SHORT_TERM_FILE: "`memlib retire` lists the items that can go.",
        LONG_TERM_FILE: "`memlib split SUBJECT` moves a subject into a file of its own.",
        INDEX_FILE: "Remove the pointers that are no longer needed.",
    }
    remedy = remedies.get(file.number, "File what is new under a further subject, and `memlib split` that off.")
    size, limit = len(file.data) >> 20, MAX_CORE_BYTES >> 20
    return f"{file.name} has {size} MB, and no pass can take a core file past {limit} MB. {remedy}"
