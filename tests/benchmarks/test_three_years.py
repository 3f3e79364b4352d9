"""The benchmark's library is one that passes could have left."""

from memlib import Library
from tests.benchmarks.three_years import build_years


def test_a_few_days_of_it_are_healthy_and_have_changed_facts_and_state(tmp_path):
    library = Library.open(build_years(tmp_path, share=0.01)[0])
    assert not library.doctor().findings
    assert library.facts().facts and library.state() and len(library.log()) == 11
