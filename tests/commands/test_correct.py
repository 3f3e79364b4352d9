"""`correct`, and the tools for it and for history."""

import json
from datetime import timedelta

import pytest

from memlib import BadInput
from memlib.assistants.mcp.calls import Caller
from memlib.assistants.mcp.tools import CorrectTool, HistoryTool
from memlib.format.names import addendum_name
from tests.support import note, run, text, tree


def values(library):
    return {(fact.subject, fact.key): fact.value for fact in library.facts().facts}


def by_hand(memory, section, line):
    path = memory / "01-long-term.md"
    path.write_bytes(text(path).replace(f"## {section}\n", f"## {section}\n\n{line}\n").encode())


@pytest.mark.parametrize("tag", ["", "[stated] "])
def test_it_only_adds_a_file_and_the_old_value_is_current_nowhere(memory, library, tag):
    library.file("kitchen", long="[stated] worktop: walnut", short=[f"{tag}Worktop: walnut", "Hob: ordered"])
    library.file("van", short="Worktop: plywood")
    library.absorb()
    before = tree(memory)
    corrected = library.correct("WORKTOP", "slate")
    assert (corrected.subject, corrected.replaced, corrected.notices) == ("kitchen", ["walnut"], [])
    assert tree(memory) == before | {corrected.receipt.file: (memory / corrected.receipt.file).read_bytes()}
    for _ in range(2):
        context = library.context().text
        assert [word in context for word in ("walnut", "slate", "plywood", "Hob: ordered")] == [False, *[True] * 3]
        hits = [hit for hit in library.search("worktop") if "walnut" in hit.text and "slate" not in hit.text]
        assert hits and all(hit.superseded for hit in hits)
        assert values(library) == {("kitchen", "worktop"): "slate"}
        assert not library.absorb().notices


def test_a_key_of_several_subjects_needs_one_named(memory, library):
    by_hand(memory, "Identity", "- [stated] birthday: 1 May")
    library.file("dog", long="[stated] birthday: 2 June")
    with pytest.raises(BadInput, match=r"Identity, dog.*--subject"):
        library.correct("birthday", "3 June")
    library.correct("birthday", "3 June", subject="the dog")
    library.correct("birthday", "4 May", subject="identity")
    assert values(library) == {("dog", "birthday"): "3 June", ("Identity", "birthday"): "4 May"}


@pytest.mark.parametrize(
    ("section", "line"),
    [
        *[("Identity", "- [stated] Phone: x111"), ("Identity", "- Phone: x111"), ("Tooling", "- [stated] phone: x111")],
        *[("People", "### Mum\n- [stated] phone: x111"), ("Record since", "#### 2026-01-01 · Call\n- phone: x111")],
    ],
)
def test_a_hand_written_line_is_corrected_wherever_it_stands(memory, library, section, line):
    by_hand(memory, section, line)
    assert library.correct("phone", "0222").replaced == ["x111"]
    for _ in range(2):
        assert list(values(library).values()) == ["0222"]
        assert "0222" in library.context().text and "x111" not in library.context().text
        library.absorb()


def test_a_new_key_is_set_with_a_word_on_near_ones(library):
    library.file("boat", long="[stated] insurer: Tern", short="Mooring: Ely")
    assert "close to insurer" in library.correct("insuror", "Oak").notices[0]
    assert "boat is unchanged" in library.correct("insurer", "Elm", subject="flat").notices[0]
    assert library.correct("mooring", "Wisbech").subject == "boat"
    assert len(values(library)) == 4 and "Ely" not in library.context().text


def test_it_outlasts_a_correction_from_a_clock_that_is_ahead(memory, watched, clock):
    ahead = addendum_name(clock.now() + timedelta(hours=9))
    (memory / ahead).write_bytes(note("boat", long=["[corrected] berth: 4"]))
    watched().correct("berth", "9")
    assert values(watched()) == {("boat", "berth"): "9"}


def test_a_marker_adds_or_ends_one_value_and_the_result_says_which(library):
    library.file("son", long="[stated] allergy: peanuts")
    assert library.correct("allergy (also)", "kiwi").text == "allergy (son) also has the value “kiwi”."
    assert "is unchanged" in library.correct("allergy (no longer)", "cats").text
    assert "no longer has the value “peanuts”" in library.correct("allergy (no longer)", "peanuts").text
    assert [fact.value for fact in library.facts().facts] == ["kiwi"]


def test_any_value_stays_text(library):
    given = ['"Red" Ada', "007", "-5 | 6", "a\n## -> short | x\n```", "<!-- x", "no [stated]", "**b**: c\\d", "日本"]
    for number, value in enumerate(given):
        library.correct(f"Knot {number}", value)
    library.correct("motto", 'onward (supersedes: "007")')
    for _ in range(2):
        assert list(values(library).values())[:-1] == [" ".join(value.split()) for value in given]
        assert not library.absorb().items
    assert 'onward (supersedes: "007")' in values(library)["general", "motto"]


@pytest.mark.parametrize(
    ("key", "value"),
    [("", "x"), ("a: b", "x"), ("one two three four five", "x"), ("## x", "x"), ("tea", " \n")],
)
def test_what_could_not_be_a_fact_is_refused(memory, library, key, value):
    with pytest.raises(BadInput, match="othing was filed"):
        library.correct(key, value)
    assert not list(memory.glob("mem-*"))


def test_the_command_and_the_tools(library):
    library.file("boat", long="[stated] berth: 4")
    assert "It was “4”" in run("correct", "berth", "--", "-9", "north").stdout
    caller = Caller("a client", library)
    assert CorrectTool.parse({"key": "berth", "value": 12}).run(caller).startswith("Saved")
    assert "“12”  (current, corrected, boat)\n  replaced: “-9 north”" in HistoryTool.parse({"key": "Berth"}).run(caller)
    tools = CorrectTool, HistoryTool
    assert sum(len(tool.tool + tool.description() + json.dumps(tool.input_schema())) for tool in tools) <= 900


def test_a_subject_that_is_given_as_the_key_is_pointed_out_with_the_way_back(library):
    library.file("mum", long="[stated] birthday: 12 January")
    [notice] = library.correct("Mum", "birthday 21 January").notices
    assert "`memlib correct KEY VALUE --subject Mum`" in notice
    library.file(drop=notice.partition("--drop ")[2].partition("`")[0])
    assert values(library) == {("mum", "birthday"): "12 January"}
