"""One line in the user's crontab. The other lines keep their bytes."""

import re
import shlex

from memlib.commands.schedule.job import Job, Scheduler


class Cron(Scheduler):
    name = "cron"
    program = "crontab"

    def entry(self, job: Job) -> dict[str, str]:
        # cron ends a command at %, even in quotes. Some crons also halve two backslashes, so none may meet another.
        command = shlex.join(job.posix_command).replace("\\", "\\''").replace("%", "\\%")
        return {"crontab": f"{job.minute} * * * * {command} >/dev/null 2>&1 # {job.name}\n"}

    def installed(self, job: Job) -> dict[str, str]:
        ours = b"".join(_line_of(job).findall(self._table()))
        return {"crontab": ours.decode(errors="replace")} if ours else {}

    def install(self, job: Job) -> None:
        others = _line_of(job).sub(b"", self._table())
        ending = b"\n" if others and not others.endswith(b"\n") else b""
        self.call("-", input=others + ending + self.entry(job)["crontab"].encode())

    def remove(self, job: Job) -> None:
        self.call("-", input=_line_of(job).sub(b"", self._table()))

    def _table(self) -> bytes:
        """A table that cannot be read is not an empty one: writing over it would lose the user's jobs."""
        done = self.call("-l", check=False)
        if done.returncode and not re.search(rb"no crontab|can't open .*No such file", done.stderr):
            raise self.refusal(done)
        return b"" if done.returncode else done.stdout


def _line_of(job: Job) -> re.Pattern[bytes]:
    """A line that the user has commented out is theirs."""
    return re.compile(rf"^[ \t]*[^#\s].* # {job.name}[ \t\r]*$\n?".encode(), re.MULTILINE)
