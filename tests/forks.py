"""Starting `memlib` as a fork of a process that has already imported it, since importing is most of a command's time.

The command still has a process, an environment, a working folder and pipes of its own. A fork cannot show that a module
fails when it is imported first, so `pytest --thorough` does without.
"""

import atexit
import gc
import json
import os
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from threading import Lock

from memlib.format.patterns import _Lazy

IMPORTED = ["backends.folder", "backends.git", "cli", "commands", "english", "format", "local", "passes", "view"]
"""The packages that most commands need."""


def read_at_start(environment):
    """The variables that Python reads as it starts, which a fork cannot change."""
    return {name: value for name, value in environment.items() if name.startswith(("PYTHON", "LC_", "LANG"))}


class Forks:
    """The process from which commands are forked. It starts when it is first needed."""

    def __init__(self):
        self._server, self._idle = None, Lock()
        self._socket, self._far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.usual = {}
        """What `read_at_start` gives for a test that has changed nothing."""

    def run(self, command, *, input, env, cwd, timeout, **options):
        """Do as `subprocess.run` does, which takes over if the environment is unusual or another fork is running."""
        if read_at_start(env) != self.usual or not self._idle.acquire(blocking=False):
            return subprocess.run(command, input=input, env=env, cwd=cwd, timeout=timeout, **options)
        try:
            self._server = self._server or self._start(env)
            request = [command[3:], env, os.path.abspath(cwd or "."), timeout]
            return subprocess.CompletedProcess(command, *self._fork(request, input))
        finally:
            self._idle.release()

    def close(self):
        self._socket.close()
        self._far_end.close()
        if self._server:
            self._server.communicate()

    def _start(self, env):
        with self._far_end as end:
            command = [sys.executable, "-m", __name__, str(end.fileno())]
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            return subprocess.Popen(command, env=env, cwd=Path(__file__).parents[1], pass_fds=[end.fileno()], **pipes)

    def _fork(self, request, input):
        (stdin, typed), (output, stdout), (errors, stderr) = os.pipe(), os.pipe(), os.pipe()
        socket.send_fds(self._socket, [json.dumps(request).encode()], [stdin, stdout, stderr])
        for end in stdin, stdout, stderr:
            os.close(end)
        with ThreadPoolExecutor(3) as threads:
            threads.submit(_write, typed, input)  # The command need not read it.
            printed = list(threads.map(_read, [output, errors]))
        code = self._socket.recv(16)
        assert code, self._server.stderr.read().decode()
        return int(code), *printed


def _write(pipe, data):
    with open(pipe, "wb") as file:
        file.write(data)


def _read(pipe):
    with open(pipe, "rb") as file:
        return file.read()


def _import_memlib():
    for package in map(import_module, (f"memlib.{name}" for name in IMPORTED)):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if ".embeddings." not in module.name:  # numpy starts threads, which a fork would lack.
                import_module(module.name)
    for pattern in [each for each in gc.get_objects() if type(each) is _Lazy]:
        assert pattern.search  # This compiles it.
    gc.freeze()


def _serve(connection):
    """Fork for each request, and answer with the exit code. Only a fork returns, with its request and its pipes."""
    while True:
        request, pipes, *_ = socket.recv_fds(connection, 2**20, 3)
        if not request:
            sys.exit()
        if not (child := os.fork()):
            return json.loads(request), pipes
        for pipe in pipes:
            os.close(pipe)
        connection.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def main():
    _import_memlib()
    with socket.socket(fileno=int(sys.argv[1])) as connection:
        (arguments, environment, folder, timeout), pipes = _serve(connection)
    for number, pipe in enumerate(pipes):
        os.dup2(pipe, number)
        os.close(pipe)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    signal.alarm(timeout)
    sys.argv[1:] = arguments
    try:
        runpy.run_module("memlib", run_name="__main__", alter_sys=True)
    except SystemExit as end:
        atexit.register(_leave, end.code)
        raise


def _leave(code):
    """Exit once the threads have ended. Taking the modules apart would take as long again as the command did."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    main()
