"""`Library`: everything that a command can do. Each use is imported when it is called, so that commands start fast."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from memlib import activity
from memlib.backends import open_store, scheme_of
from memlib.backends.errors import NotFound, Unreachable
from memlib.backends.store import Entry, Store
from memlib.clock import Clock
from memlib.config import Config, check_library_name, check_location, data_home
from memlib.errors import BadInput, MemlibError, NoLibrary
from memlib.format.names import MEMORY
from memlib.layout.root import Root, find_root

if TYPE_CHECKING:
    from memlib.absorb.outcome import PassResult
    from memlib.build import Built
    from memlib.filing import Receipt
    from memlib.format.index import LogRow
    from memlib.install.outcome import Setup
    from memlib.probe import Probe
    from memlib.recall.browse import IndexView, Listed, Text
    from memlib.recall.context import Context
    from memlib.recall.status import Status
    from memlib.rules.routing import Route
    from memlib.schedule.installing import Schedule
    from memlib.schedule.running import Run
    from memlib.search.finding import Searcher
    from memlib.search.hits import Hits
    from memlib.upkeep.copying import Copied
    from memlib.upkeep.doctor import Report
    from memlib.upkeep.findings import Finding
    from memlib.upkeep.undo import Undone

T = TypeVar("T")
Location = str | os.PathLike[str] | None
Day = date | str | None
Lines = str | Sequence[str] | None


class Library:
    """One memory library. It keeps nothing between calls: each call looks at the store again."""

    def __init__(self, store: Store, config: Config, name: str | None = None, clock: Clock | None = None) -> None:
        self._store, self._config, self._name, self._clock = store, config, name, clock or Clock()
        self.notices: list[str] = []
        """What the store had to say when the last call began, such as a repair or a delivery from the queue."""

    @classmethod
    def open(cls, location: Location = None, *, check: bool = True) -> Library:
        """Open a configured name or a location; with neither, the library that the environment or configuration picks.

        Raises `NoLibrary`, and never creates one. With `check` false the store is not asked until the first call.
        """
        config = Config()
        name, where = config.choose(None if location is None else os.fspath(location))
        try:
            library = cls(open_store(where, data_home()), config, name)
        except NotFound as error:
            known = f" The configured libraries are: {', '.join(config.libraries)}." if config.libraries else ""
            raise NoLibrary(f"There is no library at {where}. {error}{known} `memlib init` builds a new one.") from None
        if check:
            library._root()
        return library

    @classmethod
    def init(
        cls,
        location: Location = None,
        *,
        name: str | None = None,
        owner: str | None = None,
        seed: str | None = None,
        complete: bool = False,
        register: bool = True,
    ) -> Built:
        """Build a library in the location's `Memory` folder, or adopt the one that is there, and register it.

        `seed` is a text to sort into it. `complete` creates missing core files even where they may be still syncing.
        """
        from memlib.build import build
        from memlib.defaults import default_location, name_for, synced_folder_hints

        config = Config()
        if name is not None:
            check_library_name(name)
        where = os.fspath(location) if location else default_location(config, name)
        where = config.libraries.get(where, where)
        check_location(where)
        if not complete and not location and config.name_of(where):
            # Its disk may be unmounted, and a blank library in its place would hide that.
            try:
                cls.open(where)
            except NoLibrary:
                raise NoLibrary(
                    f"The library {config.name_of(where)} is no longer at {where}, so nothing was written. Mount or "
                    "sync it, give its new location, or start an empty one there with `memlib init --complete`."
                ) from None
        store = open_store(where, data_home(), create=True)
        store.refresh()
        built = build(store, Clock(), name or name_for(store), owner or "not given", seed, complete=complete)
        known = None if name else config.name_of(built.location)
        registered = config.register(known or built.name, built.location) if register else built.name
        notices = [*built.notices, *(synced_folder_hints() if built.created and not location else ())]
        if registered != (known or built.name):
            notices.append(f"Another library is called {built.name}, so this one is {registered}.")
        return replace(built, name=registered, notices=notices)

    @classmethod
    def probe(cls, location: Location = None) -> tuple[Probe, Receipt | None]:
        """Find out by trying what the store can do. In a library the dated result is filed, hence the receipt."""
        from memlib.format.record import ARCHITECTURE
        from memlib.probe import CREATE, probe

        if not (location or Config().implied()):
            raise NoLibrary("No library is set up, so say where to try: `memlib probe FOLDER`. Nothing was written.")
        library = cls.open(location, check=False)
        try:
            library._root()
        except NoLibrary:
            return probe(library._store, library._clock), None
        found = probe(library._store, library._clock)
        if not found.can(CREATE):
            return found, None
        return found, library.file(ARCHITECTURE, title="Capability probe", long=found.lines())

    @staticmethod
    def login(
        store: str,
        *,
        client_id: str | None = None,
        client_secret: str | None = None,
        tenant: str | None = None,
        browser: bool = True,
        show: Callable[[str], None] = print,
        ask: Callable[[str], str] = input,
    ) -> str:
        """Log in to `gdrive`, `onedrive` or `dropbox`, talking to the user through `show` and `ask`."""
        from memlib.accounts import log_in
        from memlib.backends.cloud.login import Talk

        app = {"client_id": client_id, "client_secret": client_secret, "tenant": tenant}
        return log_in(store, app, Talk(show, ask, browser))

    @staticmethod
    def logout(store: str) -> bool:
        """Forget a store's tokens. Returns whether there were any."""
        from memlib.accounts import log_out

        return log_out(store)

    @property
    def location(self) -> str:
        return self._store.location

    @property
    def name(self) -> str:
        """Its name in the configuration, else that of its folder."""
        folders = [part for part in re.split(r"[/\\:#]", self.location) if part and part != MEMORY]
        return self._name or self._config.name_of(self.location) or (folders or [MEMORY])[-1]

    def _root(self) -> Root:
        self.notices = [*self._store.refresh()]
        root = find_root(self._store)
        self._store = root.store
        return root

    def file(
        self,
        subject: str,
        *,
        title: str | None = None,
        writer: str | None = None,
        long: Lines = None,
        short: Lines = None,
        drop: Lines = None,
        pointers: Lines = None,
    ) -> Receipt:
        """File one addendum. Each line is one item's text, its tag included. Check `queued` on the receipt."""
        from memlib.format.compose import compose_body

        writer = writer or self._config.get("writer")
        blocks = {"long": long, "short": short, "drop": drop, "pointers": pointers}
        lines = {name: [given] if isinstance(given, str) else [*(given or ())] for name, given in blocks.items()}
        body = compose_body(subject, title, writer or "", **lines)
        return self._file(body, writer=writer)

    def file_addendum(
        self, addendum: str | bytes, *, subject: str | None = None, title: str | None = None, writer: str | None = None
    ) -> Receipt:
        """File a whole addendum, in any encoding. `subject` and `title` stand in where it has none."""
        from memlib.format.compose import whole_body

        body = whole_body(addendum)
        return self._file(body, writer=writer, subject=subject, title=title)

    def _file(self, body: str, **front_matter: str | None) -> Receipt:
        from memlib.filing import file_note

        try:
            root = self._root()
        except Unreachable:
            # With no cache to show it, only a registered location is known to be a library's own folder.
            if not self._config.name_of(self.location):
                raise
            root = Root(self._store, entries=())
        receipt = file_note(root, self._clock, self.name, body, **front_matter)
        activity.note_filing(self._clock.now())
        return receipt

    def absorb(self, *, dry_run: bool = False) -> PassResult:
        """Run a pass, first finishing any that was interrupted. Raises `TryLater` while another runs."""
        from memlib.absorb import run

        if dry_run:
            return run.dry_run(self._root(), self._clock)
        return self._briefed(lambda root: run.absorb(root, self._clock))

    def _briefed(self, make_pass: Callable[[Root], T]) -> T:
        """Make a pass, then refresh the briefing if there is one. That is derived, so its failure is only a notice."""
        from memlib.recall.briefing import find_briefing

        root = self._root()
        result = make_pass(root)
        if find_briefing(root):
            try:
                self._write_briefing(Root(root.store))
            except MemlibError as error:
                self.notices.append(f"The briefing was not refreshed; the next pass tries again. {error}")
        return result

    def context(self, budget: int | None = None, *, full: bool = False, query: str | None = None) -> Context:
        """What to read at the start of a conversation, in at most `budget` bytes; or with `full`, all of it.

        With a `query`, the lines that bear on it are added near the top.
        """
        from memlib.recall.context import context

        if budget is not None and budget < 1:
            raise BadInput(f"A budget is a number of bytes above zero, not {budget}.")
        limit = None if full else budget or self._config.get("context.budget")
        root, now = self._root(), self._clock.now()
        warnings = activity.schedule_warnings(self.location, now)
        snapshot = self._snapshot(root, query) if query else ""
        return context(root, now, self.name, limit, warnings, snapshot=snapshot, **self._always_shown())

    def status(self) -> Status:
        """What is waiting, the last pass, the size of the start-up read, and signs of ill health."""
        from memlib.recall.status import status

        return status(self._root(), self._clock.now(), self.name)

    def index(self) -> IndexView:
        """The index's text, with its routing rows and pointers."""
        from memlib.recall.browse import index_view

        return index_view(self._root())

    def route(self, subject: str) -> Route:
        """The file that this subject's long blocks go to, and why."""
        from memlib.format.dispositions import clean_subject
        from memlib.recall.browse import readable_core

        if not clean_subject(subject):
            raise BadInput("The subject is empty. Give one, such as 'garden'.")
        return readable_core(self._root()).routing.route(clean_subject(subject))

    def list(self, *, archived: bool = False) -> Sequence[Listed]:
        """The root's files and folders, core files first; with `archived`, those in `absorbed/` too."""
        from memlib.recall.browse import list_files

        return list_files(self._root(), archived=archived)

    def read(self, name: str) -> Text:
        """A file of the library, by name, ID or number, or a pass's manifest by the pass's ID."""
        from memlib.recall.browse import read_file

        return read_file(self._root(), name)

    def log(self) -> Sequence[LogRow]:
        """The passes in the index's log, oldest first."""
        from memlib.recall.browse import readable_core

        return readable_core(self._root()).index.log

    def copy(
        self,
        location: str | os.PathLike[str],
        *,
        switch: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> Copied:
        """Copy the library to another store, verified. With `switch`, this library's name then leads to the copy."""
        from memlib.upkeep.copying import copy_library, refuse_nesting

        root, where = self._root(), os.fspath(location)
        check_location(where)
        if scheme_of(where) in (None, "git"):
            refuse_nesting(self.location, os.path.abspath(os.path.expanduser(where.removeprefix("git:"))))
        target = open_store(where, data_home(), create=True)
        self.notices += target.refresh()
        copied = copy_library(root, target, self._clock, progress or (lambda *_: None))
        if switch and (name := self._config.name_of(self.location)):
            self._config.set(f"libraries.{name}.location", copied.location)
        elif switch:
            self._config.register(self.name, copied.location)
        return copied

    def doctor(
        self,
        *,
        fix: bool = False,
        agree: bool | Callable[[Sequence[Finding]], bool] = False,
        accept: Sequence[str] = (),
    ) -> Report:
        """Check the library. `fix` repairs it, and restores text if `agree` is, or says, true. `accept` takes IDs."""
        from memlib.upkeep import doctor

        if accept:
            doctor.accept(self._root(), self._clock, accept)
        ask = agree if callable(agree) else lambda _: agree
        if not fix:
            return doctor.doctor(self._root(), self._clock)
        return self._briefed(lambda root: doctor.doctor(root, self._clock, fix=True, agree=ask))

    def undo(self) -> Undone:
        """Take the last pass back. Refuses where that would destroy a later edit."""
        from memlib.upkeep.undo import undo

        return self._briefed(lambda root: undo(root, self._clock))

    def install(
        self, client: str, *, pin: bool = False, dry_run: bool = False, prove: bool = True, output: Location = None
    ) -> Setup:
        """Set a client, or `connector`, up. With `pin` it always uses this library; else its directory picks one."""
        from memlib.install import assistant, connector

        root = self._root()
        if client == connector.CONNECTOR:
            start_briefing = partial(self._write_briefing, root, create=True)
            return connector.install(root, self.name, start_briefing, dry_run=dry_run, output=output)
        pinned = (self._name or self.location) if pin or not self._config.implied() else None
        return assistant.install(client, pinned, dry_run=dry_run, prove=prove, output=output)

    @classmethod
    def uninstall(cls, client: str, location: Location = None, *, dry_run: bool = False) -> Setup:
        """Take back what `install` did, even if the library is gone. Only `connector` needs the location."""
        from memlib.install import assistant, connector

        if client != connector.CONNECTOR:
            return assistant.uninstall(client, dry_run=dry_run)
        try:
            root = cls.open(location, check=False)._root()
        except NoLibrary:
            root = None
        return connector.uninstall(root, dry_run=dry_run)

    def schedule(self, *, dry_run: bool = False) -> Schedule:
        """Have this machine's scheduler absorb daily, and sooner when the root fills. Safe to repeat."""
        from memlib.schedule.installing import install, job_at

        return install(job_at(self._root().store.location), self._clock.now(), dry_run=dry_run)

    @classmethod
    def scheduled(cls, location: str | None = None) -> Schedule:
        """What is scheduled for a library, and how it last went."""
        from memlib.schedule.installing import find_job, show

        return show(find_job(location, cls.open), Clock().now())

    @classmethod
    def unschedule(cls, location: str | None = None, *, dry_run: bool = False) -> Schedule:
        """Remove the schedule, even of a library that is gone."""
        from memlib.schedule.installing import find_job, remove

        return remove(find_job(location, cls.open), Clock().now(), dry_run=dry_run)

    @classmethod
    def run_schedule(cls, location: str | None = None) -> Run:
        """Absorb if that is due, and record the outcome. This is what the scheduler calls."""
        from memlib.schedule.running import run

        return run(location, cls.open, Clock().now())

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        subject: str | None = None,
        since: Day = None,
        until: Day = None,
        stated: bool = False,
        history: bool = False,
    ) -> Hits:
        """The best lines for any text, best first. `history` adds retired state and the archive."""
        from memlib.search.hits import Hits, checked_filters

        filters = checked_filters(limit, subject, since, until, stated, history)
        searcher = self._searcher(self._root())
        return Hits(searcher.search(query, limit, filters), searcher.notices)

    @classmethod
    def search_all(
        cls,
        query: str,
        limit: int = 10,
        *,
        subject: str | None = None,
        since: Day = None,
        until: Day = None,
        stated: bool = False,
        history: bool = False,
    ) -> Hits:
        """Search every configured library that has not opted out. None is refreshed, since that may write to it."""
        from memlib.search.hits import checked_filters, search_each

        def searcher(name: str) -> Searcher:
            library = cls.open(name, check=False)
            return library._searcher(find_root(library._store))

        config, filters = Config(), checked_filters(limit, subject, since, until, stated, history)
        names = {where: name for name, where in config.libraries.items() if config.get(f"libraries.{name}.search_all")}
        return search_each([*names.values()], searcher, query, limit, filters)

    def reindex(self, progress: Callable[[int, int], None] | None = None) -> int:
        """Build the search index anew. Returns the number of items."""
        searcher = self._searcher(self._root())
        items = searcher.reindex(progress)
        self.notices += searcher.notices
        return items

    def _searcher(self, root: Root) -> Searcher:
        from memlib.search.finding import Searcher

        return Searcher(root, self.name, data_home(), self._clock.now(), self._config)

    def recall(self, prompt: str) -> str:
        """The few current lines that bear on a prompt, or nothing. A remote store's local copy is used, for speed."""
        self._store.stay_local()
        return self._snapshot(find_root(self._store), prompt)

    def _snapshot(self, root: Root, prompt: str) -> str:
        from memlib.search.snapshot import snapshot

        limits = (self._config.get(f"snapshot.{name}") for name in ("hits", "characters"))
        return snapshot(self._searcher(root), prompt, *limits)

    def _always_shown(self) -> dict[str, Any]:
        return {name: self._config.get(f"context.{name}") for name in ("profile", "character")}

    def _write_briefing(self, root: Root, *, create: bool = False) -> Entry | None:
        from memlib.recall.briefing import write_briefing

        budget = self._config.get("context.budget")
        return write_briefing(root, self._clock.now(), self.name, budget, create=create, **self._always_shown())
