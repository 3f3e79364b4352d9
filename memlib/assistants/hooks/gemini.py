"""Noticing that Gemini CLI has lost the context, so that the next prompt can bring it back.

Gemini runs the start hook after `/clear`, but drops its answer. After compressing a conversation it runs none, and its
`PreCompress` hook fires on every turn, so only the transcript tells.
"""

import os
from contextlib import suppress

from memlib.local import activity

_SUMMARY = b"<state_snapshot>"


def note_start(session: str, source: str) -> None:
    """Record how a session started."""
    activity.keep("sessions", _key(session), cleared=source == "clear")


def note_end(session: str) -> None:
    activity.keep("sessions", _key(session))


def has_lost_context(session: str, transcript: str) -> bool:
    """Return whether the session has been cleared or compressed since this was last asked."""
    record = activity.kept("sessions", _key(session))
    is_compressed, read = False, record.get("read")
    with suppress(OSError, ValueError), open(transcript, "rb") as file:
        if read is None:
            file.seek(0, os.SEEK_END)
        else:
            file.seek(read)
            is_compressed = _SUMMARY in file.read()
        read = file.tell()
    # What cannot be recorded would be found again at every prompt.
    return activity.keep("sessions", _key(session), read=read) and (is_compressed or bool(record.get("cleared")))


def _key(session: str) -> str:
    return f"{session} context"
