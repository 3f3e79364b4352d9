"""Facts: tagged record lines with a short key. Which values hold is derived, never stored.

Code cannot tell a second allergy from a new address, so a value ends only when somebody says so: by a marker, a
correction, a claim or an answer. A value that is merely followed by another is an *earlier* one, and stays in sight.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from memlib.english.dates import first_day
from memlib.english.labels import is_specific
from memlib.english.words import named_values
from memlib.format.addendum import GENERAL
from memlib.format.items import (
    RANK,
    Marker,
    Origin,
    is_earlier,
    marker_of,
    origin_of,
    says_always,
    split_label,
    split_tag,
    without_always,
    without_claim,
    written_label,
)
from memlib.format.keys import name_key, subject_key
from memlib.format.markdown import one_line, unescape
from memlib.format.patterns import pattern
from memlib.format.references import wording
from memlib.format.said import said_under
from memlib.format.times import start_of
from memlib.lazy import cached_property
from memlib.local.invocation import runnable
from memlib.view.answers import Answers
from memlib.view.lines import Line
from memlib.view.routing import THE_USER, Routing

MAX_KEY_WORDS = 4

_ASIDE = pattern(r" ?(?:\([^()]*\)|\[[^\[\]]*\])")
_ABOUT_ITS_LINE = pattern(r"\W*(?:said|source|supersedes)\W*:", re.IGNORECASE)
_QUOTATION_MARKS = tuple("\"'“‘„«「")


class Fact(NamedTuple):
    """A key with a value, and the line that gives it."""

    key: str
    value: str
    origin: Origin
    line: Line
    marker: Marker | None = None
    starts: date | None = None
    """The day in its `from <date>`, before which it is only coming."""


class Succession(NamedTuple):
    """Two values of one key."""

    old: Fact
    new: Fact


def fact_in(line: Line) -> Fact | None:
    """Return the fact that a line states: it has a short key, and a tag or a marker."""
    if ("]" not in line.text and ")" not in line.text) or line.is_heading or is_earlier(line.text):
        return None
    first = line.text.partition("\n")[0]
    origin, text = split_tag(first)
    marker = marker_of(first)
    key, value = split_label(text) if origin or marker else (None, "")
    if not key or len(key.split()) > MAX_KEY_WORDS or first.lstrip().startswith(">"):
        return None
    value = one_line(without_always(without_claim(value)))
    is_speech = value.startswith(_QUOTATION_MARKS) and key[0].isupper() and not marker
    if is_speech or not (value or marker == "no longer"):
        return None
    return Fact(key, value, origin or "inferred", line, marker, first_day(value, line.time.date()))


def key_of(text: str) -> str | None:
    """Return the key of an item's label, whether or not the item is a fact."""
    label = written_label(text)
    return name_key(label) if label else None


@dataclass
class _Values:
    """The values of one key, for one owner and under one heading."""

    current: list[Fact] = field(default_factory=list)
    earlier: dict[tuple[str, str], Fact] = field(default_factory=dict)
    """By what each says, oldest first."""
    disputed: list[Fact] = field(default_factory=list)
    """Stated after a correction, without a marker."""
    coming: list[Fact] = field(default_factory=list)
    """Said, but `from` a day that has not come."""
    endings: list[Fact] = field(default_factory=list)
    """The `(no longer)` lines."""
    withdrawn: dict[str, Fact] = field(default_factory=dict)
    """By a value that somebody has ended by name, the line that had it or that ended it."""
    last: Fact | None = None
    """The last value that took effect."""

    @property
    def held(self) -> list[Fact]:
        return [*self.earlier.values(), *self.current, *self.disputed]

    def remove(self, fact: Fact) -> None:
        if self.earlier.get(_says(fact)) == fact:
            del self.earlier[_says(fact)]
        for values in (self.current, self.disputed, self.coming, self.endings):
            if fact in values:
                values.remove(fact)


class _Scope(NamedTuple):
    """Whose a value is. Values meet only within one scope."""

    owner: str
    """The first name by which the subject was met, `THE_USER`, or nothing where a hand-written line names none."""
    heading: str


