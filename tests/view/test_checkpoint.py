"""State that is resumed from the cache is the state that applying every note gives."""

import pytest

from memlib.view import cache, checkpoint
from memlib.view.root import Root
from memlib.view.state import CurrentState
from memlib.view.view import View
from tests.view.life import Life
from tests.view.test_histories import History


@pytest.fixture
def applied(monkeypatch):
    """The names of the notes that were applied. Every second note is a checkpoint."""
    monkeypatch.setattr(cache, "WORTH_CACHING", 0)
    monkeypatch.setattr(checkpoint, "WORTH_KEEPING", 2)
    names, apply = [], CurrentState.apply
    monkeypatch.setattr(CurrentState, "apply", lambda state, note: names.append(note.name) or apply(state, note))
    return names


def outcome(view):
    state = view.state
    slots = {name: (entry.slots, entry.groups) for name, entry in state.entries.items()}
    filed = [each._replace(entry=each.entry.subject) for each in state.filed]
    return slots, filed, state.departures, state.notices, state.unmatched, view.statements


def check(life, applied):
    """Returns how many notes the resumed view was spared."""
    applied.clear()
    view = View(Root(life.store), life.clock.now())
    resumed, count = outcome(view), len(applied)
    assert resumed == outcome(view.with_notes(view.notes))
    return len(applied) - 2 * count


@pytest.mark.parametrize("seed", range(2))
def test_over_a_random_history(seed, memory, applied):
    history, spared = History(seed, memory), 0
    for _ in range(25):
        history.step()
        spared += check(history.life, applied)
    assert spared


def test_a_new_note_is_applied_alone_and_an_edit_of_an_old_one_shows(memory, applied):
    life = Life(memory)
    for number in range(4):
        life.file("garden", short=f"Bed {number}: dug")
    check(life, applied)
    life.file("garden", drop="Bed 1: done")
    assert check(life, applied) == 4
    first = min(memory.glob("mem-*"))
    first.write_bytes(first.read_bytes().replace(b"dug", b"wet"))
    assert check(life, applied) == 0 and "Bed 0: wet" in life.library.context().text
