"""The worst day's pass on each emulator at 100 ms a request. Run with `python -m tests.benchmarks.cloud_pass`."""

import os
import tempfile
from pathlib import Path

from tests.benchmarks.measure import MEMLIB, cost_of, report
from tests.benchmarks.worst_day import build_worst_day
from tests.emulators.services import EMULATORS, upload

LATENCY = 0.1


def main(scratch):
    os.environ["MEMLIB_HOME"] = str(scratch / "home")
    memory = build_worst_day(scratch / "library")
    for name, emulator in EMULATORS.items():
        with emulator() as cloud:
            os.environ |= cloud.environment
            cloud.log_in(scratch / "home")
            location = cloud.location(upload(cloud, cloud.root, memory))
            cloud.faults.latency = LATENCY
            seconds = cost_of([*MEMLIB, "absorb", "-L", location]).seconds
            what = f"{name}: {len(cloud.calls)} calls, {cloud.requests} requests, against one by one"
            report(what, seconds / (cloud.requests * LATENCY), 0.33)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
