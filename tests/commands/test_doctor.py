"""What `doctor` finds, and what `--fix` repairs."""

import json
import re
import shutil
from itertools import count

import pytest

from memlib import BadInput, Library
from tests.backends.watched import Killed, kill, kill_at, once
from tests.commands.test_undo import edit
from tests.support import copy_sample, note, run, text, tree

ENTRY = re.compile(r"#### [^\n]*\n<!-- mem \w+ [^\n]*\n\n- first line\n.*?<!-- /mem \w+ -->\n", re.DOTALL)


def kinds(report):
    return [finding.kind for finding in report.findings]


def rewrite(path, change):
    path.write_text(change(text(path)), encoding="utf-8")


@pytest.fixture
def used(library):
    library.file("garden", long=["first line", "second line"], short=["Seeds: ordered", "Open: buy twine"])
    library.absorb()
    library.file("garden", long="third line", short="Seeds (now): sown", drop='"Open: buy twine" bought')
    library.absorb()
    return library


def test_a_fresh_library_and_ordinary_passes_give_no_finding_and_doctor_writes_nothing(memory, library):
    assert run("doctor").returncode == 0
    for day in range(5):
        library.file("garden", long=f"[stated] bed_height (now): {day}0 cm", short=f"Seeds (now): day {day}")
        library.absorb()
    before, done = tree(memory), run("doctor", "--fix", "--yes")
    assert (done.returncode, done.stdout, done.stderr, tree(memory)) == (0, "No findings.\n", "", before)


@pytest.mark.parametrize(
    "cut",
    [
        lambda record: ENTRY.sub("", record),
        lambda record: record.replace("- first line\n- second line\n", ""),
        lambda record: re.sub(r"(?s)#### [^\n]*\n[^\n]*\n\n- first line.*?second line\n", "", record),
    ],
    ids=["whole", "between its markers", "all but the last marker"],
)
def test_an_entry_cut_out_of_the_record_is_found_and_restored_only_once_agreed(memory, used, cut):
    path = memory / "01-long-term.md"
    rewrite(path, cut)
    for arguments in (["doctor"], ["doctor", "--fix"]):
        done = run(*arguments)
        assert (done.returncode, "01-long-term.md" in done.stdout, "first line" in text(path)) == (3, True, False)
    assert run("doctor", "--fix", "--yes").returncode == 0
    assert (text(path).count("- first line\n- second line\n"), text(path).count("- third line")) == (1, 1)


@pytest.mark.parametrize(("old", "new"), [("third line", "3rd line"), ("- second line\n", "")])
def test_a_persons_edit_of_an_entry_is_a_notice(memory, used, old, new):
    edit(memory / "01-long-term.md", old, new)
    report = used.doctor()
    assert (report.findings, ["edited" in notice.text for notice in report.notices]) == ([], [True])


def test_an_accepted_finding_stays_quiet_on_every_machine_and_is_not_fixed(memory, used, tmp_path):
    rewrite(memory / "01-long-term.md", lambda record: ENTRY.sub("", record))
    [finding] = json.loads(run("doctor", "--json").stdout)["findings"]
    with pytest.raises(BadInput, match="nonsense"):
        used.doctor(accept="nonsense")
    assert run("doctor", "--accept", finding["id"]).returncode == 0
    assert run("doctor", "--fix", "--yes", "-L", memory, env={"MEMLIB_HOME": str(tmp_path / "other")}).returncode == 0
    assert "first line" not in text(memory / "01-long-term.md")


def test_the_sample_has_a_note_that_was_archived_without_being_merged(tmp_path):
    memory = copy_sample(tmp_path / "sample")
    library = Library.open(memory)
    [unmerged] = [finding for finding in library.doctor().findings if finding.kind == "archived unmerged"]
    assert unmerged.text.endswith(": mem-2026-10-02T0815Z.md")
    assert "unresolved ID" not in kinds(library.doctor())
    library.absorb()
    assert "archived unmerged" not in kinds(library.doctor(fix=True, agree=True))
    assert text(memory / "01-long-term.md").count("The stopcock is behind the washing machine") == 1


def test_a_recent_note_moved_to_the_archive_with_its_state_goes_back_to_the_root(memory, used):
    name = used.file("boat", short="Mooring: paid").file
    (memory / name).rename(memory / "absorbed" / name.replace(".md", " by hand.md"))
    assert [finding.kind for finding in used.doctor(fix=True, agree=True).fixed] == ["archived unmerged"]
    assert used.absorb().items == {"boat": 1}


def test_a_note_missing_from_the_archive_is_found(memory, used):
    next((memory / "absorbed").glob("mem-*")).unlink()
    assert kinds(used.doctor()) == ["missing from archive"]


@pytest.mark.parametrize(
    "names", [["00-index.md"], ["01-long-term.md"], ["02-short-term.md"], ["00-index.md", "02-short-term.md"]], ids=str
)
@pytest.mark.parametrize("passes_kept", [0, 1])
def test_passes_are_applied_again_to_an_older_copy_and_its_edits_stay(memory, library, names, passes_kept):
    saved = []
    for lines in (
        {"short": ["Seeds: ordered", "Open: buy twine"]},
        {"short": "Seeds: sown"},
        {"drop": "Buy twine: done"},
    ):
        saved.append(tree(memory))
        library.file("garden", long=f"line {len(saved)}", **lines)
        library.absorb()
    for name in names:
        (memory / name).write_bytes(saved[passes_kept][name] + b"\nby hand\n")
    assert kinds(library.doctor()) == ["stale"] * len(names)
    assert library.doctor(fix=True, agree=True).findings == []
    record, state = text(memory / "01-long-term.md"), text(memory / "02-short-term.md")
    assert [record.count(f"- line {number}") for number in (1, 2, 3)] == [1, 1, 1]
    assert re.findall(r"- (Seeds: \w+|Open)", state) == ["Seeds: sown"]
    assert all("by hand" in text(memory / name) for name in names)
    library.file("garden", long="more")
    assert library.absorb().pass_id.startswith("0005")


