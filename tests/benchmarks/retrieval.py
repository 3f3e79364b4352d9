"""How well `search` and `recall` find the right line, on three public data sets, beside stemmed FTS5.

Run `python -m tests.benchmarks.retrieval FOLDER`, where FOLDER holds `locomo/*.json`, `beam.json` and `prefeval.json`.
Each measure is taken with keywords, and then with the local model, which is downloaded unless `--model` names a folder.
"""

import argparse
import os
import random
import re
import sqlite3
import tempfile
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

from memlib import Config, Library
from memlib.english.terms import STOP_WORDS
from memlib.format.names import addendum_name
from tests.benchmarks.datasets import Case, Note, beam, item, loaded, locomo, prefeval
from tests.support import SAMPLES

CROWD = 2000
"""The `[stated]` lines of the crowded library."""
CROWDED_PEOPLE = 5
"""How many of PrefEval's people are tried in such a library."""
UNRELATED = 60
"""How many unrelated prompts each person is given."""


def library_of(folder, notes):
    """Write each note as an addendum, and absorb them."""
    memory = Path(Library.init(folder, register=False).location)
    for number, (said, lines) in enumerate(notes):
        name = addendum_name(said).replace(".md", f"-{number + 2}.md")
        text = f"---\nsaid: {said.isoformat()}\n---\n## -> long | general\n\n" + "\n".join(lines) + "\n"
        (memory / name).write_text(text, encoding="utf-8")
    Library.open(memory).absorb()
    return memory


def crowded(people, conversations):
    """Yield people whose `[stated]` lines are made up to `CROWD` with things that were said in the conversations."""
    said = [line.partition(": ")[2] for case in conversations for note in case.notes for line in note.lines]
    texts = random.Random(0).sample(said, min(len(said), CROWD - len(people[0].questions)))
    lines, first = [item(f"[stated] {text}") for text in texts], datetime(2023, 1, 1, tzinfo=UTC)
    more = [Note(first + timedelta(hours=at), lines[at : at + 10]) for at in range(0, len(lines), 10)]
    return [Case(more + person.notes, person.questions) for person in people[:CROWDED_PEOPLE]]


def unrelated_prompts():
    """Return the model-labelled prompts that the recall tests take as bearing on no library."""
    sets = loaded(SAMPLES / "prompts.json")["sets"].values()
    return sorted({prompt for each in sets for prompt in each["unrelated"]})


class Baseline:
    """FTS5 with Porter stemming and a stop list, one row a line. It has no `recall`."""

    recall = None

    def __init__(self, case):
        self._sql = sqlite3.connect(":memory:")
        self._sql.execute("CREATE VIRTUAL TABLE lines USING fts5 (text, tokenize='porter unicode61')")
        self._sql.executemany("INSERT INTO lines VALUES (?)", [(line,) for note in case.notes for line in note.lines])

    def search(self, query, limit):
        terms = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query.lower()) if word not in STOP_WORDS)
        best = "SELECT text FROM lines WHERE lines MATCH ? ORDER BY rank LIMIT ?"
        return [text for (text,) in self._sql.execute(best, (terms or '""', limit))]


class Memlib:
    def __init__(self, memory):
        self._library = Library.open(memory)
        self._library.reindex()
        self.recall = self._library.recall

    def search(self, query, limit):
        hits = self._library.search(query, limit)
        if hits.notices:
            raise SystemExit(f"The search was not whole: {' '.join(hits.notices)}")
        return [hit.text for hit in hits]


def by_search(name, system, case):
    """Yield a measure's name and a share for each question: of its cited lines, those among the top ten."""
    for question in case.questions:
        hits = system.search(question.text, 10)
        yield f"{name} recall@10", len(question.cited & set(hits)) / len(question.cited)
        if question.new and question.old:
            first = next((hit for hit in hits if hit in question.new | question.old), None)
            yield f"{name}: new value before old", first in question.new


def by_preference(name, system, case):
    for question in case.questions:
        [preference] = question.cited
        yield f"{name}: in a search's top 4", preference in system.search(question.text, 4)
        if system.recall:
            yield f"{name}: given by recall", preference in system.recall(question.text)
    unrelated = unrelated_prompts()
    prompts = random.Random(case.questions[0].text).sample(unrelated, min(len(unrelated), UNRELATED))
    for prompt in prompts if system.recall else ():
        yield f"{name}: silent on unrelated prompts", not system.recall(prompt)


def suites(folder):
    """Return each data set's name, how it is measured, and its cases."""
    conversations, people = list(locomo(folder)), list(prefeval(folder))
    return [
        ("LoCoMo", by_search, conversations),
        ("BEAM", by_search, list(beam(folder))),
        ("PrefEval", by_preference, people),
        (f"PrefEval among {CROWD:,} [stated]", by_preference, crowded(people, conversations)),
    ]


def figures(folder, scratch, model):
    """Return the shares by measure and column. With a `model` of None, only keywords are tried."""
    providers = {"Keywords": "off"} | ({} if model is None else {"Local model": "local"})
    Config().set("embeddings.model", model)
    shares = defaultdict(lambda: defaultdict(list))
    for name, measure, cases in suites(folder):
        for case in cases:
            memory = library_of(Path(tempfile.mkdtemp(dir=scratch)), case.notes)
            for what, share in measure(name, Baseline(case), case):
                shares[what]["FTS5"].append(share)
            for column, provider in providers.items():
                Config().set("embeddings.provider", provider)
                for what, share in measure(name, Memlib(memory), case):
                    shares[what][column].append(share)
    return shares


def table(shares):
    columns = ("FTS5", "Keywords", "Local model")
    yield f"{'':<62}{'Asked':>6}" + "".join(f"{column:>13}" for column in columns)
    for what, row in shares.items():
        cells = (f"{100 * mean(row[column]):.1f}" if row[column] else "" for column in columns)
        yield f"{what:<62}{len(row['Keywords']):>6}" + "".join(f"{cell:>13}" for cell in cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="", help="another local model, or a folder that has one")
    parser.add_argument("--keywords-only", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MEMLIB_HOME"] = str(Path(folder) / "home")
        found = figures(options.folder, Path(folder), None if options.keywords_only else options.model)
        print("\n".join(table(found)))
