"""Ranking with embeddings: one score from keywords and nearness in meaning, in equal parts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from heapq import nlargest
from math import fsum, log10

from memlib.commands.search.database import HISTORY, Database, IndexedItem
from memlib.commands.search.embeddings.meaning import Closeness
from memlib.commands.search.query import Query
from memlib.commands.search.ranking import CANDIDATES, NEIGHBOURS, RankedItem, best_first, factor, label_terms
from memlib.english.terms import words_of

MEANING = 0.5
"""The share of a score that nearness in meaning makes up."""
GOOD_KEYWORDS = 0.6
"""The keyword score of a line that has most of the query. Where the best is lower, keywords count for less."""
CONTEXT = 0.35
"""What a neighbour's nearness is worth, as a share of what its words are."""
PASSAGE = 0.5
"""What the nearest line of the same entry is worth."""
MARGIN, MARGIN_PER_DIGIT = 0.07, 0.035
"""How close a line must be to be a hit without any of the query's words. Among more lines, more is chance."""
COMMON_LABEL = 10
"""The number of keyword hits from which a label tells whose line it is, and not what it is about."""


def topic_of(query: Query, ranked: Sequence[RankedItem]) -> str:
    """Return the query without the common labels that it names, which would draw it to every line that has them."""
    labels, terms = Counter(label_terms(item.label) for item, _ in ranked), query.words
    common = {word for label, count in labels.items() if count >= COMMON_LABEL and label <= terms for word in label}
    kept = [word for word in query.text.split() if not common.intersection(words_of(word)[:1])]
    return " ".join(kept) if terms - common else query.text


def fuse(
    database: Database,
    query: Query,
    ranked: Sequence[RankedItem],
    closeness: Closeness,
    allowed: Set[int] | None,
    limit: int,
    *,
    history: bool,
) -> list[RankedItem]:
    """Rank the keyword hits with the allowed lines that are near enough, best first, on the keyword scores' scale."""
    rows = database.sql.execute("SELECT id, passage, gist FROM items WHERE ? OR id < ?", (history, HISTORY))
    lines = {id: (passage, closeness[gist]) for id, passage, gist in rows if gist in closeness}
    floor = MARGIN + MARGIN_PER_DIGIT * log10(1 + len(closeness))
    near = {id: value for id, (_, value) in lines.items() if value > floor and (allowed is None or id in allowed)}
    by_words = {item.id: score for item, score in ranked}
    found = database.different(nlargest(len(near), near, near.__getitem__), max(CANDIDATES, 3 * limit))
    items = [*(item for item, _ in ranked), *database.items([id for id in found if id not in by_words])]
    if not lines or not items:
        return list(ranked)
    by_meaning = _by_meaning([item for item in items if item.id in lines], lines, query, floor)
    # Without a keyword hit to give the scale, a library's hits are worth what the best has over the floor.
    scale = max(*by_words.values(), GOOD_KEYWORDS) if by_words else max(near.values()) - floor

    def score(item: IndexedItem) -> float:
        # A line that is not embedded yet loses nothing by it.
        words = by_words.get(item.id, 0)
        return (1 - MEANING) * words + MEANING * (by_meaning[item.id] * scale if item.id in by_meaning else words)

    return best_first(RankedItem(item, score(item)) for item in items)


def _by_meaning(
    items: Sequence[IndexedItem], lines: Mapping[int, tuple[int, float]], query: Query, floor: float
) -> dict[int, float]:
    """Score items from 0 for an ordinary line to 1 for the best. `lines` has each one's passage and closeness."""
    ordinary = min(fsum(value for _, value in lines.values()) / len(lines), floor)
    lead: dict[int, float] = defaultdict(float)
    passages: dict[int, float] = defaultdict(float)
    for id, (passage, value) in lines.items():
        if value > ordinary:
            lead[id] = value - ordinary
            passages[passage] = max(passages[passage], lead[id])
    scores = {}
    for item in items:
        context = sum(worth * lead[item.id + step] for step, worth in NEIGHBOURS.items())
        scores[item.id] = (lead[item.id] + CONTEXT * context + PASSAGE * passages[item.passage]) * factor(item, query)
    best = max(scores.values(), default=0) or 1
    return {id: score / best for id, score in scores.items()}
