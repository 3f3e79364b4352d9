"""Logging in with PKCE, which needs no app secret. The code comes back by a redirect, or the user pastes it."""

from __future__ import annotations

import os
import webbrowser
from collections.abc import Callable
from datetime import UTC
from typing import Any

from dropbox import DropboxOAuth2Flow, DropboxOAuth2FlowNoRedirect
from requests import HTTPError

from memlib.backends.cloud import emulator_url, rerouted
from memlib.backends.cloud.listener import Listener
from memlib.backends.cloud.login import Talk
from memlib.backends.cloud.retry import persist
from memlib.backends.dropbox.api import PORT, PORT_VARIABLE, SCHEME, SCOPES, new_client, new_session, translated
from memlib.clock import Clock
from memlib.errors import BadInput, MemlibError
from memlib.local.invocation import runnable

PATIENCE = 300.0
"""Seconds that the user has in the browser."""


def authorize(app_key: str, talk: Talk) -> dict[str, Any]:
    """Ask the user for access, and return the tokens to keep, with the team's namespace where the account has one."""
    listener = _listen(talk) if talk.browser else None
    grant = _by_redirect(app_key, talk, listener) if listener else _by_pasting(app_key, talk)
    if missing := [scope for scope in SCOPES if grant.scope and scope not in grant.scope.split()]:
        raise MemlibError(f"The Dropbox app lacks {', '.join(missing)}. Tick that in the App Console. {_again()}")

    def ask_for_roots() -> Any:
        with translated("the account"):
            return new_client(new_session(), grant.access_token).users_get_current_account().root_info

    roots = persist(Clock(), ask_for_roots)
    return {
        "access_token": grant.access_token,
        "refresh_token": grant.refresh_token,
        "expires": grant.expires_at.replace(tzinfo=UTC).timestamp(),
        "namespace": roots.root_namespace_id if roots.root_namespace_id != roots.home_namespace_id else None,
    }


def _by_pasting(app_key: str, talk: Talk) -> Any:
    flow, link = _start(DropboxOAuth2FlowNoRedirect, app_key)
    talk.show(f"Open this link on any device, allow access, and copy the code that Dropbox shows:\n{link}")
    if talk.browser:
        webbrowser.open(link)
    code = talk.ask("Paste the code:").strip()
    if not code:
        raise BadInput(f"No code was given. {_again()}")
    return _redeem(lambda: flow.finish(code))


def _by_redirect(app_key: str, talk: Talk, listener: Listener) -> Any:
    with listener:
        address = f"http://localhost:{listener.port}/"
        flow, link = _start(DropboxOAuth2Flow, app_key, address, {}, "state")
        talk.show(f"Allow access in your browser. If it does not open, go to:\n{link}")
        answer = listener.answer(link, flow.session["state"], PATIENCE)
    if not answer:
        raise MemlibError(
            f"Dropbox did not answer in time. Check that the app has the redirect URI {address}. {_again()}"
        )
    if "error" in answer:
        raise MemlibError(f"Access was declined, or the app lacks a permission that memlib asks for. {_again()}")
    return _redeem(lambda: flow.finish(answer))


def _start(kind: Any, *arguments: object) -> tuple[Any, str]:
    flow = kind(*arguments, token_access_type="offline", scope=[*SCOPES], use_pkce=True)
    flow.requests_session = new_session()
    return flow, rerouted(flow.start(), emulator_url(SCHEME))


def _redeem(finish: Callable[[], Any]) -> Any:
    """Exchange the code for tokens. A code is good once, so this is not retried."""
    with translated("the login"):
        try:
            return finish()
        except HTTPError as error:
            if error.response is None or error.response.status_code != 400:
                raise
    raise MemlibError(f"Dropbox did not accept the code: it is mistyped, used or too old. {_again()}")


def _listen(talk: Talk) -> Listener | None:
    port = os.environ.get(PORT_VARIABLE) or str(PORT)
    try:
        return Listener(int(port))
    except (OSError, ValueError, OverflowError):
        talk.show(f"Port {port} cannot be listened on, so the code has to be pasted.")
        return None


def _again() -> str:
    return f"Nothing was saved. Run {runnable('login dropbox')} again."
