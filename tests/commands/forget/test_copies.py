"""Every copy goes, every other line stays, and `doctor` finds nothing."""

import shutil
import sqlite3
import unicodedata
from contextlib import closing

import pytest

from memlib import Library
from tests.commands.forget.traces import ADDRESS, NEW_ADDRESS, OTHER_LINES, holding, live_with_the_address
from tests.commands.search.test_embeddings import server, vector_file  # noqa: F401
from tests.support import copy_sample, note, run, text, tree


@pytest.fixture
def gone(memory, home, library):
    def check(*words):
        assert holding(tree(memory) | tree(home), *words) == []
        assert library.doctor().findings == []

    return check


def test_an_address_leaves_the_library_and_this_machine(memory, home, library, gone):
    live_with_the_address(library)
    library.install("connector")
    (memory / "episodes").mkdir()
    (memory / "episodes" / "2026-01-02 call.md").write_text(f"We spoke of {ADDRESS} and of the boiler.\n")
    library.search("quince", history=True)
    run("hook", "start", input="{}")
    assert {name.split("/")[1] for name in holding(tree(home))} == {"index", "activity"}
    assert {"briefing.md", "01-long-term.md", "02-short-term.md"} < set(holding(tree(memory)))

    result = library.forget("Home Address", agree=True)

    assert (result.done, result.unreached, {*result.values}) == (True, [], {ADDRESS, NEW_ADDRESS})
    gone()
    assert all(line in library.context(full=True).text for line in OTHER_LINES)
    assert "- A parcel for (forgotten) went astray" in text(memory / "01-long-term.md")
    assert "of the boiler" in text(memory / "episodes" / "2026-01-02 call.md")
    assert [fact.key for fact in library.facts().facts] == ["coffee_order"]
    assert not library.search("quince", history=True) and library.search("boiler")
    library.absorb()
    gone()
    assert "Redirect: from (forgotten) to (forgotten), for a year" in text(memory / "02-short-term.md")


def test_a_preview_and_a_no_write_nothing(memory, library):
    live_with_the_address(library)
    before, shown = tree(memory), []
    preview = library.forget("home_address")
    assert not preview.done and sorted({place.file for place in preview.places}) == holding(before)
    assert not library.forget("home_address", agree=shown.append).done
    assert (shown, tree(memory)) == ([preview], before)


