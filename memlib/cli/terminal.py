"""Talking to the person at the terminal while a command runs: questions, and how far the work has come.

`--yes` answers a question for them. With neither that nor a terminal, the answer is no.
"""

import sys
import time
from collections.abc import Iterable
from typing import NoReturn

from memlib.cli.output import ExitCode, prompt, say, wants_json, warn

_PROGRESS_WIDTH = 50
_SECONDS_BETWEEN_REPORTS = 5.0


def show(lines: Iterable[str]) -> None:
    """Print what a question is about. Under `--json` it goes to standard error, to keep the result apart."""
    if wants_json():
        warn(*lines)
    else:
        say(*lines)


def can_ask() -> bool:
    """Tell whether standard input is a terminal."""
    return sys.stdin.isatty()


def ask(question: str) -> str:
    """Ask for one line of standard input. Without a terminal the question is not put, but a piped answer is taken."""
    if can_ask():
        prompt(f"{question.rstrip()} ")
    return sys.stdin.readline().strip()


def is_yes(answer: str) -> bool:
    return answer.lower() in ("y", "yes")


def confirmed(question: str, yes: bool) -> bool:
    """Ask for a yes, unless `--yes` gave it.

    A piped answer is not taken, since whoever piped it has not seen what it agrees to.
    """
    return yes or (can_ask() and is_yes(ask(f"{question} [y/N]")))


def confirmed_step(description: Iterable[str], question: str, yes: bool, *, if_declined: str) -> bool:
    """Describe a step that the command can do without, and ask for a yes. On a no, say that it was left out."""
    if not yes:
        show(description)
    if confirmed(question, yes):
        return True
    left_undone(if_declined)
    return False


def left_undone(what: str) -> None:
    """Say what was not done for want of a yes, and where nobody could be asked, how to give one."""
    warn(what if can_ask() else f"{what} There is no terminal to ask on: add --yes to agree.")


def give_up() -> NoReturn:
    """End a command that needed a yes to do anything."""
    left_undone("Nothing was written.")
    sys.exit(ExitCode.FAILED)


def show_progress(line: str) -> None:
    """Show a line in place of the one before, on a terminal only. An empty line clears it."""
    if sys.stderr.isatty():
        sys.stderr.write(f"\r{line:{_PROGRESS_WIDTH}}\r")
        sys.stderr.flush()


def show_count(done: int, total: int) -> None:
    """Show progress as "3 of 10", and clear it at the end."""
    show_progress(f"{done} of {total}" if done < total else "")


class StepProgress:
    """A progress callback that shows how far each step has come, in percent. It is silent for a step's first seconds.

    On a terminal one line is rewritten, and otherwise a line is printed now and then. With `announce`, each step is
    also named as it starts, for work that may take hours.
    """

    def __init__(self, *, announce: bool = False) -> None:
        self._announce = announce
        self._step = ""
        self._due: float | None = None
        """When the next report is due. None between steps."""

    def __call__(self, step: str, done: int, total: int) -> None:
        now = time.monotonic()
        if step != self._step:
            self._step, self._due = step, None
            if self._announce:
                show_progress("")
                warn(f"{step}…")
        if done >= total:
            self._due = None
            show_progress("")
        elif self._due is None:
            self._due = now + (1 if sys.stderr.isatty() else _SECONDS_BETWEEN_REPORTS)
        elif now > self._due:
            is_terminal = sys.stderr.isatty()
            (show_progress if is_terminal else warn)(f"{step}: {100 * done // total}%")
            self._due = now + (0.2 if is_terminal else _SECONDS_BETWEEN_REPORTS)
