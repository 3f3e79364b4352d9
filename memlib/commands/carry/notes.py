"""The texts that wait in state for a file outside the library, and what each says of where it goes."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

from memlib.errors import MemlibError
from memlib.format.index import POINTERS
from memlib.format.manifest import Change
from memlib.format.markdown import pieces, plain, unescape
from memlib.format.names import SHORT_TERM_FILE, digest
from memlib.format.state import CARRY, write_group
from memlib.local.invocation import runnable
from memlib.view.core import Core

_POSITION_LINE = re.compile(r"(?i)[-*_ ]*(?:expected )?position[*_]*:[*_]*(.+)")
_LINK = re.compile(r"\[([^\[\]]+)\]\(<?([^<>]+?)>?\)")
_NUMBER = re.compile(r"(?i)(after\W+(?:the\W+)?)?(?:\b(?:entry|item|number|no|nr|row)\W*|#|№ ?)(\d{1,9})\b")
_NAMED = r"(?i)\b(?:after|under|below|beneath|in(?= (?:the )?(?:section|heading))|end of)\b[\s:]*(?-i:the )?"
_NAMED += r"(?:(?:line|heading|section|row|entry):? )?"
_QUOTED = re.compile(_NAMED + r"[\"“„«'‘](.+)[\"”“»'’]")
_UNQUOTED = re.compile(_NAMED + r"(.+)")
_FILLER = re.compile(
    r"(?i)(\W|\b(a|add|an|append|appended|as|at|be|bottom|end|entry|expected|expects|file|heading|id|in|it|its|last"
    r"|line|new|next|numbered|of|position|row|section|the|to)\b)*"
)


class CannotCarry(MemlibError):
    """This text cannot be carried as things are. The message gives the cause and the remedy."""


class WaitingText(NamedTuple):
    """A state item that holds text for a file outside the library."""

    id: str
    destination: str
    """The target and the position, as the note gave them."""
    lines: Sequence[str]
    time: datetime
    item: str
    """The whole item, as state has it."""
    removal: Change
    """The change that takes the item out of state."""


class Pointer(NamedTuple):
    """A row of the index's table of files outside the library."""

    title: str
    address: str
    """A path, or an ID in the store."""


class Position(NamedTuple):
    """Where in its file a text goes. With neither field, that is the end."""

    after: str = ""
    """The line or heading that the text follows."""
    number: int | None = None
    """The number that the text has in a series of entries."""

    def __str__(self) -> str:
        words = [f"after “{self.after}”"] if self.after else []
        if self.number is not None:
            words.append(f"as entry {self.number}")
        return ", ".join(words) or "at the end"


def waiting_texts(core: Core) -> Iterator[WaitingText]:
    """Yield the texts that wait in state, in the order in which they stand."""
    for entry in core.state.entries:
        for item in (item for item in entry.items if item.text.startswith(CARRY)):
            first, *quoted = item.text.split("\n")
            destination, lines = first.removeprefix(CARRY), _trimmed([re.sub("^> ?", "", line) for line in quoted])
            if len(lines) > 1 and (position := _POSITION_LINE.fullmatch(lines[0])):
                destination, lines = f"{destination} | {plain(position[1])}", _trimmed(lines[1:])
            stored = "\n".join(core.lines(SHORT_TERM_FILE)[item.start : item.end])
            removal = Change("item", SHORT_TERM_FILE, "", stored, entry.subject, anchor=write_group(item.group))
            yield WaitingText(
                digest(f"{entry.subject}\n{stored}")[:6], destination, lines, item.time, item.text, removal
            )


def text_for(lines: Sequence[str], *, markdown: bool) -> Sequence[str]:
    """Return the lines that the file is to gain.

    A fence around the whole text only marks where it starts and ends, unless it is code for a Markdown file.
    """
    parts = pieces(lines)
    if len(parts) != 1 or parts[0].kind != "fence" or parts[0].closer:
        return lines
    is_code = lines[0].strip("`~ ").lower() not in ("", "text", "txt", "md", "markdown")
    return lines if markdown and is_code else _trimmed(lines[1:-1])


