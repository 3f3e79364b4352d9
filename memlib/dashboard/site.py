"""From addresses to pages and actions, and from failures to advice."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from threading import Lock
from urllib.parse import parse_qsl, urlencode

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from memlib.backends.errors import BadName, NotFound
from memlib.dashboard import pages
from memlib.dashboard.actions import ACTIONS, Outcome
from memlib.dashboard.cache import LibraryCache
from memlib.dashboard.paging import Query
from memlib.dashboard.rendering import HEADERS, render
from memlib.errors import BadInput, MemlibError, TryLater
from memlib.library import Library

_STATUSES = {NotFound: 404, BadInput: 400, BadName: 400, TryLater: 503}
_STRAY = "surrogateescape"
"""A file's name need not be UTF-8, and its link has to lead back to it."""


class Site:
    def __init__(self, location: str, name: str, token: str) -> None:
        self._location, self._name, self._token = location, name, token
        self._views, self._turn = LibraryCache(), Lock()
        self._outcomes: dict[str, Outcome] = {}
        """The last action's, until the page that follows it has shown it."""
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
        def in_turn(query: Query) -> Response:
            with self._turn:
                try:
                    return respond(query)
                except (MemlibError, OSError) as error:
                    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 409)
                    return self._failure(" ".join([str(error), *getattr(error, "__notes__", ())]), status)

        async def endpoint(request: Request) -> Response:
            fields = await request.body() if method == "POST" else request.scope["query_string"]
            return await run_in_threadpool(in_turn, dict(parse_qsl(fields.decode(errors=_STRAY), errors=_STRAY)))

        return Route(f"/{path}", endpoint, methods=[method])

    def _show(self, page: Callable[[pages.Visit], pages.Values], query: Query) -> Response:
        visit = pages.Visit(self._views.of(self._location), self._views, query)
        values = pages.frame(visit) | page(visit) | {"outcome": self._outcomes.pop(query.get("after", ""), None)}
        return self._render(page.__name__, query, values)

    def _act(self, action: Callable[[Library, Query], Outcome], form: Query) -> Response:
        self._views.clear()
        self._outcomes.clear()
        library, id = Library.open(self._location, check=False), secrets.token_hex(4)
        outcome = action(library, form)
        self._outcomes[id] = replace(outcome, notices=[*outcome.notices, *library.notices])
        return RedirectResponse(self._link(outcome.page, **outcome.query, after=id), 303, HEADERS)

    def _failure(self, cause: str, status: int) -> Response:
        return self._render(
            "failure", {}, {"cause": cause, "status": status, "outcome": None, "shortcomings": ()}, status
        )

    def _render(self, page: str, query: Query, values: pages.Values, status: int = 200) -> Response:
        def here(**changes: object) -> str:
            return self._link(page, **{**query, "after": None, **changes})

        frame = {"title": self._name, "token": self._token, "query": query, "link": self._link, "here": here}
        return render(page, frame | values, status)

    def _link(self, page: str, /, **query: object) -> str:
        given = {name: value for name, value in query.items() if value is not None}
        return f"/{page}?{urlencode(given | {'token': self._token}, errors=_STRAY)}"
