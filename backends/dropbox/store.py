"""Dropbox as a store, without the retries, cache and outbox that all cloud stores share.

Dropbox would rather rename than refuse, so every write says that it must refuse. It gives a listing as a feed: first
what is there, then from any cursor what has changed.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cache, partial
from typing import Any, NamedTuple

from memlib.backends.cloud.retry import persist
from memlib.backends.dropbox.api import ROOT, SCHEME, DropboxAccount, child, content_hash, name_key, refusal
from memlib.backends.errors import (
    Changed,
    Denied,
    Interrupted,
    NameTaken,
    NotFound,
    OutcomeUnknown,
    StoreError,
    TooLarge,
)
from memlib.backends.store import (
    Content,
    Entry,
    Move,
    Remnant,
    Store,
    Traits,
    check_name,
    check_size,
    for_each,
    or_raise,
    outcome,
)
from memlib.clock import Clock
from memlib.local.invocation import runnable

FEW = 6
"""The most names that are looked up one by one, and not in a listing. Dropbox has no batch for that."""
MAX_UPLOAD = 150 * 1024 * 1024
_PAGE = 2000
BATCH = 1000
_JOB_PATIENCE = 120.0
_SUBJECT = "a batch of moves"


class DropboxStore(Store):
    """A folder in Dropbox, and everything below it."""

    traits = Traits(stable_ids=True, exclusive_create=True, lag=20)

    def __init__(self, account: DropboxAccount, root: str) -> None:
        self._account, self.root, self.location = account, root, f"{SCHEME}:{root}"

    def within(self, folder: Entry) -> DropboxStore:
        return DropboxStore(self._account, folder.id)

    def refresh(self) -> Sequence[str]:
        notices, self._account.notices = self._account.notices, []
        return notices

    def checksum(self, data: bytes) -> str:
        return content_hash(data)

    def list(self, folder: str) -> Sequence[Entry]:
        return list_folder(self._account, folder).entries

    def find(self, folder: str, name: str) -> Sequence[Entry]:
        return self._account.find(folder, name)

    def find_many(self, folder: str, names: Sequence[str]) -> dict[str, Sequence[Entry]]:
        if len(names) > FEW:
            listed = {name_key(entry.name): [entry] for entry in kept_listing(self._account, folder)}
            return {name: listed.get(name_key(name), []) for name in names}
        found: dict[str, Sequence[Entry]] = {}
        try:
            for name in names:
                found[name] = self.find(folder, name)
        except Interrupted:
            if not found:
                raise
        return found

    def stat(self, id: str) -> Entry:
        return self._account.stat(id)

    def read(self, entry: Entry, limit: int) -> Content:
        def fetch(client: Any) -> Content:
            if entry.kind == "document":
                result, response = client.files_export(entry.id, "markdown")
                metadata, export = result.file_metadata, result.export_metadata
                size, promised = export.size, export.export_hash
            else:
                metadata, response = client.files_download(entry.id)
                size, promised = metadata.size, metadata.content_hash
            with closing(response):
                check_size(entry.name, size, limit)
                data = response.content
            digest = content_hash(data)
            if promised not in (None, digest):
                raise Interrupted(f"{entry.name} was damaged on its way from Dropbox. Try again.")
            now = self._account.describe(metadata)
            return Content(now._replace(version=now.version or digest), data)

        check_size(entry.name, entry.size, limit)
        return self._account.call(entry.name, fetch)

    def create(self, folder: str, name: str, data: bytes) -> Entry:
        check_name(name)
        self._account.path_of(folder)
        return self._account.describe(self._upload(child(folder, name), name, data, None), folder)

    def replace(self, entry: Entry, data: bytes, *, in_place: bool = False) -> Entry:
        if entry.kind != "file" or not entry.version:
            raise Denied(f"{entry.name} is not a plain file, so it cannot be replaced.")
        result = outcome(self._upload, entry.id, entry.name, data, entry.version)
        if isinstance(result, NameTaken):
            # A move gives a file a new rev too, which is no reason to refuse while its bytes are the same.
            now = self.stat(entry.id)
            if entry.checksum and now.checksum == entry.checksum:
                result = outcome(self._upload, entry.id, entry.name, data, now.version)
        if isinstance(result, NameTaken):
            raise Changed(f"{entry.name} has changed in Dropbox since it was read.")
        return self._account.describe(or_raise(result))

    def _upload(self, address: str, name: str, data: bytes, rev: str | None) -> Any:
        """Upload a new file, or with `rev` replace that revision.

        Without `strict_conflict`, equal bytes pass for a create, and a stale rev revives a deleted file.
        """
        if len(data) > MAX_UPLOAD:
            raise TooLarge(f"{name} is over the {MAX_UPLOAD:,} bytes that memlib can upload. Put it there by hand.")

        def send(client: Any) -> Any:
            from dropbox.files import WriteMode

            mode = WriteMode.update(rev) if rev else WriteMode.add
            return client.files_upload(
                data, address, mode, autorename=False, mute=True, strict_conflict=True, content_hash=content_hash(data)
            )

        return self._account.call(name, send, write=True)

    def make_folder(self, folder: str, name: str) -> Entry:
        check_name(name)
        path = child(self._account.path_of(folder), name)  # This one route takes no ID.
        made = self._account.call(
            name, lambda client: client.files_create_folder_v2(path, autorename=False), write=True
        )
        return self._account.describe(made.metadata, folder)

    def move(self, entry: Entry, folder: str, name: str) -> Entry:
        return move_one(self._account, Move(entry, folder, name))

    def move_many(self, moves: Sequence[Move]) -> Sequence[Entry | StoreError]:
        return move_many(self._account, moves) if len(moves) > 1 else super().move_many(moves)

    def trash(self, entry: Entry) -> None:
        self._account.call(entry.name, lambda client: client.files_delete_v2(entry.id), write=True)

    def erase_traces(self, entries: Sequence[Entry]) -> Sequence[Remnant]:
        """Say what Dropbox keeps, since none of it can be erased from here.

        No route deletes a revision, and only the apps of Business teams may delete a file for good.
        """
        remedy = (
            f"To be rid of them sooner, copy the library to a new folder with {runnable('copy LOCATION --switch')}, "
            "delete the old folder, and at dropbox.com choose Deleted files > Permanently delete."
        )
        return [
            Remnant("Dropbox keeps earlier versions and deleted files for 30 days, or longer on some plans.", remedy)
        ]


class FolderListing(NamedTuple):
    """A folder's entries, and the cursor from which its feed of changes goes on."""

    entries: Sequence[Entry]
    cursor: str


