"""Reading a transcript, whichever client wrote it and however it was saved. It is never changed."""

import io
import json
import os
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from memlib.commands.distill.conversation import SPEAKERS, Conversation, Speaker, Turn, time_of
from memlib.english.words import word_set
from memlib.errors import BadInput
from memlib.format.encoding import NotText, decode, readable
from memlib.format.markdown import closes, fence_of
from memlib.format.patterns import pattern
from memlib.format.times import read_time

Record = dict[str, Any]

_EVENTS: dict[str, Speaker] = {
    "user_message": "user",
    "agent_message": "assistant",
    # From Codex 0.147.
    "UserMessage": "user",
    "AgentMessage": "assistant",
}
_NOBODYS = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage", "isVisibleInTranscriptOnly")
_TEXT_BLOCKS = ("text", "Text", "input_text", "output_text", None)


class Records:
    """Takes records one by one, and keeps only their turns. A field of the wrong type is a missing one."""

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
        if self._is_subagent:
            return []
        if any(turn.speaker == "user" for turn in self._turns):
            return self._turns
        return self._echoes or self._turns

    def add(self, record: Record) -> None:
        payload, kind = _part(record, "payload"), record.get("type")
        time = time_of(record.get("timestamp") or record.get("time") or record.get("created_at"))
        self.directory = self.directory or _text(record.get("cwd") or payload.get("cwd")) or None
        if kind == "session_meta":
            self._is_subagent |= "subagent" in _part(payload, "source")
        elif kind == "event_msg":
            self._add_event(payload, time)
        elif kind == "response_item":
            self._echoes += _turns_of(payload, time)
        else:
            for turn in _turns_of(record, time):
                self._add_once(turn, _text(record.get("uuid")))

    def _add_once(self, turn: Turn, uuid: str) -> None:
        """A resumed session can hold a record twice."""
        if not uuid or (uuid, turn) not in self._seen:
            self._seen.add((uuid, turn))
            self._turns.append(turn)

    def _add_event(self, payload: Record, time: datetime | None) -> None:
        event = _part(payload, "item") if payload.get("type") == "item_completed" else payload
        kind, text = _text(event.get("type")), _text(event.get("message") or event.get("content"))
        if kind not in _EVENTS or not text:
            return
        # A version between the two generations may write a turn in both forms.
        is_repeat = self._last_event not in ("", kind) and _EVENTS[self._last_event] == _EVENTS[kind]
        if not (is_repeat and self._turns[-1].text == text):
            self._turns.append(Turn(_EVENTS[kind], text, time))
        self._last_event = kind


def _turns_of(record: Record, time: datetime | None) -> Iterator[Turn]:
    attachment, message = _part(record, "attachment"), _part(record, "message") or record
    origins = (_part(each, "origin").get("kind", "human") for each in (record, attachment))
    if any(record.get(flag) for flag in _NOBODYS) or any(origin != "human" for origin in origins):
        return
    if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
        message = {"role": "user", "content": attachment.get("prompt")}
    # A picked option is in the assistant's words: it can be summarised, but not quoted.
    for question, answer in _part(_part(record, "toolUseResult"), "answers").items():
        yield Turn("assistant", f"I asked: {_text(question)} The user picked: {_text(answer)}", time)
    speaker = SPEAKERS.get(_text(message.get("role") or record.get("role") or record.get("type")).lower())
    if speaker and (text := _text(message.get("content") or message.get("text"))):
        yield Turn(speaker, text, time)


def _part(record: Record, name: str) -> Record:
    part = record.get(name)
    return part if isinstance(part, dict) else {}


def _text(content: object) -> str:
    """A string, or the text blocks of a list."""
    blocks = content if isinstance(content, list) else [content]
    texts = (
        each.get("text") if isinstance(each, dict) and each.get("type") in _TEXT_BLOCKS else each for each in blocks
    )
    return "\n".join(text for text in texts if isinstance(text, str)).strip()


_USER = word_set("user human me you")
_ASSISTANT = word_set("assistant ai bot model agent claude chatgpt gpt codex gemini copilot cursor")
_NOBODY = word_set("system developer tool function hook summary")
_COLOUR = pattern(r"\x1b\[[\d;]*m")
_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.Z+-]*)?"
_LABEL = pattern(
    rf"(?P<heading>#{{1,6}} +)?(?:- )?(?:(?:\[[^\]]{{1,40}}\]|{_TIME}|\d\d?:\d\d(?::\d\d)?) +){{0,2}}"
    # Emphasis, or an emoji and a space.
    r"(?:[^\x00-\x7f\w]{1,3} )?[*_]{0,2}"
    r"(?P<name>[^\W\d_][\w.-]{0,19}?(?: [\w.-]{1,20}?)??)[*_]{0,2}(?: ?[(\[][^)\]]{1,40}[)\]])?"
    r"(?:[*_]{0,2} ?(?::[*_]{0,2}(?:\s+|$)|：[*_]{0,2} *)|(?(heading)\W*$|(?<=[*_]{2}) *$))"
)


class _Label(NamedTuple):
    name: str
    """Its first word, in lower case."""
    found: re.Match[str]


def labelled_turns(text: str) -> list[Turn]:
    lines = _COLOUR.sub("", text).replace("\xa0", " ").split("\n")
    labels = _speakers(_labels(lines))
    turns = []
    for at, end in zip(labels, [*labels, len(lines)][1:], strict=True):
        name, found = labels[at]
        words = "\n".join([lines[at][found.end() :], *lines[at + 1 : end]]).strip().removesuffix("\n---").strip()
        speaker: Speaker = "user" if name in _USER else "assistant"
        stamp = re.search(_TIME, found[0])
        if words and name not in _NOBODY:
            turns.append(Turn(speaker, words, read_time(stamp[0]) if stamp else None))
    return turns


