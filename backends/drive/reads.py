"""Reading from Drive: listing a folder, finding names in it, and getting the bytes of a file, Doc or shortcut."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from memlib.backends.drive.api import (
    FIELDS,
    NATIVE,
    SHORTCUT,
    BadRequest,
    Description,
    DriveApi,
    DriveCall,
    NoSuchRange,
    entry_of,
    md5,
    read_patiently,
    target_of,
)
from memlib.backends.errors import Interrupted, NotFound, StoreError, Unreadable
from memlib.backends.store import Content, Entry, check_size

NAMES_PER_QUERY = 50
"""The most names in one search. Drive refuses a query that is too complex, without saying what that is."""

_TRIES = 3

_FENCE = re.compile(rb"[ \t>]*(`{3,}(?=[^`]*$)|~{3,})")
_ESCAPE_OR_CODE = re.compile(rb"\\([!-/:-@\[-`{-~])|(`++)(?:.*?(?<!`)\2(?!`))?")
_PADDING = re.compile(rb"(?:^&nbsp; *|  )(?=[\r\n]*$)")


class DriveSearch:
    """A search for what is in a folder and not in the trash, or only for what Drive takes to have one of some names.

    To Drive, listing a folder and finding a name in it are both searches.
    """

    def __init__(self, api: DriveApi, folder: str, names: Sequence[str] = ()) -> None:
        self._api, self._folder = api, folder
        self._query = f"{_literal(folder)} in parents and trashed = false"
        if names:
            self._query += f" and ({' or '.join(f'name = {_literal(name)}' for name in names)})"
        self._corpus = {"corpora": "allDrives"}

    def call(self, token: str | None = None) -> DriveCall:
        """Build the request for the first page, or for the page that the token names."""
        request = self._api.files().list(
            q=self._query,
            pageSize=1000,
            pageToken=token,
            fields=f"nextPageToken,incompleteSearch,files({FIELDS})",
            supportsAllDrives=True,
            includeItemsFromAllDrives=True,
            **self._corpus,
        )
        return DriveCall(request, f"the folder {self._folder}", [self._folder])

    def results(self, first_page: dict[str, Any] | None = None) -> list[Description]:
        """Return every match, once. A search that Drive calls incomplete is never passed off as the folder."""
        files = self._follow(first_page or self._api.send(self.call()))
        if files is None:
            # Searching all drives spares asking which one holds the folder, but Drive may give up on it.
            drive = self._api.describe(self._folder).get("driveId")
            self._corpus = {"corpora": "drive", "driveId": drive} if drive else {"corpora": "user"}
            files = self._follow(self._api.send(self.call()))
        if files is None:
            raise Interrupted("Google Drive lists only part of the folder just now. Try again later.")
        return files

    def _follow(self, page: dict[str, Any]) -> list[Description] | None:
        """Return the files of this page and all that follow, or None if Drive calls the search incomplete."""
        files = {}
        while not page.get("incompleteSearch"):
            files.update({file["id"]: self._api.noted(file) for file in page.get("files", ())})
            if not (token := page.get("nextPageToken")):
                return list(files.values())
            try:
                page = read_patiently(partial(self._page, token))
            except BadRequest:
                raise Interrupted("Google Drive lost its place in a listing. Try again.") from None
        return None

    def _page(self, token: str) -> Any:
        return self._api.send(self.call(token))


def all_named(api: DriveApi, folder: str, names: Sequence[str]) -> dict[str, list[Description]]:
    """Return the files of each name, in one batch. Names whose part was turned away for now are left out.

    Drive's own comparison may ignore case, so names are compared again here.
    """
    groups = [names[at : at + NAMES_PER_QUERY] for at in range(0, len(names), NAMES_PER_QUERY)]
    searches = [DriveSearch(api, folder, group) for group in groups]
    pages = api.send_all([search.call() for search in searches])
    found: dict[str, list[Description]] = {}
    for group, search, page in zip(groups, searches, pages, strict=True):
        if not isinstance(page, StoreError):
            files = search.results(page)
            found |= {name: [file for file in files if file["name"] == name] for name in group}
        elif not isinstance(page, Interrupted) or all(isinstance(other, StoreError) for other in pages):
            raise page
    return found


def _literal(text: str) -> str:
    """Quote text for a query."""
    escaped = text.replace("\\", "\\\\").replace("'", "\\'")
    return f"'{escaped}'"


def read(api: DriveApi, entry: Entry, limit: int) -> Content:
    """Return the bytes of a file, a Google Doc or a shortcut's target, with the version that they belong to."""
    if entry.kind == "document":
        return _export(api, entry, limit)
    if entry.checksum:
        return _download(api, entry, limit)
    file = api.describe(entry.id, entry.name)
    entry = entry_of(file)
    if entry.checksum:
        return _download(api, entry, limit)
    if file["mimeType"] != SHORTCUT:
        raise Unreadable(
            f"{entry.name} is a Google Drive {file['mimeType'].removeprefix(NATIVE)}, not a text file or a Doc. "
            "Put its text in a Markdown file."
        )
    try:
        target, data = read(api, entry_of(api.describe(target_of(file)[0])), limit)
    except NotFound:
        raise Unreadable(
            f"{entry.name} is a shortcut to a file that is gone, or not shared with this account. "
            "Restore that file, or remove the shortcut."
        ) from None
    return Content(entry._replace(size=target.size, version=target.version, checksum=target.checksum), data)


