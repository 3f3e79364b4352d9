"""The documentation stays in step with the program."""

import hashlib
import inspect
import json
import os
import re
import shlex
import shutil

import click
import pytest
from click.testing import CliRunner

import memlib
from memlib import cli
from memlib.assistants.mcp.tools import TOOLS
from memlib.backends.store import Store
from memlib.format import manifest
from memlib.format.episode import read_episode, write_episode
from memlib.format.times import LONG_AGO
from tests.command_reference import PAGE, reference
from tests.commands.test_schedule import STAND_INS
from tests.support import run, text

DOCS = PAGE.parent
README = DOCS.parent / "README.md"
PAGES = [README, *sorted(DOCS.glob("*.md"))]
FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)


def examples(page, *languages):
    return [body for _, language, body in FENCED.findall(text(page)) if language in languages]


def commands(page):
    """The arguments of each `memlib` line that the page shows, with the lines of output that follow it."""
    for _, language, body in FENCED.findall(text(page)):
        steps = {"sh": body.splitlines(), "console": re.split(r"^\$ ", body, flags=re.MULTILINE)}.get(language, ())
        for line, *output in (step.splitlines() for step in steps if step.startswith("memlib ")):
            yield shlex.split(line, comments=True)[1:], output


def timeless(line):
    return re.sub(r"\d{4}-\d\d-\d\d(T\d{4}Z)?|(?<=pass \d{4}-)\w{6}", "", line)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text(page)), re.MULTILINE)
    return {re.sub(r"\]\(.*?\)|[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Only git and a stand-in for cron are on `PATH`, so that `memlib schedule` cannot reach a real scheduler."""
    if os.name != "posix":
        pytest.skip("The stand-in is a shell script.")
    (tmp_path / "git").symlink_to(shutil.which("git"))
    (tmp_path / "crontab").write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{STAND_INS['crontab']}\n")
    (tmp_path / "crontab").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def test_the_command_reference_is_current():
    assert text(PAGE) == reference(), "docs/commands.md is stale: run `python -m tests.command_reference`"


def test_the_reference_has_every_command_that_help_lists():
    listed = re.findall(r"^  ([a-z]+)  +\S", run("--help").stdout, re.MULTILINE)
    assert "absorb" in listed
    assert listed == re.findall(r"^### memlib (\w+)$", text(PAGE), re.MULTILINE)


def test_the_readme_links_every_page_and_no_other():
    linked = set(re.findall(r"\]\(docs/([^)#]+\.md)", text(README)))
    assert linked == {page.name for page in DOCS.glob("*.md")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCED.sub("", text(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_examples_of_the_readme_run(machine, home):
    lines = "".join(examples(README, "sh", "console")).splitlines()
    assert all("pip install" in line for line in lines if not line.startswith("memlib ")), "only installing is left out"
    results = {arguments[0]: run(*arguments) for arguments, _ in commands(README)}
    assert {name: done.stderr for name, done in results.items() if done.returncode} == {}
    assert "no pesticides" in results["search"].stdout and "no pesticides" in results["context"].stdout
    assert "memlib" in json.loads(text(home / ".claude.json"))["mcpServers"]
    assert "schedule --run" in text(home / "table")


def test_getting_started_prints_what_it_shows(machine):
    for arguments, shown in commands(DOCS / "getting-started.md"):
        done = CliRunner().invoke(cli.memlib, arguments, catch_exceptions=False)
        assert done.exit_code == 0, (arguments, done.output)
        assert {*map(timeless, shown)} <= {*map(timeless, done.stdout.splitlines())}, done.output
    assert memlib.Library.open("notes").route("garden").file == "03-garden.md"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_flag_that_a_page_names_exists(page):
    inline = re.findall(r"`memlib ([a-z][^`]*)`", FENCED.sub("", text(page)))
    for name, *words in [*(arguments for arguments, _ in commands(page)), *map(str.split, inline)]:
        command = cli.memlib.get_command(click.Context(cli.memlib), name)
        assert command, name
        flags = {flag for param in command.params for flag in (*param.opts, *param.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= flags | {"--help"}, name


def test_the_assistants_page_gives_every_tool_with_its_arguments():
    shown = dict(re.findall(r"^\| `(memory_\w+)\((.*?)\)`", text(DOCS / "assistants.md"), re.MULTILINE))
    assert shown == {
        tool.tool: ", ".join(name + "?" * (not field.is_required()) for name, field in tool.model_fields.items())
        for tool in TOOLS
    }


def test_the_contributing_page_names_all_that_a_backend_must_implement():
    assert {name for name in Store.__abstractmethods__ if f"`{name}`" not in text(DOCS / "contributing.md")} == set()


def test_the_python_page_names_the_whole_public_surface():
    members = [name for each in (memlib.Library, memlib.Config) for name in dir(each) if not name.startswith("_")]
    page = text(DOCS / "python.md")
    assert [name for name in (*memlib.__all__, *members) if not re.search(rf"`(\w+\.)?{name}[`(]", page)] == []


def test_the_python_page_gives_the_real_arguments():
    calls = re.findall(r"`(?:Library\.)?(\w+)\(([\w=, ]*)\)`", text(DOCS / "python.md").partition("## Config")[0])
    real = {name: inspect.signature(getattr(memlib.Library, name)).parameters.values() for name, _ in calls}
    assert dict(calls) == {
        name: ", ".join(each.name + "=" * (each.default is not each.empty) for each in params if each.name != "self")
        for name, params in real.items()
    }


def test_the_python_example_runs(capsys):
    exec(examples(DOCS / "python.md", "python")[0], {})
    assert "no pesticides" in capsys.readouterr().out


@pytest.fixture
def absorbed(memory, library):
    """The format page's addendum, written as another program would and absorbed."""
    addendum = examples(DOCS / "format.md", "markdown")[0]
    (memory / "mem-2020-03-01T0930Z.md").write_bytes(addendum.encode())
    return addendum, library.absorb()


def test_the_format_page_shows_what_a_pass_really_writes(memory, absorbed):
    addendum, result = absorbed
    _, entry, state, episode = examples(DOCS / "format.md", "markdown")
    assert write_episode(read_episode(episode, "", LONG_AGO)[0]) == episode
    assert result.notices == result.held == []
    assert entry in text(memory / "01-long-term.md") and state in text(memory / "02-short-term.md")
    assert hashlib.sha256(f"202003010930\n{addendum.rstrip()}".encode()).hexdigest()[:12] in entry


def test_the_format_page_names_every_field_of_a_manifest(memory, absorbed):
    data = json.loads(examples(memory / f"absorbed/pass-{absorbed[1].pass_id}.md", "json")[-1])
    fields = {*data, *data["lease"], *data["addenda"][0], *data["changes"][0], *data["files"][0]}
    fields |= {*manifest.Manifest._fields, *manifest.Departure._fields, *manifest.Notice._fields}
    fields |= {*manifest.Judgement._fields, *manifest.Rewording._fields, *manifest.Creation._fields}
    assert {name for name in fields if f"`{name}`" not in text(DOCS / "format.md")} == set()
