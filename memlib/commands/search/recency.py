"""Among hits about one thing, the later goes first and the earlier is marked. Neither is hidden or called false.

This is for lines that no key or label ties together, so that the view cannot say which of them holds.
"""

from collections.abc import Callable, Sequence

from memlib.commands.search.database import IndexedItem
from memlib.commands.search.query import Query, Term
from memlib.commands.search.ranking import RankedItem
from memlib.english.keywords import has_other_amount, keywords, quantities

COMPARED = 10
"""How many of the best hits are compared with one another."""
CLOSE = 0.6
"""The share of the earlier line's score, and of the query's weight in it, that the later line must have."""
CLOSE_IF_CHANGED = 0.33
"""The same, where it has another amount in the same unit. News of a change seldom repeats what it is about in full."""
SAME_WORDS = 0.4
"""Where two lines share only one of the query's terms, this share of all their words must be common to them."""


def later_first(
    ranked: Sequence[RankedItem], query: Query, may_follow: Callable[[IndexedItem, IndexedItem], bool]
) -> tuple[list[RankedItem], dict[IndexedItem, IndexedItem]]:
    """Return the hits in their new order, and by each earlier line the latest one about the same thing.

    `may_follow` says whether a later line can bear on an earlier one at all. A query that names a time wants the lines
    of that time, and keeps its order.
    """
    best = [] if query.times else ranked[:COMPARED]
    latest: dict[IndexedItem, IndexedItem] = {}
    scores = dict(ranked)
    for old in sorted(best, key=lambda each: each.item.time):
        later = (new for new in best if new.item.time > old.item.time and _are_about_one_thing(old, new, query.terms))
        for new in (item for item, _ in later if may_follow(old.item, item)):
            scores[new] = max(scores[new], scores[old.item])
            latest[old.item] = max(latest.get(old.item, new), new, key=lambda item: item.time)
    hits = sorted(scores, key=lambda item: (scores[item], item.time), reverse=True)
    return [RankedItem(item, scores[item]) for item in hits], latest


def _are_about_one_thing(earlier: RankedItem, later: RankedItem, terms: Sequence[Term]) -> bool:
    old, new = earlier.item, later.item
    if old.label and new.label and old.label.casefold() != new.label.casefold():
        return False
    held = [term for term in terms if old.id in term.in_text]
    shared = [term for term in held if new.id in term.in_text]
    if not shared or any(term.word.isdigit() and new.id not in term.in_text for term in held):
        return False
    close = CLOSE_IF_CHANGED if has_other_amount(new.text, quantities(old.text)) else CLOSE
    if later.score < close * earlier.score or _weight(shared) < close * _weight(held):
        return False
    # A label that both have may be only the name of who is speaking.
    label = keywords(old.label or "")
    if sum(not (label and keywords(term.word) <= label) for term in shared) > 1:
        return True
    ours, theirs = keywords(old.text) - label, keywords(new.text) - label
    return len(ours & theirs) > 1 and len(ours & theirs) >= SAME_WORDS * min(len(ours), len(theirs))


def _weight(terms: Sequence[Term]) -> float:
    return sum(term.weight for term in terms)
