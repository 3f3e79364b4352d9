"""The MCP server over streamable HTTP, on loopback only and behind a bearer token. The SDK checks Host and Origin."""

import hmac
import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from mcp.server import Server
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from memlib.errors import BadInput
from memlib.local import folders, platforms
from memlib.local.ports import HOST, listen

TOKEN_VARIABLE = "MEMLIB_MCP_TOKEN"
SHORTEST_TOKEN = 16


def serve_http(server: Server[Any], port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. Port 0 takes a free one. `announce` is told the address, and never the token."""
    token, source = _token()
    listener = listen(port)
    app = _guarded(server.streamable_http_app(host=HOST), token)
    announce(f"Serving http://{HOST}:{listener.getsockname()[1]}/mcp with the bearer token in {source}")
    web_server(app, log_level="warning").run([listener])


def web_server(app: ASGIApp, **logging: Any) -> uvicorn.Server:
    """Make the server for an app, with uvicorn's settings for `logging`. It believes no forwarding header."""
    # A client's open event stream would otherwise hold up the exit for ever.
    return uvicorn.Server(uvicorn.Config(app, ws="none", proxy_headers=False, timeout_graceful_shutdown=2, **logging))


def _token() -> tuple[str, str]:
    """Return the token and where it is kept. Raises `BadInput` if it is too weak."""
    if TOKEN_VARIABLE in os.environ:
        token, source = os.environ[TOKEN_VARIABLE].strip(), TOKEN_VARIABLE
    else:
        path = folders.MCP_TOKEN.path()
        token, source = _kept_token(path), str(path)
    if len(token) < SHORTEST_TOKEN or not all("!" <= character <= "~" for character in token):
        raise BadInput(
            f"The token in {source} must be at least {SHORTEST_TOKEN} ASCII characters without spaces, so the "
            "server did not start. Change it, or remove it to have one made."
        )
    return token, source


def _kept_token(path: Path) -> str:
    """Read the token from a file that only the user can read, making both the first time."""
    platforms.make_folders(path.parent)
    with platforms.locked(path.parent):
        if not path.exists():
            platforms.write_durably(path, f"{secrets.token_urlsafe(32)}\n".encode(), private=True)
        path.chmod(0o600)
        return path.read_text(encoding="utf-8", errors="replace").strip()


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    """Wrap the app so that it refuses any request without the token.

    The SDK's own check would send clients to look for an OAuth server, and there is none.
    """

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
                advice = "Send the header `Authorization: Bearer TOKEN`. The server said at its start where that is."
                return await PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
        return await app(scope, receive, send)

    return guard
