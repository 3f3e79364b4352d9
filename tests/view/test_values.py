"""A value ends only when somebody says so, in the record and in state alike, whenever the passes fall."""

import os
import shutil
from datetime import timedelta

import pytest

from memlib import BadInput, Config, Library
from memlib.format.names import addendum_name
from tests.support import SAMPLES, note
from tests.view.life import LONG, SHORT, Life

both_layers = pytest.mark.parametrize("layer", ["long", "short"])


def say(life, layer, *lines, subject="son"):
    for line in lines:
        life.file(subject, **{layer: line})


@both_layers
@pytest.mark.parametrize("key", ["allergy", "Allergie", "過敏", "Defect"])
def test_a_second_value_leaves_the_first_in_sight_and_is_never_called_a_correction(life, layer, key):
    say(life, layer, f"[stated] {key}: peanuts", f"[stated] {key}: kiwi", f"[stated] {key}: cats")
    assert life.shown() == [f"son: {key}: cats < kiwi < peanuts"]
    assert "peanuts" in life.library.context().text
    assert [question.kind for question in life.library.review().questions] == ["earlier"]
    assert "**Corrected" not in life.text(LONG) and "is now" not in life.text(LONG)


@both_layers
def test_a_key_belongs_to_its_subject_and_the_users_names_are_one(life, layer):
    for subject, value in [("son", "peanuts"), ("mother", "penicillin"), ("Identity", "birch"), ("me", "dust")]:
        say(life, layer, f"[stated] allergy (now): {value}", subject=subject)
    assert sorted(line.rpartition(" ")[2] for line in life.shown()) == ["dust", "peanuts", "penicillin"]


@both_layers
@pytest.mark.parametrize(
    "dress",
    [
        "Home (NOW): {}",
        "**home (Now):** {}",
        "**home** (now): {}",
        "home *(now)*: {}",
        "home(now) : {}",
        "home（now）：{}",
    ],
)
def test_a_marker_is_read_in_any_case_and_dress(life, layer, dress):
    say(life, layer, "[stated] home: Ely", "[stated] home: Bath", f"[stated] {dress.format('York')}")
    assert life.shown() == [f"son: {dress.format('York')}"]


@both_layers
@pytest.mark.parametrize(
    ("lines", "shown"),
    [
        (["pet: cat", "pet (ALSO): dog"], ["pet (ALSO): dog", "pet: cat"]),
        ([["pet: cat", "pet: dog"]], ["pet: cat", "pet: dog"]),
        (["pet: cat", ["pet: dog", "pet: eel"]], ["pet: cat", "pet: dog", "pet: eel"]),
        (["pet: cat", ["pet (now): dog", "pet (now): eel"]], ["pet (now): dog", "pet (now): eel"]),
        (["pet: cat", "pet: dog", "pet (also): dog"], ["pet (also): dog", "pet: cat"]),
        (["pet: cat", "pet: dog", "pet (also): cat"], ["pet (also): cat", "pet: dog"]),
        (["pet: cat", "pet: dog", "pet (now): dog"], ["pet (now): dog"]),
        (["pet: cat", "pet: dog", "pet: cat"], ["pet: cat < dog"]),
        (["pet: cat", "pet (also): dog", "pet: cat"], ["pet (also): dog", "pet: cat"]),
        (["pet: cat\n- shy", "pet: cat", "pet (now): dog"], ["pet (now): dog"]),
        (["dose: .5 mg", "dose: 5 mg"], ["dose: 5 mg < .5 mg"]),
    ],
)
def test_lists_and_repeats(life, layer, lines, shown):
    for each in lines:
        say(life, layer, [f"[stated] {line}" for line in ([each] if isinstance(each, str) else each)])
    assert life.shown() == [f"son: {line}" for line in shown]


@both_layers
@pytest.mark.parametrize(
    ("value", "ending", "ends"),
    [
        *[("metformin", "Metformin.", True), ("metformin 500 mg twice a day", "metformin", True)],
        *[("metformin", "metformin, stopped in May", True), ("metformin (Glucophage)", "metformin", True)],
        *[("peanuts", "peanut oil", False), ("peanut oil", "peanuts", False), ("peanuts, kiwi", "peanuts", False)],
        *[("metformin 500 mg and aspirin", "metformin", False), ("metformin", "", False)],
    ],
)
def test_no_longer_ends_only_the_value_that_it_names(life, layer, value, ending, ends):
    say(life, layer, f"[stated] takes: {value}", "[stated] takes: zinc", f"[stated] takes (No Longer): {ending}")
    assert ("son: takes: zinc" if ends else f"son: takes: zinc < {value}") in life.shown()
    assert all("longer" not in fact.value for fact in life.library.facts().facts)


