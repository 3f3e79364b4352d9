"""The command lines that `install` and `schedule` leave in other programs' settings, which outlast an upgrade."""

import json
import shlex
import sys
import tomllib

from memlib import Library
from tests.released.session import session
from tests.released.tour import stand_in_for_cron

CLIENTS = ["claude-code", "claude-desktop", "codex", "gemini", "cursor"]


def recording():
    """Return the distinct lines, by the command that they run."""
    with session() as user:
        stand_in_for_cron(user)
        user.run("init notes")
        for client in CLIENTS:
            Library.open().install(client, pin=True, prove=False)
        Library.open().schedule()
        found = {user.read(".table").split(" ", 5)[5].partition(" >")[0].partition(" #")[0]}
        for pattern, parse in {"*.json": json.loads, "*.toml": tomllib.loads}.items():
            for path in user.home.rglob(pattern):
                if user.home / "memlib" not in path.parents:
                    found.update(_commands_in(parse(path.read_text(encoding="utf-8"))))
        lines = sorted(user.normalised(line).replace(sys.executable, "<python>") for line in found)
    return {name: [line for line in lines if name in line.split()] for name in ("hook", "mcp", "schedule")}


def _commands_in(settings):
    if isinstance(settings, dict) and "command" in settings:
        yield f"{settings['command']} {shlex.join(settings.get('args', []))}".strip()
    elif isinstance(settings, dict | list):
        for each in settings.values() if isinstance(settings, dict) else settings:
            yield from _commands_in(each)
