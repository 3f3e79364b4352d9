"""The cost of the hooks on a folder. Run with `python -m tests.benchmarks.hooks`."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from memlib import Library
from tests.benchmarks.measure import MEMLIB, measure, report
from tests.benchmarks.worst_day import add_a_note, build_worst_day

CASES = {
    "prompt, no filing words": ("prompt", "Why does the build fail on the second run?", None, 4),
    "prompt, filing words": ("prompt", "Remember that the build needs two runs.", "Library first?", 4),
    "prompt, with recall": ("prompt", "Where do the quince saplings go?", "north wall", 4),
    "stop": ("stop", "", None, None),
    "start, the worst day, with nothing new": ("start", "", "addenda are waiting", 5),
}
AFTER_A_NOTE = "start, the worst day, after a new note"


def fed(path, memory, event, prompt, expected):
    """A hook exits 0 even when it fails, so its answer is checked first. The time includes the shell that feeds it.

    No session is named, since one would be given each line only once.
    """
    path.write_text(json.dumps({"cwd": str(memory), "prompt": prompt}))
    command = ["/bin/sh", "-c", 'exec "$@" <"$0"', path, *MEMLIB, "-L", memory, "hook", event]
    done = subprocess.run(command, capture_output=True, text=True)
    assert not done.stderr and (expected in done.stdout if expected else not done.stdout), done
    return lambda: command


def main(scratch):
    os.environ["MEMLIB_HOME"] = str(scratch / "home")
    os.environ["MEMLIB_HOOK_SECONDS"] = "100"  # A hook that gave up on a busy machine would seem quick.
    memory = build_worst_day(scratch / "library")
    Library.open(memory).file("garden", long="The quince saplings go against the north wall.")
    cases = {name: fed(scratch / name, memory, *case[:3]) for name, case in CASES.items()}
    busy = build_worst_day(scratch / "busy")
    start = fed(scratch / AFTER_A_NOTE, busy, "start", "", "addenda are waiting")
    cases[AFTER_A_NOTE] = lambda: add_a_note(busy) or start()
    costs = measure(cases, rounds=15)
    print(f"Baseline: {costs['baseline'].seconds * 1000:.0f} ms.")
    for name, (*_, target) in CASES.items():
        ratio = costs[name].seconds / costs["baseline"].seconds
        report(f"hook {name}", ratio, target) if target else print(f"{'hook ' + name:<58}{ratio:8.2f}×")
    report(f"hook {AFTER_A_NOTE}", costs[AFTER_A_NOTE].seconds / costs["baseline"].seconds, 5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
