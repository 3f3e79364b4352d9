"""Marking the hits that no longer hold, and ranking each below what took its place.

The verdicts are the view's. Those on state and on claims are kept in the index for as long as the view's version
stands. Those on facts are asked for one key at a time, from the indexed lines, so that the record is not parsed.
"""

from collections.abc import Iterable, Sequence, Set
from functools import cache

from memlib.commands.search.database import Database, IndexedItem
from memlib.commands.search.ranking import ASIDE, SUPERSEDED, RankedItem
from memlib.format.index import pointer_row
from memlib.format.items import split_tag
from memlib.format.names import stamp_key
from memlib.format.record import is_successor, is_superseding
from memlib.format.references import wording
from memlib.view.facts import Facts
from memlib.view.lines import Line, combined
from memlib.view.routing import Routing


class Currency:
    """Says of indexed items whether they still hold."""

    def __init__(self, database: Database, routing: Routing) -> None:
        self._database, self._routing, self._verdicts = database, routing, database.verdicts()
        self._with_key = cache(self._read_key)
        self._beaten = cache(self._beaten_facts)

    def is_superseded(self, item: IndexedItem) -> bool:
        """Whether the item was replaced, dropped or corrected, or has expired."""
        if item.kind == "retired" or (item.kind == "state" and item.place == "archive"):
            return True
        if item.kind in ("state", "carried") and (item.digest, item.line) in self._verdicts.ended:
            return True
        if item.kind == "carried":
            return self._is_corrected(item)
        if item.kind != "record":
            return False
        identity = item.as_line().identity
        is_beaten = item.key is not None and identity in self._beaten(item.key)
        return is_beaten or identity in self._verdicts.claimed or bool(self._note_on(item))

    def successors(self, item: IndexedItem) -> list[IndexedItem]:
        """Return the current items that were named as taking this one's place, or have its key in its subject."""
        if item.kind == "record" and (named := self._named_successors(item)) is not None:
            return [each for each in named if not self.is_superseded(each)]
        rivals = self._with_key(item.key) if item.key else []
        current = [rival for rival in rivals if rival.kind != "carried" and not self.is_superseded(rival)]
        same = [rival for rival in current if self._routing.same_subject(rival.subject or "", item.subject or "")]
        return same or (current[-1:] if item.kind == "record" else [])

    def arrange(self, ranked: Sequence[RankedItem], limit: int, may_show: Set[int] | None) -> list[RankedItem]:
        """Return each line once, in its most current place, with a superseded one below what took its place."""
        best: dict[object, RankedItem] = {}
        for item, score in (each for each in ranked[: 3 * limit + 30] if self._may_be_hit(each.item)):
            successors = []
            if self.is_superseded(item):
                score *= SUPERSEDED
                successors = [each for each in self.successors(item) if may_show is None or each.id in may_show]
            elif item.kind in ("drop", "correction"):
                score *= ASIDE
            for each in [RankedItem(item, score), *(RankedItem(successor, score * 1.01) for successor in successors)]:
                identity = self._identity(each.item)
                known = best.get(identity, each)
                best[identity] = RankedItem(
                    max(known.item, each.item, key=self._standing), max(known.score, each.score)
                )
        return sorted(best.values(), key=lambda each: each.score, reverse=True)[:limit]

    def _may_be_hit(self, item: IndexedItem) -> bool:
        """Whether the item is neither a superseding note nor a waiting one that an open pass has put into state."""
        if item.place == "waiting":
            return item.kind != "state" or item.digest not in self._verdicts.already_in_state
        return not (item.place == "core" and item.kind == "record" and not item.digest and is_superseding(item.text))

    def _standing(self, item: IndexedItem) -> tuple[bool, bool, bool]:
        """Order the copies of a line: a current one is best, then the one in a core file, then a waiting one."""
        return not self.is_superseded(item), item.place == "core", item.place == "waiting"

    def _identity(self, item: IndexedItem) -> object:
        """Return what the copies of a line have in common."""
        if item.kind in ("state", "retired", "carried"):
            return wording(item.text), None if item.kind == "carried" else self._routing.key(item.subject or "")
        if item.kind == "pointer":
            return item.text if item.place == "core" else pointer_row(item.text)
        return item.as_line().identity if item.digest else item.id

    def _read_key(self, key: str) -> list[IndexedItem]:
        """Return the items with a key, oldest first, and within one time in the view's order."""
        return sorted(filter(self._may_be_hit, self._database.with_key(key)), key=_in_order)

    def _beaten_facts(self, key: str) -> set[str]:
        """Return the identities of the key's facts that another value has replaced or blocked."""
        every = [item.as_line() for item in self._with_key(key)]
        lines = combined([line for line in every if not line.waiting], (line for line in every if line.waiting))
        facts = Facts(lines, self._routing, {line for line in lines if line.identity in self._verdicts.claimed})
        # In the middle of a split, a line stands in two files, and one copy replaces the other.
        return _identities(lines) - _identities(
            line for line in lines if facts.holds(line) and line not in facts.earlier
        )

    def _is_corrected(self, item: IndexedItem) -> bool:
        """Whether the user has since corrected the fact that has a carried-up line's label."""
        facts = self._with_key(item.key.replace("state", "fact", 1)) if item.key else []
        return any(fact.time >= item.time and split_tag(fact.text)[0] == "corrected" for fact in facts)

    def _note_on(self, item: IndexedItem) -> str | None:
        """Return the superseding note above a line, or above its copy in the record."""
        if item.place == "core":
            return item.superseding_note
        identity = item.as_line().identity
        notes = (each.superseding_note for each in self._database.noted() if each.as_line().identity == identity)
        return next(notes, None)

    def _named_successors(self, item: IndexedItem) -> list[IndexedItem] | None:
        """Return the lines that a waiting claim or a note in the record puts in this one's place, if either does."""
        if successor := self._verdicts.claimed.get(item.as_line().identity):
            candidates = self._database.from_note("digest", successor.partition(" ")[0])
            return [each for each in candidates if each.place != "archive" and each.as_line().identity == successor]
        if note := self._note_on(item):
            candidates = self._database.from_note("note", note.rpartition("(")[2].rstrip(")."))
            return [each for each in candidates if each.place == "core" and is_successor(note, each.text)]
        return None


def _in_order(item: IndexedItem) -> tuple[object, ...]:
    if item.place == "core":
        return item.time, False, item.number, item.line
    return item.time, True, stamp_key(item.note), len(item.note), item.note + item.digest, item.line


def _identities(lines: Iterable[Line]) -> set[str]:
    return {line.identity for line in lines}