def _labels(lines: list[str]) -> dict[int, _Label]:
    """Whatever looks like a label outside code blocks, by line. A fence that is never closed hides none."""
    labels: dict[int, _Label] = {}
    fenced: dict[int, _Label] = {}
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
            where[at] = _Label(name if first in _USER else first, found)
    return labels | fenced


def _speakers(labels: dict[int, _Label]) -> dict[int, _Label]:
    """The labels that start a turn. The user's first one sets the style, and the name that is the user's."""
    user = next((label for label in labels.values() if label.name in _USER), None)
    if not user:
        return {}
    alike = {at: label for at, label in labels.items() if bool(label.found["heading"]) == bool(user.found["heading"])}
    counts = Counter(label.name for label in alike.values())
    # A name that is not known may be the assistant's or a third person's, whose words must not pass for the user's.
    least = 3 if counts.keys() & _ASSISTANT else 1
    others = {name for name, count in counts.items() if count >= least and name not in _USER}
    speakers = {user.name} | others | _ASSISTANT | _NOBODY
    return {at: label for at, label in alike.items() if label.name in speakers}


MAX_LINE = 32 << 20
"""The most characters of one record, and of a transcript that is not a record to a line."""
MAX_UNPACKED = 2 << 30


def read_transcript(path: Path) -> Conversation:
    """Raises `BadInput` where the file cannot be read, or holds no turn of the user's.

    A damaged record is named in `damaged`. A half-written last line is left for the next reading.
    """
    damaged: list[str] = []
    records = Records()
    if path.is_dir():
        raise BadInput(f"{path} is a folder, so nothing was filed. Give one transcript, or use `memlib import`.")
    try:
        modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        turns = _read(_lines(path, damaged), ".jsonl" in path.suffixes, records, damaged)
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
    whole = source = path.resolve()
    with suppress(ValueError, RuntimeError):
        source = "~" / whole.relative_to(Path.home().resolve())
    name = readable(source.as_posix())
    return Conversation(name, name, tuple(turns), modified, records.directory, tuple(damaged))


def read_here(path: Path) -> list[Conversation]:
    """The transcript, as `distill` takes it. One that names no working directory took place in this one."""
    conversation = read_transcript(path)
    return [replace(conversation, directory=conversation.directory or readable(os.getcwd()))]


def _read(lines: Iterator[str], is_jsonl: bool, records: Records, damaged: list[str]) -> list[Turn]:
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    lines, first = chain(head, lines), "".join(head).strip()
    if first in ("[", "{") or not (is_jsonl or first.startswith("{")):
        text = _whole(lines)
        document = _parsed(text)
        if document is None:
            return labelled_turns(text)
        _add(document, records)
        return records.turns
    for number, line in enumerate(lines, 1):
        if isinstance(record := _parsed(line), dict | list):
            _add(record, records)
        elif line.strip() and line.endswith("\n"):
            damaged.append(f"line {number} is not a JSON record")
    return records.turns


def _add(value: object, records: Records) -> None:
    """One record, or a list of them, which may stand under `messages`."""
    listed = value.get("messages") if isinstance(value, dict) else value
    for record in listed if isinstance(listed, list) else [value]:
        if isinstance(record, dict):
            records.add(record)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text.lstrip("\0\ufeff"), strict=False)
    except (ValueError, RecursionError):
        return None


def _whole(lines: Iterator[str]) -> str:
    text = io.StringIO()
    for line in lines:
        text.write(line)
        if text.tell() > MAX_LINE:
            raise NotText(f"is over the limit of {MAX_LINE >> 20} MB for a transcript that is not JSON lines")
    return text.getvalue()


def _lines(path: Path, damaged: list[str]) -> Iterator[str]:
    """Each line as text. One that is too long is cut, and a compressed file that breaks off ends there."""
    with ExitStack() as stack:
        packed = stack.enter_context(path.open("rb"))
        file, breaks = _unpacked(packed)
        try:
            text = stack.enter_context(io.TextIOWrapper(file, *_codec(file.peek(400)[:400])))
            total = 0
            while line := text.readline(MAX_LINE):
                total, rest = total + len(line), line
                while len(rest) == MAX_LINE and not rest.endswith("\n") and total <= MAX_UNPACKED:
                    rest = text.readline(MAX_LINE)
                    total += len(rest)
                if total > MAX_UNPACKED:
                    raise NotText(f"is over the limit of {MAX_UNPACKED >> 30} GB")
                yield readable(line if rest is line else f"{line}\n").removeprefix("\ufeff")
        except breaks:
            damaged.append("the compressed file is cut off or damaged")


def _codec(head: bytes) -> tuple[str, str]:
    """The encoding and its error handler. In UTF-8, stray bytes are kept, to be read as Windows-1252."""
    if head.startswith((b"PK\x03\x04", b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"SQLite format")):
        raise NotText("is not a transcript")
    with suppress(NotText):
        _, encoding = decode(head[: len(head) // 4 * 4])
        if encoding.codec.startswith(("utf-16", "utf-32")):
            return encoding.codec, "replace"
    return "utf-8", "surrogateescape"


def _unpacked(file: io.BufferedReader) -> tuple[Any, tuple[type[Exception], ...]]:
    """The file's content, and the errors that mean that its packing is damaged."""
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
