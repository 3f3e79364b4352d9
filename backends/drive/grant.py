"""The saved login."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from memlib.backends.cloud import emulator_url
from memlib.backends.cloud.login import Vault
from memlib.backends.cloud.tokens import Tokens, TokenSource
from memlib.backends.drive.failures import LOG_IN, Broken, retry_after
from memlib.backends.errors import Denied, Interrupted, LoginRequired, StoreError, Unreachable

if TYPE_CHECKING:
    import httplib2
    import requests

SCHEME = "gdrive"
TOKEN_URL = "https://oauth2.googleapis.com/token"
_REVOKE_URL = "https://oauth2.googleapis.com/revoke"
_TIMEOUT = (5.0, 60.0)
"""Seconds to connect, and seconds of silence."""
_RENEWAL_FAILED = "Google did not renew the login just now. Try again later."


def new_session() -> requests.Session:
    """Return a session that leads to Google, or to its emulator."""
    from memlib.backends.cloud.http import HttpSession

    return HttpSession(emulator_url(SCHEME), _TIMEOUT)


class GoogleLogin(TokenSource):
    """The saved login to Google. It sends the SDK's requests, in the place of httplib2, and signs each.

    httplib2 silently sends a request again when the connection closes without a reply. A replace that landed would
    then be refused as stale, and a failure to reconnect would pass for "nothing was sent". It also cannot be shared
    between threads.
    """

    def __init__(self, vault: Vault) -> None:
        super().__init__(vault)
        self._session = new_session()

    def request(
        self, uri: str, method: str = "GET", body: Any = None, headers: Mapping[str, str] | None = None
    ) -> tuple[httplib2.Response, bytes]:
        """Send a request as `httplib2.Http.request` does, and a second time only if its token was turned away."""
        import httplib2

        data = body.read() if hasattr(body, "read") else body

        def send(tokens: Tokens) -> requests.Response:
            signed = {**(headers or {}), "Authorization": f"Bearer {tokens['access_token']}"}
            return self._send(method, uri, data, signed)

        reply = self.authorized(send, lambda reply: reply.status_code == 401)
        return httplib2.Response({**reply.headers, "status": reply.status_code}), reply.content

    def revoke(self) -> None:
        """End the login at Google, if it can be reached."""
        with suppress(StoreError, Broken):
            self._send("POST", _REVOKE_URL, {"token": self.vault.tokens()["refresh_token"]}, None)

    def refresh(self, tokens: Tokens) -> Tokens:
        from google.auth.exceptions import GoogleAuthError
        from google.oauth2.credentials import Credentials

        app = self.vault.app()
        credentials = Credentials(
            None,
            refresh_token=tokens["refresh_token"],
            token_uri=TOKEN_URL,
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

    def lock_failure(self, error: OSError) -> StoreError:
        if isinstance(error, TimeoutError):
            return Interrupted(_RENEWAL_FAILED)
        return Denied(f"The login cannot be locked for renewal: {error.strerror}.")

    def _ask_for_token(self, url: str, method: str, body: bytes, headers: Mapping[str, str], **_: object) -> object:
        """Send google-auth's request. Raising on a passing failure keeps it from retrying on its own."""
        try:
            reply = self._send(method, url, body, headers)
        except Broken:
            raise Interrupted(_RENEWAL_FAILED) from None
        is_verdict = reply.status_code < 500 and reply.status_code != 429
        if not is_verdict or "json" not in reply.headers.get("Content-Type", ""):
            raise Interrupted(_RENEWAL_FAILED, retry_after(reply.headers))
        return SimpleNamespace(status=reply.status_code, headers=reply.headers, data=reply.content)

    def _send(self, method: str, url: str, body: Any, headers: Mapping[str, str] | None) -> requests.Response:
        """Send one request. Raises `Unreachable` where nothing went out, and otherwise `Broken`."""
        from memlib.backends.cloud.http import connection_failure

        failure: Exception = Broken()
        try:
            return self._session.request(method, url, data=body, headers=headers, allow_redirects=method == "GET")
        except OSError as error:
            if connection_failure(error):
                failure = Unreachable(f"Google Drive cannot be reached ({type(error).__name__}). Check the connection.")
        # Raised out here so that the original, which holds the URL, is not chained.
        raise failure
