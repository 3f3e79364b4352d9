"""The values that a shell is offered for each kind of argument. Nothing here asks another machine."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import click
from click.shell_completion import CompletionItem

from memlib.backends import open_store, scheme_of
from memlib.cli.options import chosen_library
from memlib.clock import Clock
from memlib.config import Config
from memlib.errors import MemlibError
from memlib.local.folders import data_home
from memlib.view.root import Root, find_root
from memlib.view.subjects import known_subjects

Source = Callable[[click.Context], Iterable[str]]


class _Completed(click.types.StringParamType):
    """A text argument whose completions come from a function."""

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
    """Find the chosen library. Raises `MemlibError` unless it is in a folder on this machine."""
    location = Config().choose(chosen_library(ctx))[1]
    if scheme_of(location):
        raise MemlibError("Only a folder answers fast enough.")
    return find_root(open_store(location, data_home()))


def _keys(ctx: click.Context) -> Iterable[str]:
    from memlib.view.view import View

    return (fact.key for fact in View(_local_root(ctx), Clock().now()).facts.current)


_SUBJECTS = _Completed(lambda ctx: known_subjects(_local_root(ctx)))
_BY_NAME: "dict[str, click.ParamType[Any]]" = {
    **dict.fromkeys(
        ("path", "location", "home", "directory", "seed", "output", "plan", "plan_out", "packet_out"), click.Path()
    ),
    **dict.fromkeys(("subject", "alias old", "alias new"), _SUBJECTS),
    "key": _Completed(_keys),
    "library": _Completed(lambda _: Config().libraries),
    "store": _Completed(lambda _: ("gdrive", "onedrive", "dropbox")),
    "config key": _Completed(lambda _: Config().everything()),
    "read name": _Completed(lambda ctx: (entry.name for entry in _local_root(ctx).files)),
}
"""The type that completes each argument, by "COMMAND ARGUMENT" or else by the argument's name alone."""


def offer_values(asked_about: click.Command) -> None:
    """Give a command's text arguments their completions. This is only for a shell that asks, never for a real run."""
    for param in asked_about.params:
        completed = _BY_NAME.get(f"{asked_about.name} {param.name}") or _BY_NAME.get(param.name or "")
        if completed and param.type is click.STRING:
            param.type = completed
