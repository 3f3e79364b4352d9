"""The registry of what memlib keeps on this machine, outside any library, and of what `forget` does with each part.

Code gets the path of a data folder only from here, and `forget` walks `FOLDERS`. So a new folder starts with a
declaration below, which has to say how it is cleared or why it need not be.
"""

import os
from pathlib import Path
from typing import NamedTuple

from memlib.format.names import digest
from memlib.local import platforms


def data_home() -> Path:
    """Return the folder that holds all the others. It may not exist yet."""
    return chosen_home() or platforms.data_dir()


def chosen_home() -> Path | None:
    """Return the one folder for both settings and data, if `MEMLIB_HOME` names one."""
    home = os.environ.get("MEMLIB_HOME")
    return Path(home).expanduser().absolute() if home else None


class LeftAlone(NamedTuple):
    """`forget` does not touch the folder. Only one without a library's text may say so."""

    why: str


class DeleteMatching(NamedTuple):
    """`forget` deletes what matches a glob in the folder. `{library}` stands for the library's own subfolder."""

    pattern: str


class ClearedByCommand(NamedTuple):
    """`forget` calls the code that knows the folder's format, which `CLEARERS` in `commands/forget/machine.py` names.

    That code belongs to a command and may need the library, so it cannot be named from this layer.
    """

    how: str


class ClearedByStore(NamedTuple):
    """The library's store clears the folder when `forget` calls its `revise_unsaved` and `erase_traces`."""

    how: str


Clearing = LeftAlone | DeleteMatching | ClearedByCommand | ClearedByStore


class DataFolder(NamedTuple):
    """One folder, or single file, directly under the data home."""

    name: str
    """Its name on disk. A `*` stands for the part that varies, where there are several of its kind."""
    holds: str
    has_text: bool
    """Whether what it holds may be a library's text."""
    on_forget: Clearing

    def path(self, home: Path | None = None) -> Path:
        """Return its path under `home`, or else under this machine's data home. Nothing is created."""
        return (home or data_home()) / self.name

    def for_library(self, location: str, home: Path | None = None) -> Path:
        """Return the path within it that belongs to the library at this location."""
        return self.path(home) / digest(location)


FOLDERS: list[DataFolder] = []
"""Everything that is declared below, in the order in which `forget` clears it."""


def _declare(name: str, *, holds: str, has_text: bool, on_forget: Clearing) -> DataFolder:
    folder = DataFolder(name, holds, has_text, on_forget)
    FOLDERS.append(folder)
    return folder


# What `forget` clears itself.

ACTIVITY = _declare(
    "activity",
    holds="When hooks, flushes and schedules ran, how they failed, and the last context that a hook gave.",
    has_text=True,
    on_forget=ClearedByCommand("Every library's last context goes, and so does the wording of every failure."),
)
SUBMISSIONS = _declare(
    "plans",
    holds="For each library, the rewrites that an assistant has submitted and not yet committed.",
    has_text=True,
    on_forget=DeleteMatching("{library}"),
)
DISTILLED = _declare(
    "distilled",
    holds="For each library, digests of the turns that were distilled, the window that is being filed, and a lock.",
    has_text=True,
    on_forget=ClearedByCommand("The unfinished window goes, and counts as unread. The digests stay."),
)
RECENT_FILINGS = _declare(
    "retries",
    holds="For each note that an assistant filed lately, a digest and the receipt, to answer a repeat. Also locks.",
    has_text=True,
    on_forget=DeleteMatching("*.*"),
)
VIEWS = _declare(
    "views",
    holds="For each large library, its record's lines and what was worked out from them.",
    has_text=True,
    # A library that was moved has left a copy under each location.
    on_forget=DeleteMatching("*"),
)
SEARCH_INDEX = _declare(
    "index",
    holds="For each library, the search index and the vectors of its lines.",
    has_text=True,
    on_forget=ClearedByCommand(
        "The library's index is emptied, and the vectors of lines that are gone are deleted. The machine that forgets "
        "also empties every other index, since a library that was moved has left one under each location."
    ),
)

# What the stores keep, and clear.

CACHE = _declare(
    "cache",
    holds="For each cloud, copies of files and listings, the IDs that paths led to, and when it may be asked again.",
    has_text=True,
    on_forget=ClearedByStore("The whole account's copies go. The IDs and times stay."),
)
OUTBOX = _declare(
    "outbox",
    holds="For each cloud, the notes that wait until it can be reached.",
    has_text=True,
    on_forget=ClearedByStore("The library's notes are redacted before they are delivered."),
)
JOURNAL = _declare(
    "journal",
    holds="The old and new bytes of a write in place in a folder store, and text rescued from a torn one.",
    has_text=True,
    on_forget=ClearedByStore("Interrupted writes are settled, and rescued text is redacted."),
)
CLONES = _declare(
    "git",
    holds="memlib's own clones of remote repositories, with the commits that wait to be pushed.",
    has_text=True,
    on_forget=ClearedByStore("Waiting commits are redacted. History stays, and the user is told how to rewrite it."),
)

# What holds nothing of a library.

MODELS = _declare(
    "models",
    holds="The local embedding model.",
    has_text=False,
    on_forget=LeftAlone("It is downloaded, and learns nothing from a library."),
)
IMPORT_LOCKS = _declare(
    "importing",
    holds="For each library, the folder that an import locks.",
    has_text=False,
    on_forget=LeftAlone("The folders are empty."),
)
LOGINS = _declare(
    "logins",
    holds="For each cloud, the registered app, the tokens unless the keychain has them, and whether they have lapsed.",
    has_text=False,
    on_forget=LeftAlone("They belong to an account, and `memlib logout` removes the tokens."),
)
MCP_TOKEN = _declare(
    "mcp-token",
    holds="The token of the MCP server over HTTP.",
    has_text=False,
    on_forget=LeftAlone("It is random."),
)
REMOTE = _declare(
    "remote",
    holds="The remote server's clients and grants, and hashes of its tokens and pairing codes.",
    has_text=False,
    on_forget=LeftAlone("A grant names only a client, an address and a library's location."),
)
INSTALL_LEDGER = _declare(
    "installed.json",
    holds="Which files and settings `install` created, so that `uninstall` removes only those.",
    has_text=False,
    on_forget=LeftAlone("It names only the assistants' own settings."),
)
SKILL_ARCHIVES = _declare(
    "memlib-*.zip",
    holds="For each assistant with only a file connector, the skill to upload to it.",
    has_text=False,
    on_forget=LeftAlone("A skill says where a library is and how to file, and quotes none of its notes."),
)
CONFIG = _declare(
    "config.toml",
    holds="The settings. They are here with `MEMLIB_HOME`, and where the platform has one folder for both.",
    has_text=False,
    on_forget=LeftAlone("They give only a library's name and location."),
)
