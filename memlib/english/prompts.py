"""The reading of a prompt for recall: its sentences, without whatever was pasted, and the worth of their words."""

import re
from collections.abc import Iterator, Mapping, Set
from itertools import chain, pairwise
from typing import NamedTuple

from memlib.english import vocabulary
from memlib.english.terms import is_unspaced, sought, words_of
from memlib.english.words import IRREGULAR_FORMS, SENTENCE
from memlib.format.patterns import pattern


class Tone(NamedTuple):
    """The kind of a sentence, which decides how readily it is answered from memory."""

    is_question: bool
    enough: float
    """The relevance that a line needs. It has 1 if it holds a sentence's only word, a common one."""
    programming: float = 0.3
    """The worth of a programming word."""


PERSONAL_QUESTION = Tone(True, 0.65, 0.7)  # Which database do we use?
FACT_QUESTION = Tone(True, 0.85, 0.7)  # When is the release?
OTHER_QUESTION = Tone(True, 0.95)  # Is the build green?
GENERAL_QUESTION = Tone(True, 1.5)  # What is a closure?
PERSONAL_STATEMENT = Tone(False, 0.8)  # My knee hurts.
OTHER_STATEMENT = Tone(False, 0.95)  # Book the hotel.

END_CHARACTERS = 6000
"""The characters that are read at either end of a long prompt, which is where a person writes."""
MAX_SENTENCES = 20
MAX_WORDS = 120
EVERYDAY_WORTH = 0.25

_FENCED = pattern(r"(```|~~~).*?(?:\1|\Z)", re.DOTALL)
_PASTED_LINE = pattern(
    r"""(?:\t|[ ]{2})\s*(?![-*•]\s|\d+[.)]\s)\S
    | \s*(?:[$#@+{}<]|//|>>>|---|E\s\s|at\s\S+[.(]|File\s"|Traceback|Caused\sby)
    | \W*(?:[\w.]*(?:Error|Exception|Warning)|error|warning|fatal|panic|hint|note)(?:\[\w+\]|\s[A-Z]+\d+)?:
    | \W*(?:\w+\s)?(?:ERR|ERROR|WARN|WARNING|INFO|DEBUG|FAIL|FAILED|FATAL|SELECT|FROM|WHERE)(?:\b|_)
    | \W*\d[-\d/]+[T\s]\d\d:\d\d:
    | (?:import|from)\s[\w.]+(?:$|\s(?:import|as|from)\s) | (?:def|class|func|fn|const|let|var)\s\w+\s?[(=:{]
    | [\w.\[\]]+\s?[-+:]?=\s?\S | \S+:\d+[:\s] | .*(?:[{};]|\):)\s*$""",
    re.VERBOSE,
)
# An error's message, inline code of several words, a path or address, a call, or a dotted name.
_PASTED_WORDS = pattern(
    r"\b\w+(?:Error|Exception):.*|`[^`]*[(=;{][^`]*`|(?<![!-~])[!-~]*?(?:\w\(|[=\\]|::|/[!-~]*[/.]\w|[a-z]\.[a-z])[!-~]*"
    r"|(?<!\S)[.~]*/[!-~]+"
)
_ASKS = pattern(r"^(?:\w+ )?(?:what|whats|which|when|where|who|whose|how|why)\b|^(?:do i|did|am i)\b|\bremind me\b")
_REQUEST = pattern(r"\b(?:can|could|would|will) you (?!tell)")
_SELF = pattern(r"\b(?:my|our|we|i|im|let s|remind me|again)\b")
_PERSONAL = pattern(r"\b(?:my|our|we|i|im|(?:for|help) (?:me|us)|recommend\w*|suggest\w*)\b")
_FACT = pattern(
    r"^(?:\w+ )?(?:when|where|who|which|what time|how (?:much|many|often|long))\b|\bwhat (?:s|is|was|are) the\b"
)
_POINTS = pattern(r"\b(?:this|these)\b(?! (?:week|month|year))|\bwhy (?:is|does)|\bhow (?:do|can) i\b")
_GENERAL = pattern(
    r"^(?:explain|define|describe|is an?)\b(?! the)|\bwhat (?:s|is) an? |\bhow (?:do|does) (?!i |we |the )"
    r"|\bwhy do (?!i |we |the )"
    r"|\bdifference between\b|\bhow (?:do i|can i|to) \w+ (?:up )?an? "
    r"|^(?:what|how) (?:is|are) (?!the )\w+(?: \w+)?$"
)
_CAPITALISED = pattern(r"(?<=[\w,;:)] )[^\W\d_a-z]\w+|\b[A-Z]\w+(?=['’]s| is | \(| [A-Z])")
_UNSPACED_EMPTY = pattern(vocabulary.UNSPACED_EMPTY, re.VERBOSE)
_PIECES = pattern("[\u30a0-\u30ff]+|[^\u30a0-\u30ff ]+")


