"""The commands that show, correct and forget facts, and those that find new ones in conversations and other tools."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from memlib import messages
from memlib.cli.options import chosen_library, command, library
from memlib.cli.output import ExitCode, emit, say, table, wants_json, warn
from memlib.cli.terminal import StepProgress, ask, can_ask, confirmed, give_up, show, show_progress
from memlib.format.amounts import counted, listed
from memlib.format.markdown import excerpt
from memlib.local.invocation import command_line, runnable

if TYPE_CHECKING:
    from memlib.commands.distill.flush import Flush
    from memlib.commands.distill.run import Distilled
    from memlib.commands.facts import FactList
    from memlib.commands.forget.report import Forgotten
    from memlib.commands.importers.report import Imported, Skipped
    from memlib.commands.reflect import Reflection
    from memlib.commands.review import Answered
    from memlib.view.questions import Question

_FLUSH = {"on": True, "off": False, "show": None}
"""What `Library.flush` is given for each value of `--flush`."""
_MOST_DAMAGED = 10
"""The most damaged parts of a transcript that `distill` names."""
_MOST_NAMED = 8
"""The most places or subjects that `import` names in one line."""


@command("facts")
@click.option("-s", "--subject", help="Only this subject, under any of its names.")
def facts_command(subject: str | None) -> None:
    """List the current facts, and where each came from.

    A fact is a tagged long line with a short key, such as '[stated] coffee_order: black'. Waiting addenda count.
    """
    found = library().facts(subject)
    emit(found, _fact_lines(found))
    warn(*found.notices)


def _fact_lines(found: FactList) -> Iterator[str]:
    # The value comes last, so that a long one does not push the other columns off the screen.
    rows = [
        (
            fact.key,
            fact.origin,
            " › ".join(filter(None, (fact.subject, fact.heading))) or "-",
            fact.source or "NO SOURCE",
            fact.date or "-",
            fact.ref,
            fact.value + fact.remarks + (" (pinned)" if fact.pinned else ""),
        )
        for fact in found.facts
    ]
    if rows:
        yield from table([("key", "origin", "subject", "source", "date", "ref", "value"), *rows])
    unsourced = sum(not fact.source for fact in found.facts)
    yield counted(len(rows), "fact") + (f", {unsourced} with no source: check those first." if unsourced else ".")
    for conflict in found.conflicts:
        old, new = conflict.corrected, conflict.stated
        yield (
            f"Conflict: you corrected {old.key} ({old.subject or 'any subject'}) to “{old.value}”, but later said "
            f"“{new.value}” ({new.source or 'written by hand'}). Both are shown until you settle it with "
            f"{runnable('review')} or {runnable('correct KEY VALUE')}."
        )


@command("review")
@click.option("-s", "--subject", help="Only the questions about this subject.")
@click.option("--answer", "answers", nargs=2, multiple=True, metavar="ID CHOICE", help="File this answer. Repeatable.")
@click.option("--model", is_flag=True, help="Let the configured model answer. It cannot hide your own words.")
def review_command(subject: str | None, answers: tuple[tuple[str, str], ...], model: bool) -> None:
    """Settle what memlib cannot tell by itself.

    Is a second value one more, or a new one? Is an item done? On a terminal the questions are asked one by one, and
    otherwise listed. The answers are filed as one addendum.

    \b
      memlib review --answer qk3f9xa both
    """
    if answers and model:
        raise click.UsageError("Give either --answer or --model, not both.")
    if len(dict(answers)) < len(set(answers)):
        raise click.UsageError("A question has two different answers. Give one for each.")
    if model:
        _emit_answered(library().review_by_model(subject=subject))
        return
    chosen = dict(answers)
    if not chosen:
        found = library().review(subject=subject)
        warn(*found.notices)
        if wants_json() or not (can_ask() and found.questions):
            emit(found, _question_lines(found.questions))
            return
        chosen = _ask_each(found.questions)
    if chosen:
        _emit_answered(library().answer(chosen))
    else:
        say("No question was answered, so nothing was filed.")


def _question_lines(questions: Sequence[Question]) -> Iterator[str]:
    yield from map(messages.question, questions)
    how = f" Answer with {runnable('review --answer ID CHOICE')}." if questions else ""
    yield messages.open_questions(len(questions)) + how


def _ask_each(questions: Sequence[Question]) -> dict[str, str]:
    """Ask the questions in turn, and return the choices by ID. What was answered before a stop or Ctrl-C is kept."""
    chosen: dict[str, str] = {}
    say(f"{messages.open_questions(len(questions))} Press Enter to skip one, or type stop.")
    with suppress(KeyboardInterrupt):
        for number, question in enumerate(questions, 1):
            say(f"\n{number}. {question.asks}")
            say(*(f"  {word}: {choice.meaning}" for word, choice in question.options.items()))
            while (word := ask(f"{' / '.join(question.choices)}?").lower()) not in ("", "stop", *question.choices):
                say(f"“{word}” is not one of the choices.")
            if word == "stop":
                break
            if word:
                chosen[question.id] = word
    return chosen


def _emit_answered(answered: Answered) -> None:
    receipt = [messages.receipt_for_person(answered.receipt)] if answered.receipt else []
    emit(answered, [answered.text, *receipt])
    warn(*answered.notices)
    if answered.receipt and answered.receipt.queued:
        sys.exit(ExitCode.TRY_LATER)


@command("pin")
@click.argument("ref")
def pin_command(ref: str) -> None:
    """Keep a line in every context, however old it gets.

    REF is its reference, which `search`, `facts` and `context --subject` show.
    """
    _emit_answered(library().pin(ref))


@command("unpin")
@click.argument("ref")
def unpin_command(ref: str) -> None:
    """Take back a pin, or a line's (always). The line stays."""
    _emit_answered(library().unpin(ref))


