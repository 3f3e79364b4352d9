"""A subject's beliefs, the preview of a pass, and correcting or ending one line by its reference."""

import pytest

from memlib import BadInput, Config, Library
from memlib.backends import open_store
from memlib.commands.reword import bare_words


def said(beliefs):
    return sorted(bare_words(each.text) for each in beliefs)


def ref_of(library, subject, words):
    about = library.about(subject)
    values = (value for each in (*about.record, *about.state) for value in (each, *each.earlier))
    return next(each.ref for each in values if words in each.text)


@pytest.fixture(params=["waiting", "absorbed"])
def settle(request, library):
    """Absorb, or leave the notes waiting: a read must be the same."""
    return library.absorb if request.param == "absorbed" else lambda: None


def test_a_subject_has_every_kind_of_line_with_earlier_values_and_sources(library, settle):
    first = library.file("Emil", title="Allergy", long=["[stated] allergy: peanuts", "Likes trains."])
    library.file("emil", long=["[stated] allergy: kiwi", "[stated] school: Nord"], short="Open: buy boots")
    library.correct("school", "Süd")
    library.file("garden", long="No weedkiller.")
    settle()
    about = library.about("EMIL")
    assert said(about.record) == ["Likes trains.", "allergy: kiwi", "school: Süd"]
    assert (said(about.state), said(about.ended)) == (["Open: buy boots"], ["school: Nord"])
    [earlier] = [value for each in about.record for value in each.earlier]
    assert (bare_words(earlier.text), earlier.source, earlier.title) == ("allergy: peanuts", first.file, "Allergy")
    assert [each.key for each in about.record if each.is_only_value] == ["school"]


def test_correcting_one_value_of_a_key_leaves_the_others(library, settle):
    library.file("family", long=["[stated] child: Emil", "[stated] child (also): Lucia", "[stated] pet: cat"])
    library.file("family", long="[stated] pet: dog")
    settle()
    library.reword(ref_of(library, "family", "Lucia"), "child: Lucía")
    library.reword(ref_of(library, "family", "dog"), "pet: puppy")
    settle()
    values = [value for each in library.about("family").record for value in (each, *each.earlier)]
    assert said(values) == ["child: Emil", "child: Lucía", "pet: cat", "pet: puppy"]


@pytest.mark.parametrize("block", ["long", "short"])
@pytest.mark.parametrize("line", ["Open: paint the {}", "[stated] Paint the {} (always)", "Paint: the {}\n- twice"])
def test_any_line_is_corrected_in_its_place_and_back_again(library, settle, block, line):
    library.file("house", **{block: ["Outside:", line.format("shed"), "Open: mow the lawn"]})
    for old, new in ("shed", "fence"), ("fence", "shed"), ("shed", "fence"):
        settle()
        library.reword(ref_of(library, "house", old), bare_words(line.format(new)))
        settle()
        about = library.about("house")
        current = about.record if block == "long" else about.state
        assert said(current) == sorted([bare_words(line.format(new)), "Open: mow the lawn"])
        [corrected] = [each for each in current if new in each.text]
        assert (corrected.heading, corrected.pinned, corrected.earlier) == ("Outside", "(always)" in line, [])


def test_nothing_is_filed_for_no_change_or_no_line(library):
    library.file("house", long="[stated] Paint the shed")
    ref = ref_of(library, "house", "shed")
    for given, cause in ((ref, " "), "empty"), ((ref, "Paint  the shed"), "same"), (("a1bcde", "x"), "No current"):
        with pytest.raises(BadInput, match=cause):
            library.reword(*given)
    library.end(ref)
    with pytest.raises(BadInput, match="No current"):
        library.end(ref)
    assert library.status().pending == 2


def test_the_changes_of_a_pass_are_what_it_adds_replaces_and_closes(library):
    library.file("garden", long=["[stated] bed: 45 cm", "No weedkiller."], short=["Seeds: ordered", "Open: dig"])
    library.absorb()
    library.file("garden", long="[stated] bed (now): 60 cm", short=["Seeds (now): sown", "Open: water"])
    library.reword(ref_of(library, "garden", "weedkiller"), "No slug pellets.")
    library.end(ref_of(library, "garden", "dig"))
    library.file("garden", short="Skip: outside until 2020-01-01")
    added, replaced, closed = library.changes()
    assert (said(added), said(closed)) == (["Open: water"], ["Open: dig", "Skip: outside until 2020-01-01"])
    assert sorted((bare_words(old.text), bare_words(new.text)) for old, new in replaced) == [
        ("No weedkiller.", "No slug pellets."),
        ("Seeds: ordered", "Seeds: sown"),
        ("bed: 45 cm", "bed: 60 cm"),
    ]
    library.absorb()
    assert library.changes() == ([], [], [])


def test_a_line_is_not_outdated_by_itself_where_two_notes_share_a_second(memory, home, clock):
    library = Library(open_store(str(memory), home), Config(), clock=clock)
    library.file("me", long=["[stated] dentist: Dr O", "[stated] I like tea"])
    clock.sleep(0.2)
    library.file("me", long="[stated] dentist: Dr P")
    assert [each.kind for each in library.review().questions] == ["earlier"]


def test_a_finished_task_is_among_its_subjects_ended_lines_until_it_is_filed_again(library, settle):
    library.file("Emil", short=["Open: buy boots", "Open: ring the school"])
    library.file("garden", short="Open: buy seeds")
    settle()
    library.end(ref_of(library, "Emil", "boots"))
    library.end(ref_of(library, "garden", "seeds"))
    settle()
    assert said(library.about("Emil").ended) == ["Open: buy boots"]
    library.file("Emil", short="Open: buy boots")
    assert library.about("Emil").ended == []


def test_a_line_of_a_merged_subject_has_both_names(library):
    library.file("Mum", long="Likes tea.")
    library.file("Ann", long="Born in Ely.")
    library.absorb()
    library.alias("Mum", "Ann")
    assert {(each.subject, each.merged_into) for each in library.about("Ann").record} == {("Mum", "Ann"), ("Ann", None)}


def test_the_record_does_not_quote_a_successor_that_an_ended_line_lacks(library, memory):
    library.file("boat", long="The tender leaks")
    library.end(ref_of(library, "boat", "tender"))
    library.absorb()
    assert (memory / "01-long-term.md").read_text("utf-8").count("superseded by the answer that ended it (mem-") == 2
    assert said(library.about("boat").ended) == ["The tender leaks"]
