"""The wording of each result that more than one front end reports.

A person at a terminal, a model and the dashboard are told different things, so a result may have a wording for each.
They stand side by side here, so that a change to a result reaches them all. Nothing here prints.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from memlib.format.amounts import counted
from memlib.format.markdown import excerpt
from memlib.local.invocation import runnable

if TYPE_CHECKING:
    from memlib.commands.file import Receipt
    from memlib.commands.search.searcher import Hit
    from memlib.format.manifest import Judgement, Notice
    from memlib.passes.result import PassResult
    from memlib.view.questions import Question

MOST_LISTED = 12
"""The most lines of one list that a person is shown."""


# Filing


def receipt_for_person(receipt: Receipt) -> str:
    """Say where a note was filed, or that it is only queued, and then what it did."""
    place = f"{receipt.library} ({receipt.location})"
    opening = f"Filed {receipt.file} in {place}."
    if receipt.queued:
        opening = (
            f"{receipt.file} is queued, not saved. It is safe on this machine, and goes to {place} at its next use."
        )
    settle = f"If one is done or no longer true, end it with {runnable('file --drop REF')}."
    return "\n".join([opening, *_consequences(receipt, settle)])


def receipt_for_model(receipt: Receipt) -> str:
    """Say what became of a note, and what it did. This starts with "Saved" only if the store has the note."""
    opening = f"Saved {receipt.file} in the library {receipt.library}."
    if receipt.queued:
        opening = (
            f"Queued only: the library {receipt.library} does not have this note yet. It is kept on this machine as "
            f"{receipt.file}, and is delivered at the library's next use. Tell the user so, and do not file it again."
        )
    settle = "Call memory_file with drop: the references of those that are done or no longer true. Leave the others."
    return "\n".join([opening, *_consequences(receipt, settle)])


def with_login_notice(text: str, notice: str) -> str:
    """Put the notice of a lapsed login, if there is one, before a text for a model that does not have it yet."""
    return text if notice in text else f"{notice} Tell the user before anything else.\n\n{text}".rstrip()


def _consequences(receipt: Receipt, settle: str) -> Iterator[str]:
    """Yield a note's effects, then the lines that it may have ended, with the call that would `settle` them."""
    yield from receipt.effects
    if receipt.related:
        yield "It may have finished or outdated these, which still stand:"
        for line in receipt.related:
            yield f"  {line.ref}  {line.text} ({', '.join(map(str, filter(None, (line.subject, line.date))))})"
        yield settle


# Questions


def question(asked: Question) -> str:
    """Return a question behind its ID, with the references of its lines."""
    refs = ", ".join(line.ref for line in asked.lines)
    return f"{asked.id}: {asked.text}" + (f" [lines: {refs}]" if refs else "")


def open_questions(count: int) -> str:
    """Count the open questions in a sentence."""
    return f"{counted(count, 'question is', 'questions are')} open." if count else "No question is open."


# Search


def hit_for_person(hit: Hit, *, with_library: bool) -> str:
    """Return the line that stands above a hit's text: its place, subject, date, source and reference."""
    library = f"[{hit.library}]" if with_library else None
    source = hit.source if hit.source and not hit.file.endswith(hit.source) else None
    mark = "SUPERSEDED" if _has_ended(hit) else None
    parts = [library, f"{hit.file}:{hit.line}", _about(hit), _when(hit), source, hit.ref and f"ref {hit.ref}", mark]
    return " · ".join(filter(None, parts))


def hit_for_model(hit: Hit, *, with_library: bool = False) -> str:
    """Return the line that stands above a hit's text: its place, subject, date and reference."""
    mark = "superseded" if _has_ended(hit) else None
    library = f"library {hit.library}" if with_library else None
    parts = [library, f"{hit.file} line {hit.line}", _about(hit), _when(hit), hit.ref and f"ref {hit.ref}", mark]
    return ", ".join(filter(None, parts)) + ":"


def _when(hit: Hit) -> str | None:
    return hit.date if hit.copies == 1 else f"{hit.date or 'undated'} (the latest of {hit.copies} copies)"


def _about(hit: Hit) -> str:
    return " › ".join(filter(None, (hit.subject, hit.heading)))


def _has_ended(hit: Hit) -> bool:
    """Whether a hit is no longer true. An earlier value counts as superseded too, but may well be true."""
    return hit.superseded and not hit.earlier


def indexed(items: int) -> str:
    """Say what rebuilding the search index did."""
    return f"Indexed {counted(items, 'item')}."


# Passes


def addenda(count: int) -> str:
    """Count addenda in words, as in "1 addendum" or "3 addenda"."""
    return counted(count, "addendum", "addenda")


