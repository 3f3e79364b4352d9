"""Importing a year of daily notes: `python -m tests.benchmarks.daily_notes [PYTHON]`. POSIX only.

`PYTHON` is an interpreter that has another release of memlib, to compare with.
"""

import os
import shutil
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

from memlib import Library
from tests.benchmarks.measure import cost_of, measure, report
from tests.commands.importers.folders import FIRST_DAY, daily_notes, lay_out
from tests.commands.importers.sources import current


def fresh_import(python):
    shutil.rmtree("library", ignore_errors=True)
    memlib = [python, "-I", "-m", "memlib"]
    cost_of([*memlib, "init", "library"])
    return [*memlib, "-L", "library", "import", "notes"]


def main(other=None):
    pythons = {"other": other, "own": sys.executable} if other else {"own": sys.executable}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["MEMLIB_HOME"] = str(Path(scratch, "home"))
        lay_out(Path("notes"), daily_notes())
        costs = measure({name: partial(fresh_import, python) for name, python in pythons.items()}, rounds=7)
        library = Library.open("library")
        lines = [line for line in current(library) if "swifts" in line.text]
        right = sum(line.text == f"- Counted {(line.time.date() - FIRST_DAY).days} swifts" for line in lines)
        print(f"{right} of 365 days are right, in {library.status().pending} addenda. Signs: {library.status().signs}")
    print(f"{'import, against the baseline':<58}{costs['own'].seconds / costs['baseline'].seconds:8.2f}×")
    if other:
        report("import, against the other release", costs["own"].seconds / costs["other"].seconds, 2)


if __name__ == "__main__":
    main(*sys.argv[1:])
