"""What the view says of each hit, and the order that follows: a line that has ended goes below what took its place.

The verdicts on state and on claims are kept in the index. Those on facts are asked for one key at a time, from the
indexed lines, so that the record is not parsed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from datetime import datetime
from functools import cache
from itertools import islice
from operator import attrgetter

from memlib.commands.search.database import Database, IndexedItem
from memlib.commands.search.ranking import ASIDE, SUPERSEDED, RankedItem
from memlib.commands.search.recency import CLOSE
from memlib.commands.search.verdicts import Verdicts, identity_of
from memlib.format.index import pointer_row
from memlib.format.items import is_stated, marker_of, with_headings
from memlib.format.keys import name_key
from memlib.format.names import stamp_key
from memlib.format.record import is_successor
from memlib.format.references import wording
from memlib.format.state import is_only_a_date, quoted_heading
from memlib.lazy import cached_property
from memlib.view.answers import Answers
from memlib.view.facts import Fact, Facts, agree, fact_in
from memlib.view.lines import Line, combined
from memlib.view.routing import Routing
from memlib.view.slots import is_one_of_many
from memlib.view.statements import Statement, record_statements
from memlib.view.view import View

TRIED = 40
"""How many of the newest lines with a word are offered to the view as ones that may outdate a fact."""

_IN_STATE = ("state", "carried", "retired", "drop")
_LOGGED = "a row of the Corrections Log, which records a change and not what holds today"
_DROPPED = "a drop line: the item that it names has ended"
_UNMATCHED = "reported as resolved, but it matched no item"
_ARCHIVED = "only in the archive: the record does not have it in these words"


class KeyLines:
    """The indexed lines of one key, or one line that has none, with the view's verdicts on them."""

    def __init__(self, items: Sequence[IndexedItem], facts: Facts, lines: Sequence[Line], routing: Routing) -> None:
        self._facts, self._lines, self._routing = facts, lines, routing
        self._items = {identity_of(item.as_line()): item for item in sorted(items, key=_is_stored)}
        # In the middle of a split, a line stands in two files, and one copy replaces the other.
        self._holding = {identity_of(line) for line in lines if facts.holds(line)}

    def holds(self, line: Line) -> bool:
        """Whether nobody has ended a line."""
        return identity_of(line) in self._holding

    @cached_property
    def statements(self) -> dict[str, Statement]:
        """What is current, by its reference."""
        leads = record_statements(self._lines, self._facts)
        return {each.ref: each for lead in leads for each in lead.with_values()} | {lead.ref: lead for lead in leads}

    @cached_property
    def shown_with(self) -> dict[IndexedItem, IndexedItem]:
        """By an earlier value its successor, and by the later side of a conflict the correction."""
        pairs = [(line, successor.line) for line, successor in self._facts.earlier.items() if successor]
        pairs += ((stated.line, correction.line) for correction, stated in self._facts.conflicts)
        return {self._item(line): self._item(lead) for line, lead in pairs}

    def successor(self, line: Line) -> IndexedItem | None:
        """Return the value that holds in place of a line: what ended or blocked it, its repeat, or the latest."""
        facts, old, identity = self._facts, fact_in(line), identity_of(line)
        endings = [*((ended.line, new) for ended, new in facts.corrections), *facts.blocked.items()]
        candidates = [new for ended, new in endings if identity_of(ended) == identity]
        own = [fact for fact in reversed(facts.every) if self._is_rival(fact, line)]
        candidates += (fact for fact in own if old and agree(old, fact))
        candidates += (fact for fact in own if fact.line not in facts.earlier)
        return next((self._item(fact.line) for fact in candidates if facts.holds(fact.line)), None)

    def _is_rival(self, fact: Fact, line: Line) -> bool:
        is_its_own = self._routing.same_owner(fact.line.about or "", line.about or "")
        return is_its_own and fact.line.heading == line.heading and fact.marker != "no longer"

    def _item(self, line: Line) -> IndexedItem:
        return self._items[identity_of(line)]


