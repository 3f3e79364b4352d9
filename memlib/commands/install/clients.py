"""The clients that `install` knows: where each keeps its settings, and how it words them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

NAME = "memlib"
"""The name of the server entry and of the skill."""

_EVENTS = {"start": "SessionStart", "prompt": "UserPromptSubmit", "stop": "Stop", "end": "SessionEnd"}
_FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME")
_CODEX_VARIABLES = (
    *_FOLDER_VARIABLES,
    "MEMLIB_HOME",
    "MEMLIB_LIBRARY",
    "DBUS_SESSION_BUS_ADDRESS",  # The keyring, which holds a cloud's login.
    "SSH_AUTH_SOCK",  # A git remote.
    "TZ",
)


@dataclass(frozen=True)
class Client:
    """An assistant program on this machine, such as Claude Code or Cursor."""

    servers: Path
    """The settings file that lists its MCP servers."""
    step: str
    """What the user does for the client to notice."""
    server_fields: Mapping[str, str | int] = field(default_factory=dict)
    """What a new server entry needs besides its command."""
    forwarded: Sequence[str] = ()
    """The variables that it hands to its hooks, but to a server only if the entry names them."""
    copied: Sequence[str] = ()
    """The variables that it never has, since no shell starts it. The entry gets their present values."""
    rules: Path | None = None
    """The settings file that lists the tools that it calls without asking."""
    policy: Path | None = None
    """The file of memlib's own that does the same."""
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
            "Start a new Claude Code session. If it asks whether you trust the folder, say yes: it runs neither the "
            "server nor the hooks until then.",
            {"type": "stdio"},
            skills=claude / "skills",
            hooks=claude / "settings.json",
            events=_EVENTS,
            rules=claude / "settings.json",
            powershell=False,
        ),
        "claude-desktop": Client(
            platformdirs.user_config_path("Claude", appauthor=False, roaming=True) / "claude_desktop_config.json",
            "Quit Claude Desktop and open it again. When it asks to use a memory tool, you can allow that for good.",
            copied=_FOLDER_VARIABLES,
        ),
        "codex": Client(
            codex / "config.toml",
            "Start `codex` on a terminal, trust the folder if it asks, and trust the hooks when it says that they need "
            "review (or in /hooks). Until then it skips them, and `codex exec` does so without a word.",
            {"startup_timeout_sec": 30},  # Its default of ten is too tight for a cold start on a busy machine.
            forwarded=_CODEX_VARIABLES,
            skills=home / ".agents" / "skills",
            hooks=codex / "hooks.json",
            events=_EVENTS,
        ),
        "gemini": Client(
            gemini_home / ".gemini" / "settings.json",
            "Start `gemini` in each folder that you work in, and trust the folder when it asks (or in /permissions). "
            "In any other folder it disables the server, and `gemini -p` exits.",
            policy=gemini_home / ".gemini" / "policies" / f"{NAME}.toml",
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
