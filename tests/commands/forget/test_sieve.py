"""The quick test by which `forget` passes over a text never passes over one that it would have changed."""

import html
import json
import os
import unicodedata
from datetime import UTC, datetime
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlib.commands.forget.spellings import with_spellings
from memlib.commands.forget.target import by_text
from memlib.view.occurrences import spelling
from memlib.view.tombstones import redact
from tests.support import note, tree

NOW = datetime(2026, 11, 3, tzinfo=UTC)
PIECES = [
    "Église",
    "Königstraße",
    "Łódź",
    "İzmir",
    "ΟΔΟΣ",
    "東京",
    "서울",
    "बाज़ार",
    "C++",
    "ﬁve",
    "7",
    "4821",
    "Row",
    "notes.md",
]
DRESSINGS = [
    str.upper,
    str.casefold,
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode(),
    lambda text: text.replace(" ", "\n  "),
    lambda text: text.replace(" ", "™\u00a0"),
    lambda text: text.replace(" ", ""),
    lambda text: json.dumps(text.replace(" ", "\n")),
    lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
    lambda text: f"“{text[:5]} […]”",
    quote,
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=3), st.lists(st.sampled_from(DRESSINGS), max_size=2))
def test_a_text_that_a_tombstone_changes_passes_as_it_is_and_inside_a_manifest(words, dressings):
    written = value = " ".join(words)
    for dress in dressings:
        written = dress(written)
    text, target = f"- We met at {written} today\n", by_text(value, [], NOW)
    if redact(text, with_spellings(target.tombstone, [value], text)).edits:
        assert target.sieve.passes(text) and target.sieve.passes(json.dumps(text))


@pytest.mark.parametrize("value", sorted({*PIECES} - {"C++"}))
def test_another_text_does_not_pass(value):
    assert spelling(value) and not by_text(value, [], NOW).sieve.passes("- The café opens at nine…\n")


def test_an_old_note_that_gains_the_text_after_the_preview_loses_it_too(library, memory):
    old = memory / "absorbed" / "mem-2020-01-01T0900Z.md"
    old.write_bytes(note("home", long=["The code is ........"]))
    os.utime(old, (1e9, 1e9))

    def edit_and_agree(preview):
        old.write_bytes(note("home", long=["The code is quince77"]))
        os.utime(old, (1e9 + (os.name != "posix"),) * 2)
        return True

    assert library.forget(text="quince77", agree=edit_and_agree).done
    assert not any(b"quince77" in data for data in tree(memory).values() if data)
