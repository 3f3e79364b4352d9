"""The page on which the owner lets a client in, by typing a pairing code.

The authorization request travels through the page, signed, so a stranger who opens it makes the server store nothing.
There is no cookie and no session: the code is the whole proof.
"""

import hmac
import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader
from mcp.server.auth.provider import AuthorizationParams, construct_redirect_uri
from mcp.shared.auth import OAuthClientInformationFull
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from memlib.assistants.mcp.remote.clients import is_loopback
from memlib.assistants.mcp.remote.grants import PAIRING_SECONDS, Grant, Grants
from memlib.assistants.mcp.remote.settings import READ, WRITE, Settings
from memlib.errors import TryLater

PATH = "/consent"
HEADERS = {
    # No `form-action`: browsers apply it to every redirect that follows, and so would block the way to the callback.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_PAGE = Environment(loader=PackageLoader(__package__ or "", ""), autoescape=True).get_template("consent.html")


class Application(BaseModel):
    """A client's request for access, which the SDK has found valid."""

    client_id: str
    client: str
    params: AuthorizationParams


class Consent:
    """The page and its form. A page that was opened before the server restarted is refused."""

    def __init__(self, settings: Settings, grants: Grants, log: Callable[[str], None]) -> None:
        self._settings, self._grants, self._log = settings, grants, log
        self._key = secrets.token_bytes(32)

    def link(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        """Return the address of the page for a request."""
        application = Application(client_id=client.client_id, client=client.client_name or "", params=params)
        signed = self._signed(urlsafe_b64encode(application.model_dump_json().encode()).decode())
        return f"{self._settings.address.origin}{PATH}?{urlencode({'request': signed})}"

    async def handle(self, request: Request) -> Response:
        """Show the page, or act on its form."""
        fields = await request.form() if request.method == "POST" else request.query_params
        signed = str(fields.get("request", ""))
        payload = signed.partition(".")[0]
        if not hmac.compare_digest(signed.encode(), self._signed(payload).encode()):
            return refusal("This page is out of date. Go back to the assistant, and connect again.")
        application = Application.model_validate_json(urlsafe_b64decode(payload))
        if request.method != "POST":
            return self._page(application, signed)
        if "deny" in fields:
            return self._back(application, error="access_denied")

        writes = fields.get("access") == WRITE and self._offers_writing(application)
        try:
            is_right = self._grants.spend_pairing(str(fields.get("code", "")))
        except TryLater as error:
            return self._page(application, signed, writes, f"{error} Make a new one.", 429)
        if not is_right:
            return self._page(application, signed, writes, "That pairing code is wrong, used or out of date.", 403)
        return self._back(application, code=self._grant(application, writes))

    def _signed(self, payload: str) -> str:
        return f"{payload}.{hmac.new(self._key, payload.encode(), 'sha256').hexdigest()}"

    def _offers_writing(self, application: Application) -> bool:
        """Tell whether writing is on offer: the server allows it, and the client has not asked for reading alone."""
        asked = application.params.scopes or []
        return not self._settings.read_only and (WRITE in asked or READ not in asked)

    def _grant(self, application: Application, writes: bool) -> str:
        """Record the owner's consent, and return the authorization code."""
        grant = Grant(
            id=secrets.token_hex(4),
            client_id=application.client_id,
            client=application.client,
            callback=str(application.params.redirect_uri),
            scope=f"{READ} {WRITE}" if writes else READ,
            resource=self._settings.address.resource,
            library=self._settings.library,
        )
        code = self._grants.add(grant, application.params.model_dump_json())
        self._log(f"Grant {grant.id} lets {grant.client!r} {'read and write' if writes else 'read'}.")
        return code

    def _back(self, application: Application, **answer: str) -> Response:
        """Send the browser to the callback. The status is 303, since a 307 would post the pairing code there."""
        params, issuer = application.params, self._settings.address.origin
        callback = construct_redirect_uri(str(params.redirect_uri), **answer, state=params.state, iss=issuer)
        return RedirectResponse(callback, 303, HEADERS)

    def _page(
        self, application: Application, signed: str, writes: bool = False, problem: str = "", status: int = 200
    ) -> Response:
        page = _PAGE.render(
            request=signed,
            client=application.client,
            callback=application.params.redirect_uri,
            is_loopback=is_loopback(application.params.redirect_uri),
            offers_writing=self._offers_writing(application),
            writes=writes,
            settings=self._settings,
            minutes=PAIRING_SECONDS // 60,
            problem=problem,
        )
        return HTMLResponse(page, status, HEADERS)


def refusal(problem: str) -> Response:
    """Make the page that tells a person why there is nothing to consent to."""
    return HTMLResponse(_PAGE.render(problem=problem), 400, HEADERS)
