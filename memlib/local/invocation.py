"""The command line by which another program, such as a client or a scheduler, runs this very memlib."""

import sys

from memlib.local.folders import chosen_home, data_home


def memlib_command(library: str | None) -> list[str]:
    """Return the command line that runs this memlib on a library, or without one on that of the working directory.

    It is absolute, and needs neither `PATH` nor any variable.
    """
    home = ["--home", str(data_home())] if chosen_home() else []
    # -P keeps a folder named memlib in the working directory from being imported instead.
    return [sys.executable, "-P", "-m", "memlib", *home, *(["--library", library] if library else [])]
