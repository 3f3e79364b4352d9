"""The templates: the text of a new library's files, and the instructions for assistants."""

from functools import cache
from importlib.resources import files
from string import Template


def render(template: str, /, **values: str) -> str:
    """Fill a template's `$names`. The values are text: nothing in them is expanded."""
    return Template(_text(template)).substitute(values)


@cache
def lines_of(template: str) -> tuple[str, ...]:
    """Return a template's lines, with its `$names` unfilled."""
    return tuple(_text(template).replace("$$", "$").splitlines())


def _text(template: str) -> str:
    return files(__name__).joinpath(template).read_text(encoding="utf-8")
