"""Rewrites that an assistant submits a page at a time. They wait on this machine until it commits them."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memlib.commands.absorb.draft import Draft
from memlib.commands.editor.amendment import CheckedRewrites, base_changed, refusal
from memlib.commands.editor.audit import FEW, faults_of, listed, mass_drop
from memlib.commands.editor.sheet import Sheet, sheet_named, sheet_text, sheets_of
from memlib.commands.editor.steps import Rewrite, read_steps, submitted_rows
from memlib.errors import AuditFailed, BadInput
from memlib.local import folders, platforms

FORMAT = 1
ROOM = 6500
"""The bytes of a sheet that one tool result has room for."""


@dataclass(frozen=True)
class Page:
    """A part of one subject's sheet."""

    subject: str
    base: str
    """The digest that a rewrite of this page has to name."""
    number: int
    pages: int
    text: str


def _pages(sheets: Sequence[Sheet]) -> dict[str, Sheet]:
    return {f"{sheet.base}-{number}": part for sheet in sheets for number, part in enumerate(sheet.parts(ROOM), 1)}


def page_of(draft: Draft, subject: str, number: int) -> Page:
    """Return one page of a subject's sheet, counted from 1. Raises `BadInput` if there is no such page."""
    pages = list(_pages([sheet_named(draft, subject)]).items())
    if not 1 <= number <= len(pages):
        raise BadInput(f"The sheet of {subject} has no such page. Ask for one from 1 to {len(pages)}.")
    base, sheet = pages[number - 1]
    return Page(sheet.name, base, number, len(pages), sheet_text(sheet))


class Submissions:
    """The submitted rewrites of one library. Each page has its own file, so that they can be submitted in parallel."""

    def __init__(self, home: Path, location: str) -> None:
        self._folder = folders.SUBMISSIONS.for_library(location, home)

    def submit(self, draft: Draft, base: str, lines: Sequence[str], editor: str, *, agreed: bool) -> Rewrite:
        """Audit a page's steps and keep them. Raises `BaseChanged` or `AuditFailed`."""
        pages = _pages(sheets_of(draft))
        if not (sheet := pages.get(base)):
            raise base_changed([f"no page has the base {base}"])
        rewrite = _audited(sheet, lines, editor)
        siblings = {name: page for name, page in pages.items() if page.base == sheet.base and name != base}
        others = [self._kept(name, page) or Rewrite(page, (), editor) for name, page in siblings.items()]
        dropped = mass_drop(rewrite, *others) if any(step.verb == "drop" for step in rewrite.steps) else []
        if len(dropped) > FEW and not agreed:
            fault = f"over half of its items would go with no drop line behind them, so ask the user: {listed(dropped)}"
            raise refusal({sheet.name: [fault]})
        platforms.make_folders(self._folder)
        fields = {"format": FORMAT, "editor": editor, "steps": lines}
        platforms.write_durably(self._folder / f"{base}.json", json.dumps(fields).encode(), private=True)
        return rewrite

    @property
    def is_empty(self) -> bool:
        return not any(self._folder.glob("*.json"))

    def judge(self, draft: Draft) -> CheckedRewrites:
        """Audit what was submitted. A rewrite whose base has changed raises `BaseChanged` once, and is thrown away."""
        pages, rewrites, outdated = _pages(sheets_of(draft)), [], 0
        for path in sorted(self._folder.glob("*.json")):
            if path.stem in pages and (rewrite := self._kept(path.stem, pages[path.stem])):
                rewrites.append(rewrite)
            else:
                path.unlink()
                outdated += 1
        if outdated:
            kept = ", ".join(each.sheet.name for each in rewrites) or "none"
            raise base_changed([f"rewrites thrown away: {outdated}; still good: {kept}"])
        return CheckedRewrites([each for each in rewrites if each.changes_anything])

    def _kept(self, name: str, page: Sheet) -> Rewrite | None:
        """Return the stored rewrite of a page, unless there is none, or it is damaged or fails the audit."""
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError, AuditFailed):
            fields = json.loads((self._folder / f"{name}.json").read_bytes())
            if fields["format"] == FORMAT:
                return _audited(page, fields["steps"], fields["editor"])
        return None

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _audited(sheet: Sheet, lines: Sequence[str], editor: str) -> Rewrite:
    steps, unread = read_steps(submitted_rows(lines), sheet)
    rewrite = Rewrite(sheet, steps, editor)
    if faults := unread or faults_of(rewrite):
        raise refusal({sheet.name: faults})
    return rewrite
