"""The rules for an editor's new text, given the lines that it cites.

1. Support: every word that carries meaning stands in a cited line, and is as certain and as denied as it is there.
2. Company: a word is not moved from the thing that it was said of to another.
3. Loss: no clause, particular or denial of a replaced item is left out without a reason.
4. Provenance: only the user's own words are `[stated]`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, combinations, pairwise, product
from typing import NamedTuple

from memlib.english.expiry import expiry
from memlib.english.particulars import Clause, Qualifier, Token, clauses, meaning, tags
from memlib.english.words import MONTHS, WEEKDAYS
from memlib.format.markdown import excerpt
from memlib.format.state import is_only_a_date
from memlib.format.times import day_in

MAX_TEXT, MAX_WORDS = 6000, 400
"""The most that a new item, or all that it cites, may hold. Beyond that, comparing words shows little and is slow."""

_STANDS_FOR: dict[Qualifier, set[Qualifier]] = {
    "denial": {"denial"},
    "doubt": {"doubt", "guess"},
    "condition": {"condition"},
    "wait": {"wait", "denial", "task"},
}
"""For each qualifier that can be neither gained nor lost, those that say as much."""
_ENDING = re.compile(r"[aeiouаеиоуыюяй]{0,2}[nsmrtмх]?|li")
_FIRST_NON_LATIN = "\u0370"
_PREPOSITION = re.compile(r"\b(?:by|in|on|at|for|from|to|with)\b")
_SPEAKERS = {"i", "we", "ich", "wir", "je", "j", "nous"}
_INFINITIVE = re.compile(r"[aei]re?$")
_NAME_ENDING = re.compile(r"e?[dns]?|ing")


class CitedLine(NamedTuple):
    """An item that new text replaces, or another line that it draws on."""

    id: str
    text: str
    day: date
    """When it was said."""
    place: str = ""
    """Its subject and headings, whose words it may be taken to have."""

    @property
    def clauses(self) -> list[Clause]:
        return clauses(self.text, self.day)

    @property
    def tokens(self) -> list[Token]:
        return list(chain(*self.clauses))


class WrittenItem(NamedTuple):
    """A new item that an editor wrote."""

    text: str
    sources: Sequence[CitedLine]
    """The items that it replaces."""
    cited: Sequence[CitedLine] = ()
    reason: str = ""
    """Why it leaves out a part of them."""

    @property
    def line(self) -> CitedLine:
        return CitedLine("", self.text, max(source.day for source in self.sources))

    def __str__(self) -> str:
        return f"{excerpt(self.text)}, written from {' '.join(each.id for each in (*self.sources, *self.cited))},"


class _Origin(NamedTuple):
    """A clause of a cited line, and the words that a clause of the new text has from it alone."""

    line: CitedLine
    clause: Clause
    given: list[Token]


def wording_faults(written: Sequence[WrittenItem]) -> Iterator[str]:
    """Yield what is wrong with the new items' wording, and how to mend it."""
    if too_long := [new for new in written if _is_too_much([new.line]) or _is_too_much([*new.sources, *new.cited])]:
        yield from (f"{new} is too much to check: write or merge less at once, or keep the items" for new in too_long)
        return
    for new in written:
        faults = [*_unsupported(new)] or [*_misplaced(new)]
        yield from (f"{new} {fault}" for fault in (*faults[:3], *_provenance(new), *_early_end(new)))
    for source, replacements in replacements_of(written).items():
        if not any(new.reason for new in replacements) and (lost := _listed(_lost(source, replacements))):
            yield f"{source.id} {excerpt(source.text)} loses {lost}: put that back, or add “(left out: WHY)” at the end"


def replacements_of(written: Sequence[WrittenItem]) -> dict[CitedLine, list[WrittenItem]]:
    """Return the new items that replace each old one."""
    replacements = defaultdict(list)
    for new in written:
        for source in new.sources:
            replacements[source].append(new)
    return replacements


