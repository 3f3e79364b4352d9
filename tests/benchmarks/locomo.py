"""Recall@10 on LoCoMo (Maharana et al., 2024), whose questions and evidence that project's annotators labelled.

Run `python -m tests.benchmarks.locomo FOLDER`, where FOLDER holds its conversations as JSON. Each conversation is a
library, each sitting an addendum with one bullet a turn. The figure is the mean share of a question's cited turns
among the top ten hits, over the questions of categories 1 to 4 that cite valid turns. `--embeddings` adds the local
model, which is downloaded for the run unless `--model` names a folder that has it.
"""

import argparse
import json
import os
import re
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

from memlib import Config, Library


def conversations(path):
    for file in sorted(path.glob("*.json")) if path.is_dir() else [path]:
        loaded = json.loads(file.read_text(encoding="utf-8"))
        for each in loaded if isinstance(loaded, list) else [loaded]:
            yield each.get("conversation", each), each["qa"]


def absorbed(folder, conversation):
    """The library, and each turn's item by the turn's ID."""
    library, items = Library.open(Library.init(folder, register=False).location), {}
    for key in filter(re.compile(r"session_\d+").fullmatch, conversation):
        said = datetime.strptime(conversation[f"{key}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        turns = {
            turn["dia_id"]: " ".join(f"- {turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}".split())
            for turn in conversation[key]
        }
        library.file_addendum(f"---\nsaid: {said.isoformat()}\n---\n## -> long | chat\n\n" + "\n".join(turns.values()))
        items |= turns
    library.absorb()
    return library, items


def recalls(library, items, questions):
    for question in questions:
        cited = {items[id] for id in re.findall(r"D\d+:\d+", " ".join(question["evidence"])) if id in items}
        if cited and question["category"] <= 4:
            hits = library.search(question["question"], limit=10)
            if hits.notices:
                raise SystemExit(f"The search was not whole: {' '.join(hits.notices)}")
            yield len(cited & {hit.text for hit in hits}) / len(cited)


def main(path, scratch, embeddings=False, model=""):
    os.environ["MEMLIB_HOME"] = str(scratch / "home")
    if embeddings:
        Config().set("embeddings.provider", "local")
        Config().set("embeddings.model", model)
    shares = []
    for number, (conversation, questions) in enumerate(conversations(path)):
        library, items = absorbed(scratch / str(number), conversation)
        library.reindex()
        own = list(recalls(library, items, questions))
        print(f"conversation {number + 1}: {100 * mean(own):.1f} over {len(own)} questions")
        shares += own
    print(f"Recall@10: {100 * mean(shares):.1f} over {len(shares)} questions")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--embeddings", action="store_true")
    parser.add_argument("--model", default="")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(options.path, Path(folder), options.embeddings, options.model)
