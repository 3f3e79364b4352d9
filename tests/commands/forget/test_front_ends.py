"""`memlib forget` and `memory_forget`."""

import json

import pytest

from memlib import Library
from tests.assistants.test_mcp_tools import anyio_backend, call  # noqa: F401
from tests.backends.git_repositories import project, status
from tests.commands.forget.traces import ADDRESS, holding, live_with_the_address
from tests.support import run, tree


def test_without_a_yes_it_shows_each_line_once_and_writes_nothing(memory, library):
    live_with_the_address(library)
    before = tree(memory)
    done = run("forget", "home_address")
    assert (done.returncode, tree(memory)) == (1, before) and "--yes" in done.stderr
    assert done.stdout.count(f"[stated] home_address: {ADDRESS}") == 1
    assert all(name in done.stdout for name in holding(before))

    done = run("forget", "home_address", "--yes", "--json")
    assert done.returncode == 0 and json.loads(done.stdout)["done"] and "transcripts" in done.stderr
    assert holding(tree(memory)) == []


def test_git_history_is_reported_with_its_remedy(tmp_path):
    top = project(tmp_path)
    library = Library.open(Library.init(f"git:{top / 'notes'}").name)
    library.file("home", long=f"Lives at {ADDRESS}")
    library.absorb()
    done = run("forget", "--text", ADDRESS, "--yes")
    assert done.returncode == 3 and "filter-repo" in done.stdout
    assert holding(tree(top / "notes")) == [] and status(top) == [] and library.doctor().findings == []


@pytest.mark.anyio
async def test_the_tool_needs_its_confirming_argument(memory, library):
    live_with_the_address(library)
    before = tree(memory)
    assert ADDRESS in await call("forget", key="home_address") and tree(memory) == before
    assert "Forgotten" in await call("forget", key="home_address", confirm=True)
    assert holding(tree(memory)) == []
