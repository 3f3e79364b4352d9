"""`facts` and `history`."""

import json

import pytest

from memlib import BadInput
from tests.support import note, run, text

NAME = "mem-2026-10-01T0900Z.md"
DISTILLED = """---
source: /chats/monday.jsonl
said: 2026-10-01T09:00:00Z
---
## -> long | general
- [stated] user_name: Marek
  said: “It isn't “Marek”, it's Marc.” (turn 12)
"""


def write(memory, name, content):
    (memory / name).write_bytes(content.encode() if isinstance(content, str) else content)


def test_facts_are_current_sourced_or_flagged_and_can_be_narrowed(memory, library):
    long_term = memory / "01-long-term.md"
    write(memory, long_term.name, text(long_term).replace("## Identity\n", "## Identity\n\n- [stated] town: Ely\n"))
    write(memory, NAME, note("boat", long=["[stated] berth: 4", "[inferred] hull: steel", "draught: 1 m"]))
    library.absorb()
    later = library.file("Boat", long="[stated] Berth: 9").file
    shown = [(f.key, f.value, f.origin, f.subject, f.source, f.waiting) for f in library.facts().facts]
    assert shown == [
        ("Berth", "9", "stated", "Boat", later, True),
        ("hull", "steel", "inferred", "boat", NAME, False),
        ("town", "Ely", "stated", "Identity", None, False),
    ]
    assert [(fact.key, fact.date) for fact in library.facts("the boat").facts][1:] == [("hull", "2026-10-01")]
    assert "Identity" in library.facts("bike").notices[0]
    assert "3 facts, 1 with no source" in run("facts").stdout
    assert json.loads(run("facts", "--json", "-s", "identity").stdout)["facts"][0]["value"] == "Ely"


def test_history_leads_to_the_words_and_a_conflict_lasts_until_it_is_settled(memory, library):
    write(memory, NAME, DISTILLED)
    library.correct("User Name", "Marc")
    library.file("general", long="[stated] user_name: Mark")
    for _ in range(2):
        first, *_ = values = library.history("USER-NAME").values
        assert [(value.value, value.replaced, value.status) for value in values] == [
            *[("Marek", None, "replaced"), ("Marc", "Marek", "current"), ("Mark", None, "blocked")]
        ]
        assert (first.note, first.source) == (NAME, "/chats/monday.jsonl")
        assert (first.quote, first.turn) == ("It isn't “Marek”, it's Marc.", 12)
        assert [(each.corrected.value, each.stated.value) for each in library.facts().conflicts] == [("Marc", "Mark")]
        library.absorb()
    assert "it's Marc.” (turn 12)" in run("history", "user_name").stdout
    library.correct("user_name", "Marc")
    assert library.facts().conflicts == []


def test_each_note_of_a_reused_name_is_given_by_a_name_that_reads_it(memory, library):
    for berth in "123":
        library.absorb()
        write(memory, NAME, note("boat", long=[f"[stated] berth: {berth}", f"[stated] rope {berth}: {berth}"]))
    for value in library.history("berth").values:
        assert f"berth: {value.value}" in library.read(value.note).text
    for fact in library.facts().facts:
        assert f"berth: {fact.value}" in library.read(fact.source).text
    (memory / "absorbed" / NAME).unlink()
    assert [value.note_is_missing for value in library.history("berth").values] == [True, False, False]


def test_history_keeps_subjects_apart_and_suggests_near_keys(library):
    library.file("boat", long="[stated] insurer_name: Tern")
    library.file("flat", long="[stated] insurer_name: Oak")
    assert [value.replaced for value in library.history("insurer name").values] == [None, None]
    assert [value.value for value in library.history("insurer_name", subject="flat").values] == ["Oak"]
    for key in ("insurer", "insuror_name", "insuer"):
        with pytest.raises(BadInput, match="Did you mean insurer_name"):
            library.history(key)
    with pytest.raises(BadInput, match="boat, flat"):
        library.history("insurer_name", subject="bike")
