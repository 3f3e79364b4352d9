"""Which of a transcript's JSON records are turns, for each client.

Clients keep much beside the conversation under the user's role: requests as they were sent, expanded commands and
summaries. So a record is a turn only if it is of a kind that is known here.
"""

from collections.abc import Iterator
from datetime import datetime

from memlib.commands.distill.conversation import SPEAKERS, Fields, Speaker, Turn, as_object, time_of
from memlib.english.names import ASSISTANT_NAMES, SYSTEM_NAMES
from memlib.format.patterns import pattern

_SPEAKERS: dict[str, Speaker] = {**dict.fromkeys(ASSISTANT_NAMES, "assistant"), **SPEAKERS}
_MESSAGE_KINDS = {"", "message", "text", *_SPEAKERS}
_NOTICE_KINDS = {"info", "warning", "error", "queue-operation", *SYSTEM_NAMES}
"""The kinds and roles of text that is known to be nobody's turn."""
_UNSPOKEN_FLAGS = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage", "isVisibleInTranscriptOnly")
_TEXT_BLOCKS = ("text", "Text", "input_text", "output_text", None)
_CODEX_EVENTS: dict[str, Speaker] = {
    "user_message": "user",
    "agent_message": "assistant",
    # From Codex 0.147.
    "UserMessage": "user",
    "AgentMessage": "assistant",
}
_GEMINI_DIRECTORY = pattern(
    r"(?s)<session_context>.*?(?:Workspace Directories:\*\*\s+- |working in the directory: )([^\r\n]+)"
)


class TurnCollector:
    """Collects the turns in a transcript's JSON records, and nothing else. A field of the wrong type is ignored."""

    def __init__(self) -> None:
        self.directory: str | None = None
        self.remote: str | None = None
        self.has_messages = False
        """Whether any record was a message, even one that is nobody's turn."""
        self._turns: list[Turn] = []
        self._seen: set[tuple[str, Turn]] = set()
        self._unknown: set[str] = set()
        self._is_subagent = False
        self._codex = _CodexTurns()
        self._gemini: _GeminiTurns | None = None

    @property
    def turns(self) -> list[Turn]:
        """The turns, oldest first. A subagent's session has none."""
        return [] if self._is_subagent else self._codex.turns or self._turns

    @property
    def unread_kinds(self) -> list[str]:
        """Where no reply was found: the unknown kinds of record that hold text, since one may be the assistant's."""
        return [] if any(turn.speaker == "assistant" for turn in self.turns) else sorted(self._unknown)

    def add(self, value: object) -> None:
        """Take one record, or a list of them, which may stand under `messages`."""
        fields = as_object(value)
        if "projectHash" in fields or fields.keys() & {"sessionId", "kind", "type"} == {"sessionId", "kind"}:
            self._gemini = self._gemini or _GeminiTurns()
            self._is_subagent |= fields.get("kind") == "subagent"
        if self._gemini and "$patch" in fields:
            self._gemini.is_replaying = False
        listed = fields.get("messages") if fields else value
        for record in listed if isinstance(listed, list) else [value]:
            if isinstance(record, dict):
                self._add_record(record)

    def _add_record(self, record: Fields) -> None:
        kind = _text(record.get("type")).lower()
        payload = as_object(record.get("payload"))
        time = time_of(record.get("timestamp") or record.get("time") or record.get("created_at"))
        self.directory = self.directory or _text(record.get("cwd") or payload.get("cwd")) or None
        if kind == "session_meta":
            self._is_subagent |= "subagent" in as_object(payload.get("source"))
            self.remote = self.remote or _text(as_object(payload.get("git")).get("repository_url")) or None
        elif kind in ("event_msg", "response_item"):
            self.has_messages = True
            self._codex.add(kind, payload, time)
        elif kind == "attachment":
            self._add_once(record, _queued_turns(record, time))
        else:
            self._add_message(record, kind, time)

    def _add_message(self, record: Fields, kind: str, time: datetime | None) -> None:
        role = _role(record)
        if kind not in _MESSAGE_KINDS or role not in _SPEAKERS:
            name = role if kind in _MESSAGE_KINDS else kind
            if name and _NOTICE_KINDS.isdisjoint([kind, role]) and role != "user" and _said(record):
                self._unknown.add(name[:40])
            return
        self.has_messages = True
        if "displayContent" in record:
            self._gemini = self._gemini or _GeminiTurns()
        if not self._gemini:
            self._add_once(record, _turns_of(record, time))
            return
        if not self.directory and (found := _GEMINI_DIRECTORY.match(_said(record))):
            self.directory = found[1]
        for turn in _turns_of(record, time):
            self._add_once(record, self._gemini.typed(turn, _text(record.get("displayContent"))))

    def _add_once(self, record: Fields, turns: Iterator[Turn]) -> None:
        """Add turns unless they are there under the same ID, since clients write a record again as it changes."""
        id = _text(record.get("uuid") or record.get("id"))
        for turn in turns:
            if not id or (id, turn) not in self._seen:
                self._seen.add((id, turn))
                self._turns.append(turn)


