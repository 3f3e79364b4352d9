"""The plan file: the sheets of a pass as one document, which somebody edits and hands back."""

import re
from collections.abc import Sequence
from datetime import datetime
from textwrap import indent
from typing import NamedTuple

from memlib.commands.absorb.draft import Draft, Drafter
from memlib.commands.absorb.snapshot import Snapshot
from memlib.commands.editor.amendment import CheckedRewrites, base_changed, refusal
from memlib.commands.editor.audit import faults_of
from memlib.commands.editor.sheet import RecordRow, Sheet, base_of, sheet_named, sheet_text, sheets_of, shown_text
from memlib.commands.editor.steps import GRAMMAR, RULES, Rewrite, bare, quotation_faults, read_steps, rows_of
from memlib.errors import BadInput
from memlib.format.encoding import NotText, read_text
from memlib.format.keys import name_key
from memlib.format.manifest import Notice
from memlib.format.markdown import excerpt, one_line
from memlib.format.names import digest
from memlib.local.invocation import runnable

FORMAT = 2
# An editor may have wrapped these at any space.
_HEAD = re.compile(r"^<!--\s+memlib\s+plan\s+(\d{1,9})[\s|]+core\s+(\w+)[\s|]+addenda([\w\s]*)-->", re.MULTILINE)
_BASE = re.compile(r"<!--\s+base\s+(\w{12})\s+-->[ \t]*$", re.MULTILINE)
_FORMAT_1_RECORD_ROW = re.compile(r"\br(\d+) \\?\(in the record\\?\):")
_HOW = f"""\
Changing the text of an item that you keep rewrites it. A subject that you delete is left to the rules.

{indent(GRAMMAR, "    ")}

{RULES}
Lines that start with > are only for reading, | continues the line above, and # starts a comment."""


class PlanSection(NamedTuple):
    """One subject's part of a plan file."""

    subject: str
    base: str
    lines: list[str]


class PlanDocument(NamedTuple):
    """A parsed plan file."""

    format: int
    core: str
    """A digest of the core files that it was made on."""
    addenda: Sequence[str]
    """The digests of the notes that it absorbs."""
    sections: Sequence[PlanSection]


def write_plan(core: str, addenda: Sequence[str], sheets: Sequence[Sheet]) -> str:
    sections = (f"## {one_line(s.name)} <!-- base {s.base} -->\n\n{sheet_text(s)}" for s in sheets)
    head = f"<!-- memlib plan {FORMAT} | core {core} | addenda {' '.join(addenda)} -->"
    task = (
        "Each subject below stands as the rules would leave it. Edit the steps, then commit with "
        f"{runnable('absorb --plan FILE')}."
    )
    return "\n\n".join(["# Plan for a pass", f"{task}\n{_HOW}", *sections, head]) + "\n"


def read_plan(text: str) -> PlanDocument:
    """Parse a plan file. Raises `BadInput` unless `write_plan` began it."""
    if not (heads := list(_HEAD.finditer(text))):
        raise BadInput(
            "This is not a plan, or it has lost its last line, `<!-- memlib plan … -->`. Nothing was written. "
            f"Write one with {runnable('absorb --plan-out FILE')}."
        )
    head, sections = heads[-1], []
    if int(head[1]) > FORMAT:
        raise BadInput("A newer memlib wrote this plan. Nothing was written. Upgrade memlib.")
    for part in f"\n{text[: head.start()]}{text[head.end() :]}".split("\n## ")[1:]:
        if not (found := _BASE.search(part)):
            heading = excerpt(part.partition("\n")[0])
            raise BadInput(f"The heading {heading} has lost its `<!-- base … -->`. Nothing was written. Put it back.")
        sections.append(PlanSection(one_line(part[: found.start()]), found[1], part[found.end() :].split("\n")))
    return PlanDocument(int(head[1]), head[2], head[3].split(), sections)


def plan_text(draft: Draft, subject: str | None) -> str:
    """Write the plan file for a draft, or for one subject of it. The subjects that the notes touch come first."""
    sheets = [sheet_named(draft, subject)] if subject else sorted(sheets_of(draft), key=lambda sheet: not sheet.blocks)
    return write_plan(_core_digest(draft.snapshot), [note.digest for note in draft.snapshot.notes], sheets)


