"""Reading a transcript, whichever client wrote it and however it was saved. The file is never changed."""

import io
import json
import os
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from memlib.commands.distill.conversation import SPEAKERS, Conversation, Fields, Speaker, Turn, as_object, time_of
from memlib.english.names import ASSISTANT_NAMES, SYSTEM_NAMES, USER_NAMES
from memlib.errors import BadInput
from memlib.format.encoding import NotText, decode, readable
from memlib.format.markdown import closes, fence_of
from memlib.format.patterns import pattern
from memlib.format.times import read_time

MAX_LINE = 32 << 20
"""The most characters of one record, and of a transcript that is not a record to a line."""
MAX_UNPACKED = 2 << 30
"""The most characters of a whole transcript, once it is unpacked."""

_CODEX_EVENTS: dict[str, Speaker] = {
    "user_message": "user",
    "agent_message": "assistant",
    # From Codex 0.147.
    "UserMessage": "user",
    "AgentMessage": "assistant",
}
_UNSPOKEN_FLAGS = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage", "isVisibleInTranscriptOnly")
_TEXT_BLOCKS = ("text", "Text", "input_text", "output_text", None)
_COLOUR = pattern(r"\x1b\[[\d;]*m")
_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.Z+-]*)?"
_LABEL = pattern(
    rf"(?P<heading>#{{1,6}} +)?(?:- )?(?:(?:\[[^\]]{{1,40}}\]|{_TIME}|\d\d?:\d\d(?::\d\d)?) +){{0,2}}"
    # Emphasis, or an emoji and a space.
    r"(?:[^\x00-\x7f\w]{1,3} )?[*_]{0,2}"
    r"(?P<name>[^\W\d_][\w.-]{0,19}?(?: [\w.-]{1,20}?)??)[*_]{0,2}(?: ?[(\[][^)\]]{1,40}[)\]])?"
    r"(?:[*_]{0,2} ?(?::[*_]{0,2}(?:\s+|$)|：[*_]{0,2} *)|(?(heading)\W*$|(?<=[*_]{2}) *$))"
)


def read_transcript(path: Path) -> Conversation:
    """Read the conversation in a file. Raises `BadInput` where it cannot be read, or holds no turn of the user's.

    A damaged record is named in `damaged`. A half-written last line is left for the next reading.
    """
    damaged: list[str] = []
    if path.is_dir():
        raise BadInput(f"{path} is a folder, so nothing was filed. Give one transcript, or use `memlib import`.")
    try:
        modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        turns, directory = _read_turns(_read_lines(path, damaged), ".jsonl" in path.suffixes, damaged)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Nothing was filed. Check the path.") from None
    except NotText as cause:
        raise BadInput(f"{path} {cause}. Nothing was filed. For a chat export, use `memlib import`.") from None
    if not any(turn.speaker == "user" for turn in turns):
        damage = f" ({damaged[0]})" if damaged else ""
        raise BadInput(
            f"No turn of the user's was found in {path}{damage}, so nothing was filed. "
            "memlib reads Claude Code and Codex transcripts, JSON lines with `role` and `content`, and text whose "
            "turns start with `User:` and `Assistant:`. For a chat export, use `memlib import`."
        )
    name = _short_path(path)
    return Conversation(name, name, tuple(turns), modified, directory, tuple(damaged))


def read_here(path: Path) -> list[Conversation]:
    """Read a transcript for `distill`. One that names no working directory is taken to be from the current one."""
    conversation = read_transcript(path)
    return [conversation._replace(directory=conversation.directory or readable(os.getcwd()))]


def _short_path(path: Path) -> str:
    """Return a file's full path, with `~` for the home folder."""
    full = path.resolve()
    with suppress(ValueError, RuntimeError):
        full = "~" / full.relative_to(Path.home().resolve())
    return readable(full.as_posix())


def _read_turns(lines: Iterator[str], is_jsonl: bool, damaged: list[str]) -> tuple[list[Turn], str | None]:
    """Return the turns of JSON lines, of one JSON document or of labelled text, and any working directory named."""
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    first = "".join(head).strip()
    lines = chain(head, lines)

    collector = _TurnCollector()
    has_a_record_to_a_line = (is_jsonl or first.startswith("{")) and first not in ("[", "{")
    if has_a_record_to_a_line:
        for number, line in enumerate(lines, 1):
            if isinstance(record := _parse_json(line), dict | list):
                collector.add(record)
            elif line.strip() and line.endswith("\n"):
                damaged.append(f"line {number} is not a JSON record")
    else:
        text = _whole_text(lines)
        document = _parse_json(text)
        if document is None:
            return _labelled_turns(text), None
        collector.add(document)
    return collector.turns, collector.directory


def _parse_json(text: str) -> Any:
    """Return the JSON value in a text, or None where there is none."""
    try:
        return json.loads(text.lstrip("\0\ufeff"), strict=False)
    except (ValueError, RecursionError):
        return None


