"""Listing a folder and finding names in it, which to Drive are both searches."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from memlib.backends.drive.api import Api, Call, patiently
from memlib.backends.drive.entries import FIELDS, Description
from memlib.backends.drive.failures import BadRequest
from memlib.backends.errors import Interrupted, StoreError

NAMES_PER_QUERY = 50
"""Drive refuses a query that is too complex, without saying what that is."""


class Search:
    """What is in a folder and not in the trash, or only what Drive takes to have one of some names."""

    def __init__(self, api: Api, folder: str, names: Sequence[str] = ()) -> None:
        self._api, self._folder = api, folder
        self._query = f"{_literal(folder)} in parents and trashed = false"
        if names:
            self._query += f" and ({' or '.join(f'name = {_literal(name)}' for name in names)})"
        self._corpus = {"corpora": "allDrives"}

    def call(self, token: str | None = None) -> Call:
        request = self._api.files().list(
            q=self._query,
            pageSize=1000,
            pageToken=token,
            fields=f"nextPageToken,incompleteSearch,files({FIELDS})",
            supportsAllDrives=True,
            includeItemsFromAllDrives=True,
            **self._corpus,
        )
        return Call(request, f"the folder {self._folder}", [self._folder])

    def results(self, first_page: dict[str, Any] | None = None) -> list[Description]:
        """Every match, once. A search that Drive calls incomplete is never passed off as the folder."""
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
        files = {}
        while not page.get("incompleteSearch"):
            files.update({file["id"]: self._api.noted(file) for file in page.get("files", ())})
            if not (token := page.get("nextPageToken")):
                return list(files.values())
            try:
                page = patiently(partial(self._page, token))
            except BadRequest:
                raise Interrupted("Google Drive lost its place in a listing. Try again.") from None
        return None

    def _page(self, token: str) -> Any:
        return self._api.send(self.call(token))


def named(api: Api, folder: str, name: str) -> list[Description]:
    """Drive's own comparison may ignore case, so names are compared again here."""
    return [file for file in Search(api, folder, [name]).results() if file["name"] == name]


def all_named(api: Api, folder: str, names: Sequence[str]) -> dict[str, list[Description]]:
    """The same for many names, in one batch. Those whose part was turned away for now are left out."""
    groups = [names[at : at + NAMES_PER_QUERY] for at in range(0, len(names), NAMES_PER_QUERY)]
    searches = [Search(api, folder, group) for group in groups]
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
    escaped = text.replace("\\", "\\\\").replace("'", "\\'")
    return f"'{escaped}'"
