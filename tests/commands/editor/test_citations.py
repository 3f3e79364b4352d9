"""What a sheet shows, what a step may cite, and what becomes of earlier values and of the user's own words."""

import re
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from memlib import Config, Library
from memlib.clock import Clock
from memlib.errors import AuditFailed
from tests.commands.editor.test_unattended import steps
from tests.emulators.model import ModelServer
from tests.support import text, tree

DAY = 86400
INVOICE = "Invoice 204 from Halden, £450, is unpaid"


@pytest.fixture
def library(watched):
    return watched()


def rewrite(library, subject, *rows):
    library.rewrite(library.sheet(subject).base, rows, "Ida")
    return library.absorb_rewrites()


def filed(library, clock, *notes):
    """Files each `(subject, short)` an hour after the last, and absorbs them."""
    for subject, short in notes:
        library.file(subject, short=short)
        clock.sleep(3600)
    library.absorb()


def state(memory):
    return re.sub(r" <!-- as of \S+ -->", "", text(memory / "02-short-term.md").partition("## Carried")[0])


def test_a_refusal_says_how_to_cite_and_the_manifest_quotes_the_cited_line(library, clock, memory):
    filed(library, clock, ("work", INVOICE))
    library.file("bank", long="Halden paid invoice 204 by transfer")
    with pytest.raises(AuditFailed, match=r"“paid” without its denial.*ID or reference"):
        rewrite(library, "work", "write s1: Invoice 204 from Halden, £450, paid")
    ref = re.search(r"> (\w{6}) \(bank, 2026-11-03\): Halden paid", library.sheet("work").text)[1]
    library.rewrite(library.sheet("work").base, [f"write s1 {ref}: Invoice 204 from Halden, £450, paid"], "Ida")
    assert "> Halden paid invoice 204 by transfer (bank" in library.packet()
    manifest = text(memory / f"absorbed/pass-{library.absorb_rewrites().pass_id}.md")
    assert "citing “Halden paid invoice 204 by transfer” (bank)" in manifest and "£450, paid" in state(memory)


@pytest.mark.parametrize("named", [{"key": "account", "subject": "bank"}, {"text": "Halden refund goes to 7781-4420"}])
def test_a_quotation_under_another_subject_is_forgotten_with_its_line(library, clock, memory, named):
    filed(library, clock, ("work", "Ask where the Halden refund goes"))
    library.file("bank", long="[stated] account: Halden refund goes to 7781-4420")
    ref = library.facts().facts[0].ref
    assert "7781-4420" in rewrite(library, "work", f"drop s1 {ref}").removed[0].reason
    library.forget(**named, agree=True)
    assert not any(b"7781-4420" in data for data in tree(memory).values() if data)


def test_a_part_is_left_out_only_with_a_reason_and_the_users_words_stay(library, clock, memory):
    filed(library, clock, ("house", "[stated] ring Tom about the gate, oil the hinge"))
    with pytest.raises(AuditFailed, match=r"loses “ring Tom about the gate”.*\(left out: WHY\)"):
        rewrite(library, "house", "write s1: [stated] oil the hinge")
    result = rewrite(library, "house", "write s1: [stated] oil the hinge (left out: Tom has been)")
    assert "- [stated] oil the hinge\n" in state(memory) and "left out: Tom has been" in result.judgements[0].edits
    assert "ring Tom about the gate" in library.context(subject="house").text


def test_each_drop_that_cites_a_line_of_its_own_is_backed(library, clock):
    jobs = ["gate", "roof", "fence"]
    filed(library, clock, ("house", [f"Mend the {job}" for job in jobs]))
    library.file("house", long=[f"The {job} is mended" for job in jobs])
    with pytest.raises(AuditFailed, match="ask the user"):
        rewrite(library, "house", "drop s1 s2 s3: done")
    result = rewrite(library, "house", "drop s1 l1", "drop s2 l2", "drop s3 l3")
    assert result.removed[1].reason == "dropped by Ida: citing “The roof is mended” (house)"


@pytest.mark.parametrize(
    ("rows", "named"),
    [
        (["write s1 k3f9xa: Invoice 204"], "names k3f9xa, which this sheet does not have"),
        (["write s1: Invoice 204 (left out: )"], "loses"),
        ([f"write s1: {INVOICE}."] * 2, "stands twice"),
    ],
)
def test_a_bad_step_is_refused_with_its_cause(library, clock, rows, named):
    filed(library, clock, ("work", INVOICE))
    with pytest.raises(AuditFailed, match=named):
        rewrite(library, "work", *rows)


def test_a_sheet_shows_the_users_day_the_record_and_what_has_passed(clock, watched):
    Config().set("timezone", "Pacific/Honolulu")
    library = watched()
    library.file("car", long=[*(f"Trip {n} went well" for n in range(30)), "The garage for tyres is Kwik Fit"])
    filed(library, clock, ("car", ["Tyres booked for 2026-11-05", "Open: pay the tax by 2026-11-04"]))
    clock.sleep(5 * DAY - 7200)
    sheet = library.sheet("car").text
    assert sheet.startswith("    > Today is Saturday 2026-11-07.")
    assert "s1 (2026-11-02, its date, 2026-11-05, has passed)" in sheet and "overdue since 2026-11-04" in sheet
    assert re.search(r"> r1 \(in the record, 2026-11-02, ref \w{6}\): The garage", sheet)
    assert sheet.count("in the record") == 20