def _whole_text(lines: Iterator[str]) -> str:
    text = io.StringIO()
    for line in lines:
        text.write(line)
        if text.tell() > MAX_LINE:
            raise NotText(f"is over the limit of {MAX_LINE >> 20} MB for a transcript that is not JSON lines")
    return text.getvalue()


class _TurnCollector:
    """Collects the turns in a transcript's JSON records, and nothing else. A field of the wrong type is ignored."""

    def __init__(self) -> None:
        self.directory: str | None = None
        self._turns: list[Turn] = []
        self._echoes: list[Turn] = []
        """Codex's `response_item` messages, which repeat the turns and add injected context."""
        self._seen: set[tuple[str, Turn]] = set()
        self._last_event = ""
        self._is_subagent = False

    @property
    def turns(self) -> list[Turn]:
        """The turns. A subagent's session has none. Codex's echoes serve where no other turn is the user's."""
        if self._is_subagent:
            return []
        if any(turn.speaker == "user" for turn in self._turns):
            return self._turns
        return self._echoes or self._turns

    def add(self, value: object) -> None:
        """Take one record, or a list of them, which may stand under `messages`."""
        listed = value.get("messages") if isinstance(value, dict) else value
        for record in listed if isinstance(listed, list) else [value]:
            if isinstance(record, dict):
                self._add_record(record)

    def _add_record(self, record: Fields) -> None:
        kind = record.get("type")
        payload = as_object(record.get("payload"))
        time = time_of(record.get("timestamp") or record.get("time") or record.get("created_at"))
        self.directory = self.directory or _text(record.get("cwd") or payload.get("cwd")) or None
        if kind == "session_meta":
            self._is_subagent |= "subagent" in as_object(payload.get("source"))
        elif kind == "event_msg":
            self._add_event(payload, time)
        elif kind == "response_item":
            self._echoes += _turns_of(payload, time)
        else:
            for turn in _turns_of(record, time):
                self._add_once(turn, _text(record.get("uuid")))

    def _add_once(self, turn: Turn, uuid: str) -> None:
        """Add a turn unless it is there under the same ID, since a resumed session can hold a record twice."""
        if not uuid or (uuid, turn) not in self._seen:
            self._seen.add((uuid, turn))
            self._turns.append(turn)

    def _add_event(self, payload: Fields, time: datetime | None) -> None:
        """Add the turn in one of Codex's events, if it holds one."""
        event = as_object(payload.get("item")) if payload.get("type") == "item_completed" else payload
        kind, text = _text(event.get("type")), _text(event.get("message") or event.get("content"))
        if kind not in _CODEX_EVENTS or not text:
            return
        # A version between the two generations may write a turn in both forms.
        is_repeat = self._last_event not in ("", kind) and _CODEX_EVENTS[self._last_event] == _CODEX_EVENTS[kind]
        if not (is_repeat and self._turns[-1].text == text):
            self._turns.append(Turn(_CODEX_EVENTS[kind], text, time))
        self._last_event = kind


def _turns_of(record: Fields, time: datetime | None) -> Iterator[Turn]:
    """Yield what one record says that somebody said."""
    attachment = as_object(record.get("attachment"))
    message = as_object(record.get("message")) or record
    origins = (as_object(each.get("origin")).get("kind", "human") for each in (record, attachment))
    if any(record.get(flag) for flag in _UNSPOKEN_FLAGS) or any(origin != "human" for origin in origins):
        return
    if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
        message = {"role": "user", "content": attachment.get("prompt")}
    # A picked option is in the assistant's words: it can be summarised, but not quoted.
    tool_result = as_object(record.get("toolUseResult"))
    for question, answer in as_object(tool_result.get("answers")).items():
        yield Turn("assistant", f"I asked: {_text(question)} The user picked: {_text(answer)}", time)
    role = message.get("role") or record.get("role") or record.get("type")
    speaker = SPEAKERS.get(_text(role).lower())
    if speaker and (text := _text(message.get("content") or message.get("text"))):
        yield Turn(speaker, text, time)


def _text(content: object) -> str:
    """Return a message's content as text: the string itself, or the text blocks of a list."""
    blocks = content if isinstance(content, list) else [content]
    texts = (
        each.get("text") if isinstance(each, dict) and each.get("type") in _TEXT_BLOCKS else each for each in blocks
    )
    return "\n".join(text for text in texts if isinstance(text, str)).strip()


class _SpeakerLabel(NamedTuple):
    """The start of a line that may name a speaker, such as `User:` or `## Assistant`."""

    name: str
    """The name's first word, in lower case. One of the user's names is kept whole."""
    found: re.Match[str]


