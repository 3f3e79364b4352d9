"""`carry`: text reaches a file outside the library verbatim, once, and only with a yes."""

import json
import os
import subprocess
import sys
from itertools import count

import pytest

from memlib import Config, Library, MemlibError
from memlib.commands.carry import targets
from memlib.commands.carry.notes import CannotCarry, Position, find_pointer, read_position
from memlib.commands.carry.places import place
from tests.backends.memory import MemoryStore
from tests.backends.watched import Killed, Watched, kill, once
from tests.cloud.conftest import cloud, remote, service  # noqa: F401
from tests.commands.test_upgrade import kill_at_write
from tests.support import FakeClock, run, text, tree

LOG = "# Hive log\n\n1. Opened in April.\n2. Queen seen.\n   Marked blue.\n\n## Losses\n\n- None yet.\n"


def wait(library, destination, words, address="../log.md"):
    library.file_addendum(
        f"Subject: bees.\n\n## -> index | library-wide\n\n- pointer: Hive log · `{address}` · inspections\n\n"
        f"## -> carry | {destination}\n\n{words}\n"
    )
    library.absorb()


@pytest.fixture
def log(memory):
    (memory.parent / "log.md").write_bytes(LOG.encode())
    return memory.parent / "log.md"


def test_text_is_shown_then_added_verbatim_and_leaves_state_in_a_logged_pass(memory, library, log):
    words = '3. Swarm *caught*, "by luck".  \n\n   > # not a heading | -> long'
    wait(library, "Hive log, as entry 3", words)
    before = tree(memory.parent)
    [listed] = library.carry().texts
    assert (listed.text, listed.target, listed.position) == (words, str(log.resolve()), "as entry 3")
    assert library.carry(agree=lambda shown: shown != listed).texts == [listed]
    assert tree(memory.parent) == before

    assert library.carry(agree=True).texts[0].outcome == "carried"
    assert text(log) == LOG.replace("blue.\n", f"blue.\n{words}\n")
    assert "Swarm" not in text(memory / "02-short-term.md")
    assert "(carry) wrote 02" in text(memory / "00-index.md")
    manifest = text(max((memory / "absorbed").glob("pass-*")))
    assert f"carried to {log.resolve()}, as entry 3" in manifest
    assert not list(memory.glob("carrying*"))
    assert library.carry(agree=True).texts == []
    assert library.doctor().findings == []


@pytest.mark.parametrize(
    ("destination", "expected"),
    [
        ("hive log", Position()),
        ("the end of log.md", Position()),
        ("Hive log · ../log.md · append at the end", Position()),
        ("Hive log (entry 14)", Position(number=14)),
        ("Hive log — after entry #13", Position(number=14)),
        ('log.md | after "Entry 2: it\'s done"', Position("Entry 2: it's done")),
        ("Hive log, under the heading Losses", Position("Losses")),
        ("Hive log (under Losses)", Position("Losses")),
        ("Hive log | end of the Losses section", Position("Losses")),
        ("Hive log | under Losses, as no. 2", Position("Losses", 2)),
        ("Hive log | under Hive log", Position("Hive log")),
        ("Hive log | after the last entry", Position()),
        ("Hive log | at the end of the file, as entry 5", Position(number=5)),
        ("Hive log | at the top", None),
        ("Hive log 2025", None),
        ("old/log.md", None),
        ("log.md.bak", None),
    ],
)
def test_a_destination_is_read_or_refused(destination, expected):
    def read():
        return read_position(find_pointer(destination, [["Hive log", "`../log.md`", ""]])[1])

    if expected is None:
        with pytest.raises(CannotCarry):
            read()
    else:
        assert read() == expected


