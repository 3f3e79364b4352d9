"""A launchd agent."""

import os
import plistlib
from pathlib import Path

from memlib.commands.schedule.job import Job, Scheduler
from memlib.local import platforms


class Launchd(Scheduler):
    name = "launchd"
    program = "launchctl"

    def entry(self, job: Job) -> dict[str, str]:
        # Unlike StartInterval, a calendar time that passed during sleep fires on waking.
        agent = {
            "Label": job.name,
            "ProgramArguments": job.posix_command,
            "StartCalendarInterval": {"Minute": job.minute},
        }
        return {str(_path(job)): plistlib.dumps(agent).decode()}

    def installed(self, job: Job) -> dict[str, str]:
        path = _path(job)
        return {str(path): path.read_text("utf-8", "replace")} if path.exists() else {}

    def install(self, job: Job) -> None:
        path = _path(job)
        platforms.write_durably(path, self.entry(job)[str(path)].encode())
        path.chmod(0o644)  # launchd refuses a file that the group may write.
        self._unload(job)
        self.call("bootstrap", f"gui/{os.getuid()}", str(path))

    def remove(self, job: Job) -> None:
        self._unload(job)
        _path(job).unlink(missing_ok=True)

    def _unload(self, job: Job) -> None:
        self.call("bootout", f"gui/{os.getuid()}/{job.name}", check=False)


def _path(job: Job) -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{job.name}.plist"
