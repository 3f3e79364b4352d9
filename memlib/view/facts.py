"""Facts: tagged record lines with a short, specific key. Which value is current is derived, never stored."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from typing import NamedTuple

from memlib.english.labels import is_specific
from memlib.english.words import word_set
from memlib.format.items import RANK, Origin, split_label, split_tag, without_claim
from memlib.format.keys import name_key, subject_key
from memlib.format.markdown import one_line, unescape
from memlib.format.patterns import pattern
from memlib.view.lines import Line
from memlib.view.routing import Routing

MAX_KEY_WORDS = 4
_ASIDE = pattern(r" ?(?:\([^()]*\)|\[[^\[\]]*\])")
# Everything has one of these, so such a key says nothing until its subject is known.
_COMMON_KEYS = frozenset(
    ("name", "title", "date", "time", "status", "type", "topic", "subject", "project", "description")
)
_THE_USER = frozenset(("me", "self", "user", "owner", "profile", "personal", "aboutme", "identity"))
# Every person or thing has one of these, so the dog's says nothing of the user's.
_PERSONAL_KEYS = word_set(
    """birthday birthdate dateofbirth dob age phone phonenumber telephone mobile email emailaddress address postcode
    colour color size height weight"""
)
_PERSONAL_SUBJECTS = _THE_USER | word_set("general myself home contact contacts contactdetails personaldetails")
_QUOTATION_MARKS = tuple("\"'“‘„«「")


class Fact(NamedTuple):
    """A key with a value, and the line that gives it."""

    key: str
    value: str
    origin: Origin
    line: Line


class Correction(NamedTuple):
    """Two values of one key."""

    old: Fact
    new: Fact


def fact_in(line: Line) -> Fact | None:
    """Return the fact that a line states, if it has a tag, a short and specific key, and a value."""
    if "]" not in line.text or ":" not in line.text.replace("：", ":"):
        return None
    first = line.text.partition("\n")[0]
    if first.lstrip().startswith(">"):
        return None
    origin, text = split_tag(first)
    key, value = split_label(text) if origin else (None, "")
    if not (origin and key and value.strip()) or len(key.split()) > MAX_KEY_WORDS or not is_specific(key):
        return None
    # Under People a label is usually a person, and a second line about someone corrects nothing.
    if line.standing == "People" and not line.owner and (key[0].isupper() or name_key(key) in _COMMON_KEYS):
        return None
    # Anywhere, a name before a quotation is someone speaking.
    if value.startswith(_QUOTATION_MARKS) and key[0].isupper():
        return None
    return Fact(key, one_line(without_claim(value)), origin, line)


class Facts:
    """Which lines hold, and which value each key has. `claimed` are the lines that a waiting one supersedes by name.

    A fact meets only those of its own key, so the lines of one key alone give the same verdicts for that key.
    """

    def __init__(self, lines: Sequence[Line], routing: Routing, claimed: Set[Line] = frozenset()) -> None:
        self._routing = routing
        # By key, then by the subject's family. Under None are those that may meet a fact of any subject.
        self._current: dict[str, dict[int | str | None, list[Fact]]] = defaultdict(lambda: defaultdict(list))
        self._anywhere: dict[Line, str] = {}
        """The lines that took the place of a standing one, each with that one's section."""
        self._withdrawn = {line for line in lines if line.noted} | claimed
        self.superseded = set(self._withdrawn)
        """The lines that no longer hold, for whatever reason."""
        self.corrections: list[Correction] = []
        """Where a waiting line overturns the value that is current without it."""
        self.conflicts: list[Correction] = []
        """Where a correction blocks a later `[stated]` value, which the user has to settle."""
        facts = _without_lists([fact for line in lines if (fact := fact_in(line))])
        self.every = sorted(facts, key=lambda fact: (fact.line.waiting, fact.line.time))
        """Every value that any key has had."""
        self.replaced: dict[Line, Fact] = {}
        """By a fact's line, the fact whose place it took."""
        self.blocked: dict[Line, Fact] = {}
        """By a fact's line, the higher or later one that kept it from taking effect."""
        for fact in self.every:
            self._add(fact)
        self.conflicts = [
            pair for pair in self.conflicts if self.holds(pair.old.line) and pair.new.line not in self._withdrawn
        ]

    def holds(self, line: Line) -> bool:
        """Whether a line is current, be it a fact or not."""
        return line not in self.superseded

    @property
    def current(self) -> list[Fact]:
        """The facts that hold, oldest first."""
        return [fact for fact in self.every if self.holds(fact.line)]

    def rivals(self, new: Fact) -> list[Fact]:
        """Return the current facts that a new one would repeat, replace or lose to."""
        return [rival for rival in self._rivals(new) if self.holds(rival.line)]

    def _rivals(self, new: Fact) -> list[Fact]:
        current = self._current[_key(new)]
        own = self._family(new)
        families = current if own is None else (None, own)
        rivals = [fact for family in families for fact in current[family] if self._same_subject(fact, new)]
        if new.origin == "corrected" and _key(new) in _PERSONAL_KEYS:
            # Where the dog has a birthday of its own, that is the one meant, and not the user's.
            return [rival for rival in rivals if self.is_about(rival.line, new.line.subject or "")] or rivals
        return rivals

    def is_about(self, line: Line, subject: str) -> bool:
        """Whether the subject is the line's own, or the standing section that it is in."""
        return any(name and self._routing.same_subject(name, subject) for name in (line.subject, line.standing))

    def values_of(self, key: str, subject: str | None = None) -> list[Fact]:
        """Return every value that a key has had.

        With a subject, those are its own, and the ones under other names that they replaced, gave way to or blocked.
        """
        every = [fact for fact in self.every if _key(fact) == name_key(key)]
        if not subject:
            return every
        lines = {fact.line for fact in every if self.is_about(fact.line, subject)}
        links = [{line, other.line} for line, other in (*self.replaced.items(), *self.blocked.items())]
        while joined := {line for link in links if link & lines for line in link} - lines:
            lines |= joined
        return [fact for fact in every if fact.line in lines]

    def near_keys(self, key: str) -> list[str]:
        """Return up to five keys that this one may be a slip for."""
        from difflib import get_close_matches

        keys, wanted = {_key(fact): fact.key for fact in self.every}, name_key(key)
        close = get_close_matches(wanted, keys, 3, 0.7)
        close += (other for other in keys if min(len(other), len(wanted)) > 2 and (wanted in other or other in wanted))
        for other, name in keys.items():
            if get_close_matches(wanted, re.split(r"[\W_]+", name.casefold()), 1, 0.8):
                close.append(other)
        return [keys[other] for other in dict.fromkeys(close) if other != wanted][:5]

    def advice_on(self, unknown_key: str) -> str:
        """Return the next step for somebody who has asked for a key that no fact has."""
        near = self.near_keys(unknown_key)
        return f"Did you mean {' or '.join(near)}?" if near else "`memlib facts` lists the keys."

    def _add(self, new: Fact) -> None:
        """Let a fact replace the earlier values of its key, unless one of them blocks it."""
        current, rivals = self._current[_key(new)], self._rivals(new)
        for rival in rivals:
            # A withdrawn value still ends the earlier ones, but has no rank against a later one.
            rank = RANK[new.origin if rival.line in self._withdrawn else rival.origin]
            if (rank, rival.line.time) > (RANK[new.origin], new.line.time):
                self.superseded.add(new.line)
                self.blocked[new.line] = rival
                if new.origin == "stated" and new.line.time > rival.line.time and not agree(rival, new):
                    self.conflicts.append(Correction(rival, new))
                return
        for rival in rivals:
            current[self._family(rival)].remove(rival)
            self.superseded.add(rival.line)
            self.replaced[new.line] = rival
            if (section := self._section(rival.line)) and not rival.line.owner:
                self._anywhere[new.line] = section
            if new.line.waiting and not agree(rival, new) and rival.line not in self._withdrawn:
                self.corrections.append(Correction(rival, new))
        current[self._family(new)].append(new)

    def _family(self, fact: Fact) -> int | str | None:
        line = fact.line
        if line.standing or line.subject is None or line in self._anywhere or subject_key(line.subject) in _THE_USER:
            return None
        return self._routing.family(line.subject)

    def _section(self, line: Line) -> str | None:
        return line.standing or self._anywhere.get(line)

    def _same_subject(self, old: Fact, new: Fact) -> bool:
        one, other = old.line, new.line
        if one.subject and other.subject and self._routing.same_subject(one.subject, other.subject):
            return True
        if one.owner or other.owner:
            # What stands under `Identity` is the user's, whatever its sub-heading.
            return not (one.owner and other.owner) and _are_the_users(one, other)
        if _key(new) in _COMMON_KEYS:
            return _are_the_users(one, other)
        sections = self._section(one), self._section(other)
        if _key(new) in _PERSONAL_KEYS and ("Identity" in sections or "People" in sections):
            if all(sections):
                return sections[0] == sections[1]
            subject = other.subject if sections[0] else one.subject
            is_meant = sections[0] is not None and new.origin == "corrected"
            return is_meant or subject is None or subject_key(subject) in _PERSONAL_SUBJECTS
        return one in self._anywhere or any(line.standing or line.subject is None for line in (one, other))


def _are_the_users(*lines: Line) -> bool:
    return all(subject_key(line.standing or line.subject or "") in _THE_USER for line in lines)


def _key(fact: Fact) -> str:
    return name_key(fact.key)


def agree(one: Fact, other: Fact) -> bool:
    """Whether two values are the same, but for an aside in brackets that only one of them has."""
    first, second = _bare(one.value), _bare(other.value)
    return first in (second, _bare(_ASIDE.sub("", second))) or second == _bare(_ASIDE.sub("", first))


def _bare(value: str) -> str:
    return unescape(value).casefold().strip(" .\"'“”*")


def _without_lists(facts: Sequence[Fact]) -> list[Fact]:
    """Leave out a key that one entry uses twice, or that hand-written text uses for many things: it heads a list."""

    def place(fact: Fact) -> tuple[object, ...]:
        line = fact.line
        return _key(fact), line.file, line.digest or line.source, line.time, line.subject, line.standing

    in_one_place = Counter(place(fact) for fact in facts)
    by_hand = Counter(_key(fact) for fact in facts if fact.line.subject is None)
    return [
        fact
        for fact in facts
        if in_one_place[place(fact)] == 1 and (fact.line.subject is not None or by_hand[_key(fact)] <= 3)
    ]
