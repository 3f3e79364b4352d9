"""`facts` and `history`: the facts as they stand, and every value of one key with its source."""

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
from memlib.view.lines import Line
from memlib.view.view import View

Status = Literal["current", "replaced", "blocked"]


@dataclass(frozen=True)
class KnownFact:
    """A fact as `facts` lists it."""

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
    """A correction, and a value that the user stated later. The correction stands until they correct the key again."""

    corrected: KnownFact
    stated: KnownFact


@dataclass(frozen=True)
class FactList:
    """What `facts` found."""

    facts: Sequence[KnownFact]
    conflicts: Sequence[Conflict]
    notices: Sequence[str]


@dataclass(frozen=True)
class PastValue:
    """One value in a key's history."""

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
        """Word the value and where it came from."""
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
    """The values that a key has had."""

    key: str
    values: Sequence[PastValue]
    """Oldest first."""
    notices: Sequence[str]

    @property
    def text(self) -> str:
        """The values in words, newest first, since a client may cut off the end."""
        lines = (line for value in reversed(self.values) for line in value.lines())
        return "\n".join([f"{self.key}, newest first:", *lines])


def list_facts(view: View, subject: str | None = None) -> FactList:
    """List the current facts in the order of their keys."""
    facts, sources = view.facts, Sources(view.core, view.notes)

    def is_wanted(fact: Fact) -> bool:
        return not subject or facts.is_about(fact.line, subject)

    def known(fact: Fact) -> KnownFact:
        line = fact.line
        day = write_day(line.time) if line.time > LONG_AGO else None
        return KnownFact(fact.key, fact.value, fact.origin, line.about, sources.name_of(line), day, line.waiting)

    shown = sorted(filter(is_wanted, facts.current), key=lambda fact: (name_key(fact.key), fact.line.about or ""))
    conflicts = [Conflict(known(old), known(new)) for old, new in facts.conflicts if is_wanted(old) or is_wanted(new)]
    notices = [*view.omissions, *(f"{line.source}: {reason}" for line, reason in view.claims.refused)]
    if facts.current and not shown:
        notices.append(f"No fact is about “{subject}”. There are facts about: {_subjects(facts.current)}.")
    return FactList(list(map(known, shown)), conflicts, notices)


def history(view: View, key: str, subject: str | None = None) -> History:
    """List every value of a key. Raises `BadInput` where it has never had one."""
    facts = view.facts
    every = facts.values_of(key)
    if not every:
        advice = facts.advice_on(key)
        raise BadInput(" ".join([f"No fact has the key “{key}”.", advice, *view.omissions]))
    wanted = facts.values_of(key, subject)
    if not wanted:
        raise BadInput(f"{every[-1].key} is no fact about “{subject}”. It is one about: {_subjects(every)}.")
    wanted.sort(key=lambda fact: fact.line.time)
    return History(wanted[-1].key, list(_values(wanted, view)), view.omissions)


def _values(wanted: Sequence[Fact], view: View) -> Iterator[PastValue]:
    facts, sources = view.facts, Sources(view.core, view.notes)
    for fact in wanted:
        line, replaced = fact.line, facts.replaced.get(fact.line)
        name, text = sources.read(line) or (line.source or None, None)
        quote, turn = quote_in(line.text)
        yield PastValue(
            value=fact.value,
            origin=fact.origin,
            subject=line.about,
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
    return "current" if facts.holds(fact.line) else "replaced"


def _subjects(facts: Iterable[Fact]) -> str:
    return ", ".join(sorted({fact.line.about or "no known subject" for fact in facts}))


_SAID = pattern(r"\n\W*said: *[“\"]?(.*?)[”\"]?(?: *\(turn (\d{1,9})\))? *(?:\n|$)")


class Sources:
    """Finds the addendum that a line came from. A name alone does not identify one, since names are used again."""

    def __init__(self, core: Core, waiting: Sequence[Note]) -> None:
        self._core, self._store = core, core.root.store
        self._waiting = {note.digest: note for note in waiting}
        self._in_root = {folded(entry.name) for entry in core.root.files}

    def name_of(self, line: Line) -> str | None:
        """Return the name under which the line's addendum can be read, as far as a listing tells."""
        if line.digest in self._waiting:
            return self._waiting[line.digest].name
        return next(map(self._name, self._candidates(line)), line.source or None)

    def read(self, line: Line) -> tuple[str, str] | None:
        """Return the name and text of the addendum that really holds the line."""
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
        """Return the archived files that may hold the line, the likeliest first.

        A note whose name was taken in the archive has its digest in its name.
        """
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
        """Return the name that `read` takes. That looks in the root first, where a later note may have this name."""
        folder = self._core.archive
        return f"{folder.name}/{entry.name}" if folder and folded(entry.name) in self._in_root else entry.name


def source_of(addendum: str) -> str | None:
    """Return what an addendum was distilled or imported from."""
    matter = read_front_matter(addendum.split("\n"), 0)
    return (matter.fields or {}).get("source") if matter else None


def quote_in(item: str) -> tuple[str | None, int | None]:
    """Return the words and the turn in an item's `said:` line."""
    said = _SAID.search(item)
    return (said[1], int(said[2]) if said[2] else None) if said else (None, None)


def _bare(text: str) -> str:
    return one_line(unescape(text))
