"""The real local model. It is downloaded once, into pytest's cache, and used without a network after that."""

import os
import shutil
import subprocess
import sys

import pytest

from memlib import Config, Library
from memlib.commands.search.embeddings.local import DEFAULT_LOCAL_MODEL
from memlib.local import platforms

FETCH = """
import pathlib, sys
from memlib.commands.search.embeddings.local import local_model
local_model("", pathlib.Path(sys.argv[1]), download=True)
"""
LINES = [
    "My dog Biscuit is afraid of thunder",
    "We drive a 2014 Subaru Outback",
    "The dentist appointment is on Friday",
    "Invoices go out on the first of the month",
]


@pytest.fixture(scope="session")
def models(pytestconfig):
    """The suite's one use of the network: this process starts before any test's guard is in its environment."""
    folder = pytestconfig.cache.mkdir("models")
    with platforms.locked(folder):
        if not any(folder.glob("*/snapshots/*/onnx/*.onnx")):
            done = subprocess.run([sys.executable, "-c", FETCH, os.fspath(folder)], capture_output=True, text=True)
            if done.returncode and not any(folder.glob("*/snapshots/*/onnx/*.onnx")):
                pytest.skip(f"{DEFAULT_LOCAL_MODEL} cannot be downloaded: {done.stderr.splitlines()[-1]}")
    return folder


@pytest.fixture
def library(memory, home, models):
    shutil.copytree(models, home / "memlib" / "models", symlinks=True)
    Config().set("embeddings.provider", "local")
    library = Library.open(memory)
    for number, line in enumerate(LINES):
        library.file(subject=f"topic {number}", long=[line])
    return library


def test_the_model_finds_lines_that_share_no_word_with_the_query_and_none_for_nonsense(library):
    for query, line in zip(["pet scared by storms", "which car", "teeth", "billing schedule"], LINES, strict=True):
        hits = library.search(query)
        assert (hits[0].text, hits.notices) == (f"- {line}", [])
    for query in "xqzzy plorf", "flibbertigibbet wibble", "12398712", "quantum chromodynamics", "???":
        assert library.search(query) == []


def test_a_folder_can_be_the_model_and_a_damaged_one_falls_back_to_keywords(library, models, tmp_path):
    [snapshot] = models.glob("*/snapshots/*")
    Config().set("embeddings.model", str(snapshot))
    assert "Subaru" in Library.open().search("which car")[0].text
    damaged = shutil.copytree(snapshot, tmp_path / "damaged")
    next(damaged.rglob("*.onnx")).write_bytes(b"cut short")
    Config().set("embeddings.model", str(damaged))
    hits = Library.open().search("Subaru")
    assert len(hits) == 1 and "cannot be loaded" in hits.notices[0]


def test_a_preference_is_recalled_by_its_meaning_and_nothing_for_an_unrelated_prompt(library):
    library.file("me", long="[stated] I follow a strict gluten-free diet")
    assert "gluten" in library.recall("What should I bake for my breakfast?")
    assert "Biscuit" in library.recall("our pet gets scared during storms")
    for prompt in "Who wrote Middlemarch?", "refactor the parser to use a lookup table", "I need a regex for postcodes":
        assert library.recall(prompt) == "", prompt


def test_a_receipt_and_a_question_find_a_line_that_shares_no_word_with_the_note(library):
    library.file("me", long="[stated] I am a vegetarian")
    receipt = library.file("me", long="[stated] These days I eat meat and fish again")
    assert [line.text for line in receipt.related] == ["[stated] I am a vegetarian"]
    [question] = library.review().questions
    Config().set("embeddings.provider", "off")
    assert Library.open().review().questions == []
    library.answer({question.id: question.choices[0]})
    assert library.review().questions == []
