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
from memlib.format.state import quoted
from memlib.format.times import local_day
from memlib.view.statements import SHOWN_EARLIER, Statement, StatementKind
from memlib.view.view import View

BRIEF = 1500
"""Below this budget a page explains nothing, and does not count what it left out."""
MOST_MISSES = 6
"""After so many lines that did not fit, a page counts as full."""

_LEGEND = (
    "Lines are oldest first, and an undated one has the date of the line above. "
    "[N more] marks lines left out, which may outdate those above it.\n"
)
_BY_SUBJECT = "`memlib context --subject NAME`"


class _Section(NamedTuple):
    """One of the three parts of a subject."""

    title: str
    noun: str
    source: str


_STATE = _Section("State:", "state item", f"`memlib read {SHORT_TERM}`")
_SECTIONS: dict[StatementKind, _Section] = {
    "record": _Section("", "record line", _BY_SUBJECT),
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
    """The call that fetches them."""
    beyond: int = 0
    """How many more there are than `lines`."""

    @property
    def text(self) -> str:
        """All of it, or nothing where it has no lines."""
        return _listed(self, [Choice(self, place) for place in range(len(self.lines))])


class Choice(NamedTuple):
    """A line to show, and how much of it."""

    holder: SubjectLines | Listing
    place: int
    limit: int | None = None
    """The bytes after which its text is cut short."""
    earlier: int | None = SHOWN_EARLIER
    """How many of its earlier values are named. None is all."""


NAME = -1
"""The place of a choice that shows only the name of its subject."""

_Chosen = dict[tuple[SubjectLines | Listing, int], Choice]


class Page:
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
        self._sizes = {each: Counter(_SECTIONS[line.kind] for line in each.statements) for each in subjects}
        self._totals = sum(self._sizes.values(), Counter())
        self._chosen: _Chosen = {}
        self._characters = 0
        """The least that the chosen lines take."""
        # A page is laid out many times while it is filled.
        self._subject, self._line = cache(self._lay_out_subject), cache(self._word_line)

    # Filling it

    def take_all(self, choices: Iterable[Choice], room: int | None = None) -> bool:
        """Show all of these lines or none, so that the page has at most `room` bytes. Returns whether they fit."""
        room = room or self.budget
        chosen, at_least = dict(self._chosen), self._characters
        for choice in choices:
            key = choice.holder, choice.place
            at_least += 0 if key in chosen else _characters(choice)
            chosen[key] = _fuller(chosen[key], choice) if key in chosen else choice
            if at_least > max(room, self._characters):
                return False  # Counting spares a large library the wording of lines that cannot fit.
        fits = chosen == self._chosen or size(self._text(chosen)) <= room
        if fits:
            self._chosen, self._characters = chosen, at_least
        return fits

    def take(self, choices: Iterable[Choice], room: int | None = None) -> bool:
        """Show as many of these lines as fit, the first first. Returns whether all did.

        Lines share their headings and dates, so only laying a page out tells its size. They are tried in batches, which
        grow while they fit and shrink when they do not.
        """
        waiting, batch, step, misses = iter(choices), list[Choice](), 16, 0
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

    def cut_short(self) -> list[Choice]:
        """Return the choices that would show whole what the page has cut short."""
        return [choice._replace(limit=None) for choice in self._chosen.values() if _is_cut(choice)]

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
        held: dict[SubjectLines | Listing, list[Choice]] = defaultdict(list)
        for choice in sorted(chosen.values(), key=lambda choice: choice.place):
            if choice.place != NAME:
                held[choice.holder].append(choice)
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

    def _due(self, subjects: Sequence[SubjectLines], held: Mapping[SubjectLines | Listing, Sequence[Choice]]) -> str:
        due = [(each, choice) for each in subjects for choice in held[each] if self._is_due(each, choice.place)]
        lines = []
        for subject, choice in sorted(due, key=lambda pair: pair[0].timings[pair[1].place].day):
            statement = subject.statements[choice.place]
            whose = ", ".join(filter(None, [_title(subject), statement.heading, self._day(statement)]))
            lines.append(f"{self._word(statement, choice)} ({whose}; {_timed(subject.timings[choice.place])})\n")
        return f"## Overdue and coming up\n{''.join(lines)}" if lines else ""

    def _lay_out_subject(self, subject: SubjectLines, choices: Sequence[Choice]) -> str:
        text, start = "", 0
        for section, count in self._sizes[subject].items():
            places = range(start, start + count)
            lines = "".join(self._lines(subject, places, [choice for choice in choices if choice.place in places]))
            if lines and section.title:
                text += section.title + (" " if lines.startswith("[") else "\n")
            text, start = text + lines, places.stop
        return f"## {_title(subject)}\n{text}" if text else ""

    def _lines(self, subject: SubjectLines, places: range, choices: Sequence[Choice]) -> Iterator[str]:
        """Yield a section's chosen lines under their headings, with a mark wherever others are left out."""
        expected, missing, heading, day = places.start, 0, "", ""
        for choice in choices:
            missing, expected = missing + choice.place - expected, choice.place + 1
            if self._is_due(subject, choice.place):
                continue
            statement = subject.statements[choice.place]
            if missing:
                yield f"[{missing} more]\n"
            if statement.heading and (missing or statement.heading != heading):
                yield f"- {statement.heading}:\n"
            before, day = day, self._day(statement)
            is_dated = not self._has_legend or day != before
            line = self._line(subject, choice, is_dated=is_dated)
            yield _indented(line) + "\n" if statement.heading else line + "\n"
            missing, heading = 0, statement.heading
        if missing := missing + places.stop - expected:
            yield f"[{missing} more]\n"

    def _word_line(self, subject: SubjectLines, choice: Choice, *, is_dated: bool) -> str:
        """Word a line with what is known about it. On a detailed page, its other values follow it."""
        statement = subject.statements[choice.place]
        line = self._described(statement, choice, subject.timings.get(choice.place), is_dated=is_dated)
        others = statement.with_values()[1:] if self._is_detailed and choice.earlier is None else ()
        return "\n".join([line, *(_indented(self._described(each, choice)) for each in others)])

    def _described(
        self, statement: Statement, choice: Choice, timing: Timing | None = None, *, is_dated: bool = True
    ) -> str:
        asides = [self._day(statement) if is_dated else "", _timed(timing) if timing else ""]
        asides += ["pinned"] if self._is_detailed and statement.pinned else []
        aside = "; ".join(filter(None, asides))
        line = self._word(statement, choice) + (f" ({aside})" if aside else "")
        return with_reference(line, statement.ref) if self._is_detailed else line

    def _word(self, statement: Statement, choice: Choice) -> str:
        """Word a statement as one bullet with its remarks, of which nothing reads as part of the page."""
        lines = _cut(cited_in(statement.text)[0].strip(), choice.limit).split("\n")
        if any(map(is_structure, lines)):
            lines = quoted(lines).split("\n")
        first = lines[0] if lines[0].startswith("- ") else f"- {lines[0].removeprefix('* ')}"
        rest = (line if line.startswith("  ") or not line else f"  {line}" for line in lines[1:])
        return "\n".join([first, *rest]) + statement.remarks(SHOWN_EARLIER if self._is_detailed else choice.earlier)

    def _day(self, statement: Statement) -> str:
        return str(local_day(statement.time, self._zone) or "")

    def _names(self, others: Sequence[SubjectLines], chosen: _Chosen) -> str:
        names = [_title(subject) for subject in others if (subject, NAME) in chosen]
        more = f"; and {len(others) - len(names)} more" if len(names) < len(others) else ""
        return f"Other subjects: {'; '.join(names)}{more}.\n" if names else ""

    def _left_out(self, chosen: _Chosen) -> Iterator[str]:
        lines = [choice for choice in chosen.values() if choice.place != NAME]
        shown = Counter(
            _SECTIONS[holder.statements[place].kind] if isinstance(holder, SubjectLines) else holder
            for holder, place, *_ in lines
        )
        for section, count in self._totals.items():
            if count > shown[section]:
                yield f"{counted(count - shown[section], section.noun)} ({section.source})"
        for listing in (each for each in (*self._above, *self._below) if each.noun):
            if missing := len(listing.lines) + listing.beyond - shown[listing]:
                yield f"{counted(missing, listing.noun)} ({listing.source})"
        if cut := sum(map(_is_cut, lines)):
            yield f"the ends of {cut} marked […]"

    def _closing(self, chosen: _Chosen) -> str:
        left_out = "; ".join(self._left_out(chosen))
        if not left_out:
            return "Left out: nothing that is current.\n"
        if self.is_brief:
            return f"Left out: see {_BY_SUBJECT}.\n"
        is_named = _BY_SUBJECT in left_out or self._is_detailed
        return f"Left out: {left_out}.\n" if is_named else f"Left out: {left_out}. {_BY_SUBJECT} has a subject whole.\n"


def size(text: str) -> int:
    """Return the bytes that a text takes."""
    return len(text.encode(errors="replace"))


def clip(text: str, limit: int) -> str:
    """Return as much of a text as has at most this many bytes."""
    return text[:limit].encode(errors="replace")[:limit].decode(errors="ignore")


def _cut(text: str, limit: int | None) -> str:
    return text if limit is None or size(text) <= limit else clip(text, limit).rstrip() + " […]"


def _whole(choice: Choice) -> str:
    """Return the text of a choice's line, without the names of the episodes that it cites."""
    holder, place = choice.holder, choice.place
    return holder.lines[place] if isinstance(holder, Listing) else cited_in(holder.statements[place].text)[0].strip()


def _characters(choice: Choice) -> int:
    """Return a number of bytes that showing a choice takes at least."""
    if choice.place == NAME:
        return 0
    return len(_cut(_whole(choice), choice.limit))


def _is_cut(choice: Choice) -> bool:
    return choice.limit is not None and size(_whole(choice)) > choice.limit


def _fuller(one: Choice, other: Choice) -> Choice:
    """Return the choice that shows all that either of two choices of one line does."""

    def larger(first: int | None, second: int | None) -> int | None:
        return None if first is None or second is None else max(first, second)

    return one._replace(limit=larger(one.limit, other.limit), earlier=larger(one.earlier, other.earlier))


def _listed(listing: Listing, choices: Sequence[Choice]) -> str:
    lines = "".join(_cut(listing.lines[choice.place], choice.limit) + "\n" for choice in choices)
    return listing.opening + lines if lines else ""


def _title(subject: SubjectLines) -> str:
    return one_line(subject.name)


def _indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")
