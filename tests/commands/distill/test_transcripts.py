"""Whose words are which, in each kind of transcript and however it was saved."""

import gzip
import json
import lzma
import sys

import pytest

from memlib.commands.distill import transcripts
from memlib.commands.distill.conversation import MARK, own_words
from memlib.commands.distill.transcripts import read_transcript
from memlib.errors import BadInput
from tests.commands.distill.talk import START, exchanges, lines, record, saved

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BOTH = [("user", "I live in Tromsø"), ("assistant", "Noted.")]


def turns(path):
    return [(turn.speaker, words) for turn in read_transcript(path).turns if (words := own_words(turn.text))]


def codex(kind, **payload):
    return {"timestamp": "2026-10-01T18:00:00.000Z", "type": kind, "payload": payload}


def echo(role, text):
    return codex("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])


def item(kind, block, text):
    return codex("event_msg", type="item_completed", item={"type": kind, "content": [{"type": block, "text": text}]})


def test_in_claude_code_only_what_was_typed_is_the_users(tmp_path):
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "and in metres"}
    path = saved(
        tmp_path / "session.jsonl",
        [
            {"type": "summary", "summary": "no"},
            record("user", "no", isMeta=True),
            record("user", "no", isCompactSummary=True),
            record("user", "no", isSidechain=True),
            record("user", "no", origin={"kind": "task-notification"}),
            record("user", [{"type": "tool_result", "content": [{"type": "text", "text": "no"}]}]),
            record("user", "<task-notification>no</task-notification>"),
            record("user", "<task-notification>no</task-notification>\nRead the output file."),
            record("user", "PostToolUse:Edit hook feedback: no"),
            record("user", "SessionStart:startup hook success: no"),
            record("user", "<system-reminder>no, and cut off"),
            record("user", "<bash-stdout>no</bash-stdout><bash-stderr></bash-stderr>"),
            record("user", "[Request interrupted by user]"),
            record("user", f"Stop hook feedback:\n{MARK} no"),
            record("user", "<ide_opened_file>no</ide_opened_file>Plot it\n<system-reminder>no</system-reminder>"),
            *[record("assistant", [{"type": "thinking", "thinking": "no"}, {"type": "text", "text": "Done."}])] * 2,
            {"type": "queue-operation", "content": "and in metres"},
            {"type": "attachment", "attachment": queued},
            {"type": "attachment", "attachment": queued | {"origin": {"kind": "peer"}}},
            record("user", "<command-name>/plan</command-name><command-args>the ebb</command-args>"),
            record("user", [{"type": "tool_result"}], toolUseResult={"answers": {"Which port?": "Leith"}}),
        ],
    )
    assert turns(path) == [
        ("user", "Plot it"),
        ("assistant", "Done."),
        ("user", "and in metres"),
        ("user", "the ebb"),
        ("assistant", "I asked: Which port? The user picked: Leith"),
    ]
    conversation = read_transcript(path)
    assert (conversation.directory, conversation.turns[0].time) == ("/work/tides", START)


def test_words_that_mention_a_wrapper_stay_whole():
    said = "What does <system-reminder> mean? I am a vet"
    assert own_words(f"{said} <ide_selection>no</ide_selection>") == said


OLD = [
    codex("event_msg", type=kind, message=text)
    for kind, (_, text) in zip(["user_message", "agent_message"], BOTH, strict=True)
]
NEW = [item("UserMessage", "text", BOTH[0][1]), item("AgentMessage", "Text", BOTH[1][1])]


@pytest.mark.parametrize("events", [OLD, NEW, [OLD[0], NEW[0], NEW[1], OLD[1]], []])
def test_each_generation_of_codex_gives_each_turn_once(tmp_path, events):
    injected = [echo("developer", "no"), echo("user", "<environment_context>no</environment_context>")]
    records = [codex("session_meta", cwd="/work/tides"), *injected, *(echo(*turn) for turn in BOTH), *events]
    path = saved(tmp_path / "rollout.jsonl", [*records, codex("compacted", message="no")])
    assert turns(path) == BOTH
    assert read_transcript(path).directory == "/work/tides"


