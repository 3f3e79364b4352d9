"""What each page shows. A page only reads, and its name is that of its template and its address.

Whatever grows with the library is worked out in a function that the view remembers, so a page costs only its own rows.
"""

from bisect import bisect_left
from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from memlib.commands.browse.contents import ShownItem
from memlib.commands.browse.files import Listed
from memlib.commands.facts import History
from memlib.commands.forget.report import Forgotten
from memlib.dashboard.cache import CachedLibrary, LibraryCache
from memlib.dashboard.paging import ROWS, Query, Row, paged, rows_of, whole_number
from memlib.dashboard.plots import plot
from memlib.errors import MemlibError
from memlib.format.names import digest
from memlib.passes.result import PassResult
from memlib.view.root import ALARM

T = TypeVar("T")
Values = dict[str, Any]
PLOTTED = ("addenda", "short_term_bytes", "start_up_bytes", "corrections")
MOST_HITS = 100


class Visit(NamedTuple):
    view: CachedLibrary
    views: LibraryCache
    query: Query

    def read(self, read: Callable[..., T], *arguments: Hashable) -> T:
        return self.view.remembered(read, *arguments)

    def attempt(self, read: Callable[..., T]) -> tuple[T | None, MemlibError | None]:
        """For a part of a page whose failure leaves the rest worth showing."""
        try:
            return self.read(read), None
        except MemlibError as error:
            return None, error


def frame(visit: Visit) -> Values:
    """What every page gets."""
    return {"shortcomings": visit.read(CachedLibrary.shortcomings), "names": visit.attempt(_names)[0] or ()}


def _names(view: CachedLibrary) -> set[str]:
    """A source is a link only if its file is there."""
    return {each.name.rpartition("/")[2] for each in view.remembered(_files, True)}


def health(visit: Visit) -> Values:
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
    index, _ = visit.attempt(CachedLibrary.index)
    archived = "archived" in visit.query
    return {
        "location": visit.view.location,
        "routing": paged(index.routing if index else [], visit.query, name="routing"),
        "pointers": paged(index.pointers if index else [], visit.query, 25, "pointers"),
        "files": paged(visit.read(_files, archived), visit.query, 25),
        "archived": archived,
    }


def _files(view: CachedLibrary, archived: bool) -> list[Listed]:
    return [each for each in view.list(archived=archived, episodes=True) if each.role != "folder"]


def state(visit: Visit) -> Values:
    items = visit.read(_items, visit.query.get("subject", ""), "stale" in visit.query)
    return {"subjects": visit.read(CachedLibrary.state), "items": paged(items, visit.query)}


def _items(view: CachedLibrary, name: str, only_stale: bool) -> list[tuple[str, ShownItem]]:
    subjects = (subject for subject in view.remembered(CachedLibrary.state) if name in ("", subject.name))
    return [(subject.name, item) for subject in subjects for item in subject.items if item.stale or not only_stale]


def record(visit: Visit) -> Values:
    number = whole_number(visit.query, "file")
    return {
        "number": number,
        "rows": [row for row in visit.read(CachedLibrary.index).routing if row.number not in (0, 2)],
        "entries": paged(visit.read(CachedLibrary.entries, number), visit.query, 20),
    }


def file(visit: Visit) -> Values:
    name, rows = visit.read(_file, visit.query.get("name", ""))
    showing = bisect_left(rows, whole_number(visit.query, "line"), key=attrgetter("number"))
    return {"name": name, "rows": paged(rows, visit.query, ROWS, showing=showing)}


def _file(view: CachedLibrary, name: str) -> tuple[str, list[Row]]:
    found = view.read(name)
    return found.name, rows_of(found.text)


def waiting(visit: Visit) -> Values:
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


def _diff(view: CachedLibrary) -> list[Row]:
    return rows_of(view.remembered(_preview).diff or "")


def passes(visit: Visit) -> Values:
    return {"passes": paged(visit.read(CachedLibrary.passes)[::-1], visit.query, 30)}


def accounting(visit: Visit) -> Values:
    found = visit.read(CachedLibrary.accounting, visit.query.get("id", ""))
    parts = ("addenda", "departures", "judgements", "notices")
    return {"made": found, **{name: paged(getattr(found, name), visit.query, 20, name) for name in parts}}


def facts(visit: Visit) -> Values:
    review = visit.read(CachedLibrary.facts, visit.query.get("subject"))
    return {
        "subjects": visit.read(_fact_subjects),
        "facts": paged(review.facts, visit.query),
        "conflicts": paged(review.conflicts, visit.query, 10, "conflicts"),
        "notices": paged(review.notices, visit.query, 10, "notices"),
    }


def _fact_subjects(view: CachedLibrary) -> list[str]:
    return sorted(
        {fact.subject for fact in view.remembered(CachedLibrary.facts, None).facts if fact.subject}, key=str.casefold
    )


def fact(visit: Visit) -> Values:
    history = visit.read(_history, visit.query.get("key", ""), visit.query.get("subject"))
    return {"history": history, "values": paged(history.values[::-1], visit.query, 20)}


def _history(view: CachedLibrary, key: str, subject: str | None) -> History:
    return view.history(key, subject=subject)


def forgetting(visit: Visit) -> Values:
    """This page is asked for with a form, so that the text stays out of every address."""
    preview, shown = visit.read(_forgetting, *(visit.query.get(name) for name in ("key", "text", "subject")))
    return {"preview": preview, "shown": shown, "places": paged(preview.places, visit.query)}


def _forgetting(view: CachedLibrary, key: str | None, text: str | None, subject: str | None) -> tuple[Forgotten, str]:
    preview = view.forget(key, text=text, subject=subject)
    return preview, what_goes(preview)


def what_goes(preview: Forgotten) -> str:
    """The confirmation carries this, so that nothing goes that was not shown."""
    return digest(repr(sorted(preview.places)))


def search(visit: Visit) -> Values:
    words, hits = visit.query.get("q", "").strip(), None
    if words:
        find = visit.views.search_all if "all" in visit.query else visit.view.search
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
