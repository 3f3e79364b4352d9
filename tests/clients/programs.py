"""How each client is pointed at the scripted model, trusted as `install` tells its user to, and asked something."""

import json
import os
from pathlib import Path

from tests.clients.box import Terminal, run
from tests.clients.model import Call

KEY = "made-up"


def write(path, text):
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


class ClaudeCode:
    """Only its print mode starts without the internet."""

    name, package = "claude-code", "@anthropic-ai/claude-code"
    instructions = "CLAUDE.md"
    settings = ".claude/settings.json"
    transcripts = ".claude/projects/*/*.jsonl"

    def configure(self, url):
        os.environ.update(ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY=KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1")
        os.environ.update(DISABLE_TELEMETRY="1", DISABLE_AUTOUPDATER="1", DISABLE_ERROR_REPORTING="1")
        write("~/.claude/settings.json", '{\n  "permissions": {"deny": ["WebFetch"]}\n}\n')

    def trust(self):
        """Print mode asks nothing."""

    def ask(self, prompt):
        return run("claude", "-p", prompt, "--verbose", "--output-format", "stream-json")

    def call(self, tool, **arguments):
        return Call(f"mcp__memlib__{tool}", arguments)

    def add_command(self, text):
        """Save a text as a command of the user's, and return what is typed to run it."""
        write(".claude/commands/intro.md", text)
        return "/intro"


class Codex:
    name, package = "codex", "@openai/codex"
    instructions = "AGENTS.md"
    settings = ".codex/hooks.json"
    transcripts = ".codex/sessions/*/*/*/rollout-*.jsonl"

    def configure(self, url):
        os.environ["SCRIPTED_KEY"] = KEY
        settings = f"""\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.daemon_updates = false
# The scratch home is in the temporary folder, where the sandbox would let anything write.
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"""
        write("~/.codex/config.toml", settings)
        write("~/.codex/hooks.json", '{"hooks": {}}\n')

    def trust(self):
        settings = Path.home() / ".codex/config.toml"
        with Terminal.running("codex", "--no-daemon") as terminal:
            terminal.expect("Trust and continue")
            terminal.enter("", until=lambda: not terminal.shows("Trust and continue"))
            terminal.expect("Trust all and continue")
            terminal.enter("2", until=lambda: "trusted_hash" in settings.read_text())

    def ask(self, prompt):
        return run("codex", "exec", "--sandbox", "workspace-write", prompt)

    def call(self, tool, **arguments):
        return Call(tool, arguments, "mcp__memlib")

    def shell(self, line):
        return Call("exec_command", {"cmd": line, "yield_time_ms": 30_000})

    def add_command(self, text):
        write(".agents/skills/intro/SKILL.md", f"---\nname: intro\ndescription: An introduction\n---\n{text}\n")
        return "$intro"


class Gemini:
    name, package = "gemini", "@google/gemini-cli"
    instructions = "GEMINI.md"
    settings = ".gemini/settings.json"
    transcripts = ".gemini/tmp/*/chats/session-*.jsonl"

    def configure(self, url):
        os.environ.update(GOOGLE_GEMINI_BASE_URL=url, GEMINI_API_KEY=KEY, GEMINI_TELEMETRY_ENABLED="false")
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        write("~/.gemini/settings.json", json.dumps(settings, indent=2))

    def trust(self):
        with Terminal.running("gemini") as terminal:
            terminal.expect("Do you trust")
            terminal.enter("", until=(Path.home() / ".gemini/trustedFolders.json").exists)

    def ask(self, prompt):
        return run("gemini", "-p", prompt)

    def call(self, tool, **arguments):
        return Call(f"mcp_memlib_{tool}", arguments | {"wait_for_previous": True})

    def add_command(self, text):
        write(".gemini/commands/intro.toml", f"prompt = {json.dumps(text)}\n")
        return "/intro"


CLIENTS = {client.name: client for client in (ClaudeCode(), Codex(), Gemini())}
