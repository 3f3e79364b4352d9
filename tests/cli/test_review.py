"""Receipts, questions and pins on the command line."""

import json
import re

import pytest

from tests.cli.test_asking import at_a_terminal, invoke, posix
from tests.support import run


@pytest.fixture
def unsettled(library):
    """Two questions: one about an allergy, and then one about an item."""
    for value, defect in ("peanuts", "login fails"), ("kiwi", "export crashes"):
        library.file("son", long=f"[stated] allergy: {value}")
        library.file("app", short=f"Defect: {defect}")
    return library


def as_json(line):
    return json.loads(invoke(f"{line} --json").stdout)


def test_a_receipt_has_one_line_or_says_what_the_note_did_and_the_call_that_settles_it(library):
    first = run("file", "-s", "work", "--short", "Invoice 31: sent to Nordwind, unpaid")
    assert len(first.stdout.splitlines()) == 1
    second = run("file", "-s", "money", "--short", "Nordwind has paid invoice 31").stdout
    [ref] = re.findall(r"^  (\w{6})  Invoice 31", second, re.MULTILINE)
    assert "`memlib file --drop REF`" in second
    settled = json.loads(run("file", "--drop", ref, "--json").stdout)
    assert any("Invoice 31" in effect for effect in settled["effects"])
    assert [subject.name for subject in library.state()] == ["money"]


def test_json_has_the_fields_that_scripts_are_promised(unsettled):
    [question] = as_json("review --subject son")["questions"]
    assert {"id", "kind", "text", "lines", "choices"} <= question.keys()
    [fact] = as_json("facts")["facts"]
    assert (fact["value"], fact["earlier"], fact["pinned"]) == ("kiwi", ["peanuts"], False)
    hits = {
        hit["ref"]: (hit["superseded"], hit["earlier"], hit["heading"]) for hit in as_json("search allergy")["hits"]
    }
    assert [hits[line["ref"]] for line in question["lines"]] == [(True, True, ""), (False, False, "")]
    assert question["lines"][-1]["ref"] == fact["ref"] and "kiwi" in question["lines"][-1]["text"]
    assert as_json("status")["questions"] == 2


def test_no_read_words_an_earlier_value_as_false(unsettled):
    for line in ("facts", "search peanuts", "history allergy", "context", "context --subject son"):
        shown = invoke(line).stdout
        assert "peanuts" in shown and "not withdrawn" in shown
        assert not re.search("(?i)superseded|replaced|corrected", shown), shown


def test_answers_are_filed_as_one_addendum_and_a_wrong_one_files_none(unsettled):
    allergy, defect = (question.id for question in unsettled.review().questions)
    assert "--answer ID CHOICE" in invoke("review").stdout
    refused = run("review", "--answer", allergy, "both", "--answer", defect, "perhaps")
    assert (refused.returncode, unsettled.status().pending) == (1, 4) and "Choose one of" in refused.stderr
    assert run("review", "--answer", allergy, "both", "--answer", allergy, "latest").returncode == 2
    assert invoke(f"review --answer {allergy} both --answer {defect} latest").exit_code == 0
    assert unsettled.status().pending == 5 and invoke("review").stdout == "No question is open.\n"
    assert "login fails" not in unsettled.context().text and len(unsettled.facts().facts) == 2


@posix
@pytest.mark.parametrize(
    ("typed", "left"), [(b"what\nboth\nlatest\n", 0), (b"\nlatest\n", 1), (b"both\nstop\n", 1), (b"stop\n", 2)]
)
def test_a_terminal_is_asked_one_question_at_a_time(unsettled, typed, left):
    assert at_a_terminal("review", typed).exit_code == 0
    assert len(unsettled.review().questions) == left
    assert unsettled.status().pending == 4 + (left < 2)


def test_a_line_is_pinned_and_unpinned_by_its_reference(unsettled):
    [fact] = unsettled.facts().facts
    assert invoke(f"pin {fact.ref}").stdout.startswith("Pinned")
    assert "(pinned)" in invoke("facts").stdout
    invoke(f"unpin {fact.ref}")
    assert not unsettled.facts().facts[0].pinned
    unknown = run("pin", "z9zzzz")
    assert unknown.returncode == 1 and "No current line" in unknown.stderr