def pass_for_person(result: PassResult, verb: str = "Absorbed") -> Iterator[str]:
    """Say what a pass put where, what left state, and how much needs attention."""
    for earlier in result.finished:
        yield from pass_for_person(earlier, "Finished an earlier pass, which absorbed")
    yield from _outcome(result, verb)
    yield from _additions(result)

    accepted = [each for each in result.judgements if each.outcome == "accepted"]
    lists = {
        "Edited": [f"{each.subject}: by {each.editor}, {_read_by(each)}" for each in accepted],
        "Left state": [f"{each.subject}: {excerpt(each.text)}, {each.reason}" for each in result.removed],
        "Carried up": [excerpt(text) for text in result.carried_up],
        "Corrected": result.corrections,
    }
    for title, lines in lists.items():
        yield from _short_list(title, lines, result.pass_id)

    if result.held or result.notices:
        yield f"Needs attention: {len(result.held)} held, {counted(len(result.notices), 'notice')}."


def pass_warnings(result: PassResult) -> Iterator[str]:
    """Give a person a pass's notices, and the reasons for each rewrite that was turned down."""
    yield from map(str, _all_notices(result))
    for each in result.judgements:
        if each.outcome == "accepted":
            continue
        fate = f"rejected by {each.reader}" if each.outcome == "rejected" else "refused"
        yield f"{each.subject}: the rewrite by {each.editor} was {fate}, so the rules alone were applied."
        yield from (f"  {line}" for line in each.findings.splitlines()[:MOST_LISTED])


def pass_for_model(result: PassResult) -> Iterator[str]:
    """Say what a pass did. What matters most comes first, since a long result loses its end."""
    if result.pass_id:
        yield f"Addenda absorbed: {len(result.absorbed)}. For every change, memory_read the name {result.pass_id}."
    elif _has_changes(result):
        yield f"Dry run: nothing was written. Addenda to absorb: {len(result.absorbed)}."
    else:
        yield "Nothing to absorb."
    yield from (f"The earlier pass {earlier.pass_id} came first." for earlier in result.finished)
    yield from (f"Tell the user that {held.file} is held, and stays waiting: {held.text}" for held in result.held)
    for each in result.judgements:
        yield f"Rewrite of {each.subject}: {each.outcome}, {_read_by(each)}. {each.findings}".rstrip()
    yield from (f"Notice: {notice}" for notice in _all_notices(result))
    yield from (f"Corrected: {line}" for line in result.corrections)
    yield from (f"Left state ({each.subject}, {each.reason}): {each.text}" for each in result.removed)
    if result.diff:
        yield result.diff


def _outcome(result: PassResult, verb: str) -> Iterator[str]:
    """Yield a pass's opening line. A run that only finished earlier passes has none."""
    absorbed = addenda(len(result.absorbed))
    if result.pass_id and result.kind != "absorb":
        yield f"Finished the {result.kind} (pass {result.pass_id})."
    elif result.pass_id:
        yield f"{verb} {absorbed} (pass {result.pass_id})."
    elif _has_changes(result):
        yield f"Would absorb {absorbed}. Nothing was written." if result.kind == "absorb" else "Nothing was written."
    elif not result.finished:
        yield f"Nothing to {result.kind}."


def _additions(result: PassResult) -> Iterator[str]:
    """Count what a pass added to each file."""
    for file, count in result.entries.items():
        yield f"  {file}: {counted(count, 'new entry', 'new entries')}"
    if result.items:
        yield "  State: " + ", ".join(f"{subject} ({count})" for subject, count in result.items.items())
    if result.pointers:
        yield f"  Index: {counted(result.pointers, 'new pointer')}"


def _short_list(title: str, lines: Sequence[str], pass_id: str | None) -> Iterator[str]:
    """List the first lines under a title, and say where the rest can be read."""
    if lines:
        yield f"{title}:"
        yield from (f"  {line}" for line in lines[:MOST_LISTED])
    if len(lines) > MOST_LISTED:
        where = f": see {runnable('read', pass_id)}" if pass_id else ""
        yield f"  and {len(lines) - MOST_LISTED} more{where}"


def _has_changes(result: PassResult) -> bool:
    return bool(result.absorbed or result.removed or result.items)


def _all_notices(result: PassResult) -> list[Notice]:
    """Return the notices of the earlier passes that were finished first, and then the pass's own."""
    return [notice for each in (*result.finished, result) for notice in each.notices]


def _read_by(judgement: Judgement) -> str:
    return f"read by {judgement.reader or 'nobody'}"


# Failures


def error_lines(error: Exception) -> list[str]:
    """Return an error's message, and then the notes that were added to it."""
    return [str(error), *getattr(error, "__notes__", ())]
