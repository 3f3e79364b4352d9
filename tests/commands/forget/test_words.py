"""What counts as the value, and what only looks like it."""

import pytest

from memlib import BadInput
from tests.support import text, tree


def after(library, lines, *key, **what):
    """The waiting note's bullets, once something is forgotten."""
    name = library.file("home", long=lines).file
    library.forget(*key, agree=True, **what)
    return [line.removeprefix("- ") for line in library.read(name).text.splitlines() if line.startswith(("- ", "  "))]


@pytest.mark.parametrize(
    ("value", "line", "left"),
    [
        ("7731-QX", "Locker 7731 qx, then 7731–QX.", "Locker (forgotten), then (forgotten)."),
        ("7731-QX", r"Exported as 7731\-QX by Docs", "Exported as (forgotten) by Docs"),
        ("7731-QX", "Typed as code7731-QX once", "Typed as code(forgotten) once"),
        ("14 Quince Lane", "At **14** Quince\u00a0Lane now", "At **(forgotten) now"),
        ("14 Quince Lane", "See https://map.test/?q=14%20Quince+Lane", "See https://map.test/?q=(forgotten)"),
        ("Straße", "In the STRASSE, or Stra&szlig;e", "In the (forgotten), or (forgotten)"),
        ("Zoë", r'In JSON "Zo\u00eb" it is', 'In JSON "(forgotten)" it is'),
        ("Одесса", "Билет: ОДЕССА, завтра", "Билет: (forgotten), завтра"),
        ("東京都", "住所は東京都です", "住所は(forgotten)です"),
        ("sam@post.test", "Mail <SAM@post.test> today", "Mail <(forgotten)> today"),
        ("a.*b (c)", "Pattern a.*b (c) matched axxb c", "Pattern (forgotten)) matched axxb c"),
        ("14 Quince Lane", "Kept in 14-quince-lane.md now", "Kept in 14-forgotten.md now"),
        ("Flat 12-B", "See Flat 12-B.md", "See forgotten.md"),
        ("12", "Room 12 is in 12-rooms.md", "Room (forgotten) is in 12-rooms.md"),
        ("Ann", "Ann's plan for the annex, with Joanne", "(forgotten)'s plan for the annex, with Joanne"),
        ("42", "Room 42 cost 42.50 in 1942", "Room (forgotten) cost 42.50 in 1942"),
    ],
)
def test_a_text_is_found_as_whole_words_in_any_spelling(library, value, line, left):
    assert after(library, [line], text=value) == [left]


def test_a_value_that_is_wrapped_over_two_lines_goes(library):
    assert after(library, ["Lives at 14 Quince\nLane, by the park"], text="14 Quince Lane") == [
        "Lives at (forgotten)",
        "  , by the park",
    ]


def test_a_fact_goes_with_its_quote_and_leaves_its_other_children(library):
    lines = ["[stated] pin: 5512\nsaid: “five five one two”", "[stated] Pin: 5513\n- changed at the bank"]
    assert after(library, lines, "pin") == ["(forgotten)", "  - changed at the bank"]


def test_an_everyday_value_goes_only_where_its_key_is_spoken_of(library):
    lines = ["[stated] coffee_order: black", "Took the coffee black again", "The cat is black", "[stated] car: black"]
    assert after(library, lines, "coffee_order") == ["Took the coffee (forgotten) again", *lines[2:]]


def test_what_stays_of_a_value_is_pointed_out(library):
    library.file("home", long=["[stated] home_address: 14 Ashgrove Lane", "The Ashgrove flat is damp"])
    assert "“Ashgrove” stays in 1 other line" in library.forget("home_address").notices[0]


def test_a_subject_narrows_a_key(library):
    for subject, value in ("van", "KX19 ABC"), ("car", "LD07 XYZ"):
        library.file(subject, long=f"[stated] plate: {value}")
    library.absorb()
    library.forget("plate", subject="van", agree=True)
    assert [(fact.subject, fact.value) for fact in library.facts().facts] == [("car", "LD07 XYZ")]


def test_the_user_is_told_when_an_earlier_value_comes_back(library):
    for town in "Kendal", "Penrith":
        library.file("home", long=f"[stated] town: {town}")
    assert "goes back to its earlier value, “Kendal”" in library.forget(text="Penrith").notices[0]


