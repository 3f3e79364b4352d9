"""The standing instruction for an assistant that has only a file connector, and its briefing."""

import re
import shutil
from zipfile import ZipFile

from memlib import Library
from tests.emulators.services import EMULATORS, folder_in, named
from tests.support import copy_sample, run, text, tree


def test_the_command_prints_a_short_instruction_and_writes_the_same_as_a_skill(memory, tmp_path):
    done = run("install", "connector", "--output", tmp_path / "skill.zip")
    assert done.returncode == 0 and "given by name" in done.stderr
    assert "`project/Memory`" in done.stdout and "`briefing.md`" in done.stdout and "(ID" not in done.stdout
    assert "disableConversionToGoogleType" in done.stdout and len(done.stdout) < 1500
    with ZipFile(tmp_path / "skill.zip") as archive:
        assert done.stdout in archive.read("memlib-connector/SKILL.md").decode()


def test_the_instruction_has_a_cloud_librarys_real_ids_and_the_briefing_keeps_its_own(home, monkeypatch):
    with next(iter(EMULATORS.values()))() as cloud:
        for name, value in cloud.environment.items():
            monkeypatch.setenv(name, value)
        cloud.log_in(home / "memlib")
        project = cloud.files.add(cloud.root, "Notes").id
        Library.init(cloud.location(project))
        library, memory = Library.open(), folder_in(cloud, project, "Memory")
        instruction = library.install("connector").instruction
        library.file("garden", long="[stated] no pesticides")
        library.absorb()
        files = [named(cloud, memory, name) for name in ("briefing.md", "00-index.md", "01-long-term.md")]
        assert b"no pesticides" in files[0].data and f"(ID `{memory}`)" in instruction
        assert all(f"`{file.name}` (ID `{file.id}`)" in instruction for file in files)


def test_through_a_synced_folder_the_ids_come_from_the_index(tmp_path):
    instruction = Library.open(copy_sample(tmp_path / "Noor")).install("connector").instruction
    assert "`Noor/Memory` (ID `1Ly6Re1OjD4nHa8cKt3WsBv7uMg0pXiQz`)" in instruction
    assert "`01-long-term.md` (ID `1hQx7LmA0c9vTtR2kEwB5nYd3sUuP8oZa`)" in instruction
    assert len(instruction) < 1500 - 2 * len(" (ID `1hQx7LmA0c9vTtR2kEwB5nYd3sUuP8oZa`)"), "no room for two more IDs"


def test_a_note_in_the_instructions_form_is_absorbed_and_reaches_the_briefing(library, memory):
    form = re.search(r"```\n(.*?)```", library.install("connector").instruction, re.DOTALL)[1]
    (memory / "mem-2020-03-01T0930Z.md").write_bytes(form.replace("SUBJECT", "garden").encode())
    assert library.absorb().notices == []
    assert "4 Quay Road" in text(memory / "01-long-term.md") and "renew the passport" in text(memory / "briefing.md")


def test_a_dry_run_writes_nothing_and_uninstalling_takes_everything_back(library, memory, home):
    before = tree(memory)
    assert len(library.install("connector", dry_run=True).changes) == 2
    assert tree(memory) == before and not list(home.rglob("*.zip"))
    library.install("connector")
    assert Library.uninstall("connector", dry_run=True).changes and (memory / "briefing.md").exists()
    Library.uninstall("connector")
    assert tree(memory) == before and not list(home.rglob("*.zip"))


def test_somebodys_own_briefing_is_neither_used_nor_removed(library, memory):
    (memory / "briefing.md").write_text("mine")
    assert "briefing.md" not in library.install("connector").instruction
    Library.uninstall("connector")
    assert text(memory / "briefing.md") == "mine"


def test_uninstalling_works_when_the_library_is_gone(library, memory, home):
    library.install("connector")
    shutil.rmtree(memory)
    assert "not found" in Library.uninstall("connector").notices[0] and not list(home.rglob("*.zip"))
