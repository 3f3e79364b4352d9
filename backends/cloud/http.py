"""The HTTP session that every request leaves through, and what a failure says about whether the request was sent.

This module loads requests, which is slow to import. Import it only where a request is about to be made.
"""

from __future__ import annotations

import logging
from contextvars import ContextVar
from ssl import SSLCertVerificationError
from typing import Any

from requests import PreparedRequest, Response, Session
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ConnectTimeoutError, ProxyError

from memlib.backends.cloud import rerouted
from memlib.backends.cloud.pause import Pause
from memlib.backends.cloud.retry import MOST_PARALLEL_READS

TIMEOUT = (10.0, 60.0)
"""Seconds to connect, and seconds of silence."""
USER_AGENT = "memlib"

# urllib3 logs whole URLs, and an upload's or a download's URL is a credential. Other code's requests are still logged.
_sending = ContextVar("sending", default=False)
for _logger in "urllib3.connectionpool", "urllib3.connection":
    logging.getLogger(_logger).addFilter(lambda _record: not _sending.get())


class HttpSession(Session):
    """A requests session that sends each request once, within `timeout`, and never uses a password from ~/.netrc.

    Threads may share it. With an `emulator`, every https request goes there instead, past any proxy. With
    `system_certificates`, it trusts the certificates that this machine does, and not those that come with requests.
    With a `pause`, it sends nothing while the service has asked it to wait, and may raise `Interrupted` instead.
    """

    def __init__(
        self,
        emulator: str | None = None,
        timeout: tuple[float, float] = TIMEOUT,
        *,
        system_certificates: bool = False,
        pause: Pause | None = None,
    ) -> None:
        super().__init__()
        adapter = _HttpAdapter(emulator, timeout, system_certificates, pause)
        self.mount("https://", adapter)
        self.mount("http://", adapter)
        self.trust_env = not emulator
        # Some hosts turn away the name of an HTTP library as a robot's, before they look at the key.
        self.headers["User-Agent"] = USER_AGENT
        # Without any `auth`, requests would put a password from ~/.netrc in the place of the token.
        self.auth = lambda request: request

    def rebuild_auth(self, prepared_request: PreparedRequest, response: Response) -> None:
        """Drop the token from a request that is redirected to another host. requests would also look in ~/.netrc."""
        if self.should_strip_auth(response.url, prepared_request.url):  # type: ignore[no-untyped-call]
            prepared_request.headers.pop("Authorization", None)


class _HttpAdapter(HTTPAdapter):
    """Applies a session's settings on the way out, so that they also hold for the requests that an SDK builds."""

    def __init__(
        self, emulator: str | None, timeout: tuple[float, float], system_certificates: bool, pause: Pause | None
    ) -> None:
        super().__init__(pool_maxsize=MOST_PARALLEL_READS, max_retries=0)
        self._emulator = emulator
        self._timeout = timeout
        self._system_certificates = system_certificates
        self._pause = pause

    def send(self, request: PreparedRequest, *arguments: Any, **options: Any) -> Response:
        request.url = rerouted(request.url or "", self._emulator)
        options["timeout"] = self._timeout
        if self._pause:
            self._pause.wait()
        mark = _sending.set(True)
        try:
            response = super().send(request, *arguments, **options)
        finally:
            _sending.reset(mark)
        if self._pause and not response.ok:
            self._pause.note(response.headers)
        return response

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        super().cert_verify(conn, url, verify, cert)  # type: ignore[no-untyped-call]
        if self._system_certificates:
            # Given no file of certificates, urllib3 verifies against the system's.
            conn.ca_certs = None


def connection_failure(error: BaseException) -> BaseException | None:
    """Return the cause within `error` that proves that the request was never sent. None: it may have been."""
    # urllib3 files a refused connection and an unknown host under `ConnectTimeoutError` too.
    if isinstance(error, ConnectTimeoutError | SSLCertVerificationError) or _is_refused_tunnel(error):
        return error
    # Each layer holds its cause as a reason or an argument. `__context__` may be an earlier request's failure.
    for wrapped in (getattr(error, "reason", None), *error.args):
        if isinstance(wrapped, BaseException) and (cause := connection_failure(wrapped)):
            return cause
    return None


def _is_refused_tunnel(error: BaseException) -> bool:
    """Tell whether a proxy declined to connect, which is reported as a bare `OSError` without an error number.

    Any other `ProxyError` can also come from a connection that broke after the request went out.
    """
    if not isinstance(error, ProxyError):
        return False
    return type(error.original_error) is OSError and error.original_error.errno is None
