"""What a context has whatever else there is: the profile, the standing character and the recalled lines."""

import pytest

from memlib.commands.context.briefing import write_briefing
from memlib.commands.context.text import context
from tests.support import note, text

RECALLED = "## Recalled\n" + "".join(f"- Recalled line {number} {'x' * 200} (garden)\n" for number in range(4))
IDENTITY = [f"Trait {number:02} {'é' * 69}" for number in range(30)]
DOCTRINE = "Be brief. " * 400


@pytest.fixture
def crowded(memory, library):
    """Return a function that reads the context of a library in which everything else is newer, and far too large."""
    rest = [f"[stated] Line {number} {'y' * 300}" for number in range(20)]
    notes = [note("identity", long=IDENTITY), note("Operating Doctrine", long=[DOCTRINE])]
    notes += [note(subject, long=rest, short=rest) for subject in ("People", "Standing Positions", "garden")]
    for day, data in enumerate(notes, 1):
        (memory / f"mem-2020-01-0{day}T0900Z.md").write_bytes(data)
    return lambda budget, **options: context(library._view(), "test", budget, **options).text


def test_the_profile_and_the_character_are_there_however_large_the_rest(library, crowded):
    for _ in "waiting", "absorbed":
        for budget in 3000, 4000, 9000:
            shown = crowded(budget, recalled=RECALLED)
            assert all(line in shown for line in IDENTITY[:10]) and DOCTRINE[:990] in shown
            assert len(shown.encode()) <= budget and shown.splitlines()[-1].startswith("Left out: ")
        library.absorb()


def test_both_amounts_can_be_set_for_the_briefing_too(memory, library, crowded):
    write_briefing(library._root(), library._clock.now(), "test", 9000, create=True, profile=2400, character=3000)
    shown = text(memory / "briefing.md")
    assert IDENTITY[-1] in shown and DOCTRINE[:2990] in shown
    assert IDENTITY[-1] not in crowded(9000) and DOCTRINE[:2990] not in crowded(9000)


def test_both_shrink_when_the_budget_cannot_hold_them(crowded):
    for budget in range(500, 2800, 450):
        shown = crowded(budget, recalled=RECALLED)
        assert "Trait 00" in shown and "Be brief." in shown
        assert 0.8 * budget < len(shown.encode()) <= budget and shown.endswith(".\n")


def test_what_is_recalled_follows_the_opening_and_loses_only_whole_lines(crowded):
    for budget in None, 9000:
        assert crowded(budget, recalled=RECALLED).partition("\n\n")[2].startswith(RECALLED)
    shown = crowded(3400, recalled=RECALLED)
    assert 0 < shown.count("Recalled line") == shown.count("x (garden)\n") < 4
