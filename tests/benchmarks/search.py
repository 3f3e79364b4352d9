"""The cost of the first index and of a whole `memlib search`. Run with `python -m tests.benchmarks.search`."""

import os
import shutil
import tempfile
from datetime import timedelta
from pathlib import Path

from memlib import Library
from memlib.format.names import addendum_name, digest
from memlib.format.record import write_entry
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


def run(scratch, tens_of_megabytes):
    prose = Prose(2)
    memory = build(scratch / str(tens_of_megabytes), tens_of_megabytes, prose)
    search = [*MEMLIB, "search", "-L", memory, "what is the", *prose.random.choices(prose.words[2000:], k=4)]
    shutil.rmtree(scratch / "home" / "index", ignore_errors=True)
    first = cost_of(search)

    def after_filing():
        cost_of([*MEMLIB, "file", "-L", memory, "--subject", "garden", "--long", prose.sentence()])
        return search

    costs = measure({"a search": lambda: search, "a search straight after filing": after_filing}, rounds=7)
    baseline = costs.pop("baseline").seconds
    size = sum(path.stat().st_size for path in memory.glob("*.md")) / 1e6
    print(f"{size:.0f} MB of notes. Baseline: {baseline * 1000:.0f} ms. The targets are for 10 MB.")
    for (what, cost), target in zip({"the first index": first, **costs}.items(), (200, 4, 4), strict=True):
        report(f"{what}, against the baseline", cost.seconds / baseline, target)
        report(f"{what}: peak memory", cost.megabytes, 200, " MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MEMLIB_HOME"] = str(Path(folder) / "home")
        for size in (1, 10):
            run(Path(folder), size)
