"""The remote server's routes, and the guards around them."""

from collections.abc import Awaitable, Callable

import anyio
from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.middleware.auth_context import AuthContextMiddleware
from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend
from mcp.server.auth.middleware.client_auth import ClientAuthenticator
from mcp.server.auth.provider import construct_redirect_uri
from mcp.server.auth.settings import ClientRegistrationOptions
from mcp.server.transport_security import (
    RequestBodyLimitMiddleware,
    TransportSecurityMiddleware,
    TransportSecuritySettings,
)
from starlette.applications import Starlette
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, request_response
from starlette.types import ASGIApp, Receive, Scope, Send

from memlib.assistants.mcp.remote import consent
from memlib.assistants.mcp.remote.access import Endpoint
from memlib.assistants.mcp.remote.clients import SCOPES
from memlib.assistants.mcp.remote.grants import Grants
from memlib.assistants.mcp.remote.provider import Provider
from memlib.assistants.mcp.remote.settings import LOOPBACK, Settings
from memlib.errors import TryLater

MAX_OAUTH_BYTES = 16 * 1024
"""The largest body that anyone can send without a token."""
MAX_OAUTH_SECONDS = 10
"""How long such a body may take to come. Stalled ones would otherwise use up the connections that grants need."""
Handler = Callable[[Request], Awaitable[Response]]


def build_app(settings: Settings, grants: Grants, log: Callable[[str], None]) -> ASGIApp:
    """Build the whole server. `log` is told of grants as they come and go, and never of a secret."""
    address, provider = settings.address, Provider(settings, grants, log)
    oauth = _OAuth(settings, provider)
    # Some proxies put their own target in Host. That is harmless, since no address is ever taken from a request.
    hosts = [address.host, f"{address.name}:{address.port}", *(f"{name}:*" for name in LOOPBACK)]
    origins = [address.origin, *provider.clients.origins]
    endpoint = Endpoint(settings, TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins))
    mcp = AuthenticationMiddleware(AuthContextMiddleware(endpoint), BearerAuthBackend(provider))
    routes = [
        Route("/mcp", mcp),
        Route("/mcp/", mcp),
        _for_programs("/.well-known/oauth-protected-resource", oauth.resource_metadata, "GET"),
        _for_programs("/.well-known/oauth-protected-resource/mcp", oauth.resource_metadata, "GET"),
        _for_programs("/.well-known/oauth-protected-resource/mcp/", oauth.resource_metadata, "GET"),
        _for_programs("/.well-known/oauth-authorization-server", oauth.server_metadata, "GET"),
        _for_programs("/register", oauth.register, "POST"),
        _for_programs("/token", oauth.token, "POST"),
        _for_programs("/revoke", oauth.revoke, "POST"),
        _for_people("/authorize", oauth.authorize),
        _for_people(consent.PATH, provider.consent.handle),
    ]
    app = Starlette(routes=routes, lifespan=endpoint.running)
    app.router.redirect_slashes = False  # Such a redirect would be made from the request's scheme and Host.
    return _only_for(hosts, app)


def _for_programs(path: str, handler: Handler, method: str) -> Route:
    """Make a route that needs no token, and that a client in a web page may call too."""
    app = CORSMiddleware(_Limited(handler), allow_origins=["*"], allow_methods=[method], allow_headers=["*"])
    return Route(path, app, methods=[method, "OPTIONS"])


def _for_people(path: str, handler: Handler) -> Route:
    """Make a route that needs no token, and whose answers no other site can read."""
    return Route(path, _Limited(handler), methods=["GET", "POST"])


class _Limited:
    """A handler as an app that refuses a body which is too large or too slow."""

    def __init__(self, handler: Handler) -> None:
        self._app = RequestBodyLimitMiddleware(request_response(handler), MAX_OAUTH_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            with anyio.fail_after(MAX_OAUTH_SECONDS):
                await self._app(scope, receive, send)
        except TimeoutError:
            await Response(status_code=408, headers={"Connection": "close"})(scope, receive, send)


def _only_for(hosts: list[str], app: ASGIApp) -> ASGIApp:
    """Wrap the app so that every route refuses another Host. The SDK checks it only at the MCP endpoint."""
    security = TransportSecurityMiddleware(TransportSecuritySettings(allowed_hosts=hosts, validate_origin=False))

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = await security.validate_request(Request(scope)) if scope["type"] == "http" else None
        await (refusal or app)(scope, receive, send)

    return guard


class _OAuth:
    """The OAuth routes: the two metadata documents, and the SDK's handlers with what they leave out."""

    def __init__(self, settings: Settings, provider: Provider) -> None:
        self._settings, self._address = settings, settings.address
        authenticator = ClientAuthenticator(provider)
        self._register = RegistrationHandler(provider, ClientRegistrationOptions(valid_scopes=SCOPES)).handle
        self._authorize = AuthorizationHandler(provider).handle
        self._token: Handler = TokenHandler(provider, authenticator).handle
        self.revoke = RevocationHandler(provider, authenticator).handle

    async def resource_metadata(self, _: Request) -> Response:
        """Say who issues tokens for the MCP endpoint (RFC 9728)."""
        return JSONResponse(
            {
                "resource": self._address.resource,
                "resource_name": "memlib",
                "authorization_servers": [self._address.origin],
                "scopes_supported": self._settings.scopes,
                "bearer_methods_supported": ["header"],
            }
        )

    async def server_metadata(self, _: Request) -> Response:
        """Say how to get a token (RFC 8414)."""
        origin = self._address.origin
        return JSONResponse(
            {
                "issuer": origin,
                "authorization_endpoint": f"{origin}/authorize",
                "token_endpoint": f"{origin}/token",
                "registration_endpoint": f"{origin}/register",
                "revocation_endpoint": f"{origin}/revoke",
                "scopes_supported": self._settings.scopes,
                "response_types_supported": ["code"],
                "grant_types_supported": ["authorization_code", "refresh_token"],
                "code_challenge_methods_supported": ["S256"],
                "token_endpoint_auth_methods_supported": ["none"],
                "revocation_endpoint_auth_methods_supported": ["none"],
                "client_id_metadata_document_supported": True,
                "authorization_response_iss_parameter_supported": True,
            }
        )

    async def register(self, request: Request) -> Response:
        """Register a client, or tell it to wait."""
        try:
            return await self._register(request)
        except TryLater as error:
            return _error(429, "temporarily_unavailable", str(error), {"Retry-After": "60"})

    async def authorize(self, request: Request) -> Response:
        """Lead to the consent page. An error goes to the client with the issuer (RFC 9207), or else to the person."""
        response = await self._authorize(request)
        if not (location := response.headers.get("location")):
            # The SDK's words quote the link, by which a stranger could speak on the page that the owner trusts.
            return consent.refusal(
                "This server does not know that client, or may not return to its address. Remove the connection in the "
                "assistant, and add it again. If that fails too, and you trust the client, start the server with "
                "--callback or --client for the redirect_uri and client_id in this page's address."
            )
        if not location.startswith(f"{self._address.origin}{consent.PATH}?"):
            response.headers["location"] = construct_redirect_uri(location, iss=self._address.origin)
        return response

    async def token(self, request: Request) -> Response:
        """Issue tokens, unless they are wanted for another resource (RFC 8707)."""
        wanted = (await request.form()).getlist("resource")
        if not all(self._address.is_resource(str(each)) for each in wanted if each):
            return _error(400, "invalid_target", f"The only resource here is {self._address.resource}")
        return await self._token(request)


def _error(status: int, error: str, description: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": error, "error_description": description}, status, headers)
