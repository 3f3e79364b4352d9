"""Google Drive, through google-api-python-client. The SDK is imported when the first request needs it.

This module turns what a user types or pastes into a folder's ID. `store` does its `reads` and `writes` through `api`,
and `oauth` logs in.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

from memlib.backends import cloud
from memlib.backends.cloud import resolved_once
from memlib.backends.cloud.login import Talk, Vault, require_extra
from memlib.backends.cloud.pause import Pause
from memlib.backends.cloud.retry import MOST_PARALLEL_READS, persist
from memlib.backends.drive.api import FOLDER, ID, SCHEME, DriveApi, GoogleLogin, target_of
from memlib.backends.drive.reads import DriveSearch
from memlib.backends.drive.store import DriveStore
from memlib.backends.errors import BadName, NotFound
from memlib.clock import Clock

if TYPE_CHECKING:
    from memlib.backends.store import Store

REGISTRATION = """\
Registering is free, and takes about ten steps. Without Google Workspace it also takes a website of your own, or a
new login every seven days.

1. At https://console.cloud.google.com, create a project and enable the Google Drive API in it.
2. Under Google Auth Platform, choose Get started and name the app. Then choose its Audience:
   - With Google Workspace, Internal. Nothing more is needed.
   - With a website, External. Under Branding give a home page, a privacy policy and their domain. Only then does
     Publish app work, under Audience.
   - With neither, External. Under Audience add yourself as a test user. Each login then ends after seven days.
3. Under Clients, create a client of the type Desktop app, and copy its ID and secret.
4. Run: memlib login gdrive --client-id ID --client-secret SECRET"""

_MY_DRIVE = "root"


def connect(target: str, home: Path, *, create: bool) -> Store:
    """Open an ID, a folder's link, or a path from My Drive. Only a path costs a request."""
    _require_sdk()
    api = DriveApi(Vault(SCHEME, home))
    return cloud.assemble(
        DriveStore(api, folder_id(target, api, home, create=create)), SCHEME, home, MOST_PARALLEL_READS
    )


def login(vault: Vault, app: dict[str, str], talk: Talk) -> None:
    """Get the user's consent and save the tokens. A failure leaves any earlier login as it was."""
    _require_sdk()
    from memlib.backends.drive.oauth import obtain_tokens

    vault.save(obtain_tokens(app, talk), app)


def logout(vault: Vault) -> None:
    """Revoke the grant at Google, if it can be reached."""
    _require_sdk()
    GoogleLogin(vault, Pause(SCHEME, vault.home)).revoke()


def _require_sdk() -> None:
    require_extra("drive", "googleapiclient", "google_auth_oauthlib")


def folder_id(target: str, api: DriveApi, home: Path, *, create: bool) -> str:
    """Return the ID that a location names, and tell `api` its resource key. Raises `BadName` for no location."""
    if target.startswith("/"):
        return _resolve([name for name in target.split("/") if name], api, home, create)
    id, key = _parse(target.strip())
    if id == _MY_DRIVE:
        return _resolve([], api, home, create)
    if key:
        api.resource_keys[id] = key
    return id


def _parse(target: str) -> tuple[str, str]:
    """Return the ID and the resource key in a link, or in an ID with its query."""
    address, _, query = target.partition("#")[0].partition("?")
    id, parameters = address, dict(parse_qsl(query))
    if address.startswith("https://drive.google.com/"):
        path = urlsplit(address).path.rstrip("/")
        if folder := re.search(r"/folders/(?:[^/]+/)*([^/]+)$", path):
            id = folder[1]
        else:
            id = _MY_DRIVE if path.endswith("/my-drive") else parameters.get("id", "")
    key = parameters.get("resourcekey", "")
    if not ID.fullmatch(id) or (key and not ID.fullmatch(key)):
        raise BadName(
            f"{target!r} does not name a folder in Google Drive. Give the folder's link, {SCHEME}:<its ID>, "
            f"or its path from My Drive, such as {SCHEME}:/Notes."
        )
    return id, key


def _resolve(names: Sequence[str], api: DriveApi, home: Path, create: bool) -> str:
    """Return the ID of the folder at this path from My Drive. With `create`, missing folders are made."""
    location = f"{SCHEME}:/{'/'.join(names)}"

    def walk() -> str:
        id = str(api.describe(_MY_DRIVE)["id"])
        for name in names:
            if not (child := _child_folder(api, id, name)):
                raise NotFound(f"{location} does not exist: there is no folder {name!r}. Check the path.")
            id = child
        return id

    if not create:
        return resolved_once(location, home, walk, again=False)
    id = str(persist(Clock(), partial(api.describe, _MY_DRIVE))["id"])
    for name in names:
        id = persist(Clock(), partial(_child_folder, api, id, name)) or _make_folder(DriveStore(api, id), name, home)
    return resolved_once(location, home, lambda: id, again=True)


def _child_folder(api: DriveApi, parent: str, name: str) -> str | None:
    """Return the ID of the folder of this name, if there is one.

    A shortcut counts as its folder, since that is how a shared folder gets a place in My Drive. The parent is
    listed, because a search by name may miss for minutes a folder that another machine has made.
    """
    targets = (target_of(file) for file in DriveSearch(api, parent).results() if file["name"] == name)
    ids = sorted({id for id, type in targets if type == FOLDER})
    if len(ids) > 1:
        choices = " or ".join(f"{SCHEME}:{id}" for id in ids)
        raise BadName(f"Google Drive has {len(ids)} folders called {name!r} there. Choose one: {choices}.")
    return ids[0] if ids else None


def _make_folder(parent: DriveStore, name: str, home: Path) -> str:
    """Make a folder, and return its ID.

    A listing may not show yet what the last command made, so the ID is kept and looked at before another is made.
    """
    made = partial(
        resolved_once, f"{SCHEME}:{parent.root}/{name}", home, lambda: parent.make_folder(parent.root, name).id
    )
    id = made(again=False)
    try:
        folder = persist(Clock(), partial(parent.stat, id))
    except NotFound:
        return made(again=True)
    return id if (folder.parent, folder.name) == (parent.root, name) else made(again=True)
