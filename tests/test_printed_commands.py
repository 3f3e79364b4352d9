"""A command that memlib prints works as printed, and on the library that it was printed for."""

import ast
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import anyio
import click
import pytest
from click.testing import CliRunner
from mcp import Client

from memlib import Config, Library, cli
from memlib.assistants.hooks import events
from memlib.assistants.mcp.server import build_server
from memlib.local import invocation
from memlib.local.invocation import command_line, quoted
from tests.support import note, run, tree

TOP = Path(__file__).parents[1]
SOURCES = [path for folder in ("memlib", "backends") for path in sorted((TOP / folder).rglob("*.py"))]
COMMANDS = [name for names in cli.GROUPS.values() for name in names]
SPELT_OUT = re.compile(rf"(?:`|: )memlib ((?:-L|--home|{'|'.join(COMMANDS)})\b[^`\n]*|$)")
FIXED = {
    "commands/init.py": ["install CLIENT"],
    "commands/copy.py": ["copy"],
    "commands/schedule/absorbers.py": ["schedule --take-over"],
    "local/folders.py": ["logout"],
    "drive/__init__.py": ["login gdrive --client-id ID --client-secret SECRET"],
    "dropbox/__init__.py": ["login dropbox --client-id APP_KEY"],
}
"""The commands that are spelt out: in a library's own files, in the reason for a data folder, and in the steps to
register an app, which `login` completes."""
AWKWARD = ["two words", "it's", 'a "quote"', "-dash", "$HOME; *", "é 記憶"]


def printed_nodes(node):
    """Every node of a module but for docstrings and decorators, which make `--help` and speak of no library."""
    yield node
    for child in ast.iter_child_nodes(node):
        is_docstring = isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)
        if not is_docstring and child not in getattr(node, "decorator_list", ()):
            yield from printed_nodes(child)


@pytest.fixture(scope="module")
def nodes():
    texts = ((path, path.read_text(encoding="utf-8")) for path in SOURCES)
    wanted = ((path, text) for path, text in texts if re.search(r"memlib\.local\.invocation|[`:] ?memlib ", text))
    return [(path.as_posix(), node) for path, text in wanted for node in printed_nodes(ast.parse(text))]


def parse(line):
    """Parse a command line as `memlib` would, running nothing. Returns the library and the command's arguments."""
    program, *arguments = shlex.split(line)
    assert program == "memlib"
    command, context = cli.memlib, None
    while isinstance(command, click.Group):
        at = next(at for at, word in enumerate(arguments) if word in command.list_commands(context))
        context = command.make_context("memlib", arguments[: at + 1], context)
        command, arguments = command.get_command(context, arguments[at]), arguments[at + 1 :]
    context = command.make_context(command.name, arguments, context)
    return context.meta.get("library"), context.params


def test_no_message_spells_a_command_out(nodes):
    texts = [(path, node.value) for path, node in nodes if isinstance(getattr(node, "value", None), str)]
    found = [(path, words) for path, text in texts for words in SPELT_OUT.findall(text)]
    allowed = [(end, words) for end, each in FIXED.items() for words in each]
    assert [(p, w) for p, w in found if not any(p.endswith(end) and w == words for end, words in allowed)] == []
    pages = (TOP / "memlib" / "dashboard").rglob("*.html")
    assert [page.name for page in pages if re.search(r"(`|<code>)memlib ", page.read_text(encoding="utf-8"))] == []


def test_every_command_in_the_source_parses_and_names_the_library_if_it_takes_one(nodes):
    invocation.library_in_use.set(lambda: "my notes")
    invocation.home_option = "/my home"
    calls = [node for _, node in nodes if getattr(getattr(node, "func", 0), "id", "") in ("runnable", "command_line")]
    spelt = [call.args for call in calls if isinstance(call.args[0], ast.Constant) and call.args[0].value != "login"]
    assert len(spelt) > 130
    for words, *values in spelt:
        line = command_line(words.value.replace("CLIENT", "codex"), *("7" for _ in values))
        takes_none = words.value.split()[0] in invocation.WITHOUT_LIBRARY
        assert parse(line)[0] == (None if takes_none else "my notes"), line


@pytest.mark.parametrize("word", AWKWARD)
def test_an_awkward_library_subject_or_file_name_arrives_whole(word):
    invocation.library_in_use.set(lambda: word)
    library, given = parse(command_line("alias", "old", word))
    assert (library, given["old"], given["new"]) == (word, "old", word)
    assert parse(command_line("doctor --set-aside", word))[1]["set_aside"] == (word,)
    if sys.platform != "win32":
        assert subprocess.check_output(f"printf %s {quoted(word)}", shell=True).decode() == word


