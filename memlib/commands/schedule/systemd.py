"""A systemd user timer."""

import os
from pathlib import Path

from memlib.commands.schedule.job import DESCRIPTION, TIME_LIMIT_MINUTES, Job, Scheduler
from memlib.local import platforms

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})


class Systemd(Scheduler):
    name = "systemd"
    program = "systemctl"

    def works(self) -> bool:
        """Containers, WSL and some remote logins have the program but no user manager."""
        return self.exists() and not self.call("--user", "show-environment", check=False).returncode

    def entry(self, job: Job) -> dict[str, str]:
        service, timer = _units(job)
        command = " ".join(f'"{word.translate(_ESCAPES)}"' for word in job.posix_command)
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
        """Without its files the timer is gone, even where the user manager cannot be told just now."""
        service, timer = _units(job)
        self.call("--user", "disable", "--now", timer.name, check=False)
        for path in timer.parent / "timers.target.wants" / timer.name, timer, service:
            path.unlink(missing_ok=True)
        self.call("--user", "daemon-reload", check=False)


def _units(job: Job) -> tuple[Path, Path]:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd", "user")
    return folder / f"{job.name}.service", folder / f"{job.name}.timer"
