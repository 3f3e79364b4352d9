"""Stored data keeps opening. The samples are as their format's memlib left them, and must never be regenerated.

format-1       a pass, a second that was undone, and a third that was killed on another machine after its first write
format-2       markers, earlier values, a report, carried-up lines, answers, pins, a tombstone and a waiting note
synced         addenda and an episode of format 2, lead-ins, import marks, an answer `as of`, an accepted finding, a
               synced folder's names and absorber, and an open pass of format 3; also settings, a pause and a login
two-releases   a library of format 1 in which the first release has absorbed answers, and replaced earlier values
"""

import json
import re
import shutil
from datetime import UTC, datetime

import pytest

from memlib import Config, Library, MemlibError
from memlib.backends.cloud.pause import Pause
from memlib.backends.errors import Interrupted
from memlib.clock import Clock
from memlib.format.compose import compose, compose_body
from memlib.format.episode import episode_name, place_of, read_episode, write_episode
from memlib.format.times import LONG_AGO
from tests.released.accounts import account, sample_tokens
from tests.support import SAMPLES, note, text


@pytest.fixture
def stored(home):
    shutil.copytree(SAMPLES / "format-1" / "Memory", home / "garden" / "Memory")
    (home / "memlib").mkdir()
    shutil.copy(SAMPLES / "format-1" / "config.toml", home / "memlib")
    return home / "garden" / "Memory"


def test_a_library_of_format_1_is_read_finished_verified_and_undone(stored):
    library = Library.open()
    assert "bed_height: 45 cm" in library.context().text
    [finished] = library.absorb().finished
    assert [departure.text for departure in finished.removed] == ["- Seeds: ordered", "- Open: buy twine"]
    assert text(stored / "01-long-term.md").count("bed_height: 45 cm") == 1
    assert {finding.kind for finding in library.doctor().findings} <= {"old probe"}
    library.undo()
    library.undo()
    assert (library.status().pending, "bed_height" in text(stored / "01-long-term.md")) == (3, False)


@pytest.mark.parametrize("absorb", [False, True])
def test_a_library_of_format_2_opens_whole(tmp_path, monkeypatch, absorb):
    monkeypatch.setattr(Clock, "now", lambda _: datetime(2026, 3, 12, 9, 0, tzinfo=UTC))
    library = Library.open(shutil.copytree(SAMPLES / "format-2" / "Memory", tmp_path / "Memory"))
    if absorb:
        assert len(library.absorb().absorbed) == 1
    assert sorted((each.key, each.value, *each.earlier) for each in library.facts().facts) == [
        ("address", "2 Dock Street"),
        ("allergy", "eggs", "peanuts"),
        ("allergy", "sesame"),
        ("allergy", "walnuts"),
        ("car", "a red estate"),
        ("language", "Finnish"),
        ("language", "Swedish"),
        ("medicine", "ramipril"),
    ]
    statements = library._view().statements
    assert [(each.kind, each.text + each.remarks()) for each in statements if each.subject == "boat"] == [
        ("record", "- The mast was stepped in 2019"),
        ("item", "- Defect: anchor light is dim (earlier, not withdrawn: bilge pump sticks)"),
        ("item", "- Berth (now): number 30"),
        ("item", "- Open: renew the licence by 2026-03-08"),
        ("item", "- Sails: at the loft"),
        ("report", "- Reported as resolved: Are the sails insured?"),
        ("carried", "- [stated] Crew: Tom helps until 2026-03-05"),
    ]
    assert [each.text for each in statements if each.pinned] == [
        "- [stated] allergy: sesame (always)",
        "- Never ring (forgotten) after nine",
        "- Open: renew the licence by 2026-03-08",
    ]
    assert not any("Finnish" in question.text for question in library.review().questions)
    assert [len(each.references) for each in library._root().tombstones] == [1]
    assert (library.doctor().findings, library.doctor().notices) == ([], [])
    assert not library.upgrade(agree=True).changed


@pytest.fixture
def opened(home, monkeypatch):
    """Opens a copy of a sample, at `~/Memory`, just after it was written."""
    monkeypatch.setattr(Clock, "now", lambda _: datetime(2026, 3, 5, 12, 0, tzinfo=UTC))
    return lambda name: Library.open(shutil.copytree(SAMPLES / name / "Memory", home / "Memory"))


def values(library):
    return {fact.key: fact.value for fact in library.facts().facts}


def test_a_synced_library_opens_whole(opened, home):
    shutil.copytree(SAMPLES / "synced" / "machine", home / "memlib")
    Config().set("libraries.synced.includes", None)
    library = opened("synced")
    [finished] = library.absorb().finished
    assert values(library) == {"allergy": "sesame", "dose": "7.5 mg", "favourite_colour": "sininen"}
    statements = library._view().statements
    assert [(each.heading, each.text) for each in statements if each.subject == "kids"] == [
        ("Never", "- give nuts"),
        ("Never", "- shout"),
        ("Always", "- pack a hat"),
        ("Mia", "- Class: 2b"),
    ]
    assert [each.text for each in statements if each.pinned] == ["- [stated] dose: 7.5 mg"]
    assert [each.unchecked for each in statements if each.unchecked] == ["Minun lempiväri on sininen aina."]
    assert [hit.date for hit in library.search("spruce")] == ["2025-03-17"]
    assert [each.project for each in episodes_in(home / "Memory")] == ["/projects/kiln", "example.org/ida/tides"]
    assert [tombstone.pass_id for tombstone in library._root().tombstones] == ["0002-9249c6"]
    assert Library.run_schedule("synced").absorber == "laptop"
    assert "held" not in {finding.kind for finding in library.doctor().findings}
    # Once it is whole, an older memlib can read the pass.
    assert '"format": 1' in library.read(finished.pass_id).text


