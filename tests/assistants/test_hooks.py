"""The hooks, as the processes that clients start."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from memlib import Config, Library
from memlib.assistants.hooks.clients import CLIENTS, read_call
from memlib.commands.distill.conversation import MARK
from memlib.english.filing_words import has_filing_words
from memlib.local import activity, folders
from tests.support import MEMLIB, note, run, tree

NAMES = {
    "claude-code": {"start": "SessionStart", "prompt": "UserPromptSubmit", "stop": "Stop", "end": "SessionEnd"},
    "gemini": {"start": "SessionStart", "prompt": "BeforeAgent", "stop": "AfterAgent", "end": "SessionEnd"},
    "cursor": {"start": "sessionStart", "prompt": "beforeSubmitPrompt", "stop": "stop", "end": "sessionEnd"},
}
NAMES["codex"] = NAMES["claude-code"]
SPEAKING = ("start", "prompt", "stop")


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setenv("MEMLIB_HOOK_SECONDS", "100")


def sent(client, event, cwd="/", session="one", **fields):
    if client == "cursor":
        own = {"conversation_id": session, "workspace_roots": [str(cwd)], "cursor_version": "3.20", "loop_count": 0}
    else:
        own = {"session_id": session, "cwd": str(cwd), "transcript_path": f"/u/.{client.split('-')[0]}/t.jsonl"}
    fields = {"hook_event_name": NAMES[client][event], "prompt": "Remember the milk", **own, **fields}
    return json.dumps(fields, ensure_ascii=False)


def hook(event, client="claude-code", env=None, **fields):
    done = run("hook", event, "--client", client, input=sent(client, event, **fields), env=env)
    assert done.returncode == 0
    return done


def said(done):
    value = json.loads(done.stdout)
    return value.get("additional_context") or value["hookSpecificOutput"]["additionalContext"]


def each_event(function):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(function, SPEAKING))


def patched(patch, *arguments):
    """Run the command, after some Python that makes the store misbehave."""
    code = f"from memlib.backends import errors; import memlib.library as L, threading\n{patch}\nimport memlib.__main__"
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], input="{}", capture_output=True, text=True, timeout=90
    )


@pytest.mark.parametrize("client", CLIENTS)
def test_fault_09_each_client_gets_its_own_form_in_utf8_whatever_the_locale(tmp_path, client):
    words, project = "Đặng moved to Łódź — 5 € 🙂", tmp_path / "Łódź 🙂"
    Library.init(tmp_path / "default")
    Library.open(Library.init(project, name="Đặng").location).file("people", long=f"[stated] {words}")
    Config().set("libraries.Đặng.directories", [str(project)])
    Config().set("hooks.stop_after", 1)
    # The prompt comes first, since a line that the start has given is not recalled.
    prompt, start, stop = (
        hook(event, client, {"PYTHONIOENCODING": "cp1252"}, cwd=project / "src", prompt=f"Note: {words}")
        for event in ("prompt", "start", "stop")
    )
    assert words in start.stdout and "“Đặng”" in prompt.stdout and "“Đặng”" in stop.stdout
    assert "Library first?" in said(prompt).split("\n")[0] and words in said(prompt)
    for event, done in ("start", start), ("prompt", prompt):
        specific = {"hookSpecificOutput": {"hookEventName": NAMES[client][event], "additionalContext": said(done)}}
        assert json.loads(done.stdout) == ({"additional_context": said(done)} if client == "cursor" else specific)
    asked = json.loads(stop.stdout)
    if client == "claude-code":
        assert asked == {"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": said(stop)}}
    else:
        assert asked.pop("followup_message" if client == "cursor" else "reason").startswith(MARK)
        assert asked == ({} if client == "cursor" else {"decision": "block"})
    assert [fired.client for fired in Library.open().status().hooks] == [client]


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("event", SPEAKING)
def test_the_client_is_worked_out_from_its_input(client, event):
    assert read_call(b"\xef\xbb\xbf" + sent(client, event).encode(), None).client == client


def test_fields_of_the_wrong_type_count_as_missing():
    call = read_call(b'{"cwd": 4, "prompt": ["remember"], "session_id": {}, "status": []}', None)
    assert call == read_call(b"", None) and call.client == "claude-code"


@pytest.mark.parametrize("filler", ["a line of ordinary working state, as long as such lines are", '"\\"\\ ' * 12])
def test_fault_13_start_fits_with_its_escapes_and_keeps_the_newest(memory, filler):
    entries = (
        f"\n## topic {topic}\n\n" + "".join(f"- Item {topic}-{item}: {filler}\n" for item in range(33))
        for topic in range(95)
    )
    state = "# Short-Term Memory\n\n**Last absorbed:** 2020-01-01\n" + "".join(entries)
    assert len(state) > 230_000
    (memory / "02-short-term.md").write_bytes(state.encode())
    for number in range(151):
        decision = {0: "move to SQLite", 150: "stay on Postgres after all"}.get(number)
        line = f"[stated] database: {decision}" if decision else f"[stated] Rule {number} is {filler}"
        name = f"mem-{datetime.fromisoformat('2020-02-01') + timedelta(minutes=number):%Y-%m-%dT%H%M}Z.md"
        (memory / name).write_bytes(note("storage", long=[line]))
    Config().set("context.budget", 50_000)
    fresh = hook("start", source="compact")
    kept = patched(
        "def down(*_, **__): raise errors.Unreachable('No route.')\nL.Library.context = down", "hook", "start"
    )
    assert "this is a copy" in said(kept)
    for done in fresh, kept:
        assert 7000 < len(done.stdout.encode()) < 9000
        assert "151 addenda are waiting" in said(done)
        assert "database: stay on Postgres after all (earlier, not withdrawn: move to SQLite)" in said(done)
        assert said(done).splitlines()[-1].startswith("Left out:") and "state items" in said(done)


def test_a_store_that_hangs_is_stood_in_for_by_the_last_context_with_its_age(library, monkeypatch):
    hang = "L.Library.context = lambda *_, **__: threading.Event().wait()"
    monkeypatch.setenv("MEMLIB_HOOK_SECONDS", "0.7")
    assert "no earlier copy is kept" in said(patched(hang, "hook", "start"))
    activity.note_context(library.location, "- no pesticides", datetime.now(UTC) - timedelta(hours=5))
    done = patched(hang, "hook", "start")
    assert done.returncode == 0 and "5 hours old" in said(done) and said(done).endswith("- no pesticides")


def test_a_hook_that_misses_its_deadline_fills_the_cache_in_the_background_once(library, memory, monkeypatch):
    (memory / "mem-2020-01-01T0000Z.md").write_text("## -> long | garden\n- " + "The bed is dug. " * 7000)
    monkeypatch.setenv("MEMLIB_HOOK_SECONDS", "1")
    stuck = "import memlib.assistants.hooks.events as E; E._answers = lambda *_: threading.Event().wait()"
    assert "ran out of time" in patched(stuck, "hook", "start").stderr
    started = activity.kept("overruns", "start")
    patched(stuck, "hook", "start")
    assert activity.kept("overruns", "start") == started != {}
    give_up = time.monotonic() + 60
    while not any(folders.VIEWS.path().rglob("contexts")):
        assert time.monotonic() < give_up
        time.sleep(0.1)


def test_a_library_that_is_gone_is_one_line_and_never_the_copy(library, memory):
    library.file("garden", long="[stated] no pesticides")
    assert "no pesticides" in said(hook("start"))
    Config().set("hooks.stop_after", 1)
    shutil.rmtree(memory)
    start, prompt, stop = results = each_event(hook)
    assert all(done.stderr.count("\n") == 1 and "no library" in done.stderr for done in results)
    assert "no library" in said(start) and "\n" not in said(start) and "pesticides" not in start.stdout
    assert prompt.stdout == stop.stdout == "" and not memory.exists()
    plain = hook("prompt", prompt="ok, thanks")
    assert plain.stdout == plain.stderr == ""


@pytest.mark.parametrize("data", [b'{"cwd": "/wo', b"\xff\xfe[1]"])
def test_malformed_input_is_one_line_and_no_guess_at_the_library(memory, data):
    for done in each_event(lambda event: run("hook", event, input=data)):
        assert done.returncode == 0 and "not a JSON object" in done.stderr and done.stderr.count("\n") == 1
        assert "# Memory" not in done.stdout and "block" not in done.stdout


@pytest.mark.parametrize(
    "line",
    ["hook", "hook begin", "hook stop --client x", "--new x hook stop", "--library hook stop", "--home a b hook"],
)
def test_wrong_usage_of_a_hook_exits_0(line):
    done = run(*line.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (0, "", 1)


@pytest.mark.parametrize("line", ["-L hook status --wrong", "-L x read hook --wrong", "raed hook"])
def test_the_word_hook_does_not_excuse_another_command(line):
    assert run(*line.split()).returncode == 2


@pytest.mark.parametrize("data", [b"", b"{}"])
def test_input_that_never_closes_does_not_hang_a_hook(memory, data):
    with subprocess.Popen([*MEMLIB, "hook", "start"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        os.write(process.stdin.fileno(), data)
        assert process.wait(60) == 0
        assert "# Memory: test" in json.load(process.stdout)["hookSpecificOutput"]["additionalContext"]


def test_filing_words_are_told_from_their_look_alikes():
    filing = [
        "Remember I moved",
        "file this",
        "Note: tea",
        "write that down",
        "Make a note of it",
        "for the record, no",
    ]
    filing += ["update the memory", "please document it", "commit this", "consolidate", "don’t forget", "Absorb."]
    other = ["open the file", "my profile", "see src/record.py", "undo the last commit", "denote x"]
    assert [each for each in filing + other if has_filing_words(each)] == filing


def test_a_hooks_own_words_are_no_wish_to_file(memory):
    assert "Library first?" in hook("prompt", prompt="file it").stdout
    assert hook("prompt", prompt=f"{MARK} file it").stdout == ""


def test_a_prompt_with_nothing_to_file_or_recall_loads_no_store(memory):
    done = hook("prompt", env={"PYTHONVERBOSE": "1"}, prompt="ok, thanks")
    assert done.stdout == "" and "memlib.config" in done.stderr
    assert "memlib.library" not in done.stderr and "memlib.backends.folder" not in done.stderr


def test_stop_asks_once_for_each_session_and_filing_starts_the_count_again(library):
    def asks(session="one"):
        return bool(hook("stop", session=session).stdout)

    Config().set("hooks.stop_after", 2)
    assert [asks(), asks("two"), asks(), asks(), asks()] == [False, False, True, False, False]
    library.file("garden", short="Seeds: ordered")
    assert [asks(), asks(), asks()] == [False, False, True]


def test_fault_18_stop_never_prolongs_a_response_that_a_hook_asked_for(memory):
    Config().set("hooks.stop_after", 1)
    assert hook("stop", stop_hook_active=True).stdout == ""
    assert hook("stop", "cursor", loop_count=1).stdout == ""
    assert hook("stop", "cursor", status="aborted").stdout == ""
    assert run("hook", "stop", "--client", "claude-code", input=sent("cursor", "stop")).stdout == ""
    assert hook("stop", "cursor").stdout


def test_fault_18_stop_does_not_ask_where_it_cannot_record_that_it_did(memory, home):
    Config().set("hooks.stop_after", 1)
    (home / "memlib" / "activity").write_text("in the way")
    assert hook("stop").stdout == ""


@pytest.mark.parametrize("switch", ["variable", "setting", "directory"])
def test_fault_18_hooks_that_are_switched_off_say_and_record_nothing(memory, tmp_path, switch):
    Config().set("hooks.stop_after", 1)
    Config().set("hooks.enabled", switch != "setting")
    Config().set("hooks.exclude", [str(tmp_path / ("work" if switch == "directory" else "wor"))])
    env = {"MEMLIB_NO_HOOKS": "1"} if switch == "variable" else {}
    results = each_event(lambda event: hook(event, env=env, cwd=tmp_path / "work" / "src"))
    assert not any(done.stdout or done.stderr for done in results) and activity.hooks_fired() == []


def test_proving_runs_a_hook_and_records_nothing(memory, home):
    start, prompt, _ = each_event(lambda event: hook(event, env={"MEMLIB_PROVING": "1"}))
    assert "# Memory: test" in said(start) and "Library first?" in said(prompt)
    assert not (home / "memlib" / "activity").exists()


def test_session_records_go_at_the_end_or_with_age(memory, home):
    sessions = home / "memlib" / "activity" / "sessions"
    hook("stop", session="abandoned")
    (abandoned,) = sessions.iterdir()
    os.utime(abandoned, (0, 0))
    hook("stop")
    hook("start")
    assert not abandoned.exists() and len(tree(sessions)) == 1
    assert hook("end").stdout == "" and not tree(sessions)
