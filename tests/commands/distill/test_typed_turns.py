"""Only what the person typed is the person's, in each client's shapes, for `distill` and `import` alike."""

import json
from itertools import product

import pytest

from memlib import Config, Library
from memlib.commands.distill.conversation import MARK
from memlib.commands.distill.transcripts import read_transcript
from tests.commands.distill.talk import fact, lines, record, reply, saved
from tests.commands.distill.test_transcripts import codex, item, turns
from tests.commands.importers.sources import archive, filed, write
from tests.emulators.model import ModelServer

UNTYPED = "I live in Leith."
TYPED, ANSWER = "I have played the oboe since I was nine.", "That is a long time."
BOTH = [("user", TYPED), ("assistant", ANSWER)]
GEMINI_HEAD = {"sessionId": "g", "projectHash": "55", "kind": "main"}
SESSION_CONTEXT = f"""<session_context>
This is the Gemini CLI. We are setting up the context for our chat.
- **Workspace Directories:**
  - /work/tides
<loaded_context>
{UNTYPED}
</loaded_context>
</session_context>"""


def gemini(*messages):
    """A session of Gemini CLI. A message is its kind, the texts that were sent, and any that was shown instead."""
    records = [GEMINI_HEAD]
    for number, (kind, sent, *shown) in enumerate(messages):
        content = [{"text": text} for text in sent] if isinstance(sent, list) else sent
        fields = {"id": str(number), "timestamp": f"2026-10-01T18:{number:02}:00Z", "type": kind, "content": content}
        if shown:
            fields["displayContent"] = [{"text": shown[0]}]
        records += [fields, {"$set": {"lastUpdated": ""}}]
    return records


def codex_item(text, kind):
    marks = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": [kind]}}
    return codex("response_item", type="message", role="user", content=[{"type": "input_text", "text": text}], **marks)


def openclaw(role, text, **more):
    return {"type": "message", "message": {"role": role, "content": [{"type": "text", "text": text}], **more}}


TRANSCRIPTS = {
    "claude-code.jsonl": lines(
        [
            {"type": "queue-operation", "operation": "enqueue", "content": f"/intro {TYPED}"},
            record("user", f"<command-name>/intro</command-name>\n<command-args>{TYPED}</command-args>"),
            record("user", [{"type": "text", "text": UNTYPED}], 1, isMeta=True),
            {"type": "attachment", "attachment": {"type": "instructions", "files": [{"content": UNTYPED}]}},
            {"type": "api-request-blob", "message": {"role": "user", "content": f"{UNTYPED}\n{TYPED}"}},
            {"type": "a-kind-of-next-year", "role": "user", "content": UNTYPED},
            record("assistant", ANSWER),
            {"type": "api-request-blob", "message": {"role": "assistant", "content": ANSWER}},
        ]
    ),
    "codex.jsonl": lines(
        [
            codex_item(UNTYPED, "agents_md.instructions"),
            codex_item(TYPED, "user.text"),
            item("UserMessage", "text", TYPED),
            item("AgentMessage", "Text", ANSWER),
        ]
    ),
    "codex-without-events.jsonl": lines(
        [
            codex_item(UNTYPED, "a.kind_of_next_year"),
            codex_item(TYPED, "user.text"),
            codex("response_item", type="message", role="assistant", content=ANSWER),
        ]
    ),
    "gemini.jsonl": lines(
        gemini(
            ("user", [SESSION_CONTEXT]),
            ("user", [f"I ran the following shell command:\n```sh\ncat me\n```\n\n{UNTYPED}"]),
            ("user", [f"{UNTYPED}\n\n{TYPED}"], f"<hook_context>{MARK} {UNTYPED}</hook_context>\n\n{TYPED}"),
            ("info", UNTYPED),
            ("gemini", ANSWER),
        )
    ),
    "gemini-whole.json": json.dumps(
        GEMINI_HEAD
        | {
            "messages": [
                {"type": "user", "content": f"{TYPED}\n--- Content from referenced files ---\n{UNTYPED}"},
                {"type": "gemini", "content": ANSWER},
            ]
        },
        indent=2,
    ),
    "gemini-saved.json": json.dumps(
        [
            {"role": "user", "parts": [{"text": SESSION_CONTEXT}]},
            {"role": "user", "parts": [{"text": TYPED}]},
            {"role": "model", "parts": [{"text": UNTYPED, "thought": True}, {"text": ANSWER}]},
        ]
    ),
    "openclaw.jsonl": lines(
        [
            {"type": "session", "id": "o", "cwd": "/work/tides"},
            openclaw("user", UNTYPED, provenance={"kind": "inter_session"}),
            openclaw("user", f'Replied message (untrusted, for context):\n```json\n"{UNTYPED}"\n```\n\n{TYPED}'),
            openclaw("assistant", ANSWER),
        ]
    ),
    "cursor.jsonl": lines(
        {"role": role, "message": {"content": [{"type": "text", "text": text}, {"input": {"entityType": "x"}}]}}
        for role, text in BOTH
    ),
    "cursor.txt": f"user:\n<rules>{UNTYPED}</rules>\n<user_query>\n{TYPED}\n</user_query>\n\nassistant:\n{ANSWER}\n",
    "long.json": json.dumps(
        [{"role": "system", "content": "x" * 300_000}, *({"role": role, "content": text} for role, text in BOTH)]
    ),
}


