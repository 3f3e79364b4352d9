"""The questions, and what their answers do, as a caller of `Library` meets them."""

import json
import re
from datetime import timedelta

import pytest

from memlib import Config, Library
from memlib.errors import BadInput
from memlib.models.model import ModelError
from tests.emulators.model import ModelServer
from tests.support import note, tree


class TimedLibrary:
    """A library on a clock that moves on with each note."""

    def __init__(self, library, clock):
        self.library, self.clock = library, clock

    def file(self, subject, **blocks):
        self.clock.sleep(120)
        return self.library.file(subject, **blocks)

    def wait(self, days):
        self.clock.time += timedelta(days=days)

    @property
    def questions(self):
        return self.library.review().questions

    def only(self, kind):
        """Return the one open question, having seen that a pass does not change it."""
        [before] = self.questions
        self.library.absorb(model=False)
        [after] = self.questions
        assert (before.id, before.kind, before.text, before.lines) == (after.id, kind, after.text, after.lines)
        return after

    def settle(self, kind, choice):
        """Answer the one open question, and see that nothing is asked again. Returns all that is then current."""
        self.clock.sleep(120)
        self.library.answer({self.only(kind).id: choice})
        assert self.questions == []
        self.library.absorb(model=False)
        assert self.questions == []
        return self.shown

    @property
    def shown(self):
        return "\n".join(each.text + each.remarks() for each in self.library._view().statements)


@pytest.fixture
def timed(watched, clock):
    return TimedLibrary(watched(), clock)


def test_a_new_library_has_no_questions(timed):
    assert timed.questions == []


@pytest.mark.parametrize(("block", "tag"), [("long", "[stated] "), ("short", "")])
@pytest.mark.parametrize(("choice", "stays"), [("both", True), ("latest", False)])
def test_an_earlier_value_is_kept_or_ended(timed, block, tag, choice, stays):
    timed.file("son", **{block: f"{tag}allergy: peanuts"})
    timed.file("son", **{block: f"{tag}allergy: kiwi"})
    [question] = timed.questions
    assert [(line.text, line.subject) for line in question.lines] == [
        ("allergy: peanuts", "son"),
        ("allergy: kiwi", "son"),
    ]
    assert all(word in question.text for word in ("peanuts", "kiwi", "son", "2026-11-03", *question.choices))
    shown = timed.settle("earlier", choice)
    assert ("peanuts" in shown, "kiwi" in shown, "not withdrawn" in shown) == (stays, True, False)


@pytest.mark.parametrize(("choice", "stays"), [("keep", True), ("end", False)])
def test_an_earlier_value_whose_successor_has_gone_is_asked_about(timed, choice, stays):
    timed.file("app", short="Defect: login fails")
    timed.file("app", short="Defect: export crashes")
    timed.file("app", drop='"Defect: export crashes" is fixed')
    shown = timed.settle("earlier", choice)
    assert ("login fails" in shown, "not withdrawn" in shown) == (stays, False)


@pytest.mark.parametrize(
    ("fact", "subject", "later"),
    [
        ("ramipril_dose: 7.5 mg", "mother", '[stated] "Her Ramipril is back to 5 mg"'),
        ("ramipril_dose: 7.5 mg", "mother", '[stated] "She has stopped taking Ramipril"'),
        ("ramipril_dose: 7.5 mg", "mother", "The Ramipril went down to 5mg"),
        ("ramipril_dose: 7.5 mg", "mother", "[stated] ramipril: 5 mg"),
        ("ramipril_dose: 7.5 mg", "Mamá", '[stated] "El Ramipril vuelve a 5 mg"'),
        ("medicine: Ramipril 7.5 mg", "mother", '[stated] "Her Ramipril is back to 5 mg"'),
        ("medicine: Ramipril 7.5 mg", "health", '[stated] "My mother was taken off Ramipril"'),
        ("dawka_warfaryny: 7.5 mg", "mother", '[stated] "Lekarz zmniejszył warfarynę do 3 mg"'),
        ("доза_варфарина: 7.5 мг", "mother", '[stated] "Варфарин теперь 5 мг"'),
        ("体重: 7.5 kg", "mother", '[stated] "体重が 9 kg になった"'),
    ],
)
def test_a_fact_is_shown_with_the_later_line_that_may_outdate_it_until_that_is_answered(timed, fact, subject, later):
    timed.file("mother", long=f"[stated] {fact}")
    receipt = timed.file(subject, long=later)
    assert any(fact in line.text for line in receipt.related) or any(fact in each for each in receipt.effects)
    timed.wait(900)
    words = later.removeprefix("[stated] ")
    assert f"{fact} (may be outdated by the later “{words}”)" in timed.shown
    shown = timed.settle("outdated", "end")
    assert ("7.5" in shown, words in shown) == (False, True)


