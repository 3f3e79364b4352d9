"""Logging in: the user consents in a browser, which brings a code back to an address on this machine.

Google's flow for devices without a browser does not offer the scope that memlib needs. There the user opens the
link elsewhere, and pastes the address that the browser ends up at.
"""

from __future__ import annotations

import logging
from typing import Any
from urllib.parse import parse_qsl

from google_auth_oauthlib.flow import Flow
from oauthlib.oauth2 import OAuth2Error

from memlib.backends.cloud import emulator_url, rerouted
from memlib.backends.cloud.listener import Listener
from memlib.backends.cloud.login import Talk
from memlib.backends.drive.api import SCHEME, TOKEN_URL, new_session
from memlib.errors import MemlibError
from memlib.local.invocation import runnable

SCOPE = "https://www.googleapis.com/auth/drive"
"""The access that memlib asks for. The narrower `drive.file` would silently hide the addenda that other apps write."""
TIME_LIMIT = 300.0
_NOWHERE = "http://127.0.0.1:8765/"
_CONSENT_URL = "https://accounts.google.com/o/oauth2/auth"
_BLOCKED = (
    'If Google said "Access blocked", the app is in testing: under Google Auth Platform > Audience, add your account '
    "as a test user"
)


def obtain_tokens(app: dict[str, str], talk: Talk) -> dict[str, Any]:
    """Ask the user for lasting access to Drive, and return the tokens. Raises `MemlibError` unless it is granted."""
    if not app.get("client_secret"):
        raise MemlibError(
            "Google needs the app's secret as well as its ID. "
            f"Run {runnable('login gdrive --client-secret SECRET --client-id', app['client_id'])}."
        )
    # Both write codes and tokens to their debug logs.
    for name in "oauthlib", "requests_oauthlib":
        logging.getLogger(name).setLevel(logging.INFO)
    urls = {"auth_uri": _CONSENT_URL, "token_uri": TOKEN_URL}
    flow = Flow.from_client_config({"installed": app | urls}, [SCOPE], autogenerate_code_verifier=True)
    # The flow has a session of its own kind, so it borrows the settings of ours.
    session = new_session()
    flow.oauth2session.adapters = session.adapters
    flow.oauth2session.trust_env = session.trust_env
    answer = _through_browser(flow, talk) if talk.browser else _through_pasting(flow, talk)
    if "code" not in answer:
        raise _failure(f"access was not granted. {_BLOCKED}")
    tokens = _redeem(flow, answer["code"])
    if not tokens.get("refresh_token"):
        raise _failure("Google granted no lasting access")
    return {name: tokens[name] for name in ("access_token", "refresh_token", "expires_at")}


def _link(flow: Flow, redirect: str) -> tuple[str, str]:
    flow.redirect_uri = redirect
    # Google gives a refresh token only when it has shown the consent screen.
    link, state = flow.authorization_url(prompt="consent")
    return rerouted(link, emulator_url(SCHEME)), state


def _through_pasting(flow: Flow, talk: Talk) -> dict[str, str]:
    link, state = _link(flow, _NOWHERE)
    talk.show(f"Open this link on any device and allow access. The last page will fail to load, as it should.\n{link}")
    pasted = talk.ask("Paste that page's whole address")
    answer = dict(parse_qsl(pasted.strip().partition("?")[2].partition("#")[0]))
    if answer.get("state") != state:
        raise _failure(f"that is not the address that this login led to, which starts with {_NOWHERE}. {_BLOCKED}")
    return answer


def _through_browser(flow: Flow, talk: Talk) -> dict[str, str]:
    """Open the consent page, and return the fields that the browser brings back.

    The SDK's own listener prints to standard output, and takes any first request for the answer.
    """
    try:
        listener = Listener()
    except OSError as error:
        raise _failure(f"memlib cannot listen for the browser ({error.strerror})") from None
    with listener:
        link, state = _link(flow, f"http://127.0.0.1:{listener.port}/")
        talk.show(f"Allow access in your browser. If none opens, use this link:\n{link}")
        if answer := listener.answer(link, state, TIME_LIMIT):
            return answer
    raise _failure(f"no answer came from the browser in time. {_BLOCKED}")


def _redeem(flow: Flow, code: str) -> dict[str, Any]:
    """Exchange the code for tokens."""
    try:
        return dict(flow.fetch_token(code=code))
    except Warning as changed:  # oauthlib's way of saying that the scopes granted are not those asked for.
        if SCOPE in getattr(changed, "new_scope", ()):
            return dict(vars(changed)["token"])
        cause = "access to Drive was left unticked on the consent screen"
    except OAuth2Error as error:
        is_app = error.error in ("invalid_client", "unauthorized_client")
        cause = "Google does not know this client ID and secret" if is_app else f"Google refused it ({error.error})"
    except (OSError, ValueError):
        cause = "Google could not be reached"
    raise _failure(cause)


def _failure(cause: str) -> MemlibError:
    return MemlibError(f"The login failed: {cause}. Nothing was saved. Run {runnable('login gdrive')}.")
