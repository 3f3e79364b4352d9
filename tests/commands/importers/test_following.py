"""Importing again follows the source, and supersedes nothing on a guess."""

import os
import shutil
from pathlib import Path

import pytest

from memlib import Library
from memlib.local import platforms
from tests.commands.importers.folders import lay_out
from tests.commands.importers.sources import archive, current, entity, json_lines, write
from tests.support import text, tree

SAMPLE = Path(__file__).parents[2] / "samples/imported"
PORT = "## Servers\n- Dev port: {}\n- Runs on the mini\n- Restarts at night\n"


def texts(library):
    return sorted(line.text[2:] for line in current(library))


@pytest.fixture(params=["waiting", "absorbed"])
def import_files(request, library, tmp_path):
    """Writes files into one folder and imports it, with or without a pass in between."""

    def run(files):
        result = library.import_path(lay_out(tmp_path / "notes", files))
        if request.param == "absorbed":
            library.absorb()
        return result

    return run


def test_a_changed_line_is_superseded_and_may_return(library, memory, import_files):
    import_files({"MEMORY.md": PORT.format(3100)})
    for old, new in (3100, 4800), (4800, 3100), (3100, 4800):
        result = import_files({"MEMORY.md": PORT.format(new)})
        assert (result.added, result.known, result.superseded) == (1, 2, [f"Dev port: {old}"])
        assert texts(library) == [f"Dev port: {new}", "Restarts at night", "Runs on the mini"]
    assert not import_files({}).addenda
    library.absorb()
    assert "is superseded by “Dev port: 4800”" in text(memory / "01-long-term.md")
    assert [hit.text for hit in library.search("port") if not hit.superseded] == ["- Dev port: 4800"]
    assert not library.doctor().findings


def test_a_deleted_file_is_missed_from_another_sandbox_of_the_machine(tmp_path, import_files, monkeypatch):
    import_files({"boat.md": "- Blue\n- Leaks", "car.md": "Sold"})
    (tmp_path / "notes/car.md").unlink()
    monkeypatch.setattr("os.readlink", lambda path, read=os.readlink: "pid:[1]" if "/ns/" in str(path) else read(path))
    platforms.pid_space_id.cache_clear()
    try:
        assert import_files({}).superseded == ["Sold"]
    finally:
        platforms.pid_space_id.cache_clear()


def test_a_line_or_a_file_that_has_left_is_superseded(library, tmp_path, import_files):
    rest = {"2025-01-01.md": "Swam", "2025-01-02.md": "Swam", "2025-01-03.md": "Rowed", "2025-01-04.md": "Slept"}
    import_files({"boat.md": "- Blue\n- Leaks", "car.md": "Sold", "plan.md": "Use tape", **rest})
    (tmp_path / "notes/car.md").unlink()
    (tmp_path / "notes/2025-01-03.md").unlink()
    changed = {"boat.md": "- Blue", "2025-01-02.md": "", "plan.md": "---\nsuperseded_by: disks\n---\nUse tape"}
    result = import_files(changed | {"archive/2025-01-03.md": "Rowed"})
    assert sorted(result.superseded) == ["Leaks", "Sold", "Swam", "Use tape"]
    assert texts(library) == ["Blue", "Rowed", "Slept", "Swam"]
    import_files({"plan.md": "Use tape"})
    assert "Use tape" in texts(library)


def test_a_line_added_under_a_lead_in_keeps_it(library, import_files):
    import_files({"boat.md": "Never:\n- Wash it\n"})
    import_files({"boat.md": "Never:\n- Wash it\n- Sand it\n"})
    assert [line.heading for line in current(library)] == ["Never", "Never"]


def test_what_cannot_be_read_or_was_not_asked_for_supersedes_nothing(library, tmp_path, import_files):
    graph = json_lines(entity("Mira", "Keeps bees"), entity("Ulla", "Keeps hens"))
    import_files({"boat.md": "Blue", "deep/car.md": "Red", "memory.jsonl": graph})
    before = texts(library)
    assert not import_files({"boat.md": b"\x89PNG\r\n\x1a\n\0\0", "memory.jsonl": graph[:-20]}).superseded
    assert not library.import_path(tmp_path / "notes/deep").addenda
    assert texts(library) == before


