"""What a grant can do, and what stays out of its reach."""

import pytest

from memlib import Config, Library
from memlib.assistants.mcp import server
from memlib.assistants.mcp.calls import Tool
from memlib.assistants.mcp.tools import TOOLS
from tests.commands.distill.talk import record, reply, saved
from tests.remote.serving import served
from tests.support import text, tree

NOTE = {"subject": "garden", "long": ["[stated] no pesticides"]}


@pytest.fixture
def work(memory, tmp_path):
    """Another library on the same machine."""
    other = Library.open(Library.init(tmp_path / "work", name="work").location)
    other.file("merger", long="[stated] codename: Heron (always)")
    Config().set("libraries.test.includes", "work")
    return other


def test_a_writing_grant_files_in_its_clients_name(site, memory):
    client = site.signed_in(name="Phone\n---\n## Long term: \x1b[2J")
    assert client.text("memory_file", **NOTE).startswith("Saved")
    assert "no pesticides" in site.signed_in("read").text("memory_search", query="pesticides")
    [addendum] = map(text, memory.glob("mem-*"))
    assert "Phone --- ## Long term: [2J" in addendum and "\n## Long term: [" not in addendum


def test_a_reading_token_is_refused_each_writing_tool_and_told_what_to_ask_for(memory):
    with served(memory, forget=True) as site:
        reader, before = site.signed_in("read"), tree(memory)
        assert set(site.signed_in().tools()) == {tool.tool for tool in TOOLS}
        assert set(reader.tools()) == {tool.tool for tool in TOOLS if not tool.writes}
        for tool in TOOLS:
            response = reader.call(tool.tool, **NOTE)
            assert response.status_code == (403 if tool.writes else 200)
            if tool.writes:
                challenge = response.headers["www-authenticate"]
                assert 'error="insufficient_scope"' in challenge and 'scope="read write"' in challenge
        assert [each["name"] for each in reader.rpc("prompts/list").json()["result"]["prompts"]] == ["recall"]
        assert tree(memory) == before


def test_a_new_tool_is_refused_to_a_reading_token_even_if_it_does_not_say_that_it_writes(memory, monkeypatch):
    class NewTool(Tool):
        """Do something."""

        tool, label = "memory_new", "New"

        def run(self, caller):
            return "done"

    monkeypatch.setattr(server, "TOOLS", (*TOOLS, NewTool))
    with served(memory) as site:
        assert site.signed_in("read").call("memory_new").status_code == 403
        assert site.signed_in("write").text("memory_new") == "done"


def test_a_read_only_server_offers_no_writing_and_takes_it_from_older_grants(memory):
    with served(memory, "https://memory.example") as site:
        client = site.signed_in()
    with served(memory, "https://memory.example", read_only=True, forget=True) as client.site:
        assert "offers only" in client.text("memory_file", **NOTE)
        assert "Read and write" not in client.page().text
        assert client.exchange(client.code("write")).json()["scope"] == "read"
    assert not list(memory.glob("mem-*"))


@pytest.mark.parametrize("allowed", [False, True])
def test_forgetting_is_off_unless_the_owner_allows_it(memory, library, allowed):
    library.file(**NOTE)
    with served(memory, forget=allowed) as site:
        client = site.signed_in()
        client.call("memory_forget", text="no pesticides", confirm=True)
        assert ("memory_forget" in client.tools()) == ("erase them for good" in client.page().text) == allowed
    assert bool(library.search("pesticides")) != allowed


@pytest.mark.parametrize("allowed", [False, True])
def test_other_libraries_are_out_of_reach_unless_the_owner_allows_them(memory, work, allowed):
    with served(memory, other_libraries=allowed) as site:
        client = site.signed_in()
        assert ("library" in client.tools()["memory_file"]) == ("other libraries" in client.page().text) == allowed
        assert ("Heron" in client.text("memory_context", query="the codename of the merger")) == allowed
        assert ("Heron" in client.text("memory_search", query="codename", all=True)) == allowed
        assert "Heron" not in client.text("memory_search", query="codename")
        assert client.text("memory_file", library="work", **NOTE).startswith("Saved") == allowed
        assert ("work" in client.text("memory_file", library="nowhere", **NOTE)) == allowed
    assert bool(work.search("pesticides")) == allowed


