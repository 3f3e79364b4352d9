"""Many real processes on one folder."""

import os
import subprocess
import sys

from memlib import Library
from tests.support import SAMPLES, text

FILER = """
import sys, time
from memlib import Library
from tests.support import file_without_receipt
library = Library.open(sys.argv[1])
for number in range(int(sys.argv[2]), 200, 16):
    file = Library.file if number % 5 == 0 else file_without_receipt
    file(library, "load", long=[f"long line {number}."], short=[f"short line {number}."])
    print(number, flush=True)
    time.sleep(0.1)
"""
ABSORBER = """
import os, sys, time
from memlib import Library, TryLater
while not os.path.exists(sys.argv[2]):
    try:
        Library.open(sys.argv[1]).absorb()
    except TryLater:
        time.sleep(0.01)
"""


def test_fault_01_sixteen_filers_and_two_absorbers_leave_every_line_exactly_once(memory, tmp_path):
    def start(number, script, argument):
        environment = os.environ | {"MEMLIB_HOME": str(tmp_path / f"home-{number}")}
        command = [sys.executable, "-c", script, memory, str(argument)]
        return subprocess.Popen(command, cwd=SAMPLES.parents[1], env=environment, stdout=subprocess.PIPE, text=True)

    absorbers = [start(number, ABSORBER, tmp_path / "stop") for number in (16, 17)]
    try:
        filers = [start(number, FILER, number) for number in range(16)]
        acknowledged = [number for filer in filers for number in filer.communicate(timeout=120)[0].split()]
    finally:
        (tmp_path / "stop").touch()
        for absorber in absorbers:
            absorber.communicate(timeout=120)
    assert [absorber.returncode for absorber in absorbers] == [0, 0]
    library = Library.open(memory)
    library.absorb()

    assert len(acknowledged) == 200
    assert len(library.log()) > 1
    long_term, short_term = text(memory / "01-long-term.md"), text(memory / "02-short-term.md")
    assert [n for n in acknowledged if long_term.count(f"- long line {n}.") != 1] == []
    assert [n for n in acknowledged if short_term.count(f"- short line {n}.") != 1] == []
    assert len(list((memory / "absorbed").glob("mem-*"))) == 200
    assert library.status().pending == 0