class Sentence(NamedTuple):
    """One sentence of a prompt, as the terms to search by."""

    text: str
    worth: Mapping[str, float]
    """How much each term says: 1 for an ordinary telling word."""
    tone: Tone
    general: Set[str]
    """The terms that are everyday or programming words."""
    uncommon: Set[str]
    """The English terms that are on no list."""
    owned: Set[str]
    """The terms that follow `my` or `our`."""
    definite: Set[str]
    """The terms that follow `the`, and so stand for something already known."""
    pairs: Set[tuple[str, str]]
    """The terms that stand side by side."""
    english: bool
    is_personal: bool
    """Whether it speaks of the user, or asks for advice, so that what they prefer may bear on it."""


def sentences(prompt: str) -> list[Sentence]:
    """Return the sentences that could be about something in a library. Those at the prompt's two ends come first."""
    found = SENTENCE.findall(_prose(prompt))
    from_the_ends = dict.fromkeys(chain.from_iterable(zip(reversed(found), found, strict=True)))
    read = (_read(text) for text in list(from_the_ends)[: 2 * MAX_SENTENCES])
    return [sentence for sentence in read if _is_telling(sentence)][:MAX_SENTENCES]


def names_in(text: str) -> set[str]:
    """Return the words that a text capitalises as names, other than those that everybody knows."""
    capitalised = (word for word in _CAPITALISED.findall(text) if word[0].isupper())
    return set(words_of(" ".join(capitalised))) - vocabulary.WELL_KNOWN


def _prose(prompt: str) -> str:
    """Return what the person wrote, without code, logs and the middle of a very long prompt."""
    prompt = _FENCED.sub("\n", prompt)
    if len(prompt) > 2 * END_CHARACTERS:
        # Half a line of code would no longer look like code.
        head, tail = prompt[:END_CHARACTERS], prompt[-END_CHARACTERS:]
        prompt = "\n".join((head.rpartition("\n")[0] or head, tail.rstrip().partition("\n")[2] or tail))
    written = prompt.splitlines() if "\n" in prompt.strip() else [prompt.strip()]
    lines = (line for line in written if not _PASTED_LINE.match(line))
    return "\n".join(_PASTED_WORDS.sub(" ", re.sub(r"[!-~]{80,}", " ", line)) for line in lines)


def _is_telling(sentence: Sentence) -> bool:
    """Whether a sentence says enough to search by. Two general words may be all that a rule is made of."""
    if len(sentence.worth) > 1 or sentence.worth.keys() - sentence.general:
        return True
    return sentence.tone.is_question and sum(sentence.worth.values()) > 2 * EVERYDAY_WORTH


