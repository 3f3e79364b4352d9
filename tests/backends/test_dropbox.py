"""The Dropbox backend, through the real SDK against the emulator."""

import os
import socket
import subprocess
import sys

import pytest

from memlib import Library
from memlib.backends import open_store
from memlib.backends.cloud.retry import RetryingStore
from memlib.backends.dropbox import store as store_module
from memlib.backends.dropbox.api import DropboxAccount
from memlib.backends.dropbox.store import DropboxStore
from memlib.backends.errors import (
    BadName,
    Changed,
    Denied,
    Interrupted,
    LoginRequired,
    NoSpace,
    NotFound,
    OutcomeUnknown,
    TooLarge,
    Unreachable,
)
from memlib.backends.store import Move, outcome
from memlib.clock import Clock
from tests.backends.contract import LIMIT, StoreContract
from tests.emulators.dropbox import DropboxEmulator
from tests.emulators.dropbox_space import Refused
from tests.emulators.services import download, folder_in


@pytest.fixture
def emulator(home, monkeypatch):
    with DropboxEmulator() as emulator:
        for name, value in emulator.environment.items():
            monkeypatch.setenv(name, value)
        emulator.log_in(home / "memlib")
        yield emulator


@pytest.fixture
def bare(emulator, home):
    return DropboxStore(DropboxAccount(home / "memlib"), emulator.files.add(emulator.root, "Scratch").id)


@pytest.fixture
def store(bare):
    return RetryingStore(bare, Clock())


@pytest.fixture
def connect(emulator, home):
    return lambda target, **options: open_store(f"dropbox:{target}", home / "memlib", **options)


def fail(emulator, route, *kinds):
    emulator.faults.script += [(lambda request: request.path.endswith(route), kind) for kind in kinds]


def routes(emulator):
    """The calls since this was last asked."""
    called, emulator.calls[:] = [request.path.removeprefix("/2/files/") for request in emulator.calls], []
    return called


def fill(emulator, folder, count):
    return [emulator.files.add(folder, f"{number}.md", b"%d" % number) for number in range(count)]


class TestDropbox(StoreContract):
    pass


class TestLocations:
    def test_an_id_opens_without_a_login_or_the_sdk(self, emulator, tmp_path):
        script = (
            "import pathlib, sys; from memlib.backends import open_store\n"
            "for target in 'id:abc', 'abc', '/': print(open_store(f'dropbox:{target}', pathlib.Path()).location)\n"
            "print({'dropbox', 'requests'} & sys.modules.keys())"
        )
        done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
        assert done.stdout.split() == ["dropbox:id:abc", "dropbox:id:abc", "dropbox:/", "set()"]

    def test_a_path_is_made_once_and_then_outlasts_a_rename(self, emulator, connect):
        assert isinstance(outcome(connect, "/Notes/Deep"), NotFound)
        fail(emulator, "create_folder_v2", "lost reply")
        made = connect("/Notes/Deep/", create=True)
        assert made.root == folder_in(emulator, folder_in(emulator, emulator.root, "Notes"), "Deep")
        assert connect("/notes/deep", create=True).location == made.location == f"dropbox:{made.root}"
        emulator.files.update(made.root, name="Renamed")
        assert connect("/Notes/Deep").root == made.root

    def test_what_is_no_folder_is_refused(self, emulator, connect):
        emulator.files.add(emulator.root, "a.md", b"text")
        with pytest.raises(NotFound, match="not a folder"):
            connect("/a.md", create=True)
        with pytest.raises(BadName, match="starts with a slash"):
            connect("Notes/Deep")

    def test_the_top_folder_holds_a_library(self, emulator):
        library = Library.open(Library.init("dropbox:/", name="top").location)
        library.file("garden", long="a line")
        library.absorb()
        assert b"- a line" in download(emulator, emulator.root)["Memory/01-long-term.md"]

    def test_joining_a_team_needs_a_login_after_which_its_folders_open(self, emulator, connect, home):
        shared = emulator.files.add(emulator.join_team(), "Shared").id
        assert isinstance(outcome(connect, "/Shared"), NotFound)
        emulator.log_in(home / "memlib")
        store = connect("/Shared")
        store.create(store.make_folder(store.root, "sub").id, "a.md", b"text")
        assert download(emulator, shared) == {"sub/a.md": b"text"}
        emulator.team_root = None
        assert isinstance(outcome(store.find, store.root, "sub"), LoginRequired)

    def test_in_a_team_a_new_path_is_private_and_one_into_the_teams_space_is_pointed_out(self, emulator, home):
        emulator.files.add(emulator.join_team(), "Sales")
        emulator.log_in(home / "memlib")
        for path, place, is_shared in [
            ("/Notes", "/Member/Notes", False),
            ("/member/Diary", "/Member/Diary", False),
            ("/Sales/Notes", "/Sales/Notes", True),
        ]:
            built = Library.init(f"dropbox:{path}")
            assert emulator.files.path(built.location.removeprefix("dropbox:")) == f"{place}/Memory"
            assert (
                any("team's space" in notice and "dropbox:/Member/" in notice for notice in built.notices) == is_shared
            )


