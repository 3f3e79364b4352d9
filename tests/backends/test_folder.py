import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from memlib.backends import disk, open_store
from memlib.backends.errors import (
    BadName,
    Changed,
    Denied,
    NameTaken,
    NoSpace,
    NotFound,
    OutcomeUnknown,
    TooLarge,
    Unreachable,
    Unreadable,
)
from memlib.backends.folder import journal
from memlib.backends.store import Move, outcome
from memlib.local import platforms
from tests.backends.contract import LIMIT, StoreContract

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links, modes or signals")
either_way = pytest.mark.parametrize("in_place", [False, True], ids=["by rename", "in place"])
OLD, LONGER, SHORTER = b"one\ntwo\nthree\n", b"zero\none\ntwo\nthree\nfour\n", b"three\n"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def store(root, home):
    return open_store(str(root), home)


@pytest.fixture
def note(store):
    return store.create(".", "a.md", OLD)


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def failing(code):
    def fail(*arguments, **options):
        raise OSError(code, os.strerror(code))

    return fail


def after(monkeypatch, owner, name, action):
    """Run `action` once, when the function next returns."""
    real = getattr(owner, name)
    patch = partial(monkeypatch.setattr, owner)

    def wrapper(*arguments, **options):
        patch(name, real)
        result = real(*arguments, **options)
        action()
        return result

    patch(name, wrapper)


def python(code, *arguments):
    opening = (
        "import os, sys, pathlib\nfrom memlib.backends import open_store\n"
        "store = open_store(sys.argv[1], pathlib.Path(sys.argv[2]))\n"
    )
    return subprocess.Popen([sys.executable, "-c", opening + code, *map(str, arguments)])


class TestFolder(StoreContract):
    pass


class TestFolderOnAPlainFileSystem(StoreContract):
    """As on exFAT or a cloud mount: no hard links, no exclusive rename, no locks on folders."""

    @pytest.fixture(autouse=True)
    def plain(self, monkeypatch, home):
        monkeypatch.setattr(os, "link", failing(errno.EPERM))
        monkeypatch.setattr(platforms, "_lock_folder", lambda folder: None)
        monkeypatch.setattr("tempfile.tempdir", str(home))
        platforms.pid_space_id()
        monkeypatch.setattr(platforms, "c_library", object)


class TestOpening:
    def test_the_location_is_absolute(self, root, home, monkeypatch):
        monkeypatch.chdir(root.parent)
        assert open_store("root/", home).location == str(root)
        assert open_store("~/a/b", home, create=True).location == str(home / "a" / "b")
        assert (home / "a" / "b").is_dir()

    def test_a_missing_folder_is_not_made(self, root, home):
        with pytest.raises(NotFound, match="missing"):
            open_store(str(root / "missing"), home)
        assert not os.listdir(root)

    def test_a_file_is_not_a_folder(self, root, home, note):
        with pytest.raises(NotFound, match="not a folder"):
            open_store(str(root / "a.md"), home, create=True)

    def test_reading_loads_nothing_heavy(self, root, home, note):
        heavy = {"shutil", "ctypes", "subprocess", "tempfile", "filelock", "platformdirs"}
        code = (
            "import sys; before = set(sys.modules)\n"
            "import pathlib, memlib.backends.folder as folder\n"
            "store = folder.connect(sys.argv[1], pathlib.Path(sys.argv[2]), create=False); store.refresh()\n"
            "if sys.platform != 'win32': store.read(store.list('.')[0], 99)\n"
            "print(*set(sys.modules) - before)"
        )
        loaded = subprocess.check_output([sys.executable, "-c", code, root, home], text=True).split()
        assert "memlib.backends.folder" in loaded and not heavy & set(loaded)


