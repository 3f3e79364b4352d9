"""A login that has lapsed: nothing is lost, the memory is still read, and everybody is told."""

import json

import anyio
import pytest
from click.testing import CliRunner
from mcp import Client

from memlib import Library, MemlibError, TryLater, cli
from memlib.assistants.hooks import events
from memlib.assistants.mcp.server import build_server
from memlib.assistants.memory_tool import MemoryTool
from tests.dashboard.serving import served

one_service = pytest.mark.parametrize("service", ["onedrive"], indirect=True)


@pytest.fixture
def lapsed(cloud, remote):
    """The words that everybody must see, now that a library with one note has lost its login."""
    Library.open().file("health", long="[stated] allergy: walnuts")
    cloud.grants.revoke()
    return f"LOGIN NEEDED: run `memlib login {cloud.scheme}`"


def test_a_note_is_queued_the_copy_is_read_and_the_next_login_delivers_it(cloud, lapsed, home):
    library = Library.open(check=False)
    receipt = library.file("health", long="[stated] medicine: statin")
    assert receipt.queued and f"memlib login {cloud.scheme}" in receipt.notices[0]
    assert all(words in library.context().text for words in (lapsed, "walnuts", "statin"))
    assert library.search("walnuts") and lapsed in library.status().signs[0]
    with pytest.raises(TryLater, match=f"memlib login {cloud.scheme}"):
        library.absorb()
    cloud.log_in(home / "memlib")
    assert not library.login_notice
    library = Library.open()
    assert "Delivered" in library.notices[0]
    assert (library.status().pending, library.status().signs) == (2, [])


def test_after_logout_nothing_is_read_or_queued(cloud, lapsed):
    library = Library.open()
    Library.logout(cloud.scheme)
    for use in Library.context, lambda library: library.file("health", long="a line"):
        with pytest.raises(MemlibError, match="not logged in"):
            use(Library.open(check=False))
    assert not library.login_notice


@one_service
def test_a_login_that_works_again_by_itself_ends_the_notice(cloud, lapsed):
    assert Library.open().login_notice
    cloud.grants.access.update(cloud.grants.issued)
    assert not Library.open().login_notice


@one_service
@pytest.mark.parametrize("line", ["context", "list", "facts", "search walnuts", "file --subject boat --long moored"])
def test_every_command_says_so_also_in_its_json(lapsed, line):
    done = CliRunner().invoke(cli.memlib, [*line.split(), "--json"], catch_exceptions=False)
    assert done.exit_code == (75 if line.startswith("file") else 0)
    assert lapsed in done.stderr and lapsed in json.loads(done.stdout)["login_notice"]


@one_service
def test_the_hooks_tell_the_person_and_the_assistant(lapsed, monkeypatch):
    monkeypatch.setenv("MEMLIB_HOOK_SECONDS", "100")
    monkeypatch.setattr(events, "read_standard_input", lambda: b'{"prompt": "Hello"}')
    for event in "start", "prompt":
        answer = json.loads(events.fire(event, "claude-code", None).output)
        context = answer["hookSpecificOutput"]["additionalContext"]
        assert lapsed in answer["systemMessage"] and context.count(lapsed) == 1
        assert ("walnuts" in context) == (event == "start")


@one_service
def test_every_tool_tells_the_assistant_once(lapsed):
    calls = {"context": {}, "search": {"query": "nuts"}, "read": {"name": "01"}, "file": {"subject": "a", "long": "b"}}
    calls["absorb"] = {}

    async def call_each():
        async with Client(build_server(None)) as client:
            return [await client.call_tool(f"memory_{tool}", arguments) for tool, arguments in calls.items()]

    results = [(each.is_error, each.content[0].text.count(lapsed)) for each in anyio.run(call_each)]
    assert results == [*[(False, 1)] * 4, (True, 1)]
    assert lapsed in MemoryTool().call({"command": "view", "path": "/memories"})


@one_service
def test_every_page_of_the_dashboard_says_so(lapsed):
    with served(Library.open()) as client:
        assert [client.get(page).text.count("Login needed") for page in ("", "health", "facts")] == [1, 1, 1]
