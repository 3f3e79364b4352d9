"""What a tombstone seals is a stored format: these results must never change."""

import json

import pytest

from tests.released import seals
from tests.released.record import released

RECORDED = released("seals")


@pytest.mark.parametrize("name", seals.FUNCTIONS)
def test_a_sealed_function_gives_what_it_gave_when_released(name):
    assert RECORDED[name]
    assert [seals.vector(name, json.loads(line)[0]) for line in RECORDED[name]] == RECORDED[name]


def test_the_words_that_forget_takes_for_everyday_ones_are_those_released():
    assert [seals.everyday_words()] == RECORDED["everyday words"]
    assert all(seals.is_everyday([word]) for word in seals.EVERYDAY_WORDS)


@pytest.mark.parametrize(("country", "is_everyday"), [("Portugal", True), ("Slovenia", False)])
def test_an_everyday_value_is_forgotten_only_where_its_key_is_spoken_of(library, country, is_everyday):
    library.file("me", long=[f"[stated] birthplace: {country}"])
    library.file("Zoë", long=[f"She is moving to {country}."])
    library.absorb()
    assert library.forget("birthplace", agree=True).done
    record = library.read("01-long-term.md").text
    assert f"birthplace: {country}" not in record
    assert f"She is moving to {country if is_everyday else '(forgotten)'}." in record
