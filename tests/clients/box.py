"""The box that a client runs in: an empty environment, a scratch home and `/etc`, and no network but loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

PATIENCE = 180
"""Seconds after which a client counts as hung."""
# The PID namespace ends every process with the box, Codex's daemon included.
UNSHARE = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]


def run_in_box(folder, programs, arguments):
    """Run Python with these arguments in a new box at `folder`, and return its exit code."""
    for name in ("home/project", "tmp", "etc"):
        (folder / name).mkdir(parents=True)
    home = folder / "home"
    (folder / "etc/passwd").write_text(f"root:x:0:0::{home}:/bin/sh\n")
    (folder / "etc/group").write_text("root:x:0:\n")
    (folder / "etc/hosts").write_text("127.0.0.1 localhost\n")
    path = [programs, Path(shutil.which("node")).parent, "/usr/bin", "/bin", "/usr/sbin", "/sbin"]
    environment = {
        "HOME": str(home),
        "TMPDIR": str(folder / "tmp"),
        "PATH": os.pathsep.join(map(str, path)),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        # Codex does not pass these on to its servers unless it is told to.
        "XDG_CONFIG_HOME": str(home / "settings"),
        "XDG_DATA_HOME": str(home / "data"),
        "MEMLIB_HOOK_SECONDS": "9",
    }
    command = [*UNSHARE, sys.executable, *arguments]
    return subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, check=False).returncode


def seal(folder):
    """From inside: make sure that only loopback is there, bring it up, and hide the machine's own client settings."""
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        sys.exit(f"The box has more than loopback ({', '.join(interfaces)}), so no client was started.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["mount", "--bind", folder / "etc", "/etc"], check=True)
    os.chdir(Path.home() / "project")
    subprocess.run(["git", "init", "--quiet"], check=True)


def run(*command):
    """Run a command to its end, and return all that it printed. It must succeed."""
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done.stdout + done.stderr


def memlib(*arguments):
    return run(sys.executable, "-m", "memlib", *arguments)


def wait_for(condition, describe):
    """Wait until `condition()` holds. If it never does, fail with `describe()`."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.3)


class Terminal:
    """A program on a terminal, to read and to type into."""

    def _tmux(self, *arguments):
        return run("tmux", "-S", str(Path.home().parent / "tmux"), *arguments)

    @classmethod
    @contextmanager
    def running(cls, *command):
        terminal = cls()
        terminal._tmux("new-session", "-d", "-x", "160", "-y", "60", *command)
        try:
            yield terminal
        finally:
            terminal._tmux("kill-server")

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p")

    def shows(self, text):
        return text in self.screen

    def expect(self, text):
        wait_for(lambda: self.shows(text), lambda: f"{text!r} never showed:\n{self.screen}")

    def enter(self, text, *, until):
        """Type a line, and press Enter until `until()` holds. A busy program takes an Enter for part of a paste."""

        def press():
            self._tmux("send-keys", "Enter")
            time.sleep(4)
            return until()

        if text:
            self._tmux("send-keys", "-l", text)
            self.expect(text)
        time.sleep(1)
        wait_for(lambda: until() or press(), lambda: f"{text!r} had no effect:\n{self.screen}")
