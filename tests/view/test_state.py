"""What a note's items and drops do to the items that are in state."""

import re
from datetime import UTC, date, datetime

import pytest

from memlib.commands.search.passages import of_state
from memlib.format.document import Document
from memlib.format.manifest import Change
from memlib.format.splices import splices_for
from memlib.format.state import full_name, read_state
from memlib.passes.audit import audit_file
from memlib.view.state import CurrentState
from tests.format.passes import LATER_NOTE, LONG, NOTE, SHORT, kept
from tests.support import note
from tests.view.notes import NOW, ROUTING, named, on


def applied(stored, *notes, subject="Kitchen"):
    lines = ["# State", "**Last absorbed:** 2026-10-10", f"## {subject}", *stored]
    state = CurrentState(read_state(lines), ROUTING)
    for each in notes:
        state.apply(each)
    return state


def live(state):
    return [text for entry in state.entries.values() for _, text in entry.live()]


@pytest.mark.parametrize("label", ["Tile order:", "**tile order:**", "**Tile-order**:", "[inferred] TILE ORDER:"])
def test_a_later_item_stands_above_the_one_with_its_label(label):
    state = applied(["- Tile order: placed", "- Hob: chosen"], on(11, short=[f"{label} here"]))
    assert (live(state), state.departures) == ([f"- {label} here", "- Hob: chosen"], [])
    assert state.entries["kitchen"].slots[0].earlier == (("- Tile order: placed", date(2026, 10, 10)),)


@pytest.mark.parametrize(
    "label",
    [
        *("Open", "TODO", "Next steps", "Note", "Decision", "Open question", "Noor said", "Appointment", "Gift idea"),
        *(
            "Question for Tom",
            "Not yet done",
            "Tried",
            "Ask Tom",
            "Call Mum",
            "Friday",
            "Offen",
            "Pendiente",
            "À faire",
        ),
        *("Задача", "待办", "メモ"),
    ],
)
def test_a_kind_label_replaces_nothing(label):
    assert len(live(applied([f"- {label}: one"], on(11, short=[f"{label}: two"])))) == 2


def test_a_label_belongs_to_its_subject_under_any_alias():
    notes = on(11, "slackwater", short=["Build: 42"]), on(12, "garden", short=["Build: shed"])
    assert live(applied(["- Build: 41"], *notes, subject="Tide app")) == ["- Build: 42", "- Build: shed"]


def test_items_written_together_under_one_label_are_a_list():
    assert len(live(applied([], on(11, short=["Guest: Ana", "Guest: Bo"]), on(12, short=["Guest: Cy"])))) == 3


def test_a_repeat_only_refreshes_the_time():
    state = applied(["* Water is off"], on(12, short=["Water is off."]), on(11, short=["Water is off."]))
    assert [(slot.text, slot.time.day) for slot in state.entries["kitchen"].slots] == [("* Water is off", 12)]


@pytest.mark.parametrize("blocks", [{"short": ["Tile order: placed"]}, {"drop": ["Tile order: done"]}])
def test_a_late_note_never_removes_a_newer_item(blocks):
    state = applied(["- Tile order: here"], on(9, **blocks))
    assert (live(state)[0], state.departures) == ("- Tile order: here", [])
    assert "may be older" in state.notices[0].text


@pytest.mark.parametrize("stamp", ["2031-01-01T0000Z", "2026-13-40T2500Z"])
def test_fault_20_a_guessed_date_is_flagged_and_does_not_win(stamp):
    honest = named("2026-11-03T0800Z", note("kitchen", short=["Tile order: here"]))
    guessed = named(stamp, note("kitchen", short=["Tile order: placed"]))
    state = applied([], honest, guessed)
    assert (guessed.guessed, guessed.time) == (True, NOW)
    assert live(state) == ["- Tile order: here", "- Tile order: placed"]
    assert [notice.file for notice in state.notices] == [guessed.name]


def test_fault_20_a_name_taken_at_midnight_rolls_to_the_next_utc_day():
    with kept({"mem-2026-11-03T2359Z.md": note("boat", short=["Moored."])}) as library:
        library.clock.time = datetime.fromisoformat("2026-11-04T12:59+13:00")
        assert library.library.file("boat", long=["Sold."]).file == "mem-2026-11-04T0000Z.md"
        library.absorb()
        assert library.record().marked[0].time == datetime(2026, 11, 3, 23, 59, tzinfo=UTC)


def test_an_unclear_drop_removes_nothing_and_is_reported():
    state = applied(["- Ring the plumber", "- Pay the plumber"], on(11, drop=["plumber: done"]))
    assert live(state) == ["- Ring the plumber", "- Pay the plumber", "- Reported as resolved: plumber: done"]
    assert (len(state.unmatched), len(state.notices)) == (1, 1)


def test_a_note_cannot_drop_what_it_adds():
    state = applied(["- Tile order: placed"], on(11, short=["Tile order: here"], drop=["Tile order: done"]))
    assert live(state) == ["- Tile order: here"]


@pytest.mark.parametrize(("today", "left"), [(20, 1), (21, 0)])
def test_an_item_stays_through_its_until_date(today, left):
    state = applied(["- Water is off until 20 October"])
    state.expire(date(2026, 10, today))
    assert len(live(state)) == left


