"""One drive as a store, without the retries, cache and outbox that all cloud stores share.

Graph overwrites a taken name by default, so every create and move tells it to fail.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from urllib.parse import quote

from memlib.backends.cloud import erase_revisions
from memlib.backends.errors import Changed, Denied, Interrupted, NotFound, StoreError, Unreadable
from memlib.backends.onedrive.api import (
    EditConflict,
    Graph,
    GraphCall,
    InvalidRequest,
    Json,
    UnsureEditConflict,
    checked,
    garbled,
)
from memlib.backends.onedrive.items import (
    SELECT,
    ItemAddress,
    can_hold,
    content_tag,
    entry_of,
    holdable,
    quick_xor_hash,
)
from memlib.backends.store import Content, Entry, Move, Remnant, Store, Traits, check_size, or_raise, outcome

CONFLICT = "@microsoft.graph.conflictBehavior"
SIMPLE_LIMIT = 4_000_000
"""The lowest limit that Microsoft has documented for an upload without a session."""
UNIT = 320 * 1024
CHUNK = 100 * UNIT

_BIN = Remnant(
    "OneDrive's recycle bin keeps the library's removed files, and may keep deleted versions.",
    "Delete them there, and on a work account in the second-stage bin too. A retention policy can keep copies that "
    "only an administrator can remove.",
)
_BY_HAND = "On OneDrive's website, open each file's Version history and delete them."


class OnedriveStore(Store):
    """A folder in OneDrive or SharePoint, and everything below it."""

    traits = Traits(stable_ids=True, exclusive_create=True, lag=20)

    def __init__(self, graph: Graph, id: str) -> None:
        """Open the store at `id`, which is `<drive>/<item>`, or an item in the user's own drive."""
        self._graph = graph
        self._drive, self.root = ItemAddress.of(id)
        self.location = f"onedrive:{id}"

    def within(self, folder: Entry) -> Store:
        return OnedriveStore(self._graph, str(self._at(folder.id)))

    def list(self, folder: str) -> Sequence[Entry]:
        try:
            items = self._graph.pages(f"{self._at(folder).path}/children?$top=1000&{SELECT}", f"the folder {folder}")
        except InvalidRequest:
            self._require_folder(folder)
            raise
        if not items and folder == self.root and not self._drive:
            self._require_folder(folder)
        entries = (entry_of(item, folder) for item in items if "deleted" not in item)
        return [*{entry.id: entry for entry in entries}.values()]

    def find(self, folder: str, name: str) -> Sequence[Entry]:
        return _found(outcome(self._graph.call, self._lookup(folder, name)), folder) if can_hold(name) else []

    def find_many(self, folder: str, names: Sequence[str]) -> dict[str, Sequence[Entry]]:
        """Find the names in one batch, leaving out those whose part failed."""
        found: dict[str, Sequence[Entry]] = {name: [] for name in names if not can_hold(name)}
        asked = [name for name in dict.fromkeys(names) if name not in found]
        failures = []
        for name, result in zip(asked, self._graph.batch([self._lookup(folder, name) for name in asked]), strict=True):
            try:
                found[name] = _found(result, folder)
            except Interrupted as error:
                failures.append(error)
        if failures and not found:
            raise failures[0]
        return found

    def stat(self, id: str) -> Entry:
        return entry_of(self._item(id), id)

    def read(self, entry: Entry, limit: int) -> Content:
        if entry.kind == "folder":
            raise Unreadable(f"{entry.name} is a folder.")
        check_size(entry.name, entry.size, limit)
        data = self._graph.download(f"{self._at(entry.id).path}/content", entry.name, limit)
        if _holds(entry, data):
            return Content(entry, data)
        now = self.stat(entry.id)
        # Where the drive has no hash yet, bytes fetched between two sightings of one version are that version's.
        if _holds(now, data) or (not now.checksum and (now.version, now.size) == (entry.version, len(data))):
            return Content(now, data)
        if not now.checksum and now.version != entry.version:
            return self.read(now, limit)
        raise Interrupted(f"The bytes of {entry.name} are not yet the ones that OneDrive describes. Try again.")

    def create(self, folder: str, name: str, data: bytes) -> Entry:
        path = self._at(folder).child(holdable(name))
        if len(data) > SIMPLE_LIMIT:
            item = UploadSession(self._graph, path, name).send(data)
        else:
            item = self._graph.call(GraphCall("PUT", f"{path}/content?{CONFLICT}=fail", name, data))
        return entry_of(item, folder, written=True)

    def replace(self, entry: Entry, data: bytes, *, in_place: bool = False) -> Entry:
        """Give the file new bytes if it is still `entry.version`; else raise `Changed`.

        The hashes are compared here. The service then refuses the write if the file has changed since that look.
        """
        upload = self._begin_replacing(entry)
        try:
            if data:
                # Graph does not promise to compare again at the last byte, which may be minutes later.
                item = upload.send(data, before_the_end=lambda: self._unchanged(entry))
            else:
                # A session cannot carry an empty file. It has served to compare the versions.
                upload.cancel()
                path = f"{self._at(entry.id).path}/content"
                item = self._graph.call(GraphCall("PUT", path, entry.name, data, upload.if_match))
        except UnsureEditConflict as conflict:
            if _holds(now := self.stat(entry.id), data):
                return now
            self._unchanged(entry)
            raise Interrupted(str(conflict)) from None
        return entry_of(item, entry.id, written=True)

    def enforces_versions(self, entry: Entry) -> bool:
        """Tell whether Graph itself refuses a stale write. This overwrites the file, which must be scratch."""
        path, stale = self._at(entry.id).path, self._item(entry.id)["eTag"]
        self._graph.call(GraphCall("PUT", f"{path}/content", entry.name, f"after {stale}".encode()))
        try:
            UploadSession(self._graph, path, entry.name, stale).cancel()
        except EditConflict:
            return True
        return False

    def make_folder(self, folder: str, name: str) -> Entry:
        body = {"name": holdable(name), "folder": {}, CONFLICT: "fail"}
        item = self._graph.call(GraphCall("POST", f"{self._at(folder).path}/children", name, body))
        return entry_of(item, folder, written=True)

    def move(self, entry: Entry, folder: str, name: str) -> Entry:
        return entry_of(self._graph.call(self._move_call(Move(entry, folder, name))), entry.id, written=True)

    def move_many(self, moves: Sequence[Move]) -> Sequence[Entry | StoreError]:
        calls = [outcome(self._move_call, move) for move in moves]
        sent = iter(self._graph.batch([call for call in calls if isinstance(call, GraphCall)]))
        results = [next(sent) if isinstance(call, GraphCall) else call for call in calls]
        return [outcome(_moved, result, move) for move, result in zip(moves, results, strict=True)]

    def trash(self, entry: Entry) -> None:
        self._graph.call(GraphCall("DELETE", self._own(entry).path, entry.name))

    def erase(self, entry: Entry) -> None:
        """Delete a file for good, or else trash it.

        Personal accounts have not always had `permanentDelete`, and a work account's policy can forbid it.
        """
        try:
            self._graph.call(GraphCall("POST", f"{self._own(entry).path}/permanentDelete", entry.name))
        except (Denied, InvalidRequest, NotFound):
            self.trash(entry)

    def erase_traces(self, entries: Sequence[Entry]) -> Sequence[Remnant]:
        return _erase_versions(self._graph, self._at, entries)

    def checksum(self, data: bytes) -> str:
        return quick_xor_hash(data)

    def _at(self, id: str) -> ItemAddress:
        return ItemAddress.of(id, self._drive)

    def _own(self, entry: Entry) -> ItemAddress:
        """Return the address of an entry that is to be moved or removed, or raise `Denied` for a shortcut.

        A shortcut's ID is that of the shared folder, which must not be moved or removed in its place.
        """
        address = self._at(entry.id)
        if address.drive != self._at(entry.parent).drive:
            raise Denied(f"{entry.name} is a shortcut to something shared. Move or remove it in OneDrive itself.")
        return address

    def _item(self, id: str) -> Json:
        try:
            return self._graph.call(GraphCall("GET", f"{self._at(id).path}?{SELECT}", f"the ID {id}"))
        except InvalidRequest as error:
            raise NotFound(str(error)) from None

    def _require_folder(self, id: str) -> None:
        """Raise `NotFound` if the ID is a file's or a shortcut's. Graph lists a shortcut as empty, or refuses to."""
        entry = self.stat(id)
        if entry.kind != "folder":
            raise NotFound(f"{entry.name} is a file. Give the ID of a folder.")
        if self._at(entry.id).drive != self._at(id).drive:
            raise NotFound(f"{id} is only a shortcut to the shared folder {entry.name}. Use onedrive:{entry.id}.")

    def _lookup(self, folder: str, name: str) -> GraphCall:
        return GraphCall("GET", f"{self._at(folder).child(name)}?{SELECT}", name)

    def _move_call(self, move: Move) -> GraphCall:
        source, target = self._own(move.entry), self._at(move.folder)
        if source.drive != target.drive:
            raise Denied(f"{move.entry.name} cannot be moved into a folder that belongs to another drive.")
        body = {"name": holdable(move.name), "parentReference": {"id": target.item}}
        return GraphCall("PATCH", f"{source.path}?{CONFLICT}=fail", move.name, body)

    def _begin_replacing(self, entry: Entry) -> UploadSession:
        """Open an upload session that replaces `entry.version`, or raise `Changed`.

        Graph at times refuses a tag that is current. A fresh look tells, and gives the other tag to try.
        """
        if not entry.version:
            raise Changed(f"{entry.name} must be read before it is replaced.")
        path = self._at(entry.id).path
        with suppress(EditConflict):
            return UploadSession(self._graph, path, entry.name, self._unchanged(entry)["eTag"])
        return UploadSession(self._graph, path, entry.name, content_tag(self._unchanged(entry)))

    def _unchanged(self, entry: Entry) -> Json:
        """Return the item as it is now, or raise `Changed` if it is no longer `entry.version`."""
        item = self._item(entry.id)
        # An entry from before the drive had worked out the file's hash has the tag for its version.
        if entry.version not in (entry_of(item, entry.id).version, content_tag(item)):
            raise Changed(f"{entry.name} has changed on OneDrive since it was read.")
        return item


