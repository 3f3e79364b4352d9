"""The hourly job, and the four schedulers that can hold it: launchd, Task Scheduler, systemd and cron."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import ClassVar

from memlib.backends import scheme_of
from memlib.errors import BadInput, MemlibError
from memlib.format.names import MEMORY, digest
from memlib.local import platforms
from memlib.local.folders import data_home
from memlib.local.invocation import memlib_command, runnable

DESCRIPTION = "Absorb a memlib library's waiting addenda when that is due"
TIME_LIMIT_MINUTES = 50
"""When a run is stopped, so that one which hangs does not keep the next from starting."""


@dataclass(frozen=True)
class Job:
    """The hourly `memlib schedule --run` of one library."""

    library: str
    """The library's configured name, so that the job follows it when it moves, or else its location."""
    location: str

    @property
    def _digest(self) -> str:
        project = re.sub(rf"[/\\]{MEMORY}$", "", self.library)
        return digest(f"{data_home()} {project}")

    @property
    def name(self) -> str:
        """What schedulers call the job. It differs by library and by data home."""
        return f"memlib-{self._digest}"

    @property
    def minute(self) -> int:
        """The minute of each hour at which it runs. It varies, so that machines with one library seldom collide."""
        return int(digest(self._digest + platforms.host_id()), 16) % 60

    @property
    def command(self) -> list[str]:
        """The command line to run. Raises `BadInput` for one that a scheduler cannot hold."""
        return _on_one_line([*memlib_command(self.library), "schedule", "--run"])

    @property
    def posix_command(self) -> list[str]:
        """The command line, preceded by the variables that a scheduler's bare environment lacks."""
        variables = {name: os.environ.get(name) for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME")}
        # The git store runs a program. The location has to say so, since a job is also made without opening a store.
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
    """A program of the operating system that can run a job every hour."""

    name: ClassVar[str]
    program: ClassVar[str]

    def exists(self) -> bool:
        """Return whether the program is on this machine."""
        return shutil.which(self.program) is not None

    def works(self) -> bool:
        """Return whether it can take a job."""
        return self.exists()

    @abstractmethod
    def entry(self, job: Job) -> dict[str, str]:
        """Return the texts that `install` would write, by their place."""

    @abstractmethod
    def installed(self, job: Job) -> dict[str, str]:
        """Return the job's texts that are there, by their place. There are none if it is not scheduled."""

    @abstractmethod
    def install(self, job: Job) -> None:
        """Add the job, or replace it."""

    @abstractmethod
    def remove(self, job: Job) -> None:
        """Remove the job."""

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
        """Return the error that tells the user of a call that failed."""
        cause = " ".join((done.stderr or done.stdout).decode(errors="replace").split()) or f"exit {done.returncode}"
        return MemlibError(
            f"`{' '.join([self.program, *done.args[1:]])}` failed: {cause.rstrip('.')}. Mend that and try again; "
            f"{runnable('schedule --show')} says what is scheduled now."
        )


class Launchd(Scheduler):
    """A launchd agent, on macOS."""

    name = "launchd"
    program = "launchctl"

    def entry(self, job: Job) -> dict[str, str]:
        # Unlike StartInterval, a calendar time that passed during sleep fires on waking.
        agent = {
            "Label": job.name,
            "ProgramArguments": job.posix_command,
            "StartCalendarInterval": {"Minute": job.minute},
        }
        return {str(_agent_path(job)): plistlib.dumps(agent).decode()}

    def installed(self, job: Job) -> dict[str, str]:
        path = _agent_path(job)
        return {str(path): path.read_text("utf-8", "replace")} if path.exists() else {}

    def install(self, job: Job) -> None:
        path = _agent_path(job)
        platforms.write_durably(path, self.entry(job)[str(path)].encode())
        path.chmod(0o644)  # launchd refuses a file that the group may write.
        self._unload(job)
        self.call("bootstrap", f"gui/{os.getuid()}", str(path))

    def remove(self, job: Job) -> None:
        self._unload(job)
        _agent_path(job).unlink(missing_ok=True)

    def _unload(self, job: Job) -> None:
        self.call("bootout", f"gui/{os.getuid()}/{job.name}", check=False)


def _agent_path(job: Job) -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{job.name}.plist"


_TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{description}</Description></RegistrationInfo>
  <Triggers>
    <TimeTrigger>
      <Repetition><Interval>PT1H</Interval></Repetition>
      <StartBoundary>2026-01-01T00:{minute:02}:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author"><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
    <ExecutionTimeLimit>PT{limit}M</ExecutionTimeLimit>
  </Settings>
  <Actions Context="Author">
    <Exec>
      <Command>"{program}"</Command>
      <Arguments>{arguments}</Arguments>
    </Exec>
  </Actions>
</Task>
"""


class TaskScheduler(Scheduler):
    """A task in Windows' Task Scheduler."""

    name = "Task Scheduler"
    program = "schtasks"

    def entry(self, job: Job) -> dict[str, str]:
        python, *arguments = job.command
        for word in job.command:
            if variable := re.search(r"%\w+%", word):
                raise BadInput(
                    f"Task Scheduler would take {variable[0]} in {word} for a variable, so nothing was scheduled. "
                    "Rename it."
                )
        windowless = Path(python).with_name("pythonw.exe")
        task = _TASK.format(
            description=DESCRIPTION,
            minute=job.minute,
            limit=TIME_LIMIT_MINUTES,
            program=escape(str(windowless) if windowless.exists() else python, quote=False),
            arguments=escape(subprocess.list2cmdline(arguments), quote=False),
        )
        return {job.name: task}

    def installed(self, job: Job) -> dict[str, str]:
        done = self.call("/Query", "/TN", job.name, "/XML", check=False)
        return {} if done.returncode else {job.name: done.stdout.decode(errors="replace")}

    def install(self, job: Job) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "task.xml")
            path.write_text(self.entry(job)[job.name], encoding="utf-16")
            self.call("/Create", "/TN", job.name, "/XML", str(path), "/F")

    def remove(self, job: Job) -> None:
        self.call("/Delete", "/TN", job.name, "/F")


