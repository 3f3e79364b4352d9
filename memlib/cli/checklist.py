"""The list on which a person ticks the entries that `split` moves, and the wording of what it did."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from memlib.cli.output import table, wants_json, warn
from memlib.cli.terminal import ask, is_yes, show
from memlib.format.amounts import counted, kilobytes

if TYPE_CHECKING:
    from memlib.commands.restructure.split import Split

_QUESTION = "Type yes to go on, numbers to tick or untick (3 7-9), all to list everything, or no:"
_NUMBERS = re.compile(r"(\d{1,6})(?:-(\d{1,6}))?")


@dataclass
class Checklist:
    """The list on which the user ticks the entries that a split moves."""

    everything: bool
    """Whether it shows the entries that nothing ties to the subject."""
    yes: bool
    declined: bool = False

    def review(self, plan: Split) -> Collection[int] | None:
        """Show the list and ask. Returns the numbers that are ticked then, or None if the user declines."""
        ticked = {choice.number for choice in plan.entries if choice.moves}
        if not (self.yes and wants_json()):
            show(plan_lines(plan, self.everything))
        if self.yes or not (plan.is_new or plan.entries):
            return ticked
        while True:
            answer = ask(_QUESTION).lower()
            numbers = _numbers(answer) or set()
            if answer == "all":
                self.everything = True
                show(plan_lines(plan, self.everything))
            elif is_yes(answer):
                return ticked
            elif answer in ("", "n", "no"):
                self.declined = True
                return None
            elif listed := numbers & {choice.number for choice in plan.entries}:
                return ticked ^ listed
            elif numbers:
                warn("The list has no such number.")


def plan_lines(plan: Split, everything: bool) -> Iterator[str]:
    """List the entries with their ticks, and say what would move. `everything` adds those with no tie to it."""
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


def outcome_lines(result: Split) -> Iterator[str]:
    """Say what a split moved, if it was made."""
    if result.pass_id:
        what = f"Moved {_amount(result)} to {result.file}" if result.moved else f"Started {result.file}"
        yield f"{what}. New long blocks for {result.subject} go there."


def _amount(plan: Split) -> str:
    return f"{counted(plan.moved, 'entry', 'entries')} ({kilobytes(plan.bytes)})"


def _numbers(text: str) -> set[int] | None:
    """Read numbers and ranges, as in `3,7-9`. Returns None for any other text."""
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


def numbers_option(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> set[int]:
    """Read the values of `--add` or `--leave`."""
    numbers = _numbers(" ".join(values)) if values else set()
    if numbers is None:
        raise click.BadParameter("Give numbers from the list, such as 3 or 3,7-9.")
    return numbers