def _labelled_turns(text: str) -> list[Turn]:
    """Return the turns of a text in which each starts with its speaker's name."""
    lines = _COLOUR.sub("", text).replace("\xa0", " ").split("\n")
    labels = _turn_labels(_labels(lines))
    turns = []
    for at, end in zip(labels, [*labels, len(lines)][1:], strict=True):
        name, found = labels[at]
        said = "\n".join([lines[at][found.end() :], *lines[at + 1 : end]])
        words = said.strip().removesuffix("\n---").strip()
        speaker: Speaker = "user" if name in USER_NAMES else "assistant"
        stamp = re.search(_TIME, found[0])
        if words and name not in SYSTEM_NAMES:
            turns.append(Turn(speaker, words, read_time(stamp[0]) if stamp else None))
    return turns


def _labels(lines: list[str]) -> dict[int, _SpeakerLabel]:
    """Return whatever looks like a label outside code blocks, by line. A fence that is never closed hides none."""
    labels: dict[int, _SpeakerLabel] = {}
    fenced: dict[int, _SpeakerLabel] = {}
    fence = None
    for at, line in enumerate(lines):
        if fence and closes(line, fence):
            fence, fenced = None, {}
        elif not fence and (fence := fence_of(line)):
            continue
        elif found := _LABEL.match(line):
            name = found["name"].casefold().removesuffix(" said")
            first = re.split(r"[ _-]", name)[0]
            where = fenced if fence else labels
            where[at] = _SpeakerLabel(name if first in USER_NAMES else first, found)
    return labels | fenced


def _turn_labels(labels: dict[int, _SpeakerLabel]) -> dict[int, _SpeakerLabel]:
    """Return the labels that start a turn. The user's first one sets the style, and the name that is the user's."""
    user = next((label for label in labels.values() if label.name in USER_NAMES), None)
    if not user:
        return {}
    alike = {at: label for at, label in labels.items() if bool(label.found["heading"]) == bool(user.found["heading"])}
    counts = Counter(label.name for label in alike.values())
    # A name that is not known may be the assistant's or a third person's, whose words must not pass for the user's.
    least = 3 if counts.keys() & ASSISTANT_NAMES else 1
    others = {name for name, count in counts.items() if count >= least and name not in USER_NAMES}
    speakers = {user.name} | others | ASSISTANT_NAMES | SYSTEM_NAMES
    return {at: label for at, label in alike.items() if label.name in speakers}


def _read_lines(path: Path, damaged: list[str]) -> Iterator[str]:
    """Yield a file's lines, unpacked and decoded. One that is too long is cut, and damaged packing ends them."""
    with ExitStack() as stack:
        packed = stack.enter_context(path.open("rb"))
        file, packing_errors = _unpacked(packed)
        try:
            text = stack.enter_context(io.TextIOWrapper(file, *_codec(file.peek(400)[:400])))
            for line in _bounded_lines(text):
                yield readable(line).removeprefix("\ufeff")
        except packing_errors:
            damaged.append("the compressed file is cut off or damaged")


def _bounded_lines(text: io.TextIOWrapper) -> Iterator[str]:
    """Yield each line, cut to `MAX_LINE` characters. Raises `NotText` once more than `MAX_UNPACKED` have been read."""
    total = 0
    while line := text.readline(MAX_LINE):
        total += len(line)
        piece = line
        while len(piece) == MAX_LINE and not piece.endswith("\n") and total <= MAX_UNPACKED:
            piece = text.readline(MAX_LINE)
            total += len(piece)
        if total > MAX_UNPACKED:
            raise NotText(f"is over the limit of {MAX_UNPACKED >> 30} GB")
        is_whole = piece is line
        yield line if is_whole else f"{line}\n"


def _codec(head: bytes) -> tuple[str, str]:
    """Return a file's encoding and its error handler. In UTF-8, stray bytes are kept, to be read as Windows-1252."""
    if head.startswith((b"PK\x03\x04", b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"SQLite format")):
        raise NotText("is not a transcript")
    with suppress(NotText):
        _, encoding = decode(head[: len(head) // 4 * 4])
        if encoding.codec.startswith(("utf-16", "utf-32")):
            return encoding.codec, "replace"
    return "utf-8", "surrogateescape"


def _unpacked(file: io.BufferedReader) -> tuple[Any, tuple[type[Exception], ...]]:
    """Return a stream of the file's content, and the errors that mean that its packing is damaged."""
    magic = file.peek(6)
    if magic.startswith(b"\x1f\x8b"):
        import gzip

        return gzip.GzipFile(fileobj=file), (EOFError, zlib.error, gzip.BadGzipFile)
    if magic.startswith(b"\xfd7zXZ"):
        import lzma

        return lzma.LZMAFile(file), (EOFError, lzma.LZMAError)
    if magic.startswith(b"\x28\xb5\x2f\xfd"):
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        return io.BufferedReader(_OpenEndedStream(zstd.ZstdFile(file))), (zstd.ZstdError,)
    return file, ()


class _OpenEndedStream(io.RawIOBase):
    """A compressed file that ends quietly where its last frame breaks off, since that may still be being written."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._file.readinto1(buffer)
        except EOFError:
            return 0
