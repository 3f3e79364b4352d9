"""Reading the records of a JSON array or of JSON lines, one at a time and in bounded memory.

A streaming parser stops for good at its first error. This one parses a record at a time, and after a damaged one
looks for the start of the next.
"""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import IO, Any, NamedTuple

from memlib.commands.distill.conversation import Fields
from memlib.commands.importers.files import READ_ERRORS, SourceFile, cause_of
from memlib.commands.importers.report import Skips, Unimportable
from memlib.format.encoding import readable

MAX_RECORD = 32 << 20
MAX_DEPTH = 200
MAX_VALUES = 1_000_000
_CHUNK = 1 << 20
# What may be spent on text that holds no record, in bytes. A parse has a cost of its own, and an error more.
_MAX_WASTE = 128 << 20
_PARSE_COST = 1 << 10
_ERROR_COST = 16 << 10
# A token that is this near to the end of the buffer may go on in the next chunk.
_TAIL = 64

_DECODER = json.JSONDecoder(strict=False)
_OPENING = re.compile(r"[ \t\r\n]*\[")
_BETWEEN = re.compile(r"[ \t\r\n,\]]*")
_FRESH_START = re.compile(r'\{[ \t\r\n]{0,40}"|(?<=\n)[^ \t\r\n,\]}]')


class JsonRecord(NamedTuple):
    """One JSON object, and where it is in the input."""

    place: str
    fields: Fields


def read_records(
    file: SourceFile, keys: Sequence[str], skips: Skips, on_read: Callable[[int], None]
) -> Iterator[JsonRecord]:
    """Yield the objects that have one of the keys, and report anything else. Raises `Unimportable` past a limit."""
    try:
        with file.open() as stream:
            yield from _RecordReader(str(file.name), _chunks(stream, on_read), keys, skips).records()
    except READ_ERRORS as error:
        skips.damaged(str(file.name), cause_of(error))


def _chunks(stream: IO[bytes], on_read: Callable[[int], None]) -> Iterator[str]:
    """Yield the stream as UTF-8 with a character for each byte. One emoji would quadruple a decoded buffer."""
    data = stream.read(_CHUNK)
    encoding = json.detect_encoding(data)
    wide = None if encoding.startswith("utf-8") else codecs.getincrementaldecoder(encoding)("replace")
    data = data.removeprefix(codecs.BOM_UTF8)
    while data:
        on_read(len(data))
        yield (wide.decode(data).encode() if wide else data).decode("latin-1")
        data = stream.read(_CHUNK)


