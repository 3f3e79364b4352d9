"""Reading a transcript for `distill` and `import`, whichever client wrote it and however it was saved."""

import io
import json
import os
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from memlib.commands.distill.conversation import Conversation, Speaker, Turn
from memlib.commands.distill.turns import TurnCollector
from memlib.english.names import ASSISTANT_NAMES, SYSTEM_NAMES, USER_NAMES
from memlib.errors import BadInput
from memlib.format.encoding import NotText, decode, readable
from memlib.format.markdown import closes, fence_of
from memlib.format.patterns import pattern
from memlib.format.times import read_time
from memlib.local.invocation import runnable

MAX_LINE = 32 << 20
"""The most characters of one record, and of a transcript that is not a record to a line."""
MAX_UNPACKED = 2 << 30
"""The most characters of a whole transcript, once it is unpacked."""
CLIENTS = "Claude Code, Codex, Gemini CLI, Cursor and OpenClaw"
"""The clients whose transcripts are known, as a message names them."""

_COLOUR = pattern(r"\x1b\[[\d;]*m")
_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.Z+-]*)?"
_LABEL = pattern(
    rf"(?P<heading>#{{1,6}} +)?(?:- )?(?:(?:\[[^\]]{{1,40}}\]|{_TIME}|\d\d?:\d\d(?::\d\d)?) +){{0,2}}"
    # Emphasis, or an emoji and a space.
    r"(?:[^\x00-\x7f\w]{1,3} )?[*_]{0,2}"
    r"(?P<name>[^\W\d_][\w.-]{0,19}?(?: [\w.-]{1,20}?)??)[*_]{0,2}(?: ?[(\[][^)\]]{1,40}[)\]])?"
    r"(?:[*_]{0,2} ?(?::[*_]{0,2}(?:\s+|$)|：[*_]{0,2} *)|(?(heading)\W*$|(?<=[*_]{2}) *$))"
)


class Transcript(NamedTuple):
    """What a transcript's file holds."""

    turns: tuple[Turn, ...]
    damaged: tuple[str, ...]
    """Each part that could not be read."""
    is_cut_off: bool = False
    """Whether it ends in half a record, which a client may still be writing."""
    directory: str | None = None
    remote: str | None = None

    @property
    def has_user(self) -> bool:
        return any(turn.speaker == "user" for turn in self.turns)

    def conversation(self, name: str, modified: datetime) -> Conversation:
        return Conversation(name, name, self.turns, modified, self.directory, self.damaged, remote=self.remote)


def read_transcript(path: Path) -> Conversation:
    """Read the conversation in a file. Raises `BadInput` where it cannot be read, or holds no turn of the user's.

    A damaged record is named in `damaged`. A half-written last line is left for the next reading.
    """
    if path.is_dir():
        raise BadInput(
            f"{path} is a folder, so nothing was filed. Give one transcript, or use {runnable('import PATH')}."
        )
    try:
        modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        with path.open("rb") as file:
            transcript = parse_transcript(file, path.name)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Nothing was filed. Check the path.") from None
    except NotText as cause:
        raise BadInput(
            f"{path} {cause}. Nothing was filed. For a chat export, use {runnable('import PATH')}."
        ) from None
    if not transcript.has_user:
        damage = f" ({transcript.damaged[0]})" if transcript.damaged else ""
        raise BadInput(
            f"No turn of the user's was found in {path}{damage}, so nothing was filed. "
            f"memlib reads the transcripts of {CLIENTS}, JSON records with `role` and `content`, and text whose "
            f"turns start with `User:` and `Assistant:`. For a chat export, use {runnable('import PATH')}."
        )
    return transcript.conversation(_short_path(path), modified)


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


def parse_transcript(file: IO[bytes], name: str) -> Transcript:
    """Read JSON lines, one JSON document or labelled text. Raises `NotText` for other bytes, and past a limit."""
    damaged: list[str] = []
    collector, is_cut_off = TurnCollector(), False
    for number, text, value in _pieces(_read_lines(file, damaged), name):
        if isinstance(value, dict | list):
            collector.add(value)
        elif not number:
            return Transcript(tuple(_labelled_turns(text)), tuple(damaged))
        elif not text.endswith("\n"):
            is_cut_off = True
        else:
            damaged.append(f"line {number} is not a JSON record")
    damaged += (f"its “{kind}” records, whose speaker memlib does not know" for kind in collector.unread_kinds[:5])
    return Transcript(tuple(collector.turns), tuple(damaged), is_cut_off, collector.directory, collector.remote)


def is_transcript(file: IO[bytes], name: str) -> bool:
    """Return whether a file holds a conversation, reading no further than its first message.

    A text needs a turn under one of the assistants' names, since any note may have a line that starts with `User:`.
    """
    collector = TurnCollector()
    with suppress(NotText):
        for number, text, value in _pieces(_read_lines(file, []), name):
            if not number and value is None:
                labels = _turn_labels(_labels(_plain_lines(text)))
                return any(label.name in ASSISTANT_NAMES for label in labels.values())
            collector.add(value)
            if collector.has_messages:
                return True
    return False


def _pieces(lines: Iterator[str], name: str) -> Iterator[tuple[int, str, Any]]:
    """Yield the number, text and JSON value of each line of JSON lines. Any other file is one piece, number 0."""
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    first = "".join(head).strip()
    lines = chain(head, lines)
    if (".jsonl" in name or first.startswith("{")) and first not in ("[", "{"):
        yield from ((number, line, _parse_json(line)) for number, line in enumerate(lines, 1) if line.strip("\0 \t\n"))
    else:
        text = _whole_text(lines)
        yield 0, text, _parse_json(text)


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


class _SpeakerLabel(NamedTuple):
    """The start of a line that may name a speaker, such as `User:` or `## Assistant`."""

    name: str
    """The name's first word, in lower case. One of the user's names is kept whole."""
    found: re.Match[str]


def _labelled_turns(text: str) -> list[Turn]:
    """Return the turns of a text in which each starts with its speaker's name."""
    lines = _plain_lines(text)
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


def _plain_lines(text: str) -> list[str]:
    return _COLOUR.sub("", text).replace("\xa0", " ").split("\n")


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


def _read_lines(packed: IO[bytes], damaged: list[str]) -> Iterator[str]:
    """Yield a file's lines, unpacked and decoded. One that is too long is cut, and damaged packing ends them."""
    file, packing_errors = _unpacked(io.BufferedReader(packed))  # type: ignore[arg-type]
    try:
        with io.TextIOWrapper(file, *_codec(file.peek(400)[:400])) as text:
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
