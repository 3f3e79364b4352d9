"""The page of a context: how the chosen lines are laid out, and the one place that keeps to the budget."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import NamedTuple

from memlib.commands.context.subjects import SubjectLines
from memlib.english.dates import Timing
from memlib.format.amounts import counted
from memlib.format.episode import cited_in
from memlib.format.markdown import is_structure, one_line
from memlib.format.names import SHORT_TERM
from memlib.format.references import with_reference
from memlib.format.said import without_said
from memlib.format.state import quoted
from memlib.format.times import local_day
from memlib.local.invocation import runnable
from memlib.view.statements import SHOWN_EARLIER, Statement, StatementKind
from memlib.view.view import View

BRIEF = 1500
"""Below this budget a page explains nothing, and does not count what it left out."""
MOST_MISSES = 6
"""After so many lines that did not fit, a page counts as full."""

_LEGEND = (
    "Lines are oldest first, and an undated one has the date of the line above. State is dated when last confirmed. "
    "[N more] marks lines left out, which may outdate those above it.\n"
)
BY_SUBJECT = "context --subject NAME"


class _Section(NamedTuple):
    """One of the three parts of a subject."""

    title: str
    noun: str
    source: str


_STATE = _Section("State:", "state item", f"read {SHORT_TERM}")
_SECTIONS: dict[StatementKind, _Section] = {
    "record": _Section("", "record line", BY_SUBJECT),
    "item": _STATE,
    "report": _STATE,
    "carried": _Section("Lapsed from state:", "lapsed item", _STATE.source),
}


@dataclass(frozen=True, eq=False)
class Listing:
    """Lines that are worded already, such as episodes or questions, the most important first."""

    opening: str
    """What stands before them, if any is shown."""
    lines: Sequence[str]
    noun: str = ""
    """What to count those as that are left out. Without it they are not counted."""
    source: str = ""
    """The command that fetches them, as `runnable` takes it."""
    beyond: int = 0
    """How many more there are than `lines`."""
    only_names: bool = False
    """Whether its lines only name things, which then count as left out even where the names are shown."""

    @property
    def text(self) -> str:
        """All of it, or nothing where it has no lines."""
        return _listed(self, [Pick(self, place) for place in range(len(self.lines))])


class Pick(NamedTuple):
    """A line to show, and how much of it."""

    holder: SubjectLines | Listing
    place: int
    limit: int | None = None
    """The bytes after which its text is cut short."""
    earlier: int | None = SHOWN_EARLIER
    """How many of its earlier values are named. None is all."""


NAME = -1
"""The place of a pick that shows only the name of its subject."""

_Chosen = dict[tuple[SubjectLines | Listing, int], Pick]


class ContextPage:
    """A context that is being filled. Whatever is taken, its `text` stays within the budget.

    The listings `above` and `below` stand before and after the subjects. A `detailed` page gives each line its
    reference and its own date, and leaves what is due with its subject.
    """

    def __init__(
        self,
        view: View,
        budget: int,
        opening: str,
        subjects: Sequence[SubjectLines],
        above: Sequence[Listing] = (),
        below: Sequence[Listing] = (),
        *,
        detailed: bool = False,
    ) -> None:
        self.budget, self.subjects = budget, list(subjects)
        """`subjects` are in the order in which they are shown."""
        self.opening = opening if size(opening) <= (most := max(budget // 2, 200)) else _cut(opening, most) + "\n"
        self._zone, self._above, self._below, self._is_detailed = view.zone, above, below, detailed
        self.is_brief = budget < BRIEF
        """Whether its last line only says that something was left out."""
        self._has_legend = budget >= BRIEF and not detailed
        self._sizes = {each: _section_sizes(each) for each in subjects}
        self._totals = sum(self._sizes.values(), Counter())
        self._chosen: _Chosen = {}
        self._characters = 0
        """The least that the chosen lines take."""
        # A page is laid out many times while it is filled.
        self._subject, self._line = cache(self._lay_out_subject), cache(self._word_line)
        self._command = cache(runnable)

    # Filling it

    def take_all(self, picks: Iterable[Pick], room: int | None = None) -> bool:
        """Show all of these lines or none, so that the page has at most `room` bytes. Returns whether they fit."""
        room = room or self.budget
        chosen, at_least = dict(self._chosen), self._characters
        for pick in picks:
            key = pick.holder, pick.place
            at_least += 0 if key in chosen else _characters(pick)
            chosen[key] = _fuller(chosen[key], pick) if key in chosen else pick
            if at_least > max(room, self._characters):
                return False  # Counting spares a large library the wording of lines that cannot fit.
        fits = chosen == self._chosen or size(self._text(chosen)) <= room
        if fits:
            self._chosen, self._characters = chosen, at_least
        return fits

    def take(self, picks: Iterable[Pick], room: int | None = None) -> bool:
        """Show as many of these lines as fit, the first first. Returns whether all did.

        Lines share their headings and dates, so only laying a page out tells its size. They are tried in batches, which
        grow while they fit and shrink when they do not.
        """
        waiting, batch, step, misses = iter(picks), list[Pick](), 16, 0
        while misses < MOST_MISSES:
            batch += islice(waiting, max(step - len(batch), 0))
            if not batch:
                break
            if self.take_all(batch[:step], room):
                batch, step = batch[step:], step * 2
            elif min(step, len(batch)) > 1:
                step = max(min(step, len(batch)) // 4, 1)
            else:
                batch, misses = batch[1:], misses + 1
        return not misses

    def clear(self) -> None:
        """Take every line off the page."""
        self._chosen, self._characters = {}, 0

    def cut_short(self) -> list[Pick]:
        """Return the picks that would show whole what the page has cut short."""
        return [pick._replace(limit=None) for pick in self._chosen.values() if _is_cut(pick)]

    def share_of_the_rest(self, share: float) -> int:
        """Return the size of the page once this share of its free room is used."""
        used = size(self.text)
        return used + int((self.budget - used) * share)

    # Laying it out

    @property
    def text(self) -> str:
        return clip(self._text(self._chosen), self.budget)

    @property
    def left_out(self) -> list[str]:
        """A phrase for each kind of thing that is not shown, with the call that fetches it."""
        return list(self._left_out(self._chosen))

    def _text(self, chosen: _Chosen) -> str:
        held: dict[SubjectLines | Listing, list[Pick]] = defaultdict(list)
        for pick in sorted(chosen.values(), key=lambda pick: pick.place):
            if pick.place != NAME:
                held[pick.holder].append(pick)
        shown = [subject for subject in self.subjects if subject in held]
        sections = [
            self.opening + (_LEGEND if self._has_legend and shown else ""),
            *(_listed(listing, held[listing]) for listing in self._above),
            self._due(shown, held),
            *(self._subject(subject, tuple(held[subject])) for subject in shown),
            self._names([each for each in self.subjects if each not in held], chosen),
            *(_listed(listing, held[listing]) for listing in self._below),
            self._closing(chosen),
        ]
        return "\n".join(filter(None, sections))

    def _is_due(self, subject: SubjectLines, place: int) -> bool:
        """Whether a line stands with the others that are due, and not with its subject."""
        return not self._is_detailed and place in subject.timings and subject.timings[place].kind != "passed"

    def _due(self, subjects: Sequence[SubjectLines], held: Mapping[SubjectLines | Listing, Sequence[Pick]]) -> str:
        due = [(each, pick) for each in subjects for pick in held[each] if self._is_due(each, pick.place)]
        lines = []
        for subject, pick in sorted(due, key=lambda pair: pair[0].timings[pair[1].place].day):
            statement = subject.statements[pick.place]
            whose = ", ".join(filter(None, [_title(subject), statement.heading, self._day(statement)]))
            lines.append(f"{self._word(statement, pick)} ({whose}; {subject.timings[pick.place].words})\n")
        return f"## Overdue and coming up\n{''.join(lines)}" if lines else ""

    def _lay_out_subject(self, subject: SubjectLines, picks: Sequence[Pick]) -> str:
        text, start = "", 0
        for section, count in self._sizes[subject].items():
            places = range(start, start + count)
            lines = "".join(self._lines(subject, places, [pick for pick in picks if pick.place in places]))
            if lines and section.title:
                text += section.title + (" " if lines.startswith("[") else "\n")
            text, start = text + lines, places.stop
        return f"## {_title(subject)}\n{text}" if text else ""

    def _lines(self, subject: SubjectLines, places: range, picks: Sequence[Pick]) -> Iterator[str]:
        """Yield a section's chosen lines under their headings, with a mark wherever others are left out."""
        expected, missing, heading, day = places.start, 0, "", ""
        for pick in picks:
            missing, expected = missing + pick.place - expected, pick.place + 1
            if self._is_due(subject, pick.place):
                continue
            statement = subject.statements[pick.place]
            if missing:
                yield f"[{missing} more]\n"
            before, day = day, self._day(statement)
            # A daily note's heading starts with its day, which the line shows anyway.
            title = statement.heading.removeprefix(day).lstrip(" ›:-–—") if statement.imported else statement.heading
            if title and (missing or statement.heading != heading):
                yield f"- {title}:\n"
            is_dated = not self._has_legend or day != before
            line = self._line(subject, pick, is_dated=is_dated)
            yield _indented(line) + "\n" if title else line + "\n"
            missing, heading = 0, statement.heading
        if missing := missing + places.stop - expected:
            yield f"[{missing} more]\n"

    def _word_line(self, subject: SubjectLines, pick: Pick, *, is_dated: bool) -> str:
        """Word a line with what is known about it. On a detailed page, its other values follow it."""
        statement = subject.statements[pick.place]
        line = self._described(statement, pick, subject.timings.get(pick.place), is_dated=is_dated)
        others = statement.with_values()[1:] if self._is_detailed and pick.earlier is None else ()
        return "\n".join([line, *(_indented(self._described(each, pick)) for each in others)])

    def _described(
        self, statement: Statement, pick: Pick, timing: Timing | None = None, *, is_dated: bool = True
    ) -> str:
        asides = [self._day(statement) if is_dated else "", timing.words if timing else ""]
        asides += ["pinned"] if self._is_detailed and statement.pinned else []
        aside = "; ".join(filter(None, asides))
        line = self._word(statement, pick) + (f" ({aside})" if aside else "")
        return with_reference(line, statement.ref) if self._is_detailed else line

    def _word(self, statement: Statement, pick: Pick) -> str:
        """Word a statement as one bullet with its remarks, of which nothing reads as part of the page."""
        lines = _cut(_own_text(statement), pick.limit).split("\n")
        if any(map(is_structure, lines)):
            lines = quoted(lines).split("\n")
        first = lines[0] if lines[0].startswith("- ") else f"- {lines[0].removeprefix('* ')}"
        rest = (line if line.startswith("  ") or not line else f"  {line}" for line in lines[1:])
        return "\n".join([first, *rest]) + statement.remarks(SHOWN_EARLIER if self._is_detailed else pick.earlier)

    def _day(self, statement: Statement) -> str:
        return str(local_day(statement.time, self._zone) or "")

    def _names(self, others: Sequence[SubjectLines], chosen: _Chosen) -> str:
        names = [_title(subject) for subject in others if (subject, NAME) in chosen]
        more = f"; and {len(others) - len(names)} more" if len(names) < len(others) else ""
        return f"Other subjects: {'; '.join(names)}{more}.\n" if names else ""

    def _left_out(self, chosen: _Chosen) -> Iterator[str]:
        lines = [pick for pick in chosen.values() if pick.place != NAME]
        shown = Counter(
            _SECTIONS[holder.statements[place].kind] if isinstance(holder, SubjectLines) else holder
            for holder, place, *_ in lines
        )
        for section, count in self._totals.items():
            if count > shown[section]:
                yield f"{counted(count - shown[section], section.noun)} ({self._command(section.source)})"
        for listing in (each for each in (*self._above, *self._below) if each.noun):
            if missing := len(listing.lines) + listing.beyond - (0 if listing.only_names else shown[listing]):
                yield f"{counted(missing, listing.noun)} ({self._command(listing.source)})"
        if cut := sum(map(_is_cut, lines)):
            yield f"the ends of {cut} marked […]"

    def _closing(self, chosen: _Chosen) -> str:
        left_out = "; ".join(self._left_out(chosen))
        if not left_out:
            return "Left out: nothing that is current.\n"
        by_subject = self._command(BY_SUBJECT)
        if self.is_brief:
            pointer = f"Left out: see {by_subject}.\n"
            return pointer if size(self.opening + pointer) <= self.budget else "Left out: what did not fit.\n"
        is_named = by_subject in left_out or self._is_detailed
        return f"Left out: {left_out}.\n" if is_named else f"Left out: {left_out}. {by_subject} has a subject whole.\n"


