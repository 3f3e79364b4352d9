"""Each platform's branch. Those of the other platforms run against stand-ins for their system calls."""

import ctypes
import errno
import json
import os
import re
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock, Mock

import pytest

from memlib.local import platforms

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX calls")
pid_space_id = platforms.pid_space_id.__wrapped__


@pytest.fixture
def pretend(monkeypatch, home):
    monkeypatch.setattr("tempfile.tempdir", str(home))

    def pretend(platform, **calls):
        monkeypatch.setattr(platforms, "sys", SimpleNamespace(platform=platform))
        monkeypatch.setattr(platforms, "c_library", lambda: SimpleNamespace(**calls))

    return pretend


def error(code):
    return OSError(code, os.strerror(code))


def test_settings_and_data_have_folders_that_are_not_made_by_asking(home):
    assert platforms.config_dir().name == platforms.data_dir().name == "memlib"
    assert not os.listdir(home)


@pytest.mark.parametrize(
    ("platform", "folders"),
    [
        ("linux", {"GoogleDrive": "Google Drive", "OneDrive": "OneDrive", "Dropbox": "Dropbox"}),
        ("linux", {"Google Drive/My Drive": "Google Drive"}),
        (
            "darwin",
            {
                "Library/CloudStorage/GoogleDrive-a@example.com/My Drive": "Google Drive",
                "Library/CloudStorage/OneDrive-Personal": "OneDrive",
                "Library/CloudStorage/Dropbox": "Dropbox",
            },
        ),
        ("darwin", {}),
    ],
)
def test_synced_folders_are_found_in_their_usual_places(pretend, home, platform, folders):
    pretend(platform)
    for folder in [*folders, "Documents"]:
        (home / folder).mkdir(parents=True)
    assert platforms.synced_folders() == [(service, home / folder) for folder, service in folders.items()]


def test_icloud_drive_and_nextcloud_are_found_too(home):
    folders = {"iCloud Drive": home / "Library/Mobile Documents/com~apple~CloudDocs", "Nextcloud": home / "Nextcloud"}
    for folder in folders.values():
        folder.mkdir(parents=True)
    assert dict(platforms.synced_folders()) == folders


@posix
def test_windows_names_its_synced_folders_in_drives_variables_and_settings(pretend, home, monkeypatch):
    pretend("win32")
    monkeypatch.chdir(home)
    for folder in "H:/My Drive", "Work", "Box", "Local/Dropbox":
        (home / folder).mkdir(parents=True)
    (home / "Local/Dropbox/info.json").write_text(json.dumps({"personal": {"path": str(home / "Box")}}))
    for variable, folder in ("OneDrive", "Work"), ("OneDriveCommercial", "Work"), ("LOCALAPPDATA", "Local"):
        monkeypatch.setenv(variable, str(home / folder))
    expected = [("Google Drive", Path("H:/My Drive")), ("OneDrive", home / "Work"), ("Dropbox", home / "Box")]
    assert platforms.synced_folders() == expected


@pytest.mark.parametrize("text", ["{", "[]", '{"personal": 1}', '{"personal": {}}'])
def test_broken_dropbox_settings_are_passed_over(pretend, home, text):
    pretend("linux")
    for folder in ".dropbox", "Dropbox":
        (home / folder).mkdir()
    (home / ".dropbox/info.json").write_text(text)
    assert platforms.synced_folders() == [("Dropbox", home / "Dropbox")]


def test_the_pid_space_id_is_opaque_and_the_same_from_another_home(tmp_path):
    code = "from memlib.local.platforms import pid_space_id; print(pid_space_id())"
    environment = os.environ | {"HOME": str(tmp_path), "MEMLIB_HOME": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == pid_space_id()
    assert re.fullmatch("[0-9a-f]{12}", pid_space_id())


@posix
def test_the_pid_space_id_differs_by_host_and_by_pid_namespace(pretend, monkeypatch):
    pretend("linux")
    ids = {pid_space_id()}
    monkeypatch.setattr(os, "readlink", lambda path: "pid:[1]")
    ids.add(pid_space_id())
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(nodename="another"))
    assert len(ids | {pid_space_id()}) == 3


@posix
def test_a_mac_keeps_its_id_when_its_host_name_changes(pretend, monkeypatch):
    def id_of(uuid, host):
        pretend("darwin", gethostuuid=lambda buffer, wait: setattr(buffer, "raw", uuid) if uuid else -1)
        monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(nodename=host))
        return pid_space_id()

    assert id_of(b"1", "home") == id_of(b"1", "work") != id_of(b"2", "work")
    assert id_of(None, "home") != id_of(None, "work")


