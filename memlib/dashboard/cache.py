"""Libraries for a long-lived reader: what was parsed is kept, in memory only, until a file changes."""

from collections.abc import Callable, Hashable, Sequence
from contextvars import copy_context
from datetime import tzinfo
from functools import lru_cache
from typing import Any, TypeVar

from memlib.commands.search.searcher import CachedSearcher, Hits, Searcher, search_each
from memlib.lazy import cached_property
from memlib.library import Library
from memlib.local import activity
from memlib.local.folders import data_home
from memlib.view.core import Core
from memlib.view.fingerprint import fingerprint
from memlib.view.questions import Question
from memlib.view.root import Root, find_root
from memlib.view.view import View

T = TypeVar("T")
REMEMBERED = 64


class CachedLibrary(Library):
    """A library at one moment, for reading only. The store is not refreshed, since that may write to it."""

    def remembered(self, read: Callable[..., T], *arguments: Hashable) -> T:
        """Return `read(self, *arguments)`, which is worked out only once."""
        result: T = self._remembered(read, *arguments)
        return result

    @property
    def zone(self) -> tzinfo | None:
        """The user's time zone. None is the machine's."""
        return self._view().zone

    @property
    def why_offline(self) -> str:
        """Why the store cannot be reached, so that a local copy is read. Empty if it can."""
        return self._store.offline.cause if self._store.offline else ""

    def problems(self) -> Sequence[str]:
        """Return what is wrong with the core files that cannot be read."""
        return Core(self._listing).problems

    @cached_property
    def _remembered(self) -> Callable[..., Any]:
        return lru_cache(REMEMBERED)(lambda read, *arguments: read(self, *arguments))

    @cached_property
    def _listing(self) -> Root:
        return find_root(self._store)

    @cached_property
    def _kept_searcher(self) -> Searcher:
        return CachedSearcher(self._listing, self.name, data_home(), self._clock.now(), self._config)

    @cached_property
    def _kept_view(self) -> View:
        return View(self._listing, self._clock.now())

    @cached_property
    def _kept_questions(self) -> Sequence[Question]:
        return super()._questions(self._kept_view)

    def _questions(self, view: View) -> Sequence[Question]:
        return self._kept_questions if view is self._kept_view else super()._questions(view)

    def _view(self) -> View:
        return self._kept_view

    def _root(self) -> Root:
        return self._listing

    def _searcher(self, root: Root) -> Searcher:
        return self._kept_searcher

    def _circumstances(self) -> object:
        """Return all that a read depends on. Ages are shown in days, so the hour is close enough for the time."""
        now = self._clock.now()
        warnings = activity.schedule_warnings(self.location, now), activity.flush_warnings(self.location)
        files, settings = fingerprint(self._store), self._config.everything()
        reach = bool(self._store.offline), self.login_notice
        return files, settings, reach, self._store.queued(), warnings, now.date(), now.hour


class LibraryCache:
    """Keeps one `CachedLibrary` for each location. It is for one thread at a time."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[object, CachedLibrary]] = {}

    def of(self, location: str) -> CachedLibrary:
        """Return the library as it is now: the same object as last time, unless something has changed."""
        new = CachedLibrary.open(location, check=False)
        known, old = self._kept.pop(new.location, (None, new))
        circumstances = new._circumstances()
        library = old if circumstances == known else new
        # A lease runs out, and its holder dies, without any file changing.
        if circumstances == known or not library._root().leases:
            self._kept[new.location] = circumstances, library
        return library

    def search_all(self, query: str, limit: int, including: str, **filters: Any) -> Hits:
        """Search as `Library.search_all` does, in the kept libraries."""

        def searcher(name: str) -> Searcher:
            return self.of(name)._kept_searcher

        # In a context of its own, so that printed commands are still for the library that is shown.
        return copy_context().run(search_each, searcher, query, limit, including, **filters)

    def clear(self) -> None:
        """Drop everything that is kept."""
        self._kept.clear()
