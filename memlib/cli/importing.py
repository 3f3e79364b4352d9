"""`import`."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from memlib.cli.options import command, library
from memlib.cli.output import ExitCode, say, say_json, warn
from memlib.cli.progress import Steps
from memlib.format.amounts import counted

if TYPE_CHECKING:
    from memlib.commands.importers.report import Imported, Skipped

_NAMED = 8


@command("import")
@click.argument("path")
@click.option("--dry-run", is_flag=True, help="Show what would be added. No model is asked, and nothing is written.")
def import_command(path: str, dry_run: bool, as_json: bool) -> None:
    """Bring in another tool's memory, or your old conversations.

    Existing memory keeps its words and needs no model: Markdown files and folders, Claude Code memory, OpenClaw,
    basic-memory, the reference MCP server's JSONL, a structured memory folder, a SQLite facts table. ChatGPT and
    claude.ai exports, and Claude Code and Codex transcripts, are distilled by the configured model. A second import
    adds only what is new.

    \b
      memlib import ~/.openclaw/workspace
      memlib import --dry-run ~/Downloads/chatgpt-export.zip
    """
    if not path:
        raise click.UsageError("PATH is empty. Give a file, a folder or a ZIP archive.")
    result = library().import_path(path, dry_run=dry_run, progress=Steps())
    warn(*_skipped_lines(result.skipped), *result.failed)
    if as_json:
        say_json(result)
    else:
        say(*_outcome_lines(result))
    if result.failed or any(skipped.damaged for skipped in result.skipped):
        sys.exit(ExitCode.NEEDS_A_PERSON)


def _skipped_lines(skipped: Sequence["Skipped"]) -> Iterator[str]:
    by_cause = defaultdict(list)
    for one in skipped:
        by_cause[one.damaged, one.cause].append(one.place + (f" ({one.times} times)" if one.times > 1 else ""))
    for (damaged, cause), places in by_cause.items():
        more = f"; and {len(places) - _NAMED} more, which --json lists" if len(places) > _NAMED else ""
        yield f"{'Skipped as damaged' if damaged else 'Skipped'}: {cause}. In {'; '.join(places[:_NAMED])}{more}."


def _outcome_lines(result: "Imported") -> Iterator[str]:
    yield f"Recognised: {', '.join(result.formats)}."
    had = f"{counted(result.known, 'item')} already there"
    if result.added:
        subjects = [f"{subject} ({count})" for subject, count in result.subjects.items()]
        more = f" and {len(subjects) - _NAMED} more" if len(subjects) > _NAMED else ""
        verb = "Would add" if result.dry_run else "Added"
        place = f"{result.library} ({had})" if result.known else result.library
        yield f"{verb} {counted(result.added, 'item')} to {place}, under {', '.join(subjects[:_NAMED])}{more}."
    elif result.known or not result.conversations:
        yield f"Nothing is new: {had}."
    if result.conversations:
        read = f"{counted(result.conversations, 'conversation')}: {counted(result.turns, 'new turn')}"
        calls = f"{counted(result.windows, 'call')} to the model"
        kept = f"{counted(result.facts, 'fact')} and {counted(result.episodes, 'episode')}"
        if result.dry_run:
            yield f"{read}, which would take {calls}."
        elif result.turns or not result.failed:
            yield f"{read}. {calls} gave {kept}." if result.windows else f"{read}, and nothing to file."
    if result.dry_run:
        yield "Nothing was sent or written."
    elif result.addenda:
        yield f"Filed {counted(len(result.addenda), 'addendum', 'addenda')}. `memlib absorb` merges what is waiting."
