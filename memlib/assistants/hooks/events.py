"""What each hook does and says, and `fire`, which runs one so that it neither keeps the user waiting nor fails.

A hook yields ever better answers, and the last one before the deadline is given. Clients distrust injected commands,
so what a hook adds to the conversation is worded as fact.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from threading import Thread
from typing import TYPE_CHECKING, NamedTuple

from memlib.assistants.hooks import gemini
from memlib.assistants.hooks.clients import CLAUDE_CODE, GEMINI, HookCall, read_call, read_standard_input, reply
from memlib.backends import login_notice
from memlib.clock import Clock
from memlib.commands.distill.conversation import MARK, own_words
from memlib.config import Config, hooks_run_in
from memlib.errors import MemlibError, TryLater
from memlib.format.amounts import duration
from memlib.format.times import write_time
from memlib.local import activity
from memlib.local.invocation import memlib_command, runnable, start_detached
from memlib.local.projects import project_of

if TYPE_CHECKING:
    from memlib.library import Library, Location

DEADLINE = 4.0
"""Seconds for a hook's work, unless `MEMLIB_HOOK_SECONDS` gives another number."""
PATIENCE = 30
"""How many times as long a hook may take in the background."""
ROOM = 8600
"""The most bytes in a reply that holds only the context. With what stands before that, it must stay under 9,000."""
MOST_GIVEN = 200_000
"""How many characters of what a conversation was given are remembered."""
USUAL_ESCAPES = 500
"""The bytes that a context usually gains as JSON."""


class Answer(NamedTuple):
    """What a hook gives its client."""

    output: bytes = b""
    """The reply, for standard output."""
    failure: str | None = None
    """What went wrong, in one line for standard error."""


@dataclass(frozen=True)
class Hook:
    """One run of a hook: the client's call, and what is needed to answer it."""

    call: HookCall
    config: Config
    wanted: str | None
    """The library that the command line names."""
    now: datetime
    records: bool
    """Whether it may write this machine's records. It may not while `install` tries it, which must leave no trace."""

    def choose(self) -> tuple[str | None, str]:
        """Return the library's name, if it was chosen by one, and its location."""
        return self.config.choose(self.wanted, self.call.directories[0])

    def open(self) -> Library:
        """Open the library, asking nothing of a remote store. Raises `NoLibrary` for a folder that is gone."""
        from memlib.library import Library

        name, location = self.choose()
        return Library.open(name or location, check=False)

    @property
    def session(self) -> str:
        """The name under which this machine keeps its records of the conversation."""
        return f"{self.call.client} {self.call.session}"

    def given(self) -> str:
        """Return the library's text that hooks have put into this conversation, and that it still has."""
        return str(activity.kept("given", self.session).get("text", ""))

    def note_given(self, text: str) -> None:
        """Record what `given` returns from now on. A conversation without a name cannot be told from the next."""
        if self.records and self.call.session:
            activity.keep("given", self.session, text=text[-MOST_GIVEN:])


def fire(event: str, client: str | None, library: str | None) -> Answer:
    """Answer the call on standard input by the deadline. Threads may be left stuck, so leave by `os._exit`."""
    if _is_set("MEMLIB_NO_HOOKS"):
        return Answer()
    data = read_standard_input()
    best = Answer(failure=f"The {event} hook ran out of time.")

    def work() -> None:
        nonlocal best
        for answer in _answers(event, client, library, data):
            best = answer

    worker = Thread(target=work, daemon=True)
    worker.start()
    worker.join(_deadline())
    if worker.is_alive() and event in ("start", "prompt") and not _is_set("MEMLIB_PROVING"):
        with suppress(OSError, MemlibError):
            _finish_in_background(event, client, library, data)
    return best


def _finish_in_background(event: str, client: str | None, library: str | None, data: bytes) -> None:
    """Run a hook that has missed its deadline again, with time to fill the caches, so that the next one is quick.

    Nobody reads its answer, and it records nothing. Only one runs at a time, since the cause may be a store that hangs.
    """
    patience, now = PATIENCE * _deadline(), Clock().now().timestamp()
    if abs(now - activity.kept("overruns", event).get("started", 0)) < patience:
        return
    if activity.keep("overruns", event, started=now):
        command = [*memlib_command(library), "hook", event, *(["--client", client] if client else [])]
        start_detached(command, {"MEMLIB_PROVING": "1", "MEMLIB_HOOK_SECONDS": str(min(patience, 600))}, given=data)


