"""Telling which sync clients keep a folder in step with other machines."""

import os
from glob import glob
from pathlib import Path

from memlib.local import platforms

_MARKERS = {
    ".dropbox.cache": "Dropbox",
    ".shortcut-targets-by-id": "Google Drive",
    ".tmp.drivedownload": "Google Drive",
    "com~apple~CloudDocs": "iCloud Drive",
    ".nextcloudsync.log": "Nextcloud",
    ".sync_*.db": "Nextcloud",
    ".owncloudsync.log": "ownCloud",
    ".sync/ID": "Resilio",
    ".stfolder": "Syncthing",
}
"""What a client keeps at the top of a folder that it syncs."""
_PLACES = {
    "Library/CloudStorage": "A cloud's app",
    "Library/Mobile Documents": "iCloud Drive",
    "ownCloud": "ownCloud",
    "Seafile": "Seafile",
}
"""Further folders in the user's home that hold only synced files."""


def clients_syncing(folder: str | Path) -> set[str]:
    """Return the names of the clients that sync a folder, going by its place and the markers in it and above it."""
    path = Path(os.path.realpath(folder))

    def is_in(place: Path) -> bool:
        return path.is_relative_to(os.path.realpath(place))

    clients = {client for client, place in platforms.synced_folders() if is_in(place)}
    for each in path, *path.parents:
        clients |= {client for marker, client in _MARKERS.items() if glob(marker, root_dir=each)}
    return clients or {client for place, client in _PLACES.items() if is_in(Path.home() / place)}
