"""The commands' output, exit codes and choice of library."""

import json
import os
import shlex

import pytest

from memlib import BadInput, Config, Library, NoLibrary
from tests.support import copy_sample, note, run, text


def answer(*arguments):
    done = run(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_every_command_answers_in_json(tmp_path):
    assert len(answer("demo", tmp_path / "demo")["filed"]) == 3
    assert answer("init", tmp_path / "notes")["name"] == "notes"
    name = answer("file", "--subject", "garden", "--long", "[stated] no pesticides")["file"]
    assert answer("status")["pending"] == 1
    assert answer("absorb")["absorbed"] == [name]
    assert "no pesticides" in answer("context")["text"]
    assert answer("route", "garden")["file"] == "01-long-term.md"
    assert [row["number"] for row in answer("index")["routing"]] == [0, 1, 2]
    assert f"absorbed/{name}" in [file["name"] for file in answer("list", "--archived")["files"]]
    assert answer("read", name)["text"] == text(tmp_path / "notes/Memory/absorbed" / name)
    assert [row["addenda"] for row in answer("log")["passes"]] == ["1"]
    assert answer("config")["settings"]["default"] == "notes"


def test_the_read_commands_word_a_library_that_memlib_did_not_build(tmp_path):
    memory = copy_sample(tmp_path / "kept")
    expected = {
        "status": "mem-2026-10-08T0700Z.md: it is empty",
        "list": "shopping.md",
        "index": text(memory / "00-index.md"),
        "log": "Addenda",
        "route tide app": "03-tide-app.md",
        "read 4": text(memory / "04-method.md"),
    }
    for command, words in expected.items():
        done = run("-L", memory.parent, *command.split())
        assert done.returncode == 0 and words in done.stdout, command


def test_the_receipt_is_a_result_and_notices_are_not(memory):
    done = run("file", "-s", "garden", "--short", "[stated] no pesticides")
    [file] = memory.glob("mem-*")
    assert (done.returncode, done.stdout) == (0, f"Filed {file.name} in test ({memory}).\n")
    assert "filed as short" in done.stderr


@pytest.mark.parametrize("arguments", ["file --subject garden", "context --full --budget 10", "config set writer"])
def test_wrong_usage_exits_2(memory, arguments):
    done = run(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "")


@pytest.mark.parametrize(
    "locale", [{"PYTHONIOENCODING": "cp1252"}, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}]
)
def test_fault_09_text_is_utf8_in_any_locale(memory, locale):
    words = "Đặng moved to Łódź — 5 € 🙂"
    assert run("file", "-", input=note("piped", long=[words]), env=locale).returncode == 0
    assert run("file", "-s", "Łódź", "--long", words, env=locale).returncode == 0
    assert run("absorb", env=locale).returncode == 0
    assert (memory / "01-long-term.md").read_bytes().count(f"- {words}\n".encode()) == 2
    assert f"## Łódź\n- {words} (" in run("context", env=locale).stdout


def test_the_library_is_the_option_else_the_variable_else_the_tie_else_the_default(tmp_path, monkeypatch):
    for name in "default", "tied", "nearer", "variable", "option":
        Library.init(tmp_path / name)
    inner = tmp_path / "work/client/src"
    inner.mkdir(parents=True)
    monkeypatch.chdir(inner)
    assert Library.open().name == "default"
    Config().set("libraries.tied.directories", [str(tmp_path / "work")])
    assert Library.open().name == Library.init().name == "tied"
    Config().set("libraries.nearer.directories", [".."])
    assert Library.open().name == "nearer"
    monkeypatch.setenv("MEMLIB_LIBRARY", "variable")
    assert Library.open().name == "variable"
    assert answer("-L", "option", "status")["library"] == answer("status", "-L", "option")["library"] == "option"


def test_settings_keep_the_users_comments(memory):
    path = Config().path
    path.write_text("# mine\n" + text(path), encoding="utf-8")
    assert run("config", "set", "writer", "Ana", "B").stdout == "writer is now Ana B.\n"
    assert run("config", "get", "writer").stdout == "Ana B\n"
    assert text(path).startswith("# mine\n")


@pytest.mark.parametrize(("key", "value"), [("context.budget", "0"), ("default", "typo"), ("no.such", "1")])
def test_a_bad_setting_is_refused(memory, key, value):
    before = text(Config().path)
    with pytest.raises(BadInput):
        Config().set(key, value)
    assert text(Config().path) == before


def test_removing_the_default_library_leaves_no_default_and_keeps_its_files(memory):
    Config().set("libraries.test", None)
    with pytest.raises(NoLibrary, match="No library is set up"):
        Library.open()
    assert Library.open(memory).status().pending == 0


def test_a_relative_location_is_stored_whole(memory, monkeypatch):
    monkeypatch.chdir(memory.parent)
    Config().set("libraries.again.location", "Memory")
    assert os.path.samefile(Config().libraries["again"], memory) and os.path.isabs(Config().libraries["again"])


def test_a_second_library_says_how_it_is_reached(library, tmp_path):
    [notice] = Library.init(tmp_path / "work").notices
    assert "-L work" in notice and "`memlib config set default work`" in notice
    assert "--all for your other libraries" in run("search", "rota").stderr


def test_a_note_in_place_of_a_path_gets_the_command_that_files_it(library, tmp_path):
    library = Library.open(Library.init(tmp_path / "family").name)
    refused = run("file", "-s", "my son", "Theo's cat is Pip", "-L", "family")
    assert refused.returncode == 1 and not library.search("Pip")
    assert run(*shlex.split(refused.stderr.split("`")[1])[1:]).returncode == 0
    assert [hit.subject for hit in library.search("Pip")] == ["my son"]


def test_forgetting_a_whole_subject_is_explained():
    refused = run("forget", "--subject", "dan", "-L", "work")
    assert refused.returncode == 2 and "`memlib context --subject dan -L work`" in refused.stderr


def test_the_demo_does_not_name_the_project_that_it_is_run_in(tmp_path):
    (tmp_path / ".git").mkdir()
    assert "project" not in run("demo", tmp_path / "demo", cwd=tmp_path).stdout.replace(str(tmp_path), "")
