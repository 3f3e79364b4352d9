"""The scenario gives the results and the bytes that were recorded."""

import difflib
import re
import sys

import pytest

from tests.released.record import current, released

REWORDED = [
    "it records neither a filing-time trigger (§5) nor why there is none",
]
"""Recorded messages that cite a text which is not in the repository. Any other wording may stand in their place."""
SHOWN = 4
"""How many of the steps that differ are shown as a diff. The later ones usually follow from the first."""


def is_same(recorded, lines):
    pattern = re.escape("\n".join(recorded))
    for message in REWORDED:
        pattern = pattern.replace(re.escape(message), r'[^"\n]+')
    return recorded == lines or bool(re.fullmatch(pattern, "\n".join(lines)))


def difference(name, recorded, lines):
    """A diff in which each of a result's objects has a line of its own."""
    old, new = ("\n".join(each).replace(', {"', ',\n  {"').split("\n") for each in (recorded, lines))
    return "\n".join([f"=== {name}", *difflib.unified_diff(old, new, "recorded", "this memlib", lineterm="", n=2)])


@pytest.mark.skipif(sys.platform == "win32", reason="The recording has POSIX paths.")
def test_the_scenario_gives_the_recorded_results_and_bytes(tmp_path):
    recorded, played = released("scenario"), current("scenario", tmp_path)
    steps = {name: (recorded.get(name, ["absent"]), played.get(name, ["absent"])) for name in recorded | played}
    differing = [name for name, both in steps.items() if not is_same(*both)]
    if differing:
        files = [name for name in differing[SHOWN:] if name.startswith("at the end")]
        report = [
            f"{len(differing)} of {len(steps)} steps and files differ. The whole run is in {tmp_path}.",
            *(difference(name, *steps[name]) for name in differing[:SHOWN] + files[:SHOWN]),
            "If that is meant, run `python -m tests.released.record scenario`.",
        ]
        pytest.fail("\n\n".join(report), pytrace=False)


def test_the_scenario_has_every_kind_of_pass():
    recorded = released("scenario")
    index = "\n".join(
        recorded["at the end: notes/Memory/00-index.md"] + recorded["at the end: kept/Memory/00-index.md"]
    )
    kinds = set(re.findall(r"\| pass \S+ \((\w+)", index))
    assert kinds >= {"absorb", "retire", "split", "alias", "undo", "carry", "repair", "upgrade", "forget"}