def test_a_kept_fact_is_asked_about_again_only_after_a_new_line(timed):
    timed.file("mother", long="[stated] ramipril_dose: 7.5 mg")
    timed.file("mother", long='[stated] "Her Ramipril makes her cough"')
    assert "outdated" not in timed.settle("outdated", "keep")
    timed.file("mother", long='[stated] "The dose is down to 5 mg"')
    assert "down to 5 mg" in timed.only("outdated").text


def test_a_fact_far_back_in_a_large_library_keeps_its_later_line(timed):
    timed.file("mother", long="[stated] ramipril_dose: 7.5 mg")
    timed.file("mother", long='[stated] "Her Ramipril is back to 5 mg"')
    timed.file("pharmacology", long=[f"Study {number} of Ramipril was read" for number in range(300)])
    assert [line.text for line in timed.only("outdated").lines][1:] == ['"Her Ramipril is back to 5 mg"']


@pytest.mark.parametrize(
    "notes",
    [
        [("son", "allergy: peanuts"), ("mother", "allergy: penicillin"), ("Identity", "allergy: birch")],
        [("Nordwind", "hourly_rate: 95 EUR"), ("Alba", "hourly_rate: 60 EUR")],
        [("son", "allergy: peanuts"), ("son", "allergy (also): kiwi")],
        [("mother", "ramipril_dose: 5 mg"), ("mother", "eliquis_dose: 10 mg")],
        [("house", "room_1: 12 m"), ("house", "room_2: 14 m")],
        [("flat 1", "rent: 900 EUR"), ("flat 2", "rent: 700 EUR")],
    ],
)
def test_facts_that_are_plainly_about_different_things_raise_no_question(timed, notes):
    for subject, line in notes:
        timed.file(subject, long=f"[stated] {line}")
    assert timed.questions == []


@pytest.mark.parametrize(("choice", "stays"), [("keep", True), ("end", False)])
def test_an_item_that_a_later_line_may_finish_is_asked_about_once(timed, choice, stays):
    timed.file("house", short="Open: send the meter readings to the landlord")
    timed.file("house", short="The landlord has the meter readings")
    assert ("Open: send" in timed.settle("outdated", choice)) == stays


def test_one_fact_under_several_spellings_and_subjects_comes_down_to_one(timed):
    timed.file("user", long="[stated] favourite_drink: cider")
    timed.file("preferences", long="[stated] favourite_drink: cocoa")
    timed.file("user", long="[stated] favorite_drink: mint tea")
    timed.library.answer({timed.only("similar").id: "latest"})
    timed.settle("similar", "latest")
    assert [fact.value for fact in timed.library.facts().facts] == ["mint tea"]


@pytest.mark.parametrize(
    ("choice", "left"), [("both", {"5 mg", "10 mg"}), ("latest", {"10 mg"}), ("earlier", {"5 mg"})]
)
def test_a_conflict_is_settled_either_way(timed, choice, left):
    timed.library.correct("dose", "5 mg", subject="mother")
    timed.file("mother", long="[stated] dose: 10 mg")
    assert "conflict" not in timed.settle("conflict", choice)
    assert {fact.value for fact in timed.library.facts().facts} == left


@pytest.mark.parametrize(
    ("item", "kind"),
    [
        ("Open: pay the tax until 2026-11-05", "overdue"),
        ("Dentist: 2026-11-05 at 9", "passed"),
        ("Plumber: comes tomorrow", "passed"),
    ],
)
def test_an_item_whose_day_has_passed_is_asked_about_once(timed, item, kind):
    timed.file("home", short=item)
    assert timed.questions == []
    timed.wait(5)
    assert item in timed.settle(kind, "keep")
    timed.wait(5)
    assert timed.questions == []


