"""The data exports of ChatGPT and claude.ai. Neither is a stable format, so no field is relied on."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from memlib.commands.distill.conversation import SPEAKERS, Conversation, Turn, time_of
from memlib.commands.importers.documents import ImportedDocument, clean, items_in, subject_from
from memlib.commands.importers.files import SourceFile
from memlib.commands.importers.records import JsonRecord
from memlib.commands.importers.report import Skips
from memlib.format.addendum import GENERAL
from memlib.format.markdown import one_line
from memlib.format.names import digest
from memlib.format.times import LONG_AGO

CHATGPT, CLAUDE = "ChatGPT", "claude.ai"
CONVERSATION_KEYS = ("mapping", "chat_messages")
MEMORY_KEYS = ("conversations_memory", "project_memories")

Fields = dict[str, Any]


def read_conversations(records: Iterable[JsonRecord], file: SourceFile, skips: Skips) -> Iterator[Conversation]:
    for place, fields in records:
        if isinstance(fields.get("mapping"), dict):
            maker, messages = CHATGPT, _last_branch(fields, place, skips)
            others = sum(bool(_object(node).get("message")) for node in fields["mapping"].values()) - len(messages)
            skips.leave_out(str(file.name), "a message that was edited or retried, or that follows one", others)
        elif isinstance(fields.get("chat_messages"), list):
            maker, messages = CLAUDE, fields["chat_messages"]
        else:
            skips.damaged(place, "its messages are missing")
            continue
        if not all(isinstance(message, dict) for message in messages):
            skips.damaged(place, "one of its messages is not an object")
        read = _chatgpt_turn if maker == CHATGPT else _claude_turn
        turns = tuple(turn for message in messages if (turn := read(_object(message))))
        unspoken = len(messages) - len(turns)
        skips.leave_out(str(file.name), "a message that is hidden, a tool's or without text", unspoken)
        if not turns:
            skips.leave_out(place, "the conversation has no turns")
            continue
        began = fields.get("create_time") or fields.get("created_at")
        given = fields.get("conversation_id") or fields.get("id") or fields.get("uuid")
        id = one_line(clean(str(given)))[:80] if given else digest(json.dumps([began, turns[0].text]))
        yield Conversation(f"{maker} {id}", f"{maker} conversation {id}", turns, time_of(began) or file.modified)


def _last_branch(conversation: Fields, place: str, skips: Skips) -> list[Any]:
    """The messages from the first to the current one. The other branches are edits and retries."""
    nodes = {id: _object(node) for id, node in conversation["mapping"].items()}
    at = conversation.get("current_node")
    if nodes and str(at) not in nodes:
        if at:
            skips.damaged(place, "its last message is missing, so its newest branch was taken")
        at = _newest_end(nodes)
    branch = []
    while (node := nodes.pop(str(at), None)) is not None:
        branch.append(node)
        at = node.get("parent")
    if branch and (not branch[-1] or (at and (nodes or str(at) in conversation["mapping"]))):
        skips.damaged(place, "its chain of messages is broken, so earlier ones may be missing")
    return [node["message"] for node in reversed(branch) if node.get("message")]


def _newest_end(nodes: dict[str, Fields]) -> str:
    def written(id: str) -> datetime:
        return time_of(_object(nodes[id].get("message")).get("create_time")) or LONG_AGO

    parents = {str(node.get("parent")) for node in nodes.values()}
    ends = [id for id in nodes if id not in parents] or list(nodes)
    return max(reversed(ends), key=written)


def _chatgpt_turn(message: Fields) -> Turn | None:
    content, about = _object(message.get("content")), _object(message.get("metadata"))
    is_hidden = about.get("is_visually_hidden_from_conversation") or about.get("is_user_system_message")
    is_spoken = content.get("content_type", "text") in ("text", "multimodal_text")
    if is_hidden or not is_spoken or message.get("recipient") not in (None, "all"):
        return None
    parts = (
        part.get("text") if _object(part).get("content_type") == "audio_transcription" else part
        for part in _list(content.get("parts"))
    )
    return _turn(_object(message.get("author")).get("role"), parts, message.get("create_time"))


def _claude_turn(message: Fields) -> Turn | None:
    """`text` also holds the thinking and tool blocks, so it serves only where there are no blocks."""
    blocks = [*map(_object, _list(message.get("content")))]
    texts = [block.get("text") for block in blocks if block.get("type", "text") == "text"]
    return _turn(message.get("sender"), texts if blocks else [message.get("text")], message.get("created_at"))


def _turn(role: object, parts: Iterable[object], time: object) -> Turn | None:
    speaker = SPEAKERS.get(str(role))
    text = "\n".join(part for part in parts if isinstance(part, str)).strip() if speaker else ""
    return Turn(speaker, clean(text), time_of(time)) if speaker and text else None


def read_memories(records: Iterable[JsonRecord], time: datetime, skips: Skips) -> Iterator[ImportedDocument]:
    """What claude.ai's model wrote about the user and each project. A project goes by its ID, which is all there is."""
    for place, fields in records:
        texts = [(GENERAL, "conversations_memory", fields.get("conversations_memory"))]
        projects = fields.get("project_memories") or {}
        if not isinstance(projects, dict):
            skips.damaged(place, "its project_memories is not an object")
        texts += [(subject_from(f"project {id[:8]}"), clean(id), text) for id, text in _object(projects).items()]
        for subject, key, text in texts:
            if isinstance(text, str):
                yield ImportedDocument(subject, [*items_in(clean(text), f"{place}, {key}")], time)
            elif text is not None:
                skips.damaged(f"{place}, {key}", "it is not text")


def _object(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
