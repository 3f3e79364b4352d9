"""The steps in which an editor answers a sheet, each a verb, some IDs and a text.

They are read as editors leave them: wrapped, commented, escaped by a formatter, or pasted into a tool call.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, cast, get_args

from memlib.commands.editor.sheet import NoteBlock, Sheet, SheetItem, SheetValue, own_rows, shown_text
from memlib.format.addendum import Disposition, clean_subject
from memlib.format.markdown import bullet, excerpt, one_line
from memlib.format.references import REFERENCE
from memlib.format.state import as_item

Verb = Literal["keep", "confirm", "write", "drop", "promote", "carry-up", "block", "corrects"]

GRAMMAR = """\
keep s1 s2: they stay as they are
confirm s1: it stays, and is known to be true today
write s1 s2: NEW TEXT, which replaces these items. Merge only items about one thing
write s1 r2 k3f9xa: NEW TEXT that also draws on the lines with this ID and this reference
write s1: NEW TEXT (left out: WHY the rest of s1 is finished)
drop s1: WHY it is over. Cite the line that says so, as in "drop s1 d1"
promote s1: it will stay true, so it moves to the record word for word
carry-up s1: it moves to "Carried up from state notes"
block b1: long | SUBJECT, or short | SUBJECT, for a block that was filed in the wrong place
corrects l1 r1: the long line l1 corrects the earlier line r1"""
RULES = (
    "Every s-item needs one step. An e-item stays unless you drop or confirm it. Write only in the words of the lines\n"
    'that the step names, with no synonyms: even "done" or "paid" needs a line that says so. Keep each "not", "maybe"\n'
    "and [inferred], and add no [stated]. Whatever you leave out needs a reason. Long lines cannot be reworded."
)

IDS = rf"(?:[\s,]++(?:from |and |ref )?(?:{REFERENCE}|[a-z]\d+(?:[-–][a-z]?\d{{1,4}})?)\b)+"
_STEP = re.compile(rf"\s*+(?:[-*] )?([a-z-]++)({IDS})\s*+(\([^()]*+\))?\s*+(?::\s?(.*))?", re.IGNORECASE | re.DOTALL)
_CITING_ASIDE = re.compile(rf"\(refs?:?({IDS})\)")
_LEFT_OUT = re.compile(r"\s*\\?[(\[]left out:(.*?)\\?[)\]]\.?\s*$", re.IGNORECASE | re.DOTALL)
_RANGE = re.compile(r"([a-z])(\d{1,4})[-–]\1?(\d{1,4})")
_SPELLINGS = {"merge": "write", "carry": "carry-up", "correct": "corrects"}


class Step(NamedTuple):
    """One decision of an editor, such as `drop s3: it has come`."""

    verb: Verb
    ids: tuple[str, ...]
    text: str = ""

    def __str__(self) -> str:
        return " ".join([self.verb, *self.ids]) + (f": {excerpt(self.text)}" if self.text else "")

    @property
    def targets(self) -> list[str]:
        """The IDs of the items and earlier values that it decides on. It only cites the others."""
        letters = "s" if self.verb == "write" else "se"
        return [id for id in self.ids if kind_of(id) in letters]

    @property
    def citations(self) -> list[str]:
        return [id for id in self.ids if id not in self.targets]

    @property
    def left_out(self) -> str:
        """The reason for which a `write` leaves out a part of its items."""
        found = _LEFT_OUT.search(self.text)
        return one_line(found[1]) if found and any(map(str.isalnum, found[1])) else ""

    @property
    def item(self) -> str:
        """The text of a `write` as state stores it. None of it can read as structure."""
        text = re.sub(r"^[-*+•] ", "", re.sub(r"\r\n?", "\n", _LEFT_OUT.sub("", self.text)).strip())
        lines = [line.removeprefix("  ").rstrip() for line in text.split("\n") if line.strip()]
        return as_item(bullet("\n".join(lines)).split("\n"))

    def destination(self, block: NoteBlock) -> tuple[Disposition, str]:
        """Return where a `block` step sends its block. What it leaves unsaid stays."""
        disposition, _, subject = self.text.removeprefix("->").partition("|")
        word = disposition.strip().lower().removesuffix("-from-short").removesuffix("-term") or block.disposition
        is_same = subject.split() in ([], block.subject.split())
        return cast(Disposition, word), block.subject if is_same else clean_subject(subject)


class Rewrite(NamedTuple):
    """One editor's steps for one sheet."""

    sheet: Sheet
    steps: Sequence[Step]
    editor: str
    reader: str = ""
    findings: str = ""
    is_unattended: bool = False
    """Whether its editor is a model that nobody watches, and so may not end the user's own words."""

    @property
    def moves(self) -> list[tuple[NoteBlock, Disposition, str]]:
        """The blocks that the steps send elsewhere, each with its new disposition and subject."""
        blocks = {block.id: block for block in self.sheet.blocks}
        named = ((blocks[id], step) for step in self.steps if step.verb == "block" for id in step.ids if id in blocks)
        moves = ((block, *step.destination(block)) for block, step in named)
        return [move for move in moves if move[1:] != (move[0].disposition, move[0].subject)]

    @property
    def changes_anything(self) -> bool:
        return bool(self.moves) or any(step.verb not in ("keep", "block") for step in self.steps)


def kind_of(id: str) -> str:
    """Return the letter of a sheet's ID. A reference has that of the record's lines."""
    return "r" if re.fullmatch(REFERENCE, id) else id[:1]


