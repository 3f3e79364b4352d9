"""The templates: the text of a new library's files, and the instructions for assistants."""

from functools import cache
from importlib.resources import files
from string import Template

EXAMPLE = """\
[stated] allergy (also): kiwi (always)
[stated] address (now): 4 Quay Road
Open: renew the passport by 2027-03-14"""
"""The one example of a key, a marker, a full date and `(always)`, shown wherever a writer is taught."""
EXAMPLE_LONG, EXAMPLE_SHORT = EXAMPLE.split("\n")[:2], EXAMPLE.split("\n")[2:]
"""Its lines for the lasting record, and for current state."""


def render(template: str, /, **values: str) -> str:
    """Fill a template's `$names`. The values are text: nothing in them is expanded."""
    return Template(_text(template)).substitute(values)


@cache
def lines_of(template: str) -> tuple[str, ...]:
    """Return a template's lines, with its `$names` unfilled."""
    return tuple(_text(template).replace("$$", "$").splitlines())


def _text(template: str) -> str:
    return files(__name__).joinpath(template).read_text(encoding="utf-8")
