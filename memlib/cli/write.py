"""`file` and `absorb`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from memlib.cli.options import command, library, read_input
from memlib.cli.output import ExitCode, counted, say, say_json, warn
from memlib.format.markdown import excerpt
from memlib.format.note import MAX_BYTES

if TYPE_CHECKING:
    from memlib.absorb.outcome import PassResult
    from memlib.filing import Receipt

SHOWN = 12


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
        receipt = library().file_addendum(read_input(path, MAX_BYTES), subject=subject, title=title, writer=writer)
    elif subject is None or not any(lines.values()):
        raise click.UsageError("Give --subject and at least one of --long, --short, --drop and --pointer; or a PATH.")
    else:
        receipt = library().file(subject, title=title, writer=writer, **lines)
    say_json(receipt) if as_json else say(receipt_line(receipt))
    warn(*receipt.notices)
    if receipt.queued:
        sys.exit(ExitCode.TRY_LATER)


def receipt_line(receipt: "Receipt") -> str:
    place = f"{receipt.library} ({receipt.location})"
    if receipt.queued:
        return f"{receipt.file} is queued, not saved. It is safe on this machine, and goes to {place} at its next use."
    return f"Filed {receipt.file} in {place}."


@command("absorb")
@click.option("--dry-run", is_flag=True, help="Show the changes as a diff, and write nothing.")
def absorb_command(dry_run: bool, as_json: bool) -> None:
    """Merge the waiting addenda into the core files.

    Long blocks are appended word for word, state is brought up to date, and the addenda move to absorbed/. A pass
    that was interrupted is finished first. Exits 3 if an addendum is held, and 75 if another pass is running.
    """
    result = library().absorb(dry_run=dry_run)
    if as_json:
        say_json(result)
    else:
        say(*filter(None, [result.diff]), *summary(result))
    warn(*(notice for each in (*result.finished, result) for notice in each.notices))
    warn(*(f"{held.file} is held and stays in the root: {held.text}" for held in result.held))
    if result.held:
        sys.exit(ExitCode.NEEDS_A_PERSON)


def summary(result: "PassResult", verb: str = "Absorbed") -> Iterator[str]:
    """What went where, what left state, and what needs attention."""
    for earlier in result.finished:
        yield from summary(earlier, "Finished an earlier pass, which absorbed")
    addenda = counted(len(result.absorbed), "addendum", "addenda")
    if result.pass_id:
        yield f"{verb} {addenda} (pass {result.pass_id})."
    elif result.absorbed or result.removed:
        yield f"Would absorb {addenda}. Nothing was written."
    elif not result.finished:
        yield "Nothing to absorb."
    yield from (f"  {file}: {counted(count, 'new entry', 'new entries')}" for file, count in result.entries.items())
    if result.items:
        yield "  State: " + ", ".join(f"{subject} ({count})" for subject, count in result.items.items())
    if result.pointers:
        yield f"  Index: {counted(result.pointers, 'new pointer')}"
    lists = {
        "Left state": [f"{each.subject}: {excerpt(each.text)}, {each.reason}" for each in result.removed],
        "Carried up": [excerpt(text) for text in result.carried_up],
        "Corrected": result.corrections,
    }
    for title, lines in lists.items():
        yield from [f"{title}:", *(f"  {line}" for line in lines[:SHOWN])] if lines else ()
        if len(lines) > SHOWN:
            yield f"  and {len(lines) - SHOWN} more" + (
                f": see `memlib read {result.pass_id}`" if result.pass_id else ""
            )
    if result.held or result.notices:
        yield f"Needs attention: {len(result.held)} held, {counted(len(result.notices), 'notice')}."
