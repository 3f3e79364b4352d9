"""Timing whole commands against a baseline, in turns, so that a busy machine slows all of them alike."""

import compileall
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import memlib

BASELINE = [sys.executable, "-c", "import click, sqlite3"]
MEMLIB = [str(Path(sys.executable).with_name("memlib"))]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of(command):
    """The wall time and peak memory of one process. POSIX only."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def measure(cases, rounds):
    """The least time and the most memory of each case, since other work only ever adds time.

    A case prepares whatever it needs, and returns its command.
    """
    # An installed package has its bytecode, and a checkout may not.
    for folder in ("", "backends", "templates"):
        compileall.compile_dir(Path(memlib.__file__).parent / folder, quiet=2)
    costs = {name: [] for name in ("baseline", *cases)}
    for _ in range(rounds):
        for name, prepare in {"baseline": lambda: BASELINE, **cases}.items():
            costs[name].append(cost_of(prepare()))
    return {name: Cost(min(each).seconds, max(cost.megabytes for cost in each)) for name, each in costs.items()}


def report(what, figure, target, unit="×"):
    verdict = "" if target is None else f" target {target}{unit}  {'met' if figure <= target else 'MISSED'}"
    print(f"{what:<58}{figure:8.2f}{unit:<4}{verdict}")
