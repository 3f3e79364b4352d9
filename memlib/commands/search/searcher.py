"""A search from start to end: bring the index up to date, filter, rank, and mark what no longer holds."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from memlib.commands.search.currency import Currency
from memlib.commands.search.database import Database, IndexedItem, empty_database, with_database
from memlib.commands.search.passages import subject_names
from memlib.commands.search.query import Query, read_query
from memlib.commands.search.ranking import RankedItem, rank
from memlib.commands.search.recency import COMPARED, later_first
from memlib.commands.search.update import IndexUpdate
from memlib.config import Config
from memlib.errors import BadInput, MemlibError, NoLibrary
from memlib.format.items import Origin, is_stated, origin_of
from memlib.format.projects import address_in
from memlib.format.record import ARCHITECTURE, section_name
from memlib.format.times import local_day, zone_of
from memlib.local import folders
from memlib.local.invocation import runnable
from memlib.progress import OnCount
from memlib.view.root import Root, local_copy
from memlib.view.routing import Routing
from memlib.view.view import View

if TYPE_CHECKING:
    from memlib.commands.search.embeddings.meaning import Meaning


T = TypeVar("T")

_LATER = " (earlier; a later line is about the same thing: {}, ref {})"


@dataclass(frozen=True)
class Hit:
    """One line that a search found."""

    text: str
    """One item, as it is stored."""
    file: str
    line: int
    subject: str | None
    date: str | None
    """The day on which it was said, in the user's time zone."""
    provenance: Origin | None
    source: str | None
    """The addendum that it came from, where that is known."""
    superseded: bool
    """Whether it no longer holds, is only the record of a change, or is an `earlier` value."""
    library: str
    score: float
    ref: str | None = None
    """Its reference, if it is a line of the record or a state item."""
    heading: str = ""
    """The headings and lead-in line that it stands under, without which it must not be shown."""
    earlier: bool = False
    """Whether a later value has followed it, and nobody has said that it has ended. It may well be true."""
    remarks: str = ""
    """What must be shown after its text: each remark in brackets, after a space."""
    copies: int = 1
    """How often it was written down under this subject. The hit is the latest copy."""


class Filters(NamedTuple):
    """What a search is narrowed to, and whether it takes in `history`: retired state and the archive."""

    subject: str | None = None
    since: date | None = None
    until: date | None = None
    stated: bool = False
    history: bool = False

    @property
    def asks_for_probes(self) -> bool:
        """Whether memlib's lines about its own workings are wanted."""
        return self.history or section_name(self.subject or "") == ARCHITECTURE