def test_windows_gets_quotes_that_its_shells_take(monkeypatch):
    words = ["notes", r"C:\My notes\Memory", "it's", "-dash", "$5 'off'", "C:\\"]
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        spelt = [*map(quoted, words)]
    assert spelt == ["notes", r'"C:\My notes\Memory"', '"it\'s"', '"-dash"', "'$5 ''off'''", "'C:\\'"]


def invoke(*arguments):
    return CliRunner().invoke(cli.memlib, arguments, catch_exceptions=False)


def commands_in(text):
    return re.findall(r"`(memlib [^`]+)`", text)


@pytest.fixture(params=["unregistered"])
def other(request, memory, tmp_path):
    """A library that is not the default, with a held file, a question and more than a small context can hold."""
    built = Library.init(tmp_path / "Ann's notes", name="Ann's notes", register=request.param == "named")
    library = Library.open(built.location)
    library.file("garden", long=[f"Bed {number} has had compost and straw this year" for number in range(150)])
    library.file("garden", long="[stated] soil: clay", short=[f"Job {number}: dig" for number in range(80)])
    library.absorb()
    library.file("garden", long="[stated] soil: loam")
    Path(built.location, "mem-2026-01-05T0900Z (it's 2).md").write_bytes(b"\x89PNG\0\1\2")
    return library


@pytest.mark.parametrize("other", ["named", "unregistered"], indirect=True)
def test_the_commands_of_status_doctor_and_context_act_on_their_library_and_not_on_the_default(other, memory):
    before = tree(memory)
    uses = [["status"], ["doctor"], ["context", "--budget", "3000"], ["review"]]
    lines = {line for use in uses for line in commands_in(invoke(*use, "-L", other.location).output)}
    assert len(lines) >= 5
    assert {Library.open(parse(line)[0]).location for line in lines} == {other.location}
    for line in (line for line in lines if not re.search(r" (ID|NAME|FILE)\b", line)):
        assert invoke(*shlex.split(line)[1:]).exit_code == 0, line
    assert not other.status().held and tree(memory) == before


def test_hooks_and_mcp_name_their_library(other):
    async def context():
        async with Client(build_server(other.location)) as client:
            return (await client.call_tool("memory_context", {})).content[0].text

    call = json.dumps({"session_id": "s", "cwd": ".", "hook_event_name": "SessionStart"}).encode()
    answers = [answer.output.decode() for answer in events._answers("start", None, other.location, call)]
    for text in anyio.run(context), *(json.loads(each)["hookSpecificOutput"]["additionalContext"] for each in answers):
        assert {Library.open(parse(line)[0]).location for line in commands_in(text)} == {other.location}


def test_the_context_keeps_its_budget_and_the_users_own_words(other):
    other.file("me", long="[stated] I run `memlib undo` when unsure (always)")
    assert "I run `memlib undo` when unsure" in other.context().text
    invocation.home_option = "/a long way" * 12
    for budget in 300, 700, 1499, 1500, 1800, 4000:
        assert len(other.context(budget).text.encode()) <= budget


def test_nothing_stored_names_this_machines_library_or_home(other):
    invocation.home_option = "/my home"
    Config().set("context.budget", "3000")
    other = Library.open(other.location)
    other.install("connector")
    Path(other.location, "mem-2026-01-06T0900Z.md").write_bytes(note("bank", long=["password: hunter2!Xy9"]))
    other.absorb()
    other.accept(other.doctor().findings[0].id)
    files = tree(Path(other.location))
    assert b"`memlib context --subject NAME`" in files["briefing.md"]
    assert [name for name, data in files.items() if b" -L " in data or b"--home" in data] == []


def test_a_command_is_bare_only_if_it_reaches_the_library_from_anywhere(memory, tmp_path, monkeypatch):
    def printed():
        Library.open(memory)
        return command_line("absorb")

    Library.init(tmp_path / "work", name="work")
    assert printed() == "memlib absorb"
    monkeypatch.setenv("MEMLIB_LIBRARY", "work")
    assert printed() == "memlib absorb -L test"
    monkeypatch.delenv("MEMLIB_LIBRARY")
    Config().set("libraries.work.directories", [str(tmp_path / "work")])
    assert printed() == "memlib absorb -L test"


@pytest.mark.parametrize("other", ["named"], indirect=True)
def test_each_library_in_a_process_gets_its_own_commands(library, other):
    Config().set("libraries.test.includes", other.name)
    Library.open().file("garden", long=["[stated] soil: clay"])
    Library.open().file("garden", long=["[stated] soil: sand"])
    assert commands_in(library.status().signs[0]) == ["memlib review"]
    assert " -L " in other.status().signs[0] and " -L " not in Library.open().context().text


def test_a_home_from_the_command_line_is_passed_on(tmp_path):
    home = tmp_path / "my home"
    built = run("--home", home, "init", tmp_path / "notes")
    line = re.search("Next: (.*)", built.stdout)[1]
    assert run(*shlex.split(line)[1:]).stdout.startswith("Filed")
