"""Nothing is lost under seeded schedules of faults, and the simulator would notice if it were."""

import ast
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from memlib.commands import file
from memlib.format.tombstone import Tombstone
from memlib.passes import commit, moves
from memlib.view.archive import holds_note
from tests.simulator import actors, oracle
from tests.simulator.profiles import PROFILES
from tests.simulator.schedule import simulate
from tests.simulator.scheduler import Scheduler
from tests.simulator.seeds import ONCE_FAILED
from tests.simulator.world import FAULTS, World

FOLDER, _, GIT, _, ONEDRIVE, _, SYNCTHING = PROFILES


def failures(verdicts):
    return "\n".join(str(verdict) for verdict in verdicts if verdict.violations)


def test_schedules_lose_nothing_although_every_fault_strikes(thorough):
    verdicts = [simulate(seed) for seed in range(500 if thorough else 150)]
    assert not failures(verdicts)
    fired = sum((verdict.fired for verdict in verdicts), Counter())
    expected = [*FAULTS, "read that goes backwards", "duplicate name", "conflict copy", "undo", "forget", "answer"]
    expected += ["clock that is wrong for a while", "local time written as UTC"]
    assert [fault for fault in expected if fired[fault] < len(verdicts) // 100] == []
    assert sum(bool(verdict.excuses) for verdict in verdicts) < 0.15 * len(verdicts), (
        "an excuse must stay the exception"
    )


def test_the_seeds_that_once_failed_pass():
    assert not failures(map(simulate, ONCE_FAILED))


def no_exclusive_create(monkeypatch):
    return FOLDER, replace(FOLDER, create_overwrites=True)


def no_conditional_replace(monkeypatch):
    return GIT, replace(GIT, replace_is_blind=True)


def no_stale_check(monkeypatch):
    monkeypatch.setattr("memlib.passes.run.check_fresh", lambda *_: None)
    return FOLDER, FOLDER


def no_archiving_last(monkeypatch):
    run = commit.Commit.run

    def archive_first(self):
        self.manifest = moves.Archiver(self._lease, self.manifest, self._archive_folder()).run()
        return run(self)

    monkeypatch.setattr(commit.Commit, "run", archive_first)
    return ONEDRIVE, ONEDRIVE


def no_digest_check_on_resume(monkeypatch):
    """A pass that runs straight through still checks its notes."""
    run, resumed = commit.Commit.run, []

    def remember(self):
        resumed.extend(() if self._edits else self.manifest.addenda)
        return run(self)

    def holds(content, note):
        return any(note is other for other in resumed) or holds_note(content, note)

    monkeypatch.setattr(commit.Commit, "run", remember)
    monkeypatch.setattr(moves, "holds_note", holds)
    return FOLDER, FOLDER


def no_suffix_in_a_synced_folder(monkeypatch):
    monkeypatch.setattr(file._NewAddendum, "_unique_names", file._NewAddendum._free_minutes)
    return SYNCTHING, SYNCTHING


def no_doubt_of_a_tombstones_time(monkeypatch):
    monkeypatch.setattr(Tombstone, "for_text_of", lambda self, said, *_: self if self.covers(said) else None)
    monkeypatch.setattr("memlib.view.tombstones.no_later_than", lambda time, *_: time)
    return FOLDER, FOLDER


def no_doubt_of_a_notes_time(monkeypatch):
    monkeypatch.setattr("memlib.format.addendum.no_later_than", lambda time, *_: time)
    return ONEDRIVE, ONEDRIVE


def no_naming_of_what_is_ahead(monkeypatch):
    monkeypatch.setattr("memlib.view.order._is_ahead", lambda *_: False)
    return FOLDER, FOLDER


SAFEGUARDS = {
    no_exclusive_create: 4,
    no_conditional_replace: 16,
    no_stale_check: 36,
    no_archiving_last: 53,
    no_digest_check_on_resume: 98,
    no_suffix_in_a_synced_folder: 13,
    no_doubt_of_a_tombstones_time: 151,
    no_doubt_of_a_notes_time: 307,
    no_naming_of_what_is_ahead: 79,
}
"""Each with the seed at which to start looking, which only saves time."""


@pytest.mark.parametrize("switch_off", SAFEGUARDS)
def test_without_a_safeguard_the_simulator_finds_a_lost_line(switch_off):
    with pytest.MonkeyPatch.context() as monkeypatch:
        sound, weakened = switch_off(monkeypatch)
        verdicts = (simulate(seed, weakened) for seed in range(SAFEGUARDS[switch_off], 1500))
        found = next((each for each in verdicts if any("was acknowledged" in text for text in each.violations)), None)
    assert found
    assert f"--replay {found.seed}" in str(found)
    assert not simulate(found.seed, sound).violations


def test_a_seed_replays_exactly_in_any_process():
    def traces(hash_seed):
        program = "from tests.simulator.__main__ import replay; [replay(seed) for seed in range(12)]"
        env = os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONUTF8": "1"}
        top = Path(__file__).parents[2]
        return subprocess.run([sys.executable, "-c", program], cwd=top, env=env, capture_output=True, check=True).stdout

    first = traces("1")
    assert first == traces("2")
    assert b"REPLACE 01-long-term.md" in first


def test_the_command_runs_schedules_in_several_processes():
    command = [sys.executable, "-m", "tests.simulator", "--seeds", "6", "--start", "40", "--jobs", "2"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True)
    assert "6 schedules from seed 40" in done.stdout


def test_a_crashed_pass_tidies_nothing_up():
    world = World(Scheduler(0), FOLDER)
    [volume], scheduler = world.volumes, world.scheduler
    scheduler.rates = {}
    world.start("filer", actors.filer)
    volume.on_change = lambda id: scheduler.rates.update({"crash": 1} if id == "absorbing.md" else {})
    world.start("absorber", actors.absorber, 60)
    scheduler.run()
    assert scheduler.fired["crash"] == 1
    assert "absorbing.md" in volume.files
    assert "absorbing.md" not in volume.states[-2]


def test_the_oracle_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(oracle.__file__).read_text(encoding="utf-8"))))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert modules <= sys.stdlib_module_names


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        ({}, None),
        ({"01-long-term.md": b"hand002x"}, "long000x was acknowledged"),
        ({"01-long-term.md": b"long000x hand002x long000x"}, "belongs once"),
        ({"01-long-term.md": b"long000x"}, "hand002x was acknowledged"),
        ({"02-short-term.md": b""}, "state001x was acknowledged"),
        ({"absorbed/mem-1.md": b"long000x"}, "not in the archive"),
        ({"absorbing.md": b""}, "left in the root"),
    ],
)
def test_the_oracle_sees_each_kind_of_loss(damage, complaint):
    ledger, note = oracle.Ledger(), b"long000x state001x"
    places = {"long": "01-long-term.md", "state": "02-short-term.md", "hand": "01-long-term.md"}
    ledger.acknowledge([ledger.word(kind, file) for kind, file in places.items()])
    ledger.notes.append(note)
    files = {"01-long-term.md": b"long000x hand002x", "02-short-term.md": b"state001x", "absorbed/mem-1.md": note}
    violations, _ = oracle.judge(ledger, list((files | damage).items()))
    assert [complaint in violation for violation in violations] == ([True] if complaint else [])
