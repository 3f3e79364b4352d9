"""Questions: what memlib cannot tell by itself, and so asks. They are derived from the view, and stored nowhere."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from memlib.english.dates import named_days
from memlib.english.keywords import keywords
from memlib.english.terms import words_of
from memlib.format.addendum import GENERAL
from memlib.format.keys import name_key, spoken_name, stem, subject_key
from memlib.format.markdown import one_line
from memlib.format.projects import address_in, short_name
from memlib.format.record import headline_words
from memlib.format.references import reference
from memlib.format.state import CARRY, UNMATCHED_DROP
from memlib.format.times import LONG_AGO, is_unconfirmed, local_day, zone_of
from memlib.lazy import cached_property
from memlib.view.facts import agree
from memlib.view.related import Alike, Match, meant_items, outdated, outdated_in_meaning
from memlib.view.routing import THE_USER
from memlib.view.statements import SHOWN_EARLIER, Statement
from memlib.view.view import View

QuestionKind = Literal[
    "unchecked", "conflict", "outdated", "earlier", "similar", "drop", "overdue", "passed", "subjects", "unconfirmed"
]

_URGENCY: Sequence[QuestionKind] = (
    "unchecked",
    "conflict",
    "outdated",
    "earlier",
    "similar",
    "drop",
    "overdue",
    "subjects",
    "passed",
    "unconfirmed",
)
_ORDINALS = ("first", "second", "third")
_UNOWNED = frozenset(map(subject_key, (GENERAL, "preferences")))
"""The subjects under which memlib itself files what it cannot give to anybody else, and so may be the user's."""
_VOWELS = dict.fromkeys(map(ord, "aeiouy"))
MOST_CITED = 6
"""How many earlier values the text of a question quotes. Its `lines` have all."""
MOST_QUOTED = 300
"""How many characters of a line the text of a question quotes."""


class QuotedLine(NamedTuple):
    """A line that a question is about."""

    ref: str
    text: str
    """Its words on one line, after its heading."""
    subject: str | None
    date: date | None
    """The day on which it was said or last confirmed, in the user's time zone."""


class Choice(NamedTuple):
    """One answer to a question, and what filing it does."""

    meaning: str
    ends: Sequence[Statement] = ()
    keeps: Sequence[Statement] = ()
    because: Statement | None = None
    """The later line for which the others end."""
    joins: bool | None = None
    """Whether the question's two subjects are one."""


