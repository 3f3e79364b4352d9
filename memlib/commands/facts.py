"""The facts as they stand, and the history of one key. Both are derived from the record and the waiting addenda."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from memlib.backends.errors import StoreError
from memlib.backends.store import Entry
from memlib.errors import BadInput
from memlib.format.addendum import MAX_NOTE_BYTES, Note
from memlib.format.encoding import NotText, read_text
from memlib.format.front_matter import read_front_matter
from memlib.format.items import Origin
from memlib.format.keys import name_key
from memlib.format.markdown import one_line, unescape
from memlib.format.names import folded, stamp_of
from memlib.format.patterns import pattern
from memlib.format.times import LONG_AGO, write_day
from memlib.view.archive import Archive
from memlib.view.core import Core
from memlib.view.facts import Fact, Facts
from memlib.view.lines import Line, waiting_lines
from memlib.view.notes import read_waiting
from memlib.view.root import Root

Status = Literal["current", "replaced", "blocked"]


@dataclass(frozen=True)
class KnownFact:
    key: str
    value: str
    origin: Origin
    subject: str | None
    """None for a hand-written line whose subject is unknown."""
    source: str | None
    """The addendum that it came from, by the name that `read` takes. None: nothing shows where it came from."""
    date: str | None
    waiting: bool


@dataclass(frozen=True)
class Conflict:
    """The correction stands until the user corrects the key again, to either value."""

    corrected: KnownFact
    stated: KnownFact


@dataclass(frozen=True)
class FactList:
    facts: Sequence[KnownFact]
    conflicts: Sequence[Conflict]
    notices: Sequence[str]


@dataclass(frozen=True)
class PastValue:
    value: str
    origin: Origin
    subject: str | None
    time: datetime | None
    status: Status
    """A blocked value never took effect, because the one that stood had a higher rank or was later."""
    replaced: str | None
    note: str | None
    """The addendum, by the name that `read` takes."""
    note_is_missing: bool
    source: str | None
    """What the addendum was distilled or imported from."""
    quote: str | None
    turn: int | None

    def lines(self) -> Iterator[str]:
        when = f"{self.time:%Y-%m-%d %H:%M}Z" if self.time else "undated"
        yield f"{when}  “{self.value}”  ({', '.join(filter(None, (self.status, self.origin, self.subject)))})"
        note = self.note or "none, written by hand"
        turn = "" if self.turn is None else f" (turn {self.turn})"
        details = {
            "replaced": self.replaced and f"“{self.replaced}”",
            "note": f"{note} (not found)" if self.note_is_missing else note,
            "source": self.source,
            "said": self.quote and f"“{self.quote}”{turn}",
        }
        yield from (f"  {name}: {detail}" for name, detail in details.items() if detail)


@dataclass(frozen=True)
class History:
    key: str
    values: Sequence[PastValue]
    """Oldest first."""
    notices: Sequence[str]

    @property
    def text(self) -> str:
        """Newest first, since a client may cut off the end."""
        lines = (line for value in reversed(self.values) for line in value.lines())
        return "\n".join([f"{self.key}, newest first:", *lines])


class Beliefs:
    """One reading of the record and the waiting addenda."""

    def __init__(self, root: Root, now: datetime) -> None:
        # Notes come first: one that a pass archives meanwhile is then already in the core files.
        self.waiting, held = read_waiting(root, now)
        self.core = Core(root)
        self.lines = self.core.record_lines()
        recorded = {(line.digest, line.subject) for line in self.lines}
        unique = {note.digest: note for note in self.waiting}.values()
        lines = waiting_lines(unique, self.core.routing)
        self.lines += (line for line in lines if (line.digest, line.subject) not in recorded)
        self.facts = Facts(self.lines, self.core.routing)
        self.notices = [f"Not included: {problem}" for problem in (*self.core.problems, *held)]
        if root.store.offline:
            self.notices.append("The store cannot be reached, so a local copy was read.")

    def near_keys(self, key: str) -> list[str]:
        from difflib import get_close_matches

        keys, wanted = {name_key(fact.key): fact.key for fact in self.facts.every}, name_key(key)
        close = get_close_matches(wanted, keys, 3, 0.7)
        close += (other for other in keys if min(len(other), len(wanted)) > 2 and (wanted in other or other in wanted))
        for other, name in keys.items():
            if get_close_matches(wanted, re.split(r"[\W_]+", name.casefold()), 1, 0.8):
                close.append(other)
        return [keys[other] for other in dict.fromkeys(close) if other != wanted][:5]

    def advice_on(self, unknown_key: str) -> str:
        near = self.near_keys(unknown_key)
        return f"Did you mean {' or '.join(near)}?" if near else "`memlib facts` lists the keys."


def current_facts(root: Root, now: datetime) -> Facts:
    """The record with the waiting addenda applied. `rivals(fact)` tells what a new value would meet."""
    return Beliefs(root, now).facts


def review(root: Root, now: datetime, subject: str | None = None) -> FactList:
    """The current facts in the order of their keys."""
    beliefs = Beliefs(root, now)
    facts, notes = beliefs.facts, Sources(beliefs.core, beliefs.waiting)

    def is_wanted(fact: Fact) -> bool:
        return not subject or facts.is_about(fact.line, subject)

    def known(fact: Fact) -> KnownFact:
        line = fact.line
        day = write_day(line.time) if line.time > LONG_AGO else None
        return KnownFact(fact.key, fact.value, fact.origin, subject_of(line), notes.name_of(line), day, line.waiting)

    shown = sorted(filter(is_wanted, facts.current), key=lambda fact: (name_key(fact.key), subject_of(fact.line) or ""))
    conflicts = [Conflict(known(old), known(new)) for old, new in facts.conflicts if is_wanted(old) or is_wanted(new)]
    notices = [*beliefs.notices, *(f"{line.source}: {reason}" for line, reason in facts.claims.refused)]
    if facts.current and not shown:
        notices.append(f"No fact is about “{subject}”. There are facts about: {_subjects(facts.current)}.")
    return FactList(list(map(known, shown)), conflicts, notices)


def history(root: Root, now: datetime, key: str, subject: str | None = None) -> History:
    """Raises `BadInput` where the key has never had a value."""
    beliefs = Beliefs(root, now)
    facts = beliefs.facts
    every = [fact for fact in facts.every if name_key(fact.key) == name_key(key)]
    if not every:
        advice = beliefs.advice_on(key)
        raise BadInput(" ".join([f"No fact has the key “{key}”.", advice, *beliefs.notices]))
    wanted = related(facts, every, subject) if subject else every
    if not wanted:
        raise BadInput(f"{every[-1].key} is no fact about “{subject}”. It is one about: {_subjects(every)}.")
    wanted.sort(key=lambda fact: fact.line.time)
    return History(wanted[-1].key, list(_values(wanted, beliefs)), beliefs.notices)


def subject_of(line: Line) -> str | None:
    return line.subject or line.standing


def related(facts: Facts, every: Sequence[Fact], subject: str) -> list[Fact]:
    """The subject's values, and those filed under other names that they replaced, gave way to or blocked."""
    lines = {fact.line for fact in every if facts.is_about(fact.line, subject)}
    links = [{line, other.line} for line, other in (*facts.replaced.items(), *facts.blocked.items())]
    while joined := {line for link in links if link & lines for line in link} - lines:
        lines |= joined
    return [fact for fact in every if fact.line in lines]