OWN_WORDS = ["stated", "long", "Session", "mem", "2026", "index", "Record since", "pass", "01", "absorbing", "memlib"]


@pytest.mark.parametrize("word", OWN_WORDS)
def test_the_librarys_own_words_are_not_harmed(memory, library, word):
    library.file("home", long=["[stated] diet: vegan", f"Said {word} twice"], short="Bins: Tuesday")
    library.absorb()
    library.file("home", long="[stated] town: Ely")
    library.forget(text=word, agree=True)
    library.absorb()
    assert "Said (forgotten) twice" in text(memory / "01-long-term.md")
    assert [(fact.key, fact.origin) for fact in library.facts().facts] == [("diet", "stated"), ("town", "stated")]
    assert library.doctor().findings == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"key": "home_adress"}, "Did you mean home_address"),
        ({"key": "home_address", "subject": "work"}, "No fact about “work”"),
        ({"text": " -- "}, "no word to look for"),
        ({"text": ""}, "no word to look for"),
        ({"key": "home_address", "text": "Lane"}, "either"),
        ({}, "either"),
    ],
)
def test_a_request_that_names_nothing_is_refused(memory, library, arguments, message):
    library.file("home", long="[stated] home_address: 14 Quince Lane")
    before = tree(memory)
    with pytest.raises(BadInput, match=message):
        library.forget(**arguments, agree=True)
    assert tree(memory) == before


@pytest.mark.parametrize("what", [{"key": "bed_height"}, {"text": "45 cm"}])
def test_a_line_that_the_index_has_as_an_example_is_still_the_users(library, memory, what):
    line = "- [stated] bed_height: 45 cm"
    library.file("garden", long=[line[2:], "Beds are cedar"], short=line[2:])
    library.absorb()
    library.forget(**what, agree=True)
    assert [name for name, data in tree(memory).items() if b"45 cm" in data] == ["00-index.md"]
    assert line in text(memory / "00-index.md")
    assert not library.facts().facts and not library.doctor().findings


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("7 rue de l'eglise", "7 Rue de l’Église"),
        ("Konigstrasse 5", "Königstraße 5"),
        ("Königstraße 5", "KONIGSTRASSE 5"),
        ("Lódz", "Łódź"),
        ("Soren", "Søren"),
    ],
)
def test_a_text_is_found_whatever_its_accents(memory, library, given, written):
    library.file("home", long=f"Post goes to {written} now", short=f"Parcel: left at {written} today")
    library.absorb()
    library.file("home", drop="Parcel")
    library.absorb()
    assert after(library, [f"Again {written} here"], text=given) == ["Again (forgotten) here"]
    assert not [name for name, data in tree(memory).items() if written.encode() in data]


def test_a_value_goes_from_a_line_that_spells_it_otherwise(library):
    assert after(library, ["[stated] street: Konigstrasse 5", "Met at Königstraße 5."], "street") == [
        "Met at (forgotten)."
    ]


@pytest.mark.parametrize(
    ("given", "line"),
    [
        ("walks the dog", "the dogs were walked"),
        ("Koenigsweg 5", "met at königsweg 5"),
        ("ulica Polna", "na ulicy polnej"),
        ("4200", "it cost 4,200"),
    ],
)
def test_a_line_that_search_finds_by_another_form_is_reported(library, given, line):
    library.file("home", long=line)
    assert any(line in notice for notice in library.forget(text=given).notices)


@pytest.mark.parametrize("block", ["long", "short"])
def test_the_name_of_a_subject_that_loses_its_last_line_is_said_to_stay(library, memory, block):
    library.file("Quentin", **{block: ["[stated] owes me forty pounds", "[stated] hobby: falconry"]})
    library.absorb()
    first = library.forget(text="owes me forty pounds", agree=True)
    assert not any("name stays" in each for each in first.notices)
    [notice] = (each for each in library.forget("hobby", agree=True).notices if "name stays" in each)
    assert "`memlib forget --text Quentin" in notice
    library.forget(text="Quentin", agree=True)
    assert not any(b"Quentin" in each.read_bytes() for each in memory.rglob("*.md"))
