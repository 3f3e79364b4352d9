"""Remembering what memlib's pure parsers return, since a long run parses the same few texts again and again.

It changes no schedule, and a replay does without it.
"""

import gc
import sys
from functools import lru_cache

from memlib.format import addendum, encoding, keys, manifest, mark, markdown, names, record, state, times

_OF_TEXTS = (
    *(addendum.read_addendum, addendum.clean_subject, encoding.decode, encoding.read_text, keys.name_key),
    *(manifest.read_manifest, markdown.plain, names.digest, record.section_name, times.read_time),
)
_OF_LINES = (mark.read_mark, markdown.pieces, state.read_state)


def remember_parses():
    """Put the remembering functions into every module of memlib that this process has loaded."""
    cached = {id(each): lru_cache(4096)(each) for each in _OF_TEXTS} | {id(each): _of_lines(each) for each in _OF_LINES}
    for module in [module for name, module in sys.modules.items() if name.startswith("memlib.")]:
        vars(module).update({name: cached[id(value)] for name, value in vars(module).items() if id(value) in cached})
    gc.freeze()
    gc.set_threshold(50_000)


def _of_lines(function):
    cached = lru_cache(4096)(function)
    return lambda lines, *more, **named: cached(tuple(lines), *more, **named)
