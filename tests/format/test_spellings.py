"""An ordinary file gives the same result however it was typed or saved."""

from datetime import UTC, datetime

import pytest

from memlib.format.addendum import read_addendum
from memlib.format.encoding import read_text
from memlib.format.index import Index
from memlib.format.items import split_label, split_tag
from memlib.format.names import stamp_of
from memlib.format.record import section_name
from memlib.format.state import entry_heading, read_state
from tests.format.passes import CORE, INDEX, LONG, NOTE, SHORT, TIDE, kept
from tests.support import note

ADDENDUM = (
    note(
        "kitchen", long=["[corrected] worktop: “ash”"], short=["Tile order (now): here."], drop=["Electrician: booked."]
    )
    + "\n## -> long | Slackwater\n\n- Café.\n\n## -> index | library\n\n- pointer: Plans · `1abc` · floor\n".encode()
)
SAVED = {
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "no blank lines": lambda text: text.replace("\n\n", "\n").rstrip().encode(),
    "other bullets": lambda text: text.replace("\n- ", "\n* ").encode(),
    "exported": lambda text: text.replace("[", "\\[").replace("]", "\\]").replace("->", "\\-\\>").encode(),
    "deeper headings": lambda text: text.replace("\n## ", "\n### ").encode(),
    "indented": lambda text: ("  " + text.replace("\n", "\n  ")).encode(),
    "front matter": lambda text: f"---\ntags: [memory]\n---\n{text}".encode(),
}


@pytest.mark.parametrize("which", [[NOTE], list(CORE)], ids=["addendum", "core files"])
@pytest.mark.parametrize("how", SAVED)
def test_however_files_are_saved_a_pass_gives_the_same_result(how, which):
    files = CORE | {NOTE: ADDENDUM}
    with kept(files | {name: SAVED[how](files[name].decode()) for name in which}) as library:
        result = library.absorb()
        assert (result.entries, result.items, result.notices) == ({LONG: 1, TIDE: 1}, {"Kitchen": 1}, [])
        assert (len(result.removed), len(result.corrections)) == (2, 1)
        assert [len(items) for items in library.items().values()] == [4, 4]
        index = Index(library.lines(INDEX))
        assert (len(index.pointers), len(index.log), len(index.rows)) == (2, 3, 5)
        assert library.text(SHORT).count("Last absorbed") == 1


def blocks(text):
    addendum = read_addendum(text)
    return [(block.disposition, block.subject, *addendum.text_of(block.numbers)) for block in addendum.blocks]


@pytest.mark.parametrize(
    "heading",
    [
        *("## → long | tide app", "### --> LONG|tide app", "##-> long: tide app", "## => Long-term — tide app"),
        *("**-> long | tide app**", "-> long | tide app", "## long | tide app", "## -> long (tide app)"),
        *("## -&gt; long / tide app", "## -> `long` | `tide app` ##", "## ➡️ long | Subject: tide app."),
        *("## -> *long* | tide app", "## ->> long | tide app", "## −> long | <tide app>", "## 2. -> long tide app"),
        *("## Disposition: long | tide app", "##\xa0->\xa0long\xa0|\xa0tide app", "## \u200b-> long | tide app"),
        "-> long | tide app\n------",
        *("## -> long-term update | tide app", "## 📌 -> long | tide app", "## -> long | [[tide app]] #work"),
    ],
)
def test_every_spelling_of_a_disposition_starts_its_block(heading):
    assert blocks(f"# Addendum\n\n{heading}\n- A line.\n") == [("long", "tide app", "- A line.")]


@pytest.mark.parametrize("word", ["drop", "Drop from short", "drop_from_short", "remove-from-short-term"])
def test_every_spelling_of_a_drop_is_a_drop(word):
    assert blocks(f"## -> {word}\n- Gone.") == [("drop", "general", "- Gone.")]