@pytest.fixture
def followed(library, clock):
    """With two items that each have an earlier value."""
    first, second = ["Tiles: 40 boxes", "[stated] Grout: white"], ["Tiles: 44 boxes", "[stated] Grout: grey"]
    filed(library, clock, ("bath", first))
    clock.sleep(40 * DAY)
    filed(library, clock, ("bath", second))
    return library


def test_a_merged_item_keeps_every_earlier_value_for_its_whole_time(followed, clock, memory):
    assert "keep e1 (earlier value of s1, 2026-11-03): Tiles: 40 boxes" in followed.sheet("bath").text
    rewrite(followed, "bath", "write s1 s2: Tiles: 44 boxes; grout grey")
    clock.sleep(20 * DAY)
    filed(followed, clock, ("garden", "Seeds: sown"))
    children = "  - earlier (2026-11-03): Tiles: 40 boxes\n  - earlier (2026-11-03): [stated] Grout: white\n"
    assert f"- Tiles: 44 boxes; grout grey\n{children}" in state(memory) and not followed.doctor().findings
    assert "not withdrawn: 40 boxes; Grout: white)" in followed.context(subject="bath").text


def test_an_earlier_value_is_ended_or_made_current(followed, memory):
    plan = followed.plan().replace("keep e1", "confirm e1").replace("keep e2", "drop e2: a mistake\n# ")
    followed.absorb(plan=plan)
    assert "\n- Tiles: 40 boxes\n" in state(memory) and "earlier" not in state(memory)
    assert "white" not in followed.context(subject="bath").text


def test_earlier_values_are_promoted_with_their_item(followed, memory):
    rewrite(followed, "bath", "promote s1", "keep s2")
    assert "- earlier (2026-11-03): Tiles: 40 boxes" in text(memory / "01-long-term.md") and "Tiles" not in state(
        memory
    )


def test_an_earlier_value_by_itself_is_not_rewritten_as_current(followed):
    rewrite(followed, "bath", "drop s1: cancelled", "keep s2")
    with pytest.raises(AuditFailed, match="would make the earlier value s2 current"):
        rewrite(followed, "bath", "keep s1", "write s2: 40 boxes of tiles")


def test_retiring_an_item_ends_it_and_lets_its_earlier_values_lapse(followed, memory):
    assert [item.earlier for item in followed.stale(0).items] == [["- Tiles: 40 boxes"], ["- [stated] Grout: white"]]
    followed.retire(0, drop="all")
    context = followed.context(subject="bath").text
    assert "Tiles" not in state(memory) and "grey" not in context and "white" in context


@pytest.mark.parametrize("rows", [["drop s1 e1", "keep e1"], ["keep s1", "drop e1: about another quote"]])
def test_a_report_is_ended_with_its_item_or_alone(library, clock, memory, rows):
    filed(library, clock, ("house", "Waiting for the roofer's quote"))
    library.file("house", drop="the plumber's quote was too high")
    library.absorb()
    assert "keep e1 (2026-11-03, matched no item): Reported as resolved" in library.sheet("house").text
    rewrite(library, "house", *rows)
    assert "Reported" not in state(memory) and ("roofer" in state(memory)) == ("keep s1" in rows)


def test_a_rewrite_does_not_unpin(library, clock):
    filed(library, clock, ("house", "Lock the back door (always)"))
    with pytest.raises(AuditFailed, match="would unpin s1"):
        rewrite(library, "house", "write s1: Lock back door (left out: a remark)")


@pytest.mark.parametrize("retiring", [False, True])
def test_the_users_words_stay_in_sight_when_an_unattended_model_drops_them(library, clock, watched, memory, retiring):
    filed(library, clock, ("bath", ["[stated] taps before tiles", "Seal the tray", "Buy a mirror"]))
    clock.sleep(31 * DAY)
    with ModelServer(steps("drop s1: long past", "keep s2 s3")) as server:
        server.configure(Config())
        result = watched().retire(0, model=True) if retiring else watched().absorb()
    assert result.judgements[0].outcome == "accepted" and "taps" not in state(memory)
    assert "taps before tiles" in library.context(subject="bath").text


def test_an_unattended_model_supersedes_no_stated_line(library, clock, watched):
    library.file("bath", long="[stated] the bath stays white")
    filed(library, clock)
    library.file("bath", long="[stated] the bath has a white panel")
    with ModelServer(steps("corrects l1 r1")) as server:
        server.configure(Config())
        [judgement] = watched().absorb().judgements
    assert "unattended pass cannot end" in judgement.findings and "stays white" in library.context().text


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("format-1.md", "- Invoice 204 from Halden is unpaid\n\n"),
        ("format-2.md", "- Invoice 204 from Halden is paid\n- Paint the ceiling\n"),
    ],
)
def test_a_plan_of_each_format_is_applied(tmp_path, monkeypatch, name, left):
    """`samples/plans` must never be regenerated."""
    monkeypatch.setattr(Clock, "now", lambda _: datetime(2026, 11, 4, tzinfo=UTC))
    sample = shutil.copytree(Path(__file__).parents[2] / "samples" / "plans", tmp_path / "plans")
    library = Library.open(sample / "Memory")
    assert len(library.absorb(plan=text(sample / name)).corrections) == 1
    assert left in state(sample / "Memory") and "beech" not in library.context().text
