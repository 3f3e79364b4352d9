"""The saved login: it signs each request, and renews its access token when that has run out."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from types import SimpleNamespace
from typing import Any

import httplib2

from memlib.backends.cloud.login import Vault
from memlib.backends.drive.failures import LOG_IN, Broken, retry_after
from memlib.backends.drive.transport import Transport, address
from memlib.backends.errors import Denied, Interrupted, LoginRequired, StoreError

_MARGIN = 60
_RENEWAL_FAILED = "Google did not renew the login just now. Try again later."


def token_url() -> str:
    return address("oauth2.googleapis.com", "token")


class Grant:
    """What the SDK takes for its `http`. Threads may share it."""

    def __init__(self, vault: Vault) -> None:
        self._vault, self._transport = vault, Transport()
        self._tokens: dict[str, Any] = {}
        self._lock = threading.Lock()

    def request(
        self, uri: str, method: str = "GET", body: Any = None, headers: Mapping[str, str] | None = None
    ) -> tuple[httplib2.Response, bytes]:
        """As `httplib2.Http.request`. Only a request that was turned away for its token is sent a second time."""
        data = body.read() if hasattr(body, "read") else body
        token = None
        for _ in range(2):
            token = self._access_token(rejected=token)
            reply = self._transport.send(method, uri, data, {**(headers or {}), "Authorization": f"Bearer {token}"})
            if reply.status_code != 401:
                break
        return httplib2.Response({**reply.headers, "status": reply.status_code}), reply.content

    def revoke(self) -> None:
        with suppress(StoreError, Broken):
            form = {"token": self._vault.tokens()["refresh_token"]}
            self._transport.send("POST", address("oauth2.googleapis.com", "revoke"), form, None)

    def _access_token(self, rejected: str | None) -> str:
        with self._lock:
            self._tokens = self._tokens or self._vault.tokens()
            if not self._is_good(rejected):
                try:
                    with self._vault.refreshing():
                        self._tokens = self._vault.tokens()
                        if not self._is_good(rejected):
                            self._tokens = self._renewed()
                            self._vault.save(self._tokens)
                except TimeoutError:
                    raise Interrupted(_RENEWAL_FAILED) from None
                except OSError as error:
                    raise Denied(f"The login cannot be locked for renewal: {error.strerror}.") from None
            return str(self._tokens["access_token"])

    def _is_good(self, rejected: str | None) -> bool:
        return bool(self._tokens["access_token"] != rejected and self._tokens["expires_at"] > time.time() + _MARGIN)

    def _renewed(self) -> dict[str, Any]:
        from google.auth.exceptions import GoogleAuthError
        from google.oauth2.credentials import Credentials

        app = self._vault.app()
        credentials = Credentials(
            None,
            refresh_token=self._tokens["refresh_token"],
            token_uri=token_url(),
            client_id=app.get("client_id"),
            client_secret=app.get("client_secret"),
        )
        try:
            credentials.refresh(self._ask_for_token)
        except GoogleAuthError:
            raise LoginRequired(f"The login to Google Drive has expired or was revoked. {LOG_IN}") from None
        return {
            "access_token": credentials.token,
            "refresh_token": credentials.refresh_token,
            "expires_at": credentials.expiry.replace(tzinfo=UTC).timestamp() if credentials.expiry else 0,
        }

    def _ask_for_token(self, url: str, method: str, body: bytes, headers: Mapping[str, str], **_: object) -> object:
        """google-auth's transport. Raising on a passing failure keeps it from retrying on its own."""
        try:
            reply = self._transport.send(method, url, body, headers)
        except Broken:
            raise Interrupted(_RENEWAL_FAILED) from None
        is_verdict = reply.status_code < 500 and reply.status_code != 429
        if not is_verdict or "json" not in reply.headers.get("Content-Type", ""):
            raise Interrupted(_RENEWAL_FAILED, retry_after(reply.headers))
        return SimpleNamespace(status=reply.status_code, headers=reply.headers, data=reply.content)