@command("history")
@click.argument("key")
@click.option("-s", "--subject", help="Only this subject's values.")
def history_command(key: str, subject: str | None) -> None:
    """Trace a fact: each value, and the note and words behind it.

    \b
      memlib history coffee_order
    """
    history = library().history(key, subject=subject)
    emit(history, history.text)
    warn(*history.notices)


@command("correct")
@click.argument("key")
@click.argument("value", nargs=-1, required=True)
@click.option("-s", "--subject", help="Whose fact it is. Needed where several subjects have the key.")
def correct_command(key: str, value: tuple[str, ...], subject: str | None) -> None:
    """Set a fact right, in place of all its values.

    This files one addendum, and takes effect at once. KEY may be new. Put -- before a VALUE that starts with a dash.

    \b
      memlib correct coffee_order 'flat white'
    """
    corrected = library().correct(key, " ".join(value), subject=subject)
    emit(corrected, [corrected.text, messages.receipt_for_person(corrected.receipt)])
    warn(*corrected.notices)
    if corrected.receipt.queued:
        sys.exit(ExitCode.TRY_LATER)


@command("forget")
@click.argument("key", required=False)
@click.option("--text", help="Forget these words wherever they stand, instead of a key.")
@click.option("-s", "--subject", help="Forget the key only for this subject.")
@click.option("--yes", is_flag=True, help="Forget without asking.")
def forget_command(key: str | None, text: str | None, subject: str | None, yes: bool) -> None:
    """Remove a fact or a text from every file, for good.

    It shows each line that will go, and asks. This cannot be undone. If it stops, run it again. Exits 3 if there are
    copies that memlib cannot reach, such as git history.

    \b
      memlib forget home_address
      memlib forget --text '7731-QX'
    """
    if subject and key is None and text is None:
        listing = command_line("context --subject", subject, library=chosen_library())
        raise click.UsageError(
            f"Give the KEY to forget. To forget all of a subject, forget each line that `{listing}` shows, and last "
            "the subject's name with --text."
        )
    if (key is None) == (text is None) or (subject and not key):
        raise click.UsageError("Give either KEY, with --subject if need be, or --text.")
    already_said: list[str] = []

    def agree(preview: Forgotten) -> bool:
        # The JSON holds the preview, so a script's log is spared the very text that is to go.
        if not wants_json() or (can_ask() and not yes):
            show(preview.lines())
        already_said.extend(preview.notices)
        warn(*preview.notices)
        return confirmed("Forget this for good?", yes)

    result = library().forget(key, text=text, subject=subject, agree=agree)
    emit(result, result.report() if result.done else [])
    if not result.done:
        give_up()
    warn(*(notice for notice in result.notices if notice not in already_said))
    if result.unreached:
        sys.exit(ExitCode.NEEDS_A_PERSON)


