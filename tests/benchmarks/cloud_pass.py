"""The worst day's pass on each emulator at 100 ms a request. Run with `python -m tests.benchmarks.cloud_pass`."""

import os
import tempfile
from itertools import product
from pathlib import Path

from tests.benchmarks.measure import MEMLIB, cost_of, report
from tests.benchmarks.worst_day import build_worst_day
from tests.emulators.services import EMULATORS, upload

LATENCY = 0.1


def main(scratch):
    os.environ["MEMLIB_HOME"] = str(scratch / "home")
    memory = build_worst_day(scratch / "library")
    for (name, emulator), pages in product(EMULATORS.items(), ("full", "short")):
        with emulator() as cloud:
            cloud.short_pages = pages == "short"
            os.environ |= cloud.environment
            os.environ["MEMLIB_HOME"] = str(scratch / name / pages)
            cloud.log_in(scratch / name / pages)
            location = cloud.location(upload(cloud, cloud.root, memory))
            cloud.faults.latency = LATENCY
            seconds = cost_of([*MEMLIB, "absorb", "-L", location]).seconds
            what = f"{name}, {pages} pages: {len(cloud.calls)} calls, {cloud.requests} requests"
            report(what, seconds / (cloud.requests * LATENCY), 0.33)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
