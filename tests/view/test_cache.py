"""A view that was cached says what a new one says, whatever has happened to the library or to the cache."""

import os
import shutil
from array import array
from contextlib import contextmanager

import pytest

from memlib import Library
from memlib.format.record import Record
from memlib.local import folders
from memlib.view import cache, catalogue, concordance
from memlib.view.claims import Claims
from memlib.view.facts import Facts
from memlib.view.lines import UNPLACED, record_lines
from memlib.view.related import with_later
from memlib.view.root import Root
from memlib.view.statements import carried_statements, item_statements, record_statements
from memlib.view.view import View
from tests.support import tree
from tests.view.life import LONG, Life
from tests.view.test_histories import OWNERS, History

WORDS = ("allergy", "defect", "rudder", "peanuts", "varnish", "mooring", "teacher", "5 mg", "10 mg", "from 9 May 2024")


@pytest.fixture(autouse=True)
def always_cached(monkeypatch):
    """A small library is cached like a large one, in many parts, and has words that are too common."""
    monkeypatch.setattr(cache, "WORTH_CACHING", 0)
    monkeypatch.setattr("memlib.format.record._ENDS_A_PART", tuple("01234567"))
    monkeypatch.setattr(concordance, "COMMON", 4)
    monkeypatch.setattr(concordance, "MOST_FRESH", 1000)


@contextmanager
def uncached():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "WORTH_CACHING", float("inf"))
        yield


def cached_files():
    return sorted(path for path in folders.VIEWS.path().rglob("*") if path.is_file())


def reads(life):
    library, view = life.library, View(Root(life.store), life.clock.now())
    asked = [(each.text, each.lines) for each in library.review().questions]
    return view.statements, asked, library.facts(), library.context(900).text, library.context(2500).text


def by_definition(life):
    """What is current, worked out from every line at once, as if nothing could be kept."""
    view = View(Root(life.store), life.clock.now())
    core, routing = view.core, view.core.routing
    files = {number: (core.files[number].name, Record(core.lines(number)).items) for number in core.records}
    stored = [line._replace(place=place) for place, line in enumerate(record_lines(files))]
    lines = [*stored, *view.waiting_lines]
    facts = Facts(lines, routing, Claims(lines, routing, view.waiting_lines).superseded, view.now.date())
    assert [*map(view.facts.has_ended, lines)] == [*map(facts.has_ended, lines)] and view.facts.every == facts.every
    shown = [*record_statements(lines, facts), *item_statements(view.state, facts.answers)]
    refs = {each.ref for statement in shown for each in statement.with_values()}
    shown += (each for each in carried_statements(core, view.state, facts.answers) if each.ref not in refs)
    return with_later(sorted(shown, key=lambda each: each.place), routing, facts.answers)


class RoughHistory(History):
    """A history in which lines share words, a person edits the record, and the cache is damaged."""

    def step(self):
        self.pick([super().step] * 5 + [self.chat] * 3 + [self.library.absorb, self.edit, self.damage])()

    def chat(self):
        line = f"{self.pick(['[stated] ', ''])}The {' '.join(self.random.sample(WORDS, 2))}"
        fact = f"[stated] {self.pick(WORDS[:3])}{self.pick(['', ' (now)'])}: {self.pick(WORDS[3:])}"
        self.life.file(self.pick(list(OWNERS)), **{self.pick(["long", "long", "short"]): [line, fact]})

    def edit(self):
        lines = self.life.text(LONG).split("\n")
        at = self.random.randrange(8, len(lines))
        new = self.pick([[], ["## People", "### Mia"], ["- The rudder 5 mg"], [self.pick(lines)], ["```"]])
        lines[at : at + (not new)] = new
        (self.life.memory / LONG).write_bytes("\n".join(lines).encode())

    def damage(self):
        for path in self.random.sample(cached_files(), min(len(cached_files()), 4)):
            data = path.read_bytes()
            at = self.random.randrange(len(data) + 1)
            path.write_bytes(self.pick([data[:at], data[:at] + b"?" + data[at + 1 :], b""]))
            if self.random.random() < 0.3:
                path.unlink()

    def absorb(self):
        self.library.absorb()

    upkeep = absorb


def check_history(seed, memory, steps):
    history = RoughHistory(seed, memory)
    for _ in range(steps):
        history.step()
        cached = reads(history.life)
        with uncached():
            assert cached == reads(history.life)
            assert cached[0] == by_definition(history.life)
    return cached[0]


