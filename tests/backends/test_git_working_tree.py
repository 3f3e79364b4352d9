"""The git store in a working tree in which a person also works."""

import os
from datetime import UTC, datetime

import pytest

from memlib.backends import open_store
from memlib.backends.errors import BadName, Denied, NotFound, StoreError, TooLarge
from memlib.backends.git import update
from memlib.backends.git.command import Git
from memlib.backends.store import Move, outcome
from tests.backends.git_repositories import (
    LIMIT,
    commit,
    connect,
    files,
    git,
    hook,
    names,
    project,
    status,
    subjects,
    text,
    write,
)


@pytest.fixture
def top(tmp_path):
    return project(tmp_path)


@pytest.fixture
def store(top):
    return connect(top / "Memory")


def test_a_change_commits_its_own_paths_and_leaves_other_work_alone(top, store):
    write(top, {"code.py": b"staged\n", "new.py": b"new\n"})
    git(top, "add", "code.py")
    write(top, {"code.py": b"unstaged\n"})
    before = status(top)
    store.create(".", "note.md", b"note")
    assert git(top, "show", "--name-only", "--format=%an: %s").splitlines() == [
        "memlib: memlib: create Memory/note.md",
        "",
        "Memory/note.md",
    ]
    assert status(top) == before == ["MM code.py", "?? new.py"]
    assert git(top, "show", ":code.py") == "staged"


def test_only_create_makes_a_folder_or_a_repository(tmp_path, home):
    for target in tmp_path / "missing", tmp_path, tmp_path / "missing.git#sub":
        with pytest.raises(NotFound):
            connect(target)
    assert not os.listdir(tmp_path)
    store = connect(tmp_path / "a #1" / "b", create=True)
    inner = store.within(store.make_folder(".", "Memory"))
    inner.create(".", "note.md", b"note")
    assert names(open_store(inner.location, home)) == ["note.md"]


@pytest.mark.parametrize("target", ["", "--upload-pack=x:y", "file:///nowhere#../out", "file:///nowhere#.git"])
def test_a_malformed_location_is_refused(target):
    with pytest.raises(BadName):
        connect(target, create=True)


def test_a_missing_git_program_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(StoreError, match="Install git"):
        connect(tmp_path)


def test_a_note_dropped_in_by_hand_is_read_and_archived_with_its_text_first(top, store):
    write(top, {"Memory/mem-1.md": b"untracked", "Memory/mem-2.md": b"staged", "Memory/absorbed/old.md": b"old"})
    git(top, "add", "Memory/mem-2.md")
    notes = sorted(entry for entry in store.list(".") if entry.name.startswith("mem-"))
    assert [content.data for content in store.read_many(notes, LIMIT)] == [b"untracked", b"staged"]
    store.move_many([Move(note, "absorbed", note.name) for note in notes])
    assert subjects(top)[:2] == [
        "memlib: move Memory/mem-1.md to Memory/absorbed/mem-1.md and 1 more",
        "memlib: record 2 files as found, before a change",
    ]
    assert names(store) == ["absorbed", "core.md"]
    assert status(top) == ["?? Memory/absorbed/old.md"]


def test_an_untracked_library_keeps_its_earlier_text_in_history(top):
    write(top, {"Fresh/core.md": b"by hand", "Fresh/gone.md": b"binned", "Fresh/other.md": b"untouched"})
    (top / "Fresh/empty").mkdir()
    store = connect(top / "Fresh")
    store.replace(store.stat("core.md"), b"by memlib")
    assert [git(top, "show", f"{commit}:Fresh/core.md") for commit in ("HEAD~", "HEAD")] == ["by hand", "by memlib"]
    store.trash(store.stat("gone.md"))
    assert git(top, "show", "HEAD~:Fresh/gone.md") == "binned"
    store.rename(store.stat("empty"), "still empty")
    assert names(store) == ["core.md", "other.md", "still empty"]
    assert status(top) == ["?? Fresh/other.md"]


def test_an_uncommitted_edit_is_shown_but_never_replaced(top, store):
    git(top, "update-index", "--assume-unchanged", "Memory/core.md")
    write(top, {"Memory/core.md": b"edited\n"})
    entry, data = store.read(store.stat("core.md"), LIMIT)
    assert (data, entry.writable, store.list(".")[0].writable) == (b"edited\n", False, False)
    with pytest.raises(Denied, match="uncommitted edits"):
        store.replace(entry, b"ours")
    assert text(store, "core.md") == b"edited\n"


