"""The git store with a remote: catching up, lost races, and the queue."""

import pytest

from memlib.backends import open_store
from memlib.backends.errors import Changed, Denied, NameTaken, NotFound, OutcomeUnknown, Unreachable
from memlib.backends.git import remote as remote_module
from memlib.backends.store import outcome
from tests.backends.git_repositories import (
    bare,
    clone,
    commit,
    connect,
    files,
    git,
    hook,
    names,
    project,
    published,
    status,
    subjects,
    text,
    write,
)


class Setting:
    """A remote, the user's working tree with a store on it, and someone else's clone."""

    def __init__(self, tmp_path):
        self.remote, self.top = published(tmp_path)
        self.store = connect(self.top / "Memory")
        self.elsewhere = tmp_path / "elsewhere"

    def pushed_elsewhere(self, changes, *, removed=()):
        if self.elsewhere.exists():
            git(self.elsewhere, "pull")
        else:
            clone(self.remote, "elsewhere")
        for path in removed:
            git(self.elsewhere, "rm", path)
        commit(self.elsewhere, changes, "Elsewhere")
        git(self.elsewhere, "push")

    def queue_offline(self, store, name, data):
        away = self.remote.rename(self.remote.with_name("away"))
        assert store.queue(".", name, data)
        away.rename(self.remote)

    def in_step(self):
        return git(self.top, "rev-parse", "HEAD") == git(self.remote, "rev-parse", "main") and not status(self.top)


@pytest.fixture
def here(tmp_path):
    return Setting(tmp_path)


def test_refresh_brings_the_whole_working_tree_up_to_date(here):
    write(here.top, {"scratch.txt": b"mine"})
    here.pushed_elsewhere({"Memory/note.md": b"note", "code.py/main.py": b"a folder now"}, removed=["code.py"])
    assert not here.store.refresh()
    assert text(here.store, "note.md") == b"note"
    assert (here.top / "code.py/main.py").read_bytes() == b"a folder now"
    assert (subjects(here.top), status(here.top)) == (["Elsewhere", "Start"], ["?? scratch.txt"])


def test_a_lost_race_is_checked_again_on_the_new_tip(here):
    store, core = here.store, here.store.stat("core.md")
    here.pushed_elsewhere({"Memory/absorbing.md": b"their lease"})
    assert isinstance(outcome(store.create, ".", "absorbing.md", b"our lease"), NameTaken)
    here.pushed_elsewhere({"Memory/core.md": b"one\ntwo\ntheirs\n"}, removed=["Memory/absorbing.md"])
    store.create(".", "absorbing.md", b"our lease")
    assert isinstance(outcome(store.replace, core, b"ours\none\ntwo\n"), Changed)
    here.pushed_elsewhere({"code.py": b"new"}, removed=["Memory/core.md"])
    assert isinstance(outcome(store.rename, core, "moved.md"), NotFound)
    assert files(here.remote) == ["Memory/absorbing.md", "code.py"]
    assert here.in_step()


def test_of_two_identical_commits_only_one_takes_the_name(here, monkeypatch):
    rival = connect(f"{here.remote}#Memory")
    lease = here.store.create(".", "absorbing.md", b"same")
    winner = git(here.top, "rev-parse", "HEAD")
    git(rival._repository.top, "fetch", "--refmap=", "origin", "main")
    # What the rival's own commit would be, had it come in the same second.
    monkeypatch.setattr(rival._repository, "commit", lambda *_: winner)
    with pytest.raises(NameTaken):
        rival.create(".", lease.name, b"same")


def test_unpushed_commits_are_kept_and_stay_private(here):
    private = commit(here.top, {"secret.py": b"secret", "Memory/core.md": b"by hand\n"}, "Private")
    here.pushed_elsewhere({"Memory/theirs.md": b"theirs"})
    here.store.replace(here.store.stat("core.md"), b"by hand\nand memlib\n")
    here.queue_offline(here.store, "late.md", b"late")
    here.store.refresh()
    assert not here.store.queued()
    assert files(here.remote) == ["Memory/core.md", "Memory/late.md", "Memory/theirs.md", "code.py"]
    assert "Private" not in subjects(here.remote)
    assert git(here.remote, "show", "main~2:Memory/core.md") == "by hand"
    git(here.top, "merge-base", "--is-ancestor", private, "HEAD")
    git(here.top, "push")
    assert here.in_step()