class TestStayingInside:
    @pytest.mark.parametrize("id", ["..", "../out.md", "sub/../../out.md", "/out.md", "..\\out.md", "a\0", ""])
    def test_an_id_cannot_leave_the_root(self, store, note, id):
        entry = note._replace(id=id)
        calls = [(store.stat, id), (store.list, id), (store.read, entry, LIMIT), (store.replace, entry, b"")]
        calls += [(store.trash, entry), (store.rename, entry, "b"), (store.create, id, "b", b""), (store.within, entry)]
        assert {type(outcome(*call)) for call in calls} == {BadName}

    @posix
    def test_a_link_out_is_listed_but_not_used(self, store, root, note):
        outside = root.with_name("root-sibling")
        outside.mkdir()
        (outside / "secret.md").write_bytes(OLD)
        (root / "file.md").symlink_to(outside / "secret.md")
        (root / "folder").symlink_to(outside)
        assert {entry.name: (entry.kind, entry.size) for entry in store.list(".") if not entry.writable} == {
            "file.md": ("file", None),
            "folder": ("file", None),
        }
        link = store.stat("file.md")._replace(version=note.version)
        for call in [
            (store.read, link, LIMIT),
            (store.replace, link, b"new"),
            (store.list, "folder"),
            (store.stat, "folder/secret.md"),
            (store.create, "folder", "b.md", b""),
            (store.move, note, "folder", "b.md"),
            (store.trash, note._replace(id="folder/secret.md")),
        ]:
            error = outcome(*call)
            assert isinstance(error, BadName) and "symbolic link" in str(error)
        assert isinstance(outcome(store.create, ".", "file.md", b"new"), NameTaken)
        store.trash(store.stat("folder"))
        assert tree(outside) == {"secret.md": OLD}

    @posix
    def test_a_root_may_be_a_link(self, root, home, note, tmp_path):
        (tmp_path / "project").mkdir()
        (tmp_path / "project" / "Memory").symlink_to(root)
        project = open_store(str(tmp_path / "project"), home)
        for store in project.within(project.stat("Memory")), open_store(str(tmp_path / "project" / "Memory"), home):
            assert store.read(note, LIMIT).data == OLD

    @posix
    def test_a_link_within_the_root_is_written_through(self, store, root, note):
        (root / "link.md").symlink_to("a.md")
        store.replace(store.read(store.stat("link.md"), LIMIT).entry, b"new")
        assert (root / "link.md").is_symlink() and (root / "a.md").read_bytes() == b"new"

    @posix
    def test_pipes_and_broken_links_fail_without_hanging(self, store, root):
        os.mkfifo(root / "pipe")
        (root / "dangling").symlink_to("nothing")
        (root / "loop").symlink_to("loop")
        expected = {"pipe": Unreadable, "dangling": NotFound, "loop": BadName}
        assert {entry.name: type(outcome(store.read, entry, LIMIT)) for entry in store.list(".")} == expected
        assert {entry.name: type(outcome(store.replace, entry, b"")) for entry in store.list(".")} == expected

    def test_a_folder_cannot_move_into_itself_nor_the_root_go(self, store):
        folder = store.make_folder(".", "sub")
        assert isinstance(outcome(store.move, folder, "sub", "inner"), BadName)
        assert isinstance(outcome(store.trash, store.stat(".")), Denied)


class TestNames:
    def test_both_spellings_of_an_accent_are_one_name(self, store, root):
        (root / "cafe\u0301.md").write_bytes(OLD)
        [found] = store.find(".", "café.md")
        assert found.name == store.list(".")[0].name == "café.md"
        assert store.read(store.stat("café.md"), LIMIT).data == OLD
        assert isinstance(outcome(store.create, ".", "café.md", b""), NameTaken)

    @pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds such names")
    def test_a_name_that_is_not_utf8_is_legible_and_usable(self, store, root):
        (root / os.fsdecode(b"caf\xe9.md")).write_bytes(OLD)
        [entry] = store.list(".")
        assert entry.name == "caf\ufffd.md"
        assert entry.name in str(outcome(store.read, entry, 1))
        assert store.read(store.rename(entry, "b.md"), LIMIT).data == OLD

    @posix
    @pytest.mark.parametrize("name", ["x" * 300, "\ud800", ".memlib-a.tmp", ".a.md.icloud"], ids=range(4))
    def test_a_name_that_cannot_be_kept_is_refused(self, store, root, name):
        assert isinstance(outcome(store.create, ".", name, b""), BadName)
        assert not os.listdir(root)

    def test_find_never_lists(self, store, note, monkeypatch):
        with monkeypatch.context() as patch:
            patch.setattr(os, "listdir", None)
            patch.setattr(os, "scandir", None)
            assert [len(store.find(".", name)) for name in ("a.md", "b.md")] == [1, 0]

    def test_a_listing_survives_a_file_that_vanishes(self, store, root, note, monkeypatch):
        store.create(".", "b.md", b"")
        after(monkeypatch, os, "listdir", (root / "a.md").unlink)
        assert [entry.name for entry in store.list(".")] == ["b.md"]


