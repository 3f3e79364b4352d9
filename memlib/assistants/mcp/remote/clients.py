"""Which clients there are, and where the owner's browser may be sent back to.

A client either registers, or has the URL of a metadata document as its ID. Such documents are never fetched: the known
ones are a table here. Neither way proves who is asking, so it is the callback that decides who gets the code.
"""

import re

from mcp.server.auth.provider import RegistrationError
from mcp.shared.auth import OAuthClientInformationFull
from pydantic import AnyUrl

from memlib.assistants.mcp.calls import client_name
from memlib.assistants.mcp.remote.grants import Grants
from memlib.assistants.mcp.remote.settings import LOOPBACK, OFFLINE, READ, WRITE, Settings
from memlib.errors import BadInput

CLAUDE = "https://claude.ai/oauth/mcp-oauth-client-metadata"
KNOWN = {
    CLAUDE: ("Claude", ["https://claude.ai/api/mcp/auth_callback"]),
    "https://claude.ai/oauth/claude-code-client-metadata": (
        "Claude Code",
        ["http://localhost/callback", "http://127.0.0.1/callback"],
    ),
    "https://chatgpt.com/oauth/client.json": ("ChatGPT", ["https://chatgpt.com/connector_platform_oauth_redirect"]),
}
"""The name and callbacks of each client whose ID is a URL."""
SCOPES = [READ, WRITE, OFFLINE]
"""What any client may ask for."""
MAX_CALLBACK_CHARACTERS = 1000
"""For all of a client's callbacks. Anybody can register, and long ones would make each later request slow."""
_CHATGPT_CONNECTOR = re.compile(r"https://chatgpt\.com/connector/oauth/[A-Za-z0-9_-]+")


class Client(OAuthClientInformationFull):
    """A client as the SDK's handlers take it."""

    client_name: str

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """Match a callback exactly, but on loopback with any port: a program takes one that is free (RFC 8252)."""
        on_loopback = {_without_port(each) for each in self.redirect_uris or () if is_loopback(each)}
        if redirect_uri and _without_port(redirect_uri) in on_loopback:
            return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


class Clients:
    """The known and the registered clients of one server. Raises `BadInput` if the owner added one that is unsafe."""

    def __init__(self, settings: Settings, grants: Grants) -> None:
        self._grants = grants
        added = {id: (_owners_url(id).host or id, [callback]) for id, callback in settings.clients.items()}
        self._known = KNOWN | added
        listed = [*settings.callbacks, *(each for _, callbacks in self._known.values() for each in callbacks)]
        self._callbacks = {_owners_url(each) for each in listed}

    @property
    def origins(self) -> list[str]:
        """The websites that the listed callbacks belong to."""
        return [f"https://{each.host}" for each in self._callbacks if not is_loopback(each)]

    def find(self, id: str) -> Client | None:
        """Return a client, with those of its callbacks that the owner still allows."""
        if not (found := self._known.get(id) or self._grants.client(id)):
            return None
        name, callbacks = found
        allowed = [each for each in map(AnyUrl, callbacks) if self._allows(each)]
        return Client(
            client_id=id,
            client_name=name,
            redirect_uris=allowed,
            scope=" ".join(SCOPES),
            token_endpoint_auth_method="none",
        )

    def register(self, client: OAuthClientInformationFull) -> None:
        """Keep a new client, and amend it to what was kept, which the SDK then tells it (RFC 7591, section 3.2.1).

        It gets no secret: anybody could register for one, and the SDK would need it stored as it is.
        """
        asked = client.redirect_uris or []
        if sum(len(str(each)) for each in asked) > MAX_CALLBACK_CHARACTERS:
            problem = f"The callbacks may have {MAX_CALLBACK_CHARACTERS} characters in all."
            raise RegistrationError("invalid_redirect_uri", problem)
        client.redirect_uris = [each for each in asked if self._allows(each)]
        if not client.redirect_uris:
            raise RegistrationError(
                "invalid_redirect_uri",
                f"No callback is allowed of {[*map(str, asked)]}. The owner can allow one with --callback.",
            )
        client.client_name = client_name(client.client_name or "") or "Unnamed client"
        client.token_endpoint_auth_method, client.client_secret, client.client_secret_expires_at = "none", None, None
        client.scope = " ".join(SCOPES)
        self._grants.register(client.client_id, client.client_name, [*map(str, client.redirect_uris)])

    def _allows(self, callback: AnyUrl) -> bool:
        listed = callback in self._callbacks or _CHATGPT_CONNECTOR.fullmatch(str(callback))
        return _is_safe(callback) and bool(listed or is_loopback(callback))


def is_loopback(url: AnyUrl) -> bool:
    """Tell whether a callback leads to a program on the browser's own machine."""
    return url.scheme in ("http", "https") and url.host in LOOPBACK


def _is_safe(url: AnyUrl) -> bool:
    """Tell whether a URL is HTTPS or loopback, with no login before its host and no fragment."""
    is_bare = url.username is None and url.password is None and url.fragment is None
    return is_bare and (url.scheme == "https" or is_loopback(url))


def _without_port(url: AnyUrl) -> tuple[str | None, ...]:
    return url.scheme, url.username, url.password, url.host, url.path, url.query, url.fragment


def _owners_url(text: str) -> AnyUrl:
    """Parse a callback or an ID that the owner gave. Raises `BadInput`."""
    try:
        if _is_safe(url := AnyUrl(text)):
            return url
    except ValueError:
        pass
    raise BadInput(f"{text!r} is no HTTPS or loopback URL without a login or a #, so the server did not start.")
