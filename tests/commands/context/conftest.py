"""A library whose time a test can set."""

from datetime import datetime

import pytest

from memlib import Config, Library
from memlib.backends import open_store
from tests.support import FakeClock, note


class Diary:
    """Notes that are filed one after another, and the context that they give."""

    def __init__(self, memory, home):
        self.clock, self._memory = FakeClock(), memory
        self.library = Library(open_store(str(memory), home), Config(), clock=self.clock)

    def on(self, day):
        self.clock.time = datetime.fromisoformat(f"{day}T09:00Z")

    def file(self, subject, **blocks):
        """Leave a note as a connector does, which spares a long life the receipts."""
        self.clock.sleep(60)
        lines = {name: [block] if isinstance(block, str) else block for name, block in blocks.items()}
        (self._memory / f"mem-{self.clock.time:%Y-%m-%dT%H%M}Z-phone.md").write_bytes(note(subject, **lines))

    def chatter(self, subjects, notes=6):
        """File far more small talk than a budget holds."""
        for number in range(notes):
            for subject in subjects:
                remarks = [f"Chatted about {subject}, round {number}.{line}, at some length" for line in range(6)]
                self.file(subject, long=remarks, short=[f"Mulled over {subject} on walk {number}, undecided"])

    def context(self, budget=None, **options):
        """Return the text, which must not be over the budget."""
        text = self.library.context(budget, **options).text
        assert len(text.encode()) <= (budget or (10**9 if options.get("subject") else 9000))
        return text


@pytest.fixture
def life(memory, home):
    return Diary(memory, home)