@pytest.mark.parametrize(
    "header",
    [
        "Session: a. Mode: b. Subject: St. Ives trip.",
        "Session: a. Subject: St. Ives trip. Written on the train.",
        "**Session:** a · **Mode:** b · **Subject:** St. Ives trip",
        "- Session: a\n- Subject: St. Ives trip",
        "> subject: St. Ives trip",
        "---\nSubject: St. Ives trip\n---",
    ],
)
def test_a_block_without_a_subject_takes_the_headers(header):
    assert blocks(f"{header}\n\n## -> short\n- A line.") == [("short", "St. Ives trip", "- A line.")]


@pytest.mark.parametrize("wrapping", ["```markdown\n{}```\n", "~~~\n{}~~~", "Here it is:\n\n````\n{}````\n"])
def test_a_whole_note_inside_a_fence_is_read(wrapping):
    assert ("long", "boat", "- A line.") in blocks(wrapping.format(note("boat", long=["A line."]).decode()))


@pytest.mark.parametrize(
    "name",
    [
        *("mem-2026-10-06T1905Z (1).md", "MEM_2026-10-06_19-05.txt", "mem-20261006T190500Z.md"),
        *("mem-2026-10-06T19:05Z.md", "mem-2026-10-06 19.05.md", "mem-2026-10-06T2105+0200-boat.md"),
        "Copy of mem-2026-10-06T1905Z.md",
    ],
)
def test_every_spelling_of_a_stamp_gives_its_time(name):
    assert stamp_of(name).time == datetime(2026, 10, 6, 19, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    "line",
    ["* **[Stated]** Tea: green", "1. `[stated]` **Tea:** green", "- Tea: green [stated]", "[stated]: Tea：green"],
)
def test_every_spelling_of_a_tag_and_a_label_is_read(line):
    origin, text = split_tag(line)
    assert (origin, *split_label(text)) == ("stated", "Tea", "green")


@pytest.mark.parametrize(
    "title", ["1. Kitchen", "**Kitchen**", "Kitchen (as of 1 Oct 2026)", "Kitchen - 2026-10-01", "[[Kitchen]] #home"]
)
def test_a_state_heading_names_its_subject_without_number_and_date(title):
    state = read_state([f"## {title}", "- Item", "## 9. Carried up from state notes (kept verbatim)"])
    assert [entry.subject for entry in state.entries] == ["Kitchen"]
    assert state.carried_up


@pytest.mark.parametrize("subject", ["sprint-2026-10-01", "Trip (2026-10-01)", "1. Intro", "Carried up"])
def test_a_new_state_heading_reads_back_as_its_subject(subject):
    assert [entry.subject for entry in read_state([f"## {entry_heading(subject)}", "- Item"]).entries] == [subject]


@pytest.mark.parametrize("title", ["3. STANDING POSITIONS", "**Standing positions:**", "Standing Positions - settled"])
def test_every_spelling_of_a_section_is_that_section(title):
    assert section_name(title) == "Standing Positions"


def test_an_index_with_other_titles_and_tables_is_read():
    files = "## Files\nFile | When\n:-- | --:\n[03-boat.md](03-boat.md) | the boat\n"
    index = Index(f"# Index\n{files}\n## 7. Log\n|Date|Addenda|Notes|\n|-|-|-|\n|2026-10-01|3|By hand|".split("\n"))
    assert (index.rows, [row.notes for row in index.log]) == ([(3, "03-boat.md", None, "the boat")], ["By hand"])


def test_a_new_item_does_not_take_an_indented_heading_as_its_child():
    with kept({SHORT: "# State\n\n## Kitchen\n\n  ## Boat\n\n- Moored.\n"}) as library:
        library.absorb({NOTE: note("kitchen", short=["Tiles: laid"])})
        assert library.items() == {"Kitchen": ["- Tiles: laid"], "Boat": ["- Moored."]}


def test_fault_07_prose_is_not_syntax():
    filed = [
        "The template reads:\n```\n## -> drop-from-short\n- Electrician: booked.\n```",
        '"I typed\n## -> drop-from-short\n- Electrician: booked.\nand it broke"',
        "[stated](https://example.org/a) worktop: granite",
    ]
    with kept() as library:
        before = library.items()
        library.library.file("kitchen", long=filed)
        result = library.absorb()
        items = [item.text for item in library.record().items if item.entry and item.entry.digest]
        assert items == ["- " + text.replace("\n", "\n  ") for text in filed]
        assert [split_tag(item)[0] for item in items] == [None] * 3
        assert (result.removed, result.corrections, library.items()) == ((), [], before)