class Facts:
    """Which lines hold, and which values each key has. `claimed` are the lines that a waiting one ends by name.

    A fact meets only those of its own key, so the lines of one key, with the answers, give that key's verdicts. The
    `answers` are by default those among the lines.
    """

    def __init__(
        self,
        lines: Sequence[Line],
        routing: Routing,
        claimed: Set[Line] = frozenset(),
        today: date = date.max,
        answers: Answers | None = None,
    ) -> None:
        self.lines, self._routing, self._today = lines, routing, today
        self._values: dict[str, dict[_Scope, _Values]] = defaultdict(dict)
        self._owners: dict[tuple[str, int | str], list[str]] = defaultdict(list)
        self._withdrawn = {line for line in lines if line.noted} | claimed
        self.answers = answers or Answers(lines)
        self.ended = set(self._withdrawn)
        """The lines that no longer hold or never did, and those that another only repeats."""
        self._stand_ins: dict[Line, Line] = {}
        self.every = sorted(filter(None, map(fact_in, lines)), key=lambda fact: fact.line.time)
        """Every value that any key has had, oldest first."""
        self.corrections: list[Succession] = []
        """Each value that a marker or a correction has ended, with that."""
        self.displacements: list[Succession] = []
        """Each value that became an earlier one, with the value that followed it."""
        self.replaced: dict[Line, Fact] = {}
        """By a fact's line, the value that was the latest before it."""
        self.blocked: dict[Line, Fact] = {}
        """By a fact's line, the value of higher rank that kept it from taking effect."""
        self._in_one_note = Counter(map(_place_in_note, self.every))
        started = [(start_of(fact.starts), fact) for fact in self.every if fact.starts and not self.is_coming(fact)]
        said = ((fact.line.time, fact) for fact in self.every)
        for time, fact in sorted([*said, *started], key=lambda event: event[0]):
            self._add(fact, is_due=not fact.starts or time > fact.line.time)
        self.earlier: dict[Line, Fact | None] = {}
        """By the line of each earlier value, the current one that it is shown with, if there is one."""
        self.conflicts: list[Succession] = []
        """Each correction with a value that the user stated later. Both are shown until they settle it."""
        for values in (values for scopes in self._values.values() for values in scopes.values()):
            self._conclude(values)

    def holds(self, line: Line) -> bool:
        """Whether nobody has ended a line, be it a fact or not. An earlier value holds."""
        return not line.noted and line not in self.ended

    def has_ended(self, line: Line) -> bool:
        """Whether a line is history. One that is out of sight only because another says the same is not."""
        while line in self._stand_ins and line not in self._withdrawn:
            line = self._stand_ins[line]
        return not self.holds(line)

    def is_coming(self, fact: Fact) -> bool:
        """Whether a fact is `from` a day that is still ahead."""
        return fact.starts is not None and fact.starts > self._today

    def unchecked_words(self, fact: Fact) -> str | None:
        """Return the quotation of a fact that only a model has read, until somebody says that the fact holds."""
        said = said_under(fact.line.text)
        return said.quote if said and said.is_unchecked and not self.answers.kept(fact.line) else None

    def _is_unchecked(self, fact: Fact) -> bool:
        """Whether a fact waits to be confirmed. Until then it stands beside its key's values, and follows none."""
        return self.unchecked_words(fact) is not None

    @property
    def current(self) -> list[Fact]:
        """The values to list, oldest first: without those that are shown with another, and the `(no longer)` lines."""
        disputed = {pair.new.line for pair in self.conflicts}
        holding = (fact for fact in self.every if self.holds(fact.line) and fact.marker != "no longer")
        return [fact for fact in holding if not self.earlier.get(fact.line) and fact.line not in disputed]

    def rivals(self, new: Fact) -> list[Fact]:
        """Return the values that a new fact would meet, earlier ones included."""
        values = self._values[name_key(new.key)].get(self._scope_for(new))
        return values.held if values else []

    def is_about(self, line: Line, subject: str) -> bool:
        """Whether the subject is the line's own, or the standing section that it is in."""
        return any(name and self._routing.is_called(name, subject) for name in (line.subject, line.standing))

    def values_of(self, key: str, subject: str | None = None) -> list[Fact]:
        """Return every value that a key has had.

        With a subject, those are its own, and the ones under other names that they replaced, gave way to or blocked.
        """
        every = [fact for fact in self.every if name_key(fact.key) == name_key(key)]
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

        keys, wanted = {name_key(fact.key): fact.key for fact in self.every}, name_key(key)
        close = get_close_matches(wanted, keys, 3, 0.7)
        close += (other for other in keys if min(len(other), len(wanted)) > 2 and (wanted in other or other in wanted))
        for other, name in keys.items():
            if get_close_matches(wanted, re.split(r"[\W_]+", name.casefold()), 1, 0.8):
                close.append(other)
        return [keys[other] for other in dict.fromkeys(close) if other != wanted][:5]

    def advice_on(self, unknown_key: str) -> str:
        """Return the next step for somebody who has asked for a key that no fact has."""
        near = self.near_keys(unknown_key)
        return f"Did you mean {' or '.join(near)}?" if near else f"{runnable('facts')} lists the keys."

    # What each value does to those before it

    def _add(self, new: Fact, *, is_due: bool) -> None:
        """Take a fact when it is said. One that is `from` a later day comes again on that day, and is due only then."""
        values = self._values[name_key(new.key)].setdefault(self._scope_for(new), _Values())
        if not is_due:
            self._announce(values, new)
            return
        if new.starts:
            if new not in values.coming:
                return
            values.coming.remove(new)
        if blocker := _blocker(values, new):
            self._block(new, blocker)
        elif correction := self._disputed_correction(values, new):
            self.blocked[new.line] = correction
            self._dispute(values, new)
        elif new.marker == "no longer":
            self._end_named(values, new)
        else:
            self._take_effect(values, new)

    def _dispute(self, values: _Values, new: Fact) -> None:
        if new.marker != "no longer":
            self._end_repeats(values, new)
        if new.line not in self._withdrawn:
            values.disputed.append(new)

    def _announce(self, values: _Values, new: Fact) -> None:
        """Keep a value for its day. One that replaces takes the place of those that were announced before it."""
        if new.line in self._withdrawn:
            return
        if _replaces(new):
            olds = [old for old in values.coming if _place_in_note(old) != _place_in_note(new)]
            self._end(values, [old for old in olds if _may_end(new, old)], new)
        values.coming.append(new)

    def _block(self, new: Fact, blocker: Fact) -> None:
        """Keep a fact from taking effect. One without a tag stays in sight, as every untagged line does."""
        self.blocked[new.line] = blocker
        is_repeat = agree(blocker, new) and "no longer" not in (new.marker, blocker.marker)
        if is_repeat and self.holds(blocker.line):
            self._set_aside(new, blocker)
        elif origin_of(new.line.text):
            self.ended.add(new.line)
        else:
            self._loose[name_key(new.key)].append(new)

    def _set_aside(self, repeat: Fact, stand_in: Fact) -> None:
        self.ended.add(repeat.line)
        self._stand_ins[repeat.line] = stand_in.line

    def _disputed_correction(self, values: _Values, new: Fact) -> Fact | None:
        """Return the correction against which the user has stated another value, without saying what that means."""
        corrections = [old for old in values.current if old.origin == "corrected"]
        if new.origin != "stated" or not corrections:
            return None
        if new.marker != "no longer" and any(_bare(old.value) == _bare(new.value) for old in corrections):
            return None
        is_meant = new.marker == "also" or _is_own_marker(new)
        return None if is_meant or self._is_kept(new, new) else corrections[-1]

    def _take_effect(self, values: _Values, new: Fact) -> None:
        is_known = any(_bare(old.value) == _bare(new.value) for old in values.current)
        is_one_of_several = self._in_one_note[_place_in_note(new)] > 1
        follows = not (new.marker or is_one_of_several or is_known or self._is_unchecked(new))
        if values.last and (_replaces(new) or follows) and _place_in_note(values.last) != _place_in_note(new):
            self.replaced[new.line] = values.last
        self._end_repeats(values, new)
        self._end(values, [old for old in values.endings if agree(old, new) and _may_end(new, old)], new)
        if _replaces(new):
            # What was said while it was only coming is not ended, since its writer did not know of that.
            olds = [old for old in values.held if _place_in_note(old) != _place_in_note(new)]
            self._end(values, [old for old in olds if old.line.time <= new.line.time and _may_end(new, old)], new)
            self._end_loose_lines(new)
        if follows or (_replaces(new) and new.starts):
            self._displace(values, new)
        elif new.marker == "also" and is_known:
            # The latest value is only one more, so those that it followed hold too.
            values.current[:0], values.earlier = list(values.earlier.values()), {}
        values.last = new
        if new.line in self._withdrawn:
            values.withdrawn[_bare(new.value)] = new
        else:
            values.current.append(new)

    def _displace(self, values: _Values, new: Fact) -> None:
        """Make the current values earlier ones, other than corrections and those that somebody has said still hold."""
        for old in [old for old in values.current if _place_in_note(old) != _place_in_note(new)]:
            if old.origin != "corrected" and not (self._is_kept(old, new) or self._is_unchecked(old)):
                values.current.remove(old)
                values.earlier[_says(old)] = old
                self.displacements.append(Succession(old, new))

    def _is_kept(self, fact: Fact, despite: Fact) -> bool:
        return self.answers.holds_despite(fact.line, despite.line.time)

    def _end_repeats(self, values: _Values, new: Fact) -> None:
        """Let a value that is said again stand once. A line that has more under it than the new one stays as well."""
        same = {_says(new), (_bare(new.value), "")}
        earlier = [values.earlier[each] for each in sorted(same) if each in values.earlier]
        for old in [*earlier, *values.current, *values.disputed]:
            if _says(old) in same and _may_end(new, old):
                values.remove(old)
                self._set_aside(old, new)
                self.replaced.setdefault(new.line, old)

    def _end_named(self, values: _Values, new: Fact) -> None:
        """End the value that a `(no longer)` line names."""
        said_before = [old for old in (*values.held, *values.coming) if old.line.time <= new.line.time]
        ended = _named([old for old in said_before if _may_end(new, old)], new.value)
        self._end(values, ended, new)
        values.withdrawn |= {_bare(old.value): new for old in ended}
        self._end_loose_lines(new)
        if ended:
            self.replaced[new.line] = ended[-1]
        values.endings.append(new)

    def _end(self, values: _Values, olds: Iterable[Fact], new: Fact) -> None:
        """End values on a new fact's word. One that it only words differently is no correction."""
        for old in olds:
            values.remove(old)
            self.ended.add(old.line)
            if old.marker != "no longer" and (new.marker == "no longer" or not agree(old, new)):
                self.corrections.append(Succession(old, new))

    def _end_loose_lines(self, new: Fact) -> None:
        """Let a marker end the untagged lines that have its key, which are no facts and so never earlier values."""
        if not new.marker:
            return
        loose = [
            old for old in self._loose[name_key(new.key)] if old.line.time < new.line.time and self.holds(old.line)
        ]
        own = [old for old in loose if self._scope_of(old) == self._scope_of(new)]
        self._end(_Values(), own if new.marker == "now" else _named(own, new.value), new)

    @cached_property
    def _loose(self) -> dict[str, list[Fact]]:
        found = defaultdict(list)
        for line in (line for line in self.lines if ":" in line.text and not line.is_heading):
            origin, text = split_tag(line.text.partition("\n")[0])
            key, value = split_label(text)
            if key and value and not (origin or marker_of(line.text)):
                found[name_key(key)].append(Fact(key, value, "inferred", line))
        return found

    def _conclude(self, values: _Values) -> None:
        """Say which current value each earlier or disputed one is shown with."""
        if corrections := [fact for fact in values.current if fact.origin == "corrected"]:
            self.conflicts += (Succession(corrections[-1], new) for new in values.disputed)
        else:
            for fact in values.disputed:
                del self.blocked[fact.line]
        latest = [fact for fact in values.current if fact.marker != "also" and not self._is_unchecked(fact)]
        latest = latest or values.current
        self.earlier |= {old.line: latest[-1] if latest else None for old in values.earlier.values()}

    # Whose each value is

    def _scope_of(self, fact: Fact) -> _Scope:
        subject, heading = fact.line.about, name_key(fact.line.heading)
        if subject is None:
            return _Scope("", heading)
        family = self._routing.owner(subject)
        if family == THE_USER:
            return _Scope(THE_USER, heading)
        # Subjects that share a file share a family, and may still be several.
        names = self._owners[name_key(fact.key), family]
        owner = next((name for name in names if self._routing.same_subject(name, subject)), None)
        if owner is None:
            names.append(owner := subject)
        return _Scope(owner, heading)

    def _scope_for(self, new: Fact) -> _Scope:
        """Return the fact's own scope, unless that has no value of its key and the fact clearly means another."""
        own, scopes = self._scope_of(new), self._values[name_key(new.key)]
        if own in scopes:
            return own
        owned = [
            scope
            for scope, values in scopes.items()
            if values.last and _shares_owner(new, own, scope, self._is_the_users(values.last))
        ]
        meant = [scope for scope in owned if scope.heading == own.heading]
        # A heading may say whose a value is. So only a writer who means an older value reaches past one, and only
        # from under none, or one like `Changes` that names nobody.
        if not meant and (new.marker in ("now", "no longer") or new.origin == "corrected"):
            meant = [] if is_specific(new.line.heading) else owned
        return meant[0] if len(meant) == 1 else own

    def _is_the_users(self, fact: Fact) -> bool:
        """Whether a fact is in one of the user's own sections, under whatever sub-heading."""
        return bool(fact.line.standing) and self._routing.owner(fact.line.standing or "") == THE_USER


