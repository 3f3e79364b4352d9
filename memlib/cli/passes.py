"""The wording of what any pass did."""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from memlib.cli.output import ExitCode, say, say_json, warn
from memlib.format.amounts import counted
from memlib.format.markdown import excerpt

if TYPE_CHECKING:
    from memlib.format.manifest import Judgement, Notice
    from memlib.passes.result import PassResult

SHOWN = 12


def report(result: "PassResult", as_json: bool) -> None:
    if as_json:
        say_json(result)
    elif result.diff:
        say(result.diff, *summary(result))
    else:
        say(*summary(result))
    warn(*(notice for each in (*result.finished, result) for notice in each.notices))
    warn(*(line for each in result.judgements if each.outcome != "accepted" for line in _turned_down(each)))
    exit_if_held(result.held)


def exit_if_held(held: Sequence["Notice"]) -> None:
    if held:
        warn(*(f"{each.file} is held and stays in the root: {each.text}" for each in held))
        sys.exit(ExitCode.NEEDS_A_PERSON)


def _turned_down(judgement: "Judgement") -> Iterator[str]:
    by = f"rejected by {judgement.reader}" if judgement.outcome == "rejected" else "refused"
    yield f"{judgement.subject}: the rewrite by {judgement.editor} was {by}, so the rules alone were applied."
    yield from (f"  {line}" for line in judgement.findings.splitlines()[:SHOWN])


def summary(result: "PassResult", verb: str = "Absorbed") -> Iterator[str]:
    """What went where, what left state, and what needs attention."""
    for earlier in result.finished:
        yield from summary(earlier, "Finished an earlier pass, which absorbed")
    addenda = counted(len(result.absorbed), "addendum", "addenda")
    if result.pass_id and result.kind != "absorb":
        yield f"Finished the {result.kind} (pass {result.pass_id})."
    elif result.pass_id:
        yield f"{verb} {addenda} (pass {result.pass_id})."
    elif result.absorbed or result.removed or result.items:
        yield f"Would absorb {addenda}. Nothing was written." if result.kind == "absorb" else "Nothing was written."
    elif not result.finished:
        yield f"Nothing to {result.kind}."
    yield from (f"  {file}: {counted(count, 'new entry', 'new entries')}" for file, count in result.entries.items())
    if result.items:
        yield "  State: " + ", ".join(f"{subject} ({count})" for subject, count in result.items.items())
    if result.pointers:
        yield f"  Index: {counted(result.pointers, 'new pointer')}"
    lists = {
        "Edited": [
            f"{each.subject}: by {each.editor}, read by {each.reader or 'nobody'}"
            for each in result.judgements
            if each.outcome == "accepted"
        ],
        "Left state": [f"{each.subject}: {excerpt(each.text)}, {each.reason}" for each in result.removed],
        "Carried up": [excerpt(text) for text in result.carried_up],
        "Corrected": result.corrections,
    }
    for title, lines in lists.items():
        if lines:
            yield f"{title}:"
            yield from (f"  {line}" for line in lines[:SHOWN])
        if len(lines) > SHOWN:
            where = f": see `memlib read {result.pass_id}`" if result.pass_id else ""
            yield f"  and {len(lines) - SHOWN} more{where}"
    if result.held or result.notices:
        yield f"Needs attention: {len(result.held)} held, {counted(len(result.notices), 'notice')}."
