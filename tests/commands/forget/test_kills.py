"""Killed at any step, the same forget completes it. Other writers lose nothing meanwhile."""

import shutil
from itertools import count

import pytest

from memlib import TryLater
from tests.backends.watched import Killed, kill, kill_at, once
from tests.commands.forget.traces import ADDRESS, OTHER_LINES, holding, live_with_the_address
from tests.support import text, tree


@pytest.mark.parametrize(
    ("what", "words", "stride"),
    [({"key": "home_address"}, (), 1), ({"text": ADDRESS}, ["quince"], 2)],
    ids=["key", "text"],
)
def test_a_rerun_completes_it(tmp_path, memory, home, watched, clock, what, words, stride, thorough):
    """A kill after one write leaves what a kill before the next does, so every other time a pass comes between."""
    live_with_the_address(watched())
    watched().search("quince", history=True)
    for folder in memory, home:
        shutil.copytree(folder, tmp_path / "kept" / folder.name)
    for step in count(0, stride if thorough else 3 * stride):
        for folder in memory, home:
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / "kept" / folder.name, folder)
        clock.sleep(60)
        try:
            watched(kill_at(step, reads=False)).forget(**what, agree=True)
            break
        except Killed:
            pass
        if step % 2:
            watched().absorb()
        watched().forget(**what, agree=True)
        assert holding(tree(memory) | tree(home), *words) == [], step
        watched().absorb()
        assert watched().doctor().findings == [], step
        shown = watched().context(full=True).text
        assert all(shown.count(line) == 1 for line in (*OTHER_LINES, "Redirect: from")), step
    assert step > 25


def test_doctor_notices_a_forget_that_was_killed_even_after_a_pass(memory, watched, clock):
    live_with_the_address(watched())
    clock.sleep(600)
    with pytest.raises(Killed):
        watched(once("before", "redact", "01-", kill)).forget("home_address", agree=True)
    watched().absorb()
    assert {finding.kind for finding in watched().doctor().findings} == {"unfinished forget", "forgotten text"}


def test_an_open_pass_is_finished_first(memory, watched, clock):
    live_with_the_address(watched())
    with pytest.raises(Killed):
        watched(once("after", "replace", "02-", kill)).absorb()
    clock.sleep(60)
    watched().forget("home_address", agree=True)
    assert holding(tree(memory)) == [] and watched().doctor().findings == []
    assert text(memory / "02-short-term.md").count("Redirect: from") == 1


def test_it_waits_for_a_pass_that_is_running(memory, watched):
    def forget():
        with pytest.raises(TryLater):
            watched().forget("home_address", agree=True)
        refused.append(not (memory / "forgotten.md").exists())

    live_with_the_address(watched())
    refused = []
    watched(once("before", "replace", "02-", forget)).absorb()
    assert refused == [True]


def test_an_edit_made_meanwhile_is_kept(memory, watched):
    def edit():
        with (memory / "01-long-term.md").open("a", encoding="utf-8") as file:
            file.write(f"\nTyped meanwhile, at {ADDRESS}.\n")

    live_with_the_address(watched())
    watched(once("before", "redact", "01-", edit)).forget("home_address", agree=True)
    assert holding(tree(memory)) == [] and "Typed meanwhile, at (forgotten)." in text(memory / "01-long-term.md")
    assert watched().doctor().findings == []