@both_layers
def test_a_marker_on_an_untagged_line_ends_untagged_lines(life, layer):
    say(life, layer, "port: 80", "port (now): 8080", "host: a", "host (also): b", "host (no longer): a")
    assert [line for line in life.shown() if "longer" not in line] == ["son: host (also): b", "son: port (now): 8080"]


def test_an_untagged_marker_leaves_the_users_fact_and_stays_in_sight_itself(life):
    say(life, "long", "[stated] home: Ely", "home (now): Bath")
    assert life.shown() == ["son: home (now): Bath", "son: home: Ely"]
    say(life, "long", "[stated] home (now): York")
    assert life.shown() == ["son: home (now): York"]


@both_layers
@pytest.mark.parametrize("line", ["home: Bath", "home (now): Bath", "home (no longer): Ely"])
def test_an_inference_never_moves_what_the_user_said(life, layer, line):
    say(life, layer, "[stated] home: Ely", f"[inferred] {line}")
    assert "son: home: Ely" in life.shown()


DISTILLED = "\nsaid: “it is 10 mg” (turn 3)"


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("[stated] dose: 10 mg", ["dose: 5 mg ! 10 mg"]),
        ("[stated] dose (now): 10 mg", ["dose (now): 10 mg"]),
        ("[stated] dose (also): 10 mg", ["dose (also): 10 mg", "dose: 5 mg"]),
        ("[stated] dose (no longer): 5 mg", ["dose (no longer): 5 mg"]),
        ("[stated] dose: 5 mg", ["dose: 5 mg"]),
        (f"[stated] dose (now): 10 mg{DISTILLED}", ["dose: 5 mg ! 10 mg"]),
        *[("[inferred] dose: 10 mg", ["dose: 5 mg"]), ("[inferred] dose (also): 10 mg", ["dose: 5 mg"])],
        ("[corrected] dose: 10 mg", ["dose: 10 mg"]),
    ],
)
def test_what_a_later_line_does_to_a_correction(life, line, shown):
    say(life, "long", "[stated] dose: 7.5 mg")
    life.correct("dose", "5 mg")
    say(life, "long", line)
    assert life.shown() == [f"son: {each}" for each in shown]


def test_a_correction_outranks_what_was_said_before_it_and_is_imported_after_it(life):
    life.correct("dose", "5 mg", subject="son")
    life.write("---\nsaid: 2023-01-01T10:00:00Z\nsource: export\n---\n## -> long | son\n- [stated] dose (now): 9 mg\n")
    assert life.shown() == ["son: dose: 5 mg"]


@pytest.mark.parametrize("key", ["job", "Note", "decision", "plan"])
def test_any_short_key_is_a_fact(life, key):
    say(life, "long", f"[stated] {key}: nurse")
    assert life.correct(key, "teacher").replaced == ["nurse"]
    assert life.shown() == [f"son: {key}: teacher"]


def test_a_value_that_was_ended_does_not_come_back_through_a_repeat(life):
    say(life, "long", "[stated] allergy: Kiwi", "[stated] allergy: kiwi.", "[inferred] allergy: KIWI")
    life.file("son", drop=life.ref("kiwi."))
    assert life.shown() == []


# Headings


HEADED = "## -> {} | family\n### Mia\n- [stated] phone: 111\n### Leo\n- [stated] phone: 222\n"


@both_layers
def test_a_correction_finds_its_heading_and_stays_under_it(life, layer):
    life.write(HEADED.format(layer))
    with pytest.raises(BadInput, match="Several headings have phone: Mia, Leo"):
        life.correct("phone", "333")
    assert life.correct("phone", "333", subject="leo").replaced == ["222"]
    assert life.shown() == ["family › Leo: phone: 333", "family › Mia: phone: 111"]


@both_layers
def test_only_a_marker_reaches_under_a_heading(life, layer):
    life.write(f"## -> {layer} | family\n**Mia:**\n- [stated] phone: 111\n- [stated] town: Ely\n")
    say(life, layer, "[stated] phone: 222", "[stated] town (now): Bath", subject="family")
    shown = life.shown()
    assert {"family › Mia: phone: 111", "family: phone: 222"} < set(shown)
    assert [line.rpartition(" ")[2] for line in shown if "town" in line] == ["Bath"]


