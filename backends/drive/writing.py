"""Creating without ever doubling, and replacing without overwriting an edit."""

from __future__ import annotations

from contextlib import suppress
from io import BytesIO
from typing import Any

from memlib.backends.drive.api import Api, Call, together
from memlib.backends.drive.entries import (
    DOCUMENT,
    FIELDS,
    FOLDER,
    NATIVE,
    V2_FIELDS,
    Description,
    entry_of,
    from_v2,
    md5,
)
from memlib.backends.drive.failures import IdTaken
from memlib.backends.errors import Changed, Denied, Interrupted, NotFound, OutcomeUnknown, StoreError
from memlib.backends.store import Entry, check_name

ONE_REQUEST = 5_000_000
"""Drive asks for a resumable upload above this many bytes."""
_TRIES = 3


class Creator:
    """Drive refuses no name, but it does refuse an ID that is in use. So each create reserves one, and keeps it."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._unsettled: dict[tuple[str, str, str | None], str] = {}
        """The ID of each create that failed and may have landed, by its folder, name and hash."""

    def create(self, folder: str, name: str, data: bytes | None) -> Entry:
        """A file, or without data a folder. Repeating a create that failed gives its file, wherever that is by now."""
        check_name(name)
        key = folder, name, None if data is None else md5(data)
        reserved = self._unsettled.get(key)
        if reserved and (file := self._landed(reserved)):
            del self._unsettled[key]
            # A note may be archived before its filer hears of it. A folder is wanted for its place.
            if not file["trashed"] and (data is not None or entry_of(file)[1:3] == (name, folder)):
                return entry_of(file)
            reserved = None
        # Drive would put the file into a folder in the trash without complaint.
        _, id = together(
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
        return str(self._api.send(Call(self._api.files().generateIds(count=1, fields="ids"), "a new ID"))["ids"][0])

    def _landed(self, id: str) -> Description | None:
        with suppress(NotFound):
            return self._api.describe(id)
        return None

    def _send(self, id: str, folder: str, name: str, data: bytes | None) -> Description:
        type = FOLDER if data is None else "text/markdown" if name.endswith(".md") else "application/octet-stream"
        request = self._api.files().create(
            body={"id": id, "name": name, "parents": [folder], "mimeType": type},
            media_body=None if data is None else _media(data, type),
            fields=FIELDS,
            supportsAllDrives=True,
        )
        with suppress(IdTaken):
            return dict(self._api.send(Call(request, name, [folder]), write=True))
        with suppress(StoreError):
            return self._api.describe(id)
        raise OutcomeUnknown(f"Google Drive has taken {name}, but does not show it yet.")


def replace(api: Api, entry: Entry, data: bytes) -> Entry:
    """Only version 2 of the API has a precondition. Its etag also moves on a rename, so versions are compared here."""
    for _ in range(_TRIES):
        file = _describe(api, entry)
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


def enforces_versions(api: Api, scratch: Entry) -> bool:
    """Outdate the scratch file's etag with one write, and see whether a second that carries it is refused."""
    file = _describe(api, scratch)
    _upload(api, file, f"after version {file['version']}".encode(), None)
    try:
        _upload(api, file, b"stale", file["etag"])
    except Changed:
        return True
    return False


def _describe(api: Api, entry: Entry) -> Description:
    request = api.files("v2").get(fileId=entry.id, fields=V2_FIELDS, supportsAllDrives=True)
    return from_v2(api.send(Call(request, entry.name, [entry.id])))


def _upload(api: Api, file: Description, data: bytes, etag: str | None) -> Description:
    request = api.files("v2").update(
        fileId=file["id"],
        media_body=_media(data, file["mimeType"]),
        updateViewedDate=False,
        fields=V2_FIELDS,
        supportsAllDrives=True,
    )
    if etag:
        request.headers["If-Match"] = etag
    return from_v2(api.send(Call(request, file["name"], [file["id"]]), write=True))


def _media(data: bytes, type: str) -> Any:
    from googleapiclient.http import MediaIoBaseUpload

    return MediaIoBaseUpload(BytesIO(data), type, resumable=len(data) > ONE_REQUEST)
