"""`completion`, and what the shell is offered for each kind of argument. Nothing here asks another machine."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import click
from click.shell_completion import CompletionItem, get_completion_class

from memlib.backends import open_store, scheme_of
from memlib.cli.options import chosen, command
from memlib.cli.output import say
from memlib.clock import Clock
from memlib.config import Config
from memlib.errors import MemlibError
from memlib.local.folders import data_home
from memlib.view.root import Root, find_root
from memlib.view.subjects import known_subjects

Source = Callable[[click.Context], Iterable[str]]


@command("completion", json=False)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion_command(shell: str) -> None:
    """Print the script that makes a shell complete memlib's commands.

    \b
      eval "$(memlib completion bash)"      # in ~/.bashrc; with zsh, in ~/.zshrc after compinit
      memlib completion fish | source       # in ~/.config/fish/config.fish
    """
    script = get_completion_class(shell)
    assert script
    say(script(click.get_current_context().find_root().command, {}, "memlib", "_MEMLIB_COMPLETE").source())


class _Offering(click.types.StringParamType):
    def __init__(self, source: Source) -> None:
        self._source = source

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        words: list[str] = []
        with suppress(MemlibError, OSError):
            words = [word for word in dict.fromkeys(self._source(ctx)) if word.startswith(incomplete)]
        if not words and param.name == "library":
            return [CompletionItem(incomplete, type="dir")]
        # Bash puts a word on the command line unquoted, and a subject is anybody's text.
        return [CompletionItem(word) for word in words if re.fullmatch(r"[\w.-]+", word)]


def _local_root(ctx: click.Context) -> Root:
    location = Config().choose(chosen(ctx))[1]
    if scheme_of(location):
        raise MemlibError("Only a folder answers fast enough.")
    return find_root(open_store(location, data_home()))


def _keys(ctx: click.Context) -> Iterable[str]:
    from memlib.commands.facts import current_facts

    return (fact.key for fact in current_facts(_local_root(ctx), Clock().now()).current)


_SUBJECTS = _Offering(lambda ctx: known_subjects(_local_root(ctx)))
_BY_NAME: "dict[str, click.ParamType[Any]]" = {
    **dict.fromkeys(
        ("path", "location", "home", "directory", "seed", "output", "plan", "plan_out", "packet_out"), click.Path()
    ),
    **dict.fromkeys(("subject", "alias old", "alias new"), _SUBJECTS),
    "key": _Offering(_keys),
    "library": _Offering(lambda _: Config().libraries),
    "store": _Offering(lambda _: ("gdrive", "onedrive", "dropbox")),
    "config key": _Offering(lambda _: Config().everything()),
    "read name": _Offering(lambda ctx: (entry.name for entry in _local_root(ctx).files)),
}


def offer_values(asked_about: click.Command) -> None:
    """For a shell that asks, and so never on a command's way to running."""
    for param in asked_about.params:
        offering = _BY_NAME.get(f"{asked_about.name} {param.name}") or _BY_NAME.get(param.name or "")
        if offering and param.type is click.STRING:
            param.type = offering
