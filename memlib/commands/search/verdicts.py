"""The view's verdicts on state and on claims, kept in the index for as long as the view's version stands."""

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any
from zlib import crc32

from memlib.commands.search.database import Database, IndexedItem
from memlib.commands.search.passages import subject_names
from memlib.format.addendum import GENERAL
from memlib.format.references import reference, wording
from memlib.format.state import own_item
from memlib.view.answers import Answers
from memlib.view.lines import Line
from memlib.view.routing import Routing
from memlib.view.state import report_of
from memlib.view.statements import Statement, StatementKind, carried_statements, item_statements
from memlib.view.view import View


def identity_of(line: Line) -> str:
    """Return what the copies of a line have in common. One note may have the same words under two headings."""
    return f"{line.identity} {line.heading}"


def keep_verdicts(database: Database, view: View) -> None:
    """Keep the view's verdicts, unless those of its version and time zone are here already."""
    version = f"{view.version} {view.zone or time.tzname} {view.now.utcoffset()}"
    if database.sql.execute("SELECT version FROM verdicts").fetchone() == (version,):
        return
    answers = Answers(item.as_line() for item in database.answers())
    # An item comes last, and so stands for a carried-up line or an earlier value that has its reference.
    items = list(item_statements(view.state, answers))
    earlier = [(value, item) for item in items for value in item.earlier]
    statements = [*carried_statements(view.core, view.state, answers), *(value for value, _ in earlier), *items]
    verdicts = {
        "statements": {statement.ref: _as_row(statement) for statement in statements},
        "successors": {value.ref: item.ref for value, item in earlier},
        "filed": {f"{each.note.digest} {each.number}": each.ref for each in view.state.filed},
        "claimed": {identity_of(old): identity_of(new) for old, new in view.claims.upheld},
        "already_in_state": sorted(view.already_in_state),
    }
    data = json.dumps(verdicts).encode()
    database.sql.execute("DELETE FROM verdicts")
    database.sql.execute("INSERT INTO verdicts VALUES (?, ?, ?)", (version, data, crc32(data)))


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


class Verdicts:
    """The verdicts that were last kept. Raises `sqlite3.DatabaseError` if they are missing or damaged."""

    def __init__(self, database: Database, routing: Routing) -> None:
        row = database.sql.execute("SELECT CAST(json AS BLOB), checksum FROM verdicts").fetchone()
        if not row or crc32(row[0] or b"") != row[1]:
            raise sqlite3.DatabaseError("the verdicts are damaged")
        verdicts, self._routing = json.loads(row[0]), routing
        self._rows: Mapping[str, Sequence[Any]] = verdicts["statements"]
        self._by_wording = cache(self._index_by_wording)
        self._filed: Mapping[str, str] = verdicts["filed"]
        self.successors: Mapping[str, str] = verdicts["successors"]
        """By the reference of an earlier value in state, that of the item which it stands under."""
        self.claimed: Mapping[str, str] = verdicts["claimed"]
        """By the identity of a line that a waiting one ends by name, the identity of that."""
        self.already_in_state = frozenset[str](verdicts["already_in_state"])
        """The digests of the waiting notes that an open pass has applied to the short-term file."""

    def reference(self, item: IndexedItem) -> str | None:
        """Return the reference that a state item has, or had while it held."""
        if item.kind == "state" and item.digest:
            filed = self._filed.get(f"{item.digest} {item.line}")
            return filed or reference(item.subject or GENERAL, "", own_item(item.text))
        return item.ref

    def statement(self, item: IndexedItem) -> Statement | None:
        """Return what is current of a state item, a carried-up line, or a drop line that has matched nothing."""
        ref = self.reference(item)
        if ref and ref in self._rows:
            return _from_row(ref, self._rows[ref])
        # An archived item may have gone under a sub-heading or another name, and a lapsed one is carried up.
        kind = "report" if item.kind == "drop" else None if item.place == "archive" else "carried"
        text = report_of(item.text) if item.kind == "drop" else item.text
        for found in self._by_wording(kind).get(wording(own_item(text)), ()):
            if any(
                self._routing.same_owner(found.subject or "", name) for name in subject_names(item.subject or GENERAL)
            ):
                return found
        return None

    def _index_by_wording(self, kind: StatementKind | None) -> dict[str, list[Statement]]:
        """Return the statements of one kind, or all, by their words."""
        found: dict[str, list[Statement]] = {}
        for statement in (_from_row(ref, row) for ref, row in self._rows.items() if kind in (None, row[0])):
            found.setdefault(wording(own_item(statement.text)), []).append(statement)
        return found