def _is_too_much(lines: Sequence[CitedLine]) -> bool:
    return sum(len(line.text) for line in lines) > MAX_TEXT or sum(len(line.tokens) for line in lines) > MAX_WORDS


def _listed(words: Iterable[str]) -> str:
    return ", ".join(f"“{word}”" if word.isprintable() else f"U+{ord(word[0]):04X}" for word in dict.fromkeys(words))


def _spelt(clause: Iterable[Token]) -> str:
    return " ".join(filter(None, (word for token in clause for word in (token.lead, token.written))))


# Support


def _is_same(one: Token, other: Token) -> bool:
    """Whether two tokens are forms of one word. Only endings may differ, and hardly those of a name."""
    if {one.kind, other.kind} - {"word", "name"}:
        return one.key == other.key
    if one.key[:3] != other.key[:3]:
        return False
    if one.kind == other.kind == "name" and one.written < _FIRST_NON_LATIN:
        short, long = sorted((one.written.lower(), other.written.lower()), key=len)
        return (len(short) == 3 and one.key == other.key) or bool(_NAME_ENDING.fullmatch(long.removeprefix(short)))
    root = max(size for size in range(len(one.key) + 1) if one.key[:size] == other.key[:size])
    return one.key == other.key or (root >= 4 and all(_ENDING.fullmatch(each.key[root:]) for each in (one, other)))


def _has(tokens: Iterable[Token], token: Token) -> bool:
    return any(_is_same(each, token) for each in tokens)


def _implied(tokens: Iterable[Token]) -> list[Token]:
    """Return the weekdays, months and years that the dates among some tokens say without naming them."""
    days = filter(None, (day_in(token.key) for token in tokens if token.kind == "date"))
    names = (f"{WEEKDAYS[day.weekday()]} {MONTHS[day.month - 1]} {day.year}".title() for day in days)
    return [token for each in names for token in chain(*clauses(f"of {each}"))]


def _difference(old: Token, new: Token, clause: Clause) -> str:
    """Say how a word means something else in the new text than in its old clause, if it does."""
    for qualifier, as_much in _STANDS_FOR.items():
        if qualifier in old.marks and not new.under & as_much:
            return f"without its {qualifier}"
        if qualifier in new.marks and not old.under & as_much:
            return f"with a {qualifier}"
    if "guess" in old.marks and "guess" not in new.under:
        return "without the [inferred] before it"
    is_open = new.under & {"denial", "wait", "future"} or "task" in new.marks
    if old.kind == "number" and "task" in old.marks and not new.under & _STANDS_FOR["wait"]:
        return "without its need"
    was_open = "future" in old.under or "task" in (old.under if old is clause[-1] else old.marks)
    has_left_infinitive = _INFINITIVE.search(old.written) and not new.key.startswith(old.key)
    if not is_open and (has_left_infinitive or (new.is_done and (was_open or not old.is_done))):
        return "as done"
    if new.marks & {"task", "future"} and not old.under - {"guess"} and any(each.is_done for each in clause):
        return "as still to do" if old.is_done or "task" in new.marks else ""
    old_way, new_way = ({"from", "to"}.intersection(each.lead.split()) for each in (old, new))
    return "the other way round" if old_way and new_way and old_way != new_way else ""


def _supported(clause: Clause, tokens: Iterable[Token]) -> list[Token]:
    """Return those of the new tokens that an old clause has, and in the same sense."""
    return [new for new in tokens if any(_is_same(old, new) and not _difference(old, new, clause) for old in clause)]