def read_step(line: str) -> Step:
    """Parse a step such as `drop s3 d1: it has come`. Raises `ValueError`.

    An aside in brackets after the IDs is ignored, unless it gives references.
    """
    found = _STEP.fullmatch(line.rstrip())
    verb = _SPELLINGS.get(found[1].lower(), found[1].lower()) if found else ""
    if not found or verb not in get_args(Verb):
        verbs = ", ".join(get_args(Verb))
        raise ValueError(f"{excerpt(line)} is no step: start with one of {verbs}, then IDs, then a colon and text")
    cited = _CITING_ASIDE.fullmatch(found[3] or "")
    return Step(cast(Verb, verb), read_ids(found[2] + (cited[1] if cited else "")), (found[4] or "").strip())


def read_ids(text: str) -> tuple[str, ...]:
    """Parse IDs such as `s1, s4-s6`. A range that runs backwards stays as it is, for the audit to name."""
    ids: list[str] = []
    for word in text.lower().replace(",", " ").split():
        span = _RANGE.fullmatch(word)
        if span and int(span[2]) <= int(span[3]):
            ids += (f"{span[1]}{number}" for number in range(int(span[2]), int(span[3]) + 1))
        elif word not in ("from", "and", "ref"):
            ids.append(word)
    return tuple(dict.fromkeys(ids))


_STEP_OPENING = r"(?:[-*] )?[a-z-]++ [sebl]\d+\b"
_STARTS_STEP = re.compile(rf"\s*+{_STEP_OPENING}", re.IGNORECASE)
_QUOTED = re.compile(r"\s*+\\?>")
_MORE = re.compile(r"\s*+\\?\| ?")
_COMMENT = re.compile(r"\s*+(?:#+|//)(?:\s|$)")
_REMARK = re.compile(rf"\s*+((?:keep|confirm|promote|carry-up){IDS}):.*", re.IGNORECASE | re.DOTALL)
_FORMATTING = re.compile(r"[\s\\*_]+")
_NEXT_ROW = re.compile(rf"\n(?={_STEP_OPENING}| {{4}}> | *+> [a-z]\d)")


def rows_of(lines: Iterable[str], sheet: Sheet) -> list[str]:
    """Join a plan file's lines into rows, one for each step or quotation.

    Words under a row that is whole already are no part of it.
    """
    own = own_rows(sheet)
    whole = {bare(line) for line in own.split("\n")}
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
        may_continue = bare(line) not in whole
    return ["".join(row) for row in rows]


def _uncommented(lines: Iterable[str], own: str) -> Iterator[str]:
    """Yield the lines without the HTML comments that the editor added. Where the sheet has one, only whole lines go."""
    has_comments = "<!--" in own
    for line in lines:
        start, opened, rest = line.rstrip().rpartition("<!--")
        is_added = opened and rest.endswith("-->") and not (has_comments and start.strip())
        yield start if is_added else line


def submitted_rows(texts: Iterable[str]) -> list[str]:
    """Split an assistant's texts into rows, since it may put several in one.

    It may also say why it keeps an item, which is dropped here. A row copied from the sheet differs by its aside.
    """
    rows = (row.replace("\n    | ", "\n") for text in texts for row in _NEXT_ROW.split(text) if row.strip())
    return [found[1] if (found := _REMARK.fullmatch(row)) else row for row in rows]


def read_steps(rows: Sequence[str], sheet: Sheet) -> tuple[list[Step], list[str]]:
    """Return the steps in these rows, and what is wrong with the rows that are none."""
    shown: list[SheetItem | SheetValue] = [*sheet.items, *sheet.values]
    items, steps, faults = {item.id: item for item in shown}, [], []
    for row in (row for row in rows if not _QUOTED.match(row)):
        try:
            steps.append(_as_meant(read_step(row), items))
        except ValueError as fault:
            faults.append(str(fault))
    return steps, faults


def _as_meant(step: Step, items: Mapping[str, SheetItem | SheetValue]) -> Step:
    """Return a step as its editor meant it.

    One made by changing the verb still shows its item's text, perhaps edited.
    """
    cited = [items[id] for id in step.targets if id in items]
    if not (cited and step.text):
        return step
    own, text = one_line(shown_text(cited[0].text)), one_line(step.text).removeprefix("- ")
    is_same = bare(text) == bare(own)
    if step.verb == "drop":
        return step._replace(text="" if is_same else text.removeprefix(own).strip(" :;,.-–—#()"))
    if step.verb == "write":
        return Step("keep", (cited[0].id,)) if text == own and len(cited) == 1 else step
    if is_same:
        return step
    if step.verb == "keep" and len(cited) == 1 and isinstance(cited[0], SheetItem):
        return step._replace(verb="write")
    raise ValueError(f"`{step}` has other text than {cited[0].id}, and only `write` can reword an item")


def quotation_faults(rows: Sequence[str], sheet: Sheet) -> Iterator[str]:
    """Yield a fault if a line that is only for reading was edited.

    Such an edit would have no effect, and is refused because its editor believes that it has.
    """
    wanted, found = _quotations(own_rows(sheet).split("\n")), _quotations(rows)
    joined = "".join(key for key, _ in found)
    missing = [row for key, row in wanted if key not in joined]
    long_lines = ((key, row) for key, row in found if re.match(r"l\d+:", key))
    added = [row for key, row in long_lines if not any(own.startswith(key) for own, _ in wanted)]
    if edited := missing or added:
        yield f"{excerpt(edited[0])} is only for reading, and was edited: a long block is kept word for word"


def _quotations(rows: Iterable[str]) -> list[tuple[str, str]]:
    """Return each quoted row as it is compared, and as it is shown."""
    quoted = ((bare(row).replace(">", ""), row.strip(" \t>")) for row in rows if _QUOTED.match(row))
    return [(key, row) for key, row in quoted if key]


def bare(text: str) -> str:
    """Return text without what a formatter changes: spacing, escapes and the marks of emphasis."""
    return _FORMATTING.sub("", text)
