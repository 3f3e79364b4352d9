"""A time in the future never outranks or erases what arrives after it."""

import os
import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from memlib import Config, Library
from memlib.backends import open_store
from memlib.format.names import addendum_name
from tests.support import SAMPLES, FakeClock, note, text

HOUR, DAY, YEAR = timedelta(hours=1), timedelta(days=1), timedelta(days=365)


@pytest.fixture
def at(memory, home):
    """Opens the library on a clock that is so far ahead of the real one."""
    return lambda ahead=timedelta(milliseconds=2): Library(
        open_store(str(memory), home), Config(), clock=FakeClock(datetime.now(UTC) + ahead)
    )


def date_files(memory, ahead):
    """Date the files as a machine does whose own clock is ahead."""
    for path in memory.glob("*.md"):
        os.utime(path, (path.stat().st_mtime + ahead.total_seconds(),) * 2)


def by_connector(memory, ahead=timedelta(), **blocks):
    (memory / addendum_name(datetime.now(UTC) + ahead, os.urandom(2).hex())).write_bytes(note("shop", **blocks))


def values(library):
    return [fact.value for fact in library.facts().facts]


@pytest.mark.parametrize("ahead", [2 * HOUR, YEAR])
@pytest.mark.parametrize("files_too", [False, True])
def test_a_value_that_is_filed_after_a_forget_from_the_future_is_kept(memory, at, ahead, files_too):
    at().file("home", long="[stated] door_code: 4417")
    at(ahead).forget("door_code", agree=True)
    date_files(memory, ahead * files_too)
    at().file("home", long="[stated] door_code: 9052", short="Gate: 4417 opens it too")
    at().correct("door_code", "7730")
    assert values(at()) == ["7730"]
    later = at(ahead + DAY)
    later.absorb()
    later.doctor(fix=True, agree=True)
    assert values(later) == ["7730"]
    assert "9052" in text(memory / "01-long-term.md") and "4417" in text(memory / "02-short-term.md")


@pytest.mark.parametrize("ahead", [2 * HOUR, YEAR])
def test_such_a_forget_spares_a_connectors_new_value_and_still_keeps_the_old_one_out(memory, at, ahead):
    at().file("shop", long="[stated] door_code: 44k7")
    at(ahead).forget("door_code", agree=True)
    by_connector(memory, long=["[stated] door_code: 9052"])
    by_connector(memory, -DAY, long=["The code is 44k7, said yesterday."])
    at().forget(text="something else", agree=True)
    at().absorb()
    at(ahead + DAY).doctor(fix=True, agree=True)
    assert values(at()) == ["9052"]
    assert "44k7" not in text(memory / "01-long-term.md")


@pytest.mark.parametrize("ahead", [HOUR / 4, 9 * HOUR, YEAR])
def test_of_two_notes_the_one_that_arrived_later_wins(memory, at, ahead):
    by_connector(memory, ahead, short=["Order (now): shipped"], long=["[stated] carrier (now): post"])
    at().file("shop", short="Order (now): delivered", long="[stated] carrier (now): van")
    for _ in "waiting", "absorbed":
        assert "delivered" in at().context().text and "shipped" not in at().context().text
        assert values(at()) == ["van"]
        at(DAY).absorb()


def test_a_file_that_a_sync_client_dated_by_its_writers_clock_counts_from_its_arrival(memory, at):
    by_connector(memory, 9 * HOUR, short=["Order (now): shipped"])
    date_files(memory, 9 * HOUR)
    by_connector(memory, HOUR / 60, short=["Order (now): delivered"])
    at(DAY).absorb()
    assert "delivered" in at().context().text and "shipped" not in at().context().text


@pytest.mark.parametrize("is_absorbed", [False, True])
def test_a_note_from_a_clock_that_is_ahead_keeps_its_place_when_a_forget_rewrites_it(memory, at, is_absorbed):
    at().file("shop", short="Order (now): shipped")
    if is_absorbed:
        at().absorb()
    later = at(6 * HOUR).file("shop", short="Order (now): delivered", long="[stated] door_code: 4417")
    at(-3 * HOUR).forget("door_code", agree=True)
    os.utime(memory / later.file, ((datetime.now(UTC) - 3 * HOUR).timestamp(),) * 2)
    at(DAY).absorb()
    assert "delivered" in at(DAY).context().text and "shipped" not in at(DAY).context().text


def test_a_stored_note_comes_after_the_one_that_it_names(memory, at):
    shutil.copy(next((SAMPLES / "clocks-1").glob("mem-*")), memory)
    (memory / "mem-2026-11-03T1810Z-2c7f0d.md").write_bytes(note("shop", short=["Order (now): shipped"]))
    assert "delivered" in at().context().text and "shipped" not in at().context().text


