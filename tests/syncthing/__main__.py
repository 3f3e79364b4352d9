"""File notes on three real Syncthing replicas that go offline, each with a schedule. Exits 1 if anything is amiss.

It needs Linux, `syncthing`, `unshare` and `ip`, and runs in a network namespace of its own that has only loopback.
Syncthing and the filing run in real time. The schedules are told that each round takes four hours.
"""

import argparse
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memlib import Library, MemlibError
from memlib.commands.schedule.run import run
from tests.syncthing.replica import Replica, until

ROUNDS = 50
ROUND = timedelta(hours=4)
CUT_OFF = range(18, 42)
"""The four days for which the machine that absorbs is offline, while its own schedule goes on."""
SUBJECTS = ("garden", "boat", "work", "family")


class Trial:
    def __init__(self, top, seed):
        self._random, self._now = random.Random(seed), datetime.now(UTC)
        self.replicas = [Replica(top, number) for number in (1, 2, 3)]
        self.filed, self.outcomes = [], Counter()
        self._absorber = None

    def begin(self):
        for replica in self.replicas:
            replica.configure(self.replicas)
            replica.start()
        self._enter(self.replicas[0])
        Library.init(self.replicas[0].folder, register=False)
        self._settle()

    def live(self, notes):
        cut_off = None
        for number in range(ROUNDS):
            cut_off = (cut_off or self._absorber) if number in CUT_OFF else None
            for replica in self.replicas:
                stays = self._random.random() < (0.9 if replica.is_running else 0.5)
                self._connect(replica, replica is not cut_off and stays == replica.is_running)
            while len(self.filed) < notes * (number + 1) // ROUNDS:
                self._file(self._random.choice(self.replicas))
            self._round()

    def end(self):
        """Bring all online, and leave the schedules to themselves for three days."""
        for replica in self.replicas:
            self._connect(replica, True)
        for _ in range(timedelta(days=3) // ROUND):
            self._settle()
            self._round()
        self._settle()

    def violations(self):
        files = self.replicas[0].files()
        counts = {name: Counter(re.findall(rb"\w+\d{4}x", data)) for name, data in files.items()}
        archived = sum((counts[name] for name in files if name.startswith("Memory/absorbed/mem-")), Counter())
        for number in self.filed:
            for kind, name in ("long", "01-long-term.md"), ("state", "02-short-term.md"):
                word = f"{kind}{number:04}x".encode()
                if (times := counts[f"Memory/{name}"][word]) != 1:
                    yield f"{word.decode()} stands {times} times in {name}"
                if not archived[word]:
                    yield f"{word.decode()} is not in the archive"
        in_the_root = (name.removeprefix("Memory/") for name in files if name.count("/") == 1)
        yield from (
            f"{name} is left in the root" for name in in_the_root if re.search("^mem-|^absorbing|conflict", name)
        )
        findings = self._open(self.replicas[0]).doctor().findings
        yield from (f"doctor: {each.file}: {each.text}" for each in findings if each.kind not in _NEGLECT)

    def _connect(self, replica, is_online):
        if is_online and not replica.is_running:
            replica.start()
        elif replica.is_running and not is_online:
            replica.stop()
            self.outcomes["a machine went offline"] += 1

    def _enter(self, replica):
        os.environ["HOME"] = os.environ["MEMLIB_HOME"] = str(replica.folder.with_name("home"))

    def _open(self, replica):
        self._enter(replica)
        return Library.open(replica.folder)

    def _file(self, replica):
        number, subject = len(self.filed), self._random.choice(SUBJECTS)
        self._open(replica).file(subject, long=f"Learned long{number:04}x.", short=f"Job {number}: state{number:04}x")
        self.filed.append(number)

    def _round(self):
        """Run all three schedules in the same moment, while the last notes are still on their way."""
        self._now += ROUND
        for replica in self.replicas:
            self._enter(replica)
            try:
                done = run(str(replica.folder), Library.open, self._now)
            except MemlibError as error:
                print(f"{replica.name}: {error}", file=sys.stderr)
                self.outcomes["a run failed"] += 1
                continue
            if done.result:
                self._absorber = replica
            outcome = "absorbed" if done.result else "was put off" if done.put_off else "had nothing to do"
            self.outcomes["a run left it to another machine" if done.absorber else f"a run {outcome}"] += 1
        online = [each for each in self.replicas if each.is_running]
        until(lambda: all(each.peers() == len(online) - 1 for each in online), "the replicas to connect")
        for replica in online:
            replica.scan()
        time.sleep(1)

    def _settle(self):
        def are_alike():
            for replica in self.replicas:
                replica.scan()
            first, *others = (replica.files() for replica in self.replicas)
            return all(first == other for other in others)

        until(are_alike, "the replicas to agree")


_NEGLECT = ("old probe", "only grows")
"""The findings that follow from what the trial files, and from no fault."""


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.syncthing", description=__doc__)
    parser.add_argument("--notes", type=int, default=500, help="how many notes to file (default: 500)")
    parser.add_argument("--seed", type=int, default=0, help="chooses who files and who goes offline (default: 0)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work in this new folder, and keep it")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if not given.inside:
        namespace = ["unshare", "--user", "--map-root-user", "--net"]
        return subprocess.run(
            [*namespace, sys.executable, "-m", "tests.syncthing", *sys.argv[1:], "--inside"]
        ).returncode
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        return "The network namespace has more than loopback, so nothing was started."
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        trial = Trial((given.keep or Path(scratch)).absolute(), given.seed)
        try:
            trial.begin()
            trial.live(given.notes)
            trial.end()
        finally:
            for replica in trial.replicas:
                replica.stop()
        violations = list(trial.violations())
        folded = sum("/absorbed/conflict-" in name for name in trial.replicas[0].files())
    print(*(f"{count:>5}  {what}" for what, count in trial.outcomes.most_common()), *violations, sep="\n")
    print(f"{len(trial.filed)} notes, {folded} conflict copies folded in, {len(violations)} violations.")
    return bool(violations)


if __name__ == "__main__":
    sys.exit(main())
