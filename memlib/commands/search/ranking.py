"""How a hit is ranked: BM25 over a line, with its neighbours and its entry's subject, title and date as more fields.

`rank` gives the scores. Where embeddings are on, `embeddings.fusion` mixes in nearness in meaning. Last,
`Currency.arrange` applies `SUPERSEDED` and `ASIDE`, and puts a line below what took its place.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from datetime import tzinfo
from heapq import nlargest
from math import log
from typing import NamedTuple

from memlib.commands.search.database import HISTORY, Database, IndexedItem
from memlib.english.terms import date_words, indexed, is_date_word, sought, words_of

CANDIDATES = 200
"""How many items are scored in full, unless the limit asks for more."""
NEIGHBOURS = {-1: 0.5, 1: 0.1, -2: 0.3, 2: 0.2}
"""What a term is worth in the line at this distance. An answer follows its question, so the line before counts most."""
ABOUT = 0.9
"""What a term is worth in the line's heading, or in the entry's subject, title or date."""
SATURATION = 0.7
"""The count of a term at which a line gets half of the term's worth."""
PASSAGE = 0.4
"""The most that a line gains because its whole entry is about the query."""
LABEL = 2.0
"""The factor for a line whose label the query names."""
EVERY_TERM, PHRASE = 1.2, 1.3
"""The factor for a line that has all of the query's terms, and a further one if it has them as a phrase."""
QUESTION = 0.8
"""The factor for a line that only asks."""
SUPERSEDED = 0.5
"""The worth of a line that no longer holds."""
ASIDE = 0.6
"""The worth of a line that is only about a change: a drop, or the log of a correction."""


class Term(NamedTuple):
    """A word of the query, with the IDs of the items that have it in their text, and of those that it is `ABOUT`."""

    word: str
    rarity: float
    in_text: Set[int]
    in_about: Set[int]


class RankedItem(NamedTuple):
    """An item with its score."""

    item: IndexedItem
    score: float
    """Its score, relative to the weight of the query's terms, so that libraries can be compared."""


def look_up(database: Database, query: str, zone: tzinfo | None, *, history: bool) -> list[Term]:
    """Return the query's terms, each with its rarity and the items that have it. Days are those of `zone`."""
    total, terms = database.count(history=history), []
    for word in sought(query):
        in_text, in_about = (database.holders(word, column, history=history) for column in ("text", "about"))
        for ids, day in database.days(zone) if is_date_word(word) else ():
            if word in date_words(day) and (history or ids.start < HISTORY):
                in_about.update(ids)
        terms.append(Term(word, _rarity(len(in_text | in_about), total), in_text, in_about))
    return terms


def rank(
    database: Database, query: str, terms: Sequence[Term], allowed: Set[int] | None, limit: int
) -> list[RankedItem]:
    """Score the best items, and return more than `limit` of them, best first.

    A neighbour's words alone never make a hit. `allowed` has the items that pass the filters, if there are any.
    """
    rough: dict[int, float] = defaultdict(float)
    for term in terms:
        for holders, worth in ((term.in_text, term.rarity), (term.in_about - term.in_text, term.rarity * ABOUT)):
            for id in holders if allowed is None else holders & allowed:
                rough[id] += worth
    most = max(CANDIDATES, 3 * limit)
    best = nlargest(most, zip(rough.values(), rough, strict=True))
    ids = {id + step for _, id in best for step in (0, *NEIGHBOURS) if id + step in rough}
    items = database.items(nlargest(most, sorted(ids, reverse=True), key=lambda id: _score(id, terms)))
    passages, whole = _passage_scores(database, terms), sum(term.rarity for term in terms)
    phrase = " ".join(words_of(query[:2000]))
    ranked = []
    for item in items:
        score = _score(item.id, terms) / whole * (1 + PASSAGE * passages[item.passage]) * _bonus(item, phrase, terms)
        ranked.append(RankedItem(item, score))
    return best_first(ranked)


def best_first(ranked: Iterable[RankedItem]) -> list[RankedItem]:
    """Sort by score. Of equal items the newer comes first, and then the one that was indexed first."""
    return sorted(ranked, key=lambda each: (each.score, each.item.time, -each.item.id), reverse=True)


def _rarity(holders: int, total: int) -> float:
    return log(1 + (total - holders + 0.5) / (holders + 0.5))


def _score(id: int, terms: Sequence[Term]) -> float:
    """Return an item's BM25, counting its neighbours' words and its entry's at their lower worth."""
    score = 0.0
    for _, rarity, in_text, in_about in terms:
        count = (id in in_text) + ABOUT * (id in in_about)
        for step, worth in NEIGHBOURS.items():
            if id + step in in_text:
                count += worth
        score += rarity * count / (count + SATURATION)
    return score


def _passage_scores(database: Database, terms: Sequence[Term]) -> dict[int, float]:
    """Return each passage's BM25 as a whole, with the best as 1."""
    starts = database.passage_starts()
    scores: dict[int, float] = defaultdict(float)
    for term in terms:
        counts = Counter(bisect(starts, id) for id in term.in_text)
        rarity = _rarity(len(counts), len(starts))
        for place, count in counts.items():
            scores[starts[place - 1]] += rarity * count / (count + 1.2)
    best = max(scores.values(), default=1.0)
    return defaultdict(float, {passage: score / best for passage, score in scores.items()})


def _bonus(item: IndexedItem, phrase: str, terms: Sequence[Term]) -> float:
    """Return a line's factor: more if the query names its label or it has all the query, less if it only asks."""
    label = item.label
    bonus = LABEL if label and set(indexed(label) or [""]) <= {term.word for term in terms} else 1.0
    if all(item.id in term.in_text for term in terms):
        bonus *= EVERY_TERM * (PHRASE if f" {phrase} " in f" {' '.join(words_of(item.text))} " else 1.0)
    return bonus * (QUESTION if item.text.endswith("?") else 1.0)
