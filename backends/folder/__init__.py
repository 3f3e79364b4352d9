"""The folder store. `store` reads and writes the files, and `journal` makes a write in place safe against a kill."""

from memlib.backends.folder.store import FolderStore, connect

__all__ = ["FolderStore", "connect"]