def test_windows_takes_its_id_from_the_registry(pretend, monkeypatch):
    pretend("win32")
    registry = MagicMock(QueryValueEx=Mock(side_effect=[("a", 1), ("a", 1), ("b", 1)]))
    monkeypatch.setitem(sys.modules, "winreg", registry)
    assert pid_space_id() == pid_space_id() != pid_space_id()


@pytest.mark.skipif(not hasattr(os, "waitid"), reason="needs waitid")
def test_a_process_is_dead_from_the_moment_it_ends():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        assert platforms.process_alive(child.pid)
        child.stdin.close()
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert not platforms.process_alive(child.pid)
    assert not platforms.process_alive(child.pid)


@pytest.mark.parametrize("pid", [0, -1, 2**40])
def test_an_impossible_pid_is_dead(pid):
    assert not platforms.process_alive(pid)


@pytest.mark.parametrize(("state", "alive"), [(b"S+\n", True), (b"Z\n", False)])
def test_a_mac_asks_ps_even_about_another_users_process(pretend, monkeypatch, state, alive):
    pretend("darwin")
    monkeypatch.setattr(os, "kill", Mock(side_effect=error(errno.EPERM)))
    monkeypatch.setattr(subprocess, "run", Mock(return_value=SimpleNamespace(stdout=state)))
    assert platforms.process_alive(42) is alive


@pytest.mark.parametrize(
    ("handle", "code", "alive"), [(7, 0x102, True), (7, 0, False), (None, 5, True), (None, 87, False)]
)
def test_windows_asks_about_a_process_without_signalling_it(pretend, monkeypatch, handle, code, alive):
    close = Mock()
    pretend("win32", OpenProcess=Mock(return_value=handle), WaitForSingleObject=lambda *_: code, CloseHandle=close)
    monkeypatch.setattr(ctypes, "get_last_error", lambda: code, raising=False)
    monkeypatch.setattr(os, "kill", None)
    assert platforms.process_alive(42) is alive
    assert close.called == bool(handle)


def test_windows_loads_its_kernel_library(monkeypatch):
    monkeypatch.setattr(platforms, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "WinDLL", lambda name, use_last_error: (name, use_last_error), raising=False)
    assert platforms.c_library.__wrapped__() == ("kernel32", True)


@pytest.mark.parametrize("where", ["here", "windows", pytest.param("network mount", marks=posix)])
def test_a_lock_excludes_others_but_not_its_holder(pretend, monkeypatch, tmp_path, where):
    pretend("win32" if where == "windows" else sys.platform)
    if where == "network mount":
        monkeypatch.setattr("fcntl.flock", refusing_folders(pytest.importorskip("fcntl").flock))
    monkeypatch.setattr(platforms, "LOCK_PATIENCE", 0.02)

    def enter():
        with platforms.locked(tmp_path / "." / ".." / tmp_path.name):
            return os.listdir(tmp_path)

    with ThreadPoolExecutor() as pool:
        with platforms.locked(tmp_path):
            assert enter() == []
            assert isinstance(pool.submit(enter).exception(), TimeoutError)
        assert pool.submit(enter).result() == []


def refusing_folders(flock):
    def refusing(descriptor, operation):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise error(errno.EBADF)
        flock(descriptor, operation)

    return refusing


@pytest.mark.parametrize("platform", [sys.platform, "win32"])
def test_a_durable_write_makes_parents_and_replaces(pretend, tmp_path, platform):
    pretend(platform)
    path = tmp_path / "a" / "b" / "file"
    platforms.write_durably(path, b"first")
    platforms.write_durably(path, b"second\n")
    assert (path.read_bytes(), os.listdir(path.parent)) == (b"second\n", ["file"])


