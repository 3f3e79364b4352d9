"""What the commands have in common: the library that they work on, and `--json`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from memlib.cli.output import warn
from memlib.errors import BadInput

if TYPE_CHECKING:
    from memlib.library import Library


def command(name: str) -> Callable[[Callable[..., None]], click.Command]:
    """A command with `--library`, which `chosen` gives back, and `--json`, which it gets as `as_json`."""

    def keep(ctx: click.Context, _: click.Parameter, value: Any) -> None:
        ctx.meta["library"] = value or ctx.meta.get("library")

    def decorate(function: Callable[..., None]) -> click.Command:
        made = click.command(name)(function)
        made.params += [
            click.Option(
                ["-L", "--library"],
                metavar="NAME|LOCATION",
                expose_value=False,
                callback=keep,
                help="The library to use.",
            ),
            click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON."),
        ]
        return made

    return decorate


def chosen() -> str | None:
    """The value of `--library`, whether it came before the command's name or after it."""
    ctx = click.get_current_context()
    value: str | None = ctx.meta.get("library") or ctx.find_root().params.get("library")
    return value


def library() -> "Library":
    from memlib.library import Library

    opened = Library.open(chosen(), check=False)
    click.get_current_context().call_on_close(lambda: warn(*opened.notices))
    return opened


def read_input(path: str, limit: int) -> bytes:
    """A file's bytes, or with `-` those of standard input. No more than the limit is ever read."""
    try:
        if path == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Nothing was written. Check the path.") from None
    if len(data) > limit:
        name = "The input" if path == "-" else path
        raise BadInput(f"{name} is over the limit of {limit >> 20} MB, so nothing was written. Split it into parts.")
    return data
