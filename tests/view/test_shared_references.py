"""Two lines that have one reference by chance: whatever is said of one leaves the other alone."""

import pytest

from memlib import Library
from memlib.errors import BadInput
from memlib.view.root import Root
from memlib.view.view import View

REF = "y1cthn"
MEANT, OTHER = "[stated] the bean row has the number 14824", "[stated] the shed key has the number 22767"
QUOTED = f"{REF} “{MEANT.removeprefix('[stated] ')}”"


@pytest.fixture(params=["long long", "short short", "long short", "short long"])
def library(request, memory):
    """Each line is in the record or in state."""
    library = Library.open(memory)
    for where, line in zip(request.param.split(), (MEANT, OTHER), strict=True):
        library.file("garden", **{where: line})
    library.absorb()
    assert set(current(library)) == {MEANT, OTHER}
    return library


def current(library):
    """By its words, whether each line with the reference is pinned."""
    found = View(Root(library._store), library._clock.now()).with_reference(REF)
    return {each.text.removeprefix("- "): each.pinned for each in found}


def test_a_quotation_tells_which_line_is_pinned_or_ended(library):
    library.pin(QUOTED)
    assert current(library) == {MEANT: True, OTHER: False}
    library.file(drop=QUOTED)
    assert current(library) == {OTHER: False}
    library.absorb()
    assert current(library) == {OTHER: False}


def test_the_reference_alone_is_refused_with_both_lines(library):
    for attempt in (library.end, library.pin, lambda ref: library.file(drop=ref), lambda ref: library.file(pin=ref)):
        with pytest.raises(BadInput, match="Different lines have the reference") as refusal:
            attempt(REF)
        assert QUOTED in str(refusal.value)
    receipt = library.file("garden", long=f"[stated] the gate is new (supersedes: {REF})")
    assert any("Different lines" in each for each in receipt.effects)
    library.absorb()
    assert current(library) == {MEANT: False, OTHER: False}
    assert "the gate is new" in library.context().text


@pytest.mark.parametrize(
    ("where", "block"),
    [("short", "drop-from-short | garden\n- {}"), ("long", "long | garden\n- [stated] gone (supersedes: {})")],
)
def test_a_note_from_another_writer_needs_the_quotation_too(memory, where, block):
    library = Library.open(memory)
    library.file("garden", **{where: [MEANT, OTHER]})
    library.absorb()
    for minute, (words, left) in enumerate([("", {MEANT, OTHER}), (QUOTED.removeprefix(REF), {OTHER})]):
        note = "## -> " + block.format(f"{words} (ref {REF})".strip() if words else REF)
        (memory / f"mem-2020-01-01T000{minute}Z.md").write_text(note, encoding="utf-8")
        assert set(current(library)) == left
