"""Moving house."""

from itertools import count

import pytest

from memlib import BadInput, Config, Library
from memlib.backends import open_store
from memlib.clock import Clock
from memlib.commands.copy import copy_library
from memlib.view.root import find_root
from tests.backends.memory import MemoryStore
from tests.backends.watched import Killed, Watched, kill, kill_at, once
from tests.emulators.services import download, folder_in, named
from tests.support import copy_sample, note, run, text, tree


def without_index(files):
    return {name: data for name, data in files.items() if name != "00-index.md"}


def test_there_and_back_again_every_file_keeps_its_bytes_and_the_index_gets_the_new_ids(cloud, tmp_path):
    source = copy_sample(tmp_path / "sample")
    before = tree(source)
    copied = Library.open(source).copy(f"{cloud.scheme}:/New/Place")
    memory = folder_in(cloud, folder_in(cloud, folder_in(cloud, cloud.root, "New"), "Place"), "Memory")
    files = download(cloud, memory)
    assert (tree(source), without_index(files), copied.files) == (before, without_index(before), len(before))
    index = files["00-index.md"].decode()
    for name in ("01-long-term.md", "04-method.md", "absorbed"):
        assert f"| `{name}` | `{cloud.store_id(named(cloud, memory, name).id)}` |" in index
    assert "1hQx7LmA0c9vTtR2kEwB5nYd3sUuP8oZa" not in index
    assert "| Kitchen budget | `1Sg5Yh0BnM7wAu2fQk8EcTx3jRo6dIvLp` |" in index

    assert len(Library.open(copied.location).absorb().absorbed) == 13
    Library.open(copied.location).copy(tmp_path / "back")
    assert without_index(tree(tmp_path / "back" / "Memory")) == without_index(download(cloud, memory))
    assert "| `01-long-term.md` | `01-long-term.md` |" in text(tmp_path / "back" / "Memory" / "00-index.md")


def test_a_copy_to_git_can_be_switched_to_and_run_again(library, tmp_path):
    library.file("garden", long="a line")
    for _ in range(2):
        done = run("copy", f"git:{tmp_path / 'repository'}", "-L", library.location, "--switch")
        assert done.returncode == 0, done.stderr
    assert Config().libraries["test"].startswith("git:")
    assert Library.open().absorb().entries == {"01-long-term.md": 1}


@pytest.mark.parametrize("by_name", [True, False])
def test_a_switch_moves_a_name_that_was_set_to_the_project_folder(memory, tmp_path, by_name):
    Config().set("libraries.test.location", str(memory.parent))
    copied = Library.open("test" if by_name else memory).copy(tmp_path / "elsewhere", switch=True)
    assert Config().libraries == {"test": copied.location}


def test_a_copy_that_is_killed_at_any_step_is_resumed(memory, library, home):
    library.file("garden", long="absorbed")
    library.absorb()
    library.file("garden", long="waiting")
    root = find_root(open_store(str(memory), home))
    for step in count():
        target = MemoryStore(stable_ids=True, exclusive_create=False)
        try:
            copy_library(root, Watched(target, kill_at(step)), Clock(), lambda *_: None)
            break
        except Killed:
            copy_library(root, target, Clock(), lambda *_: None)
        files = Library(target, Config()).list(archived=True)
        assert sorted(file.name for file in files if file.role != "folder") == sorted(tree(memory)), step
    assert step > 20


def test_a_resumed_copy_catches_up_with_a_pass_made_meanwhile(memory, library, home, tmp_path):
    library.file("garden", long="a line", short="Seeds: sown")
    target = open_store(str(tmp_path / "new"), home, create=True)
    with pytest.raises(Killed):
        dying = Watched(target, once("after", "create", "mem-", kill))
        copy_library(find_root(open_store(str(memory), home)), dying, Clock(), lambda *_: None)
    library.absorb()
    moved = Library.open(library.copy(tmp_path / "new").location)
    moved.absorb()
    assert moved.read("01").text == library.read("01").text


def test_two_files_of_one_name_both_arrive(memory, library, home, tmp_path):
    source = MemoryStore(stable_ids=True, exclusive_create=False)
    copy_library(find_root(open_store(str(memory), home)), source, Clock(), lambda *_: None)
    folder = find_root(source).store.root
    for line in ("one", "two"):
        source.create(folder, "mem-2026-11-03T0914Z.md", note("garden", long=[line]))
    copied = Library(source, Config()).copy(tmp_path / "new")
    assert [notice.text for notice in copied.notices] == ["it is now mem-2026-11-03T0914Z (1).md"]
    assert Library.open(copied.location).absorb().entries == {"01-long-term.md": 2}


@pytest.mark.parametrize("place", ["project", "project/Memory", "project/Memory/inside", "other"])
def test_a_copy_onto_itself_or_another_library_is_refused(library, tmp_path, place):
    Library.init(tmp_path / "other")
    before = sorted(tmp_path.rglob("*")), tree(tmp_path)
    with pytest.raises(BadInput, match="nothing was written"):
        library.copy(tmp_path / place)
    assert (sorted(tmp_path.rglob("*")), tree(tmp_path)) == before