class _CodexTurns:
    """The turns of a Codex rollout. Its events hold them, and its response items repeat them among injected text."""

    def __init__(self) -> None:
        self._events: list[Turn] = []
        self._items: list[Turn] = []
        self._last_event = ""

    @property
    def turns(self) -> list[Turn]:
        """The events' turns, or the items' where no event is the user's."""
        has_user = any(turn.speaker == "user" for turn in self._events)
        return self._events if has_user else self._items or self._events

    def add(self, kind: str, payload: Fields, time: datetime | None) -> None:
        if kind == "event_msg":
            self._add_event(payload, time)
            return
        contents = as_object(payload.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
        is_injected = _role(payload) == "user" and isinstance(contents, list) and "user.text" not in contents
        if _text(payload.get("type")) in _MESSAGE_KINDS and not is_injected:
            self._items += _turns_of(payload, time)

    def _add_event(self, payload: Fields, time: datetime | None) -> None:
        event = as_object(payload.get("item")) if payload.get("type") == "item_completed" else payload
        kind, text = _text(event.get("type")), _text(event.get("message") or event.get("content"))
        if kind not in _CODEX_EVENTS or not text:
            return
        # A version between the two generations may write a turn in both forms.
        is_repeat = self._last_event not in ("", kind) and _CODEX_EVENTS[self._last_event] == _CODEX_EVENTS[kind]
        if not (is_repeat and self._events[-1].text == text):
            self._events.append(Turn(_CODEX_EVENTS[kind], text, time))
        self._last_event = kind


class _GeminiTurns:
    """Tells what was typed in Gemini CLI from what it sent to the model, which is what its records hold."""

    def __init__(self) -> None:
        self._sent: set[str] = set()
        self._expansions: set[str] = set()
        self._last_typed = ""
        self.is_replaying = False
        """Whether these are the turns that it keeps after a summary, which it writes again under new IDs and times."""

    def typed(self, turn: Turn, shown: str) -> Iterator[Turn]:
        """Yield the turn as it was said, unless it was not. `shown` is what the screen had, where that differs."""
        if turn.speaker == "assistant":
            if not self.is_replaying:
                yield turn
            return
        is_summary = turn.text.rstrip("` \n").endswith("</state_snapshot>")
        self.is_replaying = not shown and (is_summary or (self.is_replaying and turn.text in self._sent))
        self._sent.add(turn.text)
        if self.is_replaying or (not shown and turn.text in self._expansions):
            return
        # When a hook or Gemini itself prolongs a turn, the record shows the last prompt once more.
        is_prolonging = shown == self._last_typed and shown not in turn.text
        self._last_typed = shown or turn.text
        if shown:
            self._expansions.add(turn.text)
        if not is_prolonging:
            yield turn._replace(text=self._last_typed)


def _queued_turns(record: Fields, time: datetime | None) -> Iterator[Turn]:
    """Yield the words in one of Claude Code's attachments, if they were typed while it was working."""
    attachment = as_object(record.get("attachment"))
    is_prompt = attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt"
    if is_prompt and _is_spoken(record) and _is_spoken(attachment) and (text := _text(attachment.get("prompt"))):
        yield Turn("user", text, time)


def _turns_of(record: Fields, time: datetime | None) -> Iterator[Turn]:
    """Yield what a message says that somebody said."""
    if not (_is_spoken(record) and _is_spoken(_message(record))):
        return
    # A picked option is in the assistant's words: it can be summarised, but not quoted.
    for question, answer in as_object(as_object(record.get("toolUseResult")).get("answers")).items():
        yield Turn("assistant", f"I asked: {_text(question)} The user picked: {_text(answer)}", time)
    if (speaker := _SPEAKERS.get(_role(record))) and (text := _said(record)):
        yield Turn(speaker, text, time)


def _is_spoken(fields: Fields) -> bool:
    """Return whether a record is free of the marks that Claude Code and OpenClaw put on what they wrote themselves."""
    return (
        not any(fields.get(flag) for flag in _UNSPOKEN_FLAGS)
        and as_object(fields.get("origin")).get("kind", "human") == "human"
        and as_object(fields.get("provenance")).get("kind", "external_user") == "external_user"
    )


def _message(record: Fields) -> Fields:
    return as_object(record.get("message")) or record


def _role(record: Fields) -> str:
    return _text(_message(record).get("role") or record.get("role") or record.get("type")).lower()


def _said(record: Fields) -> str:
    message = _message(record)
    return _text(message.get("content") or message.get("parts") or message.get("text"))


def _text(content: object) -> str:
    """Return a message's content as text: the string itself, or the text blocks of a list. Thoughts are left out."""
    blocks = content if isinstance(content, list) else [content]
    texts = (
        each.get("text") if isinstance(each, dict) and each.get("type") in _TEXT_BLOCKS else each
        for each in blocks
        if not as_object(each).get("thought")
    )
    return "\n".join(text for text in texts if isinstance(text, str)).strip()
