"""What the tools, resources and prompts say and do, through the SDK's client without a process."""

import json
import os
import re
import shutil
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, MCPError

from memlib import Library
from memlib.assistants import pages
from memlib.assistants.mcp.server import build_server
from memlib.commands import repeats
from memlib.format.names import addendum_name
from memlib.templates import EXAMPLE
from tests.emulators.services import EMULATORS
from tests.support import note, text, tree

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def call(tool, *, fails=False, read_only=False, **arguments):
    """Make one call to a new server, and check that the result is one short text."""
    async with Client(build_server(None, read_only=read_only)) as client:
        result = await client.call_tool(f"memory_{tool}", arguments)
    [content] = result.content
    assert (result.is_error, result.structured_content) == (fails, None), content.text
    assert len(content.text.encode()) < 9000
    return content.text


def addenda(memory):
    return sorted(memory.rglob("mem-*"))


async def test_an_argument_that_a_client_adds_is_ignored(memory):
    saved = await call("file", subject="garden", long=["no pesticides"], wait_for_previous=True)
    assert saved.startswith("Saved") and "Ignored" not in saved
    assert (await call("file", subject="bees", long=["two hives"], toolCallId="call_7")).endswith(": toolCallId.")
    found = await call("search", query="pesticides", explanation="To see what is allowed.")
    assert "no pesticides" in found and found.endswith("no such argument: explanation.")
    assert "Nothing was done" in await call("absorb", fails=True, preview=True)
    await call("absorb", wait_for_previous=False)
    assert "no pesticides" in text(memory / "01-long-term.md")


async def test_the_instructions_name_the_filing_tool_before_any_client_cuts_them():
    async with Client(build_server(None)) as client:
        assert "memory_file" in client.instructions[:250] and "memory_context" in client.instructions[:250]


async def test_the_tools_are_few_short_and_hinted():
    async with Client(build_server(None)) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert len(tools) <= 12
    assert len(json.dumps([[tool.name, tool.description, tool.input_schema] for tool in tools.values()])) < 8000
    assert max(len(tool.description.encode()) for tool in tools.values()) < 2000
    hints = {name: (tool.annotations.read_only_hint, tool.annotations.destructive_hint) for name, tool in tools.items()}
    assert (hints.pop("memory_file"), hints.pop("memory_absorb")) == ((False, False), (False, True))
    assert hints.pop("memory_forget") == (False, True)
    assert hints.pop("memory_correct") == hints.pop("memory_rewrite") == hints.pop("memory_review") == (False, False)
    assert set(hints.values()) == {(True, False)}
    assert all(
        rule in tools["memory_file"].description for rule in ("[stated]", "[inferred]", "Library first", EXAMPLE)
    )


async def test_read_only_neither_offers_nor_runs_a_writing_tool(memory):
    async with Client(build_server(None, read_only=True)) as client:
        assert all(tool.annotations.read_only_hint for tool in (await client.list_tools()).tools)
        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["recall"]
        assert "memory_file" not in client.instructions
    assert "offers only" in await call("file", subject="garden", long="x", read_only=True, fails=True)
    assert not addenda(memory)


async def test_a_missing_library_is_reported_by_each_call_and_is_used_once_it_is_back(memory, tmp_path):
    shutil.move(memory.parent, tmp_path / "away")
    for tool, arguments in {
        "context": {},
        "absorb": {},
        "read": {"name": "1"},
        "file": {"subject": "a", "long": "b"},
    }.items():
        assert re.search("no library.*Tell the user", await call(tool, fails=True, **arguments), re.DOTALL)
    assert not memory.parent.exists()
    async with Client(build_server(None)) as client:
        assert len((await client.list_resources()).resources) == 3
        shutil.move(tmp_path / "away", memory.parent)
        assert not (await client.call_tool("memory_context", {"query": "garden"})).is_error


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("one, alone", "- one, alone\n"),
        (["- one", "* two", "", "-5 °C"], "- one\n- two\n- -5 °C\n"),
        ("- one\n  - its child\n- two", "- one\n  - its child\n- two\n"),
        ('["one", "two"]', "- one\n- two\n"),
        (["- code:\n```\n- kept\n```"], "- code:\n  ```\n  - kept\n  ```\n"),
        (["a quote\n## -> drop-from-short"], "- a quote\n  ## -> drop-from-short\n"),
        ([42], "- 42\n"),
    ],
)
async def test_lines_are_taken_as_models_give_them(memory, given, stored):
    assert (await call("file", subject="garden", long=given, short=None, title=None)).startswith("Saved mem-")
    assert text(*addenda(memory)).endswith(f"## -> long | garden\n\n{stored}")