@pytest.mark.parametrize(("keep", "remedy"), [(write, "uncommitted work at code.py"), (commit, "both have changed")])
def test_work_in_the_way_is_never_merged_and_notes_still_get_through(here, keep, remedy):
    keep(here.top, {"code.py": b"code\nmine\n"})
    here.pushed_elsewhere({"code.py": b"theirs\ncode\n"})
    here.store.refresh()
    assert remedy in here.store.offline.cause
    assert isinstance(outcome(here.store.create, ".", "note.md", b"note"), Unreachable)
    assert here.store.queue(".", "note.md", b"note")
    here.store.refresh()
    assert (here.store.queued(), files(here.remote)) == ([], ["Memory/core.md", "Memory/note.md", "code.py"])
    assert (here.top / "code.py").read_bytes() == b"code\nmine\n"


def test_an_uncommitted_edit_is_denied_even_when_the_remote_changed_it_too(here):
    write(here.top, {"Memory/core.md": b"mine"})
    here.pushed_elsewhere({"Memory/core.md": b"theirs"})
    here.store.refresh()
    with pytest.raises(Denied, match="uncommitted edits"):
        here.store.replace(here.store.stat("core.md"), b"memlib's")


def test_offline_a_write_changes_nothing_and_the_queue_is_delivered_once(here):
    store = here.store
    store.refresh()
    away = here.remote.rename(here.remote.with_name("away"))
    store.refresh()
    assert store.offline.as_of
    assert isinstance(outcome(store.create, ".", "note.md", b"note"), Unreachable)
    assert (subjects(here.top), status(here.top)) == (["Start"], [])
    assert store.queue(".", "note.md", b"note") and store.queue(".", "note.md", b"note")
    assert (store.queued(), text(store, "note.md")) == (["note.md"], b"note")
    assert subjects(here.top) == ["memlib: queue Memory/note.md", "Start"]
    away.rename(here.remote)
    assert "Memory/note.md" in store.refresh()[0]
    assert (store.offline, store.queued(), store.refresh()) == (None, [], [])
    assert subjects(here.remote) == ["memlib: create Memory/note.md", "Start"]
    assert here.in_step()


def test_the_next_write_delivers_the_queue_with_a_suffix_for_a_taken_name(here):
    here.queue_offline(here.store, "note.md", b"ours")
    here.pushed_elsewhere({"Memory/note.md": b"theirs"})
    here.store.create(".", "next.md", b"next")
    assert names(here.store) == ["core.md", "next.md", "note (1).md", "note.md"]
    assert (text(here.store, "note.md"), text(here.store, "note (1).md")) == (b"theirs", b"ours")
    assert here.in_step()


def test_a_note_that_the_user_pushed_is_not_delivered_again_after_it_was_archived(here):
    here.queue_offline(here.store, "note.md", b"note")
    git(here.top, "push")
    assert not here.store.queued()
    here.pushed_elsewhere({"Memory/absorbed/note.md": b"note"}, removed=["Memory/note.md"])
    here.store.refresh()
    assert names(here.store) == ["absorbed", "core.md"]
    assert here.in_step()


def test_a_declined_push_is_unreachable_with_the_remotes_reason(here):
    guard = hook(here.remote, "pre-receive", "echo main is protected; exit 1")
    with pytest.raises(Unreachable, match="main is protected"):
        here.store.create(".", "note.md", b"note")
    assert here.in_step()
    here.store.queue(".", "note.md", b"note")
    assert "still waiting" in here.store.refresh()[0]
    assert (here.store.offline, here.store.queued()) == (None, ["note.md"])
    guard.unlink()
    here.store.refresh()
    assert "Memory/note.md" in files(here.remote)


def test_a_hosts_reason_is_given_though_it_comes_far_down_and_so_is_the_way_out(here):
    banner = (
        "error: Repository rule violations found.;;- PUSH PROTECTION;————;Resolve these;;- Push cannot contain secrets"
    )
    hook(here.remote, "pre-receive", f"echo '{banner};path: Memory/note.md:9' | tr ';' '\\n'; exit 1")
    with pytest.raises(Unreachable, match=r"cannot contain secrets; path: Memory/note\.md:9.*memlib forget --text"):
        here.store.create(".", "note.md", b"note")