def _answers(event: str, client: str | None, library: str | None, data: bytes) -> Iterator[Answer]:
    """Run the hook, and yield each of its answers in the client's form. A failure is an answer too."""
    sender = client or CLAUDE_CODE
    text = ""
    try:
        call = read_call(data, client)
        sender = call.client
        hook = Hook(call, Config(), library, Clock().now(), records=not _is_set("MEMLIB_PROVING"))
        if call.borrowed or not hooks_run_in(hook.config, call.directories):
            yield Answer()
            return
        if hook.records:
            activity.note_hook(sender, event, hook.now)
        for text in EVENTS[event](hook):
            yield Answer(_output(hook, event, text))
        if not text:
            yield Answer(_output(hook, event, ""))
    except Exception as error:
        failure = _failure_line(event, error)
        if isinstance(error, TryLater):
            yield Answer(_output(hook, event, text), failure)
        elif event == "start":
            # An assistant that starts without its memory must know.
            yield Answer(reply(sender, event, f"{MARK} {failure}"), failure)
        else:
            # At `stop`, any output would prolong the turn.
            yield Answer(failure=failure)


def _output(hook: Hook, event: str, text: str) -> bytes:
    """Put a hook's text, if any, in its client's form. A lapsed login is told at the start and at every prompt."""
    notice = ""
    if event in ("start", "prompt"):
        with suppress(MemlibError):
            notice = login_notice(hook.choose()[1])
    if notice not in text:
        text = f"{MARK} {notice}\n{text}"
    return reply(hook.call.client, event, text, notice and f"memlib: {notice}") if text else b""


def _how() -> str:
    return f"with the memory_file tool or {runnable('file')}"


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


def start(hook: Hook) -> Iterator[str]:
    """Give the context."""
    if hook.records:
        for kind in "sessions", "responses", "contexts", "given":
            activity.sweep(kind, hook.now)
        if hook.call.client == GEMINI:
            gemini.note_start(hook.session, hook.call.source)
    return _context(hook)


def _context(hook: Hook) -> Iterator[str]:
    """Give the context, or if that does not come in time, the last one that holds for this project."""
    _, location = hook.choose()
    directory = hook.call.directories[0]
    project = project_of(directory)
    here = f"{location} {project.address}"
    # A resumed conversation keeps what it had. Any other has just begun, or was compacted or cleared.
    before = hook.given() if hook.call.source == "resume" else ""
    hook.note_given(before)
    yield _stand_in([here, location], hook.now)
    text = _fitted_context(hook.open(), hook.config.get("context.budget"), directory)
    if hook.records:
        # A context that does not name its project can stand in anywhere.
        for key in [here] if project.subject in text else [here, location]:
            activity.note_context(key, text, hook.now)
    preface = f"{MARK} This is the user's memory library. What should outlast the conversation is filed in it {_how()}."
    yield f"{preface}\n\n{text}"
    hook.note_given(before + text)


def _fitted_context(library: Library, budget: int, directory: Location) -> str:
    """Read the context with a budget that lets its reply fit.

    Cutting the text instead would take away the line that says what was left out.
    """
    budget = min(budget, ROOM - USUAL_ESCAPES)
    while True:
        text = library.context(budget, directory=directory).text
        size = len(reply(CLAUDE_CODE, "start", text))
        if size <= ROOM:
            return text
        budget = min(budget, len(text.encode())) * (ROOM - USUAL_ESCAPES) // size


def _stand_in(keys: list[str], now: datetime) -> str:
    """Word the answer for a library that is too slow: the first context kept under these keys, with its age."""
    slow = f"{MARK} The user's memory library did not answer in time"
    fetch = f"The memory_context tool or {runnable('context')} fetches the current text."
    text, time = max(map(activity.last_context, keys), key=lambda kept: bool(kept[0]))
    if not text:
        return f"{slow}, and no earlier copy is kept. {fetch}"
    copy = f"a copy from {write_time(time, 'minutes')}, {duration(now - time)} old"
    return f"{slow}, so this is {copy}. {fetch}\n\n{text}"