@pytest.mark.parametrize(
    "extra",
    [
        {"pointer": ["a plan"]},
        {"lnog": "peanuts"},
        {"facts": ["peanuts"]},
        {"content": "I cannot eat peanuts"},
        {"short": [{"text": "a"}]},
        {"subject": " "},
        {"x" * 20000: ["y"]},
    ],
)
async def test_a_call_that_cannot_be_filed_whole_files_nothing_and_says_so(memory, extra):
    assert "Nothing was" in await call("file", fails=True, **{"subject": "garden", "long": ["kept"]} | extra)
    assert not addenda(memory)


async def test_a_note_goes_to_a_sibling_by_its_name_and_never_by_a_path(memory, tmp_path):
    work = Path(Library.init(tmp_path / "office", name="work").location)
    assert "test, work" in await call("file", subject="tax", long="due", library=str(work), fails=True)
    assert "in the library work" in await call("file", subject="tax", long="due", library="work")
    assert (len(addenda(memory)), len(addenda(work))) == (0, 1)
    assert "in the library test" in await call("file", subject="tax", long="due")
    assert len(addenda(memory)) == 1


async def test_a_queued_note_and_its_retry_never_read_as_saved(home, monkeypatch):
    with EMULATORS["dropbox"]() as cloud, socket.socket() as unused:
        for name, value in cloud.environment.items():
            monkeypatch.setenv(name, value)
        cloud.log_in(home / "memlib")
        Library.init(cloud.location(cloud.files.add(cloud.root, "Notes").id))
        await call("context")
        unused.bind(("127.0.0.1", 0))
        with monkeypatch.context() as offline:
            for name in cloud.environment:
                offline.setenv(name, f"http://127.0.0.1:{unused.getsockname()[1]}")
            for _ in range(2):
                receipt = await call("file", subject="garden", long="filed offline")
                assert receipt.startswith("Queued only") and "saved" not in receipt.lower()
            assert "cannot be reached" in await call("context")
        assert (await call("file", subject="garden", long="filed offline")).startswith("Saved")
        assert Library.open().status().pending == 1


async def test_fault_17_a_retry_after_other_notes_and_a_pass_adds_nothing(memory, library):
    first = {"subject": "garden", "long": ["[stated] bed_height: 45 cm"], "short": ["Timber order: placed"]}
    await call("file", **first)
    library.file("garden", short="Seeds: ordered")
    library.file("shed", short="Timber order: cancelled")
    library.absorb()
    assert "no second copy" in await call("file", **first)
    assert len(addenda(memory)) == 3


@pytest.mark.parametrize("absorb", [False, True])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"short": ["Timber order: placed"]}, {"short": ["timber order: cancelled"]}),
        ({"long": ["[stated] bed_height: 45 cm"]}, {"long": ["[stated] bed_height: 60 cm"]}),
        ({"short": ["Open: measure the plot"]}, {"drop": ['"Open: measure the plot" Done.']}),
    ],
)
async def test_going_back_to_an_earlier_value_is_not_a_retry(memory, library, first, second, absorb):
    await call("file", subject="garden", **first)
    await call("file", subject="Garden", **second)
    if absorb:
        library.absorb()
    for _ in range(2):
        await call("file", subject="garden", **first)
    assert len(addenda(memory)) == 3
    assert next(iter(first.values()))[0] in await call("context")