def _trimmed(lines: Sequence[str]) -> Sequence[str]:
    """Return the lines without blank ones at either end."""
    filled = [at for at, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def find_pointer(destination: str, rows: Sequence[Sequence[str]]) -> tuple[Pointer, str]:
    """Return the pointer that the destination names first, and the rest of its words.

    It may be named by title, address or file name. Raises `CannotCarry` unless exactly one file is meant.
    """
    found = [
        ((match.start(), -match.end(), rank), pointer)
        for pointer in map(_pointer, rows)
        for rank, name in enumerate(_names(pointer))
        if name and (match := _standing_alone(name).search(destination))
    ]
    if not found:
        raise CannotCarry(
            f"{POINTERS} in the index does not name this file. To add it: "
            f"{runnable('file --subject library-wide --pointer', 'TITLE · PATH OR ID')}, then {runnable('absorb')}."
        )
    best = min(place for place, _ in found)
    meant = {pointer.address: pointer for place, pointer in found if place == best}
    if len(meant) > 1:
        raise CannotCarry(f"{POINTERS} has several files of this name: {', '.join(meant)}. Tell their titles apart.")
    [pointer] = meant.values()
    rest = f"{destination[: best[0]]} | {destination[-best[1] :]}"
    # A note may give both title and ID. The same words after "under" name a heading.
    for name in filter(None, _names(pointer)):
        rest = re.sub(rf"(?i)^([\W_]*){re.escape(name)}(?!\w)", r"\1", rest)
    return pointer, rest


def _pointer(row: Sequence[str]) -> Pointer:
    title, cell = [*row, ""][:2]
    titled, linked = _LINK.fullmatch(title), _LINK.fullmatch(cell)
    if code := re.search("`([^`]+)`", cell):
        address = code[1]
    elif link := linked or titled:
        address = unquote(link[2])
    else:
        # A backslash in a Windows path is no escape.
        address = cell if re.match(r"([A-Za-z]:|\.\.?|~)\\|\\\\", cell) else unescape(cell)
    title = plain(titled[1] if titled else title)
    return Pointer(title, address or title)


def _names(pointer: Pointer) -> list[str]:
    return [plain(pointer.address), pointer.title, plain(PureWindowsPath(pointer.address).name)]


def _standing_alone(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w/\\.-]){re.escape(name)}(?![\w/\\]|[.-]\w)", re.IGNORECASE)


def read_position(words: str) -> Position:
    """Read a position from a note's words.

    Words that are not understood raise `CannotCarry`, since they may say something else than the end.
    """
    rest, after, number = words, "", None
    if named := _QUOTED.search(rest):
        rest, after = rest.replace(named[0], " | "), named[1]
    # Unquoted, a number is part of the line's name unless "as" or a comma sets it off.
    numbered = _NUMBER.search(rest)
    named = None if after else _UNQUOTED.search(rest)
    is_in_name = named and numbered and named.start() < numbered.start()
    if numbered and (not is_in_name or re.search(r"(?i)([,;|]|\bas)\W*$", rest[: numbered.start()])):
        rest = rest.replace(numbered[0], " | ")
        number = int(numbered[2]) + 1 if numbered[1] else int(numbered[2])
    if not after and (named := _UNQUOTED.search(rest)):
        name = re.sub(r"(?i)([\s,;|]|\bas\b|\b(in|of)(?=\W*\|))+$", "", named[1]).strip(" :")
        name = name.removesuffix(")") if "(" in rest[: named.start()] else name
        means_the_end = re.match(r"(?i)end of|after (the )?last\b", named[0]) and _FILLER.fullmatch(name)
        rest, after = rest[: named.start()], "" if means_the_end else re.sub(r"(?i) (heading|section)$", "", name)
    if not _FILLER.fullmatch(rest):
        raise CannotCarry(
            f"The position “{words.strip(' |,;:·—–-')}” is not understood. Give one with --at: "
            'end, after "LINE OR HEADING", or entry N.'
        )
    return Position(after, number)
