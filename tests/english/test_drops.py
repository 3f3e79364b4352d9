"""A drop line removes the one item that it clearly means. The samples are model-written and model-labelled."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlib.english.drops import DropIndex

SAMPLES = Path(__file__).parents[1] / "samples"
PARAGRAPH = "State as of 2026-10-01. Old units are out; the plaster is drying. Water to the sink is capped off."
CRASH = "- Widget crash on iOS 19 when the station has no predictions.\n  - not reproduced in the simulator"
SOCKET = '- [stated] "never put a socket on the wall behind the hob"'
KITCHEN = [
    PARAGRAPH,
    "- Tile order: delivered, two boxes cracked.",
    "- Open: ask the council about the skip permit.",
    "- Open: decide between a 60 cm and a 90 cm hob (Noor's call).",
    SOCKET,
    CRASH,
    "- **Build:** 41 is in TestFlight.",
    "- Open: App Store screenshots in German.",
]


def index_of(items):
    index = DropIndex()
    for key, item in enumerate(items):
        index.add(key, item)
    return index


def outcomes(name):
    """Each line of a sample, with the item that it means and the one that it matched."""
    for subject in json.loads((SAMPLES / name).read_text(encoding="utf-8")):
        index = index_of(subject["items"])
        for drop in subject["drops"]:
            yield drop["line"], drop["means"], index.match(drop["line"])


@pytest.mark.parametrize("name", ["drops.json", "more-drops.json"])
def test_no_wrong_item_is_matched_and_most_meant_ones_are(name):
    results = list(outcomes(name))
    assert [line for line, meant, matched in results if matched not in (None, meant)] == []
    found = [matched == meant for _, meant, matched in results if meant is not None]
    assert sum(found) >= 0.8 * len(found) > 0


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("* The skip permit question: the council says none is needed on a private drive.", 2),
        ("- Widget crash on iOS 19: fixed in build 42.", 5),
        ('- "never put a socket on the wall behind the hob": the sockets are marked out, so this is dealt with.', 4),
        ("- The item 'ask the council about the skip permit' is done.", 2),
        ("- 90 cm hob: chosen.", 3),
        ("\\- \\[inferred\\] **tile  order**: all laid", 1),
        ("- Build: 41 expired.", 6),
        (f"- {PARAGRAPH} (out of date)", 0),
        *((item, key) for key, item in enumerate(KITCHEN)),
    ],
)
def test_a_restatement_a_label_or_a_topic_finds_the_item(line, key):
    assert index_of(KITCHEN).match(line) == key


@pytest.mark.parametrize(
    "line",
    [
        "- The thing we talked about yesterday is done.",
        "- Water to the sink: back on.",
        '- "Water to the sink is capped off." Reconnected.',
        "- Plaster is dry.",
        "- Not reproduced in the simulator: now it is.",
        "- Widget crash:\n  - reproduced in the simulator",
        "- Widget crash on iOS 18: fixed.",
        "- Build: 40 expired.",
        "- App Store: account renewed.",
        "- Skip delivered.",
        "- Tile order: still open.",
        "- Keep: Tile order",
        "- Not done: ask the council about the skip permit.",
        "- Skip permit: not resolved.",
        "- Tile order: one box replaced, the other is still to come.",
        '- Plumber booked, so "ask the council about the skip permit" comes next.',
        "",
        "- ...",
    ],
)
def test_a_line_about_a_part_another_thing_or_an_open_matter_matches_nothing(line):
    assert index_of(KITCHEN).match(line) is None


def test_items_that_are_replaced_or_removed_stop_matching():
    index = index_of(["- Invoice 114 is unpaid.", "- Invoice 141 is unpaid."])
    assert index.match("The invoice is paid.") is None
    index.remove(0)
    assert index.match("The invoice is paid.") == 1
    index.add(1, "- Van hire: booked.")
    assert (index.match("Invoice 141 paid."), index.match("Van hire: done.")) == (None, 1)
    index.add(2, "- Piano: to be moved.")
    index.remove(2)
    assert index.match("Piano: sold.") is None


def test_one_item_is_found_among_thousands_like_it():
    index = index_of(f"- Invoice {number} from the printer is unpaid." for number in range(3000))
    assert (index.match("Invoice 2718 paid."), index.match("Printer invoice paid.")) == (2718, None)


PIECES = ["van", "hire", "the", "is", "paid", "about", "for", "and", "Sam", "12", "May", "still", "done", "a_b", "é"]
TEXTS = st.lists(st.sampled_from([*PIECES, *"\"'():;,.?—_\n", "\n  - ", "Open:"]), max_size=9).map(" ".join)


@given(st.lists(TEXTS, max_size=3), TEXTS)
def test_any_text_gives_a_known_key_or_none(items, line):
    assert index_of(items).match(line) in (None, *range(len(items)))


@pytest.mark.parametrize("item", ["- Open: measure the plot.", "- [stated] TODO: measure the plot"])
@pytest.mark.parametrize("form", ['- "{}" Measured today.', "- “{}” — done.", '- Resolved: "{}"', '- "- {}": done'])
def test_a_quotation_may_include_the_items_bullet_tag_and_kind_label(item, form):
    index = DropIndex()
    index.add(0, "- Open: fence the plot.")
    index.add(1, item)
    assert index.match(form.format(item[2:])) == 1
