"""The few lines that bear on a prompt, or nothing.

A ranking always has a best line, so relevance has a test of its own: how much of one sentence a line holds, and
whether it holds those words as its label, its subject or a name.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from datetime import tzinfo
from heapq import nlargest
from itertools import pairwise
from math import log10, sqrt

from memlib.commands.search.currency import Currency
from memlib.commands.search.database import Database, IndexedItem
from memlib.commands.search.ranking import RankedItem, Term, best_first, look_up
from memlib.commands.search.searcher import Hit, Searcher
from memlib.english.labels import is_specific
from memlib.english.prompts import FACT_QUESTION, PERSONAL_QUESTION, PERSONAL_STATEMENT, Sentence, sentences
from memlib.english.terms import MAX_TERMS, indexed, words_of
from memlib.english.vocabulary import WELL_KNOWN
from memlib.format.items import without_bullet
from memlib.format.keys import stem
from memlib.format.markdown import one_line
from memlib.format.patterns import pattern
from memlib.view.view import View

HEADING = "## Recalled from the user's memory library\n"
CANDIDATES = 240
NAME, UNCOMMON, OWNED, DEFINITE = 2.2, 1.45, 1.35, 1.2
"""How many times a word counts for being a name, for being on no list, and for following `my` or `the`."""
PHRASED = 0.7
"""The worth of a general word in a shared phrase, such as `dark mode`."""
LABEL, SUBJECT, TITLE = 1.5, 1.3, 0.6
"""How many times it counts in the line's label, in its subject, and in only its entry's title or date."""
CHATTY = 1.4
"""Up to this many times more is needed of a remark among many, which may be small talk."""
RUNNER_UP = 0.3
"""The least that a further line must have of the best relevance for the same sentence."""
SHORTEST = 60
LONGEST_HEADING, LONGEST_REMARKS = 200, 600
"""A line's heading and remarks get their room before its text does, up to these lengths."""

_CAPITALISED = pattern(r"(?<=[\w,;:)] )[^\W\d_a-z]\w+|\b[A-Z]\w+(?=['’]s| is | \(| [A-Z])")


def recall(searcher: Searcher, prompt: str, hits: int, characters: int) -> str:
    """Word up to `hits` current lines under a heading, in at most `characters`. Empty when nothing is relevant.

    A prompt with no telling word opens neither the index nor the library's files.
    """
    asked = sentences(prompt) if hits > 0 and characters > len(HEADING) else []
    if not asked:
        return ""

    def find(database: Database, view: View) -> str:
        terms = _terms(database, asked, view.zone)
        relevant = _relevant(database, asked, terms, _names(prompt[:20_000]))
        if not relevant:
            return ""
        currency = Currency(database, view)
        current = [
            each for each in currency.arrange(relevant, 3 * hits + 30, None) if not currency.has_ended(each.item)
        ]
        return _block(_hits(searcher, currency, current, {each.item for each in relevant}), terms, hits, characters)

    return searcher.with_index(find)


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


def _terms(database: Database, asked: Sequence[Sentence], zone: tzinfo | None) -> dict[str, Term]:
    """Look up the prompt's words, and return those that some line holds. Of too many, the telling ones come first."""
    general = set[str]().union(*(sentence.general for sentence in asked))
    words = sorted(dict.fromkeys(word for sentence in asked for word in sentence.worth), key=general.__contains__)
    batches = (" ".join(words[start : start + MAX_TERMS]) for start in (0, MAX_TERMS))
    found = (term for batch in batches if batch for term in look_up(database, batch, zone, history=False))
    return {term.word: term for term in found if term.in_text or term.in_about}


