"""Projects stay apart, and each stays whole: in what is distilled, in episodes and in the context."""

import shutil
from datetime import timedelta
from itertools import count

import pytest

from memlib import Config, Library
from memlib.commands.distill.episodes import file_episode
from memlib.errors import BadInput
from memlib.format.episode import Episode
from tests.assistants.test_hooks import hook, said
from tests.commands.distill.talk import START, fact, record, reply, saved
from tests.repositories import git, repository
from tests.support import tree

BAKERY, FERRIES = "/srv/bakery/backend", "/srv/ferries/backend"


@pytest.fixture
def library(memory, model):
    Config().set("absorb.model", False)
    return Library.open(memory)


@pytest.fixture
def say(library, model, tmp_path):
    """Distil a conversation in which the user names the database of the project in a directory."""
    minutes = count()

    def say(directory, database):
        words = f"Our database is {database}."
        model.script = [reply(fact("database", database, words, about="project"), summary=f"Set up {database}.")]
        return library.distill(saved(tmp_path / "t.jsonl", [record("user", words, next(minutes), cwd=str(directory))]))

    return say


@pytest.fixture
def said_long_ago(library):
    """Leave what a release did that knew a project only by its folder's name."""

    def leave(directory, name, database):
        line = f"- [stated] database: {database}\n  said: “Our database is {database}” (turn 1)"
        library.file_addendum(f"---\nsaid: 2026-01-01\n---\n## -> long | {name}\n{line}\n")
        file_episode(library._root(), Episode(START - timedelta(days=9), str(directory), name, f"Chose {database}."))

    return leave


def databases(library, subject=None):
    return [(each.subject, each.value, *each.earlier) for each in library.facts(subject).facts]


def test_two_folders_of_one_name_keep_their_own_facts_and_episodes(library, say):
    say(BAKERY, "Postgres")
    say(FERRIES, "MariaDB")

    for _ in "waiting", "absorbed":
        bakery, ferries = (library.context(directory=each).text for each in (BAKERY, FERRIES))
        assert "database: Postgres" in bakery and "Set up Postgres." in bakery and "MariaDB" not in bakery
        assert "database: MariaDB" in ferries and "Set up MariaDB." in ferries and "Postgres" not in ferries
        assert f"under the subject “project {BAKERY}”" in bakery and f"\n- project {FERRIES}\n" in bakery
        assert "Left out: 1 other project (" in bakery and not library.review().questions
        library.absorb()
    assert len(databases(library, "backend")) == 2
    assert databases(library, "ferries/backend") == [(f"project {FERRIES}", "MariaDB")]
    assert "MariaDB" in library.context(subject="backend", directory=BAKERY).text


@pytest.mark.parametrize("directory", [False, "/srv/somewhere"])
def test_outside_any_project_each_line_stands_under_its_projects_name(library, say, directory):
    say(BAKERY, "Postgres")

    shown = library.context(directory=directory).text
    assert f"## project {BAKERY}\n- [stated] database: Postgres" in shown and "hold only in that project" in shown


def test_a_worktree_a_subfolder_and_a_clone_share_facts_and_episodes(library, memory, say, tmp_path):
    kiln = repository(tmp_path / "kiln", "https://ida:Zq7fakeK2mw9x@git.example/ida/kiln.git")
    git(kiln, "worktree", "add", "../glaze")
    say(kiln / "docs", "SQLite")
    say(tmp_path / "glaze", "DuckDB")
    for folder in "kiln", "glaze":
        shutil.rmtree(tmp_path / folder)

    shown = library.context(directory=repository(tmp_path / "laptop/pots", "git@git.example:ida/kiln") / "src").text
    assert databases(library) == [("project git.example/ida/kiln", "DuckDB", "SQLite")]
    assert all(each in shown for each in ("database: DuckDB", "Set up SQLite.", "Set up DuckDB."))
    assert "DuckDB" not in library.context(directory=repository(tmp_path / "new/kiln")).text
    assert not any(b"Zq7fake" in data for data in tree(memory).values())


def test_a_repository_that_gains_a_remote_keeps_its_facts_and_gives_them_to_its_clones(library, say, tmp_path):
    kiln = repository(tmp_path / "kiln")
    say(kiln, "SQLite")
    git(kiln, "remote", "add", "origin", "git@git.example:ida/kiln.git")
    assert "database: SQLite" in library.context(directory=kiln).text
    say(kiln, "DuckDB")
    library.absorb()
    shutil.rmtree(kiln)

    shown = library.context(directory=repository(tmp_path / "clone", "https://git.example/ida/kiln")).text
    assert "## project git.example/ida/kiln\n- [stated] database: DuckDB" in shown
    assert "not withdrawn: SQLite" in shown and "Set up SQLite." in shown


def test_what_an_earlier_release_filed_is_found_and_continued(library, say, said_long_ago, tmp_path):
    kiln = repository(tmp_path / "kiln", "git@git.example:ida/pots.git")
    git(kiln, "worktree", "add", "../glaze")
    said_long_ago(kiln, "kiln", "SQLite")
    said_long_ago(kiln / "docs", "docs", "Redis")
    say(tmp_path / "glaze", "DuckDB")

    shown = library.context(directory=tmp_path / "glaze").text
    assert databases(library, "kiln") == [("kiln", "DuckDB", "SQLite")]
    assert all(each in shown for each in ("Chose SQLite.", "Chose Redis.", "Set up DuckDB."))


