from datetime import UTC, datetime, timedelta

import pytest

from memlib.backends import open_store
from memlib.backends.errors import Denied, NoSpace, NotFound, OutcomeUnknown, Unreachable
from memlib.clock import Clock
from memlib.commands.probe import CONDITIONAL, EDIT, EXACT, EXCLUSIVE, STABLE_IDS, probe
from tests.backends.memory import MemoryStore

WRITES = ["create", "replace", "make_folder", "move", "trash"]


class StillClock(Clock):
    time = datetime(2026, 3, 4, 12, tzinfo=UTC)

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += timedelta(seconds=seconds)


@pytest.fixture
def clock():
    return StillClock()


@pytest.fixture
def store(clock):
    return MemoryStore(stable_ids=True, lag=60, clock=clock)


def fail(store, methods, error):
    def refuse(*arguments, **options):
        raise error

    for method in methods:
        setattr(store, method, refuse)


def shortfall(result):
    return {capability.name: capability.works for capability in result.capabilities if not capability.works}


def test_a_store_that_can_do_everything_takes_seven_writes(store, clock):
    landed = []

    def counted(write):
        return lambda *arguments: landed.append(write(*arguments)) or landed[-1]

    for name in WRITES:
        setattr(store, name, counted(getattr(store, name)))
    result = probe(store, clock)
    assert (len(result.capabilities), shortfall(result), result.read_lag, result.leftover) == (11, {}, 0, None)
    assert result.consequences == ("Filing and absorbing both work here.",)
    assert len(landed) == 7
    assert not store.list(store.root)


def test_a_real_folder_lacks_only_stable_ids_and_is_left_as_it_was(tmp_path, home):
    (tmp_path / "mine.md").write_text("mine")
    result = probe(open_store(str(tmp_path), home), Clock())
    assert shortfall(result) == {STABLE_IDS: False}
    assert [path.name for path in tmp_path.iterdir()] == ["mine.md"]


def test_a_read_only_store_is_told_apart_from_what_could_not_be_tried(store, clock):
    fail(store, WRITES, Denied("shared for viewing only"))
    result = probe(store, clock)
    assert [c.name for c in result.capabilities if c.works is not None] == ["create", "folder"]
    assert result.capabilities[0].detail == "shared for viewing only"
    assert "nothing can be filed" in result.consequences[0]
    assert (result.read_lag, result.leftover, result.can("read")) == (None, None, False)


@pytest.mark.parametrize("stable_ids", [True, False])
@pytest.mark.parametrize(
    ("method", "expected", "consequence"),
    [
        ("read", {"read": False, EDIT: None, CONDITIONAL: None, EXACT: None}, "cannot be read"),
        ("make_folder", {"folder": False, "move": None, STABLE_IDS: None}, "Folders cannot"),
        ("rename", {"rename": False}, "cannot be renamed"),
        ("move", {"rename": False, "move": False, STABLE_IDS: None}, "cannot be archived"),
        ("replace", {EDIT: False, CONDITIONAL: None}, "append-only"),
    ],
)
def test_a_missing_ability_is_named_and_the_rest_still_tried(clock, stable_ids, method, expected, consequence):
    store = MemoryStore(stable_ids=stable_ids)
    fail(store, [method], Denied("no"))
    result = probe(store, clock)
    assert shortfall(result) == ({} if stable_ids else {STABLE_IDS: False}) | expected
    assert consequence in " ".join(result.consequences)
    assert ("absorbing both work" in result.consequences[0]) == (method == "rename")
    assert not store.list(store.root)


def test_the_scratch_folder_goes_even_if_no_file_can_be_created(store, clock):
    fail(store, ["create"], Denied("no"))
    result = probe(store, clock)
    assert [c.name for c in result.capabilities if c.works] == ["folder", "trash"]
    assert not store.list(store.root)


@pytest.mark.parametrize("silently", [False, True])
def test_scratch_that_cannot_be_removed_is_named(store, clock, silently):
    fail(store, ["trash"], Denied("no"))
    if silently:
        store.trash = lambda entry: None
    result = probe(store, clock)
    assert shortfall(result) == {"trash": False}
    assert [entry.name for entry in store.list(store.root)] == [result.leftover]


