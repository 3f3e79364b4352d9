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
EXAMPLE_WORDS = ("kiwi", "Quay Road", "passport")
"""The words that give away a text which was copied from it."""

RULES = """\
After a key or label, `(also)` adds one more value, `(now)` replaces all earlier values, and `(no longer)` ends the one
that you name. A second value without a marker hides nothing: the first stays in sight as an earlier value, until
somebody says which holds. Write dates in full, never "tomorrow". `(always)` at the end pins a line that must be in
front of every assistant, such as an allergy or a firm rule."""
"""What the example shows, in words."""

OUTDATED_INDEX = "00-index-outdated.md"
"""The lines of library format 1's index that format 2 words otherwise. Each begins as its successor does."""

_SHARED = {
    "example": EXAMPLE,
    "example_long": "\n".join(f"- {line}" for line in EXAMPLE_LONG),
    "example_short": "\n".join(f"- {line}" for line in EXAMPLE_SHORT),
    "rules": RULES,
}


def render(template: str, /, **values: str) -> str:
    """Fill a template's `$names`. The values are text: nothing in them is expanded."""
    return Template(_text(template)).substitute(_SHARED | values)


@cache
def lines_of(template: str) -> tuple[str, ...]:
    """Return a template's lines, with the `$names` unfilled that differ from one library to another."""
    return tuple(Template(_text(template)).safe_substitute(_SHARED).splitlines())


def _text(template: str) -> str:
    return files(__name__).joinpath(template).read_text(encoding="utf-8")
