"""Running a hook so that it neither keeps the user waiting nor breaks their prompt."""

import os
from contextlib import suppress
from threading import Thread
from typing import NamedTuple

from memlib.assistants.hooks.clients import CLAUDE_CODE, read_call, read_object, reply
from memlib.assistants.hooks.events import EVENTS, Hook
from memlib.clock import Clock
from memlib.commands.distill.own_words import MARK
from memlib.config import Config, hooks_run_in
from memlib.errors import MemlibError, TryLater
from memlib.local import activity

DEADLINE = 4.0
"""Seconds for a hook's work, unless `MEMLIB_HOOK_SECONDS` gives another number."""
INPUT_PATIENCE = 1.0


class Answer(NamedTuple):
    output: bytes = b""
    failure: str | None = None
    """One line."""


def fire(event: str, client: str | None, library: str | None) -> Answer:
    """Answer the call on standard input by the deadline. Threads may be left stuck, so leave by `os._exit`."""
    if _is_set("MEMLIB_NO_HOOKS"):
        return Answer()
    data = _read_input()
    answers = [Answer(failure=f"The {event} hook ran out of time.")]

    def work() -> None:
        sender, text = client or CLAUDE_CODE, ""
        try:
            call = read_call(data, client)
            sender = call.client
            hook = Hook(call, Config(), library, Clock().now(), records=not _is_set("MEMLIB_PROVING"))
            if not call.borrowed and hooks_run_in(hook.config, call.directories):
                if hook.records:
                    activity.note_hook(sender, event, hook.now)
                for text in EVENTS[event](hook):
                    answers.append(Answer(reply(sender, event, text)))
            if not text:
                answers.append(Answer())
        except Exception as error:
            line = _failure_line(event, error)
            if isinstance(error, TryLater) and text:
                answers.append(answers[-1]._replace(failure=line))
            else:
                # An assistant that starts without its memory must know. At `stop`, any output prolongs the turn.
                answers.append(Answer(reply(sender, event, f"{MARK} {line}") if event == "start" else b"", line))

    worker = Thread(target=work, daemon=True)
    worker.start()
    worker.join(_deadline())
    return answers[-1]


def _failure_line(event: str, error: Exception) -> str:
    cause = str(error) if isinstance(error, MemlibError) else f"{type(error).__name__}: {error}"
    return f"The {event} hook failed. {' '.join(cause.split())[:600]}"


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "") not in ("", "0")


def _deadline() -> float:
    with suppress(KeyError, ValueError):
        seconds = float(os.environ["MEMLIB_HOOK_SECONDS"])
        if 0 < seconds <= 600:
            return seconds
    return DEADLINE


def _read_input() -> bytes:
    """Standard input up to its end or that of a JSON object, or what has come when patience runs out."""
    chunks: list[bytes] = []

    def read() -> None:
        with suppress(OSError):
            while not os.isatty(0) and (chunk := os.read(0, 1 << 20)):
                chunks.append(chunk)
                if chunk.rstrip().endswith(b"}") and read_object(b"".join(chunks)) is not None:
                    return

    reader = Thread(target=read, daemon=True)
    reader.start()
    reader.join(INPUT_PATIENCE)
    return b"".join(chunks)