def test_an_update_that_leaves_the_bytes_alone_is_not_an_edit(store, clock):
    store.replace = lambda entry, data: entry
    assert shortfall(probe(store, clock)) == {EDIT: False, CONDITIONAL: None}


def test_an_update_that_makes_a_new_file_is_not_an_edit(store, clock):
    store.replace = lambda entry, data: store.create(entry.parent, "copy", data)
    assert shortfall(probe(store, clock)) == {EDIT: False, CONDITIONAL: None}


def test_a_move_that_moves_nothing_does_not_count(store, clock):
    store.move = lambda entry, folder, name: entry
    assert shortfall(probe(store, clock)) == {"rename": False, "move": False, STABLE_IDS: None}


def test_an_ignored_version_is_reported_as_the_weaker_guarantee(store, clock):
    store.replace = lambda entry, data: MemoryStore.replace(store, store.stat(entry.id), data)
    result = probe(store, clock)
    assert shortfall(result) == {CONDITIONAL: False}
    assert "weaker" in result.consequences[1]


@pytest.mark.parametrize("folders", [True, False])
def test_duplicate_names_are_found_and_cleaned_up(clock, folders):
    store = MemoryStore(stable_ids=True, exclusive_create=False)
    fail(store, [] if folders else ["make_folder"], Denied("no"))
    assert (EXCLUSIVE, False, "the store made a second file") in probe(store, clock).capabilities
    assert not store.list(store.root)


def test_overwriting_is_found_whatever_the_store_claims(store, clock):
    def create(folder, name, data):
        taken = store.find(folder, name)
        return store.replace(taken[0], data) if taken else MemoryStore.create(store, folder, name, data)

    store.create = create
    assert (EXCLUSIVE, False, "the store overwrote the file") in probe(store, clock).capabilities


@pytest.mark.parametrize("tidied", [b"\r", b"\xef\xbb\xbf", b" \t"])
def test_a_store_that_tidies_text_is_not_byte_exact(store, clock, tidied):
    store.create = lambda folder, name, data: MemoryStore.create(store, folder, name, data.replace(tidied, b""))
    result = probe(store, clock)
    assert shortfall(result) == {EXACT: False}
    assert "cannot be verified" in result.consequences[0]


def test_a_lagging_read_is_waited_out_and_measured(store, clock):
    def read(entry, limit):
        content = MemoryStore.read(store, entry, limit)
        if clock.now() < content.entry.modified + timedelta(seconds=7):
            raise NotFound("not yet")
        return content

    store.read = read
    result = probe(store, clock)
    assert shortfall(result) == {}
    assert 7 <= result.read_lag <= 12
    assert "waits" in result.consequences[-1]


@pytest.mark.parametrize("error", [Unreachable("offline"), NoSpace("full")], ids=str)
@pytest.mark.parametrize("method", ["make_folder", "create", "read", "replace", "move"])
def test_a_passing_failure_raises_and_leaves_nothing(store, clock, method, error):
    fail(store, [method], error)
    with pytest.raises(type(error)):
        probe(store, clock)
    assert not store.list(store.root)


def test_scratch_that_landed_without_an_answer_is_removed(store, clock):
    def make_folder(folder, name):
        MemoryStore.make_folder(store, folder, name)
        raise OutcomeUnknown("timed out")

    store.make_folder = make_folder
    with pytest.raises(OutcomeUnknown):
        probe(store, clock)
    assert not store.list(store.root)


def test_a_store_that_goes_offline_names_the_scratch_it_kept(store, clock):
    fail(store, ["move", "trash"], Unreachable("offline"))
    with pytest.raises(Unreachable) as raised:
        probe(store, clock)
    assert store.list(store.root)[0].name in raised.value.__notes__[0]


def test_the_lines_for_the_record_are_dated_and_untagged(store, clock):
    fail(store, ["replace"], Denied("[stated] a message\nof two lines"))
    first, second = probe(store, clock).lines()
    assert first.startswith("Probe of 2026-03-04. Worked: create, read, ")
    assert first.endswith("Did not work: edit in place. Could not be tried: conditional replace. Read lag was 0.0 s.")
    assert "2026-03-04" in second and "append-only" in second
    assert not set("[\n") & set(first + second)


def test_a_misspelt_capability_is_an_error_rather_than_a_no(store, clock):
    with pytest.raises(KeyError):
        probe(store, clock).can("edit")
