"""What the first release stored keeps opening. It wrote `samples/released`, which must never be regenerated.

every-pass   the scenario's first library at its end: manifests 1 and 2, episodes, tombstones and a waiting addendum
upgraded     the scenario's hand-kept library after `upgrade`
guessed      a library in which that release took each later value for the end of an earlier one
open-split   a split that was killed on another machine, after it had written the subject's file
open-carry   a carry that was killed there, after its text had reached `log.md`
planned      a library, and an edited plan for its next pass
machine      a configuration, and for each cloud a login with invented tokens and a queued note
"""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from memlib import Config, Library
from memlib.clock import Clock
from tests.emulators.services import download
from tests.released.accounts import FOLDER_IDS, account, sample_tokens
from tests.support import text, tree

SAMPLES = Path(__file__).parents[1] / "samples" / "released"


@pytest.fixture(autouse=True)
def next_day(monkeypatch):
    """Stop the clock just after the samples were written, so that nothing in them is due or stale by age."""
    monkeypatch.setattr(Clock, "now", lambda _: datetime(2025, 4, 16, tzinfo=UTC))


@pytest.fixture
def stored(tmp_path):
    """Opens a copy of a sample, whose `Memory` folder is in `tmp_path`."""

    def open_copy(name):
        shutil.copytree(SAMPLES / name, tmp_path, dirs_exist_ok=True)
        return Library.open(tmp_path / "Memory")

    return open_copy


@pytest.fixture
def machine(home):
    return shutil.copytree(SAMPLES / "machine", home / "memlib")


def facts(library):
    return {fact.key: fact.value for fact in library.facts().facts}


def state(library):
    return {subject.name: [item.text for item in subject.items] for subject in library.state()}


def test_a_library_that_has_had_every_kind_of_pass_is_whole(stored):
    library = stored("every-pass")
    assert library.doctor().findings == []
    assert facts(library) == {
        "allergy": "sesame",
        "bed_height": "60 cm",
        "coffee_order": "flat white",
        "hive_count": "4",
        "tile_colour": "sea green",
    }
    assert state(library)["garden"] == ["- Seeds: arrived", "- Leeks: planted out", "- Compost: turned"]
    assert "- Feeder: empty" in state(library)["bees"]
    assert library.route("veg patch").file == "03-garden.md"
    assert {hit.superseded for hit in library.search("three hours", until="2025-03-03")} == {True}
    assert library.absorb().absorbed == ["mem-2025-04-15T1058Z.md"]
    assert library.doctor().findings == []


@pytest.mark.parametrize(
    ("sample", "kinds"),
    [
        ("every-pass", {"absorb", "carry", "retire", "alias", "split", "undo", "repair", "forget"}),
        ("upgraded", {"absorb", "upgrade"}),
    ],
)
def test_every_manifest_is_read(stored, sample, kinds):
    library, found = stored(sample), set()
    for path in (SAMPLES / sample).rglob("pass-*.md"):
        written = json.loads(text(path).rpartition("```json")[2].partition("\n```")[0])
        read = library.accounting(written["pass_id"])
        assert [each.name for each in read.addenda] == [each["name"] for each in written.get("addenda", [])]
        assert (len(read.departures), len(read.judgements)) == tuple(
            len(written.get(field, [])) for field in ("departures", "judgements")
        )
        found.add(read.kind)
    assert found == kinds


def test_a_stored_pass_is_undone(stored):
    library = stored("every-pass")
    assert library.undo().waiting == ["mem-2025-03-20T1200Z.md", "mem-2025-04-15T1040Z.md"]
    assert "courier" not in library.read("01-long-term.md").text


def test_a_distilled_fact_keeps_its_source_and_episodes_are_found(stored):
    library = stored("every-pass")
    [value] = library.history("allergy").values
    assert (value.source, value.quote, value.turn) == ("~/talk-1.jsonl", "I am allergic to sesame", 1)
    assert "Ida wants temperatures in Celsius." in library.context(directory="/projects/kiln").text
    hits = library.search("Ida wants temperatures", history=True)
    assert {hit.date for hit in hits if "episodes/" in hit.file} == {"2025-04-01", "2025-04-02"}


