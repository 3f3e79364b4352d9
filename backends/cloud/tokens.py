"""Keeping a saved login alive: its access token is renewed when it runs out or the service rejects it."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar

from memlib.backends.cloud.login import Vault
from memlib.backends.errors import StoreError

T = TypeVar("T")
Tokens = dict[str, Any]
"""A login as the vault keeps it: `access_token`, `refresh_token`, the expiry, and whatever else the service needs."""

_MARGIN = 60
"""Seconds before its expiry at which an access token is given up."""


class TokenSource(ABC):
    """Supplies requests with a valid access token. A service's subclass says how to refresh one.

    Threads may share it, and processes may share its vault: an expired token is refreshed once for all of them.
    """

    expiry_key = "expires_at"
    """The key under which the service's saved logins give the access token's expiry, in seconds since 1970."""

    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self._lock = Lock()
        self._held: Tokens = {}

    @abstractmethod
    def refresh(self, tokens: Tokens) -> Tokens:
        """Ask the service for a new access token, and return the whole login to save. Raises only `StoreError`."""

    @abstractmethod
    def lock_failure(self, error: OSError) -> StoreError:
        """Return the error for a vault that cannot be locked."""

    def authorized(self, send: Callable[[Tokens], T], is_rejected: Callable[[T], bool]) -> T:
        """Send a request with valid tokens, and once more with new ones if the reply rejects them.

        Raises `LoginRequired` where there is no login, and `LoginLapsed` where the service refuses to renew it.
        """
        tokens = self._valid(rejected=None)
        reply = send(tokens)
        if is_rejected(reply):
            reply = send(self._valid(rejected=tokens["access_token"]))
        return reply

    def _valid(self, rejected: str | None) -> Tokens:
        with self._lock:
            self._held = self._held or self.vault.tokens()
            if not self._is_usable(rejected):
                self._renew(rejected)
            return self._held

    def _renew(self, rejected: str | None) -> None:
        try:
            with self.vault.refreshing():
                # Another process may have refreshed it while this one waited for the lock.
                self._held = self.vault.tokens()
                if not self._is_usable(rejected):
                    self._held = self.refresh(self._held)
                    self.vault.save(self._held)
        except OSError as error:
            raise self.lock_failure(error) from None

    def _is_usable(self, rejected: str | None) -> bool:
        is_fresh = self._held[self.expiry_key] > time.time() + _MARGIN
        return bool(is_fresh and self._held["access_token"] != rejected)
