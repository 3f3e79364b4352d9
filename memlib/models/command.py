"""A model behind a command that reads a prompt and prints JSON, such as an assistant's own command line."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from memlib.config import Config
from memlib.format.encoding import NotText, read_text
from memlib.local.invocation import runnable
from memlib.models.model import BadReply, ModelError, NoAnswer, R
from memlib.models.replies import read_reply, with_schema

MAX_OUTPUT = 16 * 2**20
_PROGRAM = re.compile(r"""\s*(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"'$`\\])*\s+)*(?:"([^"]+)"|'([^']+)'|([^\s=]+)(?!\S))""")


class CommandModel:
    """The model behind `model.command`, which is run in the shell for each question."""

    def __init__(self, config: Config, room: int) -> None:
        self._line, self._seconds = config.get("model.command"), config.get("model.timeout")
        if not self._line.strip():
            raise ModelError(
                f"No command is set, so nothing was sent. Run {runnable('config set model.command COMMAND')}."
            )
        # Only the program is ever shown, since a key may stand before or after it.
        found = _PROGRAM.match(self._line)
        program = re.split(r"[/\\]", found[1] or found[2] or found[3])[-1] if found else "shell"
        self.name, self.room = f"command:{program}", room
        self.destination = f"the command `{program}`, and wherever that sends it"

    def ask(self, instructions: str, material: str, reply: type[R]) -> R:
        prompt = f"{with_schema(instructions, reply)}\n\nThe material follows, to the end of the input.\n\n{material}\n"
        try:
            # Files, because a pipe stays open for as long as anything that the command started lives.
            with TemporaryFile() as given, TemporaryFile() as printed:
                given.write(prompt.encode(errors="replace"))
                given.seek(0)
                code = self._run(given, printed)
                printed.seek(0)
                output = printed.read(MAX_OUTPUT)
        except (OSError, ValueError) as error:
            raise NoAnswer(f"model.command cannot be run ({error}). Check the setting.") from None
        if code:
            cause = "was not found" if code in (127, 9009) else f"failed with exit code {code}"
            raise NoAnswer(f"model.command {cause}. Run it yourself to see why.")
        try:
            return read_reply(read_text(output), reply)
        except NotText as cause:
            raise BadReply(f"What model.command printed {cause}. It must print JSON.") from None

    def _run(self, given: IO[bytes], printed: IO[bytes]) -> int:
        """Run the command and return its exit code. Past the limit on time or output, end it and raise."""
        process = subprocess.Popen(
            self._line,
            shell=True,
            stdin=given,
            stdout=printed,
            # It may quote a key.
            stderr=subprocess.DEVNULL,
            env=os.environ | {"MEMLIB_NO_HOOKS": "1"},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        deadline = time.monotonic() + self._seconds
        try:
            while time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(0.05)
                if os.fstat(printed.fileno()).st_size > MAX_OUTPUT:
                    raise BadReply(f"model.command printed over {MAX_OUTPUT >> 20} MB. It must print one JSON object.")
            raise NoAnswer(f"model.command did not answer in {self._seconds} s, and was ended. Raise model.timeout.")
        finally:
            if process.returncode is None:
                _end_tree(process.pid)
                process.wait()


def _end_tree(leader: int) -> None:
    """Kill a process and everything that it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
        return
    # The group has those whose parent is gone, and the tree has those that left the group.
    parents, tree = _parents(), [leader]
    for member in tree:
        tree += [pid for pid, parent in parents.items() if parent == member]
    for pid in (-leader, *tree):
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def _parents() -> dict[int, int]:
    """Return the parent of every process, by ID."""
    parents: dict[int, int] = {}
    if sys.platform == "linux":
        for pid in filter(str.isdecimal, os.listdir("/proc")):
            with suppress(OSError, IndexError):
                parents[int(pid)] = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
    else:
        with suppress(OSError):
            listed = subprocess.run(["/bin/ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True).stdout
            parents = {int(pid): int(parent) for pid, parent in map(bytes.split, listed.splitlines())}
    return parents
