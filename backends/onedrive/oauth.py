"""The two ways to sign in: a browser on this machine, or a code typed on another device."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from memlib.backends.cloud.listener import Listener
from memlib.backends.cloud.login import Talk
from memlib.backends.errors import LoginRequired
from memlib.backends.onedrive.api import (
    SHARED_SCOPES,
    Json,
    MicrosoftHttp,
    failure_reason,
    msal_client,
    tokens_from,
)
from memlib.local.invocation import runnable

TIME_LIMIT = 300.0
_APPROVAL = 'If Microsoft said "Need admin approval", ask an administrator to consent to the app'
_ASK_FOR_LESS = ", or add --no-shared, which asks only for your own drive"


def sign_in(app: Mapping[str, str], scopes: Sequence[str], talk: Talk) -> Json:
    """Have the user sign in, and return the tokens for the vault. Raises `LoginRequired` with Microsoft's reason."""
    client = msal_client(app, MicrosoftHttp(), patient=True)
    result = (_in_browser if talk.browser else _on_another_device)(client, [*scopes], talk)
    if "access_token" not in result:
        approval = _APPROVAL + (_ASK_FOR_LESS if SHARED_SCOPES[0] in scopes else "")
        raise _failed(f"{failure_reason(result)}. {approval}")
    if "refresh_token" not in result:
        raise _failed("Microsoft granted no lasting access, for which the app needs the offline_access permission")
    return tokens_from(result, scopes)


def _failed(cause: str) -> LoginRequired:
    return LoginRequired(
        f"The login failed: {cause}. Nothing was saved. Run {runnable('login onedrive')} to try again."
    )


def _on_another_device(client: Any, scopes: list[str], talk: Talk) -> Json:
    flow: Json = client.initiate_device_flow(scopes)
    if "user_code" not in flow:
        raise _failed(f"{failure_reason(flow)}. Signing in by code needs an app that allows public client flows")
    talk.show(f"On any device, open {flow['verification_uri']} and enter the code {flow['user_code']}")
    return dict(client.acquire_token_by_device_flow(flow))


def _in_browser(client: Any, scopes: list[str], talk: Talk) -> Json:
    # MSAL's own listener shows the link only if no browser starts, and in a container listens on every interface.
    try:
        listener = Listener()
    except OSError as error:
        raise _failed(f"no port can be opened for the browser's answer ({error.strerror})") from None
    with listener:
        redirect = f"http://localhost:{listener.port}"
        flow = client.initiate_auth_code_flow(
            scopes, redirect_uri=redirect, prompt="select_account", response_mode="form_post"
        )
        talk.show(f"Sign in to Microsoft in your browser. If it does not open, go to:\n{flow['auth_uri']}")
        answer = listener.answer(flow["auth_uri"], flow["state"], TIME_LIMIT)
    if not answer:
        return {"error": f"the browser gave no answer within {TIME_LIMIT:g} seconds"}
    try:
        return dict(client.acquire_token_by_auth_code_flow(flow, answer))
    except (ValueError, RuntimeError):
        raise _failed("the answer does not belong to this login") from None
