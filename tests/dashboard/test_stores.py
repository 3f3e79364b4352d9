"""The same pages on git and on each cloud's emulator, reachable or not."""

from memlib import Library
from tests.cloud.conftest import cloud, offline, remote, service  # noqa: F401
from tests.dashboard.serving import served
from tests.emulators.services import download
from tests.support import tree

SECTIONS = "home subject questions note told health library state record waiting passes facts search"


def failures(client):
    return {name: reply.text for name in SECTIONS.split() if (reply := client.get(name, q="seeds")).status != 200}


def test_a_git_remote_is_fetched_only_on_a_button(lived_in, pushed, tmp_path):
    origin = pushed()
    library = Library.open(f"git:{origin.as_uri()}")
    lived_in.file("boat", short="Hull: scraped")
    pushed()
    before = tree(origin)
    with served(library) as client:
        assert (failures(client), tree(origin)) == ({}, before)
        assert "Hull" not in client.get("state").text
        client.post("sync")
        assert "Hull" in client.get("state").text
        assert "Absorbed 2 notes" in client.post("absorb").text
        origin.rename(tmp_path / "away")
        assert client.post("sync").status == 503
        assert "45 cm" in client.get("facts").text


def test_a_cloud_library_online_and_offline(cloud, remote, offline):  # noqa: F811
    library = Library.open()
    library.file("garden", long="[stated] bed_height: 45 cm", short="Seeds: ordered")
    with served(library) as client:
        with offline():
            assert all("local copy" in client.get(name).text for name in ("health", "state", "facts"))
            assert (failures(client), client.post("absorb").status) == ({}, 503)
            assert "queued, not saved" in client.post("correct", key="bed_height", value="40 cm").text
        before = download(cloud, remote)
        assert (failures(client), download(cloud, remote)) == ({}, before)
        assert "Delivered" in client.post("sync").text
        assert "Absorbed 2 notes" in client.post("absorb").text
        assert "40 cm" in client.get("facts").text
