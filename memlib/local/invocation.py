"""Command lines that run memlib: those that other programs are given, and those that messages tell a person to run."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from memlib.local.folders import chosen_home, data_home
from memlib.local.platforms import powershell_quoted

WITHOUT_LIBRARY = frozenset({"completion", "config", "demo", "init", "login", "logout", "remote"})
"""The commands that work on no library, or take its location as an argument."""

library_in_use: ContextVar[Callable[[], str | None]] = ContextVar("library_in_use", default=lambda: None)
"""Gives what `-L` must say to reach the library that is being worked on, or None where a bare command does."""
home_option: str | None = None
"""The folder that this process was given with `--home`. A variable would reach the next command, but this does not."""
_is_portable = ContextVar("is_portable", default=False)


def memlib_command(library: str | None) -> list[str]:
    """Return the command line that runs this memlib on a library, or without one on that of the working directory.

    It is absolute, and needs neither `PATH` nor any variable.
    """
    home = ["--home", str(data_home())] if chosen_home() else []
    # -P keeps a folder named memlib in the working directory from being imported instead.
    return [sys.executable, "-P", "-m", "memlib", *home, *(["--library", library] if library else [])]


def start_detached(
    command: list[str], variables: dict[str, str], directory: Path | None = None, given: bytes = b""
) -> None:
    """Start a process that shares nothing with this one, so that no client waits for it or ends it.

    It reads `given` on its standard input.
    """
    import subprocess
    import tempfile

    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    with tempfile.TemporaryFile() as standard_input:
        standard_input.write(given)
        standard_input.seek(0)
        subprocess.Popen(
            command,
            stdin=standard_input,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=directory,
            env=os.environ | variables,
            start_new_session=True,
            creationflags=flags,
        )


def runnable(words: str, *values: str) -> str:
    """Return a command in backticks, for a message. `command_line` describes the arguments."""
    return f"`{command_line(words, *values)}`"


def command_line(words: str, *values: str, library: str | None = None) -> str:
    """Return a command that works as printed, on `library` or else on the one that is being worked on.

    `words` are memlib's own, as in `doctor --accept ID`. `values` follow them, quoted for the shell: a subject, say, or
    a path. If `words` end in an option, the first value is that option's.
    """
    is_local = not _is_portable.get()
    home = ["--home", quoted(home_option)] if home_option and is_local else []
    if is_local and words.split()[0] not in WITHOUT_LIBRARY:
        library = library or library_in_use.get()()
    options, arguments = ["-L", quoted(library)] if library else [], [*map(quoted, values)]
    if any(value.startswith("-") for value in values) and not words.split()[-1].startswith("-"):
        return " ".join(["memlib", *home, words, *options, "--", *arguments])
    # The library comes last, so that a client's permission for `memlib file`, say, still matches.
    return " ".join(["memlib", *home, words, *arguments, *options])


@contextmanager
def portable_commands() -> Iterator[None]:
    """Keep this machine's names and paths out of commands, while wording a text that is stored or read elsewhere."""
    token = _is_portable.set(True)
    try:
        yield
    finally:
        _is_portable.reset(token)


def quoted(word: str) -> str:
    """Quote one word for the user's shell.

    On Windows, double quotes mean the same to cmd, PowerShell and Git Bash. A word that one of them would expand even
    there is quoted for PowerShell.
    """
    if sys.platform != "win32":
        import shlex

        return shlex.quote(word)
    if re.fullmatch(r"\w[\w:/.-]*", word):
        return word
    return powershell_quoted(word) if re.search(r'["“”„$`%]|\\$', word) else f'"{word}"'
