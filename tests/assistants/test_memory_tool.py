"""Anthropic's memory tool, called as the SDK's tool runner calls it."""

import re

import pytest
from anthropic.lib.tools import ToolError

from memlib.assistants.memory_tool import HOW_TO_WRITE, MemoryTool
from tests.support import text, tree


def call(command, path="/memories", **arguments):
    result = MemoryTool(writer="agent").call({"command": command, "path": path, **arguments})
    assert len(result.encode()) < 9000
    return result


def test_the_folder_shows_the_files_and_how_to_write(memory):
    assert MemoryTool().to_dict() == {"type": "memory_20250818", "name": "memory"}
    assert all(part in call("view") for part in ("/memories/context.md", "/memories/01-long-term.md", HOW_TO_WRITE))
    second = text(memory / "00-index.md").split("\n")[1]
    assert call("view", "/memories/00-index.md", view_range=[2, 2]).partition("\n")[2] == f"     2\t{second}\n"


def test_writes_become_addenda_under_the_subject_of_the_path(memory, library):
    core = tree(memory)
    first = "## -> long\n- [stated] bed_height: 45 cm\n## -> short\n- Timber order: placed"
    for _ in range(2):
        assert call("create", "/memories/garden.md", file_text=first).startswith("Saved")
    call("create", "/memories/garden.md", file_text="## -> long\n- [corrected] bed_height: 60 cm")
    call("insert", "/memories/garden.md", insert_line=0, insert_text="- Timber order: delivered")
    assert [("writer: agent" in text(path)) for path in memory.glob("mem-*")] == [True] * 3
    assert core.items() <= tree(memory).items()
    context = call("view", "/memories/context.md")
    assert "bed_height: 60 cm" in context and "45 cm" not in context
    assert "Timber order: delivered (earlier, not withdrawn: placed" in context
    assert library.absorb().items == {"garden": 1}


def test_the_same_text_under_two_subjects_is_two_notes_and_a_taken_name_replaces_nothing(memory):
    for name in ("shed", "pond", "shed"):
        call("create", f"/memories/{name}.md", file_text="- Paint: bought")
    before = tree(memory)
    call("create", f"/memories/{next(memory.glob('mem-*')).name}", file_text="- more")
    assert before.items() <= tree(memory).items() and len(list(memory.glob("mem-*"))) == 3


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("create", {"file_text": "all new"}),
        ("create", {"file_text": "all new", "path": "/memories/./01-LONG-TERM"}),
        ("insert", {"insert_line": 0, "insert_text": "new"}),
        ("str_replace", {"old_str": "Identity", "new_str": "Name"}),
        ("delete", {}),
        ("rename", {"old_path": "/memories/01-long-term.md", "new_path": "/memories/old.md"}),
    ],
)
def test_fault_02_an_edit_of_a_core_file_is_refused_with_guidance(memory, command, arguments):
    before = tree(memory)
    with pytest.raises(ToolError, match=r"(?s)Nothing was changed.*create /memories/SUBJECT\.md"):
        call(command, **{"path": "/memories/01-long-term.md"} | arguments)
    assert tree(memory) == before


@pytest.mark.parametrize(
    "given",
    [
        {"command": "view", "path": "/memories/../private.md"},
        {"command": "view", "path": "/memories-too/00-index.md"},
        {"command": "view", "path": "/memories/absent.md"},
        {"command": "view", "path": "/memories/00-index.md", "view_range": [0]},
        {"command": "create", "path": "/elsewhere/a.md", "file_text": "a"},
        {"command": "create", "path": "/memories/a.md", "file_text": " "},
        {"command": "create", "path": "/memories/a.md"},
        {"command": "shred"},
        "view",
    ],
)
def test_bad_input_is_an_error_for_the_agent_and_writes_nothing(memory, given):
    (memory.parent / "private.md").write_text("not memory")
    before = tree(memory.parent)
    with pytest.raises(ToolError):
        MemoryTool().call(given)
    assert tree(memory.parent) == before


def test_fault_14_a_long_line_is_viewed_in_pages(memory):
    (memory / "03-garden.md").write_text("é" * 30_000, encoding="utf-8")
    count = int(re.search(r"page 1 of (\d+)", call("view", "/memories/03-garden.md"))[1])
    read = (call("view", f"/memories/03-garden.md?page={number + 1}") for number in range(count))
    assert "".join(page.partition("\n")[2] for page in read) == f"     1\t{'é' * 30_000}\n"
