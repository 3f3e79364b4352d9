"""`Library`: everything that a command can do. Each use is imported when it is called, so that commands start fast."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextvars import copy_context
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from memlib.backends import login_notice, open_store
from memlib.backends.errors import NotFound, Unreachable
from memlib.backends.store import Entry, Store
from memlib.clock import Clock, ZonedClock
from memlib.config import Config
from memlib.errors import MemlibError, NoLibrary, TryLater
from memlib.format.names import LONG_TERM_FILE, MEMORY
from memlib.local import activity
from memlib.local.folders import data_home
from memlib.local.invocation import portable_commands, runnable
from memlib.view.root import Root, find_root

if TYPE_CHECKING:
    from memlib.commands.beliefs import Belief, Beliefs, Changes, SubjectBeliefs, Subjects
    from memlib.commands.browse import (
        FileText,
        IndexContents,
        ListedFile,
        ShownEntry,
        SubjectState,
        Waiting,
    )
    from memlib.commands.carry.run import Carried, Carry
    from memlib.commands.cleanup import Cleaned
    from memlib.commands.context.local import Context
    from memlib.commands.copy import Copied
    from memlib.commands.correct import Corrected
    from memlib.commands.distill.flush import Flush
    from memlib.commands.distill.run import Distilled
    from memlib.commands.doctor.findings import Finding
    from memlib.commands.doctor.health import Health
    from memlib.commands.doctor.held import SetAside
    from memlib.commands.doctor.run import Report
    from memlib.commands.editor.retire import Stale
    from memlib.commands.editor.run import Overview, PassEditor
    from memlib.commands.editor.submissions import Page
    from memlib.commands.facts import FactList, History
    from memlib.commands.file import Receipt
    from memlib.commands.forget.report import Forgotten
    from memlib.commands.importers.report import Imported
    from memlib.commands.init import Built
    from memlib.commands.install.files import Setup
    from memlib.commands.past_passes import Accounting, PastPass
    from memlib.commands.probe import Probe
    from memlib.commands.reflect import Reflection
    from memlib.commands.restructure.alias import Aliased
    from memlib.commands.restructure.split import Review, Split
    from memlib.commands.review import Answered, OpenQuestions
    from memlib.commands.schedule.installation import Schedule
    from memlib.commands.schedule.run import Run
    from memlib.commands.search.block import RecalledLines
    from memlib.commands.search.embeddings.setting import Embeddings
    from memlib.commands.search.searcher import Hits, Searcher
    from memlib.commands.status import Status
    from memlib.commands.undo import Undone
    from memlib.commands.upgrade.run import Upgraded
    from memlib.format.answers import Ruling
    from memlib.format.index import LogRow
    from memlib.passes.result import PassResult
    from memlib.progress import OnCount, OnStep
    from memlib.view.questions import Question
    from memlib.view.related import Alike
    from memlib.view.routing import Route
    from memlib.view.view import View

T = TypeVar("T")
Texts = str | Sequence[str] | None
Location = str | os.PathLike[str] | None
Day = date | str | None


class Library:
    """One memory library. It keeps nothing between calls: each call looks at the store again."""

    def __init__(self, store: Store, config: Config, name: str | None = None, clock: Clock | None = None) -> None:
        self._store, self._config, self._name, self._clock = store, config, name, clock or Clock()
        if zone := config.zone:
            self._clock = ZonedClock(self._clock, zone)
        self.notices: list[str] = []
        """What the store had to say when the last call began, such as a repair or a delivery from the queue."""
        config.use(store.location, name)

    @property
    def location(self) -> str:
        """The text that opens this library again, from any working directory."""
        return self._store.location

    @property
    def name(self) -> str:
        """Its name in the configuration, else that of its folder."""
        folders = [part for part in re.split(r"[/\\:#]", self.location) if part and part != MEMORY]
        return self._configured_name() or (folders or [MEMORY])[-1]

    @property
    def login_notice(self) -> str:
        """What to tell the user while the store's login has lapsed, as the last request found. Otherwise empty."""
        return login_notice(self.location)

    # Setting up

    @classmethod
    def open(cls, location: Location = None, *, check: bool = True) -> Self:
        """Open a configured name or a location; with neither, the library that the environment or configuration picks.

        Raises `NoLibrary`, and never creates one. With `check` false the store is not asked until the first call.
        """
        config = Config()
        name, where = config.choose(None if location is None else os.fspath(location))
        try:
            library = cls(open_store(where, data_home()), config, name)
        except NotFound as error:
            known = f" The configured libraries are: {', '.join(config.libraries)}." if config.libraries else ""
            raise NoLibrary(
                f"There is no library at {where}. {error}{known} {runnable('init')} builds a new one."
            ) from None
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
        seed: str | os.PathLike[str] | None = None,
        complete: bool = False,
        register: bool = True,
    ) -> Built:
        """Build a library in the location's `Memory` folder, or adopt the one that is there, and register it.

        `seed` is a text, or a file's `Path`, to import into a new one. `complete` creates missing core files even where
        they may be still syncing.
        """
        from memlib.commands.importers.seed import Seed
        from memlib.commands.init import init

        first = Seed(seed, Clock().now()) if seed else None
        built = init(os.fspath(location) if location else None, name, owner, complete=complete, register=register)
        if not first:
            return built
        library = cls.open(built.location, check=False)
        return first.bring_into(built, library._root, library._clock, partial(library.absorb, model=False))

    @classmethod
    def probe(cls, location: Location = None) -> tuple[Probe, Receipt | None]:
        """Find out by trying what the store can do. In a library the dated result is filed, hence the receipt."""
        from memlib.commands.probe import probe_and_file, require_location

        require_location(location)
        library = cls.open(location, check=False)
        file = library.file if library._exists() else None
        return probe_and_file(library._store, library._clock, file)

    @staticmethod
    def login(
        store: str,
        *,
        client_id: str | None = None,
        client_secret: str | None = None,
        tenant: str | None = None,
        shared: bool | None = None,
        browser: bool = True,
        show: Callable[[str], None] = print,
        ask: Callable[[str], str] = input,
    ) -> str:
        """Log in to `gdrive`, `onedrive` or `dropbox`, talking to the user through `show` and `ask`.

        `shared` asks OneDrive for shared folders and SharePoint too. By default it asks for what the last login had.
        """
        from memlib.backends.cloud.login import Talk
        from memlib.commands.login import log_in

        app = {"client_id": client_id, "client_secret": client_secret, "tenant": tenant}
        app["shared"] = None if shared is None else "yes" if shared else "no"
        return log_in(store, app, Talk(show, ask, browser))

    @staticmethod
    def logout(store: str) -> bool:
        """Forget a store's tokens. Returns whether there were any."""
        from memlib.commands.login import log_out

        return log_out(store)

    def install(
        self,
        client: str,
        *,
        pin: bool = False,
        dry_run: bool = False,
        prove: bool = True,
        output: Location = None,
        agree: bool | Callable[[Sequence[str]], bool] = False,
    ) -> Setup:
        """Set a client, or `connector`, up. With `pin` it always uses this library; else its directory picks one.

        If `agree` is, or says of the tools' names, true, the client may read and file without asking each time.
        """
        from memlib.commands.install import assistant, connector

        root = self._root()
        if client == connector.CONNECTOR:
            start_briefing = partial(self._write_briefing, root, create=True)
            return connector.install(root, self.name, start_briefing, dry_run=dry_run, output=output)
        pinned = (self._name or self.location) if pin or not self._config.implied() else None
        return assistant.install(client, pinned, dry_run=dry_run, prove=prove, output=output, agree=as_question(agree))

    @staticmethod
    def installed() -> Mapping[str, str | None]:
        """Return the clients on this machine that are set up, each with the library that it is tied to, if any."""
        from memlib.commands.install.assistant import installed

        return installed()

    @classmethod
    def uninstall(cls, client: str, location: Location = None, *, dry_run: bool = False) -> Setup:
        """Take back what `install` did, even if the library is gone. Only `connector` needs the location."""
        from memlib.commands.install import assistant, connector

        if client != connector.CONNECTOR:
            return assistant.uninstall(client, dry_run=dry_run)
        try:
            root = cls.open(location, check=False)._root()
        except NoLibrary:
            root = None
        return connector.uninstall(root, dry_run=dry_run)

    def schedule(self, *, dry_run: bool = False, take_over: bool = False) -> Schedule:
        """Have this machine's scheduler absorb daily, and sooner when the root fills. Safe to repeat.

        In a synced folder only one machine does. `take_over` makes it this one.
        """
        from memlib.commands.schedule.installation import install, job_at
        from memlib.commands.schedule.run import absorbers_of

        absorbers = absorbers_of(self._root(), self._clock.now())
        return install(job_at(self.location), self._clock.now(), absorbers, dry_run=dry_run, take_over=take_over)

    @classmethod
    def scheduled(cls, location: str | None = None) -> Schedule:
        """Return what is scheduled for a library, and how it last went."""
        from memlib.commands.schedule.installation import find_absorbers, find_job, show

        now = Clock().now()
        return show(find_job(location, cls.open), now, find_absorbers(location, cls.open, now))

    @classmethod
    def unschedule(cls, location: str | None = None, *, dry_run: bool = False) -> Schedule:
        """Remove the schedule, even of a library that is gone."""
        from memlib.commands.schedule.installation import find_absorbers, find_job, remove

        now = Clock().now()
        return remove(find_job(location, cls.open), now, find_absorbers(location, cls.open, now), dry_run=dry_run)

    @classmethod
    def run_schedule(cls, location: str | None = None, *, take_over: bool = False) -> Run:
        """Absorb if that is due, and record the outcome. This is what the scheduler calls."""
        from memlib.commands.schedule.run import run

        return run(location, cls.open, Clock().now(), take_over)

    # Filing and absorbing

    def file(
        self,
        subject: str | None = None,
        *,
        title: str | None = None,
        writer: str | None = None,
        long: Texts = None,
        short: Texts = None,
        drop: Texts = None,
        pointers: Texts = None,
        pin: Texts = None,
    ) -> Receipt:
        """File one addendum. Each line is one item's text, its tag included. Check `queued` on the receipt.

        `drop` also takes the reference of any current line, and `pin` takes references. Those need no subject.
        """
        from memlib.format.compose import compose_body

        writer = writer or self._config.get("writer")
        blocks = {"long": long, "short": short, "drop": drop, "pointers": pointers, "pin": pin}
        lines = {name: as_list(given) for name, given in blocks.items()}
        body = compose_body(subject, title, writer or "", **lines)
        return self._file_with_receipt(body, pin, writer=writer)

    def file_addendum(
        self,
        addendum: str | bytes,
        *,
        subject: str | None = None,
        title: str | None = None,
        writer: str | None = None,
        pin: Texts = None,
    ) -> Receipt:
        """File a whole addendum, in any encoding. `subject` and `title` stand in where it has none."""
        from memlib.format.compose import whole_body

        return self._file_with_receipt(whole_body(addendum), pin, writer=writer, subject=subject, title=title)

    def absorb(
        self,
        *,
        dry_run: bool = False,
        model: bool = True,
        plan: str | bytes | None = None,
        editor: str = "a plan file",
        reader: str | None = None,
        reject: Mapping[str, str] | None = None,
        shown: str | None = None,
    ) -> PassResult:
        """Run a pass, first finishing any that was interrupted. Raises `TryLater` while another runs.

        An edited `plan` is committed. Otherwise the configured model edits state, unless `model` is false or this is a
        dry run. `reader` is `model`, `nobody`, or the name of one who read the packet and may `reject` subjects.
        With `shown`, a dry run's `basis`, the rules alone absorb those very notes, or `Outdated` is raised.
        """
        from memlib.commands.absorb import run

        if shown is not None and not dry_run:
            return self._briefed(lambda root: run.absorb(root, self._clock, shown=shown))
        if plan is not None:
            return self._edited(lambda passes: passes.commit_plan(plan, editor, reader, reject, dry_run), dry_run)
        if dry_run:
            return run.dry_run(self._root(), self._clock)
        if reader or reject or (model and self._config.get("model.provider") != "off"):
            return self._edited(lambda passes: passes.absorb(model, reader, reject))
        return self._briefed(lambda root: run.absorb(root, self._clock))

    def plan(self, subject: str | None = None) -> str:
        """Return the next pass as a document to edit and give to `absorb`: every subject's sheet, or one."""
        return self._editor(self._root()).plan(subject)

    def packet(self, plan: str | bytes | None = None) -> str:
        """Return what an independent reader needs to judge an edited plan, or else the submitted rewrites."""
        return self._editor(self._root()).packet(plan)

    def sheets(self) -> Overview:
        """List the subjects in which the next pass gives an editor something to judge."""
        return self._editor(self._root()).overview()

    def sheet(self, subject: str, page: int = 1) -> Page:
        """Return one subject of the next pass, in pages that are small enough for a tool result."""
        return self._editor(self._root()).page(subject, page)

    def rewrite(self, base: str, steps: Texts, editor: str, *, agreed: bool = False) -> str:
        """Audit the steps for a page and keep them for `absorb_rewrites`. Returns the subject.

        Dropping most of a subject needs the user to have `agreed`.
        """
        return self._editor(self._root()).submit(base, as_list(steps), editor, agreed)

    def absorb_rewrites(
        self, *, dry_run: bool = False, reader: str | None = None, reject: Mapping[str, str] | None = None
    ) -> PassResult:
        """Run a pass with what `rewrite` has kept. One of more than five addenda needs a `reader`, if only `nobody`."""
        return self._edited(lambda passes: passes.commit_submitted(reader, reject, dry_run), dry_run)

    def stale(self, days: int | None = None, subject: str | None = None) -> Stale:
        """List the state items that nobody has confirmed for this many days, by default `tidy.days`."""
        return self._editor(self._root()).stale(days, subject)

    def retire(
        self,
        days: int | None = None,
        subject: str | None = None,
        *,
        keep: Texts = (),
        confirm: Texts = (),
        promote: Texts = (),
        drop: Texts = (),
        model: bool = False,
        dry_run: bool = False,
    ) -> PassResult:
        """Decide on stale items by ID, or on `all` the rest, or let the `model`; and drain what was carried up."""
        given = {"keep": keep, "confirm": confirm, "promote": promote, "drop": drop}
        decisions = {verb: as_list(ids) for verb, ids in given.items()}
        return self._edited(lambda passes: passes.retire(days, subject, decisions, model, dry_run), dry_run)

    # Reading

    def context(
        self,
        budget: int | None = None,
        *,
        full: bool = False,
        query: str | None = None,
        directory: Location | Literal[False] = None,
        subject: str | None = None,
        shared: bool = True,
    ) -> Context:
        """Return what to read at the start of a conversation, in at most `budget` bytes; or with `full`, all of it.

        With a `query`, the lines that bear on it are added near the top. The project at hand is that of
        `directory`: by default the working directory, and with False none. Unless `shared` is false, the library that
        this one `includes` gives its pinned lines and standing rules. With a `subject`, return all that is current
        about that one instead, each line with its reference, and with no budget unless one is given.
        """
        from memlib.commands.context.local import checked_budget, local_context

        limit = checked_budget(self._config, budget, full=full)
        view = self._view()
        here = None if directory is False else os.fspath(directory or os.curdir)
        recalled = _last_text(self._recalls(view.root, query, here)) if query else ""
        if subject and subject.strip():
            from memlib.commands.context.text import subject_context

            days = self._config.get("tidy.days")
            return subject_context(view, self.name, subject, None if full else budget, recalled, days)
        return local_context(view, self.name, limit, self._config, recalled, here, self._view_of if shared else None)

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
        """Find the best lines for any text, best first. `history` adds retired state and the archive."""
        from memlib.commands.search.searcher import Hits, checked_filters

        filters = checked_filters(limit, subject, since, until, stated, history)
        searcher = self._searcher(self._root())
        return Hits(searcher.search(query, limit, filters), searcher.notices)

    @classmethod
    def search_all(cls, query: str, limit: int = 10, *, including: Location = None, **filters: Any) -> Hits:
        """Search each configured library that has not opted out, and the one that `open(including)` gives.

        None is refreshed, since that may write to it.
        """
        from memlib.commands.search.searcher import search_each

        def searcher(name: str) -> Searcher:
            library = cls.open(name, check=False)
            return library._searcher(find_root(library._store))

        try:
            opened = cls.open(including, check=False).location
        except NoLibrary:
            if including:
                raise
            opened = None
        return copy_context().run(search_each, searcher, query, limit, opened, **filters)

    def reindex(self, progress: OnCount | None = None) -> int:
        """Build the search index anew. Returns the number of items."""
        searcher = self._searcher(self._root())
        items = searcher.reindex(progress)
        self.notices += searcher.notices
        return items

    def recall(self, prompt: str, *, directory: Location = None) -> str:
        """Return the few current lines that bear on a prompt, or nothing.

        Lines of other projects than that of `directory`, by default the working directory, are left out. For speed, a
        remote store is not asked: its local copy is used.
        """
        return _last_text(self._recalls(None, prompt, os.fspath(directory or os.curdir)))

    def recalls(self, prompt: str, directory: Location, given: str) -> Iterator[RecalledLines]:
        """Recall for a hook, which has a deadline: yield what keywords find, and then what embeddings do.

        Lines that stand in `given`, the text that the conversation has had, are left out.
        """
        return self._recalls(None, prompt, os.fspath(directory or os.curdir), given)

    def status(self) -> Status:
        """Report what is waiting, the last pass, the size of the start-up read, and signs of ill health."""
        from memlib.commands.status import status

        view = self._view()
        return status(view, self._clock, self.name, self._questions(view))

    def index(self) -> IndexContents:
        """Return the index's text, with its routing rows and pointers."""
        from memlib.commands.browse import index_contents

        return index_contents(self._root())

    def route(self, subject: str) -> Route:
        """Return the file that this subject's long blocks go to, and why."""
        from memlib.commands.browse import checked_subject
        from memlib.view.core import readable_core

        subject = checked_subject(subject)
        return readable_core(self._root()).routing.route(subject)

    def log(self) -> Sequence[LogRow]:
        """Return the passes in the index's log, oldest first."""
        from memlib.view.core import readable_core

        return readable_core(self._root()).index.log

    def list(self, *, archived: bool = False, episodes: bool = False) -> Sequence[ListedFile]:
        """List the root's files and folders, core files first; if asked, those in `absorbed/` and `episodes/` too."""
        from memlib.commands.browse import list_files

        return list_files(self._root(), archived=archived, episodes=episodes)

    def read(self, name: str) -> FileText:
        """Read a file of the library by name, ID or number, or a pass's manifest by the pass's ID."""
        from memlib.commands.browse import read_file

        return read_file(self._root(), name)

    # Facts

    def facts(self, subject: str | None = None) -> FactList:
        """List the current facts, waiting ones included, and the conflicts that the user has to settle."""
        from memlib.commands.facts import list_facts

        return list_facts(self._view(), subject)

    def history(self, key: str, *, subject: str | None = None) -> History:
        """List every value that a key has had, with what it replaced and where it came from."""
        from memlib.commands.facts import history

        return history(self._view(), key, subject)

    def correct(self, key: str, value: str, *, subject: str | None = None, writer: str | None = None) -> Corrected:
        """File the user's own correction, which only another correction overrules. Check `queued` on its receipt."""
        from memlib.commands.correct import correct

        writer = writer or self._config.get("writer")
        return correct(self._view, self._file_with_related, self._clock.now(), key, value, subject, writer)

    def review(self, *, subject: str | None = None) -> OpenQuestions:
        """Return what memlib cannot tell by itself, the most important first. `answer` settles it."""
        from memlib.commands.review import review

        return review(self._view(), self._questions, subject)

    def answer(self, answers: Mapping[str, str], *, writer: str | None = None) -> Answered:
        """File a choice for each question ID, as one addendum. Raises `BadInput`, and files none, if any is unknown."""
        from memlib.commands.review import answer

        writer = writer or self._config.get("writer")
        return answer(self._view(), self._questions, answers, self._file_after_reading, writer)

    def review_by_model(self, *, subject: str | None = None) -> Answered:
        """Let the configured model answer what it can. It is offered no choice that would hide the user's words."""
        from memlib.commands.review import review_by_model
        from memlib.models import required_model

        model = required_model(self._config)
        return review_by_model(self._view, self._questions, subject, model, self._file_after_reading)

    def pin(self, ref: str, *, writer: str | None = None) -> Answered:
        """Keep the line that has this reference in every context, however old it gets."""
        return self._rule(ref, "pinned", writer)

    def unpin(self, ref: str, *, writer: str | None = None) -> Answered:
        """Take back a pin, or a line's `(always)`. The line itself stays."""
        return self._rule(ref, "unpinned", writer)

    def end(self, ref: str, *, writer: str | None = None) -> Answered:
        """File that the line with this reference is done or no longer true. It stays as history."""
        return self._rule(ref, "no longer holds", writer)

    def reword(self, ref: str, words: str, *, writer: str | None = None) -> Receipt:
        """File the user's correction of the line that has this reference. Other values of its key stay."""
        from memlib.commands.reword import reword

        return reword(self._view(), ref, words, self._file_with_receipt, writer or self._config.get("writer"))

    def forget(
        self,
        key: str | None = None,
        *,
        text: str | None = None,
        subject: str | None = None,
        agree: bool | Callable[[Forgotten], bool] = False,
    ) -> Forgotten:
        """Remove every copy of a key's values, or of a text, for good. Check `done` and `unreached` on the result.

        Unless `agree` is, or says of the preview, true, nothing is written and the preview is returned.
        """
        from memlib.commands.forget.machine import clear_after_forgetting
        from memlib.commands.forget.run import Forget

        forget = Forget(self._root_without_delivery(), self._clock, key, text, subject)
        if not as_question(agree)(forget.preview):
            return forget.preview
        forget.redact_unsaved()
        self._briefed(forget.run)
        root = Root(self._store)
        clear_after_forgetting(root, self._bare_searcher(root), self._clock.now())
        return forget.erase_traces(root)

    def distill(
        self,
        path: str | os.PathLike[str],
        *,
        dry_run: bool = False,
        again: bool = False,
        progress: Callable[[Distilled], object] = lambda so_far: None,
    ) -> Distilled:
        """File the facts and episodes of what is new in a transcript. Check `failed` on the result.

        A dry run asks no model. With `again`, the transcript is read from its start.
        """
        from memlib.commands.distill.run import distill
        from memlib.commands.distill.transcripts import read_here

        root, conversations = self._root(), read_here(Path(path))
        return distill(root, self._config, self._clock, conversations, dry_run=dry_run, again=again, progress=progress)

    def flush(self, on: bool | None = None, *, agree: bool | Callable[[Flush], bool] = True) -> Flush:
        """Say whether the hooks distil into this library. With `on`, switch that if `agree` is, or says, true."""
        from memlib.commands.distill import flush

        self._root()
        if on is None:
            return flush.state(self._config, self.name, self.location)
        return flush.switch(self._config, self.name, self.location, on, as_question(agree))

    def distill_unattended(self, path: str | os.PathLike[str]) -> Distilled:
        """Distil as the flush does: wait longer for another run, and record the outcome for `flush`."""
        from memlib.commands.distill import flush

        return flush.run(self._root(), self._config, self._clock, Path(path))

    def reflect(self, *, days: int | None = None, dry_run: bool = False) -> Reflection:
        """File what recurs in the newest episodes, or those of the last `days`, as `[inferred]`. Needs a model."""
        from memlib.commands.reflect import reflect
        from memlib.models import required_model

        return reflect(self._root(), self._clock, required_model(self._config), self._file, days=days, dry_run=dry_run)

    def cleanup(self, days: int, *, dry_run: bool = False) -> Cleaned:
        """Archive the episodes that are over `days` days old. A search with `history` still finds them."""
        from memlib.commands.cleanup import cleanup

        return cleanup(self._root(), self._clock, days, dry_run=dry_run)

    def import_path(
        self,
        path: str | os.PathLike[str],
        *,
        dry_run: bool = False,
        progress: OnStep = lambda step, done, total: None,
    ) -> Imported:
        """Add what is new in another tool's memory, export or transcripts. Check `skipped` and `failed` on the result.

        A dry run writes nothing and needs no model.
        """
        from memlib.commands.importers.run import import_path

        root, source = self._root(), Path(os.path.expanduser(path))
        return import_path(root, self._config, self._clock, self.name, source, dry_run=dry_run, progress=progress)

    # Upkeep

    def health(self, *, thorough: bool = False) -> Health:
        """Return all that needs a person, as `status` and `doctor` do. `thorough` reads even a large archive."""
        from memlib.commands.doctor.health import health

        view = self._view()
        return health(view, self._clock, self._questions(view), thorough=thorough)

    def doctor(
        self,
        *,
        fix: bool = False,
        agree: bool | Callable[[Sequence[Finding]], bool] = False,
        accept: Texts = (),
    ) -> Report:
        """Check the library. `fix` repairs it, and restores text if `agree` is, or says, true. `accept` takes IDs."""
        from memlib.commands.doctor import run

        if accept:
            run.accept(self._root(), self._clock, as_list(accept), self._questions)
        check = partial(run.doctor, clock=self._clock, fix=fix, agree=as_question(agree), ask=self._questions)
        return self._briefed(check) if fix else check(self._root())

    def fix(self, id: str) -> Finding:
        """Repair the one finding that has this ID, even where that restores text."""
        from memlib.commands.doctor.run import fix

        return self._briefed(lambda root: fix(root, self._clock, id))

    def accept(self, id: str) -> Finding:
        """Leave a finding as it is. It is not raised again, on any machine, until it changes."""
        from memlib.commands.doctor.run import accept

        return accept(self._root(), self._clock, [id], self._questions)[0]

    def set_aside(self, name: str) -> SetAside:
        """Move a held file, unchanged, into the archive. The result says where it is."""
        from memlib.commands.doctor.held import set_aside

        return set_aside(self._view(), self._clock, name)

    def undo(self, pass_id: str | None = None) -> Undone:
        """Take the last pass back. Refuses where that would destroy a later edit, or it is not the one given."""
        from memlib.commands.undo import undo

        return self._briefed(lambda root: undo(root, self._clock, only=pass_id, name=self.name))

    def split(
        self,
        subject: str,
        *,
        add: Collection[int] = (),
        leave: Collection[int] = (),
        dry_run: bool = False,
        review: Review | None = None,
    ) -> Split:
        """Move a subject's record to its own file. `add` and `leave` take numbers from a dry run's `entries`.

        `review` sees the list first, and gives the numbers that are to move, or None to stop.
        """
        from memlib.commands.restructure import split

        if dry_run:
            return split.preview(self._root(), self._clock, subject, add, leave)
        return self._briefed(lambda root: split.split(root, self._clock, subject, add, leave, review))

    def alias(self, old: str, new: str, *, dry_run: bool = False) -> Aliased:
        """Make `old` another name for `new`, so that they have one state entry and one route."""
        from memlib.commands.restructure.alias import alias

        if dry_run:
            return alias(self._root(), self._clock, old, new, dry_run=True)
        return self._briefed(lambda root: alias(root, self._clock, old, new))

    def carry(
        self, id: str | None = None, *, agree: bool | Callable[[Carry], bool] = False, at: str | None = None
    ) -> Carried:
        """List the texts that wait for files outside the library, and add each for which `agree` is, or says, true.

        `id` chooses one text, and `at` gives it another position than its note did.
        """
        from memlib.commands.carry.run import carry

        if not agree:
            return carry(self._root(), self._clock, data_home(), None, id, at)
        return self._briefed(lambda root: carry(root, self._clock, data_home(), as_question(agree), id, at))

    def upgrade(self, *, agree: bool | Callable[[str], bool] = False, dry_run: bool = False) -> Upgraded:
        """Bring an older or hand-kept library up to date. Its index gains rules only if `agree` is, or says, true."""
        from memlib.commands.upgrade import run

        if dry_run:
            return run.dry_run(self._root(), self._clock)
        return self._briefed(lambda root: run.upgrade(root, self._clock, self.name, as_question(agree)))

    def copy(
        self,
        location: str | os.PathLike[str],
        *,
        switch: bool = False,
        progress: OnCount | None = None,
    ) -> Copied:
        """Copy the library to another store, verified. With `switch`, this library's name then leads to the copy."""
        from memlib.commands.copy import copy_library, open_target, switch_to

        root = self._root()
        target = open_target(root, os.fspath(location))
        self.notices += target.refresh()
        copied = copy_library(root, target, self._clock, progress or (lambda *_: None))
        if switch:
            self.notices += switch_to(copied.location, self._config, self._configured_name(), self.name)
        return copied

    # Inspecting

    def subjects(self) -> Subjects:
        """Sum up every subject, and list the lines that are overdue or coming."""
        return self._beliefs().subjects()

    def about(self, subject: str) -> SubjectBeliefs:
        """Return all that is believed about a subject, keyed or not, with earlier values and sources."""
        return self._beliefs().about(subject)

    def lines(self, refs: Collection[str]) -> Mapping[str, Belief]:
        """Return the current lines that have these references."""
        return self._beliefs().with_references(refs)

    def changes(self) -> Changes:
        """Return the lines that the next pass will add, replace and close."""
        return self._beliefs().changes()

    def state(self) -> Sequence[SubjectState]:
        """Return state by subject, with the waiting addenda applied.

        An item that nobody has confirmed for `tidy.days` is marked stale.
        """
        from memlib.commands.browse import state_by_subject

        return state_by_subject(self._view(), self._config.get("tidy.days"))

    def entries(self, number: int = LONG_TERM_FILE) -> Sequence[ShownEntry]:
        """Return the record file with this number: its undated sections, then its entries, newest first."""
        from memlib.commands.browse import record_entries

        return record_entries(self._view(), number)

    def waiting(self) -> Waiting:
        """List the addenda in the root, and those that are held."""
        from memlib.commands.browse import waiting

        return waiting(self._view())

    def passes(self) -> Sequence[PastPass]:
        """List every pass with its figures, oldest first."""
        from memlib.commands.past_passes import past_passes

        return past_passes(self._root())

    def accounting(self, pass_id: str) -> Accounting:
        """Return what a pass made of each line of its addenda, and what left state."""
        from memlib.commands.past_passes import accounting

        return accounting(self._root(), pass_id)

    def embeddings(self, provider: str | None = None) -> Embeddings:
        """Return the embedding setting and its state. A `provider` is set first, and holds for every library."""
        from memlib.commands.search.embeddings.setting import choose, embeddings

        folder = self._searcher(self._root()).folder
        if provider is not None:
            choose(self._config, provider)
        return embeddings(self._config, folder)

    def sync(self) -> None:
        """Catch up with the store, as every other call does first: fetch, repair, deliver the queue.

        Raises `TryLater` if the store cannot be reached.
        """
        if offline := self._root().store.offline:
            raise TryLater(f"{offline.cause} Queued notes stay queued. Try again once it can be reached.")

    # What the methods share

    def _configured_name(self) -> str | None:
        return self._name or self._config.name_of(self.location)

    def _root(self) -> Root:
        """Refresh the store and list the library. Raises `NoLibrary`."""
        self._config.use(self.location, self._name)
        self.notices = [*self._store.refresh()]
        root = find_root(self._store)
        self._store = root.store
        if (
            root.store.local_folder
            and (name := self._configured_name())
            and self._config.get(f"libraries.{name}.synced")
        ):
            root.store.synced = True
        # Catching up empties the cache, and a listing puts back what reading offline starts from.
        return Root(root.store) if self._catch_up(root) else root

    def _root_without_delivery(self) -> Root:
        """List the library, but skip a refresh that would deliver queued notes as they are into the store's history."""
        root = find_root(self._store)
        return self._root() if root.store.offline or not root.store.queued() else root

    def _exists(self) -> bool:
        """Look at the store, and return whether it holds a library."""
        try:
            self._root()
        except NoLibrary:
            return False
        return True

    def _catch_up(self, root: Root) -> bool:
        """Clear what this machine has derived, if something was forgotten since it last did. Returns whether so."""
        if not root.forgotten or root.store.offline:
            return False
        if activity.kept("tombstones", root.store.location).get("seen") == root.forgotten_version:
            return False
        from memlib.commands.forget.machine import catch_up

        catch_up(root, self._bare_searcher(root), self._clock.now())
        return True

    def _view(self) -> View:
        from memlib.view.view import View

        return View(self._root(), self._clock.now())

    def _view_of(self, library: str) -> View:
        """Read another library, at this one's time. It is not refreshed, since that may write to it."""
        from memlib.view.view import View

        other = copy_context().run(self.open, library, check=False)  # Printed commands are still for this one.
        return View(find_root(other._store), self._clock.now())

    def _beliefs(self) -> Beliefs:
        from memlib.commands.beliefs import Beliefs

        return Beliefs(self._view())

    def _rule(self, ref: str, ruling: Ruling, writer: str | None) -> Answered:
        from memlib.commands.review import rule

        return rule(self._view(), ref, ruling, self._file_after_reading, writer or self._config.get("writer"))

    def _searcher(self, root: Root) -> Searcher:
        """Return a searcher whose index holds nothing that was forgotten."""
        self._catch_up(root)
        return self._bare_searcher(root)

    def _bare_searcher(self, root: Root) -> Searcher:
        """Return a searcher without catching up, for the code that clears its index."""
        from memlib.commands.search.searcher import Searcher

        return Searcher(root, self.name, data_home(), self._clock.now(), self._config)

    def _alike(self, root: Root) -> Alike | None:
        """Return what finds a library's lines by their meaning, if embeddings are on."""
        if self._config.get("embeddings.provider") in ("off", ""):
            return None
        return partial(self._searcher(root).alike, notices=self.notices)

    def _questions(self, view: View) -> Sequence[Question]:
        from memlib.view.questions import questions

        return questions(view, self._config.get("tidy.days"), self._alike(view.root))

    def _recalls(
        self, root: Root | None, prompt: str, directory: str | None, given: str = ""
    ) -> Iterator[RecalledLines]:
        """Recall from a listing, or without one from this machine's copy of the library."""
        from memlib.commands.search.recall import Request, recall

        if not root:
            self._store.stay_local()
        hits, characters = self._config.get("snapshot.hits"), self._config.get("snapshot.characters")
        searcher = self._searcher(root or find_root(self._store))
        return recall(searcher, Request(prompt, hits, characters, directory, given))

    def _file(self, body: str, file: Callable[..., Receipt] | None = None, /, **front_matter: str | None) -> Receipt:
        """File a composed body, and note the time for the hooks' reminder.

        `file` takes the place of `file_note`, whose receipt says only where the note went.
        """
        from memlib.commands.file import file_note

        try:
            root = self._root()
        except Unreachable:
            # With no cache to show it, only a registered location is known to be a library's own folder.
            if not self._config.name_of(self.location):
                raise
            root = Root(self._store, entries=())
        store: Callable[..., Receipt] = file or file_note
        receipt = store(root, self._clock, self.name, body, **front_matter)
        activity.note_filing(self._clock.now())
        return receipt

    def _file_after_reading(
        self, body: str, file: Callable[..., Receipt] | None = None, /, **front_matter: str | None
    ) -> Receipt:
        """File a body, and keep the notices of the reading before it, which a new look at the store replaces."""
        earlier = self.notices
        receipt = self._file(body, file, **front_matter)
        self.notices = list(dict.fromkeys([*earlier, *self.notices]))
        return receipt

    def _file_with_receipt(self, body: str, pin: Texts, **front_matter: str | None) -> Receipt:
        from memlib.commands.receipt import file_with_receipt

        return self._file(body, partial(file_with_receipt, pins=as_list(pin), alike_in=self._alike), **front_matter)

    def _file_with_related(self, body: str, **front_matter: str | None) -> Receipt:
        from memlib.commands.receipt import file_with_related

        return self._file_after_reading(body, partial(file_with_related, alike_in=self._alike), **front_matter)

    def _editor(self, root: Root) -> PassEditor:
        from memlib.commands.editor.run import PassEditor

        return PassEditor(root, self._clock, self._config)

    def _edited(self, make_pass: Callable[[PassEditor], PassResult], dry_run: bool = False) -> PassResult:
        """Make a pass that has an editor. A dry run leaves the briefing alone."""
        if dry_run:
            return make_pass(self._editor(self._root()))
        return self._briefed(lambda root: make_pass(self._editor(root)))

    def _briefed(self, make_pass: Callable[[Root], T]) -> T:
        """Make a pass, then refresh the briefing if there is one. That is derived, so its failure is only a notice."""
        from memlib.commands.context.briefing import find_briefing

        root = self._root()
        result = make_pass(root)
        if find_briefing(root):
            try:
                self._write_briefing(Root(root.store))
            except MemlibError as error:
                self.notices.append(f"The briefing was not refreshed; the next pass tries again. {error}")
        return result

    def _write_briefing(self, root: Root, *, create: bool = False) -> Entry | None:
        from memlib.commands.context.briefing import write_briefing
        from memlib.commands.context.local import context_settings

        budget, settings = self._config.get("context.budget"), context_settings(self._config)
        with portable_commands():
            return write_briefing(root, self._clock.now(), self.name, budget, create=create, **settings)


def _last_text(blocks: Iterable[RecalledLines]) -> str:
    return ["", *(block.text for block in blocks)][-1]


def as_list(given: Texts) -> list[str]:
    """Return the texts as a list. One text is a list of one, not of its characters."""
    return [given] if isinstance(given, str) else list(given or ())


def as_question(agree: bool | Callable[[T], bool]) -> Callable[[T], bool]:
    """Return `agree` as a function. A bool is the answer to whatever is asked."""
    if callable(agree):
        return agree
    return lambda _: agree
