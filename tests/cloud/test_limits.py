"""Keeping to what a service allows: the waits that it asks for, and Drive's quota."""

from datetime import timedelta
from email.utils import format_datetime

import pytest

from memlib import Library, TryLater
from memlib.backends import open_store
from memlib.backends.cloud.pause import Pause
from memlib.backends.cloud.retry import MOST_PARALLEL_READS
from memlib.backends.drive import quota
from memlib.backends.errors import Interrupted
from memlib.backends.store import Content, Move
from memlib.clock import Clock
from tests.support import note

pytestmark = pytest.mark.usefixtures("no_waiting")


@pytest.fixture
def connect(cloud, home):
    """Opens the top of the account anew, as each command does."""
    return lambda: open_store(cloud.location(cloud.root), home / "memlib")


def test_a_long_wait_stops_every_request_of_every_command_until_it_has_passed(cloud, remote):
    for number in range(200):
        cloud.files.add(remote, f"mem-2026-11-10T{number // 60:02d}{number % 60:02d}Z.md", note("garden", long=["x"]))

    def begin_throttling(request):
        is_download = request.path.endswith(("/content", "/download")) or request.query.get("alt") == "media"
        if is_download:
            cloud.throttle_for(120)
            cloud.requests = 0
        return is_download

    cloud.faults.script.append((begin_throttling, "throttle"))
    with pytest.raises(TryLater, match=r"limiting requests.* until \d\d:\d\d"):
        Library.open().context()
    assert cloud.requests < MOST_PARALLEL_READS  # Only those that were on their way.

    cloud.requests = 0
    assert Library.open().file("boat", long="[stated] moored at the quay").queued
    assert "moored at the quay" in Library.open().context().text
    with pytest.raises(TryLater, match="limiting requests"):
        Library.open().absorb()
    assert cloud.requests == 0
    Clock().sleep(120)
    assert "Delivered" in Library.open().notices[0]


def test_a_short_wait_is_waited_out_without_a_request(cloud, connect, no_waiting):
    store = connect()
    cloud.throttle_for(7)
    store.create(store.root, "a.md", b"text")
    assert sum(no_waiting) < 8
    cloud.requests = 0
    store.create(store.root, "b.md", b"text")
    undisturbed, cloud.requests = cloud.requests, 0
    cloud.throttle_for(7)
    store.create(store.root, "c.md", b"text")
    assert cloud.requests <= undisturbed + 2  # Drive begins a create with two requests at once.


def test_a_service_that_asks_for_one_short_wait_after_another_is_given_up(cloud, connect, no_waiting):
    cloud.throttle_for(3600)
    cloud.faults.retry_after = 25
    with pytest.raises(TryLater):
        connect().create(cloud.store_id(cloud.root), "a.md", b"text")
    assert sum(no_waiting) < 120


@pytest.mark.parametrize("service", ["drive", "onedrive"], indirect=True)
def test_a_wait_that_one_part_of_a_batch_asks_for_is_kept(cloud, connect):
    store = connect()
    entries = [store.stat(cloud.files.add(cloud.root, name, b"").id) for name in "ab"]
    cloud.faults.retry_after = 120
    cloud.faults.script.append((lambda request: request.method == "PATCH", "throttle"))
    results = store.move_many([Move(entry, store.root, f"{entry.name}.md") for entry in entries])
    assert sum(isinstance(result, TryLater) for result in results) == 1
    cloud.requests = 0
    with pytest.raises(Interrupted):
        connect().create(store.root, "c.md", b"text")
    assert cloud.requests == 0


def test_a_wait_may_be_a_date_and_ends_when_the_clock_is_put_back(home, no_waiting):
    Pause("gdrive", home).note({"retry-after": format_datetime(Clock().now() + timedelta(hours=1))})
    with pytest.raises(Interrupted):
        Pause("gdrive", home).wait()
    Clock().sleep(-86400)
    Pause("gdrive", home).wait()


@pytest.mark.parametrize("asked", ["soon", "-5", "nan", ""])
def test_a_wait_that_makes_no_sense_is_none(home, no_waiting, asked):
    pause = Pause("gdrive", home)
    pause.note({"Retry-After": asked})
    pause.wait()
    assert not no_waiting


@pytest.mark.parametrize("service", ["drive"], indirect=True)
def test_reads_keep_under_drives_quota_across_commands(cloud, connect, monkeypatch):
    """At a tenth of the scale: the quota holds 162 downloads, and each of two commands makes 110."""
    cloud.quota //= 10
    monkeypatch.setattr(quota, "BLOCK", quota.BLOCK // 10)
    monkeypatch.setattr("memlib.backends.drive.MOST_PARALLEL_READS", 3)
    for number in range(220):
        cloud.files.add(cloud.root, f"{number}.md", b"%d" % number)
    entries = connect().list(cloud.root)
    contents = [*connect().read_many(entries[:110], 9), *connect().read_many(entries[110:], 9)]
    assert (sum(isinstance(content, Content) for content in contents), cloud.over_quota) == (220, 0)
