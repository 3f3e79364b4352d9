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

_CORRECTION = pattern(
    r"(?i)(?![-*+] )(?:[^\w\s#<]|_)(?:[\W\d_]|note|update){0,30}(?:correct(?:ed|ion)|supersede|later value)"
)


class Movable(NamedTuple):
    """An entry or a section, on the lines `start` up to `end`.

    It begins with any correction notes above its heading.
    """

    start: int
    end: int
    text: str
    title: str
    entry: RecordEntry | None
    """The entry that it is, or None for a section."""
    is_standing: bool
    """Whether it lies in one of the standing sections, such as People."""

    def leaving(self, file: int) -> Change:
        """Return the change that takes it out of this file."""
        digest, subject = (self.entry.digest, self.entry.subject) if self.entry else (None, None)
        return Change("move", file, "", self.text, subject or "", digest or "", self.title)

    def arriving(self, file: int) -> Change:
        """Return the change that adds it to this file."""
        return self.leaving(file)._replace(new=self.text, old="")


def movables(record: Record, is_wanted: Callable[[str], bool]) -> Iterator[Movable]:
    """Yield every entry, and each section whose title is wanted. A section takes its hand-written entries with it."""
    lines, outline = record.lines, _Outline(record)
    done, standing_level = 0, 0
    for place, at in enumerate(outline.starts):
        if at < done:
            continue
        entry, heading = outline.entries.get(at), outline.headings.get(at)
        title = plain(heading.title if heading else lines[at].lstrip("#"))
        if heading and not entry and (name := section_name(title)):
            if name in SECTIONS or heading.level <= standing_level:
                standing_level = heading.level if name in STANDING else 0
            is_file_title = place == 0 and heading.level == 1
            if name in FIXED or is_file_title or not is_wanted(title):
                continue
        start = _notes_above(lines, at, done) if entry else at
        end = outline.end_of(place)
        # The section that holds the file's own `Last absorbed` line has to stay.
        if entry or not read_mark(lines[start:end]).value:
            yield Movable(start, end, "\n".join(lines[start:end]), title, entry, bool(standing_level))
            done = end


class _Outline:
    """A record's entries and headings, by the lines at which they start."""

    def __init__(self, record: Record) -> None:
        self._lines = record.lines
        self.headings = {heading.start: heading for heading in record.headings}
        self.entries = {item.entry.start: item.entry for item in record.items if item.entry}
        self.entries |= {entry.start: entry for entry in record.marked}
        self.starts = sorted({*self.entries, *self.headings})

    def end_of(self, place: int) -> int:
        """Find where the entry or section ends that begins at `starts[place]`."""
        heading = self.headings.get(self.starts[place])
        if not heading:
            return self.entries[self.starts[place]].body.stop + 1
        later = (self.starts[n] for n in range(place + 1, len(self.starts)))
        stop = next((at for at in later if self._ends(heading, at)), len(self._lines))
        if stop in self.entries:
            stop = _notes_above(self._lines, stop, heading.end)
        return content_end(self._lines, heading.end, stop)

    def _ends(self, heading: Piece, at: int) -> bool:
        """Whether what starts at this line ends the text under the heading."""
        other = self.headings.get(at)
        if not other or other.level <= heading.level or section_name(other.title) in SECTIONS:
            return True
        return heading.start in self.entries and at in self.entries


def _notes_above(lines: Sequence[str], start: int, limit: int) -> int:
    """Find where the correction notes begin that stand right above this line."""
    for at in range(start - 1, limit - 1, -1):
        line = lines[at]
        if _CORRECTION.match(line):
            start = at
        elif line.startswith(("#", "<!--", "- ", "* ")) or (not line.strip() and "".join(lines[at:start]).strip()):
            break
    return start


def movables_for(record: Record, changes: Sequence[Change]) -> list[Movable]:
    """Return the parts of the record that these moves might mean."""
    titles = {change.anchor for change in changes}
    return list(movables(record, titles.__contains__)) if titles else []


def move_splices(record: Record, changes: Sequence[Change]) -> tuple[list[Splice], list[Change]]:
    """Return the splices that take out what leaves, and the moves that bring something which the record lacks.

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
            splices.append(_removal(lines, part))
    arriving = [move for move in moves if any(staying[line] < 1 for line in move.new.split("\n") if line.strip())]
    return splices, arriving


def _removal(lines: Sequence[str], part: Movable) -> Splice:
    """Return the splice that takes a part out, with one of the blank lines if it stands between two."""
    next_line = lines[part.end] if part.end < len(lines) else ""
    stands_alone = part.start > 0 and not lines[part.start - 1].strip() and not next_line.strip()
    return Splice(part.start - 1 if stands_alone else part.start, part.end, [])


def is_entry(move: Change) -> bool:
    """Whether what arrives is an entry, which goes to the end of the record, and not a section."""
    return bool(move.note) or any(part.entry for part in movables_for(Record(move.new.split("\n")), [move]))
