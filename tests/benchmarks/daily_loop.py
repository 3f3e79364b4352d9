"""The cost of `file`, `context` and `absorb` on a folder. Run with `python -m tests.benchmarks.daily_loop`."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from memlib import Library
from memlib.local import folders
from tests.benchmarks.measure import MEMLIB, measure, report
from tests.benchmarks.worst_day import add_a_note, build_worst_day

TARGETS = {"file": 4, "context": 5, "absorb": 25}
ARGUMENTS = {"file": ["--subject", "allotment", "--long", "[stated] no pesticides", "--short", "Seeds: ordered"]}


def on_a_copy(memory, command, archived=0, arguments=None):
    """Each run starts from the same files. The copy's own filling of the archive is kept between runs.

    No earlier `context` has seen any of its notes, so that command has only the record in its cache.
    """
    copy = memory.with_name(f"copy-{archived}")
    (copy / "absorbed").mkdir(parents=True, exist_ok=True)
    for number in range(archived):
        (copy / "absorbed" / f"mem-2020-01-01T0000Z-{number}.md").write_text("An old note.")

    def prepare():
        for path in [*copy.glob("*.md"), *copy.glob("absorbed/pass-*"), *copy.glob("absorbed/mem-2026*")]:
            path.unlink()
        shutil.copytree(memory, copy, dirs_exist_ok=True)
        cache = folders.VIEWS.for_library(Library.open(copy).location)
        for path in [*cache.glob("*/state"), *cache.glob("*/contexts")]:
            path.unlink()
        os.sync()
        return [*MEMLIB, command, "-L", copy, *(arguments or ARGUMENTS.get(command, ()))]

    return prepare


def harder_filings(memory):
    """A note that follows an item and has the words of two other subjects' items, and a drop by reference."""
    items = re.findall(r"^- (\w+ \d+): (.*)", (memory / "02-short-term.md").read_text(encoding="utf-8"), re.MULTILINE)
    lines = {"long": f"[stated] {items[400][1]}", "short": f"{items[40][0]}: {items[300][1]}"}
    copy = shutil.copytree(memory, memory.with_name("tried"))
    ref = Library.open(copy).file("garden", **lines).related[0].ref
    return {
        "a note with related lines": ["--subject", "garden", "--long", lines["long"], "--short", lines["short"]],
        "a drop by reference": ["--drop", ref],
    }


def main(scratch):
    os.environ["MEMLIB_HOME"] = str(scratch / "home")
    days = {scale: build_worst_day(scratch / f"times-{scale}", scale) for scale in (1, 10)}
    ordinary = build_worst_day(scratch / "ordinary", addenda=30)
    cases = {(command, scale): on_a_copy(days[scale], command) for command in TARGETS for scale in days}
    cases |= {archived: on_a_copy(ordinary, "absorb", archived) for archived in (0, 10_000)}
    filings = harder_filings(days[1])
    cases |= {name: on_a_copy(days[1], "file", arguments=arguments) for name, arguments in filings.items()}
    unchanged, growing = (shutil.copytree(days[1], scratch / name / "Memory") for name in ("unchanged", "growing"))
    cases["with nothing new"] = lambda: [*MEMLIB, "context", "-L", unchanged]
    cases["after a new note"] = lambda: add_a_note(growing) or [*MEMLIB, "context", "-L", growing]
    costs = measure(cases, rounds=7)

    addenda, core = (sum(path.stat().st_size for path in days[1].glob(each)) // 1000 for each in ("mem-*", "0*"))
    print(f"{addenda} KB of addenda over {core} KB of core files. Baseline: {costs['baseline'].seconds * 1000:.0f} ms.")
    for command, target in TARGETS.items():
        day, tenfold = costs[command, 1], costs[command, 10]
        report(f"{command}: the worst day, against the baseline", day.seconds / costs["baseline"].seconds, target)
        report(f"{command}: ten times the size, against that day", tenfold.seconds / day.seconds, 12)
        report(f"{command}: peak memory at ten times the size", tenfold.megabytes, 200, " MB")
    for name in ("with nothing new", "after a new note"):
        report(f"context: the worst day, {name}", costs[name].seconds / costs["baseline"].seconds, TARGETS["context"])
    for name in filings:
        report(f"file: {name}, the worst day", costs[name].seconds / costs["baseline"].seconds, TARGETS["file"])
    report("absorb: 30 addenda, 10,000 files archived against none", costs[10_000].seconds / costs[0].seconds, 1.3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
