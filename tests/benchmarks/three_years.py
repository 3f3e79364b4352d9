"""A library after three years of 30 notes a day, or after any share of that time.

Absorbing a thousand days one by one would take minutes, so the files are written as the passes would have left them.
The last day is absorbed by a real pass, and `doctor` finds nothing wrong with the result.
"""

import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from memlib import Library
from memlib.commands.absorb.corrections import later_value, superseding
from memlib.format.addendum import read_note
from memlib.format.answers import Answer
from memlib.format.compose import compose, compose_body
from memlib.format.index import log_row
from memlib.format.manifest import AbsorbedNote, Change, Departure, Manifest, Span, Terms, write_manifest
from memlib.format.names import addendum_name, manifest_name
from memlib.format.record import write_entry
from memlib.format.state import write_item
from memlib.format.times import write_time
from memlib.view.facts import Succession, fact_in
from memlib.view.lines import Line

DAYS, NOTES_A_DAY, SUBJECTS = 1100, 30, 120
KEYS_A_SUBJECT, ITEMS_A_SUBJECT = 8, 4
_FILLERS = ("the", "and", "of", "to", "is", "for", "with", "on", "from", "a")


class Written(NamedTuple):
    """A note, with what a pass would make of it."""

    subject: str
    title: str
    time: datetime
    long: list[str]
    short: list[str]
    drop: list[str]

    @property
    def name(self):
        return addendum_name(self.time)

    @property
    def text(self):
        body = compose_body(self.subject, self.title, "phone", long=self.long, short=self.short, drop=self.drop)
        return compose(body, self.time)


class Life:
    """Invented notes. Words and subjects have the uneven frequencies of real ones."""

    def __init__(self):
        self.random = random.Random(3)
        syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
        invented = ("".join(self.random.choices(syllables, k=self.random.randint(2, 4))) for _ in range(24_000))
        self.words = [*_FILLERS, *dict.fromkeys(invented)]
        self._word_weights = list(accumulate(1 / (rank + 3) for rank in range(len(self.words))))
        self.subjects = [word.capitalize() for word in self.words[-SUBJECTS:]]
        self._subject_weights = list(accumulate(1 / (rank + 2) for rank in range(SUBJECTS)))
        self.keys = {
            subject: ["_".join(self.random.sample(self.words[50:5000], 1 + n % 2)) for n in range(KEYS_A_SUBJECT)]
            for subject in self.subjects
        }
        self.state = defaultdict(dict)
        """By subject and label, each open item with its time."""

    def sentence(self, words):
        return " ".join(self.random.choices(self.words, cum_weights=self._word_weights, k=words)).capitalize()

    def note(self, time):
        """Two lines for the record. A tenth also change a fact, and a third open an item and drop the oldest."""
        chance = self.random.random
        [subject] = self.random.choices(self.subjects, cum_weights=self._subject_weights)
        long = [f"{'[stated] ' if chance() < 0.3 else ''}{self.sentence(17)}." for _ in range(2)]
        if chance() < 0.1:
            key = self.random.choice(self.keys[subject]) + (" (now)" if chance() < 0.7 else "")
            value = f"{self.random.randrange(1, 900)} kg" if chance() < 0.3 else self.sentence(3)
            long.append(f"[stated] {key}: {value}")
        short, drop, items = [], [], self.state[subject]
        if chance() < 0.33:
            if len(items) >= ITEMS_A_SUBJECT:
                drop.append(f"{items.pop(next(iter(items)))[0]} Done.")
            label = " ".join(self.random.sample(self.words[300:], 2)).capitalize()
            short.append(f"{label}: {self.sentence(9)}.")
            items[label] = short[0], time
        return Written(subject, self.sentence(3), time, long, short, drop)

    def day(self, start):
        return [self.note(start + timedelta(minutes=20 * number)) for number in range(NOTES_A_DAY)]


