"""Taking a pass back."""

from itertools import count

import pytest

from memlib import Config, Library, MemlibError, TryLater
from tests.backends.memory import MemoryStore
from tests.backends.watched import Killed, Watched, kill_at, once
from tests.support import FakeClock, copy_sample, run, sample_in, text, tree


def as_before(files):
    """What an undo restores: everything but the index's log and the manifests."""
    return {name: data for name, data in files.items() if name != "00-index.md" and "pass-" not in name}


def edit(path, old, new):
    assert old in text(path)
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_absorb_then_undo_restores_every_file_byte_for_byte(tmp_path, encoding):
    memory = copy_sample(tmp_path / "sample")
    for path in memory.glob("0*.md") if encoding != "utf-8" else ():
        path.write_bytes(text(path).rstrip().replace("\n", "\r\n").encode(encoding))
    before, library = tree(memory), Library.open(memory)
    first = library.absorb()
    done = run("undo", "-L", memory)
    assert (done.returncode, first.pass_id in done.stdout) == (0, True)
    assert as_before(tree(memory)) == as_before(before)
    assert "Tax folder" not in library.index().text

    again = library.absorb()
    assert (again.entries, again.items, again.removed) == (first.entries, first.items, first.removed)
    assert {finding.kind for finding in library.doctor().findings} == {"held", "archived unmerged", "old probe"}


def test_undo_again_takes_back_the_pass_before_until_none_is_left(memory, library):
    empty = {path.name: path.read_bytes() for path in memory.glob("0[12]*")}
    for line in ("ordered", "sown"):
        library.file("garden", long=f"[stated] seeds: {line}", short=f"Seeds: {line}")
        library.absorb()
    library.undo()
    assert "Seeds: ordered" in text(memory / "02-short-term.md")
    library.undo()
    assert {path.name: path.read_bytes() for path in memory.glob("0[12]*")} == empty
    with pytest.raises(MemlibError, match="no pass"):
        library.undo()
    assert library.doctor().findings == []
    assert len(library.absorb().absorbed) == 2
    assert "Seeds: sown" in text(memory / "02-short-term.md")


@pytest.fixture
def absorbed(library):
    library.file("garden", long="[stated] bed_height: 30 cm", short=["Seeds: ordered", "Open: buy twine"])
    library.absorb()
    library.file("garden", long="[stated] bed_height: 45 cm", short="Seeds: sown", drop='"Open: buy twine" bought')
    return library.absorb()


def test_an_edit_elsewhere_in_a_file_survives_the_undo(memory, library, absorbed):
    edit(memory / "01-long-term.md", "*(Who is who.)*", "- The neighbour has the spare key.")
    edit(memory / "02-short-term.md", "## garden", "## boat\n\n- Mooring: paid\n\n## garden")
    library.undo()
    record, state = text(memory / "01-long-term.md"), text(memory / "02-short-term.md")
    assert "spare key" in record and "30 cm" in record
    assert "45 cm" not in record and "Corrected" not in record
    assert all(item in state for item in ("Mooring: paid", "Seeds: ordered", "buy twine")) and "sown" not in state
    assert library.absorb().removed == absorbed.removed


@pytest.mark.parametrize(("name", "old"), [("01-long-term.md", "bed_height: 45"), ("02-short-term.md", "Seeds: sown")])
def test_undo_refuses_to_destroy_a_later_edit(memory, library, absorbed, name, old):
    edit(memory / name, old, f"{old} or so")
    before = tree(memory)
    with pytest.raises(MemlibError, match=f"later edit .* in {name}"):
        library.undo()
    assert tree(memory) == before


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_retire_is_undone_and_its_items_return_before_their_entry_leaves(memory, watched, clock, is_edited):
    watched().file("garden", short=["[stated] no pesticides", "Seeds: ordered"])
    watched().absorb()
    clock.sleep(40 * 86_400)
    before, written = as_before(tree(memory)), []
    watched().retire(promote="all")
    assert "no pesticides" in text(memory / "01-long-term.md")
    for name in ("01-long-term.md", "02-short-term.md") if is_edited else ():
        edit(memory / name, "**Layer:**", "**The layer:**")
    watched(lambda *event: written.append(event[2][:2]) if event[:2] == ("after", "replace") else None).undo()
    assert [name for name in written if name.isdigit()] == ["02", "01", "00"]
    assert ("no pesticides" in text(memory / "02-short-term.md"), "pesticides" in text(memory / "01-long-term.md")) == (
        True,
        False,
    )
    assert is_edited or as_before(tree(memory)) == before
    assert {finding.kind for finding in watched().doctor().findings} <= {"old probe"}


def test_undo_refuses_where_a_note_has_gone_from_the_archive(memory, library, absorbed):
    for path in (memory / "absorbed").glob("mem-*"):
        path.unlink()
    with pytest.raises(MemlibError, match="would be lost"):
        library.undo()


def test_a_repair_is_not_undone_and_the_refusal_says_what_to_do(memory, library, absorbed):
    (memory / "09-bees.md").write_text("# Bees\n")
    assert library.doctor(fix=True).fixed
    before = tree(memory)
    with pytest.raises(MemlibError, match=r"\(repair\).*Nothing was changed.*memlib read"):
        library.undo()
    assert tree(memory) == before


def test_a_note_that_returns_never_replaces_one_filed_since(memory, watched):
    watched().file("garden", long="first")
    watched().absorb()
    name = watched().file("garden", long="second").file
    taken = memory / name.replace(".md", " (1).md")
    watched(once("before", "move", "mem-", lambda: taken.write_text("third"))).undo()
    assert len({path.read_bytes() for path in memory.glob("mem-*")}) == 3


def test_a_file_that_still_shows_the_undone_pass_is_stale(memory, library, absorbed):
    with_the_pass = (memory / "01-long-term.md").read_bytes()
    library.undo()
    (memory / "01-long-term.md").write_bytes(with_the_pass)
    with pytest.raises(TryLater):
        library.absorb()
    assert library.doctor(fix=True, agree=True).findings == []
    library.absorb()
    assert text(memory / "01-long-term.md").count("bed_height: 45 cm") == 1


def test_an_undo_killed_at_any_step_is_completed_by_a_rerun(thorough):
    def contents(store):
        entries = [*store.list(store.root), *store.list("absorbed")]
        return as_before({entry.id: store.read(entry, 10**6).data for entry in entries if entry.kind == "file"})

    config = Config()
    for step in count():
        store = sample_in(MemoryStore(stable_ids=False))
        before, library = contents(store), Library(store, config, clock=FakeClock())
        library.absorb()
        try:
            Library(Watched(store, kill_at(step, reads=thorough)), config, clock=FakeClock()).undo()
            break
        except Killed:
            if store.find(store.root, "absorbing.md") or len(library.log()) == 3:
                library.undo()
        assert contents(store) == before, f"killed at step {step}"
    assert step > (100 if thorough else 30)
