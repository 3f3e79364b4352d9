"""One schedule from its seed to its verdict.

A storm is bursts of work under faults, then calm, a last pass, and the oracle. `life.py` has the other kind.
"""

import traceback
from collections import Counter
from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import patch

from memlib.local import activity
from tests.simulator import actors
from tests.simulator.life import Life
from tests.simulator.oracle import LEAVES_A_TRACE, judge, revived
from tests.simulator.profiles import PROFILES
from tests.simulator.scheduler import Scheduler
from tests.simulator.world import World

HOUR = 3600
CALM = 7 * 24 * HOUR
"""Longer than any lag, lease or skew."""

# Each actor, with its chance of taking part in a burst: on an ordinary day, and on one of second thoughts.
CAST = (
    (actors.filer, 0.7, 0.5),
    (actors.filer, 0.4, 0),
    (actors.connector, 0.55, 0.8),
    (actors.connector, 0, 0.3),
    (actors.person, 0.55, 0.8),
    (actors.undoer, 0.1, 0.35),
    (actors.repairer, 0.05, 0.25),
    (actors.answerer, 0.15, 0.05),
    (actors.forgetter, 0.03, 0.1),
)


class Verdict(NamedTuple):
    seed: int
    profile: str
    violations: list
    fired: Counter
    excuses: Counter
    trace: list | None

    def __str__(self):
        reasons = "".join(f"\n  {violation}" for violation in self.violations)
        return f"Seed {self.seed} ({self.profile}) fails: python -m tests.simulator --replay {self.seed}{reasons}"


def is_life(seed):
    """One schedule in four is a life. The others are storms."""
    return seed % 4 == 3


def simulate(seed, profile=None, tracing=False):
    """The seed picks the profile too, unless one is given."""
    profile = profile or PROFILES[seed % len(PROFILES)]
    scheduler = Scheduler(seed, tracing)
    world = World(scheduler, profile)
    try:
        with _within_the_schedule(scheduler):
            if is_life(seed):
                violations, excuses = Life(world).run(), Counter()
            else:
                _storm(world)
                violations, excuses = _settle(world)
    except Exception:
        violations, excuses = [traceback.format_exc(limit=-4)], Counter()
    for path, data in world.volumes[0].by_path() if tracing else ():
        scheduler.trace.append(f"\n===== {path}\n{data.decode()}")
    return Verdict(seed, profile.name, violations, scheduler.fired, excuses, scheduler.trace)


@contextmanager
def _within_the_schedule(scheduler):
    """Draw a tombstone's salt from the seed, and let memlib keep no notes on the real machine."""
    with patch("os.urandom", scheduler.random.randbytes), patch.multiple(activity, keep=_nothing, kept=_nothing):
        yield


def _nothing(*_, **__):
    return {}


def _storm(world):
    random, start = world.scheduler.random, 0.0
    day = random.randrange(2)
    for _ in range(3):
        for actor, *chances in CAST:
            if random.random() < chances[day]:
                world.start(actor.__name__, actor, start + random.uniform(0, 4))
        for machine in random.sample(world.machines, 2):
            if random.random() < 0.7:
                world.start("absorber", actors.absorber, start + random.uniform(1, 6), machine)
        start += random.choice((3, 8, 60, 602, 602, 13 * HOUR))
    world.scheduler.run()


def _settle(world):
    """With no more faults, a pass must get through: at once, or after `doctor --fix`."""
    world.scheduler.rates = {}
    world.scheduler.log("", "The faults stop.")
    machine = world.scheduler.random.choice(world.machines)

    def alone(actor, delay=HOUR):
        results = []
        world.start(actor.__name__, lambda *own: results.append(actor(*own)), delay, machine)
        world.scheduler.run()
        return results[0]

    def repaired():
        alone(actors.repairer)
        return alone(actors.absorber)

    ended = alone(actors.absorber, CALM)
    if not ended:
        world.scheduler.fire("last pass needs doctor", "")
        ended = repaired()
    violations, excuses = judge(world.ledger, world.volumes[0].by_path())
    is_back = revived(world.ledger, world.volumes[0].by_path())
    if ended and not violations and (is_back or LEAVES_A_TRACE & excuses.keys()):
        ended = repaired()
        violations, still = judge(world.ledger, world.volumes[0].by_path())
        violations += [f"doctor --fix missed that {excuse}" for excuse in still if excuse in LEAVES_A_TRACE]
        violations += revived(world.ledger, world.volumes[0].by_path())
    return violations if ended else ["a pass still refuses after doctor --fix", *violations], excuses
