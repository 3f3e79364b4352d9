"""memlib is never the only writer: people edit, and sync clients deliver late, twice or renamed."""

import shutil

import pytest

from memlib import Library, MemlibError, TryLater
from memlib.commands.absorb import plan
from tests.backends.watched import Killed, kill, once
from tests.support import copy_sample, note, text, tree

NAME = "mem-2026-11-03T0900Z.md"
NOTE = note("garden", short=["Seeds: ordered"], long=["first line"])


@pytest.fixture(autouse=True)
def waiting(memory):
    (memory / NAME).write_bytes(NOTE)


def append(path, addition):
    return lambda: path.write_bytes(path.read_bytes() + addition)


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("name", ["00-index.md", "01-long-term.md", "02-short-term.md"])
def test_an_edit_by_a_person_during_a_pass_survives(memory, watched, name, moment):
    watched(once(moment, "replace", name, append(memory / name, b"\nby hand\n"))).absorb()
    assert text(memory / name).count("\nby hand\n") == 1
    assert text(memory / "01-long-term.md").count("- first line") == 1
    assert text(memory / "02-short-term.md").count("Seeds: ordered") == 1
    assert len(watched().log()) == 1


@pytest.mark.parametrize("moment", [("after", "replace", "01-"), ("before", "move", "mem-")], ids=str)
def test_a_note_that_grows_during_a_pass_gives_only_its_new_lines_to_the_next(memory, watched, moment):
    result = watched(once(*moment, append(memory / NAME, b"- second line\n"))).absorb()
    assert result.pending == 1
    assert "changed" in str(result.notices[0])
    watched().absorb()
    record = text(memory / "01-long-term.md")
    assert (record.count("- first line"), record.count("- second line")) == (1, 1)
    assert (memory / "absorbed" / NAME).read_bytes() == NOTE + b"- second line\n"


def test_a_longer_copy_of_an_archived_note_gives_only_its_new_lines(memory, watched):
    watched().absorb()
    (memory / NAME).write_bytes(NOTE + b"- second line\n")
    watched().absorb()
    record = text(memory / "01-long-term.md")
    assert (record.count("- first line"), record.count("- second line")) == (1, 1)


def test_a_note_swapped_in_just_before_the_move_comes_back_even_after_a_kill(memory, watched):
    swap = once("before", "move", "mem-", lambda: (memory / NAME).write_bytes(note("boat", long=["another note"])))
    die = once("after", "move", "mem-", kill)
    with pytest.raises(Killed):
        watched(lambda *event: (swap(*event), die(*event))).absorb()
    watched().absorb()
    record = text(memory / "01-long-term.md")
    assert (record.count("- first line"), record.count("- another note")) == (1, 1)


@pytest.mark.parametrize("again", [NAME, "mem-2026-11-03T0900Z (conflicted copy).md"])
@pytest.mark.parametrize("remembered", [500, 1])
def test_a_note_delivered_again_is_archived_without_bringing_back_its_state(
    memory, watched, monkeypatch, again, remembered
):
    monkeypatch.setattr(plan, "REMEMBERED_NOTES", remembered)
    watched().absorb()
    for lines in ({"drop": ["Seeds: sown"]}, {"long": ["more"]}, {"long": ["and more"]}):
        watched().file("garden", **lines)
        watched().absorb()
    (memory / again).write_bytes(NOTE.replace(b"\n", b"\r\n"))
    result = watched().absorb()
    assert "absorbed before" in str(result.notices[0])
    assert "Seeds" not in text(memory / "02-short-term.md")
    assert text(memory / "01-long-term.md").count("- first line") == 1
    assert len(list((memory / "absorbed").glob("mem-2026-11-03T0900Z*"))) == 2


def test_two_copies_of_a_note_in_one_pass_are_applied_once(memory, watched):
    (memory / "mem-2026-11-03T0900Z (1).md").write_bytes(NOTE)
    assert len(watched().absorb().absorbed) == 2
    assert text(memory / "01-long-term.md").count("- first line") == 1


def test_a_copy_that_was_put_in_the_archive_unmerged_does_not_hide_the_note(memory, watched):
    (memory / "absorbed" / NAME).write_bytes(NOTE)
    watched().absorb()
    assert "- first line" in text(memory / "01-long-term.md")


def test_a_note_that_was_merged_by_hand_and_left_in_the_root_is_not_added_again(memory, watched):
    path = memory / "01-long-term.md"
    entry = f"#### 2026-11-03 · A note · {NAME}\n\n- first line\n\n## Corrections Log"
    path.write_text(text(path).replace("## Corrections Log", entry), encoding="utf-8")
    watched().absorb()
    assert text(path).count("- first line") == 1