def _core_digest(snapshot: Snapshot) -> str:
    return digest(repr([(number, file.document.text) for number, file in sorted(snapshot.core.files.items())]))


def _as_in_format_1(sheet: Sheet, section: PlanSection) -> Sheet | None:
    """Return a sheet with the record rows that a section in format 1 quotes, if the section was made from it.

    That format chose and numbered the record's lines in another way, and its base has no earlier values.
    """
    rows = [bare(row).replace(">", "") for row in _FORMAT_1_RECORD_ROW.split("\n".join(section.lines))[2::2]]
    lines = [each for whole in sheet.view.statements if whole.kind == "record" for each in whole.with_values()]
    record = []
    for number, row in enumerate(rows, 1):
        # A step may follow the quotation, so the longest line that it starts with is meant.
        quoted = (each for each in lines if row.startswith(bare(shown_text(each.text)).replace(">", "")))
        if statement := max(quoted, key=lambda each: len(each.text), default=None):
            record.append(RecordRow(f"r{number}", statement))
    is_its_own = base_of(sheet, [row.statement.text for row in record]) == section.base
    return sheet._replace(record=record) if is_its_own else None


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

    def judge(self, snapshot: Snapshot, now: datetime) -> CheckedRewrites:
        """Audit the plan's steps. Raises `BaseChanged`, or `AuditFailed` with every line that has to be mended."""
        sheets = self._sheets(Draft(self._base(snapshot), now))
        if outdated := [section.subject for section in self._plan.sections if section.base not in sheets]:
            raise base_changed(outdated)
        rewrites, faults = [], {}
        for _, base, lines in self._plan.sections:
            if not (sheet := sheets.pop(base, None)):
                raise BadInput("A subject stands twice in the plan, so nothing was written. Keep one of the two.")
            rows = rows_of(lines, sheet)
            steps, unread = read_steps(rows, sheet)
            rewrites.append(Rewrite(sheet, steps, self._editor))
            quoting = sheet if self._plan.format == FORMAT else sheet._replace(record=())
            if own := [*quotation_faults(rows, quoting), *(unread or faults_of(rewrites[-1]))]:
                faults[sheet.name] = own
        if faults:
            raise refusal(faults)
        self.tidied = [each.sheet.subject for each in rewrites if len(rewrites) == 1]
        return CheckedRewrites([each for each in rewrites if each.changes_anything])

    def drafter(self, judged: CheckedRewrites) -> Drafter:
        """Return the drafter of the plan's pass, which takes only the notes that the plan was made from."""

        def draft(snapshot: Snapshot, now: datetime) -> Draft:
            base = self._base(snapshot)
            if later := [note.name for note in snapshot.notes if note.digest not in self._plan.addenda]:
                judged.drafter()(snapshot, now)  # Raises where one of them touches a subject that was edited.
            result = judged.drafter()(base, now)
            result.state.notices += (Notice(name, "it came after the plan was made, and still waits") for name in later)
            return result

        return draft

    def _sheets(self, draft: Draft) -> dict[str, Sheet]:
        """Return the draft's sheets, by the base that this plan would name."""
        sheets = sheets_of(draft)
        if self._plan.format == FORMAT:
            return {sheet.base: sheet for sheet in sheets}
        pairs = ((sheet, section) for sheet in sheets for section in self._plan.sections)
        alike = ((sheet, section) for sheet, section in pairs if name_key(section.subject) == name_key(sheet.name))
        return {section.base: found for sheet, section in alike if (found := _as_in_format_1(sheet, section))}

    def _base(self, snapshot: Snapshot) -> Snapshot:
        """Return the snapshot as the plan saw it. Raises `BaseChanged` where that is no longer possible."""
        notes = [note for note in snapshot.notes if note.digest in self._plan.addenda]
        if _core_digest(snapshot) != self._plan.core:
            raise base_changed(["a core file was edited, or a pass has run"])
        if {note.digest for note in notes} != set(self._plan.addenda):
            raise base_changed(["an addendum was edited or removed"])
        return snapshot._replace(notes=notes)
