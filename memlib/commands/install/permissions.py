"""Letting a client read the memory and file notes without asking each time, and taking that back.

Codex needs none of this: it asks only before the tools that the server marks as destructive.
"""

import json

from memlib.commands.install.clients import NAME, Client
from memlib.commands.install.entries import SERVER, json_settings
from memlib.commands.install.files import MARK, PendingFiles, put_own

TOOLS = ("memory_context", "memory_search", "memory_read", "memory_history", "memory_plan", "memory_file")
"""The tools that only read, and the one that only adds a note."""

_RULES = [f"mcp__{NAME}__{tool}" for tool in TOOLS]
_ALLOW = ("permissions", "allow")
_ADDED = "rules added"
"""The ledger's key for the rules that `install` added, as against those that the user had."""
_PART = f"permission for {', '.join(TOOLS)}"
_POLICY = f"""\
# {MARK}
[[rule]]
mcpName = "{NAME}"
toolName = {json.dumps(TOOLS)}
decision = "allow"
priority = 100
"""


def allow(pending: PendingFiles, client: Client) -> None:
    """Allow `TOOLS`, where the client has a setting for that. Its server entry must be there."""
    if client.policy:
        put_own(pending, client.policy, _POLICY, _PART)
    if not client.rules:
        return
    with pending.editing(client.rules) as file:
        settings = json_settings(file, client)
        missing = [rule for rule in _RULES if rule not in (settings.get(_ALLOW, list) or ())]
        for rule in missing:
            settings.append(_ALLOW, rule)
        file.origins[_ADDED] = " ".join([*(file.origins.get(_ADDED) or "").split(), *missing])
        file.write(settings.text, _PART)
    with pending.editing(client.servers) as file:
        settings = json_settings(file, client)
        # Without this, Claude Code must search for a tool before it can call it.
        if settings.get((*SERVER, "alwaysLoad")) is None:
            settings.set((*SERVER, "alwaysLoad"), True)
        file.write(settings.text, "loading the tools at the start")


def withdraw(pending: PendingFiles, client: Client) -> None:
    """Remove what `allow` added. Without the ledger, the rules count as memlib's only if all of them are there."""
    if client.policy:
        put_own(pending, client.policy, None, _PART)
    if not client.rules:
        return
    with pending.editing(client.rules) as file:
        settings = json_settings(file, client)
        listed = settings.get(_ALLOW, list) or []
        recorded = file.origins.pop(_ADDED, None)
        if recorded is None and not all(rule in listed for rule in _RULES):
            return
        added = _RULES if recorded is None else recorded.split()
        for at in reversed(range(len(listed))):
            if listed[at] in added:
                settings.remove((*_ALLOW, at))
        file.write(settings.text, _PART)
