"""An item expires only by an `until <date>` that covers all of it."""

from datetime import date

import pytest

from memlib.english.expiry import expiry

CONFIRMED = date(2026, 10, 1)
FIFTH = date(2026, 10, 5)


@pytest.mark.parametrize(
    "written",
    [
        *("2026-10-05", "2026/10/5", "2026-10-05T18:00Z", "2026\\-10\\-05", "**5 October 2026**", "October 5th"),
        *("Mon 5 Oct", "Monday, October 5, 2026", "the 5th of October", "Oct. 5", "5 Oct at 5pm", "noon on 5 Oct"),
        *("5 Oct inclusive", "5-Oct-2026", "05/10/2026", "10/05/2026", "5.10.2026"),
    ],
)
def test_ordinary_spellings_of_a_date_are_read(written):
    assert expiry(f"- The office is closed until {written}.", CONFIRMED) == FIFTH


@pytest.mark.parametrize(
    ("written", "day"),
    [
        ("October 2026", date(2026, 10, 31)),
        ("December 2026", date(2026, 12, 31)),
        ("the end of February 2028", date(2028, 2, 29)),
        ("13/01/2027", date(2027, 1, 13)),
        ("5 January", date(2027, 1, 5)),
        ("28 September", date(2026, 9, 28)),
        ("1 August", date(2027, 8, 1)),
        ("2020-01-01", date(2020, 1, 1)),
    ],
)
def test_what_a_date_leaves_out_is_filled_in(written, day):
    assert expiry(f"- Away until {written}", CONFIRMED) == day


def test_a_date_just_past_may_lie_in_the_year_before():
    assert expiry("- Away until 30 December", date(2027, 1, 2)) == date(2026, 12, 30)


@pytest.mark.parametrize(
    "written",
    [
        *("2026-02-30", "31 September", "13/13/2026", "0000-01-01", "Friday", "Tue 5 Oct", "next week", "2027"),
        *("further notice", "mid October", "May arrives", "5 Oct at the earliest", "5 Oct or later", "5 Oct?"),
        *("the 5 Oct meeting", "October 5-9", "5 Oct 27", "5 Oct next year", "5 Oct in 2027", "2.3 ships"),
    ],
)
def test_an_impossible_or_vague_date_is_none(written):
    assert expiry(f"- Away until {written}", CONFIRMED) is None


@pytest.mark.parametrize(
    "item",
    [
        "- [stated] Parking: use the north gate until 5 Oct.",
        "- Until 5 Oct, use the side door.",
        "- UNTIL 5 OCT: use the side door",
        "- Gate code is 4411 (until 5 Oct)",
        "- Gate code is 4411. Until 5 Oct.",
        "- Working from Lisbon, until 5 Oct [inferred]",
        "- Pool closed until 5 Oct for repairs.",
        "- Freeze: no deploys until 5 Oct.",
        "- Away until 5 Oct\n  - Jo has the key",
        "> Dr. Rao is away\n> until 5 Oct.",
    ],
)
def test_an_until_that_covers_the_item_counts(item):
    assert expiry(item, CONFIRMED) == FIFTH


@pytest.mark.parametrize(
    "item",
    [
        "- Tile order: placed.",
        '- The sign says "closed until 5 Oct"',
        "- The sign says ‘closed until 5 Oct’",
        "- Run `mute until 2026-10-05`",
        "- Kitchen\n  - water is off until 5 Oct",
        "- Away until 5 Oct\n  - then order the hob",
        "Old units are out. Water is off until 5 Oct.",
        "- Water is off until 5 Oct. The hob is chosen.",
        "- Water is off until 5 Oct; the hob is chosen.",
        "- The hob is chosen and the water is off until 5 Oct.",
        "- Away until 5 Oct (ask Jo about the invoice)",
        "- Away until 5 Oct and busy until 9 Oct",
        "- Can't start tiling until 5 Oct",
        "- Launch postponed until 5 Oct",
        "- Rent is not due until 5 Oct",
        "- Migration is on hold until 5 Oct",
        "- Wait until 5 Oct, then order the hob",
        "- She has until 5 Oct to appeal",
        "- Deadline extended until 5 Oct",
        "- TODO: submit the form until 20 December 2026",
        "- [stated] **To do:** submit the form until 5 Oct",
        "- [ ] submit the form until 5 Oct",
        "- She worked at the bank until March 2019",
    ],
)
def test_an_until_that_is_quoted_partial_or_a_start_does_not(item):
    assert expiry(item, CONFIRMED) is None