async def test_a_change_by_another_writer_counts_too(memory):
    await call("file", subject="garden", short="Timber order: placed")
    later = addendum_name(datetime.now(UTC) + timedelta(minutes=1))
    (memory / later).write_bytes(note("garden", short=["Timber order: cancelled"]))
    await call("file", subject="garden", short="Timber order: placed")
    assert len(addenda(memory)) == 3


async def test_a_note_that_is_gone_or_old_is_filed_again(memory, home, monkeypatch):
    await call("file", subject="garden", long="dug")
    os.remove(*addenda(memory))
    await call("file", subject="garden", long="dug")
    assert len(addenda(memory)) == 1
    monkeypatch.setattr(repeats, "WINDOW", timedelta(0))
    await call("file", subject="garden", long="dug")
    await call("file", subject="garden", long="sown")
    assert len(addenda(memory)) == 3
    assert len(list(home.rglob("*.sent"))) <= 1


async def test_filing_works_where_retries_cannot_be_recorded(memory, home):
    (home / "memlib" / "retries").write_text("in the way")
    assert (await call("file", subject="garden", long="dug")).startswith("Saved")


async def test_fault_14_every_result_is_short_and_pages_rejoin_exactly(memory, library):
    whole = "# Garden\n" + "- 庭の記録 🙂 a line\n" * 9000 + "🙂é" * 10_000 + "\nthe end, with no line end"
    (memory / "03-garden.md").write_bytes(whole.encode())
    async with Client(build_server(None)) as client:
        count = int(re.search(r"page 1 of (\d+)", await call("read", name="03-garden.md"))[1])
        results = [await client.call_tool("memory_read", {"name": "03-garden", "page": n + 1}) for n in range(count)]
    assert max(len(result.content[0].text.encode()) for result in results) < 9000
    assert "".join(result.content[0].text.partition("\n")[2] for result in results) == whole
    assert f"1 to {count}" in await call("read", name="03-garden.md", page=count + 1, fails=True)

    await call("file", subject="garden", long=["é" * 30_000], short=[f"[stated] é{n}: {'é' * 90}" for n in range(300)])
    assert "Left out" in await call("context")
    before = tree(memory)
    assert re.fullmatch("Dry run.*left out.*", await call("absorb", dry_run=True), re.DOTALL)
    assert tree(memory) == before
    pass_id = re.search(r"the name (\S+)\.", await call("absorb"))[1]
    assert "page 1 of" in await call("read", name=pass_id)


@given(st.text(), st.integers(4, 40))
def test_pieces_of_any_text_fit_and_rejoin(whole, size):
    pieces = pages.split(whole, size)
    assert "".join(pieces) == whole and all(len(piece.encode()) <= size for piece in pieces)


async def test_search_gives_places_marks_old_values_and_shares_its_room(library):
    library.file("garden", long="[stated] bed_height: 45 cm")
    library.absorb()
    library.file("garden", long=["[stated] bed_height (now): 60 cm", "bed height " * 6000])
    found = await call("search", query="bed height")
    assert re.search(r"01-long-term.md line \d+, garden, .*superseded:\n.*45 cm", found)
    assert re.search(r"mem-\S+ line \d+, garden, [\d-]+, ref \w{6}:\n.*60 cm", found) and "[…]" in found
    assert (await call("search", query="bed height", limit=1)).count(" line ") == 1
    assert "Nothing matches" in await call("search", query='"zebra')
    library.file("garden", short="Seeds: ordered")
    library.file("garden", drop="Seeds: arrived")
    library.absorb()
    assert "history: true" in await call("search", query="ordered")
    assert "Seeds: ordered" in await call("search", query="ordered", history=True)


async def test_reading_lists_the_files_and_stays_inside_the_library(memory):
    (memory.parent / "private.md").write_text("not memory")
    assert "02-short-term.md (core)" in await call("read", name="/")
    assert "leads out of the library" in await call("read", name="../private.md", fails=True)


