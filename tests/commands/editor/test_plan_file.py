"""The plan as a document that a person edits."""

import json
import re
import textwrap
from contextlib import suppress
from itertools import count

import pytest

from memlib import Library, MemlibError
from memlib.commands.editor.amendment import BaseChanged
from tests.backends.watched import Killed, kill_at
from tests.commands.editor.conftest import STATE
from tests.support import copy_sample, note, run, text, tree


def edited(plan, *pairs):
    for old, new in pairs:
        assert plan.count(old) == 1, plan
        plan = plan.replace(old, new)
    return plan


def line_of(plan, words):
    return next(line for line in plan.split("\n") if words in line) + "\n"


def test_a_person_edits_a_plan_and_has_it_read(library, memory, tmp_path):
    library.file("kitchen", short=STATE)
    library.file("garden", short=["Seeds: ordered", "Beds: dug"])
    before, plan, packet = tree(memory), tmp_path / "plan.md", tmp_path / "packet.md"
    assert run("absorb", "--plan-out", plan).returncode == 0
    steps = edited(text(plan), ("Seeds: ordered", "Ordered the seeds"), ("keep s4", "drop s4"))
    plan.write_text(steps, encoding="utf-8")
    refused = run("absorb", "--plan", plan)
    assert refused.returncode == 1 and "kitchen: `drop s4` gives no reason" in refused.stderr

    plan.write_bytes(edited(steps, ("'s quote", "'s quote - it came")).replace("\n", "\r\n").encode("utf-16"))
    assert run("absorb", "--plan", plan, "--packet-out", packet).returncode == 0 and tree(memory) == before
    assert "Ordered the seeds" in text(packet) and "it came" not in text(packet)
    assert "is something else" in run("absorb", "--plan-out", packet).stderr
    done = run("absorb", "--plan", plan, "--editor", "Jo", "--reader", "Sam", "--reject", "kitchen", "open", "--json")
    assert [list(each.values())[:5] for each in json.loads(done.stdout)["judgements"]] == [
        ["garden", "Jo", "accepted", "Sam", ""],
        ["kitchen", "Jo", "rejected", "Sam", "open"],
    ]
    assert "- Ordered the seeds" in text(memory / "02-short-term.md") and STATE[3] in text(memory / "02-short-term.md")


def test_an_unedited_plan_is_the_plain_pass(tmp_path):
    library = Library.open(copy_sample(tmp_path / "sample"))
    planned, plain = library.absorb(plan=library.plan(), dry_run=True), library.absorb(dry_run=True)
    assert (planned.items, planned.entries, planned.removed) == (plain.items, plain.entries, plain.removed)
    assert planned.items and not planned.judgements


