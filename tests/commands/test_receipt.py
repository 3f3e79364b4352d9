"""The receipt: a writer is told what its note did, and can settle any line by its reference."""

import re
from threading import Event, current_thread, main_thread

import pytest

from memlib import BadInput, Library
from memlib.backends.errors import StoreError
from memlib.commands import receipt as receipts
from memlib.commands.repeats import REPEAT, file_once
from memlib.format.compose import compose_body
from memlib.local.invocation import runnable
from memlib.view import focus
from tests.backends.watched import once
from tests.benchmarks.worst_day import build_worst_day
from tests.support import note, text, tree

SHORT = "This receipt does not say what the note did"


@pytest.fixture(params=["waiting", "absorbed", "narrowed"])
def settle(request, library, monkeypatch):
    """Leaves what was filed waiting, or absorbs it. Or the library counts as a large one."""
    if request.param == "narrowed":
        monkeypatch.setattr(focus, "SMALL", 0)
    return library.absorb if request.param == "absorbed" else lambda: None


def ref_of(library, words):
    return next(hit.ref for hit in library.search(words) if words in hit.text)


def shown(library, subject):
    return library.context(subject=subject).text


def test_a_note_with_nothing_to_report_has_a_bare_receipt(library, settle):
    library.file("son", long="[stated] allergy: peanuts", short="Dentist: booked")
    settle()
    repeat = library.file("son", long="[stated] allergy: peanuts", short="Dentist: booked")
    other = library.file("boat", long="The mast is spruce.", short="Open: varnish")
    assert [(each.effects, each.related, each.notices) for each in (repeat, other)] == [([], [], [])] * 2


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"long": "[stated] allergy: peanuts"}, {"long": "[stated] allergy: kiwi"}, r"earlier “peanuts” \(ref.*\(also"),
        ({"short": "Defect: login fails"}, {"short": "Defect: export crashes"}, r"earlier “login fails”.*Defect \(now"),
        ({"long": "[stated] town: Bath"}, {"long": "[stated] town (now): Hull"}, "Replaced “town: Bath”"),
        (
            {"long": ["[stated] pill: iron", "[stated] pill (also): zinc"]},
            {"long": "[stated] pill (now): iodine"},
            "ends every",
        ),
        ({"short": "Timber: ordered"}, {"short": "Timber (now): here"}, "Replaced “Timber: ordered”"),
        ({"long": "[stated] pill: iron"}, {"long": "[stated] pill (no longer): iron"}, "Ended “pill: iron”"),
        ({"short": "Pill: iron"}, {"short": "Pill (no longer): iron"}, "Removed “Pill: iron”"),
        ({"long": "[stated] pill: iron"}, {"long": "[stated] pill (no longer): zinc"}, r"no value.*“iron” \(ref"),
        ({"short": "Pill: iron"}, {"short": "Pill (no longer): zinc"}, "matched no state item"),
        ({"long": "[corrected] dose: 5 mg"}, {"long": "[stated] dose: 10 mg"}, r"correction “dose: 5 mg” \(ref"),
        ({"long": "[stated] dose: 5 mg"}, {"long": "[inferred] dose: 10 mg"}, "no effect.*“dose: 5 mg”"),
        ({"short": "Timber: ordered"}, {"drop": "Timber: arrived"}, "Removed “Timber: ordered”"),
        ({"short": "Timber: ordered"}, {"drop": "the gate"}, "drop “the gate” does not single out a state item"),
        ({"long": "The gate is oak"}, {"long": 'It is larch. supersedes: "gate is oak"'}, "Replaced “The gate is oak”"),
        ({"long": "[stated] It is oak"}, {"long": 'Larch. supersedes: "It is oak"'}, "stands: only a .stated"),
        ({"long": "The gate is oak"}, {"long": 'Larch. supersedes: "the fence"'}, "Nothing was marked as superseded"),
        ({"long": "The gate is oak"}, {"short": "Vet: tomorrow at ten"}, "says “tomorrow” and has no date"),
        ({"long": "The gate is oak"}, {"short": "Away: until 2020-01-01"}, "not kept in state"),
    ],
)
def test_the_receipt_says_what_the_note_did(library, settle, first, second, expected):
    library.file("son", **first)
    settle()
    [effect] = library.file("son", **second).effects
    assert re.search(expected, effect)