@pytest.mark.parametrize(
    ("before", "position", "words", "after"),
    [
        ("", "end", "a", "a"),
        ("Prose.", "end", "More.", "Prose.//More."),
        ("# A//- x//# B/- y", "under A", "- c", "# A//- x/- c//# B/- y"),
        ("# A/# B", "under A", "c", "# A//c//# B"),
        ("- a/  - child/- b", 'after "a"', "- c", "- a/  - child/- c/- b"),
        ("| 1 | a |/| sum | 1 |", "entry 2", "| 2 | b |", "| 1 | a |/| 2 | b |/| sum | 1 |"),
        ("## 1. A//1. x/2. y//# End", "entry 2", "## 2. B", "## 1. A//1. x/2. y//## 2. B//# End"),
        ("01) a/02) b", "entry 3", "c", "01) a/02) b/03) c"),
        ("1. a/2. b", 'after "b", as entry 3', "3. c", "1. a/2. b/3. c"),
        ("# A/1. a/2. b/# B/1. c", "under B, entry 2", "2. d", "# A/1. a/2. b/# B/1. c/2. d"),
        ("1. a", "entry 3", "3. c", None),
        ("1. a/2. b", "entry 2", "2. c", None),
        ("1. a/2. b", "entry 3", "4. c", None),
        ("2. b/1. a", "entry 2", "2. c", None),
        ("2026-01-02 a", "entry 2027", "b", None),
        ("- a/- a", 'after "a"', "- b", None),
        ("- apple", 'after "a"', "- b", None),
    ],
)
def test_text_goes_where_the_note_expects_or_nowhere(before, position, words, after):
    lines = before.split("/") if before else []
    if after is None:
        with pytest.raises(CannotCarry):
            place(lines, [words], read_position(position), markdown=True)
    else:
        at, _, new = place(lines, [words], read_position(position), markdown=True)
        assert [*lines[:at], *new, *lines[at:]] == after.split("/")


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_keeps_its_encoding_and_line_ends(memory, library, codec):
    ledger = memory.parent / "ledger.csv"
    ledger.write_bytes("no,what\r\n1,café".encode(codec))
    wait(library, "ledger.csv", "Position: entry 2\n\n```csv\n2,crème\n```", address="ledger.csv")
    library.carry(agree=True)
    assert ledger.read_bytes() == "no,what\r\n1,café\r\n2,crème\r\n".encode(codec)


@pytest.mark.parametrize(
    ("destination", "address", "cause"),
    [
        ("../log.md", "../other.md", "does not name"),
        ("Hive log", "../other.md", "does not exist"),
        ("Hive log", "1Sg5Yh0BnM7wAu2fQk8EcTx3jRo6dIvLp", "cloud ID"),
        ("Hive log", "01-long-term.md", "memory library"),
        ("Hive log", "../Memory/00-index.md", "memory library"),
        ("Hive log", "../photo.png", "binary"),
        ("Hive log", "../log.gdoc", "native document"),
        ("Hive log", "../old.txt", "Windows-1252"),
        ("Hive log", "..", "folder"),
        ("Hive log, entry 9", "../log.md", "go up to 2"),
    ],
)
def test_a_refused_text_stays_and_nothing_is_written(memory, library, log, destination, address, cause):
    for name, data in {"photo.png": b"\x89PNG\0", "log.gdoc": b"{}", "old.txt": b"caf\xe9 noir\n"}.items():
        (memory.parent / name).write_bytes(data)
    wait(library, destination, "蜂", address)
    before = tree(memory.parent)
    [refused] = library.carry(agree=True).texts
    assert refused.outcome == "refused"
    assert cause in refused.refusal
    assert tree(memory.parent) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_a_link_is_shown_as_the_file_that_it_leads_to(memory, library, log):
    (memory.parent / "link.md").symlink_to(log)
    wait(library, "Hive log", "- a", "../link.md")
    assert library.carry().texts[0].target == str(log.resolve())
    log.unlink()
    log.symlink_to(memory / "01-long-term.md")
    assert "memory library" in library.carry(agree=True).texts[0].refusal


def test_a_pointer_that_changes_after_the_yes_is_not_followed(memory, library, log):
    (memory.parent / "other.md").write_bytes(b"")
    wait(library, "Hive log", "- a")

    def agree(_):
        index = memory / "00-index.md"
        return index.write_bytes(index.read_bytes().replace(b"../log.md", b"../other.md"))

    assert library.carry(agree=agree).texts[0].outcome == "refused"
    assert (text(log), text(memory.parent / "other.md")) == (LOG, "")


def test_entries_go_by_number_and_one_can_be_chosen_and_placed(library, log):
    for number in (4, 3, 9):
        wait(library, f"Hive log, entry {number}", f"Visit {'x' * number}")
    assert [each.outcome for each in library.carry().texts] == ["waiting", "waiting", "refused"]
    last = library.carry(agree=True).texts[-1]
    assert "3. Visit xxx\n4. Visit xxxx\n" in text(log)
    with pytest.raises(MemlibError, match="No text with the ID"):
        library.carry("nothing", agree=True)
    library.carry(last.id, agree=True, at="end")
    assert text(log).endswith("\n\nVisit xxxxxxxxx\n")


def test_text_that_was_added_by_hand_only_leaves_state_but_a_second_filing_is_added(library, log):
    wait(library, "Hive log", "- Wasps.")
    log.write_bytes(f"{LOG}- Wasps.\n".encode())
    os.utime(log, (4e9, 4e9))
    assert library.carry(agree=True).texts[0].is_there
    assert text(log).count("Wasps") == 1
    wait(library, "Hive log", "- Wasps.")
    assert not library.carry(agree=True).texts[0].is_there
    assert text(log).count("Wasps") == 2


