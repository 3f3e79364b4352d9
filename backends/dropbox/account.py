"""What every store on one Dropbox account shares: the connection, the folders seen so far and the cache."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from memlib.backends.cloud.cache_files import CacheFiles
from memlib.backends.cloud.login import Vault
from memlib.backends.dropbox.api import DropboxLogin
from memlib.backends.dropbox.app import SCHEME
from memlib.backends.dropbox.entries import ROOT, ROOT_ENTRY, Describer, child
from memlib.backends.errors import BadName, NameTaken, NotFound
from memlib.backends.store import Entry, check_name


class Account:
    def __init__(self, home: Path) -> None:
        self.cache = CacheFiles(home / "cache" / SCHEME)
        self.describe = Describer().entry
        self.call = DropboxLogin(Vault(SCHEME, home)).call

    def stat(self, id: str) -> Entry:
        return ROOT_ENTRY if id == ROOT else self.describe(self._metadata(id))

    def find(self, folder: str, name: str) -> Sequence[Entry]:
        try:
            check_name(name)
            return [self.describe(self._metadata(child(folder, name)), folder)]
        except (BadName, NotFound):
            return []

    def path_of(self, folder: str) -> str:
        """Where the folder is now, or `NotFound`.

        Ask before every write into it: Dropbox makes missing parents, and so might bring a deleted folder back.
        """
        return ROOT if folder == ROOT else str(self._folder(folder).path_lower)

    def folder_at(self, path: str, *, create: bool) -> str:
        """The ID of the folder at this path. With `create`, it and its parents are made where they are missing."""
        try:
            return str(self._folder(path).id)
        except NotFound:
            if not create:
                raise
        with suppress(NameTaken):
            self.call(path, lambda client: client.files_create_folder_v2(path, autorename=False), write=True)
        return str(self._folder(path).id)

    def _folder(self, address: str) -> Any:
        metadata = self._metadata(address)
        if self.describe(metadata).kind != "folder":
            raise NotFound(f"{address} is a file in Dropbox, not a folder.")
        if not metadata.path_lower:
            raise NotFound(f"{metadata.name} is shared with you but is not in your Dropbox. Add it at dropbox.com.")
        return metadata

    def _metadata(self, address: str) -> Any:
        if not address.startswith(("id:", "/")):
            raise NotFound(f"{address} is not a Dropbox ID.")
        return self.call(address, lambda client: client.files_get_metadata(address))
