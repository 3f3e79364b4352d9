"""What an editor says about a sheet: a list of steps, each a verb, some IDs and a text."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, cast, get_args

from memlib.commands.editor.sheet import NoteBlock, Sheet
from memlib.format.addendum import Disposition, clean_subject
from memlib.format.markdown import bullet, excerpt
from memlib.format.state import as_item

Verb = Literal["keep", "confirm", "write", "drop", "promote", "carry-up", "block", "corrects"]

GRAMMAR = """\
keep s1 s2: they stay as they are
confirm s1: it stays, and is known to be true today
write s1 s2: NEW TEXT, which replaces the items that it cites. Merge only items about one thing
drop s1: WHY it is over. Add the ID of the drop line that says so, as in "drop s1 d1"
promote s1: it will stay true, so it moves to the record word for word
carry-up s1: it moves to "Carried up from state notes"
block b1: long | SUBJECT, or short | SUBJECT, for a block that was filed in the wrong place
corrects l1 r1: the long line l1 corrects the earlier line r1"""
RULES = (
    "Every s-item needs one step. New text keeps every number, date, name and link of its sources exactly and adds\n"
    "none; it keeps [inferred] and never gains [stated]. Long lines cannot be reworded."
)

IDS = r"(?:[\s,]++(?:from |and )?[a-z]\d+(?:[-–][a-z]?\d{1,4})?\b)+"
_STEP = re.compile(rf"\s*+(?:[-*] )?([a-z-]++)({IDS})\s*+(?:\([^()]*+\))?\s*+(?::\s?(.*))?", re.IGNORECASE | re.DOTALL)
_RANGE = re.compile(r"([a-z])(\d{1,4})[-–]\1?(\d{1,4})")
_SPELLINGS = {"merge": "write", "carry": "carry-up", "correct": "corrects"}


class Step(NamedTuple):
    verb: Verb
    ids: tuple[str, ...]
    text: str = ""

    def __str__(self) -> str:
        return " ".join([self.verb, *self.ids]) + (f": {excerpt(self.text)}" if self.text else "")

    @property
    def item(self) -> str:
        """The text of a `write` as state stores it. None of it can read as structure."""
        text = re.sub(r"^[-*+•] ", "", re.sub(r"\r\n?", "\n", self.text).strip())
        lines = [line.removeprefix("  ").rstrip() for line in text.split("\n") if line.strip()]
        return as_item(bullet("\n".join(lines)).split("\n"))

    def destination(self, block: NoteBlock) -> tuple[Disposition, str]:
        """Where a `block` step sends its block. What it leaves unsaid stays."""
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

    @property
    def moves(self) -> list[tuple[NoteBlock, Disposition, str]]:
        blocks = {block.id: block for block in self.sheet.blocks}
        named = ((blocks[id], step) for step in self.steps if step.verb == "block" for id in step.ids if id in blocks)
        moves = ((block, *step.destination(block)) for block, step in named)
        return [move for move in moves if move[1:] != (move[0].disposition, move[0].subject)]

    @property
    def changes_anything(self) -> bool:
        return bool(self.moves) or any(step.verb not in ("keep", "block") for step in self.steps)


def read_step(line: str) -> Step:
    """`drop s3 d1: it has come`. An aside in brackets after the IDs is ignored. Raises `ValueError`."""
    found = _STEP.fullmatch(line.rstrip())
    verb = _SPELLINGS.get(found[1].lower(), found[1].lower()) if found else ""
    if not found or verb not in get_args(Verb):
        verbs = ", ".join(get_args(Verb))
        raise ValueError(f"{excerpt(line)} is no step: start with one of {verbs}, then IDs, then a colon and text")
    return Step(cast(Verb, verb), read_ids(found[2]), (found[3] or "").strip())


def read_ids(text: str) -> tuple[str, ...]:
    """`s1, s4-s6`. A range that runs backwards stays as it is, for the audit to name."""
    ids: list[str] = []
    for word in text.lower().replace(",", " ").split():
        span = _RANGE.fullmatch(word)
        if span and int(span[2]) <= int(span[3]):
            ids += (f"{span[1]}{number}" for number in range(int(span[2]), int(span[3]) + 1))
        elif word not in ("from", "and"):
            ids.append(word)
    return tuple(dict.fromkeys(ids))