def _shares_owner(new: Fact, own: _Scope, other: _Scope, other_is_the_users: bool) -> bool:
    """Whether a fact may be about the same person or thing as the values of another scope."""
    if other.owner == own.owner or (own.owner == THE_USER and other_is_the_users):
        return True
    # A correction also reaches a value where one of the two was filed without saying whose it is.
    owners = {THE_USER if subject_key(each.owner) == GENERAL else each.owner for each in (own, other)}
    return new.origin == "corrected" and (not other.owner or owners == {THE_USER})


def _blocker(values: _Values, new: Fact) -> Fact | None:
    """Return the value that outranks a new one, which then adds nothing: an inference, or a mere repeat."""
    if new.origin == "inferred":
        withdrawn = values.withdrawn.get(_bare(new.value))
        if withdrawn and withdrawn.origin != "inferred" and new.marker != "no longer":
            return withdrawn
        higher = [old for old in values.held if old.origin != "inferred"]
        if same := [old for old in higher if agree(old, new)]:
            return same[-1]
        is_one_more = new.marker == "also" and not any(old.origin == "corrected" for old in higher)
        return higher[-1] if higher and not is_one_more else None
    if new.marker or _says(new)[1] or says_always(new.line.text):
        return None
    higher = [old for old in values.current if RANK[old.origin] > RANK[new.origin]]
    return next((old for old in higher if _bare(old.value) == _bare(new.value)), None)


