"""Each cause of a failed schedule, acted out step by step."""

import os
import shutil

import pytest

from memlib import Config, Library, MemlibError, TryLater
from memlib.backends import open_store
from memlib.backends.errors import NameTaken
from memlib.commands.doctor.history import net
from memlib.format import names
from memlib.format.manifest import Change
from memlib.format.splices import splices_for
from memlib.passes.lease import DURATION
from memlib.passes.versions import without_recorded
from tests.backends.memory import MemoryStore
from tests.backends.watched import Killed, Watched, kill, once
from tests.support import note, text

NAME = "mem-2026-11-03T0900Z.md"
NOTE = note("garden", short=["Seeds: ordered"], long=["first line"])
POINTER = note("library-wide", index=["pointer: Planting plan"])


@pytest.fixture(autouse=True)
def waiting(memory):
    (memory / NAME).write_bytes(NOTE)


@pytest.fixture
def replica(memory, tmp_path, home, clock):
    """Makes the library's copy on another machine, which no sync client has reached since."""

    def make():
        folder = shutil.copytree(memory, tmp_path / "replica" / "Memory")
        return folder, lambda watch=lambda *_: None: Library(
            Watched(open_store(str(folder), home), watch), Config(), clock=clock
        )

    return make


class Forgetful(MemoryStore):
    """A cloud store that can report the move of a note and not make it."""

    forgets = False

    def move(self, entry, folder, name):
        if self.forgets and name.startswith("mem-"):
            return entry._replace(parent=folder, name=name)
        return super().move(entry, folder, name)

    def text(self, name):
        return self.read(self.find(self.root, name)[0], 10**6).data.decode()


@pytest.fixture
def cloud(memory, clock):
    store = Forgetful(stable_ids=True, clock=clock)
    store.make_folder(store.root, "absorbed")
    for path in memory.glob("*.md"):
        store.create(store.root, path.name, path.read_bytes())
    return store


def killed(open_library, *moment):
    with pytest.raises(Killed):
        open_library(once(*moment, kill)).absorb()


def deliver_archive(source, target):
    shutil.copytree(source / "absorbed", target / "absorbed", dirs_exist_ok=True)


def repair(library):
    library.doctor(fix=True, agree=True)
    library.absorb()


def test_a_log_row_stays_in_the_log_when_a_new_section_follows_it(memory, watched):
    index = memory / "00-index.md"
    index.write_text(text(index).replace("External Pointers", "Other things"), encoding="utf-8")
    (memory / "mem-2026-11-03T0901Z.md").write_bytes(POINTER)
    pass_id = watched().absorb().pass_id
    assert [row.pass_id for row in watched().log()] == [pass_id]


@pytest.mark.parametrize(
    ("stable_ids", "step"),
    [(False, "replace"), (False, "move"), (False, "trash"), (True, "replace"), (True, "trash")],
)
def test_a_run_that_sleeps_while_dropping_its_lease_removes_no_other(cloud, watched, clock, stable_ids, step):
    def library(watch=lambda *_: None):
        return Library(Watched(cloud, watch), Config(), clock=clock) if stable_ids else watched(watch)

    def oversleep():
        clock.time += DURATION
        killed(library, "after", "replace", "01-")

    with pytest.raises(MemlibError, match="no pass"):
        library(once("before", step, "absorbing", oversleep)).undo()
    assert len(library().absorb().finished) == 1


def test_a_run_that_sleeps_before_its_last_move_leaves_the_next_lease(memory, watched, clock):
    def oversleep():
        clock.time += DURATION
        watched().absorb()
        watched().file("garden", long="second line")
        killed(watched, "after", "replace", "01-")

    with pytest.raises(TryLater):
        watched(once("before", "move", "absorbing", oversleep)).absorb()
    assert len(watched().absorb().finished) == 1


def test_every_abandoned_lease_is_cleared(memory, watched):
    killed(watched, "after", "create", "absorbing")
    shutil.copy(memory / "absorbing.md", memory / "absorbing (1).md")
    watched().absorb()
    assert not list(memory.glob("absorbing*"))


def test_a_manifest_is_kept_when_a_sync_client_put_another_lease_under_its_name(memory, watched, replica):
    other, elsewhere = replica()
    killed(elsewhere, "after", "create", "absorbing")

    def conflict():
        (memory / "absorbing.md").rename(memory / "absorbing (1).md")
        shutil.copy(other / "absorbing.md", memory)

    pass_id = watched(once("before", "move", "absorbing", conflict)).absorb().pass_id
    watched().absorb()
    assert any(f"# Pass {pass_id}" in text(path) for path in (memory / "absorbed").glob("pass-*"))


