"""Talking to Microsoft Graph: single, paged and batched calls under the saved login, and its refusals as store errors.

MSAL is imported only to sign in or to refresh, because importing it takes half a second.
"""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from memlib.backends.cloud import emulator_url
from memlib.backends.cloud.login import Vault
from memlib.backends.cloud.pause import Pause
from memlib.backends.cloud.retry import persist
from memlib.backends.cloud.tokens import Tokens, TokenSource
from memlib.backends.errors import (
    Denied,
    Interrupted,
    LoginLapsed,
    LoginRequired,
    NameTaken,
    NoSpace,
    NotFound,
    OutcomeUnknown,
    StoreError,
    TooLarge,
    Unreachable,
)
from memlib.backends.store import check_size, outcome
from memlib.clock import Clock
from memlib.lazy import cached_property
from memlib.local.invocation import runnable

if TYPE_CHECKING:
    import requests

_GRAPH = "https://graph.microsoft.com"
_BATCH = 20
_PARALLEL_BATCHES = 4
# Without this, a work account hides the shared folders that were added to it.
_SHOW_SHORTCUTS = {"Prefer": "Include-Feature=AddToOneDrive"}

OWN_SCOPES = ("Files.ReadWrite",)
"""The access that memlib asks for: the user's own drive."""
SHARED_SCOPES = ("Files.ReadWrite.All", "Sites.Read.All")
"""The access that it asks for with `--shared`: also shared folders and SharePoint, and finding a site by its address.

By default a work account cannot grant these without an administrator.
"""
_AUTHORITY = "https://login.microsoftonline.com"

Json = dict[str, Any]


class GraphCall(NamedTuple):
    """One request to Graph."""

    method: str
    path: str
    what: str
    """Names the item in a message."""
    body: Json | bytes | None = None
    if_match: str | None = None

    @property
    def writes(self) -> bool:
        """Whether the call can change the drive. An upload session changes nothing until its last byte."""
        return self.method != "GET" and not self.path.endswith("/createUploadSession")

    @property
    def headers(self) -> Mapping[str, str]:
        headers = dict(_SHOW_SHORTCUTS)
        if self.body is not None:
            headers["Content-Type"] = "application/octet-stream" if isinstance(self.body, bytes) else "application/json"
        return headers | ({"If-Match": self.if_match} if self.if_match else {})


class Graph:
    """One account's way into Microsoft Graph. Threads may share it. Only a listing's later pages are retried here."""

    def __init__(self, vault: Vault) -> None:
        self._pause = Pause(vault.scheme, vault.home)
        self.http = MicrosoftHttp(self._pause)
        self._login = MicrosoftLogin(vault, self.http)
        self._base = f"{self.http.emulator or _GRAPH}/v1.0"

    def call(self, call: GraphCall) -> Json:
        """Send one call, and return the body of its reply. Raises only `StoreError`."""
        return self._send(call, writes=call.writes).body

    def pages(self, path: str, what: str) -> list[Json]:
        """Return every value of a collection. A page may be empty without being the last."""
        page = self._page(path, what)
        values = [*page["value"]]
        while link := page.get("@odata.nextLink"):
            if not link.startswith(f"{self._base}/"):
                raise Denied(f"The listing of {what} continues outside Graph, where memlib sends no token.")
            page = persist(Clock(), partial(self._page, link.removeprefix(self._base), what))
            values += page["value"]
        return values

    def batch(self, calls: Sequence[GraphCall]) -> list[Json | StoreError]:
        """Send the calls in batches. Returns one result per call, in order."""
        groups = [calls[start : start + _BATCH] for start in range(0, len(calls), _BATCH)]
        if len(groups) < 2:
            return self._batch(calls) if calls else []
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(_PARALLEL_BATCHES) as pool:
            return [result for results in pool.map(self._batch, groups) for result in results]

    def download(self, path: str, what: str, limit: int) -> bytes:
        """Return a file's bytes, which Graph sends itself or, as a rule, redirects to.

        The download host is asked without the token, since it refuses a request with one.
        """
        reply = self._send(GraphCall("GET", path, what), writes=False)
        if reply.status == 200:
            check_size(what, len(reply.data), limit)
            return reply.data
        if not (url := reply.headers.get("location")):
            raise garbled(what, writes=False)
        with self.http.open("GET", url, writes=False) as response:
            if response.status_code != 200:
                raise Interrupted(f"The download of {what} failed ({response.status_code}). Try again.")
            announced = response.headers.get("Content-Length", "")
            check_size(what, int(announced) if announced.isdecimal() else None, limit)
            data = bytearray()
            for piece in response.iter_content(1 << 16):
                data += piece
                check_size(what, len(data), limit)
        return bytes(data)

    def _send(self, call: GraphCall, *, writes: bool) -> GraphReply:
        data = json.dumps(call.body).encode() if isinstance(call.body, dict) else call.body or b""

        def send(tokens: Tokens) -> GraphReply:
            headers = {**call.headers, "Authorization": f"Bearer {tokens['access_token']}"}
            return self.http.send(call.method, self._base + call.path, headers, data, writes=writes)

        reply = self._login.authorized(send, lambda reply: reply.rejects_token)
        if not (error := failure(reply, call.what, writes=writes)):
            return reply
        if type(error) is Denied and not reaches_shared(self._login.vault.tokens()):
            error.add(advice=f"For a shared folder or SharePoint, first run {runnable('login onedrive --shared')}.")
        raise error

    def _page(self, path: str, what: str) -> Json:
        page = self.call(GraphCall("GET", path, what))
        if not isinstance(page.get("value"), list):
            raise garbled(what, writes=False)
        return page

    def _batch(self, calls: Sequence[GraphCall]) -> list[Json | StoreError]:
        parts = [
            {"id": str(place), "method": call.method, "url": call.path, "headers": call.headers}
            | ({"body": call.body} if call.body else {})
            for place, call in enumerate(calls)
        ]
        whole = GraphCall("POST", "/$batch", "a batch of files", {"requests": parts})
        reply = outcome(partial(self._send, whole, writes=any(call.writes for call in calls)))
        if isinstance(reply, StoreError):
            return [reply] * len(calls)
        answers = {answer.get("id"): answer for answer in reply.body.get("responses", ())}
        for answer in answers.values():
            self._pause.note(answer.get("headers") or {})
        return [_part(call, answers.get(str(place))) for place, call in enumerate(calls)]


