"""One pass at a time, and what a pass does where it may not write."""

import pytest

from memlib import MemlibError, TryLater
from memlib.backends.errors import Denied, OutcomeUnknown
from memlib.format.manifest import read_manifest, write_manifest
from memlib.passes.lease import DURATION
from tests.backends.watched import WRITES, Killed, kill, once
from tests.support import note, text, tree


@pytest.fixture(autouse=True)
def waiting(memory):
    (memory / "mem-2026-11-03T0900Z.md").write_bytes(note("garden", short=["Seeds: ordered"], long=["first line"]))


def absorbed_once(memory):
    return (
        text(memory / "01-long-term.md").count("- first line") == 1
        and text(memory / "02-short-term.md").count("Seeds: ordered") == 1
        and not [*memory.glob("mem-*"), *memory.glob("absorbing*")]
    )


def fail(error):
    def action():
        raise error

    return action


def test_a_second_pass_is_told_to_try_later(memory, watched):
    def second():
        with pytest.raises(TryLater, match="Another pass"):
            watched().absorb()

    watched(once("before", "replace", "01-", second)).absorb()
    assert absorbed_once(memory)


@pytest.mark.parametrize("name", ["absorbing.md", "absorbing (conflicted copy).md"])
def test_the_lease_of_another_machine_is_honoured_until_it_expires(memory, watched, clock, name):
    with pytest.raises(Killed):
        watched(once("after", "replace", "01-", kill)).absorb()
    terms, manifest = read_manifest((memory / "absorbing.md").read_bytes())
    (memory / "absorbing.md").unlink()
    (memory / name).write_bytes(write_manifest(terms._replace(machine="elsewhere"), manifest))
    with pytest.raises(TryLater):
        watched().absorb()
    clock.time += DURATION
    assert watched().absorb().finished[0].pass_id == manifest.pass_id
    assert absorbed_once(memory)


@pytest.mark.parametrize(
    "moment", [("replace", "01-"), ("replace", "02-"), ("move", "mem-"), ("replace", "00-")], ids=str
)
def test_a_holder_that_wakes_after_its_lease_was_taken_over_changes_nothing(memory, watched, clock, moment):
    finished = {}

    def oversleep():
        clock.time += DURATION
        watched().absorb()
        finished.update(tree(memory))

    with pytest.raises(TryLater):
        watched(once("before", *moment, oversleep)).absorb()
    assert tree(memory) == finished
    assert absorbed_once(memory)


def test_a_lease_that_a_sync_client_brings_back_is_only_archived(memory, watched):
    lease = []
    watched(once("before", "replace", "01-", lambda: lease.append((memory / "absorbing.md").read_bytes()))).absorb()
    watched().file("garden", drop="Seeds: sown")
    watched().absorb()
    core = {path.name: path.read_bytes() for path in memory.glob("0*")}
    (memory / "absorbing (1).md").write_bytes(lease[0])
    watched().absorb()
    assert {path.name: path.read_bytes() for path in memory.iterdir() if path.is_file()} == core


def test_somebody_elses_file_with_a_similar_name_is_left_alone(memory, watched):
    (memory / "absorbing-ideas.md").write_text("mine")
    assert watched().absorb().pass_id
    assert text(memory / "absorbing-ideas.md") == "mine"


def test_with_nothing_to_do_nothing_is_written(watched):
    watched().absorb()
    operations = set()
    assert watched(lambda _, operation, name: operations.add(operation)).absorb().pass_id is None
    assert operations.isdisjoint(WRITES)


def test_a_dry_run_shows_the_diff_and_writes_nothing(memory, watched):
    before = tree(memory)
    assert "\n+- first line\n" in watched().absorb(dry_run=True).diff
    assert tree(memory) == before


def test_a_pass_never_lists_the_archive(watched):
    watched().absorb()
    watched().file("garden", long="more")
    events = []
    watched(lambda *event: events.append(event[1:])).absorb()
    assert ("list", ".") in events
    assert ("list", "absorbed") not in events


@pytest.mark.parametrize("name", ["absorbing", "01-", "02-", "00-"])
def test_a_write_whose_reply_is_lost_is_settled_by_reading(memory, watched, name):
    watched(once("after", "replace", name, fail(OutcomeUnknown("timed out")))).absorb()
    assert absorbed_once(memory)


def test_a_write_that_never_lands_leaves_the_pass_for_the_next_run(memory, watched):
    with pytest.raises(TryLater, match="unfinished"):
        watched(once("before", "replace", "02-", fail(OutcomeUnknown("timed out")))).absorb()
    assert list(memory.glob("mem-*"))
    watched().absorb()
    assert absorbed_once(memory)


@pytest.mark.parametrize("denied", ["replace", "move"])
def test_without_the_right_to_edit_or_move_filing_works_and_absorb_explains(memory, watched, denied):
    def watch(_, operation, name):
        if operation == denied:
            raise Denied(f"{name}: no permission.")

    with pytest.raises(MemlibError, match="Filing does not, and still works"):
        watched(watch).absorb()
    assert not watched(watch).file("garden", long="another").queued
    watched().absorb()
    assert absorbed_once(memory)


def test_the_log_keeps_the_last_thirty_passes_and_every_row_written_by_hand(memory, watched):
    index = memory / "00-index.md"
    index.write_bytes(index.read_bytes() + b"| 2026-09-14 | 6 | By hand. |\n")
    for number in range(32):
        watched().file("garden", long=f"line {number}")
        watched().absorb()
    by_hand, *passes = watched().log()
    assert by_hand.notes == "By hand."
    assert [int(row.pass_id[:4]) for row in passes] == list(range(3, 33))


def test_the_manifest_names_what_left_state_and_accounts_for_every_line(memory, watched):
    watched().file("garden", short="Seeds (now): sown")
    result = watched().absorb()
    path = memory / "absorbed" / f"pass-{result.pass_id}.md"
    assert "> - Seeds: ordered" in text(path)
    spans = read_manifest(path.read_bytes())[1].addenda[0].spans
    assert [(span.first, span.fate) for span in spans if span.fate != "skipped"] == [(7, "state"), (11, "lifted")]
