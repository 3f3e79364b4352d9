"""Moving a subject into a file of its own."""

import json
import os
import re
import subprocess
import sys
from itertools import count

import pytest

from memlib import BadInput, Config, Library, MemlibError, TryLater
from memlib.format.encoding import read_text
from tests.backends.memory import MemoryStore
from tests.backends.watched import WRITES, Killed, Watched, kill, once
from tests.commands.test_undo import edit
from tests.emulators.services import EMULATORS, download, folder_in, named
from tests.support import MEMLIB, SAMPLES, FakeClock, copy_sample, run, text, tree

BY_HAND = """## Garden

The plot faces south.

### Soil

- Heavy clay.

## Record since

> **Correction, 2 March:** it was two,
> not three.

#### 2026-03-01 · Gardens compared

- Three plots were seen.

#### 2026-03-05 · Hose

- The garden tap is behind the shed.

#### 2026-03-09 · Compost

- [stated] compost: peat-free
"""


def absorb(library, subject, **blocks):
    library._clock.sleep(60)
    library.file(subject, **blocks)
    return library.absorb()


def findings(library, **options):
    return [each.kind for each in library.doctor(**options).findings if each.kind != "old probe"]


def ticked(plan):
    return [choice.title.split(" · ")[:2][-1] for choice in plan.entries if choice.moves]


def number(plan, word):
    return next(choice.number for choice in plan.entries if word in choice.title)


def record(memory):
    return "".join(read_text(path.read_bytes()) for path in sorted(memory.glob("0[13-9]*")))


@pytest.fixture
def grown(memory, watched):
    """A library with entries of both kinds. `versions` has its long-term file after each pass."""
    library = watched()
    edit(
        memory / "01-long-term.md", "## Record since\n\n*(Dated entries, added word for word by each pass.)*\n", BY_HAND
    )
    library.versions = [(memory / "01-long-term.md").read_bytes()]
    for subject, line in (
        ("garden", "bed_height: 30 cm"),
        ("boat", "mooring: B7"),
        ("the Garden", "bed_height: 45 cm"),
    ):
        absorb(library, subject, title=line, long=[f"[corrected] {line}", "```\n## People\n```"], short=f"Last: {line}")
        library.versions.append((memory / "01-long-term.md").read_bytes())
    return library


def test_the_list_ticks_what_is_clear_and_offers_what_is_likely(memory, grown):
    before = tree(memory)
    plan = grown.split("garden", dry_run=True)
    assert ticked(plan) == ["Garden", "Gardens compared", "bed_height: 30 cm", "bed_height: 45 cm"]
    assert [choice.title for choice in plan.entries if choice.why and not choice.moves] == ["2026-03-05 · Hose"]
    assert grown.split("garden", review=lambda _: None).pass_id is None
    assert tree(memory) == before


def test_after_a_split_the_subject_lives_in_its_file(memory, grown):
    before, state = text(memory / "01-long-term.md"), text(memory / "02-short-term.md")
    done = grown.split("garden")
    new, rest = text(memory / "03-garden.md"), text(memory / "01-long-term.md")
    assert (done.file, done.moved, done.notices) == ("03-garden.md", 4, [])
    assert BY_HAND.partition("\n\n#### 2026-03-05")[0] in new
    assert re.search(r"(?s)> \*\*Corrected .*?<!-- /mem \w+ -->", before)[0] in new
    assert not re.search(r"Correct(ed|ion,)|clay|\] bed_height|\n\n\n", rest) and "mooring" in rest
    assert text(memory / "02-short-term.md") == state
    assert "| 03 | `03-garden.md` | `03-garden.md` | when the work touches garden |" in grown.index().text
    assert '"format": 2' in grown.read(done.pass_id).text
    assert (grown.route("garden").file, findings(grown)) == ("03-garden.md", [])
    assert "45 cm" in grown.context().text and "] bed_height: 30" not in grown.context().text

    later = absorb(grown, "garden", long="[stated] bed_height (now): 60 cm")
    assert (later.entries, len(later.corrections)) == ({"03-garden.md": 1}, 1)
    assert text(memory / "03-garden.md").count("> **Corrected") == 2
    assert findings(grown) == []
    assert findings(Library.open(grown.copy(memory.parents[1] / "copy").location)) == []