def _holds(entry: Entry, data: bytes) -> bool:
    return entry.size == len(data) and entry.checksum == quick_xor_hash(data)


def _found(result: Json | StoreError, folder: str) -> Sequence[Entry]:
    with suppress(NotFound):
        return [entry_of(or_raise(result), folder)]
    return []


def _moved(result: Json | StoreError, move: Move) -> Entry:
    return entry_of(or_raise(result), move.entry.id, written=True)


class UploadSession:
    """The way to send a large file, and the only write of content for which Graph documents `If-Match`.

    Nothing changes in the drive until the last byte arrives.
    """

    def __init__(self, graph: Graph, path: str, what: str, if_match: str | None = None) -> None:
        """Open a session that replaces the version `if_match`, or without one makes a new file."""
        self._http, self._what, self.if_match = graph.http, what, if_match
        body = {"item": {CONFLICT: "replace" if if_match else "fail"}}
        self._url = graph.call(GraphCall("POST", f"{path}/createUploadSession", what, body, if_match)).get(
            "uploadUrl", ""
        )
        if not self._url:
            raise garbled(what, writes=False)

    def send(self, data: bytes, before_the_end: Callable[[], object] = lambda: None) -> Json:
        """Send at least one byte, and return the item. A long upload can be stopped by raising in `before_the_end`."""
        tail = (len(data) - 1) // UNIT * UNIT
        try:
            for start, end in pairwise([*range(0, tail, CHUNK), tail]):
                self._put(data, start, end)
            if tail:
                before_the_end()
            return self._put(data, tail, len(data))
        except StoreError:
            self.cancel()
            raise

    def cancel(self) -> None:
        """Close the session without a file. A session that is left open can hold the file's name until it expires."""
        with suppress(StoreError):
            self._http.send("DELETE", self._url, {}, writes=False)

    def _put(self, data: bytes, start: int, end: int) -> Json:
        headers, last = {"Content-Range": f"bytes {start}-{end - 1}/{len(data)}"}, end == len(data)
        reply = self._http.send("PUT", self._url, headers, data[start:end], writes=last)
        if reply.status in (401, 404, 416):
            raise Interrupted(f"OneDrive dropped the upload of {self._what} ({reply.status}). Try again.")
        return checked(reply, self._what, writes=last).body


def _erase_versions(graph: Graph, at: Callable[[str], ItemAddress], entries: Sequence[Entry]) -> Sequence[Remnant]:
    """Delete the files' old versions, and return what stays. Graph does that for work and school accounts only."""

    def old(entry: Entry) -> Sequence[str]:
        """Return the old versions' IDs. The current one comes first, and Graph does not delete it."""
        return [version["id"] for version in graph.pages(f"{at(entry.id).path}/versions", entry.name)[1:]]

    def delete(entry: Entry, id: str) -> None:
        try:
            graph.call(GraphCall("DELETE", f"{at(entry.id).path}/versions/{quote(id, safe='')}", entry.name))
        except InvalidRequest:
            raise Denied("OneDrive lets no program delete them, as is usual on a personal account.") from None

    return [*erase_revisions(entries, old, delete, _BY_HAND), _BIN]
