"""A folder's listing, which Dropbox gives as a feed: first what is there, then from any cursor what has changed."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from memlib.backends.cloud.retry import persist
from memlib.backends.dropbox.account import Account
from memlib.backends.dropbox.entries import ROOT, name_key
from memlib.backends.errors import Changed, Interrupted, NotFound
from memlib.backends.store import Entry
from memlib.clock import Clock

_PAGE = 2000


class Listing(NamedTuple):
    entries: Sequence[Entry]
    cursor: str


def list_folder(account: Account, folder: str) -> Listing:
    address = "" if folder == ROOT else folder
    first = account.call(folder, lambda client: client.files_list_folder(address, limit=_PAGE))
    try:
        return _follow(account, folder, [], first)
    except Changed as error:
        raise Interrupted(f"{error} Try again.") from None


def kept_listing(account: Account, folder: str) -> Sequence[Entry]:
    """The whole folder, for the price of what has changed since this machine last asked."""
    key, path, listing = f"feed {folder}", account.path_of(folder), None
    if kept := account.cache.get(key):
        kept_path, cursor = json.loads(kept.data)
        # A cursor follows a path, which another folder may have taken since this one moved.
        if kept_path == path:
            with suppress(Changed, NotFound):
                listing = _follow(account, folder, kept.entries, _next_page(account, folder, cursor))
    listing = listing or list_folder(account, folder)
    account.cache.put(key, listing.entries, json.dumps([path, listing.cursor]).encode())
    return listing.entries


def _follow(account: Account, folder: str, known: Sequence[Entry], page: Any) -> Listing:
    """Apply this page and all that follow. Raises `Changed` where Dropbox has dropped the cursor."""
    entries = {name_key(entry.name): entry for entry in known}
    while True:
        for metadata in page.entries:
            entries.pop(name_key(metadata.name), None)
            if hasattr(metadata, "id"):  # A deletion has only a name.
                entries[name_key(metadata.name)] = account.describe(metadata, folder)
        if not page.has_more:
            return Listing([*{entry.id: entry for entry in entries.values()}.values()], page.cursor)
        page = persist(Clock(), partial(_next_page, account, folder, page.cursor))


def _next_page(account: Account, folder: str, cursor: str) -> Any:
    return account.call(folder, lambda client: client.files_list_folder_continue(cursor))