def test_the_list_can_be_changed_and_stragglers_gathered_later(memory, grown):
    plan = grown.split("garden", dry_run=True)
    changes = {"add": [number(plan, "Compost")], "leave": [1, number(plan, "30 cm")]}
    assert ticked(grown.split("garden", **changes)) == ["Gardens compared", "Compost", "bed_height: 45 cm"]
    assert grown.split("garden", **changes).pass_id is None
    gathered = grown.split("garden")
    assert (gathered.is_new, ticked(gathered)) == (False, ["Garden", "bed_height: 30 cm"])
    assert text(memory / "03-garden.md").index("Heavy clay") < text(memory / "03-garden.md").index("## Record since")
    assert findings(grown) == []


def test_a_fact_that_the_move_would_put_behind_another_is_told_first(grown):
    absorb(grown, "garden", long="[stated] compost: bagged")
    plan = grown.split("garden", dry_run=True)
    assert "compost: peat-free" in grown.split("garden", add=[number(plan, "Compost")], dry_run=True).notices[0]


@pytest.mark.parametrize(
    ("subject", "file"),
    [
        ("The R&D, and sales | EU", "03-r-d-and-sales-eu.md"),
        ("C++", "03-c++.md"),
        ("../2027 Küche", "03-2027-küche.md"),
    ],
)
def test_an_empty_file_can_be_started_and_catches_no_other_subject(memory, library, subject, file):
    long_term = text(memory / "01-long-term.md")
    assert (library.split(subject).file, library.route(subject).file) == (file, file)
    assert {library.route(other).number for other in ("sales", "C", "2027")} == {1}
    assert text(memory / "01-long-term.md") == long_term


def test_what_cannot_be_split_is_refused(memory, grown):
    (memory / "07-boat.md").write_text("# Boat\n")
    before = tree(memory)
    for subject, options in [("People", {}), (" ", {}), ("boat", {}), ("garden", {"add": [99]})]:
        with pytest.raises(BadInput, match="Nothing was written"):
            grown.split(subject, **options)
    assert tree(memory) == before


def test_a_record_that_changes_while_the_user_thinks_is_not_split(memory, grown):
    def review(plan):
        edit(memory / "01-long-term.md", "Heavy clay", "Light clay")
        return [choice.number for choice in plan.entries if choice.moves]

    with pytest.raises(MemlibError, match="changed since it was listed"):
        grown.split("garden", review=review)
    assert not list(memory.glob("03*"))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_synced_library_keeps_its_encoding_and_ids_and_can_be_put_back(tmp_path, encoding):
    memory = copy_sample(tmp_path / "sample")
    for path in memory.glob("0*.md"):
        path.write_bytes(text(path).replace("\n", "\r\n").encode(encoding))
    before, library = tree(memory), Library.open(memory)
    assert ticked(library.split("kitchen")) == ["Worktop chosen"]
    entry = "#### 2026-09-28 · Worktop chosen · mem-2026-09-28T1840Z.md\r\n\r\n- [stated] worktop: oiled oak, 40 mm\r\n"
    assert (memory / "05-kitchen.md").read_bytes().decode(encoding).endswith(entry)
    assert "| 05 | `05-kitchen.md` | *(resolve by listing)* | when" in library.index().text
    library.undo()
    assert {name for name, data in before.items() if tree(memory)[name] != data} == {"00-index.md"}
    assert (library.route("kitchen").number, list(memory.glob("05*"))) == (1, [])


def test_the_row_fits_a_table_with_other_columns(memory, library):
    edit(memory / "00-index.md", "| # | File | ID | Read |", "| No. | When | File | Drive ID |")
    index = re.sub(r"(?m)^\| (0\d) \| (.*?) \| (.*?) \| (.*?) \|$", r"| \1 | \4 | \2 | \3 |", library.index().text)
    (memory / "00-index.md").write_text(index, encoding="utf-8")
    library.split("garden")
    assert "| 03 | when the work touches garden | `03-garden.md` | `03-garden.md` |" in library.index().text


