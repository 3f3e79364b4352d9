"""`init`, `probe` and `demo`."""

import json
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from memlib import Config, Library, MemlibError, NoLibrary, cli
from memlib.commands import init
from tests.support import copy_sample, note, run, text, tree

CORE = ["00-index.md", "01-long-term.md", "02-short-term.md"]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_demo_runs_a_real_pass_and_registers_nothing(tmp_path):
    done = run("demo", tmp_path)
    context = done.stdout.partition("# Memory: demo")[2]
    assert done.returncode == 0
    assert "bed_height: 45 cm" in context and "30 cm" not in context and "measure the north plot" not in context
    assert "Removed “Open: measure the north plot.”" in done.stdout, "the receipt"
    assert "Choose: both" in done.stdout, "the question"
    assert len(list((tmp_path / "Memory/absorbed").glob("mem-*"))) == 4
    assert Config().libraries == {}
    before = tree(tmp_path)
    assert (run("demo", tmp_path).returncode, tree(tmp_path)) == (1, before)


def test_without_a_location_init_uses_the_default_folder_and_mentions_synced_ones(home):
    (home / "Dropbox").mkdir()
    done = run("init")
    assert done.returncode == 0
    assert names(home / "memlib/main/Memory") == [*CORE, "absorbed"]
    assert str(home / "Dropbox") in done.stderr and names(home / "Dropbox") == []
    assert Library.open().name == "main"
    assert Library.init().notices == []


def test_init_records_the_probe_and_the_owner(tmp_path):
    built = Library.init(tmp_path / "notes", owner="Ana")
    assert built.created[-1] == "00-index.md"
    assert "Probe of " in text(tmp_path / "notes/Memory/01-long-term.md")
    assert "**Owner:** Ana" in text(tmp_path / "notes/Memory/00-index.md")
    assert built.not_understood == built.problems == []


def test_a_folder_named_memory_gets_no_second_one_inside(tmp_path):
    assert Library.init(tmp_path / "notes/Memory").name == "notes"
    assert names(tmp_path / "notes/Memory") == [*CORE, "absorbed"]


def test_the_example_in_the_index_absorbs_as_the_index_says(memory, library):
    example = re.search(r"```markdown\n(.*?)```", text(memory / "00-index.md"), re.DOTALL)[1]
    (memory / "mem-2020-01-01T0900Z.md").write_bytes(note("garden", short=["Open: measure the plot."]))
    (memory / "mem-2020-01-02T0900Z.md").write_bytes(example.encode())
    result = library.absorb()
    assert (len(result.absorbed), result.held, result.notices) == (2, [], [])
    assert [each.text for each in result.removed] == ["- Open: measure the plot."]
    record = text(memory / "01-long-term.md")
    assert example.partition("## -> long | garden\n\n")[2].partition("\n\n")[0] in record
    assert "pointer: Planting plan" in record
    assert "- Timber order: placed, due on 14 March." in text(memory / "02-short-term.md")


def test_a_seed_goes_to_the_record_but_for_what_is_open(tmp_path):
    lasting = ["I live in Łódź.", "Never book before ten.", "The shed is green."]
    passing = ["Waiting for the visa.", "Paint the gate."]
    seed = f"{lasting[2]}\r\n\r\n# About me\r\n- {lasting[0]}\r\n- {passing[0]}\r\n# Rules\r\n- {lasting[1]}\r\n"
    (tmp_path / "seed.md").write_bytes(f"{seed}# To do\r\n- {passing[1]}".encode("utf-16"))
    done = run("init", tmp_path, "--seed", tmp_path / "seed.md")
    assert "3 items went to the record: general (1), Identity (1), Operating Doctrine (1)." in done.stdout
    assert "2 items went to state" in done.stdout
    long, short = (text(tmp_path / "Memory" / name) for name in CORE[1:])
    assert all(f"- {line}" in long and line not in short for line in lasting)
    assert all(line in short and line not in long for line in passing)
    assert all(line in Library.open().context().text for line in lasting + passing)


