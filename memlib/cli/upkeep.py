"""The commands that look after a library."""

import shlex
import sys

import click

from memlib.cli.options import command, library
from memlib.cli.output import ExitCode, counted, progress, say, say_json, warn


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
    source = library()
    copied = source.copy(location, switch=switch, progress=progress)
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
