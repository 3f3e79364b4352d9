"""Text that upkeep has moved, renamed or set aside is still found."""

import shutil

import pytest

from tests.commands.forget.traces import ADDRESS, holding
from tests.support import tree


def split(library, memory):
    library.file(ADDRESS, long="[stated] parking: rear", short="Keys: with Bo")
    library.absorb()
    library.split(ADDRESS)


def aliased(library, memory):
    library.file(ADDRESS, short="Keys: with Bo")
    library.file("home", short="Bins: Tuesday")
    library.absorb()
    library.alias(ADDRESS, "home")


def undone(library, memory):
    library.file("home", long=f"Lives at {ADDRESS}", short=f"Van: to {ADDRESS}", writer=ADDRESS)
    library.absorb()
    library.undo()


def retired(library, memory):
    library.file("home", short=f"[stated] Van: to {ADDRESS}")
    library.absorb()
    library.retire(0, drop="all")


def submitted(library, memory):
    library.file("home", short=[f"Van goes to {ADDRESS}", "Van comes on Friday"])
    library.rewrite(library.sheet("home").base, f"write s1 s2: Van goes to {ADDRESS} and comes on Friday", "Jo")


def judged(library, memory):
    submitted(library, memory)
    assert library.absorb_rewrites().judgements[0].outcome == "accepted"


def folded_in(library, memory):
    library.file("home", long=f"Lives at {ADDRESS}")
    library.absorb()
    shutil.copy(memory / "01-long-term.md", memory / "01-long-term (conflicted copy).md")
    assert library.doctor(fix=True, agree=True).fixed


@pytest.mark.parametrize("upkeep", [split, aliased, undone, retired, submitted, judged, folded_in])
def test_nothing_is_left_or_brought_back(library, memory, home, upkeep):
    upkeep(library, memory)
    assert library.search("quince", history=True)
    library.forget(text=ADDRESS, agree=True)
    assert not library.doctor().findings
    assert holding(tree(memory) | tree(home), "quince") == []
    library.absorb_rewrites()
    library.doctor(fix=True, agree=True)
    assert holding(tree(memory) | tree(home), "quince") == []


def test_a_subject_file_keeps_a_number_that_the_value_opens_with(library, memory):
    for subject in (*(f"plot {letter}" for letter in "abcdefghijk"), "Quince Lane"):
        library.split(subject)
    assert library.route("Quince Lane").file == "14-quince-lane.md"
    library.forget(text=ADDRESS, agree=True)
    library.file("Quince Lane", long="Bins go out on Tuesday")
    assert library.absorb().entries == {"14-forgotten.md": 1}
    assert not library.doctor().findings
