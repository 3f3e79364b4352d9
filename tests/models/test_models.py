"""The three kinds of model, against a loopback server and real commands."""

import json
import subprocess
import sys
import time

import pytest
from pydantic import BaseModel, Field

from memlib import Config
from memlib.local import platforms
from memlib.models import configured_model, required_model
from memlib.models.model import BadReply, ModelError, NoAnswer
from memlib.models.replies import read_reply, schema_of
from tests.emulators.model import HANG, CutOff, ModelServer
from tests.emulators.server import Reply

KEY = "not-a-real-key-4471"
GOOD = '{"title": "Glaze", "parts": [{"title": "ash", "default": 2}]}'
providers = pytest.mark.parametrize("provider", ["openai", "ollama"])


class Part(BaseModel):
    title: str = ""
    default: int = 0


class Recipe(BaseModel):
    title: str = ""
    parts: list[Part] = []
    base: Part = Field(Part(), description="What it starts from.")


def ask(**settings):
    config = Config()
    for key, value in settings.items():
        config.set(f"model.{key}", value)
    return required_model(config).ask("Name the glaze.", "Tenmoku, 天目", Recipe)


def script(tmp_path, code):
    (path := tmp_path / "my model.py").write_text(f"import json, os, subprocess, sys, time\n{code}", encoding="utf-8")
    return {"provider": "command", "command": f'"{sys.executable}" -S "{path}" --key {KEY}'}