class _Record:
    """The entries, with the notes that passes put above them and the rows of the Corrections Log."""

    def __init__(self):
        self.entries, self.above, self.rows, self.facts = {}, defaultdict(list), [], {}

    def add(self, note, digest):
        """Returns the changes that a pass makes for the note."""
        lines = [Line(f"- {text}", 1, note.time, note.subject, None, note.name, digest) for text in note.long]
        entry = write_entry(note.title, note.name, digest, note.subject, note.time, [[line.text for line in lines]])
        self.entries[digest] = entry
        changes = [Change("entry", 1, entry, subject=note.subject, note=digest)]
        if new := fact_in(lines[-1]):
            old, self.facts[note.subject, new.key] = self.facts.get((note.subject, new.key)), new
            if old:
                changes += superseding(old.line, new.line) if new.marker else [later_value(Succession(old, new))]
        for change in changes[1:]:
            (self.above[change.note] if change.kind == "notice" else self.rows).append(change.new)
        return changes

    @property
    def text(self):
        return "".join("\n\n".join([*self.above[digest], entry, ""]) for digest, entry in self.entries.items())


def build_years(folder, share=1.0):
    """Build the library as of yesterday. Returns its `Memory` folder, and the life that goes on in it."""
    life, record, memory, log = Life(), _Record(), folder / "Memory", []
    Library.init(folder, register=False)
    days = round(DAYS * share)
    for number in range(1, days):
        notes = life.day(_morning(days + 2 - number))
        if record.facts:
            line = life.random.choice(list(record.facts.values())).line
            notes[0].long.insert(0, Answer("still holds", line.text[2:], line.ref).text)
        pass_id, time = f"{number:04d}-{number:06x}", notes[-1].time + timedelta(hours=1)
        _archive(memory / "absorbed", notes, record, pass_id, time)
        log.append(log_row(pass_id, "absorb", time, len(notes), [1, 2], {"entries": len(notes)}))
    state = (
        f"## {subject}\n\n" + "".join(write_item(f"- {text}", time) + "\n" for text, time in items.values()) + "\n"
        for subject, items in life.state.items()
        if items
    )
    mark = {"**Last absorbed:** never": f"**Last absorbed:** {time:%Y-%m-%d %H:%MZ} (pass {pass_id})"}
    _edit(memory / "00-index.md", mark, log)
    _edit(memory / "01-long-term.md", mark | {"## Corrections Log": f"{record.text}## Corrections Log"}, record.rows)
    _edit(memory / "02-short-term.md", mark | {"## Carried up": f"{''.join(state)}## Carried up"}, [])
    write_notes(memory, life.day(_morning(2)))
    Library.open(memory).absorb()
    return memory, life


def todays_notes(life):
    return life.day(_morning(1))


def write_notes(folder, notes):
    for note in notes:
        (folder / note.name).write_bytes(note.text.encode())


def _morning(days_ago):
    return datetime.now(UTC).replace(hour=8, minute=0, second=0, microsecond=0) - timedelta(days=days_ago)


def _archive(archive, notes, record, pass_id, time):
    """Write a day's notes and their manifest to the archive, and add their entries to the record."""
    addenda, changes, departures = [], [], []
    for note in notes:
        data = note.text.encode()
        (archive / note.name).write_bytes(data)
        digest = read_note(note.name, note.name, data, time, time).digest
        spans = (Span(1, data.count(b"\n"), "lifted", "01-long-term.md"),)
        addenda.append(AbsorbedNote(note.name, note.name, digest, note.name, spans, ""))
        changes += record.add(note, digest)
        changes += (
            Change("item", 2, write_item(f"- {text}", note.time), "", note.subject, digest) for text in note.short
        )
        departures += (Departure(note.subject, f"- {text[:-6]}", f"dropped by {note.name}") for text in note.drop)
    manifest = Manifest(pass_id, "absorb", write_time(time), tuple(addenda), tuple(changes), tuple(departures))
    terms = Terms("0" * 12, "0" * 12, 1, manifest.time, manifest.time)
    (archive / manifest_name(pass_id)).write_bytes(write_manifest(terms, manifest))


def _edit(path, replacements, last_lines):
    text = path.read_text(encoding="utf-8")
    for old, new in replacements.items():
        text = text.replace(old, new)
    path.write_bytes("\n".join([text.rstrip("\n"), *last_lines, ""]).encode())
