"""One HTTP request, sent once. A failure names no URL, because a download or upload URL is a credential."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from memlib.backends.cloud import emulator_url
from memlib.backends.cloud.retry import MOST_PARALLEL_READS
from memlib.backends.errors import Denied, Interrupted, OutcomeUnknown, StoreError, Unreachable

if TYPE_CHECKING:
    import requests

Json = dict[str, Any]

TIMEOUTS = (10, 60)
"""Seconds to connect, and seconds of silence."""
_sending = ContextVar("sending", default=False)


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


class Transport:
    """Safe to share between threads. With an emulator set, nothing leaves the emulator's host."""

    def __init__(self) -> None:
        self.emulator = emulator_url("onedrive")

    def send(self, method: str, url: str, headers: Mapping[str, str], data: bytes = b"", *, writes: bool) -> Reply:
        """Redirects are not followed, so a token goes only where it was sent."""
        # As a stream, because the timeout would otherwise limit the whole upload and not each pause in it.
        body = BytesIO(data) if data else None
        with self.open(method, url, writes=writes, headers=headers, data=body, allow_redirects=False) as response:
            return Reply.of(response.status_code, response.headers, response.content)

    @contextmanager
    def open(self, method: str, url: str, *, writes: bool, **options: Any) -> Iterator[requests.Response]:
        """The response, with its body still to be read. Raises `Unreachable`, `Interrupted` or `OutcomeUnknown`."""
        from urllib3.exceptions import HTTPError

        parts = urlsplit(url)
        if not (parts.hostname == urlsplit(self.emulator).hostname if self.emulator else parts.scheme == "https"):
            raise Denied(f"OneDrive pointed to {parts.scheme}://{parts.hostname}, which memlib does not follow.")
        mark = _sending.set(True)
        try:
            with self._session.request(method, url, timeout=TIMEOUTS, stream=True, **options) as response:
                yield response
        except (OSError, HTTPError) as error:
            raise _classified(error, writes) from None
        finally:
            _sending.reset(mark)

    @cached_property
    def _session(self) -> requests.Session:
        import logging

        import requests

        for logger in "urllib3.connectionpool", "urllib3.connection":
            logging.getLogger(logger).addFilter(_is_about_another_request)
        session = requests.Session()
        for scheme in "https://", "http://":
            session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=MOST_PARALLEL_READS))
        session.trust_env = not self.emulator
        # Without this, a default entry in ~/.netrc would take the place of the token.
        session.auth = lambda request: request
        return session


def _is_about_another_request(_record: object) -> bool:
    """urllib3 logs whole URLs."""
    return not _sending.get()


def _classified(error: Exception, writes: bool) -> StoreError:
    from ssl import SSLCertVerificationError

    from urllib3.exceptions import ConnectTimeoutError, NewConnectionError

    cause: BaseException | None = error
    while cause:
        if isinstance(cause, SSLCertVerificationError):
            return Unreachable("OneDrive's certificate cannot be verified. Check the clock, and any proxy.")
        # Not ProxyError, which urllib3 can also raise when a connection through a proxy breaks after the request.
        if isinstance(cause, NewConnectionError | ConnectTimeoutError):
            return Unreachable("OneDrive cannot be reached. Check the connection.")
        # The chain goes on into whatever the caller was handling when it sent this request.
        cause = None if isinstance(cause.__context__, StoreError) else cause.__context__
    if writes:
        return OutcomeUnknown("The connection to OneDrive broke during a write, which may or may not have landed.")
    return Interrupted("The connection to OneDrive broke. Try again.")