class TestReading:
    def test_a_large_file_is_refused_unopened(self, store, note, monkeypatch):
        monkeypatch.setattr(platforms, "open_without_waiting", None)
        with pytest.raises(TooLarge, match="14 bytes"):
            store.read(note, 13)

    def test_an_icloud_stub_stands_for_its_file(self, store, root):
        (root / ".a.md.icloud").write_bytes(b"bplist")
        [entry] = store.list(".")
        assert (entry.name, entry.size) == ("a.md", None)
        assert store.find(".", "a.md") == [entry] == [store.stat("a.md")]
        assert isinstance(outcome(store.read, entry, LIMIT), Unreadable)
        assert isinstance(outcome(store.rename, entry, "b.md"), Unreadable)
        assert isinstance(outcome(store.create, ".", "a.md", b""), NameTaken)
        (root / "a.md").write_bytes(OLD)
        assert [entry.size for entry in store.list(".")] == [len(OLD)]

    def test_an_evicted_file_is_unreadable(self, store, note, monkeypatch):
        monkeypatch.setattr(platforms, "open_without_waiting", failing(errno.EDEADLK))
        with pytest.raises(Unreadable, match="not downloaded"):
            store.read(note, LIMIT)

    @posix
    def test_a_file_that_reads_short_is_unreadable(self, store, note, monkeypatch):
        def at_the_end(path, flags):
            descriptor = os.open(path, flags)
            os.lseek(descriptor, 0, os.SEEK_END)
            return descriptor

        monkeypatch.setattr(platforms, "open_without_waiting", at_the_end)
        with pytest.raises(Unreadable, match="not downloaded"):
            store.read(note, LIMIT)

    def test_a_flagged_placeholder_is_read_only_if_its_client_fills_it(self, store, note, monkeypatch):
        empty = store.create(".", "empty.md", b"")
        monkeypatch.setattr(platforms, "is_placeholder", lambda status: True)
        assert store.peek(note, LIMIT) is None
        assert store.read(note, LIMIT).data == OLD
        assert isinstance(outcome(store.read, empty, LIMIT), Unreadable)
        monkeypatch.setattr(platforms, "open_without_waiting", failing(errno.ETIMEDOUT))
        assert isinstance(outcome(store.read, note, LIMIT), Unreadable)

    def test_a_file_saved_during_the_read_is_read_again(self, store, root, note, monkeypatch):
        after(monkeypatch, platforms, "open_without_waiting", lambda: (root / "a.md").write_bytes(LONGER))
        assert store.read(note, LIMIT).data == LONGER


