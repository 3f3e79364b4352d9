"""A line that names the earlier one that it supersedes, and the note that a pass leaves for it."""

import pytest

from memlib.commands.absorb.corrections import superseding
from memlib.format.document import Document
from memlib.format.items import claims_in
from memlib.format.record import Record
from memlib.format.splices import splices_for
from memlib.view.claims import Claims
from memlib.view.facts import Facts
from memlib.view.lines import record_lines, waiting_lines
from tests.format.passes import LATER_NOTE, LONG, NOTE, TIDE, kept
from tests.support import note
from tests.view.notes import ROUTING, on

FIRST = "mem-2026-10-01T1200Z.md"
BOILER, GATE, BINS = (
    "Hartley services the boiler each spring.",
    "The gate sticks in wet weather.",
    "Bins go out Monday.",
)
NEW = "Finch services the boiler from now on."
BY_HAND = f"## Record since\n\n#### 2026-10-01 · House notes · {FIRST}\n\n- {BOILER}\n- {GATE}\n- {BINS}\n"


def lines_of(record, *notes):
    lines = record_lines({1: (LONG, Record(record.split("\n")).items)}) + waiting_lines(notes, ROUTING)
    claims = Claims(lines, ROUTING, [line for line in lines if line.waiting])
    return lines, Facts(lines, ROUTING, claims.superseded), claims


def hidden(record, *notes):
    lines, facts, claims = lines_of(record, *notes)
    return [line.text[2:] for line in lines if not facts.holds(line)], [reason for _, reason in claims.refused]


@pytest.mark.parametrize(
    "lines",
    [
        [f'{NEW}\n  supersedes: {FIRST} "services the boiler"'],
        [f"{NEW}\n  - **Supersedes:** `{FIRST}`"],
        [f"{NEW} (supersedes {FIRST.removesuffix('.md')})"],
        [f"{NEW} [replaces: mem\\-2026\\-10\\-01T1200Z.md]"],
        [f"{NEW} This corrects the entry of 1 October 2026."],
        [f"{NEW} — supercedes 2026-10-01 · House notes"],
        [f"{NEW} Supersedes: House notes"],
        [f"{NEW} (supersedes “House notes”)"],
        ["Ring Finch instead (supersedes: “Hartley services … each spring”)"],
        ["Ring Finch instead. Supersedes the line 'hartley services the boiler'."],
        [f"Supersedes {FIRST}: {NEW}"],
        ["The shed is blue.", NEW, f"Supersedes: {FIRST}"],
    ],
)
def test_the_form_is_read_however_it_is_written_and_hides_one_line(lines):
    assert hidden(BY_HAND, on(2, long=lines)) == ([BOILER], [])


@pytest.mark.parametrize(
    "line",
    [
        *("The new lease replaces the one of 2026-10-01.", "Contract B supersedes the 2026-10-01 contract."),
        *("Replaces: the old boiler", "Finch corrects “small faults” free", f"It was superseded by {FIRST}"),
        *(f'[stated] "this supersedes {FIRST}"', f"[stated] boiler: new\n  said: “it supersedes {FIRST}” (turn 2)"),
    ],
)
def test_prose_and_speech_claim_nothing(line):
    assert claims_in(f"- {line}") == []


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (f"{NEW} (supersedes mem-2025-01-01T0000Z.md)", "no such line"),
        (f'{NEW} (supersedes {FIRST} "the roof leaks")', "no such line"),
        (f"The shed is blue. (supersedes {FIRST})", "unclear"),
        (f"The gate and the bins are Ada's job. (supersedes {FIRST})", "unclear"),
        (f'Ring Finch. (supersedes {FIRST} "the")', "unclear"),
    ],
)
def test_a_claim_that_is_in_doubt_hides_nothing_and_says_so(line, reason):
    gone, reasons = hidden(BY_HAND, on(2, long=[line]))
    assert (gone, [reason in each for each in reasons]) == ([], [True])


