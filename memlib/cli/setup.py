"""`demo`, `probe` and `init`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memlib.cli.options import chosen, command, read_input
from memlib.cli.output import ExitCode, plain_data, say, say_json, table, warn
from memlib.cli.passes import summary
from memlib.cli.write import receipt_line
from memlib.errors import BadInput

if TYPE_CHECKING:
    from memlib.commands.init import Built
    from memlib.commands.probe import Probe

MAX_SEED_BYTES = 10 * 1024 * 1024
_WORKS = {True: "yes", False: "no", None: "untried"}


@command("demo")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
def demo_command(folder: Path | None, as_json: bool) -> None:
    """Watch the daily loop on a small invented library.

    It is built in DIR, or in a temporary folder, and left there for you to look at. It needs no account and no model,
    and your configuration is not changed.
    """
    from memlib.cli.demo import run_demo

    demo = run_demo(folder)
    if as_json:
        say_json(demo)
        return
    say(f"1. memlib init built a library in {demo.location}", "")
    say("2. memlib file stored three notes:", *(f"   {receipt.file}" for receipt in demo.filed), "")
    say("3. memlib absorb merged them:", *(f"   {line}" for line in summary(demo.result)), "")
    say("4. memlib context is what the next conversation starts from:", "", demo.context, "")
    say(f"Open the files, or try: memlib -L {shlex.quote(demo.location)} status", "Start your own with: memlib init")


@command("probe")
@click.argument("location", required=False)
def probe_command(location: str | None, as_json: bool) -> None:
    """Find out what a store can do, by trying it.

    It works in a scratch folder, which it removes. If a library is there, the dated result is filed in it.
    """
    from memlib.library import Library

    found, receipt = Library.probe(location or chosen())
    if as_json:
        say_json({**vars(found), "consequences": found.consequences, "filed": plain_data(receipt)})
    else:
        say(*_capability_table(found), "", *found.consequences)
        if receipt:
            say(receipt_line(receipt))
    if found.leftover:
        warn(f"The scratch {found.leftover} could not be removed. It is safe to delete.")
    if receipt and receipt.queued:
        sys.exit(ExitCode.TRY_LATER)


def _capability_table(found: "Probe") -> list[str]:
    rows = [(each.name, _WORKS[each.works], each.detail) for each in found.capabilities]
    lag = "untried" if found.read_lag is None else f"{found.read_lag:.1f} s"
    return table([("Capability", "Works", ""), *rows, ("read lag", lag, "")])


@command("init")
@click.argument("location", required=False)
@click.option("--name", help="What to call it, as in `memlib -L NAME`. [default: the folder's name]")
@click.option("--owner", help="Whose memory it is.")
@click.option("--seed", metavar="FILE", help="A document to start from. It is sorted into long-term and short-term.")
@click.option(
    "--complete", is_flag=True, help="Create missing core files, when you know that they are not still syncing."
)
def init_command(
    location: str | None, name: str | None, owner: str | None, seed: str | None, complete: bool, as_json: bool
) -> None:
    """Build a library, or register one that exists.

    It is built in LOCATION/Memory, by default in ~/memlib/main. No file is ever replaced: of a library that is
    there already, memlib reports how it read it. Exits 3 if a core file is missing or unreadable.

    \b
      memlib init ~/Dropbox/Notes --name notes
      memlib init git:~/notes
    """
    from memlib.library import Library

    text = None if seed is None else _seed_text(seed)
    built = Library.init(location or chosen(), name=name, owner=owner, seed=text, complete=complete)
    if as_json:
        say_json(built)
    else:
        _say_built(built)
    warn(*built.notices, *built.problems)
    if built.problems:
        sys.exit(ExitCode.NEEDS_A_PERSON)


def _seed_text(path: str) -> str:
    from memlib.format.encoding import NotText, read_text

    try:
        return read_text(read_input(path, MAX_SEED_BYTES))
    except NotText as cause:
        raise BadInput(f"The seed {path} {cause}. Nothing was written. Save it as plain text or Markdown.") from None


def _say_built(built: "Built") -> None:
    if built.probe:
        say(f"Built the library {built.name} in {built.location}, and verified {', '.join(built.created)}.")
        say(
            *built.probe.consequences[:1],
            f"Next: memlib -L {shlex.quote(built.name)} file --subject SUBJECT --long 'LINE'",
        )
    else:
        say(f"Registered the library in {built.location} as {built.name}. Nothing in it was changed.")
        say("Read as:", *(f"  {line}" for line in built.understood))
    if built.not_understood:
        say("Not understood:", *(f"  {line}" for line in built.not_understood))
