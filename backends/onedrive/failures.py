"""Graph's refusals, as store errors."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from memlib.backends.cloud import emulator_url
from memlib.backends.errors import (
    Denied,
    Interrupted,
    LoginRequired,
    NameTaken,
    NoSpace,
    NotFound,
    OutcomeUnknown,
    StoreError,
    TooLarge,
    Unreachable,
)

if TYPE_CHECKING:
    import requests

Json = dict[str, Any]

LOG_IN = "Run `memlib login onedrive`."


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """By lower-case name."""
    body: Json
    """Empty unless the body was a JSON object."""

    @classmethod
    def of(cls, status: int, headers: Mapping[str, str], body: object) -> Reply:
        if isinstance(body, bytes):
            with suppress(ValueError):
                body = json.loads(body)
        return cls(status, {name.lower(): headers[name] for name in headers}, body if isinstance(body, dict) else {})

    @property
    def retry_after(self) -> float | None:
        with suppress(KeyError, ValueError):
            return float(self.headers["retry-after"])
        return None


class Invalid(StoreError):
    """Graph makes no sense of the request. That is also its answer to an ID of the wrong shape."""


class Conflict(Interrupted):
    """Graph says that the item has changed. It also says so when it has not, so only a fresh look can tell."""


class UnsureConflict(OutcomeUnknown):
    """The same in answer to a write, which may have clashed with nothing but its own effects."""


class ThrottledWrite(OutcomeUnknown, Interrupted):
    """A 5xx with `Retry-After`: the wait must be kept, but nothing promises that the write was not made."""


def failure(reply: Reply, what: str, *, writes: bool) -> StoreError | None:
    """The error that a reply stands for, if any. `what` names the item in the message."""
    status, error = reply.status, reply.body.get("error")
    if status < 400:
        return None
    code, message = (error.get("code"), error.get("message")) if isinstance(error, dict) else (None, None)
    said = f"({status} {code}: {without_links(str(message))})" if code else f"({status})"
    if status == 507 or code == "quotaLimitReached":
        return NoSpace(f"The drive has no room for {what}. Free some space, or empty the recycle bin.")
    if status in (429, 509) or code == "activityLimitReached":
        return Interrupted("OneDrive is limiting requests. Try again later.", reply.retry_after)
    if status >= 500 or status == 408:
        if not writes:
            return Interrupted(f"OneDrive failed on {what} {said}. Try again later.", reply.retry_after)
        text = f"OneDrive failed while writing {what} {said}. The write may or may not have landed."
        return ThrottledWrite(text, reply.retry_after) if reply.retry_after else OutcomeUnknown(text)
    if code == "nameAlreadyExists":
        return NameTaken(f"The folder on OneDrive already holds {what}, perhaps in another case.")
    match status:
        case 401:
            return LoginRequired(f"OneDrive no longer accepts this login. {LOG_IN}")
        case 403:
            return Denied(f"OneDrive denies access to {what} {said}. Ask its owner for the right to edit it.")
        case 404 | 410:
            return NotFound(f"OneDrive cannot find {what}. Look in the recycle bin, and check the account.")
        case 409 | 412:
            text = f"OneDrive reports a clash with another change to {what} {said}. Try again."
            return UnsureConflict(text) if writes else Conflict(text)
        case 413:
            return TooLarge(f"{what} is larger than OneDrive accepts.")
        case 423:
            return Interrupted(f"{what} is locked on OneDrive. Close it or check it in, then try again.")
    return Invalid(f"OneDrive refused the request for {what} {said}.")


def checked(reply: Reply, what: str, *, writes: bool) -> Reply:
    if error := failure(reply, what, writes=writes):
        raise error
    return reply


def garbled(what: str, *, writes: bool) -> StoreError:
    """For a reply that is missing or lacks what it must have, as when a proxy answers in Graph's place."""
    text = f"OneDrive gave no usable answer about {what}. Try again later."
    return OutcomeUnknown(text) if writes else Interrupted(text)


def without_links(message: str) -> str:
    """The first line of a message from the service, which may quote a URL that is a credential."""
    return re.sub(r"\S*(://|\?\S+=)\S*", "…", message.strip().partition("\n")[0]).strip()


class MicrosoftHttp:
    """Sends requests to Microsoft's hosts: over https alone, or with an emulator to its host alone.

    Threads may share it. A failure names no URL, because a download or upload URL is a credential.
    """

    def __init__(self) -> None:
        self.emulator = emulator_url("onedrive")

    def send(self, method: str, url: str, headers: Mapping[str, str], data: bytes = b"", *, writes: bool) -> Reply:
        """Send one request and read its reply. Redirects are not followed, so a token goes only where it was sent."""
        # As a stream, because the timeout would otherwise limit the whole upload and not each pause in it.
        body = BytesIO(data) if data else None
        with self.open(method, url, writes=writes, headers=headers, data=body, allow_redirects=False) as response:
            return Reply.of(response.status_code, response.headers, response.content)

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

        return HttpSession(self.emulator)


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
