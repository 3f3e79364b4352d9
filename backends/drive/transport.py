"""HTTP for the SDK, by way of requests.

The SDK's usual transport, httplib2, silently sends a request again when the connection closes without a reply. A
replace that landed would then be refused as stale, and a failure to reconnect would pass for "nothing was sent".
It also cannot be shared between threads.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import requests
from urllib3.exceptions import ConnectTimeoutError

from memlib.backends.cloud import emulator_url
from memlib.backends.cloud.retry import MOST_PARALLEL_READS
from memlib.backends.drive.api import SCHEME
from memlib.backends.drive.failures import Broken
from memlib.backends.errors import Unreachable

TIMEOUT = (5.0, 60.0)
"""Seconds to connect, and seconds of silence."""


def address(host: str, path: str) -> str:
    """The URL at Google, or at the emulator that stands in for it."""
    return f"{emulator_url(SCHEME) or f'https://{host}'}/{path}"


class Transport:
    """Sends each request once. Raises `Unreachable` where nothing went out, and otherwise `Broken`."""

    def __init__(self) -> None:
        self._session = requests.Session()
        for scheme in "https://", "http://":
            self._session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=MOST_PARALLEL_READS))
        self._session.trust_env = not emulator_url(SCHEME)
        # Without any `auth`, requests would put a password from ~/.netrc in the place of the token.
        self._session.auth = lambda request: request

    def send(self, method: str, url: str, body: Any, headers: Mapping[str, str] | None) -> requests.Response:
        try:
            return self._session.request(
                method, url, data=body, headers=headers, timeout=TIMEOUT, allow_redirects=method == "GET"
            )
        except OSError as error:
            is_unsent, cause = _is_unsent(error), type(error).__name__
        # Raised out here so that the original, which holds the URL, is not chained.
        if is_unsent:
            raise Unreachable(f"Google Drive cannot be reached ({cause}). Check the connection.")
        raise Broken


def _is_unsent(error: OSError) -> bool:
    """A proxy or TLS error can also come after the request went out, so only these causes count."""
    reason = getattr(next(iter(error.args), None), "reason", None)
    reason = getattr(reason, "original_error", reason)
    # urllib3 files a refused connection and an unknown host under this class too.
    return isinstance(reason, ConnectTimeoutError) or any(
        words in str(reason) for words in ("CERTIFICATE_VERIFY_FAILED", "Tunnel connection failed")
    )