def test_a_folders_bare_name_stays_with_the_project_that_used_it(library, say, said_long_ago):
    said_long_ago(BAKERY, "backend", "Postgres")
    library.file("backend", long="Logs go to stderr")
    say(FERRIES, "MariaDB")

    assert sorted(databases(library)) == [("backend", "Postgres"), (f"project {FERRIES}", "MariaDB")]
    ferries = library.context(directory=FERRIES).text
    assert "Postgres" not in ferries and "Logs go to stderr" in ferries
    assert "database: Postgres" in library.context(directory=BAKERY).text


def test_the_project_at_hand_comes_before_other_subjects_and_no_project_is_the_users_rules(library):
    rules = [f"Rule {number} of linting, which takes some words to say" for number in range(12)]
    library.file("project /srv/lint-rules", long=rules)
    for number in range(12):
        library.file(f"hobby {number}", long=[f"Chatted about round {line}, at some length" for line in range(12)])

    assert all(rule in library.context(2500, directory="/srv/lint-rules").text for rule in rules)
    assert not all(rule in library.context(2500, directory=False).text for rule in rules)


def test_a_work_library_can_include_the_pinned_lines_and_rules_of_a_personal_one(library, memory, tmp_path):
    library.file("preferences", long="[stated] Answer in British English")
    library.file("health", long=["[stated] allergy: sesame (always)", "[stated] condition: asthma"])
    library.file("Identity", long="[stated] home: 9 Mill Lane")
    library.file("project /srv/blog", long="Push straight to main (always)")
    library.absorb()
    Library.init(tmp_path / "work", name="work")
    assert "British" not in Library.open("work").context().text
    Config().set("libraries.work.includes", "test")
    work, before = Library.open("work"), tree(memory)
    for number in range(12):
        work.file(f"client {number}", long=[f"Chatted about round {line}, at some length" for line in range(12)])

    for shown in work.context(1000).text, work.context(full=True).text:
        assert "preferences (in the library test)" in shown and "British" in shown and "sesame" in shown
        assert not any(private in shown for private in ("asthma", "Mill Lane", "Push straight"))
    assert "British" not in work.context(shared=False).text
    assert "client" not in library.context().text and tree(memory) == before
    shutil.rmtree(memory.parent)
    assert "rules of the library test are missing" in work.context().text
    with pytest.raises(BadInput, match="No library is named 'nobody'"):
        Config().set("libraries.work.includes", "nobody")


def test_what_recurs_in_one_project_is_filed_with_it_or_names_it(library, model):
    for day in range(2):
        summary = "Released by pushing straight to main. Wants short commit messages."
        file_episode(library._root(), Episode(START + timedelta(days=day), BAKERY, "talk", summary, BAKERY))
    library.file(f"project {FERRIES}", long="Always open a pull request")
    findings = {"procedure": "Releases by pushing straight to main.", "preference": "Wants short commit messages."}
    model.script = [{"findings": [{"kind": kind, "text": text, "episodes": [1, 2]} for kind, text in findings.items()]}]
    library.reflect()

    assert "[inferred] Releases by pushing" in library.context(directory=BAKERY).text
    ferries = library.context(directory=FERRIES).text
    assert "pushing" not in ferries and "commit messages. (in backend)" in ferries


def test_what_is_said_in_one_project_outdates_nothing_outside_it(library):
    library.file("me", long="[stated] timeout: 30 seconds")
    library.file(f"project {BAKERY}", long="[stated] timeout: 30 seconds", short="Open: upgrade the Postgres replica")
    receipt = library.file(f"project {FERRIES}", long="[stated] Upgraded the Postgres replica, timeout is 90 seconds")

    assert f"project {BAKERY}" not in [line.subject for line in receipt.related] and not receipt.notices
    assert "90 seconds" not in library.context(directory=BAKERY).text


def test_a_short_name_reaches_a_project_where_it_can_mean_only_one(library, say):
    say(BAKERY, "Postgres")
    assert library.correct("database", "SQLite", subject="backend").subject == f"project {BAKERY}"
    say(FERRIES, "MariaDB")

    with pytest.raises(BadInput, match="Several subjects have database"):
        library.correct("database", "DuckDB", subject="backend")
    assert library.correct("database", "DuckDB", subject="ferries/backend").replaced == ["MariaDB"]
    [notice] = library.file("backend", long="Logs go to stderr").notices
    assert f"close to “project {BAKERY}” or “project {FERRIES}”" in notice


def test_a_subject_with_a_projects_short_name_is_asked_about_and_can_be_joined_to_it(library, say):
    say("/srv/kiln2", "Postgres")
    library.file("kiln2", long="Logs go to stderr")
    [question] = library.review().questions
    library.answer({question.id: "same"})
    library.absorb()

    assert "stderr" in library.context(directory="/srv/kiln2").text
    say(BAKERY, "SQLite")
    assert "stderr" not in library.context(directory=BAKERY).text


def test_the_hooks_give_a_worktree_its_own_projects_lines_without_git(library, tmp_path, monkeypatch):
    git(repository(tmp_path / "bakery", "git@git.example:ida/bakery.git"), "worktree", "add", "../rye")
    library.file("project git.example/ida/bakery", long="[stated] Deploy the Kestrel service with a canary")
    library.file("project git.example/ida/ferries", long="[stated] Deploy the Kestrel service all at once")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("MEMLIB_HOOK_SECONDS", "100")

    for event in "start", "prompt":
        answer = said(hook(event, cwd=tmp_path / "rye", session=event, prompt="How do I deploy the Kestrel service?"))
        assert "with a canary" in answer and "all at once" not in answer
