"""Promise 3: kill a pass at any instant and run it again, and no entry is missing or doubled."""

import re
import signal
import subprocess
import sys
from itertools import count

import pytest

from memlib import Config, Library
from tests.backends.memory import MemoryStore
from tests.backends.watched import Killed, Watched, kill, kill_at, once
from tests.support import SAMPLES, FakeClock, copy_sample, note, run, sample_in, text


def contents(store):
    """Every file but the manifests, whose lease differs, with the random part of pass IDs removed."""
    entries = [*store.list(store.root), *store.list(store.find(store.root, "absorbed")[0].id)]
    return sorted(
        (
            entry.parent == store.root,
            entry.name[:9] if entry.name.startswith("pass-") else entry.name,
            b"" if entry.name.startswith("pass-") else re.sub(rb"0001-\w{6}", b"", store.read(entry, 10**6).data),
        )
        for entry in entries
        if entry.kind == "file"
    )


@pytest.mark.parametrize("traits", [{"stable_ids": False}, {"stable_ids": True, "exclusive_create": False}], ids=str)
def test_a_pass_killed_before_or_after_any_store_operation_is_completed_by_a_rerun(traits, thorough):
    config = Config()
    undisturbed = sample_in(MemoryStore(**traits))
    Library(undisturbed, config, clock=FakeClock()).absorb()
    expected = contents(undisturbed)
    for step in count():
        store = sample_in(MemoryStore(**traits))
        try:
            Library(Watched(store, kill_at(step, reads=thorough)), config, clock=FakeClock()).absorb()
        except Killed:
            Library(store, config, clock=FakeClock()).absorb()
            assert contents(store) == expected, f"killed at step {step}"
        else:
            break
    assert step > (200 if thorough else 40)


def test_a_pass_on_a_folder_that_is_killed_again_and_again_still_ends(memory, watched):
    (memory / "mem-2026-11-03T0900Z.md").write_bytes(note("garden", long=["one line"], short=["Seeds: sown"]))
    for step in count():
        try:
            watched(kill_at(step)).absorb()
            break
        except Killed:
            continue
    assert text(memory / "01-long-term.md").count("- one line") == 1
    assert text(memory / "02-short-term.md").count("Seeds: sown") == 1
    assert len(watched().log()) == 1
    assert not list(memory.glob("absorbing*"))


def test_fault_17_a_kill_between_the_long_term_write_and_archiving_doubles_nothing(memory, watched):
    (memory / "mem-2026-11-03T0900Z.md").write_bytes(note("garden", long=["one line"]))
    with pytest.raises(Killed):
        watched(once("after", "replace", "01-", kill)).absorb()
    (memory / "mem-2026-11-03T0901Z.md").write_bytes(note("garden", long=["a later line"]))
    result = watched().absorb()
    assert [earlier.absorbed for earlier in result.finished] == [["mem-2026-11-03T0900Z.md"]]
    assert result.absorbed == ["mem-2026-11-03T0901Z.md"]
    assert text(memory / "01-long-term.md").count("- one line") == 1


SUICIDE = """
import os, signal, sys
from memlib import Config, Library
from memlib.backends import open_store
from memlib.local.folders import data_home
from tests.backends.watched import Watched, once
watch = once("after", sys.argv[2], sys.argv[3], lambda: os.kill(os.getpid(), signal.SIGKILL))
Library(Watched(open_store(sys.argv[1], data_home()), watch), Config()).absorb()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("moment", [("create", "absorbing"), ("replace", "01-"), ("move", "mem-")], ids=str)
def test_after_a_real_sigkill_the_next_absorb_finishes_without_waiting_for_the_lease(tmp_path, moment):
    memory = copy_sample(tmp_path / "library")
    killed = subprocess.run([sys.executable, "-c", SUICIDE, memory, *moment], cwd=SAMPLES.parents[1], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert (memory / "absorbing.md").exists()

    done = run("absorb", "-L", memory, env={"MEMLIB_HOME": str(tmp_path / "another home")})
    assert done.returncode == 3, done.stderr
    assert text(memory / "01-long-term.md").count("The supplier takes back unopened boxes") == 1
    assert sorted(path.name for path in memory.glob("mem-*")) == ["mem-2026-10-08T0700Z.md", "mem-2026-10-08T0701Z.md"]
    assert not (memory / "absorbing.md").exists()
