"""What forgetting reaches in a folder and in git."""

import os

import pytest

from memlib.backends import disk, open_store
from memlib.backends.errors import Changed
from memlib.backends.folder.journal import Journal
from memlib.backends.store import outcome
from tests.backends.contract import LIMIT
from tests.backends.git_repositories import bare, commit, connect, files, git, published, status, subjects, write

SECRET = b"14 Quince Lane"


def holding(folder):
    return [path for path in folder.rglob("*") if path.is_file() and SECRET in path.read_bytes()]


def current(store, id):
    return store.read(store.stat(id), LIMIT).entry


def said(store):
    return " ".join(what for what, _ in store.erase_traces([]))


class TestFolder:
    @pytest.fixture
    def root(self, tmp_path):
        return tmp_path.resolve() / "project" / "Memory"

    @pytest.fixture
    def store(self, root, home):
        return open_store(str(root), home, create=True)

    def test_nothing_that_kills_left_holds_the_text(self, store, root, home, monkeypatch):
        monkeypatch.setattr(disk, "GRACE", 0.05)
        write(root, {"a.md": SECRET, "edited.md": b"edited since", "absorbed/.memlib-elsewhere-1-00.tmp": SECRET})
        write(home, {"journal/.0123456789ab.tmp": SECRET})
        Journal(home / "journal" / "1.pending", str(root / "edited.md"), b"kept " + SECRET, SECRET).save()
        store.refresh()
        assert store.unsaved() == [("1.after.md", SECRET), ("1.before.md", b"kept " + SECRET)]
        store.revise_unsaved(lambda name, data: data.replace(SECRET, b"") or None)
        store.redact(current(store, "a.md"), b"clean", in_place=True)
        Journal(home / "journal" / "2.pending", str(root / "a.md"), SECRET, b"clean").save()
        assert store.erase_traces([]) == []
        assert holding(root) == holding(home) == []
        assert [path.read_bytes() for path in (home / "journal").iterdir()] == [b"kept "]

    def test_a_journal_that_may_still_be_needed_is_named(self, store, root, home):
        write(root.parent, {"other/a.md": b"", "Memory/edited.md": b"edited since"})
        for name, target in ("moved", "../old/a.md"), ("others", "../other/a.md"), ("edited", "edited.md"):
            Journal(home / "journal" / f"{name}.pending", os.path.normpath(root / target), SECRET, b"new").save()
        write(home, {"journal/damaged.pending": SECRET})
        words = said(store)
        assert all(name in words for name in ("moved.pending", "damaged.pending", "edited.before.md"))
        assert "others" not in words

    @pytest.mark.parametrize(
        ("mark", "keeper"), [(".git", "git repository"), (".stfolder", "Syncthing"), (".owncloudsync.log", "ownCloud")]
    )
    def test_a_program_that_keeps_the_folders_past_is_named(self, store, root, mark, keeper):
        (root.parent / mark).mkdir()
        assert keeper in said(store)

    @pytest.mark.parametrize(
        ("place", "client"),
        [("OneDrive", "OneDrive"), ("Seafile", "Seafile"), ("Library/Mobile Documents/com~apple~CloudDocs", "iCloud")],
    )
    def test_a_sync_client_is_known_by_its_usual_place_and_named_once(self, home, place, client):
        store = open_store(str(home / place / "Memory"), home, create=True)
        assert store.synced and client in said(store) and said(store).count("syncs this folder") == 1


class TestGit:
    def test_text_that_was_never_published_is_not_published_now(self, tmp_path):
        remote, top = published(tmp_path)
        commit(top, {"Memory/unpushed.md": SECRET})
        write(top, {"Memory/a.md": SECRET + b" a", "Memory/b.md": SECRET + b" b"})
        store = connect(top / "Memory")
        unseen = [store.checksum(SECRET + end) for end in (b" a", b" b")]
        stale = current(store, "a.md")
        store.redact(stale, b"clean")
        assert isinstance(outcome(store.redact, stale, b"lost update"), Changed)
        store.erase(current(store, "b.md"))
        store.redact(current(store, "unpushed.md"), b"clean")
        assert "origin/main" in said(store) and "reflog" in said(store)
        assert (holding(top), status(top)) == ([], ["?? Memory/a.md"])
        assert not any(id in git(top, "cat-file", "--batch-all-objects", "--batch-check") for id in unseen)
        assert SECRET.decode() not in git(remote, "log", "-p", "main")

    def test_a_clone_is_brought_up_to_date_and_its_history_is_named(self, tmp_path, home):
        remote = bare(tmp_path)
        ours, theirs = connect(remote), connect(remote, home="two")
        ours.create(".", "a.md", SECRET)
        theirs.refresh()
        theirs.redact(current(theirs, "a.md"), b"clean")
        write(home / "memlib" / "one", {"git/cloning/killed/a.md": SECRET})
        words = said(ours)
        assert holding(home) == []
        assert str(remote) in words and "own clone" in words

    @pytest.mark.parametrize("own_clone", [True, False])
    def test_a_queued_note_is_delivered_as_revised(self, tmp_path, own_clone):
        remote, top = published(tmp_path)
        store = connect(f"{remote}#Memory" if own_clone else top / "Memory")
        for name in "a.md", "b.md":
            store.queue(".", name, SECRET)
        assert store.unsaved() == [("a.md", SECRET), ("b.md", SECRET)]
        store.revise_unsaved(lambda name, data: b"clean" if name == "a.md" else None)
        assert store.unsaved() == [("a.md", b"clean")]
        store.refresh()
        assert (store.queued(), git(remote, "show", "main:Memory/a.md")) == ([], "clean")
        assert "Memory/b.md" not in files(remote) and SECRET.decode() not in git(remote, "log", "-p", "main")

    def test_many_new_files_are_one_commit(self, tmp_path):
        connect(tmp_path / "notes", create=True).create_many(".", {"a.md": b"a", "b.md": b"b"})
        assert (len(subjects(tmp_path / "notes")), files(tmp_path / "notes")) == (1, ["a.md", "b.md"])