def test_a_tombstone_that_keeps_part_of_a_note_out_is_reported(library):
    library.file("home", long="[stated] address: 4 Quay Road")
    library.forget("address", agree=True)
    old = b"---\nsaid: 2020-01-01T10:00:00Z\n---\n" + note("home", long=["[stated] address: 4 Quay Road", "It is damp"])
    [effect] = library.file_addendum(old).effects
    assert "forgotten" in effect
    assert "Quay" not in effect


def test_many_effects_are_capped_and_counted_with_the_failures_first(library):
    library.file("boat", short=[f"Part {number}: ordered" for number in range(20)])
    effects = library.file("boat", drop=[*(f"Part {number}: fitted" for number in range(20)), "the oars"]).effects
    assert len(effects) == receipts.MOST_EFFECTS + 1
    assert "the oars" in effects[0]
    assert effects[-1].startswith("And 13 more")


def test_a_related_line_comes_from_any_subject_with_its_heading_and_one_call_settles_it(library, settle):
    library.file("school", short=["Before the trip:", "send Okonkwo the passport photocopy", "wash the rucksack"])
    settle()
    [line] = library.file("travel", long="Sent Okonkwo the passport photocopy.").related
    assert (line.subject, line.text) == ("school", "Before the trip › send Okonkwo the passport photocopy")
    assert line.date
    library.file(drop=line.ref)
    assert "passport" not in shown(library, "school")
    assert "rucksack" in shown(library, "school")


def test_a_related_line_is_found_in_another_script_and_case(library, settle):
    library.file("дача", short=["Позвонить Кузнецову насчёт водопровода", "Купить краску"])
    settle()
    related = library.file("дом", long="Водопровода больше нет, сказал Кузнецову: можно не позвонить.").related
    assert [line.text for line in related] == ["Позвонить Кузнецову насчёт водопровода"]


def test_a_correction_gets_related_lines_and_no_effects(library):
    library.file("mother", long="[stated] pharmacy: Lindqvist", short="Open: collect Ramipril at Lindqvist Apotheke")
    receipt = library.correct("pharmacy", "Marktplatz Apotheke, for Ramipril, not Lindqvist").receipt
    assert not receipt.effects
    assert [line.text for line in receipt.related] == ["Open: collect Ramipril at Lindqvist Apotheke"]


def test_a_large_library_gives_the_same_receipt_as_its_whole_view(tmp_path, monkeypatch):
    memory = build_worst_day(tmp_path, addenda=22)
    items = re.findall(r"^- (\w+ \d+): (.*)", text(memory / "02-short-term.md"), re.MULTILINE)
    lines = {"long": f"[stated] {items[400][1]}", "short": f"{items[40][0]}: new", "drop": f"{items[41][0]}: done"}
    monkeypatch.setattr(receipts, "SECONDS", 600)
    narrowed = Library.open(memory).file("garden", **lines)
    (memory / narrowed.file).unlink()
    monkeypatch.setattr(focus, "SMALL", 10**9)
    whole = Library.open(memory).file("garden", **lines)
    assert len(whole.effects) == 2
    assert (narrowed.effects, narrowed.related[0]) == (whole.effects, whole.related[0])


# A short receipt


def fail(error):
    def action():
        raise error

    return action


@pytest.mark.parametrize("error", [ValueError("a fault"), OSError(5, "Input/output error")])
def test_no_failure_after_the_note_is_stored_fails_the_filing(memory, watched, error):
    watched().file("a", long="one")
    after_storing = []

    def watch(*event):
        if event[:2] == ("after", "create"):
            after_storing.append(once("before", "read", "02-", fail(error)))
        for each in after_storing:
            each(*event)

    receipt = watched(watch).file("a", long="two")
    assert "two" in text(memory / receipt.file)
    assert receipt.notices[-1].startswith(SHORT)


def test_a_receipt_that_takes_too_long_is_left_short(memory, library, monkeypatch):
    released = Event()
    monkeypatch.setattr(receipts, "SECONDS", 0)
    monkeypatch.setattr(focus.Focus, "on", lambda *_: released.wait() and fail(StoreError("late"))())
    receipt = library.file("a", long="one")
    released.set()
    assert (memory / receipt.file).exists()
    assert "took too long" in receipt.notices[0]


def test_a_command_in_a_short_receipt_names_its_library(library, tmp_path, monkeypatch):
    other = Library.open(Library.init(tmp_path / "other", name="other").name)
    monkeypatch.setattr(focus.Focus, "on", lambda *_: fail(StoreError(f"Run {runnable('doctor')}."))())
    assert "`memlib doctor -L other`" in other.file("a", long="one").notices[0]


