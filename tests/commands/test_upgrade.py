"""`upgrade`: its steps on libraries that were kept by hand, or are of format 1."""

import json
import re
import shutil
from datetime import UTC, datetime
from itertools import count

import pytest

from memlib import Config, Library, MemlibError
from memlib.backends import open_store
from memlib.format.document import Document
from memlib.format.index import Index
from memlib.templates import EXAMPLE, OUTDATED_INDEX, lines_of
from tests.backends.memory import MemoryStore
from tests.backends.watched import WRITES, Killed, Watched, kill, once
from tests.support import SAMPLES, FakeClock, copy_sample, note, run, sample_in, text, tree

CORE = INDEX, LONG, SHORT = "00-index.md", "01-long-term.md", "02-short-term.md"
DECEMBER = datetime(2026, 12, 20, 9, 0, tzinfo=UTC)
MARCH = datetime(2026, 3, 12, 9, 0, tzinfo=UTC)


@pytest.fixture
def v1(tmp_path):
    return shutil.copytree(SAMPLES / "v1-kept", tmp_path / "apiary") / "Memory"


@pytest.fixture
def opened(home):
    return lambda memory, watch=lambda *_: None: Library(
        Watched(open_store(str(memory), home), watch), Config(), clock=FakeClock(DECEMBER)
    )


def outcomes(result):
    return {step.number: step.outcome for step in result.steps}


def without_addenda(memory):
    for path in memory.glob("mem-*"):
        path.unlink()


def test_a_v1_library_goes_through_all_eight_steps_once(v1, opened):
    addenda = {path.name: path.read_bytes() for path in v1.rglob("mem-*")}
    result = opened(v1).upgrade()
    assert outcomes(result) == dict.fromkeys((1, 2, 3, 5, 6, 8), "done") | {
        4: "left to you",
        7: "already so",
        9: "left to you",
        10: "left to you",
    }
    assert result.steps[3].command.startswith("memlib install CLIENT -L ")
    protocol = text(v1 / INDEX).partition("## II.")[0]
    assert "count the addenda" in protocol
    assert 'says "memory"' in protocol
    assert "`## -> long | garden`" in text(v1 / INDEX)
    assert "Only memlib absorbs" not in text(v1 / INDEX)
    assert "`[inferred]` marks" in text(v1 / LONG).partition("## Who")[0]
    assert "\n## Carried up from state notes\n" in text(v1 / SHORT)
    assert text(v1 / LONG).count("Upgraded to v2 on 2026-12-20") == 1
    assert addenda.items() <= tree(v1 / "absorbed").items()
    assert [row.kind for row in Index(text(v1 / INDEX).split("\n")).passes] == ["absorb", "upgrade", "absorb"]
    report = opened(v1).doctor()
    assert (report.findings, ["memlib upgrade" in each.text for each in report.notices]) == ([], [True])

    after = tree(v1)
    again = opened(v1).upgrade()
    assert not again.changed
    assert "done" not in outcomes(again).values()
    assert tree(v1) == after


def test_a_record_that_a_person_removed_is_not_filed_again(v1, opened):
    opened(v1).upgrade()
    (v1 / LONG).write_bytes(re.sub(rb"- Upgraded to v2.*", b"", (v1 / LONG).read_bytes()))
    assert not opened(v1).upgrade().changed


def test_a_hand_kept_v2_library_is_adopted_only_with_a_yes(tmp_path, opened):
    memory = copy_sample(tmp_path / "noor")
    before, shown = tree(memory), []
    assert "memlib upgrade" in Library.init(memory).notices[0]
    declined = opened(memory).upgrade(agree=lambda section: shown.append(section))
    assert declined.steps[-1].command == "memlib upgrade --yes"
    assert tree(memory) == before

    result = opened(memory).upgrade(agree=True)
    assert [number for number, outcome in outcomes(result).items() if outcome == "done"] == [1, 8, 9, 10]
    assert len(result.held) == 2
    assert all(paragraph in text(memory / INDEX) for paragraph in shown[0].split("\n\n"))
    assert "Only memlib absorbs" in shown[0]
    assert "## -> long | " in shown[0]
    assert not re.search(r"section \d", shown[0])
    assert {finding.kind for finding in opened(memory).doctor().findings} == {"held", "archived unmerged"}
    assert not opened(memory).upgrade(agree=True).changed
    assert Library.init(memory).notices == []


def test_a_library_that_init_built_has_nothing_to_do(memory, library):
    library.file("garden", long=["a line"])
    before = tree(memory)
    assert not library.upgrade(agree=True).changed
    assert library.upgrade(dry_run=True).diff == ""
    assert tree(memory) == before


