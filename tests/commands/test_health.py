"""The one account of health, and the calls that act on it."""

import json
from datetime import timedelta

import pytest
from click.testing import CliRunner

from memlib import BadInput, Config, Library, MemlibError, Outdated, cli
from memlib.clock import Clock
from memlib.local import activity
from tests.commands.test_doctor import ENTRY, rewrite
from tests.support import FakeClock, note, text, tree

HELD = "mem-2026-01-05T0900Z.md"
BINARY = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def invoke(*arguments):
    return CliRunner().invoke(cli.memlib, arguments, catch_exceptions=False)


def kinds(library):
    return [each.kind for each in library.health().findings]


def a_conflict(library, memory):
    library.file("mother", long="[stated] dose: 7 mg")
    library.correct("dose", "5 mg")
    library.file("mother", long="[stated] dose: 10 mg")


def a_conflict_copy(library, memory):
    (memory / "02-short-term (conflicted copy).md").write_text(text(memory / "02-short-term.md") + "\n- a line\n")


def a_held_file(library, memory):
    (memory / HELD).write_bytes(BINARY)


def a_long_wait(library, memory):
    past = FakeClock(Clock().now() - timedelta(days=85))
    Library(library._store, Config(), clock=past).file("garden", long="The pond is dug")


def an_overdue_item(library, memory):
    library.file("garden", short=f"Open: order seeds by {Clock().now().date() - timedelta(days=5)}")


def an_open_question(library, memory):
    library.file("garden", short="Seeds: ordered")
    library.file("garden", short="Seeds: sown")


def a_failed_schedule(library, memory):
    activity.note_scheduled_run(library.location, Clock().now(), "The disk is full.")


def a_vanished_entry(library, memory):
    library.file("garden", long="first line")
    library.absorb()
    rewrite(memory / "01-long-term.md", lambda old: ENTRY.sub("", old))


@pytest.mark.parametrize(
    ("cause", "kind", "exit_code"),
    [
        (a_conflict, "conflict", 0),
        (a_long_wait, "waiting", 0),
        (an_overdue_item, "overdue", 0),
        (an_open_question, "questions", 0),
        (a_failed_schedule, "schedule", 0),
        (a_conflict_copy, "conflict copy", 3),
        (a_held_file, "held", 3),
        (a_vanished_entry, "vanished entry", 3),
    ],
)
def test_status_doctor_and_health_give_one_account(library, memory, cause, kind, exit_code):
    assert not kinds(library) and "good\n" in invoke("status").output and invoke("doctor").output == "No findings.\n"
    cause(library, memory)
    [finding] = library.health().findings
    report, status, doctor = library.doctor(), invoke("status"), invoke("doctor")
    assert finding.kind == kind and [*report.findings, *report.reminders] == [finding] == library.status().findings
    assert str(finding) in status.output and " good" not in status.output and status.exit_code == 0
    assert finding.cause in doctor.output and "No findings" not in doctor.output and doctor.exit_code == exit_code


def test_status_says_when_it_left_a_large_archive_unread_and_reads_it_once_doctor_has_found_a_fault(
    library, memory, monkeypatch
):
    monkeypatch.setattr("memlib.commands.doctor.health.FEW_PASSES", 0)
    a_vanished_entry(library, memory)
    assert "good as far as it was checked" in invoke("status").output and "memlib doctor" in library.health().unchecked
    [finding] = library.doctor().findings
    assert library.status().findings == [finding] and not library.status().unchecked
    library.fix(finding.id)
    assert library.health().unchecked and not library.health(thorough=True).unchecked


def test_one_finding_is_fixed_and_the_other_left(library, memory):
    a_vanished_entry(library, memory)
    (memory / "07-bees.md").write_text("# Bees\n")
    unrouted, vanished = library.health().findings
    assert library.fix(vanished.id) == vanished and "first line" in text(memory / "01-long-term.md")
    assert library.health().findings == [unrouted]
    with pytest.raises(BadInput, match="nothing was repaired"):
        library.fix(vanished.id)


def test_what_has_no_repair_is_refused_with_its_remedy(library, memory):
    a_held_file(library, memory)
    with pytest.raises(BadInput, match=r"cannot repair.*--set-aside"):
        library.fix(library.health().findings[0].id)


def test_an_accepted_finding_is_quiet_on_every_machine_until_it_changes(library, memory, monkeypatch, tmp_path):
    a_held_file(library, memory)
    a_long_wait(library, memory)
    found = library.health().findings
    assert [library.accept(each.id) for each in [*found, *found]] == [*found, *found]
    monkeypatch.setenv("MEMLIB_HOME", str(tmp_path / "elsewhere"))
    other = Library.open(memory)
    assert not other.status().signs and not other.doctor().reminders and len(other.doctor().accepted) == 2
    (memory / HELD).write_bytes(BINARY * 2)
    assert kinds(other) == ["held"]


def test_a_question_is_answered_and_cannot_be_accepted(library, memory):
    a_conflict(library, memory)
    with pytest.raises(BadInput, match="memlib review"):
        library.accept(library.health().findings[0].id)


def test_a_held_file_is_set_aside_whole_and_never_over_another(library, memory):
    a_held_file(library, memory)
    first = library.set_aside(HELD)
    (memory / HELD).write_bytes(b"")
    done = invoke("doctor", "--set-aside", HELD, "--json")
    assert f"absorbed/set-aside-2-{HELD}" in done.stderr and json.loads(done.stdout)["findings"] == []
    assert tree(memory)[first.moved_to] == BINARY and first.moved_to in str(first) and not library.status().pending


def test_only_a_held_file_can_be_set_aside(library, memory):
    name, before = library.file("garden", long="a line").file, tree(memory)
    for wanted in name, "01-long-term.md", "../x":
        with pytest.raises(BadInput, match="No held file"):
            library.set_aside(wanted)
    assert tree(memory) == before


@pytest.mark.parametrize("is_edit", [False, True])
def test_a_note_that_arrives_or_changes_after_the_preview_is_not_absorbed_unseen(library, memory, is_edit):
    name = library.file("garden", long="seen").file
    preview = library.absorb(dry_run=True)
    (memory / (name if is_edit else HELD)).write_bytes(note("garden", long=["unseen"]))
    before = tree(memory)
    with pytest.raises(Outdated):
        library.absorb(shown=preview.basis)
    assert tree(memory) == before
    preview = library.absorb(dry_run=True)
    assert "unseen" in preview.diff and library.absorb(shown=preview.basis).absorbed == preview.absorbed


def test_undo_takes_back_the_given_pass_and_no_other(library, memory):
    ids = []
    for line in "one", "two":
        library.file("garden", long=line)
        ids.append(library.absorb().pass_id)
    before = tree(memory)
    for id, cause in (ids[0], "came after"), ("0009-abcdef", "no pass"), ("", "no pass"):
        with pytest.raises(MemlibError, match=cause):
            library.undo(id)
    assert tree(memory) == before
    assert f"Undid pass {ids[1]} in the library test." in invoke("undo", ids[1]).output
    with pytest.raises(MemlibError, match="undone already"):
        library.undo(ids[1])
    assert library.undo(ids[0]).pass_id == ids[0]
