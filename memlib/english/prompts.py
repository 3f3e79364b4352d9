"""What a prompt is about: its sentences, without whatever was pasted among them, and the worth of their words."""

import re
from collections.abc import Iterator, Mapping, Set
from itertools import chain, pairwise
from typing import NamedTuple

from memlib.english import vocabulary
from memlib.english.terms import sought, words_of
from memlib.english.words import SENTENCE
from memlib.format.keys import IRREGULAR_FORMS
from memlib.format.patterns import pattern


class Tone(NamedTuple):
    """What a sentence does, which decides how readily it is answered from memory."""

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

END = 6000
"""The characters that are read at either end of a long prompt, which is where a person writes."""
MAX_SENTENCES = 20
MAX_WORDS = 120
EVERYDAY = 0.25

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
_UNSPACED = pattern("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_UNSPACED_EMPTY = pattern(vocabulary.UNSPACED_EMPTY, re.VERBOSE)
_PIECES = pattern("[\u30a0-\u30ff]+|[^\u30a0-\u30ff ]+")
_ENDINGS = (("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ied", "y"), ("ed", ""), ("ed", "e"), ("ing", ""),
            ("ing", "e"), ("ly", ""))  # fmt: skip


class Sentence(NamedTuple):
    worth: Mapping[str, float]
    """Each term, and how much it says: 1 for an ordinary telling word."""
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


def sentences(prompt: str) -> list[Sentence]:
    """The sentences that could be about something in a library. Those at the prompt's two ends come first."""
    found = SENTENCE.findall(_prose(prompt))
    from_the_ends = dict.fromkeys(chain.from_iterable(zip(reversed(found), found, strict=True)))
    read = (_read(text) for text in list(from_the_ends)[: 2 * MAX_SENTENCES])
    return [sentence for sentence in read if _tells(sentence)][:MAX_SENTENCES]


def _prose(prompt: str) -> str:
    prompt = _FENCED.sub("\n", prompt)
    if len(prompt) > 2 * END:
        # Half a line of code would no longer look like code.
        head, tail = prompt[:END], prompt[-END:]
        prompt = "\n".join((head.rpartition("\n")[0] or head, tail.rstrip().partition("\n")[2] or tail))
    written = prompt.splitlines() if "\n" in prompt.strip() else [prompt.strip()]
    lines = (line for line in written if not _PASTED_LINE.match(line))
    return "\n".join(_PASTED_WORDS.sub(" ", re.sub(r"[!-~]{80,}", " ", line)) for line in lines)


def _tells(sentence: Sentence) -> bool:
    if sentence.worth.keys() - sentence.general:
        return True
    return sentence.tone.is_question and sum(sentence.worth.values()) > 2 * EVERYDAY


def _read(text: str) -> Sentence:
    words = words_of(text)[:MAX_WORDS]
    foreign = sum(word in vocabulary.FOREIGN or not word.isascii() for word in words)
    english = foreign <= sum(word in vocabulary.EMPTY for word in words)
    tone = _tone(text, words, english)
    worth: dict[str, float] = {}
    general, uncommon, owned, owning = set(), set(), set(), 0
    for word in words:
        term, owning = IRREGULAR_FORMS.get(word, word), 3 if word in vocabulary.OWN else owning - 1
        if _UNSPACED.match(word):
            worth.update(_unspaced(word))
            continue
        bases = _bases(term)
        if bases & vocabulary.EMPTY or (not english and (word in vocabulary.FOREIGN or word in vocabulary.OWN)):
            owning *= word in vocabulary.OWN or word == "s"
            continue
        if bases & vocabulary.EVERYDAY or len(word) == 1 or (word.isdigit() and len(word) < 4):
            worth[term] = EVERYDAY
        else:
            worth[term] = tone.programming if bases & vocabulary.PROGRAMMING else 1.0
        if worth[term] < 1:
            general.add(term)
        elif english and not (bases & vocabulary.COMMON or word in vocabulary.WELL_KNOWN or word.isdigit()):
            uncommon.add(term)
        if owning > 0:
            owned.add(term)
    adjacent = list(pairwise(IRREGULAR_FORMS.get(word, word) for word in words))
    definite = {term for before, term in adjacent if before == "the"}
    pairs = {pair for pair in adjacent if worth.keys() >= set(pair)}
    return Sentence(worth, tone, general, uncommon, owned, definite, pairs, english)


def _tone(text: str, words: list[str], english: bool) -> Tone:
    plain = " ".join(words)
    if not english:
        # With no list of this language's everyday words, only the share that a line holds can be trusted.
        is_own = not vocabulary.OWN.isdisjoint(words) or any(mark in text for mark in ("我的", "私の", "僕の", "내 "))
        return PERSONAL_QUESTION if is_own else FACT_QUESTION
    if _GENERAL.search(plain) and vocabulary.OWN.isdisjoint(words):
        return GENERAL_QUESTION
    is_own, points = bool(_SELF.search(plain)), _POINTS.search(plain)
    clauses = (" ".join(words_of(clause)) for clause in text.split(",")[-2:])
    asks = any(map(_ASKS.search, (plain, *clauses))) or (text.endswith("?") and not _REQUEST.search(plain))
    if not asks:
        return PERSONAL_STATEMENT if is_own and not points else OTHER_STATEMENT
    return (
        OTHER_QUESTION
        if points
        else PERSONAL_QUESTION
        if is_own
        else FACT_QUESTION
        if _FACT.search(plain)
        else OTHER_QUESTION
    )


def _bases(word: str) -> set[str]:
    """What the word could be an inflection of. A stemmer would take `car` for `care`."""
    bases = {word.removesuffix(ending) + back for ending, back in _ENDINGS if word.endswith(ending)}
    bases |= {base[:-1] for base in bases - {word} if base[-2:-1] == base[-1:]}
    return {base for base in bases if len(base) > 2 or base in (word, "go")}


def _unspaced(run: str) -> Iterator[tuple[str, float]]:
    """A word is about two Han or Hangul characters, and five of the other scripts. Its pairs share its worth."""
    for piece in _PIECES.findall(_UNSPACED_EMPTY.sub(" ", run)):
        pairs = sought(piece)
        words = len(piece) / 2 if piece[0] >= "\u3400" else max(1, len(piece) / 5)
        yield from ((pair, max(words, 0.8) / len(pairs)) for pair in pairs)
