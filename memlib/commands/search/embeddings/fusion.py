"""Ranking with embeddings: one score from keywords and nearness in meaning, in equal parts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from heapq import nlargest
from statistics import fmean
from typing import NamedTuple

from memlib.commands.search.database import HISTORY, Database, IndexedItem
from memlib.commands.search.ranking import CANDIDATES, NEIGHBOURS, RankedItem, best_first
from memlib.english.terms import sought, words_of

MEANING = 0.5
"""The share of a score that nearness in meaning makes up."""
CONTEXT = 0.5
"""What a neighbour's nearness is worth, as a share of what its words are."""
PASSAGE = 0.3
"""What the nearest line of the same entry is worth."""
LABEL = 1.5
"""The factor for a line whose label the query names."""
QUESTION = 0.7
"""The factor for a line that asks, which is near to a query that asks and does not answer it."""
COMMON_LABEL = 10
"""The number of keyword hits from which a label tells whose line it is, and not what it is about."""


class Nearness(NamedTuple):
    """How near in meaning the lines are to a query."""

    cosines: Mapping[str, float]
    """The query's cosine with each item, by its text. One that is not embedded yet is missing."""
    floor: float
    """The cosine that a line must pass to be a hit without any of the query's words."""


def topic_of(query: str, ranked: Sequence[RankedItem]) -> str:
    """Return the query without the common labels that it names, which would draw it to every line that has them."""
    labels, terms = Counter(_label(item) for item, _ in ranked), set(sought(query))
    common = {word for label, count in labels.items() if count >= COMMON_LABEL and label <= terms for word in label}
    kept = [word for word in query.split() if not common.intersection(words_of(word)[:1])]
    return " ".join(kept) if terms - common else query


def fuse(
    database: Database,
    query: str,
    ranked: Sequence[RankedItem],
    nearness: Nearness,
    allowed: Set[int] | None,
    limit: int,
    *,
    history: bool,
) -> list[RankedItem]:
    """Rank the keyword hits with the allowed lines that are near enough, best first, on the keyword scores' scale."""
    rows = database.sql.execute("SELECT id, passage, text FROM items WHERE ? OR id < ?", (history, HISTORY))
    lines = {id: (passage, nearness.cosines[text]) for id, passage, text in rows if text in nearness.cosines}
    near = {id: cosine for id, (_, cosine) in lines.items() if cosine > nearness.floor}
    by_words = {item.id: score for item, score in ranked}
    found = nlargest(max(CANDIDATES, 3 * limit), near.keys() & (near if allowed is None else allowed), near.__getitem__)
    items = [*(item for item, _ in ranked), *database.items([id for id in found if id not in by_words])]
    if not lines or not items:
        return list(ranked)
    by_meaning = _by_meaning([item for item in items if item.id in lines], lines, set(sought(query)), nearness.floor)
    # Without a keyword hit to give the scale, a library's hits are worth what the best has over the floor.
    scale = max(by_words.values(), default=0) or max(near[id] for id in found) - nearness.floor

    def score(item: IndexedItem) -> float:
        # A line that is not embedded yet loses nothing by it.
        words = by_words.get(item.id, 0)
        return (1 - MEANING) * words + MEANING * (by_meaning[item.id] * scale if item.id in by_meaning else words)

    fused = [RankedItem(item, score(item)) for item in items]
    return best_first(fused)


def _by_meaning(
    items: Sequence[IndexedItem], lines: Mapping[int, tuple[int, float]], terms: Set[str], floor: float
) -> dict[int, float]:
    """Score items from 0 for an ordinary line to 1 for the best, since each model has its own range of cosines."""
    ordinary = min(fmean(cosine for _, cosine in lines.values()), floor)
    lead: dict[int, float] = defaultdict(float)
    passages: dict[int, float] = defaultdict(float)
    for id, (passage, cosine) in lines.items():
        if cosine > ordinary:
            lead[id] = cosine - ordinary
            passages[passage] = max(passages[passage], lead[id])
    scores = {}
    for item in items:
        context = sum(worth * lead[item.id + step] for step, worth in NEIGHBOURS.items())
        score = lead[item.id] + CONTEXT * context + PASSAGE * passages[item.passage]
        is_named = (label := _label(item)) and label <= terms
        scores[item.id] = score * (LABEL if is_named else 1) * (QUESTION if item.text.endswith("?") else 1)
    best = max(scores.values(), default=0) or 1
    return {id: score / best for id, score in scores.items()}


def _label(item: IndexedItem) -> frozenset[str]:
    return frozenset(words_of(item.label or ""))