def test_an_edit_that_is_only_staged_is_never_replaced(top, store):
    write(top, {"Memory/core.md": b"staged\n"})
    git(top, "add", "Memory")
    write(top, {"Memory/core.md": b"one\ntwo\n"})
    with pytest.raises(Denied, match="staged edits"):
        store.replace(store.stat("core.md"), b"ours")


def test_what_is_read_only_is_refused_before_anything_is_committed(top, store):
    (top / "Memory/core.md").chmod(0o444)
    assert not store.stat("core.md").writable
    assert isinstance(outcome(store.replace, store.stat("core.md"), b"ours"), Denied)
    (top / "Memory").chmod(0o555)
    assert isinstance(outcome(store.create, ".", "note.md", b"note"), Denied)
    assert subjects(top) == ["Start"]


def test_a_name_that_a_person_deleted_is_free_again(top, store):
    (top / "Memory/core.md").unlink()
    assert not store.find(".", "core.md")
    store.create(".", "core.md", b"anew")
    assert (text(store, "core.md"), status(top)) == (b"anew", [])


def test_nothing_is_written_while_detached_merging_or_rebasing(top, store):
    def refused(remedy):
        tip = git(top, "rev-parse", "HEAD")
        with pytest.raises(Denied, match=remedy):
            store.create(".", "note.md", b"note")
        assert remedy in store.refresh()[0]
        assert (names(store), git(top, "rev-parse", "HEAD")) == (["core.md"], tip)

    git(top, "switch", "--detach")
    refused("git switch")
    side = commit(top, {"code.py": b"side\n"})
    git(top, "switch", "main")
    commit(top, {"code.py": b"main\n"})
    for command in "merge", "rebase":
        git(top, command, side, check=False)
        refused(f"git {command} --abort")
        git(top, command, "--abort")


def test_the_users_own_index_lock_is_respected(top, store, monkeypatch):
    monkeypatch.setattr(update, "INDEX_PATIENCE", 0)
    (top / ".git/index.lock").touch()
    store.refresh()
    with pytest.raises(Denied, match="Another git command"):
        store.create(".", "note.md", b"note")
    assert (top / ".git/index.lock").exists()
    assert (subjects(top), names(store)) == (["Start"], ["core.md"])


def test_bytes_are_exact_and_a_converted_checkout_is_not_an_edit(top, store):
    git(top, "config", "core.autocrlf", "true")
    git(top, "config", "filter.shout.smudge", "tr a-z A-Z")
    git(top, "config", "filter.shout.clean", "tr A-Z a-z")
    commit(top, {".gitattributes": b"*.loud filter=shout\n", "Memory/a.loud": b"quiet"})
    for name in "core.md", "a.loud":
        (top / "Memory" / name).unlink()
    git(top, "restore", "Memory")
    assert [(top / "Memory" / name).read_bytes() for name in ("core.md", "a.loud")] == [b"one\r\ntwo\r\n", b"QUIET"]
    for name, committed in ("core.md", b"one\ntwo\n"), ("a.loud", b"quiet"):
        entry, data = store.read(store.stat(name), LIMIT)
        assert (data, entry.size, entry.writable) == (committed, len(committed), True)
    store.replace(store.stat("core.md"), b"Mixed\r\nends\n.")
    assert text(store, "core.md") == git(top, "show", "HEAD:Memory/core.md").encode() == b"Mixed\r\nends\n."


def test_an_ignored_path_is_refused_with_its_rule(top, store):
    write(top, {".gitignore": b".*\nsecret*\n*.txt\n!kept.txt\n"})
    for error in outcome(store.create, ".", "secret.md", b"x"), outcome(store.make_folder, ".", "secrets"):
        assert isinstance(error, Denied)
        assert "`secret*` in .gitignore, line 2" in str(error)
    store.create(store.make_folder(".", "absorbed").id, "kept.txt", b"x")
    assert files(top) == ["Memory/absorbed/.gitkeep", "Memory/absorbed/kept.txt", "Memory/core.md", "code.py"]


