"""Google Drive, through google-api-python-client. The SDK is imported when the first request needs it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from memlib.backends import cloud
from memlib.backends.cloud.login import Talk, Vault, require_extra
from memlib.backends.cloud.retry import MOST_PARALLEL_READS
from memlib.backends.drive.api import SCHEME, Api
from memlib.backends.drive.grant import GoogleLogin
from memlib.backends.drive.locations import folder_id
from memlib.backends.drive.store import DriveStore

if TYPE_CHECKING:
    from memlib.backends.store import Store

REGISTRATION = """\
Google lets a program into Drive only through an app that you register, once:

1. At https://console.cloud.google.com, create a project and enable the Google Drive API in it.
2. Under Google Auth Platform, fill in the consent screen. Under Audience, choose Publish app: while an app is
   in testing, its logins end after seven days.
3. Under Clients, create a client of the type Desktop app, and copy its ID and secret.
4. Run: memlib login gdrive --client-id ID --client-secret SECRET"""


def connect(target: str, home: Path, *, create: bool) -> Store:
    """Open an ID, a folder's link, or a path from My Drive. Only a path costs a request."""
    _require_sdk()
    api = Api(Vault(SCHEME, home))
    return cloud.assemble(
        DriveStore(api, folder_id(target, api, home, create=create)), SCHEME, home, MOST_PARALLEL_READS
    )


def login(vault: Vault, app: dict[str, str], talk: Talk) -> None:
    """Get the user's consent and save the tokens. A failure leaves any earlier login as it was."""
    _require_sdk()
    from memlib.backends.drive.consent import obtain_tokens

    vault.save(obtain_tokens(app, talk), app)


def logout(vault: Vault) -> None:
    """Revoke the grant at Google, if it can be reached."""
    _require_sdk()
    GoogleLogin(vault).revoke()


def _require_sdk() -> None:
    require_extra("drive", "googleapiclient", "google_auth_oauthlib")