@pytest.mark.parametrize(("traits", "finish"), [({}, "split"), ({"stable_ids": True, "exclusive_create": False}, "")])
def test_a_split_killed_at_any_step_is_finished_and_never_hides_its_text(traits, finish):
    def fresh():
        store = MemoryStore(**traits)
        for path in (SAMPLES / "connector-kept" / "Memory").glob("0*"):
            store.create(store.root, path.name, path.read_bytes())
        return store, Library(store, config, clock=FakeClock())

    def contents(library):
        files = (file for file in library.list() if file.role != "folder")
        return [
            (
                file.name,
                re.sub(r"0001-\w{6}|bytes \d+", "", library.read(file.name).text.replace(new_id(library), "ID")),
            )
            for file in files
        ]

    def new_id(library):
        return next(f"`{file.id}`" for file in library.list() if file.name == "05-worktop.md")

    def dying(step):
        calls = count()
        return lambda moment, operation, _: operation in WRITES and next(calls) == step and kill()

    config = Config()
    undisturbed = fresh()[1]
    undisturbed.split("worktop")
    for step in count():
        store, library = fresh()
        try:
            Library(Watched(store, dying(step)), config, clock=FakeClock()).split("worktop")
            break
        except Killed:
            assert library.context().text.count("oiled oak") >= 1, step
            if not finish:
                library.absorb()
            if finish or not library.index().routing[5:]:
                library.split("worktop")
        assert contents(library) == contents(undisturbed), step
    assert step >= 14


def test_the_new_file_is_verified_before_the_old_is_trimmed_and_is_searched_meanwhile(memory, grown, watched):
    events = []

    def watch(moment, operation, name):
        if moment == "before" and name[0] == "0" and (events or operation == "create") and operation != "stat":
            events.append((operation, name[:2]))
        if (operation, name[:2]) == ("replace", "00"):
            kill()

    with pytest.raises(Killed):
        watched(watch).split("garden")
    assert events == [("create", "03"), ("read", "03"), ("replace", "01"), ("read", "01"), ("replace", "00")]
    assert [hit.file for hit in grown.search("clay")] == ["03-garden.md"]
    assert findings(grown, fix=True) == []


def test_an_entry_edited_during_an_interrupted_split_keeps_the_edit(memory, grown, watched):
    with pytest.raises(Killed):
        watched(once("after", "create", "03-", kill)).split("garden")
    edit(memory / "01-long-term.md", "were seen.\n", "were seen.\n- And a fourth.\n")
    grown.absorb()
    assert "- Three plots were seen.\n- And a fourth." in text(memory / "01-long-term.md")
    assert record(memory).count("Heavy clay") == 1


@pytest.mark.parametrize("version", range(4))
def test_an_older_long_term_file_is_repaired_without_doubling(memory, grown, version):
    grown.split("garden")
    absorb(grown, "garden", long="[stated] bed_height: 60 cm")
    expected = sorted(line for line in record(memory).split("\n") if line and "Last absorbed" not in line)
    (memory / "01-long-term.md").write_bytes(grown.versions[version])
    with pytest.raises(TryLater):
        grown.absorb()
    assert findings(grown, fix=True, agree=True) == []
    assert sorted(line for line in record(memory).split("\n") if line and "Last absorbed" not in line) == expected


