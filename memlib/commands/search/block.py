"""The block in which recalled lines are given, and telling whether a conversation has a line already."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from memlib.commands.search.query import Term
from memlib.commands.search.searcher import Hit
from memlib.english.terms import stems_of
from memlib.format.imitations import disarmed
from memlib.format.items import HEADING_SEPARATOR, without_bullet
from memlib.format.keys import stem
from memlib.format.markdown import one_line

HEADING = "## Recalled from the user's memory library\n"
SHORTEST = 60
LONGEST_HEADING, LONGEST_REMARKS = 200, 600
"""A line's heading and remarks get their room before its text does, up to these lengths."""


class RecalledLines(NamedTuple):
    """The block of recalled lines that an assistant is given. Each line ends in a line break."""

    lines: Sequence[str] = ()
    whole: Sequence[str] = ()
    """The same lines with nothing cut, by which `is_given` knows them again."""

    @property
    def text(self) -> str:
        """The lines under their heading, or nothing."""
        return HEADING + "".join(self.lines) if self.lines else ""

    def shortened(self) -> "RecalledLines":
        """Return the block without its last line."""
        return RecalledLines(self.lines[:-1], self.whole[:-1])


class _Parts(NamedTuple):
    heading: str
    text: str
    remarks: str
    aside: str

    @classmethod
    def of(cls, hit: Hit) -> "_Parts":
        aside = ", ".join(filter(None, (hit.subject, hit.date, hit.file)))
        parts = one_line(hit.heading), one_line(without_bullet(hit.text)), hit.remarks, one_line(aside)
        return cls(*map(disarmed, parts))

    @property
    def line(self) -> str:
        return f"- {self.heading and self.heading + HEADING_SEPARATOR}{self.text}{self.remarks} ({self.aside})\n"


def is_given(hit: Hit, given: str) -> bool:
    """Whether a context or a block has this line whole, with its subject, its heading and all of its remarks."""
    parts, subject = _Parts.of(hit), one_line(hit.subject or "").casefold()
    if parts.text not in given:
        return False
    remarks = parts.remarks.strip(" ()").split(") (")
    own_line = re.compile(rf"(?:^ *- |{HEADING_SEPARATOR}){re.escape(parts.text)}( \(.*|)$", re.MULTILINE)
    for section in given.split("\n## "):
        title = section.partition("\n")[0]
        for asides in own_line.findall(section) if parts.heading in section else ():
            if subject in f"{title}{asides}".casefold() and all(remark in asides for remark in remarks):
                return True
    return False


def recalled_lines(found: Iterable[Hit], terms: Mapping[str, Term], hits: int, characters: int) -> RecalledLines:
    """Word up to `hits` different lines in at most `characters`, the heading included.

    Short lines leave their room to long ones. The last are left out if there is too little for each.
    """
    once: dict[tuple[str | None, str, str], _Parts] = {}
    for hit in found:
        parts = _Parts.of(hit)
        once.setdefault((hit.subject, parts.heading, parts.text), parts)
        if len(once) == hits:
            break
    whole = [each.line for each in once.values()]
    lines = [each._replace(heading=_cut(each.heading, terms, LONGEST_HEADING)) for each in once.values()]
    lines = [each._replace(remarks=_cut(each.remarks, terms, LONGEST_REMARKS)) for each in lines]
    while lines:
        room = characters - len(HEADING) - sum(len(each.line) - len(each.text) for each in lines)
        lengths = sorted(len(each.text) for each in lines)
        limit = _limit(lengths, room)
        if limit >= min(SHORTEST, lengths[-1]):
            limit = min(limit, max(characters // 3, 4 * SHORTEST))
            cut = [each._replace(text=_cut(each.text, terms, limit)).line for each in lines]
            return RecalledLines(cut, whole[: len(cut)])
        lines.pop()
    return RecalledLines()


def _limit(lengths: Sequence[int], room: int) -> int:
    """Return the greatest length at which texts of these rising lengths fit the room together."""
    for done, length in enumerate(lengths):
        if length > (share := room // (len(lengths) - done)):
            return share
        room -= length
    return lengths[-1]


def _cut(text: str, terms: Mapping[str, Term], limit: int) -> str:
    """Return the stretch of the text that holds the rarest of the terms, with each cut marked."""
    if len(text) <= limit:
        return text
    width, rarity = limit - len("[…]  […]"), {stem(word): term.weight for word, term in terms.items()}
    pieces = re.finditer(r"\S{1,24}", text[:100_000])
    matches = [(piece.start(), held) for piece in pieces if (held := stems_of(piece[0]) & rarity.keys())]

    def worth(at: int) -> float:
        near = (held for place, held in matches[at : at + 30] if place < matches[at][0] + width // 2)
        return sum(rarity[word] for word in set[str]().union(*near))

    first = matches[max(range(len(matches)), key=worth)][0] if matches else 0
    start = max(0, min(first - width // 4, len(text) - width))
    if start:
        start = text.find(" ", start - 1, first) + 1 or start
    end = start + width
    if end < len(text) and (space := text.rfind(" ", end - 20, end + 1)) > 0:
        end = space
    return f"{'[…] ' if start else ''}{text[start:end]}{' […]' if end < len(text) else ''}"
