"""Whether a line bears on a prompt, going by their words.

What counts is how much of one sentence a line holds, and whether it holds those words as its label, its subject or a
name.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from math import log10, pow, sqrt

from memlib.commands.search.database import Database, IndexedItem, gist
from memlib.commands.search.query import Lookup, Term
from memlib.commands.search.ranking import RankedItem, best_first, rough_scores, roughly_best
from memlib.english.labels import is_specific
from memlib.english.prompts import FACT_QUESTION, PERSONAL_QUESTION, PERSONAL_STATEMENT, Sentence, names_in
from memlib.english.terms import MAX_TERMS, indexed, sought, stems_of
from memlib.english.wishes import is_wish
from memlib.format.keys import stem
from memlib.format.projects import short_subject

CANDIDATES = 120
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
FORM = 0.8
"""How many times a word counts in another form."""
FEW_OWN, OWN_PER_DIGIT = 2.6, 0.8
"""How many times the user's own lines count while they are ten or fewer, and how much less for each tenfold."""
MANY = 100
CROWDING, PERSONAL_CROWDING = 1.2, 0.3
"""What each tenfold of lines beyond `MANY` adds to the chance of a false fit, and for a prompt about the user."""
USUAL_LENGTH, LONG = 100, 3
"""That chance grows with a line's characters, up to this many times the usual number."""


def terms_of(database: Database, asked: Sequence[Sentence], now: datetime) -> dict[str, Term]:
    """Look up the prompt's words, and return those that some line holds. Of too many, the telling ones come first."""
    general = set[str]().union(*(sentence.general for sentence in asked))
    words = sorted(dict.fromkeys(word for sentence in asked for word in sentence.worth), key=general.__contains__)
    lookup = Lookup(database, " ".join(sentence.text for sentence in asked), now, history=False)
    found = (lookup.term(word, in_any_form=word not in general) for word in words[: 2 * MAX_TERMS])
    return {term.word: term for term in found if term.in_text or term.in_about or term.in_forms}


def may_be_recalled(item: IndexedItem) -> bool:
    """Whether an item says something about the user, unlike markup and what memlib keeps of its own workings."""
    return item.kind not in ("correction", "drop", "probe", "answer") and item.role != "markup" and item.text[:1] != "#"


def relevant(database: Database, asked: Sequence[Sentence], terms: Mapping[str, Term], prompt: str) -> list[RankedItem]:
    """Return the lines that pass the test for some sentence, best first. A score of 1 just passes.

    Words of the other sentences break ties.
    """
    if not terms:
        return []
    own, names = database.own, names_in(prompt[:20_000])
    is_personal = any(sentence.is_personal for sentence in asked)
    own_factor = max(1, FEW_OWN - OWN_PER_DIGIT * log10(max(1, len(own) / 10))) if is_personal else 1
    crowding = (PERSONAL_CROWDING if is_personal else CROWDING) * log10(max(1, database.count(history=False) / MANY))
    passed: dict[IndexedItem, float] = {}
    for sentence in asked:
        held = [terms[word] for word in sentence.worth if word in terms]
        items = _candidates(database, sentence, held, max(30, CANDIDATES // len(asked)))
        # A capital at the start of a line says nothing, but another line may have the word further in.
        known = names.union(*(names_in(item.text[:2000]) for item in items)) if sentence.english else set()
        enough = sentence.tone.enough * (1 if sentence.tone.is_question else min(CHATTY, 0.9 + 0.1 * len(asked)))
        scores = {item: _relevance(item, sentence, held, known, crowding) / enough for item in items}
        scores |= {item: scores[item] * own_factor for item in items if item.role == "own"}
        least = max(1, RUNNER_UP * max(scores.values(), default=0))
        for item, score in scores.items():
            if score >= least or _is_about_the_same_act(item, sentence, held):
                passed[item] = max(passed.get(item, 1), score)
    return best_first(
        RankedItem(item, score * (1 + 0.05 * sum(item.id in term.in_text for term in terms.values())))
        for item, score in passed.items()
    )


def _candidates(database: Database, sentence: Sentence, terms: Sequence[Term], most: int) -> list[IndexedItem]:
    """Return the items that hold most of a sentence."""
    holders = ((t.in_text | t.in_about | t.in_forms, sentence.worth[t.word] * _surprise(t)) for t in terms)
    return list(filter(may_be_recalled, database.items(roughly_best(database, rough_scores(database, holders), most))))


def _is_about_the_same_act(item: IndexedItem, sentence: Sentence, terms: Sequence[Term]) -> bool:
    """Whether a line speaks of what a sentence asks for, in words so common that each of them says nothing.

    Two must be shared, and be most of the sentence and of the line. For a rule, half of either is enough.
    """
    shared = sum(item.id in term.in_text for term in terms)
    if shared < 2:
        return False
    words = gist(item.text)
    sizes = len(sentence.worth), len(sought(words))
    return 2 * shared >= min(sizes) if is_wish(words) else 2 * shared > max(sizes)


def _relevance(item: IndexedItem, sentence: Sentence, terms: Sequence[Term], names: set[str], crowding: float) -> float:
    """Return the weight of the words that the line holds, lessened by the share of the sentence that it lacks.

    The more `crowding`, the more likely it is that a line which lacks part of the sentence fits the rest by chance.
    """
    label = item.label
    labels = stems_of(label) if label and is_specific(label) else set()
    subject = stems_of(short_subject(item.subject))
    phrased = _phrased(item, sentence, terms, labels)
    held, telling, general = 0.0, 0.0, 0.0
    for term in terms:
        word, worth = term.word, sentence.worth[term.word]
        if item.id in term.in_text:
            weight = _weight_in_text(stem(word), labels, subject)
        elif item.id in term.in_about:
            weight = 1.0 if stem(word) in subject else TITLE
        elif item.id in term.in_forms:
            weight = FORM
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
    chance = 1 + crowding * min(LONG, len(item.text) / USUAL_LENGTH)
    return (telling + general) * sqrt(share) / pow(chance, 1 - share)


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
    return 1 / (1 + 0.4 * log10(max(1, len(term.in_text or term.in_forms) / 12)))