@pytest.mark.parametrize("call", ["sync_file", "replace"])
def test_a_failed_durable_write_leaves_the_old_file_alone(tmp_path, monkeypatch, call):
    (tmp_path / "file").write_bytes(b"old")
    monkeypatch.setattr(platforms, call, Mock(side_effect=error(errno.ENOSPC)))
    with pytest.raises(OSError, match="space"):
        platforms.write_durably(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@posix
@pytest.mark.parametrize(("private", "mode"), [(False, 0o664), (True, 0o600)])
def test_a_durable_write_keeps_links_and_modes_unless_private(tmp_path, private, mode):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch()
    file.chmod(0o664)
    link.symlink_to(file)
    platforms.write_durably(link, b"new", private=private)
    assert (link.is_symlink(), file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (True, b"new", mode)


@pytest.mark.parametrize("refused", [False, True])
def test_a_mac_flushes_the_drive_or_falls_back(pretend, monkeypatch, tmp_path, refused):
    pretend("darwin")
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=Mock(side_effect=error(errno.ENOTSUP) if refused else None))
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    monkeypatch.setattr(os, "fsync", Mock())
    platforms.write_new(tmp_path / "file", b"")
    assert (fcntl.fcntl.call_args.args[1], os.fsync.called) == (51, refused)


@posix
def test_a_folder_that_cannot_be_synced_is_no_fault_but_a_failed_sync_is(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "fsync", Mock(side_effect=[error(errno.EINVAL), error(errno.EIO)]))
    platforms.sync_folder(tmp_path)
    with pytest.raises(OSError, match="Input/output"):
        platforms.sync_folder(tmp_path)


@pytest.mark.parametrize(
    ("platform", "refusals", "tries", "fails"), [("win32", 2, 3, False), ("win32", 9, 7, True), ("linux", 2, 1, True)]
)
def test_only_windows_retries_a_replace_and_checks_each_time(pretend, monkeypatch, platform, refusals, tries, fails):
    pretend(platform)
    monkeypatch.setattr("time.sleep", Mock())
    monkeypatch.setattr(os, "replace", Mock(side_effect=[error(errno.EACCES)] * refusals + [None]))
    check = Mock()
    if fails:
        with pytest.raises(PermissionError):
            platforms.replace("a", "b", check)
    else:
        platforms.replace("a", "b", check)
    assert check.call_count == os.replace.call_count == tries


@pytest.mark.parametrize("kernel", ["this", "without the call", "refusing the flag"])
def test_an_exclusive_rename_refuses_a_taken_name(pretend, monkeypatch, tmp_path, kernel):
    if kernel != "this":
        pretend("linux", **({"renameat2": lambda *_: -1} if kernel == "refusing the flag" else {}))
        monkeypatch.setattr(ctypes, "get_errno", lambda: errno.EINVAL)
    for name in "ab":
        (tmp_path / name).write_text(name)
    with pytest.raises(FileExistsError):
        platforms.rename_exclusively(str(tmp_path / "a"), str(tmp_path / "b"))
    platforms.rename_exclusively(str(tmp_path / "a"), str(tmp_path / "c"))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b": "b", "c": "a"}


def test_each_platform_renames_with_its_own_exclusive_call(pretend, monkeypatch):
    rename = Mock(return_value=0)
    monkeypatch.setattr(os, "rename", rename)
    for platform in "linux", "darwin", "win32":
        pretend(platform, renameat2=rename, renamex_np=rename)
        platforms.rename_exclusively("a", "b")
    assert [call.args for call in rename.call_args_list] == [(-100, b"a", -100, b"b", 1), (b"a", b"b", 4), ("a", "b")]


@posix
def test_opening_waits_for_no_pipe_and_asks_windows_for_nothing_more(pretend, monkeypatch, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(tmp_path / "pipe", "rb", opener=platforms.open_without_waiting) as pipe:
        assert not pipe.read()
    pretend("win32")
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", lambda path, flags: flags)
        assert platforms.open_without_waiting("a", os.O_RDWR) == os.O_RDWR


@pytest.mark.parametrize(
    ("platform", "flags", "attributes", "expected"),
    [
        ("darwin", 0x40000000, 0, True),
        ("darwin", 0x20, 0, False),
        ("win32", 0, 0x400020, True),
        ("win32", 0, 0x20, False),
        ("linux", 0x40000000, 0x400000, False),
    ],
)
def test_a_placeholder_is_known_by_its_flag(pretend, platform, flags, attributes, expected):
    pretend(platform)
    assert platforms.is_placeholder(SimpleNamespace(st_flags=flags, st_file_attributes=attributes)) is expected


@pytest.mark.parametrize(("platform", "expected"), [("linux", [True, True, False]), ("win32", [True, False, False])])
def test_the_read_only_bit_means_nothing_on_a_windows_folder(pretend, platform, expected):
    pretend(platform)
    modes = stat.S_IFREG | 0o444, stat.S_IFDIR | 0o555, stat.S_IFREG | 0o644
    assert [platforms.is_read_only(SimpleNamespace(st_mode=mode)) for mode in modes] == expected


@pytest.mark.parametrize("name", ["a:b.md", "what?", "nul.md", "COM1", "dot.", "space ", "tab\t.md"])
def test_only_windows_refuses_device_and_stream_names(pretend, name):
    pretend("linux")
    assert platforms.can_name(name)
    pretend("win32")
    assert not platforms.can_name(name)
    assert all(map(platforms.can_name, ["console.md", "com.md", "mem-2026-01-02T0304Z (1).md"]))
