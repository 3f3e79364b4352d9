"""The view's verdicts on state and on claims, kept in the index for as long as the view's version stands."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from memlib.commands.search.database import Database, IndexedItem
from memlib.commands.search.passages import subject_names
from memlib.format.addendum import GENERAL
from memlib.format.references import reference, wording
from memlib.format.state import own_item
from memlib.lazy import cached_property
from memlib.view.answers import Answers
from memlib.view.lines import Line
from memlib.view.statements import Statement, StatementKind, carried_statements, item_statements
from memlib.view.view import View


def identity_of(line: Line) -> str:
    """Return what the copies of a line have in common. One note may have the same words under two headings."""
    return f"{line.identity} {line.heading}"


class Verdicts:
    """What the waiting notes do to other lines, and what is current in state.

    Each of the two is worked out only when a hit needs it, so a prompt that recalls nothing applies no note.
    """

    def __init__(self, database: Database, view: View) -> None:
        self._database, self._view = database, view
        self._by_wording = cache(self._index_by_wording)

    @property
    def claimed(self) -> Mapping[str, str]:
        """By the identity of a line that a waiting one ends by name, the identity of that."""
        claims: Mapping[str, str] = self._waiting["claims"]
        return claims

    def line(self, item: IndexedItem) -> Line:
        """Return an item as a line. The view gives one that waits a later time if a clock was wrong."""
        line = item.as_line()
        time = self._waiting["times"].get(identity_of(line)) if line.waiting else None
        return line._replace(time=datetime.fromisoformat(time)) if time else line

    @cached_property
    def _waiting(self) -> Mapping[str, Any]:
        view = self._view

        def judge() -> dict[str, Any]:
            return {
                "claims": {identity_of(old): identity_of(new) for old, new in view.claims.upheld},
                "times": {identity_of(line): line.time.isoformat() for line in view.waiting_lines},
            }

        return self._kept("waiting", judge) if view.root.addenda or view.root.leases else {"claims": {}, "times": {}}

    def is_in_state_already(self, item: IndexedItem) -> bool:
        """Whether an item waits in a note that an open pass has applied to the short-term file."""
        return item.place == "waiting" and item.digest in self._state["applied"]

    def successor_of(self, earlier: Statement) -> str | None:
        """Return the reference of the state item that an earlier value stands under."""
        successors: Mapping[str, str] = self._state["successors"]
        return successors.get(earlier.ref)

    def reference(self, item: IndexedItem) -> str | None:
        """Return the reference that a state item has, or had while it held."""
        if item.kind != "state" or not item.digest:
            return item.ref
        filed = self._state["filed"].get(f"{item.digest} {item.line}")
        return filed or reference(item.subject or GENERAL, "", own_item(item.text))

    def statement(self, item: IndexedItem) -> Statement | None:
        """Return what is current of a state item, a carried-up line, or a drop line that has matched nothing."""
        ref = self.reference(item)
        if ref and (row := self._state["statements"].get(ref)):
            return _from_row(ref, row)
        if item.kind == "drop":
            from memlib.view.state import report_of

            return self._with_words(report_of(item.text), item, "report")
        # An archived item may have gone under a sub-heading or another name, and a lapsed one is carried up.
        return self._with_words(item.text, item, None if item.place == "archive" else "carried")

    def _with_words(self, text: str, item: IndexedItem, kind: StatementKind | None) -> Statement | None:
        """Find a statement of one kind, or of any, that has these words and an item's subject."""
        names, same_owner = subject_names(item.subject or GENERAL), self._view.core.routing.same_owner
        found = self._by_wording(kind).get(wording(own_item(text)), ())
        return next((each for each in found if any(same_owner(each.subject or "", name) for name in names)), None)

    def _index_by_wording(self, kind: StatementKind | None) -> dict[str, list[Statement]]:
        found = defaultdict(list)
        for ref, row in self._state["statements"].items():
            if kind in (None, row[0]):
                statement = _from_row(ref, row)
                found[wording(own_item(statement.text))].append(statement)
        return found

    @cached_property
    def _state(self) -> Mapping[str, Any]:
        return self._kept("state", self._judge_state)

    def _judge_state(self) -> dict[str, Any]:
        view, answers = self._view, Answers(item.as_line() for item in self._database.answers())
        items = list(item_statements(view.state, answers))
        earlier = [(value, item) for item in items for value in item.earlier]
        # An item comes last, and so stands for a carried-up line or an earlier value that has its reference.
        statements = [*carried_statements(view.core, view.state, answers), *(value for value, _ in earlier), *items]
        return {
            "statements": {statement.ref: _as_row(statement) for statement in statements},
            "successors": {value.ref: item.ref for value, item in earlier},
            "filed": {f"{each.note.digest} {each.number}": each.ref for each in view.state.filed},
            "applied": sorted(view.already_in_state),
        }

    def _kept(self, name: str, judge: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Return the verdicts of this name. They depend on the time zone too, in which days are counted."""
        view = self._view
        return self._database.kept(name, f"{view.version} {view.zone or time.tzname} {view.now.utcoffset()}", judge)


def _as_row(statement: Statement) -> list[Any]:
    """Return what a hit needs of a statement, as JSON can hold it."""
    said = statement.kind, statement.text, statement.subject, statement.heading, statement.time.isoformat()
    earlier = [(each.ref, _as_row(each)) for each in statement.earlier]
    return [*said, statement.digest, statement.pinned, statement.is_earlier, earlier]


def _from_row(ref: str, row: Sequence[Any]) -> Statement:
    kind, text, subject, heading, said, digest, pinned, is_earlier, earlier = row
    values = tuple(_from_row(*each) for each in earlier)
    place = subject, heading, datetime.fromisoformat(said), ref
    return Statement(kind, text, *place, digest=digest, pinned=pinned, is_earlier=is_earlier, earlier=values)
