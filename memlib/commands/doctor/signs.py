"""The signs of ill health that show without reading the archive, at a cost that does not grow with it."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

from memlib.backends import login_notice
from memlib.commands.doctor.findings import Problem, problem
from memlib.format.amounts import counted
from memlib.format.index import LogRow
from memlib.format.names import INDEX_FILE, LONG_TERM_FILE, MEMORY, SHORT_TERM_FILE
from memlib.local.activity import flush_warnings, schedule_warnings
from memlib.local.invocation import command_line, runnable
from memlib.view.core import MAX_CORE_BYTES, Core, CoreFile
from memlib.view.questions import Question
from memlib.view.root import ALARM, local_copy
from memlib.view.view import View

LARGE_START_UP_BYTES = 135_000
"""A start-up read above this size crowds a conversation, so a split is proposed."""
NEARLY_FULL = MAX_CORE_BYTES * 3 // 5
"""A core file above this size gets a warning. At 30 notes a day, years are left until passes have to stop."""
LONG_WAIT = timedelta(days=3)
WORTH_A_FILE = 5_000
"""The fewest bytes of a subject for which a split is proposed."""
MOST_PROPOSALS = 3


class SplitProposal(NamedTuple):
    """A subject to split off, with what it takes up in the long-term file."""

    subject: str
    bytes: int
    entries: int
    command: str


# Faults


def faults(view: View) -> Iterator[Problem]:
    """Yield what is wrong with the files: an unusable core file, held notes, a backlog, state that only grows."""
    core = view.core
    for text in core.problems:
        cause, _, remedy = text.partition(". ")
        name = next((row.name for row in core.rows if row.name in text), "a core file")
        yield problem("core file", name, cause.removeprefix(f"{name} "), remedy or "Restore it.")
    sizes = {entry.name: entry.size for entry in core.root.addenda}
    for held in view.held:
        remedy = f"Mend it, or run {runnable('doctor --set-aside', held.file)}."
        yield problem("held", held.file, f"no pass can take it: {held.text}", remedy, extent=sizes.get(held.file))
    if (count := len(core.root.addenda)) > ALARM:
        text = f"{count} notes are waiting, so the core files describe an earlier world"
        yield problem("backlog", MEMORY, text, _absorb_daily(), str(core.index.last_number))
    if SHORT_TERM_FILE in core.files and _only_grows(core.index.standing_passes):
        text, remedy = (
            "it has grown for three passes with nothing dropped",
            f"{runnable('retire')} lists what is stale.",
        )
        file = core.files[SHORT_TERM_FILE]
        yield problem("only grows", file.name, text, remedy, extent=len(file.data).bit_length())


def _absorb_daily() -> str:
    return f"Run {runnable('absorb')}, best once a day."


def _only_grows(passes: Sequence[LogRow]) -> bool:
    """Whether short-term has grown in each of the last three passes, with nothing removed or on its way out."""
    figures = [row.figures for row in passes if row.kind == "absorb"][-4:]
    sizes = [0] * (4 - len(figures)) + [each.get("short-term bytes", 0) for each in figures]
    removed = sum(each.get("items removed", 0) + each.get("items followed", 0) for each in figures[-3:])
    is_fed = all(each.get("items set") for each in figures[-3:])
    return is_fed and not removed and all(earlier < later for earlier, later in pairwise(sizes))


# Reminders


def reminders(view: View, asked: Sequence[Question]) -> list[Problem]:
    """Return what needs the user although no file is damaged, the most urgent first."""
    return [*_of_this_machine(view), *_of_neglect(view), *_of_size(view.core), *_of_questions(asked)]


def _of_this_machine(view: View) -> Iterator[Problem]:
    """Yield what keeps this machine from reaching the library or looking after it.

    None can be accepted, since that would hold for every machine.
    """
    store = view.root.store
    offline, queued = store.offline, store.queued()
    waiting = f"{counted(len(queued), 'note is', 'notes are')} queued on this machine, and not yet saved in the store."
    sentences = {
        "login": filter(None, [login_notice(store.location)]),
        "offline": [f"{offline.cause} This is {local_copy(offline)}."] if offline else [],
        "queued": [waiting] if queued else [],
        "schedule": schedule_warnings(store.location, view.now),
        "flush": flush_warnings(store.location),
    }
    return (problem(kind, "", text, "", acceptable=False) for kind, texts in sentences.items() for text in texts)


def _of_neglect(view: View) -> Iterator[Problem]:
    core = view.core
    # An imported or distilled note was said long before it was filed.
    first = min((max(note.time, note.stamp.time or note.time) for note in view.notes), default=view.now)
    if view.now - first > LONG_WAIT and len(core.root.addenda) <= ALARM:
        text = f"A note has waited {(view.now - first).days} days."
        yield problem("waiting", "", text, _absorb_daily(), str(core.index.last_number))
    if not core.catalogue.columns.corrections and len(core.index.log) >= 20:
        remedy = "Read the record: a memory that is never wrong is not noticing."
        yield problem("no corrections", "", "Twenty passes have logged no correction.", remedy)


def _of_size(core: Core) -> Iterator[Problem]:
    """Yield the files that are too large. One that was accepted comes up again when it has grown a good deal."""
    for file in (file for file in core.files.values() if len(file.data) > NEARLY_FULL):
        size, limit = len(file.data) >> 20, MAX_CORE_BYTES >> 20
        text = f"{file.name} has {size} MB, and no pass can take a core file past {limit} MB."
        yield problem("near limit", "", text, _shrinking(file), f"{file.name} {size}")
    if core.start_up_bytes <= LARGE_START_UP_BYTES:
        return
    text = f"The start-up read is {core.start_up_bytes // 1000} KB."
    remedy = ["Consider giving a large subject its own file."]
    for each in split_proposals(core):
        long_term = core.files[LONG_TERM_FILE].name
        remedy.append(f"“{each.subject}” takes {each.bytes // 1000} KB of {long_term}, and `{each.command}` moves it.")
    yield problem("large start-up", "", text, " ".join(remedy), str(core.start_up_bytes // LARGE_START_UP_BYTES))


def _shrinking(file: CoreFile) -> str:
    split = runnable("split SUBJECT")
    remedies = {
        SHORT_TERM_FILE: f"{runnable('retire')} lists the items that can go.",
        LONG_TERM_FILE: f"{split} moves a subject into a file of its own.",
        INDEX_FILE: "Remove the pointers that are no longer needed.",
    }
    return remedies.get(file.number, f"File what is new under a further subject, and move that with {split}.")


def split_proposals(core: Core) -> list[SplitProposal]:
    """Propose the largest subjects for files of their own, once the start-up read is too large."""
    if core.start_up_bytes <= LARGE_START_UP_BYTES or LONG_TERM_FILE not in core.files:
        return []
    subjects = [*core.routing.subjects, *(entry.subject for entry in core.state.entries)]

    def largest() -> list[tuple[str, int, int]]:
        from memlib.view.shares import shares

        return [(*share,) for share in shares(core.records[LONG_TERM_FILE], core.routing, subjects)[:MOST_PROPOSALS]]

    version = f"{core.catalogue.version} {core.routing.version} {subjects}"
    found = core.catalogue.cache.get("shares", version, largest)
    return [SplitProposal(*share, command_line("split", share[0])) for share in found if share[1] >= WORTH_A_FILE]


def _of_questions(asked: Sequence[Question]) -> Iterator[Problem]:
    """Count the conflicts, the overdue items and the other open questions."""
    conflicts, overdue = (sum(each.kind == kind for each in asked) for kind in ("conflict", "overdue"))
    counts = [
        ("conflict", conflicts, "correction conflicts", "corrections conflict", "with what the user said later"),
        ("overdue", overdue, "item is", "items are", "overdue"),
        ("questions", len(asked) - conflicts - overdue, "question is", "questions are", "open"),
    ]
    for kind, count, one, several, rest in counts:
        if count:
            text = f"{counted(count, one, several)} {rest}."
            yield problem(kind, "", text, f"Run {runnable('review')}.", acceptable=False)
