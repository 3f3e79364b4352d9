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
from typing import NamedTuple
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
from memlib.dashboard.actions import ACTIONS, Action, Outcome, consider
from memlib.dashboard.cache import LibraryCache
from memlib.dashboard.layout import HEADERS, Query, render
from memlib.errors import BadInput, MemlibError, TryLater
from memlib.format.names import digest
from memlib.library import Library
from memlib.local.ports import HOST, listen

_PAGES = {page.__name__: page for page in pages.PAGES}
_STATUSES = {NotFound: 404, BadInput: 400, BadName: 400, TryLater: 503}
"""The HTTP status of each kind of failure. Any other is a 409."""
_STRAY = "surrogateescape"
"""How addresses hold stray bytes. A file's name need not be UTF-8, and its link has to lead back to it."""


class Server:
    """The dashboard of one library, on a port of 127.0.0.1. Port 0 takes a free one.

    It listens from the moment it is made, so `link` works as soon as it is known.
    """

    def __init__(self, location: str, name: str, port: int = 0) -> None:
        self._listener = listen(port)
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
        respond = render("refused", {"cause": cause}, 403) if cause else app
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


class _Latest(NamedTuple):
    """The last form that was carried out, and what came of it."""

    form: object
    id: str
    outcome: Outcome


class Site:
    """The web application. It leads each address to a page or an action, and each failure to advice.

    A form on one of its pages has two more fields. `once` is new each time that a page is shown, so the same form
    arriving twice in a row is a double click, and gets the outcome of the first. `back` is the page itself, where an
    outcome or a failure is shown. No answer to such a form is a page, so Back and Reload never send one again.
    """

    def __init__(self, location: str, name: str, token: str) -> None:
        self._location, self._name, self._token = location, name, token
        self._views = LibraryCache()
        self._turn = Lock()
        self._latest = _Latest(None, "", Outcome())
        routes = [
            self._route("GET", "", partial(self._show, pages.home)),
            *(self._route("GET", name, partial(self._show, page)) for name, page in _PAGES.items()),
            self._route("POST", "forgetting", self._show_forgetting),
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
                    return self._failure(_cause(error), status)

        async def endpoint(request: Request) -> Response:
            fields = await request.body() if method == "POST" else request.scope["query_string"]
            return await run_in_threadpool(in_turn, _parsed(fields.decode(errors=_STRAY)))

        return Route(f"/{path}", endpoint, methods=[method])

    def _show(self, page: Callable[[pages.Visit], pages.Values], query: Query) -> Response:
        outcome = self._latest.outcome if query.get("after") == self._latest.id else Outcome()
        visit = pages.Visit(self._views.of(self._location), self._views, query, outcome)
        return self._render(page.__name__, query, pages.frame(visit) | page(visit))

    def _show_forgetting(self, form: Query) -> Response:
        """Answer a program's form with the preview itself. A person's goes to `consider`."""
        self._latest = _Latest(None, secrets.token_hex(4), consider(self._views.of(self._location), form))
        return self._show(pages.forgetting, {"after": self._latest.id, "page": form.get("page", "")})

    def _act(self, action: Action, form: Query) -> Response:
        """Do an action unless it has just been done, and redirect to the page that shows its outcome."""
        # Only a digest is kept, since the form may hold words that are now forgotten.
        sent = action, digest(repr(form))
        if "once" not in form or sent != self._latest.form:
            self._latest = _Latest(sent, secrets.token_hex(4), self._outcome_of(action, form))
        outcome = self._latest.outcome
        page, query = (outcome.page, outcome.query) if outcome.page else _origin(form)
        return RedirectResponse(self._link(page, **{**query, "after": self._latest.id}), 303, HEADERS)

    def _outcome_of(self, action: Action, form: Query) -> Outcome:
        self._views.clear()
        try:
            library = Library.open(self._location, check=False)
            outcome = action(library, form)
        except (MemlibError, OSError) as error:
            if "back" not in form:
                raise
            return Outcome(failure=_cause(error), form=form)
        return replace(outcome, notices=[*dict.fromkeys([*outcome.notices, *library.notices])])

    def _failure(self, cause: str, status: int) -> Response:
        return self._render("failure", {}, {"cause": cause, "status": status}, status)

    def _render(self, page: str, query: Query, values: pages.Values, status: int = 200) -> Response:
        own = {name: value for name, value in query.items() if name not in ("token", "after")}

        def here(**changes: object) -> str:
            """Link to this page, with some of its parameters changed."""
            return self._link(page, **{**own, **changes})

        stamp = {"once": secrets.token_hex(8), "back": f"{page}?{urlencode(own, errors=_STRAY)}"}
        frame = {"title": self._name, "token": self._token, "query": query, "link": self._link, "here": here}
        return render(page, frame | {"page": page, "stamp": stamp} | values, status)

    def _link(self, page: str, /, **query: object) -> str:
        """Build a page's address, with the token and without the parameters that are None."""
        given = {name: value for name, value in query.items() if value is not None}
        return f"/{page}?{urlencode(given | {'token': self._token}, errors=_STRAY)}"


def _parsed(fields: str) -> Query:
    return dict(parse_qsl(fields, errors=_STRAY))


def _origin(form: Query) -> tuple[str, Query]:
    """Return the page that a form came from, with its parameters. It is always one of the dashboard's."""
    page, _, fields = form.get("back", "").partition("?")
    return (page, _parsed(fields)) if page in _PAGES else ("home", {})


def _cause(error: Exception) -> str:
    return " ".join(messages.error_lines(error))