def test_a_push_whose_answer_is_lost_is_looked_up(here):
    hook(here.remote, "reference-transaction", '[ "$1" != committed ] || kill $PPID')
    here.store.create(".", "note.md", b"note")
    assert here.in_step()


def test_a_push_that_cannot_be_looked_up_is_unknown_and_not_doubled_by_the_queue(here):
    away = here.remote.with_name("away")
    vanish = f'[ "$1" != committed ] || {{ rm hooks/*; mv "{here.remote}" "{away}"; kill $PPID; }}'
    hook(here.remote, "reference-transaction", vanish)
    with pytest.raises(OutcomeUnknown):
        here.store.create(".", "note.md", b"note")
    here.store.queue(".", "note.md", b"note")
    away.rename(here.remote)
    here.pushed_elsewhere({"Memory/absorbed/note.md": b"note"}, removed=["Memory/note.md"])
    here.store.refresh()
    assert files(here.remote) == ["Memory/absorbed/note.md", "Memory/core.md", "code.py"]
    assert here.in_step()


def test_a_remote_that_never_answers_is_given_up(here, monkeypatch):
    monkeypatch.setattr(remote_module, "TIMEOUT", 0.1)
    git(here.top, "config", "remote.origin.uploadpack", "cat >/dev/null; :")
    here.store.refresh()
    assert "no answer" in here.store.offline.cause


def test_skipped_hooks_are_announced_until_the_user_chooses(here):
    hook(here.top / ".git", "pre-push", "echo found a secret >&2; exit 1")
    assert "memlib.hooks" in here.store.refresh()[0]
    here.store.create(".", "a.md", b"a")
    git(here.top, "config", "memlib.hooks", "true")
    assert not here.store.refresh()
    with pytest.raises(Unreachable, match="found a secret"):
        here.store.create(".", "b.md", b"b")


def test_a_branch_that_the_user_has_not_published_stays_local(here):
    git(here.top, "switch", "-c", "topic")
    assert "git push -u" in here.store.refresh()[0]
    here.store.create(".", "note.md", b"note")
    assert git(here.remote, "branch", "--format=%(refname:short)") == "main"


def test_a_url_is_cloned_and_its_location_reopens_anywhere_even_offline(tmp_path, home):
    remote = bare(tmp_path)
    early = connect(remote, home="early")
    store = connect(remote.as_uri(), create=True)
    inner = store.within(store.make_folder(".", "Memory"))
    inner.create(".", "note.md", b"note")
    assert inner.location == f"git:{remote.as_uri()}#Memory"
    assert names(open_store(inner.location, home / "another")) == ["note.md"]
    assert isinstance(outcome(connect, f"{remote}#Other"), NotFound)
    early.refresh()
    remote.rename(tmp_path / "away")
    assert names(connect(f"{remote}#Memory", home="early")) == ["note.md"]


def test_a_clone_finds_the_branch_when_the_remotes_head_names_another(here):
    git(here.remote, "symbolic-ref", "HEAD", "refs/heads/master")
    connect(f"{here.remote}#Memory").create(".", "note.md", b"note")
    assert "Memory/note.md" in files(here.remote, "main")


def test_history_that_was_erased_on_the_remote_does_not_come_back_from_a_clone(here):
    store = connect(f"{here.remote}#Memory")
    store.create(".", "erased.md", b"erased")
    git(here.top, "push", "--force")
    store.refresh()
    store.create(".", "note.md", b"note")
    assert names(store) == ["core.md", "note.md"]
    assert subjects(here.remote) == ["memlib: create Memory/note.md", "Start"]


def test_a_first_push_to_an_empty_remote_leaves_out_the_users_history(tmp_path):
    remote, top = bare(tmp_path), project(tmp_path)
    git(top, "remote", "add", "origin", remote)
    connect(top / "Memory").create(".", "note.md", b"note")
    assert files(remote) == ["Memory/note.md"]
    git(top, "push", "origin", "main")
    assert files(remote) == ["Memory/core.md", "Memory/note.md", "code.py"]
