"""How values are laid out as HTML: lists in pages, texts in rows, figures as plots, and the templates that show them.

Everything is escaped, and the security policy lets a page load or run nothing but its own style.
"""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import datetime
from hashlib import sha256
from importlib.resources import files
from math import ceil
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from memlib.commands.past_passes import PastPass
from memlib.dashboard.wording import FILTERS
from memlib.local.invocation import runnable

Query = Mapping[str, str]
"""The parameters of an address, or the fields of a form."""
ROWS = 200
"""The rows of a file or a diff on one page."""
_WIDEST = 2000
"""The most characters in one row."""
_STYLE = (files("memlib.dashboard") / "style.css").read_text(encoding="utf-8")
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
"""The headers of every response."""


class Paged(NamedTuple):
    """One page of a long list."""

    items: Sequence[Any]
    name: str
    """The parameter that holds the page's number."""
    number: int
    pages: int
    total: int


def paged(items: Sequence[Any], query: Query, size: int = 50, name: str = "page", showing: int = 0) -> Paged:
    """Return the page that the query names, or the nearest. If it names none, the one with the item at `showing`."""
    pages = max(1, ceil(len(items) / size))
    wanted = whole_number(query, name, default=showing // size + 1)
    number = min(max(1, wanted), pages)
    return Paged(items[(number - 1) * size : number * size], name, number, pages, len(items))


def whole_number(query: Query, name: str, default: int = 1) -> int:
    """Read a parameter as a whole number. One that is missing or is anything else gives the default."""
    text = query.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else default


class TextRow(NamedTuple):
    """One row of a text: the part of a numbered line that begins at `start`."""

    number: int
    line: str
    start: int

    @property
    def text(self) -> str:
        return self.line[self.start : self.start + _WIDEST]


def rows_of(text: str) -> list[TextRow]:
    """Split a text into rows. A very long line takes several, so that a page's size is bounded."""
    lines = text.removesuffix("\n").split("\n") if text else []
    return [
        TextRow(number, line, start)
        for number, line in enumerate(lines, 1)
        for start in range(0, len(line) or 1, _WIDEST)
    ]


class Plot(NamedTuple):
    """A figure over the passes. The line, dots and bars are SVG path data in a box of 100 by 100."""

    line: str
    dots: str
    bars: str
    values: Sequence[int]
    first: datetime | None
    last: datetime | None


def plot(passes: Sequence[PastPass], figure: str) -> Plot | None:
    """Plot a figure from zero to its largest value, over the passes that recorded it. Returns None if none did."""
    known = [each for each in passes if getattr(each, figure) is not None]
    if not known:
        return None
    values: list[int] = [getattr(each, figure) for each in known]
    step = 100 / len(values)
    most = max(*values, 1)
    points = [(step * (at + 0.5), 100 - 100 * value / most) for at, value in enumerate(values)]
    half_bar = min(step * 0.32, 4)
    return Plot(
        line="M" + "L".join(f"{x:.2f} {y:.1f}" for x, y in points),
        dots="".join(f"M{x:.2f} {y:.1f}h0" for x, y in points),
        bars="".join(f"M{x - half_bar:.2f} 100V{y:.1f}h{2 * half_bar:.2f}V100z" for x, y in points),
        values=values,
        first=known[0].time,
        last=known[-1].time,
    )


def render(template: str, values: Mapping[str, Any], status: int = 200) -> HTMLResponse:
    """Fill in a template, and return the page as a response."""
    # A file's stray bytes are lone surrogates, which UTF-8 cannot hold.
    page = _TEMPLATES.get_template(f"{template}.html").render(values).encode(errors="replace")
    return HTMLResponse(page, status, HEADERS)


_TEMPLATES = Environment(
    loader=PackageLoader("memlib.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"style": Markup(_STYLE), "runnable": runnable}
_TEMPLATES.filters |= FILTERS
