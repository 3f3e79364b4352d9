"""Distilling beside what the library has: whose a key is, and when a model's marker may hide a value."""

import pytest

from memlib import Library
from tests.commands.distill.talk import exchanges, fact, reply, saved


@pytest.fixture
def library(memory, model):
    return Library.open(memory)


@pytest.fixture
def distil(tmp_path, model, library):
    def distil(said, key, value, marker="none", quote=None):
        model.script = [reply(fact(key, value, quote or said) | {"marker": marker})]
        return library.distill(saved(tmp_path / "talk.jsonl", exchanges(said)), again=True)

    return distil


def file_before(library, subject, *lines):
    bullets = "".join(f"- {line}\n" for line in lines)
    library.file_addendum(f"---\nsaid: 2026-01-01\n---\n## -> long | {subject}\n{bullets}")


def values(library):
    return [(each.value, *each.earlier) for each in library.facts().facts]


def test_the_users_allergy_stands_beside_the_sons_and_the_model_sees_whose_each_is(library, model, distil):
    file_before(library, "son", "[stated] allergy: peanuts")
    file_before(library, "Identity", "[stated] job: nurse", "[stated] door_pin: 48213")
    distil("I am allergic to birch pollen", "allergy", "birch pollen")
    allergies = {(each.subject, each.value) for each in library.facts().facts if each.key == "allergy"}
    assert allergies == {("son", "peanuts"), ("user", "birch pollen")}
    assert model.questions[0].instructions.count("\nuser: door_pin; job = nurse\nson: allergy = peanuts") == 1


@pytest.mark.parametrize(
    ("said", "marker", "expected"),
    [
        ("I live in York now, not Leeds", "now", [("York",)]),
        ("I used to live in Leeds, but now I live in York", "now", [("York",)]),
        ("I live in York", "now", [("York", "Leeds")]),
        ("I live in York now", "now", [("York", "Leeds")]),
        ("I now live in York as well as Leeds", "now", [("York", "Leeds")]),
        ("I live in York now, and not in Leeds on weekdays", "now", [("York", "Leeds")]),
        ("Ich wohne jetzt in York", "now", [("Leeds",), ("York",)]),
        ("I live in York too", "also", [("Leeds",), ("York",)]),
        ("I live in York", "nonsense", [("York", "Leeds")]),
    ],
)
def test_now_hides_a_value_only_where_the_user_has_ended_it(library, distil, said, marker, expected):
    file_before(library, "me", "[stated] town: Leeds")
    assert distil(said, "town", "York", marker).kept
    assert sorted(values(library)) == expected


def test_no_longer_ends_the_one_value_that_the_user_has_ended(library, distil):
    file_before(library, "me", "[stated] medicine: metformin", "[stated] medicine: ramipril")
    assert distil("I no longer take metformin.", "medicine", "metformin", "no longer").kept
    assert values(library) == [("ramipril",)]
    assert not distil("I no longer take metformin.", "medicine", "metformin", "no longer").kept


@pytest.mark.parametrize(
    "said",
    [
        "I take metformin",
        "I stopped taking metformin",
        "I don't like metformin",
        "I no longer take metformin at night",
        "My mother no longer takes metformin",
        "I no longer run, and I take metformin",
    ],
)
def test_a_doubtful_ending_files_only_the_users_words_and_only_once(library, distil, said):
    file_before(library, "me", "[stated] medicine: metformin")
    quote = said.removesuffix(" at night")
    result = distil(said, "medicine", "metformin", "no longer", quote)
    assert [each.item for each in result.kept] == [f"[stated] “{said}”"]
    assert values(library) == [("metformin",)]
    assert not distil(said, "medicine", "metformin", "no longer", quote).kept


@pytest.mark.parametrize(("value", "marker"), [("York", "now"), ("York", "also"), ("Leeds", "no longer")])
def test_no_marker_acts_on_a_correction(library, distil, value, marker):
    file_before(library, "me", "[corrected] town: Leeds")
    [refused] = distil("I no longer live in Leeds, I live in York now", "town", value, marker).refused
    assert "corrected" in refused.reason
    assert values(library) == [("Leeds",)]


def test_two_values_in_one_conversation_both_stay_in_sight(tmp_path, library, model):
    said = "I am allergic to sesame", "I am allergic to walnuts"
    model.script = [reply(fact("allergy", "sesame", said[0]), fact("allergy", "walnuts", said[1], 3))]
    library.distill(saved(tmp_path / "talk.jsonl", exchanges(*said)))
    assert values(library) == [("walnuts", "sesame")]
