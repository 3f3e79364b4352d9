"""What was said before a forget does not come back, by any road. What is said afterwards is taken."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from memlib import Library, MemlibError
from tests.commands.distill.talk import START, exchanges, fact, reply, saved
from tests.commands.distill.test_distill import EVENING, SEVEN
from tests.commands.forget.traces import ADDRESS, OTHER_LINES, holding, late_note, live_with_the_address
from tests.support import SAMPLES, text, tree


@pytest.fixture
def library(memory, model):
    return Library.open(memory)


def believed(library):
    return {each.key: each.value for each in library.facts().facts}


def test_the_worked_example_an_address_is_forgotten_stays_so_and_can_be_said_again(
    tmp_path, memory, home, model, library
):
    address = "9 Quayside Row, top flat"
    model.script = [SEVEN | {"summary": f"Martha lives at {address}, and worked on the pump."}]
    evening = saved(tmp_path / "evening.jsonl", exchanges(*EVENING))
    library.distill(evening)
    library.absorb()
    library.forget("home_address", agree=True)

    reasons = {each.key: each.reason for each in library.distill(evening, again=True).refused}
    assert "forgotten" in reasons["home_address"]
    late_note(memory, "2026-10-02T0800Z", long=[f"[stated] home_address: {address}", "The pump is mended"])
    assert "Quayside" not in library.context(full=True).text and not library.search("quayside")
    library.absorb()
    assert holding(tree(memory) | tree(home), "quayside") == []
    assert {*believed(library)} == {"tea_order", "allergy", "user_name"} and library.search("pump mended")

    model.script = [reply(fact("home_address", address, f"Deliveries go to {address}"))]
    minutes = (datetime.now(UTC) - START) // timedelta(minutes=1) + 1
    library.distill(saved(tmp_path / "morning.jsonl", exchanges(EVENING[3], start=minutes)))
    library.absorb()
    assert believed(library)["home_address"] == address
    assert library.doctor(fix=True, agree=True).findings == [] and believed(library)["home_address"] == address


def test_fault_19_a_purged_code_is_not_republished_from_the_old_transcript(tmp_path, memory, home, model, library):
    said = "For the record, my locker is 77K1-QX"
    model.script = [reply(fact("locker", "77K1-QX", said), summary="They gave locker 77k1-qx.")]
    library.file("gym", long="locker code 77K1-QX")
    library.absorb()
    library.search("locker", history=True)
    assert library.forget(text="77K1-QX", agree=True).unreached == []
    assert library.distill(saved(tmp_path / "old.jsonl", exchanges(said))).refused
    assert list((memory / "episodes").iterdir())
    library.absorb()
    library.search("locker", history=True)
    assert holding(tree(memory) | tree(home), "77K1") == []


def test_work_in_flight_is_screened_when_it_lands(tmp_path, memory, home, model, library):
    def forget_meanwhile(question):
        Library.open(memory).forget(text=ADDRESS, agree=True)
        return reply(fact("home_address", ADDRESS, f"I live at {ADDRESS}"), summary=f"They live at {ADDRESS}.")

    model.script = [forget_meanwhile]
    assert library.distill(saved(tmp_path / "t.jsonl", exchanges(f"I live at {ADDRESS}"))).refused
    assert holding(tree(memory) | tree(home)) == []


def test_a_late_note_with_the_key_and_a_value_never_seen_is_blocked(memory, library):
    library.file("home", long=f"[stated] home_address: {ADDRESS}")
    library.forget("home_address", agree=True)
    late = late_note(memory, "2026-01-01T0900Z", long=["[stated] Home address: 3 Medlar Way", "[stated] pet: a cat"])
    assert believed(library) == {"pet": "a cat"} and "Medlar" not in library.read(late.name).text
    library.absorb()
    assert holding(tree(memory), "medlar") == [] and library.doctor().findings == []


def test_a_second_copy_of_an_absorbed_note_adds_nothing(memory, library):
    path = memory / library.file("home", long=[f"[stated] home_address: {ADDRESS}", OTHER_LINES[1]]).file
    original = path.read_bytes()
    library.absorb()
    library.forget("home_address", agree=True)
    path.with_stem(f"{path.stem} (1)").write_bytes(original)
    library.absorb()
    assert holding(tree(memory)) == [] and text(memory / "01-long-term.md").count(OTHER_LINES[1]) == 1
    assert library.doctor().findings == []


@pytest.mark.parametrize("again", ["filed", "corrected", "by a phone"])
def test_what_is_said_again_at_once_is_taken(memory, library, again):
    live_with_the_address(library)
    library.forget("home_address", agree=True)
    if again == "filed":
        library.file("home", long=f"[stated] home_address: {ADDRESS}")
    elif again == "corrected":
        library.correct("home_address", ADDRESS)
    else:
        late_note(memory, f"{datetime.now(UTC):%Y-%m-%dT%H%MZ}", long=[f"[stated] home_address: {ADDRESS}"])
    assert believed(library)["home_address"] == ADDRESS
    library.absorb()
    assert library.doctor(fix=True, agree=True).findings == []
    assert believed(library)["home_address"] == ADDRESS and library.search("quince")
    library.forget("home_address", agree=True)
    assert holding(tree(memory)) == [] and library.doctor().findings == []


def test_an_import_of_older_memory_leaves_it_out(tmp_path, memory, library):
    (old := tmp_path / "old.md").write_text(f"# Home\n\n- Lives at {ADDRESS}\n- Keeps bees\n")
    library.import_path(old)
    library.forget(text=ADDRESS, agree=True)
    library.absorb()
    assert not library.import_path(old).addenda
    assert holding(tree(memory)) == [] and len(library.search("bees")) == 1


def test_undo_stops_at_a_forget(memory, library):
    live_with_the_address(library)
    library.forget("home_address", agree=True)
    library.absorb()
    library.undo()
    with pytest.raises(MemlibError, match="forgotten"):
        library.undo()
    assert holding(tree(memory)) == [] and library.doctor().findings == []


@pytest.mark.parametrize("name", ["01-long-term.md", "02-short-term.md", "01-long-term (conflicted copy).md"])
@pytest.mark.parametrize("age", ["before the passes", "before the forget"])
def test_repairing_an_old_copy_that_came_back_does_not_revive_it(memory, watched, clock, name, age):
    library, core = watched(), memory / f"{name.removesuffix('.md').split()[0]}.md"
    old = core.read_bytes()
    live_with_the_address(library)
    old = core.read_bytes() if age == "before the forget" else old
    clock.sleep(60)
    library.forget("home_address", agree=True)
    (memory / name).write_bytes(old)
    clock.sleep(13 * 3600)
    assert library.doctor().findings
    assert library.doctor(fix=True, agree=True).findings == []
    assert holding(tree(memory)) == []
    assert all(library.context(full=True).text.count(line) == 1 for line in OTHER_LINES)


def test_an_archived_note_that_comes_back_is_found_though_doctor_had_seen_it_clean(memory, library):
    path = memory / "absorbed" / library.file("home", long=[f"Lives at {ADDRESS}", OTHER_LINES[1]]).file
    library.absorb()
    old = path.read_bytes()
    library.forget(text=ADDRESS, agree=True)
    assert library.doctor().findings == []
    path.write_bytes(old)
    assert "forgotten text" in [finding.kind for finding in library.doctor().findings]
    assert library.doctor(fix=True).findings == [] and holding(tree(memory)) == []


def test_a_lost_entry_is_restored_without_it(memory, library):
    live_with_the_address(library)
    library.forget("home_address", agree=True)
    record = text(memory / "01-long-term.md")
    (memory / "01-long-term.md").write_text(record[: record.index("#### ")] + record[record.index("## Corrections") :])
    assert library.doctor(fix=True, agree=True).findings == []
    assert holding(tree(memory)) == [] and OTHER_LINES[1] in text(memory / "01-long-term.md")


def test_a_sync_clients_copy_of_the_tombstones_counts(memory, library):
    library.forget(text=ADDRESS, agree=True)
    (memory / "forgotten.md").rename(memory / "forgotten (1).md")
    library.forget(text="Medlar Way", agree=True)
    late_note(memory, "2026-01-01T0900Z", short=[f"From {ADDRESS} to Medlar Way"])
    assert "From (forgotten) to (forgotten)" in library.context().text


def test_the_tombstones_of_format_1_keep_working(memory, library):
    shutil.copy(SAMPLES / "forgotten-1.md", memory / "forgotten.md")
    lines = ["[stated] home_address: anywhere", f"From {ADDRESS.upper()} to locker 7731 qx", "Took the coffee black"]
    name = late_note(memory, "2026-01-01T0900Z", long=lines).name
    assert library.read(name).text.endswith(
        "\n\n- From (forgotten) to locker (forgotten)\n- Took the coffee (forgotten)\n"
    )


def test_a_tombstone_of_format_2_keeps_a_pin_with_the_line_that_lost_a_word(memory, library):
    shutil.copy(SAMPLES / "forgotten-2.md", memory / "forgotten.md")
    pin = "[answer] pinned: “Never ring Ashdown at night” (ref d0fuc6)"
    name = late_note(memory, "2026-01-01T0900Z", long=["Never ring Ashdown at night", pin]).name
    assert library.read(name).text.endswith("- [answer] pinned: “Never ring (forgotten) at night” (ref r54hmc)\n")
    assert [hit.ref for hit in library.search("ring at night")] == ["r54hmc"]


def test_a_tombstone_of_a_newer_memlib_is_not_passed_over(memory, library):
    library.forget(text=ADDRESS, agree=True)
    (memory / "forgotten.md").write_text(text(memory / "forgotten.md").replace('"format":1', '"format":3'))
    late_note(memory, "2026-01-01T0900Z", long=[ADDRESS])
    with pytest.raises(MemlibError, match="Upgrade memlib"):
        library.absorb()
