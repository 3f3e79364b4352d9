"""Over random histories, a search says of every line what the view says, before and after a pass."""

import random
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from memlib import Config, Library
from memlib.backends import open_store
from memlib.format.answers import Answer
from memlib.format.items import split_tag
from memlib.view.root import Root
from memlib.view.statements import carried_statements
from memlib.view.view import View

WORD = "quince"
"""Every line has this word, so one search finds them all."""
SUBJECTS = ("son", "mother", "me", "Identity")
KEYS = ("allergy", "dosing", "Address")
VALUES = ("kiwi", "latex", "walnuts", "oak", "5 mg")
TAGS = ("[stated] ", "[stated] ", "[stated] ", "[inferred] ", "[corrected] ", "")
MARKERS = ("", "", "", "", " (also)", " (now)", " (no longer)")


class History:
    """Files random notes, a few hours or days apart."""

    def __init__(self, seed, memory, home, clock):
        self.random, self.clock = random.Random(seed), clock
        self.store = open_store(str(memory), home)
        self.library = Library(self.store, Config(), clock=clock)

    def view(self):
        return View(Root(self.store), self.clock.now())

    def day(self):
        return (self.clock.now() + timedelta(days=self.random.randint(-3, 12))).date()

    def line(self):
        pick = self.random.choice
        value = f"{WORD} {pick(VALUES)}"
        ending = pick(["", "", "", "", " (always)", f" from {self.day()}", f" until {self.day()}"])
        keyed = f"- {pick(TAGS)}{pick(KEYS)}{pick(MARKERS)}: {value}{ending}"
        prose = f"- {pick(TAGS)}The {pick(KEYS)} is {value} again"
        return pick([keyed, keyed, keyed, keyed, prose, f"- Open: pay the {value} by {self.day()}"])

    def lines(self):
        above = self.random.choice(["", "", "", "", f"### Her {WORD} tree\n\n", f"**Never with {WORD}:**\n"])
        return above + "\n".join(self.line() for _ in range(self.random.randint(1, 3)))

    def block(self):
        """Return a disposition, a subject and lines. Some are about a line that is current."""
        current = all_current(self.view())
        if not current or self.random.random() < 0.7:
            return self.random.choice(["long", "long", "short"]), self.random.choice(SUBJECTS), self.lines()
        old = self.random.choice(current)
        subject, words = old.subject or "general", split_tag(old.text)[1]
        if old.kind == "item" and self.random.random() < 0.6:
            drop = self.random.choice([f"“{words}” (ref {old.ref})", words, f"The {WORD} matter is settled"])
            return "drop-from-short", subject, f"- {drop}"
        if self.random.random() < 0.2:
            return "long", subject, f"- [stated] No more {WORD} (supersedes: {old.ref})"
        ruling = self.random.choice(["still holds", "still holds", "no longer holds", "pinned"])
        return "long", subject, f"- {Answer(ruling, words, old.ref).text}"

    def step(self):
        self.clock.sleep(3600 * self.random.choice([1, 7, 30, 300]))
        disposition, subject, lines = self.block()
        self.library.file_addendum(f"## -> {disposition} | {subject}\n\n{lines}\n")


def all_current(view):
    """Return the history's own lines. A state heading whose items have all left is never a hit."""
    every = (each for statement in view.statements for each in statement.with_values())
    return [each for each in every if WORD in each.text and not each.text.startswith("> #")]


def said_by_the_view(view):
    said = {}
    for each in all_current(view):
        timing = each.timing(view.now)
        remarks = each.remarks() + (f" ({timing.words})" if timing else "")
        said.setdefault(each.ref, []).append((each.heading, each.is_earlier, remarks))
    return said


def check(history, *, with_archive):
    view = history.view()
    expected = said_by_the_view(view)
    hits = history.library.search(WORD, 1000, history=with_archive)
    assert all(hit.superseded for hit in hits if hit.earlier)
    assert [hit for hit in hits if "[answer]" in hit.text or "Later value" in hit.text] == []
    assert [hit for hit in hits if hit.text[0] in "#*>"] == []
    current = [hit for hit in hits if hit.earlier or not hit.superseded]
    found = {hit.ref for hit in current}
    assert [hit for hit in current if hit.ref not in expected] == []
    assert [each for each in all_current(view) if each.ref not in found] == []
    # The view leaves out a carried-up line that has the words of another, and a search gives both.
    carried = {each.ref for each in carried_statements(view.core, view.state, view.facts.answers)}
    carried -= {each.ref for each in view.statements if each.kind == "carried"}
    for hit in current:
        if "matched no item" not in hit.remarks and hit.ref not in carried:
            # Which other hit is about the same thing depends on the query, of which the view knows nothing.
            remarks = "" if hit.remarks.startswith(" (earlier; a later line") else hit.remarks
            assert (hit.heading, hit.earlier, remarks) in expected[hit.ref], hit


@pytest.mark.seeds(3, thorough=12)
def test_search_gives_the_views_verdicts_references_headings_and_remarks(seed, memory, home, clock):
    clock.time = clock.time.astimezone(ZoneInfo(["UTC", "Asia/Tokyo", "America/Los_Angeles"][seed % 3]))
    history = History(seed, memory, home, clock)
    for number in range(1, 31):
        history.step()
        check(history, with_archive=False)
        if history.random.random() < 0.15 or number == 30:
            history.library.absorb(model=False)
            check(history, with_archive=False)
            check(history, with_archive=True)
