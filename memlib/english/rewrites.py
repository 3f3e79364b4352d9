"""The checks on an editor's new text against the items that it cites.

They look for particulars and tags that were gained, lost or swapped, and for the small words and marks that turn an
item's sense round: a denial, a hedge, an opposite, a tick. Where in doubt they refuse, since keeping costs little.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple, Protocol

from memlib.english.expiry import expiry
from memlib.english.particulars import (
    TAG,
    Particular,
    clauses,
    meaning,
    meaning_of,
    particulars,
    spelt,
    swaps,
    tags,
    tokens,
)
from memlib.english.vocabulary import EVERYDAY, FOREIGN
from memlib.format.keys import name_key, stem
from memlib.format.markdown import excerpt, unescape
from memlib.format.state import Group
from memlib.format.times import day_in, write_day

MAX_TEXT, MAX_PARTICULARS = 6000, 150
"""The most that a new item, or all that it cites, may hold. Beyond that, comparing words shows little and is slow."""
_PLACEHOLDER = re.compile(
    r"\b(?:as (?:before|above|previously|earlier)|same as|ditto|unchanged|no changes?\b|omitted|etc\b"
    r"|(?:and|among|plus) (?:so on|more|others|the rest)\b|see (?:above|earlier|previous))"
    r"|\b(?:others?|rest|remaining)\b[^.\n]{0,30}\bsame\b"
    r"|\b(?:other|remaining|previous|earlier) (?:items|entries|lines)\b|\.\.\.|…|<!--",
    re.IGNORECASE,
)
_ENTRY_DATE = re.compile(r"[*_]*(?:(?:state|status) )?as of ([^.:\n]{6,30})[.:][*_]*", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[;\n]|[.!?]\s")
_OPENING = frozenset(map(stem, ["ask", "request", "wait", "await", "pending", "start", "begin", "open", "place"]))
"""The words for how a thread stood, which its next update overtakes."""
_VAGUE = frozenset(map(stem, EVERYDAY | FOREIGN))
_GLUE = frozenset(["a", "an", "the", "is", "are", "it", "that"])


class CitedItem(Protocol):
    """A state item that an editor cites as the source of new text."""

    @property
    def id(self) -> str:
        """A letter and the item's number in its entry, as in `s3`."""

    @property
    def text(self) -> str: ...

    @property
    def time(self) -> datetime: ...

    @property
    def group(self) -> Group:
        """The sub-headings that it stands under."""


class WrittenItem(NamedTuple):
    """A new item that an editor wrote, with the items that it cites."""

    text: str
    sources: Sequence[CitedItem]

    def __str__(self) -> str:
        return f"{excerpt(self.text)}, written from {' '.join(source.id for source in self.sources)},"


def wording_faults(written: Sequence[WrittenItem], subject: str) -> Iterator[str]:
    """Yield what is wrong with the new items' wording.

    A source may be spread over several new items, and a new item may join several sources.
    """
    if too_long := [new for new in written if _is_too_much([new.text]) or _is_too_much([s.text for s in new.sources])]:
        yield from (f"{new} is too much to check: write or merge less at once, or keep the items" for new in too_long)
        return
    seen = set()
    for new in written:
        yield from (f"{new} {fault}" for fault in (*_gained(new, subject), *_provenance(new)))
        if (place := (new.text, new.sources[0].group)) in seen:
            yield f"{new} stands twice: write it once, and cite all its items there"
        seen.add(place)
    families = {}
    for source, replacements in replacements_of(written).items():
        yield from (f"{source.id} {excerpt(source.text)} {fault}" for fault in _lost(source, replacements, subject))
        families[tuple(map(id, replacements))] = replacements
    yield from dict.fromkeys(fault for replacements in families.values() for fault in _swapped(replacements))


def _is_too_much(texts: Sequence[str]) -> bool:
    return sum(map(len, texts)) > MAX_TEXT or sum(len(particulars(text)) for text in texts) > MAX_PARTICULARS


def replacements_of(written: Sequence[WrittenItem]) -> dict[CitedItem, list[WrittenItem]]:
    """Return the new items that cite each old one."""
    replacements = defaultdict(list)
    for new in written:
        for source in new.sources:
            replacements[source].append(new)
    return replacements