def _relevant(
    database: Database, asked: Sequence[Sentence], terms: Mapping[str, Term], names: set[str]
) -> list[RankedItem]:
    """Return the lines that pass the test for some sentence, best first. Words of the other sentences break ties."""
    query = "SELECT id, size FROM passages WHERE kind IN ('correction', 'drop', 'probe')"
    unwanted = {id + step for id, size in database.sql.execute(query) for step in range(size)}
    passed: dict[IndexedItem, float] = {}
    for sentence in asked:
        held = [terms[word] for word in sentence.worth if word in terms]
        rough: dict[int, float] = defaultdict(float)
        for term in held:
            worth = sentence.worth[term.word] * _surprise(term)
            for id in (term.in_text | term.in_about) - unwanted:
                rough[id] += worth
        likely = nlargest(max(30, CANDIDATES // len(asked)), zip(rough.values(), rough, strict=True))
        items = [item for item in database.items([id for _, id in likely]) if not item.text.startswith("#")]
        # A capital at the start of a line says nothing, but another line may have the word further in.
        known = names.union(*(_names(item.text[:2000]) for item in items)) if sentence.english else set()
        scores = {item: _relevance(item, sentence, held, known) for item in items}
        enough = sentence.tone.enough * (1 if sentence.tone.is_question else min(CHATTY, 0.9 + 0.1 * len(asked)))
        least = max(enough, RUNNER_UP * max(scores.values(), default=0))
        passed |= {item: max(passed.get(item, 0), score / enough) for item, score in scores.items() if score >= least}
    ranked = [
        RankedItem(item, score * (1 + 0.05 * sum(item.id in term.in_text for term in terms.values())))
        for item, score in passed.items()
    ]
    return best_first(ranked)


def _relevance(item: IndexedItem, sentence: Sentence, terms: Sequence[Term], names: set[str]) -> float:
    """Return the weight of the words that the line holds, lessened by the share of the sentence that it lacks."""
    label = item.label
    labels = _stems(label) if label and is_specific(label) else set()
    subject = _stems(item.subject or "")
    phrased = _phrased(item, sentence, terms, labels)
    held, telling, general = 0.0, 0.0, 0.0
    for term in terms:
        word, worth = term.word, sentence.worth[term.word]
        if item.id in term.in_text:
            weight = _weight_in_text(stem(word), labels, subject)
        elif item.id in term.in_about:
            weight = 1.0 if stem(word) in subject else TITLE
        else:
            continue
        held += worth
        weight *= _surprise(term)
        if word not in sentence.general:
            telling += weight * worth * _emphasis(word, sentence, names)
        elif word in phrased:
            telling += weight * max(worth, PHRASED)
        else:
            general += weight * worth
    share = held / sum(sentence.worth.values())
    # General words meet by chance, so by themselves they must be nearly all of a question.
    if not telling and (share < 0.6 or not sentence.tone.is_question):
        return 0.0
    return (telling + general) * sqrt(share)


def _weight_in_text(word: str, labels: set[str], subject: set[str]) -> float:
    """Return how many times a stem counts in a line that has these stems in its label and its subject."""
    if word in labels:
        return LABEL
    return SUBJECT if word in subject else 1.0


def _emphasis(word: str, sentence: Sentence, names: set[str]) -> float:
    """Return how many times a word counts for its kind, and for the word before it."""
    rarity = 1.0
    if word in names:
        rarity = NAME
    elif word in sentence.uncommon:
        rarity = UNCOMMON
    if word in sentence.owned:
        return rarity * OWNED
    return rarity * DEFINITE if rarity > 1 and word in sentence.definite else rarity


def _phrased(item: IndexedItem, sentence: Sentence, terms: Sequence[Term], labels: set[str]) -> set[str]:
    """Return the words of the phrases that line and sentence share, where those name something of the user's."""
    held = {term.word for term in terms if item.id in term.in_text}
    pairs = [pair for pair in sentence.pairs if held.issuperset(pair)]
    in_line = set(pairwise(map(stem, indexed(item.text[:2000])))) if pairs else set()
    return {
        word
        for pair in pairs
        if (stems := tuple(map(stem, pair))) in in_line
        and (
            labels == set(stems)
            or sentence.tone == PERSONAL_QUESTION
            or (sentence.tone in (PERSONAL_STATEMENT, FACT_QUESTION) and set(pair) - sentence.general)
        )
        for word in pair
    }


def _surprise(term: Term) -> float:
    """Return a word's factor, which is below 1 where so many lines hold it that one of them will fit any prompt."""
    return 1 / (1 + 0.4 * log10(max(1, len(term.in_text) / 12)))


def _stems(text: str) -> set[str]:
    return set(map(stem, indexed(text)))


def _names(text: str) -> set[str]:
    """Return the words that a text capitalises as names, other than those that everybody knows."""
    capitalised = (word for word in _CAPITALISED.findall(text) if word[0].isupper())
    return set(words_of(" ".join(capitalised))) - WELL_KNOWN


def _block(found: Iterable[Hit], terms: Mapping[str, Term], hits: int, characters: int) -> str:
    """Word up to `hits` different lines under the heading.

    Short lines leave their room to long ones. The last are left out if there is too little for each.
    """
    once: dict[tuple[str, str, str], tuple[str, str, str]] = {}
    for hit in found:
        heading = _cut(one_line(hit.heading), terms, LONGEST_HEADING)
        text = " ".join(without_bullet(hit.text).split())
        aside = " ".join(", ".join(filter(None, (hit.subject, hit.date, hit.file))).split())
        after = f"{_cut(hit.remarks, terms, LONGEST_REMARKS)} ({aside})\n"
        once.setdefault((hit.subject or "", heading, text), (f"- {heading} › " if heading else "- ", text, after))
        if len(once) == hits:
            break
    lines = list(once.values())
    while lines:
        room = characters - len(HEADING) - sum(len(before + after) for before, _, after in lines)
        lengths = sorted(len(text) for _, text, _ in lines)
        limit = _limit(lengths, room)
        if limit >= min(SHORTEST, lengths[-1]):
            limit = min(limit, max(characters // 3, 4 * SHORTEST))
            return HEADING + "".join(before + _cut(text, terms, limit) + after for before, text, after in lines)
        lines.pop()
    return ""


def _limit(lengths: Sequence[int], room: int) -> int:
    """Return the greatest length at which texts of these rising lengths fit the room together."""
    for done, length in enumerate(lengths):
        if length > (share := room // (len(lengths) - done)):
            return share
        room -= length
    return lengths[-1]


def _cut(text: str, terms: Mapping[str, Term], limit: int) -> str:
    """Return the stretch of the text that holds the rarest of the terms, with each cut marked."""
    if len(text) <= limit:
        return text
    width, rarity = limit - len("[…]  […]"), {stem(word): term.rarity for word, term in terms.items()}
    pieces = re.finditer(r"\S{1,24}", text[:100_000])
    matches = [(piece.start(), held) for piece in pieces if (held := _stems(piece[0]) & rarity.keys())]

    def worth(at: int) -> float:
        near = (held for place, held in matches[at : at + 30] if place < matches[at][0] + width // 2)
        return sum(rarity[word] for word in set[str]().union(*near))

    first = matches[max(range(len(matches)), key=worth)][0] if matches else 0
    start = max(0, min(first - width // 4, len(text) - width))
    if start:
        start = text.find(" ", start - 1, first) + 1 or start
    end = start + width
    if end < len(text) and (space := text.rfind(" ", end - 20, end + 1)) > 0:
        end = space
    return f"{'[…] ' if start else ''}{text[start:end]}{' […]' if end < len(text) else ''}"
