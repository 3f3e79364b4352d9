"""Dropbox, through its own SDK. The SDK is slow to import, so nothing here loads it before the first request."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from memlib.backends import cloud
from memlib.backends.cloud.login import Talk, Vault, require_extra
from memlib.backends.cloud.retry import MOST_PARALLEL_READS
from memlib.backends.dropbox.api import PORT, ROOT, SCHEME, SCOPES, DropboxAccount, DropboxLogin
from memlib.backends.dropbox.store import DropboxStore
from memlib.backends.errors import BadName
from memlib.backends.store import Store
from memlib.errors import MemlibError

REGISTRATION = f"""\
Registering is free, and takes about five minutes. On a team account, an admin may have to allow the app.

1. Open https://www.dropbox.com/developers/apps and choose Create app, Scoped access, Full Dropbox.
2. Under Permissions, tick {", ".join(SCOPES)}, and submit.
3. Under Settings, add the redirect URI http://localhost:{PORT}/ and copy the App key.
4. Run: memlib login dropbox --client-id APP_KEY"""


def connect(target: str, home: Path, *, create: bool) -> Store:
    """Open `id:abc`, `abc` or `/a/path`. Only a path that is new to this machine costs a request."""
    require_extra("dropbox", "dropbox")
    account = DropboxAccount(home)
    if target.startswith("/"):
        path = "/" + "/".join(filter(None, target.split("/")))
        root = ROOT
        if path != ROOT or create:
            root = cloud.resolved_once(
                f"{SCHEME}:{path}", home, lambda: account.folder_at(path, create=create), again=create
            )
    elif re.fullmatch(r"(id:)?[\w-]+", target, re.ASCII):
        root = f"id:{target.removeprefix('id:')}"
    else:
        raise BadName(f"{SCHEME}:{target} is neither an ID nor a path. A path starts with a slash: {SCHEME}:/Notes")
    return cloud.assemble(DropboxStore(account, root), SCHEME, home, MOST_PARALLEL_READS)


def login(vault: Vault, app: dict[str, str], talk: Talk) -> None:
    """Have the user grant access, and keep the tokens. After a failure any earlier login stands."""
    require_extra("dropbox", "dropbox")
    from memlib.backends.dropbox import oauth

    vault.save(oauth.authorize(app["client_id"], talk), {"client_id": app["client_id"]})


def logout(vault: Vault) -> None:
    """Revoke the grant at Dropbox, if it can be reached."""
    with suppress(MemlibError):
        require_extra("dropbox", "dropbox")
        DropboxLogin(vault).call("the login", lambda client: client.auth_token_revoke())