def _replaces(fact: Fact) -> bool:
    """Whether a fact ends every value before it, as `(now)` and a correction do."""
    return fact.marker == "now" or (fact.origin == "corrected" and not fact.marker)


def _may_end(new: Fact, old: Fact) -> bool:
    """Whether a fact has the rank to end a value."""
    if new.origin == "stated" and old.origin == "corrected":
        return _is_own_marker(new)
    return RANK[new.origin] >= RANK[old.origin]


def is_distilled(fact: Fact) -> bool:
    """Whether a model drew a fact from a conversation, so that it has its quotation under it."""
    return said_under(fact.line.text) is not None


def _is_own_marker(fact: Fact) -> bool:
    """Whether a fact has a marker that its writer meant. That of a distilled line is only a model's reading."""
    return bool(fact.marker) and not is_distilled(fact)


def _says(fact: Fact) -> tuple[str, str]:
    """Return a fact's bare value, and the words of the lines under it that are more than its source."""
    if "\n" not in fact.line.text:
        return _bare(fact.value), ""
    children = (child for child in fact.line.text.split("\n")[1:] if not _ABOUT_ITS_LINE.match(child))
    return _bare(fact.value), wording(" ".join(children))


def _named(values: Sequence[Fact], words: str) -> list[Fact]:
    return [values[at] for at in named_values([each.value for each in values], words)]


def _place_in_note(fact: Fact) -> tuple[object, ...]:
    """Return what the lines that one note has for one key have in common."""
    line = fact.line
    return name_key(fact.key), line.digest or line.source, line.time, line.subject, line.standing, line.heading


def agree(one: Fact, other: Fact) -> bool:
    """Whether two values are the same, but for an aside in brackets that only one of them has."""
    first, second = _bare(one.value), _bare(other.value)
    return first in (second, _bare(_ASIDE.sub("", second))) or second == _bare(_ASIDE.sub("", first))


@lru_cache(maxsize=4096)
def _bare(value: str) -> str:
    return unescape(value).casefold().lstrip(" \"'“”*").rstrip(" .\"'“”*")