def _section_sizes(subject: SubjectLines) -> Counter[_Section]:
    others = (each.kind for each in subject.statements.notable.values() if each.kind != "record")
    return Counter({_SECTIONS["record"]: len(subject.statements.record)}) + Counter(map(_SECTIONS.__getitem__, others))


def size(text: str) -> int:
    """Return the bytes that a text takes."""
    return len(text.encode(errors="replace"))


def clip(text: str, limit: int) -> str:
    """Return as much of a text as has at most this many bytes."""
    return text[:limit].encode(errors="replace")[:limit].decode(errors="ignore")


def _cut(text: str, limit: int | None) -> str:
    return text if limit is None or size(text) <= limit else clip(text, limit).rstrip() + " […]"


def _whole(pick: Pick) -> str:
    """Return the text of a pick's line."""
    holder, place = pick.holder, pick.place
    return holder.lines[place] if isinstance(holder, Listing) else _own_text(holder.statements[place])


def _own_text(statement: Statement) -> str:
    """Return a statement's text without the episodes that it cites, or a quotation that its remarks give."""
    return cited_in(statement.text if statement.unchecked is None else without_said(statement.text))[0].strip()


def _characters(pick: Pick) -> int:
    """Return a number of bytes that showing a pick takes at least."""
    if pick.place == NAME:
        return 0
    return len(_cut(_whole(pick), pick.limit))


def _is_cut(pick: Pick) -> bool:
    return pick.limit is not None and size(_whole(pick)) > pick.limit


def _fuller(one: Pick, other: Pick) -> Pick:
    """Return the pick that shows all that either of two picks of one line does."""

    def larger(first: int | None, second: int | None) -> int | None:
        return None if first is None or second is None else max(first, second)

    return one._replace(limit=larger(one.limit, other.limit), earlier=larger(one.earlier, other.earlier))


def _listed(listing: Listing, picks: Sequence[Pick]) -> str:
    lines = "".join(_cut(listing.lines[pick.place], pick.limit) + "\n" for pick in picks)
    return listing.opening + lines if lines else ""


def _title(subject: SubjectLines) -> str:
    return one_line(subject.name)


def _indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")
