"""What the next conversation starts from."""

import errno
import os
from datetime import datetime, timedelta

import pytest

from memlib import Config, Library, MemlibError
from memlib.backends import disk
from tests.support import copy_sample, note, run, text, tree


def test_a_rule_shows_before_and_after_a_pass_and_superseded_values_never_do(library):
    library.file("garden", long=["[stated] no pesticides", "[stated] bed_height: 30 cm"], short="Timber order: placed")
    library.file("garden", long="[stated] bed_height (now): 45 cm", short="Timber order (now): delivered")
    for pending in 2, 0:
        context = library.context()
        assert (context.pending, context.left_out) == (pending, [])
        assert all(words in context.text for words in ("no pesticides", "45 cm", "delivered"))
        assert "30 cm" not in context.text and "placed" not in context.text
        library.absorb()


def test_the_subject_that_was_last_mentioned_comes_first(memory, library):
    for day, subject in enumerate(["pear", "apple", "quince"], 1):
        data = note(subject, long=[f"[stated] {subject} rule"], short=[f"{subject} state"])
        (memory / f"mem-2020-01-0{day}T0900Z.md").write_bytes(data)
    for _ in "before", "after":
        shown = library.context().text
        for kind in "rule", "state":
            assert shown.index(f"quince {kind}") < shown.index(f"apple {kind}") < shown.index(f"pear {kind}")
        library.absorb()


def test_no_budget_is_exceeded_and_what_was_left_out_is_said(tmp_path):
    library = Library.open(copy_sample(tmp_path / "kept"))
    library.file("陶芸", long="[stated] " + "京都🙂" * 900, short=["明日は京都" * 40, "Đặng " * 500])
    for budget in (1, 7, 60, *range(300, 9001, 290)):
        shown = library.context(budget).text
        assert len(shown.encode()) <= budget
        assert budget < 300 or (shown.splitlines()[-1].startswith("Left out: ") and shown.endswith(".\n"))


def test_the_budget_has_a_setting_and_full_ignores_it(memory, library):
    receipt = library.file("garden", short=[f"Bed {number}: dug" for number in range(200)])
    Config().set("context.budget", 1000)
    library = Library.open()
    assert 700 < len(library.context().text.encode()) <= 1000
    whole = library.context(full=True).text
    assert all(text(memory / name) in whole for name in ("00-index.md", "02-short-term.md", receipt.file))


@pytest.mark.parametrize(
    "reversal",
    [
        {"short": ["Decision: stay on Postgres after all."]},
        {"long": ["[stated] database: stay on Postgres after all"]},
        {"long": ["We stay on Postgres after all. " + "The reasons are many. " * 30]},
        {"drop": ["We stay on Postgres after all."]},
    ],
    ids=["state", "fact", "long prose", "drop"],
)
def test_fault_13_the_newest_survives_the_budget(memory, library, reversal):
    filler = "a line of ordinary working state, as long as such lines tend to be"
    entries = (
        f"\n## topic {topic}\n\n" + "".join(f"- Item {topic}-{item}: {filler}\n" for item in range(30))
        for topic in range(95)
    )
    state = "# Short-Term Memory\n\n**Last absorbed:** 2020-01-01\n" + "".join(entries)
    assert len(state) > 230_000
    (memory / "02-short-term.md").write_bytes(state.encode())
    for number in range(151):
        usual = {"long": [f"[stated] Rule {number} is {filler}", f"Saw {number}, {filler}"], "short": [f"Run {number}"]}
        name = f"mem-{datetime.fromisoformat('2020-02-01') + timedelta(minutes=number):%Y-%m-%dT%H%M}Z.md"
        (memory / name).write_bytes(note("storage", **(usual if number < 150 else reversal)))
    context = library.context()
    assert 8000 < len(context.text.encode()) <= 9000
    assert "151 addenda are waiting" in context.text and "more than 15" in context.text
    assert "stay on Postgres after all" in context.text
    assert "state items (`memlib read 02-short-term.md`)" in context.text.splitlines()[-1]


@pytest.mark.parametrize("failure", ["reads as empty", "raises"])
def test_fault_05_a_placeholder_is_unreadable_rather_than_empty(memory, library, monkeypatch, failure):
    library.file("garden", long="[stated] no pesticides")
    (memory / "01-long-term.md").write_bytes(b"- A line.\n" * 4000)
    before = tree(memory)

    def open_placeholder(path, *arguments, **options):
        if not path.endswith("01-long-term.md"):
            return open(path, *arguments, **options)
        if failure == "raises":
            raise OSError(errno.EDEADLK, os.strerror(errno.EDEADLK))
        return open(os.devnull, "rb")

    monkeypatch.setattr(disk, "open", open_placeholder, raising=False)
    with pytest.raises(MemlibError, match=r"01-long-term\.md is unreadable"):
        library.absorb()
    shown = library.context().text
    assert "01-long-term.md is unreadable" in shown and "no pesticides" in shown
    assert Library.init(memory).created == []
    assert tree(memory) == before


def test_an_incomplete_context_is_printed_and_exits_3(memory, library):
    library.file("garden", short="Seeds: ordered")
    (memory / "01-long-term.md").unlink()
    done = run("context")
    assert done.returncode == 3
    assert "Seeds: ordered" in done.stdout and "01-long-term.md is missing" in done.stdout
