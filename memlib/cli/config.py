"""`config`."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from memlib.cli.flush import disclosure
from memlib.cli.options import command
from memlib.cli.output import say, say_json, table, warn
from memlib.errors import MemlibError

if TYPE_CHECKING:
    from memlib.config import Config


@command("config")
@click.argument("action", required=False, type=click.Choice(["get", "set", "unset"]))
@click.argument("key", required=False)
@click.argument("value", nargs=-1)
def config_command(action: str | None, key: str | None, value: tuple[str, ...], as_json: bool) -> None:
    """Show or change the settings.

    \b
      memlib config
      memlib config set default work
      memlib config set libraries.work.directories ~/src ~/clients
      memlib config unset libraries.work
    """
    from memlib.config import Config

    if (action and not key) or bool(value) != (action == "set"):
        raise click.UsageError("Use `config`, `config get KEY`, `config set KEY VALUE` or `config unset KEY`.")
    config = Config()
    if key and action == "get":
        if as_json:
            say_json({key: config.get(key)})
        else:
            say(_shown(config.get(key)))
        return
    if key:
        config.set(key, [*value] if value else None)
    if key and value and key.startswith("libraries."):
        _say_what_follows(config, key)
    settings = config.everything()
    if as_json:
        say_json({"path": str(config.path), "settings": settings})
    elif key:
        say(f"{key} is now {_shown(settings[key]) or 'empty'}." if key in settings else f"{key} is not in use.")
    else:
        say(f"# {config.path}", *table((name, _shown(each)) for name, each in settings.items()))


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _say_what_follows(config: "Config", key: str) -> None:
    name, _, field = key.removeprefix("libraries.").rpartition(".")
    if name not in config.libraries:
        warn(f"No library is named {name!r}, so this has no effect yet. `memlib config unset {key}` removes it.")
    if field == "flush" and config.get(key):
        _disclose_flush(config, name)


def _disclose_flush(config: "Config", name: str) -> None:
    """Setting it here skips the question that `distill --flush on` puts, but not what that question tells."""
    from memlib.models import configured_model

    destination = None
    with suppress(MemlibError):  # The model's settings may be only half made yet.
        model = configured_model(config)
        destination = model.destination if model else None
    warn(disclosure(name, destination, config.get("flush.every")))