@both_layers
def test_a_list_stays_under_its_lead_in_whatever_is_filed_later(life, layer):
    say(life, layer, ["Never:", "Refund", "Drink: coffee"], "Buy stamps", ["Never:", "Refund", "Cancel"])
    say(life, layer, ["Do:", "Refund"], "Drink: tea", ["[stated] House rules:", "Upstairs:", "No shoes"])
    assert life.shown() == [
        *["son › Do: Refund", "son › Never: Cancel", "son › Never: Drink: coffee", "son › Never: Refund"],
        *["son › Upstairs: No shoes", "son: Buy stamps", "son: Drink: tea", "son: House rules:"],
    ]


def test_a_deeper_heading_of_a_later_note_does_not_come_to_stand_under_an_earlier_notes(life):
    for heading in ("### Mia", "**Never:**", "#### Shed", "### Leo", "Do:"):
        life.write(f"## -> short | son\n{heading}\n- one\n")
    assert life.shown() == [f"son › {heading}: one" for heading in ("Do", "Leo", "Mia", "Never", "Shed")]


def test_a_list_that_a_person_wrote_in_state_keeps_its_lead_in(life):
    life.edit(SHORT, "## Carried up", "## shop\n\n**Off limits:**\n- Refund\n- Price: cut it\n\n## Carried up")
    say(life, "short", "Price: 5", "Refund", subject="shop")
    assert life.shown() == ["shop › Off limits: Price: cut it", "shop › Off limits: Refund", "shop: Price: 5"]


def test_a_lead_in_leaves_state_with_the_last_of_its_list(life):
    say(life, "short", ["To pack:", "the tent"])
    life.file("son", drop='"the tent"')
    assert life.shown() == [] and "To pack" not in life.text(SHORT)


def test_ending_a_line_leaves_the_same_words_under_another_heading_or_subject(life):
    life.write("## -> long | a\n### Mia\n- Booked\n### Leo\n- Booked\n\n## -> long | b\n### Mia\n- Booked\n")
    life.file("a", drop=next(each.ref for each in life.statements() if (each.subject, each.heading) == ("a", "Mia")))
    assert life.shown() == ["a › Leo: Booked", "b › Mia: Booked"]


# Time


def test_a_value_from_a_date_is_coming_until_that_day(life):
    say(life, "long", "[stated] rent: 800", "[stated] rent (now): 900 from 1 April 2024")
    assert life.shown() == ["son: rent (now): 900 from 1 April 2024", "son: rent: 800"]
    assert [fact.starts for fact in life.library.facts().facts] == [None, "2024-04-01"]
    life.wait(31)
    assert life.shown() == ["son: rent (now): 900 from 1 April 2024"]
    assert [fact.starts for fact in life.library.facts().facts] == [None]


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("rent (now): 850", ["rent (now): 900 from 1 April < 850"]),
        ("rent (now): 950 from 2 April", ["rent (now): 950 from 2 April"]),
        ("rent (no longer): 900", ["rent (no longer): 900", "rent: 800"]),
    ],
)
def test_a_coming_value_erases_nothing_that_was_said_after_it(life, line, shown):
    say(life, "long", "[stated] rent: 800", "[stated] rent (now): 900 from 1 April", f"[stated] {line}")
    life.wait(40)
    assert life.shown() == [f"son: {each}" for each in shown]


@pytest.mark.parametrize("hours", [1, 9, 23])
def test_a_note_stamped_hours_ahead_does_not_outrank_what_arrives_after_it(life, hours):
    path = life.memory / addendum_name(life.clock.now() + timedelta(hours=hours))
    path.write_bytes(note("son", long=["[stated] home (now): Ely"], short=["Train: late", "Ring the school"]))
    os.utime(path, (life.clock.now().timestamp(),) * 2)
    life.wait(0)
    life.file("son", long="[stated] home (now): Bath", short="Train (now): on time", drop='"Ring the school"')
    assert life.shown() == ["son: Train (now): on time", "son: home (now): Bath"]


