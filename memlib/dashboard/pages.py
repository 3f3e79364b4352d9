"""What each page shows. A page only reads, and its name is that of its template and its address.

Whatever grows with the library is worked out in a function that the view remembers, so a page costs only its own rows.
"""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from memlib.backends.errors import StoreError
from memlib.commands.beliefs import Belief, Changes, Subjects
from memlib.commands.browse import ListedFile, ShownEntry, ShownItem
from memlib.commands.context.local import Context
from memlib.commands.doctor.health import Health
from memlib.commands.facts import History
from memlib.commands.forget.report import Forgotten, Place
from memlib.commands.past_passes import PastPass
from memlib.commands.reword import bare_words
from memlib.commands.schedule.installation import Schedule
from memlib.commands.undo import UNDOABLE
from memlib.dashboard.actions import Outcome, preview_digest, target_in
from memlib.dashboard.cache import CachedLibrary, LibraryCache
from memlib.dashboard.layout import ROWS, Query, TextRow, paged, plot, rows_of, whole_number
from memlib.errors import BadInput, MemlibError
from memlib.format.record import ARCHITECTURE, CORRECTIONS_LOG
from memlib.passes.result import PassResult
from memlib.view.questions import Question
from memlib.view.root import ALARM

T = TypeVar("T")
Values = dict[str, Any]
"""What a page hands to its template."""
PLOTTED = ("addenda", "short_term_bytes", "start_up_bytes", "corrections")
"""The figures of a pass that the health page plots."""
MOST_HITS = 100
FEW = 2
"""How many questions the first page asks, and a subject's page."""


class Visit(NamedTuple):
    """One request for a page: the library as it is now, the cache of all libraries, and the parameters."""

    view: CachedLibrary
    views: LibraryCache
    query: Query
    outcome: Outcome
    """What came of the form that led here. It is empty if none did."""

    def read(self, read: Callable[..., T], *arguments: Hashable) -> T:
        """Return `read(library, *arguments)`, which is worked out once for as long as the library stays the same."""
        return self.view.remembered(read, *arguments)

    def attempt(self, read: Callable[..., T]) -> tuple[T | None, MemlibError | None]:
        """Read a part of a page whose failure leaves the rest worth showing. Returns the result or the error."""
        try:
            return self.read(read), None
        except MemlibError as error:
            return None, error

    def lines(self, refs: Iterable[str | None]) -> Mapping[str, Belief]:
        """Return the current lines that have these references, from which a page makes its buttons."""
        wanted = tuple(filter(None, refs))
        return self.read(CachedLibrary.lines, wanted) if wanted else {}


def frame(visit: Visit) -> Values:
    """Return the values that every page gets."""
    view = visit.view
    names, _ = visit.attempt(_names)
    return {
        "outcome": visit.outcome,
        "related": [*visit.lines(visit.outcome.related).values()],
        "needs_login": bool(view.login_notice),
        "why_offline": view.why_offline,
        "problems": visit.read(CachedLibrary.problems),
        "names": names or (),
        "zone": view.zone,
    }


def _names(view: CachedLibrary) -> set[str]:
    """Return the names of all files, since a source is shown as a link only if its file is there."""
    return {each.name.rpartition("/")[2] for each in view.remembered(_files, True)}


# The memory


def home(visit: Visit) -> Values:
    """Show what needs the person, what is coming up, and the subjects."""
    known, account = visit.read(CachedLibrary.subjects), visit.read(CachedLibrary.health)
    is_large = any(each.kind == "large start-up" for each in account.findings)
    # An overdue item is shown as a line, whose Done button answers the question about it.
    asked = [each for each in visit.read(_questions, None) if each.kind != "overdue"]
    return {
        **_asking(visit, asked[:FEW]),
        "more_questions": len(asked[FEW:]),
        "health": account,
        "splits": visit.read(CachedLibrary.status).splits if is_large else (),
        "overdue": paged(known.overdue, visit.query, 5, "overdue"),
        "coming": paged(known.coming, visit.query, 5, "coming"),
        "subjects": paged(known.subjects, visit.query, 30),
        "is_connected": bool(_connected(visit.view)),
    }


def questions(visit: Visit) -> Values:
    """Show every open question, or those about one subject."""
    shown = paged(visit.read(_questions, visit.query.get("subject")), visit.query, 20)
    return {**_asking(visit, shown.items), "pages": shown}


def _questions(view: CachedLibrary, subject: str | None) -> Sequence[Question]:
    return view.review(subject=subject).questions


def _asking(visit: Visit, asked: Sequence[Question]) -> Values:
    refs = [each.ref for question in asked for each in question.statements]
    return {"questions": asked, "asked_about": refs, "lines": visit.lines(refs)}


def subject(visit: Visit) -> Values:
    """Show all that is believed about one subject, and the first questions about it."""
    name = visit.query.get("name", "general")
    about, asked = visit.read(CachedLibrary.about, name), visit.read(_questions, name)
    return {
        **_asking(visit, asked[:FEW]),
        "more_questions": len(asked[FEW:]),
        "name": about.name,
        **{part: paged(getattr(about, part), visit.query, 50, part) for part in ("state", "record", "ended")},
        "others": [each for each in _subject_names(visit.read(CachedLibrary.subjects)) if each != about.name],
    }


