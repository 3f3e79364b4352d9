"""What the commands have in common: their shared flags, the library that they work on, and reading an input file."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from memlib.cli.output import warn
from memlib.errors import BadInput

if TYPE_CHECKING:
    from memlib.library import Library

yes_unneeded = click.option("--yes", is_flag=True, expose_value=False, help="Accepted for scripts. It never asks.")
"""`--yes` for a command that never asks, so that a script can pass it to any command that writes."""


class _Command(click.Command):
    """A command that names the next step when it is given more words than it takes."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.allow_extra_args = True
        extra = super().parse_args(ctx, args)
        if extra and not ctx.resilient_parsing:
            noun = "argument" if len(extra) == 1 else "arguments"
            ctx.fail(f"Got unexpected extra {noun} ({' '.join(extra)}). {self._advice(ctx, extra)}")
        return extra

    def _advice(self, ctx: click.Context, extra: list[str]) -> str:
        """Name an unused option that takes just so many words, or else the subject, or else advise quotation marks."""
        from memlib.local.invocation import quoted

        unused = [
            each for each in self.params if isinstance(each, click.Option) and not ctx.params.get(each.name or "")
        ]
        fitting = [(each, extra) for each in unused if each.nargs == len(extra) > 1]
        fitting += [(each, [" ".join(extra)]) for each in unused if each.name == "subject"]
        quoting = "Put quotation marks round words that belong together."
        if not fitting:
            return f"{quoting} Any other value needs the name of its option before it."
        option, values = fitting[0]
        guess = f"Did you mean `{' '.join([option.opts[-1], *map(quoted, values)])}`?"
        follows_text = any(value and isinstance(value, str | tuple) for value in ctx.params.values())
        return f"{guess} {quoting}" if follows_text else guess


def command(name: str, *, json: bool = True) -> Callable[[Callable[..., None]], click.Command]:
    """Make a function a command that takes `--library`, and `--json` unless it has no result to report.

    The function is given neither flag: `library` and `emit` look them up.
    """

    def decorate(function: Callable[..., None]) -> click.Command:
        made = click.command(name, cls=_Command)(function)
        made.params.append(library_option())
        if json:
            made.params.append(_json_option())
        return made

    return decorate


def library_option(help: str = "The library to use.") -> click.Option:
    """Make the `--library` option, whose value `chosen_library` returns."""
    return click.Option(["-L", "--library"], metavar="NAME|LOCATION", expose_value=False, callback=_keep, help=help)


def _json_option() -> click.Option:
    return click.Option(
        ["--json", "as_json"], is_flag=True, expose_value=False, callback=_keep, help="Print the result as JSON."
    )


def _keep(ctx: click.Context, option: click.Parameter, value: object) -> None:
    """Store a shared option's value under its name, where the group and its command both find it."""
    if value:
        ctx.meta[str(option.name)] = value


def chosen_library(ctx: click.Context | None = None) -> str | None:
    """Return the value of `--library`, whether it came before the command's name or after it."""
    return (ctx or click.get_current_context()).meta.get("library")


def library() -> "Library":
    """Open the library that the command works on. Its notices are printed when the command ends."""
    from memlib.library import Library

    opened = Library.open(chosen_library(), check=False)
    context = click.get_current_context()
    context.meta["opened"] = opened
    context.call_on_close(lambda: warn(*opened.notices, *filter(None, [opened.login_notice])))
    return opened


def read_input(path: str, limit: int) -> bytes:
    """Read a file's bytes, or with `-` those of standard input. Raises `BadInput` as soon as they pass the limit."""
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
