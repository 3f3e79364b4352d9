"""The commands that connect an assistant to the library, and disconnect it."""

import os
from typing import TYPE_CHECKING

import click

from memlib.cli.options import chosen, command, library, yes_unneeded
from memlib.cli.output import say, say_json, warn

if TYPE_CHECKING:
    from memlib.commands.install.outcome import Setup

_client = click.argument(
    "client",
    metavar="CLIENT",
    type=click.Choice(["claude-code", "claude-desktop", "codex", "gemini", "cursor", "connector"]),
)
_dry_run = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")


@command("install")
@_client
@_dry_run
@click.option("--output", metavar="FILE", help="Where to write the skill ZIP of claude-desktop or connector.")
@yes_unneeded
def install_command(client: str, dry_run: bool, output: str | None, as_json: bool) -> None:
    """Set an assistant up to use the library.

    CLIENT is claude-code, claude-desktop, codex, gemini or cursor. It gets the MCP server, a skill, and hooks where it
    has them; the rest of its settings stay as they are. With --library it always uses that library. Without, its
    working directory picks one.

    For a phone or web assistant, CLIENT is connector: this prints the instruction to paste, writes the same as a skill
    ZIP, and starts briefing.md.
    """
    pin = bool(chosen() or os.environ.get("MEMLIB_LIBRARY"))
    setup = library().install(client, pin=pin, dry_run=dry_run, output=output)
    _report(setup, as_json, f"memlib is already installed for {client}. Nothing was changed.")


@command("uninstall")
@_client
@_dry_run
@yes_unneeded
def uninstall_command(client: str, dry_run: bool, as_json: bool) -> None:
    """Take back what install did.

    CLIENT is as for install. Only memlib's own entries go, and no memory is touched. For connector, briefing.md goes.
    """
    from memlib.library import Library

    setup = Library.uninstall(client, chosen(), dry_run=dry_run)
    _report(setup, as_json, f"memlib is not installed for {client}. Nothing was changed.")


def _report(setup: "Setup", as_json: bool, unchanged: str) -> None:
    lines = []
    for change in setup.changes:
        verb = f"Would {change.action}" if setup.dry_run else f"{change.action.capitalize()}d"
        lines += [f"{verb} {change.path}", *(f"  {part}" for part in change.parts)]
    lines = [*(lines or [unchanged]), *setup.proofs, *(f"Next: {step}" for step in setup.steps)]
    if as_json:
        say_json(setup)
    elif setup.instruction:
        # Standard output is the instruction alone, so that it can be piped to the clipboard.
        say(setup.instruction)
        warn(*lines)
    else:
        say(*lines)
    warn(*setup.notices)
