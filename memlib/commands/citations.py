"""Writing out the references in a note that is about to be filed.

A writer names a line by its reference alone. The stored note quotes that line, in the block and under the subject
where it takes effect, so that the files can be read without a lookup.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from memlib.commands.review import AnswerLine, answer_lines, shared_reference, write_blocks
from memlib.english.words import own_text, stems
from memlib.errors import BadInput, MemlibError
from memlib.format.addendum import Addendum, Block, read_addendum
from memlib.format.items import VERB, claims_in, without_bullet
from memlib.format.markdown import bullet, excerpt, indent, one_line, pieces
from memlib.format.patterns import pattern
from memlib.format.record import headline
from memlib.format.references import (
    REFERENCE_LIST,
    references_in,
    split_references,
    the_one_meant,
    with_reference,
    without_references,
)
from memlib.view.statements import Statement
from memlib.view.view import View

_CLAIM = pattern(rf"[\s,;—–]*([(\[])?{VERB}:? *(?P<refs>{REFERENCE_LIST})(?(1)[)\]]|\.?)", re.IGNORECASE)
_USUAL_HEADING = pattern(r"^## -> ([\w-]+) \|", re.MULTILINE)


class CitedNote(NamedTuple):
    """A note's body with its references written out."""

    body: str
    problems: list[str]
    """A sentence for each reference that could not be followed."""


def cite(body: str, pins: Sequence[str], read: Callable[[Sequence[str]], View]) -> CitedNote:
    """Write out the references in a note's drops and `supersedes` claims, and add its pins.

    `read` gives a view in which to find some references, and is not called for a note that has none. No text is lost
    where one is unknown. Raises `BadInput` only where the note has nothing but references that cannot be followed.
    """
    addendum = read_addendum(body)
    items = list(_items_with_references(addendum))
    refs = [ref for item in items for ref in item.refs] + references_in(" ".join(pins))
    if not (items or pins):
        return CitedNote(body, [])
    try:
        citer = _Citer(addendum, read(refs))
    except MemlibError as error:
        citer = _Citer(addendum, None)
        outcome = "so they end only state items, and pin nothing"
        citer.problems.append(f"The references could not be looked up, {outcome}. {error}")
    for item in items:
        if item.block.disposition == "drop":
            citer.drop(item)
        else:
            citer.supersede(item)
    for pin in pins:
        citer.pin(pin)
    cited = citer.body()
    if not read_addendum(cited).blocks:
        raise BadInput(" ".join([*citer.problems, "Nothing was filed."]))
    return CitedNote(cited, citer.problems)


class _CitingItem(NamedTuple):
    """An item of the note that seems to name lines by reference."""

    block: Block
    numbers: Sequence[int]
    text: str
    refs: Sequence[str]


def _items_with_references(addendum: Addendum) -> Iterator[_CitingItem]:
    for block in (block for block in addendum.blocks if block.disposition in ("long", "short", "drop")):
        for piece in pieces(addendum.text_of(block.numbers)):
            numbers = block.numbers[piece.start : piece.end]
            text = "\n".join(addendum.text_of(numbers))
            refs = split_references(without_bullet(text))[0] if block.disposition == "drop" else _claimed(text)
            if refs:
                yield _CitingItem(block, numbers, text, refs)


def _claimed(item: str) -> list[str]:
    """Return the references that an item says it supersedes. Quoted speech and code say nothing of the kind."""
    refs = [ref for claim in _CLAIM.finditer(item) for ref in references_in(claim["refs"])]
    # The record's own claims name one line each.
    return refs if refs and claims_in(_CLAIM.sub(f" (supersedes: {refs[0]})", item)) else []