def test_an_existing_library_is_registered_and_reported_but_not_changed(tmp_path):
    before = tree(copy_sample(tmp_path / "kept"))
    built = Library.init(tmp_path / "kept", seed="Never used.")
    assert tree(tmp_path / "kept/Memory") == before
    assert Library.open("kept").location == built.location
    assert any(line.startswith("03-tide-app.md: the record of") for line in built.understood)
    assert any("shopping.md" in line for line in built.not_understood)
    assert "seed was not used" in built.notices[0]


def test_an_init_that_finds_the_files_only_after_its_probe_claims_to_have_built_nothing(memory, tmp_path, monkeypatch):
    late, probe = memory.rename(tmp_path / "late"), init.probe
    monkeypatch.setattr(init, "probe", lambda *arguments: late.rename(memory) and probe(*arguments))
    done = CliRunner().invoke(cli.memlib, ["init", str(memory.parent)], catch_exceptions=False)
    assert done.stdout.startswith("Registered the library")


def test_a_build_that_was_cut_short_is_completed(memory):
    for name in "00-index.md", "02-short-term.md":
        (memory / name).unlink()
    (memory / "01-long-term.md").write_bytes(b"# Mine\n")
    assert Library.init(memory.parent).created == ["02-short-term.md", "00-index.md"]
    assert (memory / "01-long-term.md").read_bytes() == b"# Mine\n"


@pytest.mark.parametrize("arrived", ["00-index.md", "01-long-term.md", "absorbed"])
def test_fault_04_a_half_synced_library_gets_no_blank_core_files(memory, library, arrived):
    library.file("garden", long="A line.")
    library.absorb()
    for name in set(CORE) - {arrived}:
        (memory / name).unlink()
    if arrived != "absorbed":
        shutil.rmtree(memory / "absorbed")
    built = Library.init(memory.parent)
    assert names(memory) == [arrived]
    assert any("02-short-term.md is missing" in problem for problem in built.problems)
    assert "02-short-term.md" in Library.init(memory.parent, complete=True).created


def test_fault_04_conflict_copies_are_reported_and_neither_is_lost(memory, library):
    copy = memory / "02-short-term (Ana's conflicted copy).md"
    copy.write_bytes(b"## garden\n\n- Only here.\n")
    (memory / "mem-2020-11-03T0914Z.md").write_bytes(note("garden", long=["From the phone."]))
    (memory / "mem-2020-11-03T0914Z (1).md").write_bytes(note("garden", long=["From the laptop."]))
    before = tree(memory)
    done = run("init", memory)
    assert done.returncode == 3 and copy.name in done.stderr and "Addenda waiting: 2" in done.stdout
    assert copy.name in library.context().text and copy.name in library.status().signs[0]
    with pytest.raises(MemlibError, match="conflict copy"):
        library.absorb()
    assert tree(memory) == before
    copy.rename(memory.parent / copy.name)
    assert "mem-2020-11-03T0914Z (1).md" in library.absorb().absorbed
    assert all(f"From the {device}." in text(memory / "01-long-term.md") for device in ("phone", "laptop"))


def test_a_bare_init_does_not_replace_a_library_that_has_gone(memory):
    shutil.rmtree(memory.parent)
    with pytest.raises(NoLibrary, match="no longer at"):
        Library.init()
    assert not memory.parent.exists()
    assert Path(Library.init(complete=True).location) == memory


def test_a_name_that_is_taken_is_numbered_with_a_notice(tmp_path, memory):
    built = Library.init(tmp_path / "other", name="test")
    assert built.name == "test-2" and "test-2" in built.notices[0]
    assert Library.open("test").location == str(memory)


def test_the_probe_leaves_nothing_behind_but_its_note_in_a_library(tmp_path, memory):
    (tmp_path / "empty").mkdir()
    assert "edit in place" in run("probe", tmp_path / "empty").stdout
    assert names(tmp_path / "empty") == []
    filed = json.loads(run("probe", "--json").stdout)["filed"]["file"]
    assert names(memory) == [*CORE, "absorbed", filed]
    assert "Probe of " in text(memory / filed)