def _subject_names(known: Subjects) -> list[str]:
    return sorted((each.name for each in known.subjects), key=str.casefold)


def note(visit: Visit) -> Values:
    """Show the form for a new note. After a failure it has what was typed."""
    known, _ = visit.attempt(CachedLibrary.subjects)
    return {"subjects": _subject_names(known) if known else [], "typed": {**visit.query, **visit.outcome.form}}


# Assistants


def connect(visit: Visit) -> Values:
    """Show which assistants use the library, and whether it is absorbed every day."""
    schedule, trouble = visit.attempt(_schedule)
    installed = visit.view.installed()
    return {"installed": installed, "connected": _connected(visit.view), "schedule": schedule, "trouble": trouble}


def _connected(view: CachedLibrary) -> list[str]:
    """Return the clients that use this library, or are tied to none and so may."""
    return [client for client, tied in view.installed().items() if tied in (None, view.name, view.location)]


def _schedule(view: CachedLibrary) -> Schedule:
    return view.scheduled(view.location)


def told(visit: Visit) -> Values:
    """Show what an assistant is told at the start of a conversation that is in no project."""
    return {"rows": paged(rows_of(visit.read(_context).text), visit.query, 2 * ROWS)}


def _context(view: CachedLibrary) -> Context:
    return view.context(directory=False)


def health(visit: Visit) -> Values:
    """Show the account of health, the library's figures, and the plots of past passes."""
    account = visit.read(_thorough_health)
    passes, unplotted = visit.attempt(CachedLibrary.passes)
    return {
        "status": visit.read(CachedLibrary.status),
        "alarm": ALARM,
        "plots": {figure: plot(passes or [], figure) for figure in PLOTTED},
        "unplotted": unplotted,
        "health": account,
        "findings": paged(account.findings, visit.query, 20),
        "notices": paged(account.notices, visit.query, 20, "notices"),
    }


def _thorough_health(view: CachedLibrary) -> Health:
    return view.health(thorough=True)


# The files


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
    shown = paged(items, visit.query)
    lines = visit.lines(item.ref for _, item in shown.items)
    return {"subjects": visit.read(CachedLibrary.state), "items": shown, "lines": lines}


def _items(view: CachedLibrary, name: str, only_stale: bool) -> list[tuple[str, ShownItem]]:
    subjects = (subject for subject in view.remembered(CachedLibrary.state) if name in ("", subject.name))
    return [(subject.name, item) for subject in subjects for item in subject.items if item.stale or not only_stale]


def record(visit: Visit) -> Values:
    """Show the entries of one record file, each with its first lines; or with `entry`, all the lines of one."""
    number, wanted = whole_number(visit.query, "file"), whole_number(visit.query, "entry", 0)
    entries = paged([each for each in visit.read(_entries, number) if wanted in (0, each.line)], visit.query, 20)
    shown = [
        (each, paged(each.items, visit.query if wanted else {}, 50 if wanted else 6, "lines")) for each in entries.items
    ]
    return {
        "number": number,
        "rows": [row for row in visit.read(CachedLibrary.index).routing if row.number not in (0, 2)],
        "entries": entries,
        "shown": shown,
        "lines": visit.lines(item.ref for _, items in shown for item in items.items),
    }


def _entries(view: CachedLibrary, number: int) -> list[ShownEntry]:
    """Return a file's entries, memlib's own notes last. The corrections log grows at its end, and is turned round."""
    entries = sorted(view.entries(number), key=lambda each: each.title == ARCHITECTURE)
    return [each._replace(items=each.items[::-1]) if each.title == CORRECTIONS_LOG else each for each in entries]


def file(visit: Visit) -> Values:
    """Show a file's text, from the page that holds the line asked for, or why it cannot be read."""
    name, rows, cause = visit.query.get("name", ""), list[TextRow](), None
    try:
        name, rows = visit.read(_file, name)
    except (StoreError, BadInput):
        raise
    except MemlibError as error:
        cause = error
    showing = bisect_left(rows, whole_number(visit.query, "line"), key=attrgetter("number"))
    is_held = any(each.file == name for each in visit.read(CachedLibrary.waiting).held)
    return {"name": name, "rows": paged(rows, visit.query, ROWS, showing=showing), "cause": cause, "is_held": is_held}


def _file(view: CachedLibrary, name: str) -> tuple[str, list[TextRow]]:
    found = view.read(name)
    return found.name, rows_of(found.text)


# Notes and passes