@pytest.mark.parametrize(
    "mishap", ["old index", "old index and record", "conflict copy", "emptied", "entries cut", "gone"]
)
def test_other_mishaps_after_a_split_are_repaired_with_each_line_once(memory, grown, mishap):
    index, new = (memory / "00-index.md").read_bytes(), memory / "03-garden.md"
    grown.split("garden")
    if mishap in ("old index", "old index and record", "gone"):
        (memory / "00-index.md").write_bytes(index)
    if mishap in ("old index and record", "gone"):
        (memory / "01-long-term.md").write_bytes(grown.versions[-1])
    if mishap == "conflict copy":
        (memory / "01-long-term (conflicted copy).md").write_bytes(grown.versions[-1])
    if mishap in ("emptied", "entries cut"):
        new.write_text("" if mishap == "emptied" else text(new).partition("## Garden")[0], encoding="utf-8")
    if mishap == "gone":
        new.unlink()
    assert findings(grown, fix=True, agree=True) == []
    for line in ("Heavy clay", "Three plots", "] bed_height: 30", "] bed_height: 45", "> **Corrected"):
        assert record(memory).count(line) == 1, line
        assert mishap == "gone" or line in text(new)
    assert grown.index().text.count("| 03 |") == (mishap != "gone")


def test_undo_goes_back_through_a_split_even_if_it_is_killed(memory, grown, watched):
    grown.split("garden")
    with pytest.raises(Killed):
        watched(once("after", "replace", "00-", kill)).undo()
    assert grown.undo().archived == [path.name for path in memory.glob("absorbed/undone-*-03-garden.md")] != []
    assert ((memory / "01-long-term.md").read_bytes(), findings(grown)) == (grown.versions[-1], [])
    grown.undo()
    assert (memory / "01-long-term.md").read_bytes() == grown.versions[-2]
    grown.split("garden")
    edit(memory / "03-garden.md", "Heavy clay", "Loam")
    with pytest.raises(MemlibError, match="edited since the split"):
        grown.undo()


def test_a_split_in_git_is_committed(tmp_path):
    library = Library.open(Library.init(f"git:{tmp_path / 'repository'}").location)
    library.file("garden", long="a line")
    library.absorb()
    assert library.split("garden").moved == 1
    assert "- a line" in library.read("03").text and findings(library) == []


def test_in_a_cloud_the_row_has_the_new_id(home, monkeypatch):
    with EMULATORS["drive"]() as cloud:
        for variable, value in cloud.environment.items():
            monkeypatch.setenv(variable, value)
        cloud.log_in(home / "memlib")
        project = cloud.files.add(cloud.root, "Notes").id
        library = Library.open(Library.init(cloud.location(project)).location)
        memory = folder_in(cloud, project, "Memory")
        library.file("garden", long="a line")
        library.absorb()
        library.split("garden")
        files, id = download(cloud, memory), cloud.store_id(named(cloud, memory, "03-garden.md").id)
        assert f"| `03-garden.md` | `{id}` |" in files["00-index.md"].decode()
        assert [name for name in files if name[0] == "0" and b"- a line" in files[name]] == ["03-garden.md"]
        assert findings(library) == []


def test_status_proposes_the_largest_subjects_once_the_start_up_read_is_too_large(memory, grown):
    assert grown.status().splits == []
    absorb(grown, "tide app", long="wave " * 25_000)
    edit(memory / "01-long-term.md", "were seen.", "seen " * 4000)
    status = grown.status()
    assert [(each.command, each.bytes // 1000) for each in status.splits] == [
        ("memlib split 'tide app'", 125),
        ("memlib split garden", 20),
    ]
    assert any("125 KB" in sign and "memlib split 'tide app'" in sign for sign in status.signs)


def test_the_command_writes_nothing_without_a_yes(memory, grown):
    before, listed = tree(memory), run("split", "garden")
    assert (listed.returncode, tree(memory)) == (1, before)
    assert "[ ]  3  2026-03-05 · Hose" in listed.stdout and "--yes" in listed.stderr
    assert json.loads(run("split", "garden", "--add", "3-4", "--leave", "1", "--yes", "--json").stdout)["moved"] == 5


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_at_a_terminal_the_list_is_changed_by_number(memory, grown):
    ours, theirs = os.openpty()
    os.write(ours, b"what\n1 3\nyes\n")
    done = subprocess.run([*MEMLIB, "split", "garden"], stdin=theirs, capture_output=True, timeout=60, check=False)
    os.close(ours), os.close(theirs)
    assert done.returncode == 0, done.stderr
    assert "garden tap" in text(memory / "03-garden.md") and "Heavy clay" in text(memory / "01-long-term.md")
