"""`upgrade`."""

from typing import TYPE_CHECKING

import click

from memlib.cli.asking import confirmed, left_undone
from memlib.cli.options import command, library
from memlib.cli.output import say, say_json, show, warn
from memlib.cli.passes import exit_if_held

if TYPE_CHECKING:
    from memlib.commands.upgrade.run import UpgradeStep


@command("upgrade")
@click.option("--dry-run", is_flag=True, help="Show the steps and the diff, and write nothing.")
@click.option("--yes", is_flag=True, help="Add memlib's filing section to the index without asking.")
def upgrade_command(dry_run: bool, yes: bool, as_json: bool) -> None:
    """Bring a hand-kept library, v1 or v2, up to date.

    It only adds text, and leaves old addenda as they are. It is safe to repeat, and finishes an interrupted run.
    Exits 3 if an addendum is held.
    """

    def agree(section: str) -> bool:
        if not yes:
            show([f"The index can tell every assistant how to file now that memlib absorbs:\n\n{section}\n\n"], as_json)
        if confirmed("Add this to the index?", yes):
            return True
        left_undone("That section was not added.")
        return False

    result = library().upgrade(agree=agree, dry_run=dry_run)
    if as_json:
        say_json(result)
    else:
        if result.diff:
            say(result.diff, "")
        say(*map(_step_line, result.steps))
        if not result.changed:
            needs_yes = result.steps[-1].command
            say("Nothing was written." if needs_yes else "The library is up to date. Nothing to do.")
        elif dry_run:
            say("Nothing was written. `memlib absorb --dry-run` shows the changes of step 1.")
    warn(*result.notices)
    exit_if_held(result.held)


def _step_line(step: "UpgradeStep") -> str:
    detail = f" ({step.detail})" if step.detail else ""
    next_step = f": {step.command}" if step.command else ""
    return f"{step.number}. {step.outcome:<11}  {step.title}{detail}{next_step}"
