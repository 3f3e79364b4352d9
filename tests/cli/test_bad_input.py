"""Bad input gets a message that names the cause, with nothing written and no traceback."""

import errno
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from memlib import Config, Library, MemlibError
from memlib.cli import memlib
from memlib.local import platforms
from tests.support import MEMLIB, note, run, tree

FILE = ("file", "--subject", "garden", "--long", "A line.")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, links or limits")


@pytest.fixture
def refused(tmp_path):
    def check(cause, *arguments, **options):
        before = sorted(tmp_path.rglob("*")), tree(tmp_path)
        done = run(*arguments, cwd=tmp_path, **options)
        assert (done.returncode, done.stdout) == (1, ""), done.stderr
        assert cause in done.stderr
        assert (sorted(tmp_path.rglob("*")), tree(tmp_path)) == before

    return check


@pytest.fixture
def waiting(library):
    return library.file("garden", long="A waiting line.", short="Seeds: ordered").file


def test_no_library(refused, tmp_path):
    refused("No library is set up", *FILE)
    refused("memlib probe FOLDER", "probe")
    refused("no library at typo", "-L", "typo", *FILE)
    refused("no core file", "-L", tmp_path, "absorb")


def test_a_store_that_memlib_lacks_is_not_taken_for_a_folder(refused):
    refused("names no store", "init", "nosuchstore:abc")


@pytest.mark.parametrize("name", ["00-index.md", "01-long-term.md", "02-short-term.md"])
def test_a_missing_core_file(refused, memory, waiting, name):
    (memory / name).unlink()
    refused(f"{name} is missing", "absorb")


@pytest.mark.parametrize("data", [b"", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))], ids=["empty", "binary"])
def test_an_unreadable_core_file(refused, memory, waiting, data):
    (memory / "02-short-term.md").write_bytes(data)
    refused("02-short-term.md is unreadable", "absorb")


@posix_only
def test_a_read_only_folder(refused, memory, library, waiting, tmp_path):
    (tmp_path / "locked").mkdir(0o555)
    refused("read-only", "init", "locked")
    memory.chmod(0o555)
    refused("read-only", *FILE)
    refused("read-only", "absorb")
    assert "A waiting line." in library.context().text
    memory.chmod(0o755)


@pytest.mark.parametrize("use", ["file", "absorb", "init"])
def test_a_full_disk(library, waiting, tmp_path, monkeypatch, use):
    def full(file):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    uses = {
        "file": lambda: library.file("garden", long="A line."),
        "absorb": library.absorb,
        "init": lambda: Library.init(tmp_path),
    }
    before = tree(tmp_path)
    monkeypatch.setattr(platforms, "sync_file", full)
    with pytest.raises(MemlibError, match="disk is full"):
        uses[use]()
    assert tree(tmp_path) == before


@posix_only
def test_a_write_that_the_system_cuts_short(memory, waiting):
    before = tree(memory)
    for arguments in (*FILE[:-1], "A line. " * 500), ["absorb"]:
        done = subprocess.run(["sh", "-c", 'ulimit -f 1; exec "$@"', "sh", *MEMLIB, *arguments], capture_output=True)
        assert done.returncode == 1 and b"too large" in done.stderr and b"Traceback" not in done.stderr
        assert tree(memory) == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_receipt_that_cannot_be_printed_does_not_deny_the_filing(library):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*MEMLIB, *FILE], stdout=full, stderr=subprocess.PIPE)
    assert b"did its work" in done.stderr and b"Traceback" not in done.stderr
    assert library.status().pending == 1


def test_a_name_with_two_dots(refused, memory, waiting):
    (memory.parent / "private.md").write_bytes(b"Private.\n")
    refused("leads out of the library", "read", "../private.md")
    refused("cannot be a library's name", "init", "--name", "../up")
    index = memory / "00-index.md"
    row = b"| 03 | `../private.md` | `../private.md` | garden |\n"
    index.write_bytes(index.read_bytes().replace(b"| 02 |", row + b"| 02 |"))
    refused("../private.md", "absorb")


@posix_only
@pytest.mark.parametrize(("name", "cause"), [("01-long-term.md", "symbolic link"), ("absorbed", "not the archive")])
def test_a_link_out_of_the_library(refused, memory, waiting, tmp_path, name, cause):
    (memory / name).rename(tmp_path / name)
    (memory / name).symlink_to(tmp_path / name)
    refused(cause, "absorb")
    refused("symbolic link", "read", name)


@posix_only
def test_an_addendum_that_links_out_is_held_unread(memory, library, tmp_path):
    (tmp_path / "private.md").write_bytes(note("garden", long=["Private."]))
    (memory / "mem-2020-01-01T0900Z.md").symlink_to(tmp_path / "private.md")
    assert "Private." not in library.context(full=True).text
    assert "symbolic link" in library.absorb().held[0].text


def test_an_addendum_over_the_limit(refused, memory, library):
    large = note("garden", long=["x" * 2**20])
    refused("over the limit of 1 MB", "file", "-", input=large)
    (memory / "mem-2020-01-01T0900Z.md").write_bytes(large)
    done = run("absorb")
    assert done.returncode == 3 and "over the limit" in done.stderr
    assert library.status().pending == 1


def test_a_core_file_over_the_limit(refused, memory, waiting):
    os.truncate(memory / "01-long-term.md", 50 * 2**20 + 1)
    refused("over the limit", "absorb")


def test_a_broken_configuration(refused, memory):
    Config().path.write_bytes(b"default = [")
    refused("config.toml cannot be read", *FILE)


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("facts theo", "Did you mean `--subject theo`?"),
        ("context theo", "Did you mean `--subject theo`?"),
        ("review theo", "Did you mean `--subject theo`?"),
        ("review qk3f9xa keep", "Did you mean `--answer qk3f9xa keep`?"),
        ("context -s Aunt May", "(May). Put quotation marks round"),
    ],
)
def test_words_that_a_command_does_not_take_get_a_next_step(words, advice):
    done = CliRunner().invoke(memlib, words.split())
    assert done.exit_code == 2 and advice in done.stderr
