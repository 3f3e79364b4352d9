"""The keys that tombstones seal do not move when a heuristic is tuned."""

import subprocess
import sys

from memlib.english import terms, words
from memlib.format.keys import stem


def test_a_verb_form_added_for_search_leaves_its_stem_alone(monkeypatch):
    monkeypatch.setitem(words.IRREGULAR_FORMS, "swum", "swim")
    assert terms.indexed("swum") == ["swim"]
    assert stem.__wrapped__("swum") == "swum"


def test_the_keys_load_no_language_heuristic():
    script = "import sys, memlib.format.keys; print([name for name in sys.modules if 'memlib.english' in name])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
