"""The context for a reader on this machine, which is kept until anything that it was made from changes.

A read that finds it kept imports none of the code that words a context.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from memlib.backends import login_notice
from memlib.backends.errors import StoreError
from memlib.config import Config
from memlib.errors import BadInput, MemlibError
from memlib.format.manifest import Notice
from memlib.format.markdown import one_line
from memlib.local import activity
from memlib.local.invocation import runnable
from memlib.local.projects import project_of
from memlib.view.cache import Cache
from memlib.view.episodes import live_episodes
from memlib.view.view import View


@dataclass(frozen=True)
class Context:
    """What `context` gives."""

    text: str
    pending: int
    left_out: Sequence[str]
    held: Sequence[Notice]
    problems: Sequence[str]
    """The core files that could not be read, without which the text is incomplete."""


def checked_budget(config: Config, budget: int | None, *, full: bool) -> int | None:
    """Return the given budget, else the configured one, or with `full` None. Raises `BadInput` for one below 1."""
    if budget is not None and budget < 1:
        raise BadInput(f"A budget is a number of bytes above zero, not {budget}.")
    return None if full else budget or config.get("context.budget")


def context_settings(config: Config) -> dict[str, Any]:
    """Return the configured `profile`, `character` and `days`, as keyword arguments for `context`."""
    return {name: config.get(f"context.{name}") for name in ("profile", "character")} | {
        "days": config.get("tidy.days")
    }


def local_context(
    view: View,
    name: str,
    budget: int | None,
    config: Config,
    recalled: str,
    directory: str | None,
    view_of: Callable[[str], View] | None,
) -> Context:
    """Word the context for a reader on this machine: with its settings, its warnings and any offer to tidy.

    `view_of` reads a library that this one includes. Without it, none is included.
    """
    location, settings = view.root.store.location, context_settings(config)
    warnings = [*activity.schedule_warnings(location, view.now), *activity.flush_warnings(location)]
    other = view_of and config.included_by(location)

    def work() -> Context:
        from memlib.commands.context.subjects import included
        from memlib.commands.context.text import context
        from memlib.commands.editor.tidy import TidyCheck

        more: dict[str, Any] = {"tidying": TidyCheck.of(location, view.now, config)}
        try:
            more["shared"] = included(view_of(other), other, directory) if view_of and other else ()
        except MemlibError as error:
            warnings.append(one_line(f"The pinned lines and rules of the library {other} are missing. {error}"))
        return context(view, name, budget, warnings, recalled=recalled, directory=directory, **more, **settings)

    cache = Cache.of(view.root)
    if other or recalled or not (budget and cache.folder and (version := _version(view))):
        return work()
    project = directory and project_of(directory)
    request = repr(
        [name, budget, settings, config.get("tidy.items"), warnings, project, directory, runnable("context")]
    )
    kept: dict[str, dict[str, Any]] = cache.load("contexts", version) or {}
    if request not in kept:
        kept[request] = vars(work())
        cache.save("contexts", version, kept)
    return Context(**kept[request])


def _version(view: View) -> str | None:
    """Return a text that changes with the library, its episodes and this machine's records, or None in any doubt.

    It also changes each hour, since lines age: a fortnight makes an item less pressing, and a month a question.
    """
    root, store = view.root, view.root.store
    if view.core.problems or any(isinstance(content, StoreError) for _, content in view.waiting_files):
        return None
    try:
        episodes = live_episodes(root)
    except (StoreError, OSError):
        return None
    hour = f"{view.now:%Y-%m-%d %H %z} {view.zone or time.tzname}"
    machine = store.offline, login_notice(store.location), activity.version("tidied")
    return repr([view.version, root.entries, episodes, hour, machine])
