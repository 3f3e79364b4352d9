"""Exports and transcripts go through distilling, streamed and within limits."""

import json
import shutil
import struct
import zipfile

import pytest

from memlib import BadInput, Config, Library, MemlibError
from memlib.commands.importers import files, records, report
from memlib.commands.importers.chats import conversations_in
from memlib.commands.importers.report import Skips
from tests.commands.importers.sources import archive, chatgpt, claude, damaged, filed, json_lines, node, write
from tests.emulators.model import ModelServer
from tests.support import run, tree

SAID = "My sister is called Ragna and she lives nearby."
FACT = {"turn": 1, "quote": SAID, "key": "sister_name", "value": "Ragna", "origin": "stated", "about": "user"}


@pytest.fixture
def model(memory):
    with ModelServer({"facts": [FACT], "summary": "They talked about family."}) as server:
        server.configure(Config())
        yield server


def read(path):
    """Each conversation's words, and the places that are damaged."""
    skips = Skips()
    with files.files_at(path, skips) as found:
        conversations = [*conversations_in(files.recognise(found, skips), skips, lambda _: None)]
    return [[turn.text for turn in each.turns] for each in conversations], [s.place for s in skips.all() if s.damaged]


def export(folder, content):
    return write(folder, {"conversations.json": content}) / "conversations.json"


def test_a_chatgpt_export_is_distilled_once(model, memory, tmp_path, monkeypatch):
    shards = {
        "conversations-000.json": json.dumps([chatgpt("a", SAID, "Noted."), {"mapping": 3}]),
        "conversations-001.json": json.dumps([chatgpt("b", "How do I prune a quince tree?", "In winter.")]),
        "chat.html": "",
        "upload.md": "Somebody else's essay.",
    }
    path = archive(tmp_path / "export.zip", shards)
    result = Library.open(memory).import_path(path)
    assert (result.conversations, result.turns, result.facts, result.episodes, result.added) == (2, 4, 1, 2, 0)
    assert damaged(result) == ["conversations-000.json, record 2"]
    assert "[stated] sister_name: Ragna" in "".join(filed(memory).values())

    Library.open(memory).absorb()
    before, asked = tree(memory), len(model.questions)
    monkeypatch.setenv("MEMLIB_HOME", str(tmp_path / "another machine"))
    model.configure(Config())
    assert Library.open(memory).import_path(write(tmp_path / "unpacked", shards)).turns == 0
    assert (tree(memory), len(model.questions)) == (before, asked)


def test_a_conversation_that_has_grown_is_read_from_where_it_was(model, memory, tmp_path):
    for texts in ([SAID, "Noted."], [SAID, "Noted.", "I have taken up the oboe this year.", "Good."]):
        Library.open(memory).import_path(export(tmp_path, json.dumps([claude("a", *texts)])))
    assert "oboe" in model.questions[1].material and "Ragna" not in model.questions[1].material


def test_a_folder_of_transcripts(model, memory, tmp_path, monkeypatch):
    session = {"sessionId": "s", "cwd": "/src/loom", "timestamp": "2026-03-01T10:00:00Z", "type": "user"}
    event = {"type": "user_message", "message": "I always want the tests run before a commit."}
    transcripts = {
        "loom/s.jsonl": json_lines(session | {"message": {"role": "user", "content": SAID}}, "{broken", '{"type": "us'),
        "loom/s/subagents/a.jsonl": json_lines(session | {"isSidechain": True, "message": {"content": "Search."}}),
        "loom/memory/MEMORY.md": "- The warp is linen",
        "rollout-1.jsonl": json_lines(
            {"timestamp": "2026-03-02T10:00:00Z", "type": "event_msg", "payload": event}, "}", ""
        ),
    }
    result = Library.open(memory).import_path(write(tmp_path / "projects", transcripts))
    assert (result.conversations, result.facts, result.episodes, result.added) == (2, 1, 2, 1)
    assert damaged(result) == ["loom/s.jsonl", "loom/s.jsonl", "rollout-1.jsonl"]

    before = tree(memory)
    monkeypatch.setenv("MEMLIB_HOME", str(tmp_path / "another machine"))
    model.configure(Config())
    Library.open(memory).import_path(shutil.copytree(tmp_path / "projects", tmp_path / "copy"))
    assert (tree(memory), len(model.questions)) == (before, 2)


def test_only_the_current_branch_and_the_spoken_words_are_read(tmp_path):
    chat = chatgpt("a", "first", "reply")
    chat["mapping"] |= {
        "retried": node("n0", "assistant", "abandoned"),
        "hidden": node("n1", "user", "context", metadata={"is_visually_hidden_from_conversation": True}),
        "call": node("hidden", "assistant", "search()", recipient="browser"),
        "result": node("call", "tool", "found"),
        "end": node("result", "user", "", content={"content_type": "multimodal_text", "parts": [{"id": 1}, "look"]}),
    }
    circle, dangling = chatgpt("b", "round", "again"), chatgpt("c", "lost", "end") | {"current_node": "gone"}
    circle["mapping"]["n0"]["parent"] = "n1"
    blocks = claude("d", "typed", "thought and spoken")
    blocks["chat_messages"][0]["attachments"] = [{"extracted_content": "attached"}]
    blocks["chat_messages"][1]["content"] = [
        {"type": "thinking", "text": "thought"},
        {"type": "text", "text": "spoken"},
    ]
    blocks["chat_messages"].append(7)
    assert read(export(tmp_path, json.dumps([chat | {"current_node": "end"}, circle, dangling, blocks]))) == (
        [["first", "reply", "look"], ["round", "again"], ["lost", "end"], ["typed", "spoken"]],
        [f"conversations.json, record {number}" for number in (2, 3, 4)],
    )