SAVED = {
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "utf-16 without a mark": lambda data: data.decode().encode("utf-16-be"),
    "windows": lambda data: data.decode().replace("\n", "\r\n").encode("cp1252"),
    "marked": lambda data: b"\xef\xbb\xbf" + data,
    "old mac": lambda data: data.replace(b"\n", b"\r"),
    "decomposed": lambda data: unicodedata.normalize("NFD", data.decode()).encode(),
    "fenced": lambda data: b"```markdown\n" + data + b"```\n",
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_note_keeps_every_other_byte_however_it_was_saved(memory, library, gone, save):
    def saved(name, *lines):
        return save(note("home", long=[f"Café {name} is near", *lines]))

    for day, name in enumerate(("archived", "waiting"), 1):
        library.absorb()
        lines = f"[stated] street: {NEW_ADDRESS}", f"Ring at {NEW_ADDRESS.upper()} twice"
        (memory / f"mem-2026-01-0{day}T0900Z.md").write_bytes(saved(name, *lines))
    library.forget("street", agree=True)
    gone()
    assert (memory / "absorbed/mem-2026-01-01T0900Z.md").read_bytes() == saved("archived", "Ring at (forgotten) twice")
    assert (memory / "mem-2026-01-02T0900Z.md").read_bytes() == saved("waiting", "Ring at (forgotten) twice")


def test_core_files_keep_their_encoding(memory, library, gone):
    live_with_the_address(library)
    for name, save in ("01-long-term.md", SAVED["utf-16"]), ("02-short-term.md", SAVED["old mac"]):
        (memory / name).write_bytes(save((memory / name).read_bytes()))
    library.absorb()
    library.forget("home_address", agree=True)
    gone()
    assert OTHER_LINES[1] in (memory / "01-long-term.md").read_bytes().decode("utf-16")
    assert b"\n" not in (memory / "02-short-term.md").read_bytes()


def test_copies_that_others_left_are_reached(memory, home, library):
    live_with_the_address(library)
    shutil.copy(memory / "01-long-term.md", memory / "01-long-term (conflicted copy 2026-01-01).md")
    (memory / "backup").mkdir()
    shutil.copy(memory / "02-short-term.md", memory / "backup" / f"{ADDRESS}.txt")
    (memory / "mem-2026-01-01T0900Z.md").write_bytes(note("home", long=[f"Post to {ADDRESS}, café"])[:-2])
    assert library.status().held
    assert library.forget("home_address", agree=True).unreached == []
    assert holding(tree(memory) | tree(home)) == []


def test_a_file_that_cannot_be_edited_is_named_and_left(memory, library):
    library.file("home", long=f"[stated] home_address: {ADDRESS}")
    (memory / "scan.bin").write_bytes(data := b"\0\1\2\xff" * 9 + ADDRESS.encode() + b"\0\3" * 3)
    [remnant] = library.forget("home_address", agree=True).unreached
    assert "scan.bin" in remnant.what and (memory / "scan.bin").read_bytes() == data


def test_what_an_undo_a_retire_and_an_editor_kept_goes_too(memory, library, gone):
    live_with_the_address(library)
    library.absorb()
    library.undo()
    plan = library.plan().replace("Redirect: from", "Redirect: post from")
    assert library.absorb(plan=plan, reader="nobody").judgements
    library.retire(0, promote="all")
    library.split("home")
    library.alias("post", "mail")
    assert library.doctor().findings == []
    library.forget("home_address", agree=True)
    gone()
    library.absorb()
    assert text(memory / "03-home.md").count(OTHER_LINES[1]) == 1


def test_a_subject_that_is_forgotten_leaves_file_names_routes_and_markers(memory, library, gone):
    library.file("Okonjo", long="Prefers calls before noon", short="Invoice: sent")
    library.absorb()
    library.split("Okonjo")
    library.file("Okonjo", long="Moved the office")
    library.forget(text="okonjo", agree=True)
    gone("okonjo")
    library.absorb()
    gone("okonjo")
    assert all(library.search(words) for words in ("calls before noon", "invoice", "moved the office"))


def test_a_hand_kept_library_loses_only_the_text(tmp_path):
    memory = copy_sample(tmp_path / "kept")
    library = Library.open(memory)
    (memory / "01-long-term.md").write_text(text(memory / "01-long-term.md") + f"\nOnce lived at\n{ADDRESS}.\n")
    before, findings = tree(memory), library.doctor().findings
    library.forget(text=ADDRESS, agree=True)
    after = tree(memory)
    assert holding(after) == [] and library.doctor().findings == findings
    assert {name for name in before if before[name] != after[name]} == {"00-index.md", "01-long-term.md"}
    lost = set(before["01-long-term.md"].splitlines()) - set(after["01-long-term.md"].splitlines())
    assert {line for line in lost if b"Last absorbed" not in line} == {f"{ADDRESS}.".encode()}


def test_the_vectors_of_forgotten_lines_go_and_the_others_stay(home, memory, server):  # noqa: F811
    library = Library.open()
    library.file("home", long=[f"[stated] home_address: {ADDRESS}", "The dog sleeps indoors"])
    library.reindex()
    with closing(sqlite3.connect(vector_file(home))) as sql:
        before = dict(sql.execute("SELECT digest, vector FROM vectors"))
    library.forget("home_address", agree=True)
    stored = vector_file(home).read_bytes()
    assert len([digest for digest in before if digest.encode() not in stored]) == 1
    server.texts.clear()
    assert library.search("puppy") and server.texts == ["puppy"]


def test_the_index_of_a_library_that_was_moved_goes_too(tmp_path, home, library):
    live_with_the_address(library)
    library.search("quince")
    Library.open((tmp_path / "project").rename(tmp_path / "moved")).forget("home_address", agree=True)
    assert holding(tree(home)) == []


def test_another_machine_clears_its_index_at_its_next_use(tmp_path, memory, library, monkeypatch):
    live_with_the_address(library)
    with monkeypatch.context() as other:
        other.setenv("MEMLIB_HOME", str(tmp_path / "other"))
        Library.open(memory).search("quince", history=True)
    library.forget("home_address", agree=True)
    assert holding(tree(tmp_path / "other"))
    monkeypatch.setenv("MEMLIB_HOME", str(tmp_path / "other"))
    Library.open(memory).status()
    assert holding(tree(tmp_path / "other")) == []
