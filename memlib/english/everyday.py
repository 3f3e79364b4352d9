"""The words that `forget` takes for everyday ones, and so removes only from lines that speak of the forgotten key.

The list, `everyday.txt`, is this module's own and is frozen: tuning search must not change what is erased.
"""

from collections.abc import Sequence
from pathlib import Path

EVERYDAY_WORDS = frozenset(Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").split())
VAGUE_WORDS = frozenset({"favourite", "favorite", "preferred", "usual", "current", "default", "main", "number", "home"})
"""The words of a key that do not show a line to speak of that key, as `favourite` in `Favourite colour`."""


def is_everyday(words: Sequence[str]) -> bool:
    """Whether a value is so common that it turns up in lines that have nothing to do with its fact."""
    return len(words) <= 2 and all(_is_tiny(word) or word in EVERYDAY_WORDS for word in words)


def _is_tiny(word: str) -> bool:
    longest = 3 if word.isdigit() else 2
    return word.isascii() and len(word) <= longest