def list_folder(account: DropboxAccount, folder: str) -> FolderListing:
    """List a folder from the start of its feed."""
    address = "" if folder == ROOT else folder
    first = account.call(folder, lambda client: client.files_list_folder(address, limit=_PAGE))
    try:
        return _follow_feed(account, folder, [], first)
    except Changed as error:
        raise Interrupted(f"{error} Try again.") from None


def kept_listing(account: DropboxAccount, folder: str) -> Sequence[Entry]:
    """List a folder by fetching only what has changed since this machine last asked."""
    key, path, listing = f"feed {folder}", account.path_of(folder), None
    if kept := account.cache.get(key):
        kept_path, cursor = json.loads(kept.data)
        # A cursor follows a path, which another folder may have taken since this one moved.
        if kept_path == path:
            with suppress(Changed, NotFound):
                listing = _follow_feed(account, folder, kept.entries, _next_page(account, folder, cursor))
    listing = listing or list_folder(account, folder)
    account.cache.put(key, listing.entries, json.dumps([path, listing.cursor]).encode())
    return listing.entries


def _follow_feed(account: DropboxAccount, folder: str, known: Sequence[Entry], page: Any) -> FolderListing:
    """Apply this page and all that follow. Raises `Changed` where Dropbox has dropped the cursor."""
    entries = {name_key(entry.name): entry for entry in known}
    while True:
        for metadata in page.entries:
            entries.pop(name_key(metadata.name), None)
            if hasattr(metadata, "id"):  # A deletion has only a name.
                entries[name_key(metadata.name)] = account.describe(metadata, folder)
        if not page.has_more:
            return FolderListing([*{entry.id: entry for entry in entries.values()}.values()], page.cursor)
        page = persist(Clock(), partial(_next_page, account, folder, page.cursor))


