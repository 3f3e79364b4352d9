"""The access token. MSAL is imported only to sign in or to refresh, because importing it takes half a second."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from threading import Lock
from typing import TYPE_CHECKING, Any

from memlib.backends.cloud.login import Vault
from memlib.backends.cloud.retry import persist
from memlib.backends.errors import Interrupted, LoginRequired
from memlib.backends.onedrive.failures import LOG_IN, checked, garbled, without_links
from memlib.backends.onedrive.transport import Json, Reply, Transport
from memlib.clock import Clock

if TYPE_CHECKING:
    import requests

SCOPES = ("Files.ReadWrite.All", "Sites.Read.All")
"""`Files.ReadWrite` alone misses shared folders and SharePoint. The second finds a site by its address."""
_AUTHORITY = "https://login.microsoftonline.com"
_MARGIN = 60


class Tokens:
    """Safe to share between threads, and with other processes that use the same vault."""

    def __init__(self, vault: Vault, transport: Transport) -> None:
        self._vault, self._transport = vault, transport
        self._lock = Lock()
        self._held: Json = {}

    def access(self, rejected: str | None = None) -> str:
        """A token that has not expired and is not the rejected one. Raises `LoginRequired` where none can be had."""
        with self._lock:
            self._held = self._held or self._vault.tokens()
            if not _usable(self._held, rejected):
                try:
                    with self._vault.refreshing():
                        self._held = self._vault.tokens()
                        if not _usable(self._held, rejected):
                            self._held = self._refreshed(self._held)
                            self._vault.save(self._held)
                except OSError:
                    raise Interrupted("The OneDrive login cannot be locked for renewal. Try again.") from None
            return str(self._held["access_token"])

    def _refreshed(self, tokens: Json) -> Json:
        client = application(self._vault.app(), self._transport, patient=False)
        result = client.acquire_token_by_refresh_token(tokens["refresh_token"], tokens["scopes"])
        if "access_token" in result:
            return kept({"refresh_token": tokens["refresh_token"], **result})
        if result.get("error") in (None, "temporarily_unavailable", "server_error"):
            raise Interrupted("Microsoft cannot renew the login at the moment. Try again later.")
        raise LoginRequired(f"Microsoft no longer accepts this login ({reason(result)}). {LOG_IN}")


def _usable(tokens: Json, rejected: str | None) -> bool:
    return bool(tokens["access_token"] != rejected and tokens["expires_at"] > time.time() + _MARGIN)


def kept(result: Json) -> Json:
    """What the vault keeps of a token reply. A personal account may be granted fewer scopes than were asked for."""
    granted = str(result.get("scope", "")).lower()
    return {
        "access_token": result["access_token"],
        "refresh_token": result["refresh_token"],
        "expires_at": time.time() + int(result.get("expires_in", 3600)),
        "scopes": [scope for scope in SCOPES if scope.lower() in granted] or [*SCOPES],
    }


def reason(result: Json) -> str:
    return without_links(str(result.get("error_description") or result.get("error"))).rstrip(".")


def application(app: Mapping[str, str], transport: Transport, *, patient: bool) -> Any:
    """MSAL's client for the registered app. With `patient`, its requests are retried."""
    import msal

    tenant = app.get("tenant") or "common"
    unknown = LoginRequired(
        f"Microsoft knows no tenant {tenant!r}. Run `memlib login onedrive` with its ID or domain as --tenant."
    )
    if not re.fullmatch(r"\w[\w.-]*", tenant, re.ASCII):
        raise unknown
    authority = _as_https(transport.emulator) if transport.emulator else _AUTHORITY
    try:
        return msal.PublicClientApplication(
            app.get("client_id"),
            authority=f"{authority}/{tenant}",
            http_client=_HttpClient(transport, patient),
            instance_discovery=False,
            azure_region=False,
        )
    except (ValueError, KeyError):
        raise unknown from None


def _as_https(url: str) -> str:
    """MSAL refuses a plain HTTP authority, which is what an emulator is."""
    return url.replace("http://", "https://", 1)


class _HttpClient:
    """What MSAL sends through. Passing failures are raised here, or MSAL would replay them for a minute."""

    def __init__(self, transport: Transport, patient: bool) -> None:
        self._transport, self._patient = transport, patient

    def get(self, url: str, **options: Any) -> requests.Response:
        return self._request("GET", url, options)

    def post(self, url: str, **options: Any) -> requests.Response:
        return self._request("POST", url, options)

    def _request(self, method: str, url: str, options: Json) -> requests.Response:
        if emulator := self._transport.emulator:
            url = url.replace(_as_https(emulator), emulator, 1)

        def send() -> requests.Response:
            with self._transport.open(method, url, writes=False, allow_redirects=False, **options) as response:
                reply = Reply.of(response.status_code, response.headers, response.content)
            if reply.status == 429 or reply.status >= 500:
                checked(reply, "the login", writes=False)
            if not reply.body:
                raise garbled("the login", writes=False)
            return response

        return persist(Clock(), send) if self._patient else send()