class _Citer:
    """The edits to one note. Without a view, no reference is known."""

    def __init__(self, addendum: Addendum, view: View | None) -> None:
        self._addendum, self._view = addendum, view
        self._edits: dict[int, list[str]] = {}
        """By the number of a line, those that take its place."""
        self.added: list[AnswerLine] = []
        self.problems: list[str] = []

    def drop(self, item: _CitingItem) -> None:
        """Replace a drop line by what ends each line that it names."""
        refs, reason = split_references(one_line(without_bullet(item.text)))
        unknown = [ref for ref in refs if not self._find(ref)]
        if unknown == refs and self._is_a_word(refs[0]):
            return
        for statement in (each for ref in refs for each in self._meant(ref, reason, "nothing was dropped")):
            self._end(statement, _beyond(reason, statement))
        self._edits |= {number: [] for number in item.numbers}
        # Cited so, an unknown reference keeps the reason from being matched with some other item.
        self._edits[item.numbers[0]] = [bullet(with_reference(reason, ref).strip()) for ref in unknown]
        for ref in unknown:
            self._report_unknown(ref, "nothing was dropped for it")

    def supersede(self, item: _CitingItem) -> None:
        """Quote the record lines that an item's claim names, and end any other line as a drop would."""
        for number in item.numbers:
            line = self._addendum.lines[number]
            claim = _CLAIM.search(line)
            refs = references_in(claim["refs"]) if claim else []
            # In `the pump replaces a12345`, what looks like a reference is a part's number.
            if not (claim and any(map(self._find, refs))):
                continue
            rest = (line[: claim.start()] + line[claim.end() :]).rstrip()
            targets = [target for ref in refs for target in self._claim_targets(item, ref)]
            if any(map(str.isalnum, rest)):
                margin = " " * (indent(line) + 2 * (number == item.numbers[0]))
                self._edits[number] = [rest, *(f"{margin}supersedes: {target}" for target in targets)]
            else:
                margin = " " * indent(line) + ("- " if rest else "")
                self._edits[number] = [f"{margin}supersedes: {target}" for target in targets]

    def _claim_targets(self, item: _CitingItem, ref: str) -> Iterator[str]:
        """Yield how a claim is to name the lines with this reference, and end those that a claim cannot reach."""
        if not self._find(ref):
            yield ref
        for statement in self._meant(ref, "", "nothing was superseded. Drop the one that you mean"):
            if statement.kind == "record" and item.block.disposition == "long":
                yield with_reference(without_references(headline(statement.text)), ref)
            else:
                self._end(statement, own_text(_CLAIM.sub("", item.text))[0])

    def pin(self, given: str) -> None:
        """Add the answer that pins a line."""
        refs, words = split_references(given)
        if not any(map(self._find, refs)):
            self._report_unknown(excerpt(given), "nothing was pinned for it")
        for statement in (each for ref in refs for each in self._meant(ref, words, "nothing was pinned")):
            assert self._view
            self.added += answer_lines(self._view, statement, "pinned")

    def body(self) -> str:
        """Return the note with the edits made. The added blocks come first, where no open fence can swallow them."""
        lines = [self._edits.get(number, [line]) for number, line in enumerate(self._addendum.lines)]
        emptied = [block for block in self._addendum.blocks if not any(any(lines[at]) for at in block.numbers)]
        for block in emptied:
            for number in self._extent(block):
                lines[number] = []
        headings = (number for number, reason in self._addendum.skipped.items() if reason == "disposition heading")
        first = min(headings, default=len(lines))
        above, below = ([line for each in part for line in each] for part in (lines[:first], lines[first:]))
        blocks = write_blocks(self.added)
        body = "\n".join([*above, *blocks, *below])
        if len(read_addendum(body).blocks) == len(self._addendum.blocks) - len(emptied) + len(blocks):
            return body
        # Beside one heading in the usual form, the writer's loose ones would count as text.
        return "\n".join([*above, *(_USUAL_HEADING.sub(r"## \1:", block) for block in blocks), *below])

    def _extent(self, block: Block) -> range:
        """Return a block's lines with its heading, and the blank line after it."""
        lines, start, end = self._addendum.lines, block.numbers[0], block.numbers[-1] + 1
        while start and not lines[start - 1].strip():
            start -= 1
        while self._addendum.skipped.get(start - 1) == "disposition heading":
            start -= 1
        return range(start, end + (end + 1 < len(lines) and not lines[end]))

    def _find(self, ref: str) -> list[Statement]:
        return self._view.with_reference(ref) if self._view else []

    def _meant(self, ref: str, words: str, outcome: str) -> list[Statement]:
        """Return the line that a reference means. Where several have it and the words do not tell, report that."""
        found = self._find(ref)
        meant = the_one_meant(found, words, attrgetter("text"))
        if found and not meant:
            self.problems.append(shared_reference(found, outcome))
        return meant

    def _is_a_word(self, ref: str) -> bool:
        """Whether what looks like a reference is a word of some state item, such as an invoice's number."""
        statements = self._view.concordance.notable if self._view else []
        values = (each for statement in statements for each in statement.with_values())
        return any(each.is_in_state and ref in each.text.lower() for each in values)

    def _end(self, statement: Statement, reason: str) -> None:
        assert self._view
        because = statement._replace(text=bullet(reason)) if reason else None
        for line in answer_lines(self._view, statement, "no longer holds", because):
            has_no_reason = reason and line.disposition != "long"
            self.added.append(line._replace(text=f"{line.text}: {reason}") if has_no_reason else line)

    def _report_unknown(self, ref: str, outcome: str) -> None:
        if self._view:
            cause = next(
                iter(self._view.core.problems), "It may have ended already; a search shows each line's reference."
            )
            self.problems.append(f"No current line has the reference {ref}, so {outcome}. {cause}")


def _beyond(reason: str, statement: Statement) -> str:
    """Return a drop's reason without the line's own words, which a writer may have copied with the reference."""
    rest = reason.replace(own_text(statement.text)[0], "")
    if set(stems(rest)) <= set(stems(statement.text)):
        return ""
    return reason if rest == reason else rest.strip(' "“”:;,.—–-')
