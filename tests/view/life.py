"""A library on a clock of its own, and what it shows."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta

from memlib import Config, Library
from memlib.backends import open_store
from memlib.local.folders import data_home
from memlib.view.root import Root
from memlib.view.view import View
from tests.support import FakeClock, text

LONG, SHORT = "01-long-term.md", "02-short-term.md"


class Life:
    """Files notes a minute apart, from 1 March 2024. With `eager`, a pass follows each."""

    def __init__(self, memory, eager=False):
        self.memory, self.eager = memory, eager
        self.clock, self.store = FakeClock(datetime(2024, 3, 1, 9, tzinfo=UTC)), open_store(str(memory), data_home())
        self.library = Library(self.store, Config(), clock=self.clock)

    def file(self, subject, **blocks):
        self.clock.sleep(60)
        return self._filed(self.library.file(subject, **blocks))

    def write(self, addendum):
        self.clock.sleep(60)
        return self._filed(self.library.file_addendum(addendum))

    def correct(self, *arguments, **options):
        self.clock.sleep(60)
        return self._filed(self.library.correct(*arguments, **options))

    def _filed(self, result):
        if self.eager:
            self.library.absorb()
        return result

    def wait(self, days):
        self.clock.time += timedelta(days=days)
        self._filed(None)

    def text(self, name):
        return text(self.memory / name)

    def edit(self, name, old, new):
        assert old in self.text(name)
        (self.memory / name).write_bytes(self.text(name).replace(old, new).encode())

    def statements(self):
        """What is current, without the lines about itself that a new library has."""
        found = View(Root(self.store), self.clock.now()).statements
        return [each for each in found if each.subject or each.kind != "record"]

    def ref(self, words):
        [ref] = {each.ref for lead in self.statements() for each in lead.with_values() if words in each.text}
        return ref

    def reads(self):
        """All that is current, with each reference, and without what tells only whether a note still waits."""
        kept = [each for each in self.statements() if each.is_in_state or each.kind != "report"]
        lines = [
            (each.kind, each.subject, each.heading, each.text, each.ref, each.pinned, each.is_earlier, lead.ref)
            for lead in kept
            for each in lead.with_values()
        ]
        facts = [(each.ref, each.value, each.earlier, each.date, each.starts) for each in self.library.facts().facts]
        items = [(item.ref, item.earlier, item.timing) for subject in self.library.state() for item in subject.items]
        return Counter(map(repr, [*lines, *facts, *items]))

    def shown(self):
        """Each current line in short, as `subject › heading: latest < earlier ! disputed`. A pass must change none."""
        before = self.reads()
        self.library.absorb()
        after = self.reads()
        assert after == before, f"lost: {list(before - after)}\ngained: {list(after - before)}"
        return sorted(map(_in_short, self.statements()))


def _in_short(statement):
    place = " › ".join(filter(None, [statement.subject, statement.heading]))
    kind = "lapsed " if statement.kind == "carried" else "earlier " if statement.is_earlier else ""
    words = re.sub(r"^[-*] (\[(stated|corrected|inferred)\] )?", "", statement.text).partition("\n")[0]
    others = [
        *(f" < {each.value}" for each in statement.earlier),
        *(f" ! {each.value}" for each in statement.disputed_by),
    ]
    return f"{kind}{place}: {words}{''.join(others)}"