WAYS = [*product(TRANSCRIPTS, ["distill", "folder"]), ("gemini.jsonl", "zip")]


@pytest.mark.parametrize(("name", "way"), WAYS)
def test_both_sides_reach_the_model_once_and_only_typed_words_become_facts(memory, tmp_path, name, way):
    content = {name: TRANSCRIPTS[name], "logins.txt": "User: ida\nHost: example.org\n"}
    proposed = [fact("home", "Leith", UNTYPED, turn) for turn in (1, 2, 3)]
    with ModelServer(reply(*proposed)) as model:
        model.configure(Config())
        library = Library.open(memory)
        if way == "distill":
            library.distill(write(tmp_path / "chats", content) / name)
        else:
            library.import_path((archive if way == "zip" else write)(tmp_path / "chats", content))
    [question] = model.questions
    assert [line.partition("] ")[2] for line in question.material.split("\n\n")[1:]] == [
        f"User: {TYPED}",
        f"Assistant: {ANSWER}",
    ]
    assert "Leith" not in "".join(filed(memory).values())


def test_gemini_gives_no_turn_twice_when_it_is_prolonged_or_compressed(tmp_path):
    expanded = f"{UNTYPED}\n\n/intro my cat"
    records = gemini(
        ("user", [SESSION_CONTEXT]),
        ("user", ["yes"]),
        ("gemini", "One."),
        ("user", [expanded], "/intro my cat"),
        ("gemini", "Two."),
        ("user", [UNTYPED], "/intro my cat"),
        ("gemini", "Three."),
        ("user", [f"In short:\n<state_snapshot>{UNTYPED}</state_snapshot>"]),
        ("gemini", ["Got it. Thanks for the additional context!"]),
        ("user", ["yes"]),
        ("gemini", ["One."]),
        ("user", [expanded]),
        ("gemini", ["Two."]),
    )
    again = gemini(("user", ["yes"]), ("gemini", "Four."))[1:]
    with_its_tool_calls = again[2] | {"toolCalls": []}
    path = saved(tmp_path / "session.jsonl", [*records, {"$patch": {"removeIds": ["1"]}}, *again, with_its_tool_calls])
    assert [text for _, text in turns(path)] == ["yes", "One.", "/intro my cat", "Two.", "Three.", "yes", "Four."]
    assert read_transcript(path).directory == "/work/tides"


def test_replies_of_an_unknown_kind_are_reported(tmp_path):
    records = [{"type": "user", "content": TYPED}, {"type": "marvin", "content": ANSWER}, {"type": "info", "text": "x"}]
    conversation = read_transcript(saved(tmp_path / "chat.jsonl", records))
    assert conversation.damaged == ("its “marvin” records, whose speaker memlib does not know",)


def test_codex_names_its_repository(tmp_path):
    meta = codex("session_meta", cwd="/work/tides", git={"repository_url": "git@example.org:ida/tides.git"})
    path = saved(tmp_path / "rollout.jsonl", [meta, item("UserMessage", "text", TYPED)])
    assert read_transcript(path).remote == "git@example.org:ida/tides.git"
