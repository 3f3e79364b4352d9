"""`facts` and `history`: the facts as they stand, and every value of one key with its source."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Literal

from memlib.backends.errors import StoreError
from memlib.backends.store import Entry
from memlib.errors import BadInput
from memlib.format.addendum import MAX_NOTE_BYTES, Note
from memlib.format.encoding import NotText, read_text
from memlib.format.front_matter import read_front_matter
from memlib.format.items import Marker, Origin, join_headings
from memlib.format.keys import name_key
from memlib.format.markdown import pieces
from memlib.format.names import folded, note_digest, stamp_of
from memlib.format.references import wording
from memlib.format.said import said_under
from memlib.format.times import known_time, local_day, local_time
from memlib.lazy import cached_property
from memlib.view.archive import Archive
from memlib.view.core import Core
from memlib.view.facts import Fact, Facts
from memlib.view.lines import Line
from memlib.view.statements import Statement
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
    """The day on which it was said, in the user's time zone."""
    waiting: bool
    ref: str
    earlier: Sequence[str]
    """The values that it has followed without withdrawing them, newest first."""
    pinned: bool
    heading: str
    """The headings and lead-in line that it stands under."""
    starts: str | None
    """The day from which it holds, while that is still ahead."""
    remarks: str
    """What has to be shown after the value, such as its earlier values. It is empty, or starts with a space."""