def prompt(hook: Hook) -> Iterator[str]:
    """Give what the prompt calls for, after the context if the client has lost that."""
    context = ""
    if hook.records and hook.call.client == GEMINI and gemini.has_lost_context(hook.session, hook.call.transcript):
        for context in _context(hook):
            yield context
    for text in _reminder_and_recall(hook):
        yield f"{context}\n{text}" if context else text


def _reminder_and_recall(hook: Hook) -> Iterator[str]:
    """Give one line of reminder if the prompt has filing words, and then the lines that bear on it, if any do."""
    from memlib.english.filing_words import has_filing_words
    from memlib.english.prompts import sentences

    # Clients replay a hook's own words as a prompt, and `gemini -p` puts the context before the user's.
    asked = own_words(hook.call.prompt)
    reminder = [_reminder(hook.open().name)] if has_filing_words(asked) else []
    yield from reminder
    if not sentences(asked):
        return
    given = hook.given()
    for block in hook.open().recalls(asked, hook.call.directories[0], given):
        # Whole lines are given up where the `snapshot.*` settings, or the script, would pass a client's limit.
        while block.lines and len(reply(CLAUDE_CODE, "prompt", _with_recalled(reminder, block.text))) > ROOM:
            block = block.shortened()
        yield _with_recalled(reminder, block.text)
        if block.lines or hook.given() != given:
            hook.note_given("".join([given, "\n## Recalled\n", *block.whole]))


def _with_recalled(reminder: list[str], recalled: str) -> str:
    return "\n".join([*reminder, MARK, recalled.rstrip()] if recalled else reminder)


def _reminder(library: str) -> str:
    return (
        f"{MARK} Library first? What is to be remembered belongs in the library “{library}”, filed {_how()}; "
        "built-in memory and project documents are only copies."
    )


def stop(hook: Hook) -> Iterator[str]:
    """Ask for a note, once for each run of responses in which nothing was filed. Start the flush if it is due."""
    if hook.call.prolonged or not hook.records:
        return
    filing = activity.last_filing().isoformat()
    before = activity.kept("sessions", hook.session) or {"filing": filing}
    if before["filing"] == filing:
        responses, asked = before.get("responses", 0) + 1, before.get("asked")
    else:
        responses, asked = 0, False
    due = responses >= hook.config.get("hooks.stop_after")
    recorded = activity.keep("sessions", hook.session, filing=filing, responses=responses, asked=due)
    # A request that cannot be recorded would be made again after every response.
    if recorded and due and not asked:
        yield _request(hook.open().name, responses)
    _flush(hook, at_once=False)


def _request(library: str, responses: int) -> str:
    return (
        f"{MARK} Responses since anything was filed in the library “{library}”: {responses}. If this conversation "
        f"holds decisions, facts or changes of state that a later one needs, file them now {_how()}. Tag as [stated] "
        "only what the user said, which this message is not. If there is nothing to file, say so in a few words."
    )


def end(hook: Hook) -> Iterator[str]:
    """Drop the session's record, and flush what is left. No client lets this hook speak."""
    if hook.records:
        activity.keep("sessions", hook.session)
        gemini.note_end(hook.session)
        _flush(hook, at_once=True)
    yield from ()


def _flush(hook: Hook, *, at_once: bool) -> None:
    """Start distilling the transcript if that is due. Where no library has opted in, this only reads the settings."""
    flushed = [name for name in hook.config.libraries if hook.config.get(f"libraries.{name}.flush")]
    if not (flushed and hook.call.transcript):
        return
    name = _configured_name(hook)
    if name not in flushed:
        return
    from memlib.commands.distill import flush

    if at_once or flush.is_due(hook.session, hook.config.get("flush.every")):
        flush.start(name, hook.session, hook.call.directories[0], hook.call.transcript)


def _configured_name(hook: Hook) -> str:
    """Return the library's name in the settings, or "" if it has none.

    One that was given by a location is opened to find its name, since the location may be its project folder.
    """
    name, location = hook.choose()
    if name:
        return name
    from memlib.library import Library

    return hook.config.name_of(Library.open(location).location) or ""


EVENTS: dict[str, Callable[[Hook], Iterator[str]]] = {"start": start, "prompt": prompt, "stop": stop, "end": end}
"""The hook for each event that `memlib hook` takes."""