def episodes_in(memory):
    return [read_episode(text(path), path.name, LONG_AGO)[0] for path in sorted(memory.glob("episodes/*"))]


def test_an_episode_of_a_project_is_named_for_its_directory_too():
    episode = episodes_in(SAMPLES / "synced" / "Memory")[1]
    assert episode_name(episode).endswith(f"-{place_of(episode.project)}-{place_of('/projects/tides')}.md")
    assert text(SAMPLES / "synced" / "Memory" / "episodes" / episode_name(episode)) == write_episode(episode)


def test_the_newer_settings_pause_and_login_are_read(opened, home, tmp_path):
    machine = shutil.copytree(SAMPLES / "synced" / "machine", home / "memlib")
    expected = {"timezone": "Europe/Helsinki", "libraries.synced.synced": True, "libraries.synced.includes": "onedrive"}
    assert {key: Config().get(key) for key in expected} == expected
    with pytest.raises(Interrupted, match="until 13:00"):
        Pause("gdrive", machine).wait()
    with account("onedrive", SAMPLES / "two-releases" / "Memory") as cloud:
        with sample_tokens(cloud):
            cloud.log_in(tmp_path, ["Files.ReadWrite"])
        cloud.grants.expire()
        assert values(Library.open("onedrive"))["car"] == "blue van"
    assert json.loads(text(machine / "logins" / "onedrive.json"))["tokens"]["scopes"] == ["Files.ReadWrite"]


def test_an_answer_that_an_older_release_absorbed_still_ends_its_line(opened, home):
    library, record = opened("two-releases"), home / "Memory" / "01-long-term.md"
    assert "dose" not in values(library)
    assert "three hours" not in library.context().text
    library.file("garden", short=["Seeds: ordered"])
    library.absorb()
    assert text(record).count("below is superseded by") == 2
    assert {finding.kind for finding in library.doctor().findings} <= {"questions", "only grows"}
    # From now on the note has the effect, as after any pass.
    record.write_bytes(re.sub(r"> .*“dose.*\n", "", text(record)).encode())
    assert values(library)["dose"] == "7.5 mg"


def test_upgrade_brings_back_each_value_that_an_older_release_replaced(opened, home):
    opened("two-releases").upgrade(agree=True)
    restored = "\n  - earlier (2026-03-03): Defect: hose leaks\n  - earlier (2026-03-02): Defect: gate sticks\n"
    assert restored in text(home / "Memory" / "02-short-term.md")


def test_in_format_1_a_value_that_a_marker_ends_is_superseded_for_an_older_release(opened, home):
    library, record = opened("two-releases"), home / "Memory" / "01-long-term.md"
    library.file("me", long=["[stated] car (now): red estate", "[stated] language (no longer): Finnish"])
    library.absorb()
    assert "“car: blue van” below is superseded by “car (now): red estate”" in text(record)
    assert "“language: Finnish” below is superseded by" in text(record)
    assert values(library) == {"car": "red estate"}
    assert not any(line.noted for line in library._view().lines if "blue van" in line.text)
    library.forget("car", agree=True)
    assert "blue van" not in text(record) and "red estate" not in text(record)


@pytest.mark.parametrize(
    ("line", "version"),
    [
        ("[stated] dose: 5 mg", 1),
        ("[stated] colour: blue\nsaid: “I like blue” (turn 1)", 1),
        ("[stated] colour: blue\nsaid: “Pidän sinisestä” (turn 1), as a model read it", 2),
        ("[stated] dose (now): 5 mg", 2),
        ("Ring before eight (always)", 2),
        ("[answer] pinned: “dose: 5 mg” (ref k3f9xa)", 2),
    ],
)
def test_a_note_has_the_oldest_format_that_holds_it(line, version):
    body = compose_body("me", None, "test", long=[line])
    assert compose(body, LONG_AGO).startswith(f"---\nmemlib: {version}\n")
    assert compose(body, LONG_AGO, after=["pass-0001-abcdef.md"]).startswith("---\nmemlib: 2\n")


def test_a_note_of_a_newer_format_is_absorbed_with_the_remedy(opened, home):
    library = opened("two-releases")
    newer = b"---\nmemlib: 99\n---\n" + note("me", long=["[stated] tea: green"])
    (home / "Memory" / "mem-2026-03-05T0900Z.md").write_bytes(newer)
    assert any("Upgrade memlib" in notice.text for notice in library.absorb().notices)
    assert values(library)["tea"] == "green"


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("garden/Memory/00-index.md", "format 1"),
        ("garden/Memory/absorbing.md", '"format": 1'),
        ("memlib/config.toml", "format = 1"),
    ],
)
def test_a_newer_format_is_refused_with_the_remedy(stored, home, name, version):
    (home / name).write_text(text(home / name).replace(version, version.replace("1", "99")), encoding="utf-8")
    with pytest.raises(MemlibError, match="Upgrade memlib"):
        Library.open().absorb()
