"""Simulated time and chance. Processes are greenlets, and one runs until its next store operation or sleep."""

import heapq
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count

from greenlet import getcurrent, greenlet

from memlib.clock import Clock
from memlib.passes.lease import Holder

START = datetime(2026, 11, 3, 9, 14, tzinfo=UTC)
MAX_EVENTS = 50_000


class Crash(BaseException):
    """The process is dead. Whatever handler runs after this can neither reach the store nor wait."""


class Endless(Exception):
    """The schedule does not come to rest."""


class Scheduler:
    """Everything that is left to chance comes from `random`, so a seed is the whole schedule."""

    def __init__(self, seed, tracing=False):
        self.random = random.Random(seed)
        self.now = 0.0
        self.rates = {}
        """The chance of each kind of fault, wherever it can strike. Emptied when the faults stop."""
        self.fired = Counter()
        self.trace = [] if tracing else None
        self.processes = []
        self.acting = None
        """The process that ran last."""
        self._events, self._order = [], count()

    @property
    def time(self):
        return START + timedelta(seconds=self.now)

    def after(self, seconds, action):
        heapq.heappush(self._events, (self.now + seconds, next(self._order), action))

    def run(self):
        """Until nothing is left to happen."""
        for _ in range(MAX_EVENTS):
            if not self._events:
                return
            self.now, _, action = heapq.heappop(self._events)
            action()
        raise Endless(f"still busy after {MAX_EVENTS:,} events")

    def chance(self, fault):
        return fault in self.rates and self.random.random() < self.rates[fault]

    def strikes(self, fault, who):
        """Whether the fault happens now. Use `chance` and `fire` where it may turn out to have no effect."""
        struck = self.chance(fault)
        if struck:
            self.fire(fault, who)
        return struck

    def fire(self, fault, who):
        self.fired[fault] += 1
        self.log(who, "FAULT:", fault)

    def log(self, who, *words):
        if self.trace is not None:
            self.trace.append(f"{self.now:10.3f}  {who:<14} {' '.join(map(str, words))}")


class Process(Clock, Holder):
    """One run of one program on one machine. To memlib it is both the clock and the holder of a lease."""

    def __init__(self, scheduler, role, machine, skew=0.0):
        self.scheduler, self.machine, self.skew = scheduler, machine, skew
        self.number = len(scheduler.processes)
        self.name = f"{role}{self.number}@{machine}"
        self.alive = True
        self.running = set()
        self._pace = scheduler.random.choice((0.02, 0.1, 0.1, 0.4))
        scheduler.processes.append(self)

    def start(self, delay, program):
        def live():
            try:
                program()
            except Crash:
                pass
            finally:
                self.alive = False

        self.scheduler.after(delay, greenlet(live).switch)

    def crash(self):
        self.alive = False
        raise Crash

    def step(self):
        """Let the others run for as long as one request takes."""
        self.sleep(self.scheduler.random.expovariate(1 / self._pace))

    def sleep(self, seconds):
        if not self.alive:
            raise Crash
        current = getcurrent()
        # A real sleep is never shorter than the clock can tell.
        self.scheduler.after(max(seconds, 1e-5), current.switch)
        current.parent.switch()
        self.scheduler.acting = self

    def now(self):
        return START + timedelta(seconds=self.scheduler.now + self.skew)

    def token(self):
        return f"{self.scheduler.random.getrandbits(24):06x}"

    def identity(self):
        return self.machine, self.number

    def knows_dead(self, terms):
        if terms.machine != self.machine:
            return False
        holder = self.scheduler.processes[terms.process]
        return terms.token not in self.running if holder is self else not holder.alive