def test_an_unconfirmed_item_is_asked_about_unless_it_is_pinned_or_coming(timed):
    timed.file("a", short="Boiler: makes a noise")
    timed.file("b", short="Gate: keep it locked (always)")
    timed.file("c", short="Wedding: 2027-06-05")
    timed.wait(29)
    assert timed.questions == []
    timed.wait(2)
    assert "Boiler" not in timed.settle("unconfirmed", "end")


@pytest.mark.parametrize(("choice", "left"), [("first", 1), ("none", 2)])
def test_a_drop_that_matched_nothing_offers_its_candidates(timed, choice, left):
    timed.file("house", short=["Open: paint the north fence", "Open: mend the south fence"])
    timed.file("house", drop="the fence is done")
    assert timed.questions[0].choices == ["first", "second", "none"]
    shown = timed.settle("drop", choice)
    assert (shown.count("Open:"), "the fence is done" in shown) == (left, False)


def test_a_waiting_drop_can_be_answered_before_any_pass(timed):
    timed.file("house", short=["Open: paint the north fence", "Open: mend the south fence"])
    timed.file("house", drop="the fence is done")
    timed.library.answer({timed.questions[0].id: "second"})
    assert (timed.questions, timed.shown.count("fence")) == ([], 1)


@pytest.mark.parametrize(("choice", "subjects"), [("same", 1), ("different", 2)])
def test_two_subjects_that_look_like_one_are_joined_or_left(timed, choice, subjects):
    timed.file("Bäckerei Lindner", short="Photos: awaited")
    timed.file("Lindner", short="Launch: postponed")
    timed.settle("subjects", choice)
    assert len({timed.library._view().core.routing.key(name) for name in ("Lindner", "Bäckerei Lindner")}) == subjects


def test_facts_come_first_and_no_line_is_in_two_questions(timed):
    timed.file("tax", short=["Open: send the tax return by 2026-11-04", "Open: send the tax receipts by 2026-11-04"])
    timed.file("tax", short="Tax return and receipts: sent")
    timed.file("son", long="[stated] allergy: peanuts")
    timed.file("son", long="[stated] allergy: kiwi")
    timed.wait(3)
    refs = [line.ref for question in timed.questions for line in question.lines]
    assert [question.kind for question in timed.questions] == ["earlier", "outdated", "overdue"]
    assert len(refs) == len(set(refs))
    assert [question.subject for question in timed.library.review(subject="The Son").questions] == ["son"]


def two_questions(timed):
    timed.file("son", long="[stated] allergy: peanuts")
    timed.file("son", long="[stated] allergy: kiwi")
    timed.file("app", short="Version: 1.0")
    timed.file("app", short="Version: 1.1")
    return [question.id for question in timed.questions]


def test_several_answers_are_one_addendum_and_say_what_they_did(timed, memory):
    allergy, version = two_questions(timed)
    before = tree(memory)
    answered = timed.library.answer({allergy: "both", version: " Latest "}, writer="phone")
    assert answered.effects == ["Kept “allergy: peanuts” (son).", "Ended “Version: 1.0” (app)."]
    assert tree(memory).keys() - before.keys() == {answered.receipt.file}
    assert timed.questions == []


@pytest.mark.parametrize(
    ("bad", "cause"),
    [({"qzzzzzz": "both"}, "No open question has the ID “qzzzzzz”"), (None, "Choose one of: both, latest")],
)
def test_one_bad_answer_files_none(timed, memory, bad, cause):
    allergy, version = two_questions(timed)
    before = tree(memory)
    with pytest.raises(BadInput, match=cause):
        timed.library.answer({allergy: "both", **(bad or {version: "yes"})})
    assert tree(memory) == before


@pytest.mark.parametrize("days", [0.01, 2])
@pytest.mark.parametrize(
    ("kind", "later", "choice"), [("earlier", "dose: 5 mg", "both"), ("outdated", "The dose is fine", "keep")]
)
def test_an_answer_counts_although_another_clock_was_ahead(timed, days, kind, later, choice):
    timed.file("mother", long="[stated] dose: 7.5 mg")
    timed.wait(days)
    timed.file("mother", long=f"[stated] {later}")
    timed.library.absorb()
    timed.wait(-days)
    timed.settle(kind, choice)
    timed.wait(5)
    assert timed.questions == []