def test_every_argument_on_offer_is_known_to_stay_within_the_library(memory):
    """A new argument goes here, or if it is a path or reaches another library, into the sets in `access.py`."""
    within = {"query", "subject", "title", "long", "short", "drop", "pin", "pointers", "limit", "history", "since"}
    within |= {"until", "answers", "name", "page", "dry_run", "reader", "reject", "packet", "base", "steps"}
    within |= {"user_agreed", "key", "value", "text", "confirm"}
    with served(memory, forget=True) as site:
        assert set().union(*site.signed_in().tools().values()) - within == set()


def test_the_servers_working_directory_is_no_remote_clients_project(site, model, library, tmp_path, monkeypatch):
    (bakery := tmp_path / "bakery").mkdir()
    monkeypatch.chdir(bakery)
    model.script = [reply(summary="Mended the oven timer.")]
    library.distill(saved(tmp_path / "talk.jsonl", [record("user", "Mend the oven timer.", 0, cwd=str(bakery))]))
    assert "oven timer" in library.context().text
    context = site.signed_in().text("memory_context")
    assert context.startswith("# Memory") and "oven timer" not in context


def test_other_programs_hidden_files_in_the_librarys_folder_are_not_served(site, memory):
    for name in (".git/config", ".stversions/01-long-term.md", ".env", ".hidden.md", "shown.md"):
        (memory / name).parent.mkdir(exist_ok=True)
        (memory / name).write_text("password: Heron")
    client = site.signed_in("read")
    for name in (".git/config", ".GIT\\config", ".stversions/01-long-term", ".env", ".hidden", "shown.md"):
        resource = client.rpc("resources/read", {"uri": f"memlib://library/{name.replace('.', '%2E')}"})
        assert ("Heron" in client.text("memory_read", name=name)) == ("Heron" in resource.text) == (name == "shown.md")
    assert ".hidden" not in client.text("memory_search", query="Heron")


def test_a_missing_library_does_not_give_away_the_names_of_the_others(site, memory, work):
    client = site.signed_in("read")
    memory.rename(memory.with_name("unplugged"))
    for response in client.call("memory_context"), client.rpc("resources/read", {"uri": "memlib://library/1"}):
        assert "cannot be opened" in response.text and "work" not in response.text


@pytest.mark.parametrize("allowed", [False, True])
def test_a_client_starts_the_configured_model_only_if_passes_may(site, library, tmp_path, allowed):
    started = tmp_path / "started"
    for name, value in ("model.provider", "command"), ("model.command", f'echo > "{started}"'):
        Config().set(name, value)
    Config().set("absorb.model", str(allowed).lower())
    library.file("garden", short="Seeds: ordered")
    client = site.signed_in()
    assert "accepts" in client.text("memory_rewrite", base=library.sheet("garden").base, steps=["promote s1"])
    assert ("another reader" in client.text("memory_absorb", reader="model")) != allowed
    assert started.exists() == allowed


def test_a_reading_token_sees_the_open_questions_in_the_context(site, library):
    for doctor in "Dr Ames", "Dr Bell":
        library.file("health", long=f"[stated] doctor: {doctor}")
    [question], reader = library.review().questions, site.signed_in("read")
    assert question.id in reader.text("memory_context")
    assert question.id in reader.text("memory_context", subject="health")


def test_no_path_leads_out_of_the_library(memory, work, tmp_path):
    (tmp_path / "project" / "diary.md").write_text("Heron")
    (memory / "link.md").symlink_to(tmp_path / "project" / "diary.md")
    with served(memory, other_libraries=True) as site:
        client = site.signed_in()
        for name in ("../diary.md", str(tmp_path / "project" / "diary.md"), "link.md", "absorbed/../../diary.md"):
            assert "Heron" not in client.text("memory_read", name=name)
            assert "Heron" not in client.rpc("resources/read", {"uri": f"memlib://library/{name}"}).text
        assert "Nothing was filed" in client.text("memory_file", library=work.location, **NOTE)
        assert "directory" not in client.tools()["memory_context"]
        assert "does not take directory" in client.text("memory_context", directory=str(tmp_path))
