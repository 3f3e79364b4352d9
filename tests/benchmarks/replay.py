"""Six weeks of notes in which threads open, change and close: how large short-term gets, and what it loses.

    python -m tests.benchmarks.replay [SEED...]

The notes are generated, from model-written phrases. The policies see only the library, never which threads are open.
"""

import os
import random
import sys
import tempfile
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from memlib import Config, Library
from memlib.commands.init import build
from tests.backends.memory import MemoryStore
from tests.support import FakeClock, file_without_receipt

SUBJECTS = ["house", "garden", "boat", "studio", "shop", "cabin", "school", "club"]
# Few words, so that a subject's threads resemble each other and tempt a wrong drop.
WHICH = "north south east west front back upper lower old spare main small large outer inner blue green".split()  # noqa: SIM905
WHAT = "gate pump boiler awning sign ladder window fence lock heater roof bench lamp drain shelf hatch".split()  # noqa: SIM905
WHO = ["Ana", "Priya", "Tomas", "the supplier", "the insurer", "the council"]
LABELLED = ["quote of £{n} received", "ordered, ref {n}", "waiting for {who}, ticket {n}", "part {n} on back order"]
PROSE = [
    "Asked {who} about the {thing}, ticket {n}",
    "The {thing} needs part {n} before anything else",
    "Still chasing {who} over the {thing}, ref {n}",
    "Got a quote of £{n} for the {thing}",
]
DROPS = ["{line} — done", "the {thing} is sorted", "{thing}: finished and paid", "no longer waiting on the {thing}"]


@dataclass
class Thread:
    subject: str
    thing: str
    is_labelled: bool
    line: str = ""
    """The last word on it, which state must hold for as long as the thread is open."""


class Week(NamedTuple):
    size: int
    items: int
    open: int
    open_size: int
    """The bytes that the open threads' last lines take in state."""
    lost: int
    """The open threads whose last line has been missing from state on any day so far."""


def replay(*, retiring, seed=1, days=42, per_day=30):
    """Returns a `Week` for every seven days."""
    chance, clock, store = random.Random(seed), FakeClock(), MemoryStore()
    build(store, clock, "replay", "nobody", complete=False)
    library = Library(store, Config(), clock=clock)
    unused = [(subject, f"{which} {what}") for subject in SUBJECTS for which in WHICH for what in WHAT]
    chance.shuffle(unused)
    threads, lost, weeks, numbers = [], set(), [], iter(range(100, 10**6))

    def word_on(thread):
        fields = {"thing": thread.thing, "who": chance.choice(WHO), "n": next(numbers)}
        if thread.is_labelled:
            thread.line = f"{thread.thing.capitalize()}: {chance.choice(LABELLED).format(**fields)}"
        else:
            thread.line = chance.choice(PROSE).format(**fields)
        file_without_receipt(library, thread.subject, short=[thread.line])

    def close(thread):
        threads.remove(thread)
        if chance.random() < 1 / 3:
            file_without_receipt(library, thread.subject, long=[f"The work on the {thread.thing} was completed"])
        else:
            drop = chance.choice(DROPS).format(line=thread.line, thing=thread.thing)
            file_without_receipt(library, thread.subject, drop=[drop])

    for day in range(1, days + 1):
        for _ in range(per_day):
            clock.time += timedelta(days=1) / per_day
            # Closing grows likelier with the number that are open, which so settles at about two days' notes.
            roll = chance.random()
            if roll < 0.3 or not threads:
                threads.append(Thread(*unused.pop(), is_labelled=chance.random() < 0.5))
                word_on(threads[-1])
            elif roll < 0.3 + 0.15 * len(threads) / per_day:
                close(chance.choice(threads))
            else:
                word_on(chance.choice(threads))
        library.absorb()
        if retiring and day % 7 == 0:
            library.retire(14, drop="all")
        state = library.read("02").text
        lost |= {(thread.subject, thread.thing) for thread in threads if f"- {thread.line} <!--" not in state}
        if day % 7 == 0:
            needed = sum(len(f"- {thread.line} <!-- as of 2026-11-03T09:14:00Z -->\n".encode()) for thread in threads)
            weeks.append(Week(len(state.encode()), state.count(" <!-- as of 2"), len(threads), needed, len(lost)))
    return weeks


def main():
    for seed in map(int, sys.argv[1:] or ["1"]):
        for name, retiring in (("the rules alone", False), ("with a weekly retire of 14 days", True)):
            print(f"Seed {seed}, {name}\nweek  short-term KB  items  really open  their KB  open items lost")
            for number, (size, items, open, open_size, lost) in enumerate(replay(retiring=retiring, seed=seed), 1):
                print(f"{number:4}  {size / 1000:13.1f}  {items:5}  {open:11}  {open_size / 1000:8.1f}  {lost:15}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["MEMLIB_HOME"] = home
        main()
