"""The one account of a library's health, which `status`, `doctor` and the dashboard all give."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from memlib.backends.errors import NameTaken, StoreError
from memlib.clock import Clock
from memlib.commands.doctor.findings import Finding, Problem
from memlib.commands.doctor.signs import LARGE_START_UP_BYTES, faults, reminders
from memlib.errors import BadInput, MemlibError
from memlib.format.manifest import Notice
from memlib.format.markdown import one_line
from memlib.format.times import write_day
from memlib.local import activity
from memlib.local.invocation import runnable
from memlib.view.archive import Archive
from memlib.view.questions import Question
from memlib.view.view import View

FEW_PASSES = 60
"""An archive of so many passes is checked in a moment."""
FEW_PASSES_IN_A_CLOUD = 5
"""The same where each file may cost a request."""


@dataclass(frozen=True)
class Health:
    """All that needs a person. A library is well only if there are no `findings`."""

    findings: Sequence[Finding]
    accepted: Sequence[Finding]
    """The findings that somebody has asked to keep quiet."""
    notices: Sequence[Notice]
    """What is worth knowing, although nothing needs doing."""
    unchecked: str
    """Why the record was not checked against the archive, as a sentence. Empty where it was."""


def health(view: View, clock: Clock, asked: Sequence[Question], *, thorough: bool = False) -> Health:
    """Give the account. The archive is read if that is quick, if there is a reason to, or if `thorough` is set."""
    found: list[Problem] = []
    notices: Sequence[Notice] = []
    if view.root.store.offline:
        unchecked = "The record cannot be checked against the archive until the store can be reached."
    elif not (thorough or _is_small(view) or _is_suspect(view)):
        unchecked = f"The record was not checked against the archive. {runnable('doctor')} does that."
    else:
        from memlib.commands.doctor.run import examine

        try:
            seen = examine(view, clock)
            found, notices, unchecked = seen.found, seen.notices, seen.unchecked
        except MemlibError as error:
            unchecked = f"The record could not be checked against the archive. {error}"
    findings, accepted = sort_out(view, [*(found or faults(view)), *reminders(view, asked)])
    # What stands in the way of everything else comes first.
    findings.sort(key=lambda each: each.kind not in ("login", "offline"))
    return Health(findings, accepted, notices, unchecked)


def _is_small(view: View) -> bool:
    most = FEW_PASSES_IN_A_CLOUD if view.root.store.traits.stable_ids else FEW_PASSES
    size = sum(len(file.data) for file in view.core.files.values())
    return view.core.index.last_number <= most and size <= LARGE_START_UP_BYTES


def _is_suspect(view: View) -> bool:
    """Whether the listing shows something amiss, or this machine's last examination did."""
    root = view.root
    return bool(root.leases or any(view.core.conflict_copies()) or activity.kept("faults", root.store.location))


def sort_out(view: View, problems: Sequence[Problem]) -> tuple[list[Finding], list[Finding]]:
    """Return the findings that stand, and those that were accepted. If the archive cannot be asked, all stand."""
    archived: set[str] = set()
    with suppress(StoreError):
        names = (name for each in problems for name in each.acceptances)
        archived.update(Archive(view.root.store, view.core.archive).find(names))
    accepted = [each.finding for each in problems if each.is_accepted(archived)]
    return [each.finding for each in problems if each.finding not in accepted], accepted


def accept(view: View, problems: Sequence[Problem], ids: Sequence[str]) -> list[Finding]:
    """Keep the problems with these IDs quiet on every machine, until they change. Each is a file in the archive."""
    chosen = [with_id(problems, id, "accepted") for id in ids]
    if refused := [each.finding for each in chosen if not each.finding.acceptable]:
        raise BadInput(f"The finding {refused[0].id} cannot be left as it is, so nothing was accepted. {refused[0]}")
    if not view.core.archive:
        raise BadInput(f"Accepted findings are kept in absorbed/, which is missing. Run {runnable('doctor --fix')}.")
    _, accepted = sort_out(view, chosen)
    for each in (each for each in chosen if each.finding not in accepted):
        what = one_line(each.finding.cause).removesuffix(".")
        text = f"Accepted on {write_day(view.now)}. Delete this file to see the finding again.\n\n> {what}\n"
        with suppress(NameTaken):
            view.root.store.create(view.core.archive.id, each.acceptances[-1], text.encode("utf-8", "replace"))
    return [each.finding for each in chosen]


def with_id(problems: Sequence[Problem], id: str, undone: str) -> Problem:
    """Return the problem with this ID, or raise `BadInput` saying that nothing was `undone`, as in "accepted"."""
    for each in problems:
        if each.finding.id == id:
            return each
    raise BadInput(f"No finding has the ID {id!r}, so nothing was {undone}. {runnable('doctor')} lists them.")
