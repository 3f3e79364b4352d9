"""Which lines are facts, which value is current, and what a correction leaves in the record."""

import random

import pytest

from memlib.format.record import Record
from memlib.view.facts import Facts
from memlib.view.lines import record_lines, waiting_lines
from tests.format.passes import LONG, NOTE, kept
from tests.support import note
from tests.view.notes import ROUTING, on


def facts(*notes, record=""):
    stored = record_lines({1: (LONG, Record(record.split("\n")).items)})
    return Facts(stored + waiting_lines(notes, ROUTING), ROUTING)


def values(corrections):
    return [(old.value, new.value) for old, new in corrections]


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        *[("stated", "stated", "displacements"), ("inferred", "stated", "displacements")],
        *[("stated", "corrected", "corrections"), ("corrected", "corrected", "corrections")],
        *[("corrected", "stated", "conflicts"), ("stated", "inferred", None), ("corrected", "inferred", None)],
    ],
)
def test_rank_decides_what_a_bare_value_does(first, second, verdict):
    found = facts(on(1, long=[f"[{first}] worktop: oak"]), on(2, long=[f"[{second}] Worktop: ash"]))
    for name in ("displacements", "corrections", "conflicts"):
        assert values(getattr(found, name)) == [("oak", "ash")] * (name == verdict)
    assert [fact.value for fact in found.current] == ["oak" if verdict in ("conflicts", None) else "ash"]


@pytest.mark.parametrize(
    "line",
    [
        *("worktop: {}", '[stated] "worktop: {}"'),
        *("[stated] see https://example.org/{}", "[stated] [worktop: {}](a)", "[stated] the one that we like best: {}"),
    ],
)
def test_other_lines_with_a_colon_make_no_fact(line):
    assert facts(on(1, long=[line.format("oak")]), on(2, long=[line.format("ash")])).every == []


@pytest.mark.parametrize(
    ("first", "second", "is_one"),
    [
        *[("tide app", "Slackwater", True), ("tide app", "kitchen", False), ("tide app", "Identity", False)],
        *[("Identity", "me", True), ("the user", "About me", True), ("Identity", "People", False)],
    ],
)
def test_a_key_belongs_to_its_subject(first, second, is_one):
    found = facts(on(1, first, long=["[stated] price: 5"]), on(2, second, long=["[stated] price (now): 7"]))
    assert values(found.corrections) == [("5", "7")] * is_one


@pytest.mark.parametrize("heading", ["## Standing Positions", "#### 2026-09-01 · By hand"])
@pytest.mark.parametrize("line", ["[stated] coffee: black", "[stated] coffee (now): black"])
def test_a_standing_or_hand_written_value_is_not_replaced_from_another_subject(heading, line):
    found = facts(on(1, long=[line]), record=f"{heading}\n- [stated] coffee: white")
    assert [fact.value for fact in found.current] == ["white", "black"]


def test_the_same_value_and_a_late_value_correct_nothing():
    record = "#### 2026-10-05 · By hand\n- [stated] worktop: oak"
    assert not facts(
        on(6, long=["[stated] worktop: Oak."]), on(4, long=["[stated] worktop: elm"]), record=record
    ).corrections


def test_a_correction_leaves_both_lines_a_note_above_the_earlier_and_a_row_in_the_log():
    with kept() as library:
        library.absorb({NOTE: note("kitchen", long=["[corrected] worktop: ash"])})
        text = library.text(LONG)
    order = [
        "> **Corrected 2026-11-01",
        "#### 2026-09-28",
        "] worktop: oiled oak",
        "] worktop: ash",
        "is now “ash”",
    ]
    assert sorted(order, key=text.index) == order


def test_prose_makes_no_false_correction_and_hides_no_new_rule():
    chance = random.Random(1)
    words = ["tide", "harbour", "invoice", "plaster", "meeting", "chart", "keel", "release", "quote", "window"]
    labels = ["Decision", "Name", "Note", "Status", "Reason", "Result", "Owner", "Date", "Next step", "Context", "Cost"]

    def lines(labels):
        return [
            f"{chance.choice(['', '[stated] ', '[inferred] '])}{label}: {' '.join(chance.choices(words, k=12))}."
            for label in labels
        ]

    record = "# Long-Term Memory\n\n## Identity\n\n- [stated] Name: Noor\n\n## Record since\n"
    while len(record) < 285_000:
        record += f"\n#### 2026-09-{chance.randint(1, 30):02d} · Entry {len(record)}\n\n"
        record += "".join(f"- {line}\n" for line in lines(chance.sample(labels, 6)))
    rule = '[stated] "never ring me before ten"'
    notes = {f"mem-2026-11-01T09{n:02d}Z.md": note(word, long=lines(labels)) for n, word in enumerate(words)}
    with kept({LONG: record, "mem-2026-11-02T0900Z.md": note("phone", long=[rule]), **notes}) as library:
        assert rule in library.library.context().text
        result = library.absorb()
        assert (len(result.absorbed), result.corrections) == (11, [])
        assert rule in library.library.context().text


@pytest.mark.parametrize(("subject", "old"), [("mum", ["111"]), ("Dad", ["222"]), ("plumber", []), ("general", [])])
def test_a_fact_under_a_sub_heading_belongs_to_that_name(subject, old):
    record = "## People\n### Mum\n- [stated] phone: 111\n### Dad\n- [stated] Phone: 222"
    found = facts(on(1, subject, long=["[stated] phone: 333"]), record=record)
    assert values(found.displacements) == [(value, "333") for value in old]


@pytest.mark.parametrize("section", ["Identity", "People"])
@pytest.mark.parametrize("subject", ["", "dog", "general", "me", "home"])
@pytest.mark.parametrize("line", ["[stated] birthday (now): 2 May", "[corrected] birthday: 2 May"])
def test_a_standing_value_is_replaced_only_from_its_own_subject(section, subject, line):
    found = facts(on(1, subject or section, long=[line]), record=f"## {section}\n- [stated] birthday: 1 May")
    is_the_user = subject == "me" or (subject == "general" and "corrected" in line)
    corrects = not subject or (section == "Identity" and is_the_user)
    assert (values(found.corrections), found.displacements) == ([("1 May", "2 May")] * corrects, [])


def test_someone_speaking_is_no_fact():
    assert not facts(on(1, long=['[stated] Mum: "call me"']), on(2, long=["[stated] Mum: “bring soup”"])).every


@pytest.mark.parametrize(
    ("old", "new", "corrects"),
    [("10 (by phone)", "10", False), ("10", "10 (firm)", False), ("10 (kg)", "10 (lb)", True)],
)
def test_gaining_or_losing_an_aside_is_no_correction(old, new, corrects):
    found = facts(on(1, long=[f"[stated] load: {old}"]), on(2, long=[f"[stated] load (now): {new}"]))
    assert values(found.corrections) == [(old, new)] * corrects
