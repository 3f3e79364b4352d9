"""`login` and `logout`: getting and dropping the tokens of a cloud store."""

from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from memlib.backends import SCHEMES
from memlib.backends.cloud import forget_locations
from memlib.backends.cloud.login import Talk, Vault
from memlib.errors import BadInput, MemlibError
from memlib.local.folders import data_home
from memlib.local.invocation import command_line, runnable

STORES = ("gdrive", "onedrive", "dropbox")
_OTHER_NAMES = {"drive": "gdrive", "google": "gdrive", "sharepoint": "onedrive"}


def _backend(store: str) -> tuple[ModuleType, Vault]:
    """Return the backend and the vault of the store with this name. Raises `BadInput` if it has no login."""
    scheme = store.lower().partition(":")[0]
    scheme = _OTHER_NAMES.get(scheme, scheme)
    if scheme not in STORES:
        raise BadInput(f"{store!r} has no login. The stores that need one are {', '.join(STORES)}.")
    return import_module(SCHEMES[scheme]), Vault(scheme, data_home())


def log_in(store: str, given: Mapping[str, str | None], talk: Talk) -> str:
    """Log in with the app that is given, else with the one that the last login used. Returns the store's scheme."""
    backend, vault = _backend(store)
    app = {key: value for key, value in given.items() if value}
    if app.get("client_id") in (None, vault.app().get("client_id")):
        app = vault.app() | app
    if "client_id" not in app:
        raise BadInput(
            f"To log in to {vault.scheme}, you must register an app of your own. A folder that the service's desktop "
            f"app syncs needs no registration and no login: {runnable('init FOLDER')} builds a library there.\n\n"
            + backend.REGISTRATION.replace("memlib login", command_line("login"))
        )
    if "shared" in app and vault.scheme != "onedrive":
        raise BadInput(f"Only onedrive takes --shared. A login to {vault.scheme} reaches shared folders without it.")
    backend.login(vault, app, talk)
    forget_locations(vault.scheme, data_home())
    return vault.scheme


def log_out(store: str) -> bool:
    """Revoke the grant where the service can be told to, and drop the tokens. Returns whether there were any."""
    backend, vault = _backend(store)
    with suppress(MemlibError):
        backend.logout(vault)
    return vault.forget_tokens()
