"""Which of the items found are superseded, and by what."""

from collections.abc import Sequence, Set
from functools import cache, cached_property
from typing import Literal

from memlib.commands.search.database import Database, IndexedItem
from memlib.commands.search.ranking import Ranked
from memlib.format.index import pointer_row
from memlib.format.items import VERBS, claims_in, split_tag
from memlib.format.record import SUPERSEDING, is_successor, is_superseding, item_key, note_key
from memlib.view.claims import Claims
from memlib.view.facts import Facts
from memlib.view.lines import Line
from memlib.view.routing import Routing
from memlib.view.state import wording

SUPERSEDED = 0.5
ASIDE = 0.6
"""The worth of a line that is only about a change: a drop, or the log of a correction."""


class Currency:
    def __init__(self, database: Database, routing: Routing) -> None:
        self._database, self._routing = database, routing
        self._replaced = database.replaced()
        self._rivals = cache(self._with_key)
        self._withdrawn = Withdrawn(database, routing)

    def is_superseded(self, item: IndexedItem) -> bool:
        if item.kind == "retired" or (item.kind == "state" and item.place == "archive"):
            return True
        if item.kind == "state":
            return wording(item.text) in self._replaced
        if item.kind == "carried":
            return bool(self._corrections_of(item))
        if item.kind != "record":
            return False
        return item in self._withdrawn or (item.key is not None and _identity(item) in self._rivals(item.key)[1])

    def _corrections_of(self, item: IndexedItem) -> list[IndexedItem]:
        """The user's later corrections of the fact that has a state item's label."""
        facts = self._rivals(item.key.replace("state", "fact", 1))[0] if item.key else []
        return [fact for fact in facts if fact.time >= item.time and split_tag(fact.text)[0] == "corrected"]

    def successors(self, item: IndexedItem) -> list[IndexedItem]:
        """The current items that have this one's key, in its subject, or that were named as taking its place."""
        if item.kind == "record" and item in self._withdrawn:
            return [each for each in self._withdrawn.successors(item) if not self.is_superseded(each)]
        rivals = self._rivals(item.key)[0] if item.key else []
        current = [rival for rival in rivals if rival.kind != "carried" and not self.is_superseded(rival)]
        same = [rival for rival in current if self._routing.same_subject(rival.subject or "", item.subject or "")]
        return same or (current[-1:] if item.kind == "record" else [])

    def _with_key(self, key: str) -> tuple[list[IndexedItem], set[object]]:
        # While a pass runs, a line may be in the record and still wait.
        items = list({_identity(item): item for item in sorted(self._database.with_key(key), key=_is_core)}.values())
        items.sort(key=lambda item: (item.time, item.file, item.line))
        lines = [line_of(item, noted=item in self._withdrawn) for item in items]
        Facts(lines if key.startswith("fact") else [], self._routing, whole=False)
        return items, {_identity(item) for item, line in zip(items, lines, strict=True) if line.superseded}

    def arrange(self, ranked: Sequence[Ranked], limit: int, may_show: Set[int] | None) -> list[Ranked]:
        """Each line once, in its most current place, and a superseded one below what took its place."""
        scores: dict[object, Ranked] = {}
        for item, score in (each for each in ranked[: 3 * limit + 30] if not is_note(each.item)):
            is_old = self.is_superseded(item)
            score *= SUPERSEDED if is_old else ASIDE if item.kind in ("drop", "correction") else 1
            successors = (
                [each for each in self.successors(item) if may_show is None or each.id in may_show] if is_old else []
            )
            for each in [Ranked(item, score), *(Ranked(successor, score * 1.01) for successor in successors)]:
                known = scores.setdefault(_identity(each.item), each)
                place = max(known.item, each.item, key=lambda item: (not self.is_superseded(item), _is_core(item)))
                scores[_identity(each.item)] = Ranked(place, max(known.score, each.score))
        return sorted(scores.values(), key=lambda each: each.score, reverse=True)[:limit]


def _identity(item: IndexedItem) -> object:
    if item.kind in ("state", "retired", "carried"):
        return "state", wording(item.text), None if item.kind == "carried" else (item.subject or "").casefold()
    if item.kind == "pointer":
        return item.text if item.place == "core" else pointer_row(item.text)
    return (item.digest, item.text) if item.digest else item.id


