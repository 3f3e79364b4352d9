"""`context --subject`: all that is current about one subject."""

import re

from memlib import Library
from tests.support import text


def test_it_has_every_line_and_value_with_its_reference_whatever_the_configured_budget(life):
    for number in range(6):
        life.file("son", long=f"[stated] allergy: pollen {number}", short=f"Shoes: size {30 + number}")
    life.chatter(["son", "garden"], 30)
    for _ in "waiting", "absorbed":
        shown = life.context(subject="Son")
        assert len(shown) > 9000 and shown.count("Chatted about son") == 180 and "garden" not in shown
        for words in (*(f"allergy: pollen {n}" for n in range(6)), *(f"Shoes: size {30 + n}" for n in range(6))):
            [ref] = re.findall(rf"{words} .*\(ref (\w+)\)", shown)
            assert words in life.library._view().with_reference(ref)[0].text
        life.library.absorb()
    assert life.library.context(2000, subject="son").left_out


def test_aliases_are_one_subject_and_so_are_the_users_own_names(life):
    life.file("Umzug", long="Kartons bestellt")
    life.file("house move", short="Van: booked")
    life.library.absorb()
    life.library.alias("Umzug", "house move")
    life.file("me", long="[stated] name: Ines")
    life.file("Identity", long="[stated] Left-handed")
    for name in "umzug", "the house move":
        assert all(each in life.context(subject=name) for each in ("## house move\n", "Kartons", "Van: booked"))
    assert all(each in life.context(subject="user") for each in ("name: Ines", "Left-handed"))


def test_what_has_lapsed_from_its_state_is_there_also_where_only_a_manifest_names_the_subject(life, memory):
    life.file("boat", short="[stated] Mooring: pier 4 until 2026-11-05")
    life.file("shed", short="[stated] Key: with Tom until 2026-11-05")
    life.on("2026-11-20")
    life.library.absorb()
    state = memory / "02-short-term.md"
    for _ in "with its subject", "as format 1 wrote it":
        shown = life.context(subject="boat")
        assert "Lapsed from state:\n- [stated] Mooring: pier 4" in shown and "Tom" not in shown
        assert "pier 4" in life.context()
        state.write_text(re.sub(r"<!-- lapsed in \w+ --> ", "", text(state)), encoding="utf-8")
    assert "lapsed in" not in text(state)


def test_a_heading_that_names_the_subject_counts(life):
    life.library.file_addendum("## -> short | family\n### Mia\n- Dentist: booked\n### Tom\n- Coat: lost\n")
    shown = life.context(subject="mia")
    assert "## family\nState:\n- Mia:\n  - Dentist: booked" in shown and "Coat" not in shown


def test_an_unknown_subject_is_answered_with_the_known_ones(memory):
    library = Library.open(memory)
    assert "The library has no subjects yet." in library.context(subject="boat").text
    library.file("garden", short="Seeds: ordered")
    library.file("Balcony", long="Faces south")
    shown = library.context(subject="boat").text
    assert "Nothing is current under “boat”." in shown and "The subjects are: Balcony; garden." in shown
    assert len(library.context(30, subject="boat").text.encode()) <= 30


def test_it_has_its_own_questions_and_the_whole_context_counts_all(life):
    for subject, key in ("son", "allergy"), ("boat", "hull"), ("shed", "roof"):
        life.file(subject, long=f"[stated] {key}: one")
        life.file(subject, long=f"[stated] {key}: another")
    ids = {question.subject: question.id for question in life.library.review().questions}
    shown = life.context(subject="boat")
    assert [subject for subject, id in ids.items() if id in shown] == ["boat"] and "Choose: both" in shown
    life.chatter(["garden", "kitchen", "work"], 12)
    shown = life.context()
    assert f"## {len(life.library.review().questions)} open questions" in shown and ids["son"] in shown
