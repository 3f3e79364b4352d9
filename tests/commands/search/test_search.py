"""What a search finds, and that the index is never stale and never in the way."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memlib import Config, Library
from memlib.format import document
from tests.support import MEMLIB, copy_sample, note, run, text, tree


def texts(hits):
    return [hit.text for hit in hits]


@pytest.fixture(params=["waiting", "absorbed"])
def sample(request, tmp_path):
    library = Library.open(copy_sample(tmp_path / "sample"))
    library.search("anything")
    if request.param == "absorbed":
        library.absorb()
    return library


def test_a_hit_is_one_item_with_its_place_and_origin(sample):
    [hit] = sample.search("zellige")
    assert hit.text == '- [stated] "the green zellige, not the white, im sure this time"'
    assert sample.read(hit.file).text.split("\n")[hit.line - 1] == hit.text
    assert (hit.subject, hit.date, hit.provenance) == ("kitchen", "2026-10-02", "stated")
    assert "zellige" in sample.read(hit.source).text and not hit.superseded


@pytest.mark.parametrize("history", [False, True])
@pytest.mark.parametrize("query", ["millimetres", "claim", "Harmonic", "receipts"])
def test_a_line_appears_once_wherever_it_is(sample, query, history):
    assert [query in line for line in texts(sample.search(query, history=history))] == [True]


def test_a_superseded_fact_is_marked_and_ranks_below_the_current_one(sample):
    hits = [hit for hit in sample.search("worktop oiled oak, 40 mm") if "] worktop:" in hit.text]
    assert [(hit.provenance, hit.superseded) for hit in hits] == [("corrected", False), ("stated", True)]


def test_state_that_has_been_replaced_is_never_shown_as_current(sample):
    assert [hit.superseded for hit in sample.search("Electrician not booked yet", history=True)][:2] == [False, True]
    assert all(hit.superseded for hit in sample.search("Electrician") if "not booked" in hit.text)


def test_retired_state_and_the_archive_are_searched_only_with_history(tmp_path):
    library = Library.open(copy_sample(tmp_path / "sample"))
    library.absorb()
    for query, file in (("stopcock", "absorbed/mem-2026-10-02T0815Z.md"), ("simulator", "absorbed/pass-")):
        assert library.search(query) == []
        assert library.search(query, history=True)[0].file.startswith(file)
        assert library.search(query) == []


def test_filters(sample):
    assert any("Upload" in line for line in texts(sample.search("TestFlight")))
    assert all("Upload" not in line for line in texts(sample.search("TestFlight", subject="Slackwater")))
    assert any("42 is" in line for line in texts(sample.search("TestFlight", subject="Slackwater")))
    assert texts(sample.search("TestFlight", since="2026-10-05")) == texts(sample.search("Upload TestFlight", 1))
    assert {hit.date for hit in sample.search("kitchen", 50, since=date(2026, 10, 4), until="2026-10-06")} == {
        "2026-10-04",
        "2026-10-06",
    }
    assert {hit.provenance for hit in sample.search("kitchen", 50, stated=True)} == {"stated", "corrected"}


def test_episodes_are_searched_and_the_briefing_and_the_indexs_example_are_not(memory, library):
    (memory / "episodes").mkdir()
    (memory / "episodes" / "2026-11-03.md").write_text("# Tuesday\n\nWe talked about quinces.\n")
    (memory / "briefing.md").write_text("- quinces again\n")
    assert [(hit.file, hit.line) for hit in library.search("quince pesticides")] == [("episodes/2026-11-03.md", 3)]


LINES = [
    "O'Neill",
    "blue-green",
    "C++",
    "C#",
    "10:45",
    "a/b.py",
    "NOT ready",
    "Łódź",
    "Straße",
    "naïve",
    "ﬁnance",
    "Москва",
]


def test_fault_10_nothing_in_a_query_is_syntax(library):
    library.file("misc", long=[f"about {line} here" for line in [*LINES, "C", "green and blue", "45 or 10"]])
    for query in LINES:
        assert library.search(query)[0].text == f"- about {query} here"
    for query, line in (
        ("lodz", "Łódź"),
        ("STRASSE", "Straße"),
        ("naive", "naïve"),
        ("finance", "ﬁnance"),
        ("москва", "Москва"),
    ):
        assert texts(library.search(query)) == [f"- about {line} here"]
    for query in ('"', "*", "", " ", "^", "\0", "\ud800"):
        assert library.search(query) == []
    assert run("search", "NEAR(a b) OR text:* " + "paste " * 3500).returncode == 0


@settings(max_examples=60)
@given(st.text(st.characters(exclude_categories=["Cs"]), max_size=30))
def test_any_text_is_a_valid_query(library, query):
    assert all(hit.line > 0 for hit in library.search(query))


@pytest.mark.parametrize(
    ("line", "queries"),
    [
        ("明日は京都で陶芸教室に行く", ["陶芸教室", "京都", "京"]),
        ("iPhoneでガイドを読む", ["iphone", "ガイド"]),
        ("내일 서울에서 만나요", ["서울"]),
        ("ฉันชอบกินข้าวผัด", ["ข้าวผัด"]),
        ("मुझे किताबें पसंद हैं", ["किताबें"]),
    ],
)
def test_fault_11_text_without_spaces_is_found(library, line, queries):
    library.file("trip", long=[line, "東北へ行く"])
    assert [texts(library.search(query))[0] for query in queries] == [f"- {line}"] * len(queries)


def test_fault_12_the_index_follows_a_sly_edit_archiving_and_its_own_deletion(memory, library, home):
    def edit_slyly(path, old, new):
        status = path.stat()
        with path.open("r+b") as file:
            file.write(path.read_bytes().replace(old, new))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    name = library.file("choir", long="Rehearsal is on Sundays").file
    assert len(library.search("rehearsal")) == 1
    edit_slyly(memory / name, b"Sundays", b"Tuesday")
    assert texts(library.search("rehearsal")) == ["- Rehearsal is on Tuesday"]
    library.absorb()
    assert [hit.file for hit in library.search("rehearsal")] == ["01-long-term.md"]
    edit_slyly(memory / "01-long-term.md", b"Tuesday", b"Mondays")
    assert (library.search("Tuesday"), texts(library.search("Mondays"))) == ([], ["- Rehearsal is on Mondays"])
    shutil.rmtree(home / "memlib" / "index")
    assert texts(library.search("Mondays")) == ["- Rehearsal is on Mondays"]


def test_line_numbers_follow_an_edit_above(memory, library):
    library.file("choir", long="Rehearsal is on Sundays")
    library.absorb()
    before = library.search("rehearsal")[0].line
    path = memory / "01-long-term.md"
    path.write_text(text(path).replace("## People\n", "## People\n\n- The conductor.\n"), encoding="utf-8")
    assert library.search("rehearsal")[0].line == before + 2


def execute(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute(statement)

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"junk" * 2000),
        lambda path: path.write_bytes(path.read_bytes()[:9000]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"CREATE TABLE", b"CREATE \xff\xffBLE")),
        execute("PRAGMA user_version = 99"),
        execute("DROP TABLE items"),
        execute("DELETE FROM verdicts"),
        execute("UPDATE verdicts SET json = '[]'"),
        execute("UPDATE verdicts SET json = NULL"),
        lambda path: (shutil.rmtree(path.parent), path.parent.write_text("not a folder")),
    ],
    ids=["junk", "cut off", "schema", "outdated", "no table", "no verdicts", "other verdicts", "null", "no folder"],
)
def test_a_damaged_index_is_rebuilt_without_being_asked(library, home, damage):
    library.file("choir", long="Rehearsal is on Sundays")
    library.search("rehearsal")
    damage(next((home / "memlib" / "index").rglob("index.sqlite")))
    assert len(library.search("rehearsal")) == 1


def test_parallel_processes_never_see_a_locked_database_and_leave_the_library_alone(memory, library):
    for number in range(40):
        (memory / f"mem-2026-11-03T09{number:02d}Z.md").write_bytes(note("choir", long=[f"rehearsal {number}"]))
    before = tree(memory)
    command = [*MEMLIB, "search", "rehearsal", "--limit", "99", "--json"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) for _ in range(6)]
    assert [len(json.loads(process.communicate()[0])["hits"]) for process in processes] == [40] * 6
    assert tree(memory) == before


def test_all_searches_every_library_that_has_not_opted_out_and_labels_each_hit(library, tmp_path):
    for name in ("work", "private", "gone"):
        Library.open(Library.init(tmp_path / name).location).file("a", long=f"quince in {name}")
    library.file("a", long="quince in test")
    Config().set("libraries.private.search_all", False)
    shutil.rmtree(tmp_path / "gone")
    done = run("search", "quince", "--all", "--json")
    hits = json.loads(done.stdout)["hits"]
    assert {hit["library"]: hit["text"] for hit in hits} == {name: f"- quince in {name}" for name in ("work", "test")}
    assert (done.returncode, "gone" in done.stderr) == (0, True)


def test_a_line_that_matches_outranks_its_neighbours_which_never_cross_an_entry(library):
    library.file("chat", long=["Which roses did you plant?", "Three climbers, by the shed."])
    library.file("chat", long=["The shed leaks."])
    assert texts(library.search("roses")) == ["- Which roses did you plant?"]
    assert texts(library.search("roses shed"))[-1] == "- The shed leaks."


def test_a_git_library_is_searched_and_reindexed(tmp_path):
    library = Library.open(Library.init(f"git:{tmp_path / 'repository'}").location)
    library.file("choir", long="Rehearsal is on Sundays")
    assert "Indexed" in run("reindex").stdout
    assert "Rehearsal is on Sundays" in run("search", "rehearsals").stdout


def test_all_includes_the_open_library_though_it_is_not_registered(library, tmp_path, monkeypatch):
    loose = Library.init(tmp_path / "loose", register=False).location
    Library.open(loose).file("a", long="quince in loose")
    library.file("a", long="quince in test")
    assert len(Library.search_all("quince")) == len(Library.search_all("quince", including=library.location)) == 1
    assert len(Library.search_all("quince", including=tmp_path / "loose")) == 2
    monkeypatch.setenv("MEMLIB_LIBRARY", loose)
    assert len(Library.search_all("quince")) == 2


def test_an_edit_in_one_part_of_a_long_record_leaves_the_index_as_a_new_one_would_be(memory, library):
    for number in range(90):
        (memory / f"mem-2020-01-01T{number // 60:02}{number % 60:02}Z.md").write_bytes(
            note("a", long=[f"hive {number}"])
        )
    library.absorb()
    path = memory / "01-long-term.md"
    # A note may quote entries, markers and all, and its own entry must not be cut at those.
    quoted = "<!-- mem 111111111110 | 2020-01-01T00:00:00Z | b -->\n- quoted\n<!-- /mem 111111111110 -->"
    path.write_text(text(path).replace("- hive 20\n", f"{quoted}\n\n- hive 20\n"), encoding="utf-8")
    assert library.search("hive 20")[0].subject == "a"
    edited = text(path).replace("- hive 40\n", "- hive forty\n- hive more\n").replace("- hive 70\n", "")
    path.write_text(edited.replace("## People\n", "## People\n\n- hive keeper\n"), encoding="utf-8")
    hits = library.search("hive", 100)
    assert len(hits) == 91 and all(text(path).split("\n")[hit.line - 1] == hit.text for hit in hits)
    library.reindex()
    assert set(library.search("hive", 100)) == set(hits)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_large_record_is_searched_however_it_was_saved(memory, library, monkeypatch, encoding, line_end):
    monkeypatch.setattr(document, "LARGE", 100)
    library.file("trip", long="The café opens at nine")
    library.absorb()
    [before] = library.search("cafe")
    path = memory / "01-long-term.md"
    path.write_bytes(text(path).replace("\n", line_end).encode(encoding, "replace"))
    assert [(hit.text, hit.line, hit.subject) for hit in library.search("cafe")] == [(before.text, before.line, "trip")]
