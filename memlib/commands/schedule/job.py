"""The job that is scheduled, and what a scheduler must be able to do with it."""

import os
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from memlib.backends import scheme_of
from memlib.errors import BadInput, MemlibError
from memlib.format.names import MEMORY, digest
from memlib.local.folders import data_home
from memlib.local.invocation import memlib_command

DESCRIPTION = "Absorb a memlib library's waiting addenda when that is due"
TIME_LIMIT_MINUTES = 50
"""A run that hangs must not keep the next one from starting."""


@dataclass(frozen=True)
class Job:
    library: str
    """Its configured name, so that the job follows a library that moves; else its location."""
    location: str

    @property
    def _digest(self) -> str:
        project = re.sub(rf"[/\\]{MEMORY}$", "", self.library)
        return digest(f"{data_home()} {project}")

    @property
    def name(self) -> str:
        return f"memlib-{self._digest}"

    @property
    def minute(self) -> int:
        """Of each hour. It varies, so that machines which share a library seldom start together."""
        return int(self._digest, 16) % 60

    @property
    def command(self) -> list[str]:
        return _on_one_line([*memlib_command(self.library), "schedule", "--run"])

    @property
    def posix_command(self) -> list[str]:
        """With the variables that a scheduler's bare environment lacks."""
        variables = {name: os.environ.get(name) for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME")}
        if scheme_of(self.location) == "git" and (git := shutil.which("git")):
            variables["PATH"] = f"{os.path.dirname(git)}:/usr/local/bin:/usr/bin:/bin"
        # The keyring is reached through this bus, whose address outlasts a login only in this form.
        bus = os.environ.get("DBUS_SESSION_BUS_ADDRESS", "")
        if bus.startswith("unix:path=/run/user/"):
            variables["DBUS_SESSION_BUS_ADDRESS"] = bus
        if "=" in self.command[0]:
            raise BadInput(f"{self.command[0]} has '=' in it, so nothing was scheduled. Install memlib elsewhere.")
        settings = [f"{name}={value}" for name, value in variables.items() if value]
        return ["/usr/bin/env", *_on_one_line(settings), *self.command]


def _on_one_line(words: list[str]) -> list[str]:
    for word in words:
        if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", word):
            raise BadInput(
                f"{word!r} has a character that schedulers cannot hold, so nothing was scheduled. Rename it."
            )
    return words


class Scheduler(ABC):
    name: ClassVar[str]
    program: ClassVar[str]

    def exists(self) -> bool:
        return shutil.which(self.program) is not None

    def works(self) -> bool:
        return self.exists()

    @abstractmethod
    def entry(self, job: Job) -> dict[str, str]:
        """The texts that `install` would write, by their place."""

    @abstractmethod
    def installed(self, job: Job) -> dict[str, str]:
        """The texts that are there now, by their place. Empty if the job is not scheduled."""

    @abstractmethod
    def install(self, job: Job) -> None:
        """Add the job, or replace it."""

    @abstractmethod
    def remove(self, job: Job) -> None: ...

    def call(self, *arguments: str, input: bytes = b"", check: bool = True) -> subprocess.CompletedProcess[bytes]:
        """Run the scheduler's program. Raises `MemlibError` if it hangs, or with `check` if it fails."""
        command = [shutil.which(self.program) or self.program, *arguments]
        try:
            done = subprocess.run(
                command, input=input, capture_output=True, timeout=30, env=os.environ | {"LC_ALL": "C"}
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise MemlibError(f"{self.program} could not be run: {error}. Mend that and try again.") from None
        if check and done.returncode:
            raise self.refusal(done)
        return done

    def refusal(self, done: subprocess.CompletedProcess[bytes]) -> MemlibError:
        cause = " ".join((done.stderr or done.stdout).decode(errors="replace").split()) or f"exit {done.returncode}"
        return MemlibError(
            f"`{' '.join([self.program, *done.args[1:]])}` failed: {cause.rstrip('.')}. Mend that and try again; "
            "`memlib schedule --show` says what is scheduled now."
        )
