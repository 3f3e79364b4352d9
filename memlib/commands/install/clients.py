"""The clients that `install` knows: where each keeps its settings, and how it words them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

NAME = "memlib"
"""The name of the server entry and of the skill."""

_EVENTS = {"start": "SessionStart", "prompt": "UserPromptSubmit", "stop": "Stop", "end": "SessionEnd"}


@dataclass(frozen=True)
class Client:
    """An assistant program on this machine, such as Claude Code or Cursor."""

    servers: Path
    """The settings file that lists its MCP servers."""
    step: str
    """What the user does for the client to notice."""
    server_fields: Mapping[str, str | int] = field(default_factory=dict)
    """What a new server entry needs besides its command."""
    skills: Path | None = None
    """Its skill folder, or None where a skill is uploaded as a ZIP."""
    hooks: Path | None = None
    """The settings file that lists its hooks, or None if it has no hooks."""
    events: Mapping[str, str] = field(default_factory=dict)
    """The client's name for each of memlib's events."""
    ticks_per_second: int = 1
    """How many of the units of its hooks' timeouts make a second."""
    flat_hooks: bool = False
    """Whether an event lists its hooks directly, not in groups, and the file states its version."""
    comments: bool = False
    """Whether its JSON may have comments and trailing commas."""
    powershell: bool = True
    """Whether its commands run in PowerShell on Windows, not in Git Bash."""


def clients() -> dict[str, Client]:
    """Return every client by name, with its files where the environment puts them."""
    home = Path.home()
    claude = _folder("CLAUDE_CONFIG_DIR", home / ".claude")
    codex = _folder("CODEX_HOME", home / ".codex")
    gemini_home = _folder("GEMINI_CLI_HOME", home)
    return {
        "claude-code": Client(
            _folder("CLAUDE_CONFIG_DIR", home) / ".claude.json",
            "Start a new Claude Code session.",
            {"type": "stdio"},
            skills=claude / "skills",
            hooks=claude / "settings.json",
            events=_EVENTS,
            powershell=False,
        ),
        "claude-desktop": Client(
            platformdirs.user_config_path("Claude", appauthor=False, roaming=True) / "claude_desktop_config.json",
            "Quit Claude Desktop and open it again.",
        ),
        "codex": Client(
            codex / "config.toml",
            "Start Codex and trust the new hooks in /hooks. It skips them until you do.",
            {"startup_timeout_sec": 30},  # Its default of ten is too tight for a cold start on a busy machine.
            skills=home / ".agents" / "skills",
            hooks=codex / "hooks.json",
            events=_EVENTS,
        ),
        "gemini": Client(
            gemini_home / ".gemini" / "settings.json",
            "Start a new Gemini CLI session.",
            skills=gemini_home / ".agents" / "skills",
            hooks=gemini_home / ".gemini" / "settings.json",
            events=_EVENTS | {"prompt": "BeforeAgent", "stop": "AfterAgent"},
            ticks_per_second=1000,
            comments=True,
        ),
        "cursor": Client(
            home / ".cursor" / "mcp.json",
            "Restart Cursor.",
            {"type": "stdio"},
            skills=home / ".agents" / "skills",
            hooks=home / ".cursor" / "hooks.json",
            events={"start": "sessionStart", "prompt": "beforeSubmitPrompt", "stop": "stop", "end": "sessionEnd"},
            flat_hooks=True,
            comments=True,
        ),
    }


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