def test_a_line_that_the_user_has_ended_or_filed_is_left_alone(library, import_files):
    library.file("boat", long="Sails well")
    import_files({"boat.md": "- Blue\n- Leaks\n- Sails well"})
    library.file(drop=next(line.ref for line in current(library) if "Leaks" in line.text))
    assert not import_files({"boat.md": "- Blue\n- Leaks"}).addenda
    assert texts(library) == ["Blue", "Sails well"]


def test_forgotten_words_neither_return_nor_end_their_line(library, memory, import_files):
    import_files({"Elm Row.md": "- Has a porch", "home.md": "- Lives at Elm Row with a cat\n- Rents"})
    library.forget(text="Elm Row", agree=True)
    assert not import_files({}).addenda
    assert b"Elm Row" not in b"".join(tree(memory).values())


def test_another_folder_of_the_same_name_supersedes_nothing(library, tmp_path):
    library.import_path(write(tmp_path / "one/memory", {"MEMORY.md": PORT.format(3100)}))
    result = library.import_path(write(tmp_path / "two/memory", {"MEMORY.md": PORT.format(4800)}))
    assert not result.superseded and {"Dev port: 3100", "Dev port: 4800"} < set(texts(library))
    [ref] = [line.ref for line in current(library) if "3100" in line.text]
    assert f"“Dev port: 3100” (ref {ref})" in result.notices[0]


def test_a_source_that_has_moved_is_followed_and_its_backup_is_not(library, tmp_path):
    first = lay_out(tmp_path / "first", {"MEMORY.md": PORT.format(3100)})
    backup = shutil.copytree(first, tmp_path / "backup")
    library.import_path(first)
    moved = write(first.rename(tmp_path / "moved"), {"MEMORY.md": PORT.format(4800)})
    assert library.import_path(moved).superseded == ["Dev port: 3100"]
    library.import_path(backup)
    assert [each for each in texts(library) if "port" in each] == ["Dev port: 4800"]


def test_a_dry_run_names_what_would_be_superseded(library, memory, tmp_path):
    library.import_path(archive(tmp_path / "notes.zip", {"a.md": "Blue", "b.md": "Red"}))
    before = tree(memory)
    assert library.import_path(archive(tmp_path / "notes.zip", {"a.md": "Blue"}), dry_run=True).superseded == ["Red"]
    assert tree(memory) == before


def copied(tmp_path, library):
    return Library.open(shutil.copytree(SAMPLE / library, tmp_path / "kept")), shutil.copytree(
        SAMPLE / "notes", tmp_path / "notes"
    )


def test_a_library_imported_into_without_marks_gets_no_doubles(tmp_path):
    library, notes = copied(tmp_path, "unmarked")
    result = library.import_path(notes)
    assert (result.added, result.notices) == (0, [])
    assert result.superseded == ["Backups are on tape"]
    assert not library.import_path(notes).addenda

    write(notes, {"boat.md": text(notes / "boat.md").replace("berth 9", "berth 12").replace("saw\n", "saw\n  - awl\n")})
    result = library.import_path(notes)
    assert (result.added, result.superseded) == (2, ["Tools"])
    assert "“Moored at berth 9”" in result.notices[0] and "1 line" in result.notices[0]


def test_the_first_marked_imports_keep_opening(tmp_path):
    library, notes = copied(tmp_path, "marked")
    lines = {line.text: (line.subject, str(line.time.date()), line.imported.role) for line in current(library)}
    assert lines["- Saw a heron"] == ("journal", "2025-03-17", "log")
    assert lines["- How the kiln is fired"] == ("kiln-notes", "2026-03-09", "summary")
    assert "- Backups are on tape" not in lines
    assert library.import_path(notes).added == 0
