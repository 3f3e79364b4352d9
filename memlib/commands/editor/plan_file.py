"""A pass that somebody edits as a file."""

from datetime import datetime

from memlib.commands.absorb.draft import Draft, Drafter
from memlib.commands.absorb.snapshot import Snapshot
from memlib.commands.editor.audit import faults_of
from memlib.commands.editor.document import read_plan, write_plan
from memlib.commands.editor.rewrites import Judged, base_changed, refusal
from memlib.commands.editor.rows import quotation_faults, read_steps, rows_of
from memlib.commands.editor.sheet import sheet_named, sheets_of
from memlib.commands.editor.steps import Rewrite
from memlib.errors import BadInput
from memlib.format.encoding import NotText, read_text
from memlib.format.manifest import Notice
from memlib.format.names import digest


def plan_text(draft: Draft, subject: str | None) -> str:
    """The subjects that the notes touch come first."""
    sheets = [sheet_named(draft, subject)] if subject else sorted(sheets_of(draft), key=lambda sheet: not sheet.blocks)
    return write_plan(_core_digest(draft.snapshot), [note.digest for note in draft.snapshot.notes], sheets)


def _core_digest(snapshot: Snapshot) -> str:
    return digest(repr([(number, file.document.text) for number, file in sorted(snapshot.core.files.items())]))


class PlanFile:
    """An edited plan. Notes that were filed after it was written go on waiting, unless it edits their subject."""

    def __init__(self, text: str | bytes, editor: str) -> None:
        try:
            self._plan = read_plan(read_text(text.encode(errors="replace") if isinstance(text, str) else text))
        except NotText as cause:
            raise BadInput(f"The plan {cause}. Nothing was written. Save it as text and try again.") from None
        self._editor = editor
        self.tidied: list[str] = []
        """The subject of a plan that was asked for as a tidy, once it is judged."""

    def judge(self, snapshot: Snapshot, now: datetime) -> Judged:
        """Raises `BaseChanged`, or `AuditFailed` with every line that has to be mended."""
        sheets = {sheet.base: sheet for sheet in sheets_of(Draft(self._base(snapshot), now))}
        if outdated := [section.subject for section in self._plan.sections if section.base not in sheets]:
            raise base_changed(outdated)
        rewrites, faults = [], {}
        for _, base, lines in self._plan.sections:
            if not (sheet := sheets.pop(base, None)):
                raise BadInput("A subject stands twice in the plan, so nothing was written. Keep one of the two.")
            rows = rows_of(lines, sheet)
            steps, unread = read_steps(rows, sheet)
            rewrites.append(Rewrite(sheet, steps, self._editor))
            if own := [*quotation_faults(rows, sheet), *(unread or faults_of(rewrites[-1]))]:
                faults[sheet.name] = own
        if faults:
            raise refusal(faults)
        self.tidied = [each.sheet.subject for each in rewrites if len(rewrites) == 1]
        return Judged([each for each in rewrites if each.changes_anything])

    def drafter(self, judged: Judged) -> Drafter:
        def draft(snapshot: Snapshot, now: datetime) -> Draft:
            base = self._base(snapshot)
            if later := [note.name for note in snapshot.notes if note.digest not in self._plan.addenda]:
                judged.drafter()(snapshot, now)  # Raises where one of them touches a subject that was edited.
            result = judged.drafter()(base, now)
            result.state.notices += (Notice(name, "it came after the plan was made, and still waits") for name in later)
            return result

        return draft

    def _base(self, snapshot: Snapshot) -> Snapshot:
        notes = [note for note in snapshot.notes if note.digest in self._plan.addenda]
        if _core_digest(snapshot) != self._plan.core:
            raise base_changed(["a core file was edited, or a pass has run"])
        if {note.digest for note in notes} != set(self._plan.addenda):
            raise base_changed(["an addendum was edited or removed"])
        return snapshot._replace(notes=notes)