def _part(call: GraphCall, answer: Json | None) -> Json | StoreError:
    """Return one call's result from its part of a batch's reply."""
    if not answer or "status" not in answer:
        return garbled(call.what, writes=call.writes)
    reply = GraphReply.of(answer["status"], answer.get("headers") or {}, answer.get("body"))
    if reply.status == 401:
        # The batch itself was let in, so the token has only just expired. The next request renews it.
        return Interrupted("The OneDrive login expired during a batch. Try again.")
    return failure(reply, call.what, writes=call.writes) or reply.body


class MicrosoftLogin(TokenSource):
    """The saved login to Microsoft."""

    def __init__(self, vault: Vault, http: MicrosoftHttp) -> None:
        super().__init__(vault)
        self._http = http

    def refresh(self, tokens: Tokens) -> Tokens:
        client = msal_client(self.vault.app(), self._http, patient=False)
        result = client.acquire_token_by_refresh_token(tokens["refresh_token"], tokens["scopes"])
        if "access_token" in result:
            return tokens_from({"refresh_token": tokens["refresh_token"], **result}, tokens["scopes"])
        if result.get("error") in (None, "temporarily_unavailable", "server_error"):
            raise Interrupted("Microsoft cannot renew the login at the moment. Try again later.")
        raise LoginLapsed(
            f"Microsoft no longer accepts this login ({failure_reason(result)}). Run {runnable('login onedrive')}."
        )

    def lock_failure(self, error: OSError) -> StoreError:
        return Interrupted("The OneDrive login cannot be locked for renewal. Try again.")


def tokens_from(result: Json, asked: Sequence[str]) -> Json:
    """Return what the vault keeps of a token reply.

    An account may grant other scopes than were asked for, and a refresh that asks for more than it granted fails.
    """
    granted = {scope.rpartition("/")[2] for scope in str(result.get("scope", "")).lower().split()}
    return {
        "access_token": result["access_token"],
        "refresh_token": result["refresh_token"],
        "expires_at": time.time() + int(result.get("expires_in", 3600)),
        "scopes": [scope for scope in (*OWN_SCOPES, *SHARED_SCOPES) if scope.lower() in granted] or [*asked],
    }


def reaches_shared(tokens: Tokens) -> bool:
    """Tell whether a login reaches beyond the user's own drive."""
    return SHARED_SCOPES[0] in tokens["scopes"]


