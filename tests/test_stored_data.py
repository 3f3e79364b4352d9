"""Stored data keeps opening. The samples are as their format's memlib left them, and must never be regenerated.

format-1   a pass, a second that was undone, and a third that was killed on another machine after its first write
format-2   markers, earlier values, a report, carried-up lines, answers, pins, a tombstone and a waiting note
"""

import shutil
from datetime import UTC, datetime

import pytest

from memlib import Library, MemlibError
from memlib.clock import Clock
from tests.support import SAMPLES, text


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
