"""The audit passes an honest plan, and refuses each way of corrupting it."""

import pytest

from memlib.commands.absorb.draft import Draft
from memlib.commands.absorb.plan import edit_files, plan_pass
from memlib.commands.absorb.snapshot import take_snapshot
from memlib.errors import AuditFailed
from memlib.format.document import Document
from memlib.format.manifest import Change
from memlib.view.root import Root
from memlib.view.view import View
from tests.format.passes import LATER_NOTE, NOTE, SHORT, kept
from tests.support import note

STATE = "# State\n\n## Kitchen\n\n- Tile order: placed.\n- [stated] Skip day: Monday\n- Water is off.\n- Sandpaper.\n"
STATE += "* Hob: induction\n1. Paint the wall.\n"


@pytest.fixture
def planned():
    filed = note(
        "kitchen",
        long=["First line.", "Second line."],
        short=["Tile order (now): here.", "Skip day (now): Friday", "Sand.", "Hob: gas", "Never:", "Drill."],
        drop=["Water tank"],
    )
    with kept({SHORT: STATE, NOTE: filed, LATER_NOTE: note("library", index=["Plans · `1abc`"])}) as library:
        snapshot = take_snapshot(View(Root(library.store), library.clock.now()))
        yield snapshot, plan_pass(Draft(snapshot, library.clock.now()), "0001-abcdef", library.clock.now())


def rewritten(old, new):
    return lambda plan: plan._replace(changes=tuple(c._replace(new=c.new.replace(old, new)) for c in plan.changes))


def without(text):
    return lambda plan: plan._replace(changes=tuple(change for change in plan.changes if text not in change.new))


def twice(text):
    return lambda plan: plan._replace(changes=(*plan.changes, *(c for c in plan.changes if text in c.new)))


def adding(change):
    return lambda plan: plan._replace(changes=(*plan.changes, change))


def lifted_as(fate, detail):
    def corrupt(plan):
        first, *others = plan.addenda
        spans = tuple(s._replace(fate=fate, detail=detail) if s.fate == "lifted" else s for s in first.spans)
        return without("First line.")(plan)._replace(addenda=(first._replace(spans=spans), *others))

    return corrupt


CORRUPTIONS = {
    "long line lost": (rewritten("- Second line.\n", ""), "lost: - Second line."),
    "long line doubled": (rewritten("- Second line.\n", "- Second line.\n" * 2), "doubled or reworded: - Second"),
    "long line reworded": (rewritten("Second line", "Another line"), "doubled or reworded: - Another"),
    "long line newly stated": (rewritten("- Second", "- [stated] Second"), "newly [stated]: - [stated] Second"),
    "long lines swapped": (rewritten("First line.\n- Second", "Second line.\n- First"), "out of order"),
    "entry lost": (without("First line."), "lost: - First line."),
    "entry doubled": (twice("First line."), "doubled or reworded: - First"),
    "block called a header": (lifted_as("skipped", "header line"), "which it is not: - First"),
    "block called a drop": (lifted_as("drop", "kitchen"), "which it is not: - First"),
    "item lost": (without("Sand."), "lost: - Sand."),
    "item doubled": (twice("Sand."), "doubled or reworded: - Sand."),
    "item reworded": (rewritten("Sand.", "Paint."), "doubled or reworded: - Paint."),
    "item newly stated": (rewritten("- Sand.", "- [stated] Sand."), "newly [stated]: - [stated] Sand."),
    "item removed": (adding(Change("item", 2, "", "- Water is off.", "Kitchen")), "without a reason: - Water"),
    "item renumbered": (adding(Change("item", 2, "2. Paint the wall.", "1. Paint the wall.", "Kitchen")), "2. Paint"),
    "item called earlier": (rewritten("- Sand.", "- earlier (2026-01-01): Sand."), "nothing follows it"),
    "stored item called earlier": (
        adding(Change("item", 2, "- earlier (undated): Water is off.", "- Water is off.", "Kitchen")),
        "nothing follows it",
    ),
    "earlier value lost": (rewritten("\n  - earlier (undated): Hob: induction", ""), "without a reason: * Hob"),
    "earlier value reworded": (rewritten("): Hob: induction", "): Hob: coal"), "doubled or reworded: - Hob: coal"),
    "lead-in reworded": (rewritten("# Never:", "# Always:"), "doubled or reworded: - Always:"),
    "report reworded": (rewritten("Water tank", "Water butt"), "doubled or reworded: Water butt"),
    "reasons lost": (lambda plan: plan._replace(departures=()), "without a reason: - Tile order"),
    "carry-up lost": (without("Monday"), "stand nowhere: - [stated] Skip day"),
    "pointer lost": (without("Plans"), "lost: Plans"),
    "addendum lost": (lambda plan: plan._replace(addenda=plan.addenda[:1]), "missing from the manifest"),
    "stated line in the log": (adding(Change("correction", 1, "- [stated] Yes.")), "newly [stated]"),
}


def test_an_honest_plan_passes(planned):
    assert list(edit_files(*planned)[1]) == [1, 2]


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_a_corrupted_plan_is_refused_with_its_line(planned, name):
    snapshot, plan = planned
    corrupt, fault = CORRUPTIONS[name]
    with pytest.raises(AuditFailed) as refusal:
        edit_files(snapshot, corrupt(plan))
    assert fault in str(refusal.value)


def test_bytes_changed_outside_a_splice_are_refused(planned, monkeypatch):
    monkeypatch.setattr(Document, "encode", lambda _, text: text.replace("flat white", "flat wHite").encode())
    with pytest.raises(AuditFailed, match="differs outside"):
        edit_files(*planned)


@pytest.mark.parametrize("pointer", ["[x] Plans", "1.\tPlans", "\\- [x] Plans", "- 1.", "- ΟΔΟΣ\n  Αθηνάς"])
def test_a_pointer_of_an_odd_shape_is_not_refused(pointer):
    with kept() as library:
        assert library.absorb({NOTE: f"## -> index | library\n{pointer}\n"}).pointers == 1


def test_a_stated_line_behind_two_bullets_is_carried_up_rather_than_refused():
    with kept({SHORT: "# State\n## Kitchen\n- Tiles: placed\n  - - [stated] no gloss\n"}) as library:
        assert len(library.absorb({NOTE: note("kitchen", short=["Tiles (now): here"])}).carried_up) == 1