def test_a_line_that_looks_like_structure_or_cites_another_is_ended_and_nothing_else(timed, memory):
    timed.file("home", short="Gate: keep it locked (always)")
    [gate] = [each.ref for each in timed.library._view().statements if "Gate" in each.text]
    (memory / "mem-2026-11-03T0920Z.md").write_bytes(note("odd | ## x", short=[f"## <!-- “see” (ref {gate}) -->"]))
    timed.wait(40)
    timed.library.answer({timed.questions[0].id: "end"})
    assert ("Gate" in timed.shown, "“see”" in timed.shown, timed.questions) == (True, False, [])


def pinned(timed):
    return [each.text for each in timed.library._view().statements if each.pinned]


@pytest.mark.parametrize("block", ["long", "short"])
def test_a_line_is_pinned_and_unpinned_even_within_one_instant(timed, block):
    timed.file("home", **{block: "The gate sticks"})
    [ref] = [each.ref for each in timed.library._view().statements if "gate" in each.text]
    assert timed.library.pin(ref).text == "Pinned “The gate sticks” (home)."
    assert pinned(timed) == ["- The gate sticks"]
    timed.library.unpin(ref)
    timed.library.absorb()
    assert pinned(timed) == []
    with pytest.raises(BadInput, match="No current line has the reference “k3f9xa”"):
        timed.library.pin("k3f9xa")


@pytest.mark.parametrize("block", ["long", "short"])
@pytest.mark.parametrize(("ending", "count"), [(" (always)", 2), ("", 0)])
def test_a_second_value_keeps_the_pin_of_the_first_when_both_hold(timed, block, ending, count):
    timed.file("me", **{block: f"[stated] allergy: penicillin{ending}"})
    timed.file("me", **{block: "[stated] allergy: shellfish"})
    timed.settle("earlier", "both")
    assert len(pinned(timed)) == count


def choosing(*words):
    """A model that gives each question all these answers, in turn, whatever it was offered."""

    def reply(request):
        ids = re.findall(r"^ID (\w+):", request.material, re.MULTILINE)
        return json.dumps({"answers": [{"id": id, "choice": word} for id in [*ids, "qzzzzzz"] for word in words]})

    return reply


def reviewed_by(script, timed):
    with ModelServer(script) as server:
        server.configure(Config())
        return Library(timed.library._store, Config(), clock=timed.clock).review_by_model(), server.questions


def test_a_model_settles_state_but_cannot_end_the_users_words(timed):
    allergy, _ = two_questions(timed)
    answered, [request] = reviewed_by(choosing("latest"), timed)
    assert answered.effects == ["Ended “Version: 1.0” (app)."]
    assert [question.id for question in timed.questions] == [allergy]
    assert request.material.count("- latest:") == 1


@pytest.mark.parametrize(("tag", "is_joined"), [("[stated] ", False), ("", True)])
def test_a_model_joins_no_subjects_that_hold_the_users_words(timed, tag, is_joined):
    timed.file("Lindner", long=f"{tag}The shop opens early")
    timed.file("Bäckerei Lindner", long="Launch postponed")
    answered, _ = reviewed_by(choosing("same"), timed)
    assert bool(answered.receipt) == is_joined


@pytest.mark.parametrize("word", ["pass", "delete everything"])
def test_a_model_that_passes_or_invents_files_nothing(timed, memory, word):
    two_questions(timed)
    before = tree(memory)
    answered, _ = reviewed_by(choosing(word), timed)
    assert (answered.receipt, tree(memory)) == (None, before)


def test_a_model_that_fails_files_nothing(timed):
    two_questions(timed)
    with pytest.raises(ModelError, match="Nothing was filed"):
        reviewed_by("no JSON", timed)


def test_a_model_is_given_many_questions_in_several_requests(timed):
    timed.file("jobs", short=[f"Job {number}: running" for number in range(45)])
    timed.wait(31)
    answered, requests = reviewed_by(choosing("keep"), timed)
    assert (len(answered.effects), len(requests), timed.questions) == (45, 3, [])


def test_an_item_with_none_of_a_drops_words_is_not_offered_as_like_it(library):
    library.file("club", short="Open: Audit report")
    library.file("club", drop="Open: renew registration")
    [question] = library.review().questions
    assert "No item has its words" in question.text and question.choices == ["first", "none"]
