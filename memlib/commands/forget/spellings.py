"""The other spellings of a value that search takes for the same words, as `Königstraße` is for `Konigstrasse`.

A tombstone tells accents apart. So each spelling that the library has is sealed beside the one that was given.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from memlib.english.everyday import is_everyday
from memlib.english.terms import words_of
from memlib.format.encoding import readable
from memlib.format.tombstone import Tombstone
from memlib.view.occurrences import sealed, spelling

_BEYOND_ASCII = re.compile(r"[^\W\0-\x7f]|[\u0300-\u036f]")
_MOST_WORDS = 200


def with_spellings(tombstone: Tombstone, values: Sequence[str], text: str = "") -> Tombstone:
    """Return the tombstone with each value's spelling without accents, and any other that this text has."""
    found = dict.fromkeys(tombstone.values)
    spelled = dict.fromkeys(tombstone.spelled)
    paragraphs = readable(text).split("\n\n") if _BEYOND_ASCII.search(text) else []
    for value in values:
        given = spelling(readable(value))
        bare = plain(given)
        is_common = bool(tombstone.key) and is_everyday(given)
        for words in [spelling(" ".join(bare)), *_spellings_in(paragraphs, "".join(bare))]:
            found[sealed(tombstone, words, is_common)] = None
            spelled |= {} if is_common else {"".join(words): None}
    return tombstone._replace(values=tuple(found), spelled=tuple(spelled))


def plain(words: Sequence[str]) -> list[str]:
    """Return a value's words without their accents."""
    return list(map(_plain, words))


def _spellings_in(paragraphs: Sequence[str], letters: str) -> Iterator[list[str]]:
    """Yield each run of words that has these letters and digits once its accents are off."""
    for paragraph in filter(_BEYOND_ASCII.search, paragraphs):
        words = spelling(paragraph) if letters in "".join(words_of(paragraph)) else []
        for first in range(len(words)):
            run = ""
            for end, word in enumerate(words[first : first + _MOST_WORDS], first + 1):
                run += _plain(word)
                if run == letters:
                    yield words[first:end]
                if not letters.startswith(run):
                    break


@lru_cache(maxsize=4096)
def _plain(word: str) -> str:
    return word if word.isascii() else "".join(words_of(word)) or word