def _values(wanted: Sequence[Fact], beliefs: Beliefs) -> Iterator[PastValue]:
    facts, notes = beliefs.facts, Sources(beliefs.core, beliefs.waiting)
    for fact in wanted:
        line, replaced = fact.line, facts.replaced.get(fact.line)
        name, text = notes.read(line) or (line.source or None, None)
        quote, turn = quote_in(line.text)
        yield PastValue(
            value=fact.value,
            origin=fact.origin,
            subject=subject_of(line),
            time=line.time if line.time > LONG_AGO else None,
            status=_status(fact, facts),
            replaced=replaced.value if replaced else None,
            note=name,
            note_is_missing=bool(name) and text is None,
            source=source_of(text or ""),
            quote=quote,
            turn=turn,
        )


def _status(fact: Fact, facts: Facts) -> Status:
    if fact.line in facts.blocked:
        return "blocked"
    return "replaced" if fact.line.superseded else "current"


def _subjects(facts: Iterable[Fact]) -> str:
    return ", ".join(sorted({subject_of(fact.line) or "no known subject" for fact in facts}))


_SAID = pattern(r"\n\W*said: *[“\"]?(.*?)[”\"]?(?: *\(turn (\d{1,9})\))? *(?:\n|$)")


class Sources:
    def __init__(self, core: Core, waiting: Sequence[Note]) -> None:
        self._core, self._store = core, core.root.store
        self._waiting = {note.digest: note for note in waiting}
        self._in_root = {folded(entry.name) for entry in core.root.files}

    def name_of(self, line: Line) -> str | None:
        """The name under which the line's addendum can be read, as far as a listing tells."""
        if line.digest in self._waiting:
            return self._waiting[line.digest].name
        return next(map(self._name, self._candidates(line)), line.source or None)

    def read(self, line: Line) -> tuple[str, str] | None:
        """The name and text of the addendum that really holds the line."""
        if note := self._waiting.get(line.digest):
            return note.name, note.text
        first = _bare(line.text.partition("\n")[0])
        for entry in self._candidates(line):
            with suppress(StoreError, NotText):
                text = read_text(self._store.read(entry, MAX_NOTE_BYTES).data)
                # Whoever merged a note by hand may have reworded it.
                if not line.digest or first in _bare(text):
                    return self._name(entry), text
        return None

    def _candidates(self, line: Line) -> list[Entry]:
        """The likeliest first: a note whose name was taken in the archive has its digest in its name."""
        stamp = stamp_of(line.source)
        return sorted(
            self._archived.get(stamp.key, ()) if stamp else (),
            key=lambda entry: (not line.digest or line.digest not in entry.name, entry.name != line.source),
        )

    @cached_property
    def _archived(self) -> dict[str, list[Entry]]:
        by_stamp = defaultdict(list)
        with suppress(StoreError):
            for entry in Archive(self._store, self._core.archive).everything():
                if stamp := stamp_of(entry.name):
                    by_stamp[stamp.key].append(entry)
        return by_stamp

    def _name(self, entry: Entry) -> str:
        """`read` looks in the root first, where a later note may wait under the same name."""
        folder = self._core.archive
        return f"{folder.name}/{entry.name}" if folder and folded(entry.name) in self._in_root else entry.name


def source_of(addendum: str) -> str | None:
    matter = read_front_matter(addendum.split("\n"), 0)
    return (matter.fields or {}).get("source") if matter else None


def quote_in(item: str) -> tuple[str | None, int | None]:
    """The words and the turn in an item's `said:` line."""
    said = _SAID.search(item)
    return (said[1], int(said[2]) if said[2] else None) if said else (None, None)


def _bare(text: str) -> str:
    return one_line(unescape(text))
