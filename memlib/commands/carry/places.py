"""Finding where carried text goes in its file. This is pure, and refuses a file that is not as the note expects."""

import re
from collections import defaultdict
from collections.abc import Sequence

from memlib.commands.carry.notes import CannotCarry, Position
from memlib.format.document import Splice, content_end
from memlib.format.markdown import Piece, indent, pieces, plain, without_marks

_MEND = "Mend the file, or give another position with --at."
# `14. `, `## 14 `, `| 14 |`, `- **No. 14**` and `14,` number an entry. A date, a time or an amount does not.
_NUMBERED = re.compile(
    r"(?P<before>[-*+#|\[(_\" ]{0,12}(?:(?:[^\W\d_]{1,12}[. #-]{1,3})?))(?P<number>\d{1,9})(?![-/.:]?\d)"
    r"(?P<after>[*_\"]{0,2}(?: ?[.):|,;\t\]·—–-][*_]{0,2} ?| |$))"
)


def place(lines: Sequence[str], text: Sequence[str], position: Position, *, markdown: bool) -> Splice:
    """Return the splice that inserts the text at the position.

    Raises `CannotCarry` where the file has no such place.
    """
    parts = pieces(lines, open_fences=False)
    within, at = range(len(lines)), len(lines)
    if position.after:
        line = _named_line(lines, position.after)
        # A heading has its own series of entries, unless it is one of those that the text continues.
        named, first = _NUMBERED.match(lines[line]), _NUMBERED.match(text[0])
        if _piece_at(parts, line).level and not (named and first and _shape(named) == _shape(first)):
            within = range(line + 1, _section_end(lines, parts, line))
        else:
            within = range(line, len(lines))
        at = _end_of(lines, parts, line, text)
    if position.number is not None:
        last, text = _last_entry(lines, within, text, position.number)
        at = at if last is None else _entry_end(lines, parts, last)
    if not markdown or any(part.start < at < part.end for part in parts):
        return Splice(at, at, text)
    own, spaced = pieces(text), list(text)
    above = next((part for part in parts if part.end == at), None)
    below = next((part for part in parts if part.start == at), None)
    if above and not _continues(lines, above, text, own[0]):
        spaced.insert(0, "")
    if below and not _continues(lines, below, text, own[-1]):
        spaced.append("")
    return Splice(at, at, spaced)


def stands_there(lines: Sequence[str], text: Sequence[str], position: Position) -> bool:
    """Return whether the file is what adding the text at this position would have made of it."""
    size = len(text)
    for start in reversed(range(len(lines) - size + 1)):
        if lines[start].endswith(text[0]) and lines[start + 1 : start + size] == text[1:]:
            without = [*lines[:start], *lines[start + size :]]
            try:
                splice = place(without, text, position, markdown=False)
            except CannotCarry:
                return False
            between = without[min(start, splice.start) : max(start, splice.start)]
            return splice.lines[0] == lines[start] and not "".join(between).strip()
    return False


def _continues(lines: Sequence[str], neighbour: Piece, text: Sequence[str], own: Piece) -> bool:
    """Return whether the text and its neighbour belong to one list or table, which a blank line would break."""
    are_rows = all(line.lstrip().startswith("|") for line in (lines[neighbour.end - 1], text[own.start]))
    return are_rows or neighbour.kind == own.kind == "bullet"


def _named_line(lines: Sequence[str], name: str) -> int:
    """Return the number of the one line that reads as `name`, or else of the one that starts so."""

    def key(line: str) -> str:
        return plain(without_marks(line)).casefold().rstrip(" .:;,|#").lstrip("| ")

    wanted, keys = key(name), [*map(key, lines)]
    unnumbered = [re.sub(r"^(\d+[.)] )?(the )?", "", each) for each in keys]
    start = re.compile(rf"{re.escape(wanted)}(?![.,]?\w)")
    found = [at for at, each in enumerate(keys) if each == wanted]
    found = found or [at for at, each in enumerate(unnumbered) if each == wanted]
    found = found or [at for at in range(len(lines)) if start.match(keys[at]) or start.match(unnumbered[at])]
    if len(found) != 1 or not wanted:
        raise CannotCarry(f"The note expects one line “{name}”, and the file has {len(found) or 'none'}. {_MEND}")
    return found[0]


def _piece_at(parts: Sequence[Piece], line: int) -> Piece:
    return next(part for part in parts if line < part.end)


def _section_end(lines: Sequence[str], parts: Sequence[Piece], line: int, level: int | None = None) -> int:
    """Return where the text ends before the next heading of this level or above: by default, the line's own."""
    level = level or _piece_at(parts, line).level or 6
    ends = (part.start for part in parts if part.start > line and 0 < part.level <= level)
    return content_end(lines, line + 1, next(ends, len(lines)))


def _end_of(lines: Sequence[str], parts: Sequence[Piece], line: int, text: Sequence[str]) -> int:
    """Return the place "after" a line: after what stands under a heading, and after an item's children."""
    piece = _piece_at(parts, line)
    if piece.kind == "heading":
        return _section_end(lines, parts, line, None if pieces(text)[0].level else 6)
    later = (at for at in range(line + 1, piece.end) if lines[at].strip() and indent(lines[at]) <= indent(lines[line]))
    return piece.end if piece.kind == "bullet" and line == piece.start else next(later, piece.end)


def _entry_end(lines: Sequence[str], parts: Sequence[Piece], line: int) -> int:
    """Return where the numbered entry that starts at this line ends."""
    piece = _piece_at(parts, line)
    if piece.kind == "heading":
        return _section_end(lines, parts, line)
    is_row = re.match(r"\||\"?\d+\"?[,;\t]", lines[line]) or piece.kind == "fence"
    return line + 1 if is_row else piece.end


def _last_entry(
    lines: Sequence[str], within: range, text: Sequence[str], number: int
) -> tuple[int | None, Sequence[str]]:
    """Return the line of the entry before this number, and the text, with the number in front if it had none."""
    series: dict[tuple[str, str], list[tuple[int, re.Match[str]]]] = defaultdict(list)
    for at in within:
        if not lines[at][:1].isspace() and (found := _NUMBERED.match(lines[at])):
            series[_shape(found)].append((at, found))
    own = _NUMBERED.match(text[0])
    is_numbered = own and (int(own["number"]) == number or _shape(own) in series)
    if own and is_numbered and int(own["number"]) != number:
        raise CannotCarry(f"The note expects entry {number}, but its text is numbered {own['number']}. File it again.")
    entries = series[_shape(own)] if own and _shape(own) in series else max(series.values(), key=len, default=[])
    numbers = [int(found["number"]) for _, found in entries] or [0]
    if not numbers[-1] == max(numbers) == number - 1:
        has = f"its entries go up to {max(numbers)}" if entries else "it has no numbered entries"
        order = "" if numbers[-1] == max(numbers) else ", out of order"
        raise CannotCarry(f"The note expects to be entry {number}, but {has}{order}. {_MEND}")
    if not is_numbered and pieces(text)[0].kind == "paragraph" and not text[0].startswith("|"):
        like = entries[-1][1] if entries else {"before": "", "number": "", "after": ". "}
        text = [f"{like['before']}{number:0{len(like['number'])}}{like['after'] or ' '}{text[0]}", *text[1:]]
    return entries[-1][0] if entries else None, text


def _shape(numbered: re.Match[str]) -> tuple[str, str]:
    """Return what stands around an entry's number, which the entries of one series share."""
    return numbered["before"].casefold(), numbered["after"].strip()