def test_an_earlier_item_lapses_after_thirty_days_and_the_users_own_is_carried_up_with_its_reference(life):
    for line in ("[stated] Dentist: Dr Ash", "Dentist: Dr Elm", "Dentist: Dr Oak (always)", "Dentist: Dr Yew"):
        life.write(f"## -> short | kids\n### Mia\n- {line}\n")
    ref = life.ref("Dr Ash")
    life.wait(30)
    assert life.shown() == ["kids › Mia: Dentist: Dr Yew < Dr Oak (always) < Dr Elm < Dr Ash"]
    life.wait(1)
    assert life.shown() == ["kids › Mia: Dentist: Dr Yew < Dr Oak (always)", "lapsed kids › Mia: Dentist: Dr Ash"]
    assert life.ref("Dr Ash") == ref and "Dr Ash" in life.library.context(subject="kids").text


@pytest.mark.parametrize(
    "ending", [{"short": "Home (now): Bath"}, {"short": "Home (no longer): Ely"}, {"drop": '"Home: Ely" is over'}]
)
def test_a_value_that_has_lapsed_can_still_be_ended(life, ending):
    for subject in ("son", "mother"):
        say(life, "short", "[stated] Home: Ely", "Home: Bath", subject=subject)
    life.wait(40)
    life.file("son", **ending)
    assert [line for line in life.shown() if "Ely" in line] == ["lapsed mother: Home: Ely"]
    assert life.text(SHORT).count("[stated] Home: Ely") == 2


@pytest.mark.parametrize(
    "lines",
    [
        *("Open: pay the tax", "**TODO:** tax", "[ ] tax", "Noch offen: Steuer", "Tax still open: the form"),
        *("Pay tax", "File the tax form", "TODO tax", "Open — tax", "Pendiente: impuesto", "Tax to-do: form"),
        ["Open tasks:", "tax"],
    ],
)
def test_an_open_task_never_lapses(life, lines):
    *lead_in, line = [lines] if isinstance(lines, str) else lines
    say(life, "short", [*lead_in, f"{line} until 5 March 2024"], [*lead_in, f"{line} for the shop"])
    life.wait(400)
    assert "until 5 March 2024" in "".join(life.shown())


def test_an_open_task_whose_day_has_passed_is_overdue_and_other_items_end_with_their_day(life):
    say(life, "short", "Open: pay the tax until 5 March 2024", "Water is off until 5 March 2024")
    say(life, "short", "[stated] Away until 5 March 2024")
    life.wait(5)
    assert life.shown() == ["lapsed son: Away until 5 March 2024", "son: Open: pay the tax until 5 March 2024"]
    assert life.library.state()[0].items[0].timing == "overdue"


# Drops and ticks


@pytest.mark.parametrize("drop", ['"Call the roofer" - done', "Call the roofer", "„call the Roofer.“ erledigt"])
def test_a_drop_that_quotes_an_item_reaches_it_under_the_wrong_subject(life, drop):
    say(life, "short", ["Call the roofer", "Call the bank"], subject="house")
    say(life, "short", "Buy shoes")
    life.file("son", drop=drop)
    assert life.shown() == ["house: Call the bank", "son: Buy shoes"]


@pytest.mark.parametrize("drop", ["roofer: done", '"Call the roofer" is still open', '"Call the bank" done'])
def test_a_drop_under_the_wrong_subject_needs_the_exact_words_of_one_item(life, drop):
    say(life, "short", ["Call the roofer", "Call the bank"], subject="house")
    say(life, "short", "Call the bank", subject="shop")
    life.file("son", drop=drop)
    assert len(life.shown()) == 3


def test_a_drop_by_reference_that_arrives_twice_leaves_the_same_words_under_another_subject(life):
    say(life, "short", "Call the bank")
    drop = f"## -> drop-from-short | son\n- “Call the bank” (ref {life.ref('bank')})\n"
    say(life, "short", "Call the bank", subject="shop")
    life.write(drop)
    life.write(drop)
    assert life.shown() == ["shop: Call the bank"]


@pytest.mark.parametrize(
    ("drop", "shown"),
    [
        ('"Defect: login page" fixed', "son: Defect: export button"),
        ("Defect: login page fixed", "son: Defect: export button"),
        ("the login page was fixed", "son: Defect: export button"),
        ('"Defect: export button" fixed', "earlier son: Defect: login page"),
    ],
)
def test_a_drop_ends_one_value_of_a_label(life, drop, shown):
    say(life, "short", "Defect: login page", "Defect: export button")
    life.file("son", drop=drop)
    assert life.shown() == [shown]
    say(life, "short", "Defect (now): none")
    assert life.shown() == ["son: Defect (now): none"]