class TestWriting:
    def test_a_file_is_synced_and_hidden_before_it_appears(self, store, root, monkeypatch):
        seen = []
        for name in "sync_file", "sync_folder":
            monkeypatch.setattr(platforms, name, lambda _, name=name: seen.append((name, len(store.list(".")))))
        store.create(".", "a.md", OLD)
        assert seen == [("sync_file", 0), ("sync_folder", 1)]
        assert tree(root) == {"a.md": OLD}

    @pytest.mark.parametrize("links", [True, False])
    def test_a_name_taken_at_the_last_instant_is_kept(self, store, root, monkeypatch, links):
        if not links:
            monkeypatch.setattr(os, "link", failing(errno.EPERM))
        after(monkeypatch, platforms, "write_new", lambda: (root / "a.md").write_bytes(b"theirs"))
        assert isinstance(outcome(store.create, ".", "a.md", b"ours"), NameTaken)
        assert tree(root) == {"a.md": b"theirs"}

    def test_the_draft_of_a_killed_process_is_swept(self, store, root, home):
        assert python("os.link = lambda *_: os._exit(9)\nstore.create('.', 'a.md', b'text')", root, home).wait() == 9
        assert len(os.listdir(root)) == 1
        assert store.list(".") == os.listdir(root) == []

    def test_a_draft_from_another_machine_is_swept_only_when_old(self, store, root):
        draft = root / ".memlib-elsewhere-999999999-00.tmp"
        draft.touch()
        assert not store.list(".") and draft.exists()
        os.utime(draft, (86400, 86400))
        assert not store.list(".") and not draft.exists()

    def test_a_version_follows_the_content_and_not_the_time(self, store, root, note):
        os.utime(root / "a.md", (86400, 86400))
        note = store.replace(note, b"same size")
        (root / "a.md").write_bytes(b"SAME SIZE")
        os.utime(root / "a.md", (note.modified.timestamp(),) * 2)
        assert isinstance(outcome(store.replace, note, b"lost"), Changed)

    @either_way
    def test_an_edit_made_while_the_write_is_prepared_wins(self, store, root, home, note, monkeypatch, in_place):
        after(monkeypatch, platforms, "write_new", lambda: (root / "a.md").write_bytes(b"theirs"))
        with pytest.raises(Changed):
            store.replace(note, b"ours", in_place=in_place)
        assert (tree(root), tree(home)) == ({"a.md": b"theirs"}, {})

    @posix
    @either_way
    def test_replace_keeps_the_mode_and_in_place_the_inode(self, store, root, home, note, in_place):
        (root / "a.md").chmod(0o640)
        before = (root / "a.md").stat()
        store.replace(note, LONGER, in_place=in_place)
        now = (root / "a.md").stat()
        assert (stat.S_IMODE(now.st_mode), now.st_ino == before.st_ino) == (0o640, in_place)
        assert (tree(root), tree(home)) == ({"a.md": LONGER}, {})

    def test_processes_with_different_homes_lose_no_update_and_see_no_torn_file(self, store, root, home):
        entry = store.create(".", "count", b"0 " * 20_000)
        code = """
from memlib.backends.errors import Changed
done = 0
while done < 15:
    entry, data = store.read(store.stat("count"), 10**6)
    [number] = set(data.split())
    try:
        store.replace(entry, b"%d " % (int(number) + 1) * 20_000, in_place=done % 2)
        done += 1
    except Changed:
        pass
"""
        workers = [python(code, root, home / str(number)) for number in range(4)]
        assert [worker.wait() for worker in workers] == [0] * 4
        assert store.read(entry, LIMIT).data == b"60 " * 20_000
        assert os.listdir(root) == ["count"]

    def test_a_lock_that_is_never_released_means_try_later(self, store, root, note, monkeypatch):
        monkeypatch.setattr(platforms, "LOCK_PATIENCE", 0.02)
        with platforms.locked(root), ThreadPoolExecutor() as pool:
            assert isinstance(pool.submit(outcome, store.replace, note, b"new").result(), Unreachable)

    def test_a_move_spares_a_new_file_at_the_old_path(self, store, root, note, monkeypatch):
        after(monkeypatch, platforms, "rename_exclusively", lambda: (root / "a.md").write_bytes(b"new"))
        store.rename(note, "b.md")
        assert tree(root) == {"a.md": b"new", "b.md": OLD}

    def test_a_move_spares_a_file_that_takes_the_target_at_the_last_instant(self, store, root, note, monkeypatch):
        after(monkeypatch, disk, "require_writable", lambda: (root / "b.md").write_bytes(b"theirs"))
        assert isinstance(outcome(store.rename, note, "b.md"), NameTaken)
        assert tree(root) == {"a.md": OLD, "b.md": b"theirs"}

    def test_a_batch_of_moves_syncs_each_folder_once(self, store, root, monkeypatch):
        store.make_folder(".", "sub")
        moves = [Move(store.create(".", name, b""), "sub", name) for name in "abc"]
        synced = []
        monkeypatch.setattr(platforms, "sync_folder", synced.append)
        store.move_many(moves)
        assert list(map(Path, synced)) == [root / "sub", root]