def test_a_note_counts_as_archived_only_once_it_is_seen_there(cloud, clock):
    cloud.forgets = True
    with pytest.raises(TryLater, match="does not show the moved addenda"):
        Library(cloud, Config(), clock=clock).absorb()


def test_undo_takes_no_line_out_before_its_note_is_seen_in_the_root(cloud, clock):
    library = Library(cloud, Config(), clock=clock)
    library.absorb()
    cloud.forgets = True
    with pytest.raises(TryLater):
        library.undo()
    assert "- first line" in cloud.text("01-long-term.md")


def test_doctor_brings_back_a_note_that_was_archived_again_after_an_undo(memory, watched):
    watched().absorb()
    watched().undo()
    (memory / NAME).rename(memory / "absorbed" / NAME)
    repair(watched())
    assert text(memory / "02-short-term.md").count("Seeds: ordered") == 1


def test_an_open_pass_is_not_logged_in_an_index_that_has_lost_the_pass_before(memory, watched, clock):
    index = memory / "00-index.md"
    old = index.read_bytes()
    (memory / "mem-2026-11-03T0901Z.md").write_bytes(POINTER)
    watched().absorb()
    watched().file("garden", long="second line")
    killed(watched, "after", "replace", "01-")
    index.write_bytes(old)
    clock.sleep(12 * 3600)
    with pytest.raises(MemlibError, match="doctor --fix"):
        watched().absorb()
    repair(watched())
    assert text(index).count("| Planting plan |") == 1
    assert [row.pass_id[:4] for row in watched().log()] == ["0001", "0002"]


def test_an_undone_note_is_taken_again_although_another_machine_handed_it_on_as_absorbed(memory, watched, replica):
    watched().absorb()
    other, elsewhere = replica()
    elsewhere().file("boat", short="Mast: stepped")
    killed(elsewhere, "before", "replace", "02-")
    watched().undo()
    shutil.copy(other / "absorbing.md", memory)
    repair(watched())
    assert text(memory / "01-long-term.md").count("- first line") == 1


def test_an_undone_note_is_taken_again_although_the_archive_lags(memory, watched):
    watched().absorb()
    watched().undo()
    shutil.copy(memory / NAME, memory / "absorbed")
    next((memory / "absorbed").glob("pass-0002-*")).unlink()
    watched().absorb()
    assert text(memory / "01-long-term.md").count("- first line") == 1


@pytest.mark.parametrize("longer_first", [False, True])
@pytest.mark.parametrize("name", [NAME, "mem-2027-11-03T0900Z.md"])
def test_two_machines_that_took_two_versions_of_a_note_double_no_line(memory, watched, replica, longer_first, name):
    (memory / NAME).rename(memory / name)
    other, elsewhere = replica()
    ((memory if longer_first else other) / name).write_bytes(NOTE + b"- second line\n")
    watched().absorb()
    elsewhere().absorb()
    deliver_archive(other, memory)
    shutil.copy(other / "01-long-term.md", memory / "01-long-term (1).md")
    repair(watched())
    record = text(memory / "01-long-term.md")
    assert (record.count("- first line"), record.count("- second line")) == (1, 1)


def test_a_conflict_copy_that_is_itself_stale_brings_back_the_pass_that_it_missed(memory, watched, replica):
    other, elsewhere = replica()
    old = (memory / "02-short-term.md").read_bytes()
    elsewhere().file("boat", short="Mast: stepped")
    elsewhere().absorb()
    watched().absorb()
    deliver_archive(other, memory)
    (memory / "02-short-term (1).md").write_bytes(old)
    repair(watched())
    assert text(memory / "02-short-term.md").count("Mast: stepped") == 1


def test_an_undo_on_one_machine_loses_nothing_that_both_had_absorbed(memory, watched, replica):
    other, elsewhere = replica()
    elsewhere().absorb()
    watched().absorb()
    undone = (memory / "02-short-term.md").read_bytes()
    watched().undo()
    deliver_archive(other, memory)
    (memory / "02-short-term.md").write_bytes(undone)
    repair(watched())
    assert text(memory / "02-short-term.md").count("Seeds: ordered") == 1


def test_a_row_that_was_taken_out_and_put_back_stays():
    row = "| Planting plan | | |"
    assert net([Change("pointer", 0, "", row), Change("pointer", 0, row)]) == [Change("pointer", 0, row, row)]