@pytest.mark.parametrize("meanwhile", ["nothing", "an absorb, and a line in the file"])
def test_a_carry_killed_after_any_write_adds_the_text_once(memory, library, log, monkeypatch, meanwhile):
    log.write_bytes(b"- Fed.\n")
    os.utime(log, (0, 0))
    wait(library, "Hive log", "- Fed.", address=log)
    files, config, open_store = tree(memory), Config(), targets.open_store
    for step in count():
        log.write_bytes(b"- Fed.\n")
        os.utime(log, (0, 0))
        store = MemoryStore()
        folders = {"": store.root, "absorbed": store.make_folder(store.root, "absorbed").id}
        for path, data in files.items():
            store.create(folders[path.rpartition("/")[0]], path.rpartition("/")[2], data)
        watch = kill_at_write(step)
        try:
            with monkeypatch.context() as patch:
                patch.setattr(targets, "open_store", lambda *a, w=watch: Watched(open_store(*a), w))
                Library(Watched(store, watch), config, clock=FakeClock()).carry(agree=True)
            break
        except Killed:
            again = Library(store, config, clock=FakeClock())
        if meanwhile != "nothing":
            left = log.read_bytes()
            again.absorb()
            assert log.read_bytes() == left, f"an unattended pass wrote outside the library at step {step}"
            log.write_bytes(left + b"- Later.\n")
        again.carry(agree=True)
        assert text(log).count("- Fed.") == 2, f"killed at step {step}"
        assert again.carry().texts == []
        assert len(store.list(store.root)) == 4
        assert [row.kind for row in again.log()].count("carry") == 1
    assert step > 6


def test_finishing_an_interrupted_carry_never_writes_outside_the_library(memory, library, log, watched):
    wait(library, "Hive log", "- Wasps.")
    with pytest.raises(Killed):
        watched(once("before", "replace", "02-", kill)).carry(agree=True)
    log.write_bytes(LOG.encode())
    assert len(watched().absorb().finished) == 1
    watched().doctor(fix=True, agree=True)
    assert text(log) == LOG


def test_a_file_in_the_same_cloud_is_found_by_id_and_by_path(cloud, remote):  # noqa: F811
    node = cloud.files.add(cloud.files.nodes[remote].parent, "log.md", b"- One.\r\n")
    library = Library.open()
    id = cloud.location(node.id).partition(":")[2]
    own = next(each for each in cloud.files.children(remote) if each.name == "01-long-term.md")
    pointers = {"A": id, "B": "../log.md", "C": "/Notes/log.md", "D": cloud.location(own.id)}
    library.file_addendum(
        "## -> index | library-wide\n\n"
        + "".join(f"- pointer: {title} · `{address}`\n" for title, address in pointers.items())
        + "".join(f"\n## -> carry | {title}\n\n- From {title}.\n" for title in pointers)
    )
    library.absorb()
    texts = library.carry(agree=True).texts
    assert [each.outcome for each in texts] == ["carried"] * 3 + ["refused"], texts
    assert "Notes/log.md" in texts[0].target
    assert "memory library" in texts[3].refusal
    assert cloud.files.nodes[node.id].data == b"- One.\r\n- From A.\r\n- From B.\r\n- From C.\r\n"


def test_a_file_in_the_librarys_remote_repository_is_committed_there(tmp_path, memory, library, log):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.run(["git", *identity, *arguments], cwd=memory.parent, capture_output=True, check=True).stdout

    wait(library, "Hive log", "- Wasps.")
    bare = tmp_path / "notes.git"
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"], ["clone", "--bare", ".", bare]):
        git(*arguments)
    assert Library.open(f"git:{bare}").carry(agree=True).texts[0].outcome == "carried"
    assert git("--git-dir", bare, "show", "HEAD:log.md").decode() == f"{LOG}- Wasps.\n"


def test_on_the_command_line_nothing_is_written_without_yes(library, log):
    wait(library, "Hive log | under Losses", "- Wasps.")
    library.file_addendum("## -> carry | Hive log\n\n- Hornets.\n")
    listed = run("carry", input="y\n")
    assert listed.returncode == 0
    assert f"File: {log.resolve()}\n  Position: after “Losses”\n\n- Wasps.\n" in listed.stdout
    assert "memlib absorb" in listed.stderr
    assert text(log) == LOG
    done = run("carry", "--yes", "--json")
    assert json.loads(done.stdout)["texts"][0]["outcome"] == "carried"
    assert str(log.resolve()) in done.stderr
    assert text(log) == f"{LOG}- Wasps.\n"
