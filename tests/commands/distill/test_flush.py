"""The flush: when the hooks start it, what it needs agreed, and that it never starts itself."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from memlib import Config, Library, MemlibError
from memlib.assistants.hooks.clients import read_call
from memlib.assistants.hooks.events import EVENTS, Hook
from memlib.clock import Clock
from memlib.local import activity
from memlib.local.platforms import shell_line
from tests.commands.distill.talk import exchanges, fact, reply, saved
from tests.emulators.model import ModelServer
from tests.support import MEMLIB, run

ANSWER = reply(fact("home_town", "Leith", "I live in Leith"), fact("mood", "glum", "I live in Leith"))


@pytest.fixture
def call(tmp_path):
    path = saved(tmp_path / "t.jsonl", exchanges("I live in Leith"))
    return {"session_id": "one", "cwd": str(tmp_path), "transcript_path": str(path)}


def test_it_starts_every_n_responses_and_at_the_end_only_where_it_is_on(tmp_path, memory, call, monkeypatch):
    started = []

    def fire(event, library=None, **more):
        hook = Hook(read_call(json.dumps(call | more).encode(), None), Config(), library, Clock().now(), True)
        list(EVENTS[event](hook))
        return len(started)

    Library.init(tmp_path / "other", name="other")
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: started.append(command))
    Config().set("flush.every", 2)
    assert [fire("stop"), fire("stop"), fire("end")] == [0, 0, 0]
    Config().set("libraries.test.flush", True)
    assert [fire("end", "other"), fire("end", transcript_path=None), fire("stop", stop_hook_active=True)] == [0, 0, 0]
    assert [fire("stop") for _ in range(5)] == [0, 1, 1, 2, 2]
    assert fire("end", str(memory.parent)) == 3
    assert started[-1][-5:] == ["--library", "test", "distill", "--background", call["transcript_path"]]


def test_switching_it_on_says_where_the_text_goes_and_asks(memory, call):
    with pytest.raises(MemlibError, match=r"model\.provider"):
        Library.open(memory).flush(True)
    with ModelServer(ANSWER) as model:
        model.configure(Config())
        asked = run("distill", "--flush", "on")
        assert asked.returncode == 1 and "127.0.0.1" in asked.stderr and not Library.open(memory).flush().on
        assert run("distill", "--flush", "on", "--yes").returncode == 0 and Library.open(memory).flush().on

    with ModelServer(ANSWER) as elsewhere:
        elsewhere.configure(Config())
        library = Library.open(memory)
        with pytest.raises(MemlibError, match="has changed"):
            library.distill_unattended(call["transcript_path"])
        assert not elsewhere.questions and "has changed" in activity.flush_warnings(library.location)[0]
    assert not library.flush(False).on and not activity.flush_warnings(library.location)


def test_fault_18_a_model_command_that_fires_the_hooks_runs_once(tmp_path, memory, call):
    runs, gate, script = tmp_path / "runs", tmp_path / "gate", tmp_path / "model.py"
    script.write_text(
        "import os, subprocess, time\n"
        f"while not os.path.exists({str(gate)!r}): time.sleep(0.02)\n"
        f"said = subprocess.run({[*MEMLIB, 'hook', 'stop']!r}, input={json.dumps(call).encode()!r}, stdout=-1).stdout\n"
        f"print(said, file=open({str(runs)!r}, 'a'))\n"
        f"print({json.dumps(ANSWER)!r})\n"
    )
    settings = {
        "model.provider": "command",
        "model.command": shell_line([sys.executable, str(script)], powershell=False),
    }
    for key, value in (settings | {"flush.every": 1, "hooks.stop_after": 1, "libraries.test.flush": True}).items():
        Config().set(key, value)
    try:
        # The model cannot answer until the hook has returned and closed its output.
        assert run("hook", "end", input=json.dumps(call), env={"MEMLIB_HOOK_SECONDS": "100"}).stdout == ""
    finally:
        gate.touch()
    library = Library.open(memory)
    last = next(last for _ in Clock().attempts(90) if (last := library.flush().last))
    assert (last["kept"], last["refused"]) == (["home_town"], ["mood (turn 1): the key names an event, not a property"])
    assert Path(runs).read_text() == "b''\n" and len(list(memory.glob("mem-*"))) == 1
    assert [fired.event for fired in activity.hooks_fired()] == ["end"]