class TestOddities:
    def test_the_hash_is_dropboxs(self, bare):
        assert bare.checksum(b"hello world") == "bc62d4b80d9e36da29c16c5d4d9f11731f36052c72401a76c23c0fb5a9b74423"

    def test_a_file_of_several_hash_blocks_goes_up_and_comes_back(self, bare, monkeypatch):
        data = os.urandom(9 * 1024 * 1024)
        made = bare.create(bare.root, "big", data)
        assert (made.checksum, bare.read(made, len(data)).data) == (bare.checksum(data), data)
        monkeypatch.setattr(store_module, "MAX_UPLOAD", len(data) - 1)
        assert isinstance(outcome(bare.create, bare.root, "bigger", data), TooLarge)

    def test_a_parent_not_yet_seen_is_a_path_that_serves_as_an_id(self, emulator, bare):
        elsewhere = emulator.files.add(emulator.root, "Elsewhere").id
        entry = bare.stat(emulator.files.add(elsewhere, "a.md", b"text").id)
        assert (entry.parent, routes(emulator)) == ("/elsewhere", ["get_metadata"])
        bare.rename(entry, "b.md")
        assert download(emulator, elsewhere) == {"b.md": b"text"}
        bare.list(elsewhere)
        assert bare.stat(entry.id).parent == elsewhere

    @pytest.mark.parametrize("moved", ["file", "folder"])
    def test_a_move_alone_does_not_fail_a_replace(self, emulator, bare, moved):
        entry = bare.create(bare.root, "a.md", b"first")
        emulator.files.update(entry.id if moved == "file" else bare.root, name="other", parent=emulator.root)
        assert bare.stat(entry.id).version != entry.version
        bare.replace(entry, b"second")
        assert isinstance(outcome(bare.replace, entry, b"third"), Changed)
        assert emulator.files.nodes[entry.id].data == b"second"

    def test_a_download_that_fails_its_hash_is_not_returned(self, emulator, bare, monkeypatch):
        entry, real = bare.create(bare.root, "a.md", b"text"), emulator.routes.download
        monkeypatch.setattr(emulator.routes, "download", lambda *arguments: (real(*arguments)[0], b"txet"))
        assert isinstance(outcome(bare.read, entry, LIMIT), Interrupted)

    def test_an_edit_to_a_paper_document_is_not_hidden_by_the_cache(self, emulator, connect):
        store, paper = connect("/"), emulator.files.add(emulator.root, "mem-2026-11-03T0914Z.paper", b"")
        for text in b"one", b"two":
            emulator.files.update(paper.id, data=text)
            assert store.read(*store.list("/"), LIMIT).data == text

    def test_a_paper_document_has_a_limit_and_cannot_be_replaced(self, emulator, bare):
        emulator.files.add(bare.root, "a.paper", b"longer than the stub")
        [entry] = bare.list(bare.root)
        assert entry.kind == "document"
        assert isinstance(outcome(bare.read, entry, 10), TooLarge)
        assert isinstance(outcome(bare.replace, bare.read(entry, LIMIT).entry, b"text"), Denied)

    def test_refusals_are_told_apart(self, emulator, bare):
        shared = emulator.files.add(bare.root, "shared", read_only=True).id
        assert not bare.stat(shared).writable
        assert isinstance(outcome(bare.create, shared, "a.md", b""), Denied)
        for name in "desktop.ini", "space ":
            assert isinstance(outcome(bare.create, bare.root, name, b""), BadName)
            assert not bare.find(bare.root, name)
        emulator.full = True
        assert isinstance(outcome(bare.create, bare.root, "a.md", b""), NoSpace)