@pytest.mark.parametrize(
    ("old", "new", "hides"),
    [
        *[("", "", True), ("[inferred]", "", True), ("[stated]", "[stated]", True), ("[stated]", "[corrected]", True)],
        *[("[stated]", "", False), ("[stated]", "[inferred]", False), ("[corrected]", "[stated]", False)],
    ],
)
def test_rank_is_respected(old, new, hides):
    gone, reasons = hidden("", on(1, long=[f"{old} {BOILER}"]), on(2, long=[f"{new} Ring Finch (supersedes {FIRST})"]))
    assert (len(gone), len(reasons)) == (hides, not hides)


def test_a_superseded_value_revives_no_earlier_one_and_blocks_no_later_one():
    notes = [on(1, long=["[stated] worktop: oak"]), on(2, long=["[corrected] worktop: ash"])]
    notes.append(on(3, long=['[corrected] "there is no worktop" (supersedes: "worktop: ash")']))
    assert lines_of("", *notes)[1].current == []
    assert [fact.value for fact in lines_of("", *notes, on(4, long=["[stated] worktop: elm"]))[1].current] == ["elm"]


def test_a_fact_that_names_its_predecessor_has_a_clean_value_and_one_note():
    _, facts, claims = lines_of(
        "", on(1, long=["[stated] hob: gas"]), on(2, long=[f"[stated] hob: coil (supersedes {FIRST})"])
    )
    assert ([fact.value for fact in facts.current], facts.corrections, len(claims.upheld)) == (["coil"], [], 1)


@pytest.mark.parametrize("record", [BY_HAND, f"## Identity\n\n- {GATE}\n- {BOILER}\n- {BINS}\n"])
def test_an_editors_note_is_enough_on_its_own_wherever_it_moves(record):
    record += f"\n#### 2026-10-01 · Elsewhere\n\n- {BOILER} Or so.\n"
    lines, *_ = lines_of(record, on(2, long=[NEW]))
    notice, row = superseding(next(line for line in lines if line.text == f"- {BOILER}"), lines[-1])
    assert BOILER in row.new and NEW in row.new
    document = Document.of(record.encode())
    text, _ = document.spliced(splices_for(1, document.lines, [notice]))
    for saved in (text, text.replace(" below is", "\n> below is").replace("“", '"').replace("”", '"')):
        moved = record_lines({3: (TIDE, Record(saved.split("\n")).items)})
        assert [line.text for line in Facts(moved, ROUTING).ended] == [f"- {BOILER}"]
        assert len(moved) == 4


@pytest.mark.parametrize("absorbed_first", [True, False])
def test_context_and_search_agree_before_and_after_a_pass_and_its_undo(absorbed_first):
    other = {"mem-2026-11-01T1000Z.md": note("cottage", long=[BOILER])}
    with kept({NOTE: note("flat", long=[BOILER, GATE]), **other}) as kept_library:
        library = kept_library.library
        if absorbed_first:
            library.absorb()
        kept_library.write({LATER_NOTE: note("flat", long=[f"Ring Finch.\n  supersedes: {NOTE} “Hartley services”"])})
        for step in (library.absorb, library.undo, lambda: None):
            context = library.context(budget=20000).text
            assert (context.count(BOILER), GATE in context) == (1, True)
            hits = [(hit.subject, hit.text[:12], hit.superseded) for hit in library.search("spring") if hit.subject]
            assert hits == [
                ("cottage", "- Hartley se", False),
                ("flat", "- Ring Finch", False),
                ("flat", "- Hartley se", True),
            ]
            assert not any(hit.text.startswith(">") for hit in library.search("superseded Hartley"))
            step()


def test_a_pass_reports_a_claim_that_names_nothing_and_the_index_teaches_one_that_works(library):
    taught = library.index().text.rpartition("```markdown\n")[2].partition("\n```")[0]
    library.file("garden", long=[taught[2:]])
    assert ["no such line" in notice.text for notice in library.absorb().notices] == [True]
    earlier = library.file("garden", long=["The north bed gets three hours of sun.", GATE]).file
    library.file("garden", long=[taught[2:].replace("mem-2026-03-01T0930Z.md", earlier)])
    result = library.absorb()
    assert (len(result.corrections), result.notices) == (1, [])
    assert "The north bed gets three" not in library.context().text