def test_a_receipt_that_is_stuck_holds_up_no_other_read(library, watched, monkeypatch):
    is_stuck, released, has_ended = Event(), Event(), Event()

    def watch(*event):
        if event[:2] == ("before", "read") and current_thread() is not main_thread():
            is_stuck.set()
            released.wait(30)
            has_ended.set()

    monkeypatch.setattr(receipts, "SECONDS", 0)
    watched(watch).file("a", long="one")
    assert is_stuck.wait(30)
    assert "one" in library.context().text and not has_ended.is_set()
    released.set()


def test_a_receipt_is_short_where_very_many_notes_wait(library, monkeypatch):
    monkeypatch.setattr(focus, "MOST_WAITING", 0)
    library.file("a", long="one")
    assert "Too many addenda" in library.file("a", long="two").notices[0]


def test_an_unreadable_core_file_is_owned_up_to(memory, library):
    (memory / "02-short-term.md").write_bytes(b"\x89PNG\r\n\x1a\n\0")
    assert "1 file of the library went unread" in library.file("a", long="one").notices[0]


# References


@pytest.mark.parametrize("form", ["{}", "{} paid on 3 May", "[{}]", "(ref {})", "`{}`: paid", "It is over (ref {})"])
@pytest.mark.parametrize("block", ["long", "short"])
def test_a_drop_by_reference_ends_any_line_and_quotes_it_under_its_subject(memory, library, settle, block, form):
    library.file("tax", **{block: ["[stated] The invoice is unpaid", "The ledger is blue"]})
    settle()
    receipt = library.file("garden", long="Dug the bed", drop=form.format(ref_of(library, "invoice is unpaid")))
    assert re.search(r"\| tax\n\n- .*“The invoice is unpaid” \(ref ", text(memory / receipt.file))
    assert ("paid on 3 May" in form) == ("paid on 3 May" in text(memory / receipt.file))
    assert "drop-from-short | garden" not in text(memory / receipt.file)
    [effect] = receipt.effects
    assert re.match("(Ended|Removed) “The invoice is unpaid”", effect)
    for _ in range(2):
        assert "invoice" not in shown(library, "tax")
        assert "ledger" in shown(library, "tax")
        assert not library.absorb().notices


@pytest.mark.parametrize("block", ["long", "short"])
def test_the_reference_in_an_effect_ends_the_earlier_value(library, settle, block):
    library.file("son", **{block: "[stated] Allergy: peanuts"})
    settle()
    [effect] = library.file("son", **{block: "[stated] Allergy: kiwi"}).effects
    settle()
    library.file(drop=re.findall(r"\(ref (\w+)\)", effect))
    assert "peanuts" not in shown(library, "son")
    assert "kiwi" in shown(library, "son")


def test_one_line_may_give_several_references(library):
    library.file("a", long="The oak is felled", short="Elm: to fell")
    library.file(drop=f"{ref_of(library, 'oak')}, {ref_of(library, 'Elm').upper()} both gone")
    assert not re.search("oak|Elm", shown(library, "a"))


@pytest.mark.parametrize(
    "form",
    [
        "Paid it. supersedes: {}",
        "Paid it. (supersedes {})",
        "Paid it.\nsupersedes: [{}]",
        "Paid it. Supersedes: {}, z9zzzz",
    ],
)
@pytest.mark.parametrize("block", ["long", "short"])
def test_supersedes_takes_the_reference_of_a_line_or_an_item(memory, library, settle, block, form):
    library.file("tax", **{block: "The invoice is unpaid"})
    settle()
    ref = ref_of(library, "invoice is unpaid")
    receipt = library.file("bank", long=form.format(ref))
    assert f"“The invoice is unpaid” (ref {ref})" in text(memory / receipt.file)
    assert len(receipt.effects) == 1 + ("z9zzzz" in form)
    assert len(library.absorb().notices) == ("z9zzzz" in form)
    assert "invoice" not in shown(library, "tax")
    assert "Paid it." in shown(library, "bank")


