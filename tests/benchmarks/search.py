"""The cost of the first index, of a whole `memlib search`, and of the prompt hook without and with the local model.

Run with `python -m tests.benchmarks.search [MEGABYTES...]`, in tens. `--model` names a folder, to spare the download.
"""

import argparse
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from memlib import Config, Library
from memlib.format.names import addendum_name, digest
from memlib.format.record import write_entry
from tests.benchmarks.hooks import fed
from tests.benchmarks.measure import MEMLIB, cost_of, measure, report
from tests.benchmarks.worst_day import START, Prose

ENTRIES, ENTRY_BYTES = 3000, 3333


def build(folder, tens_of_megabytes, prose):
    """Each ten megabytes is one file: first the long-term file, then subject files."""
    memory = Path(Library.init(folder, register=False).location)
    rows = ""
    for number in range(tens_of_megabytes):
        name = f"{number + 2:02d}-subject-{number}.md" if number else "01-long-term.md"
        rows += f"| {number + 2:02d} | `{name}` | `{name}` | on demand |\n" if number else ""
        with (memory / name).open("w", encoding="utf-8") as file:
            file.write("# Record\n\n## Record since\n\n")
            for place in range(ENTRIES):
                time, lines = START - timedelta(hours=place), []
                while sum(map(len, lines)) < ENTRY_BYTES - 250:
                    lines.append(prose.record_line())
                entry = write_entry(prose.sentence(4), addendum_name(time), digest(lines[0]), "garden", time, [lines])
                file.write(entry + "\n\n")
    index = memory / "00-index.md"
    index.write_text(index.read_text(encoding="utf-8").replace("| 02 |", rows + "| 02 |"), encoding="utf-8")
    return memory


def with_vectors(scratch, memory):
    """Switch the local model on, and give each line that has no vector a random one.

    The lines are invented words, and a vector takes as long to compare whatever it holds.
    """
    import numpy

    empty = Library.init(scratch / f"empty-{memory.parent.name}", register=False).location
    cost_of([*MEMLIB, "reindex", "-L", empty, "--embeddings", "local"])
    cost_of([*MEMLIB, "search", "-L", memory, "quince"])
    index = scratch / "home" / "index" / digest(str(memory))
    with closing(sqlite3.connect(index / "vectors" / "vectors.sqlite")) as sql, sql:
        sql.execute("ATTACH ? AS lines", [str(index / "index.sqlite")])
        model, size = sql.execute("SELECT model, length(vector) / 2 FROM vectors").fetchone()
        random = numpy.random.default_rng(0)
        for (gist,) in sql.execute("SELECT gist FROM items").fetchall():
            vector = random.normal(size=size)
            stored = (vector / numpy.linalg.norm(vector)).astype("<f2").tobytes()
            sql.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", (gist, model, stored))


def run(scratch, tens_of_megabytes):
    prose = Prose(2)
    Config().set("embeddings.provider", "off")
    memory = build(scratch / str(tens_of_megabytes), tens_of_megabytes, prose)
    search = [*MEMLIB, "search", "-L", memory, "what is the", *prose.random.choices(prose.words[2000:], k=4)]
    shutil.rmtree(scratch / "home" / "index", ignore_errors=True)
    first = cost_of(search)

    def file(line):
        cost_of([*MEMLIB, "file", "-L", memory, "--subject", "garden", "--long", line])

    def after_filing():
        file(prose.sentence())
        return search

    file("[stated] The quince saplings go against the north wall.")
    hook = fed(scratch / "words", memory, "prompt", "Where do the quince saplings go?", "north wall")
    cases = {"a search": lambda: search, "the prompt hook": hook, "a search straight after filing": after_filing}
    costs = measure(cases, rounds=9)
    baseline = costs.pop("baseline").seconds
    size = sum(path.stat().st_size for path in memory.glob("*.md")) / 1e6
    print(f"{size:.0f} MB of notes. Baseline: {baseline * 1000:.0f} ms. The targets are for 10 MB.")
    for (what, cost), target in zip({"the first index": first, **costs}.items(), (200, 3, 3, 4), strict=True):
        report(f"{what}, against the baseline", cost.seconds / baseline, target)
        report(f"{what}: peak memory", cost.megabytes, 200, " MB")

    file("[stated] I follow a strict gluten-free diet.")
    with_vectors(scratch, memory)
    hook = fed(scratch / "meaning", memory, "prompt", "Is wheat allowed in my strict diets?", "gluten")
    costs = measure({"hook": hook}, rounds=9)
    report("the prompt hook with the local model", costs["hook"].seconds / costs["baseline"].seconds, 10)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", type=int, nargs="*", default=[10, 100])
    parser.add_argument("--model", default="")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"MEMLIB_HOME": str(Path(folder) / "home"), "MEMLIB_HOOK_SECONDS": "600"}
        Config().set("embeddings.model", options.model)
        for megabytes in options.megabytes:
            run(Path(folder), max(1, megabytes // 10))