def test_the_tombstones_block_a_late_note_and_not_a_new_one(stored, tmp_path):
    library = stored("every-pass")
    late = "## -> long | me\n\n- [stated] home_address: 14 Quince Lane\n- The padlock takes 7731 qx as well.\n"
    (tmp_path / "Memory" / "mem-2025-03-21T1200Z.md").write_bytes(late.encode())
    assert "home_address" not in facts(library)
    library.absorb()
    assert "The padlock takes (forgotten) as well." in library.read("01-long-term.md").text
    assert [name for name, data in tree(tmp_path).items() if b"Quince" in data or b"7731 qx" in data] == []
    library.file("me", long=["[stated] home_address: 14 Quince Lane"])
    assert facts(library)["home_address"] == "14 Quince Lane"


def test_an_upgraded_library_needs_only_the_newer_format(stored):
    library = stored("upgraded")
    assert library.doctor().findings == []
    assert not library.upgrade().changed
    assert [step.number for step in library.upgrade(agree=True).steps if step.outcome == "done"] == [8, 10]
    assert not library.upgrade(agree=True).changed
    assert {"Hives", "Market"} <= state(library).keys()


def test_an_open_pass_of_format_2_is_finished_and_undone(stored, tmp_path):
    library = stored("open-split")
    assert [each.kind for each in library.absorb().finished] == ["split"]
    assert [path.name for path in tmp_path.glob("Memory/0[13]-*") if "bed_height" in text(path)] == ["03-garden.md"]
    assert (facts(library), library.doctor().findings) == ({"bed_height": "45 cm"}, [])
    library.undo()
    assert [path.name for path in tmp_path.glob("Memory/0[13]-*") if "bed_height" in text(path)] == ["01-long-term.md"]


def test_an_open_carry_is_finished_without_adding_its_text_again(stored, tmp_path):
    library = stored("open-carry")
    # Only the marker shows that the text arrived, once its place is no longer the end of the list.
    log = text(tmp_path / "log.md").replace("3. Queen", "3. Swarm caught.\n\nMoved here:\n\n3. Queen")
    (tmp_path / "log.md").write_bytes(log.encode())
    library.carry(agree=True)
    assert text(tmp_path / "log.md") == log
    assert "Queen" not in library.read("02-short-term.md").text
    assert ([*tmp_path.glob("Memory/carrying*")], library.doctor().findings) == ([], [])


def test_an_edited_plan_is_applied(stored, tmp_path):
    library = stored("planned")
    [judgement] = library.absorb(plan=text(tmp_path / "plan.md")).judgements
    assert (judgement.subject, judgement.outcome) == ("kitchen", "accepted")
    assert state(library)["kitchen"] == ["- Ordered 40 boxes of tiles and 12 bags of grout"]
    assert library.doctor().findings == []


def test_the_configuration_is_read_and_keeps_its_text_when_changed(machine):
    expected = {
        "default": "onedrive",
        "writer": "Ida",
        "context.budget": 4000,
        "absorb.model": False,
        "model.command": 'ask --json "Zoë"',
        "hooks.exclude": ["/private", "/clients"],
        "libraries.drive.location": "gdrive:1SampleMemoryFolder",
        "libraries.drive.search_all": False,
        "libraries.dropbox.directories": ["/projects/kiln"],
    }
    assert {key: Config().get(key) for key in expected} == expected
    Config().set("context.budget", 5000)
    assert text(machine / "config.toml") == text(SAMPLES / "machine" / "config.toml").replace("4000", "5000")


@pytest.mark.parametrize("service", FOLDER_IDS)
def test_the_login_is_renewed_and_the_queued_note_delivered(machine, tmp_path, service):
    with account(service, SAMPLES / "planned" / "Memory") as cloud:
        with sample_tokens(cloud):
            cloud.log_in(tmp_path)  # This only makes the emulator know the tokens: memlib's home is elsewhere.
        cloud.grants.expire()
        [queued] = (machine / "outbox" / cloud.scheme).iterdir()
        note = queued.read_bytes().partition(b"\n")[2]
        library = Library.open(service)
        assert facts(library) == {"bed_height": "45 cm", "mooring": "berth 12"}
        assert [*download(cloud, FOLDER_IDS[service]).values()].count(note) == 1
        assert (library.status().queued, queued.exists()) == ([], False)
