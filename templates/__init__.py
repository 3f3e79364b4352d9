"""The text of a new library."""

from importlib.resources import files
from string import Template


def render(template: str, /, **values: str) -> str:
    """Fill a template's `$names`. The values are text: nothing in them is expanded."""
    return Template(files(__name__).joinpath(template).read_text(encoding="utf-8")).substitute(values)