def diverge(memory, tmp_path):
    """Two machines absorb and edit before they sync, and the sync client keeps both versions."""
    other = tmp_path / "other" / "Memory"
    shutil.copytree(memory, other)
    for folder, name in ((memory, "here"), (other, "there")):
        (folder / f"mem-2026-11-03T09{len(name):02d}Z.md").write_bytes(
            note(name, long=[f"said {name}"], short=[f"Open: {name}"])
        )
        Library.open(folder).absorb()
    edit(other / "01-long-term.md", "*(Who is who.)*", "- The neighbour has the spare key.")
    edit(other / "01-long-term.md", "third line", "third line, reworded")
    edit(other / "00-index.md", "## 3. Folders", "Ask before moving files.\n\n## 3. Folders")
    shutil.copytree(other / "absorbed", memory / "absorbed", dirs_exist_ok=True)
    for path in other.glob("0*.md"):
        shutil.copy(path, memory / f"{path.stem} (conflicted copy).md")


def is_folded(memory):
    record, state, index = (text(memory / name) for name in ("01-long-term.md", "02-short-term.md", "00-index.md"))
    lines = ("- said here", "- said there", "spare key", "third line, reworded", "- first line")
    assert [record.count(line) for line in lines] == [1] * 5
    assert record.index("## People") < record.index("spare key") < record.index("## Tooling")
    assert [state.count(item) for item in ("Open: here", "Open: there", "Seeds", "twine")] == [1, 1, 1, 0]
    assert index.count("Ask before moving files.") == 1
    return len(list((memory / "absorbed").glob("conflict-*"))) == 3


def test_conflict_copies_are_folded_in_and_archived(memory, used, tmp_path):
    diverge(memory, tmp_path)
    assert kinds(used.doctor()).count("conflict copy") == 3
    assert used.doctor(fix=True, agree=True).findings == []
    assert is_folded(memory)
    used.file("garden", long="more")
    assert used.absorb().pass_id


def test_a_repair_that_is_killed_again_and_again_is_completed(memory, used, watched, tmp_path):
    diverge(memory, tmp_path)
    for step in count(0, 3):
        try:
            assert watched(kill_at(step)).doctor(fix=True, agree=True).findings == []
            break
        except Killed:
            continue
    assert is_folded(memory)


def test_an_unfinished_pass_is_found_and_finished_even_on_a_file_that_has_gone_back(memory, library, watched):
    empty = (memory / "02-short-term.md").read_bytes()
    library.file("garden", short="Seeds: sown")
    library.absorb()
    library.file("boat", short="Mooring: paid")
    with pytest.raises(Killed):
        watched(once("before", "replace", "02-", kill)).absorb()
    (memory / "02-short-term.md").write_bytes(empty)
    assert kinds(library.doctor()) == ["unfinished pass"]
    assert library.doctor(fix=True).findings == []
    assert all(item in text(memory / "02-short-term.md") for item in ("Seeds: sown", "Mooring: paid"))


def test_a_subject_file_gets_a_row_and_a_missing_archive_is_made_without_asking(memory, library):
    (memory / "03-tide-app.md").write_text("# Tide app\n")
    (memory / "absorbed").rmdir()
    assert sorted(finding.kind for finding in library.doctor(fix=True).fixed) == ["no archive", "unrouted"]
    assert library.route("Tide app").file == "03-tide-app.md"


@pytest.mark.parametrize(
    ("damage", "words"),
    [(lambda path: path.unlink(), "missing"), (lambda path: path.rename(path.with_suffix(".gdoc")), "native document")],
)
def test_a_core_file_that_is_missing_or_converted_is_named_with_its_remedy(memory, library, damage, words):
    damage(memory / "02-short-term.md")
    [finding] = library.doctor(fix=True, agree=True).findings
    assert (finding.file, words in finding.text, bool(finding.remedy)) == ("02-short-term.md", True, True)


def test_a_fact_that_was_edited_in_a_conflict_copy_keeps_its_subject_and_one_value_is_the_latest(memory, library):
    library.file("boat", long="[stated] hull_colour: blue")
    library.absorb()
    (memory / "01-long-term (1).md").write_text(text(memory / "01-long-term.md").replace("blue", "navy"), "utf-8")
    assert library.doctor(fix=True, agree=True).findings == []
    assert [(fact.subject, fact.value, fact.earlier) for fact in library.facts().facts] == [("boat", "navy", ["blue"])]
    assert "hull_colour: blue" in text(memory / "01-long-term.md")


@pytest.mark.parametrize(("tag", "opening"), [("corrected", "**Corrected"), ("stated", "**Later value")])
def test_an_entry_is_restored_below_the_note_that_is_about_it(memory, library, tag, opening):
    for value in ("blue", "navy"):
        library.file("boat", long=f"[{tag}] hull_colour: {value}")
        library.absorb()
    path = memory / "01-long-term.md"
    rewrite(path, lambda record: re.sub(r"(?s)#### .*?<!-- /mem \w+ -->\n\n", "", record, count=1))
    assert library.doctor(fix=True, agree=True).findings == []
    assert re.findall(r"\*\*Corrected|\*\*Later value|colour: \w+", text(path)) == [
        "colour: navy",
        opening,
        "colour: blue",
    ]
    assert ("blue" in library.context().text) == (tag == "stated")
