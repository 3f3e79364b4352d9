"""The few lines that bear on a prompt, or nothing.

A ranking always has a best line, so recall tests each line by itself: by its words in `relevance`, and where
embeddings are on by its closeness in meaning. The more lines a library has, the more it takes to pass, since one of
them will fit any prompt by chance.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from heapq import nlargest
from math import log10
from typing import NamedTuple

from memlib.commands.search.block import RecalledLines, is_given, recalled_lines
from memlib.commands.search.currency import Currency
from memlib.commands.search.database import HISTORY, Database, IndexedItem
from memlib.commands.search.query import Term
from memlib.commands.search.ranking import OWN, RankedItem, best_first
from memlib.commands.search.relevance import may_be_recalled, relevant, terms_of
from memlib.commands.search.searcher import Hit, Searcher
from memlib.english.prompts import Sentence, sentences
from memlib.english.terms import words_of
from memlib.format.projects import short_subject
from memlib.view.view import View

MARGIN, MARGIN_PER_DIGIT = 0.04, 0.12
"""How close in meaning a line must be, and how much closer for each tenfold of the lines of its kind."""
FEWEST = 20
"""A library with fewer lines asks as much as one with this many."""
OTHERS_MARGIN, IMPERSONAL_MARGIN = 0.21, 0.15
"""How much closer a line must be that is not the user's own word, and any line to a prompt that is not about them."""
FAR = 0.2
"""A line that passes by its words, and is less close than this in meaning, only shares words."""
SURE = 2.0
"""The relevance from which its words are enough all the same, as for a name that the model does not know."""
CANDIDATES = 40


class Request(NamedTuple):
    """A prompt, and what bounds the lines that are recalled for it."""

    prompt: str
    hits: int
    characters: int
    directory: str | None = None
    """Where the user is working. The lines of other projects are left out, unless the prompt names them."""
    given: str = ""
    """The contexts and recalled lines that the conversation has already."""


def recall(searcher: Searcher, request: Request) -> Iterator[RecalledLines]:
    """Yield the lines that bear on a prompt by their words, and then, if embeddings are on, a better choice.

    A prompt with no telling word opens neither the index nor the library's files.
    """
    asked = sentences(request.prompt) if request.hits > 0 and request.characters > 0 else []
    if not asked:
        return

    def by_words(database: Database, view: View) -> tuple[View, dict[str, Term], list[RankedItem], RecalledLines]:
        terms = terms_of(database, asked, view.now)
        ranked = relevant(database, asked, terms, request.prompt)
        return view, terms, ranked, _worded(searcher, database, view, request, ranked, terms)

    view, terms, ranked, found = searcher.with_index(by_words)
    yield found
    meaning = searcher.meaning()
    if meaning and (closeness := meaning.near_prompt(" ".join(sentence.text for sentence in asked))):

        def by_meaning(database: Database) -> RecalledLines:
            return _worded(searcher, database, view, request, _fused(database, asked, ranked, closeness), terms)

        yield searcher.with_index_as_it_is(by_meaning)


def _fused(
    database: Database, asked: Sequence[Sentence], by_words: Sequence[RankedItem], closeness: Mapping[str, float]
) -> list[RankedItem]:
    """Return the lines that pass either test, best first. In both, a score of 1 just passes."""
    more = 0 if any(sentence.is_personal for sentence in asked) else IMPERSONAL_MARGIN
    own = _margin(len(database.own)) + more
    other = _margin(database.count(history=False)) + OTHERS_MARGIN + more
    near = [gist for gist, value in closeness.items() if value >= min(own, other)]
    nearest = database.with_gists(nlargest(CANDIDATES, near, closeness.__getitem__))
    scores = {item: 0.0 for item in nearest if item.id < HISTORY and may_be_recalled(item)} | dict(by_words)
    ranked = []
    for item, words in scores.items():
        is_own = item.role == "own"
        close = closeness.get(item.gist, FAR)
        meaning = close / (own if is_own else other)
        if meaning >= 1 or words >= SURE or (words and close >= FAR):
            ranked.append(RankedItem(item, (words / 2 + meaning) * (OWN if is_own else 1)))
    return best_first(ranked)


def _margin(lines: int) -> float:
    return MARGIN + MARGIN_PER_DIGIT * log10(max(lines, FEWEST))


def _worded(
    searcher: Searcher,
    database: Database,
    view: View,
    request: Request,
    ranked: Sequence[RankedItem],
    terms: Mapping[str, Term],
) -> RecalledLines:
    """Word those of the ranked lines that hold, hold here, and are new to the conversation."""
    if not ranked:
        return RecalledLines()
    currency = Currency(database, view)
    arranged = currency.arrange(_here(database, view, request, ranked), request.hits + 10, None)
    current = [each for each in arranged if not currency.has_ended(each.item)]
    hits = _hits(searcher, currency, current, {each.item for each in ranked})
    return recalled_lines(
        (hit for hit in hits if not is_given(hit, request.given)), terms, request.hits, request.characters
    )


def _here(database: Database, view: View, request: Request, ranked: Sequence[RankedItem]) -> Sequence[RankedItem]:
    """Leave out the lines of other projects than the one being worked in, unless the prompt names those."""
    from memlib.view.projects import Workplace

    routing = view.core.routing
    subjects = (subject for (subject,) in database.sql.execute("SELECT DISTINCT subject FROM passages"))
    place, said = Workplace(request.directory, routing, subjects), f" {' '.join(words_of(request.prompt[:20_000]))} "

    def is_named(subject: str) -> bool:
        names = map(short_subject, (subject, *routing.other_names(subject)))
        # Two projects may have one short name, and the user then means the one at hand.
        return any(f" {' '.join(words_of(name))} " in said and not place.is_namesake(name) for name in names)

    others = {subject for subject in {item.subject for item, _ in ranked} if subject and place.is_elsewhere(subject)}
    left_out = {subject for subject in others if not is_named(subject)}
    return [each for each in ranked if each.item.subject not in left_out]


def _hits(
    searcher: Searcher, currency: Currency, ranked: Sequence[RankedItem], relevant: Set[IndexedItem]
) -> Iterator[Hit]:
    """Yield the hits, with an earlier value or the later side of a conflict as a remark on the line that it goes with.

    Of many earlier values, those that are relevant are always shown.
    """
    leads = {item: currency.lead(item) for item, _ in ranked}
    for item, score in ranked:
        lead = leads[item]
        values = {currency.reference(each) for each in leads if leads[each] == lead and each in relevant}
        yield replace(searcher.hit(RankedItem(lead, score), currency), remarks=currency.remarks(lead, values))