@pytest.mark.parametrize("line", ["[ ] Dentist: book it", "Dentist: book it", "[stated] Dentist: book it"])
def test_an_item_that_is_ticked_is_closed(life, line):
    say(life, "short", line, "[ ] Post the form")
    life.library.absorb()
    life.edit(SHORT, f"- {line}", f"- [X] {line.removeprefix('[ ] ')}")
    say(life, "short", "Dentist: 5 May", "[x] Post the form")
    assert life.shown() == ["son: Dentist: 5 May"]
    assert "[x]" not in life.text(SHORT).lower().partition("## carried")[0]


@pytest.mark.parametrize(
    "item",
    [
        *("* Plan b: one", "1. Plan b: one", "Plan b: one\nand more", "- Plan b: one\n  - two\n\n  three"),
        *("> Plan b: one", "- Plan b: one\n  ```\n  code\n  ```", "- Plan b: one <!-- as of 2020-01-01T00:00:00Z -->"),
        *("- Plan b: one\n  - earlier (2024-02-29): Plan b: zero", "- earlier (2024-02-29): Plan b: one"),
    ],
)
def test_an_item_of_any_shape_stays_in_sight_when_another_follows_it(life, item):
    life.write(f"## -> short | son\n{item}\n")
    life.write("## -> short | son\nPlan b: two\n")
    say(life, "short", "Plan b: three")
    life.shown()
    assert all(word in life.library.context(subject="son").text for word in ("one", "two", "three"))


# What the reads say


def test_history_words_nothing_as_ended_that_nobody_has_ended(life):
    say(life, "long", *(f"[stated] allergy: {value}" for value in ("peanuts", "peanuts", "kiwi")))
    life.correct("dose", "5 mg", subject="son")
    say(life, "long", "[stated] dose: 10 mg")
    allergy, dose = life.library.history("allergy"), life.library.history("dose")
    assert [(value.status, value.earlier, value.repeated) for value in allergy.values] == [
        *[("replaced", False, True), ("replaced", True, False), ("current", False, False)]
    ]
    assert [(value.status, value.in_conflict) for value in dose.values] == [("current", True), ("blocked", True)]
    assert [word for word in ("replaced", "blocked") if word in allergy.text + dose.text] == []
    [fact, _] = life.library.facts().facts
    assert (fact.earlier, fact.remarks) == (["peanuts"], " (earlier, not withdrawn: peanuts)")


@pytest.mark.parametrize(("edit", "edited"), [("- [stated] berth: 4", True), ("* \\[stated\\] berth: 45", False)])
def test_history_gives_the_note_of_a_value_that_was_edited_by_hand(life, edit, edited):
    name = life.file("boat", long="[stated] berth: 45").file
    life.library.absorb()
    life.edit(LONG, "- [stated] berth: 45", edit)
    history = life.library.history("berth")
    assert [(value.note, value.note_is_missing, value.edited) for value in history.values] == [(name, False, edited)]
    assert ("edited: by hand" in history.text, "not found" in history.text) == (edited, False)


def test_facts_and_history_give_days_in_the_users_zone(memory):
    Config().set("timezone", "Asia/Tokyo")
    library = Library.open(memory)
    library.file_addendum("---\nsaid: 2024-10-03T22:30:00Z\n---\n## -> long | trip\n- [stated] ferry: booked\n")
    assert library.facts().facts[0].date == "2024-10-04"
    assert "2024-10-04 07:30+09:00" in library.history("ferry").text


def test_entries_say_how_each_line_stands_and_leave_out_answers(life):
    say(
        life,
        "long",
        "[stated] pet: cat",
        "[stated] pet: dog",
        "[stated] home: Ely",
        ["Never:", "Shout (always)", "Run"],
    )
    life.library.absorb()
    life.file("son", long="[stated] home (now): Bath", drop=life.ref("Run"))
    for _ in range(2):
        lines = {line.text.rpartition(": ")[2]: line for entry in life.library.entries() for line in entry.items}
        assert [text for text, line in lines.items() if line.ended] == ["- Run", "Ely"]
        assert (lines["cat"].is_earlier, lines["dog"].earlier, lines["dog"].ref) == (True, ["cat"], life.ref("dog"))
        assert (lines["- Shout (always)"].heading, lines["- Shout (always)"].pinned) == ("Never", True)
        assert not any("[answer]" in line.text for line in lines.values())
        life.library.absorb()