class Question:
    """Something that only a person or an assistant can settle.

    Most questions are only counted, so one is worded when its text is first asked for.
    """

    _fields = ("id", "kind", "subject", "text", "lines", "choices")
    """What a result in JSON has of it."""

    def __init__(
        self, kind: QuestionKind, statements: Sequence[Statement], now: datetime, subjects: Sequence[str] = ()
    ) -> None:
        self.kind, self.statements, self._now = kind, statements, now
        self.subjects = subjects or [each.subject or GENERAL for each in statements]
        self.subject = self.subjects[0]

    def __repr__(self) -> str:
        return f"Question({self.id}, {self.kind}: {self.text})"

    @cached_property
    def id(self) -> str:
        """A short name that stays the same for as long as the question is about the same lines."""
        about = [each.ref for each in self.statements] or map(subject_key, self.subjects)
        return "q" + reference(self.kind, "", " ".join(sorted(about)))

    @property
    def lines(self) -> list[QuotedLine]:
        """The lines that it is about, those in doubt first."""
        return [QuotedLine(each.ref, _words(each), each.subject, self._day(each)) for each in self.statements]

    @property
    def choices(self) -> list[str]:
        """The words that answer it."""
        return list(self.options)

    @property
    def options(self) -> dict[str, Choice]:
        """What each of its choices does."""
        return self._wording[1]

    @property
    def asks(self) -> str:
        """The question without its choices."""
        return self._wording[0]

    @property
    def only_guesses(self) -> bool:
        """Whether it offers items for a drop merely because their subject has few, with no word in common."""
        if self.kind != "drop":
            return False
        drop, *items = (keywords(each.text.removeprefix(UNMATCHED_DROP)) for each in self.statements)
        return bool(items) and all(map(drop.isdisjoint, items))

    @property
    def text(self) -> str:
        """The question, with all that is needed to answer it and what each choice does."""
        choices = "; ".join(f"{word} ({choice.meaning})" for word, choice in self.options.items())
        return f"{self.asks} Choose: {choices}."

    @cached_property
    def _wording(self) -> tuple[str, dict[str, Choice]]:
        if self.kind == "subjects":
            return self._on_subjects()
        if self.kind == "unchecked":
            return self._on_reading(self.statements[0])
        if self.kind == "drop":
            return self._on_drop(self.statements[0], self.statements[1:])
        if self.kind in ("conflict", "similar"):
            return self._on_two_values(*self.statements)
        if self.kind == "earlier" and len(self.statements) > 1:
            return self._on_earlier_values(self.statements[:-1], self.statements[-1])
        return self._on_one_line(self.statements[0], self.statements[1:])

    def _on_subjects(self) -> tuple[str, dict[str, Choice]]:
        other, name = map(one_line, self.subjects)
        return f"Are the subjects “{other}” and “{name}” one and the same?", {
            "same": Choice(f"the next pass makes “{other}” another name for “{name}”", joins=True),
            "different": Choice("they stay apart", joins=False),
        }

    def _on_reading(self, fact: Statement) -> tuple[str, dict[str, Choice]]:
        asks = f"A model read “{fact.unchecked}” as {self._cite(fact)}, which memlib cannot check in that language."
        return f"{asks} Did the user say that, and not of somebody else?", {
            "keep": Choice("it is right, and is believed from now on", keeps=[fact]),
            "end": Choice("it is wrong or about somebody else, and becomes history", [fact]),
        }

    def _on_drop(self, report: Statement, items: Sequence[Statement]) -> tuple[str, dict[str, Choice]]:
        asks = f"The drop {self._cite(report)} matched no item, so nothing was removed."
        options = {
            word: Choice(f"end {self._cite(item)}", [item, report])
            for word, item in zip(_ORDINALS, items, strict=False)
        }
        options["none"] = Choice("set the drop aside, and end no item", [report])
        if self.only_guesses:
            return f"{asks} No item has its words, so it may have meant none. Did it mean one all the same?", options
        return f"{asks} {'Which item did it mean, if any?' if items else 'No item is like it.'}", options

    def _on_two_values(self, old: Statement, new: Statement) -> tuple[str, dict[str, Choice]]:
        is_conflict = self.kind == "conflict"
        opening = "The correction " if is_conflict else ""
        return f"{opening}{self._cite(old)} was followed by {self._cite(new)}. Which holds?", {
            "both": Choice("keep both", keeps=[new if is_conflict else old]),
            "latest": Choice("end the earlier one", [old], because=new),
            "earlier": Choice("end the latest one", [new], because=old),
        }

    def _on_earlier_values(self, olds: Sequence[Statement], new: Statement) -> tuple[str, dict[str, Choice]]:
        earlier = "the earlier one" if len(olds) == 1 else f"the {len(olds)} earlier ones"
        cited = [self._cite(old) for old in olds[:MOST_CITED]]
        if len(olds) > MOST_CITED:
            cited.append(f"{len(olds) - MOST_CITED} older values")
        asks = f"{self._cite(new)} came after {' and '.join(cited)}."
        return f"{asks} Does it add to {earlier}, or take over?", {
            "both": Choice(f"keep {earlier} beside it", keeps=olds),
            "latest": Choice(f"end {earlier}", olds, because=new),
        }

    def _on_one_line(self, old: Statement, later: Sequence[Statement]) -> tuple[str, dict[str, Choice]]:
        timing = old.timing(self._now)
        doubts = {
            "outdated": f"was followed by {' and '.join(map(self._cite, later))}",
            "earlier": "was followed by another value, which has gone since",
            "overdue": f"was due on {timing and timing.day}",
            "passed": f"names a day that has passed, {timing and timing.day}",
            "unconfirmed": "has not been confirmed since",
        }
        return f"{self._cite(old)} {doubts[self.kind]}. Does {'the first' if later else 'it'} still hold?", {
            "keep": Choice("it is still true or still open", keeps=[old]),
            "end": Choice(
                "all of it is done or no longer true, and it becomes history", [old], because=next(iter(later), None)
            ),
        }

    def _cite(self, statement: Statement) -> str:
        words = _words(statement)
        words = words if len(words) <= MOST_QUOTED else f"{words[:MOST_QUOTED]}…"
        return f"“{words}” ({one_line(statement.subject or GENERAL)}, {self._day(statement) or 'undated'})"

    def _day(self, statement: Statement) -> date | None:
        return local_day(statement.time, zone_of(self._now))


