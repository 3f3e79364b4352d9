"""Writing to Drive: creating without doubling, replacing without overwriting an edit, moving, and deleting for good."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any

from memlib.backends.cloud import erase_revisions
from memlib.backends.cloud.retry import persist
from memlib.backends.drive.api import (
    DOCUMENT,
    FIELDS,
    FOLDER,
    NATIVE,
    SHORTCUT,
    V2_FIELDS,
    BadRequest,
    Description,
    DriveApi,
    DriveCall,
    IdTaken,
    entry_of,
    from_v2,
    in_parallel,
    md5,
    read_patiently,
)
from memlib.backends.errors import Changed, Denied, Interrupted, NotFound, OutcomeUnknown, StoreError
from memlib.backends.store import Entry, Move, Remnant, check_name, or_raise, outcome
from memlib.clock import Clock

ONE_REQUEST = 5_000_000
"""The most bytes that are uploaded in one request. Above it, Drive asks for a resumable upload."""
_TRIES = 3

_TRASH = Remnant(
    "Google Drive's trash keeps the library's removed files for 30 days.",
    "At drive.google.com open Trash, also that of a shared drive, and choose Delete forever for them.",
)
_BY_HAND = (
    "As the owner, at drive.google.com choose File information > Manage versions for each file, and delete them. "
    "For a Doc, delete the Doc forever."
)


class FileCreator:
    """Creates files and folders so that a repeated create never makes a second one.

    Drive refuses no name, but it does refuse an ID that is in use. So each create reserves one, and keeps it.
    """

    def __init__(self, api: DriveApi) -> None:
        self._api = api
        self._unsettled: dict[tuple[str, str, str | None], str] = {}
        """The ID of each create that failed and may have landed, by its folder, name and hash."""

    def create(self, folder: str, name: str, data: bytes | None) -> Entry:
        """Create a file, or without data a folder.

        Repeating a create that failed gives its file, wherever that is by now.
        """
        check_name(name)
        key = folder, name, None if data is None else md5(data)
        reserved = self._unsettled.get(key)
        if reserved and (file := self._landed(reserved)):
            del self._unsettled[key]
            # A note may be archived before its filer hears of it. A folder is wanted for its place.
            if not file["trashed"]:
                entry = entry_of(file)
                if data is not None or (entry.parent, entry.name) == (folder, name):
                    return entry
            reserved = None
        # Drive would put the file into a folder in the trash without complaint.
        _, id = in_parallel(
            lambda: entry_of(self._api.describe(folder, f"the folder for {name}")).id,
            lambda: reserved or self._reserve(),
        )
        try:
            file = self._send(id, folder, name, data)
        except OutcomeUnknown:
            self._unsettled[key] = id
            raise
        self._unsettled.pop(key, None)
        return entry_of(file)

    def _reserve(self) -> str:
        return str(
            self._api.send(DriveCall(self._api.files().generateIds(count=1, fields="ids"), "a new ID"))["ids"][0]
        )

    def _landed(self, id: str) -> Description | None:
        with suppress(NotFound):
            return self._api.describe(id)
        return None

    def _send(self, id: str, folder: str, name: str, data: bytes | None) -> Description:
        file_type = "text/markdown" if name.endswith(".md") else "application/octet-stream"
        type = FOLDER if data is None else file_type
        request = self._api.files().create(
            body={"id": id, "name": name, "parents": [folder], "mimeType": type},
            media_body=None if data is None else _media(data, type),
            fields=FIELDS,
            supportsAllDrives=True,
        )
        with suppress(IdTaken):
            return dict(self._api.send(DriveCall(request, name, [folder]), write=True))
        with suppress(StoreError):
            return self._api.describe(id)
        raise OutcomeUnknown(f"Google Drive has taken {name}, but does not show it yet.")


def replace(api: DriveApi, entry: Entry, data: bytes) -> Entry:
    """Give the file new bytes if it is still `entry.version`; else raise `Changed`.

    Only version 2 of the API has a precondition. Its etag also moves on a rename, so versions are compared here.
    """
    for _ in range(_TRIES):
        file = _describe_v2(api, entry)
        now = entry_of(file)
        if file["mimeType"] == DOCUMENT:
            raise Denied(
                f"{entry.name} is a Google Doc, which memlib cannot edit. In the Doc choose File > Download > "
                "Markdown, upload that file to the same folder without converting it, and remove the Doc."
            )
        if file["mimeType"].startswith(NATIVE):
            raise Denied(
                f"{entry.name} is a Google Drive {file['mimeType'].removeprefix(NATIVE)}, which memlib cannot edit. "
                "Put a Markdown file in its place."
            )
        if now.version != entry.version:
            raise Changed(f"{entry.name} has changed since it was read.")
        with suppress(Changed):
            return entry_of(_upload(api, file, data, file["etag"]))
    raise Interrupted(f"The details of {entry.name} keep changing in Google Drive. Try again later.")


def enforces_versions(api: DriveApi, scratch: Entry) -> bool:
    """Tell whether Drive refuses a stale write.

    Outdate the scratch file's etag with one write, and see whether a second that carries it is refused.
    """
    file = _describe_v2(api, scratch)
    _upload(api, file, f"after version {file['version']}".encode(), None)
    try:
        _upload(api, file, b"stale", file["etag"])
    except Changed:
        return True
    return False


def _describe_v2(api: DriveApi, entry: Entry) -> Description:
    request = api.files("v2").get(fileId=entry.id, fields=V2_FIELDS, supportsAllDrives=True)
    return from_v2(api.send(DriveCall(request, entry.name, [entry.id])))


def _upload(api: DriveApi, file: Description, data: bytes, etag: str | None) -> Description:
    request = api.files("v2").update(
        fileId=file["id"],
        media_body=_media(data, file["mimeType"]),
        updateViewedDate=False,
        fields=V2_FIELDS,
        supportsAllDrives=True,
    )
    if etag:
        request.headers["If-Match"] = etag
    return from_v2(api.send(DriveCall(request, file["name"], [file["id"]]), write=True))


def _media(data: bytes, type: str) -> Any:
    from googleapiclient.http import MediaIoBaseUpload

    return MediaIoBaseUpload(BytesIO(data), type, resumable=len(data) > ONE_REQUEST)


def move_all(api: DriveApi, moves: Sequence[Move]) -> list[Entry | StoreError]:
    """Move and rename in batches. Returns one result per move, in order.

    Everything is looked at first, because Drive would move a file out of the trash or into it without complaint, and
    must be told which folder a file is leaving.
    """
    folders = {move.folder: f"the folder for {move.name}" for move in moves if move.folder != move.entry.parent}
    now = _look_at(api, folders | {move.entry.id: move.entry.name for move in moves})
    calls = [outcome(_move_call, api, move, now) for move in moves]
    replies = iter(api.send_all([call for call in calls if isinstance(call, DriveCall)], write=True))
    return [_entry(next(replies)) if isinstance(call, DriveCall) else call for call in calls]


def _look_at(api: DriveApi, names: Mapping[str, str]) -> dict[str, Entry | StoreError]:
    """Describe these IDs as they are now. `names` gives what an error calls each."""
    now: dict[str, Entry | StoreError] = {}

    def ask() -> None:
        ids = [id for id in names if id not in now]
        replies = api.send_all([api.describe_call(id, names[id]) for id in ids])
        now.update({id: _entry(got) for id, got in zip(ids, replies, strict=True) if not isinstance(got, Interrupted)})
        if failures := [reply for reply in replies if isinstance(reply, Interrupted)]:
            raise failures[0]

    failure = outcome(read_patiently, ask)
    return dict.fromkeys(names, failure) | now if failure else now


def _move_call(api: DriveApi, move: Move, now: Mapping[str, Entry | StoreError]) -> DriveCall:
    check_name(move.name)
    entry = or_raise(now[move.entry.id])
    or_raise(now.get(move.folder))
    parents = {} if entry.parent == move.folder else {"addParents": move.folder, "removeParents": entry.parent or None}
    request = api.files().update(
        fileId=entry.id, body={"name": move.name}, fields=FIELDS, supportsAllDrives=True, **parents
    )
    return DriveCall(request, entry.name, [entry.id, entry.parent, move.folder])


def _entry(reply: object) -> Entry | StoreError:
    return reply if isinstance(reply, StoreError) else outcome(entry_of, reply)


def delete_file(api: DriveApi, entry: Entry) -> bool:
    """Delete a file for good.

    Returns False if this account may not: that takes the owner, or a shared drive's manager.
    """
    file = api.describe(entry.id, entry.name)
    entry_of(file)
    if file["mimeType"] == SHORTCUT:
        raise Denied(f"{entry.name} is a shortcut, and its text is in another file. Edit or delete that one in Drive.")
    with suppress(Denied):
        api.send(
            DriveCall(api.files().delete(fileId=entry.id, supportsAllDrives=True), entry.name, [entry.id]), write=True
        )
        return True
    return False


def erase_traces(api: DriveApi, entries: Sequence[Entry]) -> Sequence[Remnant]:
    """Delete the files' old revisions, and return what stays."""
    return [*erase_revisions(entries, partial(_old_revisions, api), partial(_delete_revision, api), _BY_HAND), _TRASH]


