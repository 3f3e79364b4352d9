"""A user's session on a scratch machine whose time and chance are fixed, so that every run gives the same bytes."""

import hashlib
import io
import json
import os
import re
import shlex
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, contextmanager, suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from unittest.mock import patch

from memlib import Config, Library, MemlibError
from memlib.backends import open_store
from memlib.cli import main
from memlib.clock import Clock
from tests.backends.watched import Killed, Watched, kill, once

START = datetime(2025, 3, 3, 10, 0, tzinfo=timezone(timedelta(hours=1)))
HOME_LENGTH = 100
"""The length of the home folder's path. Paths stand in files and tables, whose sizes are recorded."""
VARYING = {
    r'("machine": ?")[0-9a-f]{12}': r"\1<machine id>",
    r"127\.0\.0\.1:\d+": "127.0.0.1:<port>",
    r"the oldest for \d+ \w+": "the oldest for <a time>",  # `status` words an age by the real clock.
}
"""What cannot be fixed through the public surface, and what the recording has in its place."""


class Session:
    """Runs commands and Python calls a minute apart, and keeps what each gave and did to the files."""

    def __init__(self, home, as_json):
        self.home, self.as_json, self.time = home, as_json, START
        self.chapter = ""
        self.steps = {}
        """The lines of the recording, by the name of the step."""
        self.results = []
        """Each command's name and JSON, and each method's name and result."""
        self.files = {}

    def run(self, line, input=""):
        """Run `memlib LINE`, and return its standard output."""
        arguments = shlex.split(line)
        with self._step(f"memlib {line}") as lines:
            code, output, errors = command(arguments + ["--json"] * self.as_json, input)
            if self.as_json and output.startswith("{"):
                name = arguments[2] if arguments[0] == "-L" else arguments[0]
                self.results.append((name, json.loads(output)))
                lines.append(f"json: {json.dumps(json.loads(output), ensure_ascii=False)}")
            else:
                lines += marked("|", output)
            lines += marked("!", errors)
            lines += [f"exit {code}"] if code else []
        return output

    def call(self, method, *arguments, **options):
        """Call a method of the default library, and return its result."""
        given = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in options.items())]
        with self._step(f"library.{method}({', '.join(given)})") as lines:
            try:
                result = getattr(Library.open(), method)(*arguments, **options)
            except MemlibError as error:
                lines.append(f"raises {public_class(error).__name__}: {error}")
                return None
            self.results.append((f"Library.{method}", result))
            lines.append(f"result: {json.dumps(plain(result), ensure_ascii=False, default=repr)}")
            return result

    def kill(self, method, at, **options):
        """Call a method of the default library, and die at an operation of the store: (moment, operation, name)."""
        with self._step(f"library.{method}(), killed {' '.join(at)}") as lines:
            store = Watched(open_store(Library.open().location, self.home / "memlib"), once(*at, kill))
            try:
                getattr(Library(store, Config()), method)(**options)
            except Killed:
                lines.append("killed")

    def write(self, path, text):
        """Write a file as a person or another program would."""
        with self._step(f"somebody writes {path}"):
            (self.home / path).parent.mkdir(parents=True, exist_ok=True)
            (self.home / path).write_bytes(text.encode())

    def read(self, path):
        return (self.home / path).read_bytes().decode()

    def wait(self, days):
        self.time += timedelta(days=days)

    def chance(self, size):
        """Bytes that depend on the step alone, so that it does not matter how often or in what order they are drawn."""
        return hashlib.sha256(f"{self.time:%F %R}".encode()).digest()[:size]

    def normalised(self, text):
        text = text.replace(str(self.home), "<home>")
        for pattern, replacement in VARYING.items():
            text = re.sub(pattern, replacement, text)
        return text

    @contextmanager
    def _step(self, action):
        self.time += timedelta(minutes=1)
        lines = []
        yield lines
        name = f"{self.chapter}: {action}"
        while name in self.steps:
            name += ", again"
        self.steps[name] = [self.normalised(line) for line in lines + self._changes()]

    def _changes(self):
        """Give the files that have changed the session's time, and return a line for each."""
        before, self.files = self.files, {}
        for path in sorted(self.home.rglob("*")):
            name = path.relative_to(self.home).as_posix()
            if name.startswith(("memlib/", ".")):
                continue
            if path.is_file():
                self.files[name] = self.normalised(path.read_bytes().decode("utf-8", "backslashreplace"))
            if path.stat().st_mtime > self.time.timestamp():
                os.utime(path, (self.time.timestamp(),) * 2)
        gone = [f"gone {name}" for name in before if name not in self.files]
        return gone + [f"wrote {name} {digest(text)}" for name, text in self.files.items() if before.get(name) != text]


@contextmanager
def session(as_json=False):
    """Start a `Session` in a new home folder. It alters the whole process, so tests give it a process of its own."""
    real_chance = os.urandom
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        home = Path(f"{scratch}/home".ljust(HOME_LENGTH, "e"))
        assert len(str(home)) == HOME_LENGTH, "Set TMPDIR to a shorter path."
        home.mkdir()
        made = Session(home, as_json)
        environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ} | {
            "HOME": str(home),
            "MEMLIB_HOME": str(home / "memlib"),
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            "TZ": "CET-1",
        }
        for change in (
            patch.dict(os.environ, environment, clear=True),
            patch.object(Clock, "now", lambda _: made.time),
            patch.object(Clock, "token", lambda _: made.chance(3).hex()),
            # Sixteen bytes are a tombstone's salt. Other sizes name temporary files.
            patch("os.urandom", lambda size: made.chance(size) if size == 16 else real_chance(size)),
            patch("os.getpid", lambda: 4242),
            patch("memlib.commands.importers.filing.host_id", lambda: "one machine"),
            chdir(home),
        ):
            stack.enter_context(change)
        time.tzset()
        yield made


def command(arguments, input=""):
    """Run the command in this process, with no terminal. Returns its exit code, standard output and standard error."""
    streams = [io.TextIOWrapper(io.BytesIO(data), encoding="utf-8") for data in (input.encode(), b"", b"")]
    code = 0
    with patch.multiple(sys, argv=["memlib", *arguments], stdin=streams[0], stdout=streams[1], stderr=streams[2]):
        try:
            main()
        except SystemExit as exit:
            code = int(exit.code or 0)
    return code, *(stream.detach().getvalue().decode() for stream in streams[1:])


def marked(mark, text):
    """A text's lines, each behind a mark. One more line says so if the text does not end with a line feed."""
    *whole, rest = text.split("\n")
    lines = [f"{mark} {line}" if line else mark for line in whole]
    return [*lines, f"{mark} {rest}", "no line feed at the end"] if rest else lines


def fields(value):
    """The names of a result's fields, or None if it is a plain value."""
    return getattr(value, "_fields", None) or getattr(value, "__dataclass_fields__", None)


def plain(value):
    """A result as JSON's types."""
    if fields(value):
        return {name: plain(getattr(value, name)) for name in fields(value)}
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    with suppress(AttributeError):
        return value.isoformat()
    return value


def public_class(error):
    """The nearest of an error's classes that `memlib` exports."""
    return next(each for each in type(error).__mro__ if each.__name__ in sys.modules["memlib"].__all__)


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]
