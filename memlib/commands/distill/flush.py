"""The flush: the hooks start `distill` in the background, in a library whose owner has agreed to that."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from memlib.config import Config
from memlib.errors import BadInput, MemlibError
from memlib.local import activity
from memlib.local.invocation import memlib_command, runnable, start_detached
from memlib.models import configured_model, required_model

if TYPE_CHECKING:
    from memlib.clock import Clock
    from memlib.commands.distill.run import Distilled
    from memlib.view.root import Root


PATIENCE = 900.0
"""Seconds to wait for an earlier run. A session's last flush has no later one to make up for it."""


class Flush(NamedTuple):
    """Whether a library's flush is on, where it sends transcripts, and how the last one went."""

    library: str
    on: bool
    every: int
    """The number of responses between two flushes."""
    destination: str | None
    """Where transcripts go. None without a model."""
    last: dict[str, Any]
    """The last flush on this machine: its `time`, any `failure`, and the keys that it `kept` and `refused`."""


def is_due(session: str, every: int) -> bool:
    """Count one more response of a session, and return whether there have been enough for a flush."""
    responses = activity.kept("responses", session).get("responses", 0) + 1
    return activity.keep("responses", session, responses=responses) and responses >= every


def start(library: str, session: str, directory: Path, transcript: str) -> None:
    """Start distilling in the background."""
    activity.keep("responses", session)
    path = directory / os.path.expanduser(transcript)
    if not path.is_file():
        return
    command = [*memlib_command(library), "distill", "--background", str(path.absolute())]
    start_detached(command, {"MEMLIB_NO_HOOKS": "1"}, directory if directory.is_dir() else None)


def state(config: Config, name: str, location: str) -> Flush:
    """Return a library's flush settings and its last outcome."""
    model, on = configured_model(config), config.get(f"libraries.{name}.flush")
    destination = model.destination if model else None
    return Flush(name, on, config.get("flush.every"), destination, activity.kept("flush", location))


def switch(config: Config, name: str, location: str, on: bool, agree: Callable[[Flush], bool]) -> Flush:
    """Switch the flush on or off. Switching on needs a model, and `agree` to say yes to where the text will go."""
    if name not in config.libraries:
        raise BadInput(
            "The flush is a setting of a named library, so nothing was changed. Name this one with "
            f"{runnable('config set libraries.NAME.location', location)}."
        )
    destination = required_model(config).destination if on else None
    if not on or agree(state(config, name, location)):
        activity.keep("flush", location)
        activity.keep("consents", location, destination=destination)
        config.set(f"libraries.{name}.flush", on)
    return state(config, name, location)


def run(root: Root, config: Config, clock: Clock, transcript: Path) -> Distilled:
    """Run one flush and record its outcome, since nobody watches it. The record has keys and reasons, never a value.

    Raises `MemlibError`, and sends nothing, if the model's destination is not the one that was agreed to.
    """
    # The hooks import this module, and must not wait for these.
    from memlib.commands.distill.run import distill
    from memlib.commands.distill.transcripts import read_here

    location, now = root.store.location, clock.now()
    try:
        agreed = activity.kept("consents", location).get("destination")
        if agreed not in (None, required_model(config).destination):
            raise MemlibError(
                "The model has changed since you agreed to the flush, so nothing was sent. Run "
                f"{runnable('distill --flush on')} again."
            )
        result = distill(root, config, clock, read_here(transcript), patience=PATIENCE)
    except (MemlibError, OSError) as error:
        activity.note_flush(location, now, str(error))
        raise
    if result.turns or result.windows or result.failed:
        kept = [verdict.key for verdict in result.kept]
        refused = [f"{verdict.key} (turn {verdict.turn}): {verdict.reason}" for verdict in result.refused]
        activity.note_flush(location, now, next(iter(result.failed), None), kept=kept, refused=refused)
    return result
