"""The context and the recall reach a conversation whatever its client does around a prompt."""

import json
import subprocess

import pytest

from memlib.assistants.hooks import events
from memlib.backends.errors import Unreachable
from memlib.library import Library


@pytest.fixture
def fire(monkeypatch, tmp_path):
    """Run one of Gemini's hooks in this process, and return what it adds to the conversation."""
    monkeypatch.setenv("MEMLIB_HOOK_SECONDS", "100")

    def fire(event, **fields):
        given = {"session_id": "one", "cwd": str(tmp_path), "transcript_path": str(tmp_path / "session.jsonl")}
        monkeypatch.setattr(events, "read_standard_input", lambda: json.dumps(given | fields).encode())
        output = events.fire(event, "gemini", None).output
        return json.loads(output)["hookSpecificOutput"]["additionalContext"] if output else ""

    return fire


def test_the_context_before_a_prompt_is_not_taken_for_it(library, fire):
    library.file("garden", long="[stated] The quince tree must never be sprayed with pesticides")
    before = f"<hook_context>{events.MARK} Remember what is filed.</hook_context>\n\n"
    added = fire("prompt", prompt=f"{before}Remember to buy pesticides for the quince tree")
    assert "Library first?" in added and "never be sprayed" in added
    assert fire("prompt", prompt=f"{before}ok, thanks") == ""


def test_the_context_comes_back_once_after_a_clear_and_after_a_compression(library, fire, tmp_path):
    library.file("garden", long="[stated] no pesticides")
    transcript, summary = tmp_path / "session.jsonl", '{"content": "<state_snapshot>…</state_snapshot>"}\n'
    transcript.write_text(summary, encoding="utf-8")
    fire("start", source="resume")
    assert fire("prompt", prompt="ok") == ""
    fire("start", source="clear")
    added = fire("prompt", prompt="Remember the milk")
    assert "no pesticides" in added and "Library first?" in added
    assert fire("prompt", prompt="ok") == ""
    transcript.write_text(summary * 2, encoding="utf-8")
    assert "no pesticides" in fire("prompt", prompt="ok")
    assert fire("prompt", prompt="ok") == ""


def test_one_projects_context_never_stands_in_for_anothers(library, fire, tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path / "kiln"], check=True)
    library.file(events.project_of(tmp_path / "kiln").subject, long="[stated] Always use tabs")
    assert "use tabs" in fire("start", cwd=str(tmp_path / "kiln"))

    def down(*_, **__):
        raise Unreachable("No route.")

    monkeypatch.setattr(Library, "context", down)
    assert "use tabs" in fire("start", cwd=str(tmp_path / "kiln" / "src"))
    assert "no earlier copy" in fire("start", cwd=str(tmp_path / "loom"))
