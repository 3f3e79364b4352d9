"""The functions whose output a tombstone seals, each with varied inputs.

A tombstone holds only digests, so it stops working if one of these ever gives another result for the same text.
"""

import hashlib
import json
from datetime import UTC, datetime

from memlib.english.everyday import EVERYDAY_WORDS, is_everyday
from memlib.format.keys import name_key, stem, subject_key
from memlib.format.tombstone import Tombstone
from memlib.view.occurrences import sealed, spelling
from tests.released.record import released

TOMBSTONE = Tombstone(datetime(2025, 3, 3, tzinfo=UTC), "0001-f3fd70", "30f8ad856dc2f6574bd32662a48cdd21")


def _seal(salt_and_text):
    salt, text = salt_and_text
    return Tombstone(TOMBSTONE.time, TOMBSTONE.pass_id, salt).seal(text)


FUNCTIONS = {
    "stem": stem,
    "name_key": name_key,
    "subject_key": subject_key,
    "spelling": lambda text: list(spelling(text)),
    "sealed": lambda words: list(sealed(TOMBSTONE, words)),
    "Tombstone.seal": _seal,
    "is_everyday": is_everyday,
}


def vector(name, given):
    """The line that records what this function gives for an input."""
    line = json.dumps([given, FUNCTIONS[name](given)], ensure_ascii=False)
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in line)


def everyday_words():
    """The number of words that `forget` takes for everyday ones, and their digest."""
    return f"{len(EVERYDAY_WORDS)} {hashlib.sha256(' '.join(sorted(EVERYDAY_WORDS)).encode()).hexdigest()}"


def recording():
    """Return the vectors for the inputs that the recording has. To add one, write a line with any result."""
    inputs = {name: [json.loads(line)[0] for line in released("seals")[name]] for name in FUNCTIONS}
    vectors = {name: [vector(name, given) for given in inputs[name]] for name in FUNCTIONS}
    return vectors | {"everyday words": [everyday_words()]}
