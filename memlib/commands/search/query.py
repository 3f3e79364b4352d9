"""A query as the index answers it: each of its words, with the items that hold it in one way or another."""

from collections.abc import Iterable, Mapping, Sequence, Set
from datetime import datetime, timedelta
from math import log
from typing import NamedTuple

from memlib.commands.search.database import Database
from memlib.english import vocabulary
from memlib.english.forms import identifiers, other_forms, spellings, with_plain_numbers
from memlib.english.periods import DaySpan, Period, periods
from memlib.english.terms import sought
from memlib.format.times import zone_of

EVERYDAY = 0.7
"""The worth of a word that occurs in talk about anything, however few lines of a small library have it."""
LONGEST = 2000
"""Times and phrases are looked for this far into a query."""


class Term(NamedTuple):
    """A word of the query, with the IDs of the items that hold it."""

    word: str
    weight: float
    """The higher, the fewer items hold it."""
    in_text: Set[int]
    in_forms: Set[int]
    """The items that have only another form of it."""
    in_about: Set[int]
    """The items that have it in their subject, title or heading, or are of the time that it names."""
    is_time: bool = False


class Query:
    """A query's text, and its terms."""

    def __init__(self, text: str, terms: Sequence[Term]) -> None:
        self.text, self.terms = text, terms
        self.words = {term.word for term in terms}
        self.times = [term for term in terms if term.is_time]


def read_query(database: Database, text: str, now: datetime, *, history: bool) -> Query:
    """Look up a query's words. The words of `three months ago` are one term, if any line is of that time."""
    words, terms = sought(with_plain_numbers(text)), []
    lookup = Lookup(database, text, now, history=history)
    for period in lookup.periods:
        if period.is_relative and (term := lookup.time(period)):
            words = [word for word in words if word not in period.words]
            terms.append(term)
    return Query(text[:LONGEST], [*map(lookup.term, words), *terms])


class Lookup:
    """Finds the items that hold the words of one text."""

    def __init__(self, database: Database, text: str, now: datetime, *, history: bool) -> None:
        self._database, self._zone, self._history = database, zone_of(now), history
        self._total = database.count(history=history)
        self._parts: Mapping[str, list[str]] = dict(identifiers(text[:LONGEST]))
        self.periods = periods(text[:LONGEST], now.date())

    def term(self, word: str, *, in_any_form: bool = True) -> Term:
        """Return a word's term."""
        written = [word, *spellings(word), *([" ".join(self._parts[word])] if word in self._parts else [])]
        in_text, in_about = self._holders(written, "text"), self._holders(written, "about")
        forms = other_forms(word, self._database.words) if in_any_form else []
        in_forms = self._holders(forms, "text about") - in_text - in_about
        named = (period for period in self.periods if not period.is_relative and word in period.words)
        dated = self._said_in(span for period in named for span in period.spans)
        in_about |= dated
        bases = vocabulary.bases(word)
        is_everyday = not dated and (bases & vocabulary.EVERYDAY or bases & vocabulary.EMPTY)
        weight = rarity(len(in_text | in_about or in_forms), self._total) * (EVERYDAY if is_everyday else 1)
        return Term(word, weight, in_text, in_forms, in_about, is_time=bool(dated))

    def time(self, period: Period) -> Term | None:
        """Return the term of a time that is counted from today, or None if no line is of that time.

        A line is so if it was said then, or gives one of those days in full.
        """
        [(first, last)], phrase = period.spans, " ".join(period.words)
        days = (first + timedelta(step) for step in range(min((last - first).days + 1, 31)))
        dated = self._said_in(period.spans) | self._holders([f"{day:%Y %m %d}" for day in days], "text")
        if not dated:
            return None
        in_forms = self._holders([phrase], "text") - dated
        return Term(phrase, rarity(len(dated), self._total), set(), in_forms, dated, is_time=True)

    def _holders(self, phrases: Sequence[str], columns: str) -> set[int]:
        return self._database.holders(phrases, columns, history=self._history)

    def _said_in(self, spans: Iterable[DaySpan]) -> set[int]:
        return {id for span in spans for id in self._database.said_in(*span, self._zone, history=self._history)}


def rarity(holders: int, total: int) -> float:
    """Return BM25's weight of a word that so many of all the items hold."""
    return log(1 + (total - holders + 0.5) / (holders + 0.5))
