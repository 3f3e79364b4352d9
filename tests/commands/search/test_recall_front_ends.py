"""The recalled lines, as each front end gives them."""

import json

import pytest

from memlib import Config
from tests.support import run

LINE = "The quince saplings go against the north wall."


@pytest.fixture(autouse=True)
def crowded(library):
    """The line is in the middle of too many others to be in the ordinary context."""
    others = [f"Bed {number} has been weeded and mulched." for number in range(800)]
    for lines in others[:400], [LINE], others[400:]:
        library.file("garden", long=lines)
    library.absorb()


def hook(prompt, session=None):
    done = run("hook", "prompt", input=json.dumps({"session_id": session, "prompt": prompt}))
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def test_context_with_a_query_adds_the_line_within_its_budget_and_nothing_for_an_unrelated_one(library):
    text = run("context", "--query", "where do the quince saplings go?").stdout
    assert LINE in text and len(text.encode()) <= 9000
    assert LINE not in library.context().text
    assert library.context(query="fix this test").text == library.context().text


def test_the_prompt_hook_recalls_beside_its_reminder_and_is_silent_otherwise():
    assert LINE in hook("Where do the quince saplings go?")
    both = hook("Remember that the quince saplings need stakes.")
    assert "Library first?" in both and LINE in both
    assert hook("thanks, now fix this test") == ""


def test_the_settings_bound_what_is_recalled_and_the_hook_stays_under_its_limit(library):
    library.file("garden", long=[f"Quince sapling {number}: {'京' * 900}" for number in range(9)])
    Config().set("snapshot.hits", 1)
    assert hook("Where do the quince saplings go?").count("\n- ") == 1
    Config().set("snapshot.hits", 9)
    Config().set("snapshot.characters", 20_000)
    assert 3000 < len(hook("Where do the quince saplings go?").encode()) < 9000