def test_a_note_that_another_machine_archived_as_a_repeat_of_an_undone_pass_comes_back(memory, watched, replica):
    watched().absorb()
    other, there = replica()
    watched().undo()
    (other / "absorbed" / NAME).rename(other / NAME)
    assert there().absorb().entries == {}
    (memory / NAME).unlink()
    shutil.copytree(other / "absorbed", memory / "absorbed", dirs_exist_ok=True)
    index = memory / "00-index.md"
    index.write_text(text(index) + text(other / "00-index.md").splitlines(True)[-1], encoding="utf-8")
    assert watched().absorb().pending == 0
    assert text(memory / "01-long-term.md").count("- first line") == 1
    assert "Seeds: ordered" in text(memory / "02-short-term.md")


@pytest.mark.parametrize("growth", [b"", b"- second line\n"])
def test_a_note_that_an_undo_only_seemed_to_move_is_brought_back_by_the_next_pass(memory, watched, growth):
    watched().absorb()
    watched().undo()
    (memory / NAME).rename(memory / "absorbed" / NAME).write_bytes(NOTE + growth)
    assert watched().absorb().absorbed == [NAME]


@pytest.mark.parametrize("log_survives", [True, False])
def test_a_pass_that_its_twin_wrote_over_is_found_and_applied_again(memory, watched, log_survives):
    old = {path: path.read_bytes() for path in memory.glob("0*.md")}
    watched().absorb()
    index = memory / "00-index.md"
    row = text(index).splitlines(True)[-1]
    for path, data in old.items():
        path.write_bytes(data)
    watched().file("boat", long="second line", short="Mast: stepped")
    watched().absorb()
    if log_survives:
        index.write_text(text(index) + row, encoding="utf-8")
        with pytest.raises(TryLater, match="does not show"):
            watched().absorb()
    assert watched().doctor(fix=True, agree=True).fixed
    assert all(item in text(memory / "02-short-term.md") for item in ("Seeds: ordered", "Mast: stepped"))
    assert [text(memory / "01-long-term.md").count(line) for line in ("- first line", "- second line")] == [1, 1]
    assert watched().absorb().pass_id is None


def test_a_run_that_archives_a_grown_note_after_losing_its_lease_puts_it_back(memory, watched, clock):
    def oversleep():
        clock.time += DURATION
        (memory / NAME).write_bytes(NOTE + b"- second line\n")
        killed(watched, "after", "move", "absorbing")

    with pytest.raises(TryLater):
        watched(once("before", "move", "mem-", oversleep)).absorb()
    watched().absorb()
    assert [text(memory / "01-long-term.md").count(line) for line in ("- first line", "- second line")] == [1, 1]


def test_a_grown_note_that_only_seemed_to_go_back_is_fetched_by_the_next_pass(memory, watched):
    watched(once("before", "move", "mem-", lambda: (memory / NAME).write_bytes(NOTE + b"- second line\n"))).absorb()
    (memory / NAME).rename(memory / "absorbed" / NAME)
    watched().absorb()
    assert [text(memory / "01-long-term.md").count(line) for line in ("- first line", "- second line")] == [1, 1]


def test_a_line_that_two_conflict_copies_hold_is_folded_in_once(memory, watched):
    record = memory / "01-long-term.md"
    for number, lines in enumerate(["- one\n", "- two\n- one\n"]):
        (memory / f"01-long-term ({number}).md").write_text(f"{text(record)}\n## Bees\n\n{lines}", encoding="utf-8")
    repair(watched())
    assert [text(record).count(line) for line in ("- one\n", "- two\n")] == [1, 1]


def test_two_machines_passes_have_leases_of_different_names_in_a_synced_folder(memory, replica):
    names = set()
    for folder in memory, replica()[0]:
        (folder.parent / ".stfolder").mkdir()
        store = Watched(open_store(str(folder), folder.parent), once("after", "create", "absorbing", kill))
        store.synced = store.inner.synced
        with pytest.raises(Killed):
            Library(store, Config()).absorb()
        names.update(path.name for path in folder.glob("absorbing*"))
    assert len(names) == 2


def test_an_undone_note_outlives_the_deletions_of_a_machine_that_absorbed_it_too(memory, home, clock):
    (memory.parent / ".stfolder").mkdir()
    library = Library(open_store(str(memory), home), Config(), clock=clock)
    library.absorb()
    [returned] = library.undo().waiting
    (memory / NAME).unlink(missing_ok=True)
    assert library.absorb().absorbed == [returned]
    assert (memory / "absorbed" / returned).read_bytes() == NOTE


def test_an_undo_brings_an_item_back_into_a_file_that_another_machines_pass_has_just_written(memory, watched, replica):
    watched().absorb()
    watched().file("garden", drop="Seeds: ordered")
    watched().absorb()
    other, elsewhere = replica()
    elsewhere().file("boat", short="Mast: stepped")
    elsewhere().absorb()
    watched(once("before", "replace", "02-", lambda: shutil.copy(other / "02-short-term.md", memory))).undo()
    assert all(text(memory / "02-short-term.md").count(item) == 1 for item in ("Seeds: ordered", "Mast: stepped"))


