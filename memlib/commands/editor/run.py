"""The entry points of edited passes: by plan file, by submitted pages, by the model, and `retire`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from memlib.clock import Clock
from memlib.commands.absorb import run
from memlib.commands.absorb.draft import Draft, Drafter
from memlib.commands.absorb.snapshot import Snapshot
from memlib.commands.editor import retire
from memlib.commands.editor.amendment import MODEL, NOBODY, USER, BaseChanged, CheckedRewrites, refused
from memlib.commands.editor.audit import BIG_PASS, packet
from memlib.commands.editor.plan_file import PlanFile, plan_text
from memlib.commands.editor.sheet import Sheet, sheets_of
from memlib.commands.editor.steps import Verb
from memlib.commands.editor.submissions import Page, Submissions, page_of
from memlib.commands.editor.tidy import TidyCheck
from memlib.config import Config
from memlib.errors import AuditFailed, BadInput, MemlibError
from memlib.format.manifest import Judgement, Notice
from memlib.format.names import SHORT_TERM
from memlib.local.folders import data_home
from memlib.models import configured_model, required_model
from memlib.models.model import Model, ModelError
from memlib.passes.result import PassResult
from memlib.view.root import Root

Rejections = Mapping[str, str] | None
_TASK = (
    "Make it short and true: drop what a later line shows to be over, merge items about one thread, and promote what "
    "will stay true for months."
)


class NeedsReader(MemlibError):
    """A big pass that a model has edited waits for an independent reader."""


@dataclass(frozen=True)
class Overview:
    """What waits to be judged."""

    addenda: int
    subjects: Mapping[str, str]
    """What there is to judge in each subject, in words."""


class PassEditor:
    """One use of an edited pass on a library: showing what is to be judged, or committing what was decided."""

    def __init__(self, root: Root, clock: Clock, config: Config) -> None:
        self._root, self._clock, self._config = root, clock, config
        self._submissions = Submissions(data_home(), root.store.location)
        self._tidying = TidyCheck.of(root.store.location, clock.now(), config)
        self._finished: list[PassResult] = []

    def plan(self, subject: str | None) -> str:
        """Write the text of a plan file."""
        return plan_text(self._draft(), subject)

    def packet(self, plan: str | bytes | None) -> str:
        """Write the reader's packet for an edited plan, or without one for the submitted pages."""
        if plan is None:
            return packet(self._submissions.judge(self._draft()).accepted)
        return packet(PlanFile(plan, "").judge(self._snapshot(), self._clock.now()).accepted)

    def commit_plan(
        self, text: str | bytes, editor: str, reader: str | None, reject: Rejections, dry_run: bool
    ) -> PassResult:
        """Audit an edited plan and make its pass."""
        plan = PlanFile(text, editor)
        try:
            judged = plan.judge(self._snapshot(finish=not dry_run), self._clock.now())
        except BaseChanged as error:
            for each in self._finished:
                error.add_note(
                    f"The interrupted pass {each.pass_id} was finished first. If it was this plan's, it is done."
                )
            raise
        result = self._commit(plan.drafter(self._read(judged, reader, reject)), dry_run)
        if not dry_run:
            self._tidying.note_done(plan.tidied)
        return result

    def overview(self) -> Overview:
        """List the subjects that the notes touch or that are due for a tidy."""
        draft = self._draft()
        due, subjects = {each.subject for each in self._tidying.due(draft.state)}, {}
        for sheet in (sheet for sheet in sheets_of(draft) if sheet.blocks or sheet.subject in due):
            counts = {"items": len(sheet.items), "new blocks": len(sheet.blocks), "open drops": len(sheet.drops)}
            words = [f"{name} {count}" for name, count in counts.items() if count]
            if sheet.subject in due:
                words.append("due for a tidy")
            subjects[sheet.name] = ", ".join(words)
        return Overview(len(draft.notes), subjects)

    def page(self, subject: str, number: int) -> Page:
        return page_of(self._draft(), subject, number)

    def submit(self, base: str, steps: Sequence[str], editor: str, agreed: bool) -> str:
        """Audit and keep the steps for one page, and return its subject."""
        sheet = self._submissions.submit(self._draft(), base, steps, editor, agreed=agreed).sheet
        self._tidying.note_done([sheet.subject])
        return sheet.name

    def commit_submitted(self, reader: str | None, reject: Rejections, dry_run: bool) -> PassResult:
        """Make a pass with the submitted pages. Raises `NeedsReader` for a big one that nobody has read."""
        if self._submissions.is_empty:
            return self._commit(Draft, dry_run)
        draft = Draft(self._snapshot(finish=not dry_run), self._clock.now())
        judged = self._submissions.judge(draft)
        if judged.accepted and len(draft.notes) > BIG_PASS and not (reader or dry_run):
            raise NeedsReader(f"Nothing was written yet: a pass of {len(draft.notes)} addenda needs a second reader.")
        result = self._commit(self._read(judged, reader, reject).drafter(), dry_run)
        if not dry_run:
            self._submissions.clear()
        return result

    def absorb(self, use_model: bool, reader: str | None, reject: Rejections) -> PassResult:
        """Absorb the waiting notes, with the model as editor if one is configured.

        The model gets the subjects that the notes touch, and those that are due for a tidy.
        """
        if reject or reader not in (None, MODEL, NOBODY):
            raise BadInput("Only the edits of a plan can be read by a person, so nothing was written. Give the plan.")
        try:
            model = configured_model(self._config) if use_model and self._config.get("absorb.model") else None
        except ModelError as error:
            return self._unattended(
                CheckedRewrites((), [Judgement("every subject", MODEL, "refused", findings=str(error))])
            )
        if not model:
            return self._commit(Draft)
        draft = Draft(self._snapshot(finish=True), self._clock.now())
        due = {each.subject for each in self._tidying.due(draft.state)}
        judged = self._edit(model, [sheet for sheet in sheets_of(draft) if sheet.blocks or sheet.subject in due], _TASK)
        result = self._unattended(self._read(judged, reader or (MODEL if len(draft.notes) > BIG_PASS else None)))
        self._tidying.note_done(due)
        return result

    def stale(self, days: int | None, subject: str | None) -> retire.Stale:
        """List the items that nobody has confirmed for so many days."""
        snapshot, days = self._snapshot(), self._tidying.days if days is None else days
        sheets = retire.stale_sheets(snapshot, self._clock.now(), days, subject)
        return retire.stale_list(snapshot.core, sheets, days)

    def retire(
        self,
        days: int | None,
        subject: str | None,
        decisions: Mapping[str, Collection[str]],
        model: bool,
        dry_run: bool,
    ) -> PassResult:
        """Make a retire pass with the user's decisions, or with the model's."""
        if model and any(decisions.values()):
            raise BadInput("Either the model decides or you do, so nothing was written. Give one of the two.")
        snapshot, days = self._snapshot(finish=not dry_run), self._tidying.days if days is None else days
        if any(each.kind == "retire" for each in self._finished):
            text = "an interrupted retire was finished, and nothing more was done. If this was another, run it again"
            notices = [Notice(SHORT_TERM, text)]
            return PassResult(pending=len(self._root.addenda), finished=self._finished, kind="retire", notices=notices)
        sheets = retire.stale_sheets(snapshot, self._clock.now(), days, subject)
        if model:
            judged = self._edit(required_model(self._config), sheets, retire.TASK)
            return self._unattended(judged, retire.retire_draft, dry_run)
        judged = retire.decided(sheets, cast(Mapping[Verb, Collection[str]], decisions), days, USER)
        return self._commit(judged.drafter(start=retire.retire_draft), dry_run)

    def _edit(self, model: Model, sheets: Sequence[Sheet], task: str) -> CheckedRewrites:
        from memlib.commands.editor.model import edited_by

        return edited_by(model, sheets, task)

    def _read(self, judged: CheckedRewrites, reader: str | None, reject: Rejections = None) -> CheckedRewrites:
        """Apply the reader's verdict, asking the model for one if it is the reader."""
        if reader != MODEL or reject:
            return judged.read_by(reader or NOBODY, reject or {})
        from memlib.commands.editor.model import read_by

        return read_by(required_model(self._config), judged)

    def _unattended(self, judged: CheckedRewrites, start: Drafter = Draft, dry_run: bool = False) -> PassResult:
        """Make a pass that nobody is watching.

        If the audit refuses it with the edits, it is made by the rules alone.
        """
        try:
            return self._commit(judged.drafter(unattended=True, start=start), dry_run)
        except AuditFailed as error:
            if not judged.accepted:
                raise
            failed = [*judged.turned_down, *(refused(each, [str(error)]) for each in judged.accepted)]
            return self._unattended(CheckedRewrites((), failed), start, dry_run)

    def _snapshot(self, *, finish: bool = False) -> Snapshot:
        if finish and (finished := run.finish_open_passes(self._root, self._clock)):
            self._finished, self._root = finished, Root(self._root.store)
        return run.settled_snapshot(self._root, self._clock)

    def _draft(self) -> Draft:
        return Draft(self._snapshot(), self._clock.now())

    def _commit(self, drafter: Drafter, dry_run: bool = False) -> PassResult:
        if dry_run:
            return run.dry_run(self._root, self._clock, drafter)
        result = run.absorb(self._root, self._clock, drafter=drafter)
        return replace(result, finished=[*self._finished, *result.finished])
