"""Calls to Microsoft Graph with the user's token: single, paged and batched."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from memlib.backends.cloud.login import Vault
from memlib.backends.cloud.retry import persist
from memlib.backends.cloud.tokens import Tokens
from memlib.backends.errors import Denied, Interrupted, StoreError
from memlib.backends.onedrive.failures import Json, MicrosoftHttp, Reply, checked, failure, garbled
from memlib.backends.onedrive.tokens import MicrosoftLogin
from memlib.backends.store import check_size, outcome
from memlib.clock import Clock

_GRAPH = "https://graph.microsoft.com"
_BATCH = 20
_PARALLEL_BATCHES = 4
# Without this, a work account hides the shared folders that were added to it.
_SHOW_SHORTCUTS = {"Prefer": "Include-Feature=AddToOneDrive"}


class Call(NamedTuple):
    method: str
    path: str
    what: str
    """Names the item in a message."""
    body: Json | bytes | None = None
    if_match: str | None = None

    @property
    def writes(self) -> bool:
        """An upload session changes nothing until its last byte."""
        return self.method != "GET" and not self.path.endswith("/createUploadSession")

    @property
    def headers(self) -> Mapping[str, str]:
        headers = dict(_SHOW_SHORTCUTS)
        if self.body is not None:
            headers["Content-Type"] = "application/octet-stream" if isinstance(self.body, bytes) else "application/json"
        return headers | ({"If-Match": self.if_match} if self.if_match else {})


class Graph:
    """Safe to share between threads. Only the later pages of a listing are retried here."""

    def __init__(self, vault: Vault) -> None:
        self.http = MicrosoftHttp()
        self._login = MicrosoftLogin(vault, self.http)
        self._base = f"{self.http.emulator or _GRAPH}/v1.0"

    def call(self, call: Call) -> Json:
        return self._send(call, writes=call.writes).body

    def pages(self, path: str, what: str) -> list[Json]:
        """Every value of a collection. A page may be empty without being the last."""
        page = self._page(path, what)
        values = [*page["value"]]
        while link := page.get("@odata.nextLink"):
            if not link.startswith(f"{self._base}/"):
                raise Denied(f"The listing of {what} continues outside Graph, where memlib sends no token.")
            page = persist(Clock(), partial(self._page, link.removeprefix(self._base), what))
            values += page["value"]
        return values

    def batch(self, calls: Sequence[Call]) -> list[Json | StoreError]:
        """One result per call, in order."""
        groups = [calls[start : start + _BATCH] for start in range(0, len(calls), _BATCH)]
        if len(groups) < 2:
            return self._batch(calls) if calls else []
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(_PARALLEL_BATCHES) as pool:
            return [result for results in pool.map(self._batch, groups) for result in results]

    def download(self, path: str, what: str, limit: int) -> bytes:
        """Follow the redirect to the download host, which refuses a request that has the token."""
        url = self._send(Call("GET", path, what), writes=False).headers.get("location")
        if not url:
            raise garbled(what, writes=False)
        with self.http.open("GET", url, writes=False) as response:
            if response.status_code != 200:
                reply = Reply.of(response.status_code, response.headers, None)
                raise Interrupted(f"The download of {what} failed ({reply.status}). Try again.", reply.retry_after)
            announced = response.headers.get("Content-Length", "")
            check_size(what, int(announced) if announced.isdecimal() else None, limit)
            data = bytearray()
            for piece in response.iter_content(1 << 16):
                data += piece
                check_size(what, len(data), limit)
        return bytes(data)

    def _send(self, call: Call, *, writes: bool) -> Reply:
        data = json.dumps(call.body).encode() if isinstance(call.body, dict) else call.body or b""

        def send(tokens: Tokens) -> Reply:
            headers = {**call.headers, "Authorization": f"Bearer {tokens['access_token']}"}
            return self.http.send(call.method, self._base + call.path, headers, data, writes=writes)

        reply = self._login.authorized(send, lambda reply: reply.status == 401)
        return checked(reply, call.what, writes=writes)

    def _page(self, path: str, what: str) -> Json:
        page = self.call(Call("GET", path, what))
        if not isinstance(page.get("value"), list):
            raise garbled(what, writes=False)
        return page

    def _batch(self, calls: Sequence[Call]) -> list[Json | StoreError]:
        parts = [
            {"id": str(place), "method": call.method, "url": call.path, "headers": call.headers}
            | ({"body": call.body} if call.body else {})
            for place, call in enumerate(calls)
        ]
        whole = Call("POST", "/$batch", "a batch of files", {"requests": parts})
        reply = outcome(partial(self._send, whole, writes=any(call.writes for call in calls)))
        if isinstance(reply, StoreError):
            return [reply] * len(calls)
        answers = {answer.get("id"): answer for answer in reply.body.get("responses", ())}
        return [_part(call, answers.get(str(place))) for place, call in enumerate(calls)]


def _part(call: Call, answer: Json | None) -> Json | StoreError:
    if not answer or "status" not in answer:
        return garbled(call.what, writes=call.writes)
    reply = Reply.of(answer["status"], answer.get("headers") or {}, answer.get("body"))
    if reply.status == 401:
        # The batch itself was let in, so the token has only just expired. The next request renews it.
        return Interrupted("The OneDrive login expired during a batch. Try again.")
    return failure(reply, call.what, writes=call.writes) or reply.body
