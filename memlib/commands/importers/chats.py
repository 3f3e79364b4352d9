"""Reading the conversations in transcripts and in the data exports of ChatGPT and claude.ai, ready for distilling.

Neither export is a stable format, so no field is relied on.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from memlib.commands.distill.conversation import SPEAKERS, Conversation, Fields, Turn, as_object, time_of
from memlib.commands.distill.transcripts import parse_transcript
from memlib.commands.importers.files import READ_ERRORS, FileFormat, FoundFile, SourceFile, cause_of
from memlib.commands.importers.instructions import instructions_in
from memlib.commands.importers.items import clean
from memlib.commands.importers.records import JsonRecord, read_records
from memlib.commands.importers.report import Skips
from memlib.format.encoding import NotText
from memlib.format.markdown import one_line
from memlib.format.names import digest
from memlib.format.times import LONG_AGO
from memlib.view.episodes import archived_episodes, live_episodes, read_episodes
from memlib.view.root import Root

_CONVERSATION_KEYS = ("mapping", "chat_messages")
_EPISODE_SOURCE = re.compile(
    r"(?P<conversation>.+), turn (?P<first>\d{1,6})(?: from character \d+)?(?: to (?P<last>\d{1,6}))?"
)


def conversations_in(
    files: Sequence[FoundFile],
    skips: Skips,
    on_read: Callable[[int], None],
    on_record: Callable[[SourceFile, Fields], None] = lambda file, fields: None,
) -> Iterator[Conversation]:
    """Read the conversations one at a time.

    `on_read` is told the size of each piece that has been read, and `on_record` is shown each record of an export.
    """
    for format, file in files:
        if format is FileFormat.EXPORT:
            for record in read_records(file, _CONVERSATION_KEYS, skips, on_read):
                on_record(file, record.fields)
                if conversation := _exported_conversation(record, file, skips):
                    yield conversation
        else:
            if conversation := _transcribed_conversation(file, skips):
                yield conversation
            on_read(file.size)


def not_summarised(conversations: Iterable[Conversation], root: Root) -> Iterator[Conversation]:
    """Leave out the conversations whose every turn the library's episodes cover, as after an import elsewhere."""
    spans: defaultdict[str, list[tuple[range, datetime]]] = defaultdict(list)
    for _, episode in read_episodes(root, [*live_episodes(root), *archived_episodes(root)]):
        if source := _EPISODE_SOURCE.fullmatch(episode.source):
            turns = range(int(source["first"]), int(source["last"] or source["first"]) + 1)
            spans[source["conversation"]].append((turns, episode.time))
    for conversation in conversations:
        if not _is_covered(conversation, spans.get(conversation.source, ())):
            yield conversation


def _is_covered(conversation: Conversation, spans: Sequence[tuple[range, datetime]]) -> bool:
    """Return whether episodes, each given by its turns and its time, cover the whole conversation as it stands."""
    ended = conversation.turns[-1].time
    # After an edit, a conversation can have as many turns as before, but they are later ones.
    if not (ended and any(abs(time - ended) < timedelta(seconds=1) for _, time in spans)):
        return False
    covered = {number for turns, _ in spans for number in turns}
    return covered.issuperset(range(1, len(conversation.turns) + 1))


def _transcribed_conversation(file: SourceFile, skips: Skips) -> Conversation | None:
    """Return the conversation in a transcript, or record why there is none."""
    name = str(file.name)
    try:
        with file.open() as stream:
            transcript = parse_transcript(stream, file.name.name)
    except (*READ_ERRORS, NotText) as error:
        skips.damaged(name, f"it {error}" if isinstance(error, NotText) else cause_of(error))
        return None
    for cause in transcript.damaged:
        skips.damaged(name, cause)
    if transcript.is_cut_off:
        skips.damaged(name, "its last line is cut off")
    if not transcript.has_user:
        skips.leave_out(name, "it holds no turn of the user's")
        return None
    # A session's file has a name of its own, which a copy keeps, unlike its path.
    return transcript._replace(damaged=()).conversation(file.name.name, file.modified)


