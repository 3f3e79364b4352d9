"""The stores, and the location syntax that picks one. A backend is imported only when a location names it."""

from importlib import import_module
from pathlib import Path

from memlib.backends.store import Store
from memlib.local import folders
from memlib.local.invocation import runnable

SCHEMES = {
    "git": "memlib.backends.git",
    "gdrive": "memlib.backends.drive",
    "onedrive": "memlib.backends.onedrive",
    "dropbox": "memlib.backends.dropbox",
}
_DRIVE_LINK = "https://drive.google.com/"


def scheme_of(location: str) -> str | None:
    """Return the location's prefix if it names a backend, or None for a folder's path."""
    if location.startswith(_DRIVE_LINK):
        return "gdrive"
    scheme, colon, _ = location.partition(":")
    return scheme if colon and scheme in SCHEMES else None


def path_of(location: str) -> str | None:
    """Return the location without its prefix, if that can be a path on this machine. None for a cloud."""
    return location.removeprefix("git:") if scheme_of(location) in (None, "git") else None


def lapse_mark(scheme: str, home: Path | None = None) -> Path:
    """Return the file that exists from when a cloud's login is found to have lapsed until it works again."""
    return folders.LOGINS.path(home) / f"{scheme}.lapsed"


def login_notice(location: str) -> str:
    """Return what the user must be told while the login for this location has lapsed, and otherwise "".

    It sends no request, so it knows only what the last one found.
    """
    scheme = scheme_of(location)
    if not (scheme and lapse_mark(scheme).exists()):
        return ""
    return (
        f"LOGIN NEEDED: run {runnable('login', scheme)}. Until then the memory is read from a copy on this machine, "
        "and new notes wait here, where no other device sees them."
    )


def open_store(location: str, home: Path, *, create: bool = False) -> Store:
    """Open a location. Its folder must exist unless `create` is set; else `NotFound` is raised.

    `home` is a folder outside every library in which a backend may keep clones, journals and caches.
    """
    location = f"gdrive:{location}" if location.startswith(_DRIVE_LINK) else location
    scheme = scheme_of(location)
    backend = import_module(SCHEMES[scheme] if scheme else "memlib.backends.folder")
    store: Store = backend.connect(location.partition(":")[2] if scheme else location, home, create=create)
    return store
