"""memlib still has all that it released. An addition passes; a removal or an incompatible change fails."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from memlib import Library
from tests.released.record import current, is_implied, released

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The stand-in for cron is a shell script.")
INSTALLED = released("installed")


def broken(recorded, surface):
    """Yield a sentence for each promise that is not kept."""
    for name, promises in recorded.items():
        if name not in surface:
            yield f"{name} is gone"
            continue
        for promise in promises:
            if not promise.startswith("requires ") and not is_implied(promise, surface[name]):
                yield f"{name} has lost: {promise}"
        for line in surface[name]:
            if line.startswith("requires ") and line not in promises:
                yield f"{name} {line}, which was not required"


def test_every_released_command_field_call_tool_and_route_is_still_there(tmp_path):
    if faults := [*broken(released("surface"), current("surface", tmp_path))]:
        pytest.fail("\n".join([*faults, f"This memlib's surface is in {tmp_path}."]), pytrace=False)


def test_every_command_that_takes_json_has_its_fields_recorded():
    recorded = released("surface")
    with_json = [name for name, promises in recorded.items() if "--json: flag" in promises]
    assert len(with_json) > 30
    assert [name for name in with_json if not recorded.get(f"{name} --json")] == []


@pytest.fixture
def start(home, tmp_path):
    """Starts an installed line as its client would, on a library in which a fact waits."""
    Library.init(tmp_path / "notes")
    Library.open().file("garden", long=["[stated] bed_height: 45 cm"])

    def start(line):
        words = [word.replace("<python>", sys.executable).replace("<home>", str(home)) for word in shlex.split(line)]
        environment = {name: value for name, value in os.environ.items() if name != "MEMLIB_HOME"}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(words, cwd=tmp_path, env=environment, encoding="utf-8", **pipes)

    return start


def test_the_installed_hooks_still_run(start):
    event = json.dumps({"session_id": "one", "prompt": "Remember that I take the train"})
    for line in INSTALLED["hook"]:
        hook = start(line)
        answer, errors = hook.communicate(event, timeout=120)
        assert (hook.returncode, errors) == (0, ""), line  # A hook exits 0 even when it fails, but then it says so.
        assert "bed_height: 45 cm" in answer or " hook start " not in line


def test_the_installed_server_still_starts(start):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "desk", "version": "1"}}
    [line] = INSTALLED["mcp"]
    with start(line) as server:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}), file=server.stdin)
        server.stdin.flush()
        answer = server.stdout.readline()
        server.kill()
    assert "tools" in json.loads(answer)["result"]["capabilities"]


def test_the_installed_schedule_still_absorbs(start):
    [line] = INSTALLED["schedule"]
    job = start(line)
    _, errors = job.communicate(timeout=120)
    assert (job.returncode, errors, Library.open().status().pending) == (0, "", 0)
