"""The spec's worst day (§6): 151 addenda of 528 KB over 189 KB of core files, at any multiple of that size."""

import random
from datetime import UTC, datetime, timedelta
from itertools import count

from memlib import Library

ADDENDA, ADDENDA_BYTES, CORE_BYTES = 151, 528_000, 189_000
SUBJECTS = ("garden", "kitchen", "tide app", "tax", "boat", "health", "travel", "method", "reading", "choir", "car")
START = datetime(2026, 9, 1, tzinfo=UTC)


class Prose:
    """Invented words with the uneven frequencies of real ones."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
        invented = ["".join(self.random.choices(syllables, k=self.random.randint(2, 4))) for _ in range(4000)]
        words = ["the", "and", "of", "to", "is", "for", "with", "on", *invented]
        self.words = [word for rank, word in enumerate(words) for _ in range(1 + 600 // (rank + 1))]
        self.numbers = count(1)

    def sentence(self, words=16):
        return " ".join(self.random.choices(self.words, k=words)).capitalize() + "."

    def label(self):
        return f"{self.random.choice(self.words[-3000:]).capitalize()} {next(self.numbers)}"

    def record_line(self):
        kind = self.random.random()
        if kind < 0.1:
            return f"- [stated] key_{self.random.randrange(400)}: {self.sentence(3)}"
        return f"- {'[stated] ' if kind < 0.3 else ''}{self.sentence()} {self.sentence(8)}"


def write_addenda(memory, number, size, prose, labels):
    """Each is mostly a long block, with new items, an item that replaces one, and a drop."""
    for place in range(number):
        subject = SUBJECTS[place % len(SUBJECTS)]
        own = labels.setdefault(subject, [])
        own += [prose.label() for _ in range(4)]
        short = [f"- {label}: {prose.sentence()}" for label in (*own[-3:], prose.random.choice(own))]
        text = (
            f"# Addendum — {prose.sentence(4)}\n\nSession: phone. Mode: disconnected. Subject: {subject}.\n\n"
            f"## -> short | {subject}\n\n" + "\n".join(short) + f"\n- Open: {prose.sentence()}\n\n"
            f"## -> drop-from-short | {subject}\n\n- {own.pop(0)}: done.\n\n## -> long | {subject}\n\n"
        )
        time = START + timedelta(days=1, minutes=place)
        if place % 2:
            text = f"---\nmemlib: 1\nfiled: {time:%Y-%m-%dT%H:%M:%SZ}\nwriter: benchmark\n---\n{text}"
        while len(text) < size - 80:
            text += prose.record_line() + "\n"
        (memory / f"mem-{time:%Y-%m-%dT%H%M}Z.md").write_text(text, encoding="utf-8")


def add_a_note(memory):
    """Add a note that no command has seen, later than those that wait."""
    waiting = len(list(memory.glob("mem-*")))
    text = f"## -> long | garden\n- [stated] Bed {waiting} is dug\n## -> short | garden\n- Bed {waiting}: sown\n"
    (memory / f"mem-{START + timedelta(days=5, minutes=waiting):%Y-%m-%dT%H%M}Z.md").write_text(text, encoding="utf-8")


def build_worst_day(folder, scale=1, addenda=None):
    """Returns the library's `Memory` folder."""
    prose, labels, memory = Prose(1), {}, folder / "Memory"
    Library.init(folder, register=False)
    half = (CORE_BYTES * scale - sum(path.stat().st_size for path in memory.glob("*.md"))) // 2
    entries, size = [], 0
    while size < half:
        lines = "\n".join(prose.record_line() for _ in range(6))
        time = START - timedelta(minutes=100_000 - len(entries))
        entries.append(f"#### {time:%Y-%m-%d} · {prose.sentence(4)} · mem-{time:%Y-%m-%dT%H%M}Z.md\n\n{lines}\n\n")
        size += len(entries[-1])
    _insert(memory / "01-long-term.md", "## Corrections Log", entries)
    state = []
    for subject in SUBJECTS:
        labels[subject] = [prose.label() for _ in range(half // len(SUBJECTS) // 118)]
        items = "".join(f"- {label}: {prose.sentence()}\n" for label in labels[subject])
        state.append(f"## {subject}\n\nState as of {START:%Y-%m-%d}.\n\n{items}\n")
    _insert(memory / "02-short-term.md", "## Carried up", state)
    write_addenda(memory, addenda or ADDENDA * scale, ADDENDA_BYTES // ADDENDA, prose, labels)
    return memory


def _insert(path, heading, texts):
    path.write_text(path.read_text(encoding="utf-8").replace(heading, "".join(texts) + heading), encoding="utf-8")
