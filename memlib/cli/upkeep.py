"""The commands that look after a library: checking, tidying, restructuring, upgrading and moving it."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

import click

from memlib import messages
from memlib.cli.checklist import Checklist, numbers_option, outcome_lines, plan_lines
from memlib.cli.options import command, library, yes_unneeded
from memlib.cli.output import ExitCode, emit, prompt, table, wants_json, warn
from memlib.cli.terminal import can_ask, confirmed, confirmed_step, give_up, left_undone, show, show_count
from memlib.cli.write import emit_pass, exit_if_held
from memlib.errors import BadInput
from memlib.format.amounts import counted
from memlib.format.markdown import one_line, without_marks
from memlib.local.invocation import command_line, runnable

if TYPE_CHECKING:
    from memlib.commands.carry.run import Carried, Carry
    from memlib.commands.copy import Copied
    from memlib.commands.doctor.findings import Finding
    from memlib.commands.doctor.run import Report
    from memlib.commands.editor.retire import Stale, StaleItem
    from memlib.commands.restructure.alias import Aliased
    from memlib.commands.upgrade.run import Upgraded

_RETIRE_ANSWERS = {answer: verb for verb in ("keep", "confirm", "promote", "drop") for answer in (verb, verb[0])}


@command("doctor")
@click.option("--fix", is_flag=True, help="Make the repairs that lose nothing. It asks before it restores text.")
@click.option("--yes", is_flag=True, help="With --fix, restore text without asking.")
@click.option("--accept", multiple=True, metavar="ID", help="Keep this finding quiet until it changes.")
@click.option("--set-aside", multiple=True, metavar="FILE", help="Move this held file, unchanged, into absorbed/.")
def doctor_command(fix: bool, yes: bool, accept: tuple[str, ...], set_aside: tuple[str, ...]) -> None:
    """Check the library, and the record against the archive.

    Each finding has an ID and a remedy. A later edit by a person is only a notice. Exits 3 if something is wrong with
    the files. A reminder, such as an open question, is listed too, but leaves the exit code as it is.
    """

    def agree(findings: Sequence[Finding]) -> bool:
        repairs = ["These repairs restore text:", *(f"  {each.file}: {each.text}" for each in findings)]
        return confirmed_step(repairs, "Make them?", yes, if_declined="Those repairs were not made.")

    opened = library()
    for name in set_aside:
        show([str(opened.set_aside(name))])
    report = opened.doctor(fix=fix, agree=agree, accept=accept)
    emit(report, _doctor_lines(report))
    warn(*report.notices)
    if report.findings:
        sys.exit(ExitCode.NEEDS_A_PERSON)


def _doctor_lines(report: Report) -> Iterator[str]:
    yield from (f"Fixed: {each.cause}" for each in report.fixed)
    standing = [*report.findings, *report.reminders]
    yield from (f"[{each.id}] {each.cause}\n         {each.remedy}".rstrip() for each in standing)
    counts = [(len(report.findings), "finding"), (len(report.reminders), "reminder")]
    summary = [" and ".join(counted(*each) for each in counts if each[0]) + "." if standing else "No findings."]
    if any(each.acceptable for each in standing):
        summary.append(f"To leave one as it is, run {runnable('doctor --accept ID')}.")
    if report.accepted:
        summary.append(f"{len(report.accepted)} accepted earlier.")
    yield " ".join(summary)


@command("retire")
@click.option("--days", type=click.IntRange(min=0), metavar="N", help="Unconfirmed for N days. [default: tidy.days]")
@click.option("-s", "--subject", help="Only this subject's items.")
@click.option("--keep", multiple=True, metavar="ID", help="It stays as it is, like any that you do not name.")
@click.option("--confirm", multiple=True, metavar="ID", help="It is still true today.")
@click.option("--promote", multiple=True, metavar="ID", help="It will stay true: move it to the record.")
@click.option("--drop", multiple=True, metavar="ID", help="It is over. The pass's manifest keeps its text.")
@click.option("--model", is_flag=True, help="Let the configured model decide, under the audit.")
@click.option("--dry-run", is_flag=True, help="Show the changes as a diff, and write nothing.")
@click.option("--yes", is_flag=True, help="Ask nothing. `--drop all` needs this without a terminal.")
def retire_command(
    days: int | None,
    subject: str | None,
    model: bool,
    dry_run: bool,
    yes: bool,
    **decisions: tuple[str, ...],
) -> None:
    """Review the state that nobody has confirmed lately.

    On a terminal it asks about each item; otherwise it lists them with their IDs. An ID of `all` means every item that
    is not named. The pass also moves "Carried up from state notes" into the record. `memlib undo` takes it back.

    \b
      memlib retire --days 14 --confirm 3f9c01aa --drop all --yes
    """
    opened = library()
    is_decided = model or any(decisions.values())
    may_ask = not (yes or dry_run)
    if may_ask and not is_decided:
        stale = opened.stale(days, subject)
        if wants_json() or not can_ask():
            emit(stale, _stale_lines(stale), asides=_retire_advice(stale))
            return
        decisions = _ask_about(stale)
    elif may_ask and "all" in decisions["drop"]:
        stale = opened.stale(days, subject)
        show(_stale_lines(stale))
        if stale.items and not confirmed("Drop all that you did not name?", yes=False):
            give_up()
    emit_pass(opened.retire(days, subject, model=model, dry_run=dry_run, **decisions))


def _stale_lines(stale: Stale) -> Iterator[str]:
    yield from table((item.id, *_stale_columns(item)) for item in stale.items)
    yield _stale_count(stale)


def _stale_columns(item: StaleItem) -> tuple[str, str, str]:
    earlier = (f" (earlier: {one_line(without_marks(text))})" for text in item.earlier)
    return str(item.day or "undated"), item.subject, one_line(without_marks(item.text)) + "".join(earlier)


def _stale_count(stale: Stale) -> str:
    return f"{counted(len(stale.items), 'item')} unconfirmed for {counted(stale.days, 'day')}."


def _retire_advice(stale: Stale) -> Iterator[str]:
    if stale.items:
        yield "Nothing was written. Decide with --confirm, --promote and --drop, each taking an ID or `all`."
    if stale.carried_up:
        yield (
            f"{counted(len(stale.carried_up), 'carried-up line')} will move to the record: {runnable('retire --yes')}."
        )


def _ask_about(stale: Stale) -> dict[str, tuple[str, ...]]:
    """Ask what is to become of each item, and return the IDs under each answer."""
    warn(_stale_count(stale))
    decisions: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for item in {item.id: item for item in stale.items}.values():
        decisions[_ask_about_item(item)] += (item.id,)
    return decisions


def _ask_about_item(item: StaleItem) -> str:
    """Ask whether to keep, confirm, promote or drop an item. Raises `BadInput` at the end of input.

    Only a letter or a whole word is an answer, so that "don't" drops nothing.
    """
    question = "".join(filter(str.isprintable, "  ".join(_stale_columns(item))))
    while True:
        prompt(f"{question}\n  [k]eep, [c]onfirm, [p]romote or [d]rop? [k] ")
        line = sys.stdin.readline()
        if not line:
            raise BadInput(
                f"The review was broken off, so nothing was written. Run {runnable('retire')} to start again."
            )
        if verb := _RETIRE_ANSWERS.get(line.strip().lower() or "keep"):
            return verb


@command("split")
@click.argument("subject", nargs=-1, required=True)
@click.option("--add", multiple=True, metavar="NUMBERS", callback=numbers_option, help="Move these too: 3,7-9.")
@click.option("--leave", multiple=True, metavar="NUMBERS", callback=numbers_option, help="Leave these where they are.")
@click.option("--all", "everything", is_flag=True, help="List every entry, even if nothing ties it to the subject.")
@click.option("--dry-run", is_flag=True, help="Print the list and write nothing.")
@click.option("--yes", is_flag=True, help="Move what is ticked without asking.")
def split_command(
    subject: tuple[str, ...], add: set[int], leave: set[int], everything: bool, dry_run: bool, yes: bool
) -> None:
    """Move a subject's record into a file of its own.

    It lists the entries that it will move, and hand-written ones that may belong, and asks. The text moves word for
    word, and the subject's state stays in short-term. With no entries it starts an empty file, and where the subject
    has a file it gathers what is still elsewhere.

    \b
      memlib split garden --dry-run
      memlib split garden --add 4 --leave 9 --yes
    """
    checklist = Checklist(everything, yes)
    only_lists = dry_run or not (yes or can_ask())
    result = library().split(" ".join(subject), add=add, leave=leave, dry_run=only_lists, review=checklist.review)
    emit(result, plan_lines(result, everything) if only_lists else outcome_lines(result))
    could_not_ask = only_lists and not dry_run
    if checklist.declined or (could_not_ask and (result.is_new or result.moved)):
        give_up()


@command("alias")
@click.argument("old")
@click.argument("new")
@click.option("--dry-run", is_flag=True, help="Say what would happen and write nothing.")
@yes_unneeded
def alias_command(old: str, new: str, dry_run: bool) -> None:
    """Make two names one subject.

    OLD's state items join NEW's entry, and notes filed under OLD, waiting or to come, go to NEW's entry and file.
    If nothing is filed under NEW yet, this renames the subject. `memlib undo` takes it back.

    \b
      memlib alias "veg patch" garden
    """
    done = library().alias(old, new, dry_run=dry_run)
    emit(done, _alias_line(done, dry_run))
    warn(*done.notices)


def _alias_line(done: Aliased, dry_run: bool) -> str:
    verb, moved = ("would be", "would move") if dry_run else ("is now", "moved")
    if not done.changes:
        verb = "is already"
    items = f" {counted(done.items, 'state item')} {moved}." if done.items else ""
    return f"“{done.old}” {verb} another name for “{done.new}”, with its record in {done.file}.{items}"


@command("undo")
@click.argument("pass_id", metavar="[PASS-ID]", required=False)
@yes_unneeded
def undo_command(pass_id: str | None) -> None:
    """Take the last pass back.

    That may be an absorb, a retire, a split or an alias. Its addenda wait again, and the core files are as before. What
    you have edited elsewhere in them stays. It refuses if you have edited the pass's own text, or a file that a split
    wrote. Run it again to take back the pass before. With PASS-ID, it refuses unless that is the last pass.
    """
    undone = library().undo(pass_id)
    restored = f" Restored {', '.join(undone.files)}." if undone.files else ""
    waiting = f" {counted(len(undone.waiting), 'addendum waits', 'addenda wait')} again." if undone.waiting else ""
    archived = "".join(f" The file that it started is now absorbed/{name}." for name in undone.archived)
    emit(undone, f"Undid pass {undone.pass_id} in the library {undone.library}.{restored}{waiting}{archived}")


@command("carry")
@click.argument("id", required=False)
@click.option("--at", metavar="POSITION", help="With ID, another position: end, 'after \"LINE\"' or 'entry N'.")
@click.option("--yes", is_flag=True, help="Add the texts without asking.")
def carry_command(id: str | None, at: str | None, yes: bool) -> None:
    """Add waiting text to a file outside the library.

    It shows each text that a note left for a file in External Pointers, or the one with this ID, and asks. Without a
    terminal or --yes it only lists them. If a text is refused it exits 3, or 1 where --yes carried nothing.
    """
    shown: set[str] = set()

    def agree(text: Carry) -> bool:
        shown.add(text.id)
        show(_carry_description(text))
        return confirmed("Take it out of state?" if text.is_there else "Add it to that file?", yes)

    can_agree = yes or can_ask()
    result = library().carry(id, agree=agree if can_agree else False, at=at)
    emit(result, _carry_lines(result, shown))

    outcomes = {text.outcome for text in result.texts}
    for text in result.texts:
        if text.outcome == "refused":
            warn(f"[{text.id}] was refused and stays in state. {text.refusal}")
    if "waiting" in outcomes and not can_agree:
        left_undone("Nothing was written. To carry only one text, give its ID.")
    if names := result.in_addenda:
        warn(f"More waits in {messages.addenda(len(names))} ({', '.join(names)}). Run {runnable('absorb')}.")
    if "refused" in outcomes:
        sys.exit(ExitCode.FAILED if yes and "carried" not in outcomes else ExitCode.NEEDS_A_PERSON)


def _carry_lines(result: Carried, shown: Collection[str]) -> Iterator[str]:
    """Describe the texts that no question has shown, and then say which were carried."""
    if not result.texts:
        yield "No text waits in state to be carried."
    for text in result.texts:
        if text.id not in shown:
            yield from _carry_description(text)
    for text in result.texts:
        if text.outcome == "carried":
            yield f"[{text.id}] is in {text.target}, verified, and has left state."


def _carry_description(text: Carry) -> list[str]:
    fields = {"File": text.target, "Position": text.position}
    if text.position and text.is_there:
        fields["Position"] = f"{text.position}, where it stands already"
    return [
        f"[{text.id}] {text.subject or 'state'}: carry to {text.destination}",
        *(f"  {name}: {value}" for name, value in fields.items() if value),
        "",
        *text.text.split("\n"),
        "",
    ]


@command("upgrade")
@click.option("--dry-run", is_flag=True, help="Show the steps and the diff, and write nothing.")
@click.option("--yes", is_flag=True, help="Add memlib's filing section to the index without asking.")
def upgrade_command(dry_run: bool, yes: bool) -> None:
    """Bring an older or hand-kept library up to date.

    Your own text and old addenda stay as they are. It is safe to repeat, and finishes an interrupted run.
    Exits 3 if an addendum is held.
    """

    def agree(section: str) -> bool:
        offer = [
            f"The index can tell every assistant how to file:\n\n{section}\n",
            "What an older memlib replaced on a guess is also put right. `--dry-run` shows all the changes.",
            "An older memlib, on any machine, then refuses this library. Update the others first.\n",
        ]
        return confirmed_step(offer, "Make these changes?", yes, if_declined="They were not made.")

    result = library().upgrade(agree=agree, dry_run=dry_run)
    emit(result, _upgrade_lines(result, dry_run))
    warn(*result.notices)
    exit_if_held(result.held)


def _upgrade_lines(result: Upgraded, dry_run: bool) -> Iterator[str]:
    if result.diff:
        yield result.diff
        yield ""
    for step in result.steps:
        detail = f" ({step.detail})" if step.detail else ""
        next_step = f": {step.command}" if step.command else ""
        yield f"{step.number:>2}. {step.outcome:<11}  {step.title}{detail}{next_step}"
    if not result.changed:
        needs_yes = result.steps[-1].command
        yield "Nothing was written." if needs_yes else "The library is up to date. Nothing to do."
    elif dry_run:
        yield f"Nothing was written. {runnable('absorb --dry-run')} shows the changes of step 1."


@command("copy")
@click.argument("location")
@click.option("--switch", is_flag=True, help="Afterwards, use the copy under this library's name.")
def copy_command(location: str, switch: bool) -> None:
    """Copy the library to another store.

    Every file is verified, the index gets the new IDs, and the source is left as it is. If it stops, run it again.
    Exits 3 if a file could not be read.

    \b
      memlib copy gdrive:/Notes --switch
    """
    copied = library().copy(location, switch=switch, progress=show_count)
    emit(copied, _copy_lines(copied, switch))
    warn(*copied.notices, *(f"{each.file} was not copied: {each.text}" for each in copied.left_behind))
    if copied.left_behind:
        sys.exit(ExitCode.NEEDS_A_PERSON)


def _copy_lines(copied: Copied, switch: bool) -> Iterator[str]:
    yield f"Copied to {copied.location}, and verified {counted(copied.files, 'file')}. The source is unchanged."
    if switch:
        yield "memlib now uses the copy. Point your other machines and assistants at it too."
    else:
        yield f"To use it: {command_line('init --name NAME', copied.location)}"


@command("cleanup")
@click.option("--days", type=click.IntRange(min=0), metavar="N", required=True, help="Keep those of the last N days.")
@click.option("--dry-run", is_flag=True, help="List the episodes, but move none.")
def cleanup_command(days: int, dry_run: bool) -> None:
    """Archive old episodes.

    They move to absorbed/episodes/, out of `context` and `reflect`. Nothing is deleted, and `search --history` still
    finds them. Exits 3 if one could not be moved.
    """
    done = library().cleanup(days, dry_run=dry_run)
    old = f"{counted(len(done.archived), 'episode')} older than {counted(days, 'day')}"
    if dry_run:
        emit(done, [*done.archived, f"Would archive {old}, and keep {done.kept}."])
    else:
        emit(done, f"Archived {old}, and kept {done.kept}.")
    warn(*done.failed)
    if done.failed:
        sys.exit(ExitCode.NEEDS_A_PERSON)


@command("reindex")
@click.option("--embeddings", metavar="PROVIDER", help="First switch search by meaning on, as with `local`, or `off`.")
def reindex_command(embeddings: str | None) -> None:
    """Build the search index anew, with embeddings if they are on.

    A search keeps the keyword index up to date by itself, so this is needed only to embed many lines at once.

    \b
      memlib reindex --embeddings local
    """
    opened = library()
    if embeddings:
        opened.embeddings(embeddings)
    items = opened.reindex(show_count)
    emit({"items": items}, messages.indexed(items))
