"""A small hand-kept library, and a real pass over it."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from memlib import Library
from memlib.backends import open_store
from memlib.config import Config
from memlib.format.document import Document
from memlib.format.record import Record
from memlib.format.state import read_state
from memlib.local.folders import data_home
from tests.support import SAMPLES, FakeClock

INDEX, LONG, SHORT, TIDE = "00-index.md", "01-long-term.md", "02-short-term.md", "03-tide-app.md"
NOTE, LATER_NOTE = "mem-2026-11-01T0900Z.md", "mem-2026-11-02T0900Z.md"
CORE = {path.name: path.read_bytes() for path in (SAMPLES / "connector-kept" / "Memory").glob("0*.md")}


class Kept:
    """The sample's core files in a folder, with any files given in their place or beside them."""

    def __init__(self, folder, files=None):
        self.folder = folder
        (folder / "absorbed").mkdir(parents=True)
        self.write(CORE | (files or {}))
        self.clock = FakeClock()
        self.store = open_store(str(folder), data_home())
        self.library = Library(self.store, Config(), clock=self.clock)

    def write(self, files):
        for name, content in files.items():
            (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def absorb(self, files=None):
        self.write(files or {})
        return self.library.absorb()

    def data(self, name):
        return (self.folder / name).read_bytes()

    def lines(self, name):
        return Document.of(self.data(name)).lines

    def text(self, name):
        return "\n".join(self.lines(name))

    def record(self, name=LONG):
        return Record(self.lines(name))

    def state(self):
        return read_state(self.lines(SHORT))

    def items(self):
        return {entry.subject: [item.text for item in entry.items] for entry in self.state().entries}


@contextmanager
def kept(files=None):
    with tempfile.TemporaryDirectory() as folder:
        yield Kept(Path(folder) / "Memory", files)