def test_signing_and_a_calling_hooks_environment_are_ignored(top, store, tmp_path, monkeypatch):
    for setting in ("commit.gpgSign", "true"), ("gpg.program", "false"), ("user.name", "Owner"):
        git(top, "config", *setting)
    hook(top / ".git", "reference-transaction", "exit 1")
    with monkeypatch.context() as inside_a_hook:
        for name in "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE":
            inside_a_hook.setenv(name, str(tmp_path / "elsewhere"))
        connect(top / "Memory").create(".", "note.md", b"note")
    assert (git(top, "log", "-1", "--format=%an"), status(top)) == ("Owner", [])


def test_names_are_never_options_or_patterns(top):
    store, odd = connect(top), ["--all", ":(top)x", "*.py", 'new\nline "é".md']
    for name in odd:
        store.create(".", name, name.encode())
    store.trash(store.stat("*.py"))
    assert [text(store, name) for name in odd if name != "*.py"] == [name.encode() for name in odd if name != "*.py"]
    for name in ".git", ".GIT", "git~1", ".gitkeep", "n" * 300:
        assert isinstance(outcome(store.create, ".", name, b"x"), BadName)
    assert status(top) == []
    assert names(store) == sorted({*odd, "Memory", "code.py"} - {"*.py"})


def test_nothing_leads_out_of_the_root(top, store):
    (top / "Memory/out").symlink_to(top)
    (top / "Memory/link.md").symlink_to(top / "code.py")
    [link] = store.find(".", "link.md")
    attempts = [
        outcome(store.read, link, LIMIT),
        outcome(store.replace, link, b"x"),
        outcome(store.create, "out", "a.md", b"x"),
        outcome(store.list, ".."),
        outcome(store.stat, "../code.py"),
        outcome(store.stat, str(top / "code.py")),
        outcome(connect(top).stat, ".git/config"),
    ]
    assert [type(attempt) for attempt in attempts] == [BadName] * len(attempts)


def test_a_huge_file_is_listed_and_refused_unread(top, store):
    with (top / "Memory/huge.md").open("wb") as huge:
        huge.truncate(1 << 30)
    [entry] = store.find(".", "huge.md")
    assert (entry.size, entry.version) == (1 << 30, None)
    with pytest.raises(TooLarge):
        store.read(entry, LIMIT)


def test_modified_is_the_commits_time_and_not_the_checkouts(top, store):
    for year in 2020, 2021:
        write(top, {f"Memory/{year}.md": b"old"})
        git(top, "add", "Memory")
        git(top, "commit", "-m", "Old", f"--date={year}-03-04T05:06:07Z")
        assert store.stat(f"{year}.md").modified == datetime(year, 3, 4, 5, 6, 7, tzinfo=UTC)
    assert store.stat("2020.md").modified.year == 2020
    write(top, {"Memory/2020.md": b"edited just now"})
    assert store.stat("2020.md").modified.year > 2021


def test_a_folder_made_by_hand_outlives_its_last_file(top, store):
    commit(top, {"Memory/sub/only.md": b"only"})
    store.move(store.stat("sub/only.md"), ".", "only.md")
    assert (names(store, "sub"), status(top)) == ([], [])
    assert "Memory/sub/.gitkeep" in files(top)


def test_a_linked_working_tree_commits_to_its_own_branch(top, tmp_path):
    git(top, "worktree", "add", "-b", "side", tmp_path / "side")
    connect(tmp_path / "side/Memory").create(".", "note.md", b"note")
    assert ("Memory/note.md" in files(top, "side"), subjects(top), status(tmp_path / "side")) == (True, ["Start"], [])


def test_a_batch_costs_a_fixed_number_of_commands_and_one_commit(top, store, monkeypatch):
    commit(top, {f"Memory/mem-{n}.md": b"%d" % n for n in range(151)} | {"Memory/absorbed/mem-0.md": b"old"})
    commands, attempt = [], Git.attempt
    monkeypatch.setattr(Git, "attempt", lambda *args, **options: commands.append(args[1]) or attempt(*args, **options))
    notes = [entry for entry in store.list(".") if entry.name.startswith("mem-")]
    assert sorted(int(content.data) for content in store.read_many(notes, LIMIT)) == list(range(151))
    assert sum(map(len, store.find_many("absorbed", [note.name for note in notes]).values())) == 1
    store.move_many([Move(note, "absorbed", f"new-{note.name}") for note in notes])
    assert len(commands) < 25
    assert (len(subjects(top)), len(names(store, "absorbed")), status(top)) == (3, 152, [])
