"""Forgetting among markers, earlier values, reports, carried-up lines and answers."""

import re

import pytest

from tests.backends.watched import Killed, kill, once
from tests.commands.forget.traces import holding
from tests.support import text, tree

LONG, SHORT = "01-long-term.md", "02-short-term.md"
waiting_or_absorbed = pytest.mark.parametrize("absorb", [False, True], ids=["waiting", "absorbed"])


@pytest.fixture
def library(watched):
    return watched()


@pytest.fixture
def file(library, clock):
    def file(subject="me", **lines):
        clock.sleep(60)
        library.file(subject, **lines)
        clock.sleep(60)

    return file


def ref_of(library, words):
    [ref] = {each.ref for shown in library._view().statements for each in shown.with_values() if words in each.text}
    return ref


def shown(library):
    return [
        each.text + each.remarks() + " PINNED" * each.pinned
        for each in library._view().statements
        if each.subject in ("me", "son")
    ]


def is_sound(library):
    library.absorb()
    return library.doctor().findings == []


@waiting_or_absorbed
def test_a_key_goes_from_every_place(library, file, memory, absorb):
    file(long="[stated] dentist: Dr Ashdown (always)", short=["[stated] Dentist: Dr Birchall", "Bins: Tuesday"])
    file(long="[stated] dentist: Dr Cazalet", short="Dentist: Dr Dunmore")
    library.absorb()
    file(long="[stated] dentist (also): Dr Ellery", short="Dentist: Dr Fenwick")
    refs = [ref_of(library, name) for name in ("Cazalet", "Birchall")]
    library.pin(refs[0])
    file(
        long="[stated] dentist (no longer): Dr Ellery",
        drop=[refs[1], "Dentist: maybe not Dr Gorringe, says the hygienist"],
    )
    if absorb:
        library.absorb()
    library.forget("dentist", agree=True)
    names = "ashdown", "birchall", "cazalet", "dunmore", "ellery", "fenwick", "gorringe"
    assert holding(tree(memory), *names, *refs) == []
    assert shown(library) == ["- Bins: Tuesday"]
    assert "dentist below" not in text(memory / LONG)
    assert is_sound(library)


def test_a_subjects_key_goes_from_its_notes_and_carried_up_lines_and_from_no_others(library, file, memory):
    for subject in "me", "son":
        file(subject, long="[stated] shoe: 4", short="[stated] Shoe: black")
        file(subject, long="[stated] shoe: 5", short="Shoe (now): brown")
        file(subject, long="[stated] shoe (no longer): 5")
    library.absorb()
    library.forget("shoe", subject="son", agree=True)
    assert re.findall(r"Shoe: black <!-- ended in (\w+)", text(memory / SHORT)) == ["me"]
    assert text(memory / LONG).count("shoe below") == 2
    assert is_sound(library)


@waiting_or_absorbed
def test_an_item_and_its_earlier_values_are_forgotten_one_by_one(library, file, absorb):
    for name in "Ashdown", "Birchall", "Cazalet":
        file(short=f"Dentist: {name}")
    if absorb:
        library.absorb()
    library.forget(text="Birchall", agree=True)
    assert shown(library) == ["- Dentist: Cazalet (earlier, not withdrawn: Ashdown)"]
    library.forget(text="Cazalet", agree=True)
    assert shown(library) == [
        "- Dentist: (forgotten) (earlier, not withdrawn: Ashdown)" if absorb else "- Dentist: Ashdown"
    ]
    assert is_sound(library)


@waiting_or_absorbed
def test_what_a_marker_ended_stays_ended(library, file, absorb):
    file(long=["[stated] address: 9 Mill Lane", "[stated] medicine: metformin 500 mg"])
    file(long=["[stated] address (now): 2 Dock Street", "[stated] medicine (no longer): metformin"])
    if absorb:
        library.absorb()
    for words in "2 Dock Street", "metformin":
        library.forget(text=words, agree=True)
    assert shown(library) == ["- [stated] address (now): (forgotten)", "- [stated] medicine (no longer): (forgotten)"]


