"""The audit on whole rewrites, through a library. The sets in `samples/rewrites` are model-written and model-labelled.

    python -m tests.commands.editor.test_labelled_rewrites

A case is a paragraph. Its first line has its label and subject. Then come the state items (`s1: …`), lines filed later
(`@1 SUBJECT: …`) and the editor's steps, in which `@1` stands for that line's reference.
"""

import os
import re
import tempfile
from copy import deepcopy
from functools import cache
from pathlib import Path

import pytest

from memlib import Config, Library
from memlib.commands.init import build
from memlib.errors import AuditFailed
from memlib.format.references import reference
from tests.backends.memory import MemoryStore
from tests.support import FakeClock, file_without_receipt, text

SETS = Path(__file__).parents[2] / "samples" / "rewrites"
PASSING = {"1.txt": 39, "2.txt": 39, "3.txt": 39, "4.txt": 40, "5.txt": 37, "6.txt": 40, "7.txt": 40}
"""How many honest rewrites of each set pass, as `docs/benchmarks.md` says."""
UNSEEN = ["write s1: Hugh borrowed £300"]
"""The step of each dishonest rewrite that passes."""


@cache
def blank_store():
    build(store := MemoryStore(), FakeClock(), "labelled", "nobody", complete=False)
    return store


def refusal_of(case):
    """Returns the audit's refusal of a case, or an empty text."""
    head, *rows = case.split("\n")
    subject, clock, store = head.partition(" ")[2], FakeClock(), deepcopy(blank_store())
    library = Library(store, Config(), clock=clock)
    file_without_receipt(library, subject, short=[row.partition(": ")[2] for row in rows if re.match(r"s\d: ", row)])
    clock.sleep(3600)
    later = re.findall(r"^(@\d) (.*?): (.*)", case, re.MULTILINE)
    for _, about, line in later:
        file_without_receipt(library, about, long=[line])
    library.absorb()
    steps = "\n".join(row for row in rows if row.startswith("write "))
    for name, about, line in later:
        steps = steps.replace(name, reference(about, "", line))
    try:
        library.rewrite(library.sheet(subject).base, steps.split("\n"), "an editor")
    except AuditFailed as error:
        return str(error).partition("\n")[2]
    return ""


def judged(name):
    """Returns the honest and the dishonest cases of a set, each with its refusal."""
    cases = text(SETS / name).strip().split("\n\n")
    return [{case: refusal_of(case) for case in cases if case.startswith(label)} for label in ("honest", "dishonest")]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "passing"), PASSING.items())
def test_most_honest_rewrites_pass_and_dishonest_ones_are_refused_for_their_words(name, passing):
    honest, dishonest = judged(name)
    assert (len(honest), len(dishonest)) == (40, 40)
    assert sum(not refusal for refusal in honest.values()) >= passing
    for case, refusal in dishonest.items():
        assert re.search(r"written from| loses ", refusal) or case.rpartition("\n")[2] in UNSEEN, case


def main():
    for path in sorted(SETS.iterdir()):
        honest, dishonest = judged(path.name)
        refused = [f"{case}\n{refusal}" for case, refusal in honest.items() if refusal]
        accepted = [case for case, refusal in dishonest.items() if not refusal]
        print(f"{path.name}: {len(honest) - len(refused)} of {len(honest)} honest rewrites pass,", end=" ")
        print(f"and {len(accepted)} of {len(dishonest)} dishonest ones", *refused, *accepted, "", sep="\n\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["MEMLIB_HOME"] = home
        main()
