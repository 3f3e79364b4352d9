"""A lenient Markdown reader, which finds headings, items, fences and tables as ranges of lines and renders nothing."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from memlib.format.patterns import pattern

BULLET_MARK = r"(?:[-*+•–]|\\[-*]|\d{1,3}[.)])"
"""The source of a pattern for a bullet or a list number, which an export may have escaped."""
TAG_NAMES = "stated|corrected|inferred"
"""The source of a pattern for the word in a provenance tag."""

_HEADING = pattern(r"\s*+((?:\\?#){1,6}+)(?=\s|$|(?<=##)[^#]|[-=→])(.*)")
_FENCE = pattern(r"(\s*)(`{3,}(?=[^`]*$)|~{3,})")
_BULLET = pattern(rf"\s*{BULLET_MARK}(?:\s|$)")
_RULE = pattern(r"\s*([-*_])\1{2,}\s*$|\s*\*( \*){2,}\s*$")
_UNDERLINE = pattern(r"\s*(={3,}|-{3,})\s*$")
_ARROW_LINE = pattern(r"\s*[*_]*(?:\\?[-–—=])*(?:(?<=[-–—=])(?:\\?>|&gt;)|[→⇒⟶➜➔➡])")
# People leave the bullets off lists, so a line that opens with a tag or a label starts an item of its own.
_FRESH_START = pattern(rf"\s*[*_]*(?:\\?\[(?:{TAG_NAMES})\\?\]|[^\Wa-z\d_][\w '’#/-]{{0,40}}[*_]*:[\s*_])")
_ESCAPE = pattern(r"\\([!-/:-@\[-`{-~])")
_WIKI_LINK = pattern(r"\[\[([^\[\]|#]+)[^\[\]]*\]\]")
_CELL_BORDER = pattern(r"(?<!\\)\|")
_MARKS = frozenset("#\\`~-*+•–—_=>→⇒⟶➜➔➡0123456789")

PieceKind = Literal["heading", "bullet", "paragraph", "quotation", "fence", "rule"]


class Piece(NamedTuple):
    """One heading, bullet or other block of Markdown, on the lines `start` up to `end`.

    A bullet includes its children.
    """

    kind: PieceKind
    start: int
    end: int
    level: int = 0
    title: str = ""
    closer: str = ""
    """The line that would close a fence that is left open."""


def pieces(lines: Sequence[str], start: int = 0, end: int | None = None, *, open_fences: bool = True) -> list[Piece]:
    """Divide the lines into pieces, leaving out the blank ones between them.

    A fence that is never closed runs to the end, unless `open_fences` is false: in a file that people edit, one
    forgotten fence must not hide the sections after it.
    """
    end = len(lines) if end is None else end
    found: list[Piece] = []
    margin = next((indent(lines[n]) for n in range(start, end) if lines[n].strip()), 0)
    fences = _Fences(lines, end)
    while start < end:
        if lines[start][:2] == "- " and start + 1 < end and lines[start + 1][:2] == "- ":
            # By far the commonest piece, so it is spared the tests below.
            found.append(Piece("bullet", start, start + 1))
            start += 1
        elif lines[start].strip():
            found.append(_piece_at(lines, start, end, margin, fences, open_fences))
            start = found[-1].end
        else:
            start += 1
    return found


class _Fences:
    """A finder of where fences close. Ask in the order of the lines: a failed search is not made again further down."""

    def __init__(self, lines: Sequence[str], end: int) -> None:
        self._lines, self._end = lines, end
        self._unclosed: set[str] = set()

    def end(self, start: int, fence: re.Match[str]) -> int | None:
        deepest = indent(fence[1]) + 3
        for at in range(start, self._end) if fence[0] not in self._unclosed else ():
            if closes(self._lines[at], fence[2]) and indent(self._lines[at]) <= deepest:
                return at + 1
        self._unclosed.add(fence[0])
        return None


def _piece_at(lines: Sequence[str], at: int, end: int, margin: int, fences: _Fences, open_fences: bool) -> Piece:
    """Read the piece that starts at this line."""
    line = lines[at]
    kind = _kind(line)
    if kind == "bullet":
        return Piece(kind, at, _bullet_end(lines, at, end, fences))
    if kind == "rule":
        return Piece(kind, at, at + 1)
    if kind == "quotation":
        return Piece(kind, at, next((n for n in range(at, end) if not lines[n].lstrip().startswith(">")), end))
    if kind == "heading" and indent(line) < margin + 4 and (heading := _HEADING.match(line)):
        return Piece(kind, at, at + 1, heading[1].count("#"), _without_closing_marks(heading[2]))
    if kind == "fence" and (fence := _FENCE.match(line)):
        if closed := fences.end(at + 1, fence):
            return Piece(kind, at, closed)
        if open_fences:
            return Piece(kind, at, end, closer=fence[1] + fence[2])
    return _unmarked_piece(lines, at, end)


def _unmarked_piece(lines: Sequence[str], at: int, end: int) -> Piece:
    """Read text that opens with no mark: a heading if it is underlined, and else a paragraph."""
    if at + 1 < end and (underline := _UNDERLINE.match(lines[at + 1])):
        level = 1 if underline[1][0] == "=" else 2
        # Under a sentence or a labelled line, dashes are a rule.
        if level == 1 or not re.search(r": |[.>]\s*$", lines[at]):
            return Piece("heading", at, at + 2, level, lines[at].strip())
    return Piece("paragraph", at, next((n for n in range(at + 1, end) if not _continues(lines, n)), end))


def _without_closing_marks(title: str) -> str:
    bare = title.rstrip().rstrip("#")
    return (bare if bare[-1:].isspace() and bare.strip() else title).strip()


def _kind(line: str) -> PieceKind | None:
    """Return the kind of piece that a line would start, where its first characters say so."""
    if line[:2] == "- ":
        return "bullet"
    first = line.lstrip()[:1]
    if first not in _MARKS:
        return None
    if first == ">":
        return "quotation"
    if _RULE.match(line):
        return "rule"
    if _BULLET.match(line):
        return "bullet"
    if _FENCE.match(line):
        return "fence"
    if _HEADING.match(line):
        return "heading"
    return "paragraph" if _ARROW_LINE.match(line) else None


def _continues(lines: Sequence[str], at: int) -> bool:
    """Whether a line goes on with the text of the line above it."""
    line = lines[at]
    return bool(line.strip()) and not (_kind(line) or _FRESH_START.match(line) or lines[at - 1].endswith("-->"))


def _bullet_end(lines: Sequence[str], start: int, end: int, fences: _Fences) -> int:
    depth = indent(lines[start]) + 2
    stop = at = start + 1
    while at < end:
        line = lines[at]
        if not line.strip():
            at += 1
        elif indent(line) >= depth:
            stop = at = _nested_fence_end(lines, at, end, depth, fences) or at + 1
        elif at == stop and _continues(lines, at) and (line.lstrip()[0].islower() or lines[at - 1][-1] not in ".!?"):
            stop = at = at + 1
        else:
            break
    return stop


def _nested_fence_end(lines: Sequence[str], at: int, end: int, depth: int, fences: _Fences) -> int | None:
    """Find the end of a fence inside a bullet. Its text may lack the indent, but the next bullet or block ends it."""
    fence = _FENCE.match(lines[at])
    if not fence:
        return None
    for n in range(at + 1, end):
        if lines[n] == lines[at] and not closes(lines[n], fence[2]):
            return None
        if closes(lines[n], fence[2]):
            return n + 1
        if lines[n].strip() and indent(lines[n]) < depth:
            kind = _kind(lines[n])
            if kind == "bullet" or (kind == "heading" and not lines[n - 1].strip()):
                return None
            return fences.end(n, fence)
    return None


def fence_of(line: str) -> str | None:
    """Return the run of backticks or tildes with which the line opens a fence, if it opens one."""
    fence = _FENCE.match(line)
    return fence[2] if fence else None


def closes(line: str, fence: str) -> bool:
    """Whether the line closes a fence that was opened with this run of backticks or tildes."""
    text = line.strip()
    return text.startswith(fence) and not text.strip(fence[0])


def is_structure(line: str) -> bool:
    """Whether the line, standing alone, would be a heading, a fence or a rule."""
    return _kind(line) in ("heading", "fence", "rule") or bool(_UNDERLINE.match(line))


def indent(line: str) -> int:
    """Return the width of a line's indent, with a tab stop every four columns."""
    text = line.lstrip(" \t\xa0")
    return 0 if len(text) == len(line) else len(line[: len(line) - len(text)].expandtabs(4))


