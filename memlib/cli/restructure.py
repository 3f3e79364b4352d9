"""The commands that change where a subject lives and what it is called."""

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import click

from memlib.cli.asking import ask, can_ask, give_up, is_yes
from memlib.cli.options import command, library, yes_unneeded
from memlib.cli.output import say, say_json, show, table, warn
from memlib.format.amounts import counted, kilobytes

if TYPE_CHECKING:
    from memlib.commands.restructure.alias import Aliased
    from memlib.commands.restructure.split import Split

_NUMBERS = re.compile(r"(\d{1,6})(?:-(\d{1,6}))?")
_QUESTION = "Type yes to go on, numbers to tick or untick (3 7-9), all to list everything, or no:"


def _numbers(text: str) -> set[int] | None:
    """Numbers and ranges, as in `3,7-9`. None for any other text."""
    numbers: set[int] = set()
    for word in text.replace(",", " ").split():
        found = _NUMBERS.fullmatch(word)
        if not found:
            return None
        first, last = int(found[1]), int(found[2] or found[1])
        if first > last:
            return None
        numbers.update(range(first, last + 1))
    return numbers or None


def _numbers_option(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> set[int]:
    numbers = _numbers(" ".join(values)) if values else set()
    if numbers is None:
        raise click.BadParameter("Give numbers from the list, such as 3 or 3,7-9.")
    return numbers


@command("split")
@click.argument("subject", nargs=-1, required=True)
@click.option("--add", multiple=True, metavar="NUMBERS", callback=_numbers_option, help="Move these too: 3,7-9.")
@click.option("--leave", multiple=True, metavar="NUMBERS", callback=_numbers_option, help="Leave these where they are.")
@click.option("--all", "everything", is_flag=True, help="List every entry, even if nothing ties it to the subject.")
@click.option("--dry-run", is_flag=True, help="Print the list and write nothing.")
@click.option("--yes", is_flag=True, help="Move what is ticked without asking.")
def split_command(
    subject: tuple[str, ...], add: set[int], leave: set[int], everything: bool, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Move a subject's record into a file of its own.

    It lists the entries that it will move, and hand-written ones that may belong, and asks. The text moves word for
    word, and the subject's state stays in short-term. With no entries it starts an empty file, and where the subject
    has a file it gathers what is still elsewhere.

    \b
      memlib split garden --dry-run
      memlib split garden --add 4 --leave 9 --yes
    """
    declined = False

    def review(plan: "Split") -> Collection[int] | None:
        nonlocal everything, declined
        ticked = {choice.number for choice in plan.entries if choice.moves}
        if not (yes and as_json):
            show(_listing(plan, everything), as_json)
        while not yes and (plan.is_new or plan.entries):
            answer = ask(_QUESTION).lower()
            numbers = _numbers(answer) or set()
            if answer == "all":
                everything = True
                show(_listing(plan, everything), as_json)
            elif is_yes(answer):
                break
            elif answer in ("", "n", "no"):
                declined = True
                return None
            elif listed := numbers & {choice.number for choice in plan.entries}:
                return ticked ^ listed
            elif numbers:
                warn("The list has no such number.")
        return ticked

    only_lists = dry_run or not (yes or can_ask())
    result = library().split(" ".join(subject), add=add, leave=leave, dry_run=only_lists, review=review)
    if as_json:
        say_json(result)
    elif only_lists:
        say(*_listing(result, everything))
    elif result.pass_id:
        what = f"Moved {_amount(result)} to {result.file}" if result.moved else f"Started {result.file}"
        say(f"{what}. New long blocks for {result.subject} go there.")
    if declined or (only_lists and not dry_run and (result.is_new or result.moved)):
        give_up()


def _amount(plan: "Split") -> str:
    return f"{counted(plan.moved, 'entry', 'entries')} ({kilobytes(plan.bytes)})"


def _listing(plan: "Split", everything: bool) -> Iterator[str]:
    shown = [choice for choice in plan.entries if everything or choice.why or choice.moves]
    yield from table(
        ("[x]" if each.moves else "[ ]", each.number, each.title, kilobytes(each.bytes), each.why) for each in shown
    )
    if hidden := len(plan.entries) - len(shown):
        yield f"{counted(hidden, 'other entry shows', 'other entries show')} no sign of {plan.subject} (see --all)."
    yield from (f"Then {notice}" for notice in plan.notices)
    if plan.moved:
        file = f"a new file, {plan.file}" if plan.is_new else plan.file
        yield f"To move to {file}: {_amount(plan)}."
    elif plan.is_new:
        yield f"To start, with no entries: {plan.file}."
    else:
        yield f"Nothing to move to {plan.file}."


@command("alias")
@click.argument("old")
@click.argument("new")
@click.option("--dry-run", is_flag=True, help="Say what would happen and write nothing.")
@yes_unneeded
def alias_command(old: str, new: str, dry_run: bool, as_json: bool) -> None:
    """Make two names one subject.

    OLD's state items join NEW's entry, and notes filed under OLD, waiting or to come, go to NEW's entry and file.
    If nothing is filed under NEW yet, this renames the subject. `memlib undo` takes it back.

    \b
      memlib alias "veg patch" garden
    """
    done = library().alias(old, new, dry_run=dry_run)
    if as_json:
        say_json(done)
    else:
        say(_alias_line(done, dry_run))
    warn(*done.notices)


def _alias_line(done: "Aliased", dry_run: bool) -> str:
    verb, moved = ("would be", "would move") if dry_run else ("is now", "moved")
    if not done.changes:
        verb = "is already"
    items = f" {counted(done.items, 'state item')} {moved}." if done.items else ""
    return f"“{done.old}” {verb} another name for “{done.new}”, with its record in {done.file}.{items}"
