"""Every way into a library finds the same secrets, and spares the same words."""

import pytest
from mcp import Client

from memlib import Library
from memlib.assistants.mcp.server import build_server
from memlib.assistants.memory_tool import MemoryTool
from tests.commands.distill.talk import exchanges, fact, reply, saved
from tests.support import note, tree

PASSWORD = "vb#Fake_Pw+81"
LOGIN, HARMLESS = f"Spare box: 192.0.2.8 root/{PASSWORD}", "**Password Recovery**: by a mailed link"
WARNING = "seems to hold a password"


@pytest.fixture
def anyio_backend():
    return "asyncio"


def stored(memory):
    return b"".join(tree(memory).values()).decode()


@pytest.mark.anyio
@pytest.mark.parametrize("line", [LOGIN, HARMLESS])
async def test_a_writer_who_chose_the_words_is_warned_and_the_words_are_kept(library, memory, line):
    async with Client(build_server(None)) as client:
        filed = await client.call_tool("memory_file", {"subject": "a", "long": [line]})
        corrected = await client.call_tool("memory_correct", {"key": "b", "value": line, "subject": "b"})
    (memory / "mem-2026-01-01T0900Z.md").write_bytes(note("phone", long=[line]))
    answers = [
        filed.content[0].text,
        corrected.content[0].text,
        MemoryTool().call({"command": "create", "path": "/memories/c.md", "file_text": f"- {line}"}),
        library.file("d", short=line).notices,
        library.file_addendum("## -> long | e\n- Nothing much", title=line).notices,
        library.correct("f", line, subject="f").notices,
        library.absorb().notices,
    ]

    assert [str(answer).count(WARNING) for answer in answers] == [line == LOGIN] * len(answers)
    assert line in library.context(subject="phone").text


def test_what_is_imported_or_seeded_loses_the_secret_and_nothing_else(library, memory, tmp_path):
    source = tmp_path / "notes.md"
    source.write_text(f"- {LOGIN}\n- {HARMLESS}\n", encoding="utf-8")
    imported, built = library.import_path(source), Library.init(tmp_path / "seeded", seed=source.read_text())

    for result, folder in (imported, memory), (built, tmp_path / "seeded"):
        assert "a password" in str(result)
        assert PASSWORD not in stored(folder) and "root/[secret]" in stored(folder) and HARMLESS in stored(folder)


def test_a_conversations_secret_reaches_neither_the_model_nor_a_fact_nor_an_episode(memory, model, tmp_path):
    model.script = [reply(fact("spare_box", f"root/{PASSWORD}", LOGIN), summary=f"Gave {PASSWORD}. {HARMLESS}")]
    result = Library.open().distill(saved(tmp_path / "t.jsonl", exchanges(LOGIN)))

    assert [verdict.reason for verdict in result.refused] == ["it holds a password or key"]
    assert PASSWORD not in stored(memory) + model.questions[0].material + str(result)
    assert HARMLESS in stored(memory)
