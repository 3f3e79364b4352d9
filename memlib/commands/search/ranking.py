"""How a hit is ranked: BM25 over a line, its neighbours and its entry, times a `factor` for the kind of line.

`rank` gives the scores. Where embeddings are on, `embeddings.fusion` mixes in nearness in meaning. `Currency.arrange`
then applies `SUPERSEDED` and `ASIDE`, and last `recency` puts the later of two lines about one thing first.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache
from heapq import nlargest
from typing import NamedTuple

from memlib.commands.search.database import Database, IndexedItem
from memlib.commands.search.query import Query, Term, rarity
from memlib.english.periods import asks_when, speaks_of_time
from memlib.english.terms import indexed, words_of

CANDIDATES = 200
"""How many different lines are scored in full, unless the limit asks for more."""

# What a term is worth to a line that has it, where 1 is in its own text.
FORM = 0.5
"""In another form."""
ABOUT = 0.9
"""In the line's heading, or in the entry's subject, title or date."""
NEIGHBOURS = {-1: 0.5, 1: 0.1, -2: 0.3, 2: 0.2}
"""Only in the line at this distance. An answer follows its question, so the line before counts most."""

SATURATION = 0.7
"""The count of a term at which a line gets half of the term's weight."""
LINE_LENGTH, PASSAGE_LENGTH = 0.4, 0.75
"""BM25's `b` for a line and for an entry: how far length counts against it, since it holds more words by chance."""
PASSAGE = 0.4
"""The most that a line gains because its whole entry is about the query."""
EVERY_TERM, PHRASE = 1.2, 1.3
"""The factor for a line that has all of the query's terms, and a further one if it has them as a phrase."""

# The factors for the kind of line, however it was found.
LABEL = 2.0
"""The query names its label."""
OWN = 2.0
"""It is the user's own word, a rule or a preference."""
OPENING = 1.4
"""It is a note's first or only line, which has the point and has no line before it to gain from."""
TIMELY = 1.5
"""It is of the time that the query names."""
WHEN = 1.3
"""The query asks when, and it speaks of a time."""
QUESTION = 0.8
"""It only asks: it ends in a question mark, and is too short to tell much on the way."""
SHORT = 150

SUPERSEDED = 0.5
"""The worth of a line that no longer holds."""
ASIDE = 0.6
"""The worth of a line that is only about a change: a drop, or the log of a correction."""


class RankedItem(NamedTuple):
    """An item with its score."""

    item: IndexedItem
    score: float
    """Its score, relative to the weight of the query's terms, so that libraries can be compared."""


def rank(database: Database, query: Query, allowed: Set[int] | None, limit: int) -> list[RankedItem]:
    """Score the best items by their words, and return more than `limit` different lines, best first.

    A neighbour's words alone never make a hit. `allowed` has the items that pass the filters, if there are any.
    """
    terms = query.terms
    items = _candidates(database, terms, allowed, max(CANDIDATES, 3 * limit))
    passages, whole = _passage_scores(database, terms), sum(term.weight for term in terms)
    usual, phrase = database.usual_length(), " ".join(words_of(query.text))
    ranked = []
    for item in items:
        score = _score(item.id, terms, _lengthiness(len(item.text) / usual, LINE_LENGTH)) / whole
        score *= (1 + PASSAGE * passages[item.passage]) * _completeness(item, phrase, terms)
        ranked.append(RankedItem(item, score * factor(item, query)))
    return best_first(ranked)


def factor(item: IndexedItem, query: Query) -> float:
    """Return what a line's score is multiplied by for the kind of line that it is."""
    product = LABEL if (label := label_terms(item.label)) and label <= query.words else 1.0
    if item.role == "own":
        product *= OWN
    if item.id == item.passage:
        product *= OPENING
    if times := query.times:
        product *= 1 + (TIMELY - 1) * sum(item.id in term.in_about for term in times) / len(times)
    if asks_when(query.text) and speaks_of_time(item.text):
        product *= WHEN
    return product * (QUESTION if item.text.endswith("?") and len(item.text) < SHORT else 1)


