"""Decoding of a file however it was saved, and encoding back to exactly the same bytes.

The rules are fixed here because a general detector (charset-normalizer 3.5) misreads ordinary notes: Windows-1252 `São
Paulo` came out as `S緌 Paulo`, and a short UTF-8 note with an emoji as Cyrillic. It also gives text for a file that was
cut off inside a character, which must be left waiting.
"""

import codecs
import re
from collections import deque
from typing import NamedTuple

from memlib.format.patterns import pattern

_BOM = "\ufeff"
_MARKS = {
    "utf-32-le": b"\xff\xfe\0\0",
    "utf-32-be": b"\0\0\xfe\xff",
    "utf-16-le": b"\xff\xfe",
    "utf-16-be": b"\xfe\xff",
    "utf-8": b"\xef\xbb\xbf",
}
_OTHER_FORMATS = (b"%PDF-", b"PK\x03\x04", b"{\\rtf", b"GIF8", b"\x89PNG", b"\xff\xd8\xff", b"\x1f\x8b")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_STRAY = pattern("[\udc80-\udcff]")
_ENDS_IN_ACCENT = re.compile(rb"[A-Za-z][\xdf\xe0\xe4-\xed\xf1-\xf4]\Z")


class NotText(ValueError):
    """The bytes are not a whole text. The message completes the sentence "The file …"."""


class Encoding(NamedTuple):
    """How a file is encoded: its codec, and whether it opens with a byte-order mark."""

    codec: str = "utf-8"
    bom: bool = False

    def encode(self, text: str) -> bytes:
        """Turn text back into bytes, the inverse of `decode`. Raises `UnicodeEncodeError` for a character it lacks."""
        return (_BOM + text if self.bom else text).encode(self.codec, "surrogateescape")


def decode(data: bytes) -> tuple[str, Encoding]:
    """Return a file's text with its own line ends, and how to write it back. Raises `NotText`.

    Stray bytes are kept as lone surrogates.
    """
    marked = next((codec for codec, mark in _MARKS.items() if data.startswith(mark)), None)
    body = data[len(_MARKS[marked]) :] if marked else data
    codec = marked or _unmarked_utf16(body) or "utf-8"
    if codec != "utf-8":
        try:
            return body.decode(codec), Encoding(codec, bool(marked))
        except UnicodeDecodeError as error:
            raise NotText(_cut_off(codec[:6]) if error.end >= len(body) else "is binary, not text") from None
    # NULs at either end are what a crash leaves in a file. One in the middle is somebody's paste.
    if body.startswith(_OTHER_FORMATS) or b"\0" in body[:16] or body.endswith(b"\0"):
        raise NotText("is binary, not text")
    try:
        return body.decode(), Encoding(codec, bool(marked))
    except UnicodeDecodeError as error:
        return _decode_legacy(body, bool(marked), error)


def is_plain_utf8(data: bytes) -> bool:
    """Whether `decode` would read these bytes as UTF-8 without a mark. Checking in pieces spares the text's memory."""
    if data.startswith((*_MARKS.values(), *_OTHER_FORMATS)) or b"\0" in data:
        return False
    pieces = (data[start : start + 16384] for start in range(0, len(data), 16384))
    try:
        deque(codecs.iterdecode(pieces, "utf-8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True


def _decode_legacy(body: bytes, marked: bool, error: UnicodeDecodeError) -> tuple[str, Encoding]:
    """Decode what is not valid UTF-8: as Windows-1252, or as UTF-8 with stray bytes."""
    if _CONTROL.search(body):
        raise NotText("is binary, not text")
    if error.reason == "unexpected end of data":
        is_last_letter = not marked and body[:-1].isascii() and _ENDS_IN_ACCENT.search(body[-2:])
        if not is_last_letter:
            raise NotText(_cut_off("utf-8"))
    text = body.decode("utf-8", "surrogateescape")
    strays = len(_STRAY.findall(text))
    whole = len(text) - len(text.encode("ascii", "ignore")) - strays
    # Windows-1252 text forms a valid UTF-8 sequence only by rare accident, so a few of them mean two programs wrote.
    if marked or whole * 4 >= strays:
        return text, Encoding("utf-8", marked)
    return body.decode("cp1252", "surrogateescape"), Encoding("cp1252")


def _unmarked_utf16(body: bytes) -> str | None:
    """Return the codec of UTF-16 that has no byte-order mark, which shows in every second byte being zero."""
    even, odd = body[0:400:2], body[1:400:2]
    for codec, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if len(high) > 1 and high.count(0) * 2 > len(high) and low.count(0) * 10 < len(low):
            return codec
    return None


def _cut_off(codec: str) -> str:
    return f"ends in the middle of a {codec.upper()} character, so it was cut off or is still being written"


def readable(text: str) -> str:
    """Return decoded text with LF line ends, and with stray bytes read as Windows-1252."""
    if "\r" in text:  # One character is found many times sooner than two.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        text.encode()  # Only a stray byte fails this, and it is many times quicker than a search.
    except UnicodeEncodeError:
        return _STRAY.sub(_as_windows_1252, text)
    return text


def _as_windows_1252(stray: re.Match[str]) -> str:
    byte = ord(stray[0]) - 0xDC00
    return bytes([byte]).decode("cp1252", "ignore") or chr(byte)


def read_text(data: bytes) -> str:
    """Decode a file for reading, with LF line ends. Raises `NotText`."""
    return readable(decode(data)[0])
