"""The index's table decides where a subject's record is."""

import pytest

from memlib.format.index import RoutingRow
from memlib.view.routing import Routing
from tests.view.notes import ROUTING


@pytest.mark.parametrize(
    ("subject", "number"),
    [
        *((name, 3) for name in ("tide app", "The Tide-App", "03", "3", "03-tide-app.md", "slackwater")),
        *[("widget (Slackwater)", 3), ("Method", 4), ("CAFE", 5), ("kitchen", 5), ("c++", 6)],
        *((name, 1) for name in ("tide", "app", "building", "work", "C", "money", "02", "garden")),
    ],
)
def test_a_subject_goes_to_the_one_row_that_names_it_whole(subject, number):
    assert ROUTING.route(subject).number == number


def test_two_matching_rows_are_named_in_the_reason():
    assert "05-house.md, 06-business.md" in ROUTING.route("money").reason


@pytest.mark.parametrize(
    "read",
    [
        *("when the work touches the sloop", "On demand: sloop, sailing", "if the sloop comes up", "for the sloop"),
        *("anything about sailing or the sloop", "sailing (aka “Sloop”)", "When working on sailing / sloop."),
        *("before sailing (sloop)", "when discussing the sloop", "when relevant: sloop"),
        *("Questions about sloop or dinghy", "Anything nautical: sloop, dinghy, moorings"),
    ],
)
def test_every_wording_of_a_read_cell_gives_its_names(read):
    assert Routing([RoutingRow(3, "03-boat.md", None, read)]).route("sloop").number == 3


def test_aliases_are_one_subject_but_things_that_share_a_file_are_not():
    assert ROUTING.same_subject("Slackwater", "tide app")
    assert not ROUTING.same_subject("kitchen", "café")