class Currency:
    """Says of indexed items what the view says of them."""

    def __init__(self, database: Database, view: View) -> None:
        self._database, self._routing, self._now = database, view.core.routing, view.now
        self._verdicts = Verdicts(database, view)
        self._with_key = cache(self._read_key)
        self._with_word = cache(self._read_word)
        self._same_owner = cache(self._routing.same_owner)
        self._lines_of_key = cache(self._judge_key)
        self._live_copy = cache(self._find_live_copy)
        self.statement = cache(self._statement)
        """Return an item as the view shows it. None if it has ended, or is of a kind that the view does not show."""

    # What the view says of one item

    def has_ended(self, item: IndexedItem) -> bool:
        """Whether an item no longer holds, or only records that another does not. An earlier value has not ended."""
        if item.kind in _IN_STATE:
            return not self.statement(item)
        if not item.is_line:
            return item.kind == "correction"
        if not (copy := self._live_copy(item)):
            return False
        line, peers = copy.as_line(), self._peers(copy)
        return not peers.holds(line) if peers else line.noted or identity_of(line) in self._verdicts.claimed

    def reference(self, item: IndexedItem) -> str | None:
        """Return the reference of a line or a state item, whether or not it still holds."""
        if statement := self.statement(item) if item.kind in _IN_STATE else None:
            return statement.ref
        return item.as_line().ref if item.is_line else self._verdicts.reference(item)

    def remarks(self, item: IndexedItem, wanted: Set[str | None] = frozenset()) -> str:
        """Word what must follow an item's text. The earlier values with the `wanted` references are never left out."""
        statement = self.statement(item)
        if item.kind == "correction":
            return f" ({_LOGGED})"
        if item.kind == "drop":
            return f" ({_UNMATCHED if statement else _DROPPED})"
        if not statement:
            return f" ({_ARCHIVED})" if item.is_line and not self._live_copy(item) else ""
        earlier = tuple(each._replace(pinned=each.pinned or each.ref in wanted) for each in statement.earlier)
        timing = statement.timing(self._now)
        whole = statement._replace(earlier=earlier, later=self._later(item, statement))
        return whole.remarks() + (f" ({timing.words})" if timing else "")

    def lead(self, item: IndexedItem) -> IndexedItem:
        """Return the item that an earlier value or the later side of a conflict is shown with, else itself."""
        if item.is_line and (copy := self._live_copy(item)) and (peers := self._peers(copy)):
            return peers.shown_with.get(copy, item)
        statement = self.statement(item) if item.kind in _IN_STATE else None
        if statement and statement.is_earlier and item.key and (ref := self._verdicts.successor_of(statement)):
            return next((each for each in reversed(self._with_key(item.key)) if self.reference(each) == ref), item)
        return item

    def _later(self, item: IndexedItem, statement: Statement) -> tuple[Statement, ...]:
        """Return the later lines that may outdate a fact."""
        if not statement.fact or self.lead(item) != item:
            return ()
        from memlib.view.related import lookup_words, with_later

        candidates: dict[str, Statement] = {}
        for word in lookup_words(statement.fact):
            # An answer may have renewed a state item since it was written.
            found = self._with_word(word, statement.time)
            own = [each for each in found if self._same_owner(each.subject or "", statement.subject or "")]
            candidates |= {each.ref: each for items in (found, own) for each in islice(self._leads(items), TRIED)}
        candidates.pop(statement.ref, None)
        answers = Answers(self._answers_about([statement.ref, *candidates]))
        return with_later([statement, *candidates.values()], self._routing, answers)[0].later

    def _read_word(self, beginning: str, since: datetime) -> list[IndexedItem]:
        """Return the state items, and the lines since a time, that have a word with this beginning, newest first."""
        found = self._database.with_beginning(beginning, since)
        return sorted(
            (each for each in found if each.is_line or each.kind in _IN_STATE), key=attrgetter("time"), reverse=True
        )

    def _leads(self, items: Sequence[IndexedItem]) -> Iterator[Statement]:
        """Yield what is current of these items, other than the values that are shown with another."""
        return (statement for item in items if (statement := self.statement(item)) and self.lead(item) == item)

    def _statement(self, item: IndexedItem) -> Statement | None:
        if item.kind in _IN_STATE:
            return self._verdicts.statement(item)
        copy = self._live_copy(item) if item.is_line else None
        if not copy or self.has_ended(copy):
            return None
        return (self._peers(copy) or self._judge([copy])).statements.get(copy.as_line().ref)

    # The order of the hits

    def arrange(self, ranked: Sequence[RankedItem], limit: int, may_show: Set[int] | None) -> list[RankedItem]:
        """Return each line once, in its most current place, with the lines that must be read beside it."""
        best: dict[object, RankedItem] = {}
        scores = dict(ranked)
        for hit in (each for each in ranked if self._may_be_hit(each.item)):
            if len(best) >= 3 * limit + 30:
                break
            for each in self._with_company(hit, scores, may_show):
                identity = self._identity(each.item)
                known = best.get(identity, each)
                item = max(known.item, each.item, key=self._standing)
                best[identity] = RankedItem(item, max(known.score, each.score))
        return sorted(best.values(), key=lambda each: each.score, reverse=True)[:limit]

    def _with_company(
        self, hit: RankedItem, scores: Mapping[IndexedItem, float], may_show: Set[int] | None
    ) -> Iterator[RankedItem]:
        """Yield a hit, with what took its place just above it, or with what it is shown with.

        A later value goes above an earlier one, unless the query asks for the earlier one by its own words.
        """
        item, score = hit
        if item.kind in ("drop", "correction"):
            yield RankedItem(item, score * ASIDE)
        elif not self.has_ended(item):
            yield hit
            lead = self.lead(item)
            if lead != item and (may_show is None or lead.id in may_show):
                is_as_good = lead.time > item.time and scores.get(lead, 0) >= CLOSE * score
                yield RankedItem(lead, score * (1.01 if is_as_good else 0.99))
        else:
            successors = [each for each in self._successors(item) if may_show is None or each.id in may_show]
            if any(_is_repeated(item, successor) for successor in successors):
                yield from (RankedItem(successor, score) for successor in successors)
                return
            yield RankedItem(item, score * SUPERSEDED)
            yield from (RankedItem(successor, score * SUPERSEDED * 1.01) for successor in successors)

    def _may_be_hit(self, item: IndexedItem) -> bool:
        """Whether an item says something by itself, and is not a waiting one that an open pass has put into state."""
        if item.kind not in _IN_STATE:
            return True
        if quoted_heading(item.text) or self._verdicts.is_in_state_already(item):
            return False
        return not _is_structure(item.text) or bool(self.statement(item))

    def _standing(self, item: IndexedItem) -> tuple[object, ...]:
        """Order the copies of a line: a current one is best, then one outside the archive, a newer, a stored one."""
        return not self.has_ended(item), item.place != "archive", item.time, _is_stored(item)

    def _identity(self, item: IndexedItem) -> object:
        """Return what the copies of a line have in common."""
        if item.kind in _IN_STATE and (statement := self.statement(item)):
            return statement.ref
        if item.kind in ("state", "retired", "carried"):
            return wording(item.text), self._routing.key(item.subject or "")
        if item.kind == "pointer":
            return item.text if item.place == "core" else pointer_row(item.text)
        if not item.is_line:
            return identity_of(item.as_line()) if item.digest else item.id
        return self._routing.key(item.subject or item.standing or ""), name_key(item.heading), wording(item.text)

    def copies(self, item: IndexedItem, may_show: Set[int] | None) -> int:
        """Count how often a line of the record was written down. The archive only repeats that."""
        if not item.is_line:
            return 1
        found = (each for each in self._database.with_gists([item.gist]) if may_show is None or each.id in may_show)
        same = (each for each in found if each.place != "archive" and self._identity(each) == self._identity(item))
        return len({each.digest or each.id for each in same}) or 1

    def may_follow(self, old: IndexedItem, new: IndexedItem) -> bool:
        """Whether both lines hold, have one owner, and are not set beside each other by the view or by their note.

        Only the user's word follows the user's word.
        """
        if (old.digest and old.digest == new.digest) or (old.key and old.key == new.key and not _is_loose(old)):
            return False
        if is_stated(old.text) and not is_stated(new.text):
            return False
        shown = self.statement(old)
        if not (shown and self.statement(new)) or (_is_fact(old) and _is_fact(new)):
            return False
        is_settled = Answers(self._answers_about([shown.ref])).holds_despite(shown, new.time)
        return not is_settled and self._same_owner(old.subject or "", new.subject or "")

    def _successors(self, item: IndexedItem) -> list[IndexedItem]:
        """Return the current items that have taken the place of one that has ended."""
        if not item.is_line:
            rivals = self._with_key(item.key) if item.key and not is_one_of_many(item.text) else []
            own = (each for each in rivals if self._routing.same_owner(each.subject or "", item.subject or ""))
            return [each for each in own if (now := self.statement(each)) and not now.is_earlier][-1:]
        copy = self._live_copy(item) or item
        if named := [each for each in self._named_successors(copy) if not self.has_ended(each)]:
            return named
        peers = self._peers(copy)
        successor = peers.successor(copy.as_line()) if peers else None
        return [successor] if successor else []

    def _named_successors(self, item: IndexedItem) -> list[IndexedItem]:
        """Return the lines that a waiting claim or a note in the record puts in this one's place."""
        if successor := self._verdicts.claimed.get(identity_of(item.as_line())):
            candidates = self._database.from_note("digest", successor.partition(" ")[0])
            return [each for each in candidates if each.place != "archive" and identity_of(each.as_line()) == successor]
        if note := item.superseding_note:
            candidates = self._database.from_note("note", note.rpartition("(")[2].rstrip(")."))
            return [each for each in candidates if each.is_line and _is_stored(each) and is_successor(note, each.text)]
        return []

    # Asking the view about the lines of one key

    def _find_live_copy(self, item: IndexedItem) -> IndexedItem | None:
        """Return a line's copy in the record, else the waiting one. None if only the archive has it."""
        if _is_stored(item):
            return item
        identity = identity_of(item.as_line())
        copies = [each for each in self._database.copies(item) if each.is_line]
        return max((each for each in copies if identity_of(each.as_line()) == identity), key=_is_stored, default=None)

    def _peers(self, item: IndexedItem) -> KeyLines | None:
        """Return the lines that bear on this one by their key, if any do."""
        kind, _, key = (item.key or "").partition(" ")
        return self._lines_of_key(key) if kind == "fact" or (kind == "label" and self._has_marker(key)) else None

    def _has_marker(self, key: str) -> bool:
        """Whether a key has been given a marker, which alone reaches the lines that have the key and are no facts."""
        return any(marker_of(item.text) for item in self._with_key(f"fact {key}"))

    def _judge_key(self, key: str) -> KeyLines:
        loose = self._with_key(f"label {key}") if self._has_marker(key) else []
        return self._judge([*self._with_key(f"fact {key}"), *loose])

    def _judge(self, items: Sequence[IndexedItem]) -> KeyLines:
        """Ask for the verdicts on these lines, given the answers about them."""
        every = sorted(map(self._verdicts.line, sorted(items, key=_in_order)), key=attrgetter("time"))
        lines = combined([line for line in every if not line.waiting], (line for line in every if line.waiting))
        answers = self._answers_about(line.ref for line in lines) if self._answers else []
        claimed = {line for line in lines if identity_of(line) in self._verdicts.claimed}
        facts = Facts([*lines, *answers], self._routing, claimed, self._now.date())
        return KeyLines(items, facts, lines, self._routing)

    def _answers_about(self, refs: Iterable[str]) -> list[Line]:
        found = (item for ref in set(refs) for item in self._answers.get(f"answer {ref}", ()))
        return [item.as_line() for item in sorted(found, key=_in_order)]

    @cached_property
    def _answers(self) -> dict[str | None, list[IndexedItem]]:
        """The answers about lines, by their keys."""
        found = defaultdict(list)
        for item in self._database.answers():
            found[item.key].append(item)
        return found

    def _read_key(self, key: str) -> list[IndexedItem]:
        return sorted(self._database.with_key(key), key=_in_order)


def _in_order(item: IndexedItem) -> tuple[object, ...]:
    """Order items by their time, and within one time as the view does."""
    if _is_stored(item):
        return item.time, False, item.number, item.line
    return item.time, True, stamp_key(item.note), len(item.note), item.note + item.digest, item.line


def _is_stored(item: IndexedItem) -> bool:
    return item.place == "core"


def _is_fact(item: IndexedItem) -> bool:
    return bool(item.key and item.key.startswith("fact "))


def _is_loose(item: IndexedItem) -> bool:
    """Whether a line has a label that does not make it a fact, so that the view ties it to no other."""
    return bool(item.key and item.key.startswith("label "))


def _is_structure(text: str) -> bool:
    """Whether a state item is a sub-heading, a lead-in or a date, which only says something of the items below it."""
    return is_only_a_date(text) or with_headings([text, "- "])[0] is None


def _is_repeated(old: IndexedItem, new: IndexedItem) -> bool:
    """Whether a value has only given way to itself, said again. To call it superseded would be to call it false."""
    first, second = fact_in(old.as_line()), fact_in(new.as_line())
    if not (first and second) or "\n" in old.text or old.key != new.key:
        return False
    return agree(first, second) and (first.marker == "no longer") == (second.marker == "no longer")