def waiting(visit: Visit) -> Values:
    """Show the waiting and held notes, and what absorbing them would add, replace and close."""
    found = visit.read(CachedLibrary.waiting)
    preview, trouble = visit.attempt(_preview)
    changes = visit.read(CachedLibrary.changes) if preview else Changes([], [], [])
    return {
        "open_pass": found.open_pass,
        "addenda": paged(found.addenda, visit.query, 25),
        "held": paged(found.held, visit.query, 10, "held"),
        "preview": preview,
        "trouble": trouble,
        "notices": paged(preview.notices if preview else [], visit.query, 10, "notices"),
        **{name: paged(lines, visit.query, 25, name) for name, lines in changes._asdict().items()},
    }


def diff(visit: Visit) -> Values:
    """Show the exact changes that absorbing would make to the files."""
    return {"diff": paged(visit.read(_diff), visit.query, ROWS, "diff")}


def _preview(view: CachedLibrary) -> PassResult:
    return view.absorb(dry_run=True)


def _diff(view: CachedLibrary) -> list[TextRow]:
    return rows_of(view.remembered(_preview).diff or "")


def passes(visit: Visit) -> Values:
    """Show the past passes, newest first."""
    past = visit.read(CachedLibrary.passes)
    return {"passes": paged(past[::-1], visit.query, 30), "undoable": _undoable(past)}


def _undoable(past: Sequence[PastPass]) -> PastPass | None:
    """Return the last pass that stands, if it is of a kind that can be undone."""
    standing = [each for each in past if each.pass_id and not each.undone and each.kind != "undo"]
    return standing[-1] if standing and standing[-1].kind in UNDOABLE else None


def accounting(visit: Visit) -> Values:
    """Show where one pass put each line."""
    found, past = visit.read(CachedLibrary.accounting, visit.query.get("id", "")), visit.read(CachedLibrary.passes)
    parts = ("addenda", "departures", "judgements", "notices")
    return {
        "made": found,
        "is_undone": any(each.undone for each in past if each.pass_id == found.pass_id),
        "undoable": _undoable(past),
        **{name: paged(getattr(found, name), visit.query, 20, name) for name in parts},
    }


# Facts, forgetting and search


def facts(visit: Visit) -> Values:
    """Show the current facts."""
    found = visit.read(CachedLibrary.facts, visit.query.get("subject"))
    shown = paged(found.facts, visit.query)
    lines = visit.lines(each.ref for each in shown.items)
    return {
        "subjects": visit.read(_fact_subjects),
        "facts": shown,
        "lines": [lines[each.ref] for each in shown.items],
        "notices": paged(found.notices, visit.query, 10, "notices"),
    }


def _fact_subjects(view: CachedLibrary) -> list[str]:
    review = view.remembered(CachedLibrary.facts, None)
    return sorted({fact.subject for fact in review.facts if fact.subject}, key=str.casefold)


def fact(visit: Visit) -> Values:
    """Show one fact's values, newest first."""
    history = visit.read(_history, visit.query.get("key", ""), visit.query.get("subject"))
    values = paged(history.values[::-1], visit.query, 20)
    return {"history": history, "values": values, "lines": visit.lines(each.ref for each in values.items)}


def _history(view: CachedLibrary, key: str, subject: str | None) -> History:
    return view.history(key, subject=subject)


def forgetting(visit: Visit) -> Values:
    """Show what forgetting would remove, or ask what to forget. The words come by a form, and are in no address."""
    target = target_in(visit.outcome.form)
    if not target:
        return {"preview": None}
    preview, shown, places = visit.read(_forgetting, *map(target.get, ("key", "text", "subject")))
    return {"preview": preview, "target": target, "shown": shown, "places": paged(places, visit.query)}


def _forgetting(
    view: CachedLibrary, key: str | None, text: str | None, subject: str | None
) -> tuple[Forgotten, str, list[list[Place]]]:
    """Return the preview, its digest, and the copies of each line that it would change."""
    preview = view.forget(key, text=text, subject=subject)
    copies: dict[tuple[str, str], list[Place]] = {}
    for place in preview.places:
        copies.setdefault((bare_words(place.text), bare_words(place.left)), []).append(place)
    return preview, preview_digest(preview), [*copies.values()]


def search(visit: Visit) -> Values:
    """Show the hits for the words asked for, and the setting for embeddings."""
    words = visit.query.get("q", "").strip()
    hits = None
    if words:
        everywhere = partial(visit.views.search_all, including=visit.view.location)
        find = everywhere if "all" in visit.query else visit.view.search
        hits = find(words, MOST_HITS, stated="stated" in visit.query, history="history" in visit.query)
    shown = paged(hits or [], visit.query, 20)
    lines = visit.lines(hit.ref for hit in shown.items if hit.library == visit.view.name)
    return {
        "words": words,
        "hits": shown,
        "lines": lines,
        "nested": {value.ref for each in lines.values() for value in (*each.earlier, *each.disputed_by)},
        "most": MOST_HITS,
        "notices": hits.notices if hits is not None else [],
        "own": visit.view.name,
        "embeddings": visit.view.embeddings(),
    }


PAGES = (
    *(home, questions, subject, note, connect, told, health, library, state, record, file),
    *(waiting, diff, passes, accounting, facts, fact, forgetting, search),
)
