"""Upload sessions: the way to send a large file, and the only write of content for which Graph documents `If-Match`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

from memlib.backends.errors import Interrupted, StoreError
from memlib.backends.onedrive.failures import Json, checked, garbled
from memlib.backends.onedrive.graph import Call, Graph

CONFLICT = "@microsoft.graph.conflictBehavior"
SIMPLE_LIMIT = 4_000_000
"""The lowest limit that Microsoft has documented for an upload without a session."""
UNIT = 320 * 1024
CHUNK = 100 * UNIT


class Upload:
    """Nothing changes in the drive until the last byte arrives."""

    def __init__(self, graph: Graph, path: str, what: str, if_match: str | None = None) -> None:
        """Open a session that replaces the version `if_match`, or without one makes a new file."""
        self._http, self._what = graph.http, what
        body = {"item": {CONFLICT: "replace" if if_match else "fail"}}
        self._url = graph.call(Call("POST", f"{path}/createUploadSession", what, body, if_match)).get("uploadUrl", "")
        if not self._url:
            raise garbled(what, writes=False)

    def send(self, data: bytes, before_the_end: Callable[[], object] = lambda: None) -> Json:
        """Send at least one byte, and return the item. A long upload can be stopped by raising in `before_the_end`."""
        tail = (len(data) - 1) // UNIT * UNIT
        try:
            for start, end in pairwise([*range(0, tail, CHUNK), tail]):
                self._put(data, start, end)
            if tail:
                before_the_end()
            return self._put(data, tail, len(data))
        except StoreError:
            self.cancel()
            raise

    def cancel(self) -> None:
        """A session that is left open can hold the file's name until it expires."""
        with suppress(StoreError):
            self._http.send("DELETE", self._url, {}, writes=False)

    def _put(self, data: bytes, start: int, end: int) -> Json:
        headers, last = {"Content-Range": f"bytes {start}-{end - 1}/{len(data)}"}, end == len(data)
        reply = self._http.send("PUT", self._url, headers, data[start:end], writes=last)
        if reply.status in (401, 404, 416):
            raise Interrupted(f"OneDrive dropped the upload of {self._what} ({reply.status}). Try again.")
        return checked(reply, self._what, writes=last).body