class _RecordReader:
    """A position in a buffer of JSON text, which is refilled as the records are read."""

    def __init__(self, name: str, chunks: Iterator[str], keys: Sequence[str], skips: Skips) -> None:
        self._name, self._chunks, self._keys, self._skips = name, chunks, keys, skips
        self._text = ""
        self._at = 0
        self._line = 1
        self._number = 0
        """How many records have been passed, damaged ones included."""
        self._waste = 0

    def records(self) -> Iterator[JsonRecord]:
        self._read_more()
        opening = _OPENING.match(self._text)
        is_array = opening is not None
        self._move(opening.end() if opening else 0)
        # After damage the place is lost, and what is found is a guess until a line or a record starts.
        lost = False
        while self._waste < _MAX_WASTE:
            if lost:
                if not self._find_start():
                    return
                lost = self._text[self._at - 1 : self._at] != "\n"
            elif not self._find_next(is_array):
                return
            value, end = self._parse()
            is_record = isinstance(value, dict) and any(key in value for key in self._keys)
            if is_record or not lost:
                self._number += 1
            place = f"{self._name}, record {self._number}" if is_array else f"{self._name}, line {self._line}"
            if is_record:
                yield JsonRecord(place, value)
                lost = False
            else:
                if not lost:
                    cause = "it lacks a record's fields" if end else "it is not valid JSON, or is cut off"
                    self._skips.damaged(place, cause)
                self._waste += _PARSE_COST + max(0, end - self._at)
                lost = lost or not end or isinstance(value, str)
            self._move(end or self._at + 1)
        self._skips.damaged(self._name, f"it is too damaged to read after record {self._number}")

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """Double the unread part of the buffer, up to just past the limit. Return False at the end of the file."""
        unread = len(self._text) - self._at
        more = list(islice(self._chunks, 1 + max(0, min(unread, MAX_RECORD - unread)) // _CHUNK))
        if more:
            kept = min(self._at, 1)
            self._text, self._at = "".join([self._text[self._at - kept :], *more]), kept
        return bool(more)

    def _find_next(self, is_array: bool) -> bool:
        """Move to the value after a whole one. Return False at the end, and report an array that is never closed."""
        gap = self._pass_gap()
        if self._at < len(self._text):
            return True
        if is_array and "]" not in gap:
            self._skips.damaged(self._name, f"it is cut off after record {self._number}")
        return False

    def _pass_gap(self) -> str:
        """Move past the spaces, commas and closing brackets between two values, and return them."""
        while True:
            gap = _BETWEEN.match(self._text, self._at)
            assert gap
            if gap.end() - self._at > MAX_RECORD:
                raise self._too_large()
            if gap.end() < len(self._text) or not self._read_more():
                self._move(gap.end())
                return gap[0]

    def _find_start(self) -> bool:
        """After damage, move to where an object or a line starts. Return False if there is no such place in reach."""
        while not (start := _FRESH_START.search(self._text, self._at)):
            self._waste += len(self._text) - self._at
            self._move(max(self._at, len(self._text) - _TAIL))
            if self._waste > _MAX_WASTE or not self._read_more():
                return False
        self._move(start.start())
        return True

    def _parse(self) -> tuple[Any, int]:
        """Return the value that starts here and the position of its end, which is 0 where the value is damaged."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise self._too_deep() from None
            except json.JSONDecodeError as error:
                is_unfinished = error.pos > len(self._text) - _TAIL or error.msg.startswith("Unterminated")
                if is_unfinished and self._may_grow() and self._read_more():
                    continue
                self._waste += _ERROR_COST + error.pos - self._at
                return None, 0
            except ValueError:
                return None, 0
            if end - self._at > MAX_RECORD:
                raise self._too_large()
            if _is_deeper(value, MAX_DEPTH):
                raise self._too_deep()
            raw = self._text[self._at : end]
            if not raw.isascii():
                del value  # The record is parsed again as UTF-8, and should not be in memory twice.
                value = _DECODER.decode(readable(raw.encode("latin-1").decode("utf-8", "surrogateescape")))
            return value, end

    def _may_grow(self) -> bool:
        """Return whether to read more of an unfinished record. Raises `Unimportable` if it is truly too large."""
        text, at = self._text, self._at
        if len(text) - at <= MAX_RECORD and sum(text.count(sign, at) for sign in "[{,") <= MAX_VALUES:
            return True
        # A record that has lost its closing brackets takes all the later ones for its own parts.
        if any(text.count(f'"{key}":', at) > 2 for key in self._keys):
            return False
        raise self._too_large()

    def _too_large(self) -> Unimportable:
        return self._refusal(f"is over the limit of {MAX_RECORD >> 20} MB, or of {MAX_VALUES:,} values")

    def _too_deep(self) -> Unimportable:
        return self._refusal(f"is nested past the limit of {MAX_DEPTH} levels")

    def _refusal(self, cause: str) -> Unimportable:
        return Unimportable(f"Record {self._number + 1} of {self._name} {cause}. Take it out, or export again.")


def _is_deeper(value: object, limit: int) -> bool:
    """Return whether objects and arrays are nested in more than `limit` levels."""
    level: list[Any] = [[value]]
    for _ in range(limit + 1):
        parts = (part for each in level for part in (each.values() if type(each) is dict else each))
        level = [part for part in parts if type(part) in (dict, list)]
        if not level:
            return False
    return True
