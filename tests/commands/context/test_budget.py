"""What the context keeps when not everything fits, in lives of several shapes."""

import re

import pytest

OVERFLOW = "do not all fit"
HOBBIES = [f"hobby {letter}" for letter in "abcdefgh"]


def section(context, subject):
    return context.partition(f"\n## {subject}\n")[2].partition("\n\n")[0]


def test_the_user_their_rules_and_pinned_lines_outlast_any_amount_of_later_talk(life):
    life.on("2024-01-01")
    life.file("user", long=["[stated] name: Ines Varga", "Grew up by the sea"])
    life.file("Ines", long="Reads before bed")
    life.file("work preferences", long="[stated] Ask before deleting a branch")
    life.file("hobby a", long=[f"Filler {number}" for number in range(9)])
    life.file("hobby a", long="Wear goggles (always)", short="Key: with the porter (always)")
    life.on("2026-11-03")
    life.chatter(HOBBIES)
    for budget in 1000, 9000:
        shown = life.context(budget)
        assert all(each in shown for each in ("Varga", "the sea", "before bed", "a branch", "goggles", "the porter"))
        assert OVERFLOW not in shown


def test_a_rule_has_all_its_earlier_values_and_another_fact_the_newest_three(life):
    for number in range(12):
        life.file("preferences", long=f"[stated] rule: maxim {number:02}")
        life.file("boat", long=f"[stated] paint: shade {number:02}")
    for _ in "with room", "without":
        shown = life.context()
        assert all(f"maxim {number:02}" in shown for number in range(12))
        assert "shade 11 (earlier, not withdrawn: shade 10; shade 09; shade 08; and 8 more)" in shown
        life.chatter(HOBBIES, 3)


def test_each_of_sixty_subjects_keeps_its_fact(life):
    names = [f"client {number:02}" for number in range(60)]
    for name in names:
        life.file(name, long=["Met at the fair, over a long lunch", f"[stated] contact: agent of {name}"])
    life.chatter(names, 1)
    shown = life.context()
    assert all(f"agent of {name}" in section(shown, name) for name in names)


def test_subjects_that_get_no_line_are_still_named(life):
    names = [f"c{number:03}" for number in range(150)]
    for name in names:
        life.file(name, long=f"[stated] The people at {name} like their reports printed on both sides, and bound")
    shown = life.context()
    assert "Other subjects: " in shown and all(name in shown for name in names)


def test_one_huge_subject_does_not_crowd_out_the_small_ones(life):
    life.file("cat", long="[stated] Miso is diabetic", short="Vet: to be called")
    life.file("thesis", long="[stated] My thesis is on salt marshes")
    for batch in range(10):
        facts = [f"[stated] site_{batch}_{number}: sampled twice in spring" for number in range(40)]
        life.file("thesis", long=facts, short=[f"Core {batch}.{number}: drying" for number in range(20)])
    life.file("thesis", long="[stated] I hand it in next autumn")
    shown = life.context()
    assert all(each in shown for each in ("Miso is diabetic", "Vet: to be", "salt marshes", "next autumn", "Core 9."))
    assert len(shown.encode()) > 8800


def test_essentials_in_the_fourth_note_come_before_the_small_talk_around_them(life):
    life.chatter(["nephew", *HOBBIES], 3)
    life.file("nephew", long=["[stated] allergy: wasps", "[stated] He cannot swim"])
    life.chatter(["nephew", *HOBBIES], 3)
    life.file("nephew", long="[stated] He liked the film")
    shown = section(life.context(4000), "nephew")
    assert "allergy: wasps" in shown and "cannot swim" in shown


def test_a_profile_that_does_not_fit_is_said_not_to_and_leaves_the_rules_and_what_is_due(life):
    life.file("me", long="[stated] name: Ines Varga")
    life.file("preferences", long="[stated] Never book flights unasked")
    life.file("tax", short="Open: pay the tax by 1 November 2026")
    life.file("son", long="[stated] allergy: wasps")
    life.file("me", long=[f"[stated] In year {number} I lived somewhere else, and liked it" for number in range(300)])
    shown = life.context()
    assert all(each in shown for each in (OVERFLOW, "Varga", "flights unasked", "pay the tax", "allergy: wasps"))
    assert len(section(shown, "me")) > 6000 and re.search(r"\n\[\d+ more\]\n", section(shown, "me"))


def test_rules_that_do_not_fit_give_way_to_no_small_talk(life):
    life.file("rules", long=[f"[stated] Rule {number} is to be kept at all times" for number in range(300)])
    life.chatter(["garden"], 1)
    shown = life.context()
    assert OVERFLOW in shown and "Chatted" not in shown and "Other subjects: garden." in shown


