"""Transcripts as clients write them, and a model's replies to them."""

import json
from datetime import UTC, datetime, timedelta

START = datetime(2026, 10, 1, 18, 0, tzinfo=UTC)


def record(role, content, minute=0, **more):
    """One line of a Claude Code transcript."""
    time = (START + timedelta(minutes=minute)).isoformat().replace("+00:00", "Z")
    fields = {"type": role, "uuid": f"{role}-{minute}", "timestamp": time, "cwd": "/work/tides", "sessionId": "one"}
    return fields | {"message": {"role": role, "content": content}} | more


def exchanges(*said, start=0):
    """The user says each of these, in turns 1, 3, 5 and so on, and is answered."""
    pairs = ((record("user", words, n), record("assistant", "Noted.", n)) for n, words in enumerate(said, start))
    return [each for pair in pairs for each in pair]


def lines(records):
    return "".join(f"{json.dumps(each, ensure_ascii=False)}\n" for each in records)


def saved(path, records):
    path.write_bytes(lines(records).encode())
    return path


def fact(key, value, quote, turn=1, origin="stated", about="user"):
    return {"key": key, "value": value, "quote": quote, "turn": turn, "origin": origin, "about": about}


def reply(*facts, summary="They talked."):
    return {"facts": list(facts), "summary": summary}