class Searcher:
    """Searches one library. `notices` says what could not be searched."""

    def __init__(self, root: Root, name: str, home: Path, now: datetime, config: Config | None = None) -> None:
        self._root, self._name, self._now, self._config = root, name, now, config
        self._zone = zone_of(now)
        self.folder = folders.SEARCH_INDEX.for_library(root.store.location, home)
        self._vectors, self._models = self.folder / "vectors", folders.MODELS.path(home)
        self.notices: list[str] = []

    def with_index(
        self,
        use: Callable[[Database, View], T],
        *,
        history: bool = False,
        anew: bool = False,
        progress: OnCount | None = None,
    ) -> T:
        """Run `use` on an index that is up to date. The files are read under its lock, so it never goes backwards."""

        def update_and_use(database: Database) -> T:
            view = View(self._root, self._now)
            update = IndexUpdate(database, view, progress)
            update.run(history=history)
            self.notices = update.notices
            if offline := self._root.store.offline:
                self.notices.append(f"The store cannot be reached, so {local_copy(offline)} was searched.")
            return use(database, view)

        return with_database(self.folder, update_and_use, anew=anew)

    def with_index_as_it_is(self, use: Callable[[Database], T]) -> T:
        """Run `use` on the index, for a caller that has just brought it up to date."""
        return with_database(self.folder, use)

    def meaning(self) -> "Meaning | None":
        """Return what compares texts with the indexed lines by their meaning, or None if embeddings are off."""
        if not self._config or self._config.get("embeddings.provider") in ("off", ""):
            return None
        from memlib.commands.search.embeddings.meaning import Meaning

        return Meaning(self._config, self.folder, self._models)

    def search(self, text: str, limit: int, filters: Filters) -> list[Hit]:
        """Return up to `limit` hits, best first."""
        closeness, notices = self._closeness(text, filters.history)

        def find(database: Database, view: View) -> list[Hit]:
            allowed, query = _allowed(database, view, filters), self._query(database, text, filters.history)
            ranked = rank(database, query, allowed, limit)
            if closeness:
                from memlib.commands.search.embeddings.fusion import fuse

                ranked = fuse(database, query, ranked, closeness, allowed, limit, history=filters.history)
            wanted = [each for each in ranked if each.item.kind != "probe" or filters.asks_for_probes]
            currency = Currency(database, view)
            arranged = currency.arrange(wanted, max(limit, COMPARED), allowed)
            ranked, latest = later_first(arranged, query, currency.may_follow)
            return [self._compared(each, latest.get(each.item), currency, allowed) for each in ranked[:limit]]

        hits = self.with_index(find, history=filters.history)
        self.notices += notices
        return hits

    def alike(self, items: Sequence[str], notices: list[str]) -> list[dict[str, float]]:
        """Return for each item the references of the lines that are nearest in meaning, with how close each is.

        What kept the model from comparing them is added to `notices`.
        """
        if not (meaning := self.meaning()):
            return [{} for _ in items]
        view = self.with_index(lambda _, view: view)
        nearest = meaning.alike(items)
        notices += (notice for notice in meaning.notices if notice not in notices)

        def references(database: Database) -> list[dict[str, float]]:
            currency = Currency(database, view)
            lines = database.with_gists({gist for near in nearest for gist in near})
            refs = [(ref, line.gist) for line in lines if (ref := currency.reference(line))]
            return [{ref: near[gist] for ref, gist in refs if gist in near} for near in nearest]

        return self.with_index_as_it_is(references)

    def _query(self, database: Database, text: str, history: bool) -> Query:
        return read_query(database, text, self._now, history=history)

    def _closeness(self, text: str, history: bool) -> tuple[Mapping[str, float], list[str]]:
        """Ask the model how close each line is to the query, and return its notices too."""
        if not (meaning := self.meaning()):
            return {}, []
        from memlib.commands.search.embeddings.fusion import topic_of

        def topic(database: Database, _: View) -> str:
            query = self._query(database, text, history)
            return topic_of(query, rank(database, query, None, 1))

        return meaning.near_query(self.with_index(topic, history=history), history=history), meaning.notices

    def _compared(
        self, ranked: RankedItem, latest: IndexedItem | None, currency: Currency, allowed: Set[int] | None
    ) -> Hit:
        """Return a hit with the number of its copies, and a remark if a later hit is about the same thing."""
        hit = self.hit(ranked, currency)
        remarks = hit.remarks
        if latest and not remarks:
            remarks = _LATER.format(local_day(latest.time, self._zone), currency.reference(latest))
        return replace(hit, remarks=remarks, copies=currency.copies(ranked.item, allowed))

    def hit(self, ranked: RankedItem, currency: Currency) -> Hit:
        """Turn a ranked item into a hit."""
        item, statement = ranked.item, currency.statement(ranked.item)
        day, is_earlier = local_day(item.time, self._zone), bool(statement and statement.is_earlier)
        return Hit(
            text=item.text,
            file=item.file,
            line=item.line,
            subject=item.subject or item.standing,
            date=day.isoformat() if day else None,
            provenance=origin_of(item.text),
            source=item.note or None,
            superseded=is_earlier or currency.has_ended(item),
            library=self._name,
            score=round(ranked.score, 4),
            ref=statement.ref if statement else currency.reference(item),
            heading=statement.heading if statement else item.heading,
            earlier=is_earlier,
            remarks=currency.remarks(item),
        )

    def reindex(self, progress: OnCount | None) -> int:
        """Build the keyword index anew, and embed what is not embedded. Returns the number of items.

        With embeddings switched off, the vectors are deleted, since nothing keeps them in step any more.
        """
        items = self.with_index(lambda database, _: database.count(history=False), anew=True, progress=progress)
        if meaning := self.meaning():
            self.with_index(lambda *_: None, history=True, progress=progress)
            meaning.embed_all(progress)
            self.notices += meaning.notices
        elif self._config and self._vectors.exists():
            from memlib.commands.search.embeddings.vectors import Vectors

            Vectors(self.folder).keep_only(set())
        return items

    def purge(self) -> None:
        """Remove every trace of lines that are gone. The other lines keep their vectors.

        The index is emptied, since it keeps the terms of deleted rows.
        """
        if self._vectors.exists():
            from memlib.commands.search.embeddings.meaning import keep_vectors_of_indexed_lines
            from memlib.commands.search.embeddings.vectors import Vectors

            vectors = Vectors(self.folder)
            self.with_index(lambda database, _: keep_vectors_of_indexed_lines(database, vectors), history=True)
        if self.folder.exists():
            empty_database(self.folder)


def empty_every_index(home: Path) -> None:
    """Empty all of this machine's indexes: a library that was moved, or opened by another location, has several."""
    for database in folders.SEARCH_INDEX.path(home).glob("*/index.sqlite"):
        empty_database(database.parent)