def test_an_old_line_is_shown_with_the_latest_and_a_mark_for_those_between(life):
    life.file("father", long="[stated] He takes 5 mg of it")
    for number in range(30):
        life.file("father", long=f"[stated] At visit {number} the doctor changed the dose once again")
    life.file("father", long="[stated] He takes none of it any more")
    life.chatter(HOBBIES, 2)
    while questions := life.library.review().questions:  # They would take a part of the budget.
        life.library.answer({question.id: "keep" for question in questions})
    for budget in 2000, 4000:
        shown = section(life.context(budget), "father")
        assert re.search(r"5 mg.*\n\[\d+ more\]\n.*none of it", shown, re.DOTALL)
        assert sum(map(int, re.findall(r"\[(\d+) more", shown))) + shown.count("[stated]") == 32


def test_what_is_due_stands_by_date_and_what_has_passed_is_the_first_to_go(life):
    life.on("2026-10-01")
    life.file("tax", short="Open: pay the tax by 20 October 2026")
    life.file("trip", short=["Ferry: 3 December 2026", "Train: 10 November 2026", "Museum: 5 October 2026"])
    life.file("job", long="[stated] rate: 80 from 1 January 2027")
    life.on("2026-11-03")
    shown = life.context()
    assert section(shown, "Overdue and coming up").splitlines() == [
        "- Open: pay the tax by 20 October 2026 (tax, 2026-10-01; overdue since 2026-10-20)",
        "- Train: 10 November 2026 (trip, 2026-10-01; coming 2026-11-10)",
        "- Ferry: 3 December 2026 (trip, 2026-10-01; coming 2026-12-03)",
        "- [stated] rate: 80 from 1 January 2027 (job, 2026-10-01; coming 2027-01-01)",
    ]
    assert "- Museum: 5 October 2026 (2026-10-01; its date, 2026-10-05, has passed)" in shown
    life.chatter(HOBBIES)
    crowded = life.context()
    assert section(crowded, "Overdue and coming up") == section(shown, "Overdue and coming up")
    assert "- Museum" not in crowded


def test_live_state_comes_before_stale(life):
    life.on("2026-01-01")
    life.file("shed", short=[f"Old worry {number}: never looked at again" for number in range(40)])
    life.on("2026-11-03")
    life.file("boat", short=[f"Fresh job {number}: under way" for number in range(40)])
    shown = life.context(2100)
    assert shown.count("Fresh job") == 40 and 0 < shown.count("Old worry") < 40


def test_the_subject_of_the_working_directory_gets_more_than_its_share(life, tmp_path):
    life.chatter(HOBBIES)
    elsewhere, there = (life.context(directory=tmp_path / name) for name in ("other", "Hobby-C"))
    assert section(there, "hobby c").count("Chatted") > 2 * section(elsewhere, "hobby c").count("Chatted") > 0


@pytest.mark.parametrize("subject", [None, "clinic"])
def test_at_every_budget_a_line_has_its_heading_and_its_remarks(life, subject):
    for value in "old " * 3, "new " * 200:
        life.clock.sleep(60)
        life.library.file_addendum(f"## -> long | clinic\n**Never do these:**\n- [stated] errand: {value}\n")
    life.file("clinic", short=[f"Room {number}: 片付け中" for number in range(30)])
    seen = set()
    for budget in (1, 40, *range(150, 3500, 67)):
        shown = life.context(budget, subject=subject)
        if line := re.search(r"(.*)\n *- \[stated\] errand: new(.*)", shown):
            assert line[1] == "- Never do these:" and "(earlier, not withdrawn: old old old)" in line[2]
            seen.add("cut" if "[…]" in line[2] else "whole")
    assert seen == {"cut", "whole"}


def test_with_just_enough_room_nothing_is_left_out(life):
    life.file("me", long="[stated] " + "A long story. " * 200)
    life.chatter(HOBBIES, 2)
    whole = life.context(10**6)
    assert whole.count("Chatted") == 96 and whole.endswith("Left out: nothing that is current.\n")
    assert life.context(len(whole.encode())) == whole
    assert life.library.context(len(whole.encode()) - 1).left_out


def test_first_words_come_with_the_latest_on_what_they_name(life):
    life.file("father", long="[stated] Il prend de la warfarine chaque soir")
    for number in range(30):
        words = "La Warfarine est arrêtée" if number == 15 else f"Nous avons parlé du jardin, le jour {number}"
        life.file("father", long=f"[stated] {words}")
    life.chatter(HOBBIES, 2)
    shown = section(life.context(2500), "father")
    assert "de la warfarine" in shown and "est arrêtée" in shown and "le jour 14" not in shown