@command("distill")
@click.argument("path", required=False)
@click.option("--dry-run", is_flag=True, help="Count what is unread. No model is asked, and nothing is written.")
@click.option("--again", is_flag=True, help="Read the transcript from its start.")
@click.option("--flush", type=click.Choice(list(_FLUSH)), help="Let the hooks distil into this library.")
@click.option("--yes", is_flag=True, help="With --flush on, switch it on without asking.")
@click.option("--background", is_flag=True, hidden=True)
def distill_command(
    path: str | None, dry_run: bool, again: bool, flush: str | None, yes: bool, background: bool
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
        _switch_flush(_FLUSH[flush], yes)
        return
    assert path is not None
    if background:
        result = library().distill_unattended(path)
    else:
        result = library().distill(path, dry_run=dry_run, again=again, progress=_show_turns_read)
        show_progress("")
    emit(result, [*_verdict_lines(result), _distill_outcome(result, dry_run)])
    warn(*_distill_warnings(result))
    if result.failed:
        sys.exit(ExitCode.FAILED)
    if result.queued:
        sys.exit(ExitCode.TRY_LATER)


def _show_turns_read(so_far: Distilled) -> None:
    show_progress(f"{counted(so_far.turns, 'turn')} read")


def _verdict_lines(result: Distilled) -> Iterator[str]:
    for verdict in result.kept:
        if verdict.is_unchecked:
            doubt = f"“{verdict.quote}” cannot be checked, so {runnable('review')} asks about it"
            yield f"unsure   {verdict.statement} (turn {verdict.turn}) — {doubt}"
        else:
            yield f"kept     {verdict.statement} (turn {verdict.turn})"
    for verdict in result.refused:
        yield f"refused  {verdict.key}: {verdict.value} (turn {verdict.turn}) — {verdict.reason}"


def _distill_outcome(result: Distilled, dry_run: bool) -> str:
    turns, windows = counted(result.turns, "new turn"), counted(result.windows, "window")
    if not (result.turns or result.windows):
        return "Nothing was filed." if result.failed else "Nothing is new since the last run."
    if not result.windows:
        return f"{turns} of only small talk or errands, so there is nothing to send or file."
    if dry_run:
        return f"{turns} would go to the model in {windows}. Nothing was sent or written."
    filed = f"{messages.addenda(len(result.addenda))} and {counted(len(result.episodes), 'episode')}"
    unsure = sum(verdict.is_unchecked for verdict in result.kept)
    kept = f"{len(result.kept) - unsure} kept" + (f", {unsure} unsure" if unsure else "")
    return f"Read {turns} in {windows}: {kept}, {len(result.refused)} refused. Filed {filed}."


def _distill_warnings(result: Distilled) -> Iterator[str]:
    yield from (f"Skipped: {cause}." for cause in result.damaged[:_MOST_DAMAGED])
    if len(result.damaged) > _MOST_DAMAGED:
        yield f"And {len(result.damaged) - _MOST_DAMAGED} more were skipped."
    yield from (f"{failure} The next run reads this window again." for failure in result.failed)
    if result.queued:
        yield "The store cannot be reached. What was kept is queued, and goes there at the library's next use."


def _switch_flush(on: bool | None, yes: bool) -> None:
    """Switch the flush on or off, or with None leave it as it is, and print how it stands."""

    def agree(flush: Flush) -> bool:
        warn(flush_disclosure(flush.library, flush.destination, flush.every))
        if not confirmed("Switch it on?", yes):
            give_up()
        return True

    flush = library().flush(on, agree=agree)
    emit(flush, _flush_lines(flush))


def flush_disclosure(name: str, destination: str | None, every: int) -> str:
    """Word what the user must be told before any conversation leaves the machine."""
    return (
        f"With the flush on, {_what_goes(name, destination, every)} Passwords and access keys are taken out where "
        "memlib knows them."
    )


def _what_goes(name: str, destination: str | None, every: int) -> str:
    return (
        f"the text of every conversation that uses the library “{name}” goes to "
        f"{destination or 'the model, once one is set'}, after every {counted(every, 'response')} and at its end. "
        "The names of the library's fact keys go with it."
    )


def _flush_lines(flush: Flush) -> Iterator[str]:
    if flush.on:
        yield f"The flush is on: {_what_goes(flush.library, flush.destination, flush.every)}"
    else:
        yield f"The flush is off for “{flush.library}”."
    if last := flush.last:
        outcome = f" and failed: {last['failure']}" if last["failure"] else "."
        yield f"The last one ran at {last['time']}{outcome}"
        yield from (f"{fate:8} {line}" for fate in ("kept", "refused") for line in last.get(fate, ()))


@command("reflect")
@click.option("--days", type=click.IntRange(min=1), metavar="N", help="Read only the episodes of the last N days.")
@click.option("--dry-run", is_flag=True, help="Ask the model, but file nothing.")
def reflect_command(days: int | None, dry_run: bool) -> None:
    """File what recurs in recent episodes, as inferred.

    The configured model is sent the newest 40 episodes, or as many as it has room for. A preference, decision, piece
    of project context or procedure is kept if two of them bear it out and the library does not say it already.
    """
    done = library().reflect(days=days, dry_run=dry_run)
    findings = [f"  {each.kind}: {each.text}" for each in done.kept]
    refusals = [f"Refused {excerpt(each.text)}: {each.refusal}." for each in done.refused]
    emit(done, [_reflect_outcome(done), *findings], asides=refusals)
    if done.receipt:
        warn(*done.receipt.notices)
        if done.receipt.queued:
            sys.exit(ExitCode.TRY_LATER)


def _reflect_outcome(done: Reflection) -> str:
    if not done.episodes:
        return (
            f"Nothing to reflect on: there are fewer than two episodes, or no new ones. {runnable('distill PATH')} "
            "writes them."
        )
    found = f"{counted(len(done.kept), 'finding')} from {counted(done.episodes, 'episode')}"
    if done.receipt and done.receipt.queued:
        return f"Queued {found}, not yet saved in the store."
    if done.receipt:
        return f"Filed {found}: {done.receipt.file}"
    if done.kept:
        return f"Would file {found}."
    return f"Nothing new recurs in {done.episodes} episodes."


@command("import")
@click.argument("path")
@click.option("--dry-run", is_flag=True, help="Show what would be added. No model is asked, and nothing is written.")
def import_command(path: str, dry_run: bool) -> None:
    """Bring in another tool's memory, or your old conversations.

    Existing memory keeps its words and needs no model: Markdown files and folders, Claude Code memory, OpenClaw,
    basic-memory, the reference MCP server's JSONL, a structured memory folder, a SQLite facts table. ChatGPT and
    claude.ai exports, and the transcripts that distill reads, are distilled by the configured model. A second import
    adds what is new, and supersedes the lines that have changed or left the source.

    \b
      memlib import ~/.openclaw/workspace
      memlib import --dry-run ~/Downloads/chatgpt-export.zip
    """
    if not path:
        raise click.UsageError("PATH is empty. Give a file, a folder or a ZIP archive.")
    result = library().import_path(path, dry_run=dry_run, progress=StepProgress(announce=True))
    show_progress("")
    warn(*_skipped_lines(result.skipped), *result.notices, *result.failed)
    emit(result, _import_lines(result))
    if result.failed or any(skipped.damaged for skipped in result.skipped):
        sys.exit(ExitCode.NEEDS_A_PERSON)


def _skipped_lines(skipped: Sequence[Skipped]) -> Iterator[str]:
    """Word what an import skipped, in one line for each cause."""
    by_cause = defaultdict(list)
    for one in skipped:
        times = f" ({one.times} times)" if one.times > 1 else ""
        by_cause[one.damaged, one.cause].append(one.place + times)
    for (damaged, cause), places in by_cause.items():
        more = f"; and {len(places) - _MOST_NAMED} more, which --json lists" if len(places) > _MOST_NAMED else ""
        yield f"{'Skipped as damaged' if damaged else 'Skipped'}: {cause}. In {'; '.join(places[:_MOST_NAMED])}{more}."


def _import_lines(result: Imported) -> Iterator[str]:
    yield f"Recognised: {', '.join(result.formats)}."
    had = f"{counted(result.known, 'item')} already there"
    if result.added:
        subjects = [f"{subject} ({count})" for subject, count in result.subjects.items()]
        verb = "Would add" if result.dry_run else "Added"
        place = f"{result.library} ({had})" if result.known else result.library
        yield f"{verb} {counted(result.added, 'item')} to {place}, under {listed(subjects, _MOST_NAMED)}."
    elif result.known or not result.conversations:
        yield f"Nothing is new: {had}."
    if result.withdrawn:
        yield f"The source marks {result.withdrawn} of them as withdrawn, so they are only history."
    if result.superseded:
        count = counted(len(result.superseded), "line that has", "lines that have")
        yield f"{'Would supersede' if result.dry_run else 'Superseded'} {count} changed or left the source:"
        yield from (f"  {excerpt(text)}" for text in result.superseded[:_MOST_NAMED])
        if len(result.superseded) > _MOST_NAMED:
            yield f"  and {len(result.superseded) - _MOST_NAMED} more, which --json lists"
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
        yield f"Filed {messages.addenda(len(result.addenda))}. {runnable('absorb')} merges what is waiting."
