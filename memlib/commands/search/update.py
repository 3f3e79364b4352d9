"""Bringing the index up to date. A file is known by its content, so an edit that keeps its size and time is seen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from memlib.backends.errors import NotFound, StoreError, Unreachable
from memlib.backends.store import Content, Entry
from memlib.commands.search import passages
from memlib.commands.search.database import Database
from memlib.commands.search.passages import Passage
from memlib.format.addendum import MAX_NOTE_BYTES, Note, in_order, read_note
from memlib.format.encoding import NotText, read_text
from memlib.format.episode import episode_label, read_episode
from memlib.format.manifest import MAX_MANIFEST_BYTES, read_manifest
from memlib.format.names import ARCHIVE, EPISODES, digest, stamp_of
from memlib.format.times import earliest_today
from memlib.view.archive import Archive
from memlib.view.core import Core, CoreFile
from memlib.view.episodes import archived_episodes, live_episodes
from memlib.view.state import CurrentState, wording

Progress = Callable[[int, int], None]
BATCH = 64


class Update:
    def __init__(self, database: Database, core: Core, now: datetime, progress: Progress | None = None) -> None:
        self._database, self._core, self._now, self._store = database, core, now, core.root.store
        self._progress = progress or (lambda *_: None)
        self.notices = [f"Not searched: {problem}" for problem in core.problems]

    def run(self, *, history: bool) -> None:
        core = self._core
        waiting = list(self._read(core.root.addenda, MAX_NOTE_BYTES))
        self._core_files()
        self._waiting(waiting)
        self._replaced_state(waiting)
        self._listed("episode", [(entry, EPISODES) for entry in live_episodes(core.root)], MAX_NOTE_BYTES)
        if history:
            self._archive()

    def _core_files(self) -> None:
        known, files = self._database.versions("core"), self._core.files
        for done, file in enumerate(files.values(), 1):
            key, version = f"core {file.number}", f"{file.name} {file.entry.version}"
            if known.pop(key, None) != version:
                self._database.update(key, file.name, "core", version, self._of_core(file))
            self._progress(done, len(files))
        for key in known:
            self._database.forget(key)

    def _of_core(self, file: CoreFile) -> Iterable[Passage]:
        if file.number in (0, 2):
            return passages.of_state(self._core.state) if file.number else passages.of_index(self._core.index)
        return passages.of_record(file.number, file.name, file.document.split())

    def _waiting(self, contents: Iterable[Content]) -> None:
        known = self._database.versions("waiting")
        for content in contents:
            key, version = _key("waiting", content.entry), _version_of(content)
            if known.pop(key, None) != version:
                self._database.update(key, content.entry.name, "waiting", version, self._of_note(content))
        for key in known:
            self._database.forget(key)

    def _archive(self) -> None:
        entries = Archive(self._store, self._core.archive).everything()
        files = [(entry, ARCHIVE) for entry in entries if stamp_of(entry.name) or entry.name.startswith("pass-")]
        episodes = archived_episodes(self._core.root, self._core.archive)
        self._listed("archive", files + [(entry, f"{ARCHIVE}/{EPISODES}") for entry in episodes], MAX_MANIFEST_BYTES)

    def _listed(self, place: str, files: Sequence[tuple[Entry, str]], limit: int) -> None:
        """Archived files and memlib's episodes are not meant to change, and are too many to read for each search.

        A listing must do for them. Each file is given with its folder's path.
        """
        known, folders = self._database.versions(place), {entry.id: folder for entry, folder in files}
        listed = {
            e.id: f"{e.name} {e.version} {e.size} {e.modified}"
            for e, _ in files
            if place == "archive" or episode_label(e.name)
        }
        due = [e for e, _ in files if e.id not in listed or known.pop(_key(place, e), None) != listed[e.id]]
        for done, content in enumerate(self._read(due, limit), 1):
            entry, folder = content.entry, folders[content.entry.id]
            key, version = _key(place, entry), listed.get(entry.id) or _version_of(content)
            parse = self._of_episode if folder != ARCHIVE else self._of_note if stamp_of(entry.name) else _of_manifest
            if known.pop(key, None) != version:
                self._database.update(key, f"{folder}/{entry.name}", place, version, parse(content))
            self._progress(done, len(due))
        for key in known:
            self._database.forget(key)

    def _replaced_state(self, waiting: Sequence[Content]) -> None:
        """Which state items the next pass will remove, so that they are not taken for current."""
        today = earliest_today(self._now)
        sources = [file.entry for number, file in self._core.files.items() if number in (0, 2)]
        version = digest(repr([today, *(e.version for e in sources), *((c.entry.name, _hash_of(c)) for c in waiting)]))
        if self._database.versions("view").get("state") == version:
            return
        state = CurrentState(self._core.state, self._core.routing)
        for note in sorted((note for content in waiting for note in self._notes(content)), key=in_order):
            state.apply(note)
        state.expire(today)
        gone = {wording(departure.text) for departure, _ in state.departures}
        live = {wording(text) for entry in state.entries.values() for _, text in entry.live()} if gone else set()
        self._database.set_replaced(sorted(gone - live))
        self._database.update("state", "", "view", version, ())

    def _read(self, entries: Sequence[Entry], limit: int) -> Iterator[Content]:
        for start in range(0, len(entries), BATCH):
            batch = entries[start : start + BATCH]
            for entry, content in zip(batch, self._store.read_many(batch, limit), strict=True):
                if isinstance(content, Unreachable) and not self._store.offline:
                    raise content
                if isinstance(content, Content):
                    yield content
                elif isinstance(content, StoreError) and not isinstance(content, NotFound):
                    self.notices.append(f"Not searched: {entry.name} cannot be read.")

    def _notes(self, content: Content) -> Iterator[Note]:
        entry = content.entry
        if tombstones := self._core.root.tombstones:
            from memlib.view.tombstones import screened_note

            content = screened_note(content, tombstones, self._now)
        with suppress(NotText):
            yield read_note(
                entry.name, entry.id, content.data, entry.modified, self._now, exported=entry.kind == "document"
            )

    def _of_note(self, content: Content) -> Iterator[Passage]:
        return (passage for note in self._notes(content) for passage in passages.of_note(note))

    def _of_episode(self, content: Content) -> Iterator[Passage]:
        if tombstones := self._core.root.tombstones:
            from memlib.view.tombstones import screened_episode

            content = screened_episode(content, tombstones)
        with suppress(NotText):
            yield from passages.of_episode(
                *read_episode(read_text(content.data), content.entry.name, content.entry.modified)
            )


def _of_manifest(content: Content) -> Iterator[Passage]:
    with suppress(ValueError):
        if manifest := read_manifest(content.data)[1]:
            yield from passages.of_manifest(manifest, read_text(content.data).split("\n"))


def _key(place: str, entry: Entry) -> str:
    return f"{place} {digest(entry.id)}"


def _version_of(content: Content) -> str:
    return f"{content.entry.name} {content.entry.version or _hash_of(content)}"


def _hash_of(content: Content) -> str:
    return digest(content.data.decode("latin-1"))