class TestRefusals:
    @either_way
    def test_a_read_only_file_is_not_written_even_by_root(self, store, root, note, in_place):
        (root / "a.md").chmod(0o444)
        assert not store.stat("a.md").writable and not store.read(note, LIMIT).entry.writable
        with pytest.raises(Denied, match=r"a\.md is read-only"):
            store.replace(note, b"new", in_place=in_place)
        assert isinstance(outcome(store.trash, note), Denied)
        assert tree(root) == {"a.md": OLD}

    @posix
    def test_a_read_only_folder_is_not_changed_even_by_root(self, store, root, home, note):
        folder = store.make_folder(".", "sub")
        inner = store.create("sub", "b.md", OLD)
        (root / "sub").chmod(0o555)
        assert not store.stat("sub").writable and not store.list("sub")[0].writable
        calls = [(store.create, "sub", "c", b""), (store.make_folder, "sub", "c"), (store.replace, inner, b"")]
        calls += [(store.move, note, "sub", "c"), (store.move, inner, ".", "c"), (store.trash, inner)]
        calls += [(store.trash, folder), (lambda: open_store(str(root / "sub" / "c"), home, create=True),)]
        assert {type(outcome(*call)) for call in calls} == {Denied}
        assert tree(root) == {"a.md": OLD, "sub/b.md": OLD}
        (root / "sub").chmod(0o755)

    @posix
    def test_a_file_without_read_permission_is_not_read_even_by_root(self, store, root, note):
        (root / "a.md").chmod(0)
        with pytest.raises(Denied, match="permission"):
            store.read(note, LIMIT)

    @pytest.mark.parametrize("code", [errno.ENOSPC, errno.EDQUOT])
    def test_a_full_disk_leaves_nothing_behind(self, store, root, home, note, monkeypatch, code):
        monkeypatch.setattr(platforms, "sync_file", failing(code))
        assert isinstance(outcome(store.create, ".", "b.md", b"new"), NoSpace)
        assert isinstance(outcome(store.replace, note, b"new"), NoSpace)
        assert isinstance(outcome(lambda: store.replace(note, b"new", in_place=True)), NoSpace)
        assert (tree(root), tree(home)) == ({"a.md": OLD}, {})

    @pytest.mark.parametrize("new", [LONGER, SHORTER])
    def test_a_disk_that_fills_during_a_write_in_place_is_rolled_back(self, store, root, home, note, monkeypatch, new):
        after(monkeypatch, journal, "_write", lambda: after(monkeypatch, journal, "_write", failing(errno.ENOSPC)))
        with pytest.raises(NoSpace):
            store.replace(note, new, in_place=True)
        assert (tree(root), tree(home)) == ({"a.md": OLD}, {})

    def test_a_failure_after_publishing_is_an_unknown_outcome(self, store, root, note, monkeypatch):
        other, doomed = store.create(".", "b.md", b"b"), store.create(".", "doomed.md", b"")
        monkeypatch.setattr(platforms, "sync_folder", failing(errno.ENOSPC))
        calls = [(store.create, ".", "c.md", b"c"), (store.replace, note, b"new"), (store.rename, other, "d.md")]
        calls += [(store.make_folder, ".", "sub"), (store.trash, doomed)]
        assert {type(outcome(*call)) for call in calls} == {OutcomeUnknown}
        assert tree(root) == {"a.md": b"new", "c.md": b"c", "d.md": b"b"}


class Killed(BaseException):
    """Passes every handler for errors, as a kill does."""


