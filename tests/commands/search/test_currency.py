"""What a search and a recall say of a line: whether it holds, what it stands under, and its day."""

import pytest

from memlib import Config, Library
from tests.support import text

EARLIER = " (an earlier value, not withdrawn)"


@pytest.fixture(params=["waiting", "absorbed"])
def settle(request, library):
    """Absorbs what has been filed, in one of a test's two runs."""
    return library.absorb if request.param == "absorbed" else lambda: None


def recalled(library, prompt):
    return library.recall(prompt).split("\n")[1:-1]


def verdicts(hits):
    return [(hit.text, hit.superseded, hit.earlier, hit.remarks) for hit in hits]


@pytest.mark.parametrize("where", ["long", "short"])
def test_an_earlier_value_is_found_by_its_own_words_and_recalled_with_its_successor(library, settle, where):
    for value in "walnuts", "latex":
        library.file("user", **{where: f"[stated] allergy: {value}"})
    settle()
    hits = library.search("walnut")
    assert verdicts(hits) == [
        ("- [stated] allergy: walnuts", True, True, EARLIER),
        ("- [stated] allergy: latex", False, False, " (earlier, not withdrawn: walnuts)"),
    ]
    assert "walnuts" in library.read(hits[0].file).text.split("\n")[hits[0].line - 1]
    for prompt in "is a walnut cake all right with my allergy", "Can I eat my walnuts?":
        [line] = recalled(library, prompt)
        assert line.startswith("- [stated] allergy: latex (earlier, not withdrawn: walnuts) (user, ")


def test_an_earlier_value_that_the_prompt_names_is_never_one_of_those_only_counted(library, settle):
    for value in "walnuts", "latex", "kiwi", "pollen", "wasps", "nickel":
        library.file("user", long=f"[stated] allergy: {value}")
    settle()
    [line] = recalled(library, "Can I eat my walnuts?")
    assert "nickel (earlier, not withdrawn: wasps; pollen; kiwi; walnuts; and 1 more)" in line


def test_a_value_that_is_said_again_is_not_called_superseded(library, settle):
    library.file("son", long="[stated] allergy: peanuts")
    library.file("son", long="[stated] allergy (also): peanuts")
    settle()
    assert verdicts(library.search("peanuts")) == [("- [stated] allergy (also): peanuts", False, False, "")]


def test_both_sides_of_a_conflict_are_current_and_recalled_together(library, settle):
    library.file("mother", long="[corrected] ramipril: five")
    library.file("mother", long="[stated] ramipril: ten")
    settle()
    assert verdicts(library.search("ten")) == [
        ("- [stated] ramipril: ten", False, False, " (in conflict: the user's earlier correction says five)"),
        ("- [corrected] ramipril: five", False, False, " (in conflict: the user later said ten)"),
    ]
    [line] = recalled(library, "How much Ramipril does my mother take?")
    assert "ramipril: five (in conflict: the user later said ten)" in line


def test_a_fact_is_never_given_without_the_later_line_that_may_outdate_it(library, settle):
    library.file("mother", long="[stated] ramipril_dose: 7.5 mg")
    library.file("mother", long='[stated] "Her Ramipril is back to 5 mg"')
    settle()
    [hit] = library.search("dose", 1)
    assert "7.5" in hit.text and "back to 5 mg" in hit.remarks
    lines = [line for line in recalled(library, "What is my mother's Ramipril dose?") if "7.5" in line]
    assert ["back to 5 mg" in line for line in lines] == [True]


def test_a_marker_ends_a_line_that_has_its_key_and_no_tag(library, settle):
    library.file("home", long="Address: 9 Mill Lane")
    library.file("home", long="address (now): 4 Quay Road")
    settle()
    assert [(hit.text, hit.superseded) for hit in library.search("mill lane") if hit.ref] == [
        ("- address (now): 4 Quay Road", False),
        ("- Address: 9 Mill Lane", True),
    ]


