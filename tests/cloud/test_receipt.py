"""The receipt on each cloud store: it is worked out from this machine's copy, with at most three more calls."""

import shutil

import pytest

from memlib import Library
from memlib.commands import receipt as receipts
from memlib.local import folders
from tests.support import note

FIRST, SECOND = "[stated] allergy: peanuts", "[stated] allergy: kiwi"


@pytest.fixture
def filed(cloud, remote, monkeypatch):
    """Files a line as a new process would. Returns its receipt, and how many calls that cost beyond the storing."""
    monkeypatch.setattr(receipts, "SECONDS", 600)

    def file(line):
        cloud.calls.clear()
        with monkeypatch.context() as patch:
            patch.setattr(receipts, "_try_to_complete", lambda receipt, *_, **__: receipt)
            Library.open(check=False).file("other", long="a line")
        bare = len(cloud.calls)
        cloud.calls.clear()
        return Library.open(check=False).file("son", long=line), len(cloud.calls) - bare

    return file


def arrive(cloud, remote, count, line):
    for number in range(count):
        data = note("son", long=[line] if number == count - 1 else [f"line {number}"])
        cloud.files.add(remote, f"mem-2020-11-10T09{number:02d}Z.md", data)


def lose_the_copy(cloud):
    for folder in folders.CACHE.path().iterdir():
        if folder.is_dir():
            shutil.rmtree(folder)


def test_with_a_current_copy_the_receipt_is_whole_and_costs_no_call(cloud, remote, filed):
    arrive(cloud, remote, 10, FIRST)
    Library.open().context()
    receipt, calls = filed(SECOND)
    assert ("peanuts" in receipt.effects[0], receipt.notices, calls) == (True, [], 0)


@pytest.mark.parametrize(("count", "unread"), [(3, []), (10, ["7 files"])])
def test_of_other_writers_notes_the_newest_three_are_fetched(cloud, remote, filed, count, unread):
    Library.open().context()
    arrive(cloud, remote, count, FIRST)
    receipt, calls = filed(SECOND)
    assert calls <= 3
    assert "peanuts" in receipt.effects[0]
    assert [notice.split(": ")[1][:7] for notice in receipt.notices] == unread


def test_with_no_copy_the_three_calls_go_to_the_core_files(cloud, remote, filed):
    Library.open().file("son", long=FIRST)
    Library.open().absorb()
    arrive(cloud, remote, 10, "one more")
    lose_the_copy(cloud)
    receipt, calls = filed(SECOND)
    assert calls <= 3
    assert "peanuts" in receipt.effects[0]
    assert "10 files of the library went unread" in receipt.notices[0]


def test_a_reference_that_the_copy_lacks_is_looked_up_in_the_store(cloud, remote):
    arrive(cloud, remote, 10, FIRST)
    [fact] = Library.open().facts().facts
    lose_the_copy(cloud)
    assert Library.open().file(drop=fact.ref).effects == ["Ended “allergy: peanuts”."]


def test_offline_the_copy_gives_the_receipt_and_the_references(cloud, remote, offline):
    Library.open().file("son", long=FIRST)
    [fact] = Library.open().facts().facts
    with offline():
        second = Library.open().file("son", long=SECOND)
        ending = Library.open().file(drop=fact.ref)
    assert (second.queued, ending.queued) == (True, True)
    assert "peanuts" in second.effects[0]
    assert ending.effects == ["Ended “allergy: peanuts”."]
    assert [(fact.value, list(fact.earlier)) for fact in Library.open().facts().facts] == [("kiwi", [])]


def test_offline_with_no_copy_the_note_is_queued_whole_and_the_receipt_is_short(cloud, remote, offline):
    Library.open().file("son", short="Vet: booked")
    ref = Library.open().search("vet")[0].ref
    lose_the_copy(cloud)
    with offline():
        receipt = Library.open(check=False).file(drop=f"{ref} done")
    assert receipt.queued
    assert "could not be looked up" in receipt.effects[0]
    assert "no copy of the library" in receipt.notices[-1]
    assert "Vet" not in Library.open().context().text
