"""In a synced folder one machine absorbs on schedule."""

import shutil
from datetime import timedelta

import pytest

from memlib import Config, Library
from memlib.backends import open_store
from memlib.commands.schedule import run as scheduled
from memlib.commands.schedule.schedulers import Job
from memlib.local import platforms
from tests.support import SAMPLES, FakeClock, run, text

DAY = 24


class Machine:
    """One replica of the library, with a home and a clock of its own."""

    def __init__(self, name, memory, clock, monkeypatch):
        self.name, self._clock, self._monkeypatch, self.ahead = name, clock, monkeypatch, timedelta()
        self._top = memory.parents[1] / name
        self.memory = shutil.copytree(memory, self._top / "Sync" / "Memory")
        (self._top / "Sync" / ".stfolder").mkdir()

    def library(self, _=None):
        self._monkeypatch.setenv("MEMLIB_HOME", str(self._top / "home"))
        self._monkeypatch.setattr("socket.gethostname", lambda: self.name)
        return Library(open_store(str(self.memory), self._top), Config(), clock=FakeClock(self._now))

    @property
    def _now(self):
        return self._clock.time + self.ahead

    def run(self, hours=1, take_over=False):
        self._clock.time += timedelta(hours=hours)
        self.library()
        return scheduled.run(str(self.memory), self.library, self._now, take_over)

    def send(self, other):
        shutil.rmtree(other.memory)
        shutil.copytree(self.memory, other.memory)


@pytest.fixture
def machines(memory, clock, monkeypatch):
    return [Machine(name, memory, clock, monkeypatch) for name in ("desk", "laptop")]


@pytest.fixture
def settled(machines):
    desk, laptop = machines
    assert desk.run(take_over=True).result
    desk.send(laptop)
    return machines


def test_of_two_machines_that_start_together_one_absorbs(machines):
    assert [each.run(0).put_off is not None for each in machines] == [True, True]
    for one, other in machines, machines[::-1]:
        shutil.copy(max(one.memory.glob("absorber-*"), key=lambda path: one.name in text(path)), other.memory)
    runs = {each.name: each.run() for each in machines}
    [winner] = [name for name, each in runs.items() if each.result]
    assert {each.absorber for each in runs.values()} == {None, winner}


def test_a_machine_with_nothing_to_absorb_keeps_its_turn(settled):
    desk, laptop = settled
    for _ in range(5):
        desk.run(DAY)
        desk.send(laptop)
        assert laptop.run().absorber == "desk"


@pytest.mark.parametrize("ahead", [0, 365])
def test_another_takes_over_after_days_of_silence_and_the_first_gives_way(machines, ahead):
    desk, laptop = machines
    desk.ahead = timedelta(days=ahead)
    desk.run(take_over=True)
    desk.send(laptop)
    name = laptop.library().file("garden", long="one").file
    assert laptop.run().absorber == laptop.run(2 * DAY).absorber == "desk"
    assert laptop.run(DAY + 1).put_off
    assert laptop.run().result.absorbed == [name]
    assert desk.run().put_off, "it has slept, and its sync client has not caught up yet"
    laptop.send(desk)
    desk.ahead = timedelta()
    assert desk.run().absorber == "laptop"


def test_a_machine_takes_over_when_told_to(settled):
    desk, laptop = settled
    assert laptop.run(take_over=True).result
    laptop.send(desk)
    assert desk.run(DAY).absorber == "laptop"
    assert len(list(desk.memory.glob("absorber-*"))) == 1


def test_what_two_passes_left_is_joined_without_a_person(settled):
    desk, laptop = settled
    for each in settled:
        each.library().file("garden", long=f"from the {each.name}")
        each.library().absorb()
    shutil.copytree(laptop.memory / "absorbed", desk.memory / "absorbed", dirs_exist_ok=True)
    shutil.copy(laptop.memory / "01-long-term.md", desk.memory / "01-long-term.sync-conflict-20261103-101500-ABC.md")
    desk.library().file("garden", long="from later")
    assert desk.run(DAY).result.pending == 0
    record = text(desk.memory / "01-long-term.md")
    assert [record.count(f"- from {words}") for words in ("the desk", "the laptop", "later")] == [1, 1, 1]


def test_the_command_names_the_other_machine_of_a_stored_claim(memory):
    Config().set("libraries.test.synced", True)
    shutil.copy(next((SAMPLES / "clocks-1").glob("absorber-*")), memory)
    assert "The machine desk absorbs" in run("schedule", "--show").stdout
    assert run("schedule", "--run", "--take-over").returncode == 0
    assert Library.scheduled().absorber is None
    Library.unschedule()
    assert not list(memory.glob("absorber-*"))


def test_machines_with_one_user_name_run_in_different_minutes(monkeypatch):
    minutes = set()
    for host in "abcdef":
        monkeypatch.setattr(platforms, "host_id", lambda host=host: host)
        minutes.add(Job("notes", "notes").minute)
    assert len(minutes) > 1
