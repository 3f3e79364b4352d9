"""Reading a sheet back as editors leave it: wrapped, commented, escaped by a formatter, or pasted into a tool call."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from memlib.commands.editor.document import sheet_text, shown
from memlib.commands.editor.sheet import Sheet, SheetItem
from memlib.commands.editor.steps import IDS, Step, read_step
from memlib.format.markdown import excerpt, one_line

_STEP = r"(?:[-*] )?[a-z-]++ [sbl]\d+\b"
_STARTS_STEP = re.compile(rf"\s*+{_STEP}", re.IGNORECASE)
_QUOTED = re.compile(r"\s*+\\?>")
_MORE = re.compile(r"\s*+\\?\| ?")
_COMMENT = re.compile(r"\s*+(?:#+|//)(?:\s|$)")
_REMARK = re.compile(rf"\s*+((?:keep|confirm|promote|carry-up){IDS}):.*", re.IGNORECASE | re.DOTALL)
_DRESS = re.compile(r"[\s\\*_]+")
_NEXT_ROW = re.compile(rf"\n(?={_STEP}| {{4}}> | *+> [dlr]\d+\b)")


def rows_of(lines: Iterable[str], sheet: Sheet) -> list[str]:
    """One text for each step or quotation. Words under a row that is whole already are no part of it."""
    own = sheet_text(sheet)
    whole = {_bare(line) for line in own.split("\n")}
    rows: list[list[str]] = []
    may_continue = False
    for line in _uncommented(lines, own):
        if not line.strip() or (_COMMENT.match(line) and not may_continue):
            may_continue = False
            continue
        if rows and (more := _MORE.match(line)):
            rows[-1].append(f"\n{line[more.end() :]}")
        elif may_continue and not (_STARTS_STEP.match(line) or _QUOTED.match(line) or _COMMENT.match(line)):
            rows[-1].append(f" {line.strip()}")
        elif not _COMMENT.match(line):
            rows.append([line.rstrip()])
        may_continue = _bare(line) not in whole
    return ["".join(row) for row in rows]


def _uncommented(lines: Iterable[str], own: str) -> Iterator[str]:
    """Without the HTML comments that the editor added. Where the sheet has one itself, only whole lines go."""
    has_comments = "<!--" in own
    for line in lines:
        start, opened, rest = line.rstrip().rpartition("<!--")
        is_added = opened and rest.endswith("-->") and not (has_comments and start.strip())
        yield start if is_added else line


def submitted_rows(texts: Iterable[str]) -> list[str]:
    """An assistant may put several rows in one text, and say why it keeps an item. A sheet's row has an aside."""
    rows = (row.replace("\n    | ", "\n") for text in texts for row in _NEXT_ROW.split(text) if row.strip())
    return [found[1] if (found := _REMARK.fullmatch(row)) else row for row in rows]


def read_steps(rows: Sequence[str], sheet: Sheet) -> tuple[list[Step], list[str]]:
    """The steps in these rows, and what is wrong with the rows that are none."""
    items, steps, faults = {item.id: item for item in sheet.items}, [], []
    for row in (row for row in rows if not _QUOTED.match(row)):
        try:
            steps.append(_as_meant(read_step(row), items))
        except ValueError as fault:
            faults.append(str(fault))
    return steps, faults


def _as_meant(step: Step, items: Mapping[str, SheetItem]) -> Step:
    """A step that was made by changing the verb still shows its item's text, perhaps edited."""
    cited = [items[id] for id in step.ids if id in items]
    if not (cited and step.text):
        return step
    own, text = one_line(shown(cited[0].text)), one_line(step.text).removeprefix("- ")
    is_same = _bare(text) == _bare(own)
    if step.verb == "drop":
        return step._replace(text="" if is_same else text.removeprefix(own).strip(" :;,.-–—#()"))
    if step.verb == "write":
        return Step("keep", step.ids) if text == own and len(cited) == 1 else step
    if is_same:
        return step
    if step.verb == "keep" and len(cited) == 1:
        return step._replace(verb="write")
    raise ValueError(f"`{step}` has other text than {cited[0].id}, and only `write` can reword an item")


def quotation_faults(rows: Sequence[str], sheet: Sheet) -> Iterator[str]:
    """An edit that would have no effect is refused, since its editor believes that it has."""
    wanted, found = _quotations(sheet_text(sheet).split("\n")), _quotations(rows)
    joined = "".join(bare for bare, _ in found)
    if joined == "".join(bare for bare, _ in wanted):
        return
    old, new = dict(wanted), dict(found)
    missing = [row for bare, row in wanted if bare not in new and bare not in joined]
    added = [row for bare, row in found if bare not in old]
    if edited := missing or added:
        yield f"{excerpt(edited[0])} is only for reading, and was edited: a long block is kept word for word"


def _quotations(rows: Iterable[str]) -> list[tuple[str, str]]:
    """Each as it is compared, and as it is shown."""
    quoted = ((_bare(row).replace(">", ""), row.strip(" \t>")) for row in rows if _QUOTED.match(row))
    return [(bare, row) for bare, row in quoted if bare]


def _bare(text: str) -> str:
    """Without what a formatter changes: spacing, escapes and the marks of emphasis."""
    return _DRESS.sub("", text)