class TestInterruptedWriteInPlace:
    @pytest.fixture
    def interrupt(self, store, note, monkeypatch):
        """Start a write, and stop it once `budget` bytes of it are in the file. False if it ran to its end."""

        def interrupt(new, budget):
            def write(file, offset, data):
                nonlocal budget
                file.seek(offset)
                budget -= file.write(data[:budget])
                if not budget:
                    raise Killed

            with monkeypatch.context() as patch:
                patch.setattr(journal, "_write", write)
                try:
                    store.replace(store.read(note, LIMIT).entry, new, in_place=True)
                except Killed:
                    return True
            return False

        return interrupt

    @pytest.fixture
    def torn(self, interrupt, root, home):
        trailer = len(journal.MARK) + len(os.fsencode(home / "journal" / f"{0:016}.pending")) + 1
        assert interrupt(LONGER, trailer + 7)
        assert (root / "a.md").read_bytes().startswith(b"zero\non\nthree\n")
        return root / "a.md"

    @pytest.mark.parametrize("new", [LONGER, SHORTER])
    def test_a_stop_at_any_byte_is_repaired(self, store, root, home, interrupt, monkeypatch, new):
        monkeypatch.setattr(os, "fsync", lambda descriptor: None)
        budget = 0
        while interrupt(new, budget):
            assert len(store.refresh()) == bool(budget)
            assert (tree(root), tree(home)) == ({"a.md": new if budget else OLD}, {})
            (root / "a.md").write_bytes(OLD)
            budget += 1
        assert budget > len(journal.MARK) + len(new)

    @posix
    def test_a_real_kill_releases_the_lock_and_is_repaired(self, store, root, home, note):
        code = """
from memlib.backends.folder import journal
journal._finish = lambda file, data: (file.seek(0), file.write(data[:2]), os.kill(os.getpid(), 9))
store.replace(store.read(store.stat("a.md"), 99).entry, b"new text", in_place=True)
"""
        inode = (root / "a.md").stat().st_ino
        assert python(code, root, home).wait() == -9
        assert "Finished an interrupted write" in store.refresh()[0]
        assert (tree(root), (root / "a.md").stat().st_ino) == ({"a.md": b"new text"}, inode)

    def test_a_process_with_another_home_reads_it_whole(self, torn, root, note, tmp_path):
        assert open_store(str(root), tmp_path / "other").read(note, LIMIT).data == LONGER == torn.read_bytes()

    def test_without_the_journal_it_is_unreadable(self, torn, store, home, note):
        next((home / "journal").iterdir()).unlink()
        with pytest.raises(Unreadable, match="another machine"):
            store.read(note, LIMIT)

    @pytest.mark.parametrize(
        "edit",
        [
            lambda data: data + b"mine\n",
            lambda data: data.replace(b"three", b"THREE"),
            lambda data: b"rewritten\n",
            lambda data: LONGER[:-5],
            lambda data: b"",
        ],
        ids=["appended", "overtyped", "rewritten", "a prefix of the new text", "emptied"],
    )
    def test_a_later_edit_is_kept_with_both_texts_beside_it(self, torn, store, home, note, edit):
        edited = edit(torn.read_bytes())
        torn.write_bytes(edited)
        assert isinstance(outcome(store.read, note, LIMIT), Unreadable) == (journal.MARK in edited)
        [notice] = store.refresh()
        assert torn.read_bytes() == edited
        assert {data for name, data in tree(home).items() if str(home / name) in notice} == {OLD, LONGER}
        assert not store.refresh()

    def test_a_file_deleted_since_is_not_brought_back(self, torn, store):
        torn.unlink()
        assert "left as it is" in store.refresh()[0]
        assert not torn.exists()

    def test_another_library_leaves_the_journal_alone(self, torn, store, home, tmp_path):
        assert not open_store(str(tmp_path / "other"), home, create=True).refresh()
        assert store.refresh() and torn.read_bytes() == LONGER

    def test_a_damaged_journal_is_reported_and_not_applied(self, torn, store, home):
        before = torn.read_bytes()
        next((home / "journal").iterdir()).write_bytes(b"junk")
        assert "damaged" in store.refresh()[0]
        assert torn.read_bytes() == before