def test_a_carry_block_is_one_quoted_item_that_never_expires():
    text = b"Subject: kitchen\n## -> carry | ledger.md\n## Row 4\n- Free until 12 October 2026\n"
    state = applied([], named("2026-10-11T1200Z", text))
    state.expire(NOW.date())
    assert live(state) == ["> **Carry to** ledger.md\n>\n> ## Row 4\n> - Free until 12 October 2026"]


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_stated_item_that_leaves_is_carried_up_unless_the_record_has_it(is_recorded):
    line = "[stated] Skip day: Monday"
    with kept({NOTE: note("kitchen", short=[line], long=[line if is_recorded else "Other."])}) as library:
        library.absorb()
        library.absorb({LATER_NOTE: note("kitchen", short=["Skip day (now): Friday"])})
        assert [item.text for item in library.state().carried_up.items] == ([] if is_recorded else [f"- {line}"])
        assert (library.text(LONG) + library.text(SHORT)).count(line) == 1


@pytest.mark.parametrize("label", ["Build", "Design review", "Electrician", "Dentist appointment", "Email address"])
def test_a_label_that_names_one_thing_is_followed(label):
    assert live(applied([f"- {label}: one"], on(11, short=[f"{label}: two"]))) == [f"- {label}: two"]


@pytest.mark.parametrize(("drop", "left"), [("Gift idea: scarf", 0), ("Gift idea: book", 1)])
def test_a_drop_needs_more_than_a_label_that_many_items_may_have(drop, left):
    assert live(applied(["- Gift idea: scarf"], on(11, drop=[drop]))).count("- Gift idea: scarf") == left


def grouped(library):
    items = ((entry.subject, item) for entry in library.state().entries for item in entry.items)
    texts = (
        (full_name(subject, item.group), re.sub(r"\n  - earlier \S+ ", " < ", item.text)) for subject, item in items
    )
    return [(name, text) for name, text in texts if text.startswith("- ")]


@pytest.mark.parametrize("each_alone", [False, True])
def test_an_item_under_a_sub_heading_replaces_only_that_names(each_alone):
    blocks = ["### Mia\n- Dentist: 5 Jan", "### Leo\n- Dentist: 5 Jan", "### Mia\n- Shoes: small", "- Dentist: moved"]
    blocks += ["### Leo\n- Dentist: 9 Jan\n- Shoes: new"]
    with kept({SHORT: "# State\n"}) as library:
        for day, block in enumerate(blocks, 1):
            library.write({f"mem-2026-10-0{day}T0900Z.md": f"## -> short | kids\n{block}\n"})
            if each_alone or day == len(blocks):
                library.absorb()
        assert grouped(library) == [
            ("kids", "- Dentist: moved"),
            *[("kids / Mia", "- Dentist: 5 Jan"), ("kids / Mia", "- Shoes: small")],
            *[("kids / Leo", "- Dentist: 9 Jan < Dentist: 5 Jan"), ("kids / Leo", "- Shoes: new")],
        ]
        library.absorb({NOTE: "## -> drop-from-short | kids\n### Leo\n- Shoes: done\n"})
        assert [name for name, text in grouped(library) if "Shoes" in text] == ["kids / Mia"]


def test_a_subject_without_an_entry_finds_its_sub_heading():
    projects = "## Active Projects\n### Car\n- MOT: due\n- Tyres: worn\n### Boat\n- MOT: due\n- Tyres: trailer\n"
    with kept({SHORT: f"# State\n{projects}## Kitchen\n### Open items\n- Tile order: placed\n"}) as library:
        assert "- Boat:\n  - MOT: due\n  - Tyres: trailer\n" in library.library.context().text
        assert next(of_state(library.state())).subject == "Active Projects / Car"
        car = note("car", short=["Tyres: new", "Wash it"], drop=["MOT: passed"])
        library.absorb({NOTE: car, LATER_NOTE: note("kitchen", short=["Tile order: here"])})
        assert grouped(library) == [
            *[("Active Projects / Car", "- Tyres: new < Tyres: worn"), ("Active Projects / Car", "- Wash it")],
            *[("Active Projects / Boat", "- MOT: due"), ("Active Projects / Boat", "- Tyres: trailer")],
            ("Kitchen / Open items", "- Tile order: here < Tile order: placed"),
        ]


ASH, ELM = (f"- Dentist: {name} <!-- as of 2026-10-01T09:00:00Z -->" for name in ("Ash", "Elm"))
AFTER_ASH = "\n  - earlier (2026-10-01): Dentist: Ash"


@pytest.mark.parametrize(
    ("stored", "planned", "result"),
    [
        (ASH, [ELM + AFTER_ASH], f"{ASH}\n{ELM}"),
        (ELM, [ELM + AFTER_ASH], ELM + AFTER_ASH),
        (ELM + AFTER_ASH, [ASH, ELM], ELM + AFTER_ASH),
        ("- Other", [ELM, ELM + AFTER_ASH], f"- Other\n{ELM}{AFTER_ASH}"),
    ],
)
def test_a_value_that_two_passes_have_written_in_two_ways_stands_once(stored, planned, result):
    document = Document.of(f"# State\n## kids\n{stored}\n".encode())
    changes = [Change("item", 2, new, subject="kids") for new in planned]
    text, reversals = document.spliced(splices_for(2, document.lines, changes))
    assert text == f"# State\n## kids\n{result}\n"
    audit_file(SHORT, document.text.encode(), text.encode(), changes, reversals)
