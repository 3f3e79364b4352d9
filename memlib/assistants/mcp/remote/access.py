"""What a token may do at `/mcp`: which tools it has, with which arguments, and in whose name.

Reading and writing tokens are served by two MCP servers, and the one for reading simply has no other tools.
"""

import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from mcp import types
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.middleware.bearer_auth import RequireAuthMiddleware
from mcp.server.auth.routes import build_resource_metadata_url
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import RequestBodyLimitMiddleware, TransportSecuritySettings
from pydantic import AnyHttpUrl
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memlib.assistants.mcp.calls import Caller, Tool
from memlib.assistants.mcp.remote.provider import Access
from memlib.assistants.mcp.remote.settings import READ, WRITE, Settings
from memlib.assistants.mcp.server import Handlers, Request
from memlib.commands.browse import FileText
from memlib.commands.context.local import Context
from memlib.commands.editor.amendment import MODEL
from memlib.errors import BadInput, NoLibrary
from memlib.format.names import folded
from memlib.library import Library
from memlib.local.invocation import runnable
from memlib.passes.result import PassResult

MAX_BODY_BYTES = 2 * 1024 * 1024
ON_THIS_MACHINE = {"directory"}
"""The arguments that are paths. A remote client's paths are not this machine's, so they are never taken."""
IN_OTHER_LIBRARIES = {"library", "all"}
"""The arguments that reach beyond the served library."""


class RemoteLibrary(Library):
    """A library without what belongs to the server's machine: its working directory, and other programs' files."""

    shared = False
    """Whether the context has the lines of a personal library that this one includes."""

    def context(self, budget: int | None = None, **options: Any) -> Context:
        options.update(directory=False, shared=self.shared)
        return super().context(budget, **options)

    def read(self, name: str) -> FileText:
        """Read a file unless it is hidden. `.git/config` may hold a password, and `.stversions` what was forgotten."""
        if any(part.startswith(".") for part in re.split(r"[/\\]", folded(name))):
            raise BadInput(f"{name!r} is hidden or outside the library, so it was not read. Give a listed name.")
        return super().read(name)

    def absorb_rewrites(self, *, reader: str | None = None, **options: Any) -> PassResult:
        """Make a pass. It starts the configured model, which may be a command, only if the owner lets passes do so."""
        if reader == MODEL and not self._config.get("absorb.model"):
            raise BadInput("Nothing was written. The owner keeps the model out of passes, so give another reader.")
        return super().absorb_rewrites(reader=reader, **options)


class RemoteHandlers(Handlers):
    """The usual handlers, without what the owner has not allowed, and with the grant's client as the writer."""

    def __init__(self, settings: Settings, *, read_only: bool) -> None:
        super().__init__(settings.library, read_only)
        self._settings = settings
        self._withheld = ON_THIS_MACHINE | (set() if settings.other_libraries else IN_OTHER_LIBRARIES)
        if not settings.forget:
            self._tools.pop("memory_forget", None)

    @property
    def tool_names(self) -> set[str]:
        return set(self._tools)

    async def list_tools(self, request: Request, params: object) -> types.ListToolsResult:
        listed = await super().list_tools(request, params)
        for tool in listed.tools:
            for name in self._withheld:
                tool.input_schema["properties"].pop(name, None)
        return listed

    def _open(self, other: str | None = None) -> Library:
        try:
            library = RemoteLibrary.open(other or self._settings.library, check=False)
        except NoLibrary:  # Its words name the owner's other libraries.
            raise NoLibrary(
                f"The library cannot be opened. {runnable('status')} on the server's machine says why."
            ) from None
        library.shared = self._settings.other_libraries
        return library

    def _caller(self, request: Request, tool: Tool) -> Caller:
        if given := sorted(name for name in self._withheld if getattr(tool, name, None)):
            raise BadInput(f"Nothing was done. This server does not take {' or '.join(given)}. Call again without it.")
        return Caller(_token().grant.client, self._open(tool.wanted_library()))


class Endpoint:
    """The MCP endpoint. It keeps no sessions and answers in plain JSON, so restarts and proxies do no harm."""

    def __init__(self, settings: Settings, security: TransportSecuritySettings) -> None:
        reading = RemoteHandlers(settings, read_only=True)
        writing = RemoteHandlers(settings, read_only=settings.read_only)
        self._writing_tools = writing.tool_names - reading.tool_names
        self._reader, self._writer = (
            StreamableHTTPSessionManager(each.server(), stateless=True, json_response=True, security_settings=security)
            for each in (reading, writing)
        )
        metadata = build_resource_metadata_url(AnyHttpUrl(settings.address.resource))

        def requiring(scope: str, app: ASGIApp) -> ASGIApp:
            return RequireAuthMiddleware(app, [scope], metadata, scopes_supported=settings.scopes)

        self._write = requiring(WRITE, self._writer.handle_request)
        self._serve = requiring(READ, RequestBodyLimitMiddleware(self._dispatch, MAX_BODY_BYTES))

    @asynccontextmanager
    async def running(self, _: object) -> AsyncIterator[None]:
        """Keep both servers running. It suits Starlette's `lifespan`."""
        async with self._reader.run(), self._writer.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._serve(scope, receive, send)

    async def _dispatch(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request to its token's server. A call that needs more gets the 403 by which a client asks for it."""
        unread = [await receive()]  # The limit's middleware has made the whole body one message.

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        if WRITE in _token().scopes or self._calls_a_writing_tool(unread[0].get("body", b"")):
            await self._write(scope, replay, send)
        else:
            await self._reader.handle_request(scope, replay, send)

    def _calls_a_writing_tool(self, body: bytes) -> bool:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            call = json.loads(body)
            return call["method"] == "tools/call" and call["params"]["name"] in self._writing_tools
        return False


def _token() -> Access:
    """Return the token of the request that is being served."""
    token = get_access_token()
    assert isinstance(token, Access)
    return token
