"""The prompt hook gives a conversation each line once, and keywords' lines if the model is late."""

import json
import subprocess
from threading import Event

import pytest

from memlib import Config
from memlib.assistants.hooks import events
from memlib.commands.search.embeddings.meaning import Meaning

ASKED = "where is the boat moored"
LINE = "The boat is moored at berth nine"


@pytest.fixture
def fire(monkeypatch, tmp_path):
    """Run a hook in this process, and return what it adds to the conversation."""
    monkeypatch.setenv("MEMLIB_HOOK_SECONDS", "100")

    def fire(event, **fields):
        given = {"session_id": "one", "cwd": str(tmp_path), "prompt": ASKED}
        monkeypatch.setattr(events, "read_standard_input", lambda: json.dumps(given | fields).encode())
        answer = events.fire(event, None, None)
        assert not answer.failure
        return json.loads(answer.output)["hookSpecificOutput"]["additionalContext"] if answer.output else ""

    return fire


def test_a_line_of_the_context_is_not_recalled_but_a_new_one_is_once(library, fire):
    library.file("boat", long=LINE)
    assert LINE in fire("start")
    assert fire("prompt") == ""
    library.file("Ben", long=LINE)
    assert fire("prompt").count(LINE) == 1
    assert fire("prompt") == ""
    assert fire("prompt", session_id="two").count(LINE) == 2
    assert fire("prompt", session_id="") == fire("prompt", session_id="") != ""


@pytest.mark.parametrize(("source", "is_given_again"), [("compact", True), ("clear", True), ("resume", False)])
def test_a_line_comes_again_only_once_the_conversation_has_lost_it(library, fire, source, is_given_again):
    Config().set("context.budget", 150)
    library.file("boat", long=f"{LINE}. {'Nothing else happened. ' * 80}")
    assert LINE in fire("prompt")
    assert fire("prompt") == fire("prompt", prompt="is my boat at berth nine?") == ""
    assert LINE not in fire("start", source=source)
    assert (LINE in fire("prompt")) == is_given_again


def test_a_line_comes_again_when_there_is_more_to_say_of_it(library, fire):
    library.file("me", long="[corrected] mooring: berth nine")
    assert "berth nine" in fire("prompt", prompt="where is my mooring?")
    library.file("me", long="[stated] mooring: berth two")
    assert "in conflict" in fire("prompt", prompt="where is my mooring?")


def test_another_projects_line_is_recalled_only_if_the_prompt_names_that_project(library, fire, tmp_path):
    for name in "kiln", "loom":
        subprocess.run(["git", "init", "-q", tmp_path / name], check=True)
    library.file(events.project_of(tmp_path / "kiln").subject, long="[stated] Never rename the default branch")
    asked = "rename the default branch"
    assert fire("prompt", cwd=str(tmp_path / "loom"), prompt=asked) == ""
    assert "Never" in fire("prompt", cwd=str(tmp_path / "loom"), prompt=f"{asked} of kiln")
    assert "Never" in fire("prompt", cwd=str(tmp_path / "kiln"), prompt=asked, session_id="two")


def test_at_the_deadline_the_lines_that_keywords_found_are_given(library, fire, monkeypatch):
    library.file("boat", long=LINE)
    Config().set("embeddings.provider", "local")
    asked, released = Event(), Event()

    def stuck(*_):
        asked.set()
        released.wait(100)

    monkeypatch.setattr(Meaning, "near_prompt", stuck)
    monkeypatch.setattr(events, "_deadline", lambda: asked.wait(100) and 0.01)
    assert LINE in fire("prompt")
    released.set()
