"""Where things are on this machine: memlib's own folders, and those that sync clients keep."""

import os
import sys
from pathlib import Path
from typing import NamedTuple


class SyncedFolder(NamedTuple):
    service: str
    path: Path


def config_dir() -> Path:
    """Where the platform expects memlib's settings. It may not exist yet."""
    import platformdirs

    return platformdirs.user_config_path("memlib", appauthor=False)


def data_dir() -> Path:
    """Where the platform expects memlib's clones, journals and queues. It may not exist yet."""
    import platformdirs

    return platformdirs.user_data_path("memlib", appauthor=False)


def synced_folders() -> list[SyncedFolder]:
    """The folders that Google Drive, OneDrive and Dropbox keep in step on this machine, each once."""
    home = Path.home()
    drives = [home / "Google Drive" / "My Drive", home / "My Drive"]
    onedrives, dropboxes = sorted(home.glob("OneDrive*")), [home / "Dropbox"]
    settings = [home / ".dropbox"]
    if sys.platform == "darwin":
        cloud = home / "Library" / "CloudStorage"
        drives[:0] = sorted(cloud.glob("GoogleDrive-*/My Drive"))
        onedrives[:0] = sorted(cloud.glob("OneDrive*"))
        dropboxes[:0] = sorted(cloud.glob("Dropbox*"))
    elif sys.platform == "win32":
        drives[:0] = [Path(f"{letter}:/My Drive") for letter in "GHIJKLMNOPQRSTUVWXYZDEF"]
        onedrives[:0] = _paths_in("OneDrive", "OneDriveConsumer", "OneDriveCommercial")
        settings = [folder / "Dropbox" for folder in _paths_in("APPDATA", "LOCALAPPDATA")]
    if not any(map(os.path.isdir, drives)):
        drives = [home / "Google Drive", home / "GoogleDrive"]
    dropboxes[:0] = [path for folder in settings for path in _dropbox_paths(folder / "info.json")]
    found: dict[str, SyncedFolder] = {}
    for service, paths in ("Google Drive", drives), ("OneDrive", onedrives), ("Dropbox", dropboxes):
        for path in filter(os.path.isdir, paths):
            found.setdefault(os.path.realpath(path), SyncedFolder(service, path))
    return list(found.values())


def _paths_in(*variables: str) -> list[Path]:
    return [Path(value) for value in map(os.environ.get, variables) if value]


def _dropbox_paths(info: Path) -> list[Path]:
    import json

    try:
        return [Path(account["path"]) for account in json.loads(info.read_bytes()).values()]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []
