"""OneDrive and SharePoint, through Microsoft Graph.

`locations` turns what the user typed into a drive and an item. `store` speaks in `items` and `uploads` through
`graph`, which adds the `tokens` and names the `failures`. Every request, MSAL's included, leaves through `http`.
"""

from pathlib import Path

from memlib.backends import cloud
from memlib.backends.cloud.login import Talk, Vault, require_extra
from memlib.backends.onedrive.graph import Graph
from memlib.backends.onedrive.locations import is_id, resolve
from memlib.backends.onedrive.store import OnedriveStore
from memlib.backends.store import Store

REGISTRATION = """\
memlib signs in through an app of your own, which you register once:
1. At https://entra.microsoft.com open App registrations, then New registration.
2. Choose accounts in any organizational directory and personal Microsoft accounts.
3. Add the redirect URI http://localhost for the platform "Public client/native (mobile & desktop)", and register.
4. Under Authentication, turn on "Allow public client flows".
5. Copy the Application (client) ID from the Overview, and run:
   memlib login onedrive --client-id <ID>"""


def connect(target: str, home: Path, *, create: bool) -> Store:
    """Open an ID without a request, or a path or SharePoint address by the ID that it first led to."""
    require_extra("onedrive", "msal")
    graph = Graph(Vault("onedrive", home))
    id = target
    if not is_id(target):
        id = cloud.resolved_once(f"onedrive:{target}", home, lambda: resolve(graph, target, create), again=create)
    return cloud.assemble(OnedriveStore(graph, id), "onedrive", home)


def login(vault: Vault, app: dict[str, str], talk: Talk) -> None:
    """Sign in through the browser, or with a code typed on another device, and keep the tokens."""
    require_extra("onedrive", "msal")
    from memlib.backends.onedrive.signing_in import sign_in

    if app.get("client_secret"):
        talk.show("Microsoft takes no client secret from a desktop app, so it is neither sent nor kept.")
    app = {key: value for key, value in app.items() if key != "client_secret"}
    vault.save(sign_in(app, talk), app)


def logout(vault: Vault) -> None:
    """Microsoft cannot revoke one token: its only call signs the user out of every app on every device."""
