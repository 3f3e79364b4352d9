"""A second import adds only what is new, whatever has happened in between."""

import shutil

import pytest

from memlib import Library
from memlib.format.addendum import MAX_NOTE_BYTES
from tests.backends.watched import Killed, kill, once
from tests.commands.importers.sources import database, entity, filed, json_lines, waiting, write
from tests.support import text, tree

NOTES = {
    "children.md": "# Mia\n\n- No nuts\n\n# Leo\n\n- No nuts\n- Rest\n- Run\n- Rest\n\n```\nfenced\n\n```\n",
    "2026-01-01.md": "Watered the ferns.\n",
    "2026-01-02.md": "Watered the ferns.\n",
    "memory.jsonl": json_lines(entity("Mira | C#", "Keeps bees\n\n## and hens")),
}


@pytest.fixture
def notes(tmp_path):
    return write(tmp_path / "notes", NOTES)


def test_a_second_import_adds_nothing(library, memory, notes, tmp_path, monkeypatch):
    assert library.import_path(notes).added == 10

    def adds_nothing(path):
        before = tree(memory)
        return Library.open(memory).import_path(path).added == 0 and tree(memory) == before

    assert adds_nothing(notes)
    library.absorb()
    assert adds_nothing(notes)
    monkeypatch.setenv("MEMLIB_HOME", str(tmp_path / "another machine"))
    assert adds_nothing(shutil.copytree(notes, tmp_path / "backup", copy_function=shutil.copy))
    assert adds_nothing(notes / "2026-01-02.md")
    assert adds_nothing(shutil.copy(notes / "children.md", tmp_path / "copy (1).md"))
    for path in memory.glob("absorbed/mem-*"):
        path.unlink()
    assert adds_nothing(notes)


def test_a_line_deleted_from_the_record_does_not_return(library, memory, notes):
    library.import_path(notes)
    library.absorb()
    write(memory, {"01-long-term.md": text(memory / "01-long-term.md").replace("- Run\n", "")})
    assert library.import_path(notes).added == 0


def test_a_source_that_has_grown_is_shown_once_as_it_stands(library, tmp_path):
    path = write(tmp_path, {"shed.md": "Painted green.\n\n- Tools\n  - saw\n- Oiled\n"}) / "shed.md"
    library.import_path(path)
    library.absorb()
    write(tmp_path, {"shed.md": "Painted green.\nand dry\n\n- Tools\n  - saw\n  - awl\n- Oiled\n- Swept\n"})
    result = library.import_path(path)
    assert (result.added, result.known, result.superseded) == (3, 1, ["Painted green.", "Tools"])
    shown = library.context().text
    assert [shown.count(words) for words in ("Painted", "and dry", "saw", "awl", "Oiled", "Swept")] == [1] * 6
    assert library.import_path(path).added == 0


def test_a_value_that_returns_is_current_again(library, tmp_path):
    path = database(tmp_path / "facts.db", "CREATE TABLE facts (key PRIMARY KEY, value, created_at);")
    for day, value in enumerate(["sencha", "assam", "sencha"], 1):
        library.import_path(database(path, f"REPLACE INTO facts VALUES ('tea', '{value}', '2026-04-0{day}');"))
    assert [(each.value, *each.earlier) for each in library.facts().facts] == [("sencha",)]


@pytest.mark.parametrize("moment", ["before", "after"])
def test_an_import_that_was_killed_is_completed(watched, memory, notes, moment, monkeypatch):
    monkeypatch.setattr("memlib.commands.importers.addenda._ROOM", 300)
    with pytest.raises(Killed):
        watched(once(moment, "create", "mem-2026-11-03T0915", kill)).import_path(notes)
    assert 0 < watched().import_path(notes).added < 10
    stored = "".join(filed(memory).values())
    assert [stored.count(words) for words in ("Watered", "No nuts", "Keeps bees")] == [2, 2, 1]


def test_thousands_of_records_make_one_addendum(library, memory, tmp_path):
    script = """
        CREATE TABLE facts AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
        SELECT 'shelf_' || i AS key, 'full' AS value, date('2022-01-01', i || ' days') AS created_at FROM n;
    """
    assert library.import_path(database(tmp_path / "facts.db", script)).added == 1000
    assert len(waiting(memory)) == 1


def test_a_paragraph_over_the_size_limit_is_split_and_kept(library, memory, tmp_path):
    words = "縫" * 999 + " "
    path = write(tmp_path, {"long.md": words * 400}) / "long.md"
    assert len(library.import_path(path).addenda) == 2
    assert all(path.stat().st_size <= MAX_NOTE_BYTES for path in memory.glob("mem-*"))
    assert filed(memory)["long"].count(words.strip()) == 400


def test_a_dry_run_writes_nothing(library, memory, notes, home):
    before = tree(memory), tree(home)
    result = library.import_path(notes, dry_run=True)
    assert (result.added, result.subjects["journal"], result.addenda) == (10, 2, [])
    assert (tree(memory), tree(home)) == before