class TestListings:
    def test_pages_that_are_empty_repeat_or_fail_still_give_each_file_once(self, emulator, bare):
        nodes = fill(emulator, bare.root, 30)
        fail(emulator, "continue", "server error", "lost reply", "throttle")
        assert sorted(entry.id for entry in bare.list(bare.root)) == sorted(node.id for node in nodes)
        assert (routes(emulator), emulator.faults.script) == (["list_folder"], [])

    def test_many_names_cost_the_same_few_requests_in_a_large_archive(self, emulator, bare, home):
        nodes, names = fill(emulator, bare.root, 2_500), ["New.md", *(f"{number}.md" for number in range(20))]
        bare.find_many(bare.root, names)
        emulator.files.update(nodes[0].id, trashed=True)
        emulator.files.update(nodes[1].id, name="new.md")
        before = emulator.requests
        found = DropboxStore(DropboxAccount(home / "memlib"), bare.root).find_many(bare.root, names)
        assert emulator.requests - before <= 5
        expected = [[nodes[1].id], [], [], *([node.id] for node in nodes[2:20])]
        assert [[entry.id for entry in found[name]] for name in names] == expected

    @pytest.mark.parametrize("mishap", ["cursor reset", "cache damaged", "path taken over"])
    def test_a_kept_cursor_that_is_no_good_is_dropped(self, emulator, bare, home, mishap):
        names = [node.name for node in fill(emulator, bare.root, 8)]
        bare.find_many(bare.root, names)
        if mishap == "cursor reset":
            emulator.routes.cursors.clear()
        elif mishap == "cache damaged":
            [path] = (home / "memlib" / "cache" / "dropbox").iterdir()
            path.write_bytes(path.read_bytes()[:-5])
        else:
            emulator.files.update(bare.root, name="Renamed")
            emulator.files.add(emulator.root, "Scratch")
        emulator.files.add(bare.root, "new.md", b"text")
        assert all(bare.find_many(bare.root, [*names, "new.md"]).values())

    def test_a_few_names_are_asked_for_directly_and_only_failures_again(self, emulator, store):
        fill(emulator, store.root, 3)
        emulator.faults.script.append((lambda request: b"1.md" in request.body, "server error"))
        assert all(store.find_many(store.root, ["0.md", "1.md", "2.md"]).values())
        assert routes(emulator) == ["get_metadata"] * 4


class TestFaults:
    @pytest.mark.parametrize("kind", ["server error", "lost reply"])
    def test_a_read_is_interrupted_a_write_is_unknown_and_neither_is_resent(self, emulator, bare, kind):
        fail(emulator, "list_folder", kind)
        fail(emulator, "upload", kind)
        assert isinstance(outcome(bare.list, bare.root), Interrupted)
        assert isinstance(outcome(bare.create, bare.root, "a.md", b"text"), OutcomeUnknown)
        assert routes(emulator) == ["list_folder", "get_metadata", "upload"]

    def test_a_write_that_cannot_connect_was_not_sent(self, bare, home, monkeypatch):
        entry = bare.create(bare.root, "a.md", b"text")
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            monkeypatch.setenv("MEMLIB_DROPBOX_EMULATOR", f"http://127.0.0.1:{unused.getsockname()[1]}")
            offline = DropboxStore(DropboxAccount(home / "memlib"), bare.root)
            assert type(outcome(offline.replace, entry, b"new")) is Unreachable

    def test_write_contention_inside_a_409_is_an_interruption(self, emulator, bare, monkeypatch):
        def contended(*_):
            raise Refused("too_many_write_operations")

        monkeypatch.setattr(emulator.routes, "_write", contended)
        assert isinstance(outcome(bare.create, bare.root, "a.md", b"text"), Interrupted)

    @pytest.mark.parametrize("kind", ["lost reply", "error after write"])
    def test_each_kind_of_write_is_settled_by_reading(self, emulator, store, kind):
        writes = ["create_folder_v2", "upload", "upload", "move_v2", "delete_v2"]
        for route in writes:
            fail(emulator, route, kind)
        folder = store.make_folder(store.root, "sub")
        entry = store.move(store.replace(store.create(store.root, "a.md", b"first"), b"second"), folder.id, "b.md")
        assert download(emulator, store.root) == {"sub/b.md": b"second"}
        store.trash(entry)
        assert [route for route in routes(emulator) if route != "get_metadata"] == writes

    @pytest.mark.parametrize("jobs", [True, False])
    @pytest.mark.parametrize("lag", [0, 60])
    @pytest.mark.parametrize(
        "faults",
        [["lost reply"], [None, "throttle", "server error", "lost reply"]],
        ids=["the launch", "its parts"],
    )
    def test_a_batch_that_fails_moves_every_file_once(self, emulator, store, jobs, lag, faults):
        fill(emulator, store.root, 8)
        entries, folder = store.list(store.root), store.make_folder(store.root, "sub").id
        emulator.routes.batches_are_jobs, emulator.faults.lag = jobs, lag
        fail(emulator, "move_batch_v2", *faults)
        results = store.move_many([Move(entry, folder, entry.name) for entry in entries])
        assert [(result.id, result.parent) for result in results] == [(entry.id, folder) for entry in entries]
        assert sorted(download(emulator, store.root)) == [f"sub/{number}.md" for number in range(8)]
        assert not emulator.faults.script

    def test_batches_are_split_and_a_failed_poll_is_repeated(self, emulator, bare, monkeypatch):
        monkeypatch.setattr(store_module, "BATCH", 3)
        fill(emulator, bare.root, 5)
        entries = bare.list(bare.root)
        fail(emulator, "check_v2", "server error", "lost reply")
        results = bare.move_many([Move(entry, bare.root, f"new {entry.name}") for entry in entries])
        assert [result.name for result in results] == [f"new {entry.name}" for entry in entries]
        assert routes(emulator) == ["list_folder", "get_metadata", "move_batch_v2", "move_batch_v2"]