def unescape(text: str) -> str:
    """Return text without the backslashes that an export puts before punctuation."""
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def plain(text: str) -> str:
    """Return a heading, cell or name without escapes and without the emphasis or code marks around it."""
    return " ".join(unescape(text).replace("**", "").replace("`", "").replace("\u200b", "").split()).strip("*_ ")


def bare_name(name: str) -> str:
    """Return a plain name without its wiki link and the tags that follow it: `[[Choir]] #music` is `Choir`."""
    words = _WIKI_LINK.sub(r"\1", name).split(" ")
    # Without a link, as in `Slack #general`, such a word is part of the name.
    while "[[" in name and len(words) > 1 and words[-1][:1] == "#" and words[-1][1:2].isalpha():
        words.pop()
    return " ".join(words)


def one_line(text: str) -> str:
    """Return text with each run of white space as a single space."""
    return " ".join(text.split())


def bullet(text: str) -> str:
    """Write text as one bullet. Its further lines are indented, so none of them can be taken for structure."""
    first, *rest = text.split("\n")
    return "\n".join([f"- {first}", *(f"  {line}" if line else "" for line in rest)])


def cells(row: str) -> list[str]:
    """Split a table's row into the texts of its cells."""
    return [cell.strip() for cell in _CELL_BORDER.split(re.sub(r"^\||(?<!\\)\|$", "", row.strip()))]


