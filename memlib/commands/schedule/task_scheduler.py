"""A task in Windows' Task Scheduler."""

import re
import subprocess
import tempfile
from html import escape
from pathlib import Path

from memlib.commands.schedule.job import DESCRIPTION, TIME_LIMIT_MINUTES, Job, Scheduler
from memlib.errors import BadInput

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
