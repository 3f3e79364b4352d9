"""The commands of the daily loop that write: `file` and `absorb`."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memlib import messages
from memlib.cli.options import chosen_library, command, library, read_input
from memlib.cli.output import ExitCode, emit, warn
from memlib.errors import BadInput
from memlib.format.addendum import MAX_NOTE_BYTES
from memlib.local.invocation import command_line, quoted, runnable

if TYPE_CHECKING:
    from memlib.format.manifest import Notice
    from memlib.passes.result import PassResult

MAX_PLAN_BYTES = 100 * 1024 * 1024


@command("file")
@click.argument("path", required=False)
@click.option("-s", "--subject", help="What the note is about. This routes it.")
@click.option("--title", help="The title of its entry in the record. [default: the subject]")
@click.option("--writer", help="Who is filing, such as an assistant's name.")
@click.option("--long", multiple=True, metavar="LINE", help="Something that will stay true. It is kept word for word.")
@click.option("--short", multiple=True, metavar="LINE", help="How something stands now.")
@click.option(
    "--drop", multiple=True, metavar="LINE", help="What is done or no longer true: its reference, or a quoted item."
)
@click.option("--pointer", "pointers", multiple=True, metavar="LINE", help="A file elsewhere: 'Title · ID · note'.")
def file_command(
    path: str | None,
    subject: str | None,
    title: str | None,
    writer: str | None,
    **lines: tuple[str, ...],
) -> None:
    """File a note as a new addendum.

    Give its lines as flags, or a whole addendum as PATH (- for standard input). A LINE is one item's text, its tag
    included: start it with [stated] only if the user said it, and with [inferred] if it is a conclusion.

    After a key, (also) adds a value, (now) replaces the earlier ones and (no longer) ends one. With none of them, the
    earlier value stays in sight. The receipt says what the note did, and which lines it may have outdated.

    \b
      memlib file --subject garden --long '[stated] no pesticides' --short 'Seeds: ordered'
      memlib file --subject me --long '[stated] allergy (also): kiwi (always)'
      memlib file --subject me --long '[stated] address (now): 4 Quay Road'
      memlib file --drop k3f9xa
    """
    if path is not None and any(lines.values()):
        raise click.UsageError("Give either a whole addendum as PATH or lines as flags, not both.")
    if path is not None and " " in path and not os.path.lexists(path):
        advice = command_line(f"file --subject {quoted(subject or 'SUBJECT')} --long", path, library=chosen_library())
        raise BadInput(f"There is no file “{path}”, so nothing was filed. If those words are the note, run `{advice}`.")
    if path is not None:
        receipt = library().file_addendum(read_input(path, MAX_NOTE_BYTES), subject=subject, title=title, writer=writer)
    elif not any(lines.values()) or (subject is None and not lines["drop"]):
        raise click.UsageError("Give --subject and at least one of --long, --short, --drop and --pointer; or a PATH.")
    else:
        receipt = library().file(subject, title=title, writer=writer, **lines)
    emit(receipt, messages.receipt_for_person(receipt))
    warn(*receipt.notices)
    if receipt.queued:
        sys.exit(ExitCode.TRY_LATER)


@command("absorb")
@click.option("--dry-run", is_flag=True, help="Show the changes as a diff, and write nothing.")
@click.option("--no-model", is_flag=True, help="Use the rules alone, although a model is configured.")
@click.option("--plan-out", metavar="FILE", help="Write the plan as a document to edit (- for standard output).")
@click.option("-s", "--subject", help="With --plan-out: only this subject is to be edited.")
@click.option("--plan", metavar="FILE", help="Audit an edited plan and commit it (- for standard input).")
@click.option("--editor", default="a plan file", metavar="NAME", help="With --plan: who edited it, for the manifest.")
@click.option("--packet-out", metavar="FILE", help="With --plan: write what a second reader needs, and commit nothing.")
@click.option("--reader", metavar="NAME", help="Who read the edits: a name, `model` to have it read them, or `nobody`.")
@click.option("--reject", nargs=2, multiple=True, metavar="SUBJECT WHY", help="A rewrite that the reader turned down.")
def absorb_command(
    dry_run: bool,
    no_model: bool,
    plan_out: str | None,
    subject: str | None,
    plan: str | None,
    editor: str,
    packet_out: str | None,
    reader: str | None,
    reject: tuple[tuple[str, str], ...],
) -> None:
    """Merge the waiting addenda into the core files.

    Long blocks are appended word for word, state is brought up to date, and the addenda move to absorbed/. A pass
    that was interrupted is finished first. Exits 3 if an addendum is held, and 75 if another pass is running.

    \b
    To rewrite state with judgement, under an audit that lets no line be lost:
      memlib absorb --plan-out plan.md
      memlib absorb --plan plan.md
    """
    if (plan_out and plan) or (subject and not plan_out) or (packet_out and not plan):
        raise click.UsageError("Give --plan-out, perhaps with --subject; or --plan, perhaps with --packet-out.")
    text = read_input(plan, MAX_PLAN_BYTES) if plan else None
    if plan_out:
        _emit_document(library().plan(subject), plan_out, f"Edit it, then run {runnable('absorb --plan', plan_out)}.")
    elif packet_out:
        then = "Once it is read, commit with --reader NAME, and --reject SUBJECT WHY for any that was turned down."
        _emit_document(library().packet(text), packet_out, then)
    else:
        result = library().absorb(
            dry_run=dry_run, model=not no_model, plan=text, editor=editor, reader=reader, reject=dict(reject)
        )
        emit_pass(result)


def _emit_document(text: str, path: str, next_step: str) -> None:
    """Save a plan or a packet at the path, or print it if the path is `-`."""
    if path == "-":
        emit({"text": text}, text)
    else:
        _save_document(text, path)
        emit({"file": path}, f"Wrote {path}. The library is unchanged. {next_step}")


def _save_document(text: str, path: str) -> None:
    """Write a plan or a packet. It replaces only its own kind, so that a slip of the hand costs no other file."""
    target = Path(path)
    title = text.partition("\n")[0]
    # Without its NUL bytes, a title that was saved as UTF-16 is found too.
    old = target.read_bytes().replace(b"\0", b"") if target.is_file() else b""
    if old.strip() and title[:30].encode() not in old[:200]:
        raise BadInput(f"{path} is there already and is something else, so nothing was written. Give another name.")
    try:
        target.write_bytes(text.encode(errors="replace"))
    except OSError as error:
        raise BadInput(
            f"{path} cannot be written: {error.strerror}. The library is unchanged. Check the path."
        ) from None


def emit_pass(result: PassResult) -> None:
    """Print what a pass did, after its diff if it was a dry run. Exits 3 if an addendum is held."""
    diff = [result.diff] if result.diff else []
    emit(result, [*diff, *messages.pass_for_person(result)])
    warn(*messages.pass_warnings(result))
    exit_if_held(result.held)


def exit_if_held(held: Sequence[Notice]) -> None:
    """Name the addenda that a pass held, and exit 3, if there are any."""
    if held:
        warn(*(f"{each.file} is held and stays in the root: {each.text}" for each in held))
        sys.exit(ExitCode.NEEDS_A_PERSON)
