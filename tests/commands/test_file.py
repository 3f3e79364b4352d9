"""Promise 1: filed means stored, and filing never replaces a file."""

from datetime import UTC, datetime, timedelta, timezone

import pytest
import yaml

from memlib import BadInput, TryLater
from memlib.backends.errors import OutcomeUnknown
from tests.backends.watched import once
from tests.support import note, text, tree


def test_an_addendum_has_front_matter_and_the_form_of_section_4(memory, watched):
    receipt = watched().file("garden", title="Beds", writer="no", long=["[stated] a\nb"], short=["c"], drop=["d"])
    assert (receipt.library, receipt.file, receipt.pending) == ("test", "mem-2026-11-03T0914Z.md", 1)
    _, header, body = text(memory / receipt.file).split("---\n")
    assert yaml.safe_load(header) == {"memlib": 1, "filed": datetime(2026, 11, 3, 9, 14, tzinfo=UTC), "writer": "no"}
    assert body == (
        "# Addendum — Beds\n\nSession: no. Mode: connected. Subject: garden.\n\n"
        "## -> long | garden\n\n- [stated] a\n  b\n\n## -> short | garden\n\n- c\n\n"
        "## -> drop-from-short | garden\n\n- d\n"
    )


def test_fault_02_a_name_taken_between_listing_and_writing_is_not_overwritten(memory, watched):
    theirs = memory / "mem-2026-11-03T0914Z.md"
    receipt = watched(once("before", "create", "mem-", lambda: theirs.write_text("theirs"))).file("a", long="ours")
    assert receipt.file == "mem-2026-11-03T0915Z.md"
    assert text(theirs) == "theirs"


def test_fault_20_a_collision_at_midnight_rolls_to_the_next_utc_day_in_any_zone(watched, clock):
    clock.time = datetime(2026, 11, 4, 12, 59, tzinfo=timezone(timedelta(hours=13)))
    names = [watched().file("a", long=line).file for line in ("one", "two")]
    assert names == ["mem-2026-11-03T2359Z.md", "mem-2026-11-04T0000Z.md"]


def lose_the_reply():
    raise OutcomeUnknown("timed out.")


def test_a_lost_reply_is_settled_by_reading(memory, watched):
    receipt = watched(once("after", "create", "mem-", lose_the_reply)).file("a", long="one")
    assert [path.name for path in memory.glob("mem-*")] == [receipt.file]


def test_a_write_that_does_not_show_is_never_reported_as_stored(watched):
    with pytest.raises(TryLater, match="not known to be saved"):
        watched(once("before", "create", "mem-", lose_the_reply)).file("a", long="one")


def test_a_note_that_is_archived_and_its_name_reused_before_the_read_back_is_still_found(memory, watched):
    name = "mem-2026-11-03T0914Z.md"

    def overtake():
        (memory / "absorbed" / name).write_bytes(note("a", long=["first"]))
        watched().absorb()
        (memory / name).write_bytes(note("a", long=["third"]))

    assert watched(once("after", "create", "mem-", overtake)).file("a", long="second").file == name
    watched().absorb()
    assert text(memory / "01-long-term.md").count("- second") == 1


def test_a_stated_line_filed_as_short_gets_a_notice(library):
    assert "file it as long" in library.file("a", short="[stated] never on Sundays").notices[0]
    assert not library.file("a", short="[stated](https://example.org/a) is a link").notices


@pytest.mark.parametrize("block", ["long", "short"])
@pytest.mark.parametrize("absorbed", [False, True])
def test_a_new_subject_close_to_an_existing_one_gets_a_notice(library, block, absorbed):
    library.file("garden", **{block: "one"})
    if absorbed:
        library.absorb()
    assert not library.file("Garden", long="two").notices
    assert not library.file("bicycle", long="two").notices
    assert "close to “garden”" in library.file("gardn", long="two").notices[0].lower()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_whole_addendum_is_filed_in_any_encoding(memory, library, encoding):
    whole = note("garden", long=["Zoë’s €5"]).decode()
    receipt = library.file_addendum(whole.replace("\n", "\r\n").encode(encoding))
    assert text(memory / receipt.file).endswith("---\n" + whole)


@pytest.mark.parametrize(
    ("cause", "attempt"),
    [
        ("subject", lambda library: library.file(" ", long="a")),
        ("nothing to file", lambda library: library.file("a")),
        ("empty", lambda library: library.file("a", long=["a", " "])),
        ("Unicode", lambda library: library.file("a", long="\ud800")),
        ("limit", lambda library: library.file("a", long="x" * 1_100_000)),
        ("empty", lambda library: library.file_addendum(b"\n")),
        ("binary", lambda library: library.file_addendum(b"\x89PNG\r\n\x1a\n\0")),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_nothing_is_written(memory, library, cause, attempt):
    before = tree(memory)
    with pytest.raises(BadInput, match=cause):
        attempt(library)
    assert tree(memory) == before