def failure_reason(result: Json) -> str:
    """Return Microsoft's reason for a failed login, without any link."""
    return without_links(str(result.get("error_description") or result.get("error"))).rstrip(".")


def msal_client(app: Mapping[str, str], http: MicrosoftHttp, *, patient: bool) -> Any:
    """Return MSAL's client for the registered app. With `patient`, its requests are retried."""
    import msal

    tenant = app.get("tenant") or "common"
    unknown = LoginRequired(
        f"Microsoft knows no tenant {tenant!r}. Run {runnable('login onedrive')} with its ID or domain as --tenant."
    )
    if not re.fullmatch(r"\w[\w.-]*", tenant, re.ASCII):
        raise unknown
    # MSAL refuses a plain HTTP authority. The session takes an https address to the emulator all the same.
    authority = http.emulator.replace("http://", "https://", 1) if http.emulator else _AUTHORITY
    try:
        return msal.PublicClientApplication(
            app.get("client_id"),
            authority=f"{authority}/{tenant}",
            http_client=_MsalHttp(http, patient),
            instance_discovery=False,
            azure_region=False,
        )
    except (ValueError, KeyError):
        raise unknown from None


class _MsalHttp:
    """The HTTP client that MSAL is given. It raises on a passing failure, which MSAL would replay for a minute."""

    def __init__(self, http: MicrosoftHttp, patient: bool) -> None:
        self._http, self._patient = http, patient

    def get(self, url: str, **options: Any) -> requests.Response:
        return self._request("GET", url, options)

    def post(self, url: str, **options: Any) -> requests.Response:
        return self._request("POST", url, options)

    def _request(self, method: str, url: str, options: Json) -> requests.Response:
        def send() -> requests.Response:
            with self._http.open(method, url, writes=False, allow_redirects=False, **options) as response:
                reply = GraphReply.of(response.status_code, response.headers, response.content)
            if reply.status == 429 or reply.status >= 500:
                checked(reply, "the login", writes=False)
            if not reply.body:
                raise garbled("the login", writes=False)
            return response

        return persist(Clock(), send) if self._patient else send()


class GraphReply(NamedTuple):
    """A reply from Graph, or one part of a batch's."""

    status: int
    headers: Mapping[str, str]
    """The headers, by lower-case name."""
    body: Json
    """The parsed body. Empty unless it was a JSON object."""
    data: bytes
    """The body as it came. Empty in a batch."""

    @classmethod
    def of(cls, status: int, headers: Mapping[str, str], body: object) -> GraphReply:
        """Build a reply from a body that is bytes, or JSON that is already parsed."""
        data = body if isinstance(body, bytes) else b""
        with suppress(ValueError, RecursionError):
            body = json.loads(data)
        lowered = {name.lower(): value for name, value in headers.items()}
        return cls(status, lowered, body if isinstance(body, dict) else {}, data)

    @property
    def error(self) -> tuple[list[str], str]:
        """The codes of the reply's error, outermost first, and its message."""
        codes, error = [], self.body.get("error")
        message = str(error.get("message")) if isinstance(error, dict) else ""
        while isinstance(error, dict):
            codes += [str(error["code"])] if "code" in error else []
            error = error.get("innerError") or error.get("innererror")
        return codes, message

    @property
    def rejects_token(self) -> bool:
        """Whether Graph turned the token away. A 401 that mentions RPS is a passing fault of its own."""
        return self.status == 401 and "RPS" not in self.error[1]


class InvalidRequest(StoreError):
    """Graph makes no sense of the request. That is also its answer to an ID of the wrong shape."""


class EditConflict(Interrupted):
    """Graph says that the item has changed. It also says so when it has not, so only a fresh look can tell."""


class UnsureEditConflict(OutcomeUnknown):
    """An `EditConflict` in answer to a write, which may have clashed with nothing but its own effects."""