@pytest.mark.parametrize("where", ["long", "short"])
def test_a_line_carries_its_heading_and_is_found_by_it(library, settle, where):
    lists = "**Fine without asking:**\n- Draft replies\n\n**Off limits:**\n- Refund an invoice\n- Cancel it\n"
    library.file_addendum(f"## -> {where} | shop\n\n### Her neighbour\n\n- Diabetic, so no sweets\n")
    library.file_addendum(f"## -> {where} | permissions\n\n{lists}")
    settle()
    assert [(hit.heading, hit.text) for hit in library.search("neighbour")] == [
        ("Her neighbour", "- Diabetic, so no sweets")
    ]
    assert {hit.text for hit in library.search("limits")} == {"- Refund an invoice", "- Cancel it"}
    assert [line[:28] for line in recalled(library, "who is diabetic?")] == ["- Her neighbour › Diabetic, "]
    [line] = recalled(library, "should I refund the Hartley invoice?")
    assert line.startswith("- Off limits › Refund an invoice (")


def test_the_same_words_under_two_headings_are_two_hits(library, settle):
    library.file_addendum("## -> long | people\n\n### Odile\n\n- Vegan\n\n### Tamsin\n\n- Vegan\n")
    settle()
    assert {hit.heading for hit in library.search("vegan")} == {"Odile", "Tamsin"}


def test_a_reference_is_the_same_after_a_pass_and_drops_its_item(library):
    library.file("car", long="Bought in Leith", short="Open: book the Leith garage")
    before = {hit.text: hit.ref for hit in library.search("Leith")}
    library.absorb()
    assert {hit.text: hit.ref for hit in library.search("Leith")} == before
    library.file("car", drop=f"“Open: book the Leith garage” (ref {before['- Open: book the Leith garage']})")
    assert [hit.text for hit in library.search("Leith") if not hit.superseded] == ["- Bought in Leith"]


def test_a_row_of_the_corrections_log_does_not_read_as_current(library):
    library.file("boat", long="[stated] hull: oak")
    library.correct("hull", "larch")
    library.absorb()
    assert "oak" in library.read("01-long-term.md").text.partition("## Corrections Log")[2]
    assert [hit.text for hit in library.search("hull oak") if not hit.superseded] == ["- [corrected] hull: larch"]


def test_dates_that_are_coming_overdue_or_past_are_marked(watched):
    library = watched()
    library.file("tax", short=["Open: pay the tax by 2026-11-01", "Tax talk on 2026-11-02"])
    library.file("tax", long="[stated] tax_office: Leith from 2026-12-01")
    assert {hit.remarks for hit in library.search("tax")} == {
        " (overdue since 2026-11-01)",
        " (its date, 2026-11-02, has passed)",
        " (coming 2026-12-01)",
    }


def test_days_are_those_of_the_users_zone_and_follow_it_at_once(memory, library, settle):
    library.file_addendum("---\nsaid: 2020-11-01T07:30:00+09:00\n---\n## -> long | trip\n- Booked the ferry.\n")
    settle()
    for zone, day, month, other in (
        ("Asia/Tokyo", "2020-11-01", "November", "October"),
        ("Europe/Lisbon", "2020-10-31", "October", "November"),
    ):
        Config().set("timezone", zone)
        library = Library.open(memory)
        assert [hit.date for hit in library.search("ferry", since=day, until=day)] == [day]
        assert [len(library.search(each)) for each in (month, other)] == [1, 0]
        assert day in recalled(library, "When did I book my ferry?")[0]


def test_memlibs_own_lines_are_found_only_when_asked_for(memory, library, settle):
    subject = "Memory System Architecture"
    Library.probe(memory)
    library.file(subject, long="The phone's probe fails on Sundays.")
    settle()
    assert "Probe of" in text(memory / "01-long-term.md")
    assert [hit.text for hit in library.search("probe trigger")] == ["- The phone's probe fails on Sundays."]
    for asked in {"subject": subject}, {"history": True}:
        found = [hit.text[:10] for hit in library.search("probe trigger", **asked)]
        assert (found.count("- Probe of"), found.count("- The fili")) == (2, 1)
