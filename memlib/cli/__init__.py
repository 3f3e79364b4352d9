"""The `memlib` command. A command parses its arguments, calls `Library`, and words the result.

Each group of commands in `--help` has a module: "Set up" is in `setup`, "Write" in `write`, and so on. The command
NAME is the function `NAME_command` there. Only the module of the command that runs is imported.
"""

import gc
import os
import sys
from importlib import import_module
from itertools import pairwise
from typing import NoReturn

import click

from memlib.cli.options import library_option
from memlib.cli.output import ExitCode, set_up_streams, warn
from memlib.cli.terminal import StepProgress
from memlib.errors import BadInput, MemlibError, TryLater
from memlib.progress import reporter

GROUPS = {
    "Set up": ["demo", "probe", "init", "login", "logout", "install", "uninstall", "schedule", "config", "completion"],
    "Write": ["file", "absorb"],
    "Read": ["context", "search", "read", "list", "status", "index", "route", "log"],
    "Facts": ["facts", "review", "history", "correct", "pin", "unpin", "forget", "distill", "reflect", "import"],
    "Upkeep": ["doctor", "retire", "split", "alias", "undo", "carry", "upgrade", "copy", "cleanup", "reindex"],
    "Serve": ["mcp", "remote", "hook", "dashboard"],
}
"""The commands, as `--help` lists them."""
_MODULES = {name: title.replace(" ", "").lower() for title, names in GROUPS.items() for name in names}
"""The module of each command."""


class _LazyGroup(click.Group):
    """The group of all commands, which imports one only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _completing(_load(cmd_name), ctx) if cmd_name in _MODULES else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _completing(self, ctx)
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name, _load(name).get_short_help_str(70)) for name in names])


def _load(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"memlib.cli.{_MODULES[name]}"), f"{name}_command")
    return command


def _completing(command: click.Command, ctx: click.Context) -> click.Command:
    """Return the command, with values to offer for its arguments if a shell is asking for completions."""
    if ctx.resilient_parsing:
        from memlib.cli.completion import offer_values

        offer_values(command)
    return command


@click.group(
    cls=_LazyGroup,
    params=[library_option("The library to use. Every command takes this too.")],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option("--home", metavar="DIR", help="The same as setting MEMLIB_HOME, for commands that other programs start.")
@click.version_option(package_name="memlib", prog_name="memlib")
def memlib(home: str | None) -> None:
    """Durable memory for AI assistants, as plain Markdown files.

    \b
    Start here:
      memlib init ~/notes                                       build a library
      memlib file -s garden --long '[stated] no pesticides'     file a note
      memlib absorb                                             merge what waits
      memlib context                                            see what an assistant reads
    """
    if home:
        from memlib.local import folders, invocation

        os.environ["MEMLIB_HOME"] = home
        invocation.home_option = str(folders.data_home())


def main() -> None:
    """Run a command, turning every expected failure into its message and exit code."""
    arguments = set_up_streams()
    gc.set_threshold(200_000)  # Parsing makes many objects and no cycles, so frequent collections only cost time.
    if _is_hook(arguments):
        _run_hook(arguments)
    reporter.set(StepProgress())
    try:
        # Wildcards in a note's text must stay as they are, on Windows too.
        memlib.main(arguments, prog_name="memlib", windows_expand_args=False)
    except MemlibError as error:
        from memlib.messages import error_lines

        warn("\n".join(error_lines(error)), *([] if isinstance(error, BadInput) else _sandbox_note()))
        sys.exit(ExitCode.TRY_LATER if isinstance(error, TryLater) else ExitCode.FAILED)
    except OSError as error:
        warn(f"{error.filename or 'The command failed'}: {error.strerror or error}.", *_sandbox_note())
        sys.exit(ExitCode.FAILED)
    finally:
        gc.freeze()  # Otherwise Python walks every object once more on its way out.


def _sandbox_note() -> list[str]:
    """Say so if the command runs in Codex's sandbox, where a healthy library seems read-only or offline."""
    if not any(map(os.environ.get, ("CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"))):
        return []
    return [
        "This ran in Codex's sandbox, which may bar the network and all writing outside the workspace. The memory_ "
        "tools run outside it."
    ]


def _is_hook(arguments: list[str]) -> bool:
    """Tell whether the command is `hook`, even where the options before it are unknown or lack their values."""
    words = (word for before, word in pairwise(["", *arguments]) if before not in ("-L", "--library", "--home"))
    command = next((word for word in words if word in _MODULES), "hook")
    return command == "hook" and "hook" in arguments and arguments[0].startswith(("-", "hook"))


def _run_hook(arguments: list[str]) -> NoReturn:
    """Run `hook`, and exit 0 whatever happens.

    Clients take click's exit code for wrong usage as an order to block the prompt.
    """
    try:
        memlib.main(arguments, prog_name="memlib", windows_expand_args=False, standalone_mode=False)
    except Exception as error:
        cause = error.format_message() if isinstance(error, click.ClickException) else repr(error)
        warn(f"The hook did not run. {' '.join(cause.split())}")
    finally:
        os._exit(ExitCode.DONE)  # A thread may still be waiting for the store or for standard input.