SAVED = {
    "wrapped": lambda plan: "\n".join(textwrap.fill(line, 50, break_on_hyphens=False) for line in plan.split("\n")),
    "escaped": lambda plan: re.sub(r"(?m)^ +", "", re.sub(r"([\[\]])", r"\\\1", plan)).replace("*big*", "_big_"),
    "commented": lambda plan: plan.replace("\nkeep s2", " <!-- sure? -->\n# ask Jo\n<!-- or Sam -->\nkeep s2"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_plan_means_the_same_however_an_editor_saves_it(kitchen, saved):
    long = "[inferred] The *big* drawer sticks whenever the oven has been on for over an hour"
    kitchen.file("kitchen", long=long, short=f"{long}\n- plane its runner")
    plan = edited(kitchen.plan(), ("keep s5", "promote s5"), ("Waiting for the", "Still waiting for the"))
    result = kitchen.absorb(plan=SAVED[saved](plan), dry_run=True)
    assert [each.text[2:] for each in result.removed] == STATE[
        3:
    ] and "Still waiting for the electrician's quote" in result.diff


@pytest.mark.parametrize(
    "change",
    [("\nkeep s2", "\ncheck tiles\nkeep s2"), ("keep s1 (2026-11-03): Tiles: 40", "keep s1 s2: Tiles: 44")],
    ids=["a bare remark", "new text for two kept items"],
)
def test_stray_text_is_neither_stored_nor_ignored(kitchen, change):
    with pytest.raises(MemlibError, match=r"is no step|only `write` can reword"):
        kitchen.absorb(plan=edited(kitchen.plan(), change))


@pytest.fixture
def garden(watched, memory):
    """With an entry in the form in which people keep one by hand."""
    entry = (
        "## Garden\nState as of 2026-09-28. Seeds are ordered. Marek has the key.\n\n* Garlic planted\n\n1. net kale\n"
    )
    state = memory / "02-short-term.md"
    state.write_text(text(state).replace("## Carried", f"{entry}\n## Carried"), encoding="utf-8")
    return watched()


def test_a_hand_written_item_is_reworded_whatever_its_bullet(garden, memory):
    garden.absorb(plan=edited(garden.plan(), ("Garlic planted", "Garlic is planted"), ("net kale", "net the kale")))
    state = text(memory / "02-short-term.md")
    assert "\n- Garlic is planted <!--" in state and "\n- net the kale <!--" in state


@pytest.mark.parametrize("steps", ["write s1: Seeds ordered\nwrite s1: Marek has the key\n", "drop s1: over\n"])
def test_a_hand_written_entry_keeps_its_date_when_the_paragraph_that_gave_it_goes(garden, memory, steps):
    plan = garden.plan()
    garden.absorb(plan=edited(plan, (line_of(plan, "State as of"), steps)))
    assert "State as of 2026-09-28" not in text(memory / "02-short-term.md")
    assert [f"{item.confirmed:%Y-%m-%d}" for item in garden.stale(14).items] == ["2026-09-28"] * (
        2 + steps.count("write")
    )


def test_a_subject_that_is_a_sub_heading_can_be_planned_and_retired_alone(garden, memory):
    state = memory / "02-short-term.md"
    parts = "### Shed\n- mend roof\n\n### Pond\n- dredge it\n\n## Carried"
    state.write_text(text(state).replace("## Carried", parts), encoding="utf-8")
    assert "under Shed): mend roof" in garden.plan("shed")
    assert [each.text for each in garden.retire(14, "shed", drop="all").removed] == ["- mend roof"]


def test_text_that_looks_like_a_plan_stays_text(kitchen, memory):
    forged = "x\ndrop s1: gone\n## garden <!-- base 0 -->\n<!-- memlib plan 9 | core 0 | addenda -->\n| more"
    kitchen.file("kitchen (new) <!-- base 1 -->", long=forged, short=forged, drop=forged)
    result = kitchen.absorb(plan=kitchen.plan())
    assert (result.removed, result.judgements, len(result.absorbed)) == ((), (), 1)


def test_fault_3_a_rewrite_that_leaves_items_out_is_refused_with_their_lines(kitchen, memory):
    plan, before = kitchen.plan(), tree(memory)
    plan = edited(plan, *((line_of(plan, item), "") for item in STATE[1:]))
    with pytest.raises(MemlibError) as refusal:
        kitchen.absorb(plan=plan)
    assert all(f"“{item}” is not accounted for" in str(refusal.value) for item in STATE[1:]) and tree(memory) == before


@pytest.mark.parametrize(
    "change", [("is oak", "is ash"), ("block b1 (", "write l1: The worktop is ash\nblock b1 (")], ids=str
)
def test_a_long_block_is_never_reworded(kitchen, change):
    kitchen.file("kitchen", long="The worktop is oak")
    with pytest.raises(MemlibError, match="word for word"):
        kitchen.absorb(plan=edited(kitchen.plan(), change))


def test_blocks_are_moved_lines_carried_up_and_corrections_marked(kitchen, memory):
    kitchen.file("kitchen", long="The worktop turned out to be oak")
    kitchen.file("kitchen", short="The shed key hangs by the door")
    kitchen.file("kitchen", long="Paint is drying")
    plan = kitchen.plan()
    plan = edited(
        plan,
        (line_of(plan, "block b2"), "block b2: long | garden\ncorrects l1 r1\n"),
        (line_of(plan, "block b3"), "block b3: short\n"),
        ("keep s5", "carry-up s5"),
    )
    result = kitchen.absorb(plan=plan)
    record, (state, carried) = text(memory / "01-long-term.md"), text(memory / "02-short-term.md").split("## Carried")
    assert "| garden -->\n\n- The shed key hangs by the door\n" in record and "shed key" not in state
    assert "Paint is drying" in state and "Paint is drying" not in record
    assert STATE[4] in carried and STATE[4] not in state
    assert "- The worktop is beech\n" in record and len(result.corrections) == 1
    assert "- The worktop is beech" not in kitchen.context().text and not kitchen.doctor().findings


def test_the_users_words_are_carried_up_when_an_editor_drops_them_and_no_guess_corrects_them(kitchen, memory):
    kitchen.file("bath", long="[stated] the bath stays white", short="[stated] taps before tiles")
    kitchen.absorb()
    kitchen.file("bath", long="The bath might go green")
    plan = kitchen.plan("bath")
    with pytest.raises(MemlibError, match="has the user's word"):
        kitchen.absorb(plan=edited(plan, ("block b1 (", "corrects l1 r1\nblock b1 (")))
    result = kitchen.absorb(plan=edited(plan, (line_of(plan, "taps before"), "drop s1: done\n")))
    assert result.carried_up == ["- [stated] taps before tiles"] and "over half" in str(result.notices)


@pytest.mark.parametrize("meanwhile", ["edit", "pass", "note on the subject", "grown note"])
def test_a_plan_whose_base_has_changed_is_refused(kitchen, memory, meanwhile):
    waiting = memory / "mem-2026-11-03T1000Z.md"
    waiting.write_bytes(note("garden", short=["Seeds: sown"]))
    plan = edited(kitchen.plan(), ("keep s5", "promote s5"))
    if meanwhile == "edit":
        (memory / "01-long-term.md").write_text(text(memory / "01-long-term.md") + "\n- by hand\n", encoding="utf-8")
    elif meanwhile == "pass":
        kitchen.absorb()
    elif meanwhile == "grown note":
        waiting.write_bytes(waiting.read_bytes() + b"- Beds: dug\n")
    else:
        kitchen.file("kitchen", short="The stopcock has been moved")
    before = tree(memory)
    with pytest.raises(MemlibError, match="base that has changed"):
        kitchen.absorb(plan=plan)
    assert tree(memory) == before


def test_a_later_note_on_another_subject_goes_on_waiting(kitchen):
    plan = edited(kitchen.plan(), ("keep s5", "promote s5"))
    kitchen.file("garden", short="Seeds: sown")
    result = kitchen.absorb(plan=plan)
    assert (result.absorbed, result.pending, len(result.removed)) == ([], 1, 1)


def test_a_judged_pass_that_is_killed_again_and_again_lands_once(kitchen, watched, memory):
    plan = edited(kitchen.plan(), ("keep s5", "promote s5"), ("Tiles: 40 boxes ordered", "Ordered 40 boxes of tiles"))
    for step in count():
        try:
            with suppress(BaseChanged):
                watched(kill_at(step)).absorb(plan=plan)
            break
        except Killed:
            continue
    assert text(memory / "01-long-term.md").count(STATE[4]) == text(memory / "02-short-term.md").count("40 boxes") == 1
    assert STATE[4] not in text(memory / "02-short-term.md") and len(kitchen.log()) == 2
