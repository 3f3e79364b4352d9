"""The plan as a document. Every line of the library's own text stands behind a prefix, so none can pass for a step."""

import re
from collections.abc import Sequence
from textwrap import indent
from typing import NamedTuple

from memlib.commands.editor.sheet import Sheet, SheetItem, is_only_quoted
from memlib.commands.editor.steps import GRAMMAR, RULES
from memlib.errors import BadInput
from memlib.format.markdown import excerpt, one_line
from memlib.format.state import group_name
from memlib.format.times import LONG_AGO, write_day

FORMAT = 1
# An editor may have wrapped these at any space.
_HEAD = re.compile(r"^<!--\s+memlib\s+plan\s+(\d{1,9})[\s|]+core\s+(\w+)[\s|]+addenda([\w\s]*)-->", re.MULTILINE)
_BASE = re.compile(r"<!--\s+base\s+(\w{12})\s+-->[ \t]*$", re.MULTILINE)
_HOW = f"""\
Each subject below stands as the rules would leave it. Edit the steps, then commit with `memlib absorb --plan FILE`.
Changing the text of an item that you keep rewrites it. A subject that you delete is left to the rules.

{indent(GRAMMAR, "    ")}

{RULES}
Lines that start with > are only for reading, | continues the line above, and # starts a comment."""


class Section(NamedTuple):
    subject: str
    base: str
    lines: list[str]


class PlanDocument(NamedTuple):
    core: str
    """A digest of the core files that it was made on."""
    addenda: Sequence[str]
    """The digests of the notes that it absorbs."""
    sections: Sequence[Section]


def write_plan(core: str, addenda: Sequence[str], sheets: Sequence[Sheet]) -> str:
    sections = (f"## {one_line(s.name)} <!-- base {s.base} -->\n\n{sheet_text(s)}" for s in sheets)
    head = f"<!-- memlib plan {FORMAT} | core {core} | addenda {' '.join(addenda)} -->"
    return "\n\n".join(["# Plan for a pass", _HOW, *sections, head]) + "\n"


def sheet_text(sheet: Sheet) -> str:
    """The steps that change nothing, among the lines that are only for reading."""
    items = [_continued(f"keep {item.id} ({_about(item)}): {shown(item.text)}") for item in sheet.items]
    drops = [_quoted(f"{drop.id} (a drop that matched no item): {shown(drop.text)}") for drop in sheet.drops]
    blocks = []
    for block in sheet.blocks:
        blocks.append(f"block {block.id} ({_aside(block.note)}): {block.disposition} | {one_line(block.subject)}")
        blocks += (_quoted(f"{id}: {shown(line.text)}") for id, line in block.lines)
        if is_only_quoted(block):
            blocks += map(_quoted, block.texts)
    earlier = [_quoted(f"{id} (in the record): {shown(line.text)}") for id, line in sheet.earlier]
    return "\n\n".join("\n".join(rows) for rows in (items, drops, blocks, earlier) if rows)


def _about(item: SheetItem) -> str:
    day = write_day(item.time) if item.time > LONG_AGO else "undated"
    when = f"new in {item.block}" if item.block else day
    return f"{when}, under {_aside(group_name(item.group))}" if item.group else when


def _aside(text: str) -> str:
    return one_line(text).replace("(", "[").replace(")", "]")


def shown(text: str) -> str:
    """An item without its own bullet or number."""
    return re.sub(r"^(?:[-*+•]|\d{1,3}[.)]) ", "", text.strip())


def _continued(text: str) -> str:
    return text.replace("\n", "\n    | ")


def _quoted(text: str) -> str:
    return "\n".join(f"    > {line}" for line in text.split("\n"))


def read_plan(text: str) -> PlanDocument:
    """Raises `BadInput` unless this is a plan that `write_plan` began."""
    if not (heads := list(_HEAD.finditer(text))):
        raise BadInput(
            "This is not a plan, or it has lost its last line, `<!-- memlib plan … -->`. Nothing was written. "
            "Write one with `memlib absorb --plan-out FILE`."
        )
    head, sections = heads[-1], []
    if int(head[1]) > FORMAT:
        raise BadInput("A newer memlib wrote this plan. Nothing was written. Upgrade memlib.")
    for part in f"\n{text[: head.start()]}{text[head.end() :]}".split("\n## ")[1:]:
        if not (found := _BASE.search(part)):
            heading = excerpt(part.partition("\n")[0])
            raise BadInput(f"The heading {heading} has lost its `<!-- base … -->`. Nothing was written. Put it back.")
        sections.append(Section(one_line(part[: found.start()]), found[1], part[found.end() :].split("\n")))
    return PlanDocument(head[2], head[3].split(), sections)