def test_an_archive_name_taken_during_the_pass_is_never_replaced(memory, watched):
    watched(once("before", "move", "mem-", lambda: (memory / "absorbed" / NAME).write_bytes(b"theirs"))).absorb()
    assert sorted(path.read_bytes() for path in (memory / "absorbed").glob("mem-*")) == sorted([NOTE, b"theirs"])


@pytest.mark.parametrize("name", ["00-index.md", "01-long-term.md", "02-short-term.md"])
@pytest.mark.parametrize("passes_before", [0, 1])
def test_a_core_file_that_has_gone_back_in_time_stops_the_pass(memory, watched, clock, name, passes_before):
    for _ in range(passes_before):
        watched().absorb()
        watched().file("garden", long="second", short="second")
    old = (memory / name).read_bytes()
    watched().absorb()
    (memory / name).write_bytes(old)
    watched().file("garden", long="third")
    before = tree(memory)
    with pytest.raises(TryLater, match=name):
        watched().absorb()
    clock.sleep(12 * 3600)
    with pytest.raises(MemlibError, match="twelve hours") as raised:
        watched().absorb()
    assert not isinstance(raised.value, TryLater)
    assert tree(memory) == before


def test_a_last_absorbed_value_never_seen_before_is_someone_absorbing_by_hand(memory, watched):
    result = watched().absorb()
    path = memory / "01-long-term.md"
    path.write_text(text(path).replace(f" 09:14Z (pass {result.pass_id})", ", by hand"), encoding="utf-8")
    watched().file("garden", long="second line")
    assert watched().absorb().entries == {"01-long-term.md": 1}


@pytest.mark.parametrize(
    "copy",
    [
        "02-short-term (Ana's conflicted copy 2026-01-31).md",
        "01-long-term.sync-conflict-20260131-120000-ABCDEFG.md",
        "01-long-term-DESKTOP-4F2K.md",
        "00-index (1).md",
        "02-short-term 2.md",
    ],
)
def test_a_conflict_copy_of_a_core_file_stops_the_pass(memory, watched, copy):
    (memory / copy).write_text("theirs")
    before = tree(memory)
    with pytest.raises(MemlibError, match="conflict copy") as raised:
        watched().absorb()
    assert copy in str(raised.value)
    assert tree(memory) == before


def test_a_file_that_the_routing_table_names_is_no_conflict_copy(tmp_path):
    memory = copy_sample(tmp_path / "sample")
    shutil.copy(memory / "03-tide-app.md", memory / "03-tide-app-watch.md")
    index = memory / "00-index.md"
    index.write_text(text(index).replace("| 04 |", "| 05 | `03-tide-app-watch.md` | | rarely |\n| 04 |"), "utf-8")
    assert Library.open(memory).absorb().pass_id


def test_a_cloud_library_in_a_synced_folder_is_edited_in_place(tmp_path):
    memory = copy_sample(tmp_path / "sample")
    before = {path.name: path.stat().st_ino for path in memory.glob("0*.md")}
    Library.open(memory).absorb()
    assert {path.name: path.stat().st_ino for path in memory.glob("0*.md")} == before


def test_fault_06_bad_files_are_named_and_stay_while_the_rest_are_absorbed(memory, watched):
    for number in range(16):
        (memory / f"mem-2026-11-02T10{number:02d}Z.md").write_bytes(note("garden", long=[f"line {number}."]))
    bad = {
        "mem-2026-11-02T1100Z.md": (b" \n", "empty"),
        "mem-2026-11-02T1101Z.md": ("- 京都".encode()[:-1], "middle of"),
        "mem-2026-11-02T1102Z.md": (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        "mem-2026-11-02T1103Z.gdoc": (b'{"doc_id": "1abc"}', "pointer"),
        "mem-2026-11-02T1104Z.md": (b"x" * 1_100_000, "limit"),
    }
    for name, (data, _) in bad.items():
        (memory / name).write_bytes(data)
    result = watched().absorb()
    assert (len(result.absorbed), result.pending) == (17, 5)
    assert {held.file: bad[held.file][1] in held.text for held in result.held} == dict.fromkeys(bad, True)
    assert {path.name: path.read_bytes() for path in memory.glob("mem-*")} == {n: d for n, (d, _) in bad.items()}


@pytest.mark.parametrize(
    ("named", "subject", "expected"),
    [(NAME, "garden", None), (NAME, "boat", "another subject"), ("mem-2026-11-03T0800Z.md", "garden", "lost")],
)
@pytest.mark.parametrize("archived", [False, True])
def test_a_note_that_continues_another_is_checked_against_it(memory, watched, named, subject, expected, archived):
    if archived:
        watched().absorb()
    later = note(subject, long=["more"]).replace(b"phone.", f"phone; continues {named}.".encode())
    (memory / "mem-2026-11-03T0905Z.md").write_bytes(later)
    notices = [notice.text for notice in watched().absorb().notices]
    assert [expected in notice for notice in notices] == ([True] if expected else [])
