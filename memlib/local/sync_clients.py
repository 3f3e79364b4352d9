"""Telling whether a sync client keeps a folder in step with other machines."""

import os
from pathlib import Path

from memlib.local import platforms

_MARKERS = (".stfolder", ".dropbox.cache", ".sync/ID", ".tmp.drivedownload", ".nextcloudsync.log", ".owncloudsync.log")
"""What Syncthing, Dropbox, Resilio, Google Drive, Nextcloud and ownCloud keep at the top of a folder that they sync."""
_PLACES = ("Library/CloudStorage", "Library/Mobile Documents", "iCloudDrive", "Nextcloud", "ownCloud", "Seafile")
"""The folders in the user's home that hold only synced files."""


def is_synced(folder: str) -> bool:
    """Return whether the folder, or one above it, has a sync client's marker or is where such a client puts its own."""
    path = Path(os.path.realpath(folder))
    if any(os.path.exists(os.path.join(each, marker)) for each in (path, *path.parents) for marker in _MARKERS):
        return True
    places = [*(Path.home() / place for place in _PLACES), *(each.path for each in platforms.synced_folders())]
    return any(path.is_relative_to(os.path.realpath(place)) for place in places)