def _is_core(item: IndexedItem) -> tuple[bool, bool]:
    return item.place == "core", item.place == "waiting"


_PASSAGES = """
SELECT id, size, title FROM passages
WHERE kind = 'record' AND file IN (SELECT key FROM files WHERE place = ?) ORDER BY file, line
"""
_BETWEEN = """
SELECT count(*) FROM passages AS own JOIN passages AS other ON other.file = own.file
WHERE own.id = ? AND other.line > ? AND other.line < own.line AND other.title != ?
"""


class Withdrawn:
    def __init__(self, database: Database, routing: Routing) -> None:
        self._database, self._routing = database, routing

    def __contains__(self, item: IndexedItem) -> bool:
        return _line_identity(item) in self._claimed or bool(self._notes_on(item))

    def successors(self, item: IndexedItem) -> list[IndexedItem]:
        found = [self._claimed[_line_identity(item)]] if _line_identity(item) in self._claimed else []
        for note in self._notes_on(item):
            source = note.text.rpartition("(")[2].rstrip(").")
            items = self._recorded("note", source)
            found += (each for each in items if is_successor(note.text, each.text))
        return found

    def _notes_on(self, item: IndexedItem) -> list[IndexedItem]:
        """An archived addendum's line is as current as its copy in the record."""
        notes = self._notes.get(item_key(item.text), []) if self._notes else []
        recorded = self._recorded("digest", item.digest) if notes and item.place != "core" else [item]
        copies = [each for each in recorded if each.text == item.text]
        return [note for note in notes if any(self._is_above(note, copy) for copy in copies)]

    def _recorded(self, column: Literal["note", "digest"], value: str) -> list[IndexedItem]:
        passages = self._database.sql.execute(f"SELECT id, size FROM passages WHERE {column} = ?", (value,))
        items = self._database.items([id + step for id, size in passages for step in range(size)])
        return [item for item in items if item.place == "core"]

    def _is_above(self, note: IndexedItem, item: IndexedItem) -> bool:
        if note.file != item.file or note.line > item.line:
            return False
        return not self._database.sql.execute(_BETWEEN, (item.passage, note.line, SUPERSEDING)).fetchone()[0]

    @cached_property
    def _notes(self) -> dict[str, list[IndexedItem]]:
        notes: dict[str, list[IndexedItem]] = {}
        for note in filter(is_note, self._database.items(self._database.holders("superseded", "text", history=False))):
            notes.setdefault(note_key(note.text), []).append(note)
        return notes

    @cached_property
    def _claimed(self) -> dict[object, IndexedItem]:
        """The whole record is loaded only while a line that makes a claim waits."""
        with_verb = {id for verb in VERBS for id in self._database.holders(verb, "text", history=False)}
        if not any(claims_in(item.text) for item in self._database.waiting_among(with_verb)):
            return {}
        items, waiting = (
            {line_of(item, bool(self._notes_on(item)), title): item for item, title in self._titled(place).items()}
            for place in ("core", "waiting")
        )
        recorded = {(line.digest, line.subject) for line in items}
        items |= {line: item for line, item in waiting.items() if (line.digest, line.subject) not in recorded}
        return {_line_identity(items[old]): items[new] for old, new in Claims(list(items), self._routing).upheld}

    def _titled(self, place: str) -> dict[IndexedItem, str]:
        passages: Sequence[tuple[int, int, str]] = self._database.sql.execute(_PASSAGES, (place,)).fetchall()
        titles = {id + step: title for id, size, title in passages if title != SUPERSEDING for step in range(size)}
        return {item: titles[item.id].strip(" ·") for item in self._database.items(titles)}


def is_note(item: IndexedItem) -> bool:
    """Whether it is a superseding note, which is indexed so that it can be found here, and is never a hit."""
    return item.place == "core" and item.kind == "record" and not item.digest and is_superseding(item.text)


def line_of(item: IndexedItem, noted: bool, title: str = "") -> Line:
    place = (item.time, item.subject, item.standing, item.note, item.digest, item.place == "waiting")
    return Line(item.text, 0, *place, noted=noted, title=title)


def _line_identity(item: IndexedItem) -> object:
    return (item.digest, item.text) if item.digest else item.id
