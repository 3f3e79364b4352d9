"""`retire`."""

import sys
from collections import defaultdict
from typing import TYPE_CHECKING

import click

from memlib.cli.asking import can_ask, confirmed, give_up
from memlib.cli.options import command, library
from memlib.cli.output import prompt, say, say_json, show, table, warn
from memlib.cli.passes import report
from memlib.errors import BadInput
from memlib.format.amounts import counted
from memlib.format.markdown import one_line, without_marks
from memlib.format.times import write_day

if TYPE_CHECKING:
    from memlib.commands.editor.retire import Stale, StaleItem

_ANSWERS = {answer: verb for verb in ("keep", "confirm", "promote", "drop") for answer in (verb, verb[0])}


@command("retire")
@click.option("--days", type=click.IntRange(min=0), metavar="N", help="Unconfirmed for N days. [default: tidy.days]")
@click.option("-s", "--subject", help="Only this subject's items.")
@click.option("--keep", multiple=True, metavar="ID", help="It stays as it is, like any that you do not name.")
@click.option("--confirm", multiple=True, metavar="ID", help="It is still true today.")
@click.option("--promote", multiple=True, metavar="ID", help="It will stay true: move it to the record.")
@click.option("--drop", multiple=True, metavar="ID", help="It is over. The pass's manifest keeps its text.")
@click.option("--model", is_flag=True, help="Let the configured model decide, under the audit.")
@click.option("--dry-run", is_flag=True, help="Show the changes as a diff, and write nothing.")
@click.option("--yes", is_flag=True, help="Ask nothing. `--drop all` needs this without a terminal.")
def retire_command(
    days: int | None,
    subject: str | None,
    model: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    **decisions: tuple[str, ...],
) -> None:
    """Review the state that nobody has confirmed lately.

    On a terminal it asks about each item; otherwise it lists them with their IDs. An ID of `all` means every item that
    is not named. The pass also moves "Carried up from state notes" into the record. `memlib undo` takes it back.

    \b
      memlib retire --days 14 --confirm 3f9c01aa --drop all --yes
    """
    opened = library()
    is_decided = model or any(decisions.values())
    may_ask = not (yes or dry_run)
    if may_ask and not is_decided:
        stale = opened.stale(days, subject)
        if as_json:
            say_json(stale)
            return
        if not can_ask():
            _list(stale)
            return
        decisions = _ask_about(stale)
    elif may_ask and "all" in decisions["drop"]:
        _confirm_dropping(opened.stale(days, subject), as_json)
    report(opened.retire(days, subject, model=model, dry_run=dry_run, **decisions), as_json)


def _listing(stale: "Stale") -> list[str]:
    return [*table((item.id, *_described(item)) for item in stale.items), _count(stale)]


def _list(stale: "Stale") -> None:
    say(*_listing(stale))
    if stale.items:
        warn("Nothing was written. Decide with --confirm, --promote and --drop, each taking an ID or `all`.")
    if stale.carried_up:
        warn(f"{counted(len(stale.carried_up), 'carried-up line')} will move to the record: `memlib retire --yes`.")


def _described(item: "StaleItem") -> tuple[str, str, str]:
    return write_day(item.confirmed) if item.confirmed else "undated", item.subject, one_line(without_marks(item.text))


def _count(stale: "Stale") -> str:
    return f"{counted(len(stale.items), 'item')} unconfirmed for {counted(stale.days, 'day')}."


def _ask_about(stale: "Stale") -> dict[str, tuple[str, ...]]:
    warn(_count(stale))
    decisions: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for item in {item.id: item for item in stale.items}.values():
        decisions[_answer(item)] += (item.id,)
    return decisions


def _answer(item: "StaleItem") -> str:
    """A letter or a whole word, so that "don't" drops nothing. The end of input gives up the review."""
    question = "".join(filter(str.isprintable, "  ".join(_described(item))))
    while True:
        prompt(f"{question}\n  [k]eep, [c]onfirm, [p]romote or [d]rop? [k] ")
        line = sys.stdin.readline()
        if not line:
            raise BadInput("The review was broken off, so nothing was written. Run `memlib retire` to start again.")
        if verb := _ANSWERS.get(line.strip().lower() or "keep"):
            return verb


def _confirm_dropping(stale: "Stale", as_json: bool) -> None:
    show(_listing(stale), as_json)
    if stale.items and not confirmed("Drop all that you did not name?", yes=False):
        give_up()
