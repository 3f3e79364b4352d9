"""Checking what an editor wrote against the items that it cites. Where in doubt this refuses: keeping costs little."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from memlib.commands.editor.sheet import SheetItem
from memlib.english.expiry import expiry
from memlib.english.particulars import Particular, clauses, meaning, meaning_of, particulars, spelt, swaps, tags, tokens
from memlib.english.sense import added_sense, loses_denial, lost_hedge
from memlib.english.vocabulary import EVERYDAY, FOREIGN
from memlib.format.keys import name_key, stem
from memlib.format.markdown import excerpt
from memlib.format.times import day_in, write_day

MAX_TEXT, MAX_PARTICULARS = 6000, 150
"""In a new item, and in all that it cites. Beyond that, comparing words shows little and takes long."""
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
"""How a thread stood, which its next update overtakes."""
_VAGUE = frozenset(map(stem, EVERYDAY | FOREIGN))
_GLUE = frozenset(["a", "an", "the", "is", "are", "it", "that"])


class Written(NamedTuple):
    text: str
    sources: Sequence[SheetItem]

    def __str__(self) -> str:
        return f"{excerpt(self.text)}, written from {' '.join(source.id for source in self.sources)},"


def wording_faults(written: Sequence[Written], subject: str) -> Iterator[str]:
    """A source may be spread over several new items, and a new item may join several sources."""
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
    for source, heirs in heirs_of(written).items():
        yield from (f"{source.id} {excerpt(source.text)} {fault}" for fault in _lost(source, heirs, subject))
        families[tuple(map(id, heirs))] = heirs
    yield from dict.fromkeys(fault for heirs in families.values() for fault in _swapped(heirs))


def _is_too_much(texts: Sequence[str]) -> bool:
    return sum(map(len, texts)) > MAX_TEXT or sum(len(particulars(text)) for text in texts) > MAX_PARTICULARS


def heirs_of(written: Sequence[Written]) -> dict[SheetItem, list[Written]]:
    """The new items that cite each old one."""
    heirs = defaultdict(list)
    for new in written:
        for source in new.sources:
            heirs[source].append(new)
    return heirs


def _gained(new: Written, subject: str) -> Iterator[str]:
    texts = [source.text for source in new.sources]
    for each in _absent(new.text, [*texts, subject]):
        yield f"has the {each.kind} “{each.written}”, which none of them has"
    if (stand_in := _PLACEHOLDER.search(new.text)) and not any(stand_in[0] in text for text in texts):
        yield f"has “{stand_in[0]}” in place of text: write it out, or keep the items"
    words = meaning(new.text)
    if not words or len(words.difference(*map(meaning, [*texts, subject]))) > max(len(words) // 2, 1):
        yield "is mostly words that none of them has: stay closer to their own"
    yield from _recounted(new)
    yield from added_sense(new.text, texts)
    lapses = expiry(new.text, max(source.time for source in new.sources).date())
    for source in new.sources:
        if lapses and expiry(source.text, source.time.date()) != lapses:
            yield f"would lapse after {lapses}, and take with it {source.id}, of {write_day(source.time)}"


def _recounted(new: Written) -> Iterator[str]:
    """The word after a number says what it counts, in any language: it may go, but no new word may take its place."""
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


def _provenance(new: Written) -> Iterator[str]:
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
    """The words that stand before the first sentence which is tagged as a guess."""
    sentences = takewhile(lambda sentence: "inferred" not in tags(sentence), _SENTENCE_END.split(text))
    return meaning("\n".join(sentences))


def _guessed(sources: Sequence[SheetItem]) -> frozenset[str]:
    words = frozenset().union(*(meaning(source.text) for source in sources))
    return words.difference(*(_known(source.text) for source in sources))


def _words(texts: Iterable[str]) -> set[str]:
    """Those that only qualify too, such as `must` and `only`."""
    return {word for text in texts for token in tokens(text) for word in meaning_of([token]) or [token.key]}


def _lost(source: SheetItem, heirs: Sequence[Written], subject: str) -> Iterator[str]:
    texts = [new.text for new in heirs]
    # A hand-written entry opens with its date, which the new items keep as their time.
    if (dated := _ENTRY_DATE.match(source.text)) and day_in(dated[1]) == source.time:
        source = source._replace(text=source.text[dated.end() :])
    for each in _absent(source.text, [*texts, subject]):
        yield f"loses the {each.kind} “{each.written}”: keep it, or drop the item with a reason"
    if lost := _lost_part(source, heirs, subject):
        yield f"is cited, but too little of {lost} is left: keep what it says, or drop it with a reason"
    elif loses_denial(source.text, texts):
        yield "loses its denial"
    elif hedge := lost_hedge(source.text, texts):
        yield f"loses its “{hedge}”, so that a guess would read as a fact"


def _lost_part(source: SheetItem, heirs: Sequence[Written], subject: str) -> str:
    """Items or clauses that are alike but for a word must each keep that word, or all but one would be lost."""
    others = {other for new in heirs for other in new.sources if other.id != source.id}
    words, kept = meaning(source.text), frozenset().union(*(meaning(new.text) for new in heirs))
    kept |= {word for word in words - kept if any(_is_akin(word, other) for other in kept)}
    place = source.time, int(source.id[1:])
    if any((other.time, int(other.id[1:])) > place and meaning(other.text) & words - _OPENING for other in others):
        words -= _OPENING
    own = words.difference(*(meaning(other.text) for other in others))
    if len(words & kept) * 3 < len(words) or len(own & kept) * 3 < len(own):
        return "it"
    parts = [(clause, words.intersection(meaning_of(clause))) for clause in clauses(source.text)]
    counts = Counter(word for _, part in parts for word in part)
    if sum(bool(part) for _, part in parts) < 2:
        return ""
    for clause, part in parts:
        telling = {word for word in part if counts[word] == 1} - meaning(subject)
        if telling - _VAGUE and not telling & kept:
            return excerpt(spelt(clause))
    return ""


def _absent(text: str, others: Sequence[str]) -> list[Particular]:
    """The particulars that the others lack. A word that also occurs without its capital is no name."""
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


def _swapped(heirs: Sequence[Written]) -> Iterator[str]:
    by_text = {new.text: new for new in heirs}
    for text, one, other in swaps({source.text for new in heirs for source in new.sources}, by_text):
        yield f"{by_text[text]} has swapped “{one.written}” and “{other.written}”: keep each beside what it belongs to"