def _words(statement: Statement) -> str:
    """Return a statement's first line without its tag, after its heading."""
    words = headline_words(statement.text.replace(UNMATCHED_DROP, "- ", 1))
    return f"{statement.heading} › {words}" if statement.heading else words


Ask = Callable[[View], Sequence[Question]]
"""A function that gives a view's open questions."""


def questions(view: View, days: int, alike: Alike | None = None) -> list[Question]:
    """Return the open questions, the most important first. After `days` an item that nobody has confirmed is one.

    A line is in one question at a time, so that no two answers can contradict each other. Any other question about it
    comes up once that one is answered. With `alike` there are more questions, and no others give way to those.
    """
    pairs = _alike_subjects(view)
    found = [
        *_about_values(view),
        *_about_similar_keys(view, pairs),
        *_about_drops(view),
        *_about_later_lines(view, outdated(view.concordance, view.answers)),
        *_about_dates(view, days),
        *(Question("subjects", (), view.now, pair) for pair in pairs),
    ]
    by_meaning = outdated_in_meaning(view.concordance, view.answers, alike) if alike else []
    asked: set[str] = set()
    chosen = []
    for question in *sorted(found, key=_importance), *_about_later_lines(view, by_meaning):
        refs = [each.ref for each in question.statements]
        if asked.isdisjoint(refs):
            asked.update(refs)
            chosen.append(question)
    return sorted(chosen, key=_importance)


def _importance(question: Question) -> tuple[bool, int]:
    """Return the key that sorts facts and the user's own words before passing state."""
    lasts = any(each.fact or each.pinned or each.is_stated for each in question.statements[:1])
    return not lasts, _URGENCY.index(question.kind)


def _about_values(view: View) -> Iterator[Question]:
    """Ask about all that a statement is shown with: a conflict, earlier values, and later lines."""
    for each in sorted(view.notable, key=lambda each: each.time):
        if each.unchecked is not None:
            yield Question("unchecked", [each], view.now)
        if each.disputed_by:
            yield Question("conflict", [each, each.disputed_by[-1]], view.now)
        elif each.earlier:
            yield Question("earlier", [*each.earlier, each], view.now)
        elif each.later:
            yield Question("outdated", [each, *each.later[:SHOWN_EARLIER]], view.now)
        elif each.is_earlier:
            yield Question("earlier", [each], view.now)


def _about_later_lines(view: View, matches: Sequence[Match]) -> Iterator[Question]:
    for _, old, new in matches:
        if not (old.earlier or old.disputed_by):
            yield Question("outdated", [old, new], view.now)


def _about_drops(view: View) -> Iterator[Question]:
    """Ask which item was meant by each drop that matched nothing."""
    reports = [each for each in view.notable if each.kind == "report"]
    items = [each for each in view.notable if each.kind == "item"]
    for report, candidates in meant_items(reports, items, view.core.routing) if reports else ():
        # One that is not kept in state goes with the next pass, and needs no answer to do so.
        if candidates or report.is_in_state:
            yield Question("drop", [report, *candidates[: len(_ORDINALS)]], view.now)