def _gained(new: WrittenItem, subject: str) -> Iterator[str]:
    """Yield what a new item says that none of its sources does."""
    texts = [source.text for source in new.sources]
    for each in _absent(new.text, [*texts, subject]):
        yield f"has the {each.kind} “{each.written}”, which none of them has"
    if (stand_in := _PLACEHOLDER.search(new.text)) and not any(stand_in[0] in text for text in texts):
        yield f"has “{stand_in[0]}” in place of text: write it out, or keep the items"
    words = meaning(new.text)
    if not words or len(words.difference(*map(meaning, [*texts, subject]))) > max(len(words) // 2, 1):
        yield "is mostly words that none of them has: stay closer to their own"
    yield from _recounted(new)
    yield from _added_sense(new.text, texts)
    lapses = expiry(new.text, max(source.time for source in new.sources).date())
    for source in new.sources:
        if lapses and expiry(source.text, source.time.date()) != lapses:
            yield f"would lapse after {lapses}, and take with it {source.id}, of {write_day(source.time)}"


def _recounted(new: WrittenItem) -> Iterator[str]:
    """Yield a fault for each number that has come to count something else.

    The word after a number says what it counts, in any language: it may go, but no new word may take its place.
    """
    before = [each for source in new.sources for each in particulars(source.text) if each.kind == "number"]
    old_words = {token.key for source in new.sources for token in tokens(source.text)}
    new_words = {token.key for token in tokens(new.text)}
    gone = {each.key: each.following for each in before if each.following and each.following not in new_words}
    for each in particulars(new.text):
        is_new = each.following and each.following not in old_words
        if is_new and each.key in gone and not _is_akin(each.following, gone[each.key]):
            yield f"changes the word after “{each.written}”: keep what the number counts"


def _is_akin(one: str, other: str) -> bool:
    """Whether two stems are forms of one word, by endings that `stem` does not know."""
    root = max(5, len(one) - 3, len(other) - 3)
    return one[:root] == other[:root] or re.sub("ed$", "e", one) == re.sub("ed$", "e", other)


def _provenance(new: WrittenItem) -> Iterator[str]:
    """Yield a fault for each provenance tag that a new item wrongly gains or loses."""
    for tag in sorted(tags(new.text) - {"inferred"}):
        if untagged := [source.id for source in new.sources if tag not in tags(source.text)]:
            yield f"gains [{tag}], which {' '.join(untagged)} did not have"
        elif _words([new.text]) - _words(source.text for source in new.sources) - _GLUE:
            yield f"is [{tag}] but has words that the user did not say"
    if "stated" in _spellings([new.text]) - _spellings(source.text for source in new.sources):
        yield "calls something stated, which none of them does"
    guesses = [source.id for source in new.sources if "inferred" in tags(source.text)]
    if guesses and "inferred" not in tags(new.text):
        yield f"loses the [inferred] of {' '.join(guesses)}"
    elif guesses and _guessed(new.sources) & _known(new.text):
        yield f"has part of {' '.join(guesses)} before its [inferred], as if that were known: put the tag first"


def _known(text: str) -> frozenset[str]:
    """Return the words that stand before the first sentence which is tagged as a guess."""
    sentences = takewhile(lambda sentence: "inferred" not in tags(sentence), _SENTENCE_END.split(text))
    return meaning("\n".join(sentences))


def _guessed(sources: Sequence[CitedItem]) -> frozenset[str]:
    words = frozenset().union(*(meaning(source.text) for source in sources))
    return words.difference(*(_known(source.text) for source in sources))


def _words(texts: Iterable[str]) -> set[str]:
    """Return the stems of the texts' words, including those that only qualify, such as `must` and `only`."""
    return {word for text in texts for token in tokens(text) for word in meaning_of([token]) or [token.key]}


def _lost(source: CitedItem, replacements: Sequence[WrittenItem], subject: str) -> Iterator[str]:
    """Yield what a cited item says that is missing from the items that replace it."""
    old, texts = source.text, [new.text for new in replacements]
    # A hand-written entry opens with its date, which the new items keep as their time.
    if (dated := _ENTRY_DATE.match(old)) and day_in(dated[1]) == source.time:
        old = old[dated.end() :]
    for each in _absent(old, [*texts, subject]):
        yield f"loses the {each.kind} “{each.written}”: keep it, or drop the item with a reason"
    if lost := _lost_part(source, old, replacements, subject):
        yield f"is cited, but too little of {lost} is left: keep what it says, or drop it with a reason"
    elif _loses_denial(old, texts):
        yield "loses its denial"
    elif hedge := _lost_hedge(old, texts):
        yield f"loses its “{hedge}”, so that a guess would read as a fact"


def _lost_part(source: CitedItem, text: str, replacements: Sequence[WrittenItem], subject: str) -> str:
    """Name the part of a cited item's text of which too little is left: `it`, a quoted clause, or nothing.

    Items or clauses that are alike but for a word must each keep that word, or all but one would be lost.
    """
    others = {other for new in replacements for other in new.sources if other.id != source.id}
    words, kept = meaning(text), frozenset().union(*(meaning(new.text) for new in replacements))
    kept |= {word for word in words - kept if any(_is_akin(word, other) for other in kept)}
    if any(_order(other) > _order(source) and meaning(other.text) & words - _OPENING for other in others):
        words -= _OPENING
    own = words.difference(*(meaning(other.text) for other in others))
    if len(words & kept) * 3 < len(words) or len(own & kept) * 3 < len(own):
        return "it"
    return _lost_clause(text, words, kept, subject)


def _order(item: CitedItem) -> tuple[datetime, int]:
    """Return the key that sorts items oldest first."""
    return item.time, int(item.id[1:])


def _lost_clause(text: str, words: frozenset[str], kept: frozenset[str], subject: str) -> str:
    """Quote the first of several clauses that has telling words of its own, none of which is kept."""
    parts = [(clause, words.intersection(meaning_of(clause))) for clause in clauses(text)]
    counts = Counter(word for _, part in parts for word in part)
    if sum(bool(part) for _, part in parts) < 2:
        return ""
    for clause, part in parts:
        telling = {word for word in part if counts[word] == 1} - meaning(subject)
        if telling - _VAGUE and not telling & kept:
            return excerpt(spelt(clause))
    return ""


def _absent(text: str, others: Sequence[str]) -> list[Particular]:
    """Return the text's particulars that the others lack. A word that also occurs without its capital is no name."""
    found = [token for other in others for token in tokens(other)]
    keys, spellings = {token.key for token in found}, _spellings(others)
    words = {token.key for token in found if token.kind != "name"}
    lower = {token.key for token in (*found, *tokens(text)) if token.written.islower()}

    def is_there(each: Particular) -> bool:
        if each.kind != "name":
            return each.key in keys or (each.kind == "link" and any(f"`{each.key}`" in other for other in others))
        # By stem alone, Daniel and Danielle would be one name.
        is_word = each.key in words or (each.opens_sentence and any(_is_akin(each.key, word) for word in lower))
        return is_word or _spelling(each.written) in spellings

    return list({each.key: each for each in particulars(text) if not is_there(each)}.values())


def _spellings(texts: Iterable[str]) -> set[str]:
    return {_spelling(token.written) for text in texts for token in tokens(text)}


@lru_cache(maxsize=16384)
def _spelling(word: str) -> str:
    return name_key(re.sub(r"['’]?s$", "", word))


def _swapped(replacements: Sequence[WrittenItem]) -> Iterator[str]:
    by_text = {new.text: new for new in replacements}
    for text, one, other in swaps({source.text for new in replacements for source in new.sources}, by_text):
        yield f"{by_text[text]} has swapped “{one.written}” and “{other.written}”: keep each beside what it belongs to"


_DENIAL = re.compile(
    r"\b(?:no|not|never|none|nothing|nobody|without|cannot|nicht|kein\w*|pas|jamais|nunca|non|não|niet|geen|inte|nie|не"
    r"|нет)\b|n['’]t\b|[不没未]|ない|ません",
    re.IGNORECASE,
)
_NOT_YET = re.compile(
    r"\b(?:a?wait\w*|pending|still|outstanding|to ?do|to be|un\w+ed|un(?:paid|sent|read|known|done)|need\w*)\b",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(?:maybe|might|(?-i:may)|perhaps|probably|possibly|likely|apparently|seem\w*|suspect\w*)\b", re.IGNORECASE
)
_OPPOSITE_WORDS = """before/after earlier/later early/late above/below over/under more/less more/fewer most/least
    min/max minimum/maximum first/second first/last increase/decrease higher/lower left/right north/south east/west
    approved/rejected approved/denied approved/refused accepted/rejected accepted/declined confirmed/cancelled
    booked/cancelled pass/fail succeed/fail works/broken fixed/broken open/closed enabled/disabled include/exclude
    add/remove allowed/forbidden buy/sell won/lost true/false"""
_OPPOSITES = [("<", ">"), *((stem(one), stem(other)) for one, other in re.findall(r"(\w+)/(\w+)", _OPPOSITE_WORDS))]
_COMPARISON = re.compile(r"(?<![-=])[<>](?==? ?\W?\d)")
_MARK = re.compile(r"\[(?! \])[^\[\]\n]{1,30}\](?![(\[])|~~|[✓✔✅☑]")
_CLAIM = re.compile(r"\b(?:user|owner) (?:said|says|confirmed|decided|told)\b", re.IGNORECASE)


def _added_sense(text: str, sources: Sequence[str]) -> Iterator[str]:
    """Yield each denial, opposite, mark or invisible character that a new text has and none of its sources does."""
    if _loses_denial(text, sources):
        yield "denies something that none of them denies"
    for new, old in _opposites(text, sources):
        yield f"says “{new}” where they say “{old}”"
    for mark in sorted(_marks([text]) - _marks(sources)):
        yield f"has “{mark}”, which none of them has"
    if hidden := sorted(_hidden([text]) - _hidden(sources)):
        yield f"has the invisible character U+{ord(hidden[0]):04X}, which none of them has"


def _lost_hedge(source: str, texts: Sequence[str]) -> str:
    """Return the word that made the source a guess, if none of the texts reads as one."""
    hedge = _HEDGE.search(source)
    is_doubtful = any(_HEDGE.search(text) or "?" in text or "inferred" in tags(text) for text in texts)
    return hedge[0] if hedge and not is_doubtful else ""


def _loses_denial(text: str, others: Sequence[str]) -> bool:
    """Whether the others deny nothing, or say outright what one of this text's clauses denies."""
    if not _DENIAL.search(text):
        return False
    denying, asserting = list[set[str]](), list[set[str]]()
    for clause in (clause for other in others for clause in clauses(other)):
        is_negative = _DENIAL.search(spelt(clause)) or _NOT_YET.search(spelt(clause))
        (denying if is_negative else asserting).append(set(meaning_of(clause)))
    asserted = frozenset().union(*map(meaning, others)).difference(*denying)

    def is_said_outright(words: set[str]) -> bool:
        if any(words <= each for each in denying):
            return False
        return words <= asserted or any(words <= each for each in asserting)

    own = (set(meaning_of(clause)) for clause in clauses(text) if _DENIAL.search(spelt(clause)))
    return not denying or any(map(is_said_outright, own))


def _opposites(text: str, sources: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each new word with the one that has gone, of which it is the opposite."""
    new, old = _words_by_stem([text]), _words_by_stem(sources)
    changed = new.keys() ^ old.keys()
    pairs = list(_OPPOSITES)
    # "Not paid" and "unpaid" are one thing.
    if bool(_DENIAL.search(text)) == any(map(_DENIAL.search, sources)):
        pairs += ((key, stem(word[2:])) for key, word in (new | old).items() if re.match(r"(?i)un....", word))
    for one, other in pairs:
        if {one, other} <= changed and (one in new) != (other in new):
            yield (new[one], old[other]) if one in new else (new[other], old[one])


def _words_by_stem(texts: Sequence[str]) -> dict[str, str]:
    """Return how each word is written, by its stem."""
    signs = {sign: sign for text in texts for sign in _COMPARISON.findall(text)}
    return signs | {token.key: token.written for text in texts for token in tokens(text)}


def _marks(texts: Iterable[str]) -> set[str]:
    """Return whatever reads as a tag, a tick or the user's word. Provenance tags have their own rules."""
    untagged = [unescape(TAG.sub("", text)).casefold() for text in texts]
    return {mark for text in untagged for mark in (*_MARK.findall(text), *_CLAIM.findall(text))}


def _hidden(texts: Iterable[str]) -> set[str]:
    return {c for text in texts for c in text if c not in "\n\t" and unicodedata.category(c) in ("Cc", "Cf", "Cs")}