_UNIT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})


class Systemd(Scheduler):
    """A systemd user timer."""

    name = "systemd"
    program = "systemctl"

    def works(self) -> bool:
        """Return whether a user manager answers. Containers, WSL and some remote logins have only the program."""
        return self.exists() and not self.call("--user", "show-environment", check=False).returncode

    def entry(self, job: Job) -> dict[str, str]:
        service, timer = _units(job)
        command = " ".join(f'"{word.translate(_UNIT_ESCAPES)}"' for word in job.posix_command)
        head = f"[Unit]\nDescription={DESCRIPTION}\n\n"
        return {
            str(service): f"{head}[Service]\nType=oneshot\nExecStart={command}\n"
            f"TimeoutStartSec={TIME_LIMIT_MINUTES}min\nSuccessExitStatus=3\n",
            str(timer): f"{head}[Timer]\nOnCalendar=*-*-* *:{job.minute:02}:00\nPersistent=true\n\n"
            "[Install]\nWantedBy=timers.target\n",
        }

    def installed(self, job: Job) -> dict[str, str]:
        return {str(unit): unit.read_text("utf-8", "replace") for unit in _units(job) if unit.exists()}

    def install(self, job: Job) -> None:
        for path, text in self.entry(job).items():
            platforms.write_durably(Path(path), text.encode())
        self.call("--user", "daemon-reload")
        self.call("--user", "enable", "--now", f"{job.name}.timer")

    def remove(self, job: Job) -> None:
        """Delete the timer's files, which ends it even where the user manager cannot be told."""
        service, timer = _units(job)
        self.call("--user", "disable", "--now", timer.name, check=False)
        for path in timer.parent / "timers.target.wants" / timer.name, timer, service:
            path.unlink(missing_ok=True)
        self.call("--user", "daemon-reload", check=False)


def _units(job: Job) -> tuple[Path, Path]:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd", "user")
    return folder / f"{job.name}.service", folder / f"{job.name}.timer"


class Cron(Scheduler):
    """One line in the user's crontab. The other lines keep their bytes."""

    name = "cron"
    program = "crontab"

    def entry(self, job: Job) -> dict[str, str]:
        # cron ends a command at %, even in quotes. Some crons also halve two backslashes, so none may meet another.
        command = shlex.join(job.posix_command).replace("\\", "\\''").replace("%", "\\%")
        return {"crontab": f"{job.minute} * * * * {command} >/dev/null 2>&1 # {job.name}\n"}

    def installed(self, job: Job) -> dict[str, str]:
        ours = b"".join(_cron_line(job).findall(self._table()))
        return {"crontab": ours.decode(errors="replace")} if ours else {}

    def install(self, job: Job) -> None:
        others = _cron_line(job).sub(b"", self._table())
        ending = b"\n" if others and not others.endswith(b"\n") else b""
        self.call("-", input=others + ending + self.entry(job)["crontab"].encode())

    def remove(self, job: Job) -> None:
        self.call("-", input=_cron_line(job).sub(b"", self._table()))

    def _table(self) -> bytes:
        """Return the user's crontab.

        One that cannot be read raises, and is not taken for empty: writing over it would lose the user's jobs.
        """
        done = self.call("-l", check=False)
        if done.returncode and not re.search(rb"no crontab|can't open .*No such file", done.stderr):
            raise self.refusal(done)
        return b"" if done.returncode else done.stdout


def _cron_line(job: Job) -> re.Pattern[bytes]:
    """Return the pattern of the job's line. A line that the user has commented out is theirs, and does not match."""
    return re.compile(rf"^[ \t]*[^#\s].* # {job.name}[ \t\r]*$\n?".encode(), re.MULTILINE)


SCHEDULERS: Sequence[Scheduler] = (Launchd(), TaskScheduler(), Systemd(), Cron())
"""Every scheduler, in order of preference. The first that works is used."""
