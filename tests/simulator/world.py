"""One schedule's store, machines and weather, with a tiny library that was kept by hand until now."""

from datetime import timedelta

from memlib.backends.store import Content
from tests.simulator.oracle import Ledger
from tests.simulator.scheduler import Process
from tests.simulator.store import Connection, RetryingInTurn
from tests.simulator.sync import SyncClient
from tests.simulator.volume import Volume

# The highest chance of each fault, wherever it can strike. A schedule has about half of the kinds, so that no kind
# always hides what another would bring out.
FAULTS = {
    "crash": 0.03,
    "sleep past the lease": 0.03,
    "request refused": 0.04,
    "write that never lands": 0.12,
    "write that lands late": 0.12,
    "write that lands but reports failure": 0.2,
    "success reported for a write that never lands": 0.1,
    "lagging read": 0.7,
    "skewed clock": 1.0,
    "note that grows": 1.0,
    "connector that overwrites": 0.8,
    "save from a stale editor": 0.8,
}

FILES = {
    "01-long-term.md": "# Long-term\n\n**Last absorbed:** never\n\n## Identity\n\n- Keeps bees.\n\n## Record since\n",
    "02-short-term.md": "# Short-term\n\n**Last absorbed:** 2026-11-01\n\n## errands\n\n- Post the parcel.\n",
    "03-boat.md": "# Boat\n\n**Last absorbed:** never\n\n## Mooring\n\n- Berth nine.\n\n## Record since\n",
}
INDEX = """# Index

## Remarks

- Kept by hand.

## Core Files and Routing

| # | File | ID | Read |
|---|---|---|---|
| 01 | `01-long-term.md` | `{}` | every session |
| 02 | `02-short-term.md` | `{}` | every session |
| 03 | `03-boat.md` | `{}` | boat |

## Absorption Log

| Date | Addenda | Notes |
|---|---|---|
"""


class World:
    def __init__(self, scheduler, profile):
        self.scheduler, self.profile, self.ledger = scheduler, profile, Ledger()
        random = scheduler.random
        self.machines = tuple("ABC"[: max(profile.replicas, 2)])
        self.volumes = [Volume(scheduler, profile) for _ in range(profile.replicas)]
        self._furnish()
        self.fetched = dict.fromkeys(self.machines, 0)
        """For git, the state that each machine's clone is at."""
        self.lag = random.choice((1, 5, 30, 300, 1500))
        """Seconds by which a read, a request in flight or the sync client can be behind."""
        if profile.replicas > 1:
            SyncClient(self)
        scheduler.rates = {
            fault: random.uniform(0.2, 1) * top for fault, top in FAULTS.items() if random.random() < 0.5
        }
        self.skews = {machine: self._skew(machine) for machine in self.machines}

    def _furnish(self):
        first = self.volumes[0]
        ids = [first.commit(*first.create(first.root, name, text.encode())).id for name, text in FILES.items()]
        first.commit(*first.create(first.root, "00-index.md", INDEX.format(*ids).encode()))
        first.commit(*first.create(first.root, "absorbed", None))
        for other in self.volumes[1:]:
            other.commit(None, {id: Content(*content) for id, content in first.files.items()})
        for volume in self.volumes:
            volume.forget_history()

    def _skew(self, machine):
        if not self.scheduler.strikes("skewed clock", machine):
            return 0
        return self.scheduler.random.uniform(-1, 1) * self.scheduler.random.choice((90, 1500, 20_000, 200_000))

    def time_on(self, machine):
        return self.scheduler.time + timedelta(seconds=self.skews[machine])

    def volume_of(self, machine):
        return self.volumes[self.machines.index(machine) % len(self.volumes)]

    def start(self, role, program, delay=0.0, machine=None):
        """Run `program(world, process)` after the delay."""
        machine = machine or self.scheduler.random.choice(self.machines)
        process = Process(self.scheduler, role, machine, self.skews[machine])
        process.start(delay, lambda: program(self, process))

    def open_store(self, process):
        """The store as memlib opens it."""
        connection = Connection(self, process)
        return RetryingInTurn(connection, process) if self.profile.cloud else connection
