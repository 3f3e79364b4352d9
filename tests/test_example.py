"""The one example that every writer is shown: where it stands, what it does, and that it is nobody's."""

from zipfile import ZipFile

import pytest

from memlib import BadInput, Library
from memlib.templates import EXAMPLE, EXAMPLE_LONG, EXAMPLE_SHORT, EXAMPLE_WORDS
from tests.commands.distill.talk import exchanges, fact, reply, saved
from tests.support import text


def test_every_place_that_teaches_a_writer_has_the_example_and_its_rules(tmp_path, home, memory, model):
    library = Library.open(memory)
    library.install("codex", prove=False)
    library.install("claude-desktop", prove=False, output=tmp_path / "skill.zip")
    library.distill(saved(tmp_path / "talk.jsonl", exchanges("I keep bees")))
    with ZipFile(tmp_path / "skill.zip") as archive:
        skills = [text(home / ".agents/skills/memlib/SKILL.md"), archive.read("memlib/SKILL.md").decode()]
    connector = library.install("connector").instruction
    for place in *skills, connector, text(memory / "00-index.md"), model.questions[0].instructions:
        words = " ".join(place.split())
        assert [line for line in EXAMPLE.split("\n") if line not in place] == []
        assert all(rule in words for rule in ("`(also)`", "`(now)`", "`(no longer)`", "`(always)`", "dates in full"))
        assert not any(wrong in words for wrong in ("replaces it", "same key with the new value", "newest first"))
    assert all("receipt" in skill and "memory_review" in skill for skill in skills)
    assert all(word in EXAMPLE for word in EXAMPLE_WORDS)


@pytest.mark.parametrize("absorb", [False, True])
def test_filing_the_example_does_what_the_rules_say(watched, clock, absorb):
    library = watched()

    def file(**lines):
        clock.sleep(60)
        library.file("me", **lines)
        if absorb:
            library.absorb()
        return {(each.value, *each.earlier): each.pinned for each in library.facts().facts}

    file(long=["[stated] allergy: peanuts", "[stated] address: 9 Mill Lane"])
    assert file(long=EXAMPLE_LONG, short=EXAMPLE_SHORT) == {
        ("peanuts",): False,
        ("kiwi",): True,
        ("4 Quay Road",): False,
    }
    assert file(long=["[stated] allergy (no longer): peanuts", "[stated] address: 2 Dock Street"]) == {
        ("kiwi",): True,
        ("2 Dock Street", "4 Quay Road"): False,
    }
    clock.sleep(200 * 24 * 3600)
    assert "overdue since 2027-03-14" in library.context().text


def test_the_example_is_not_taken_for_what_the_user_said(library):
    assert [
        word for word in EXAMPLE_WORDS if library.search(word, history=True) or word in library.context().text
    ] == []
    assert (library.facts().facts, library.doctor().findings) == ([], [])
    for key in "allergy", "address", "bed_height":
        with pytest.raises(BadInput, match="No fact"):
            library.forget(key)


def test_forgetting_leaves_the_example_and_takes_no_value_from_it(library, memory):
    library.file("me", long=["[stated] allergy: peanuts", "Grows a kiwi vine"])
    library.absorb()
    assert library.forget("allergy", agree=True).values == ["peanuts"]
    assert "kiwi vine" in text(memory / "01-long-term.md")
    library.forget(text="kiwi", agree=True)
    assert "kiwi" not in text(memory / "01-long-term.md")
    assert EXAMPLE in text(memory / "00-index.md")
    assert library.doctor().findings == []


@pytest.mark.parametrize(
    "said", ["I keep bees", f"I keep bees. What does this mean?\n{EXAMPLE}", "address (now): 4 Quay Road"]
)
def test_a_model_that_copies_the_example_files_none_of_it(tmp_path, memory, model, said):
    copied = [fact("allergy", "kiwi", EXAMPLE_LONG[0]), fact("address", "4 Quay Road", "4 Quay Road")]
    model.script = [reply(*copied, summary="They keep bees. They are allergic to kiwi.")]
    result = Library.open(memory).distill(saved(tmp_path / "talk.jsonl", exchanges(said)))
    assert (len(result.refused), result.kept) == (2, [])
    [episode] = (memory / "episodes").iterdir()
    assert "They keep bees." in text(episode)
    assert "kiwi" in said or "kiwi" not in text(episode)
