"""Reducing a sentence to the words that carry its meaning, so that it can be compared with the texts behind it."""

import re

from memlib.english.words import content, read, stems
from memlib.format.patterns import pattern

# A model wraps what it has found in these words, whatever that is.
_FRAMING = frozenset(stems("user person prefers preference likes wants decided decision always usually often uses"))
_UNSPACED = pattern("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+")
_EXACT = pattern(r"\d|\w[./@]\w")
_DENIAL = pattern(r"\b(?:no|not|never|without|avoid\w*|stop\w*|dislike\w*|against|instead)\b|n['’]t\b", re.I)


def gist_of(text: str) -> set[str]:
    """Return the stems that carry a text's meaning. A script without spaces gives pairs of characters."""
    pairs = {run[at : at + 2] for run in _UNSPACED.findall(text) for at in range(len(run) - 1)}
    words = content(read(_UNSPACED.sub(" ", text)))
    return (words | pairs) - _FRAMING


def is_number_or_address(word: str) -> bool:
    """Return whether a word is one that cannot be put another way, such as a number, a path or an e-mail address."""
    return bool(_EXACT.search(word))


def has_denial(text: str) -> bool:
    """Return whether a text denies, avoids or stops something."""
    return bool(_DENIAL.search(text))