def test_an_undone_note_is_taken_again_although_another_machine_had_left_it_as_a_repeat(memory, watched, replica):
    watched().absorb()
    other, elsewhere = replica()
    (other / NAME).write_bytes(NOTE)
    elsewhere(once("before", "move", "mem-", (other / NAME).unlink)).absorb()
    watched().undo()
    shutil.copy(next((other / "absorbed").glob("pass-0002-*")), memory / "absorbed")
    index = memory / "00-index.md"
    index.write_text(text(index) + text(other / "00-index.md").splitlines(True)[-1], encoding="utf-8")
    watched().absorb()
    assert "Seeds: ordered" in text(memory / "02-short-term.md")


def test_a_copy_that_a_forget_redacted_elsewhere_is_known_for_a_repeat(memory, watched, replica, clock):
    (memory / NAME).write_bytes(NOTE + b"- The gate opens with 4417.\n")
    other, elsewhere = replica()
    watched().absorb()
    elsewhere().forget(text="4417", agree=True)
    for path in other / NAME, other / "forgotten.md":
        shutil.copy(path, memory)
    watched().absorb()
    assert text(memory / "01-long-term.md").count("- first line") == 1


def test_a_value_that_two_passes_wrote_as_an_item_and_as_an_earlier_one_starts_an_entry_once():
    items = "- Timber: oak", "- Timber: ash\n  - earlier (2026-11-03): Timber: oak"
    [splice] = splices_for(2, ["# Short-term"], [Change("item", 2, item, subject="boat") for item in items])
    assert "\n".join(splice.lines).count("oak") == 1


def entry(name, *body, time="09:00:00Z"):
    digest = names.digest(repr([name, body]))
    lines = [f"#### 2026-11-03 · Note · {name}", f"<!-- mem {digest} | 2026-11-03T{time} | garden -->", "", *body]
    return Change("entry", 1, "\n".join([*lines, "", f"<!-- /mem {digest} -->"]), subject="garden", note=digest)


@pytest.mark.parametrize(
    ("recorded", "arriving", "added"),
    [
        (["- a"], entry(NAME, "- a", "- b", time="11:00:00Z"), ["- b"]),
        (["- a"], entry(NAME.replace("Z", "Z-5f0c2a"), "- a", "- b", time="09:00:00.001Z"), ["- b"]),
        (["- b"], entry(NAME, "- a", "- b"), ["- a"]),
        (["- PIN 4417.", "- b"], entry(NAME, "- PIN (forgotten).", "- b"), []),
        (["- PIN (forgotten).", "- b"], entry(NAME, "- PIN 9052.", "- b"), ["- PIN 9052."]),
        (["- Diet:", "  - no nuts"], entry(NAME, "- Diet:", "  - no eggs"), ["- Diet:", "  - no eggs"]),
        (["- a"], entry(NAME.replace("Z", "Z-5f0c2a"), "- a", time="09:00:20Z"), ["- a"]),
    ],
)
def test_only_another_version_of_a_note_keeps_a_line_out_of_the_record(recorded, arriving, added):
    changes = without_recorded(["## Record since", "", *entry(NAME, *recorded).new.split("\n")], [arriving])
    assert [line for change in changes for line in change.new.split("\n")[2:-1] if line] == added


def test_an_undo_whose_lease_comes_back_takes_nothing_from_the_pass_after_it(memory, watched, replica):
    watched().absorb()
    with pytest.raises(Killed):
        watched(once("before", "replace", "00-", kill)).undo()
    other, elsewhere = replica()
    watched().absorb()
    shutil.copy(memory / "02-short-term.md", other)
    with pytest.raises(TryLater):
        elsewhere().absorb()
    assert "Seeds: ordered" in text(other / "02-short-term.md")


@pytest.mark.parametrize(("name", "wanted"), [("02-short-term.md", "Seeds"), ("00-index.md", "Planting plan")])
def test_a_repair_waits_for_the_manifest_of_the_pass_that_a_file_lacks(memory, watched, tmp_path, name, wanted):
    (memory / "mem-2026-11-03T0901Z.md").write_bytes(POINTER)
    old = (memory / name).read_bytes()
    watched().absorb()
    (memory / name).write_bytes(old)
    manifest = next((memory / "absorbed").glob("pass-*"))
    manifest.rename(tmp_path / "on its way")
    with pytest.raises(TryLater, match="has not arrived"):
        repair(watched())
    (tmp_path / "on its way").rename(manifest)
    repair(watched())
    assert wanted in text(memory / name)


