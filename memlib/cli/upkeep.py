"""The commands that look after a library."""

import shlex
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from memlib.cli import progress
from memlib.cli.asking import confirmed, left_undone
from memlib.cli.options import command, library, yes_unneeded
from memlib.cli.output import ExitCode, say, say_json, show, warn
from memlib.format.amounts import counted

if TYPE_CHECKING:
    from memlib.commands.doctor.findings import Finding


@command("copy")
@click.argument("location")
@click.option("--switch", is_flag=True, help="Afterwards, use the copy under this library's name.")
def copy_command(location: str, switch: bool, as_json: bool) -> None:
    """Copy the library to another store.

    Every file is verified, the index gets the new IDs, and the source is left as it is. If it stops, run it again.
    Exits 3 if a file could not be read.

    \b
      memlib copy gdrive:/Notes --switch
    """
    copied = library().copy(location, switch=switch, progress=progress.count)
    if as_json:
        say_json(copied)
    else:
        say(f"Copied to {copied.location}, and verified {counted(copied.files, 'file')}. The source is unchanged.")
        if switch:
            say("memlib now uses the copy. Point your other machines and assistants at it too.")
        else:
            say(f"To use it: memlib init {shlex.quote(copied.location)} --name NAME")
    warn(*copied.notices, *(f"{each.file} was not copied: {each.text}" for each in copied.left_behind))
    if copied.left_behind:
        sys.exit(ExitCode.NEEDS_A_PERSON)


@command("doctor")
@click.option("--fix", is_flag=True, help="Make the repairs that lose nothing. It asks before it restores text.")
@click.option("--yes", is_flag=True, help="With --fix, restore text without asking.")
@click.option("--accept", multiple=True, metavar="ID", help="Keep this finding quiet from now on.")
def doctor_command(fix: bool, yes: bool, accept: tuple[str, ...], as_json: bool) -> None:
    """Check the library, and the record against the archive.

    Each finding has an ID and a remedy. A later edit by a person is only a notice. Exits 3 if there is a finding.
    """

    def agree(findings: "Sequence[Finding]") -> bool:
        if not yes:
            show(["These repairs restore text:", *(f"  {each.file}: {each.text}" for each in findings)], as_json)
        if confirmed("Make them?", yes):
            return True
        left_undone("Those repairs were not made.")
        return False

    report = library().doctor(fix=fix, agree=agree, accept=accept)
    if as_json:
        say_json(report)
    else:
        say(*(f"Fixed: {finding.file}: {finding.text}." for finding in report.fixed))
        say(*(f"[{each.id}] {each.file}: {each.text}.\n         {each.remedy}" for each in report.findings))
        quiet = f" {len(report.accepted)} accepted earlier." if report.accepted else ""
        if report.findings:
            say(f"{counted(len(report.findings), 'finding')}. To leave one as it is: memlib doctor --accept ID.{quiet}")
        else:
            say(f"No findings.{quiet}")
    warn(*report.notices)
    if report.findings:
        sys.exit(ExitCode.NEEDS_A_PERSON)


@command("undo")
@yes_unneeded
def undo_command(as_json: bool) -> None:
    """Take the last pass back.

    That may be an absorb, a retire, a split or an alias. Its addenda wait again, and the core files are as before. What
    you have edited elsewhere in them stays. It refuses if you have edited the pass's own text, or a file that a split
    wrote. Run it again to take back the pass before.
    """
    undone = library().undo()
    restored = f" Restored {', '.join(undone.files)}." if undone.files else ""
    waiting = f" {counted(len(undone.waiting), 'addendum waits', 'addenda wait')} again." if undone.waiting else ""
    archived = "".join(f" The file that it started is now absorbed/{name}." for name in undone.archived)
    if as_json:
        say_json(undone)
    else:
        say(f"Undid pass {undone.pass_id}.{restored}{waiting}{archived}")