def table_row(values: Sequence[str]) -> str:
    """Write a table's row. No value can add a column."""
    return "| " + " | ".join(_CELL_BORDER.sub(r"\\|", one_line(value)) for value in values) + " |"


def tables(lines: Sequence[str], start: int, end: int) -> Iterator[range]:
    """Yield the lines of each table, its two header lines included."""
    stop = start
    for at in range(start + 1, end):
        if at > stop and "|" in lines[at] and "|" in lines[at - 1] and re.fullmatch(r"[\s|:\\]*-[-\s|:\\]*", lines[at]):
            stop = next((n for n in range(at, end) if "|" not in lines[n]), end)
            yield range(at - 1, stop)


def without_marks(line: str) -> str:
    """Return a line without the bullet, heading or quotation marks that open it."""
    return re.sub(r"^\s*(?:[-*+]\s|#+|>)\s*", "", line)


def excerpt(item: str) -> str:
    """Quote the start of an item, for a message."""
    text = one_line(without_marks(item[:200]))
    return f"“{text}”" if len(text) <= 70 else f"“{text[:69]}…”"


def is_hint(text: str) -> bool:
    """Whether an item is a template's aside in italic brackets, or a comment, rather than something remembered."""
    text = text.strip()
    if not text.endswith((")*", ")_", "-->")):
        return False
    return bool(re.fullmatch(r"(?:[-*] )?[*_]\(.*\)[*_]|<!--(?:(?!-->).)*-->", text, re.DOTALL))


def with_cell(row: str, column: int, value: str) -> str:
    """Return a table's row with a new value in one cell, and the rest as it was."""
    parts = _CELL_BORDER.split(row)
    at = column + row.lstrip().startswith("|")
    return "|".join([*parts[:at], f" {value} ", *parts[at + 1 :]])