DAMAGE = {
    "a lost quotation mark": lambda record: record.replace('"two"', '"two'),
    "lost closing brackets": lambda record: record.rstrip("]} \n"),
    "a lost opening bracket": lambda record: record[1:],
    "half of it gone": lambda record: record[: len(record) // 2],
    "not an object": lambda record: "null",
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(("make", "indent"), [(chatgpt, None), (claude, None), (claude, 2)])
def test_records_after_a_damaged_one_are_read(tmp_path, monkeypatch, damage, make, indent):
    monkeypatch.setattr(records, "_CHUNK", 50)
    texts = ("one €🙂", "two", 'three {"', "four")
    first, second, *rest = (json.dumps(make(each, each), indent=indent, ensure_ascii=False) for each in texts)
    path = export(tmp_path, f"[{', '.join([first, DAMAGE[damage](second), *rest])}]")
    assert read(path) == ([["one €🙂"], ['three {"'], ["four"]], ["conversations.json, record 2"])


def test_a_record_that_swallows_the_rest_is_damaged_and_not_too_large(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_CHUNK", 100)
    monkeypatch.setattr(records, "MAX_RECORD", 2000)
    first, *rest = (json.dumps(claude(str(number), "words")) for number in range(40))
    conversations, places = read(export(tmp_path, f"[{', '.join([first[:-2], *rest])}]"))
    assert (len(conversations), places) == (39, ["conversations.json, record 1"])


@pytest.mark.parametrize("lost", [1, 30])
def test_a_cut_off_export_is_read_as_far_as_it_goes(tmp_path, lost):
    conversations, places = read(export(tmp_path, json.dumps([claude("a", "one"), claude("b", "two")])[:-lost]))
    assert (conversations, len(places)) == ([["one"], ["two"]][: 2 if lost == 1 else 1], 1)


@pytest.mark.parametrize(
    ("record", "limit"),
    [
        ("[" * 100_000, "limit of 200 levels"),
        ('{"mapping": ' + "[" * 201 + "]" * 201 + "}", "limit of 200 levels"),
        ('{"title": "' + "x" * 3_000_000 + '"}', "limit of 1 MB"),
        (" " * 3_000_000, "limit of 1 MB"),
    ],
    ids=["past the parser's depth", "past the limit", "a huge value", "a huge gap"],
)
def test_json_past_a_limit_is_refused_before_anything_is_sent(model, memory, tmp_path, monkeypatch, record, limit):
    monkeypatch.setattr(records, "MAX_RECORD", 1 << 20)
    before = tree(memory)
    with pytest.raises(BadInput, match=f"{limit}.*Nothing was written"):
        Library.open(memory).import_path(export(tmp_path, f"[{json.dumps(claude('a', SAID))}, {record}]"))
    assert (tree(memory), model.questions) == (before, [])


def test_endless_junk_is_given_up_on(library, tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_MAX_WASTE", 100_000)
    conversations, places = read(export(tmp_path, f"[{json.dumps(claude('a', 'one'))}," + "x\n" * 1000))
    assert (conversations, places[-1]) == ([["one"]], "conversations.json") and len(places) < 10
    monkeypatch.setattr(report, "MAX_SKIPPED", 5)
    with pytest.raises(BadInput, match="Over 5 parts"):
        library.import_path(export(tmp_path, json.dumps([{"mapping": {}}] * 9)))


def claiming(path, size):
    """The archive with this unpacked size for each member in its directory."""
    head, *entries = path.read_bytes().split(b"PK\x01\x02")
    path.write_bytes(b"PK\x01\x02".join([head, *(each[:20] + struct.pack("<I", size) + each[24:] for each in entries)]))
    return path


def test_an_archive_cannot_unpack_past_the_limit_whatever_it_claims(library, tmp_path):
    shards = dict.fromkeys(["conversations-000.json", "conversations-001.json"], "[" + " " * 1_000_000)
    with pytest.raises(BadInput, match="unpacks to over the limit of 4 GB"):
        library.import_path(claiming(archive(tmp_path / "large.zip", shards), 3 << 30))
    with pytest.raises(BadInput, match="not what the archive's header says"):
        library.import_path(claiming(archive(tmp_path / "small.zip", shards), 100))
    with pytest.raises(BadInput, match="not packed with deflate"):
        library.import_path(archive(tmp_path / "bzip.zip", shards, zipfile.ZIP_BZIP2))
    with pytest.raises(BadInput, match="cut off or damaged"):
        library.import_path(write(tmp_path, {"cut.zip": (tmp_path / "small.zip").read_bytes()[:99]}) / "cut.zip")


def test_conversations_alone_need_a_model(library, tmp_path):
    with pytest.raises(MemlibError, match=r"model\.provider"):
        library.import_path(export(tmp_path, json.dumps([claude("a", SAID)])))


def test_the_command_imports_the_memory_of_an_export_without_a_model(memory, tmp_path):
    content = {
        "conversations.json": json.dumps([claude("a", SAID, "Noted.")]),
        "memories.json": json.dumps([{"conversations_memory": "Teaches cello."}]),
        "users.json": "[]",
    }
    path, before = archive(tmp_path / "data.zip", content), tree(memory)
    dry = run("import", path, "--dry-run", "--json")
    assert (dry.returncode, tree(memory)) == (0, before)
    assert {"added": 1, "turns": 2, "windows": 1}.items() <= json.loads(dry.stdout).items()
    done = run("import", path)
    assert done.returncode == 3 and "Added 1 item to test, under general (1)." in done.stdout
    assert all(words in done.stderr for words in ("Reading conversations", "users.json", "model.provider"))