def _old_revisions(api: DriveApi, entry: Entry) -> Sequence[str]:
    """Return the IDs of a file's revisions, without the current one.

    Drive would delete the current revision too, and so undo an edit. Two answers must agree on which that is.
    """
    if entry.kind == "document":
        raise Denied("Google Drive cannot delete the versions of a Doc.")
    ids, token = list[str](), None
    while token != "":
        fields = "nextPageToken,revisions(id)"
        request = api.revisions().list(fileId=entry.id, pageSize=1000, pageToken=token, fields=fields)
        page = read_patiently(partial(api.send, DriveCall(request, entry.name, [entry.id])))
        ids += [revision["id"] for revision in page.get("revisions", ())]
        token = page.get("nextPageToken", "")
    file = api.describe(entry.id, entry.name)
    if not (current := file.get("headRevisionId")):
        raise Denied("Google Drive deletes the versions of uploaded files only, and not through a shortcut.")
    if ids[-1:] != [current] or entry_of(file).modified < entry.modified:
        raise Interrupted(f"Google Drive does not show the latest version of {entry.name} yet. Try again later.")
    return [id for id in ids if id != current]


def _delete_revision(api: DriveApi, entry: Entry, id: str) -> None:
    """Delete one revision, pinning it first if Drive insists.

    Google describes deleting only for pinned revisions. A pin is for ever, so only an owner's last resort.
    """
    names = {"fileId": entry.id, "revisionId": id}

    def send(request: object) -> None:
        persist(Clock(), partial(api.send, DriveCall(request, entry.name, [entry.id]), write=True))

    try:
        send(api.revisions().delete(**names))
    except (BadRequest, Denied):
        rights = api.files().get(fileId=entry.id, fields="capabilities(canDelete)", supportsAllDrives=True)
        if not api.send(DriveCall(rights, entry.name, [entry.id])).get("capabilities", {}).get("canDelete"):
            raise
        send(api.revisions().update(**names, body={"keepForever": True}, fields="id"))
        try:
            send(api.revisions().delete(**names))
        except (BadRequest, Denied) as error:
            raise Denied(f"{error} One is now marked Keep forever, and will not expire by itself.") from None