def test_a_library_of_an_earlier_release_shows_what_that_hid_on_a_guess(tmp_path):
    shutil.copytree(SAMPLES / "released" / "guessed", tmp_path / "guessed")
    life = Life(tmp_path / "guessed" / "Memory")
    life.clock.time = life.clock.time.replace(year=2026, month=4)
    assert {
        *("son: allergy: sesame < peanuts", "mother: allergy: penicillin", "Identity: allergy: birch pollen"),
        *("garden: hedge: beech < yew", "garden: bed_height: 60 cm", "lapsed : Release: on hold for the audit"),
    } < set(life.shown())
    assert "on hold for the audit" in life.library.context().text
    life.file("app", drop=life.ref("on hold"))
    assert "on hold" not in "".join(life.shown())


# Upkeep


def unsettled(life):
    """Leave an earlier fact and item, an answer, a report and a lapsed line in the files."""
    say(life, "short", "[stated] Home: Ely", "Home: Bath")
    life.wait(40)
    say(life, "long", "[stated] pet: cat", "[stated] pet: dog", "Keeps a diary")
    say(life, "short", "Dentist: Dr Ash", "Dentist: Dr Elm", ["Never:", "Ring the plumber", "Pay the plumber"])
    life.file("son", drop=["plumber: done", life.ref("diary")])
    life.library.pin(life.ref("Dr Elm"))
    return life.shown()


def as_a_formatter_would(life):
    for name in (LONG, SHORT):
        text = (
            life.text(name).replace("\n  - earlier (", "\n\n    *   earlier \\(").replace("): Dentist", "\\): Dentist")
        )
        (life.memory / name).write_bytes(text.replace("\n- ", "\n* ").replace("\n", "\r\n").encode())


@pytest.mark.parametrize("touch", [lambda life: None, as_a_formatter_would])
def test_what_is_unsettled_survives_upkeep(life, touch):
    shown, refs = unsettled(life), sorted(each.ref for each in life.statements())
    assert len(shown) == 7
    touch(life)
    assert (life.shown(), sorted(each.ref for each in life.statements())) == (shown, refs)
    life.library.split("son")
    assert "> **Later value" in life.text("03-son.md") and "Later value" not in life.text(LONG)
    life.library.undo()
    shutil.copy(life.memory / SHORT, life.memory / "02-short-term (conflicted copy).md")
    shutil.copy(life.memory / LONG, life.memory / "01-long-term (conflicted copy).md")
    life.library.doctor(fix=True, agree=True)
    assert (life.shown(), life.library.doctor().findings) == (shown, [])
    say(life, "short", "Dentist: Dr Oak")
    assert "son: Dentist: Dr Oak < Dr Elm < Dr Ash" in life.shown()
    life.library.undo()
    assert "son: Dentist: Dr Oak < Dr Elm < Dr Ash" in life.shown()


def test_an_alias_keeps_earlier_values_pins_and_the_references_that_were_given_out(life):
    unsettled(life)
    ash = life.ref("Dr Ash")
    life.library.alias("son", "Emil")
    assert "Emil: Dentist: Dr Elm < Dr Ash" in life.shown()
    assert [each.value for each in life.statements() if each.pinned] == ["Dr Elm"]
    life.write(f"## -> drop-from-short | Emil\n- gone (ref {ash})\n## -> short | Emil\n- Home (now): York\n")
    assert [word for word in ("Dr Ash", "Ely") if word in "".join(life.shown())] == []


@pytest.mark.parametrize("name", [SHORT, "02-short-term (conflicted copy).md"])
def test_doctor_restores_state_from_before_a_value_was_followed_with_each_value_once(life, name):
    say(life, "short", "[stated] Home: Ely", "Dentist: Dr Ash")
    life.library.absorb()
    old = life.text(SHORT)
    say(life, "short", "Home: Bath")
    life.wait(40)
    say(life, "short", "Dentist: Dr Elm", "Dentist: Dr Oak")
    shown = life.shown()
    (life.memory / name).write_bytes(old.encode())
    life.library.doctor(fix=True, agree=True)
    assert (life.shown(), life.library.doctor().findings) == (shown, [])


def test_a_line_that_is_promoted_keeps_its_heading(life):
    life.write("## -> short | shop\n**Off limits:**\n- [stated] Refund an invoice\n")
    life.library.absorb()
    life.wait(60)
    life.library.retire(promote="all")
    assert life.shown() == ["shop › Off limits: Refund an invoice"] and "Refund" in life.text(LONG)
