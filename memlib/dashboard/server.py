"""The dashboard's web server: it listens on loopback, admits the holder of its link, and routes each request."""

import hmac
import secrets
import socket
import webbrowser
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from threading import Lock, Thread
from urllib.parse import parse_qsl, urlencode

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from memlib import messages
from memlib.backends.errors import BadName, NotFound
from memlib.dashboard import pages
from memlib.dashboard.actions import ACTIONS, Outcome
from memlib.dashboard.cache import LibraryCache
from memlib.dashboard.layout import HEADERS, Query, render
from memlib.errors import BadInput, MemlibError, TryLater
from memlib.library import Library

HOST = "127.0.0.1"
_ADVICE = "Paste the link that `memlib dashboard` printed into the address bar. It is new each time the command starts."
_STATUSES = {NotFound: 404, BadInput: 400, BadName: 400, TryLater: 503}
"""The HTTP status of each kind of failure. Any other is a 409."""
_STRAY = "surrogateescape"
"""How addresses hold stray bytes. A file's name need not be UTF-8, and its link has to lead back to it."""


class Server:
    """The dashboard of one library, on a port of 127.0.0.1. Port 0 takes a free one.

    It listens from the moment it is made, so `link` works as soon as it is known.
    """

    def __init__(self, location: str, name: str, port: int = 0) -> None:
        try:
            self._listener = socket.create_server((HOST, port))
        except OSError as error:
            raise MemlibError(messages.port_unusable(port, error)) from None
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = self._listener.getsockname()[1]
        token = secrets.token_urlsafe(32)
        self.link = f"http://{HOST}:{port}/?token={token}"
        app = _guarded(Site(location, name, token).app, token, port)
        # An access log would hold the token.
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, ws="none", lifespan="off", proxy_headers=False
        )
        self._server = uvicorn.Server(config)

    def serve(self, *, in_browser: bool = False) -> None:
        """Serve until interrupted or stopped. With `in_browser`, open the link in the user's browser too."""
        if in_browser:
            Thread(target=webbrowser.open, args=[self.link], daemon=True).start()
        with suppress(KeyboardInterrupt):
            self._server.run([self._listener])

    def stop(self) -> None:
        self._server.should_exit = True


def _guarded(app: ASGIApp, token: str, port: int) -> ASGIApp:
    """Wrap the app so that it answers only requests that carry the token and come from its own pages.

    The token is in every address and never in a cookie, which every other port of localhost would get.
    """

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        cause = _refusal(Request(scope), token, port)
        respond = render("refused", {"cause": cause, "advice": _ADVICE}, 403) if cause else app
        await respond(scope, receive, send)

    return guard


def _refusal(request: Request, token: str, port: int) -> str | None:
    """Say why a request is refused. Returns None if it is not."""
    host, origin, site = map(request.headers.get, ("host", "origin", "sec-fetch-site"))
    # A browser leaves out port 80.
    if host not in [f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")]:
        return "The request names another host."
    if origin not in (None, f"http://{host}") or site not in (None, "none", "same-origin"):
        return "The request came from another site."
    if not hmac.compare_digest(request.query_params.get("token", "").encode(errors="replace"), token.encode()):
        return "The token is missing, or is that of an earlier start."
    return None


class Site:
    """The web application. It leads each address to a page or an action, and each failure to a page of advice."""

    def __init__(self, location: str, name: str, token: str) -> None:
        self._location, self._name, self._token = location, name, token
        self._views = LibraryCache()
        self._turn = Lock()
        self._outcomes: dict[str, Outcome] = {}
        """The outcome of the last action, by its ID, until the page that follows has shown it."""
        routes = [
            self._route("GET", "", partial(self._show, pages.health)),
            *(self._route("GET", page.__name__, partial(self._show, page)) for page in pages.PAGES),
            self._route("POST", "forgetting", partial(self._show, pages.forgetting)),
            *(self._route("POST", action.__name__, partial(self._act, action)) for action in ACTIONS),
        ]
        handlers: dict[object, Callable[..., Response | Awaitable[Response]]] = {
            404: lambda *_: self._failure("There is no such page. Choose one above.", 404),
            405: lambda *_: self._failure("This address takes a form, and nothing was done. Choose a page above.", 405),
            500: lambda *_: self._failure("memlib has a fault. The terminal that runs it shows the details.", 500),
        }
        self.app = Starlette(routes=routes, exception_handlers=handlers)
        self.app.router.redirect_slashes = False

    def _route(self, method: str, path: str, respond: Callable[[Query], Response]) -> Route:
        """Make a route that answers in a thread, one request at a time, and shows a failure as a page."""

        def in_turn(query: Query) -> Response:
            with self._turn:
                try:
                    return respond(query)
                except (MemlibError, OSError) as error:
                    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 409)
                    return self._failure(" ".join(messages.error_lines(error)), status)

        async def endpoint(request: Request) -> Response:
            fields = await request.body() if method == "POST" else request.scope["query_string"]
            query = dict(parse_qsl(fields.decode(errors=_STRAY), errors=_STRAY))
            return await run_in_threadpool(in_turn, query)

        return Route(f"/{path}", endpoint, methods=[method])

    def _show(self, page: Callable[[pages.Visit], pages.Values], query: Query) -> Response:
        visit = pages.Visit(self._views.of(self._location), self._views, query)
        values = pages.frame(visit) | page(visit) | {"outcome": self._outcomes.pop(query.get("after", ""), None)}
        return self._render(page.__name__, query, values)

    def _act(self, action: Callable[[Library, Query], Outcome], form: Query) -> Response:
        """Do an action, and redirect to the page that shows its outcome."""
        self._views.clear()
        self._outcomes.clear()
        library = Library.open(self._location, check=False)
        outcome = action(library, form)
        id = secrets.token_hex(4)
        self._outcomes[id] = replace(outcome, notices=[*outcome.notices, *library.notices])
        return RedirectResponse(self._link(outcome.page, **outcome.query, after=id), 303, HEADERS)

    def _failure(self, cause: str, status: int) -> Response:
        values = {"cause": cause, "status": status, "outcome": None, "shortcomings": ()}
        return self._render("failure", {}, values, status)

    def _render(self, page: str, query: Query, values: pages.Values, status: int = 200) -> Response:
        def here(**changes: object) -> str:
            """Link to this page, with some of its parameters changed."""
            return self._link(page, **{**query, "after": None, **changes})

        frame = {"title": self._name, "token": self._token, "query": query, "link": self._link, "here": here}
        return render(page, frame | values, status)

    def _link(self, page: str, /, **query: object) -> str:
        """Build a page's address, with the token and without the parameters that are None."""
        given = {name: value for name, value in query.items() if value is not None}
        return f"/{page}?{urlencode(given | {'token': self._token}, errors=_STRAY)}"
