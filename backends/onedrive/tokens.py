"""The access token. MSAL is imported only to sign in or to refresh, because importing it takes half a second."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from memlib.backends.cloud.login import Vault
from memlib.backends.cloud.retry import persist
from memlib.backends.cloud.tokens import Tokens, TokenSource
from memlib.backends.errors import Interrupted, LoginRequired, StoreError
from memlib.backends.onedrive.failures import LOG_IN, Json, MicrosoftHttp, Reply, checked, garbled, without_links
from memlib.clock import Clock

if TYPE_CHECKING:
    import requests

SCOPES = ("Files.ReadWrite.All", "Sites.Read.All")
"""`Files.ReadWrite` alone misses shared folders and SharePoint. The second finds a site by its address."""
_AUTHORITY = "https://login.microsoftonline.com"


class MicrosoftLogin(TokenSource):
    """The saved login to Microsoft."""

    def __init__(self, vault: Vault, http: MicrosoftHttp) -> None:
        super().__init__(vault)
        self._http = http

    def refresh(self, tokens: Tokens) -> Tokens:
        client = application(self.vault.app(), self._http, patient=False)
        result = client.acquire_token_by_refresh_token(tokens["refresh_token"], tokens["scopes"])
        if "access_token" in result:
            return kept({"refresh_token": tokens["refresh_token"], **result})
        if result.get("error") in (None, "temporarily_unavailable", "server_error"):
            raise Interrupted("Microsoft cannot renew the login at the moment. Try again later.")
        raise LoginRequired(f"Microsoft no longer accepts this login ({reason(result)}). {LOG_IN}")

    def lock_failure(self, error: OSError) -> StoreError:
        return Interrupted("The OneDrive login cannot be locked for renewal. Try again.")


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


def application(app: Mapping[str, str], http: MicrosoftHttp, *, patient: bool) -> Any:
    """MSAL's client for the registered app. With `patient`, its requests are retried."""
    import msal

    tenant = app.get("tenant") or "common"
    unknown = LoginRequired(
        f"Microsoft knows no tenant {tenant!r}. Run `memlib login onedrive` with its ID or domain as --tenant."
    )
    if not re.fullmatch(r"\w[\w.-]*", tenant, re.ASCII):
        raise unknown
    # MSAL refuses a plain HTTP authority. The session takes an https address to the emulator all the same.
    authority = http.emulator.replace("http://", "https://", 1) if http.emulator else _AUTHORITY
    try:
        return msal.PublicClientApplication(
            app.get("client_id"),
            authority=f"{authority}/{tenant}",
            http_client=_HttpClient(http, patient),
            instance_discovery=False,
            azure_region=False,
        )
    except (ValueError, KeyError):
        raise unknown from None


class _HttpClient:
    """What MSAL sends through. Passing failures are raised here, or MSAL would replay them for a minute."""

    def __init__(self, http: MicrosoftHttp, patient: bool) -> None:
        self._http, self._patient = http, patient

    def get(self, url: str, **options: Any) -> requests.Response:
        return self._request("GET", url, options)

    def post(self, url: str, **options: Any) -> requests.Response:
        return self._request("POST", url, options)

    def _request(self, method: str, url: str, options: Json) -> requests.Response:
        def send() -> requests.Response:
            with self._http.open(method, url, writes=False, allow_redirects=False, **options) as response:
                reply = Reply.of(response.status_code, response.headers, response.content)
            if reply.status == 429 or reply.status >= 500:
                checked(reply, "the login", writes=False)
            if not reply.body:
                raise garbled("the login", writes=False)
            return response

        return persist(Clock(), send) if self._patient else send()
