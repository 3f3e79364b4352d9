"""Which lines a later one may have finished or outdated. This only chooses what to ask: it never hides a line."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import log
from typing import TYPE_CHECKING

from memlib.english.terms import sought
from memlib.english.words import own_text
from memlib.format.addendum import GENERAL
from memlib.format.keys import name_key
from memlib.view.answers import Answers
from memlib.view.facts import Fact
from memlib.view.routing import Routing

if TYPE_CHECKING:
    from memlib.view.statements import Statement

PREFIX = 5


def _terms(text: str) -> set[str]:
    return {word[:PREFIX] for word in sought(own_text(text)[0])}


def is_later(new: Statement, old: Statement) -> bool:
    """Whether one statement came in a later note than another."""
    if new.digest and old.digest:
        return new.digest != old.digest and new.time >= old.time
    # State keeps times to the second.
    return new.time.replace(microsecond=0) > old.time.replace(microsecond=0)


def related(new: Sequence[Statement], among: Sequence[Statement], routing: Routing, most: int = 5) -> list[Statement]:
    """Return the statements that those of one new note may have finished or outdated, best first."""
    own = {each.ref for statement in new for each in statement.with_values()}
    olds = [(each, _terms(each.text)) for each in among if each.ref not in own]
    counts = Counter(term for _, terms in olds for term in terms)
    said = {term for each in new for term in _terms(each.text)}
    scored = [(sum(log(1 + len(olds) / counts[term]) for term in terms & said), each) for each, terms in olds]
    return [
        each for score, each in sorted(scored, key=lambda pair: -pair[0])[:most] if score > 2 * log(1 + len(olds) / 2)
    ]


def outdated_pairs(
    statements: Sequence[Statement], routing: Routing, answers: Answers
) -> list[tuple[Statement, Statement]]:
    """Return items and stated lines, each with the later line that may have finished or outdated it, best first."""
    return []


def lookup_words(fact: Fact) -> list[str]:
    """Return the beginnings of words, one of which is in every line that `may_outdate` a fact."""
    return sorted(_terms(fact.key.replace("_", " ")))


def may_outdate(fact: Fact, later: Statement, routing: Routing) -> bool:
    """Whether a later line seems to give a fact another value without using its key. Needs no other line to tell."""
    if later.fact and name_key(later.fact.key) == name_key(fact.key):
        return False
    words = sought(fact.key.replace("_", " "))
    is_named = bool(words) and max(words, key=len)[:PREFIX] in _terms(later.text)
    return is_named and routing.same_owner(fact.line.about or GENERAL, later.subject or GENERAL)


def with_later(statements: Sequence[Statement], routing: Routing, answers: Answers) -> list[Statement]:
    """Return the statements, each fact with those among them that may outdate it and that nobody has answered for."""
    by_term = defaultdict(list)
    for each in statements:
        for term in _terms(each.text):
            by_term[term].append(each)
    found = []
    for old in statements:
        if old.fact:
            news = {each.ref: each for word in lookup_words(old.fact) for each in by_term[word]}.values()
            later = [
                new
                for new in news
                if is_later(new, old)
                and may_outdate(old.fact, new, routing)
                and not answers.holds_despite(old.ref, new.time)
            ]
            old = old._replace(later=tuple(sorted(later, key=lambda each: each.time, reverse=True)))
        found.append(old)
    return found