def _read(text: str) -> Sentence:
    words = words_of(text)[:MAX_WORDS]
    english = _is_english(words)
    tone = _tone(text, words, english)
    worth: dict[str, float] = {}
    general, uncommon, owned = set(), set(), set()
    reach = 0  # Above 0 for the two words after `my` or `our`.
    for word in words:
        is_possessive = word in vocabulary.OWN
        reach = 3 if is_possessive else reach - 1
        if is_unspaced(word):
            worth.update(_unspaced(word))
            continue
        term = IRREGULAR_FORMS.get(word, word)
        bases = vocabulary.bases(term)
        if _is_empty(word, bases, english):
            # Any empty word ends the reach, except the `s` of `my sister's`.
            if not is_possessive and word != "s":
                reach = 0
            continue
        worth[term] = _worth(word, bases, tone)
        if worth[term] < 1:
            general.add(term)
        elif english and _is_uncommon(word, bases):
            uncommon.add(term)
        if reach > 0:
            owned.add(term)
    adjacent = list(pairwise(IRREGULAR_FORMS.get(word, word) for word in words))
    definite = {term for before, term in adjacent if before == "the"}
    pairs = {pair for pair in adjacent if worth.keys() >= set(pair)}
    is_personal = not english or bool(_PERSONAL.search(" ".join(words)))
    return Sentence(text.strip(), worth, tone, general, uncommon, owned, definite, pairs, english, is_personal)


def _is_english(words: list[str]) -> bool:
    foreign = sum(word in vocabulary.FOREIGN or not word.isascii() for word in words)
    return foreign <= sum(word in vocabulary.EMPTY for word in words)


def _is_empty(word: str, bases: set[str], english: bool) -> bool:
    if bases & vocabulary.EMPTY:
        return True
    return not english and (word in vocabulary.FOREIGN or word in vocabulary.OWN)


def _worth(word: str, bases: set[str], tone: Tone) -> float:
    if bases & vocabulary.EVERYDAY or len(word) == 1 or (word.isdigit() and len(word) < 4):
        return EVERYDAY_WORTH
    return tone.programming if bases & vocabulary.PROGRAMMING else 1.0


def _is_uncommon(word: str, bases: set[str]) -> bool:
    return not (bases & vocabulary.COMMON or word in vocabulary.WELL_KNOWN or word.isdigit())


def _tone(text: str, words: list[str], english: bool) -> Tone:
    plain = " ".join(words)
    if not english:
        # With no list of this language's everyday words, only the share that a line holds can be trusted.
        is_own = not vocabulary.OWN.isdisjoint(words) or any(mark in text for mark in ("我的", "私の", "僕の", "내 "))
        return PERSONAL_QUESTION if is_own else FACT_QUESTION
    if _GENERAL.search(plain) and vocabulary.OWN.isdisjoint(words):
        return GENERAL_QUESTION
    is_question = _is_question(text, plain)
    if _POINTS.search(plain):
        return OTHER_QUESTION if is_question else OTHER_STATEMENT
    if _SELF.search(plain):
        return PERSONAL_QUESTION if is_question else PERSONAL_STATEMENT
    if not is_question:
        return OTHER_STATEMENT
    return FACT_QUESTION if _FACT.search(plain) else OTHER_QUESTION


def _is_question(text: str, plain: str) -> bool:
    """Whether a sentence asks something. A request such as "Can you fix it?" does not."""
    clauses = (" ".join(words_of(clause)) for clause in text.split(",")[-2:])
    return any(map(_ASKS.search, (plain, *clauses))) or (text.endswith("?") and not _REQUEST.search(plain))


def _unspaced(run: str) -> Iterator[tuple[str, float]]:
    """Yield the pairs of characters in text without spaces, each with its share of the worth of its word.

    A word is about two Han or Hangul characters, and five of the other scripts.
    """
    for piece in _PIECES.findall(_UNSPACED_EMPTY.sub(" ", run)):
        pairs = sought(piece)
        words = len(piece) / 2 if piece[0] >= "\u3400" else max(1, len(piece) / 5)
        yield from ((pair, max(words, 0.8) / len(pairs)) for pair in pairs)
