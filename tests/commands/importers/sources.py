"""Small inputs in each format, and what a library holds after importing them."""

import json
import re
import sqlite3
import zipfile
from contextlib import closing

from memlib.backends import open_store
from memlib.clock import Clock
from memlib.format.addendum import read_addendum
from memlib.local.folders import data_home
from memlib.view.root import Root
from memlib.view.view import View
from tests.support import text


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def archive(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return path


def json_lines(*records):
    return "\n".join(record if isinstance(record, str) else json.dumps(record) for record in records)


def entity(name, *observations):
    return {"type": "entity", "name": name, "entityType": "person", "observations": observations}


def database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def chatgpt(id, *texts, start=1_750_000_000.5):
    mapping, last = {"root": {"id": "root", "parent": None, "message": None}}, "root"
    for number, words in enumerate(texts):
        mapping[f"n{number}"] = node(last, ("user", "assistant")[number % 2], words, start + number)
        last = f"n{number}"
    return {"title": "A chat", "create_time": start, "mapping": mapping, "current_node": last, "conversation_id": id}


def node(parent, role, words, time=None, **more):
    content = {"content_type": "text", "parts": [words]}
    return {"parent": parent, "message": {"author": {"role": role}, "create_time": time, "content": content} | more}


def claude(id, *texts):
    messages = [
        {"sender": ("human", "assistant")[number % 2], "created_at": f"2026-02-03T10:0{number}:00Z", "text": words}
        for number, words in enumerate(texts)
    ]
    return {"uuid": id, "name": "A chat", "created_at": "2026-02-03T10:00:00Z", "chat_messages": messages}


def waiting(memory):
    return [read_addendum(text(path)) for path in sorted(memory.glob("mem-*"))]


def filed(memory):
    """The waiting text, by subject, without the import marks."""
    subjects = {}
    for addendum in waiting(memory):
        for block in addendum.blocks:
            assert block.disposition == "long"
            lines = "\n".join(addendum.text_of(block.numbers))
            lines = re.sub(r"(?m)^##### §§ .*\n\n?", "", lines)
            subjects[block.subject] = f"{subjects.get(block.subject, '')}{lines}\n"
    return subjects


def damaged(result):
    return [skipped.place for skipped in result.skipped if skipped.damaged]


def current(library):
    """The statements that hold, but for the library's notes on its own workings."""
    view = View(Root(open_store(library.location, data_home())), Clock().now())
    return [each for each in view.statements if each.source]