@dataclass(frozen=True)
class Conflict:
    """A correction, and another value that the user stated later. Both are shown until somebody says which holds."""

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
    """Whether it is a latest value, one that another has followed, or one that another has outranked.

    This does not say that a value is false: see `earlier`, `in_conflict` and `repeated`.
    """
    replaced: str | None
    """The value that was the latest before it."""
    note: str | None
    """The addendum, by the name that `read` takes."""
    note_is_missing: bool
    source: str | None
    """What the addendum was distilled or imported from."""
    quote: str | None
    turn: int | None
    ref: str
    heading: str
    local_time: str | None
    """Its time in the user's zone, or only the day where no more is known."""
    marker: Marker | None
    earlier: bool
    """Whether a later value has followed it, and nobody has said what that means for it."""
    in_conflict: bool
    """Whether it is a correction or a later statement, of which nobody has said which holds."""
    repeated: bool
    """Whether another line says the same."""
    withdraws: bool
    """Whether `replaced` has ended, and is not merely an earlier value or the same one."""
    starts: str | None
    """The day from which it holds, while that is still ahead."""
    edited: bool
    """Whether somebody has changed the line by hand, so that its note says something else."""

    @property
    def verdict(self) -> str:
        """How the value stands, in words."""
        if self.marker == "no longer" and self.status != "blocked":
            return "no longer"
        if self.earlier:
            return "earlier and not withdrawn"
        if self.in_conflict:
            return "in conflict"
        if self.starts:
            return f"coming on {self.starts}"
        return "said more than once" if self.repeated else self.status

    def lines(self) -> Iterator[str]:
        """Word the value and where it came from."""
        about = ", ".join(filter(None, (self.verdict, self.origin, join_headings([self.subject or "", self.heading]))))
        yield f"{self.local_time or 'undated'}  “{self.value}”  ({about})"
        note = self.note or "none, written by hand"
        turn = "" if self.turn is None else f" (turn {self.turn})"
        details = {
            "replaced" if self.withdraws else "after": self.replaced and f"“{self.replaced}”",
            "note": f"{note} (not found)" if self.note_is_missing else note,
            "edited": self.edited and "by hand, since the note was absorbed",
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
    """List the current facts in the order of their keys. A key with several values has a row for each."""
    sources = Sources(view.core, view.notes)
    current = [(each, each.fact) for each in view.notable if each.fact and each.fact.marker != "no longer"]
    current.sort(key=lambda pair: (name_key(pair[1].key), pair[0].subject or "", pair[0].time))
    facts, conflicts = [], list[Conflict]()
    for statement, fact in current:
        if subject and not view.news.is_about(fact.line, subject):
            continue
        known = _known(statement, fact, view, sources)
        facts.append(known)
        later = (_known(each, each.fact, view, sources) for each in statement.disputed_by if each.fact)
        conflicts += (Conflict(known, each) for each in later)
    notices = [*view.omissions, *(f"{line.source}: {reason}" for line, reason in view.claims.refused)]
    if current and not facts:
        subjects = _subjects(fact for _, fact in current)
        notices.append(f"No fact is about “{subject}”. There are facts about: {subjects}.")
    return FactList(facts, conflicts, notices)


def _known(statement: Statement, fact: Fact, view: View, sources: "Sources") -> KnownFact:
    day = local_day(statement.time, view.zone)
    return KnownFact(
        key=fact.key,
        value=fact.value,
        origin=fact.origin,
        subject=statement.subject,
        source=sources.name_of(fact.line),
        date=day.isoformat() if day else None,
        waiting=fact.line.waiting,
        ref=statement.ref,
        earlier=[each.value for each in statement.earlier],
        pinned=statement.pinned,
        heading=statement.heading,
        starts=str(fact.starts) if view.news.is_coming(fact) else None,
        remarks=statement.remarks(),
    )


def _starts(fact: Fact, facts: Facts) -> str | None:
    return str(fact.starts) if facts.is_coming(fact) and facts.holds(fact.line) else None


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
    in_conflict = {fact.line for pair in facts.conflicts for fact in pair}
    for fact in wanted:
        line, replaced = fact.line, facts.replaced.get(fact.line)
        name, text = sources.read(line) or (line.source or None, None)
        quote, turn = quote_in(line.text)
        yield PastValue(
            value=fact.value,
            origin=fact.origin,
            subject=line.about,
            time=known_time(line.time),
            status=_status(fact, facts),
            replaced=replaced.value if replaced else None,
            note=name,
            note_is_missing=bool(name) and text is None,
            source=source_of(text or ""),
            quote=quote,
            turn=turn,
            ref=line.ref,
            heading=line.heading,
            local_time=local_time(line.time, view.zone),
            marker=fact.marker,
            earlier=line in facts.earlier,
            in_conflict=line in in_conflict,
            repeated=not (facts.holds(line) or facts.has_ended(line)),
            withdraws=bool(replaced and facts.has_ended(replaced.line)),
            starts=_starts(fact, facts),
            edited=bool(line.digest and text is not None and not _is_in(line, text)),
        )


def _status(fact: Fact, facts: Facts) -> Status:
    if fact.line in facts.blocked:
        return "blocked"
    is_latest = facts.holds(fact.line) and fact.line not in facts.earlier and fact.marker != "no longer"
    return "current" if is_latest else "replaced"


def _subjects(facts: Iterable[Fact]) -> str:
    return ", ".join(sorted({fact.line.about or "no known subject" for fact in facts}))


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
        stamp, listed = stamp_of(line.source), self._listed
        start, end = (bisect_left(listed, stamp.key + after) for after in "/0") if stamp else (0, 0)
        names = sorted((each.partition("/")[2] for each in listed[start:end]), key=partial(_unlikeliness, line))
        return next(map(self._name, names), line.source or None)

    def read(self, line: Line) -> tuple[str, str] | None:
        """Return the name and text of the addendum that the line came from, even if the line was edited since."""
        if note := self._waiting.get(line.digest):
            return note.name, note.text
        for entry in self._candidates(line):
            with suppress(StoreError, NotText):
                text, stamp = read_text(self._store.read(entry, MAX_NOTE_BYTES).data), stamp_of(entry.name)
                is_the_note = stamp and note_digest(stamp, text) == line.digest
                # Whoever merged a note by hand may have reworded it, and a note may have grown since its pass.
                if is_the_note or not line.digest or _is_in(line, text):
                    return self._name(entry.name), text
        return None

    def _candidates(self, line: Line) -> list[Entry]:
        """Return the archived files that may hold the line, the likeliest first."""
        stamp = stamp_of(line.source)
        return sorted(
            self._archived.get(stamp.key, ()) if stamp else (), key=lambda each: _unlikeliness(line, each.name)
        )

    @cached_property
    def _listed(self) -> list[str]:
        """In order, `stamp/name` for each archived note. Years of them are slow to list, so this is cached."""
        catalogue, folder = self._core.catalogue, self._core.archive

        def listing() -> str:
            return "\0".join(sorted(f"{key}/{each.name}" for key, found in self._archived.items() for each in found))

        version = f"{catalogue.version} {folder} {self._core.root.leases} {bool(self._store.offline)}"
        return catalogue.cache.get("archive", version, listing).split("\0")

    @cached_property
    def _archived(self) -> dict[str, list[Entry]]:
        by_stamp = defaultdict(list)
        with suppress(StoreError):
            for entry in Archive(self._store, self._core.archive).everything():
                if stamp := stamp_of(entry.name):
                    by_stamp[stamp.key].append(entry)
        return by_stamp

    def _name(self, name: str) -> str:
        """Return the name that `read` takes. That looks in the root first, where a later note may have this name."""
        folder = self._core.archive
        return f"{folder.name}/{name}" if folder and folded(name) in self._in_root else name


def _unlikeliness(line: Line, name: str) -> tuple[bool, bool]:
    """Rank an archived file for a line. A note whose name was taken in the archive has its digest in its name."""
    return not line.digest or line.digest not in name, name != line.source


def source_of(addendum: str) -> str | None:
    """Return what an addendum was distilled or imported from."""
    matter = read_front_matter(addendum.split("\n"), 0)
    return (matter.fields or {}).get("source") if matter else None


def quote_in(item: str) -> tuple[str | None, int | None]:
    """Return the words and the turn in an item's `said:` line."""
    said = said_under(item)
    return (said.quote, said.turn) if said else (None, None)


def _is_in(line: Line, addendum: str) -> bool:
    """Whether an addendum has the line's first line, whatever a formatter has done to either."""
    first = wording(line.text.partition("\n")[0])
    lines = addendum.split("\n")
    items = ("\n".join(lines[piece.start : piece.end]) for piece in pieces(lines, open_fences=False))
    return first in map(wording, lines) or wording(line.text) in map(wording, items)
