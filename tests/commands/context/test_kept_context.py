"""The finished context is kept, and is worded again as soon as anything that it was made from has changed."""

import os
from datetime import timedelta

import pytest

from memlib import Config, Library
from memlib.clock import Clock
from memlib.commands.context import text
from memlib.local import activity, folders
from memlib.view import cache
from tests.support import tree


@pytest.fixture
def library(memory, monkeypatch):
    monkeypatch.setattr(cache, "WORTH_CACHING", 0)
    library = Library.open(memory)
    library.file("garden", long="[stated] The bed is dug", short="Leeks: sown")
    library.absorb()
    library.file("garden", short="Beans: ordered")
    return library


@pytest.fixture
def worded(library, monkeypatch):
    """Has an entry for each context that was worded after a first one, at a time that stands still."""
    now, calls, word = Clock().now(), [], text.context
    monkeypatch.setattr(Clock, "now", lambda _: now)
    library.context()
    monkeypatch.setattr(text, "context", lambda *args, **options: calls.append(1) or word(*args, **options))
    return calls


def test_a_second_read_gives_the_same_without_wording_it(library, worded):
    kept = library.context()
    assert not worded
    next(folders.VIEWS.path().rglob("contexts")).unlink()
    assert library.context() == kept and worded


@pytest.mark.parametrize(("name", "old"), [("01-*", "is dug"), ("02-*", "sown"), ("mem-*", "ordered")])
def test_a_hand_edit_that_keeps_size_and_time_shows_at_once(library, memory, worded, name, old):
    [path] = memory.glob(name)
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(old.encode(), old.upper().encode()))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert old.upper() in library.context().text


def test_each_other_input_counts(library, memory, worded, monkeypatch):
    later = Clock().now() + timedelta(hours=1)
    (memory / "episodes").mkdir(exist_ok=True)
    library.context()
    changes = [
        lambda: (memory / "episodes" / "talk.md").write_text("We talked."),
        lambda: (memory / "01-long-term (conflicted copy).md").write_text("A copy."),
        lambda: Config().set("context.budget", 900),
        lambda: Config().set("tidy.items", 2),
        lambda: activity.keep("tidied", "garden", time="2020-01-01"),
        lambda: activity.note_flush(library.location, Clock().now(), "It failed."),
        lambda: monkeypatch.chdir(memory),
        lambda: monkeypatch.setattr(Clock, "now", lambda _: later),
    ]
    for number, change in enumerate(changes):
        worded.clear()
        change()
        Library.open(memory).context()
        assert worded, number


def test_forget_clears_it(library, worded):
    assert any(b"Beans: ordered" in data for data in tree(folders.VIEWS.path()).values())
    library.forget(text="Beans: ordered", agree=True)
    assert not any(b"Beans: ordered" in data for data in tree(folders.VIEWS.path()).values())
    assert "Beans" not in library.context().text
