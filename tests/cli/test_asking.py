"""Every command asks for a yes in the same way."""

import json
import os
import subprocess

import pytest
from click.testing import CliRunner

from memlib import Config, Library, cli
from tests.support import MEMLIB, note, tree

posix = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal and a shell")
NEED_A_YES = ["forget bed_height", "split garden", "retire --drop all", "distill --flush on"]


@pytest.fixture
def garden(memory, library):
    addendum = note("garden", long=["[stated] bed_height: 30 cm"], short=["Seeds: ordered"])
    (memory / "mem-2020-03-01T0900Z.md").write_bytes(addendum)
    library.absorb()
    for key, value in ("provider", "ollama"), ("name", "any"), ("url", "http://127.0.0.1:9"):
        Config().set(f"model.{key}", value)
    return lambda: (tree(memory), Config().everything())


def invoke(line, typed=""):
    return CliRunner().invoke(cli.memlib, line.split(), input=typed, catch_exceptions=False)


def at_a_terminal(line, typed):
    ours, theirs = os.openpty()
    with open(ours, "wb", buffering=0) as keyboard, open(theirs, "rb") as terminal:
        keyboard.write(typed)
        return invoke(line, terminal)


@pytest.mark.parametrize("line", NEED_A_YES)
def test_without_a_terminal_only_the_flag_agrees(garden, line):
    before, refused = garden(), invoke(line, "yes\n")
    assert (refused.exit_code, garden()) == (1, before)
    assert refused.stderr.endswith("Nothing was written. There is no terminal to ask on: add --yes to agree.\n")
    assert any(shown in refused.output for shown in ("30 cm", "[x]", "Seeds: ordered", "127.0.0.1"))
    agreed = invoke(f"{line} --yes --json")
    assert agreed.exit_code == 0 and json.loads(agreed.stdout) and garden() != before


@posix
@pytest.mark.parametrize("line", NEED_A_YES)
def test_a_terminal_is_asked_even_when_the_result_is_json(garden, line):
    before, declined = garden(), at_a_terminal(line, b"\n")
    assert (declined.exit_code, garden()) == (1, before) and declined.stderr.endswith("Nothing was written.\n")
    agreed = at_a_terminal(f"{line} --json", b"Y\n")
    assert agreed.exit_code == 0 and json.loads(agreed.stdout) and garden() != before


@posix
def test_a_closed_input_is_no_terminal(garden):
    done = subprocess.run(
        ["sh", "-c", '"$@" <&-', "-", *MEMLIB, "forget", "bed_height"], capture_output=True, text=True
    )
    assert done.returncode == 1 and "add --yes" in done.stderr


@pytest.mark.parametrize("line", ["distill --flush on --yes", "config set libraries.test.flush true"])
def test_either_way_of_switching_the_flush_on_says_what_goes_where(garden, line):
    said = invoke(line).stderr
    assert "127.0.0.1" in said and "fact keys" in said and Library.open().flush().on
    assert invoke("config set libraries.test.flush false").stderr == ""


def test_a_setting_of_a_library_that_is_not_there_is_said_to_do_nothing(memory):
    assert "No library is named 'tset'" in invoke("config set libraries.tset.search_all false").stderr


def test_a_caller_can_agree_to_the_flush_with_a_bool(garden):
    library = Library.open()
    assert not library.flush(True, agree=False).on
    assert library.flush(True, agree=True).on
