"""What each hook does. A hook yields ever better answers, and the last one before the deadline is given."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from memlib.assistants.hooks import words
from memlib.assistants.hooks.clients import CLAUDE_CODE, Call, reply
from memlib.commands.distill.own_words import MARK
from memlib.config import Config
from memlib.format.amounts import duration
from memlib.format.times import write_time
from memlib.local import activity

if TYPE_CHECKING:
    from memlib.library import Library, Location

ROOM = 8600
"""The bytes of a reply that holds only the context. What stands before that must keep it under 9,000."""
USUAL_ESCAPES = 500
"""The bytes that a context usually gains as JSON."""


@dataclass(frozen=True)
class Hook:
    call: Call
    config: Config
    wanted: str | None
    """The library that the command line names."""
    now: datetime
    records: bool
    """False while `install` tries the hook, which must leave no trace."""

    def choose(self) -> tuple[str | None, str]:
        return self.config.choose(self.wanted, self.call.directories[0])

    def open(self) -> Library:
        """Raises `NoLibrary` for a folder that is gone, and asks nothing of a remote store."""
        from memlib.library import Library

        name, location = self.choose()
        return Library.open(name or location, check=False)

    @property
    def session(self) -> str:
        return f"{self.call.client} {self.call.session}"


def start(hook: Hook) -> Iterator[str]:
    """The context; failing that in time, the last one that was given."""
    _, location = hook.choose()
    if hook.records:
        for kind in "sessions", "responses", "contexts":
            activity.sweep(kind, hook.now)
    yield _stand_in(location, hook.now)
    text = _fitted_context(hook.open(), hook.config.get("context.budget"), hook.call.directories[0])
    if hook.records:
        activity.note_context(location, text, hook.now)
    yield f"{words.PREFACE}\n\n{text}"


def _fitted_context(library: Library, budget: int, directory: Location) -> str:
    """A smaller budget rather than a cut, which would take away the line that says what was left out."""
    budget = min(budget, ROOM - USUAL_ESCAPES)
    while True:
        text = library.context(budget, directory=directory).text
        size = len(reply(CLAUDE_CODE, "start", text))
        if size <= ROOM:
            return text
        budget = min(budget, len(text.encode())) * (ROOM - USUAL_ESCAPES) // size


def _stand_in(location: str, now: datetime) -> str:
    slow = f"{MARK} The user's memory library did not answer in time"
    fetch = "The memory_context tool or `memlib context` fetches the current text."
    text, time = activity.last_context(location)
    if not text:
        return f"{slow}, and no earlier copy is kept. {fetch}"
    copy = f"a copy from {write_time(time, 'minutes')}, {duration(now - time)} old"
    return f"{slow}, so this is {copy}. {fetch}\n\n{text}"


def prompt(hook: Hook) -> Iterator[str]:
    """One line of reminder if the prompt has filing words, and then the lines that bear on it, if any do."""
    from memlib.english.prompts import sentences

    asked = hook.call.prompt
    reminder = [words.reminder(hook.open().name)] if words.has_filing_words(asked) else []
    yield from reminder
    if MARK in asked or not sentences(asked):
        return
    # Whole lines are given up where the snapshot's settings, or its script, would take it past a client's limit.
    recalled = hook.open().recall(asked).splitlines()
    while len(recalled) > 1:
        text = "\n".join([*reminder, MARK, *recalled])
        if len(reply(CLAUDE_CODE, "prompt", text)) <= ROOM:
            yield text
            return
        recalled.pop()


def stop(hook: Hook) -> Iterator[str]:
    """A request to file, once for each run of responses in which nothing was filed. And the flush, when it is due."""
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
        yield words.request(hook.open().name, responses)
    _flush(hook, at_once=False)


def end(hook: Hook) -> Iterator[str]:
    """Drop the session's record, and flush what is left. No client lets this hook speak."""
    if hook.records:
        activity.keep("sessions", hook.session)
        _flush(hook, at_once=True)
    yield from ()


def _flush(hook: Hook, *, at_once: bool) -> None:
    """Where no library has opted in, this only reads the settings."""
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
    """A library that was given by a location is opened to find its name, since that may be its project folder."""
    name, location = hook.choose()
    if name:
        return name
    from memlib.library import Library

    return hook.config.name_of(Library.open(location).location) or ""


EVENTS: dict[str, Callable[[Hook], Iterator[str]]] = {"start": start, "prompt": prompt, "stop": stop, "end": end}
