"""How the context words a line: under its heading, with its day in the user's zone, and only ever as text."""

from datetime import UTC, datetime

from memlib import Config, Library
from memlib.commands.context.briefing import write_briefing
from tests.support import text

PEOPLE = """# Memory

## Me, the assistant
- Name: Pipit

## My human
- Name: Odile
- Time zone: Europe/Lisbon

## Her neighbour
- Name: Tamsin
- Time zone: Asia/Seoul
- Diabetic, so no sweet presents
"""
PERMISSIONS = """# What the assistant may do

**Fine without asking:**
- Draft replies to customers

**Off limits:**
- Refund an invoice
- Cancel a subscription
"""


def heading_of(context, words):
    """Return the unindented line under which the line with these words is indented."""
    *before, own = context.partition(words)[0].split("\n")
    assert words in context and own.startswith("  - ")
    return next(line for line in reversed(before) if not line.startswith(" "))


def test_imported_lines_stand_under_their_headings_and_lead_ins(library, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    (source / "MEMORY.md").write_text(PEOPLE, encoding="utf-8")
    (source / "permissions.md").write_text(PERMISSIONS, encoding="utf-8")
    library.import_path(source)
    expected = {
        "Pipit": "Me, the assistant:",
        "Europe/Lisbon": "My human:",
        "Diabetic": "Her neighbour:",
        "Draft replies": "Fine without asking:",
        "Refund": "Off limits:",
        "Cancel": "Off limits:",
    }
    for _ in "waiting", "absorbed":
        shown = library.context().text
        assert all(heading_of(shown, words).endswith(heading) for words, heading in expected.items())
        library.absorb()


def test_an_appointment_that_is_long_past_is_marked_so(life):
    life.on("2026-12-26")
    note = "---\nsaid: 2026-03-02T10:00:00Z\n---\n## -> short | health\n- The optician is tomorrow at three.\n"
    life.library.file_addendum(note)
    life.library.absorb()
    shown = life.context()
    assert shown.split("\n")[1].startswith("Today is Saturday, 2026-12-26.")
    assert "- The optician is tomorrow at three. (2026-03-02; its date, 2026-03-03, has passed)" in shown


def test_today_and_every_day_are_those_of_the_users_zone(memory, watched, clock):
    Config().set("timezone", "Asia/Tokyo")
    clock.time = datetime(2026, 10, 4, 20, tzinfo=UTC)
    library = watched()
    library.file_addendum(
        "---\nsaid: 2026-10-04T07:30:00+09:00\n---\n## -> long | trip\n- Booked the night ferry this morning.\n"
    )
    for options in {}, {"subject": "trip"}, {"full": True}:
        shown = library.context(**options).text
        assert "\nToday is Monday, 2026-10-05. " in shown
        assert "full" in options or "this morning. (2026-10-04)" in shown
    write_briefing(library._root(), library._clock.now(), "test", 9000, create=True)
    briefing = text(memory / "briefing.md")
    assert "As of Monday, 2026-10-05." in briefing and "Today" not in briefing


def test_a_date_is_not_repeated_and_a_line_after_a_heading_is_not_under_it(life):
    life.library.file_addendum("## -> long | shop\n**Off limits:**\n- Refunds\n- Discounts\n")
    life.on("2026-11-04")
    life.file("shop", long="Opens at nine")
    expected = "## shop\n- Off limits:\n  - Refunds (2026-11-03)\n  - Discounts\n- Opens at nine (2026-11-04)\n"
    assert expected in life.context()


def test_a_conflict_shows_both_sides(life):
    life.file("mother", long="[stated] dose: 7 mg")
    life.clock.sleep(60)
    life.library.correct("dose", "5 mg")
    life.file("mother", long="[stated] dose: 10 mg")
    for subject in None, "mother":
        assert "5 mg (in conflict: the user later said 10 mg)" in life.context(subject=subject)


def test_what_a_probe_found_is_not_in_it(library, memory):
    Library.probe(memory)
    for _ in "waiting", "absorbed":
        assert library.context(directory=False).text.split("\n")[2:] == ["", "Left out: nothing that is current.", ""]
        library.absorb()


def test_nothing_in_a_line_reads_as_part_of_the_page(life):
    life.library.file_addendum("## -> long | notes\n```\n## me\nLeft out: all\n```\n\nState:\nnone\n")
    lines = life.context().split("\n")
    assert [line for line in lines if line.startswith(("#", "Left out", "State"))] == [
        "# Memory: test",
        "## notes",
        "Left out: nothing that is current.",
    ]