def _exported_conversation(record: JsonRecord, file: SourceFile, skips: Skips) -> Conversation | None:
    """Return the conversation in one record of an export, or record why there is none."""
    place, fields = record
    if isinstance(fields.get("mapping"), dict):
        maker, read_turn = "ChatGPT", _chatgpt_turn
        messages = _last_branch(fields, place, skips)
        total = sum(bool(as_object(node).get("message")) for node in fields["mapping"].values())
        abandoned = total - len(messages)
        skips.leave_out(str(file.name), "a message that was edited or retried, or that follows one", abandoned)
    elif isinstance(fields.get("chat_messages"), list):
        maker, read_turn = "claude.ai", _claude_turn
        messages = fields["chat_messages"]
    else:
        skips.damaged(place, "its messages are missing")
        return None

    if not all(isinstance(message, dict) for message in messages):
        skips.damaged(place, "one of its messages is not an object")
    turns = tuple(turn for message in messages if (turn := read_turn(as_object(message))))
    unspoken = len(messages) - len(turns) - sum(bool(instructions_in(as_object(each))) for each in messages)
    skips.leave_out(str(file.name), "a message that is hidden, a tool's or without text", unspoken)
    if not turns:
        skips.leave_out(place, "the conversation has no turns")
        return None

    began = fields.get("create_time") or fields.get("created_at")
    given_id = fields.get("conversation_id") or fields.get("id") or fields.get("uuid")
    id = one_line(clean(str(given_id)))[:80] if given_id else digest(json.dumps([began, turns[0].text]))
    return Conversation(f"{maker} {id}", f"{maker} conversation {id}", turns, time_of(began) or file.modified)


def _last_branch(conversation: Fields, place: str, skips: Skips) -> list[Any]:
    """Return ChatGPT's messages from the first to the current one. The other branches are edits and retries."""
    unvisited = {id: as_object(node) for id, node in conversation["mapping"].items()}
    at = conversation.get("current_node")
    if unvisited and str(at) not in unvisited:
        if at:
            skips.damaged(place, "its last message is missing, so its newest branch was taken")
        at = _newest_leaf(unvisited)
    branch = []
    while (node := unvisited.pop(str(at), None)) is not None:
        branch.append(node)
        at = node.get("parent")
    # A missing parent is harmless where every message was reached. One that was visited already closes a loop.
    is_parent_lost = at and (unvisited or str(at) in conversation["mapping"])
    if branch and (not branch[-1] or is_parent_lost):
        skips.damaged(place, "its chain of messages is broken, so earlier ones may be missing")
    return [node["message"] for node in reversed(branch) if node.get("message")]


def _newest_leaf(nodes: dict[str, Fields]) -> str:
    """Return the ID of the newest message that nothing follows."""

    def written(id: str) -> datetime:
        return time_of(as_object(nodes[id].get("message")).get("create_time")) or LONG_AGO

    parents = {str(node.get("parent")) for node in nodes.values()}
    leaves = [id for id in nodes if id not in parents] or list(nodes)
    return max(reversed(leaves), key=written)


def _chatgpt_turn(message: Fields) -> Turn | None:
    content, metadata = as_object(message.get("content")), as_object(message.get("metadata"))
    is_hidden = metadata.get("is_visually_hidden_from_conversation") or metadata.get("is_user_system_message")
    is_spoken = content.get("content_type", "text") in ("text", "multimodal_text")
    if is_hidden or not is_spoken or message.get("recipient") not in (None, "all"):
        return None
    parts = (
        part.get("text") if as_object(part).get("content_type") == "audio_transcription" else part
        for part in _as_list(content.get("parts"))
    )
    return _turn(as_object(message.get("author")).get("role"), parts, message.get("create_time"))


def _claude_turn(message: Fields) -> Turn | None:
    # `text` also holds the thinking and tool blocks, so it serves only where there are no blocks.
    blocks = [as_object(block) for block in _as_list(message.get("content"))]
    texts = [block.get("text") for block in blocks if block.get("type", "text") == "text"]
    return _turn(message.get("sender"), texts if blocks else [message.get("text")], message.get("created_at"))


def _turn(role: object, parts: Iterable[object], time: object) -> Turn | None:
    speaker = SPEAKERS.get(str(role))
    text = "\n".join(part for part in parts if isinstance(part, str)).strip() if speaker else ""
    return Turn(speaker, clean(text), time_of(time)) if speaker and text else None


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
