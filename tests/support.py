"""What many tests need: the command as a process, the sample library, and notes as other writers leave them."""

import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memlib.clock import Clock
from memlib.format.compose import compose_body

SAMPLES = Path(__file__).parent / "samples"
MEMLIB = [sys.executable, "-m", "memlib"]
run_process = subprocess.run
"""What `run` starts its process with. Under pytest that is usually `Forks.run`."""


def run(*arguments, input=None, env=None, cwd=None):
    """Run `memlib` as a user would. No outcome may be a traceback."""
    done = run_process(
        [*MEMLIB, *map(str, arguments)],
        input=input.encode() if isinstance(input, str) else input or b"",
        capture_output=True,
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=120,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


def copy_sample(target):
    """A copy of the connector-kept library. Returns its `Memory` folder."""
    shutil.copytree(SAMPLES / "connector-kept", target)
    return target / "Memory"


def sample_in(store, sample="connector-kept"):
    folders = {"": store.root, "absorbed": store.make_folder(store.root, "absorbed").id}
    for path, data in sorted(tree(SAMPLES / sample / "Memory").items()):
        folder, _, name = path.rpartition("/")
        store.create(folders[folder], name, data)
    return store


def tree(folder):
    """Every file below the folder, with its bytes."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def text(path):
    return path.read_text(encoding="utf-8")


def note(subject, **blocks):
    """An addendum as an assistant with only a file connector writes it."""
    headings = {"drop": "drop-from-short"}
    body = "".join(
        f"\n## -> {headings.get(name, name)} | {subject}\n\n" + "".join(f"- {line}\n" for line in lines)
        for name, lines in blocks.items()
    )
    return f"# Addendum — A note\n\nSession: phone. Mode: disconnected. Subject: {subject}.\n{body}".encode()


def file_without_receipt(library, subject, title=None, **blocks):
    """Store a note as `Library.file` does. Working out what it did to other lines takes longer than storing it."""
    library._file(compose_body(subject, title, "", **blocks))


class FakeClock(Clock):
    """Time passes only by sleeping."""

    def __init__(self, time=datetime(2026, 11, 3, 9, 14, tzinfo=UTC)):
        self.time = time

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += timedelta(seconds=seconds)
