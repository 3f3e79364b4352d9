"""The daily loop on git."""

import pytest

from memlib import Library, MemlibError
from memlib.backends.errors import Denied
from tests.backends.git_repositories import bare, commit, connect, files, git, project, published, status, write
from tests.support import run, tree


def test_the_loop_commits_everything_in_a_working_tree_and_nothing_else(tmp_path):
    top = project(tmp_path)
    write(top, {"code.py": b"edited\n"})
    library = Library.open(Library.init(f"git:{top / 'notes'}").name)
    name = library.file("garden", long="[stated] no pesticides").file
    library.absorb()
    assert f"notes/Memory/absorbed/{name}" in files(top)
    assert status(top) == [" M code.py"]
    assert "no pesticides" in library.context().text


def test_a_failed_push_is_queued_and_then_delivered_once(tmp_path):
    remote = bare(tmp_path)
    library = Library.open(Library.init(f"git:{remote}").name)
    remote.rename(tmp_path / "away")
    done = run("file", "--subject", "garden", "--long", "[stated] no pesticides")
    assert done.returncode == 75 and "queued" in done.stdout
    assert len(library.status().queued) == 1
    assert all(words in library.context().text for words in ("no pesticides", "local copy"))
    assert run("absorb").returncode == 75
    (tmp_path / "away").rename(remote)
    library.absorb()
    assert git(remote, "show", "main:Memory/01-long-term.md").count("no pesticides") == 1


def test_nothing_is_written_where_a_filter_applies(tmp_path):
    remote, top = published(tmp_path)
    commit(top, {".gitattributes": b"Memory/** filter=git-crypt\n"})
    write(top, {"Memory/untracked.md": b"secret\n"})
    store = connect(top / "Memory")
    core = store.read(store.stat("core.md"), 100).entry
    before = git(top, "rev-parse", "HEAD"), git(remote, "rev-parse", "main"), tree(top / "Memory")
    for change in (
        lambda: store.create(".", "new.md", b"secret"),
        lambda: store.queue(".", "new.md", b"secret"),
        lambda: store.replace(core, b"secret"),
        lambda: store.move(core, ".", "moved.md"),
        lambda: store.trash(store.stat("untracked.md")),
    ):
        with pytest.raises(Denied, match=r"filter=git-crypt.*-filter"):
            change()
    assert (git(top, "rev-parse", "HEAD"), git(remote, "rev-parse", "main"), tree(top / "Memory")) == before
    commit(top, {".gitattributes": b"* filter=git-crypt\nMemory/** -filter\n"})
    store.create(".", "new.md", b"plain")
    assert "Memory/new.md" in files(remote, "main")


def test_init_publishes_the_library_and_none_of_the_probes_commits(tmp_path):
    remote, top = published(tmp_path)
    before = git(remote, "log", "--format=%s", "main").splitlines()
    assert Library.init(f"git:{top}").probe.can("move")
    added = git(remote, "log", "--format=%s", "main").splitlines()[: -len(before)]
    assert len(added) == 4 and "probe" not in str(added)


def test_no_library_is_built_in_a_clone_of_a_filtered_remote_and_lfs_never_runs_there(tmp_path):
    remote, top = published(tmp_path)
    commit(top, {".gitattributes": b"*.md filter=lfs\n"})
    git(top, "push")
    git(top, "config", "--global", "filter.lfs.process", "false")
    git(top, "config", "--global", "filter.lfs.required", "true")
    with pytest.raises(MemlibError, match="filter=lfs"):
        Library.init(f"git:{remote}#notes")
    assert files(remote, "main") == files(top)
