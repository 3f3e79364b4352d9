"""Three public data sets, each read as libraries of notes with questions about their lines.

- LoCoMo (Maharana et al., 2024): a conversation is a library, and a sitting a note with one line a turn. The questions
  are those of categories 1 to 4 that cite valid turns.
- BEAM (Tavakoli et al., 2025): a chat is a library, and the user's turns are the lines of its notes.
- PrefEval (Zhao et al., 2025): a person is a library, with a `[stated]` note for each preference and an untagged one
  for each distracting chat, shuffled, a day apart.
"""

import json
import random
import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple


class Note(NamedTuple):
    said: datetime
    lines: list[str]


class Question(NamedTuple):
    """`cited` are the lines that answer it. Where a fact has changed, `new` and `old` are the lines of its values."""

    text: str
    cited: set[str]
    new: set[str] = frozenset()
    old: set[str] = frozenset()


class Case(NamedTuple):
    notes: list[Note]
    questions: list[Question]


def item(text):
    return " ".join(f"- {text}".split())


def loaded(path):
    return json.loads(path.read_text(encoding="utf-8"))


def locomo(folder):
    for file in sorted((folder / "locomo").glob("*.json")):
        content = loaded(file)
        for each in content if isinstance(content, list) else [content]:
            yield _conversation(each.get("conversation", each), each["qa"])


def _conversation(sittings, asked):
    notes, lines = [], {}
    for key in filter(re.compile(r"session_\d+").fullmatch, sittings):
        said = datetime.strptime(sittings[f"{key}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        turns = {
            turn["dia_id"]: item(f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}")
            for turn in sittings[key]
        }
        notes.append(Note(said, list(turns.values())))
        lines |= turns
    questions = [
        Question(each["question"], _cited(lines, re.findall(r"D\d+:\d+", " ".join(each["evidence"]))))
        for each in asked
        if each["category"] <= 4
    ]
    return Case(notes, [each for each in questions if each.cited])


def beam(folder):
    for chat in loaded(folder / "beam.json"):
        lines = {id: item(text) for note in chat["notes"] for id, text in note["lines"].items()}
        notes = [Note(datetime.fromisoformat(n["said"]), [lines[id] for id in n["lines"]]) for n in chat["notes"]]
        questions = [
            Question(each["question"], *(_cited(lines, each.get(field, ())) for field in ("cited", "new", "old")))
            for each in chat["questions"]
        ]
        yield Case(notes, [each for each in questions if each.cited])


def _cited(lines, ids):
    return {lines[id] for id in ids if id in lines}


def prefeval(folder):
    content = loaded(folder / "prefeval.json")
    for number, person in enumerate(content["people"]):
        questions = [Question(each["question"], {item(f"[stated] {each['preference']}")}) for each in person]
        texts = [list(each.cited) for each in questions] + [list(map(item, chat)) for chat in content["distractors"]]
        random.Random(number).shuffle(texts)
        first = datetime(2024, 1, 1, tzinfo=UTC)
        yield Case([Note(first + timedelta(days), lines) for days, lines in enumerate(texts)], questions)
