"""OneDrive and SharePoint, through Microsoft Graph.

This module turns what follows `onedrive:` into a drive and an item: an ID, a path in the user's own drive, or the web
address of a SharePoint folder. `store` speaks of `items` through `api`, and `oauth` logs in.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

from memlib.backends import cloud
from memlib.backends.cloud.login import Talk, Vault, require_extra
from memlib.backends.errors import BadName, Interrupted, NameTaken, NotFound
from memlib.backends.onedrive.api import (
    OWN_SCOPES,
    SHARED_SCOPES,
    Graph,
    GraphCall,
    InvalidRequest,
    Json,
    garbled,
    reaches_shared,
)
from memlib.backends.onedrive.items import ID, ItemAddress, holdable
from memlib.backends.onedrive.store import OnedriveStore
from memlib.backends.store import Store, outcome

REGISTRATION = """\
Registering takes about eight steps, and a Microsoft Entra directory. A personal account has none until it signs up
for Azure, which asks for a payment card. A work or school account may need its administrator.

1. At https://entra.microsoft.com open App registrations, then New registration.
2. Choose accounts in any organizational directory and personal Microsoft accounts.
3. Add the redirect URI http://localhost for the platform "Public client/native (mobile & desktop)", and register.
4. Under Authentication, turn on "Allow public client flows".
5. Copy the Application (client) ID from the Overview, and run:
   memlib login onedrive --client-id ID
   For a library in a shared folder or SharePoint, add --shared. At work an administrator must consent to that."""

_FORMS = (
    "Give onedrive:/Notes, onedrive:<item ID>, onedrive:<drive ID>/<item ID>, or for SharePoint "
    "onedrive:https://<host>/sites/<site>/<library>/<folder>."
)


def connect(target: str, home: Path, *, create: bool) -> Store:
    """Open an ID without a request, or a path or SharePoint address by the ID that it first led to."""
    require_extra("onedrive", "msal")
    graph = Graph(Vault("onedrive", home))
    id = target
    if not is_id(target):
        id = cloud.resolved_once(f"onedrive:{target}", home, lambda: resolve(graph, target, create), again=create)
    return cloud.assemble(OnedriveStore(graph, id), "onedrive", home)


def login(vault: Vault, app: dict[str, str], talk: Talk) -> None:
    """Sign in through the browser, or with a code typed on another device, and keep the tokens.

    `app` may say whether `shared` folders are wanted, as "yes" or "no". Otherwise it asks for what the last login had.
    """
    require_extra("onedrive", "msal")
    from memlib.backends.onedrive.oauth import sign_in

    if app.get("client_secret"):
        talk.show("Microsoft takes no client secret from a desktop app, so it is neither sent nor kept.")
    earlier = outcome(vault.tokens)
    is_shared = app["shared"] == "yes" if "shared" in app else isinstance(earlier, dict) and reaches_shared(earlier)
    app = {key: value for key, value in app.items() if key not in ("client_secret", "shared")}
    vault.save(sign_in(app, SHARED_SCOPES if is_shared else OWN_SCOPES, talk), app)


def logout(vault: Vault) -> None:
    """Do nothing. Microsoft cannot revoke one token: its only call signs the user out of every app and device."""


def is_id(target: str) -> bool:
    """Tell whether the target is an item's ID, and so needs no request to resolve.

    `root` is only an alias: Graph never reports it as a parent, and takes no move to it.
    """
    return bool(ID.fullmatch(target)) and ItemAddress.of(target).item != "root"


def resolve(graph: Graph, target: str, create: bool) -> str:
    """Return the `<drive>/<item>` of a folder, through any shortcuts. With `create`, missing folders are made."""
    if target.startswith("https://"):
        drive, names = _document_library(graph, target)
    elif target.startswith("/"):
        drive, names = "", _names(target)
    elif ID.fullmatch(target):
        drive, names = ItemAddress.of(target).drive, []
    else:
        raise BadName(f"onedrive:{target} is not a location. {_FORMS}")
    for name in names:
        holdable(name)
    root = graph.call(GraphCall("GET", f"/drives/{drive}/root" if drive else "/me/drive/root", "the drive"))
    id = f"{_field(root.get('parentReference', {}), 'driveId')}/{_field(root, 'id')}"
    for name in names:
        id = _folder(OnedriveStore(graph, id), name, target, create)
    return id


def _folder(store: OnedriveStore, name: str, target: str, create: bool) -> str:
    """Return the `<drive>/<item>` of the folder of this name in the store's root, making it with `create`."""
    found = store.find(store.root, name)
    if not found and not create:
        raise NotFound(f"There is no folder {name} on the way to onedrive:{target}. Check the path and the account.")
    try:
        entry = found[0] if found else store.make_folder(store.root, name)
    except NameTaken:
        raise Interrupted(f"The folder {name} has just been made, and OneDrive does not show it yet.") from None
    if entry.kind != "folder":
        raise NotFound(f"{name} in onedrive:{target} is a file. Give the path of a folder.")
    return store.within(entry).location.removeprefix("onedrive:")


def _document_library(graph: Graph, address: str) -> tuple[str, Sequence[str]]:
    """Return the drive of the document library that a web address leads into, and the folders below it."""
    if not re.match(r"https://[a-zA-Z\d.-]+\.sharepoint\.com/(?!:)", address):
        raise BadName(f"That is a sharing link, or not the address of a SharePoint library. {_FORMS}")
    url = urlsplit(address)
    # A browser shows a library's view, with the open folder as `id`.
    names = _names(parse_qs(url.query).get("id", [re.sub(r"/Forms/[^/]*\.aspx$", "", unquote(url.path))])[0])
    depth = 2 if names and names[0].lower() in ("sites", "teams", "personal") else 0
    path = "".join(f"/{quote(name, safe='')}" for name in names[:depth])
    what = f"the site {url.hostname}{path}"
    try:
        site = graph.call(GraphCall("GET", f"/sites/{url.hostname}{path and ':'}{path}", what))
    except InvalidRequest as error:
        raise NotFound(f"{error} Check the address, and that you are logged in with a work account.") from None
    libraries = graph.pages(f"/sites/{_field(site, 'id')}/drives", what)
    wanted = names[depth].casefold() if len(names) > depth else None
    # The default library is called Documents, but its address ends in Shared Documents.
    for key in "webUrl", "name":
        for library in libraries:
            if unquote(_field(library, key).rpartition("/")[2]).casefold() == wanted:
                return _field(library, "id"), names[depth + 1 :]
    choices = ", ".join(sorted({_field(library, "name") for library in libraries})) or "it has none that you can see"
    raise NotFound(f"The address must go on from {what} to one of its libraries: {choices}.")


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name]


def _field(value: Json, key: str) -> str:
    if key not in value:
        raise garbled("the location", writes=False)
    return str(value[key])
