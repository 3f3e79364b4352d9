"""The six-week replay of tests/benchmarks/replay.py, at a third of its load."""

import pytest

from tests.benchmarks.replay import replay


@pytest.mark.slow
def test_the_rules_lose_no_open_item_and_a_weekly_retire_stops_the_growth():
    alone, retired = (replay(retiring=retiring, per_day=10) for retiring in (False, True))
    assert alone[-1].lost == 0 and alone[-1].size > 1.5 * alone[2].size
    assert retired[-1].size < 1.15 * retired[2].size
