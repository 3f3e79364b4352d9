"""What each page shows. A page only reads, and its name is that of its template and its address.

Whatever grows with the library is worked out in a function that the view remembers, so a page costs only its own rows.
"""

from bisect import bisect_left
from collections.abc import Callable, Hashable
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from memlib.commands.browse import ListedFile, ShownItem
from memlib.commands.facts import History
from memlib.commands.forget.report import Forgotten
from memlib.dashboard.cache import CachedLibrary, LibraryCache
from memlib.dashboard.layout import ROWS, Query, TextRow, paged, plot, rows_of, whole_number
from memlib.errors import MemlibError
from memlib.format.names import digest
from memlib.passes.result import PassResult
from memlib.view.root import ALARM

T = TypeVar("T")
Values = dict[str, Any]
"""What a page hands to its template."""
PLOTTED = ("addenda", "short_term_bytes", "start_up_bytes", "corrections")
"""The figures of a pass that the health page plots."""
MOST_HITS = 100


class Visit(NamedTuple):
    """One request for a page: the library as it is now, the cache of all libraries, and the parameters."""

    view: CachedLibrary
    views: LibraryCache
    query: Query

    def read(self, read: Callable[..., T], *arguments: Hashable) -> T:
        """Return `read(library, *arguments)`, which is worked out once for as long as the library stays the same."""
        return self.view.remembered(read, *arguments)

    def attempt(self, read: Callable[..., T]) -> tuple[T | None, MemlibError | None]:
        """Read a part of a page whose failure leaves the rest worth showing. Returns the result or the error."""
        try:
            return self.read(read), None
        except MemlibError as error:
            return None, error


def frame(visit: Visit) -> Values:
    """Return the values that every page gets."""
    shortcomings = visit.read(CachedLibrary.shortcomings)
    names, _ = visit.attempt(_names)
    return {"shortcomings": shortcomings, "names": names or (), "zone": visit.view.zone}


def _names(view: CachedLibrary) -> set[str]:
    """Return the names of all files, since a source is shown as a link only if its file is there."""
    return {each.name.rpartition("/")[2] for each in view.remembered(_files, True)}


def health(visit: Visit) -> Values:
    """Show the status, the plots of past passes, and the doctor's findings."""
    report, trouble = visit.attempt(CachedLibrary.doctor)
    passes, unplotted = visit.attempt(CachedLibrary.passes)
    return {
        "status": visit.read(CachedLibrary.status),
        "alarm": ALARM,
        "plots": {figure: plot(passes or [], figure) for figure in PLOTTED},
        "unplotted": unplotted,
        "report": report,
        "trouble": trouble,
        "findings": paged(report.findings if report else [], visit.query, 20),
        "notices": paged(report.notices if report else [], visit.query, 20, "notices"),
    }


def library(visit: Visit) -> Values:
    """Show the routing table, the pointers and the files."""
    index, _ = visit.attempt(CachedLibrary.index)
    archived = "archived" in visit.query
    return {
        "location": visit.view.location,
        "routing": paged(index.routing if index else [], visit.query, name="routing"),
        "pointers": paged(index.pointers if index else [], visit.query, 25, "pointers"),
        "files": paged(visit.read(_files, archived), visit.query, 25),
        "archived": archived,
    }


def _files(view: CachedLibrary, archived: bool) -> list[ListedFile]:
    return [each for each in view.list(archived=archived, episodes=True) if each.role != "folder"]


def state(visit: Visit) -> Values:
    """Show the state items, perhaps only one subject's or only the stale ones."""
    items = visit.read(_items, visit.query.get("subject", ""), "stale" in visit.query)
    return {"subjects": visit.read(CachedLibrary.state), "items": paged(items, visit.query)}


def _items(view: CachedLibrary, name: str, only_stale: bool) -> list[tuple[str, ShownItem]]:
    subjects = (subject for subject in view.remembered(CachedLibrary.state) if name in ("", subject.name))
    return [(subject.name, item) for subject in subjects for item in subject.items if item.stale or not only_stale]


def record(visit: Visit) -> Values:
    """Show the entries of one record file."""
    number = whole_number(visit.query, "file")
    return {
        "number": number,
        "rows": [row for row in visit.read(CachedLibrary.index).routing if row.number not in (0, 2)],
        "entries": paged(visit.read(CachedLibrary.entries, number), visit.query, 20),
    }