def _download(api: DriveApi, entry: Entry, limit: int) -> Content:
    check_size(entry.name, entry.size, limit)
    request = api.files().get_media(fileId=entry.id, supportsAllDrives=True)
    # The file may have grown since it was described. One byte past the limit is enough to tell.
    request.headers |= {"range": f"bytes=0-{limit}", "accept-encoding": "identity"}
    try:
        data = api.send(DriveCall(request, entry.name, [entry.id]))
    except NoSuchRange:
        data = b""
    check_size(entry.name, len(data), limit)
    if md5(data) != entry.checksum:
        entry = entry_of(api.describe(entry.id, entry.name))
        if md5(data) != entry.checksum:
            raise _changed_meanwhile(entry)
    return Content(entry, data)


def _export(api: DriveApi, entry: Entry, limit: int) -> Content:
    """Read a Google Doc as Markdown.

    A Doc has no hash, so an export belongs to a version only if the Doc had it both before and after.
    """
    for _ in range(_TRIES):
        request = api.files().export_media(fileId=entry.id, mimeType="text/markdown")
        export = api.send(DriveCall(request, entry.name, [entry.id]))
        before, entry = entry, entry_of(api.describe(entry.id, entry.name))
        if entry.version == before.version:
            data = unescaped(export)
            check_size(entry.name, len(data), limit)
            return Content(entry, data)
    raise _changed_meanwhile(entry)


def _changed_meanwhile(entry: Entry) -> Interrupted:
    return Interrupted(f"{entry.name} changed while it was being read. Try again.")


def unescaped(export: bytes) -> bytes:
    """Undo what the Markdown export of a Google Doc adds to its text.

    The export puts a backslash before whatever could be taken for markup, two spaces at a line break, and `&nbsp;` in
    an empty paragraph. It does none of this in what the Doc formats as code. Backticks that were mere text arrive
    escaped, and so does what is between them; only bare backticks mark code whose backslashes are the writer's own.
    """
    lines, fence = [], b""
    for line in export.splitlines(keepends=True):
        marks = _FENCE.match(line)
        if fence:
            if marks and marks[1].startswith(fence) and not line[marks.end() :].strip():
                fence = b""
        elif marks:
            fence = marks[1]
        else:
            line = _ESCAPE_OR_CODE.sub(lambda found: found[1] or found[0], _PADDING.sub(b"", line))
        lines.append(line)
    return b"".join(lines)
