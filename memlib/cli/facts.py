"""`facts`, `history` and `correct`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from memlib.cli.options import command, library
from memlib.cli.output import ExitCode, say, say_json, table, warn
from memlib.cli.write import receipt_line
from memlib.format.amounts import counted

if TYPE_CHECKING:
    from memlib.commands.facts import FactList


@command("facts")
@click.option("-s", "--subject", help="Only this subject, under any of its names.")
def facts_command(subject: str | None, as_json: bool) -> None:
    """List the current facts, and where each came from.

    A fact is a tagged long line with a short key, such as '[stated] coffee_order: black'. Waiting addenda count.
    """
    review = library().facts(subject)
    if as_json:
        say_json(review)
    else:
        say(*_review_lines(review))
    warn(*review.notices)


def _review_lines(review: "FactList") -> Iterator[str]:
    # The value comes last, so that a long one does not push the other columns off the screen.
    rows = [(f.key, f.origin, f.subject or "-", f.source or "NO SOURCE", f.date or "-", f.value) for f in review.facts]
    if rows:
        yield from table([("key", "origin", "subject", "source", "date", "value"), *rows])
    unsourced = sum(not fact.source for fact in review.facts)
    yield counted(len(rows), "fact") + (f", {unsourced} with no source: check those first." if unsourced else ".")
    for conflict in review.conflicts:
        old, new = conflict.corrected, conflict.stated
        yield (
            f"Conflict: you corrected {old.key} ({old.subject or 'any subject'}) to “{old.value}”, but later said "
            f"“{new.value}” ({new.source or 'written by hand'}). The correction stands until you run "
            "`memlib correct` again."
        )


@command("history")
@click.argument("key")
@click.option("-s", "--subject", help="Only this subject's values.")
def history_command(key: str, subject: str | None, as_json: bool) -> None:
    """Trace a fact: each value, and the note and words behind it.

    \b
      memlib history coffee_order
    """
    history = library().history(key, subject=subject)
    if as_json:
        say_json(history)
    else:
        say(history.text)
    warn(*history.notices)


@command("correct")
@click.argument("key")
@click.argument("value", nargs=-1, required=True)
@click.option("-s", "--subject", help="Whose fact it is. Needed where several subjects have the key.")
def correct_command(key: str, value: tuple[str, ...], subject: str | None, as_json: bool) -> None:
    """Set a fact right. Only another correction overrules it.

    This files one addendum, and takes effect at once. KEY may be new. Put -- before a VALUE that starts with a dash.

    \b
      memlib correct coffee_order 'flat white'
    """
    corrected = library().correct(key, " ".join(value), subject=subject)
    if as_json:
        say_json(corrected)
    else:
        say(corrected.text, receipt_line(corrected.receipt))
    warn(*corrected.notices)
    if corrected.receipt.queued:
        sys.exit(ExitCode.TRY_LATER)
