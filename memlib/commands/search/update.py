"""Bringing the index up to date. A file is known by its content, so an edit that keeps its size and time is seen."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from memlib.backends.errors import NotFound, StoreError
from memlib.backends.store import Content, Entry, read_all
from memlib.commands.search import passages
from memlib.commands.search.database import Database, IndexedFile
from memlib.commands.search.passages import Passage
from memlib.format.addendum import MAX_NOTE_BYTES
from memlib.format.encoding import NotText, read_text
from memlib.format.episode import episode_label, read_episode
from memlib.format.manifest import MAX_MANIFEST_BYTES, read_manifest
from memlib.format.names import ARCHIVE, EPISODES, INDEX_FILE, SHORT_TERM_FILE, digest, stamp_of
from memlib.progress import OnCount
from memlib.view.archive import Archive
from memlib.view.core import CoreFile
from memlib.view.episodes import archived_episodes, live_episodes
from memlib.view.notes import parse_notes, version_of
from memlib.view.view import View

BATCH = 64


class IndexUpdate:
    """One run of bringing the index up to a view. `notices` says what could not be indexed."""

    def __init__(self, database: Database, view: View, progress: OnCount | None = None) -> None:
        self._database, self._view, self._core, self._store = database, view, view.core, view.root.store
        self._progress = progress or (lambda *_: None)
        self.notices = [f"Not searched: {problem}" for problem in view.core.problems]

    def run(self, *, history: bool) -> None:
        """Index whatever has changed. With `history`, in the archive too."""
        self._core_files()
        self._waiting()
        self._listed("episode", [(entry, EPISODES) for entry in live_episodes(self._view.root)], MAX_NOTE_BYTES)
        if history:
            self._archive()

    def _core_files(self) -> None:
        known, files = self._database.versions("core"), self._core.files
        for done, file in enumerate(files.values(), 1):
            key, version = f"core {file.number}", f"{file.name} {file.entry.version}"
            if known.pop(key, None) != version:
                self._database.update(key, file.name, "core", version, self._of_core(key, file))
            self._progress(done, len(files))
        for key in known:
            for gone in key, *self._database.versions(f"part of {key}"):
                self._database.forget(gone)

    def _of_core(self, key: str, file: CoreFile) -> Iterable[Passage]:
        if file.number == INDEX_FILE:
            return passages.of_index(self._core.index)
        if file.number == SHORT_TERM_FILE:
            return passages.of_state(self._core.state)
        self._parts(f"part of {key}", file)
        return ()

    def _parts(self, kind: str, file: CoreFile) -> None:
        """Index a record part by part, so that a pass or an edit costs only what it changed."""
        from memlib.commands.search.parts import parts_of

        known = self._database.versions(kind)
        parts = list(parts_of(file, kind, known))
        new = (
            IndexedFile(part.key, file.name, "core", part.end, passages.of_record(file.number, file.name, part.record))
            for part in parts
            if part.record
        )
        self._database.replace(known.keys() - {part.key for part in parts}, new)
        self._database.move({part.key: part.start for part in parts})

    def _waiting(self) -> None:
        known = self._database.versions("waiting")
        for content in self._readable(self._view.waiting_files):
            key, version = _key("waiting", content.entry), version_of(content)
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
        """Index files that are not meant to change, going by their listing. Each is given with its folder's path.

        Archived files and memlib's episodes are too many to read for each search.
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
            key, version = _key(place, entry), listed.get(entry.id) or version_of(content)
            if known.pop(key, None) != version:
                self._database.update(key, f"{folder}/{entry.name}", place, version, self._of_listed(content, folder))
            self._progress(done, len(due))
        for key in known:
            self._database.forget(key)

    def _read(self, entries: Sequence[Entry], limit: int) -> Iterator[Content]:
        for start in range(0, len(entries), BATCH):
            yield from self._readable(read_all(self._store, entries[start : start + BATCH], limit, partial=True))

    def _readable(self, files: Iterable[tuple[Entry, Content | StoreError]]) -> Iterator[Content]:
        """Yield the files that could be read, and give notice of the others unless they are gone."""
        for entry, content in files:
            if isinstance(content, Content):
                yield content
            elif not isinstance(content, NotFound):
                self.notices.append(f"Not searched: {entry.name} cannot be read.")

    def _of_listed(self, content: Content, folder: str) -> Iterator[Passage]:
        if folder != ARCHIVE:
            return self._of_episode(content)
        return self._of_note(content) if stamp_of(content.entry.name) else _of_manifest(content)

    def _of_note(self, content: Content) -> Iterator[Passage]:
        for note in parse_notes([(content.entry, content)], self._view.now, self._view.root.tombstones).notes:
            yield from passages.of_note(note, self._core.routing)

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
