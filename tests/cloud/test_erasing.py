"""What forgetting reaches at each service, and on this machine."""

import os

import pytest

from memlib import TryLater
from memlib.backends import open_store, path_of
from memlib.backends.errors import Changed, Denied
from tests.backends.contract import LIMIT
from tests.backends.watched import Killed, Watched, kill_at
from tests.emulators.services import download
from tests.support import tree

SECRET = b"14 Quince Lane"


def on(*services):
    return pytest.mark.parametrize("service", services, indirect=True)


@pytest.fixture
def folder(cloud):
    return cloud.files.add(cloud.root, "Memory").id


@pytest.fixture
def connect(cloud, folder, home):
    return lambda: open_store(cloud.location(folder), home / "memlib")


@pytest.fixture
def store(connect):
    return connect()


def current(store, name):
    [entry] = [entry for entry in store.list(store.root) if entry.name == name]
    return store.read(entry, LIMIT).entry


def forget(cloud, folder, store, edits=2, **extra):
    """Redact one file that has a past and erase another. Returns what the store says that it keeps."""
    node = cloud.files.add(folder, "a.md", SECRET, **extra)
    cloud.files.add(folder, "b.md", SECRET, **extra)
    for number in range(edits):
        cloud.files.update(node.id, data=b"%b %d" % (SECRET, number))
    redacted = store.redact(current(store, "a.md"), b"clean")
    store.erase(current(store, "b.md"))
    said = " ".join(what for what, _ in store.erase_traces([redacted]))
    assert download(cloud, folder) == {"a.md": b"clean"}
    return said


def on_this_machine(home):
    return [path for path, data in tree(home).items() if data and SECRET in data]


@on("drive", "onedrive")
def test_revisions_and_removed_files_go_for_good(cloud, folder, store, home):
    said = forget(cloud, folder, store, edits=7)
    assert (cloud.files.holding(SECRET), on_this_machine(home)) == ([], [])
    assert "a.md" not in said and "removed files" in said


@on("drive", "onedrive")
@pytest.mark.parametrize("fault", ["server error", "lost reply"])
def test_erasing_outlasts_a_fault_at_each_kind_of_request(cloud, folder, store, fault):
    def deletes(request):
        return request.method == "DELETE" or request.path.endswith("permanentDelete")

    def lists(request):
        return request.path.endswith(("/revisions", "/versions"))

    cloud.faults.script = [(deletes, fault), (lists, fault), (deletes, fault), (deletes, fault)]
    assert "a.md" not in forget(cloud, folder, store)
    assert (cloud.files.holding(SECRET), cloud.faults.script) == ([], [])


@on("onedrive")
def test_a_personal_onedrive_keeps_versions_and_says_so(cloud, folder, store):
    cloud.is_personal = True
    said = forget(cloud, folder, store)
    assert cloud.files.holding(SECRET) == ["a.md", "b.md"]
    assert "versions of a.md remain" in said and "recycle bin" in said


@on("dropbox")
def test_dropbox_keeps_everything_and_says_so(cloud, folder, store, home):
    assert "earlier versions and deleted files" in forget(cloud, folder, store)
    assert (cloud.files.holding(SECRET), on_this_machine(home)) == (["a.md", "b.md"], [])


@on("drive")
class TestDrive:
    def test_anothers_file_is_trashed_and_its_revisions_are_not_pinned(self, cloud, folder, store):
        assert "versions of a.md remain" in forget(cloud, folder, store, others=True)
        assert (cloud.files.holding(SECRET), cloud.revisions.pinned) == (["a.md", "b.md"], set())

    def test_a_pin_that_does_not_help_is_the_only_one_and_is_reported(self, cloud, folder, store):
        cloud.deletes_revisions = "none"
        assert "Keep forever" in forget(cloud, folder, store)
        assert len(cloud.revisions.pinned) == 1

    def test_an_edit_made_since_stays_current(self, cloud, folder, store):
        cloud.deletes_revisions = "all"
        entry = store.redact(store.create(store.root, "a.md", SECRET), b"clean")
        cloud.files.update(entry.id, data=b"a newer edit")
        store.erase_traces([entry])
        assert [*cloud.files.revisions[entry.id].values()] == [b"a newer edit"]

    def test_a_shortcut_is_not_taken_for_its_text(self, cloud, folder, store):
        cloud.add_shortcut(folder, "a.md", cloud.files.add(cloud.root, "elsewhere.md", SECRET).id)
        with pytest.raises(Denied, match="shortcut"):
            store.erase(current(store, "a.md"))
        assert "shortcut" in store.erase_traces([current(store, "a.md")])[0].what

    def test_a_doc_becomes_one_markdown_file_wherever_a_kill_falls(self, cloud, store):
        for step in range(12):
            archive = store.within(store.make_folder(store.root, str(step)))
            cloud.add_document(archive.root, "note", SECRET.decode())
            with pytest.raises(Killed):
                Watched(archive, kill_at(step)).redact(current(archive, "note"), b"clean")
                raise Killed
            if "note" in download(cloud, archive.root):
                archive.redact(current(archive, "note"), b"clean")
            assert (download(cloud, archive.root), cloud.files.holding(SECRET)) == ({"note.md": b"clean"}, [])

    def test_a_doc_that_was_edited_or_cannot_be_removed_stays_without_a_twin(self, cloud, folder, store):
        node = cloud.add_document(folder, "note.md", "one")
        stale = current(store, "note.md")
        cloud.files.update(node.id, data=b"two", extra=node.extra | {"read_only": True})
        for entry, error in (stale, Changed), (current(store, "note.md"), Denied):
            with pytest.raises(error):
                store.redact(entry, b"clean")
            assert download(cloud, folder) == {"note.md": b"two"}
        assert "versions of a Doc" in store.erase_traces([stale])[0].what


@on("dropbox")
def test_a_paper_document_becomes_markdown(cloud, folder, store):
    cloud.files.add(folder, "note.paper", SECRET)
    store.redact(current(store, "note.paper"), b"clean")
    assert download(cloud, folder) == {"note.paper.md": b"clean"}


def test_offline_the_queue_is_revised_and_the_cache_is_emptied(cloud, folder, connect, offline, home):
    connect().create(cloud.store_id(folder), "saved.md", SECRET)
    with offline():
        store = connect()
        for name in "a.md", "b.md", "c.md":
            store.queue(store.root, name, b"kept" if name == "c.md" else SECRET)
        store.queue("another library", "d.md", b"theirs")
        half_written = home / "memlib" / "outbox" / cloud.scheme / ".0123456789ab.tmp"
        half_written.write_bytes(SECRET)
        os.utime(half_written, (0, 0))
        assert sorted(store.unsaved()) == [("a.md", SECRET), ("b.md", SECRET), ("c.md", b"kept")]
        assert (store.local_folder, store.cloned_from, path_of(store.location)) == (None, None, None)
        store.revise_unsaved(lambda name, data: {"a.md": b"clean", "b.md": None, "c.md": data}[name])
        store.stay_local()
        with pytest.raises(TryLater):
            store.erase_traces([])
    assert on_this_machine(home) == []
    connect().refresh()
    assert download(cloud, folder) == {"saved.md": SECRET, "a.md": b"clean", "c.md": b"kept"}


@on("dropbox")
def test_a_damaged_queued_file_is_named(cloud, store, home):
    path = home / "memlib" / "outbox" / cloud.scheme / "1-00000000.queued"
    path.parent.mkdir(parents=True)
    path.write_bytes(SECRET)
    assert str(path) in store.erase_traces([])[-1].what