def _allowed(database: Database, view: View, filters: Filters) -> set[int] | None:
    """Return the IDs of the items that pass the filters, or None where no filter is set."""
    passing: list[set[int]] = []
    if filters.subject:
        passing.append(_about(database, view.core.routing, filters.subject))
    if filters.since or filters.until:
        since, until = filters.since or date.min, filters.until or date.max
        passing.append(database.said_in(since, until, view.zone, history=filters.history))
    if filters.stated:
        query = "SELECT id, text FROM items WHERE text LIKE '%stated%' OR text LIKE '%corrected%'"
        passing.append({id for id, text in database.sql.execute(query) if is_stated(text)})
    return set.intersection(*passing) if passing else None


def _about(database: Database, routing: Routing, subject: str) -> set[int]:
    """Return the IDs of a subject's items, with those under the sub-headings of its state."""
    query = "SELECT id, size, coalesce(subject, standing, CASE title WHEN ? THEN title END, ''), kind FROM passages"
    found: set[int] = set()

    @cache
    def is_meant(name: str) -> bool:
        return routing.is_called(name, subject) if address_in(name) else routing.same_subject(name, subject)

    for id, size, name, kind in database.sql.execute(query, (ARCHITECTURE,)):
        names = subject_names(name) if kind == "state" else {name}
        if any(map(is_meant, names)):
            found.update(range(id, id + size))
    return found


class Hits(list[Hit]):
    """The hits, best first. `notices` says what could not be searched."""

    def __init__(self, hits: Iterable[Hit], notices: Sequence[str]) -> None:
        super().__init__(hits)
        self.notices = notices


def checked_filters(
    limit: int, subject: str | None, since: date | str | None, until: date | str | None, stated: bool, history: bool
) -> Filters:
    """Return a search's filters. Raises `BadInput` for a limit below 1, or a day that cannot be read."""
    if limit < 1:
        raise BadInput(f"A search needs a limit of at least 1, not {limit}.")
    return Filters(subject, _day(since), _day(until), stated, history)


def _day(day: date | str | None) -> date | None:
    try:
        return date.fromisoformat(str(day)[:10]) if day else None
    except ValueError:
        raise BadInput(f"{day!r} is not a day. Write it as YYYY-MM-DD.") from None


def search_each(
    searcher_of: Callable[[str], Searcher], query: str, limit: int, opened: str | None = None, **wanted: Any
) -> Hits:
    """Search the library at the location `opened`, and each configured one that has not opted out, once.

    One that fails gives a notice, and stops no other.
    """
    config, filters = Config(), checked_filters(limit, **Filters(**wanted)._asdict())
    names = {where: name for name, where in config.libraries.items() if config.get(f"libraries.{name}.search_all")}
    if opened and config.name_of(opened) not in names.values():
        names[opened] = config.name_of(opened) or opened
    if not names:
        raise NoLibrary(
            f"No configured library takes part in --all. {runnable('config')} shows them, "
            f"and {runnable('init')} adds one."
        )
    hits, notices = list[Hit](), list[str]()
    for name in names.values():
        try:
            searcher = searcher_of(name)
            hits += searcher.search(query, limit, filters)
            notices += (f"{name}: {notice}" for notice in searcher.notices)
        except MemlibError as error:
            notices.append(f"{name} was not searched: {error}")
    return Hits(sorted(hits, key=lambda hit: hit.score, reverse=True)[:limit], notices)


class CachedSearcher(Searcher):
    """A searcher that brings the index up to date only once, so its owner must drop it when a file changes.

    It notices if the index is deleted or rebuilt under it.
    """

    def __init__(self, root: Root, name: str, home: Path, now: datetime, config: Config) -> None:
        super().__init__(root, name, home, now, config)
        self._updated: dict[bool, tuple[object, View, list[str]]] = {}

    def with_index(
        self,
        use: Callable[[Database, View], T],
        *,
        history: bool = False,
        anew: bool = False,
        progress: OnCount | None = None,
    ) -> T:
        def as_it_is(database: Database) -> list[T]:
            last, view, notices = self._updated[history]
            self.notices = [*notices]
            return [use(database, view)] if last == _last_item(database) else []

        def after_update(database: Database, view: View) -> T:
            self._updated[history] = _last_item(database), view, [*self.notices]
            return use(database, view)

        if history in self._updated and not anew and (found := with_database(self.folder, as_it_is)):
            return found[0]
        return super().with_index(after_update, history=history, anew=anew, progress=progress)


def _last_item(database: Database) -> object:
    """Return the highest ID, which differs once the index has been emptied, or has gained or lost the archive."""
    return database.sql.execute("SELECT max(id) FROM items").fetchone()