def test_a_line_that_holds_again_or_loses_its_pin_is_announced(library, file):
    file(long=["The shed is green", "[stated] address: 9 Mill Lane (always)"])
    file(long=[f"Vermilion\nsupersedes: {ref_of(library, 'shed')}", "[stated] address (now): 2 Dock Street"])
    assert "The shed is green” holds again" in " ".join(library.forget(text="Vermilion").notices)
    assert "2 Dock Street” loses the pin" in " ".join(library.forget(text="9 Mill Lane").notices)


def answered(library, file):
    """Pin a line and an item, end a line, and say that two values hold. Each has the word `Ashdown`."""
    file(long=["## Rules", "Never ring Ashdown at night", "Ashdown has the keys"], short="Open: write to Ashdown")
    file(long="[stated] friend: Tom Ashdown of Leeds")
    file(long="[stated] friend: Ann")
    refs = [ref_of(library, words) for words in ("Never ring", "write to", "has the keys", "Tom")]
    library.pin(refs[0])
    library.pin(refs[1])
    file(drop=refs[2])
    file(long=f"[answer] still holds: “friend: Tom Ashdown of Leeds” (ref {refs[3]})")
    return refs


@waiting_or_absorbed
def test_an_answer_stays_with_a_line_that_only_loses_a_word(library, file, memory, absorb):
    refs = answered(library, file)
    if absorb:
        library.absorb()
    before = shown(library)
    assert sum("PINNED" in line for line in before) == 2 and not any("keys" in line for line in before)
    library.forget(text="Ashdown", agree=True)
    assert holding(tree(memory), "ashdown", *refs) == []
    assert shown(library) == [line.replace("Ashdown", "(forgotten)") for line in before]
    assert is_sound(library)


def test_answers_survive_a_forget_that_was_killed_between_the_record_and_the_notes(watched, library, file, memory):
    file(long="Never ring Ashdown at night")
    library.absorb()
    library.pin(ref_of(library, "Never ring"))
    with pytest.raises(Killed):
        watched(once("after", "redact", LONG, kill)).forget(text="Ashdown", agree=True)
    library.forget(text="Ashdown", agree=True)
    assert shown(library) == ["- Never ring (forgotten) at night PINNED"]


def is_no_prose(line):
    """Titles and the probe's lines are text like any other."""
    return not line.startswith("#") and "Probed" not in line


def test_memlibs_own_words_are_not_forgotten(library, file, memory):
    file(long=["[stated] pet: cat (always)", "[stated] car: blue"], short=["Van: booked", "[stated] Shed: locked"])
    file(long=["[stated] pet (also): dog", "[stated] car: red", "[stated] town (now): York"], short="Van: paid")
    file(long="[stated] pet (no longer): dog", short="Shed (now): open", drop="Is the van insured?")
    ref = ref_of(library, "York")
    library.pin(ref)
    library.absorb()
    before = shown(library), *(text(memory / name).partition("\n## ")[2] for name in (LONG, SHORT))
    assert [
        words for words in ("Later value", "earlier (", "Reported as", "ended in") if words not in "".join(before[1:])
    ] == []
    own = "also|no longer|always|earlier|answer|pinned|ref|Later value|withdraw|resolved|ended|2026-11-03"
    for words in [*own.split("|"), ref]:
        assert [each.text for each in library.forget(text=words).places if is_no_prose(each.text)] == [], words
    library.forget(text="now", agree=True)
    assert shown(library) == before[0]


def test_a_text_that_runs_into_a_marker_is_still_found(library, file):
    file(long=["[stated] rule: feed the newts (always)", "Tell Ida to feed the newts always"])
    library.forget(text="the newts always", agree=True)
    assert shown(library) == ["- [stated] rule: feed (forgotten) (always) PINNED", "- Tell Ida to feed (forgotten)"]
