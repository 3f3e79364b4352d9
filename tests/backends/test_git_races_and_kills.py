"""The git store under real rival processes and real kills."""

import os
import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from tests.backends.git_repositories import clone, connect, files, git, names, project, published, status, text, write

START = """
import os, re, signal, sys
from pathlib import Path
from memlib.backends import open_store
from memlib.backends.errors import Changed, NameTaken
store = open_store(sys.argv[1], Path(sys.argv[2]))
"""
RIVAL = """
me = Path(sys.argv[2]).name.encode()
print("ready", flush=True)
sys.stdin.read()
try:
    store.create(".", "absorbing.md", me)
    print("holder")
except NameTaken:
    pass
while True:
    entry, data = store.read(store.stat("core.md"), 1000)
    try:
        store.replace(entry, data + me + b"\\n")
        break
    except Changed:
        pass
"""
# Until a push or a lock, a write has touched only its scratch files. From there on, each step is a place to die.
MORTAL = """
steps = None
def die_in_time(event, arguments):
    global steps
    words = str(arguments)
    if steps is None and ("'push'" in words or "index.lock" in words):
        steps = int(sys.argv[3])
    on_disk = event in ("os.rename", "os.link", "os.remove") and re.search("Memory|index|landing", words)
    if steps is not None and (on_disk or "'update-ref'" in words or "'push'" in words):
        steps -= 1
        if steps < 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die_in_time)
"""

pytestmark = pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")


def start(script, place, *arguments):
    command = [sys.executable, "-c", START + script, f"git:{place}", *map(str, arguments)]
    checkout = Path(__file__).parents[2]
    return subprocess.Popen(command, cwd=checkout, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def race(tmp_path, places):
    """Every rival tries for the lease and adds its line to one file. Returns the lines that must be there."""
    rivals = [start(RIVAL, place, tmp_path / f"rival{number}") for number, place in enumerate(places)]
    assert [rival.stdout.readline() for rival in rivals] == ["ready\n"] * len(rivals)
    for rival in rivals:
        rival.stdin.close()
    said = [rival.stdout.read() for rival in rivals]
    assert [rival.wait() for rival in rivals] == [0] * len(rivals)
    assert said.count("holder\n") == 1
    return sorted(["one", "two", *(f"rival{number}" for number in range(len(rivals)))])


def test_rivals_in_one_working_tree_lose_nothing(tmp_path):
    top = project(tmp_path)
    lines = race(tmp_path, [top / "Memory"] * 4)
    assert (sorted(git(top, "show", "HEAD:Memory/core.md").split()), status(top)) == (lines, [])


def test_rivals_in_separate_clones_lose_nothing(tmp_path):
    remote, top = published(tmp_path)
    lines = race(tmp_path, [top / "Memory", clone(remote, "second") / "Memory", f"{remote}#Memory"])
    assert sorted(git(remote, "show", "main:Memory/core.md").split()) == lines


def kills(tmp_path, operation, steps):
    """Yield a copy of `project` and its store after a kill at each of these steps of the operation, then a refresh."""
    for step in steps:
        copy = shutil.copytree(tmp_path / "before", tmp_path / f"after{step}")
        with start(MORTAL + operation, copy / "project/Memory", tmp_path / "home", step) as victim:
            if victim.wait() == 0:
                assert step > 5
                return
        assert victim.returncode == -signal.SIGKILL
        store = connect(copy / "project/Memory", home="another")
        store.refresh()
        assert not [*copy.glob("project/.git/**/*.lock")]
        yield copy, store


@pytest.fixture
def top(tmp_path):
    (tmp_path / "before").mkdir()
    _, top = published(tmp_path / "before")
    git(top, "remote", "set-url", "origin", "../remote.git")
    write(top, {"code.py": b"staged"})
    git(top, "add", "code.py")
    return top


@pytest.mark.slow
@pytest.mark.parametrize("pushing", [False, True])
def test_a_move_killed_at_any_step_is_whole_or_absent_after_a_refresh(tmp_path, top, pushing):
    if not pushing:
        git(top, "remote", "remove", "origin")
    write(top, {"Memory/note.md": b"by hand"})
    outcomes = set()
    # From the third step on, a write that was pushed goes the same way as one that was not.
    steps = range(3) if pushing else count()
    for copy, store in kills(tmp_path, "store.rename(store.stat('note.md'), 'moved.md')", steps):
        _, name = names(store)
        assert text(store, name) == b"by hand"
        assert status(copy / "project") == ["M  code.py"] + ["?? Memory/note.md"] * (name == "note.md")
        assert not pushing or files(copy / "remote.git") == files(copy / "project")
        outcomes.add(name)
    assert outcomes == {"note.md", "moved.md"}


def test_a_delivery_killed_before_or_after_its_push_happens_once(tmp_path, top):
    connect(top / "Memory").queue(".", "note.md", b"ours")
    connect(f"{top.parent / 'remote.git'}#Memory").create(".", "note.md", b"theirs")
    for copy, store in kills(tmp_path, "store.refresh()", [0, 1, 5]):
        assert files(copy / "remote.git") == ["Memory/core.md", "Memory/note (1).md", "Memory/note.md", "code.py"]
        assert [text(store, "note.md"), text(store, "note (1).md")] == [b"theirs", b"ours"]
        assert status(copy / "project") == ["M  code.py"]


def test_locks_left_by_a_git_that_died_too_are_cleared_and_a_later_edit_stays(tmp_path, top):
    die = """
def die(event, arguments):
    if "'update-ref'" in str(arguments):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die)
store.replace(store.stat("core.md"), b"new")
"""
    with start(die, top / "Memory", tmp_path / "home") as victim:
        assert victim.wait() == -signal.SIGKILL
    locks = [".git/HEAD.lock", ".git/refs/heads/main.lock", "../remote.git/refs/heads/main.lock"]
    write(top, dict.fromkeys([*locks, ".git/memlib/exchanging"], b"") | {"Memory/core.md": b"edited since"})
    for lock in locks:
        os.utime(top / lock, (0, 0))
    store = connect(top / "Memory")
    assert "half done" in store.refresh()[0]
    store.create(".", "note.md", b"note")
    assert (git(top, "show", "HEAD:Memory/core.md"), text(store, "core.md")) == ("new", b"edited since")
