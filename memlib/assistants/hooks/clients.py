"""What each client sends a hook, and the form in which it takes the answer."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

from memlib.errors import BadInput

CLAUDE_CODE, CODEX, GEMINI, CURSOR = CLIENTS = ("claude-code", "codex", "gemini", "cursor")
INPUT_PATIENCE = 1.0
"""The seconds that a client has to send its input."""


class HookCall(NamedTuple):
    """What a client says when it runs a hook, in the same terms for every client."""

    client: str
    session: str
    directories: list[Path]
    """The conversation's working directories: at least one, and the first picks the library."""
    prompt: str
    prolonged: bool
    """Whether a hook asked for this response, or the user broke it off. No hook may then ask for another."""
    borrowed: bool
    """Whether Cursor is running another client's hook, which it does as well as its own."""
    transcript: str = ""
    """The path of the conversation's transcript, if the client gives one."""
    source: str = ""
    """Why a session starts, such as `startup` or `clear`."""


def read_standard_input() -> bytes:
    """Read standard input to its end, or to the end of a JSON object. After a second, return what has come."""
    chunks: list[bytes] = []

    def read() -> None:
        with suppress(OSError):
            while not os.isatty(0) and (chunk := os.read(0, 1 << 20)):
                chunks.append(chunk)
                if chunk.rstrip().endswith(b"}") and _json_object(b"".join(chunks)) is not None:
                    return

    reader = Thread(target=read, daemon=True)
    reader.start()
    reader.join(INPUT_PATIENCE)
    return b"".join(chunks)


def read_call(data: bytes, client: str | None) -> HookCall:
    """Parse a hook's input, and work out which client sent it unless `client` says so.

    No input counts as an empty object, and a field of the wrong type as a missing one. Raises `BadInput`.
    """
    fields = _json_object(data) if data.strip() else {}
    if fields is None:
        raise BadInput("Its input is not a JSON object.")
    sender = _sender(fields)
    asked_by_hook = bool(fields.get("stop_hook_active") or fields.get("loop_count"))
    broken_off = fields.get("status") in ("aborted", "error")
    return HookCall(
        client=client or sender,
        session=_first_text(fields, "session_id", "conversation_id"),
        directories=_directories(fields) or [Path.cwd()],
        prompt=_first_text(fields, "prompt"),
        prolonged=asked_by_hook or broken_off,
        borrowed=sender == CURSOR and client == CLAUDE_CODE,
        transcript=_first_text(fields, "transcript_path"),
        source=_first_text(fields, "source"),
    )


def _json_object(data: bytes) -> dict[str, Any] | None:
    """Parse a JSON object. Returns None for anything else."""
    try:
        value = json.loads(data.decode("utf-8-sig", "replace"))
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _sender(fields: dict[str, Any]) -> str:
    """Tell the client from the fields and paths that only it uses."""
    transcript = str(fields.get("transcript_path"))
    if fields.keys() & {"cursor_version", "workspace_roots", "conversation_id"}:
        return CURSOR
    if fields.get("hook_event_name") in ("BeforeAgent", "AfterAgent") or ".gemini" in transcript:
        return GEMINI
    return CODEX if "turn_id" in fields or ".codex" in transcript else CLAUDE_CODE


def _directories(fields: dict[str, Any]) -> list[Path]:
    roots = fields.get("workspace_roots")
    paths = _texts(fields.get("cwd"), *(roots if isinstance(roots, list) else ()))
    # Cursor writes a Windows path as in a URL: /c:/Users.
    return [Path(re.sub(r"^/(?=[A-Za-z]:/)", "", path)) for path in paths]


def _first_text(fields: dict[str, Any], *names: str) -> str:
    return next(iter(_texts(*map(fields.get, names))), "")


def _texts(*values: object) -> list[str]:
    return [value for value in values if isinstance(value, str) and value]


def reply(client: str, event: str, text: str, warning: str = "") -> bytes:
    """Build the output that adds the text to the conversation, or at `stop` asks for one more response.

    A `warning` is shown to the user, by the clients that can.
    """
    value: dict[str, object]
    if client == CURSOR:
        value = {"followup_message" if event == "stop" else "additional_context": text}
    elif event == "stop" and client != CLAUDE_CODE:  # Claude Code would show a block as a problem with the hook.
        value = {"decision": "block", "reason": text}
    else:
        prompt_event = "BeforeAgent" if client == GEMINI else "UserPromptSubmit"
        name = {"start": "SessionStart", "stop": "Stop"}.get(event, prompt_event)
        value = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
    if warning and client != CURSOR:
        value["systemMessage"] = warning
    return f"{json.dumps(value, ensure_ascii=False)}\n".encode(errors="backslashreplace")
