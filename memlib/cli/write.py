"""`file`."""

import sys
from typing import TYPE_CHECKING

import click

from memlib.cli.options import command, library, read_input
from memlib.cli.output import ExitCode, say, say_json, warn
from memlib.format.addendum import MAX_NOTE_BYTES

if TYPE_CHECKING:
    from memlib.commands.file import Receipt


@command("file")
@click.argument("path", required=False)
@click.option("-s", "--subject", help="What the note is about. This routes it.")
@click.option("--title", help="The title of its entry in the record. [default: the subject]")
@click.option("--writer", help="Who is filing, such as an assistant's name.")
@click.option("--long", multiple=True, metavar="LINE", help="Something that will stay true. It is kept word for word.")
@click.option("--short", multiple=True, metavar="LINE", help="How something stands now.")
@click.option("--drop", multiple=True, metavar="LINE", help="A state item that is resolved: quote it and say why.")
@click.option("--pointer", "pointers", multiple=True, metavar="LINE", help="A file elsewhere: 'Title · ID · note'.")
def file_command(
    path: str | None,
    subject: str | None,
    title: str | None,
    writer: str | None,
    as_json: bool,
    **lines: tuple[str, ...],
) -> None:
    """File a note as a new addendum.

    Give its lines as flags, or a whole addendum as PATH (- for standard input). A LINE is one item's text, its tag
    included: start it with [stated] only if the user said it, and with [inferred] if it is a conclusion.

    \b
      memlib file --subject garden --long '[stated] no pesticides' --short 'Seeds: ordered'
    """
    if path is not None and any(lines.values()):
        raise click.UsageError("Give either a whole addendum as PATH or lines as flags, not both.")
    if path is not None:
        receipt = library().file_addendum(read_input(path, MAX_NOTE_BYTES), subject=subject, title=title, writer=writer)
    elif subject is None or not any(lines.values()):
        raise click.UsageError("Give --subject and at least one of --long, --short, --drop and --pointer; or a PATH.")
    else:
        receipt = library().file(subject, title=title, writer=writer, **lines)
    if as_json:
        say_json(receipt)
    else:
        say(receipt_line(receipt))
    warn(*receipt.notices)
    if receipt.queued:
        sys.exit(ExitCode.TRY_LATER)


def receipt_line(receipt: "Receipt") -> str:
    place = f"{receipt.library} ({receipt.location})"
    if receipt.queued:
        return f"{receipt.file} is queued, not saved. It is safe on this machine, and goes to {place} at its next use."
    return f"Filed {receipt.file} in {place}."
