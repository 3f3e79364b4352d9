"""A conversation as distilling takes it, from any client or export, and which words of a turn are its speaker's own.

Clients put much else under the user's name, memlib's own context included. The hooks import this module, so it must
stay light.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from memlib.format.patterns import pattern
from memlib.format.times import read_time

Fields = dict[str, Any]
"""A JSON object or database row from another program, in which any field may be missing or of any type."""
Speaker = Literal["user", "assistant"]
SPEAKERS: dict[str, Speaker] = {"user": "user", "human": "user", "assistant": "assistant", "model": "assistant"}
"""The speaker of each role that a source can give."""

MARK = "[memlib hook, not the user]"
"""Opens all that a hook says. Clients replay some of it as a prompt, which must never count as the user's words."""
PROMPT_MARK = "[memlib prompt, not the user]"
"""Opens what distilling sends, since a model that is a command keeps a transcript of its own."""

_TYPED_ARGUMENTS = pattern(r"(?s)<(command-args|user_query)>(.*?)(?:</\1>|\Z)")
# Cursor puts what was typed in this tag, and rules, commands and open files around it.
_QUERY = pattern(r"(?ms)^<user_query>(.*?)(?:</user_query>|\Z)")
_WRAPPER = pattern(
    r"(?<!`)<(system[-_]reminder|task-notification|(?:local-)?command-[\w-]+|bash-[\w-]+|ide_\w+"
    r"|hook[_-]\w+|[\w-]{1,30}-hook"
    r"|teammate-message|session_context|state_snapshot|environment_context|user_instructions|INSTRUCTIONS|turn_aborted|user_shell_command"
    r"|subagent_notification|skill|attached_files|tool_(?:result|response|output)|function_results)"
    r"(?: [^<>]*)?>"
)
# A message that opens like this is the client's to its end.
_CLIENT_MESSAGE = pattern(
    r"\s*(?:\[Request interrupted|Caveat:|This session is being continued from|<task-notification>|<teammate-message"
    r"|[A-Z][\w:|-]+ hook (?:feedback|success|blocking|error|additional context|stopped)"
    r"|# AGENTS\.md instructions|Another language model started to solve|Base directory for this skill"
    r"|I ran the following shell command:\n```|Here is (?:a summary of changes in )?the user's editor context"
    r"|User has manually exited Plan Mode|System: Potential loop detected|\[System: You |This is the Gemini CLI\. "
    r"|Read HEARTBEAT\.md if it exists|A new session was started via /new)"
)
_IDE_PREAMBLE = pattern(r"(?s)\A\s*# (?:Context from my IDE|Files mentioned by).*?## My request for Codex:")
# The files that Gemini adds to a prompt, and the messages and metadata that OpenClaw adds.
_ATTACHED = pattern(
    r"(?ms)\n--- Content from referenced files ---.*|^[A-Z][\w ]{1,60} \(untrusted[\w ,]*\):\n```json\n.*?(?:^```|\Z)"
)
# The context ends with what it left out. Whatever else a hook says has no known end.
_MEMLIB_OUTPUT = pattern(
    r"(?ms)(?:\[memlib (?:hook|prompt), not the user\]|<!-- memlib briefing|^[ >]*# Memory: [^\n]*\n"
    r"[ >]*(?:Today is |As of |\d+ addend))"
    r"(?:.*?^[ >]*Left out: [^\n]*|.*)"
)
_LIBRARY_LINE = pattern(r"(?im)^.*(?:\[(?:stated|corrected|inferred)\\?\]|said: “.{1,200}” \(turn \d+\)).*$")


class Turn(NamedTuple):
    """What one side said. Tool results, attachments, summaries and hook text are nobody's turn: leave them out."""

    speaker: Speaker
    text: str
    time: datetime | None = None
    """When it was said, with a time zone. None where the source does not say."""


class Conversation(NamedTuple):
    """The turns of one chat or session, and where they came from."""

    id: str
    """A name that is the same each time that this conversation is read, however it has grown."""
    source: str
    """How a person finds it again, in one short line, such as a file's name. It is stored in the library."""
    turns: tuple[Turn, ...]
    """Its turns, oldest first. The first is cited as turn 1."""
    time: datetime
    """Stands in for the time of turns that have none."""
    directory: str | None = None
    """The working directory, which its episodes are tied to."""
    damaged: tuple[str, ...] = ()
    """Each record that could not be read, such as "line 7 is not JSON"."""
    remote: str | None = None
    """The URL of the directory's repository, where the source records it. It may hold a token, so never store it."""


def as_object(value: object) -> Fields:
    """Return a JSON value if it is an object, and an empty object otherwise."""
    return value if isinstance(value, dict) else {}


def scalar_text(value: object) -> str:
    """Return a string or a number as text, and anything else as an empty string."""
    return str(value) if isinstance(value, str | int | float) else ""


def time_of(value: object) -> datetime | None:
    """Read a time that is given in ISO 8601, or in seconds or milliseconds since 1970. Anything else gives None."""
    if isinstance(value, int | float):
        with suppress(OverflowError, OSError, ValueError):
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
    return read_time(value) if isinstance(value, str) else None


def own_words(text: str) -> str:
    """Return a turn's text without what a client, a hook or memlib put there."""
    if _CLIENT_MESSAGE.match(text):
        return ""
    text = _IDE_PREAMBLE.sub("", text)
    text = _ATTACHED.sub("", text)
    text = "\n".join(_QUERY.findall(text)) or text
    text = _TYPED_ARGUMENTS.sub(r"\2", text)
    text = _without_wrappers(text)
    if _CLIENT_MESSAGE.match(text):
        return ""
    text = _MEMLIB_OUTPUT.sub("\n", text)
    if "]" in text or "said: “" in text:
        text = _LIBRARY_LINE.sub("", text)
    return text.strip()


def _without_wrappers(text: str) -> str:
    """Remove the tags that clients wrap their own text in, together with that text.

    A wrapper that is never closed runs to the end, unless it stands in a sentence that only mentions it.
    """
    last_closed = {tag[1]: tag.start() for tag in re.finditer(r"</([\w-]+)>", text)}
    kept, done = [], 0
    for tag in _WRAPPER.finditer(text):
        name, start = tag[1], tag.start()
        if start < done:
            continue
        if last_closed.get(name, -1) >= tag.end():
            end = text.index(f"</{name}>", tag.end()) + len(f"</{name}>")
        elif re.fullmatch(r"\S ", text[max(start - 2, 0) : start]):
            continue
        else:
            end = len(text)
        kept.append(text[done:start])
        done = end
    return "\n".join([*kept, text[done:]])