def file(visit: Visit) -> Values:
    """Show a file's text, from the page that holds the line asked for."""
    name, rows = visit.read(_file, visit.query.get("name", ""))
    showing = bisect_left(rows, whole_number(visit.query, "line"), key=attrgetter("number"))
    return {"name": name, "rows": paged(rows, visit.query, ROWS, showing=showing)}


def _file(view: CachedLibrary, name: str) -> tuple[str, list[TextRow]]:
    found = view.read(name)
    return found.name, rows_of(found.text)


def waiting(visit: Visit) -> Values:
    """Show the waiting and held addenda, and the diff that absorbing them would make."""
    found = visit.read(CachedLibrary.waiting)
    preview, trouble = visit.attempt(_preview)
    return {
        "open_pass": found.open_pass,
        "addenda": paged(found.addenda, visit.query, 25),
        "held": paged(found.held, visit.query, 10, "held"),
        "preview": preview,
        "trouble": trouble,
        "notices": paged(preview.notices if preview else [], visit.query, 10, "notices"),
        "diff": paged(visit.read(_diff) if preview else [], visit.query, ROWS, "diff"),
    }


def _preview(view: CachedLibrary) -> PassResult:
    return view.absorb(dry_run=True)


def _diff(view: CachedLibrary) -> list[TextRow]:
    return rows_of(view.remembered(_preview).diff or "")


def passes(visit: Visit) -> Values:
    """Show the past passes, newest first."""
    return {"passes": paged(visit.read(CachedLibrary.passes)[::-1], visit.query, 30)}


def accounting(visit: Visit) -> Values:
    """Show where one pass put each line."""
    found = visit.read(CachedLibrary.accounting, visit.query.get("id", ""))
    parts = ("addenda", "departures", "judgements", "notices")
    return {"made": found, **{name: paged(getattr(found, name), visit.query, 20, name) for name in parts}}


def facts(visit: Visit) -> Values:
    """Show the current facts and their conflicts."""
    review = visit.read(CachedLibrary.facts, visit.query.get("subject"))
    return {
        "subjects": visit.read(_fact_subjects),
        "facts": paged(review.facts, visit.query),
        "conflicts": paged(review.conflicts, visit.query, 10, "conflicts"),
        "notices": paged(review.notices, visit.query, 10, "notices"),
    }


def _fact_subjects(view: CachedLibrary) -> list[str]:
    review = view.remembered(CachedLibrary.facts, None)
    return sorted({fact.subject for fact in review.facts if fact.subject}, key=str.casefold)


def fact(visit: Visit) -> Values:
    """Show one fact's values, newest first."""
    history = visit.read(_history, visit.query.get("key", ""), visit.query.get("subject"))
    return {"history": history, "values": paged(history.values[::-1], visit.query, 20)}


def _history(view: CachedLibrary, key: str, subject: str | None) -> History:
    return view.history(key, subject=subject)


def forgetting(visit: Visit) -> Values:
    """Show what forgetting would remove. The page is asked for with a form, to keep the text out of every address."""
    preview, shown = visit.read(_forgetting, *(visit.query.get(name) for name in ("key", "text", "subject")))
    return {"preview": preview, "shown": shown, "places": paged(preview.places, visit.query)}


def _forgetting(view: CachedLibrary, key: str | None, text: str | None, subject: str | None) -> tuple[Forgotten, str]:
    preview = view.forget(key, text=text, subject=subject)
    return preview, preview_digest(preview)


def preview_digest(preview: Forgotten) -> str:
    """Digest the lines that would go. The confirmation carries this, so that nothing goes that was not shown."""
    return digest(repr(sorted(preview.places)))


def search(visit: Visit) -> Values:
    """Show the hits for the words asked for, and the setting for embeddings."""
    words = visit.query.get("q", "").strip()
    hits = None
    if words:
        everywhere = partial(visit.views.search_all, including=visit.view.location)
        find = everywhere if "all" in visit.query else visit.view.search
        hits = find(words, MOST_HITS, stated="stated" in visit.query, history="history" in visit.query)
    return {
        "words": words,
        "hits": paged(hits or [], visit.query, 20),
        "most": MOST_HITS,
        "notices": hits.notices if hits is not None else [],
        "own": visit.view.name,
        "embeddings": visit.view.embeddings(),
    }


PAGES = (health, library, state, record, file, waiting, passes, accounting, facts, fact, search)
