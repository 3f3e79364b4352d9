"""The parts of a record that can move to another file whole: its entries, and sections that were written by hand."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from memlib.format.document import Splice, content_end
from memlib.format.manifest import Change
from memlib.format.mark import read_mark
from memlib.format.markdown import Piece, plain
from memlib.format.patterns import pattern
from memlib.format.record import SECTIONS, STANDING, Record, RecordEntry, section_name

FIXED = tuple(name for name in SECTIONS if name != "Tooling")
"""The sections that are looked for in `01-long-term.md` and nowhere else."""

_CORRECTION = pattern(r"(?i)(?![-*+] )(?:[^\w\s#<]|_)(?:[\W\d_]|note|update){0,30}(?:correct(?:ed|ion)|supersede)")


class Movable(NamedTuple):
    """The lines `start` up to `end`, which begin with any correction notes above the heading."""

    start: int
    end: int
    text: str
    title: str
    entry: RecordEntry | None
    """None for a section."""
    is_standing: bool

    def leaving(self, file: int) -> Change:
        digest, subject = (self.entry.digest, self.entry.subject) if self.entry else (None, None)
        return Change("move", file, "", self.text, subject or "", digest or "", self.title)

    def arriving(self, file: int) -> Change:
        return self.leaving(file)._replace(new=self.text, old="")


def movables(record: Record, is_wanted: Callable[[str], bool]) -> Iterator[Movable]:
    """Every entry, and each section whose title is wanted. A section takes its hand-written entries with it."""
    lines, headings = record.lines, {heading.start: heading for heading in record.headings}
    entries = {item.entry.start: item.entry for item in record.items if item.entry}
    entries |= {entry.start: entry for entry in record.marked}
    starts = sorted({*entries, *headings})

    def ends(heading: Piece, at: int) -> bool:
        other = headings.get(at)
        if not other or other.level <= heading.level or section_name(other.title) in SECTIONS:
            return True
        return heading.start in entries and at in entries

    done, standing_level = 0, 0
    for place, at in enumerate(starts):
        entry, heading = entries.get(at), headings.get(at)
        title = plain(heading.title if heading else lines[at].lstrip("#"))
        if at < done:
            continue
        if heading and not entry and (name := section_name(title)):
            if name in SECTIONS or heading.level <= standing_level:
                standing_level = heading.level if name in STANDING else 0
            if name in FIXED or (not place and heading.level == 1) or not is_wanted(title):
                continue
        if heading:
            stop = next((starts[n] for n in range(place + 1, len(starts)) if ends(heading, starts[n])), len(lines))
            end = content_end(lines, heading.end, _notes_above(lines, stop, heading.end) if stop in entries else stop)
        else:
            end = entries[at].body.stop + 1
        start = _notes_above(lines, at, done) if entry else at
        if entry or not read_mark(lines[start:end]).value:
            yield Movable(start, end, "\n".join(lines[start:end]), title, entry, bool(standing_level))
            done = end


def _notes_above(lines: Sequence[str], start: int, limit: int) -> int:
    """Where the correction notes begin that stand right above this line."""
    for at in range(start - 1, limit - 1, -1):
        line = lines[at]
        if _CORRECTION.match(line):
            start = at
        elif line.startswith(("#", "<!--", "- ", "* ")) or (not line.strip() and "".join(lines[at:start]).strip()):
            break
    return start


def movables_for(record: Record, changes: Sequence[Change]) -> list[Movable]:
    """The parts of the record that these moves might mean."""
    titles = {change.anchor for change in changes}
    return list(movables(record, titles.__contains__)) if titles else []


def move_splices(record: Record, changes: Sequence[Change]) -> tuple[list[Splice], list[Change]]:
    """The splices that take out what leaves, and the moves that bring something which the record lacks.

    A part leaves only with the very text that was moved, so an edit made to it meanwhile is never lost.
    """
    moves = [change for change in changes if change.kind == "move"]
    if not moves:
        return [], []
    leaving = [change for change in moves if change.old and change.old != change.new]
    due, lines, splices = Counter(change.old for change in leaving), record.lines, []
    staying = Counter(lines)
    for part in movables_for(record, leaving):
        if due[part.text] > 0:
            due[part.text] -= 1
            staying.subtract(lines[part.start : part.end])
            stands_alone = (
                part.start > 0 and not (lines[part.start - 1] + "".join(lines[part.end : part.end + 1])).strip()
            )
            splices.append(Splice(part.start - stands_alone, part.end, []))
    return splices, [move for move in moves if any(staying[line] < 1 for line in move.new.split("\n") if line.strip())]


def is_entry(move: Change) -> bool:
    """Whether what arrives is an entry, which goes to the end of the record, and not a section."""
    return bool(move.note) or any(part.entry for part in movables_for(Record(move.new.split("\n")), [move]))
