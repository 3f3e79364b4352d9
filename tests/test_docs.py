"""The documentation stays in step with the program."""

import hashlib
import inspect
import io
import json
import os
import re
import shlex
import shutil
from pathlib import Path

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
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
MANUAL = ["getting-started", "how-it-works", "assistants", "stores", "facts", "search", "importing", "upkeep"]
NEEDS_MORE = {"gdrive", "gdrive:/Notes", "--embeddings", "chatgpt-export.zip"}
"""An example with one of these words needs an account, a download or a model, and is not run."""
TYPED = re.compile(r"(?:\?|\[y/N\]|or no:) (\w+)$", re.MULTILINE)
"""An answer that an example shows after a prompt."""
FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)


def name_of(page):
    return page.relative_to(DOCS.parent).as_posix()


def examples(page, *languages):
    return [body for _, language, body in FENCED.findall(text(page)) if language in languages]


class Keyboard(io.BytesIO):
    """Standard input that passes for a terminal, so that a command asks its questions."""

    def isatty(self):
        return True


def steps(page):
    """The words of each command that the page shows, with the lines that follow it. An `sh` block shows none."""
    for _, language, body in FENCED.findall(text(page)):
        shown = {"sh": body.splitlines(), "console": re.split(r"^\$ ", body, flags=re.MULTILINE)}.get(language, ())
        for line, *output in (step.splitlines() for step in shown if step.startswith(("memlib ", "cat "))):
            yield shlex.split(line, comments=True), output


def commands(page):
    return [words[1:] for words, _ in steps(page) if words[0] == "memlib"]


def follow(page, home):
    """Run a page's examples as a reader would, and check that each prints the lines that the page shows.

    A file that the page prints with `cat` is written instead. Return what each command printed last.
    """
    printed = {}
    for (program, *arguments), shown in steps(page):
        if program == "cat":
            path = Path(arguments[0]).expanduser()
            path.parent.mkdir(exist_ok=True)
            path.write_text("\n".join(shown), encoding="utf-8")
        elif not NEEDS_MORE & set(arguments):
            if arguments[0] == "read":
                arguments[1] = next((home / "notes/Memory").glob("mem-*")).name
            keys = Keyboard("".join(f"{answer}\n" for answer in TYPED.findall("\n".join(shown))).encode())
            done = CliRunner(echo_stdin=True).invoke(cli.memlib, arguments, input=keys, catch_exceptions=False)
            assert done.exit_code == 0, (arguments, done.output)
            lines = done.output.replace(str(home), "/home/me").splitlines()
            assert {*map(timeless, shown)} <= {*map(timeless, lines)}, done.output
            printed[arguments[0]] = done.output
    return printed


def timeless(line):
    return re.sub(r"\d{4}-\d\d-\d\d([T ]\d\d:?\d\dZ)?|(?<=pass.\d{4}-)\w{6}", "", line)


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
    linked = set(re.findall(r"\]\((docs/[^)#]+\.md)", text(README)))
    assert linked == set(map(name_of, DOCS.rglob("*.md")))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_relative_link_and_anchor_resolves(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCED.sub("", text(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_examples_of_the_readme_run(machine, home):
    lines = "".join(examples(README, "sh")).splitlines()
    assert all("pip install" in line for line in lines if not line.startswith("memlib ")), "only installing is left out"
    printed = follow(README, home)
    assert "no pesticides" in printed["search"] and "no pesticides" in printed["context"]
    assert "sown" in printed["context"] and "find a hose" not in printed["context"]
    assert "memlib" in json.loads(text(home / ".claude.json"))["mcpServers"]
    assert "schedule --run" in text(home / "table")


@pytest.mark.parametrize("name", MANUAL)
def test_the_manual_prints_what_it_shows(name, machine, home):
    if name != "getting-started":
        memlib.Library.init(home / "notes")
    assert follow(DOCS / f"{name}.md", home)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_command_and_flag_that_a_page_names_exists(page):
    inline = re.findall(r"`memlib ([a-z][^`]*)`", FENCED.sub("", text(page)))
    for name, *words in [*commands(page), *map(str.split, inline)]:
        command = cli.memlib.get_command(click.Context(cli.memlib), name)
        assert command, name
        flags = {flag for param in command.params for flag in (*param.opts, *param.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= flags | {"--help"}, name


def test_the_mcp_page_gives_every_tool_with_its_arguments():
    shown = dict(re.findall(r"^\| `(memory_\w+)\((.*?)\)`", text(DOCS / "reference/mcp.md"), re.MULTILINE))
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