@pytest.fixture
def year_ahead(at):
    at(YEAR).file("shop", short="Order: shipped", long=["[stated] carrier (now): post", "The depot is in Leeds."])
    at(YEAR).absorb()


@pytest.mark.parametrize(
    "end",
    [
        lambda library, memory: library.file("shop", drop="Order: shipped"),
        lambda library, memory: by_connector(memory, drop=['"Order: shipped"']),
        lambda library, memory: library.file("shop", short="Order (now): lost"),
        lambda library, memory: library.retire(drop="all"),
        lambda library, memory: library.answer({each.id: "end" for each in library.review().questions}),
    ],
)
def test_an_item_from_a_year_ahead_can_be_ended(memory, at, year_ahead, end):
    end(at(), memory)
    at().absorb()
    assert "shipped" not in at().context().text


@pytest.mark.parametrize(
    "confirm",
    [
        lambda library: library.file("shop", short="Order: shipped"),
        lambda library: library.retire(confirm="all"),
        lambda library: library.answer({each.id: "keep" for each in library.review().questions}),
    ],
)
def test_an_item_from_a_year_ahead_gets_a_true_date_when_it_is_confirmed(at, year_ahead, confirm):
    confirm(at())
    at().absorb()
    assert not at().review().questions and not at().stale().items
    assert "02-short-term.md" not in [notice.file for notice in at().doctor().notices]


def test_state_marks_as_stale_the_item_from_a_year_ahead_that_retire_lists(at, year_ahead):
    marked = [item.text for subject in at().state() for item in subject.items if item.stale]
    assert len(marked) == len(at().stale().items) == 1 and "shipped" in marked[0]


def test_a_search_agrees_that_a_waiting_line_follows_one_from_a_year_ahead(at, year_ahead):
    at().file("shop", long="[stated] carrier (now): van")
    assert [("van" in hit.text, hit.superseded) for hit in at().search("carrier")] == [(True, False), (False, True)]


def test_a_line_from_a_year_ahead_gives_way_for_good_and_doctor_names_its_date(memory, at, year_ahead):
    by_connector(
        memory, long=["[stated] carrier (now): van", 'It has moved to York.\n  supersedes: "depot is in Leeds"']
    )
    assert [hit.text for hit in at().search("carrier") if not hit.superseded] == ["- [stated] carrier (now): van"]
    at().absorb()
    assert values(at()) == values(at(2 * YEAR)) == ["van"]
    assert "- The depot" not in at().context().text
    day = f"{datetime.now(UTC) + YEAR:%Y-%m-%d}"
    named = [notice.file for notice in at().doctor().notices if day in notice.text]
    assert sorted(named) == ["00-index.md", "01-long-term.md", "02-short-term.md"]


@pytest.mark.parametrize("second", ["memlib", "connector"])
def test_each_heading_leads_to_its_own_note_although_all_are_of_one_minute(memory, watched, second):
    name = watched().file("shop", long="first").file
    watched().absorb()
    if second == "memlib":
        watched().file("shop", long="second")
        assert "- first" in watched().read(name).text
    else:
        (memory / name).write_bytes(note("shop", long=["second"]))
    watched().absorb()
    entries = re.findall(r"· (mem-\S+)\n.*\n\n(- \w+)", text(memory / "01-long-term.md"))
    assert [line in watched().read(name).text for name, line in entries] == [True, True]


@pytest.mark.parametrize("sign", ["marker", "place", "setting", None])
def test_only_in_a_synced_folder_does_a_name_get_a_suffix(home, sign):
    project = home / ("Dropbox" if sign == "place" else "Sync") / "notes"
    Library.init(project, name="notes")
    (project.parent / (".stfolder" if sign == "marker" else ".other")).mkdir()
    Config().set("libraries.notes.synced", sign == "setting")
    suffix = "-[0-9a-f]{6}" if sign else ""
    assert re.fullmatch(rf"mem-[\d-]+T\d{{4}}Z{suffix}\.md", Library.open().file("shop", long="one").file)


def test_an_unpin_follows_its_pin_although_it_seems_to_have_arrived_first(memory, at):
    at().file("shop", long="[stated] carrier: post")
    [ref] = [fact.ref for fact in at().facts().facts]
    at().pin(ref)
    at().absorb()
    at(HOUR).unpin(ref)
    os.utime(next(memory.glob("mem-*")), ((datetime.now(UTC) - 9 * HOUR).timestamp(),) * 2)
    assert [fact.pinned for fact in at(DAY).facts().facts] == [False]