def test_fault_08_a_byte_order_mark_hides_no_heading():
    with kept() as library:
        library.absorb({NOTE: "\ufeff## -> long | garden\r\n- No pesticides.\r\n"})
        assert [entry.subject for entry in library.record().marked] == ["garden"]
        after = iter(library.data(LONG).split(b"\n"))
        assert all(line in after for line in CORE[LONG].split(b"\n") if b"Last absorbed" not in line)
        assert b"\r" not in library.data(LONG)


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        ("[[04-job hunt\\|Job hunt]]", "04-job hunt.md"),
        ("[Job hunt](04-job%20hunt.md)", "04-job hunt.md"),
        ("[Job hunt](<./04-job (new).md>)", "04-job (new).md"),
        ("[04-jobs.md](https://example.org/d/05-abc)", "04-jobs.md"),
    ],
)
def test_a_linked_file_is_the_links_target_unless_that_is_on_the_web(cell, name):
    assert Index(["| File | Read |", "|-|-|", f"| {cell} | jobs |"]).rows == [(4, name, None, "jobs")]


@pytest.mark.parametrize("heading", ["# Index\n\n## Where things live", "# Routing"])
def test_a_routing_table_is_known_by_the_files_that_its_rows_name(heading):
    rows = "| 1 | 01-long-term.md | always |\n| 2 | [[02-short-term\\|Now]] | always |\n"
    table = f"| No. | Document | When |\n|-|-|-|\n{rows}| 3 | [App]({TIDE}) | Questions about tax or pensions |\n"
    other = "| Day | Plan |\n|-|-|\n| 12 May | 10 lengths |\n"
    with kept({INDEX: f"{heading}\n\n{table}\n{other}"}) as library:
        assert library.absorb({NOTE: note("tax", long=["Filed."], short=["Due."])}).entries == {TIDE: 1}
        assert [row.name for row in Index(library.lines(INDEX)).rows] == [LONG, SHORT, TIDE]


def test_a_block_with_two_dispositions_is_state_with_a_notice():
    text = "## -> long, short | a5\n- A line."
    assert (blocks(text), len(read_addendum(text).notices)) == ([("short", "a5", "- A line.")], 1)


@pytest.mark.parametrize(("header", "subject"), [("a5", "a5"), ("a6", "a5 — replaces previous entry")])
def test_a_remark_after_the_headers_subject_is_no_part_of_it(header, subject):
    assert blocks(f"Subject: {header}\n## -> short | a5 — replaces previous entry\n- A.") == [
        ("short", subject, "- A.")
    ]


def test_an_exact_unmarked_heading_starts_a_block_only_at_the_margin():
    drop = "-> drop-from-short | a3"
    assert blocks(f"## -> short | a3\n- A.\n{drop}\n- B.") == [("short", "a3", "- A."), ("drop", "a3", "- B.")]
    for text in (f"- A.\n  {drop}", f"```\n{drop}\n```", "-> drop"):
        assert len(blocks(f"## -> short | a3\n{text}\n- B.")) == 1
    assert len(blocks(f"{drop}\n- A.\n-> short\n- B.")) == 2


@pytest.mark.parametrize("nothing", ["None.", "(none)", "- n/a", "-"])
def test_a_placeholder_is_skipped_unless_it_was_filed_as_a_line(nothing):
    with kept() as library:
        before = library.items()
        assert library.absorb({NOTE: f"## -> short | boat\n\n{nothing}\n"}).pending == 0
        assert library.items() == before
        library.library.file("boat", short=[nothing.removeprefix("- ")])
        library.absorb()
        assert library.items()["boat"] == ["- " + nothing.removeprefix("- ")]


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("## -> long | trip\n- [stated] home: São Paulo\n", "cp1252"),
        ("## -> short | home\n- Rent is €900 – due Friday. Sode 👩\u200d🎨 ✅\n", "utf-8"),
    ],
)
def test_a_short_note_is_never_taken_for_another_script(text, codec):
    assert read_text(text.encode(codec)) == text
