"""Which project a directory belongs to, and which library that chooses."""

import shutil
import subprocess

import pytest

from memlib import Config, Library
from memlib.config import hooks_run_in
from memlib.format.projects import address_in
from memlib.local.projects import project_of
from tests.repositories import git, repository


def test_a_repository_is_one_project_with_its_subfolders_worktrees_and_clones(tmp_path, monkeypatch):
    kiln = repository(tmp_path / "kiln")
    git(kiln, "worktree", "add", "../glaze")
    git(tmp_path, "clone", "kiln", "copy")
    git(tmp_path, "clone", (tmp_path / "copy").as_uri(), "copy-of-copy")
    (tmp_path / "link").symlink_to(kiln)
    monkeypatch.setattr(subprocess, "Popen", None)

    folders = ("kiln", "kiln/docs/gone", "glaze", "glaze/docs", "copy", "copy-of-copy/docs", "link")
    assert {project_of(tmp_path / each).address for each in folders} == {kiln.as_posix()}


def test_the_worktrees_of_a_bare_repository_are_one_project(tmp_path):
    kiln = repository(tmp_path / "kiln")
    git(tmp_path, "clone", "--bare", "kiln", "bare.git")
    shutil.rmtree(kiln)
    git(tmp_path / "bare.git", "remote", "remove", "origin")
    for name in "one", "two":
        git(tmp_path / "bare.git", "worktree", "add", f"../{name}")

    assert project_of(tmp_path / "one").address == project_of(tmp_path / "two").address


@pytest.mark.parametrize(
    ("address", "urls"),
    {
        "git.example/ida/kiln": [
            "git@git.example:ida/kiln.git",
            "ssh://git@ssh.git.example:443/ida/kiln.git",
            "https://www.Git.Example/ida/kiln/",
            "https://ida:s3cr/et@x@git.example/ida/kiln.git",
            "https://t0ken@git.example:8443/scm/ida/kiln.git?private_token=s3cret",
        ],
        "dev.example/org/pots/kiln": [
            "git@ssh.dev.example:v3/org/pots/kiln",
            "https://o@dev.example/org/pots/_git/kiln",
        ],
        "nas:/git/kiln": ["nas:/git/kiln.git", "ssh://ida@nas/git/kiln"],
    }.items(),
)
def test_every_url_of_a_remote_gives_one_address_without_a_credential(tmp_path, address, urls):
    kiln = repository(tmp_path / "kiln", "https://git.example/other/fork")
    for url in urls:
        git(kiln, "remote", "set-url", "origin", url)
        assert address_in(project_of(kiln).subject) == address


def test_a_submodule_and_a_folder_of_the_same_name_are_other_projects(tmp_path):
    one, two = repository(tmp_path / "a/backend"), repository(tmp_path / "b/backend")
    git(one, "-c", "protocol.file.allow=always", "submodule", "add", str(two), "vendor")

    assert project_of(one).subject != project_of(two).subject == project_of(one / "vendor").subject


def test_dotfiles_do_not_make_one_project_of_the_home_folder(home):
    repository(home)

    assert project_of(home / "taxes").address == (home / "taxes").as_posix()


def test_a_windows_path_has_one_address_on_any_system(tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "kiln"))
    spellings = ("C:\\Users\\Ida\\pots\\", "c:/Users/Ida/pots", "/c:/Users/Ida/pots", "\\\\?\\C:\\Users\\Ida\\pots")

    assert {project_of(each).subject for each in spellings} == {"project C:/Users/Ida/pots"}


@pytest.mark.parametrize("name", ["a | b", "x" * 250, "[old] <!-- c -->", "__init__", "日本語", "two\nlines"])
def test_any_folders_subject_can_be_filed_under(library, name):
    subject = project_of(f"/srv/{name}").subject
    library.file(subject, long="[stated] database: Postgres")
    library.absorb()

    assert address_in(subject)
    assert [fact.subject for fact in library.facts().facts] == [subject]


def test_the_library_of_a_folder_is_that_of_its_worktrees_and_clones(tmp_path):
    kiln = repository(tmp_path / "clients/acme/kiln", "git@git.example:acme/kiln.git")
    git(kiln, "worktree", "add", str(tmp_path / "glaze"))
    git(kiln, "worktree", "add", str(tmp_path / "own"))
    repository(tmp_path / "deep/er/still/clone", "https://git.example/acme/kiln")
    repository(tmp_path / "other/kiln", "https://git.example/ida/kiln")
    pots = repository(tmp_path / "clients/pots")
    git(pots, "worktree", "add", str(tmp_path / "lids"))
    ties = {"all": tmp_path, "clients": pots.parent, "kiln": kiln, "docs": kiln / "docs", "own": tmp_path / "own"}
    for name, folder in ties.items():
        Config().set(f"libraries.{name}.location", str(tmp_path / name))
        Config().set(f"libraries.{name}.directories", str(folder))

    chosen = {"glaze/docs/a": "docs", "own": "own", "clients/acme/kiln": "kiln", "other/kiln": "all", "lids": "clients"}
    chosen |= {"glaze": "kiln", "deep/er/still/clone/src": "kiln"}
    assert {folder: Config().implied(tmp_path / folder) for folder in chosen} == chosen


def test_a_note_from_a_worktree_goes_to_the_repositorys_library_and_its_hooks_are_excluded(
    memory, tmp_path, monkeypatch
):
    kiln = repository(tmp_path / "kiln")
    git(kiln, "worktree", "add", "../kiln-glaze")
    client = Library.init(tmp_path / "client", name="client")
    Config().set("libraries.client.directories", str(kiln))
    Config().set("hooks.exclude", str(kiln))
    monkeypatch.chdir(tmp_path / "kiln-glaze")

    assert Library.open().location == client.location
    assert not hooks_run_in(Config(), [tmp_path / "kiln-glaze"])
    assert hooks_run_in(Config(), [tmp_path])