def failure(reply: GraphReply, what: str, *, writes: bool) -> StoreError | None:
    """Return the error that a reply stands for, if any. `what` names the item in the message."""
    if (status := reply.status) < 400:
        return None
    codes, message = reply.error
    said = f"({status} {codes[0]}: {without_links(message)})" if codes else f"({status})"
    if "serviceReadOnly" in codes:
        return Unreachable(f"OneDrive is read-only for now {said}. That is on Microsoft's side, so try again later.")
    if status == 507 or "quotaLimitReached" in codes:
        return NoSpace(f"The drive has no room for {what}. Free some space, or empty the recycle bin.")
    if status in (429, 509) or "activityLimitReached" in codes:
        return Interrupted("OneDrive is limiting requests. Try again later.")
    if reply.rejects_token:
        return LoginLapsed(f"OneDrive no longer accepts this login. Run {runnable('login onedrive')}.")
    if status >= 500 or status in (401, 408):
        if writes and status != 401:
            return OutcomeUnknown(f"OneDrive failed while writing {what} {said}. The write may or may not have landed.")
        return Interrupted(f"OneDrive failed on {what} {said}. Try again later.")
    if "nameAlreadyExists" in codes:
        return NameTaken(f"The folder on OneDrive already holds {what}, perhaps in another case.")
    match status:
        case 403:
            return Denied(f"OneDrive denies access to {what} {said}. Ask its owner for the right to edit it.")
        case 404 | 410:
            return NotFound(f"OneDrive cannot find {what}. Look in the recycle bin, and check the account.")
        case 409 | 412:
            text = f"OneDrive reports a clash with another change to {what} {said}. Try again."
            return UnsureEditConflict(text) if writes else EditConflict(text)
        case 413:
            return TooLarge(f"{what} is larger than OneDrive accepts.")
        case 423:
            return Interrupted(f"{what} is locked on OneDrive. Close it or check it in, then try again.")
    return InvalidRequest(f"OneDrive refused the request for {what} {said}.")


def checked(reply: GraphReply, what: str, *, writes: bool) -> GraphReply:
    """Return the reply, or raise the error that it stands for."""
    if error := failure(reply, what, writes=writes):
        raise error
    return reply


def garbled(what: str, *, writes: bool) -> StoreError:
    """Return the error for a reply that is missing or incomplete, as when a proxy answers in Graph's place."""
    text = f"OneDrive gave no usable answer about {what}. Try again later."
    return OutcomeUnknown(text) if writes else Interrupted(text)


def without_links(message: str) -> str:
    """Return the first line of the service's message without its URLs, any of which may be a credential."""
    return re.sub(r"\S*(://|\?\S+=)\S*", "…", message.strip().partition("\n")[0]).strip()


class MicrosoftHttp:
    """Sends requests to Microsoft's hosts: over https alone, or with an emulator to its host alone.

    Threads may share it. A failure names no URL, because a download or upload URL is a credential.
    """

    def __init__(self, pause: Pause | None = None) -> None:
        self.emulator, self._pause = emulator_url("onedrive"), pause

    def send(self, method: str, url: str, headers: Mapping[str, str], data: bytes = b"", *, writes: bool) -> GraphReply:
        """Send one request and read its reply. Redirects are not followed, so a token goes only where it was sent."""
        # As a stream, because the timeout would otherwise limit the whole upload and not each pause in it.
        body = BytesIO(data) if data else None
        with self.open(method, url, writes=writes, headers=headers, data=body, allow_redirects=False) as response:
            return GraphReply.of(response.status_code, response.headers, response.content)

    @contextmanager
    def open(self, method: str, url: str, *, writes: bool, **options: Any) -> Iterator[requests.Response]:
        """Send one request, and yield its response unread. Raises `Unreachable`, `Interrupted` or `OutcomeUnknown`."""
        from urllib3.exceptions import HTTPError

        parts = urlsplit(url)
        is_allowed = parts.hostname == urlsplit(self.emulator).hostname if self.emulator else parts.scheme == "https"
        if not is_allowed:
            raise Denied(f"OneDrive pointed to {parts.scheme}://{parts.hostname}, which memlib does not follow.")
        try:
            with self._session.request(method, url, stream=True, **options) as response:
                yield response
        except (OSError, HTTPError) as error:
            raise _unanswered(error, writes) from None

    @cached_property
    def _session(self) -> requests.Session:
        from memlib.backends.cloud.http import HttpSession

        return HttpSession(self.emulator, pause=self._pause)


def _unanswered(error: Exception, writes: bool) -> StoreError:
    """Return the store error for a request that got no whole reply."""
    from ssl import SSLCertVerificationError

    from memlib.backends.cloud.http import connection_failure

    cause = connection_failure(error)
    if isinstance(cause, SSLCertVerificationError):
        return Unreachable("OneDrive's certificate cannot be verified. Check the clock, and any proxy.")
    if cause:
        return Unreachable("OneDrive cannot be reached. Check the connection.")
    if writes:
        return OutcomeUnknown("The connection to OneDrive broke during a write, which may or may not have landed.")
    return Interrupted("The connection to OneDrive broke. Try again.")
