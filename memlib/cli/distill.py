"""`distill`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from memlib.cli.flush import switch_or_show
from memlib.cli.options import command, library
from memlib.cli.output import ExitCode, say, say_json, warn
from memlib.cli.progress import overwrite
from memlib.format.amounts import counted

if TYPE_CHECKING:
    from memlib.commands.distill.run import Distilled

_FLUSH = {"on": True, "off": False, "show": None}
_NAMED = 10


@command("distill")
@click.argument("path", required=False)
@click.option("--dry-run", is_flag=True, help="Count what is unread. No model is asked, and nothing is written.")
@click.option("--again", is_flag=True, help="Read the transcript from its start.")
@click.option("--flush", type=click.Choice(list(_FLUSH)), help="Let the hooks distil into this library.")
@click.option("--yes", is_flag=True, help="With --flush on, switch it on without asking.")
@click.option("--background", is_flag=True, hidden=True)
def distill_command(
    path: str | None, dry_run: bool, again: bool, flush: str | None, yes: bool, background: bool, as_json: bool
) -> None:
    """Turn a transcript into facts and an episode.

    What is new since the last run goes to the configured model. A fact is kept only if it is durable, short and in
    your own words, and each refusal is shown with its reason.

    \b
      memlib distill ~/.claude/projects/-home-ida-tides/5f0c.jsonl
      memlib distill --flush on
    """
    if (path is None) == (flush is None) or (flush and (dry_run or again)):
        raise click.UsageError("Give either a transcript as PATH, or --flush alone.")
    if flush:
        switch_or_show(_FLUSH[flush], yes, as_json)
        return
    assert path is not None
    if background:
        result = library().distill_unattended(path)
    else:
        result = library().distill(path, dry_run=dry_run, again=again, progress=_show_progress)
        overwrite("")
    if as_json:
        say_json(result)
    else:
        say(*_verdict_lines(result), _outcome(result, dry_run))
    warn(*(f"Skipped: {cause}." for cause in result.damaged[:_NAMED]))
    if len(result.damaged) > _NAMED:
        warn(f"And {len(result.damaged) - _NAMED} more were skipped.")
    warn(*(f"{failure} The next run reads this window again." for failure in result.failed))
    if result.queued:
        warn("The store cannot be reached. What was kept is queued, and goes there at the library's next use.")
    if result.failed or result.queued:
        sys.exit(ExitCode.FAILED if result.failed else ExitCode.TRY_LATER)


def _show_progress(so_far: "Distilled") -> None:
    overwrite(f"{counted(so_far.turns, 'turn')} read")


def _verdict_lines(result: "Distilled") -> Iterator[str]:
    for verdict in result.kept:
        yield f"kept     {verdict.key}: {verdict.value} (turn {verdict.turn})"
    for verdict in result.refused:
        yield f"refused  {verdict.key}: {verdict.value} (turn {verdict.turn}) — {verdict.reason}"


def _outcome(result: "Distilled", dry_run: bool) -> str:
    turns, windows = counted(result.turns, "new turn"), counted(result.windows, "window")
    if not (result.turns or result.windows):
        return "Nothing was filed." if result.failed else "Nothing is new since the last run."
    if not result.windows:
        return f"{turns} of only small talk or errands, so there is nothing to send or file."
    if dry_run:
        return f"{turns} would go to the model in {windows}. Nothing was sent or written."
    filed = f"{counted(len(result.addenda), 'addendum', 'addenda')} and {counted(len(result.episodes), 'episode')}"
    return f"Read {turns} in {windows}: {len(result.kept)} kept, {len(result.refused)} refused. Filed {filed}."
