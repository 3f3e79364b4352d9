"""Run the git program so that it never prompts, and word its failures as store errors."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from memlib.backends import disk
from memlib.backends.errors import Denied, NameTaken, NoSpace, StoreError

# A git hook that calls memlib hands these down. They describe the hook's repository and commit, not ours.
_INHERITED = re.compile(
    r"GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|NAMESPACE|CONFIG|IMPLICIT_WORK_TREE|QUARANTINE_PATH"
    r"|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|SHALLOW_FILE|GRAFT_FILE|\w+_PATHSPECS|\w+_DATE)"
)
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
}
_NOISE = re.compile(r"hint:|(remote: )?(\w+ objects:|Total \d|Delta compression|Resolving deltas)|Cloning into|$")
_REMOTE_LINES, _OWN_LINES = 30, 4

SILENT = -1000
"""The exit code of a command that was stopped because it took too long."""


class GitResult(NamedTuple):
    """How a git command ended, and what it printed."""

    code: int
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.output).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.output).split("\0")[:-1]

    @property
    def cause(self) -> str:
        """What the remote said, and the start of git's own complaint, on one line."""
        lines = [line.strip() for line in self.errors.splitlines()]
        lines = [line for line in lines if not _NOISE.match(line)]
        # A host gives its reason last, below a heading and between rules.
        remote = [line.removeprefix("remote:").strip(" -—=") for line in lines if line.startswith("remote:")]
        own = [line for line in lines if not line.startswith("remote:")]
        kept = [*filter(None, remote)][:_REMOTE_LINES] + own[:_OWN_LINES]
        complaints = [re.sub(r"^(fatal|error): ", "", line).rstrip(".") for line in kept]
        return without_password("; ".join(complaints)) or f"git exited with {self.code}"


class Git:
    """The git program, run in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.overrides = {"core.hooksPath": os.devnull}

    def attempt(
        self, *arguments: str, stdin: bytes = b"", index: Path | None = None, timeout: float | None = None
    ) -> GitResult:
        """Run a command, whatever its exit code. `index` stands in for the user's index."""
        environment = {name: value for name, value in os.environ.items() if not _INHERITED.fullmatch(name)}
        environment |= _UNATTENDED
        if index:
            environment["GIT_INDEX_FILE"] = str(index)
        settings = [part for name, value in self.overrides.items() for part in ("-c", f"{name}={value}")]
        try:
            # In a session of its own git has no terminal for ssh to prompt on, and a kill of memlib's process
            # group lets it release its locks.
            process = subprocess.Popen(
                ["git", "-C", str(self.folder), *settings, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                start_new_session=True,
                # On Windows a scheduled run would otherwise flash a console.
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except FileNotFoundError:
            raise StoreError(
                "A git: location needs the git program, which is not on the PATH. Install git, then try again."
            ) from None
        with process:
            try:
                output, errors = process.communicate(stdin, timeout)
            except subprocess.TimeoutExpired as late:
                said = (late.stderr or b"").decode(errors="replace")
                return GitResult(SILENT, late.stdout or b"", f"no answer within {timeout:g} seconds\n{said}")
            finally:
                process.terminate()
        return GitResult(process.returncode, output, errors.decode(errors="replace"))

    def run(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> GitResult:
        """Run a command that must succeed."""
        result = self.attempt(*arguments, stdin=stdin, index=index)
        if result.code:
            raise self.failure(arguments[0], result)
        return result

    def failure(self, command: str, result: GitResult) -> StoreError:
        """Return the store error for a command that failed."""
        message = f"git {command} failed in {self.folder}: {result.cause}."
        if re.search("No space left|quota exceeded|Out of diskspace", result.errors):
            return NoSpace(f"{message} Free some space, then try again.")
        if re.search("Permission denied|insufficient permission|Read-only file system|dubious owner", result.errors):
            return Denied(f"{message} Check who owns the repository and may write to it.")
        return StoreError(message)


def terminated(fields: Iterable[str]) -> bytes:
    """Encode the fields as input for a command that was given `-z`."""
    return b"".join(os.fsencode(field) + b"\0" for field in fields)


def quoted_lines(paths: Iterable[str | Path]) -> bytes:
    """Encode the paths as input for `--stdin-paths`, which has no `-z` but takes C-style quoting."""
    escaped = (re.sub(rb'[\0-\x1f"\\]', lambda found: b"\\%03o" % found[0][0], os.fsencode(path)) for path in paths)
    return b"".join(b'"%s"\n' % path for path in escaped)


def without_password(text: str) -> str:
    """Return the text with credentials taken out of its URLs."""
    return re.sub(r"(?<=://)[^/@\s]+@", "", text)


@contextmanager
def store_errors() -> Iterator[None]:
    """Turn what the operating system raises into the store's family. Also a decorator."""
    try:
        yield
    except OSError as error:
        kind, remedy = disk.meaning_of(error, StoreError)
        message = f"{error.filename or 'The git repository'}: {error.strerror or error}."
        if kind is NameTaken:
            # The store checks the caller's names itself. This is a working file's, so another name would not help.
            raise StoreError(message) from error
        raise kind(f"{message} {remedy}") from error
