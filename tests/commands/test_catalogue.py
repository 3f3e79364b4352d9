"""The known ways in which a library fails, each as far as code can prevent or detect it."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from memlib import Config, Library, MemlibError, TryLater
from memlib.backends.errors import Denied
from memlib.commands.init import build
from memlib.view.root import find_root
from tests.backends.memory import MemoryStore
from tests.backends.watched import Watched, once
from tests.commands.test_doctor import kinds
from tests.support import note, text, tree


@pytest.fixture
def by_id(clock):
    """A library in a store with real IDs: that store at its `Memory` folder."""
    store = MemoryStore(stable_ids=True)
    build(store, clock, "test", "nobody", complete=False)
    return find_root(store).store


def change(store, name, edit):
    entry, data = store.read(store.find(store.root, name)[0], 10**6)
    store.replace(entry, edit(entry, data))


def test_8_1_no_file_is_built_with_its_own_id_and_doctor_finds_one(by_id, clock):
    library = Library(by_id, Config(), clock=clock)
    assert library.doctor().findings == []
    change(by_id, "00-index.md", lambda entry, data: data + f"\nThis is {entry.id}\n".encode())
    assert kinds(library.doctor()) == ["own ID"]


def test_an_id_that_does_not_resolve_is_found_and_put_right(by_id, clock):
    library, id = Library(by_id, Config(), clock=clock), by_id.find(by_id.root, "01-long-term.md")[0].id
    change(by_id, "00-index.md", lambda _, data: data.replace(f"`{id}`".encode(), b"`1NoSuchFileAnywhere`"))
    assert [finding.kind for finding in library.doctor(fix=True).fixed] == ["unresolved ID"]
    assert library.index().routing[1].id == id


def test_8_2_a_listing_is_never_trusted_from_one_call_to_the_next(memory, watched):
    library = watched()
    assert library.status().pending == 0
    (memory / "mem-2026-11-03T0914Z.md").write_bytes(note("garden", long=["theirs"]))
    assert library.file("garden", long="ours").file == "mem-2026-11-03T0915Z.md"


def test_8_3_a_probe_is_dated_and_found_too_old_after_90_days(memory, watched, clock):
    clock.time = datetime.now(UTC) + timedelta(days=88)
    assert watched().doctor().findings == []
    clock.time += timedelta(days=3)
    assert kinds(watched().doctor()) == ["old probe"]
    watched().file("Memory System Architecture", long=f"Probe of {clock.time:%Y-%m-%d}. Worked: create.")
    assert watched().doctor().findings == []


def test_8_4_filing_only_creates_even_where_editing_works(memory, watched):
    def append_only(_, operation, name):
        if operation in ("replace", "move", "trash"):
            raise Denied(name)

    assert not watched(append_only).file("garden", long="a line", short="Seeds: sown", drop="Old: done").queued


def test_8_5_a_read_that_lags_is_waited_out_and_never_answered_by_writing_again(by_id, clock):
    old = by_id.read(by_id.find(by_id.root, "01-long-term.md")[0], 10**6)
    writes = []

    class Lagging(Watched):
        def read(self, entry, limit):
            is_late = writes and entry.id == old.entry.id and clock.now() < writes[0] + timedelta(seconds=0.5)
            return old if is_late else super().read(entry, limit)

    def count_writes(*event):
        if event == ("after", "replace", "01-long-term.md"):
            writes.append(clock.now())

    library = Library(Lagging(by_id, count_writes), Config(), clock=clock)
    library.file("garden", long="a line")
    assert library.absorb().pass_id
    assert (len(writes), clock.now() > writes[0]) == (1, True)


def test_8_5_a_file_with_the_same_size_and_time_is_still_judged_by_its_text(memory, watched):
    path = memory / "01-long-term.md"

    def sly_edit():
        status = path.stat()
        path.write_bytes(path.read_bytes().replace(b"Who is who.", b"Who was who"))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    watched().file("garden", long="a line")
    watched(once("before", "replace", "01-", sly_edit)).absorb()
    assert "Who was who" in text(path) and "- a line" in text(path)


def test_8_5_nothing_is_built_on_a_base_that_has_gone_backwards(memory, library):
    old = (memory / "01-long-term.md").read_bytes()
    library.file("garden", long="a line")
    library.absorb()
    (memory / "01-long-term.md").write_bytes(old)
    with pytest.raises(TryLater):
        library.absorb()


def test_8_6_a_correction_is_recorded_in_band_and_the_old_line_stays(memory, library):
    for line in ("[stated] boat_length: 28 feet", "[corrected] boat_length: 26 feet"):
        library.file("boat", long=line)
        library.absorb()
    record, _, log = text(memory / "01-long-term.md").partition("## Corrections Log")
    assert record.index("**Corrected") < record.index("28 feet") < record.index("26 feet")
    assert "28 feet" in log and "26 feet" in log


def test_8_7_a_library_that_records_no_filing_trigger_is_noticed(memory, library):
    path = memory / "01-long-term.md"
    path.write_text("".join(line for line in text(path).splitlines(True) if "trigger" not in line), encoding="utf-8")
    assert ["trigger" in notice.text for notice in library.doctor().notices] == [True]


def test_8_8_a_backlog_is_announced_by_file_context_status_and_doctor(library):
    receipts = [library.file("garden", long=f"line {number}") for number in range(16)]
    assert (receipts[14].notices, len(receipts[15].notices)) == ([], 1)
    assert "more than 15" in library.context().text
    assert "16 notes are waiting" in library.status().signs[0]
    assert kinds(library.doctor()) == ["backlog"]


def test_8_9_two_notes_of_one_minute_both_survive_and_an_overwritten_one_is_reported(memory, watched):
    assert len({watched().file("garden", long=line).file for line in ("one", "two")}) == 2
    (memory / "mem-2026-11-03T0914Z.md").write_bytes(note("boat", long=["written over it by path"]))
    later = note("garden", long=["three"]).replace(b"phone.", b"phone; continues mem-2026-11-03T0914Z.md.")
    (memory / "mem-2026-11-03T0920Z.md").write_bytes(later)
    assert "may be overwritten" in watched().absorb().notices[0].text


def test_8_10_the_count_comes_from_a_listing_and_not_from_the_index(memory, library):
    index = memory / "00-index.md"
    index.write_text(text(index).replace("## 6. Pending Addenda\n", "## 6. Pending Addenda\n\nAbout 60.\n"), "utf-8")
    library.file("garden", long="a line")
    assert (library.status().pending, library.context().pending) == (1, 1)


def test_8_11_state_shows_when_it_was_last_confirmed_not_when_it_was_carried_forward(watched, clock):
    watched().file("boat", short=["Engine: running", "Mooring: paid"])
    watched().absorb()
    clock.time += timedelta(days=20)
    watched().file("boat", short="Mooring: paid")
    watched().absorb()
    context = watched().context().text
    assert "Engine: running (2026-11-03)" in context and "Mooring: paid (2026-11-23)" in context


def test_8_12_short_term_that_only_grows_is_found_until_something_is_dropped(library):
    for number in range(3):
        assert library.doctor().findings == []
        library.file("garden", short=f"Open: job {number}")
        library.absorb()
    assert kinds(library.doctor()) == ["only grows"]
    library.file("garden", drop='"Open: job 1" done')
    library.absorb()
    assert library.doctor().findings == []


def test_fault_03_a_plan_that_keeps_one_of_nine_items_is_refused_and_names_the_eight(memory, library, monkeypatch):
    from memlib.commands.absorb import run

    library.file("garden", short=[f"Open: job {number}" for number in range(9)])
    library.absorb()
    items = [line for line in text(memory / "02-short-term.md").split("\n") if "Open: job" in line]
    honest = run.plan_pass

    def lossy(*arguments):
        plan = honest(*arguments)
        lost = [plan.changes[0]._replace(old=item, new="") for item in items[1:]] if plan.changes else []
        return plan._replace(changes=(*plan.changes, *lost))

    monkeypatch.setattr(run, "plan_pass", lossy)
    library.file("garden", short="Open: job 9")
    before = tree(memory)
    with pytest.raises(MemlibError, match="audit") as refusal:
        library.absorb()
    assert all(f"job {number}" in str(refusal.value) for number in range(1, 9))
    assert tree(memory) == before