@lru_cache(maxsize=1024)
def label_terms(label: str | None) -> frozenset[str]:
    """Return the terms of a label, which many lines may share."""
    return frozenset(indexed(label or ""))


def best_first(ranked: Iterable[RankedItem]) -> list[RankedItem]:
    """Sort by score. Of equal items the newer comes first, and then the one that was indexed first."""
    return sorted(ranked, key=lambda each: (each.score, each.item.time, -each.item.id), reverse=True)


def _candidates(database: Database, terms: Sequence[Term], allowed: Set[int] | None, most: int) -> list[IndexedItem]:
    """Return the items that are worth scoring in full: those that hold most of the query, and their neighbours."""
    weighed = [
        (ids if allowed is None else ids & allowed, worth * term.weight)
        for term in terms
        for ids, worth in ((term.in_text, 1), (term.in_about - term.in_text, ABOUT), (term.in_forms, FORM))
    ]
    rough = rough_scores(database, weighed)
    best = roughly_best(database, rough, most)
    around = {id + step for id in best for step in NEIGHBOURS if id + step in rough}.difference(best)
    return database.items([*best, *nlargest(most // 4, sorted(around), key=lambda id: _score(id, terms, 1))])


def rough_scores(database: Database, holders: Iterable[tuple[Set[int], float]]) -> dict[int, float]:
    """Add up for each item what the sets that it is in are worth. The user's own words count `OWN` times."""
    rough: dict[int, float] = {}
    for ids, worth in holders:
        # Most of a common word's thousands of holders have no other term, and take no turn of a loop.
        known = {id: rough[id] + worth for id in rough.keys() & ids}
        rough |= dict.fromkeys(ids, worth) | known
    for id in rough.keys() & database.own:
        rough[id] *= OWN
    return rough


def roughly_best(database: Database, rough: Mapping[int, float], most: int) -> list[int]:
    """Return the IDs of the `most` different lines that score highest, the latest indexed first among equals."""
    return database.different(sorted(sorted(rough, reverse=True), key=rough.__getitem__, reverse=True), most)


def _lengthiness(times_usual: float, share: float) -> float:
    return 1 - share + share * times_usual


def _score(id: int, terms: Sequence[Term], lengthiness: float) -> float:
    """Return an item's BM25, counting its neighbours' words and its entry's at their lower worth."""
    score = 0.0
    for term in terms:
        count = ((id in term.in_text) + FORM * (id in term.in_forms)) / lengthiness + ABOUT * (id in term.in_about)
        if id not in term.in_text:
            count += sum(worth for step, worth in NEIGHBOURS.items() if id + step in term.in_text)
        score += term.weight * count / (count + SATURATION)
    return score


def _passage_scores(database: Database, terms: Sequence[Term]) -> dict[int, float]:
    """Return each passage's BM25 as a whole, with the best as 1."""
    starts, sizes = database.passage_bounds()
    usual = sum(sizes) / (len(sizes) or 1)
    scores: dict[int, float] = defaultdict(float)
    for term in terms:
        counts = Counter(bisect(starts, id) - 1 for id in term.in_text)
        weight = rarity(len(counts), len(starts))
        for place, count in counts.items():
            scores[starts[place]] += weight * count / (count + 1.2 * _lengthiness(sizes[place] / usual, PASSAGE_LENGTH))
    best = max(scores.values(), default=1.0)
    return defaultdict(float, {passage: score / best for passage, score in scores.items()})


def _completeness(item: IndexedItem, phrase: str, terms: Sequence[Term]) -> float:
    """Return the factor for a line that has all of the query."""
    if not all(item.id in term.in_text for term in terms):
        return 1.0
    return EVERY_TERM * (PHRASE if f" {phrase} " in f" {' '.join(words_of(item.text))} " else 1.0)
