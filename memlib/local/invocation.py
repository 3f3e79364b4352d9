"""The command line by which another program, such as a client or a scheduler, runs this very memlib."""

import os
import sys

from memlib.local.folders import data_home


def memlib_command(library: str | None) -> list[str]:
    """Absolute, and needing neither `PATH` nor any variable. Without a library, the working directory picks one."""
    home = ["--home", str(data_home())] if os.environ.get("MEMLIB_HOME") else []
    # -P keeps a folder named memlib in the working directory from being imported instead.
    return [sys.executable, "-P", "-m", "memlib", *home, *(["--library", library] if library else [])]