def test_without_a_model_nothing_heavy_is_imported_and_the_error_names_each_kind():
    code = "import sys, memlib, memlib.models as c; print(c.configured_model(memlib.Config()), *sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert printed[0] == "None"
    assert not {"pydantic", "urllib.request"} & set(printed)
    with pytest.raises(ModelError, match=r"(?s)provider ollama.*provider openai.*provider command"):
        required_model(Config())


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"provider": "olama"}, "no model provider 'olama'"),
        ({"provider": "ollama"}, "model.name"),
        ({"provider": "command"}, "model.command"),
        ({"provider": "openai", "name": "m", "url": "http://models.invalid/v1"}, "https in model.url"),
        ({"provider": "openai", "name": "m", "url": f"http://127.0.0.1/v1?key={KEY}"}, "Set model.url"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_anything_is_sent(settings, advice):
    config = Config()
    for key, value in settings.items():
        config.set(f"model.{key}", value)
    with pytest.raises(ModelError, match=advice) as error:
        configured_model(config)
    assert KEY not in str(error.value)


def test_the_schema_suits_a_strict_server():
    schema = schema_of(Recipe)
    assert (schema["required"], schema["additionalProperties"]) == (["title", "parts", "base"], False)
    assert schema["properties"]["base"] == {"$ref": "#/$defs/Part"}
    assert schema["$defs"]["Part"]["properties"] == {"title": {"type": "string"}, "default": {"type": "integer"}}


@providers
def test_a_server_gets_the_schema_the_material_and_the_key(provider, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with ModelServer(GOOD) as server:
        server.configure(Config(), provider, key_variable="MY_KEY", context=6000)
        assert ask().parts == [Part(title="ash", default=2)]
    (question,) = server.questions
    assert (question.schema, question.material) == (schema_of(Recipe), "Tenmoku, 天目")
    assert question.headers["Authorization"] == f"Bearer {KEY}"
    assert question.body["stream"] is False
    assert question.body.get("options", {}).get("num_ctx") == (6000 if provider == "ollama" else None)
    model = required_model(Config())
    assert (model.name, model.room) == (f"{provider}:scripted", 12000)
    assert "on this machine" in model.destination


def test_openais_key_goes_to_no_other_server_and_one_that_takes_no_schema_is_asked_without(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer(lambda question: Reply(400) if "response_format" in question.body else GOOD) as server:
        server.configure(Config())
        assert ask().title == "Glaze"
    assert [question.headers["Authorization"] for question in server.questions] == [None, None]
    assert '"parts"' in server.questions[1].instructions


@providers
@pytest.mark.parametrize(
    ("step", "failure"),
    [
        (CutOff(GOOD), BadReply),
        ("I would rather not.", BadReply),
        ({"parts": "ash"}, BadReply),
        (Reply(401, KEY.encode()), NoAnswer),
        (Reply(200, b"<html>"), NoAnswer),
        (Reply.json({"error": "no such model"}), NoAnswer),
        (Reply(503, headers={"Retry-After": 0}), NoAnswer),
    ],
)
def test_a_servers_failures_are_told_apart(provider, step, failure):
    with ModelServer(step) as server, pytest.raises(failure) as error:
        server.configure(Config(), provider)
        ask()
    assert KEY not in str(error.value)
    assert "embeddings" not in str(error.value)


def refusal(status, /, **error):
    return Reply.json({"error": {"message": f"Something about {KEY}.", **error}}, status)


@pytest.mark.parametrize(
    ("provider", "reply", "said"),
    [
        ("openai", refusal(429, code="insufficient_quota"), r"429 \(insufficient_quota\)\. .*no credit"),
        ("openai", refusal(400, details=[{"reason": "API_KEY_INVALID"}]), "Check the key"),
        ("openai", refusal(401, code="LettersOnlyKey", type="auth"), r"401 \(auth\)"),
        ("openai", Reply(429, headers={"Retry-After": 3600}), "429. Try again later"),
        ("ollama", Reply.json({"error": "model 'scripted' not found"}, 404), "`ollama pull scripted`"),
    ],
)
def test_a_refusal_is_given_at_once_with_its_code_and_the_true_remedy(provider, reply, said, monkeypatch, no_waiting):
    monkeypatch.setenv("MY_KEY", "LettersOnlyKey")
    with ModelServer(reply) as server, pytest.raises(NoAnswer, match=said) as error:
        server.configure(Config(), provider, key_variable="MY_KEY")
        ask()
    assert (KEY in str(error.value), no_waiting) == (False, [])


@pytest.mark.parametrize(("details", "seconds"), [([], 60), ([{"retryDelay": "41.5s"}], 41.5)])
def test_a_limit_by_the_minute_is_waited_out(details, seconds, no_waiting):
    limited = refusal(429, status="RESOURCE_EXHAUSTED", details=details)
    with ModelServer(lambda _: limited if sum(no_waiting) < seconds else GOOD) as server:
        server.configure(Config())
        assert ask().title == "Glaze"
    assert sum(no_waiting) <= seconds + 5


def test_a_reply_from_a_full_ollama_context_is_not_trusted():
    full = Reply.json({"message": {"content": GOOD}, "done_reason": "stop", "prompt_eval_count": 2048})
    with ModelServer(full) as server, pytest.raises(BadReply, match=r"model\.context"):
        server.configure(Config(), "ollama", context=2048, url=f"{server.url}/v1/")
        ask()


def test_a_server_that_hangs_is_given_up():
    with ModelServer(HANG) as server, pytest.raises(NoAnswer, match=r"Raise model\.timeout"):
        server.configure(Config(), timeout=1)
        ask()


@pytest.mark.parametrize(
    "printed",
    [
        f"Here you are {{as asked}}:\n```json\n{GOOD}\n```\nAnything else?",
        f'<think>Perhaps {{"title": "Slip"}}?</think>{GOOD}',
        f'{json.dumps(schema_of(Recipe))}\n{GOOD}\n{{"tokens": 12}}',
        json.dumps({"type": "result", "is_error": False, "result": f"```\n{GOOD}\n```", "usage": {"title": "x"}}),
        json.dumps([{"type": "system"}, {"type": "result", "result": "", "structured_output": json.loads(GOOD)}]),
        json.dumps({"response": GOOD, "stats": {}}),
    ],
)
def test_the_reply_is_found_in_whatever_surrounds_it(printed):
    assert read_reply(printed, Recipe) == Recipe.model_validate_json(GOOD)


@pytest.mark.parametrize(
    "printed",
    [
        "",
        GOOD[:-2],
        GOOD + GOOD[:20],
        GOOD.replace('"Glaze"', "Glaze"),
        '{"error": "quota"}',
        '{"title": "\\ud800"}',
        pytest.param('{"title": ' + "[" * 100_000, id="deep"),
        pytest.param('{"' * 100_000, id="false starts"),
    ],
)
def test_a_part_of_a_broken_reply_never_passes_for_the_whole(printed):
    with pytest.raises(BadReply):
        read_reply(printed, Recipe)


def test_a_command_reads_the_prompt_with_the_hooks_off_and_its_arguments_are_never_shown(tmp_path):
    code = "print(json.dumps({'title': os.environ['MEMLIB_NO_HOOKS'] + sys.stdin.buffer.read().decode()}))"
    seen = ask(**script(tmp_path, code)).title
    assert seen.startswith("1Name the glaze.")
    assert '"additionalProperties":false' in seen
    assert seen.endswith("Tenmoku, 天目\n")
    config = Config()
    for line in (f"KEY={KEY} /opt/bin/llm -k {KEY}", f'A="x {KEY}" "C:\\My Tools\\llm" {KEY}'):
        config.set("model.command", line)
        assert required_model(config).name == "command:llm"


@pytest.mark.parametrize(
    ("code", "failure"),
    [
        ("sys.exit(sys.argv[2])", NoAnswer),
        ("print(json.dumps({'type': 'result', 'is_error': True, 'result': 'Log in'}))", NoAnswer),
        ("print('No.')", BadReply),
        ("while True: print('y' * 50_000); time.sleep(0.0005)", BadReply),
    ],
)
def test_a_commands_failures_are_told_apart(tmp_path, code, failure):
    with pytest.raises(failure) as error:
        ask(**script(tmp_path, code))
    assert KEY not in str(error.value)


def test_at_the_time_limit_everything_that_a_command_started_is_ended(tmp_path):
    code = f"""
sleep = [sys.executable, "-S", "-c", "import time; time.sleep(60)"]
children = [subprocess.Popen(sleep, start_new_session=apart).pid for apart in (False, True)]
with open({str(tmp_path / "pids")!r}, "w") as file: json.dump([os.getpid(), *children], file)
time.sleep(60)"""
    with pytest.raises(NoAnswer, match=r"Raise model\.timeout"):
        ask(**script(tmp_path, code), timeout=2)
    pids, deadline = json.loads((tmp_path / "pids").read_text()), time.monotonic() + 10
    while any(map(platforms.process_alive, pids)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not any(map(platforms.process_alive, pids))