def _unsupported(new: WrittenItem) -> Iterator[str]:
    """Yield a fault for the words that no cited line has, and for each that they have only in another sense."""
    lines = [*new.sources, *new.cited]
    places = [token for line in lines for token in chain(*clauses(line.place))]
    places += _implied(token for line in lines for token in line.tokens)
    absent = []
    for token in new.line.tokens:
        found = [
            (line, _difference(old, token, clause))
            for line in lines
            for clause in line.clauses
            for old in clause
            if _is_same(old, token)
        ]
        if not found and not _has(places, token) and token.written not in ("one", "ones"):
            absent.append(token.written)
        elif found and all(difference for _, difference in found):
            line, difference = found[0]
            yield (
                f"says “{token.written}” {difference}, unlike {line.id} {excerpt(line.text)}: "
                "keep that line's sense, or put the ID or reference of a line that says so before the colon"
            )
    if absent or not new.line.tokens:
        yield (
            f"has {_listed(absent) or 'no words'}, which none of them has: "
            "use their own words, or put the ID or reference of a line that says so before the colon"
        )


# Company


def _misplaced(new: WrittenItem) -> Iterator[str]:
    """Yield a fault for each word that was said of one thing, and is now said of another."""
    origins = [(clause, _origins(clause, new)) for clause in _statements(new)]
    mixed = [{each.clause for each in own} for _, own in origins]
    for clause, own in origins:
        for origin in sorted(own, key=lambda each: len(each.given)):
            others = [each for each in own if each is not origin]
            is_crossed = any(sum({origin.clause, other.clause} <= each for each in mixed) > 1 for other in others)
            if is_crossed or _is_about_another(origin, others, clause, new) or _has_swapped(origin.clause, clause):
                yield (
                    f"has moved {_listed(token.written for token in origin.given)} from what {origin.line.id} says it "
                    f"of, “{_spelt(origin.clause)}”: keep that clause as it is, or cite a line about this very thing"
                )
                break


def _statements(new: WrittenItem) -> list[Clause]:
    """Return a new item's clauses, each with the words that it takes over from its neighbour.

    A clause of one word, as in `…, paid`, speaks of the one before it. In `gas and water paid`, the gas is paid too.
    """
    joined: list[Clause] = []
    for part in new.line.clauses:
        if joined and len(part) == 1 and not part[0].lead.startswith("and"):
            joined[-1] += part
        else:
            joined.append(part)
    old = [clause for line in (*new.sources, *new.cited) for clause in line.clauses]
    for at in (at for at in range(1, len(joined)) if joined[at][0].lead.startswith("and")):
        for taker, giver in ((at - 1, at), (at, at - 1)):
            is_whole = any(all(_has(joined[taker], token) for token in clause) for clause in old)
            if not (is_whole or any(token.is_done for token in joined[taker])):
                joined[taker] += tuple(token for token in joined[giver] if token.is_done)
    return joined


def _origins(clause: Clause, new: WrittenItem) -> list[_Origin]:
    """Find the fewest old clauses that have a new clause's words."""
    old = [(line, each) for line in (*new.sources, *new.cited) for each in line.clauses]
    offers = [_Origin(line, each, _supported(each, clause)) for line, each in old]
    chosen, missing = [], set(clause)
    while missing & {token for offer in offers for token in offer.given}:
        chosen.append(max(offers, key=lambda offer: (len(missing & {*offer.given}), -len(offer.clause))))
        missing -= {*chosen[-1].given}
    own = ([t for t in each.given if sum(t in other.given for other in chosen) == 1] for each in chosen)
    return [each._replace(given=given) for each, given in zip(chosen, own, strict=True) if given]


def _is_about_another(origin: _Origin, others: Sequence[_Origin], clause: Clause, new: WrittenItem) -> bool:
    """Whether a clause that is used only in part speaks of something else than the words that it now stands with."""
    is_replaced, left = origin.line in new.sources, [token for token in origin.clause if not _has(clause, token)]
    if is_replaced and new.reason and all(token.kind in ("number", "date") for token in left):
        # The reason covers a value that gives way to a cited one.
        others = [each for each in others if each.line in new.sources]
    if not left or (is_replaced and not others):
        return False
    beside = [each.clause for each in others] or [each for line in new.sources for each in line.clauses]
    if any(_are_rivals(origin.clause, each, clause, left) for each in beside):
        return True
    company = [*clause, *(token for line in new.sources if line != origin.line for token in line.tokens)]
    if any(_is_parted(token, origin.clause, clause, company) for token in origin.given if token.is_done):
        return True
    if is_replaced and len(left) * 2 < len(origin.clause):
        return False
    lines = [each.line for each in others] if is_replaced else new.sources
    unused = [token for token in left if not _has(new.line.tokens, token)]
    return not _is_related(origin.line, lines, origin.given if others else (), unused)


