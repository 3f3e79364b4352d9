"""Run many seeded schedules, or replay one. Exits 1 if any fails."""

import argparse
import sys
import time
from collections import Counter
from multiprocessing import Pool

from tests.simulator.memo import remember_parses
from tests.simulator.schedule import simulate


def replay(seed):
    verdict = simulate(seed, tracing=True)
    print(*verdict.trace, verdict if verdict.violations else f"Seed {seed} ({verdict.profile}) passes.", sep="\n")
    return bool(verdict.violations)


def survey(seeds, jobs):
    began, failures, fired, excuses = time.monotonic(), 0, Counter(), Counter()
    with Pool(jobs, remember_parses) as pool:
        for done, verdict in enumerate(pool.imap(simulate, seeds, chunksize=50), 1):
            fired.update(verdict.fired)
            excuses.update(verdict.excuses.keys())
            if verdict.violations:
                failures += 1
                print(verdict, flush=True)
            if done % 5000 == 0:
                print(f"{done:,} schedules so far, {failures:,} failed", file=sys.stderr)
    for title, counts in ("Times that each event happened:", fired), ("Schedules that used each excuse:", excuses):
        print(title, *(f"{count:>10,}  {name}" for name, count in counts.most_common()), sep="\n")
    print(f"{len(seeds):,} schedules from seed {seeds.start} in {time.monotonic() - began:.0f} s: {failures:,} failed.")
    return bool(failures)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulator", description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000, help="how many schedules to run (default: 1000)")
    parser.add_argument("--start", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes to run them in (default: 1)")
    parser.add_argument(
        "--replay", type=int, metavar="SEED", help="print one schedule's trace and its files at the end"
    )
    given = parser.parse_args()
    if given.seeds < 1 or given.jobs < 1:
        parser.error("--seeds and --jobs must be 1 or more")
    if given.replay is not None:
        return replay(given.replay)
    return survey(range(given.start, given.start + given.seeds), given.jobs)


if __name__ == "__main__":
    sys.exit(main())