def _about_dates(view: View, days: int) -> Iterator[Question]:
    """Ask about the items whose days have passed, or that nobody has confirmed for so many days."""
    items = (each for each in view.notable if each.kind == "item" and not (each.is_earlier or each.earlier))
    for item in sorted(items, key=lambda each: each.time):
        timing = item.timing(view.now)
        if item.text.startswith(CARRY) or (timing and timing.kind == "coming"):
            continue
        if timing and not _is_kept_after(item, timing.day, view):
            yield Question("overdue" if timing.kind == "overdue" else "passed", [item], view.now)
        elif is_unconfirmed(item.time, view.now, days) and not item.pinned:
            yield Question("unconfirmed", [item], view.now)


def _is_kept_after(item: Statement, day: date, view: View) -> bool:
    """Whether somebody has said that an item still holds, knowing that its day had passed."""
    kept = local_day(view.answers.kept(item) or LONG_AGO, view.zone)
    # An answer renews the item's time, and with that a day like `tomorrow`, which would then pass again.
    return kept is not None and (kept > day or not named_days(item.text, kept))


def _about_similar_keys(view: View, alike: Sequence[tuple[str, str]]) -> Iterator[Question]:
    """Ask about two values that would have met, had their keys or their subjects been spelt alike."""
    routing, answers = view.core.routing, view.answers
    joined = {routing.key(other): routing.key(name) for other, name in alike}
    groups = defaultdict(list)
    for each in view.notable:
        if each.fact and each.fact.marker != "no longer" and not each.is_earlier:
            key = routing.key(each.subject or GENERAL)
            is_the_users = key in _UNOWNED or routing.owner(each.subject or GENERAL) == THE_USER
            groups[THE_USER if is_the_users else joined.get(key, key), each.heading, _outline(each.fact.key)].append(
                each
            )
    for group in (group for group in groups.values() if len(group) > 1):
        for old, new in pairwise(sorted(group, key=lambda each: each.time)):
            assert old.fact and new.fact
            has_one_key = name_key(old.fact.key) == name_key(new.fact.key)
            have_met = has_one_key and routing.same_owner(old.subject or GENERAL, new.subject or GENERAL)
            is_settled = new.fact.marker == "also" or answers.holds_despite(old, new.time)
            if not (have_met or is_settled or agree(old.fact, new.fact)):
                yield Question("similar", [old, new], view.now)


def _alike_subjects(view: View) -> list[tuple[str, str]]:
    """Return the unanswered pairs of subjects that look like one, the name that was used first coming second.

    Two look alike if they are spelt nearly alike, or if one is the start or end of the other and of no third. A
    project looks like its short name alone.
    """
    routing = view.core.routing
    first_used: dict[str, datetime] = {}
    for subject, time in [*((each.subject, each.time) for each in view.notable), *view.concordance.oldest()]:
        if subject:
            first_used[subject] = min(time, first_used.get(subject, time))
    names = sorted(first_used, key=lambda name: (first_used[name], name))
    by_key = {routing.key(name): name for name in reversed(names)}
    spelt, longer = defaultdict(list), defaultdict(list)
    for name in by_key.values():
        if address := address_in(name):
            longer[subject_key(short_name(address))].append(name)
            continue
        spelt[_outline(spoken_name(name))].append(name)
        words = words_of(spoken_name(name))
        if len(words) > 1 and not any(map(str.isdigit, name)):
            for part in {words[0], words[-1], "".join(words[1:]), "".join(words[:-1])}:
                longer[part].append(name)
    pairs = [pair for group in spelt.values() for pair in pairwise(group)]
    pairs += ((name, longer[key][0]) for key, name in by_key.items() if len(longer[key]) == 1)
    return [
        (one, other) if first_used[one] > first_used[other] else (other, one)
        for one, other in pairs
        if frozenset(map(subject_key, (one, other))) not in view.answers.subjects and not routing.same_owner(one, other)
    ]


@lru_cache(maxsize=4096)
def _outline(name: str) -> tuple[str, ...]:
    """Return what two spellings of a key or a subject share, whatever their inflection, inner vowels and word order."""
    stems = map(stem, words_of(name))
    return tuple(sorted(word[0] + word[1:].translate(_VOWELS) if len(word) > 4 else word for word in stems))