async def test_core_files_are_resources_in_pages(memory):
    with (memory / "02-short-term.md").open("a", encoding="utf-8", newline="") as file:
        file.write("- an item\n" * 1000)
    async with Client(build_server(None)) as client:
        uris = {each.name: each.uri for each in (await client.list_resources()).resources}
        assert list(uris) == ["00-index.md", "01-long-term.md", "02-short-term.md"]
        read = [
            (await client.read_resource(uris["02-short-term.md"] + end)).contents[0].text for end in ("", "?page=2")
        ]
        with pytest.raises(MCPError, match="no such page"):
            await client.read_resource(uris["00-index.md"] + "?page=x")
    assert "".join(each.partition("\n")[2] for each in read) == text(memory / "02-short-term.md")


async def test_prompts_carry_the_users_words_and_name_a_tool():
    async with Client(build_server(None)) as client:
        assert [each.name for each in (await client.list_prompts()).prompts] == ["remember", "recall", "absorb"]
        [message] = (await client.get_prompt("remember", {"text": "I like {braces}"})).messages
        assert "memory_file" in message.content.text and message.content.text.endswith("I like {braces}")
        assert "memory_absorb" in (await client.get_prompt("absorb")).messages[0].content.text


async def test_a_second_value_is_reported_shown_and_settled_by_an_answer(memory):
    assert "\n" not in await call("file", subject="son", long="[stated] allergy: peanuts")
    receipt = await call("file", subject="son", long="[stated] allergy: kiwi")
    assert receipt.startswith("Saved") and "peanuts" in receipt and "(also)" in receipt
    found = await call("search", query="peanuts")
    assert "peanuts (an earlier value, not withdrawn)" in found and "superseded" not in found
    assert "kiwi (earlier, not withdrawn: peanuts)" in await call("context", subject="son")

    [id] = re.findall(r"^(q\w+):", await call("review"), re.MULTILINE)
    assert "Choose one of" in await call("review", answers={id: "maybe"}, fails=True)
    assert len(addenda(memory)) == 2
    assert (await call("review", answers=json.dumps({id: "both"}))).startswith("Saved")
    assert await call("review") == "No question is open."
    assert sorted(fact.value for fact in Library.open().facts().facts) == ["kiwi", "peanuts"]


async def test_the_call_that_a_receipt_names_settles_what_it_offers(library):
    await call("file", subject="mother", long="[stated] ramipril_dose: 7.5 mg")
    receipt = await call("file", subject="mother", long='[stated] "Her Ramipril is back to 5 mg"')
    [ref] = re.findall(r"^  (\w{6})  .*7\.5 mg", receipt, re.MULTILINE)
    assert "Call memory_file with drop" in receipt
    await call("file", drop=[ref])
    assert "7.5" not in await call("context")

    [ref] = re.findall(r"ref (\w{6})", await call("context", subject="mother"))
    await call("file", pin=[ref])
    assert [statement.pinned for statement in library._view().with_reference(ref)] == [True]
    assert "needs a subject" in await call("file", long="a line of no subject", fails=True)


async def test_many_questions_come_a_page_at_a_time(library):
    for value in ("old", "new"):
        library.file("shed", long=[f"[stated] tool_{number}: {value} {'x' * 80}" for number in range(60)])
    listed = await call("review")
    assert listed.startswith("60 questions are open.") and "More follow" in listed


async def test_a_search_takes_the_commands_filters_and_reaches_ended_state_and_other_libraries(library, tmp_path):
    library.file("shop", short="Invoice 31: €4,200 from Zellico")
    library.absorb()
    library.file("shop", short="Invoice 31 (now): paid")
    library.absorb()
    Library.open(Library.init(tmp_path / "work").location).file("desk", long="Invoice 77 is late")
    assert "4,200" not in (found := await call("search", query="invoice 31")) and "history: true" in found
    assert "4,200" in await call("search", query="invoice 31", history=True)
    assert "paid" in await call("search", query="invoice", subject="shop", since="2020-01-01")
    for narrowed in {"subject": "desk"}, {"until": "2020-01-01"}, {"since": "2999-01-01"}:
        assert "Nothing matches" in await call("search", query="invoice", **narrowed)
    found = await call("search", query="invoice", all=True)
    assert "library work" in found and "77" in found and "paid" in found
    assert "YYYY-MM-DD" in await call("search", fails=True, query="invoice", since="March")
