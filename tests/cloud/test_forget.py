"""Forgetting at each service."""

import pytest

from memlib import Library, TryLater
from tests.commands.forget.traces import ADDRESS, OTHER_LINES, holding, live_with_the_address
from tests.emulators.services import download
from tests.support import note, tree


def test_the_current_files_and_this_machine_are_clean_and_the_rest_is_reported(cloud, remote, home):
    library = Library.open()
    live_with_the_address(library)
    library.search("quince", history=True)
    assert any("cache" in name for name in holding(tree(home)))
    result = library.forget("home_address", agree=True)
    assert holding(download(cloud, remote) | tree(home)) == []
    assert result.unreached and all(remnant.remedy for remnant in result.unreached)
    assert bool(cloud.files.holding(ADDRESS.encode())) == (cloud.scheme == "dropbox")
    library.absorb()
    assert library.doctor().findings == []
    assert all(line in library.context(full=True).text for line in OTHER_LINES)


@pytest.mark.parametrize("service", ["dropbox"], indirect=True)
def test_offline_it_waits_and_a_queued_note_never_reaches_the_store(cloud, remote, offline, home):
    with offline():
        assert Library.open().file("home", long=[f"[stated] home_address: {ADDRESS}", OTHER_LINES[1]]).queued
        with pytest.raises(TryLater):
            Library.open(check=False).forget("home_address", agree=True)
    Library.open(check=False).forget("home_address", agree=True)
    assert (cloud.files.holding(ADDRESS.encode()), holding(tree(home))) == ([], [])
    assert Library.open().search("boiler")


@pytest.mark.parametrize("service", ["drive"], indirect=True)
def test_a_note_that_is_a_google_doc_is_reached(cloud, remote, home):
    library = Library.open()
    for day in 1, 2:
        library.absorb()
        lines = [f"[stated] home_address: {ADDRESS}", f"Line {day} stays"]
        cloud.add_document(remote, f"mem-2026-01-0{day}T0900Z.md", note("home", long=lines).decode())
    library.forget("home_address", agree=True)
    library.absorb()
    assert (cloud.files.holding(b"Quince"), holding(tree(home))) == ([], [])
    assert library.doctor().findings == [] and len(library.search("stays")) == 2
