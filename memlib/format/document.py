"""A core file as lines that can be spliced, leaving every other byte as it was."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memlib.format.encoding import Encoding, decode, is_plain_utf8, readable
from memlib.format.patterns import pattern
from memlib.lazy import cached_property

LINE = pattern(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
"""Matches one line, with whichever line end it has."""

LARGE = 1_000_000
"""From this many bytes on, a file is decoded only when that is needed."""


class Splice(NamedTuple):
    """An edit that puts `lines` in the place of the lines `start` up to `end`."""

    start: int
    end: int
    lines: Sequence[str]


class Reversal(NamedTuple):
    """The undoing of one splice: it puts `old` in the place of `length` characters at `offset` of the spliced text."""

    offset: int
    length: int
    old: str


class Document:
    """A file's text with its encoding.

    `text` is exactly what the file holds. `lines` is the same for parsing: readable, and without line ends.
    """

    def __init__(self, text: str, encoding: Encoding) -> None:
        self.text = text
        self.encoding = encoding

    @property
    def is_blank(self) -> bool:
        """Whether it has nothing but white space."""
        return not self.text or self.text.isspace()

    @cached_property
    def lines(self) -> list[str]:
        return self.split()

    def split(self) -> list[str]:
        """Return the lines without caching them."""
        return readable(self.text).removesuffix("\n").split("\n") if self.text else []

    @classmethod
    def of(cls, data: bytes) -> "Document":
        """Decode a file's bytes. Raises `NotText`."""
        return _LargeDocument(data) if len(data) > LARGE and is_plain_utf8(data) else cls(*decode(data))

    def spliced(self, splices: Iterable[Splice]) -> tuple[str, list[Reversal]]:
        """Return the text with the splices made, and the reversals that undo them.

        New lines get the file's own line end. Splices at one place keep their order.
        """
        old = LINE.findall(self.text)
        usual = self.usual_line_end()
        parts: list[str] = []
        reversals = []
        done = offset = 0
        last = "\n"
        for splice in sorted(splices, key=lambda splice: splice[:2]):
            kept = "".join(old[done : splice.start])
            last = kept[-1:] or last
            # LF after a lone CR would fuse with it into one line end.
            line_end = "\r\n" if last == "\r" and usual == "\n" else usual
            new = "".join(line + line_end for line in splice.lines)
            if new and last not in "\r\n":
                new = line_end + new
            reversals.append(Reversal(offset + len(kept), len(new), "".join(old[max(done, splice.start) : splice.end])))
            parts += [kept, new]
            offset += len(kept) + len(new)
            last = new[-1:] or last
            done = max(done, splice.end)
        return "".join(parts + old[done:]), reversals

    def usual_line_end(self) -> str:
        """Return the line end that most of the file's lines have."""
        both = self.text.count("\r\n")
        counts = Counter({"\n": self.text.count("\n") - both, "\r\n": both})
        return "\r" if "\r" in self.text and "\n" not in self.text else counts.most_common(1)[0][0]

    def encode(self, text: str) -> bytes:
        """Encode new text as the file is encoded, or as UTF-8 where Windows-1252 cannot hold it unmistakably."""
        try:
            data = self.encoding.encode(text)
            if self.encoding.codec != "cp1252" or decode(data)[0] == text:
                return data
        except ValueError:
            pass
        return Encoding().encode(text)


class _LargeDocument(Document):
    """Plain UTF-8 that is decoded only when its text is asked for, which a reader with a cache seldom does."""

    def __init__(self, data: bytes) -> None:
        self._data, self.encoding = data, Encoding("utf-8")

    @cached_property
    def text(self) -> str:  # type: ignore[override]
        return self._data.decode()

    @property
    def is_blank(self) -> bool:
        return self._data.isspace()


def reversed_text(text: str, reversals: Sequence[Reversal]) -> str:
    """Return the text as it was before the splices that gave these reversals."""
    parts, done = [], 0
    for offset, length, old in reversals:
        parts += [text[done:offset], old]
        done = offset + length
    return "".join(parts) + text[done:]


def paragraph_at(lines: Sequence[str], at: int, new: Sequence[str]) -> Splice:
    """Return a splice that inserts lines with a blank line on either side."""
    before = [""] if at and lines[at - 1].strip() else []
    after = [""] if at < len(lines) and lines[at].strip() else []
    return Splice(at, at, [*before, *new, *after])


def content_end(lines: Sequence[str], start: int, end: int) -> int:
    """Find where a section's text ends, before the blank lines and the rule that part it from the next."""
    while end > start and (not lines[end - 1].strip() or (lines[end - 1] == "---" and not lines[end - 2].strip())):
        end -= 1
    return end