def _is_parted(status: Token, old: Clause, new: Clause, company: Sequence[Token]) -> bool:
    """Whether a word like `paid` has come without who paid and what was paid, or with another who paid it."""
    before, after = _partners(status, old)
    new_before, new_after = _partners(status, new)
    if before and new_before and after and new_after and not _has(company, before):
        return not _has(old, new_before)
    return bool(before or after) and not any(_has(company, token) for token in (before, after) if token)


def _partners(word: Token, clause: Clause) -> tuple[Token | None, Token | None]:
    """Return the tokens before and after a word, other than across a preposition."""
    pairs = [pair for pair in pairwise(clause) if not _PREPOSITION.search(pair[1].lead)]
    before = next((one for one, other in pairs if _is_same(other, word)), None)
    return before, next((other for one, other in pairs if _is_same(one, word)), None)


def _are_rivals(one: Clause, other: Clause, new: Clause, left: Sequence[Token]) -> bool:
    """Whether the word that was left behind has given way to another, as `gas bill` to `water bill`."""
    for ours, theirs in product(pairwise(one), pairwise(other)):
        for shared, own in ((0, 1), (1, 0)):
            is_parallel = ours[1].lead == theirs[1].lead and _is_same(ours[shared], theirs[shared])
            has_given_way = ours[own] in left and _has(new, theirs[own]) and not _has(one, theirs[own])
            if is_parallel and has_given_way and not (ours[own].is_done or theirs[own].is_done):
                return True
    return False


def _is_related(
    line: CitedLine, others: Sequence[CitedLine], borrowed: Sequence[Token], unused: Sequence[Token]
) -> bool:
    """Whether a line names a thing that the others do. A day, a status or the very words that it lends are none."""
    theirs = [token for other in others for token in other.tokens]
    place = chain(*clauses(line.place)) if line.place != others[0].place else ()
    things = (token for token in (*line.tokens, *place) if token.kind != "date" and not token.is_done)
    shared = {token.key: token.kind for token in things if _has(theirs, token) and not _has(borrowed, token)}
    # Where each side has a name of its own, one ordinary word in common shows nothing.
    has_own_name = any(token.kind == "name" and token.key not in meaning(others[0].place) for token in unused)
    if has_own_name and any(token.kind == "name" for token in theirs):
        return list(shared.values()) not in ([], ["word"])
    return bool(shared)


def _has_swapped(old: Clause, new: Clause) -> bool:
    """Whether two particulars of one kind have changed places, as in `Ben owes Ana` for `Ana owes Ben`."""

    def neighbours(clause: Clause, at: int) -> set[tuple[str, str]]:
        before = clause[at].lead or (clause[at - 1].key if at else "")
        after = clause[at + 1].key if at + 1 < len(clause) and not clause[at + 1].lead else ""
        return {("before", before), ("after", after)} - {("before", ""), ("after", "")}

    kinds = {token.key: token.kind for token in (*old, *new) if token.kind != "word"}
    was, now = ({token.key: at for at, token in enumerate(each) if token.key in kinds} for each in (old, new))
    for one, other in combinations([key for key in was if key in now], 2):
        kind = kinds[one]
        has_taken = [
            bool(neighbours(new, now[taker]) & neighbours(old, was[giver]) - neighbours(old, was[taker]))
            for taker, giver in ((one, other), (other, one))
        ]
        # Where every noun has a capital, names change their order all the time.
        if kind == kinds[other] and now[one] > now[other] and (all if kind == "name" else any)(has_taken):
            return True
    return _is_turned(old, new) or _is_turned(new, old)


