"""A verified write is sent once and then waited for, whatever the store says or shows meanwhile."""

import pytest

from memlib.backends import open_store
from memlib.backends.errors import Changed, NotFound, OutcomeUnknown
from memlib.backends.verified import Verified
from tests.backends.watched import Watched
from tests.support import FakeClock

LIMIT = 100


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path / "files"), tmp_path / "home", create=True)


@pytest.mark.parametrize("write", ["replace", "redact"])
@pytest.mark.parametrize(("answer_lost", "lands"), [("before", False), ("after", True)])
def test_a_write_whose_outcome_is_unknown_is_read_back_and_never_sent_again(store, write, answer_lost, lands):
    entry = store.create(store.root, "note.md", b"old")
    sent = []

    def lose_answer(moment, operation, name):
        if (moment, operation) == (answer_lost, write):
            sent.append(name)
            raise OutcomeUnknown("The connection broke.")

    shown = getattr(Verified(Watched(store, lose_answer), FakeClock()), write)(entry, b"new", LIMIT)
    assert (bool(shown), sent) == (lands, ["note.md"])
    assert store.read(store.stat(entry.id), LIMIT).data == (b"new" if lands else b"old")


def test_a_lost_race_is_raised(store):
    entry = store.create(store.root, "note.md", b"old")
    store.replace(entry, b"theirs")
    with pytest.raises(Changed):
        Verified(store, FakeClock()).replace(entry, b"ours", LIMIT)


def test_polling_lasts_for_the_lag_and_the_grace_and_passes_over_only_the_errors_named(store):
    clock = FakeClock()
    start, verified = clock.now(), Verified(store, clock)
    assert verified.until(lambda: store.stat("late.md"), grace=60, despite=(NotFound,)) is None
    assert (clock.now() - start).total_seconds() >= store.traits.lag + 60
    with pytest.raises(NotFound):
        verified.until(lambda: store.stat("late.md"))