def test_a_large_start_up_read_is_left_to_the_user(v1, opened):
    with (v1 / LONG).open("ab") as file:
        file.write(b"\n## Notes\n\n" + b"x" * 140_000 + b"\n")
    assert opened(v1).upgrade().steps[6].command.startswith("memlib status -L ")
    assert not list(v1.glob("03*"))


SAVED = {
    "crlf and bom": lambda t: t.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda t: t.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda t: (t + "\nCafé.\n").encode("cp1252"),
    "mixed line ends": lambda t: t.replace(".\n", ".\r\n").encode(),
    "no last line end": lambda t: t.rstrip().encode(),
    "underlined headings": lambda t: re.sub(r"(?m)^## (.*)", r"\1\n-----", t).encode(),
    "first-level headings": lambda t: t.replace("\n## ", "\n# ").encode(),
    "bold for headings": lambda t: re.sub(r"(?m)^#+ (.*)", r"**\1**", t).encode(),
    "no blank lines": lambda t: t.replace("\n\n", "\n").encode(),
    "the protocol last, and no log": lambda t: t.partition("## II.")[0].encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_peoples_lines_keep_their_bytes_however_the_files_are_kept(v1, opened, save):
    without_addenda(v1)
    for name in CORE:
        (v1 / name).write_bytes(save(text(v1 / name)))
    before = {name: Document.of((v1 / name).read_bytes()) for name in CORE}
    opened(v1).upgrade(agree=True)
    for name, old in before.items():
        new = Document.of((v1 / name).read_bytes())
        assert new.encoding == old.encoding
        rest = iter(new.text.splitlines(keepends=True))
        kept = (line for line in old.text.splitlines(keepends=True) if "Last absorbed" not in line)
        assert all(any(other.startswith(line) for other in rest) for line in kept), name
    lines = Document.of((v1 / INDEX).read_bytes()).lines
    assert "<!-- memlib library format 2 -->" in lines[:20]
    assert Index(lines).pointers == Index(before[INDEX].lines).pointers
    assert "count the addenda" not in "\n".join(lines).partition("## Absorption Log")[2].partition("\n#")[0]
    long_term = "\n".join(Document.of((v1 / LONG).read_bytes()).lines)
    assert long_term.index("`[inferred]` marks") < long_term.index("four hives")
    assert opened(v1).doctor().findings == []
    assert not opened(v1).upgrade(agree=True).changed


def test_an_open_fence_that_the_example_would_close_is_refused(v1, opened):
    without_addenda(v1)
    (v1 / INDEX).write_bytes((v1 / INDEX).read_bytes().replace(b"## III.", b"```\n\n## III."))
    before = tree(v1)
    with pytest.raises(MemlibError, match="code fence"):
        opened(v1).upgrade(agree=True)
    assert tree(v1) == before


def contents(store):
    """Every name, and the core files without the IDs of passes and the times, which waiting moves."""
    entries = [*store.list(store.root), *store.list(store.find(store.root, "absorbed")[0].id)]
    core = [store.read(entry, 10**6).data for name in CORE for entry in store.find(store.root, name)]
    names = sorted((entry.parent == store.root, entry.name[:9]) for entry in entries)
    return names, [re.sub(rb"(000\d-|mem )\w+|T09:[\d:.]+|bytes \d+", b"", data) for data in core]


def kill_at_write(step):
    """Kills after the nth write. A kill at any instant up to the next write leaves the same files."""
    writes = count()
    dead = []

    def watch(moment, operation, _):
        if dead or (moment == "after" and operation in WRITES and next(writes) == step):
            dead.append(True)
            kill()

    return watch


@pytest.mark.parametrize(
    ("sample", "now", "traits", "writes"),
    [
        ("v1-kept", DECEMBER, {"stable_ids": False}, 25),
        ("v1-kept", DECEMBER, {"stable_ids": True, "exclusive_create": False}, 25),
        ("released/guessed", MARCH, {"stable_ids": False}, 10),
    ],
    ids=str,
)
def test_an_upgrade_killed_after_any_write_is_completed_by_a_rerun(sample, now, traits, writes):
    config = Config()

    def upgrade(store):
        Library(store, config, clock=FakeClock(now)).upgrade(agree=True)
        return store

    expected = contents(upgrade(sample_in(MemoryStore(**traits), sample)))
    for step in count():
        store = sample_in(MemoryStore(**traits), sample)
        try:
            upgrade(Watched(store, kill_at_write(step)))
        except Killed:
            assert contents(upgrade(store)) == expected, f"killed at step {step}"
        else:
            break
    assert step > writes


def test_a_plain_absorb_finishes_the_pass_and_the_next_upgrade_records_it(v1, opened):
    without_addenda(v1)
    with pytest.raises(Killed):
        opened(v1, once("after", "replace", LONG, kill)).upgrade()
    (v1 / "mem-2026-12-20T0800Z.md").write_bytes(note("hives", short=["Wraps: on"]))
    opened(v1).absorb()
    assert outcomes(opened(v1).upgrade())[8] == "done"
    assert text(v1 / LONG).count("`[inferred]` marks") == text(v1 / LONG).count("Upgraded to v2 on") == 1


def test_on_the_command_line_a_dry_run_shows_the_diff_and_yes_adopts(v1):
    before = tree(v1)
    dry = run("upgrade", "-L", v1, "--dry-run")
    assert "+## Carried up from state notes" in dry.stdout
    assert "+++ b/00-index.md" in dry.stdout
    assert tree(v1) == before
    done = run("upgrade", "-L", v1, "--yes", "--json")
    assert done.returncode == 0
    assert json.loads(done.stdout)["steps"][8]["outcome"] == "done"


@pytest.fixture
def format_1(tmp_path):
    return shutil.copytree(SAMPLES / "released" / "guessed", tmp_path / "guessed") / "Memory"


@pytest.fixture
def guessed(format_1, home):
    return Library(open_store(str(format_1), home), Config(), clock=FakeClock(MARCH))


def test_format_1_works_as_it_is_and_changes_only_with_a_yes(format_1, guessed):
    guessed.file("son", long="[stated] school (now): Riverside")
    guessed.absorb()
    assert [each.value for each in guessed.facts().facts if each.key == "school"] == ["Riverside"]
    before, report = tree(format_1), guessed.doctor()
    assert (report.findings, [each.file for each in report.notices]) == ([], [INDEX])
    last = guessed.upgrade().steps[-1]
    assert (last.outcome, "older memlib" in last.detail) == ("left to you", True)
    assert "+<!-- memlib library format 2 -->" in guessed.upgrade(dry_run=True).diff
    assert tree(format_1) == before

    assert guessed.upgrade(agree=True).changed
    index = text(format_1 / INDEX)
    assert EXAMPLE in index and Index(index.split("\n")).format == 2
    assert [line for line in lines_of(OUTDATED_INDEX) if line in index] == []
    assert "school was “Hillside”" in text(format_1 / LONG)
    assert (guessed.doctor().findings, guessed.doctor().notices) == ([], [])
    assert not guessed.upgrade(agree=True).changed


def test_a_line_of_the_index_that_the_user_has_edited_keeps_its_bytes(format_1, guessed):
    edited = "with the new value, and tell me."
    (format_1 / INDEX).write_bytes(text(format_1 / INDEX).replace("with the new value.", edited).encode())
    guessed.upgrade(agree=True)
    assert edited in text(format_1 / INDEX) and EXAMPLE in text(format_1 / INDEX)
    assert "A later item with the same label" not in text(format_1 / INDEX)


def test_only_what_somebody_ended_is_still_called_corrected(format_1, guessed):
    facts = guessed.facts().facts
    guessed.upgrade(agree=True)
    record = text(format_1 / LONG)
    assert re.findall(r"(?m)^> \*\*(\D+) [\d-]+:\*\* (\w+)", record) == [
        ("Later value", "allergy"),
        ("Corrected", "bed_height"),
        ("Later value", "hedge"),
    ]
    assert re.findall(r"(\w+) was “", record) == ["bed_height"]
    assert guessed.facts().facts == facts


def test_of_two_notes_with_one_text_only_the_guess_goes(format_1, guessed):
    guessed.file("son", long="[stated] allergy (no longer): sesame")
    guessed.upgrade(agree=True)
    above, _, below = text(format_1 / LONG).partition("allergy: penicillin")
    same = "> **Corrected 2026-03-09:** allergy below has a newer value"
    assert (above.count(same), below.count(same)) == (0, 1)


def test_items_that_left_state_on_a_guess_in_the_last_30_days_come_back(format_1, guessed):
    guessed.file("house", short=["Boiler (now): mended"])
    guessed.upgrade(agree=True)
    state = re.sub(r" <!--.*", "", text(format_1 / SHORT))
    assert [line for line in state.split("\n") if line.lstrip().startswith("- ")] == [
        "- Boiler (now): mended",
        "- Defect: print is blank",
        "  - earlier (2026-03-09): Defect: search is slow",
        "  - earlier (2026-03-06): Defect: export crashes",
        "  - earlier (2026-03-02): Defect: login fails",
        "- Release: next sprint",
        "  - earlier (2026-03-02): [stated] Release: on hold for the audit",
        "- [corrected] Colour: blue",
        "- Host: the new rack",
        "- Host (now): the cloud",
        "- earlier (2026-03-02): Invoice: sent",
        "- Open: pay the tax until 2026-03-04",
    ]
    assert "overdue" in guessed.context(subject="money").text
