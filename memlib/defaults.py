"""Where a new library goes, and what it is called, when the user does not say."""

import re
from pathlib import Path

from memlib.backends.store import Store
from memlib.config import Config
from memlib.format.names import MEMORY
from memlib.local import platforms


def default_location(config: Config, name: str | None) -> str:
    """The library of this name if there is one, else a folder in the user's home."""
    if name is None and (chosen := config.implied()):
        return chosen
    return config.libraries.get(name or "") or str(Path.home() / "memlib" / (name or "main"))


def name_for(store: Store) -> str:
    """The name of the project's folder."""
    path = store.stat(store.root).name if store.traits.stable_ids else store.location
    folders = [part for part in re.split(r"[/\\:#]", path) if part != MEMORY]
    project = folders[-1].removesuffix(".git") if folders else ""
    return re.sub(r"[^\w' -]+", "-", project).strip("-' ")[:80] or "main"


def synced_folder_hints() -> list[str]:
    return [
        f"{found.service} syncs {found.path}. A library there reaches your phone and needs no login: "
        f'memlib init "{found.path / "memlib"}"'
        for found in platforms.synced_folders()
    ]
