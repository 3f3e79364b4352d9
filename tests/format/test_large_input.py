"""Input near the size limit is read whole. Nothing is timed: at these sizes a quadratic reading would never end."""

import pytest

from memlib.format.addendum import read_addendum
from memlib.format.index import Index
from memlib.format.markdown import pieces
from memlib.format.record import Record
from memlib.format.state import read_state
from memlib.view.routing import Routing


@pytest.mark.parametrize("run", " *-(")
def test_a_long_run_of_one_character_is_read(run):
    title = f"a{run * 200_000}b"
    assert [piece.title for piece in pieces([f"## {title}"])] == [title]
    (entry,) = read_state([f"## {title}", f"{run * 200_000}b"]).entries
    assert len(entry.items) == 1
    assert Routing([]).route(title + ")").number == 1


def test_thousands_of_unclosed_fences_hide_no_section():
    assert read_state(["## a", *["```x", ""] * 20_000, "## b"]).entries[-1].subject == "b"


def test_thousands_of_unclosed_markers_make_no_entry():
    assert Record([f"<!-- mem {n:012d} | 2026-10-01 | a -->" for n in range(30_000)]).marked == []


def test_a_table_of_nothing_but_rules_is_read():
    assert Index(["|-"] * 50_000).rows == []


def test_deeply_nested_front_matter_is_skipped():
    addendum = read_addendum(f"---\na:\n{'- ' * 100_000}x\n---\n## -> long\n- Kept.")
    assert [addendum.text_of(block.numbers) for block in addendum.blocks] == [["- Kept."]]