def _is_turned(one: Clause, other: Clause) -> bool:
    """Whether one says `I called Tom` and the other `Tom called`, where one party is only a connecting word."""
    acts = {(verb.key, whom.key) for verb, whom in pairwise(one) if _SPEAKERS & {*verb.lead.split()}}
    named = {token.key for token in (*one, *other) if token.kind == "name"}
    return any((verb.key, who.key) in acts and who.key in named and not verb.lead for who, verb in pairwise(other))


# Loss


def _lost(source: CitedLine, replacements: Sequence[WrittenItem]) -> Iterator[str]:
    """Yield the parts of an item that its replacements lack, unless a cited line has news of that part."""
    kept = [token for new in replacements for token in new.line.tokens]
    kept += _implied(kept)
    others = [each for new in replacements for each in new.sources if each != source]
    news = [token for new in replacements for line in new.cited if line.day >= source.day for token in line.tokens]
    for clause in source.clauses:
        gone = [token for token in clause if not _has(kept, token) and token.key not in meaning(source.place)]
        own = [token for token in clause if not any(_has(other.tokens, token) for other in others)]
        # In `Asked for a quote`, merged with `The quote is £900`, only the verb is overtaken.
        if len(own) < len(clause) and (clause[0].is_done or clause[0].written.endswith("ing")):
            own = [token for token in own if token is not clause[0]]
        if any(_has(news, token) for token in clause) or is_only_a_date(_spelt(clause)):
            continue
        if len(gone) * 3 > len(clause) * 2 or (own and {*own} <= {*gone}):
            yield _spelt(clause)
            continue
        yield from (token.written for token in gone if _is_particular(token, clause))
        if not (others or news):
            yield from _cut_out(clause, gone, kept)
        for qualifier, token in product(("denial", "doubt", "condition"), clause):
            if qualifier in token.marks and not any(each.under & _STANDS_FOR[qualifier] for each in kept):
                yield f"the {qualifier} of {token.written}"


def _is_particular(token: Token, clause: Clause) -> bool:
    """Whether a token is more than an ordinary word. In `Termin bei Jonas` or `der Termin`, a capital makes no name."""
    opens_a_phrase = token is clause[0] and len(clause) > 1 and clause[1].lead not in ("", "is", "has", "s")
    is_noun = opens_a_phrase or bool(re.search(r"\b(?:der|die|das|de[mn]|ein\w*|zu[mr]|vom|beim)$", token.lead))
    return token.kind != "word" and not (token.kind == "name" and is_noun)


def _cut_out(clause: Clause, gone: Sequence[Token], kept: Sequence[Token]) -> Iterator[str]:
    """Yield the words that were cut from before the others, or between two. One may be an unknown hedge."""
    neighbours = {(one.key, other.key) for one, other in pairwise(kept)}
    places = [at for at, token in enumerate(clause) if token not in gone]
    yield from (token.written for token in clause[: places[0]] if token in gone)
    for before, after in pairwise(places):
        if (clause[before].key, clause[after].key) in neighbours:
            yield from (token.written for token in clause[before + 1 : after])


# Provenance, and the end of an item


def _provenance(new: WrittenItem) -> Iterator[str]:
    for tag in sorted(tags(new.text) - {"inferred"}):
        if untagged := [line.id for line in (*new.sources, *new.cited) if tag not in tags(line.text)]:
            yield f"gains [{tag}], which {' '.join(untagged)} did not have: leave the tag out"


def _early_end(new: WrittenItem) -> Iterator[str]:
    """Yield a fault for each item that would lapse with an `until` date which is not its own."""
    lapses = expiry(new.text, new.line.day)
    for source in new.sources if lapses else ():
        lines = [source, *new.cited] if len(new.sources) == 1 else [source]
        if all(expiry(line.text, line.day) != lapses for line in lines) and not new.reason:
            yield f"would lapse after {lapses}, and take {source.id} with it: keep them apart"
