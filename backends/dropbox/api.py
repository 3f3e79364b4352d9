"""The SDK's client under a login that is kept fresh."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from memlib.backends.cloud import emulator_url
from memlib.backends.cloud.tokens import Tokens, TokenSource
from memlib.backends.dropbox.app import SCHEME
from memlib.backends.dropbox.failures import TokenRejected, check_status, translated
from memlib.backends.errors import Interrupted, StoreError
from memlib.backends.store import or_raise, outcome

if TYPE_CHECKING:
    import requests

T = TypeVar("T")


def new_session() -> requests.Session:
    """Return a session that leads to Dropbox, or to its emulator."""
    from memlib.backends.cloud.http import HttpSession

    session = HttpSession(emulator_url(SCHEME))
    session.hooks["response"].append(check_status)
    return session


def new_client(
    session: requests.Session, access_token: str | None = None, namespace: str | None = None, **more: Any
) -> Any:
    """Return the SDK's client, with its own retries off.

    With a team's `namespace`, paths start at the team's space, outside which its folders cannot be reached.
    """
    import dropbox

    client = dropbox.Dropbox(
        access_token, max_retries_on_error=0, max_retries_on_rate_limit=0, user_agent="memlib", session=session, **more
    )
    return client.with_path_root(dropbox.common.PathRoot.root(namespace)) if namespace else client


class DropboxLogin(TokenSource):
    """The saved login to Dropbox, under which the SDK's client makes its requests."""

    expiry_key = "expires"

    @cached_property
    def _session(self) -> requests.Session:
        return new_session()

    def call(self, subject: str, operation: Callable[[Any], T], *, write: bool = False) -> T:
        """Give the SDK's client to an operation of one request. Raises only `StoreError`, which names `subject`."""

        def send(tokens: Tokens) -> T:
            # The client does not get the refresh token, since it would refresh without saving the result.
            with translated(subject, write=write):
                return operation(new_client(self._session, tokens["access_token"], tokens.get("namespace")))

        result = self.authorized(lambda tokens: outcome(send, tokens), lambda result: isinstance(result, TokenRejected))
        return or_raise(result)

    def refresh(self, tokens: Tokens) -> Tokens:
        app_key = self.vault.app().get("client_id")
        with translated("the login"):
            client = new_client(self._session, oauth2_refresh_token=tokens["refresh_token"], app_key=app_key)
            client.refresh_access_token()
        # Not every supported version of the SDK has a public way to these.
        expiry = client._oauth2_access_token_expiration.replace(tzinfo=UTC)
        return tokens | {"access_token": client._oauth2_access_token, "expires": expiry.timestamp()}

    def lock_failure(self, error: OSError) -> StoreError:
        return Interrupted(f"The Dropbox login cannot be refreshed: {error.strerror}.")
