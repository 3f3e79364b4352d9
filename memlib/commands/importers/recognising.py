"""Telling which format each file is in, from its first bytes and from the files beside it."""

import json
import re
from collections.abc import Sequence
from enum import Enum
from pathlib import PurePosixPath

from memlib.commands.importers.files import READ_ERRORS, SourceFile, cause_of
from memlib.commands.importers.report import Skips

FORMATS = (
    "memlib imports ChatGPT and claude.ai exports (ZIP, folder or JSON), Claude Code and Codex transcripts, Claude "
    "Code memory folders, OpenClaw, basic-memory, the reference MCP server's JSONL, a structured memory folder, a "
    "SQLite facts table, and Markdown files and folders. For any other transcript, use `memlib distill`."
)


class Kind(Enum):
    MARKDOWN = "Markdown"
    GRAPH = "MCP memory server"
    FACTS_TABLE = "SQLite facts table"
    MEMORIES = "claude.ai memories"
    EXPORT = "chat export"
    TRANSCRIPT = "transcript"


_HEAD = 256 * 1024
_TEXT = (".md", ".markdown", ".mdown")
_DATA = (".json", ".jsonl", ".ndjson", ".db", ".sqlite", ".sqlite3")
_EXPORT = re.compile(r"conversations(?:\W.*)?\.json")
_PACKED_TRANSCRIPT = re.compile(r".*\.jsonl\.(?:gz|xz|zst)")
_SIGNS = {
    Kind.MEMORIES: r'"(?:conversations_memory|project_memories)"\s*:',
    Kind.TRANSCRIPT: r'"(?:sessionId|parentUuid)"\s*:|"type"\s*:\s*"(?:session_meta|event_msg|response_item|user)"',
    Kind.GRAPH: r'"(?:entityType|relationType)"\s*:|"type"\s*:\s*"(?:entity|relation)"',
    Kind.EXPORT: r'"(?:chat_messages|current_node)"\s*:|"mapping"\s*:\s*\{\s*"[^"]*"\s*:\s*\{\s*"(?:id|parent)"',
}
_OPENCLAW = {"AGENTS.md", "SOUL.md", "USER.md", "IDENTITY.md", "TOOLS.md", "HEARTBEAT.md", "BOOTSTRAP.md", "DREAMS.md"}
_BESIDE_AN_EXPORT = ("chat.html", "user.json", "users.json")
_DAILY = re.compile(r"(?:.*/)?memory/\d{4}-\d\d-\d\d[^/]*\.md")


def recognise(files: Sequence[SourceFile], skips: Skips) -> list[tuple[Kind, SourceFile]]:
    found = []
    for file in files:
        try:
            if kind := _kind_of(file, is_alone=len(files) == 1):
                found.append((kind, file))
            else:
                skips.leave_out(str(file.name), "it is in no format that memlib imports")
        except READ_ERRORS as error:
            skips.damaged(str(file.name), cause_of(error))
    layout = _Layout(files, found)
    wanted = []
    for kind, file in found:
        if cause := layout.cause_to_leave_out(kind, file.name):
            skips.leave_out(str(file.name), cause)
        else:
            wanted.append((kind, file))
    return wanted


def _kind_of(file: SourceFile, *, is_alone: bool) -> Kind | None:
    name = file.name.name.lower()
    if name.removesuffix(".txt").endswith(_TEXT):
        return Kind.MARKDOWN
    if _EXPORT.fullmatch(name):
        return Kind.EXPORT
    if _PACKED_TRANSCRIPT.fullmatch(name):
        return Kind.TRANSCRIPT
    if not (is_alone or name.endswith(_DATA)):
        return None
    with file.open() as stream:
        head = stream.read(_HEAD)
    if head.startswith(b"SQLite format 3\0"):
        return Kind.FACTS_TABLE
    text = head.decode(json.detect_encoding(head), "replace").lstrip()
    if not (name.endswith(_DATA) or text.startswith(("{", "["))):
        return None
    # A conversation can quote any format, so the first sign decides.
    signs = [(sign.start(), kind) for kind, source in _SIGNS.items() if (sign := re.search(source, text))]
    signs = [(at, kind) for at, kind in signs if kind is not Kind.TRANSCRIPT or is_alone or not name.endswith(".json")]
    if signs:
        return min(signs, key=lambda sign: sign[0])[1]
    return Kind.EXPORT if is_alone and text.startswith(("[", "{")) else None


class _Layout:
    """Which files of a tool's folder are its memory, and which are its settings, logs and attachments."""

    def __init__(self, files: Sequence[SourceFile], found: Sequence[tuple[Kind, SourceFile]]) -> None:
        names = {file.name for _, file in found}
        self._structured = {
            folder
            for name in names
            for folder in name.parents
            if name.parts[len(folder.parts) :][:2] in (("shared", "soul.md"), ("episodes", "live"))
            or (name.parts[len(folder.parts)] == "shared" and folder / "profile.md" in names)
        }
        daily = {name.parent.parent for name in names if _DAILY.fullmatch(str(name))}
        soulful = {name.parent for name in names if name.name == "SOUL.md"}
        self._workspaces = {name.parent for name in names if name.name in _OPENCLAW} & (daily | soulful)
        self._indexed = {name.parent for name in names if name.name == "MEMORY.md"}
        self._chats = {file.name.parent for file in files if file.name.name in _BESIDE_AN_EXPORT} & {
            file.name.parent for kind, file in found if kind is Kind.EXPORT
        }
        self._chats |= {
            folder.parent
            for kind, file in found
            for folder in file.name.parents
            if kind is Kind.TRANSCRIPT and folder.name in ("projects", "sessions")
        }

    def cause_to_leave_out(self, kind: Kind, name: PurePosixPath) -> str | None:
        homes = (self._indexed, self._structured, self._workspaces)
        is_memory = "memory" in name.parts or any(not home.isdisjoint(name.parents) for home in homes)
        if kind is Kind.MARKDOWN and not is_memory and not self._chats.isdisjoint(name.parents):
            return "it may be a chat's attachment or a client's setting: import it by its own path to keep it"
        return self._not_a_tools_memory(name)

    def _not_a_tools_memory(self, name: PurePosixPath) -> str | None:
        for folder in name.parents:
            first = name.parts[len(folder.parts)]
            if folder in self._structured and first in ("sessions", "index.sqlite"):
                return "it is the tool's own log or search index"
            if folder in self._workspaces and first.lower() not in ("memory", "memory.md", "user.md"):
                return "it is in OpenClaw's workspace but is not memory: import it by its own path to keep it"
        return None