@pytest.mark.seeds(1, thorough=2)
def test_over_a_random_history_cached_reads_equal_uncached_ones_and_the_definition(seed, memory):
    statements = check_history(seed, memory, steps=30)
    assert any(each.later for each in statements) and any(each.place != UNPLACED for each in statements)
    assert len(cached_files()) > 8


@pytest.fixture
def life(memory):
    life = Life(memory)
    for number in range(12):
        life.file("garden", long=[f"Bed {number} is dug", f"[stated] crop_{number}: leeks"])
    life.library.absorb()
    reads(life)
    return life


@pytest.fixture
def parsed(monkeypatch):
    """The number of lines in each part of a record that was parsed."""
    sizes = []
    monkeypatch.setattr(catalogue, "Record", lambda lines, start: sizes.append(len(lines)) or Record(lines, start))
    return sizes


def test_a_new_note_parses_none_of_the_record_and_a_pass_only_its_end(life, parsed):
    life.file("garden", long=["[stated] crop_3 (now): kale", 'Bed 4 is paved (supersedes: "Bed 4 is dug")'])
    shown = life.library.context().text
    assert "kale" in shown and "- Bed 4 is dug" not in shown and not parsed

    life.library.absorb()
    assert life.library.context().text.partition("\n\n")[2] == shown.partition("\n\n")[2]
    assert 0 < sum(parsed) < life.text(LONG).count("\n")


def test_a_hand_edit_of_the_same_size_shows_at_once_and_the_old_words_leave_the_cache(life):
    life.edit(LONG, "Bed 7 is dug", "Bed 7 is wet")
    assert "Bed 7 is wet" in life.library.context().text
    assert not any(b"Bed 7 is dug" in data for data in tree(folders.VIEWS.path()).values())


def test_forget_clears_the_cache_of_a_library_that_has_moved_too(life, tmp_path):
    moved = Library.open(shutil.copytree(life.memory, tmp_path / "moved" / "Memory"))
    moved.context()
    assert sum(b"Bed 7 is dug" in path.read_bytes() for path in cached_files()) >= 2
    moved.forget(text="Bed 7 is dug", agree=True)
    assert not any(b"Bed 7 is dug" in path.read_bytes() for path in cached_files())


def test_the_cache_of_another_build_is_not_read_and_is_deleted(life, parsed, monkeypatch):
    before, old = reads(life), cached_files()
    monkeypatch.setattr(cache, "_build", lambda: "another")
    assert reads(life) == before
    assert parsed and not any(path.exists() for path in old)


def test_a_cache_that_cannot_be_written_is_done_without(life):
    before = reads(life)
    shutil.rmtree(folders.VIEWS.path())
    folders.VIEWS.path().write_bytes(b"in the way")
    assert reads(life) == before


def test_a_planted_file_runs_no_code(tmp_path):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    kept = cache.Cache(tmp_path / "library" / "build")
    kept.save("columns", "1", Planted())
    assert kept.get("columns", "1", lambda: "worked out") == "worked out" and not (tmp_path / "ran").exists()


def test_columns_of_any_width_and_length_are_loaded_as_they_were_saved(tmp_path):
    numbers = {"q": [-(2**63), 7], "I": [], "Q": [2**64 - 1, 0, 3], "B": [1]}
    kept = cache.Cache(tmp_path / "library" / "build")
    kept.save("columns", "1", {code: memoryview(array(code, each)) for code, each in numbers.items()})
    assert {code: list(each) for code, each in kept.load("columns", "1").items()} == numbers


def test_all_that_is_saved_can_be_loaded(life, monkeypatch):
    life.file("garden", short="Leeks: sown", long="[stated] The crop 3 is kale now")
    reads(life)
    monkeypatch.setattr(cache.Cache, "save", lambda _, name, *rest: pytest.fail(f"{name} was worked out again"))
    life.library.context(2500), life.library.facts(), life.library.review()


def test_two_lines_that_have_one_reference_by_chance_are_both_shown(memory, monkeypatch):
    monkeypatch.setattr("memlib.view.lines.reference", lambda *_: "a1aaaa")
    life = Life(memory, eager=True)
    life.file("garden", long=["The hose leaks", "The shed is locked"])
    assert {"- The hose leaks", "- The shed is locked"} <= {each.text for each in life.statements()}
