"""The SDK's session and client, with timeouts on and retries off."""

from __future__ import annotations

from typing import Any
from urllib.parse import urlsplit

import dropbox
from requests import PreparedRequest, Response, Session
from requests.adapters import HTTPAdapter

from memlib.backends.cloud import emulator_url
from memlib.backends.cloud.retry import MOST_PARALLEL_READS
from memlib.backends.dropbox.app import SCHEME
from memlib.backends.dropbox.failures import check_status

TIMEOUT = (10, 60)
"""Seconds to connect, and seconds of silence."""


def new_session() -> Session:
    session: Session = dropbox.create_session(max_connections=MOST_PARALLEL_READS)
    # Without any `auth`, requests would put a password from ~/.netrc in the place of the token.
    session.auth = lambda request: request
    session.hooks["response"].append(check_status)
    if emulator := emulator_url(SCHEME):
        session.trust_env = False
        session.mount("https://", _ToEmulator(emulator))
    return session


def new_client(session: Session, access_token: str | None = None, namespace: str | None = None, **more: Any) -> Any:
    """With a team's `namespace`, paths start at the team's space, outside which its folders cannot be reached."""
    client = dropbox.Dropbox(
        access_token,
        max_retries_on_error=0,
        max_retries_on_rate_limit=0,
        user_agent="memlib",
        session=session,
        timeout=TIMEOUT,
        **more,
    )
    return client.with_path_root(dropbox.common.PathRoot.root(namespace)) if namespace else client


def rerouted(url: str, emulator: str | None) -> str:
    return emulator + urlsplit(url)._replace(scheme="", netloc="").geturl() if emulator else url


class _ToEmulator(HTTPAdapter):
    """The SDK has no setting for its scheme, so its requests are turned aside on the way out."""

    def __init__(self, emulator: str) -> None:
        super().__init__(pool_maxsize=MOST_PARALLEL_READS)
        self._emulator = emulator

    def send(self, request: PreparedRequest, *arguments: Any, **options: Any) -> Response:
        request.url = rerouted(request.url or "", self._emulator)
        return super().send(request, *arguments, **options)
