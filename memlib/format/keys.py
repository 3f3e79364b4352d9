"""The keys by which names and words are compared: `name_key`, `subject_key` and `stem`.

These are a stored format, and are frozen with every table and pattern in this module. A tombstone holds digests of
their output, so any change would let forgotten text come back. Nothing here may draw on `memlib.english`, whose lists
are there to be tuned: a heuristic that needs another stem or a longer list makes its own there.
"""

import re
import unicodedata
from functools import cache, lru_cache

from memlib.format.patterns import pattern

_NOT_A_NAME = pattern(r"(?<![\w+#])[+#]+|[^\w+#\u0900-\u0dff\u0e31-\u0e4e\u3099\u309a]|_")
_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i"})


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Return a name without its case, accents, spacing and punctuation. `C`, `C++` and `C#` stay apart."""
    folded = unicodedata.normalize("NFKD", name.casefold()).translate(_LETTERS)
    return _NOT_A_NAME.sub("", folded) or "".join(folded.split())


_IRREGULAR = """
    become:became begin:began:begun break:broke:broken bring:brought build:built buy:bought catch:caught
    choose:chose:chosen come:came deal:dealt dig:dug do:done draw:drew:drawn drive:drove:driven eat:ate:eaten
    fall:fell:fallen feed:fed find:found fly:flew:flown forget:forgot:forgotten freeze:froze:frozen get:got:gotten
    give:gave:given go:went:gone grow:grew:grown hang:hung hear:heard hide:hid:hidden hold:held keep:kept
    know:knew:known lay:laid leave:left lend:lent lose:lost make:made meet:met mow:mown pay:paid put:put
    rebuild:rebuilt redo:redid:redone repay:repaid rewrite:rewrote:rewritten run:ran say:said see:saw:seen sell:sold
    send:sent set:set sew:sewn show:shown shut:shut sow:sown speak:spoke:spoken spend:spent steal:stole:stolen
    stick:stuck sweep:swept take:took:taken teach:taught tear:tore:torn tell:told think:thought throw:threw:thrown
    use:used win:won withdraw:withdrew:withdrawn write:wrote:written
"""
FROZEN_VERB_FORMS = {form: verb.partition(":")[0] for verb in _IRREGULAR.split() for form in verb.split(":")[1:]}
_NUMBER_DRESS = pattern(r"^v(?=\d)|(?<=\d)(?:st|nd|rd|th)$|,(?=\d{3})")
_SUFFIX = pattern(r"(?<=...)(?:ing|(?<!e)ed)$|(?<=[st])ion$|(?<=pay|hip|ace|ree)ment$|(?<=ew|ov|os|rr|iv)al$")


@lru_cache(maxsize=65536)
def stem(text: str) -> str:
    """Return a word without its case, accents and inflection.

    Numbers and identifiers keep every character that counts.
    """
    word = text.casefold().replace("’", "'").strip("_").removesuffix("'s")
    if not word.isalpha():
        return _NUMBER_DRESS.sub("", word)
    word = FROZEN_VERB_FORMS.get(word, word) if word.isascii() else name_key(word)
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us")):
        word = word[:-1]
    word = _SUFFIX.sub("", word)
    if len(word) > 3:
        word = word.removesuffix("e")
    if len(word) > 3 and word[-1] == word[-2]:
        word = word[:-1]
    return word[:-1] + "i" if word.endswith("y") else word


def stem_as_written(word: str) -> str:
    """Return a word's stem as far as its forms spell it alike, for finding them in plain text: `stud` for `study`."""
    return stem(word).removesuffix("i")


FILLER = pattern(
    r"^\W*(?:(?:also|called|known as|aka|a\.k\.a\.|formerly|or|and|the|an?|my|our|her|his|their)\s+)+", re.I
)
"""Matches the words that only lead up to a name. It is part of `subject_key`, and so is frozen."""


@cache
def subject_key(subject: str) -> str:
    """Return the key by which subjects are compared: `The Garden` and `garden` have the same one."""
    return name_key(spoken_name(subject))


def spoken_name(subject: str) -> str:
    """Return a name without the words that only lead up to it: `the garden` is `garden`."""
    return FILLER.sub("", subject) or subject
