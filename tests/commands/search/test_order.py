"""The order of hits: short notes, the user's own words, time words, later lines, and copies."""

from datetime import UTC, date, datetime

import pytest

from memlib.english.periods import periods


@pytest.fixture
def file_on(watched, clock):
    """File lines on a day, and put the clock back to Tuesday 3 November 2026."""

    def file_on(day, *lines, subject="notes"):
        today, clock.time = clock.time, datetime.fromisoformat(day).replace(hour=12, tzinfo=UTC)
        watched().file(subject, long=list(lines))
        clock.time = today

    return file_on


def texts(hits):
    return [hit.text.removeprefix("- ") for hit in hits]


def test_a_note_of_one_line_is_not_crowded_out_by_a_long_entry(library):
    library.file("trips", long="The hotel was noisy")
    library.file("chat", long=[f"Then we talked for a while about hotel number {n} and its history" for n in range(12)])
    assert texts(library.search("hotel", 1)) == ["The hotel was noisy"]


def test_the_users_own_words_come_before_later_ones_of_others(library):
    for line in "[stated] On trains I take an aisle seat", "[inferred] Takes a window seat", "The seat was torn":
        library.file("me", long=line)
    [first, *_] = library.search("seat")
    assert ("aisle" in first.text, first.remarks) == (True, "")


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("yesterday", "2026-11-02", "2026-11-02"),
        ("the day before yesterday", "2026-11-01", "2026-11-01"),
        ("last week", "2026-10-26", "2026-11-01"),
        ("last weekend", "2026-10-31", "2026-11-01"),
        ("last Tuesday", "2026-10-27", "2026-10-27"),
        ("on Friday", "2026-10-30", "2026-10-30"),
        ("next month", "2026-12-01", "2026-12-31"),
        ("last December", "2025-12-01", "2025-12-31"),
        ("last year", "2025-01-01", "2025-12-31"),
        ("in the last 10 days", "2026-10-24", "2026-11-03"),
        ("a couple of weeks ago", "2026-10-17", "2026-10-23"),
        ("three months ago", "2026-07-20", "2026-08-19"),
        ("in March", "2026-03-01", "2026-03-31"),
        ("on 29 February 2024", "2024-02-29", "2024-02-29"),
    ],
)
def test_the_time_that_words_name(words, first, last):
    assert periods(f"the boiler {words}", date(2026, 11, 3))[-1].spans[-1] == tuple(
        map(date.fromisoformat, (first, last))
    )


@pytest.mark.parametrize("query", ["may I park there", "room 12", "the last week of term", "the last train"])
def test_words_that_name_no_time(query):
    assert periods(query, date(2026, 11, 3)) == []


def test_time_words_favour_the_lines_of_that_time_and_hide_no_others(watched, file_on):
    days = {"in March": "2026-03-10", "three months ago": "2026-08-05", "last week": "2026-10-28"}
    days |= {"yesterday": "2026-11-02", "today": "2026-11-03", "last year": "2025-06-01", "on 5 May": "2026-05-05"}
    for number, day in enumerate(days.values()):
        file_on(day, f"The plumber came about leak {chr(65 + number)}")
    file_on("2024-01-09", "The plumber came yesterday")
    for words, day in days.items():
        hits = watched().search(f"what did the plumber do {words}")
        assert (hits[0].date, len(hits)) == (day, 8), words
    assert watched().search("plumber 999 years ago")


def test_a_line_that_gives_the_day_in_full_is_of_that_time(watched, file_on):
    file_on("2026-10-01", "Dentist on 2026-11-04")
    file_on("2026-10-02", "Dentist on 2026-12-04")
    assert texts(watched().search("dentist tomorrow"))[0] == "Dentist on 2026-11-04"


def test_of_two_lines_about_one_thing_the_later_comes_first_and_the_earlier_is_marked(watched, file_on):
    file_on("2026-03-01", "The studio rent is 900")
    file_on("2026-09-01", "From the autumn the rent of the studio has gone up to 950")
    file_on("2026-10-01", "The studio rent is 400", subject="Ben")
    new, old = watched().search("studio rent", subject="notes")
    assert ("950" in new.text, new.remarks) == (True, "")
    assert old.remarks == f" (earlier; a later line is about the same thing: 2026-09-01, ref {new.ref})"
    assert not old.superseded
    assert [hit.remarks for hit in watched().search("studio rent") if "950" in hit.text] == [""]
    assert "900" in watched().search("studio rent 900")[0].text
    assert "900" in watched().search("studio rent in March")[0].text


def test_lines_that_only_share_a_word_are_not_marked(library):
    library.file("home", long="The kitchen tiles are green")
    library.file("home", long="A wasp got into the kitchen")
    assert [hit.remarks for hit in library.search("kitchen")] == ["", ""]


def test_copies_count_once_however_many_there_are(watched, file_on):
    library = watched()
    file_on("2026-01-01", "On trains she wants a forward-facing seat, well away from the doors and the lavatory")
    for day in range(2, 7):
        file_on(f"2026-01-0{day}", "Likes a window seat")
    file_on("2026-02-01", "Likes a window seat", subject="Ben")
    file_on("2026-03-01", *["Seat booked"] * 500)
    for _ in "waiting", "absorbed":
        for history in False, True:
            found = {(hit.date, hit.copies) for hit in library.search("seat", 5, history=history)}
            assert found == {("2026-01-01", 1), ("2026-01-06", 5), ("2026-02-01", 1), ("2026-03-01", 1)}
        library.absorb()
    assert [(hit.date, hit.copies) for hit in library.search("window", until="2026-01-03")] == [("2026-01-03", 2)]