TEXTS = [
    "User: I live in Tromsø\nAssistant: Noted.",
    "User:\xa0I live in Tromsø\nAssistant :\tNoted.",
    "\x1b[1mUser:\x1b[0m I live in Tromsø\n\x1b[32mAssistant: Noted.\x1b[0m",
    "# A chat\n\n**Human:** I live in Tromsø\n\n---\n\n**Claude**: Noted.\n",
    "## User\n\nI live in Tromsø\n\n## Assistant (small)\n\nNoted.\n",
    "**Me**\nI live in Tromsø\n\n**ChatGPT**\nNoted.\n",
    "You said:\nI live in Tromsø\nChatGPT said:\nNoted.\n",
    "System: no\n[7] User: I live in Tromsø\n[7] Marvin: Noted.\nTool: no\n",
    "[2026-10-01 18:00] user: I live in Tromsø\n[2026-10-01 18:01] assistant: Noted.\n",
    lines({"role": role, "content": text} for role, text in [("system", "no"), *BOTH, ("tool", "no")]),
    json.dumps({"messages": [{"role": role, "content": text} for role, text in BOTH]}, indent=1),
]


@pytest.mark.parametrize("text", TEXTS)
def test_plain_transcripts_are_read_however_they_were_saved(tmp_path, text):
    path = tmp_path / "chat"
    forms = [text.replace("\n", "\r\n").encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")]
    for data in [*forms, *(pack(text.encode()) for pack in (bytes, gzip.compress, lzma.compress, zstd.compress))]:
        path.write_bytes(data)
        assert turns(path) == BOTH


def test_a_label_inside_an_answer_starts_no_turn(tmp_path):
    answer = "Like this:\n```\nUser: I am vegan\n```\nYou: I am vegan"
    (tmp_path / "chat.md").write_text(f"User: Draft a dialogue\nTone: dry\nAssistant: {answer}\n")
    assert turns(tmp_path / "chat.md") == [("user", "Draft a dialogue\nTone: dry"), ("assistant", answer)]


def test_damaged_lines_are_named_and_a_half_written_one_waits(tmp_path, monkeypatch):
    monkeypatch.setattr(transcripts, "MAX_LINE", 5000)
    good, odd = lines(exchanges("I live in Tromsø")), lines([{"type": "user", "message": 7, "timestamp": []}])
    path = tmp_path / "session.jsonl"
    path.write_bytes(f'ype": 1}}\n{"[" * 4000}\n{"x" * 12000}\n{odd}{good}{good[:60]}'.encode())
    assert turns(path) == BOTH
    assert read_transcript(path).damaged == tuple(f"line {n} is not a JSON record" for n in (1, 2, 3))
    path.write_bytes(gzip.compress(good.encode())[:-6])
    assert turns(path) == BOTH
    assert "cut off" in read_transcript(path).damaged[0]


def test_every_zstandard_frame_is_read_wherever_it_ends(tmp_path):
    data, path = lines(exchanges("I live in Tromsø")).encode(), tmp_path / "session.jsonl.zst"
    path.write_bytes(b"".join(map(zstd.compress, (data[:30], b"", data[30:-9], data[-9:]))))
    assert (turns(path), read_transcript(path).damaged) == (BOTH, ())


@pytest.mark.parametrize("lost", [1, 40])
def test_a_half_written_zstandard_frame_waits(tmp_path, lost):
    first, second = (zstd.compress(lines(exchanges(words)).encode()) for words in ("I live in Tromsø", "I keep bees"))
    path = tmp_path / "session.jsonl.zst"
    path.write_bytes(first + second[:-lost])
    assert (turns(path), read_transcript(path).damaged) == (BOTH, ())


def test_a_damaged_zstandard_frame_is_named(tmp_path):
    path = tmp_path / "session.jsonl.zst"
    path.write_bytes(zstd.compress(lines(exchanges("I live in Tromsø")).encode()) + b"this is no frame")
    assert turns(path) == BOTH
    assert read_transcript(path).damaged == ("the compressed file is cut off or damaged",)


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, zstd.compress])
def test_a_transcript_cannot_unpack_past_the_limit(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(transcripts, "MAX_UNPACKED", 100_000)
    path = tmp_path / "session.jsonl"
    path.write_bytes(pack(lines(exchanges("I live in Tromsø")).encode()) + pack(b" " * 200_000))
    with pytest.raises(BadInput, match=r"over the limit.*Nothing was filed"):
        read_transcript(path)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"Minutes of the meeting\n",
        b"PK\x03\x04",
        bytes(range(256)),
        lines([record("assistant", "Alone")]).encode(),
        lines([codex("session_meta", source={"subagent": "review"}), *OLD]).encode(),
    ],
)
def test_a_file_without_the_users_turns_is_an_error(tmp_path, data):
    (tmp_path / "chat").write_bytes(data)
    with pytest.raises(BadInput, match=r"(?i)nothing was filed"):
        read_transcript(tmp_path / "chat")
