"""What holds for any text, through a real pass."""

from hypothesis import given, settings
from hypothesis import strategies as st

from memlib.format.markdown import bullet
from memlib.format.record import RECORD_SINCE
from tests.format.passes import CORE, INDEX, LATER_NOTE, LONG, NOTE, SHORT, TIDE, kept
from tests.support import note

EXAMPLES = 20
LINES = [
    *("# Addendum — x", "Addendum", "Session: a. Mode: b. Subject: kitchen.", "**Subject:** kitchen", "Date: today"),
    *("## -> long | kitchen", "## -> short | kitchen", "## -> drop-from-short", "## -> index | library", "-> short"),
    *("## -> carry | a.md", "## -> index", "## Long-term", "**-> long**", "## -> lung | x", "1. -> long", "> short"),
    *("## Kitchen", "# Kitchen", "### Kitchen", "## Record since", "## Corrections Log", "#### 2026-10-01 · a · b"),
    *("## Carried up from state notes", "**Last absorbed:** 2026-10-01", "State as of 2026-10-01.", "*(none)*"),
    *("```", "````", "~~~", "```md", "---", "===", "***", "* * *", "...", "-", "#", ">", "1.", "", "", "", " "),
    *("- Tiles: ordered", "- Tiles: here", "Tiles: lost", "* Tiles", "- [stated] Tiles: green", "- tiles: done"),
    *("- [stated] worktop: ash", "[stated] worktop: elm", "- no gloss [stated]", "- Away until 1 Oct 2026", "key: x"),
    *("| a | b |", "|---|---|", "- pointer: a · `b` · c | d", "<!-- as of 2026-10-01T00:00:00Z -->", "<!--", "-->"),
    *(
        "<!-- mem 0123456789ab | 2026-10-01T00:00:00Z | x -->",
        "<!-- /mem 0123456789ab -->",
        "and more",
        "Words.",
        "[x] done",
        "- - [stated] Tiles: red",
        "1.\tTiles: two",
        "## 1. Kitchen (2026-10-01)",
        "ΟΔΟΣ",
    ),
]
MARKS = ["", "", "", "", "", "  ", "    ", "\t", "- ", "> ", "\\", "**", "## ", "\xa0", "\u2028", "\x0c", "• ", "é"]
characters = st.lists(st.integers(0, 0x2100) | st.integers(0xE000, 0x1FAFF), max_size=8).map(
    lambda c: "".join(map(chr, c))
)
line = st.one_of(
    st.sampled_from(LINES),
    st.tuples(st.sampled_from(MARKS), st.sampled_from(LINES)).map("".join),
    st.lists(st.sampled_from(LINES + MARKS) | characters, max_size=3).map("".join),
)
markdown = st.lists(line, min_size=1, max_size=14).map("\n".join)
texts = st.lists(line, min_size=1, max_size=4).map("\n".join).filter(str.strip)
some_texts = st.lists(texts, max_size=3)


def with_lf(text):
    return text.replace("\r\n", "\n").replace("\r", "\n")


def outline(library):
    record = library.record()
    return [(heading.level, heading.title) for heading in record.headings], library.items()


@settings(max_examples=EXAMPLES)
@given(st.lists(texts, min_size=1, max_size=3))
def test_text_filed_as_long_comes_back_verbatim_and_never_becomes_structure(filed):
    with kept() as library:
        before = outline(library)
        library.library.file("garden", long=filed)
        library.absorb()
        library.absorb({LATER_NOTE: note("boat", long=["A later line."])})

        first, second = library.record().marked
        body = "\n".join(library.lines(LONG)[first.body.start : first.body.stop])
        assert body.strip("\n") == "\n".join(bullet(with_lf(text)) for text in filed).strip("\n")
        assert (first.subject, second.subject) == ("garden", "boat")
        assert {item.section for item in library.record().items if item.entry} == {RECORD_SINCE}
        assert outline(library) == before


@settings(max_examples=EXAMPLES)
@given(texts)
def test_text_filed_as_short_reads_back_as_one_item_with_its_time(text):
    with kept() as library:
        before = library.items()
        library.library.file("kitchen", short=[f"Note: {text}"])
        result = library.absorb()

        *_, item = library.state().entries[0].items
        if not result.removed:
            assert library.items() == before | {"Kitchen": [*before["Kitchen"], item.text]}
            assert item.time == library.clock.now()
            assert all(line.strip() in item.text for line in with_lf(text).split("\n"))


@settings(max_examples=EXAMPLES)
@given(texts, texts, some_texts, some_texts, some_texts)
def test_whatever_is_filed_is_absorbed(subject, title, short, drop, pointers):
    with kept() as library:
        for name in (f"{subject[:100]} x", "library", f"{subject[:100]} x"):
            library.library.file(name, title=title, long=["Kept."], short=short, drop=drop, pointers=pointers)
            library.clock.sleep(60)
            result = library.absorb()
            assert (len(result.absorbed), result.pending) == (1, 0)
        assert len(library.record().marked) == 3


@settings(max_examples=EXAMPLES)
@given(markdown, markdown, st.sampled_from(["", "## -> short | kitchen\n", "## -> long | kitchen\n"]))
def test_any_foreign_addendum_is_absorbed_or_held(first, second, heading):
    with kept() as library:
        for name, text in ((NOTE, first), (LATER_NOTE, second)):
            result = library.absorb({name: heading + text})
            assert name in [*result.absorbed, *(held.file for held in result.held)]


@settings(max_examples=EXAMPLES)
@given(st.sampled_from([INDEX, LONG, SHORT, SHORT, SHORT, TIDE]), markdown, markdown, st.sampled_from(["\n", "\r\n"]))
def test_a_pass_works_on_core_files_of_any_shape(name, by_hand, short, line_end):
    start = "# My own notes\n\n## Kitchen\n" if name in (SHORT, LONG) else CORE[name].decode()
    blocks = note("kitchen", long=["[stated] worktop: pine"], drop=["Tiles: done"], short=["Tiles: laid"]).decode()
    with kept({name: (start + by_hand.replace("\0", "")).replace("\n", line_end)}) as library:
        library.absorb({NOTE: blocks + "\n## -> long | tide app\n- Kept.\n## -> index | library\n- A pointer\n"})
        assert library.record().marked and library.record(TIDE).marked
        items = [item.text for entry in library.state().entries for item in entry.items]
        assert "- Tiles: laid" in [item.partition("\n")[0] for item in items]
        assert library.absorb({LATER_NOTE: blocks + "\n" + short + "."}).pending == 0


@settings(max_examples=EXAMPLES)
@given(
    st.lists(st.sampled_from(["\n", "\r\n", " \n", "\t\r\n"]), min_size=1, max_size=5),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    texts,
)
def test_untouched_lines_of_core_files_keep_their_bytes(ends, codec, text):
    def saved(data):
        return [line + ends[at % len(ends)] for at, line in enumerate(data.decode().split("\n"))]

    with kept({name: "".join(saved(data)).encode(codec) for name, data in CORE.items()}) as library:
        text = "Note: " + with_lf(text).encode("ascii", "ignore").decode().replace("\0", "")
        library.library.file("kitchen", long=[text], short=[text])
        library.absorb()
        for name, data in CORE.items():
            after = iter(library.data(name).decode(codec).splitlines(keepends=True))
            assert all(line in after for line in saved(data) if "Last absorbed" not in line)
