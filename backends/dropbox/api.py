"""The SDK's client under a login that is kept fresh."""

from __future__ import annotations

import time
from collections.abc import Callable
from datetime import UTC
from threading import Lock
from typing import Any, TypeVar

from memlib.backends.cloud.login import Vault
from memlib.backends.dropbox.failures import TokenRejected, translated
from memlib.backends.dropbox.transport import new_client, new_session
from memlib.backends.errors import Interrupted

T = TypeVar("T")

_MARGIN = 60
"""Seconds before its expiry at which an access token is given up."""


class Api:
    """The client never gets the refresh token, since it would refresh without saving the result."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._tokens = vault.tokens()
        self._session = new_session()
        self._lock = Lock()

    def call(self, subject: str, operation: Callable[[Any], T], *, write: bool = False) -> T:
        """Make one request, and once more if it was turned away for its token. Raises only `StoreError`."""

        def send(tokens: dict[str, Any]) -> T:
            with translated(subject, write=write):
                return operation(new_client(self._session, tokens["access_token"], tokens.get("namespace")))

        tokens = self._tokens
        if not _is_fresh(tokens):
            return send(self._renewed(tokens))
        try:
            return send(tokens)
        except TokenRejected:
            return send(self._renewed(tokens))

    def _renewed(self, stale: dict[str, Any]) -> dict[str, Any]:
        """Another thread or process may have refreshed already."""
        try:
            with self._lock, self._vault.refreshing():
                tokens = self._vault.tokens()
                if tokens["access_token"] == stale["access_token"] or not _is_fresh(tokens):
                    tokens |= self._refresh(tokens["refresh_token"])
                    self._vault.save(tokens)
                self._tokens = tokens
                return tokens
        except OSError as error:
            raise Interrupted(f"The Dropbox login cannot be refreshed: {error.strerror}.") from None

    def _refresh(self, refresh_token: str) -> dict[str, Any]:
        app_key = self._vault.app().get("client_id")
        with translated("the login"):
            client = new_client(self._session, oauth2_refresh_token=refresh_token, app_key=app_key)
            client.refresh_access_token()
        # Not every supported version of the SDK has a public way to these.
        expiry = client._oauth2_access_token_expiration.replace(tzinfo=UTC)
        return {"access_token": client._oauth2_access_token, "expires": expiry.timestamp()}


def _is_fresh(tokens: dict[str, Any]) -> bool:
    return bool(time.time() < tokens["expires"] - _MARGIN)