@pytest.mark.parametrize(
    "whole",
    [
        "# Addendum\n\nSubject: bank.\n\n## -> long | bank\n\n- Paid it.\n- supersedes: {}\n",
        "# Addendum\n\nSubject: bank.\n\n## Long-term\n\n- Paid it.\n\n## Drop\n\n- {}\n",
        "```\n# Addendum\n\nSubject: bank.\n\n## -> drop | bank\n- {}\n## -> long | bank\n- Paid it.\n```\n",
    ],
)
@pytest.mark.parametrize("block", ["long", "short"])
def test_references_work_in_a_whole_addendum_of_any_form(memory, library, block, whole):
    library.file("tax", **{block: "The invoice is unpaid"})
    library.file_addendum(whole.format(ref_of(library, "invoice is unpaid")))
    assert not library.absorb().notices
    assert "invoice" not in shown(library, "tax")
    assert "- Paid it." in text(memory / "01-long-term.md")


def test_an_unknown_reference_loses_nothing_ends_nothing_and_is_reported(memory, library):
    library.file("tax", short="Invoice: unpaid")
    receipt = library.file("tax", long="Went to the bank", drop="z9zzzz Invoice: paid", pin=["y8yyyy", "the bank"])
    assert [effect.partition(",")[0].split("reference ")[1] for effect in receipt.effects] == [
        "z9zzzz",
        "“y8yyyy”",
        "“the bank”",
    ]
    assert all(words in text(memory / receipt.file) for words in ("Went to the bank", "z9zzzz", "Invoice: paid"))
    assert "Invoice: unpaid" in shown(library, "tax")


def test_text_that_only_looks_like_a_reference_stays_as_it_is(memory, library):
    library.file("car", long="The tank leaks", short="a12345: ordered")
    lines = ["The new pump replaces b54321", f'[stated] "It says supersedes: {ref_of(library, "tank")} on the box"']
    receipt = library.file("car", long=lines, drop="a12345: arrived")
    assert all(f"- {line}\n" in text(memory / receipt.file) for line in [*lines, "a12345: arrived"])
    assert "tank leaks" in shown(library, "car")
    assert "ordered" not in shown(library, "car")


def test_a_pin_alone_needs_no_subject(library):
    library.file("son", long="[stated] allergy: peanuts")
    assert library.file(pin=ref_of(library, "peanuts")).effects == ["Pinned “allergy: peanuts”."]
    assert [fact.pinned for fact in library.facts().facts] == [True]


@pytest.mark.parametrize(
    ("cause", "lines"),
    [
        ("needs a subject", {"drop": "the gate"}),
        ("needs a subject", {"drop": "z9zzzz", "long": "a line"}),
        ("nothing to file", {}),
        ("No current line has the reference", {"pin": "z9zzzz"}),
    ],
)
def test_without_a_subject_only_references_are_filed(memory, library, cause, lines):
    before = tree(memory)
    with pytest.raises(BadInput, match=cause):
        library.file(**lines)
    assert tree(memory) == before


# A call that is repeated


def test_a_repeated_call_gets_the_same_effects_and_related_lines(memory, library, settle):
    library.file("son", long="[stated] allergy: peanuts", short=["Open: send Okonkwo the passport", "Vet: booked"])
    long = ["[stated] allergy: kiwi", "Sent Okonkwo the passport."]
    body = compose_body("son", None, "test", long=long, drop=[ref_of(library, "Vet")])
    first = file_once(library, body, "test")
    settle()
    again = file_once(library, body, "test")
    assert (len(first.effects), len(first.related), again.notices) == (2, 1, [REPEAT])
    assert (again.file, again.effects, again.related) == (first.file, first.effects, first.related)


@pytest.mark.parametrize("name_is_taken", [False, True])
def test_a_repeat_is_known_although_a_pass_archives_the_note_while_it_is_looked_for(
    memory, library, watched, name_is_taken
):
    body = compose_body("boat", None, "test", long=["The mast is spruce"])
    first = file_once(library, body, "test")

    def meanwhile():
        library.absorb()
        if name_is_taken:
            (memory / first.file).write_bytes(note("garden", long=["Beds are dug"]))

    assert file_once(watched(once("before", "read", first.file, meanwhile)), body, "test").notices == [REPEAT]
    assert len(library.log()) == 1


def test_a_line_that_was_ended_meanwhile_is_no_repeat(library):
    body = compose_body("boat", None, "test", long=["The mast is spruce"])
    file_once(library, body, "test")
    library.file(drop=ref_of(library, "spruce"))
    assert REPEAT not in file_once(library, body, "test").notices
    assert "spruce" in shown(library, "boat")