def test_logging_an_undo_again_leaves_the_row_that_a_later_pass_has_put_back(memory, watched):
    (memory / "mem-2026-11-03T0901Z.md").write_bytes(POINTER)
    watched().absorb()
    watched().undo()
    watched().absorb()
    index = memory / "00-index.md"
    index.write_text("".join(line for line in text(index).splitlines(True) if "undo of" not in line), encoding="utf-8")
    repair(watched())
    assert text(index).count("| Planting plan |") == 1


@pytest.mark.parametrize("follower", ["Gate: mended", "Gate (now): mended"])
def test_text_that_came_back_is_found_where_a_much_later_pass_has_put_it(memory, watched, replica, clock, follower):
    watched().file("garden", short="Gate: opens with 44k7")
    other, elsewhere = replica()
    clock.sleep(3600)
    elsewhere().forget(text="44k7", agree=True)
    watched().absorb()
    clock.sleep(30 * 86400)
    watched().file("garden", short=follower)
    watched().absorb()
    shutil.copy(other / "forgotten.md", memory)
    repair(watched())
    assert [path.name for path in memory.rglob("*.md") if "44k7" in text(path)] == []


def test_a_grown_note_comes_back_although_its_move_found_the_name_taken_by_itself(cloud, clock):
    def sent_twice():
        [entry], [archive] = cloud.find(cloud.root, NAME), cloud.find(cloud.root, "absorbed")
        cloud.move(cloud.replace(entry, NOTE + b"- second line\n"), archive.id, NAME)
        raise NameTaken(f"{NAME} already exists.")

    Library(Watched(cloud, once("before", "move", "mem-", sent_twice)), Config(), clock=clock).absorb()
    Library(cloud, Config(), clock=clock).absorb()
    assert [cloud.text("01-long-term.md").count(line) for line in ("- first line", "- second line")] == [1, 1]


def test_a_forget_is_not_logged_in_an_index_that_has_lost_the_pass_before(memory, watched):
    index = memory / "00-index.md"
    old = index.read_bytes()
    (memory / "mem-2026-11-03T0901Z.md").write_bytes(POINTER)
    watched().absorb()
    with pytest.raises(TryLater, match="forget again"):
        watched(once("after", "create", "forgotten", lambda: index.write_bytes(old))).forget(text="Seeds", agree=True)
    repair(watched())
    assert text(index).count("| Planting plan |") == 1


@pytest.mark.parametrize("is_archived", [False, True])
def test_a_forget_redacts_a_note_that_its_preview_saw_and_a_later_listing_lacks(cloud, clock, monkeypatch, is_archived):
    if is_archived:
        Library(cloud, Config(), clock=clock).absorb()
    [entry] = cloud.find(cloud.find(cloud.root, "absorbed")[0].id if is_archived else cloud.root, NAME)
    lagging, listing = [], cloud.list

    def lag(folder):
        is_behind = folder == entry.parent and lagging and lagging.pop()
        return [each for each in listing(folder) if not (is_behind and each.name == NAME)]

    monkeypatch.setattr(cloud, "list", lag)
    store = Watched(cloud, once("after", "create", "forgotten", lambda: lagging.extend([True] * 3)))
    Library(store, Config(), clock=clock).forget(text="first line", agree=True)
    assert b"first line" not in cloud.read(cloud.stat(entry.id), 10**6).data


def test_a_forget_that_rewrites_a_late_note_does_not_make_it_newer_than_an_earlier_forget(memory, watched, clock):
    clock.time = clock.time.replace(second=30)
    written = clock.time.timestamp() - 10
    watched().forget(text="opens with 44k7", agree=True)
    late = memory / f"mem-{clock.time:%Y-%m-%dT%H%M}Z.md"
    late.write_bytes(note("garden", long=["The gate opens with 44k7", "The spare key is under the pot"]))
    os.utime(late, (written, written))
    clock.sleep(3600)
    watched().forget(text="under the pot", agree=True)
    watched().absorb()
    assert [path.name for path in memory.rglob("*.md") if "44k7" in text(path)] == []


def test_an_undo_reaches_a_file_that_a_pass_of_the_undone_number_has_written_on(memory, watched):
    watched().absorb()
    record = memory / "01-long-term.md"
    undone = watched().log()[0].pass_id

    def overtake():
        record.write_text(text(record).replace(undone, "0001-aaaaaa"), encoding="utf-8")

    watched(once("before", "replace", "01-", overtake)).undo()
    assert "first line" not in text(record)
