"""`forget`."""

import sys
from typing import TYPE_CHECKING

import click

from memlib.cli.asking import can_ask, confirmed, give_up
from memlib.cli.options import command, library
from memlib.cli.output import ExitCode, say, say_json, show, warn

if TYPE_CHECKING:
    from memlib.commands.forget.report import Forgotten


@command("forget")
@click.argument("key", required=False)
@click.option("--text", help="Forget these words wherever they stand, instead of a key.")
@click.option("-s", "--subject", help="Forget the key only for this subject.")
@click.option("--yes", is_flag=True, help="Forget without asking.")
def forget_command(key: str | None, text: str | None, subject: str | None, yes: bool, as_json: bool) -> None:
    """Remove a fact or a text from every file, for good.

    It shows each line that will go, and asks. This cannot be undone. If it stops, run it again. Exits 3 if there are
    copies that memlib cannot reach, such as git history.

    \b
      memlib forget home_address
      memlib forget --text '7731-QX'
    """
    if (key is None) == (text is None) or (subject and not key):
        raise click.UsageError("Give either KEY, with --subject if need be, or --text.")
    said: list[str] = []

    def agree(preview: "Forgotten") -> bool:
        # The JSON holds the preview, so a script's log is spared the very text that is to go.
        if not as_json or (can_ask() and not yes):
            show(preview.lines(), as_json)
        said.extend(preview.notices)
        warn(*preview.notices)
        return confirmed("Forget this for good?", yes)

    result = library().forget(key, text=text, subject=subject, agree=agree)
    if as_json:
        say_json(result)
    if not result.done:
        give_up()
    if not as_json:
        say(*result.report())
    warn(*(notice for notice in result.notices if notice not in said))
    if result.unreached:
        sys.exit(ExitCode.NEEDS_A_PERSON)
