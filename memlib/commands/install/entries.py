"""Adding and removing memlib's server and hooks in a client's settings.

An entry is known for memlib's by the command that it runs, wherever Python is.
"""

import os
import re
from collections.abc import Sequence
from typing import Any

from memlib.commands.install.clients import NAME, Client
from memlib.commands.install.files import PendingFile, PendingFiles
from memlib.commands.install.settings import JsonSettings, Keys, toml_server, with_toml_server, without_toml_server
from memlib.errors import MemlibError
from memlib.local import platforms

SERVER = ("mcpServers", NAME)
"""The keys of the server entry in JSON settings."""

_MODULE = ["-P", "-m", "memlib"]
_HOOK = re.compile(rf" {' '.join(_MODULE)} (.* )?hook \w+ --client [\w-]+$", re.DOTALL)
_BESIDE_THEIRS = "added beside other hooks"
_SECONDS = {"start": 30, "prompt": 10, "stop": 10, "end": 3}
"""Each hook's timeout. Codex allows the last no more than three."""


def server_command(memlib: Sequence[str]) -> list[str]:
    """Return the command that starts the MCP server, given the one that runs memlib."""
    return [*memlib, "mcp"]


def hook_command(memlib: Sequence[str], event: str, client: str) -> list[str]:
    """Return the command that runs one hook, given the one that runs memlib."""
    return [*memlib, "hook", event, "--client", client]


def installed_arguments(pending: PendingFiles, client: Client) -> list[str] | None:
    """Return the arguments of the server entry, if there is one and `install` wrote it."""
    with pending.editing(client.servers) as file:
        entry = _server(file, client)
    arguments = entry.get("args") if isinstance(entry, dict) else None
    return arguments if isinstance(arguments, list) and arguments[:3] == _MODULE and "mcp" in arguments else None


def add_server(pending: PendingFiles, client: Client, memlib: Sequence[str]) -> None:
    """Add the server entry, or update its command. Refuses an entry of that name that `install` did not write."""
    command = server_command(memlib)
    fields: dict[str, object] = {"command": command[0], "args": command[1:]}
    with pending.editing(client.servers) as file:
        old = _server(file, client)
        is_new = old is None
        if not is_new and not installed_arguments(pending, client):
            raise MemlibError(
                f"{file.path} has a server named {NAME} that memlib did not write, so nothing was "
                "changed. Rename or remove that entry, then run this again."
            )
        if client.forwarded:
            fields["env_vars"] = _with_names((old or {}).get("env_vars", []), client.forwarded)
        entry = {**fields, **client.server_fields} if is_new else fields
        part = f"server {NAME}: {platforms.shell_line(command, powershell=client.powershell)}"
        if _is_toml(client):
            file.write(with_toml_server(file.text, entry), part)
            return
        settings = json_settings(file, client)
        if is_new:
            settings.set(SERVER, entry)
        for key, value in fields.items():
            settings.set((*SERVER, key), value)
        for variable in filter(os.environ.get, client.copied):
            settings.set((*SERVER, "env", variable), os.environ[variable])
        file.write(settings.text, part)


def _with_names(listed: object, names: Sequence[str]) -> list[object]:
    """Return the entry's list of variables, with those of these names that it lacks."""
    if not isinstance(listed, list):
        raise ValueError("env_vars is not a list")
    return [*listed, *(name for name in names if name not in listed)]


def remove_server(pending: PendingFiles, client: Client) -> None:
    """Remove the server entry, if `install` wrote it."""
    if not installed_arguments(pending, client):
        return
    with pending.editing(client.servers) as file:
        if _is_toml(client):
            file.write(without_toml_server(file.text), f"server {NAME}")
            return
        settings = json_settings(file, client)
        settings.remove(SERVER)
        file.write(settings.text, f"server {NAME}")


def add_hooks(pending: PendingFiles, name: str, client: Client, memlib: Sequence[str]) -> None:
    """Add a hook for each event, or update its command.

    No hook has a matcher, so `start` also runs after compaction where the client announces that.
    """
    if not client.hooks:
        return
    with pending.editing(client.hooks) as file:
        settings = json_settings(file, client)
        if client.flat_hooks and settings.get(("version",)) is None:
            settings.set(("version",), 1)
            file.origins["version"] = _BESIDE_THEIRS if _has_hooks(settings) else None
            file.write(settings.text, "version: 1")
        for event, theirs in client.events.items():
            line = platforms.shell_line(hook_command(memlib, event, name), powershell=client.powershell)
            hook = {"command": line, "timeout": _SECONDS[event] * client.ticks_per_second}
            if installed := _hooks(settings, client, theirs):
                for keys in installed:
                    settings.set((*keys, "command"), line)
            elif client.flat_hooks:
                settings.append(("hooks", theirs), hook)
            else:
                settings.append(("hooks", theirs), {"hooks": [{"type": "command"} | hook]})
            file.write(settings.text, f"hook {theirs}: {line}")


def remove_hooks(pending: PendingFiles, client: Client) -> None:
    """Remove memlib's hooks, and the file's version if `install` added it and nothing else relies on it."""
    if not client.hooks:
        return
    with pending.editing(client.hooks) as file:
        settings = json_settings(file, client)
        for theirs in reversed(list(client.events.values())):
            for keys in reversed(_hooks(settings, client, theirs)):
                alone_in_group = not client.flat_hooks and len(settings.get(keys[:-1])) == 1
                settings.remove(keys[:-2] if alone_in_group else keys)
            file.write(settings.text, f"hook {theirs}")
        # Hooks that the user has added since rely on the version.
        needed = _has_hooks(settings) and file.origins.get("version") != _BESIDE_THEIRS
        if "version" in file.origins and settings.get(("version",)) and not needed:
            settings.remove(("version",))
            file.write(settings.text, "version")


def _has_hooks(settings: JsonSettings) -> bool:
    return any((settings.get(("hooks",), dict) or {}).values())


def _hooks(settings: JsonSettings, client: Client, event: str) -> list[Keys]:
    """Return the keys of memlib's hooks for this event."""

    def items(keys: Keys) -> list[Keys]:
        return [(*keys, at) for at, each in enumerate(settings.get(keys, list) or ()) if isinstance(each, dict)]

    listed = items(("hooks", event))
    hooks = listed if client.flat_hooks else [hook for group in listed for hook in items((*group, "hooks"))]
    return [keys for keys in hooks if _HOOK.search(str(settings.get((*keys, "command"))))]


def _server(file: PendingFile, client: Client) -> Any:
    return toml_server(file.text) if _is_toml(client) else json_settings(file, client).get(SERVER)


def _is_toml(client: Client) -> bool:
    return client.servers.suffix == ".toml"


def json_settings(file: PendingFile, client: Client) -> JsonSettings:
    """Return a file's JSON, to edit as this client reads it."""
    return JsonSettings(file.text, file.origins, comments=client.comments)