def _next_page(account: DropboxAccount, folder: str, cursor: str) -> Any:
    return account.call(folder, lambda client: client.files_list_folder_continue(cursor))


def move_one(account: DropboxAccount, move: Move) -> Entry:
    check_name(move.name)
    account.path_of(move.folder)
    source, target = move.entry.id, child(move.folder, move.name)
    try:
        moved = account.call(
            move.name, lambda client: client.files_move_v2(source, target, autorename=False), write=True
        )
    except StoreError as error:
        return _unless_there(account, move, error)
    return account.describe(moved.metadata, move.folder)


def move_many(account: DropboxAccount, moves: Sequence[Move]) -> Sequence[Entry | StoreError]:
    """Make the moves as batch jobs. Returns one result per move, in order.

    Dropbox locks the account for each write, so moves in parallel would fail.
    """
    results: dict[int, Entry | StoreError] = {}
    look_up = cache(lambda folder: outcome(account.path_of, folder))
    # Dropbox may refuse both of two moves to one name in a batch, so the later ones go by themselves.
    first: dict[tuple[str, str], int] = {}
    for place, move in enumerate(moves):
        if isinstance(failure := outcome(check_name, move.name) or look_up(move.folder), StoreError):
            results[place] = failure
        else:
            first.setdefault((move.folder, name_key(move.name)), place)
    batched = [*first.values()]
    for start in range(0, len(batched), BATCH):
        places = batched[start : start + BATCH]
        done = outcome(_move_batch, account, [moves[place] for place in places])
        results.update(zip(places, for_each(done, len(places)), strict=True))
    return [results.get(place) or outcome(move_one, account, move) for place, move in enumerate(moves)]


def _move_batch(account: DropboxAccount, moves: Sequence[Move]) -> Sequence[Entry | StoreError]:
    from dropbox.files import RelocationPath

    def launch(client: Any) -> Any:
        paths = [RelocationPath(move.entry.id, child(move.folder, move.name)) for move in moves]
        return client.files_move_batch_v2(paths, autorename=False)

    job = account.call(_SUBJECT, launch, write=True)
    parts = job.get_complete().entries if job.is_complete() else _await_job(account, job.get_async_job_id())
    return [
        account.describe(part.get_success(), move.folder)
        if part.is_success()
        else outcome(_unless_there, account, move, refusal(part, move.name))
        for move, part in zip(moves, parts, strict=True)
    ]


def _await_job(account: DropboxAccount, job: str) -> Any:
    """Wait for a batch job, and return the result of each move.

    The job runs whether or not it can be watched, so any failure here leaves its outcome unknown.
    """

    def check() -> Any:
        return account.call(_SUBJECT, lambda client: client.files_move_batch_check_v2(job))

    for _ in Clock().attempts(_JOB_PATIENCE):
        status = outcome(persist, Clock(), check)
        if isinstance(status, StoreError):
            break
        if status.is_complete():
            return status.get_complete().entries
    raise OutcomeUnknown(f"Dropbox did not confirm {_SUBJECT}.")


def _unless_there(account: DropboxAccount, move: Move, error: StoreError) -> Entry:
    """Return the moved entry if it is at its target after all; else raise the error.

    What holds the name may be this very file, put there by a job that outlived its reply.
    """
    if isinstance(error, NameTaken):
        for holder in account.find(move.folder, move.name):
            if (holder.id, holder.name) == (move.entry.id, move.name):
                return holder
    raise error
