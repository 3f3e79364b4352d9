"""Reading a 500 MB ChatGPT export: `python -m tests.benchmarks.importing [MEGABYTES]`. POSIX only."""

import json
import os
import sys
import tempfile
import zipfile
from itertools import count
from pathlib import Path

from memlib import Library
from tests.benchmarks.measure import MEMLIB, cost_of, report
from tests.benchmarks.worst_day import Prose
from tests.commands.importers.sources import chatgpt

# The least that any reader does. Each record is on a line of its own for this to work; memlib does not rely on that.
PARSE = """
import json, sys, zipfile
for line in zipfile.ZipFile(sys.argv[1]).open("conversations.json"):
    json.loads(line.strip(b"[],\\n") or b"0")
"""


def write_export(path, size):
    """Conversations of 40 turns, and every 5,000th of 5,000 turns. Returns their number."""
    prose = Prose(1)
    sentences = [prose.sentence() for _ in range(5000)] + ["Zoë agreed 🙂"]
    archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("conversations.json", "w", force_zip64=True) as file:
        for number in count():
            turns = range(40 if number % 5000 else 5000)
            texts = (" ".join(prose.random.choices(sentences, k=16 if turn % 2 else 2)) for turn in turns)
            record = json.dumps(chatgpt(str(number), *texts, start=1.7e9 + 600 * number), ensure_ascii=False)
            size -= file.write(f"{',' if number else '['}{record}\n".encode())
            if size <= 0:
                break
        file.write(b"]")
    return number + 1


def main(megabytes=500):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEMLIB_HOME"] = str(Path(scratch, "home"))
        Library.init(Path(scratch, "library"))
        export = Path(scratch, "export.zip")
        conversations = write_export(export, megabytes << 20)
        parse = cost_of([sys.executable, "-c", PARSE, export])
        read = cost_of([*MEMLIB, "import", "--dry-run", export])
    print(f"{megabytes} MB, {conversations} conversations: {read.seconds:.0f} s, against {parse.seconds:.1f} s")
    report("import --dry-run, peak memory", read.megabytes, 300, " MB")
    print(f"{'import --dry-run against unpacking and parsing alone':<58}{read.seconds / parse.seconds:8.2f}×")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
